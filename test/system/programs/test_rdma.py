"""rdma_matrix on real verbs: Soft-RoCE in an emulated guest. One boot runs every scenario.

The guest's clock counts its instructions, so its speeds and its deadlines do not depend on the load of this machine.
"""

import os
import platform
import shutil

import pytest
from harness import BACKSTOP_S, TEST_FOLDER, Workspace, select, subjects, with_status

TESTS = [f"ib_{verb}_{kind}" for kind in ("bw", "lat") for verb in ("write", "read", "send")]


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    if (
        os.geteuid() != 0
        or not shutil.which("rdma_matrix_flipped")
        or platform.freedesktop_os_release()["ID"] != "debian"
    ):
        pytest.skip("the Soft-RoCE guest needs root on Debian, and a build with libibverbs")
    workspace = Workspace(tmp_path_factory.mktemp("rdma"))
    scenarios = TEST_FOLDER / "system/rdma_scenarios"
    job = workspace.start(f"with-softroce -n 6 {scenarios}", SOFTROCE_COUNTED="1", SOFTROCE_TIMEOUT=str(3 * BACKSTOP_S))
    try:
        job.finish(0, seconds=3 * BACKSTOP_S + 60)
        yield workspace
    finally:
        workspace.end_all()


def ending(guest, name):
    """The exit status and the output of one scenario."""
    return int((guest.path / f"{name}.status").read_text()), (guest.path / f"{name}.txt").read_text()


def test_every_test_runs_on_two_rails_in_both_directions(guest):
    status, output = ending(guest, "healthy")
    assert status == 0, output
    report = guest.analyze("healthy.h5")
    assert report["verdict"] == "PASS"
    ran = {(r["test"], r["device"], *r["hosts"]) for r in select(report, variant=None, status="EVIDENCE")}
    assert ran == {(t, d, *h) for t in TESTS for d in ("rxe0", "rxe1") for h in (("n1", "n2"), ("n2", "n1"))}
    assert {size["wrong"] for result in report["results"] for size in result["sizes"]} == {0}
    assert len(select(report, variant="all_rails")) == 12
    assert len(select(report, variant="bidirectional")) == 6
    for result in select(report, unit="us"):
        (size,) = result["sizes"]
        assert 0 < size["median_us"] <= size["p99_us"] <= size["max_us"]
    forth = select(report, test="ib_write_bw", device="rxe1", variant=None, hosts=["n1", "n2"])[0]
    assert forth["groups"][0]["endpoints"] == ["rxe1", "rxe3"]
    expected = {"queue_pairs": 4, "depth": 4, "mtu_bytes": 4096, "gid_index": 1, "memory": "host"}
    assert expected.items() <= forth["figures"].items()


def test_memory_that_is_polled_has_no_relaxed_ordering(guest):
    strict = {
        r["test"] for r in guest.analyze("healthy.h5")["results"] if r["figures"].get("relaxed_ordering") is False
    }
    assert strict == {"ib_write_lat"}


def test_an_adapter_with_no_reliable_connections_is_left_to_nccl(guest):
    report = guest.analyze("efa.h5")
    assert {result["status"] for result in select(report, test="ib_write_bw")} == {"SKIP"}
    assert "as EFA has none" in select(report, test="ib_write_bw")[0]["reason"]
    (guest.path / "limits.yaml").write_text(
        "needs_gpus: false\nlimits: [{test: ib_write_bw, min: 1, unit: GB/s}, {test: allreduce, min: 400, unit: GB/s}]"
    )
    assert guest.analyze("efa.h5 --profile limits.yaml")["verdict"] == "INCOMPLETE"
    for busbw, verdict in ((487, "PASS"), (160, "FAIL")):
        (guest.path / "nccl.csv").write_text(f"test,shape,hosts,busbw\nallreduce,2x8,n1 n2,{busbw}\n")
        assert guest.analyze("efa.h5 nccl.csv --profile limits.yaml")["verdict"] == verdict


def test_the_vendor_sheet_judges_each_rail(guest):
    report = guest.analyze("healthy.h5 --profile h100-pdf")
    limits = {(result["test"], result["threshold"]) for result in with_status(report, "FAIL")}
    assert limits == {("ib_write_bw", 47), ("ib_read_bw", 47), ("ib_write_lat", 2.0), ("ib_read_lat", 3.5)}
    table = guest.run("analyze healthy.h5 --profile h100-pdf", code=1).output.split("RDMA, one rail at a time")[1]
    assert table.splitlines()[1].split() == ["Test", "Unit", "Limit", "From", "rxe0", "rxe1"]


def test_settings_sweeps_loopback_and_crossed_rails(guest):
    status, output = ending(guest, "settings")
    assert status == 0, output
    report = guest.analyze("settings.h5")
    assert {result["variant"] for result in report["results"]} == {None, "cross_rail", "loopback"}
    for result in select(report, test="ib_send_bw"):
        assert [(size["bytes"], size["wrong"]) for size in result["sizes"]] == [(3, 0), (12288, 0)]
        assert {"queue_pairs": 2, "mtu_bytes": 1024, "inline_bytes": 64}.items() <= result["figures"].items()
        assert result["figures"]["traffic_class"] == 41
    assert select(report, device="rxe0 to rxe1")[0]["groups"][0]["endpoints"] == ["rxe0", "rxe3"]


def test_a_slow_rail_is_measured_and_named(guest):
    report = guest.analyze("slow.h5")
    (limited,) = select(report, test="ib_write_bw", device="rxe1", hosts=["n1", "n2"])
    assert limited["value"] == pytest.approx(0.0025, rel=0.2)
    assert "n1 rxe1 - n2 rxe3" in subjects(report, "suspect_rail")


def test_a_port_that_is_down_and_a_dead_link_are_named_while_the_rest_finish(guest):
    status, output = ending(guest, "broken")
    assert status == 1, output
    report = guest.analyze("broken.h5")
    assert {"n2 rxe5", "n1 rxe1 - n2 rxe3"} <= set(subjects(report, "suspect_rail"))
    assert {result["status"] for result in select(report, device="rxe0")} == {"PASS", "EVIDENCE"}
    assert len(select(report, device="rxe0", variant="all_rails", status="EVIDENCE")) == 2
    assert all("nothing arrived for 3 s" in result["reason"] for result in select(report, device="rxe1"))
    assert all("n2 rxe5: the port is down" in result["reason"] for result in select(report, device="rxe4"))
    assert len(with_status(report, "FAIL")) == 2 * len(select(report, device="rxe0"))


def test_too_low_a_memlock_limit_says_what_to_do(guest):
    status, output = ending(guest, "memlock")
    assert status == 3, output
    assert "memlock limit of 64 KiB is too low" in output
    report = guest.analyze("memlock.h5")
    assert report["verdict"] == "INCOMPLETE"
    assert subjects(report, "port_not_a_rail") == ["rxe5"]


def test_a_flipped_bit_fails_every_test(guest):
    status, output = ending(guest, "flipped")
    assert status == 1, output
    results = guest.analyze("flipped.h5")["results"]
    assert [result["test"] for result in results if "wrong value" in result["reason"]] == TESTS


def test_the_port_counters_are_kept(guest):
    for result in guest.analyze("flipped.h5")["results"]:
        assert result["counters"]["softroce"]["rxe0"]["errors"] == 0


def test_no_device_says_what_to_do(here):
    if os.path.isdir("/sys/class/infiniband") and os.listdir("/sys/class/infiniband"):
        pytest.skip("this machine has an RDMA device")
    assert "no RDMA device was found" in here.run("rdma_matrix", code=2).output
    assert not (here.path / "results.h5").exists()
