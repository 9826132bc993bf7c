"""Hosts with eight InfiniBand rails, on test/beds/with-twin. These need no GPU."""

import os
from pathlib import Path

import pytest
from harness import TEST_FOLDER, host_statuses, select

pytestmark = pytest.mark.skipif(
    not (Path(os.environ["SHAKEDOWN_BUILD"]) / "test/twin").exists(), reason="needs x86-64, CUDA 13 and verbs"
)
BEDS = TEST_FOLDER / "beds"
# The queue holds 0.4 s of traffic for these slow rails, so they stay full while a rank waits for a core.
RDMA = "env TWIN_GBIT_S=0.02 {}/with-twin {} mpirun --host {} rdma_matrix --patterns basic --tests {} --duration 0.3"
RDMA += " -s 16K -q 1 -t 64"


def test_eight_rails_are_reached_by_their_lids(here):
    here.run(RDMA.format(BEDS, 2, "n1,n2", "ib_write_bw,ib_read_bw,ib_send_lat --iters 20"), NCCL_CROSS_NIC="0")
    report = here.analyze("results.h5")
    for test in ("ib_write_bw", "ib_read_bw", "ib_send_lat"):
        assert {result["device"] for result in select(report, test=test)} == {f"mlx5_{rail}" for rail in range(8)}
    record = (here.path / "twin.log").read_text().splitlines()
    assert len([line for line in record if ", 0 of them to other rails" in line and " sent 0 " not in line]) == 16


@pytest.mark.parametrize(("fault", "hosts"), [("0.1", "n1,n2"), ("0.1", "n1,n2,n3"), ("down", "n1,n2")])
def test_a_bad_port_is_one_fault(here, fault, hosts):
    command = RDMA.format(BEDS, hosts.count("n"), hosts, "ib_write_bw")
    here.run(f"env TWIN_RAILS=4 TWIN_FAULTS=n2:mlx5_3={fault} {command}", code=None)
    (here.path / "p.yaml").write_text("{behind_peers: 75%, limits: [{test: ib_write_bw, min: 0.6 MB/s}]}")
    report = here.analyze("results.h5 --profile p.yaml")
    assert [fault["part"] for fault in report["faults"]] == ["n2 mlx5_3"]
    assert [host for host, status in host_statuses(report).items() if status == "FAIL"] == ["n2"]
