"""analyze as a command."""

import csv
import gzip
import io
import os
import shutil
import subprocess

import pytest
from harness import FIXTURES, with_status

REFERENCE = f"{FIXTURES}/collectives.csv --profile h100-pdf --rails 4x400"


def test_the_verdict_and_its_cause_come_first(here):
    lines = here.run(f"analyze {REFERENCE}", code=1).output.splitlines()
    assert lines[0] == "Verdict: FAIL"
    assert "491.84 GB/s can never be met" in lines[lines.index("Findings") + 1]


def test_every_format_carries_the_same_results(here):
    here.run(f"analyze {REFERENCE} --format markdown -o report.md", code=1)
    assert "| allreduce | 2x8 | 353.85 | GB/s | 491.84 | 375.00 |" in (here.path / "report.md").read_text()
    rows = list(csv.DictReader(io.StringIO(here.run(f"analyze {REFERENCE} --format csv", code=1).output)))
    assert [(row["status"], float(row["value"])) for row in rows] == [
        (r["status"], r["value"]) for r in here.analyze(REFERENCE)["results"]
    ]


def test_an_unreadable_file_is_reported_and_hides_no_other(here):
    logs = here.path / "logs"
    logs.mkdir()
    shutil.copy(FIXTURES / "perftest.log", logs / "named anything")
    here.run("analyze logs --format csv -o logs/report.csv")
    assert "own report" in here.run("analyze logs/report.csv", code=2).output
    assert here.analyze("logs")["verdict"] == "PASS"
    (logs / "slurm-7.out").write_text("srun: error: n1: task 0: Segmentation fault\n")
    (logs / "empty.log").touch()
    (logs / "broken.h5").write_bytes(b"\x89HDF\r\n\x1a\n" + bytes(100))
    (logs / "loop").symlink_to(logs)
    os.mkfifo(logs / "pipe.log")
    report = here.analyze("logs missing.csv")
    assert report["verdict"] == "INCOMPLETE"
    assert len(report["results"]) == 2
    assert [message.split(":")[0] for message in report["unreadable"]] == [
        "logs/broken.h5",
        "logs/empty.log",
        "logs/slurm-7.out",
        "missing.csv",
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "name a results file"),
        ("missing.h5", "no such file"),
        ("table.csv --rails 4", "not like 4x400"),
        ("table.csv --format yaml", "unknown format"),
        ("table.csv --baseline missing.h5", "no such file"),
        ("table.csv -o table.csv", "would overwrite"),
        ("table.csv -o /dev/full", "No space left"),
        ("huge.log", "larger than the limit of 1 GiB"),
    ],
)
def test_bad_usage_exits_with_two(here, arguments, message):
    shutil.copy(FIXTURES / "collectives.csv", here.path / "table.csv")
    with (here.path / "huge.log").open("wb") as sparse:
        sparse.truncate(2 << 30)
    assert message in here.run(f"analyze {arguments}", code=2).output
    assert (here.path / "table.csv").read_bytes() == (FIXTURES / "collectives.csv").read_bytes()


def test_a_derived_profile_judges_the_run_it_came_from(here):
    here.run(f"analyze {FIXTURES}/collectives.csv --derive-profile rack --tolerance 0 -o rack.yaml")
    assert len(with_status(here.analyze(f"{FIXTURES}/collectives.csv --profile rack.yaml"), "PASS")) == 12


def test_it_links_nothing_that_a_laptop_lacks():
    libraries = subprocess.run(["ldd", shutil.which("analyze")], capture_output=True, text=True, check=True).stdout
    assert not [name for name in ("libmpi", "libcuda", "libnccl", "libibverbs") if name in libraries]


def test_the_installed_programs_run_from_anywhere(here):
    here.run(f"cmake --install {os.environ['SHAKEDOWN_BUILD']} --prefix installed")
    here.run("installed/bin/nccl_matrix --backend mpi --config quick -e 1M --profile h100-pdf")
    assert "Profile: h100-pdf, stored in" in here.run("installed/bin/analyze results.h5", code=3).output


def test_a_file_of_format_version_1_opens_whole(here):
    """A rehearsal on an H200, in which a worker was stopped during the second case."""
    (here.path / "results.h5").write_bytes(gzip.decompress((FIXTURES / "format-1.h5.gz").read_bytes()))
    report = here.analyze()
    assert (report["verdict"], report["profile"]) == ("FAIL", "h200-sxm")
    assert not [line for line in report["missing"] if "damaged" in line or "not ended" in line]
    (failed,) = with_status(report, "FAIL")
    assert failed["reason"].startswith("rank 3 (")
    assert [len(result["sizes"]) for result in with_status(report, "EVIDENCE")] == [3] * 11
    assert {result["transport"]["summary"] for result in report["results"]} == {"sockets"}
