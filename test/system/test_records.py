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


def test_a_retest_of_one_of_two_leaves_the_other_unproven(here):
    table(here, "a", {"n1 n2": 481, "n3 n4": 212})
    table(here, "b", {"n3 n1": 480})
    verdict, hosts = statuses(here, "a --retest b")
    assert (verdict, hosts[:5]) == ("FAIL", "P P P")
    assert hosts[6] != "P"


def test_a_retest_clears_a_suspect_where_there_is_no_limit(here):
    table(here, "a", FIRST)
    table(here, "b", {"n3 n2": 480})
    assert subjects(here.analyze("a"), "suspect_host") == ["n3"]
    assert here.analyze("a --retest b")["verdict"] == "PASS"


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
    for name, value in {"b": 480, "c": 200, "d": 480}.items():
        table(here, name, {"n3 n2": value, "n3 n1": value, "n1 n2": 480})
    report = here.analyze(f"a --retest b --retest c --retest d {LIMITS}")
    assert (report["verdict"], subjects(report, "flaky")) == ("INCOMPLETE", ["n3"])
    assert statuses(here, "a --retest c --retest d") == ("PASS", "P P P P")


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
    assert re.search(r"4.2 <b> +allreduce +440.00 GB/s +209.00 GB/s +FAIL\n +A +alltoall .* decided no result", report)
    assert "<b>" not in here.run("analyze a --profile p.yaml --format html", code=1).output
    assert 'clause: "A"' in here.run("analyze --show-profile --profile p.yaml").output
