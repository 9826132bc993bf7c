"""The real NVML code of node_check, over a stand-in for the driver's library.

SMI_REPORTS=FOLDER takes each node from a saved `nvidia-smi -q -x`, named qx-h100.xml or qx-h100.xml.gz and so on, in
place of the descriptions here.
"""

import gzip
import json
import os
import re
import time
import uuid
from pathlib import Path
from xml.etree import ElementTree

import pytest
from harness import MPIRUN, on_hosts, select, subjects, with_status

LIBRARY = Path(os.environ["SHAKEDOWN_BUILD"]) / "test/nvml"
pytestmark = pytest.mark.skipif(not LIBRARY.exists(), reason="needs the nvml.h of CUDA 13")

COMPLETED, IN_PROGRESS = 3, 2
SOUND = {"vbios_version": "1", "persistence_mode": 1, "current_ecc": 1, "gpu_temp": 30, "gpu_temp_tlimit": 57}
SOUND |= {"max_link_width": 16, "current_link_width": 16}
ZEROS = "replay_counter dram_correctable dram_uncorrectable remapped_row_corr sram_threshold_exceeded"
SOUND |= dict.fromkeys([*ZEROS.split(), "channel_repair_pending", "gpu_recovery_action"], 0)
RACK = {"fabric_state": COMPLETED, "c2c_mode": 1, "clusterUuid": [7] * 16}

# GPUs, name, PCI id, MiB, W, PCIe generation, and what else the node reports.
NODES = {
    "h100": (8, "H100 80GB HBM3", 0x2330, 81559, 700, 5, {"fabric_state": COMPLETED, "replay_counter": 174}),
    "b200": (8, "B200", 0x2901, 183359, 1000, 5, {"fabric_state": COMPLETED, "persistence_mode": 0}),
    "gb200": (4, "GB200", 0x2941, 189471, 1200, 5, RACK | {"cliqueId": 2}),
    "gb300": (4, "GB300", 0x31C2, 284208, 1400, 6, RACK | {"cliqueId": 32766}),
    "l40s": (1, "L40S", 0x26B9, 46068, 350, 4, {"current_link_width": 8}),
}
# nvidia-smi -q does not show the NVLinks.
HOPPER = {"nvlinks": 18, "nvlink_mb_s": 26562, "dl_recovery": 0, "dl_replay": 0, "dl_crc": 0}
BLACKWELL = {"nvlinks": 18, "nvlink_mb_s": 53125, "recovery_events": 0, "symbol_errors": 0, "effective_errors": 0}
LINKS = {"h100": HOPPER, "b200": BLACKWELL, "gb200": BLACKWELL, "gb300": BLACKWELL, "l40s": {}}


def from_report(gpu):
    words = {"Enabled": 1, "Yes": 1, "Disabled": 0, "No": 0, "None": 0}
    found = {}
    for element in gpu.iter():
        text = (element.text or "").strip()
        if number := re.fullmatch(r"(-?[\d]+)(\.\d+)?(x| \w+)?", text):
            found.setdefault(element.tag, int(number[1]))
        elif text in words:
            found.setdefault(element.tag, words[text])
    found |= {key: gpu.findtext(key) for key in ("product_name", "vbios_version")}
    found["pci_device_id"] = int(gpu.findtext("pci/pci_device_id"), 16)
    if gpu.findtext("fabric/state") == "Completed":
        found |= {"fabric_state": COMPLETED, "clusterUuid": list(uuid.UUID(gpu.findtext("fabric/clusterUuid")).bytes)}
    return found


def gpus_of(model):
    if folder := os.environ.get("SMI_REPORTS"):
        (path,) = Path(folder).glob(f"qx-{model}.xml*")
        report = ElementTree.fromstring(
            gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        )
        return [from_report(gpu) | LINKS[model] for gpu in report.findall("gpu")]
    count, name, device, total, watts, generation, rest = NODES[model]
    own = {"product_name": f"NVIDIA {name}", "pci_device_id": device << 16 | 0x10DE, "total": total}
    own |= {"current_power_limit": watts, "max_link_gen": generation, "current_link_gen": generation}
    return [SOUND | own | LINKS[model] | rest for _ in range(count)]


def describe(here, gpus, name="node.json", **more):
    links_gb_s = gpus[0].get("nvlinks", 0) * gpus[0].get("nvlink_mb_s", 0) / 1000
    node = {"written": time.time(), "driver_version": "580.1", "gpus": gpus, "peer_gb_s": 0.78 * links_gb_s}
    (here.path / name).write_text(json.dumps(node | more))
    here.environment |= {"NVML_NODE": name, "LD_LIBRARY_PATH": str(LIBRARY)}


def check(here, gpus, **more):
    describe(here, gpus, **more)
    here.start("node_check_cpu --only info,health,nvlink").finish()
    return here.analyze()


def failures(report):
    """The GPUs that fail each test."""
    return {
        result["test"]: sorted({gpu for one in result["groups"] if one["status"] == "FAIL" for gpu in one["gpus"]})
        for result in with_status(report, "FAIL")
    }


@pytest.mark.parametrize("model", NODES)
def test_a_healthy_node_gets_its_profile_and_fails_nothing(here, model):
    report = check(here, gpus_of(model))
    assert report["profile"] == {"h100": "h100-sxm"}.get(model, model)
    assert failures(report) == {}
    # Half the lanes on every GPU may be the machine's design, which only its owner knows.
    assert [result["test"] for result in with_status(report, "ERROR")] == (["pcie_width"] if model == "l40s" else [])
    assert select(report, test="temperature")[0]["status"] == "PASS"
    assert [name.split("/")[1] for name in report["inputs"][0]["nvlink_cliques"]] == {
        "gb200": ["2"],
        "gb300": ["32766"],
    }.get(model, [])


@pytest.mark.parametrize("model", ["h100", "b200", "gb200", "gb300", "unlisted"])
def test_each_planted_fault_is_named_with_its_gpu(here, model):
    gpus = gpus_of(model.replace("unlisted", "gb200"))[:4]
    for gpu in gpus if model == "unlisted" else []:
        gpu |= {"product_name": "NVIDIA X900", "pci_device_id": 0x7777_10DE}
    gpus[0] |= {"nvlinks_down": 9}
    gpus[1] |= {"current_link_gen": 1, "current_link_width": 4, "gpu_temp": 99, "gpu_temp_tlimit": -11}
    gpus[2] |= {f"{key}_per_s": 1e6 for key in ("dl_crc", "dl_replay", "effective_errors", "symbol_errors")}
    gpus[3] |= {"fabric_state": IN_PROGRESS}
    report = check(here, gpus)
    assert (report["profile"] is None) == (model == "unlisted")
    counters = ("crc_errors", "replays") if model == "h100" else ("effective_errors", "symbol_errors")
    lost_gpus = {"gpu_count": []} if model in ("h100", "b200") else {}
    assert failures(report) == lost_gpus | {
        "nvlink_active": [0],
        "pcie_generation": [1],
        "pcie_width": [1],
        "temperature": [1],
        **{f"nvlink_{counter}_rise": [2] for counter in counters},
        "fabric_faults": [3],
    }
    assert "nvidia-fabricmanager" in select(report, test="fabric_faults")[0]["reason"]


def test_a_card_is_judged_on_its_link_and_on_what_survives_a_reboot(here):
    (gpu,) = gpus_of("l40s")
    gpu |= {"current_link_gen": 1, "current_link_width": 4, "replay_counter_per_s": 1e6, "remapped_row_corr": 500}
    gpu |= {"sram_threshold_exceeded": 1, "channel_repair_pending": 1, "gpu_recovery_action": 2}
    expected = (
        "pcie_generation pcie_width pcie_replays_rise remapped_rows sram_threshold repair_pending recovery_action"
    )
    assert failures(check(here, [gpu])) == {test: [0] for test in expected.split()}


def test_a_host_whose_cuda_waits_for_the_fabric_manager_fails(here):
    (host,) = check(here, gpus_of("h100"), cuda_error="system not yet initialized")["hosts"]
    assert (host["status"], host["action"]) == ("FAIL", "configure")
    assert "fabric manager" in " ".join(host["reasons"])


def test_a_board_of_four_has_a_profile_of_its_own(here):
    gpus = [gpu | {"no_switch": 1, "fabric_state": 0} for gpu in gpus_of("h100")[:4]]
    report = check(here, gpus, peer_gb_s=125)
    assert (report["profile"], failures(report)) == ("h100-sxm-x4", {})


def test_a_rack_needs_imex_a_healthy_fabric_and_one_clique(here):
    tray = gpus_of("gb200")[:2]
    describe(here, tray, "n1.json")
    describe(here, [tray[0] | {"health_mask": 1}, tray[1]], "n2.json")
    describe(here, [gpu | {"cliqueId": 9} for gpu in tray], "n3.json")
    here.start(on_hosts(3, 2, "sh -c 'NVML_NODE=$(hostname).json exec node_check_cpu --only nvlink'")).finish()
    report = here.analyze()
    assert "IMEX channel" in select(report, test="imex_faults")[0]["reason"]
    (health,) = select(report, test="fabric_health", status="FAIL")
    assert (health["hosts"], "degraded" in health["reason"]) == (["n2"], True)
    assert "n3" in subjects(report, "environment_differs")


def test_nvlink_5_and_corrected_memory_errors_have_limits(here):
    gpus = gpus_of("b200")
    # A rate is a factor, shifted by eight bits, and a negative power of ten. 15e-255 stands for none.
    for gpu in gpus:
        gpu |= {"effective_ber": 1 << 8 | 15, "symbol_ber": 15 << 8 | 255, "effective_errors": 3, "memory_temp": 40}
    gpus[0] |= {"effective_ber": 1 << 8 | 6}
    gpus[1] |= {"symbol_ber": 2 << 8 | 15}
    gpus[2] |= {"effective_errors_per_s": 70}
    gpus[3] |= {"dram_correctable": 62_000_000}
    gpus[4] |= {"dram_correctable_per_s": 50_000}
    gpus[5] |= {"sram_correctable": 20_000}
    gpus[6] |= {"memory_temp": 99}
    gpus[7] |= {"dram_correctable": 5000, "sram_correctable": 12}
    found = failures(check(here, gpus))
    # On a busy machine the rising count can reach the limit of the total too.
    assert [set(found.pop(total)) - {4} for total in ("ecc_corrected", "ecc_corrected_ever")] == [{3}, {3}]
    assert found == {
        "nvlink_error_rate": [0],
        "nvlink_symbol_error_rate": [1],
        "nvlink_effective_errors_rise": [2],
        "ecc_corrected_rise": [4],
        "ecc_corrected_sram": [5],
        "memory_temperature": [6],
    }


def test_a_soak_judges_heat_throttling_and_the_counters(here):
    gpus = gpus_of("h100")[:4]
    gpus[0] |= {"gpu_temp": 99, "gpu_temp_tlimit": -11, "hw_thermal_slowdown": 1}
    gpus[1] |= {"gpu_temp": 89, "gpu_temp_tlimit": 3}
    gpus[2] |= {"dl_recovery_per_s": 1, "dram_correctable_per_s": 1e4}
    describe(here, gpus)
    here.start(f"{MPIRUN} -np 4 soak_check_cpu --size 64K --duration 10s").finish()
    (here.path / "none.yaml").write_text("limits: []")
    for profile, hot in (("h100-sxm", [0, 1]), ("none.yaml", [0])):
        found = failures(here.analyze(f"results.h5 --profile {profile}"))
        # The stand-ins' traffic can dip on a busy machine.
        found.pop("soak_dips", None)
        assert found == {
            "soak_temperature": hot,
            "temperature": hot,
            "soak_throttled": [0],
            "throttled": [0],
            "nvlink_errors": [2],
            "ecc_corrected_rise": [2],
        }
