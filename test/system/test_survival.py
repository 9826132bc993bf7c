"""Jobs that are killed, stopped or cut off, and --resume."""

import os
import random
import re
import signal
import socket
import time

import pytest
from harness import MPIRUN, host_statuses, on_hosts, subjects, wait_until, with_status

MATRIX = "nccl_matrix --backend mpi -b 1K -e 64K -f 8"
JOB = f"{MPIRUN} -np 4 {MATRIX} --rehearse 2x2"
ENDLESS = f"{MATRIX} --budget 1 --timeout 4"


def finished_cases(output):
    return set(re.findall(r"\] (\w+ \dx\d) \w+ +ok", output))


def measured_cases(report):
    return {f"{r['test']} {r['nodes']}x{r['gpus_per_node']}" for r in with_status(report, "EVIDENCE")}


def test_a_kill_at_any_moment_loses_no_finished_case_and_never_passes(here):
    chance = random.Random(1)
    kept = set()
    for moment in range(20):
        job = here.start(f"{JOB} -o kill{moment}.h5")
        job.wait_for(f"[{moment:2}/24]" if moment else "Plan:")
        time.sleep(chance.uniform(0, 0.04))
        job.kill_everything()
        report = here.analyze(f"kill{moment}.h5")
        assert report["verdict"] == "INCOMPLETE"
        assert len(finished_cases(job.output)) >= moment
        assert finished_cases(job.output) <= measured_cases(report)
        kept.add(len(measured_cases(report)))
    assert len(kept) > 10, "the kills did not land at varied moments"


def test_a_kill_during_start_up_leaves_no_broken_file(here):
    for moment in range(8):
        job = here.start(f"{JOB} -o early{moment}.h5")
        wait_until(lambda: list(here.path.glob(f"early{moment}.h5*")))  # noqa: B023
        job.kill_everything()
        if (here.path / f"early{moment}.h5").exists():
            assert here.analyze(f"early{moment}.h5")["verdict"] == "INCOMPLETE"


def test_resume_runs_only_what_is_missing(here):
    job = here.start(JOB)
    job.wait_for("[ 9/24]")
    job.kill_everything()
    before = here.analyze()
    resumed = here.run(f"{JOB} --resume")
    assert not finished_cases(resumed.output) & measured_cases(before)
    after = here.analyze()
    assert after["verdict"] == "PASS"
    assert all(result["sizes"] in [r["sizes"] for r in after["results"]] for result in with_status(before, "EVIDENCE"))
    assert "0 cases to run" in here.run(f"{JOB} --resume").output


def test_resume_refuses_a_change_and_a_hang_stays_a_failure(here):
    job = f"{MPIRUN} -np 2 nccl_matrix_cpu -b 4K -e 4K -n 3 --gpus 2 --timeout 1"
    first = here.start(job.replace("--timeout 1", "--timeout 2"), FAULT=f"hang GPU-{socket.gethostname()}-1 allreduce")
    first.wait_for("FAILED")
    first.kill_everything()
    intact = (here.path / "results.h5").read_bytes()
    for command, variables, message in (
        (f"{job} -n 4", {}, "its plan differs"),
        (job, {"FAKE_SERIAL": "b"}, "and now has GPU-"),
        (job, {"NCCL_ALGO": "Ring"}, "NCCL_ALGO was unset and is now 'Ring'"),
        (job.replace("-np 2", "-np 3"), {}, "run by 2 ranks"),
    ):
        assert message in here.run(f"{command} --resume", code=2, **variables).output
    assert (here.path / "results.h5").read_bytes() == intact

    here.run(f"{job} --timeout 30 --resume", code=1)
    report = here.analyze()
    assert [result["test"] for result in with_status(report, "FAIL")] == ["allreduce"]
    assert len(with_status(report, "EVIDENCE")) == 5


@pytest.mark.parametrize(("rank", "host"), [(3, "n2"), (0, "n1")])
def test_a_stopped_rank_is_named_within_the_timeout_plus_ten_seconds(here, rank, host):
    job = here.start(on_hosts(2, 2, ENDLESS))
    job.wait_for("[ 1/24]")
    os.kill(job.supervisor(rank), signal.SIGSTOP)
    job.finish(1, seconds=4 + 10)
    job.assert_nothing_left()
    named = f"rank {rank} (host {host}) stopped answering"
    assert job.output.count(named) == 1
    report = here.analyze()
    assert report["verdict"] == "FAIL"
    assert named in with_status(report, "FAIL")[0]["reason"]
    assert "allreduce 2x2" in measured_cases(report)


def test_a_lost_host_is_named_and_the_job_ends_by_itself(here):
    cut = "(until test -e cut; do sleep 0.1; done; on-host n2 ip link set eth0 down) & true"
    job = here.start(on_hosts(2, 2, ENDLESS, before=cut))
    job.wait_for("[ 1/24]")
    (here.path / "cut").touch()
    job.wait_for("rank 2 (host n2), rank 3 (host n2) stopped answering", seconds=4 + 10)
    job.finish(seconds=30)
    assert job.process.returncode != 0
    assert here.analyze()["verdict"] == "FAIL"


@pytest.mark.parametrize("lost", ["n3", "n1"])
def test_the_report_names_a_lost_host_alone(here, lost):
    """n1 has rank 0, to which all the others seem to be lost."""
    cut = f"(until test -e cut; do sleep 0.1; done; on-host {lost} ip link set eth0 down) & true"
    job = here.start(on_hosts(4, 1, f"{ENDLESS} --nodes 2", before=cut))
    job.wait_for("[ 1/12]")
    (here.path / "cut").touch()
    job.wait_for("Judge them with")
    # The other side of the cut takes two seconds longer to give up, and records its own view.
    time.sleep(3)
    job.kill_everything()
    report = here.analyze()
    assert [host for host, status in host_statuses(report).items() if status == "FAIL"] == [lost]
    assert [finding["subject"] for finding in report["findings"] if finding["kind"].startswith("suspect")] == [lost]
    assert subjects(report, "suspect_host") == [report["exclude"]]
    assert all(f"(host {lost})" in result["reason"] for result in with_status(report, "FAIL"))
