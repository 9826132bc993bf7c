"""Built-in limits follow what was really run, and say where they judge nothing."""

import pytest
from logs import GIB, nccl_tests_log

A100 = "A100-SXM4-80GB"
PAIR = ("n1", "n2")


@pytest.fixture
def judge(here):
    def run(*arguments, flags="", **more):
        (here.path / "run.log").write_text(nccl_tests_log(*arguments, **more))
        return here.analyze(f"run.log {flags}")

    return run


def outcome(report):
    return f"{report['verdict']} {report['hosts'][0]['action']}"


def test_on_many_nodes_an_allreduce_is_allowed_a_tree_s_latency_and_not_a_ring_s(judge):
    many = {"hosts": [f"n{k}" for k in range(248)], "gpu": "H200", "flags": "--rails 8x400"}
    assert judge(350, sizes=[GIB // 2], **many)["verdict"] == "PASS"
    assert judge(175, sizes=[GIB // 2], **many)["verdict"] == "INCOMPLETE"
    assert judge(60, sizes=[GIB], **many)["verdict"] == "FAIL"
    assert judge(60, sizes=[GIB], command="NCCL_ALGO=Ring", **many)["verdict"] == "PASS"


@pytest.mark.parametrize("flags", ["", "--profile own.yaml", "--profile none.yaml"])
@pytest.mark.parametrize("in_place", [60, 235])
def test_a_slow_figure_in_place_does_not_pass(here, judge, flags, in_place):
    (here.path / "own.yaml").write_text("limits: [{test: allreduce, min: 400, unit: GB/s}]")
    (here.path / "none.yaml").write_text("limits: []")
    assert judge(480, in_place=465, flags=flags)["verdict"] == "PASS"
    assert judge(480, in_place=in_place, flags=flags)["verdict"] != "PASS"


def test_a_floor_judges_no_speed_and_still_withholds_a_pass(here, judge):
    met = judge(20, gpu="L40S")
    assert (met["headline"], met["speed_judged"]) == ("PASS (speed not judged), for collectives only", False)
    missed = judge(3, gpu="L40S")
    assert (outcome(missed), "--profile" in missed["results"][0]["reason"]) == ("INCOMPLETE retest", True)
    (here.path / "node.csv").write_text("host,hbm_read,gemm_bf16\nn1,800,200\n")
    assert here.analyze("node.csv --profile l40s")["headline"].startswith("PASS (speed not judged for gemm_bf16)")


@pytest.mark.parametrize("kind", ["float max", "float avg", "double min", "half prod", "int8 sum", "f8e4m3 sum"])
def test_what_has_no_nvls_is_judged_as_a_ring(judge, kind):
    assert judge(366, kind=kind)["verdict"] == "PASS"
    slow = judge(200, kind=kind)
    assert (outcome(slow), "NVLS" in " ".join(slow["results"][0]["causes"])) == ("FAIL repair", False)


@pytest.mark.parametrize("kind", ["float sum", "half max", "bfloat16 sum", "int32 min"])
def test_what_has_nvls_must_use_it(judge, kind):
    assert judge(366, kind=kind)["verdict"] == "FAIL"


def test_a_log_that_shows_no_switch_may_be_of_a_board_of_four(judge):
    two = {"gpus": 2, "gpu": A100, "test": "sendrecv"}
    report = judge(72, **two)
    assert (outcome(report), "a100-sxm-x4" in report["results"][0]["reason"]) == ("INCOMPLETE retest", True)
    assert judge(72, flags="--profile a100-sxm-x4", **two)["results"][0]["status"] == "PASS"
    assert judge(72, flags="--profile a100-sxm", **two)["verdict"] == "FAIL"
    # Too slow for either, and too fast for such a board.
    assert [judge(busbw, **two)["verdict"] for busbw in (20, 140)] == ["FAIL", "FAIL"]


@pytest.mark.parametrize(
    ("gpu", "busbw"), [("A100 80GB PCIe", 207), ("H100 NVL", 240), ("H200 NVL", 300), ("GH200 144G HBM3e", 340)]
)
def test_a_figure_that_shows_nvlink_gets_its_ceiling_or_none(judge, gpu, busbw):
    report = judge(busbw, gpus=2, gpu=gpu)
    assert report["verdict"] == "PASS"
    assert (report["results"][0]["share_of_ceiling"] or 0) < 1


@pytest.mark.parametrize(
    ("setting", "hosts"),
    [
        ("NCCL_P2P_DISABLE=1", ["n1"]),
        ("NCCL_P2P_LEVEL=LOC", ["n1"]),
        ("NCCL_MAX_NCHANNELS=2", ["n1"]),
        ("NCCL_IB_DISABLE=1", PAIR),
        ("NCCL_NET=Socket", PAIR),
        ("NCCL_NET_GDR_LEVEL=0", PAIR),
    ],
)
def test_a_miss_under_the_user_s_own_setting_is_not_the_hardware_s(judge, setting, hosts):
    report = judge(9, hosts=hosts, command=setting, flags="--rails 8x400")
    assert outcome(report) == "INCOMPLETE configure"
    assert report["results"][0]["causes"][0].startswith(setting)


@pytest.mark.parametrize(
    ("setting", "network", "verdict"),
    [
        ("NCCL_IB_DISABLE=1", "Socket", "PASS"),
        ("NCCL_NET_GDR_LEVEL=LOC", "IB", "PASS"),
        ("NCCL_NET_GDR_LEVEL=LOC", "Socket", "INCOMPLETE"),
        ("NCCL_MAX_CTAS=16", "Socket", "INCOMPLETE"),
        ("NCCL_MAX_CTAS=16", "IB", "INCOMPLETE"),
        ("NCCL_PROTO=LL128", "IB", "INCOMPLETE"),
    ],
)
def test_only_a_setting_that_asks_for_a_slow_transport_excuses_it(here, setting, network, verdict):
    """Neither network's line says GDRDMA."""
    link = f"n1:900:900 [0] NCCL INFO Channel 00/0 : 0[0] -> 8[0] [send] via NET/{network}/0\n"
    command, rest = nccl_tests_log(250, hosts=PAIR, command=setting).split("\n", 1)
    (here.path / "run.log").write_text(f"{command}\n{link}{rest}")
    (here.path / "p.yaml").write_text("limits: [{test: allreduce, min: 100 GB/s}]")
    assert here.analyze("run.log --profile p.yaml --rails 8x400")["verdict"] == verdict


@pytest.mark.parametrize(
    "setting", ["NCCL_P2P_DISABLE=0", "NCCL_P2P_LEVEL=NVL", "NCCL_IB_DISABLE=1", "NCCL_MAX_NCHANNELS=64"]
)
def test_a_setting_that_slows_nothing_excuses_nothing(judge, setting):
    report = judge(200, command=setting)
    assert (outcome(report), setting in report["results"][0]["causes"][0]) == ("FAIL repair", False)
