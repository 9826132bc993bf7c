"""storage_check on real file systems, sound and not."""

import os
import re
import shlex
import signal

import pytest
from delivery import without_gpu
from harness import HANG_S, MPIRUN, TEST_FOLDER, has_test_hosts, host_statuses, on_hosts, select, wait_until

SMALL = "storage_check --directory store --size 2M --files 5 --duration 0.05"


@pytest.fixture
def store(here):
    (here.path / "store").mkdir()
    (here.path / "store/mine.txt").write_text("keep")
    return here.path / "store"


def reasons(report, host):
    return " ".join(next(entry["reasons"] for entry in report["hosts"] if entry["name"] == host))


@pytest.mark.parametrize(("flags", "method"), [("--size 33001K", "io_uring"), ("--plain", "page cache, pread/pwrite")])
def test_it_measures_is_judged_by_a_profile_and_leaves_nothing(here, store, flags, method):
    here.run(f"{MPIRUN} -np 2 {SMALL} {flags} --checkpoint 1000000000")
    assert os.listdir(store) == ["mine.txt"]
    report = here.analyze()
    figures = {result["test"]: result["value"] for result in report["results"]}
    assert (report["verdict"], len(figures)) == ("PASS", 18)
    assert figures["checkpoint_save_time"] == pytest.approx(1 / figures["checkpoint_write_all"])
    assert select(report, test="checkpoint_read")[0]["figures"]["shape"].endswith((method, "threads"))
    for least, verdict in (("0.001 , unit: MB/s", "PASS"), ("9000, unit: GB/s", "FAIL")):
        (here.path / "p.yaml").write_text(f"limits: [{{test: checkpoint_write, program: storage_check, min: {least}}}]")
        assert here.analyze("results.h5 --profile p.yaml")["verdict"] == verdict


@pytest.mark.usefixtures("store")
def test_a_derived_profile_requires_the_storage_and_serves_every_program(here):
    here.run(f"{SMALL} --only together")
    here.run("analyze results.h5 --derive-profile good -o good.yaml")
    assert "random_read_all" in (here.path / "good.yaml").read_text()
    assert here.analyze("results.h5 --profile good.yaml")["verdict"] == "PASS"
    here.run("nccl_matrix --plan-for 2x8 --profile good.yaml")


def test_a_corrupted_block_is_named(here, store):
    job = here.start(f"{SMALL} --only alone --files 3000 --duration 3")
    # The small files come after the checkpoint is written, and before it is verified.
    wait_until(lambda: list(store.glob("*/0-0")), lambda: job.output)
    with next(store.glob("*/0-checkpoint")).open("r+b") as file:
        (byte,) = os.pread(file.fileno(), 1, 1_000_000)
        os.pwrite(file.fileno(), bytes([byte ^ 1]), 1_000_000)
        os.fsync(file.fileno())
    job.finish(1)
    assert "1, the first at byte 999424" in select(here.analyze(), test="storage_errors")[0]["reason"]


def test_a_directory_that_no_host_has_blames_none(here):
    here.run(f"{MPIRUN} -np 2 {SMALL}", code=3)
    report = here.analyze()
    assert report["verdict"] == "INCOMPLETE"
    assert "no host of its group has the directory" in report["hosts"][0]["reasons"][0]
    assert "no host has the directory" in here.run("shakedown-accept --directory store -o run", code=2).output
    assert not (here.path / "run").exists()


def test_a_full_disk_is_named_before_anything_is_written(here, store):
    if not has_test_hosts():
        pytest.skip("a small disk needs root")
    script = f"mount -t tmpfs -o size=1M tmpfs store && {SMALL}"
    here.run(f"unshare --mount sh -c {shlex.quote(script)}", code=3)
    assert f"the disk is too full: {store} has 1 MiB free" in here.analyze()["hosts"][0]["reasons"][0]


@pytest.mark.usefixtures("store")
def test_a_host_that_cannot_see_the_folder_fails_alone(here):
    unshared = "on-host n2 mount -t tmpfs tmpfs $PWD/store"
    here.run(on_hosts(4, 2, SMALL, unshared), code=1)
    report = here.analyze()
    assert host_statuses(report)["n2"] == "FAIL"
    # On a busy machine one of the others can really be the slowest by far. Nothing else may count against them.
    outliers = tuple(finding["message"] for finding in report["findings"] if finding["kind"] == "outlier")
    others = [reason for host in report["hosts"] if host["name"] != "n2" for reason in host["reasons"]]
    assert [reason for reason in others if not reason.endswith(outliers)] == []
    assert "cannot see the folders that n3, n4, n1 made" in reasons(report, "n2")
    here.run(on_hosts(2, 1, f"{SMALL} --local", unshared))


def test_what_a_kill_leaves_goes_at_the_next_start_and_a_running_test_s_stays(here, store):
    job = here.start(f"{SMALL} --duration 300 -o first.h5")
    (left,) = wait_until(lambda: list(store.glob("*/0-checkpoint")), lambda: job.output)
    here.run(SMALL)
    assert left.exists()
    job.kill_everything()
    here.run(SMALL)
    assert os.listdir(store) == ["mine.txt"]


def test_a_rank_that_is_stuck_in_the_file_system_is_named_with_its_step(here, store):
    job = here.start(f"{SMALL} --only alone --duration 300 --timeout 8")
    (folder,) = wait_until(lambda: list(store.glob("*/0-checkpoint")), lambda: job.output)
    os.kill(int(folder.parent.name.split(".")[1]), signal.SIGSTOP)
    job.finish(1)
    (host,) = here.analyze()["hosts"]
    assert (host["status"], "hung while" in host["reasons"][0]) == ("INCOMPLETE", True)
    assert str(store) in host["reasons"][0]
    wait_until(lambda: os.listdir(store) == ["mine.txt"])


def test_storage_that_is_too_slow_fails_no_host_and_says_how_slow(here, store):
    here.run(f"{MPIRUN} -np 2 {SMALL} --only together --duration 300 --size 64M --timeout {HANG_S}", code=3)
    (host,) = here.analyze()["hosts"]
    assert host["status"] == "INCOMPLETE"
    assert re.search(r"too slow .* this rank (moved|did) .*--timeout", " ".join(host["reasons"]))
    assert os.listdir(store) == ["mine.txt"]


@pytest.mark.parametrize("slip", ["--size 900000G", "--directory store/mine.txt"])
def test_a_slip_of_the_user_s_fails_no_host(here, store, slip):
    here.run(f"{MPIRUN} -np 2 {SMALL} {slip}", code=3)
    assert here.analyze()["verdict"] == "INCOMPLETE"
    assert os.listdir(store) == ["mine.txt"]


def test_a_folder_that_is_only_named_like_ours_stays(here, store):
    theirs = store / "shakedown-storage.2026.12.results"
    theirs.mkdir()
    (theirs / "week1.csv").touch()
    os.utime(theirs, (0, 0))
    here.run(SMALL)
    assert (theirs / "week1.csv").exists()


@pytest.mark.usefixtures("store")
def test_without_io_uring_threads_keep_the_requests_in_flight(here):
    here.run(f"{TEST_FOLDER}/beds/without-io-uring {SMALL} --size 33001K")
    report = here.analyze()
    assert report["verdict"] == "PASS"
    assert select(report, test="random_read")[0]["figures"]["shape"].endswith("32 threads")


def test_accept_runs_it_when_given_a_directory(here):
    (here.path / "my store").mkdir()
    output = here.run("shakedown-accept --hosts a,b --directory 'my store' --dry-run").output
    assert "storage_check --directory" in output
    assert "--directory" in here.run("storage_check", code=2).output
    assert "needs --directory" in here.run("shakedown-accept --storage-flags --local", code=2).output


@without_gpu
@pytest.mark.usefixtures("store")
def test_accept_passes_its_flags_on_and_keeps_them_for_the_folder(here):
    limit = "{test: checkpoint_write, program: storage_check, min: 0.001, unit: MB/s, required: true}"
    (here.path / "p.yaml").write_text(f"needs_gpus: false\nlimits: [{limit}]")
    accept = "shakedown-accept -o run --profile p.yaml --nccl-flags '--collectives allreduce'"
    here.run(f"{accept} --directory store --storage-flags '--size 1M --files 5 --duration 0.05 --plain'", code=None)
    (written,) = select(here.analyze("run"), test="checkpoint_write")
    assert (written["status"], written["figures"]["shape"][-12:]) == ("PASS", "pread/pwrite")
    assert "with --size 1M" in here.run(f"{accept} --directory store --storage-flags --local", code=2).output
