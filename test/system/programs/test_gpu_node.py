"""node_check and train_scaling on a real GPU. One is enough."""

import shutil

import pytest
from harness import MPIRUN, needs_gpu, query_gpus, select, subjects, with_status

pytestmark = needs_gpu


def test_a_healthy_card_passes_what_one_gpu_allows(here):
    here.start("node_check --config quick --stress-duration 15").finish(seconds=400)
    report = here.analyze()
    assert not with_status(report, "FAIL", "ERROR")
    (node,) = report["nodes"]
    for item in ("health", "memory", "compute", "stress", "training", "corruption"):
        assert node["items"][item]["status"] == ("PASS" if report["profile"] else "EVIDENCE")
    trace = select(report, test="stress_tflops")[0]["figures"]
    assert len(trace["temperature_c"]) == len(trace["time_s"]) > 10
    if len(query_gpus("uuid")) == 1:
        assert report["verdict"] == "INCOMPLETE"
        assert node["items"]["nccl"] == {"status": "SKIP", "reasons": ["it needs two GPUs, and there is one"]}


def test_a_flipped_bit_is_caught_by_the_pattern_test_and_by_the_stress(here):
    assert "GPU 0" in here.run("node_check_flipped --only memory,stress --stress-duration 2", code=1).output
    failures = {result["test"]: result["reason"] for result in with_status(here.analyze(), "FAIL")}
    assert failures.keys() == {"pattern_errors", "stress_errors"}
    assert all(reason.startswith("1 wrong value") for reason in failures.values())


def test_the_gate_passes_the_card_and_fails_a_flipped_bit(here):
    (line,) = here.run("node_check --gate").output.splitlines()
    assert line.startswith("PASS")
    (line,) = here.run("node_check_flipped --gate", code=1).output.splitlines()
    assert "pattern_errors on GPU 0: 1 wrong value" in line


def test_a_rehearsal_reaches_the_items_that_need_two_gpus(here):
    here.run(f"{MPIRUN} -np 2 node_check --rehearse 1x2 --only nvlink,training --training-duration 0.5")
    report = here.analyze()
    assert len(select(report, test="peer_bandwidth")[0]["figures"]["pairs"]) == 2
    assert select(report, test="peer_errors")[0]["value"] == 0


@pytest.mark.skipif(not shutil.which("compute-sanitizer"), reason="needs compute-sanitizer")
@pytest.mark.parametrize(("tool", "left_out"), [("memcheck", ""), ("racecheck", "~[cublas]")])
def test_the_kernels_are_clean(here, tool, left_out):
    tests = "~[large]~[.]~[nccl]" + left_out
    here.start(
        f"compute-sanitizer --error-exitcode 9 --tool {tool} --kernel-name kns=shakedown gpu_tests {tests}"
    ).finish(0, seconds=300)


def test_running_out_of_memory_spoils_only_its_level(here):
    here.run("train_scaling concurrency --levels 1,2,3 --mem-fraction 0.4 --duration 0.3", code=1)
    levels = here.analyze()["results"]
    assert [level["status"] for level in levels] == ["EVIDENCE", "EVIDENCE", "FAIL"]
    assert "out of memory" in levels[2]["reason"]
    assert (levels[2]["figures"]["launched"], levels[2]["figures"]["completed"]) == (3, 2)


def test_the_replicas_of_a_rehearsal_stay_identical(here):
    here.run(f"{MPIRUN} -np 4 train_scaling parallel --rehearse 2x2 --duration 0.5")
    report = here.analyze()
    (whole,) = select(report, nodes=2, gpus_per_node=2, status="EVIDENCE")
    ranks = whole["figures"]["ranks"]
    assert [rank["training_faults"] for rank in ranks] == [0, 0, 0, 0]
    assert len({rank["final_loss"] for rank in ranks}) == 4  # Each has its own data.
    assert not subjects(report, "suspect_gpu")
