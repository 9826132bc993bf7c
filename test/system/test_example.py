"""bench/example, from its plan to its verdict, as docs/extending.md walks through it."""

import socket

import pytest
from harness import MPIRUN, TEST_FOLDER, select

EXAMPLE = f"{MPIRUN} -np 2 example --size 1M"


def write_profile(here, least_gb_s, test="copy_bandwidth"):
    (here.path / "copy.yaml").write_text(
        f"limits: [{{program: example, test: {test}, min: {least_gb_s}, unit: GB/s}}]\n"
    )


def test_it_is_one_short_file():
    (only,) = (TEST_FOLDER.parent / "bench/example").iterdir()
    assert len(only.read_text().splitlines()) < 100


def test_it_is_planned(here):
    assert "host_copy" in here.run(f"{EXAMPLE} --dry-run").output
    assert not (here.path / "results.h5").exists()
    assert "1 round of 3 groups" in here.run("example --plan-for 3x2 --only host_copy").output
    assert "leave no item" in here.run("example --skip host_copy", code=2).output
    assert "--size" in here.run("example --size 7", code=2).output


def test_where_it_does_not_apply_it_says_why(here):
    assert "share their memory" in here.run(f"{EXAMPLE} --rehearse 2x1", code=3).output


def test_its_metrics_are_stored_and_every_rank_records_them(here):
    here.run(EXAMPLE)
    results = here.results()
    metrics = results.manifest["metrics"]
    assert [(metric["name"], metric["unit"], metric["sense"]) for metric in metrics] == [
        ("host_copy", "", "none"),
        ("copy_bandwidth", "GB/s", "more"),
        ("copy_errors", "", "none"),
    ]
    assert {metric["item"] for metric in metrics} == {"host_copy"}
    (case,) = results.cases
    assert case["series"] == ["copy_bandwidth", "copy_errors"]
    rates, errors = (results.samples[results.samples["series"] == series] for series in (0, 1))
    assert list(rates["rank"]) == [0, 1]
    assert list(rates["bytes"]) == [2**20] * 2
    assert list(errors["value"]) == [0, 0]


def test_a_profile_named_at_launch_is_checked_against_its_metrics(here):
    write_profile(here, 1, test="copy_bandwith")
    assert "unknown test" in here.run("example --dry-run --profile copy.yaml", code=2).output
    write_profile(here, 1)
    here.run(f"{EXAMPLE} --profile copy.yaml")
    assert "copy_bandwidth" in here.results().manifest["profile"]


@pytest.mark.parametrize(("least_gb_s", "verdict"), [("0.000000001", "PASS"), ("1000000000", "FAIL")])
def test_analyze_judges_it_by_one_line_of_a_profile(here, least_gb_s, verdict):
    here.run(EXAMPLE)
    write_profile(here, least_gb_s)
    report = here.analyze("results.h5 --profile copy.yaml")
    assert report["verdict"] == verdict
    (result,) = select(report, test="copy_bandwidth")
    assert (result["status"], result["unit"]) == (verdict, "GB/s")
    text = here.run("analyze results.h5 --profile copy.yaml --format markdown", code=None).output
    assert "copy_bandwidth" in text
    if verdict == "FAIL":
        assert "faulty memory module" in str(result["causes"])
        assert [host["name"] for host in report["hosts"] if host["status"] == "FAIL"] == [socket.gethostname()]
