"""Other tools' output beside a good allreduce on n1 and n2: bad news holds its host, and good news changes nothing."""

import json
import random
import re

import pytest
from harness import FIXTURES, host_statuses, select
from logs import nccl_tests_log

SAMPLES = {path.name: path.read_text() for path in (FIXTURES / "readings").iterdir()}
LATE = r"perf: .*"
DCGM_FAILURE = (
    "Failure |\n| GPU | Failure |\n| -> GPU ID: 1 | Failure |\n| -> Errors | A row remap is pending. Reset GPU"
)

# A sample, the edit that spoils it, and then the part at fault, its host's status and its action.
FAULTS = {
    "xid": ("dmesg.txt", r": 13, pid", ": 79, pid", "n2 GPU 0000:9a:00", "FAIL", "reboot"),
    "sxid": (
        "dmesg.txt",
        LATE,
        "nvidia-nvswitch2: SXid (PCI:0000:c1:00.0): 20034, Fatal, Link 3",
        "n2",
        "FAIL",
        "reboot",
    ),
    "dram": ("dmesg.txt", LATE, "EDAC MC0: 1 UE memory read error on CPU_SrcID#0", "n2", "FAIL", "repair"),
    "lost link": ("dmesg.txt", LATE, "mlx5_core 0000:19:00.0 ibp25s0: Link down", "n2 ibp25s0", "INCOMPLETE", "retest"),
    "ecc": ("smi-table.txt", r"(Off \| +)0 \|", r"\g<1>2 |", "n2 GPU 0", "FAIL", "reboot"),
    "ERR!": ("smi-table.txt", r"N/A( +\d+C)", r"ERR!\1", "n2 GPU 0", "FAIL", "reboot"),
    "remap": ("smi-query.txt", r"(Failure Occurred +: )No", r"\1Yes", "n2 GPU 0", "FAIL", "repair"),
    "brake": ("smi-query.txt", r"(Brake Slowdown +: )Not ", r"\1", "n2 GPU 0", "FAIL", "repair"),
    "lanes": ("smi-query.txt", r"(Current +: )16x", r"\g<1>4x", "n2 GPU 0", "FAIL", "repair"),
    "pending": ("smi-query.xml", r"(row_pending>)No", r"\1Yes", "n2 GPU 0", "FAIL", "reboot"),
    "nvlink": ("nvlink.txt", r"Link 4: .*", "Link 4: <inactive>", "n2 GPU 0", "FAIL", "repair"),
    "topo": ("topo.txt", r"(?m)^GPU3.*", "GPU3" + "\tNV16" * 3 + "\t X " + "\tNV16" * 4, "n2 GPU 3", "FAIL", "repair"),
    "port down": ("ibstat.txt", r"State: Active", "State: Down", "n2 mlx5_0", "FAIL", "repair"),
    "slow port": ("ibstat.txt", r"Rate: 400", "Rate: 200", "n2 mlx5_0", "FAIL", "repair"),
    "no manager": ("ibstat.txt", r"State: Active", "State: Initializing", "n2 mlx5_0", "FAIL", "configure"),
    "symbols": ("perfquery.txt", r"(SymbolErrorCounter:\.+)0", r"\g<1>512", None, "INCOMPLETE", "retest"),
    "ber": ("mlxlink.txt", r"3E-17", "6E-9", "n2", "FAIL", "repair"),
    "faulty": ("gpu-burn.txt", r"GPU 1: OK", "GPU 1: FAULTY", "n2 GPU 1", "FAIL", "repair"),
    "died": ("gpu-burn.txt", r"errors: 0 - 0", "errors: 0  (DIED!)- 0", "n2 GPU 0", "FAIL", "retest"),
    "no work": ("gpu-burn.txt", r"5620 \(51210", "0 (0", None, "INCOMPLETE", "retest"),
    "cut off": ("gpu-burn.txt", r"(?s)Killing.*", "", None, "INCOMPLETE", "retest"),
    "dcgm": ("dcgm-health.txt", r"Healthy", DCGM_FAILURE, "n2 GPU 1", "FAIL", "reboot"),
    "slow copy": ("nvbandwidth.txt", r"55\.12", "12.40", "n2 GPU 1", "FAIL", "repair"),
    "corrupt": (
        "nvbandwidth.txt",
        r"SUM device.*",
        " Invalid value when checking the pattern at <0x7f>",
        "n2",
        "FAIL",
        "repair",
    ),
    "fio": ("fio.txt", r"err= 0", "err= 5", "n2", "FAIL", "retest"),
    "osu": ("osu.txt", r"Pass", "Fail", "n2", "FAIL", "retest"),
    "imb": ("imb.txt", r"(3\.75 +)0\.00", r"\g<1>1.00", "n2", "FAIL", "retest"),
    "hpl": ("hpl.txt", r"PASSED", "FAILED", "n2", "FAIL", "retest"),
}


def spoilt(name):
    sample, old, new = FAULTS[name][:3]
    text, count = re.subn(old, new, SAMPLES[sample], count=1)
    assert count == 1
    return text


def tagged(text, tag):
    return "".join(f"{tag}: {line}\n" for line in text.splitlines())


@pytest.fixture
def judge(here):
    def with_files(files, flags=""):
        for name, text in ({f"{host}.log": nccl_tests_log(480, [host]) for host in ("n1", "n2")} | files).items():
            (here.path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
            (here.path / "in" / name).write_text(text)
        return here.analyze(f"in {flags}")

    return with_files


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_holds_its_own_host_alone(judge, name):
    sample, _, _, part, status, action = FAULTS[name]
    report = judge({"all.txt": tagged(SAMPLES[sample], "n1") + tagged(spoilt(name), "n2")})
    assert [(host["status"], host["action"]) for host in report["hosts"]] == [("PASS", "accept"), (status, action)]
    assert status != "FAIL" or [fault["part"] for fault in report["faults"]] == [part]


@pytest.mark.parametrize("sample", SAMPLES)
def test_healthy_output_changes_nothing_wherever_it_lies(judge, sample):
    text = SAMPLES[sample]
    report = judge({"n1.log": text + nccl_tests_log(480, ["n1"]) + text, "n7/out.log": text, "alone.log": text})
    assert (report["verdict"], host_statuses(report)) == ("PASS", {"n1": "PASS", "n2": "PASS"})


@pytest.mark.parametrize(
    ("sample", "test", "value"),
    [
        ("smi-query.txt", "power_limit", 700),
        ("smi-query.xml", "temperature", 36),
        ("nvlink.txt", "nvlink_crc_errors", 3),
        ("gpu-burn.txt", "gemm_fp32", 50.87),
        ("nvbandwidth.txt", "peer_bandwidth", 395.7),
        ("fio.txt", "checkpoint_write", 4.299),
        ("osu.txt", "mpi_bandwidth", 48.90025),
        ("imb.txt", "mpi_latency", 3.75),
        ("hpl.txt", "hpl_tflops", 362.65),
    ],
)
def test_a_figure_is_read_as_it_stands(here, sample, test, value):
    (result,) = select(here.analyze(f"{FIXTURES}/readings/{sample}"), test=test)
    assert result["value"] == pytest.approx(value)


@pytest.mark.parametrize(("lane", "status"), [("0", "PASS"), ("1", "FAIL")])
def test_mlxlink_s_json_gives_each_lane_a_line(judge, lane, status):
    output = {"Module Info": {"Tx Fault [per lane]": {"values": ["0", lane]}}, "Operational Info": {"State": "Active"}}
    assert host_statuses(judge({"n2.json": json.dumps({"result": {"output": output}}, indent=2)}))["n2"] == status


BAD = spoilt("xid")
WAYS_TO_NAME_N2 = {
    "file": {"dmesg-n2.txt": BAD},
    "folder": {"n2/kernel.txt": BAD},
    "job": {"n2.log": nccl_tests_log(480, ["n2"]) + BAD},
    "clush": {"all.txt": f"{'-' * 15}\nn1\n{'-' * 15}\n{SAMPLES['dmesg.txt']}{'-' * 15}\nn2 (1)\n{'-' * 15}\n{BAD}"},
    "ansible": {"all.txt": f"n2 | CHANGED | rc=0 >>\n{BAD}n1 | CHANGED | rc=0 >>\n{SAMPLES['dmesg.txt']}"},
    "prompt": {"all.txt": f"root@n2:~# dmesg\n{BAD}"},
    "srun": {"all.txt": tagged("n1\n" + SAMPLES["dmesg.txt"], "0") + tagged("n2\n" + BAD, "1")},
    "syslog": {"all.txt": tagged(BAD, "Mar 10 09:31:07 n2 kernel") + "Mar 10 09:31:08 n1 cron[71]: failed to run\n"},
}


@pytest.mark.parametrize("way", WAYS_TO_NAME_N2)
def test_each_way_of_naming_a_host(judge, way):
    assert host_statuses(judge(WAYS_TO_NAME_N2[way])) == {"n1": "PASS", "n2": "FAIL"}


def test_bad_news_with_no_host_holds_all_and_says_how_to_name_one(judge):
    report = judge({"kernel.txt": BAD})
    assert set(host_statuses(report).values()) == {"INCOMPLETE"}
    assert any("Put the host's name" in gap for gap in report["missing"])


def test_an_xid_and_nvidia_smi_s_count_are_one_fault(judge):
    report = judge({"n2.txt": BAD.replace("0000:9a:00", "0000:00:06") + spoilt("ecc")})
    assert [fault["part"] for fault in report["faults"]] == ["n2 GPU 0"]


@pytest.mark.parametrize("name", FAULTS)
def test_a_later_reading_closes_the_fault_only_if_it_is_clean(here, judge, name):
    (here.path / "still.txt").write_text(tagged(spoilt(name) + "\n", "n2"))
    (here.path / "clean.txt").write_text(tagged(SAMPLES[FAULTS[name][0]], "n2"))
    assert judge({"n2.txt": spoilt(name)}, "--retest still.txt")["verdict"] == FAULTS[name][4]
    assert judge({}, "--retest clean.txt")["verdict"] == "PASS"


@pytest.mark.parametrize(
    ("name", "later"),
    [
        ("faulty", SAMPLES["gpu-burn.txt"].replace("120 seconds", "10 seconds")),
        ("remap", SAMPLES["smi-table.txt"]),
        ("ERR!", SAMPLES["dmesg.txt"]),
    ],
    ids=["shorter", "shows less", "another tool"],
)
def test_an_easier_reading_closes_nothing(here, judge, name, later):
    (here.path / "later.txt").write_text(tagged(later, "n2"))
    assert judge({"n2.txt": spoilt(name)}, "--retest later.txt")["verdict"] == "FAIL"


def test_readings_meet_no_requirement(here, judge):
    (here.path / "p.yaml").write_text("limits: [{test: gemm_fp32, min: 40 TFLOPS, required: true}]")
    assert here.analyze(f"{FIXTURES}/readings/gpu-burn.txt --profile p.yaml")["verdict"] == "INCOMPLETE"
    report = judge({"n1.txt": SAMPLES["gpu-burn.txt"]}, "--profile p.yaml --complete")
    assert host_statuses(report)["n1"] == "INCOMPLETE"


@pytest.mark.parametrize(
    ("line", "verdict"),
    [
        ("memtest: GPU 3 FAILED", "INCOMPLETE"),
        ("p2p bandwidth: 12.5 GB/s", "INCOMPLETE"),
        ("[n1:3158] PMIX ERROR: BAD-PARAM in file base/unpack.c at line 692", "PASS"),
        ("bash: module: command not found", "PASS"),
    ],
)
def test_a_line_that_no_reader_claims_is_examined_inside_a_good_log(judge, line, verdict):
    assert judge({"n1.log": f"{nccl_tests_log(480, ['n1'])}{line}\n"})["verdict"] == verdict


@pytest.mark.parametrize("seed", range(3 * len(FAULTS)))
def test_joining_files_in_any_order_never_hides_a_fault(here, seed):
    chance = random.Random(seed)
    texts = [spoilt(list(FAULTS)[seed % len(FAULTS)]), nccl_tests_log(480)]
    texts += chance.sample([SAMPLES[name] for name in sorted(SAMPLES)], chance.randint(1, len(SAMPLES)))
    chance.shuffle(texts)
    (here.path / "job.out").write_text("".join(texts))
    assert here.analyze("job.out")["verdict"] != "PASS"


def test_a_long_kernel_log_loses_no_fault(judge):
    chatter = SAMPLES["dmesg.txt"].splitlines(keepends=True)[-2:] * 100_000
    assert host_statuses(judge({"n2.txt": "".join(chatter) + BAD})) == {"n1": "PASS", "n2": "FAIL"}
