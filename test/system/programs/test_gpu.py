"""Real NCCL on a real GPU. One GPU is enough. Run under test/beds/with-mps, these take a tenth of the time."""

import os
import signal
import time

import pytest
from harness import EVERY_PATTERN, MPIRUN, needs_gpu, query_gpus, with_status

pytestmark = needs_gpu


def assert_all_correct(report, cases):
    assert len(with_status(report, "EVIDENCE", "PASS")) == len(report["results"]) == cases
    assert {size["wrong"] for result in report["results"] for size in result["sizes"] if not size["in_place"]} == {0}


def test_the_kernels(here):
    here.run("gpu_tests")


def test_a_rehearsal_of_two_nodes_of_eight(here):
    job = here.start(f"{MPIRUN} -np 16 nccl_matrix --rehearse 2x8").finish(0, seconds=500)
    report = here.analyze()
    assert_all_correct(report, 66)
    assert report["verdict"] == ("INCOMPLETE" if report["profile"] else "PASS")
    for result in report["results"]:
        if result["nodes"] == 2:
            assert (
                result["transport"]["settings"]["NCCL_PXN_DISABLE"]
                == {"pxn_on": "0", "pxn_off": "1"}[result["variant"]]
            )
            assert result["transport"]["socket_links"] > 0
        if "talk peer to peer, and" in job.output and result["gpus_per_node"] > 1:
            assert result["transport"]["p2p_links"] > 0
    assert list(here.path.glob("results.h5.evidence/attempt1/*/case0.round0.group0.topo.xml"))
    assert list(here.path.glob("results.h5.evidence/attempt1/*/case0.round0.group0.graph.xml"))


@pytest.mark.parametrize(
    "flags", ["-d half -G 3", "-d bfloat16 --register", "-d double", "-d int32 --graph --register", "-d uint8"]
)
def test_types_placements_graphs_and_registration(here, flags):
    here.run(f"{MPIRUN} -np 3 nccl_matrix --rehearse 3x1 --nodes 3 -b 100 -e 4M -f 32 --in-place {flags}")
    report = here.analyze()
    assert_all_correct(report, 6)
    if "-G" in flags:
        assert not any(here.results().samples["iterations"] % 3)
    elif "--graph" not in flags:
        small = report["results"][0]["sizes"][0]
        assert 0 < small["median_us"] <= small["p99_us"] <= small["max_us"]


@pytest.mark.parametrize(
    ("ranks", "flags", "cases"),
    [
        (16, "2x8 --workload w.yaml", 8),
        (16, "2x8 --workload llama3-70b", 4),
        (4, "2x2 --workload w.yaml --layout tensor=1", 5),
    ],
)
def test_a_workload_runs_with_products_beside_it(here, ranks, flags, cases):
    """With four ranks the patterns of a layer are on the GPU at once, and with 16 they take turns."""
    (here.path / "w.yaml").write_text(EVERY_PATTERN)
    here.run(f"{MPIRUN} -np {ranks} nccl_matrix --rehearse {flags}")
    report = here.analyze()
    assert_all_correct(report, cases)
    (estimate,) = report["step_estimates"]
    assert all(pattern["slowed"] > 0 and pattern["slows_products"] > 0 for pattern in estimate["patterns"])
    assert estimate["most_tokens_per_s"] > 0


def test_a_flipped_bit_is_caught_in_every_pattern(here):
    (here.path / "w.yaml").write_text(EVERY_PATTERN)
    here.run(f"{MPIRUN} -np 16 nccl_matrix_flipped --rehearse 2x8 --workload w.yaml", code=1)
    results = here.analyze()["results"]
    assert len(results) == 8
    for result in results:
        assert "wrong value" in result["reason"]
        assert [group["status"] for group in result["groups"]].count("FAIL") == 1


def test_the_collectives_with_a_root(here):
    flags = "-b 100 -e 4M -f 32 --in-place --collectives reduce,gather,scatter"
    here.run(f"{MPIRUN} -np 3 nccl_matrix --rehearse 3x1 --nodes 3 {flags}")
    assert_all_correct(here.analyze(), 3)


def test_one_rank_handles_eight_gib(here):
    here.run("nccl_matrix -b 8G -e 8G -d uint8")
    assert set(here.results().samples["count"]) == {8 << 30}
    assert_all_correct(here.analyze(), 6)


def test_a_stopped_worker_is_named_and_the_rest_finish(here):
    job = here.start(f"{MPIRUN} -np 4 nccl_matrix --rehearse 2x2 --nodes 2 --gpus 2 --budget 0.3 --timeout 12")
    job.wait_for("[ 1/12]")
    time.sleep(0.3)
    os.kill(job.process_with("rank3.pxn_on.1.nccl.log"), signal.SIGSTOP)
    job.finish(1).assert_nothing_left()
    report = here.analyze()
    (failed,) = with_status(report, "FAIL")
    assert failed["reason"].startswith("rank 3 (")
    assert "is stopped" in failed["reason"]
    assert len(with_status(report, "EVIDENCE")) == 11
    (answer,) = here.path.glob("results.h5.evidence/attempt1/*/*.ras.txt")
    assert "Communicator" in answer.read_text()


def test_the_snapshot_agrees_with_nvidia_smi(here):
    here.run("nccl_matrix --preflight -o results.h5")
    host = here.results().manifest["cluster"]["hosts"][0]
    seen = {
        (
            gpu["uuid"],
            gpu["name"],
            gpu["pci_bus_id"][-10:],
            gpu["pci_id"],
            gpu["vbios"].lower(),
            host["facts"]["driver"],
        )
        for gpu in host["gpus"]
    }
    assert seen == {
        (uuid, name, bus[-10:].lower(), f"{device[6:]}:{device[2:6]}".lower(), vbios.lower(), driver)
        for uuid, name, bus, device, vbios, driver in query_gpus(
            "uuid,name,pci.bus_id,pci.device_id,vbios_version,driver_version"
        )
    }
