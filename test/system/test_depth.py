"""A PASS says how deep it went, and the report counts only what was tested."""

import socket

import pytest
from harness import MPIRUN, select

HOST = socket.gethostname()
CARD = """
extends: h100-sxm
hardware: {gpus_per_node: 1}
required: []
required_items: [info, health, memory, compute, stress]
limits: [{test: gpu_memory, min: 1, unit: GiB}]
"""
NODE = "node_check_cpu --only info,health,memory,compute,stress --profile card.yaml"


@pytest.fixture(autouse=True)
def card(here):
    (here.path / "card.yaml").write_text(CARD)
    here.environment["FAKE_GPUS"] = "1"


def markdown(here, inputs, code=0):
    return here.run(f"analyze {inputs} --format markdown", code=code).output


def test_a_quick_pass_says_so_and_has_no_place_to_sign(here):
    here.run(f"{NODE} --config quick -o quick.h5")
    here.run(f"{NODE} -o full.h5")
    assert markdown(here, "quick.h5").startswith("# Verdict: PASS (quick: no DCGM), for nodes only\n")
    assert "____" not in here.run("analyze quick.h5 --certificate").output
    # The deeper run of a host is the one that counts.
    for inputs in ("full.h5", "quick.h5 full.h5"):
        assert (here.analyze(inputs)["depth"], "____" in here.run(f"analyze {inputs} --certificate").output) == (
            "partial",
            True,
        )


def test_a_whole_acceptance_is_quick_or_full(here):
    here.run("simulate fleet fleet 2")
    assert here.analyze("fleet")["depth"] == here.analyze("fleet --complete")["depth"] == "full"
    for preset in ("quick", "full"):
        (here.path / "p.yaml").write_text(
            "needs_gpus: false\nrequired: [{test: allreduce}]\nlimits: [{test: allreduce, min: 0.0001, unit: MB/s}]"
        )
        sweep = "--config quick" if preset == "quick" else ""
        here.run(f"{MPIRUN} -np 2 nccl_matrix {sweep} --backend mpi --collectives allreduce --gpus 2 -b 1K -e 1K -n 3")
        assert here.analyze("results.h5 --complete --profile p.yaml")["headline"] == f"PASS ({preset})"


def test_an_unread_kernel_log_is_in_the_first_line(here):
    here.run(NODE, KERNEL_LOG="restricted")
    assert "; kernel log not read)" in here.analyze()["headline"]
    line = here.run("node_check_cpu --gate --timeout 300 --profile card.yaml", KERNEL_LOG="restricted").output
    assert "; kernel log not read;" in line


@pytest.mark.parametrize(
    ("xid", "outcome"), [(137, "PASS accept"), (69, "PASS accept"), (142, "INCOMPLETE retest"), (64, "FAIL repair")]
)
def test_an_old_xid_counts_as_the_catalogue_says(here, xid, outcome):
    (here.path / "log").write_text(f"NVRM: Xid (PCI:ffff:00:00): {xid}, pid=1\n")
    here.start(NODE, KERNEL_LOG="log").finish()
    report = here.analyze()
    assert f"{report['verdict']} {report['hosts'][0]['action']}" == outcome
    assert select(report, test="xid_warnings")[0]["value"] == (xid == 137)


def test_skipped_items_are_not_counted_and_evidence_is_not_listed_as_ignored(here):
    (here.path / "run").mkdir()
    here.start("node_check_cpu --only info,health,nvlink,nccl,memory --profile h100-sxm -o run/node.h5").finish()
    assert (here.path / "run/node.h5.evidence").exists()
    report = here.analyze("run")
    passed = sum(item["status"] in ("PASS", "FAIL") for item in report["nodes"][0]["items"].values())
    assert (report["coverage"]["items"]["covered"], passed < 5, report["ignored"]) == (passed, True, [])


def test_accepted_hosts_are_covered_and_their_gpus_are_named(here):
    here.run("node_check_cpu --only health")
    report = here.analyze()
    assert (report["verdict"], report["coverage"]["hosts"]["covered"]) == ("PASS", 1)
    assert report["hosts"][0]["gpus"][0]["uuid"] == f"GPU-{HOST}-0"
    assert f"GPU-{HOST}-0" in markdown(here, "results.h5")
