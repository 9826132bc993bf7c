"""The main job, through real MPI."""

import subprocess
import zlib

import h5py
import pytest
from harness import MPIRUN, on_hosts, with_status

COLLECTIVES = ["allreduce", "alltoall", "broadcast", "reducescatter", "allgather", "sendrecv"]
SMALL = "nccl_matrix --backend mpi -b 1K -e 64K -f 8 --budget 0.01"


def test_sixteen_ranks_on_two_hosts_run_every_shape_and_collective(here):
    job = here.run(on_hosts(2, 8, f"{SMALL} --in-place"))
    assert "Judge them with: analyze results.h5" in job.output
    job.assert_nothing_left()

    report = here.analyze()
    assert report["verdict"] == "PASS"
    assert any("MPI BACKEND" in caution for caution in report["cautions"])
    cases = {(result["test"], result["nodes"], result["gpus_per_node"]) for result in with_status(report, "EVIDENCE")}
    assert cases == {(test, nodes, gpus) for test in COLLECTIVES for nodes in (1, 2) for gpus in (1, 2, 4, 8)}
    assert {size["wrong"] for result in report["results"] for size in result["sizes"]} == {0}
    assert all(0 < size["median_us"] <= size["p99_us"] <= size["max_us"] for size in report["results"][-1]["sizes"])
    assert "99th percentile" in here.run("analyze results.h5").output
    assert here.analyze("results.h5 --profile h100-sxm")["verdict"] == "INCOMPLETE"
    # With its unused room it had 3 MiB.
    assert (here.path / "results.h5").stat().st_size < 2 << 20

    with h5py.File(here.path / "results.h5") as file:
        for rank in range(16):
            rows = file["samples"][rank]
            rows = rows[rows["status"] != 0]
            shapes = 2 * sum(rank % 8 < gpus for gpus in (1, 2, 4, 8))
            assert len(rows) == shapes * 6 * 3 * 2
            assert set(rows["rank"]) == {rank}
            assert rows["it_per_s"] == pytest.approx(1e6 / rows["time_us"])
            assert rows["algbw_gb_s"] == pytest.approx(rows["bytes"] / rows["time_us"] / 1e3)
            assert rows[0]["busbw_gb_s"] == pytest.approx(rows[0]["algbw_gb_s"] * 2 * 15 / 16)
            assert rows[0]["checksum"] == zlib.crc32(rows[0].tobytes()[4:])
            assert min(rows["iterations"]) >= 3
            assert (rows["spread"] > 0).any()
    subprocess.run(["h5dump", "-H", here.path / "results.h5"], check=True, capture_output=True)


def test_a_host_that_cannot_see_the_file_is_relayed(here):
    (here.path / "out").mkdir()
    job = here.run(on_hosts(2, 2, f"{SMALL} -o out/results.h5", before="on-host n2 mount -t tmpfs tmpfs $PWD/out"))
    assert "not visible on n2" in job.output
    assert here.analyze("out/results.h5")["verdict"] == "PASS"
    assert set(here.results("out/results.h5").samples["rank"]) == {0, 1, 2, 3}


def test_a_smaller_shape_is_tiled_over_an_odd_number_of_hosts(here):
    here.run(f"{MPIRUN} -np 5 {SMALL} --rehearse 5x1 --collectives alltoall -n 7")
    results = {result["nodes"]: result for result in here.analyze()["results"]}
    assert set(results) == {1, 2, 5}
    pairs = results[2]["groups"]
    assert len({host for pair in pairs for host in pair["hosts"]}) == 5
    assert results[2]["value"] == min(pair["value"] for pair in pairs)
    assert set(here.results().samples["iterations"]) == {7}


def test_a_profile_travels_in_the_file_and_flags_win_over_the_config(here):
    (here.path / "sweep.yaml").write_text("backend: mpi\ncollectives: [broadcast]\nminbytes: 1K\nmaxbytes: 1M\n")
    limit = "{test: broadcast, gpus_per_node: 2, min: 1000000, unit: GB/s}"
    (here.path / "limits.yaml").write_text(f"needs_gpus: false\nlimits: [{limit}]\n")
    here.run(
        f"{MPIRUN} -np 2 nccl_matrix -e 2K --config sweep.yaml --profile limits.yaml",
        API_TOKEN="secret",
        NCCL_IB_SL="3",
    )
    (here.path / "limits.yaml").unlink()
    report = here.analyze()
    assert (report["verdict"], report["profile"]) == ("FAIL", "limits")
    assert set(here.results().samples["bytes"]) == {1024, 2048}
    assert here.results().manifest["environment"]["NCCL_IB_SL"] == "3"
    assert b"secret" not in (here.path / "results.h5").read_bytes()


def test_what_was_asked_for_and_cannot_run_is_incomplete(here):
    here.run(f"{MPIRUN} -np 2 {SMALL} --nodes 1,2 --gpus 2 --collectives allreduce", code=3)
    report = here.analyze()
    assert report["verdict"] == "INCOMPLETE"
    assert [result["nodes"] for result in with_status(report, "SKIP")] == [2]


def test_a_dry_run_needs_no_cluster_and_writes_nothing(here):
    assert "Plan: 66 cases, estimated time" in here.run("nccl_matrix --plan-for 2x8").output
    assert "On a real 2x8 cluster" in here.run("nccl_matrix --dry-run --rehearse 2x8").output
    assert not (here.path / "results.h5").exists()
