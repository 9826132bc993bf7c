"""Worker processes, with the stand-in for GPUs and NCCL in test/cpu_worker."""

import os
import signal
import socket
from pathlib import Path

import pytest
from harness import HANG_S, MPIRUN, on_hosts, wait_until, with_status

SIZES = "-b 4K -e 8K -n 3"
MATRIX = f"nccl_matrix_cpu {SIZES} --nodes 2 --gpus 2"
REHEARSAL = f"{MPIRUN} -np 4 {MATRIX} --rehearse 2x2"
HOST = socket.gethostname()


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("hang", "hung while connecting for alltoall; the others were waiting further on"),
        ("stop", "hung while connecting for alltoall: worker process"),
        ("crash", "was killed by signal 11"),
        ("error", "failed while connecting for alltoall: the planted error"),
    ],
)
def test_a_failed_worker_is_named_and_replaced(here, fault, words):
    """The fault strikes alltoall with PXN on only."""
    deadline = f"--timeout {HANG_S}" if fault in ("hang", "stop") else ""
    job = here.run(on_hosts(2, 2, f"{MATRIX} {deadline}"), code=1, FAULT=f"{fault} GPU-n2-1 alltoall 0")
    job.assert_nothing_left()
    report = here.analyze()
    (failed,) = with_status(report, "FAIL")
    assert (failed["test"], failed["variant"]) == ("alltoall", "pxn_on")
    assert failed["reason"].startswith("rank 3 (host n2, GPU 1 at ffff:01:00.0) ")
    assert words in failed["reason"]
    assert failed["reason"] in job.output
    assert len(with_status(report, "EVIDENCE")) == 11


def test_the_deadline_covers_start_up(here):
    job = here.run(
        f"{REHEARSAL} --collectives allreduce --pxn on --timeout {HANG_S}", code=1, FAULT=f"stall GPU-{HOST}-2"
    )
    assert f"rank 2 (host {HOST}/1, GPU 0 at ffff:02:00.0) hung while making the communicator's id" in job.output


def test_a_crash_does_not_wait_for_the_deadline(here):
    here.run(f"{REHEARSAL} --timeout 86400", code=1, FAULT=f"crash GPU-{HOST}-0 broadcast")
    assert len(with_status(here.analyze(), "FAIL")) == 2


@pytest.mark.parametrize("fault", ["flip", "swap", "drop", "late"])
def test_the_checker_catches_a_planted_wrong_value(here, fault):
    here.run(f"{REHEARSAL} --pxn on -d bfloat16", code=1, FAULT=f"{fault} GPU-{HOST}-1")
    report = here.analyze()
    assert len(with_status(report, "FAIL")) == 6
    for result in report["results"]:
        assert "first at 4 KiB on rank 1 " in result["reason"]
        assert fault == "swap" or [size["wrong"] for size in result["sizes"]] == [1, 1]


def test_each_variant_has_its_own_workers_and_evidence(here):
    here.run(f"{REHEARSAL} --collectives allreduce,alltoall --in-place --variant ring:NCCL_ALGO=Ring")
    results = {(result["test"], result["variant"]): result for result in here.analyze()["results"]}
    for variant, setting in (("pxn_on", "0"), ("pxn_off", "1"), ("ring", "0")):
        transport = results["alltoall", variant]["transport"]
        assert (transport["settings"]["NCCL_PXN_DISABLE"], transport["summary"]) == (setting, "sockets")
    assert [size["wrong"] for size in results["alltoall", "ring"]["sizes"]] == [0, None, 0, None]
    folder = here.path / "results.h5.evidence/attempt1" / HOST
    assert {path.name for path in folder.glob("rank2.ring.*")} == {
        f"rank2.ring.3.{end}" for end in ("env", "out", "err", "nccl.log")
    }
    assert "NCCL_ALGO=Ring\n" in (folder / "rank2.ring.3.env").read_text()


def test_rank_zeros_nccl_variables_reach_other_hosts(here):
    only_first = f"sh -c 'test $(hostname) = n1 && export NCCL_IB_SL=5; exec {MATRIX} --collectives allreduce --pxn on'"
    here.run(on_hosts(2, 2, only_first))
    assert "NCCL_IB_SL=5\n" in (here.path / "results.h5.evidence/attempt1/n2/rank3.pxn_on.1.env").read_text()


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")
def test_a_worker_is_freed_from_the_single_core_of_its_launcher(here):
    core = min(os.sched_getaffinity(0))
    here.run(f"taskset -c {core} nccl_matrix_cpu {SIZES} --collectives allreduce")
    results = here.results()
    assert results.manifest["cluster"]["ranks"][0]["launch_cpus"] == str(core)
    assert results.events_of("completed")[0]["details"]["cpus"] != str(core)


def test_even_a_stopped_worker_dies_with_its_supervisor(here):
    job = here.start(f"{REHEARSAL} --timeout 86400", FAULT=f"stop GPU-{HOST}-3")
    (worker,) = wait_until(lambda: job.processes_with("rank3.pxn_on.1.nccl.log"))
    wait_until(lambda: "T (stopped)" in Path(f"/proc/{worker}/status").read_text())
    os.kill(job.supervisor(3), signal.SIGKILL)
    job.finish()
    job.assert_nothing_left()
    assert here.analyze()["verdict"] != "PASS"


def test_separate_rails_fail_no_host(here):
    sweep = on_hosts(2, 2, f"{MATRIX} --collectives allreduce,alltoall")
    assert "pxn_off is left out" in here.run(sweep, NCCL_CROSS_NIC="0").output
    assert {result["variant"] for result in here.analyze()["results"]} == {"pxn_on"}
    here.run(sweep, code=1, FAULT="error GPU-n2-1 alltoall 1")
    report = here.analyze()
    assert {(host["status"], host["action"]) for host in report["hosts"]} == {("INCOMPLETE", "configure")}
    assert "NCCL_CROSS_NIC=0" in report["hosts"][0]["reasons"][0]
    # A ring keeps to its rail.
    here.run(sweep, code=1, FAULT="error GPU-n2-1 allreduce 1")
    assert here.analyze()["verdict"] == "FAIL"
