"""Finding the faulty host, on test hosts with real throttled links, and in simulation."""

import json

import pytest
from harness import host_statuses, on_hosts, subjects

LOCATE = "nccl_matrix --backend mpi --locate"


def suspects(report):
    return [
        (finding["kind"], finding["subject"]) for finding in report["findings"] if finding["kind"].startswith("suspect")
    ]


@pytest.mark.parametrize(("hosts", "slow", "exclude"), [(8, ["n6"], "n6"), (7, ["n1", "n5"], "n[1,5]")])
def test_throttled_hosts_are_named_and_no_other(here, hosts, slow, exclude):
    here.run(on_hosts(hosts, 1, LOCATE), HOSTS_SLOW=" ".join(f"{host}=100mbit" for host in slow))
    report = here.analyze()
    assert suspects(report) == [("suspect_host", host) for host in slow]
    assert report["exclude"] == exclude
    assert [host for host, status in host_statuses(report).items() if status != "PASS"] == slow
    assert report["verdict"] == "INCOMPLETE"


@pytest.mark.parametrize("flags", ["--locate", "--collectives allreduce --nodes 2,4 -b 1M -e 1M"])
def test_one_throttled_host_of_four_fails_and_the_others_pass(here, flags):
    """The limit is eight times what the throttle lets through, and a hundredth of what a free link carries."""
    (here.path / "p.yaml").write_text("needs_gpus: false\nlimits: [{test: allreduce, min: 10, unit: MB/s}]\n")
    here.run(on_hosts(4, 1, f"nccl_matrix --backend mpi {flags} -n 3 --profile p.yaml"), HOSTS_SLOW="n3=10mbit")
    report = here.analyze()
    assert host_statuses(report) == {"n1": "PASS", "n2": "PASS", "n3": "FAIL", "n4": "PASS"}
    assert [host["action"] for host in report["hosts"]] == ["accept", "accept", "repair", "accept"]
    assert "| n4 | PASS | accept | PASS |" in here.run("analyze results.h5 --format markdown", code=1).output


@pytest.mark.parametrize("run", range(5))
def test_a_healthy_fleet_gets_no_suspect(here, run):
    here.run(on_hosts(8, 1, f"{LOCATE} -o run{run}.h5"))
    report = here.analyze(f"run{run}.h5")
    assert report["verdict"] == "PASS"
    assert suspects(report) == []


def test_all_pairs_finds_a_single_bad_link(here):
    throttle = (
        "tc qdisc add dev eth0 root handle 1: htb && tc class add dev eth0 parent 1: classid 1:1 htb rate 100mbit && "
        "tc filter add dev eth0 parent 1: protocol ip u32 match ip dst 10.88.0.4 flowid 1:1"
    )
    here.run(on_hosts(5, 1, "nccl_matrix --backend mpi --all-pairs", before=f"on-host n2 '{throttle}'"))
    assert suspects(here.analyze()) == [("suspect_link", "n2 - n4")]


def test_a_slow_gpu_is_narrowed_down_through_worker_processes(here):
    here.run(on_hosts(3, 2, "nccl_matrix_cpu --locate -e 4K -n 5"), FAULT="slow GPU-n3-1")
    assert suspects(here.analyze()) == [("suspect_host", "n3"), ("suspect_rail", "n3 GPU 1")]


def test_two_hosts_cannot_be_told_apart(here):
    here.run(on_hosts(2, 1, LOCATE), HOSTS_SLOW="n2=100mbit")
    report = here.analyze()
    assert suspects(report) == []
    assert "cannot tell which host" in report["findings"][0]["message"]


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_simulation_of_1024_hosts(here, seed):
    """Ten hosts are 20% slow through one GPU each, and every figure has 2% noise."""
    truth = json.loads(here.run(f"simulate search simulated.h5 {seed}").output)
    report = here.analyze("simulated.h5")
    (here.path / "simulated.h5").unlink()
    assert truth["rounds"] <= 12
    assert sorted(subjects(report, "suspect_host")) == sorted(truth["bad_hosts"])
    assert subjects(report, "suspect_link") == []
    assert set(subjects(report, "suspect_rail")) == {
        f"node{r // 8} GPU {r % 8} beside mlx5_{r % 8}" for r in truth["bad_ranks"]
    }
