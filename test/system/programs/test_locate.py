"""Finding the faulty host, on test hosts with real throttled links, and in simulation.

The healthy links are throttled too. Left free they would run as fast as the processors allow, and on a busy machine
some pairs would then really be slower than others.
"""

import json

import pytest
from harness import host_statuses, on_hosts, subjects, suspects, throttled

# A healthy pair takes a second over this, nearly all of it waiting for the link.
MATRIX = "nccl_matrix --backend mpi -b 32K -e 32K -n 8"
# Below a fifth of the others, a result counts as slow however uneven the load makes its laps.
HEALTHY, SLOW = "2mbit", "390kbit"


def test_throttled_hosts_are_named_and_no_other(here):
    here.run(on_hosts(7, 1, f"{MATRIX} --locate"), HOSTS_SLOW=throttled(7, HEALTHY, n1=SLOW, n5=SLOW))
    report = here.analyze()
    assert suspects(report) == [("suspect_host", "n1"), ("suspect_host", "n5")]
    assert report["exclude"] == "n[1,5]"
    assert [host for host, status in host_statuses(report).items() if status != "PASS"] == ["n1", "n5"]
    assert report["verdict"] == "INCOMPLETE"


@pytest.mark.parametrize("flags", ["--locate", "--collectives allreduce --nodes 2,4"])
def test_one_throttled_host_of_four_fails_and_the_others_pass(here, flags):
    """The limit is twice what the slow link can carry, and under half of what the others do."""
    (here.path / "p.yaml").write_text("needs_gpus: false\nlimits: [{test: allreduce, min: 0.095, unit: MB/s}]\n")
    here.run(on_hosts(4, 1, f"{MATRIX} {flags} --profile p.yaml"), HOSTS_SLOW=throttled(4, HEALTHY, n3=SLOW))
    report = here.analyze()
    assert host_statuses(report) == {"n1": "PASS", "n2": "PASS", "n3": "FAIL", "n4": "PASS"}
    assert [host["action"] for host in report["hosts"]] == ["accept", "accept", "repair", "accept"]
    assert "| n4 | PASS | accept |" in here.run("analyze results.h5 --format markdown", code=1).output


def test_all_pairs_finds_a_single_bad_link(here):
    throttle = (
        "tc qdisc replace dev eth0 root handle 1: htb && "
        f"tc class add dev eth0 parent 1: classid 1:1 htb rate {SLOW} && "
        "tc filter add dev eth0 parent 1: protocol ip u32 match ip dst 10.88.0.4 flowid 1:1"
    )
    search = on_hosts(5, 1, f"{MATRIX} --all-pairs", before=f"on-host n2 '{throttle}'")
    here.run(search, HOSTS_SLOW=throttled(5, HEALTHY))
    assert suspects(here.analyze()) == [("suspect_link", "n2 - n4")]


def test_a_throttled_link_between_two_bridges_names_the_uplink_and_no_host(here):
    tree = "SwitchName=east Nodes=n[1-2]\nSwitchName=west Nodes=n[3-4]\nSwitchName=top Switches=east,west\n"
    (here.path / "topology.conf").write_text(tree)
    search = on_hosts(4, 1, f"{MATRIX} --locate --topology topology.conf")
    job = here.run(search, HOSTS_SLOW=throttled(4, HEALTHY), HOSTS_UPLINK="3=700kbit")
    assert "Hosts that share a leaf: n[1-2], n[3-4]" in job.output
    (here.path / "topology.conf").unlink()
    report = here.analyze()
    assert suspects(report) == [("suspect_switch", "east"), ("suspect_switch", "west")]
    assert "these uplinks" in report["findings"][0]["message"]
    assert (report["verdict"], report["exclude"]) == ("INCOMPLETE", None)


def test_a_slow_gpu_is_narrowed_down_through_worker_processes(here):
    here.run(on_hosts(4, 2, "nccl_matrix_cpu --locate -e 4K -n 5"), FAULT="slow GPU-n3-1")
    assert suspects(here.analyze()) == [("suspect_host", "n3"), ("suspect_rail", "n3 GPU 1")]


def test_two_hosts_cannot_be_told_apart(here):
    here.run(on_hosts(2, 1, f"{MATRIX} --locate"), HOSTS_SLOW=f"n2={HEALTHY}")
    report = here.analyze()
    assert suspects(report) == []
    assert "cannot tell which host" in report["findings"][0]["message"]


def test_simulation_of_1024_hosts(here):
    """Ten hosts are 20% slow through one GPU each, and every figure has 2% noise."""
    truth = json.loads(here.run("simulate search simulated.h5 1").output)
    report = here.analyze("simulated.h5")
    (here.path / "simulated.h5").unlink()
    assert truth["rounds"] <= 12
    assert sorted(subjects(report, "suspect_host")) == sorted(truth["bad_hosts"])
    assert subjects(report, "suspect_link") == []
    assert set(subjects(report, "suspect_rail")) == {
        f"node{r // 8} GPU {r % 8} beside mlx5_{r % 8}" for r in truth["bad_ranks"]
    }
