"""Whenever accept is killed, its folder does not pass early, and the same command finishes it."""

import random
import time

import pytest
from delivery import CONTRACT, first_run, on_four, statuses, without_gpu
from harness import wait_until

pytestmark = without_gpu

# After each of these has been printed, in turn. The seed then adds a pause.
MOMENTS = ["== preflight", "== topology", "== nccl_matrix", "Plan: 2 cases", "[1/", "[2/", "Finished in", "== storage"]
MOMENTS += ["Results are in results/storage", "The report is"]


@pytest.mark.parametrize("seed", range(20))
def test_a_killed_run_resumes_to_the_same_verdict(here, seed):
    # In the second half no host can meet the limit for the last stage.
    failing = seed >= len(MOMENTS)
    storage = f"{{test: checkpoint_write_all, min: {9000 if failing else 1e-9}, unit: GB/s, required: true}}"
    accept = first_run(here, "--collectives allreduce,alltoall", contract=CONTRACT.replace("]", f", {storage}]"))
    command = on_four(
        f"{accept} --quick --directory . --storage-flags '--only together --size 2M --files 5 --duration 0.05'"
    )
    job = here.start(command)
    wait_until(lambda: MOMENTS[seed % len(MOMENTS)] in job.output or job.process.poll() is not None)
    time.sleep(random.Random(seed).uniform(0, 0.2))
    job.kill_everything()

    if here.analyze("run --complete")["verdict"] == "PASS":
        assert not failing
        for stage in ("nccl_matrix", "storage_check"):
            assert here.results(f"run/results/{stage}.h5").events_of("run_ended")
    here.run(command, code=int(failing))
    assert here.analyze("run.tar.gz --complete")["verdict"] == ("FAIL" if failing else "PASS")
    assert failing or set(statuses(here).values()) == {"PASS"}
