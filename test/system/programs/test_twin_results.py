"""What real NCCL did on test/beds/with-twin, as it was saved. Each file is of two hosts with eight GPUs."""

import json
import tarfile
import zlib

import h5py
import numpy as np
import pytest
from harness import FIXTURES, TEST_FOLDER, host_statuses, select, subjects
from logs import nccl_tests_log

PROFILE = f"--profile {TEST_FOLDER}/beds/twin/twin.yaml"


@pytest.fixture(autouse=True)
def _results(here):
    with tarfile.open(FIXTURES / "twin.tar.xz") as archive:
        archive.extractall(here.path)


def kinds_in(report):
    return {finding["kind"] for finding in report["findings"]}


def text_of(here, arguments):
    return " ".join(here.run(f"analyze {arguments}", code=None).output.split())


def test_four_rails_pass_though_half_of_the_gpus_have_no_adapter_beside_them(here):
    report = here.analyze(f"four-rails.h5 four-rails-aligned.h5 {PROFILE}")
    assert (report["verdict"], report["faults"]) == ("PASS", [])
    assert kinds_in(report).isdisjoint({"transport_downgrade", "rail_imbalance", "suspect_rail"})


def test_a_group_is_held_to_its_share_of_the_adapter_that_nccl_gave_it(here):
    (result,) = select(here.analyze("four-rails-aligned.h5 --profile h200-sxm --rails 4x1"), test="allreduce")
    assert result["status"] == "PASS"


def test_the_report_shows_each_variant_s_transport(here):
    text = text_of(here, "four-rails.h5")
    assert "PXN off" in text
    assert "PXN on 120 of 144 outgoing connections" in text
    assert "IB via mlx5_0, mlx5_1, mlx5_2, mlx5_3" in text_of(here, "four-rails-aligned.h5")


@pytest.mark.parametrize("limit", [1.2, 1.8])
def test_a_port_that_is_down_is_the_one_fault(here, limit):
    """Seven rails could not reach the second limit, and eight could."""
    (here.path / "p.yaml").write_text(f"limits: [{{test: allreduce, min: {limit} GB/s}}]")
    report = here.analyze("port-down.h5 --profile p.yaml")
    assert [(fault["part"], fault["action"]) for fault in report["faults"]] == [("n2 mlx5_3", "repair")]
    assert host_statuses(report) == {"n1": "INCOMPLETE", "n2": "FAIL"}
    assert "target_unreachable" not in kinds_in(report)


def without_a_rail(here, host, port_state):
    """Eight rail-aligned groups on four rails. GPU 6 of `host` had no rail beside it, and so no GPUDirect.

    In the real run, mlx5_3 of n2 was down. A `port_state` of None takes that adapter away.
    """
    with h5py.File(here.path / "aligned-port-down.h5", "r+") as file:
        manifest = json.loads(file["manifest"][()])
        first, second = manifest["cluster"]["hosts"]
        second["ports"][3:] = [second["ports"][3] | {"state": port_state}] if port_state else []
        if host == "n1":
            for key in ("gpus", "ports"):
                first[key], second[key] = second[key], first[key]
        text = json.dumps(manifest).encode()
        del file["manifest"]
        stored = file.create_dataset("manifest", data=np.array(text, h5py.string_dtype(length=len(text))))
        stored.attrs["checksum"] = np.uint32(zlib.crc32(text))
    return here.analyze("aligned-port-down.h5 --profile h200-sxm --rails 4x1")


@pytest.mark.parametrize("host", ["n1", "n2"])
@pytest.mark.parametrize(("port_state", "part"), [("DOWN", "{} mlx5_3"), (None, "{}")])
def test_a_lost_rail_is_the_one_fault_though_it_cost_a_gpu_its_gpudirect(here, host, port_state, part):
    report = without_a_rail(here, host, port_state)
    assert [(fault["part"], fault["action"]) for fault in report["faults"]] == [(part.format(host), "repair")]
    assert "transport_downgrade" not in kinds_in(report)
    assert set(subjects(report, "environment_differs")) == {host, "profile h200-sxm"}


@pytest.mark.parametrize("host", ["n1", "n2"])
def test_an_adapter_in_the_wrong_slot_of_one_host_does_not_excuse_its_transport(here, host):
    report = without_a_rail(here, host, "ACTIVE")
    assert any("transport_downgrade" in fault["findings"] and host in fault["hosts"] for fault in report["faults"])


def test_nccl_s_crash_for_want_of_libmlx5_is_known(here):
    assert {fault["action"] for fault in here.analyze("no-mlx5.h5")["faults"]} == {"configure"}
    assert "NCCL_GIN_TYPE=0" in text_of(here, "no-mlx5.h5")


def test_across_a_thin_spine_tuning_turns_pxn_on(here):
    assert here.analyze("thin-spine.h5")["tuning"][0]["use"] == {"NCCL_PXN_DISABLE": "0"}


def test_across_a_thin_spine_each_figure_is_named_by_its_variant(here):
    text = text_of(here, "pxn-on-and-off.h5")
    assert "alltoall 0.122 SKIP limit 0.141 pxn_off 0.51x" in text
    assert "alltoall 2x8 pxn_off measured 0.0617 GB/s" in text


def test_a_layer_s_time_is_not_taken_for_a_bandwidth(here):
    assert "busbw_above_rails" not in kinds_in(here.analyze("busy-workload.h5"))


def test_groups_that_another_job_slowed_are_to_be_measured_again(here):
    (fault,) = here.analyze("busy-workload.h5")["faults"]
    assert fault["action"] == "retest"
    assert "while nothing else runs" in fault["next_step"]


def test_the_report_says_whether_nccl_used_the_windows(here):
    """This one is of a rehearsal on one node."""
    assert "allreduce: at 1x8, NCCL used symmetric kernels for 3 sizes" in text_of(here, "windows.h5")


@pytest.mark.parametrize(("relay", "warns"), [("", True), ("(1)", False)])
def test_an_alltoall_that_pxn_did_not_relay_gets_a_warning(here, relay, warns):
    """This log is made up."""
    lines = ["NCCL_PXN_DISABLE set by environment to 0.", "NET/IB : Using [0]mlx5_0:1/IB [1]mlx5_1:1/IB ; OOB eth0"]
    lines += [f"Channel 00/1 : 0[0] -> 9[1] [send] via NET/IB/{rail}{relay}/GDRDMA" for rail in (0, 1)]
    log = "".join(f"n1:900:900 [0] NCCL INFO {line}\n" for line in lines)
    (here.path / "a.log").write_text(log + nccl_tests_log(20, ["n1", "n2"], test="alltoall"))
    assert ("PXN was allowed and relayed nothing" in text_of(here, "a.log")) == warns
