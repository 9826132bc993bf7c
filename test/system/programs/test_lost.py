"""Jobs in which a rank is stopped or a host is cut off."""

import os
import signal
from pathlib import Path

import pytest
from harness import HANG_S, host_statuses, on_hosts, suspects, throttled, wait_until, with_status

MATRIX = f"nccl_matrix --backend mpi -b 32K -e 32K -n 6 --nodes 2 --gpus all --timeout {HANG_S}"


def start(here, hosts, ranks_each, before=""):
    """Returns after the first case. The links are so slow that each of the others lasts a second or more."""
    job = here.start(on_hosts(hosts, ranks_each, MATRIX, before), HOSTS_SLOW=throttled(hosts, "2mbit"))
    job.wait_for("] allreduce")
    return job


def start_and_cut_off(here, hosts, ranks_each, lost):
    os.mkfifo(here.path / "cut")
    job = start(here, hosts, ranks_each, before=f"(cat cut; on-host {lost} ip link set eth0 down) & true")
    (here.path / "cut").write_text("")
    return job


def mpirun_of(job):
    status = Path(f"/proc/{job.supervisor(0)}/status").read_text()
    return int(status.split("PPid:")[1].split()[0])


@pytest.mark.parametrize(("rank", "host"), [(3, "n2"), (0, "n1")])
def test_a_stopped_rank_is_named(here, rank, host):
    job = start(here, 2, 2)
    os.kill(job.supervisor(rank), signal.SIGSTOP)
    job.finish(1).assert_nothing_left()
    named = f"rank {rank} (host {host}) stopped answering"
    assert named in job.output
    # Without rank 0 the others take turns a second apart, so a second one speaks if the job is slow to end.
    assert rank == 0 or job.output.count(named) == 1
    report = here.analyze()
    assert report["verdict"] == "FAIL"
    assert named in with_status(report, "FAIL")[0]["reason"]
    assert "allreduce" in [result["test"] for result in with_status(report, "EVIDENCE")]


def test_a_lost_host_is_named_and_the_job_ends_by_itself(here):
    job = start_and_cut_off(here, 2, 2, "n2").finish()
    assert "rank 2 (host n2), rank 3 (host n2) stopped answering" in job.output
    assert job.process.returncode != 0
    assert here.analyze()["verdict"] == "FAIL"


def test_an_mpirun_that_does_not_leave_is_killed(here):
    job = start(here, 2, 1, before="(until [ -e cut ]; do sleep 0.1; done; on-host n2 ip link set eth0 down) & true")
    os.kill(mpirun_of(job), signal.SIGSTOP)
    (here.path / "cut").touch()
    job.finish(128 + signal.SIGKILL)
    assert here.analyze()["verdict"] == "FAIL"


@pytest.mark.parametrize("lost", ["n3", "n1"])
def test_the_report_names_a_lost_host_alone(here, lost):
    """n1 has rank 0, to which all the others seem to be lost."""
    job = start_and_cut_off(here, 4, 1, lost)
    # The other side of the cut gives up later, and records its own view.
    wait_until(lambda: not job.processes_with("OMPI_COMM_WORLD_RANK="))
    job.kill_everything()
    assert "Judge them with" in job.output
    report = here.analyze()
    assert [host for host, status in host_statuses(report).items() if status == "FAIL"] == [lost]
    assert suspects(report) == [("suspect_host", lost)]
    assert report["exclude"] == lost
    assert all(f"(host {lost})" in result["reason"] for result in with_status(report, "FAIL"))
