"""Jobs that are killed, and --resume."""

import random
import re
import socket
import time

from harness import HANG_S, MPIRUN, wait_until, with_status

SHAPES = "-b 1K -e 8K -f 8 -n 3 --rehearse 2x2"
JOB = f"{MPIRUN} -np 4 nccl_matrix --backend mpi {SHAPES}"
HOST = socket.gethostname()


def finished_cases(output):
    return set(re.findall(r"\] (\w+ \dx\d) \w+ +ok", output))


def measured_cases(report):
    return {f"{r['test']} {r['nodes']}x{r['gpus_per_node']}" for r in with_status(report, "EVIDENCE")}


def test_a_kill_at_any_moment_loses_no_finished_case_and_never_passes(here):
    """A kill can come late, even after the last case, so it goes on until ten have left different numbers of cases."""
    chance = random.Random(1)
    kept = set()
    for attempt in range(200):
        moment = attempt % 20
        job = here.start(f"{JOB} -o kill{attempt}.h5")
        job.wait_for(f"[{moment:2}/24]" if moment else "Plan:")
        time.sleep(chance.uniform(0, 0.01))
        job.kill_everything()
        report = here.analyze(f"kill{attempt}.h5")
        measured = measured_cases(report)
        assert len(finished_cases(job.output)) >= moment
        assert finished_cases(job.output) <= measured
        if len(measured) < 24:
            assert report["verdict"] == "INCOMPLETE"
            kept.add(len(measured))
        if len(kept) == 10:
            break
    assert len(kept) == 10, "the kills did not land at varied moments"


def test_a_kill_during_start_up_leaves_no_broken_file(here):
    for moment in range(8):
        job = here.start(f"{MPIRUN} -np 4 nccl_matrix_cpu {SHAPES} -o early{moment}.h5", FAULT=f"hang GPU-{HOST}-0")
        wait_until(lambda: list(here.path.glob(f"early{moment}.h5*")))  # noqa: B023
        job.kill_everything()
        path = here.path / f"early{moment}.h5"
        assert not path.exists() or here.analyze(path.name)["verdict"] == "INCOMPLETE"


def test_resume_runs_only_what_is_missing(here):
    job = f"{MPIRUN} -np 4 nccl_matrix_cpu {SHAPES} --pxn on"
    first = here.start(f"{job} --timeout 86400", FAULT=f"hang GPU-{HOST}-0 reducescatter")
    first.wait_for("[ 3/24]")
    first.kill_everything()
    before = here.analyze()
    resumed = here.run(f"{job} --resume")
    assert (len(measured_cases(before)), len(finished_cases(resumed.output))) == (3, 21)
    assert not finished_cases(resumed.output) & measured_cases(before)
    after = here.analyze()
    assert after["verdict"] == "PASS"
    assert all(result["sizes"] in [r["sizes"] for r in after["results"]] for result in with_status(before, "EVIDENCE"))
    assert "0 cases to run" in here.run(f"{job} --resume").output


def test_resume_refuses_a_change_and_a_hang_stays_a_failure(here):
    job = f"{MPIRUN} -np 2 nccl_matrix_cpu -b 4K -e 4K -n 3 --gpus 2"
    first = here.start(f"{job} --timeout {HANG_S}", FAULT=f"hang GPU-{HOST}-1 allreduce")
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

    here.run(f"{job} --resume", code=1)
    report = here.analyze()
    assert [result["test"] for result in with_status(report, "FAIL")] == ["allreduce"]
    assert len(with_status(report, "EVIDENCE")) == 5
