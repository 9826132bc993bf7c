"""analyze as a command."""

import csv
import gzip
import io
import os
import shutil
import subprocess
import tarfile
import zipfile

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
    (logs / "slurm-7.out").write_text("Segmentation fault\n")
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


GOOD = "collective,shape,hosts,busbw_gb_s\nallreduce,2x8,a b,480\n"
SLOW = "collective,shape,hosts,busbw_gb_s\nallreduce,2x8,c d,1\n"
SXM = "--profile h100-sxm --rails 8x400"


@pytest.mark.parametrize("packing", ["w", "w:gz", "w:xz", "w:bz2", "zip"])
def test_an_archive_is_read_as_its_folder_is(here, packing):
    folder = here.path / "logs"
    (folder / "deep").mkdir(parents=True)
    (folder / "good").write_text(GOOD)
    (folder / "deep/.slow").write_bytes(gzip.compress(SLOW.encode()))
    (folder / "README.md").write_text("If allreduce FAILED, or gave under 400 GB/s, run it again.\n")
    shutil.copy(FIXTURES / "format-1.h5.gz", folder)
    if packing == "zip":
        shutil.move(shutil.make_archive(here.path / "packed", "zip", folder), here.path / "packed")
    else:
        with tarfile.open(here.path / "packed", packing) as archive:
            archive.add(folder, "../logs")
    loose, packed = here.analyze(f"logs {SXM}"), here.analyze(f"packed {SXM}")
    assert [host["status"] for host in packed["hosts"]] == [host["status"] for host in loose["hosts"]]
    assert (len(packed["results"]), len(packed["ignored"]), packed["unreadable"]) == (14, 1, [])


def test_a_damaged_or_endless_archive_withholds_a_pass(here):
    (here.path / "good.csv").write_text(GOOD)
    (here.path / "noise").write_bytes(os.urandom(200_000))
    with tarfile.open(here.path / "whole.tgz", "w:gz") as archive:
        for name in ("good.csv", "noise"):
            archive.add(here.path / name, name)
    (here.path / "cut.tgz").write_bytes((here.path / "whole.tgz").read_bytes()[:150_000])
    report = here.analyze(f"cut.tgz {SXM}")
    assert (report["verdict"], len(report["results"])) == ("INCOMPLETE", 1)
    assert "damaged or cut off" in report["unreadable"][0]

    packed = gzip.compress(GOOD.encode())
    for damaged in (packed[:-8] + bytes(4) + packed[-4:], packed + SLOW.encode()):
        (here.path / "damaged.gz").write_bytes(damaged)
        assert here.analyze(f"damaged.gz {SXM}")["verdict"] == "INCOMPLETE"

    nested = GOOD.encode()
    for _ in range(40):
        nested = gzip.compress(nested)
    (here.path / "nested.gz").write_bytes(nested)
    (here.path / "bomb.gz").write_bytes(gzip.compress(b"a longer line\n" * (1 << 21)) * 40)
    assert "larger than the limit of 1 GiB" in here.run("analyze bomb.gz", code=2).output
    here.run("analyze nested.gz", code=2)


@pytest.mark.parametrize(
    ("name", "content", "verdict"),
    [
        ("photo", b"\x89PNG\r\n\x1a\n", "PASS"),
        ("hosts.txt", b"a slots=8\nb slots=8\n", "PASS"),
        ("run.sh", b"#!/bin/sh\nall_reduce_perf || echo ERROR: under 400 GB/s\n", "PASS"),
        ("ports.txt", b"rate: 400 Gb/sec (4X NDR)\n", "PASS"),
        ("job.err", b"sh: mpirun: command not found\n", "INCOMPLETE"),
        ("job.txt", b"Traceback (most recent call last):\n", "INCOMPLETE"),
        ("notes", b"c and d gave only 1 GB/s in allreduce\n", "INCOMPLETE"),
        ("osu", b"# Size  Bandwidth (MB/s)\n4194304  912.4\n", "INCOMPLETE"),
        ("other.json", b'{"op": "allreduce", "busbw": 1.0}', "INCOMPLETE"),
        ("rows", b"allreduce,2x8,c d,1\n", "INCOMPLETE"),
    ],
)
def test_a_file_that_was_not_read_is_named_and_matters_by_its_content(here, name, content, verdict):
    (here.path / "logs").mkdir()
    (here.path / "logs/good").write_text(GOOD)
    (here.path / "logs" / name).write_bytes(content)
    report = here.analyze(f"logs {SXM}")
    assert report["verdict"] == verdict
    assert name in report["ignored" if verdict == "PASS" else "unreadable"][0]


def test_a_workbook_is_named_and_our_own_reports_are_not_read_back(here):
    (here.path / "logs").mkdir()
    (here.path / "logs/good").write_text(GOOD)
    (here.path / "slow").write_text(SLOW)
    for form in ("text", "markdown", "html", "json", "csv"):
        for language in ("en", "zh"):
            here.run(f"analyze slow {SXM} --format {form} --lang {language} -o logs/{form}-{language}", code=1)
    assert here.analyze(f"logs {SXM}")["verdict"] == "PASS"
    with zipfile.ZipFile(here.path / "logs/sheet", "w") as workbook:
        workbook.writestr("[Content_Types].xml", "")
    assert "save its table as CSV" in here.analyze(f"logs {SXM}")["unreadable"][0]


def test_every_baseline_is_compared(here):
    for name, value in (("now", 400), ("march", 480), ("may", 401), ("june", 399)):
        (here.path / name).write_text(GOOD.replace("480", str(value)))
    report = here.analyze("now --baseline march --baseline may --baseline june")
    (result,) = report["results"]
    assert [(c["against"], c["outcome"]) for c in result["against_baselines"]] == [
        ("baseline march", "worse"),
        ("baseline may", "no difference"),
        ("baseline june", "no difference"),
    ]
    assert result["against_baseline"]["value"] == 480
    assert "no such file" in here.run("analyze now --baseline gone --baseline may", code=2).output
