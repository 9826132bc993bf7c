"""Seeded properties of a verdict, over made-up fleets and layouts of files.

Those that read only the verdict can be run against any release's analyze.
"""

import itertools
import random

import pytest
from fleets import FIGURES, PROFILE, Row, as_table, healthy_fleet, lay_out, spoil
from harness import host_statuses

SEEDS = range(40)
GRAVITY = {"PASS": 0, "INCOMPLETE": 1, "FAIL": 2}


@pytest.fixture
def judge(here):
    (here.path / "p.yaml").write_text(PROFILE)
    folders = (here.path / str(number) for number in itertools.count())

    def judged(chance, rows, packed=False, beside=None):
        folder = next(folders)
        inputs = lay_out(chance, rows, folder, packed)
        if beside:
            (folder / "more").write_text(beside)
        return here.analyze(f"{folder if beside else inputs} --profile p.yaml")

    return judged


def fleets():
    for seed in SEEDS:
        chance = random.Random(seed)
        print("seed", seed)
        yield chance, *healthy_fleet(chance)


def test_a_healthy_fleet_passes(judge):
    for chance, _, rows in fleets():
        assert judge(chance, rows)["verdict"] == "PASS"


def test_rule_1_a_host_with_no_judged_result_of_its_own_withholds_a_pass(judge):
    for chance, hosts, rows in fleets():
        host, test = chance.choice(hosts), chance.choice(rows).test
        unjudged = {"variant": "all_rails" if test == "ib_write_bw" else "pxn_off"}
        changed = [row._replace(**unjudged) if host in row.hosts and row.test == test else row for row in rows]
        assert judge(chance, changed)["verdict"] == "INCOMPLETE"


def test_rule_1_a_missing_rail_or_direction_withholds_a_pass(judge):
    for chance, hosts, rows in fleets():
        if rdma := [row for row in rows if row.device]:
            host, device, end = chance.choice(hosts), chance.choice(rdma).device, chance.randrange(2)
            kept = [row for row in rows if not (row.device == device and row.hosts[end] == host)]
            assert judge(chance, kept)["verdict"] == "INCOMPLETE"


def test_rule_1_a_slow_host_fails_alone(judge):
    for chance, hosts, rows in fleets():
        slow, test = chance.choice(hosts), chance.choice(rows).test
        report = judge(chance, [row.slowed() if slow in row.hosts and row.test == test else row for row in rows])
        assert host_statuses(report) == {host: "FAIL" if host == slow else "PASS" for host in hosts}


def test_rule_2_good_news_of_other_hosts_never_improves_the_verdict(judge):
    for chance, _, rows in fleets():
        pair = chance.choice(rows).hosts
        spoilt = [row for row in spoil(chance, pair, rows) if set(row.hosts) == set(pair)]
        others = [row._replace(hosts=tuple(f"other-{host}" for host in row.hosts)) for row in rows]
        assert GRAVITY[judge(chance, spoilt + others)["verdict"]] >= GRAVITY[judge(chance, spoilt)["verdict"]]


def test_rule_2_a_good_run_beside_a_bad_one_clears_no_host(judge):
    for chance, hosts, rows in fleets():
        spoilt = spoil(chance, hosts, rows)
        before = judge(chance, spoilt)
        repeated = [row._replace(value=FIGURES[row.test]) for row in spoilt]
        after = judge(chance, spoilt + repeated)
        assert after["verdict"] == before["verdict"]
        assert all(host_statuses(after)[host] != "PASS" for host, was in host_statuses(before).items() if was != "PASS")


def test_rule_2_order_and_files_do_not_change_the_verdict_or_the_findings(judge):
    for chance, hosts, rows in fleets():
        spoilt = spoil(chance, hosts, rows)
        reports = [judge(chance, spoilt) for _ in range(3)]
        suspects = [sorted(f["subject"] for f in r["findings"] if f["kind"].startswith("suspect")) for r in reports]
        assert len({report["verdict"] for report in reports}) == 1
        assert suspects[0] == suspects[1] == suspects[2]


def test_rule_2_order_files_and_packing_do_not_change_any_host(judge):
    for chance, hosts, rows in fleets():
        spoilt = spoil(chance, hosts, rows)
        first, second = (judge(chance, spoilt, packed=True) for _ in range(2))
        assert (first["hosts"], first["coverage"]) == (second["hosts"], second["coverage"])


def test_rule_3_every_row_becomes_a_result(judge):
    for chance, hosts, rows in fleets():
        spoilt = spoil(chance, hosts, rows)
        report = judge(chance, spoilt, packed=True)
        assert sorted(result["value"] for result in report["results"]) == sorted(round(row.value, 2) for row in spoilt)


def test_rule_3_a_slow_row_withholds_a_pass_however_it_is_damaged(judge):
    damages = [
        lambda cells: cells,
        lambda cells: [cell or "#N/A" for cell in cells],
        lambda cells: ["# " + cell for cell in cells],
        lambda cells: [cell.replace("allreduce", "alreduce") for cell in cells],
        lambda cells: [cell.replace("GB/s", "gb/s") for cell in cells],
        lambda cells: [f"**{cell}**" if cell else "" for cell in cells],
    ]
    for chance, hosts, rows in fleets():
        cells = chance.choice(damages)(Row("allreduce", tuple(hosts[:2]), 1).cells())
        assert judge(chance, rows, beside=as_table(chance, rows[:1], [cells]))["verdict"] != "PASS"
