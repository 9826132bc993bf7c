"""accept and nccl_matrix with real NCCL on the twin's two hosts of eight GPUs."""

import shlex

import pytest
from harness import TEST_FOLDER, host_statuses, needs_gpu, query_gpus, select, with_status

pytestmark = needs_gpu

TWIN = "with-mps with-twin 2"
MATRIX = f"{TWIN} mpirun --host n1:8,n2:8 -np 16 nccl_matrix"
TUNE = "--tune=on --collectives allreduce,alltoall -b 1M -e 4M -f 4"
# The items run briefly and in little memory, since 16 ranks share the card.
NODE_FLAGS = (
    "--gemm-size 2048 --gemm-duration 0.05 --pattern-percent 1 --corruption-duration 1 --stress-duration 2"
    " --training-duration 0.5 --rdma-duration 0.1"
)
# Sixteen replicas of the training job do not fit in 80 GB.
if any(int(memory.split()[0]) < 100_000 for (memory,) in query_gpus("memory.total")):
    NODE_FLAGS += " --skip training"
ACCEPT = shlex.join(
    [
        *("shakedown-accept", "--hosts", "n1,n2", "--gpus-per-node", "8", "--quick", "-o", "run"),
        *("--profile", f"{TEST_FOLDER}/beds/twin/twin.yaml", "--node-flags", NODE_FLAGS),
        *("--rdma-flags", "--duration 0.15 --iters 100", "--nccl-flags", "-b 1M -e 16M"),
    ]
)


def accept(here, **twin):
    # With four channels, matrix products have room on the card beside NCCL's kernels.
    assert here.run(f"{TWIN} {ACCEPT}", code=None, NCCL_MAX_CTAS="4", **twin).process.returncode in (0, 1, 3)
    return here.analyze("run")


@pytest.mark.parametrize("gpus_per_switch", ["1", "2"])
@pytest.mark.parametrize("rails", ["8", "4"])
def test_healthy_hosts_have_no_fault(here, rails, gpus_per_switch):
    report = accept(here, TWIN_RAILS=rails, TWIN_GPUS_PER_SWITCH=gpus_per_switch)
    assert report["faults"] == []
    assert with_status(report, "FAIL", "ERROR") == []
    assert len({result["device"] for result in select(report, test="ib_write_bw", status="PASS")}) == int(rails)
    for test in ("allreduce", "alltoall"):
        assert select(report, test=test, nodes=2, gpus_per_node=8, status="PASS")


@pytest.mark.parametrize(
    ("rails", "host", "port", "fault"),
    [("4", "n2", "mlx5_3", "0.5"), ("4", "n2", "mlx5_3", "down"), ("8", "n1", "mlx5_0", "down")],
)
def test_a_bad_port_is_the_one_fault_of_an_acceptance(here, rails, host, port, fault):
    report = accept(here, TWIN_RAILS=rails, TWIN_FAULTS=f"{host}:{port}={fault}")
    assert [(found["part"], found["action"]) for found in report["faults"]] == [(f"{host} {port}", "repair")]
    assert [name for name, status in host_statuses(report).items() if status == "FAIL"] == [host]


def test_a_workload_runs_on_the_rails(here):
    # Each of the 16 ranks runs three collectives at once, and all their kernels must fit on the card.
    here.run(f"{MATRIX} --workload llama3-70b -e 16M", NCCL_MAX_CTAS="2")
    report = here.analyze()
    assert with_status(report, "EVIDENCE", "PASS") == report["results"]
    assert select(report, test="layer_traffic")
    assert select(report, test="allgather")[0]["transport"]["gpudirect_links"] > 0


def test_across_a_thin_spine_alltoall_is_faster_with_pxn(here):
    here.run(f"{MATRIX} --nodes 2 --gpus 8 --collectives alltoall --pxn on,off -b 8M -e 8M", TWIN_SPINE="0.25")
    busbw = {result["variant"]: result["sizes"][0]["busbw_gb_s"] for result in here.analyze()["results"]}
    assert busbw["pxn_on"] > 1.5 * busbw["pxn_off"]


def test_across_a_thin_spine_tuning_turns_pxn_on(here):
    here.run(f"{MATRIX} {TUNE}", TWIN_SPINE="0.25", NCCL_PXN_DISABLE="1")
    assert here.analyze()["tuning"][0]["use"] == {"NCCL_PXN_DISABLE": "0"}


@pytest.mark.parametrize("run", range(5))
def test_with_nothing_to_gain_tuning_keeps_the_defaults(here, run):
    here.run(f"{MATRIX} {TUNE} --gpus 4 -o {run}.h5")
    assert not here.analyze(f"{run}.h5")["tuning"][0]["use"]
