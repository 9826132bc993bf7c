"""Seeded properties of faults and retests, over fleets with a planted fault in each kind of location."""

import csv
import io
import random
import re
import shutil

import planted
import pytest
from harness import host_statuses, subjects

GRAVITY = {"PASS": 0, "INCOMPLETE": 1, "FAIL": 2}
RUNS = planted.all_runs()
# Limits that a slow part misses, limits that it meets, and none.
PROFILES = {"tight": 0.9, "loose": 0.3, "none": None}


class Fleet:
    """One planted fault, and the files of its first run and of its retests."""

    def __init__(self, here, kind, limits, seed):
        self.here, self.chance = here, random.Random(f"{kind} {limits} {seed}")
        self.fault = planted.plant(kind, self.chance)
        self.others = [run for run in RUNS if run not in self.fault.slowed]
        # With no design stated, a spine that is only half as fast could be meant so.
        self.left = 0.2 if (kind, limits) == ("spine", "none") else self.chance.uniform(0.4, 0.7)
        self.flags = "topology.conf"
        (here.path / "topology.conf").write_text(planted.TOPOLOGY)
        if PROFILES[limits]:
            (here.path / "p.yaml").write_text(planted.profile(PROFILES[limits]))
            self.flags += " --profile p.yaml"
        self.write("first.csv", RUNS, self.fault.slowed)

    def write(self, name, runs, slowed=()):
        (self.here.path / name).write_text(planted.table(self.chance, runs, slowed, self.left))

    def judge(self, more=""):
        return self.here.analyze(f"first.csv {self.flags} {more}")

    def retest(self, *attempts):
        """Each attempt is some runs, and those of them that are slow."""
        for number, (runs, slowed) in enumerate(attempts):
            self.write(f"retest{number}.csv", runs, slowed)
        return self.judge(" ".join(f"--retest retest{number}.csv" for number in range(len(attempts))))

    def assert_still_open(self, report):
        assert report["verdict"] != "PASS"
        assert {host_statuses(report)[host] for host in self.fault.hosts} <= {"FAIL", "INCOMPLETE"}


@pytest.fixture(params=[(kind, limits) for kind in planted.KINDS for limits in PROFILES], ids="-".join)
def fleets(request, here):
    return (Fleet(here, *request.param, seed) for seed in range(2))


def test_one_broken_part_is_one_fault(fleets):
    for fleet in fleets:
        (fault,) = fleet.judge()["faults"]
        assert fleet.fault.part in fault["part"]
        assert fault["hosts"] == fleet.fault.hosts


def test_an_honest_first_retest_closes_the_fault(fleets):
    for fleet in fleets:
        for runs in (fleet.fault.slowed, RUNS):
            assert fleet.retest((runs, ()))["verdict"] == "PASS"


def test_a_retest_that_misses_the_part_closes_nothing(fleets):
    for fleet in fleets:
        fleet.assert_still_open(fleet.retest((fleet.others, ())))


def test_an_easier_or_slower_retest_closes_nothing(fleets):
    for fleet in fleets:
        fleet.assert_still_open(fleet.retest((RUNS, RUNS)))
        if fleet.fault.slowed[0].size:
            smaller = [run._replace(size="1G" if run.size == "8G" else "4K") for run in fleet.fault.slowed]
            fleet.assert_still_open(fleet.retest((smaller, ())))


def test_a_retest_that_is_not_new_closes_nothing(fleets):
    for fleet in fleets:
        fleet.write("good.csv", RUNS)
        shutil.copy(fleet.here.path / "good.csv", fleet.here.path / "copy.csv")
        fleet.assert_still_open(fleet.judge("good.csv --retest copy.csv"))


def test_a_fault_that_comes_back_stays_open(fleets):
    for fleet in fleets:
        slowed = fleet.fault.slowed
        report = fleet.retest((slowed, ()), (slowed, slowed), (slowed, ()))
        fleet.assert_still_open(report)
        assert subjects(report, "flaky")


def test_a_bad_result_never_improves_the_verdict(fleets):
    for fleet in fleets:
        before = GRAVITY[fleet.judge()["verdict"]]
        for count in (1, 12, len(RUNS)):
            bad = fleet.chance.sample(RUNS, count)
            fleet.write("bad.csv", bad, bad)
            assert GRAVITY[fleet.judge("bad.csv")["verdict"]] >= before


def test_every_output_agrees_with_the_faults(fleets):
    for fleet in fleets:
        second = planted.plant(fleet.chance.choice(planted.KINDS[:4]), fleet.chance)
        fleet.write("first.csv", RUNS, fleet.fault.slowed + second.slowed)
        report = fleet.judge()
        faults, statuses = report["faults"], host_statuses(report)
        assert {host for fault in faults for host in fault["hosts"]} == {h for h in statuses if statuses[h] != "PASS"}
        own = {fault["part"].split()[0] for fault in faults if re.fullmatch(r"n\d+( GPU \d| mlx5_\d)?", fault["part"])}
        assert {host["name"] for host in report["hosts"] if host["action"] == "repair"} <= own
        assert expanded(report["exclude"]) == own | {host for host in statuses if statuses[host] == "FAIL"}

        command = f"analyze first.csv {fleet.flags}"
        for vendor in ("network", "hardware"):
            letter = fleet.here.run(f"{command} --letter {vendor}", code=None).output
            items = re.findall(r"^\d+\. (.*?): ", letter, re.MULTILINE)
            assert items == [fault["part"] for fault in faults if fault["party"] == f"{vendor} vendor"]
        metrics = fleet.here.run(f"{command} --format prometheus", code=None).output
        gauges = re.findall(r'^shakedown_fault\{part="(.*?)",action="(\w+)".* (\d+)$', metrics, re.MULTILINE)
        assert sorted(gauges) == sorted((one["part"], one["action"], str(len(one["hosts"]))) for one in faults)


def expanded(hosts):
    spans = [[int(end) for end in span.split("-")] for span in re.findall(r"[\d-]+", hosts or "")]
    return {f"n{number}" for span in spans for number in range(span[0], span[-1] + 1)}


def test_a_host_s_fault_closes_with_any_healthy_partner_and_says_so(here):
    fleet = Fleet(here, "host", "tight", 0)
    (fault,) = fleet.judge()["faults"]
    assert "any healthy partner: allreduce 2x8 at 8 GiB, reaching 432.00 GB/s" in fault["retest"]
    assert fleet.retest((fleet.fault.slowed[:1], ()))["verdict"] == "PASS"


def test_leaving_hosts_out_closes_no_fault_and_every_format_says_who(here):
    fleet = Fleet(here, "uplinks", "tight", 0)
    partners = ",".join([host for host in planted.HOSTS if host not in fleet.fault.hosts][:4])
    fleet.assert_still_open(fleet.judge(f"--without {partners}"))
    command = f"analyze first.csv {fleet.flags} --without {partners} --format"
    assert here.run(f"{command} prometheus", code=None).output.count("shakedown_host_left_out{") == 4
    rows = csv.DictReader(io.StringIO(here.run(f"{command} csv", code=None).output))
    assert {row["without"] for row in rows} == {partners.replace(",", " ")}


def test_a_healthy_partner_s_gauge_is_not_the_slow_host_s(here):
    fleet = Fleet(here, "host", "tight", 0)
    metrics = here.run(f"analyze first.csv {fleet.flags} --format prometheus", code=1).output
    figures = re.findall(r'^shakedown_result\{test="allreduce".*host="(\w+)"\} (\S+)', metrics, re.MULTILINE)
    assert [host for host, value in figures if float(value) < 432] == fleet.fault.hosts


def test_a_profile_may_allow_a_part_to_be_further_behind(here):
    fleet = Fleet(here, "host", "loose", 0)
    with (here.path / "p.yaml").open("a") as profile:
        profile.write("behind_peers: 70%\n")
    report = fleet.judge()
    assert (report["verdict"], report["faults"], report["exclude"]) == ("PASS", [], None)
    assert {finding["action"] for finding in report["findings"]} <= {"retest", "accept"}


def test_a_run_folder_s_retest_bears_on_no_other_run(here):
    fleet = Fleet(here, "host", "tight", 0)
    (here.path / "march/results/retest-1").mkdir(parents=True)
    (here.path / "march/results/retest-1/retest.txt").write_text("Retest by accept, number 1\n")
    fleet.write("march/results/pairs.csv", RUNS, fleet.fault.slowed)
    fleet.write("march/results/retest-1/pairs.csv", RUNS)
    assert here.analyze(f"march {fleet.flags}")["verdict"] == "PASS"
    fleet.assert_still_open(fleet.judge("march"))


def test_two_slow_hosts_of_four_do_not_hide_each_other(here):
    rows = [f"gemm_bf16,n{host},{value},TFLOPS" for host, value in enumerate((700, 700, 350, 350))]
    (here.path / "a").write_text("\n".join(["test,host,value,unit", *rows]))
    assert [fault["part"] for fault in here.analyze("a")["faults"]] == ["n2", "n3"]
