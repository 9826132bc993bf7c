"""The item corruption on a real GPU, which the twin shows as eight."""

import pytest
from harness import needs_gpu, select

pytestmark = needs_gpu

ON_EIGHT = "with-twin 1 mpirun --host n1:8 -np 8 {} --only corruption --corruption-duration 1 --gemm-size 2048"
OTHER_KERNELS = ("reduction", "normalisation", "transcendentals")
# Only the newest GPUs have fp4, and the A100 has no fp8.
ON_EVERY_GPU = (
    {f"product {kind}" for kind in ("fp64", "fp32", "tf32", "fp16", "bf16", "int8")}
    | {f"{kernel} {kind}" for kernel in OTHER_KERNELS for kind in ("fp64", "fp32", "fp16", "bf16")}
    | {"scatter int32", "scatter int64"}
)


def faults_in(report):
    return [(fault["part"], fault["action"]) for fault in report["faults"]]


def test_eight_healthy_gpus_agree(here):
    here.run(ON_EIGHT.format("node_check"))
    report = here.analyze()
    assert report["faults"] == []
    assert {result["test"] for result in select(report, status="PASS")} == {"corruption_errors", "corruption_vote"}


def test_one_flipped_bit_in_a_whole_run_names_its_gpu(here):
    here.run(ON_EIGHT.format("node_check_flipped"), code=1, FLIP_ONCE="6")
    report = here.analyze()
    assert faults_in(report) == [("n1 GPU 6", "repair")]
    assert select(report, test="corruption_errors")[0]["value"] == 1


@pytest.mark.parametrize(("flip", "test"), [("FLIP_EACH", "corruption_errors"), ("FLIP_ALWAYS", "corruption_vote")])
def test_a_flipped_bit_is_seen_in_every_type_and_kernel(here, flip, test):
    here.run(ON_EIGHT.format("node_check_flipped"), code=None, **{flip: "3"})
    report = here.analyze()
    assert faults_in(report) == [("n1 GPU 3", "repair")]
    computed = {
        line.split("=")[0] for line in select(report, test="corruption_vote")[0]["figures"]["hashes"].splitlines()
    }
    assert set(select(report, test=test)[0]["figures"]["wrong_in"]) == computed >= ON_EVERY_GPU
