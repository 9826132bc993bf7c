"""nccl_matrix --tune, with the stand-in for NCCL. The site has PXN off, and one setting turns it on."""

import socket

import pytest
from harness import MPIRUN

TUNE = f"{MPIRUN} -np 2 nccl_matrix_cpu --rehearse 2x1 --tune=on --collectives allreduce -b 4K -e 4K -n 1"
GPU = f"GPU-{socket.gethostname()}-1"


def tune(here, fault, code=0):
    here.run(f"{TUNE} --variant relay:NCCL_PXN_DISABLE=0", code=code, NCCL_PXN_DISABLE="1", FAULT=fault)
    return here.analyze()


def test_the_best_setting_is_measured_again_and_is_never_judged(here):
    report = tune(here, f"slow {GPU} allreduce 1")
    assert report["tuning"][0]["use"] == {"NCCL_PXN_DISABLE": "0"}
    assert [result["variant"] for result in report["results"]] == ["pxn_off"]
    assert "NCCL_PXN_DISABLE=0" in [line.strip() for line in here.run("analyze results.h5").output.splitlines()]

    # It lies between the two speeds.
    (here.path / "p.yaml").write_text(
        "{variant: pxn_off, needs_gpus: false, limits: [{test: allreduce, min: 0.02 MB/s}]}"
    )
    assert here.analyze("results.h5 --profile p.yaml")["verdict"] != "PASS"


def test_a_setting_that_nccl_refuses_blames_no_host(here):
    report = tune(here, f"error {GPU} allreduce 0", code=1)
    assert report["faults"] == []
    assert "NCCL_PXN_DISABLE" not in report["tuning"][0]["use"]


def test_no_setting_excuses_wrong_data(here):
    assert tune(here, f"flip {GPU} allreduce 0", code=1)["verdict"] == "FAIL"


def test_the_plan_lists_each_repeat_once(here):
    lines = here.run("nccl_matrix --plan-for 2x8 --tune=on --collectives allreduce").output.splitlines()
    assert [line.split()[2:4] for line in lines if " repeat " in line] == [["repeat", "1"], ["repeat", "2"]]


@pytest.mark.parametrize(("value", "words"), [("off", "can only be turned on"), ("fast", "neither on nor off")])
def test_a_switch_takes_no_other_value_than_on(here, value, words):
    assert words in here.run(f"nccl_matrix_cpu --tune={value} --dry-run", code=2).output
