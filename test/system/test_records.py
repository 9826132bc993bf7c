"""What analyze makes of several runs of one cluster, and the formats that other programs read."""

import csv
import io
import random
import re
import zipfile
from xml.etree import ElementTree

import pytest
from harness import FIXTURES, host_statuses, subjects

LIMITS = "--profile h100-sxm --rails 8x400"
FIRST = {"n1 n2": 481, "n3 n4": 212, "n1 n3": 209, "n2 n4": 479}


def table(here, name, pairs, test="allreduce"):
    rows = "".join(f"{test},2x8,{hosts},{value}\n" for hosts, value in pairs.items())
    (here.path / name).write_text("collective,shape,hosts,busbw_gb_s\n" + rows)


def statuses(here, arguments):
    report = here.analyze(f"{arguments} {LIMITS}")
    return report["verdict"], " ".join(status[0] for status in host_statuses(report).values())


def test_without_judges_the_rest_by_their_own_results(here):
    table(here, "a", FIRST)
    assert statuses(here, "a --without n3") == ("PASS", "P P P")
    assert statuses(here, "a --without n[1-2]") == ("FAIL", "F P")
    table(here, "b", {"n1 n2": 481, "n3 n4": 212})
    assert statuses(here, "b --without n3") == ("INCOMPLETE", "P P I")
    assert "in no input" in here.run("analyze a --without n5", code=2).output
    assert "no host to judge" in here.run("analyze a --without n[1-4]", code=2).output


@pytest.mark.parametrize(
    ("test", "retest", "outcome"),
    [
        ("allreduce", {"n3 n2": 480}, ("PASS", "P P P P")),
        ("allreduce", {"n3 n2": 200, "n3 n1": 200}, ("FAIL", "P P F P")),
        ("allreduce", {"n1 n4": 480}, ("FAIL", "P P F P")),
        ("alltoall", {"n3 n2": 90, "n1 n4": 90}, ("FAIL", "P P F P")),
    ],
)
def test_a_retest_supersedes_only_its_own_hosts_and_cases(here, test, retest, outcome):
    table(here, "a", FIRST)
    table(here, "b", retest, test)
    assert statuses(here, "a --retest b") == outcome
    assert statuses(here, "a b")[0] == "FAIL"


def test_a_slow_pair_is_cleared_only_by_that_pair(here):
    table(here, "a", {"n1 n2": 481, "n3 n4": 212})
    table(here, "b", {"n3 n1": 480})
    verdict, hosts = statuses(here, "a --retest b")
    assert (verdict, hosts[:5]) == ("FAIL", "P P I")
    assert hosts[6] == "F"
    table(here, "c", {"n4 n2": 480})
    assert statuses(here, "a --retest b --retest c") == ("FAIL", "P P I I")
    table(here, "d", {"n4 n3": 480})
    assert statuses(here, "a --retest d") == ("PASS", "P P P P")


def test_a_retest_clears_a_suspect_where_there_is_no_limit(here):
    table(here, "a", FIRST)
    table(here, "b", {"n3 n2": 480})
    assert subjects(here.analyze("a"), "suspect_host") == ["n3"]
    assert here.analyze("a --retest b")["verdict"] == "PASS"


def test_with_no_limit_a_retest_that_is_still_slow_clears_no_one(here):
    table(here, "a", FIRST)
    for retest in ({"n3 n2": 200}, {"n3 n1": 200, "n3 n2": 200, "n3 n4": 200}, {"n3 n2": 380}):
        table(here, "b", retest)
        assert host_statuses(here.analyze("a --retest b")) == {
            "n1": "PASS",
            "n2": "PASS",
            "n3": "INCOMPLETE",
            "n4": "PASS",
        }
    for name, rows in {"c": "n1,3050 n2,3040 n3,1500 n4,3060", "slow": "n3,1400", "mended": "n3,2950"}.items():
        (here.path / name).write_text(
            "test,host,value,unit\n" + "".join(f"hbm_read,{row},GB/s\n" for row in rows.split())
        )
    assert here.analyze("c --retest slow")["verdict"] == "INCOMPLETE"
    assert here.analyze("c --retest slow --retest mended")["verdict"] == "PASS"


@pytest.mark.parametrize(
    ("columns", "first", "easier", "alike"),
    [
        ("size,busbw_gb_s,wrong", "8G,480,5", "1M,40,0", "8G,480,0"),
        ("size,busbw_gb_s,wrong", "8G,480,5", "8G,480,", "8G,480,0"),
        ("size,busbw_gb_s,wrong", "1M,40,5 8G,480,0", "8G,480,0", "1M,40,0 8G,480,0"),
        ("size,busbw_gb_s,wrong", "4G,480,5 8G,480,5", "4G,480,0", "8G,480,0"),
        ("size,busbw_gb_s,wrong,algo", "8G,480,5,", "8G,340,0,Ring", "8G,480,0,"),
        ("size,busbw_gb_s", "4G,470 16G,90", "4G,470", "16G,470"),
        ("size,busbw_gb_s,algo", "8G,350,", "8G,340,Ring", "8G,480,"),
        ("size,busbw_gb_s,nvls", "8G,350,1", "8G,340,0", "8G,480,1"),
    ],
)
def test_an_easier_retest_does_not_clear_a_failure(here, columns, first, easier, alike):
    for name, rows in {"first": first, "easier": easier, "alike": alike}.items():
        lines = "".join(f"allreduce,2x8,n1 n2,{row}\n" for row in rows.split())
        (here.path / name).write_text(f"collective,shape,hosts,{columns}\n{lines}")
    assert statuses(here, "first --retest easier") == ("FAIL", "F F")
    assert subjects(here.analyze(f"first --retest easier {LIMITS}"), "not_compared") == ["allreduce 2x8"]
    assert statuses(here, "first --retest easier --retest alike") == ("PASS", "P P")


def test_an_error_of_the_network_is_cleared_only_by_a_retest_that_uses_it(here):
    table(here, "a", {"n1 n2": 480})
    (here.path / "job.log").write_text(
        "n2:41:48 [3] transport/net_ib.cc:2210 NCCL WARN NET/IB: Got completion from peer 192.0.2.1<40112> with "
        "status=12 opcode=0 len=0 vendor err 129 (Send) hca mlx5_3\n"
    )
    (here.path / "memory").write_text("test,host,value,unit\nhbm_read,n2,3050,GB/s\n")
    assert subjects(here.analyze("a job.log --retest memory"), "known_error") == ["n2 mlx5_3"]
    table(here, "b", {"n1 n2": 481})
    assert statuses(here, "a job.log --retest b") == ("PASS", "P P")


def test_files_after_the_first_of_a_flag_are_not_taken_for_the_main_run(here):
    (here.path / "later").mkdir()
    for name in ("a", "later/b", "later/c"):
        table(here, name, FIRST)
    for arguments in ("a --retest later/b later/c", "--retest later/b later/c a", "a --history later/b later/c"):
        assert "takes one input, so later/c" in here.run(f"analyze {arguments}", code=2).output
    for name in ("r1", "r2"):
        table(here, name, FIRST)
    assert "takes one input, so r2" in here.run("analyze --retest r1 r2 a", code=2).output
    assert "takes one input" in here.run("analyze a --baseline later/b later/c", code=2).output
    assert "takes one input" not in here.run("analyze --retest later/b a", code=3).output


def test_a_host_is_the_same_with_its_domain_in_any_attempt(here):
    table(here, "a", FIRST)
    table(here, "b", {"n3.example.org n2.example.org": 480})
    assert statuses(here, "a --retest b") == ("PASS", "P P P P")
    assert statuses(here, "a --without n3.example.org") == ("PASS", "P P P")
    assert statuses(here, "b --without n3") == ("PASS", "P")
    table(here, "other", {"n3.example.com n2": 480})
    assert statuses(here, "a b --retest other")[0] == "FAIL"
    table(here, "c", {"n3 n2": 520})
    assert subjects(here.analyze("b --history c --history c"), "drift") == ["n2.example.org", "n3.example.org"]


def test_the_fault_of_a_host_that_is_left_out_comes_last_and_says_so(here):
    table(here, "a", {"n1 n2": 480, "n5 n6": 480, "n1 n3": 200, "n3 n5": 200, "n2 n4": 210, "n4 n6": 210})
    faults = (
        here.run(f"analyze a {LIMITS} --without n3 --format summary", code=1)
        .output.split("Faults")[1]
        .split("To leave")[0]
    )
    assert re.search(
        r"1. n4: .*holds back n4\. .*2. n3: .*holds back n3 \(left out of the verdict\)", faults, re.DOTALL
    )


def test_one_gpu_s_retest_does_not_clear_another(here):
    for name, rows in {"a": "n1,0,3100\nn1,1,900\n", "b": "n1,0,3100\n", "c": "n1,1,3100\n"}.items():
        (here.path / name).write_text(
            "test,host,gpu,value,unit\n" + "".join(f"hbm_read,{row},GB/s\n" for row in rows.split())
        )
    (here.path / "p.yaml").write_text("limits: [{test: hbm_read, min: 2600, unit: GB/s}]\n")
    assert here.analyze("a --retest b --profile p.yaml")["verdict"] == "FAIL"
    assert here.analyze("a --retest b --retest c --profile p.yaml")["verdict"] == "PASS"


def test_a_host_that_passes_only_sometimes_is_flaky(here):
    table(here, "a", FIRST)
    for name, value in {"b": 480, "c": 200, "d": 481}.items():
        table(here, name, {"n3 n2": value, "n3 n1": value, "n1 n2": 480})
    report = here.analyze(f"a --retest b --retest c --retest d {LIMITS}")
    assert (report["verdict"], subjects(report, "flaky")) == ("INCOMPLETE", ["n3"])
    assert statuses(here, "a --retest c --retest d") == ("PASS", "P P P P")
    for name, value in {"b": 480, "c": 200, "d": 481}.items():
        table(here, name, {"n3 n2": value, "n3 n1": value})
    assert statuses(here, "a --retest b --retest c --retest d") == ("INCOMPLETE", "P P I P")
    summary = here.run(f"analyze a --retest b --retest c --retest d {LIMITS} --format summary", code=3).output
    assert "Faults\n  1. n3: its fault came back" in summary


@pytest.mark.parametrize("seed", range(5))
def test_a_host_that_loses_six_per_cent_is_the_only_drift(here, seed):
    chance = random.Random(seed)
    for run in range(5):
        pairs = [(a, (a + step) % 16) for a in range(16) for step in (1, 5)]
        speeds = {f"n{a} n{b}": 480 * chance.gauss(0.94 if run == 4 and 7 in (a, b) else 1, 0.005) for a, b in pairs}
        table(here, f"run{run}", speeds)
    history = " ".join(f"--history run{run}" for run in range(4))
    assert subjects(here.analyze(f"run4 {history}"), "drift") == ["n7"]
    assert subjects(here.analyze("run3 --history run0 --history run1 --history run2"), "drift") == []
    assert subjects(here.analyze("run4 --history run0"), "not_compared") == ["the history"]
    assert "<h3>n7: allreduce 2x8" in here.run(f"analyze run4 {history} --format html").output


def test_a_steady_decline_is_drift_and_another_algorithm_is_not(here):
    for run in range(5):
        table(here, f"run{run}", {"n1 n2": 490 - 10 * run})
    history = " ".join(f"--history run{run}" for run in range(4))
    assert subjects(here.analyze(f"run4 {history}"), "drift") == ["n1", "n2"]
    (here.path / "ring").write_text("collective,shape,hosts,busbw_gb_s,algo\nallreduce,2x8,n1 n2,360,Ring\n")
    assert subjects(here.analyze(f"ring {history}"), "drift") == []


@pytest.mark.parametrize(
    "levels", [(480, 450, 420, 390), (480, 432, 384), (480, 384, 384, 384), (480, 481, 479, 384), range(480, 455, -3)]
)
@pytest.mark.parametrize("hosts", [2, 4, 16])
def test_a_fall_of_the_whole_fleet_is_drift(here, levels, hosts):
    chance = random.Random(hosts)
    for run, level in enumerate(levels):
        table(here, f"run{run}", {f"n{a} n{a + 1}": level * chance.gauss(1, 0.001) for a in range(0, hosts, 2)})
    history = " ".join(f"--history run{run}" for run in range(len(levels) - 1))
    assert len(subjects(here.analyze(f"run{len(levels) - 1} {history}"), "drift")) == hosts


def test_noise_is_seldom_drift(here):
    chance, drifts = random.Random(1), 0
    for _ in range(20):
        for run in range(5):
            table(here, f"run{run}", {f"n{a} n{a + 1}": 480 * chance.gauss(1, 0.025) for a in range(0, 8, 2)})
        drifts += bool(subjects(here.analyze("run4 " + " ".join(f"--history run{run}" for run in range(4))), "drift"))
    assert drifts <= 2


def test_the_vendor_s_command_has_the_settings_of_the_run(here):
    (here.path / "a").write_text("collective,shape,hosts,busbw_gb_s,algo\nallreduce,2x8,n1 n2,100,Ring\n")
    assert "-x NCCL_ALGO=Ring nccl_matrix" in here.run(f"analyze a {LIMITS} --format markdown", code=1).output


def test_a_host_s_name_stays_text_in_every_format(here):
    name = '=a<b>&"\\'
    table(here, "a", {'"' + name.replace('"', '""') + ' n2"': 100})
    junit = ElementTree.fromstring(here.run(f"analyze a {LIMITS} --format junit", code=1).output)
    assert {case.get("name") for case in junit.iter("testcase") if case.find("failure") is not None} == {
        "verdict",
        name,
        "n2",
    }
    metrics = here.run(f"analyze a {LIMITS} --format prometheus", code=1).output
    assert 'shakedown_host_status{host="=a<b>&\\"\\\\"} 1\n' in metrics

    here.run(f"analyze a {LIMITS} --format xlsx -o a.xlsx", code=1)
    with zipfile.ZipFile(here.path / "a.xlsx") as workbook:
        hosts = ElementTree.fromstring(workbook.read("xl/worksheets/sheet2.xml"))
    assert name in [cell.text for cell in hosts.findall(".//{*}c[@t='inlineStr']//{*}t")]


def test_junit_says_why_the_cluster_fails_though_no_host_does(here):
    table(here, "a", {"n1 n2": 480, "n3 n4": 200, "n1 n3": 480, "n2 n4": 480})
    (failure,) = ElementTree.fromstring(here.run(f"analyze a {LIMITS} --format junit", code=1).output).iter("failure")
    assert re.search(r"^n3 - n4: .*\nallreduce 2x8 is 200.00 GB/s", failure.text)


def test_what_is_incomplete_is_an_error_in_junit(here):
    table(here, "a", {"n1 n2": 481, "n3 n4": 212})
    junit = ElementTree.fromstring(here.run(f"analyze a {LIMITS} --without n3 --format junit", code=3).output)
    assert [case.get("name") for case in junit.iter("testcase") if case.find("error") is not None] == ["verdict", "n4"]


def test_the_inventory_lists_each_gpu(here):
    here.run(f"analyze {FIXTURES}/format-1.h5.gz --format inventory -o parts.csv", code=1)
    parts = list(csv.DictReader(io.StringIO((here.path / "parts.csv").read_text())))
    assert {part["identity"][:4] for part in parts if part["part"] == "gpu"} == {"GPU-"}
    table(here, "a", FIRST)
    assert "only a results file" in here.run("analyze a --format inventory", code=2).output


def test_a_spelling_is_suggested_only_when_it_is_close(here):
    assert "did you mean 'junit'" in here.run("analyze a --format junt", code=2).output
    assert "did you mean" not in here.run("analyze a --format postscript", code=2).output


def test_the_report_names_the_cluster_and_each_clause(here):
    limits = [
        "{test: allreduce, min: 440, unit: GB/s, clause: '4.2 <b>'}",
        "{test: alltoall, min: 9, unit: GB/s, clause: A}",
    ]
    (here.path / "p.yaml").write_text(f"limits: [{', '.join(limits)}]\n")
    table(here, "a", FIRST)
    report = here.run("analyze a --profile p.yaml --cluster 'Hall B' --full", code=1).output
    assert "Hall B: 3 of 4 hosts accepted\n" in report
    assert "below 440.00 GB/s (clause 4.2 <b>)" in report
    assert re.search(r"4.2 <b> +allreduce +440.00 GB/s +209.00 GB/s +FAIL\n +A +alltoall .* not judged", report)
    assert "4.2 <b>" not in here.run("analyze a --profile p.yaml --format html", code=1).output
    assert 'clause: "A"' in here.run("analyze --show-profile --profile p.yaml").output


def test_a_fault_quotes_a_result_with_a_healthy_partner(here):
    table(here, "a", {"n1 n2": 480, "n5 n6": 480, "n1 n3": 300, "n3 n5": 300, "n2 n4": 200, "n4 n6": 200, "n3 n4": 150})
    letter = here.run(f"analyze a {LIMITS} --letter hardware", code=1).output
    assert "n3:8" in letter
    assert "n3:8,n4:8" not in letter
    assert "above what this hardware can carry" not in letter


def test_a_required_rdma_test_that_never_ran_lacks_all_its_rails(here):
    table(here, "a", {"n1 n2": 480})
    (here.path / "p.yaml").write_text("limits: [{test: ib_write_bw, min: 380 Gb/s, required: true}]\n")
    assert "0 of 8 rails" in here.run("analyze a --profile p.yaml --rails 8x400 --complete", code=3).output
