"""node_check with no GPU, and with stand-ins for the GPUs' sensors and loads."""

import json

import pytest
from harness import HANG_S, MPIRUN, query_gpus, select, wait_until

ITEMS = ["info", "health", "memory", "nvlink", "dcgm", "compute", "nccl", "stress", "rdma", "training"]
STAND_IN = "node_check_cpu --skip nccl,rdma,training"


@pytest.fixture
def node(here):
    """Judges a run on four stand-in GPUs, and returns each item's status and reasons."""
    (here.path / "four.yaml").write_text(
        "extends: h100-sxm\nhardware: {gpus_per_node: 4}\nlimits: [{test: gpu_memory, min: 1, unit: GiB}]\n"
    )
    here.environment["FAKE_GPUS"] = "4"

    def items():
        (only,) = here.analyze("results.h5 --profile four.yaml")["nodes"]
        return {name: (item["status"], " ".join(item["reasons"])) for name, item in only["items"].items()}

    return items


def having(items, status):
    return [name for name in ITEMS if items[name][0] == status]


def install_dcgmi(here, script):
    (here.path / "dcgmi").write_text(f"#!/bin/sh\n{script}\n")
    (here.path / "dcgmi").chmod(0o755)
    here.environment["PATH"] = f"{here.path}:{here.environment['PATH']}"


@pytest.mark.skipif(bool(query_gpus("uuid")), reason="this machine has a GPU")
def test_with_no_gpu_nothing_about_a_gpu_passes(here):
    assert "there is no GPU" in here.run("node_check --skip rdma", code=3).output
    for profile in ("", "--profile h100-sxm"):
        report = here.analyze(f"results.h5 {profile}")
        assert report["verdict"] == "INCOMPLETE"
        of_the_gpus = [result for result in report["results"] if result["test"] in ITEMS]
        assert [result["status"] for result in of_the_gpus] == ["SKIP"] * 9
        assert all("there is no GPU: " in result["reason"] for result in of_the_gpus)
    assert "Suite: 0/13 PASS" in here.run("analyze results.h5", code=3).output


@pytest.mark.parametrize("part", ["short", "dcgm", "stress"])
def test_a_part_tells_only_what_its_own_items_cannot_run(here, part):
    """The stand-in GPUs have too little memory for the largest collectives."""
    plan = here.run(f"{MPIRUN} -np 2 node_check_cpu --part {part} --dry-run", FAKE_GPUS="2").output
    assert ("sizes from" in plan) == (part == "short")


def test_started_bare_it_checks_every_gpu(here, node):
    here.run(f"{STAND_IN},dcgm")
    assert len(here.results().manifest["cluster"]["ranks"]) == 4
    assert having(node(), "PASS") == ["info", "health", "memory", "nvlink", "compute", "stress"]


def test_started_bare_it_keeps_the_order_of_the_libraries(here):
    here.run("node_check_cpu --only info", LD_LIBRARY_PATH="/opt/site/lib")
    listings = list(here.path.glob("results.h5.evidence/attempt1/*/*.env"))
    assert listings
    assert all("LD_LIBRARY_PATH=/opt/site/lib" in listing.read_text() for listing in listings)


def test_too_few_ranks_leave_gpus_untested_and_a_lost_gpu_fails(here, node):
    here.run(f"{MPIRUN} -np 2 node_check_cpu --only info", code=3)
    assert "only 2 of the 4 GPUs" in here.analyze()["missing"][0]
    here.run(f"{MPIRUN} -np 4 node_check_cpu --only info", FAKE_GPUS="3")
    assert node()["info"] == ("FAIL", "gpu_count is 3: the profile expects 4")


@pytest.mark.parametrize(
    ("fault", "item", "reason"),
    [
        ("ecc", "health", "ecc_uncorrected on GPU 2: 2 where there should be none"),
        ("xid", "health", "Xid 94 during nvlink"),
        ("nvlink", "nvlink", "nvlink_active on GPU 2 is 17: below 18 (these links are down: 11)"),
    ],
)
def test_what_the_sensors_show_fails_its_item(here, node, fault, item, reason):
    here.run(f"{MPIRUN} -np 4 node_check_cpu --only health,nvlink", FAULT=f"{fault}@2")
    items = node()
    assert having(items, "FAIL") == [item]
    assert reason in items[item][1]


@pytest.mark.parametrize(("fault", "words"), [("crash:memory", "crashed"), ("hang:memory", "hung")])
def test_an_item_that_crashes_or_hangs_does_not_stop_the_others(here, node, fault, words):
    deadline = f"--timeout {HANG_S}" if words == "hung" else ""
    here.run(f"{MPIRUN} -np 4 {STAND_IN},dcgm {deadline}", code=1, FAULT=f"{fault}@1")
    items = node()
    assert having(items, "PASS") == ["info", "health", "nvlink", "compute", "stress"]
    assert items["memory"][0] == "FAIL"
    assert f"GPU 1 at ffff:01:00.0) {words}" in items["memory"][1]


def test_the_time_series_survives_a_kill_and_the_rest_is_resumed(here):
    job = here.start("node_check_cpu --only stress", FAULT="hang:stress@0", FAKE_GPUS="1")
    job.wait_for("Plan:")
    wait_until(lambda: len(here.results().samples))
    job.kill_everything()
    report = here.analyze()
    assert report["verdict"] == "INCOMPLETE"
    assert len(select(report, test="stress_tflops")[0]["figures"]["tflops"]) == 1
    here.run("node_check_cpu --only stress --resume", FAKE_GPUS="1")
    assert here.analyze()["verdict"] == "PASS"


def dcgm_says(status):
    test = {"name": "memory", "results": [{"gpu_id": "0", "status": "Pass"}, {"gpu_id": "1", "status": status}]}
    return json.dumps({"DCGM GPU Diagnostic": {"test_categories": [{"category": "Hardware", "tests": [test]}]}})


def test_a_worker_may_lock_all_the_memory_that_the_hard_limit_allows(here):
    install_dcgmi(here, "ulimit -l >locked")
    here.start("prlimit --memlock=16384:65536 node_check_cpu --only dcgm", FAKE_GPUS="1").finish()
    assert (here.path / "locked").read_text() == "64\n"


def test_dcgm_has_a_deadline_for_each_level_and_is_asked_to_stop_first(here):
    install_dcgmi(here, "trap 'echo asked >stopped; exit' TERM; sleep 600 & wait")
    here.run("node_check_cpu --only dcgm --dcgm-timeout 3", code=1, FAKE_GPUS="1")
    assert (here.path / "stopped").exists()
    install_dcgmi(here, "")
    here.start("node_check_cpu --only dcgm --dcgm-level 4", FAKE_GPUS="1").finish()
    assert here.results().cases[0]["fixed_s"] == 3 * 3600


def test_dcgm_must_cover_every_gpu_and_each_is_watched_meanwhile(here, node):
    install_dcgmi(here, f"echo '{dcgm_says('Pass')}'")
    here.run(f"{MPIRUN} -np 4 node_check_cpu --only dcgm", FAULT="xid@2")
    assert node()["dcgm"] == ("SKIP", "dcgm hardware: DCGM did not test every GPU of the host")
    assert node()["health"] == ("FAIL", "xid_events on GPU 2: Xid 94 during dcgm")


@pytest.mark.parametrize(
    ("script", "code", "status", "reason"),
    [
        (f"[ \"$*\" = 'diag -r 2 -j' ] && echo '{dcgm_says('Pass')}'", 0, "PASS", ""),
        (f"echo '{dcgm_says('Fail')}'; exit 226", 1, "FAIL", "dcgm memory on GPU 1"),
        (f"echo '{dcgm_says('Skip')}'", 3, "SKIP", "DCGM skipped it"),
        (f"echo '{dcgm_says('Pass')}'; exit 1", 3, "ERROR", "though it shows no failure"),
        ("echo '{\"version\": 9}'", 3, "ERROR", "not the output of DCGM 3 or 4"),
        ("sleep infinity", 1, "FAIL", "did not end within"),
    ],
    ids=["pass", "fail", "skip", "bad exit", "unknown schema", "hang"],
)
def test_dcgm_is_run_and_read(here, node, script, code, status, reason):
    install_dcgmi(here, script)
    deadline = "--dcgm-timeout 1" if script.startswith("sleep") else ""
    job = here.run(f"node_check_cpu --only dcgm --dcgm-level 2 {deadline}", code=code, FAKE_GPUS="1")
    job.assert_nothing_left()
    assert node()["dcgm"][0] == status
    assert reason in node()["dcgm"][1]


def test_a_wrong_value_early_in_the_stress_reaches_the_exit_code(here):
    job = here.run("node_check_cpu --only stress", code=1, FAULT="wrong:stress@0", FAKE_GPUS="1")
    assert "3 wrong values" in job.output
    assert select(here.analyze(), test="stress_errors")[0]["value"] == 3
