"""node_check's items host and optics, on made-up servers and on this machine."""

import shutil
import socket

import pytest
from harness import TEST_FOLDER, host_statuses, on_hosts, select, stand_in
from host_trees import ADAPTER, CLEAN_LINK, CONTROLLER, GPU, MEMORY_KIB, MLXLINK, SWITCH, made_up_servers, pcie_config

CHECK = "node_check_cpu --only host,optics"
NAMES = [f"n{k}" for k in range(1, 9)]


@pytest.fixture
def fleet(here):
    return made_up_servers(here, NAMES)


@pytest.fixture
def server(here):
    return made_up_servers(here, [socket.gethostname()])[socket.gethostname()]


def check_fleet(here, before=""):
    here.run(on_hosts(len(NAMES), 1, CHECK, before), code=None)
    return here.analyze()


def check_again(here, host, name, check=CHECK):
    (here.path / name).parent.mkdir(exist_ok=True)
    here.run(f"with-hosts {len(NAMES)} on-host {host} {check} -o {name}", code=None)


def check_alone(here):
    here.run(CHECK, code=None)
    return here.analyze()


def faults(report):
    return {fault["part"]: (fault["action"], fault["party"]) for fault in report["faults"]}


def remarks(report):
    kinds = ("warning", "environment_differs", "outlier")
    return sorted((one["subject"], one["action"], one["message"]) for one in report["findings"] if one["kind"] in kinds)


def text_report(here, inputs):
    return " ".join(here.run(f"analyze {inputs}", code=None).output.split())


def headline(here):
    return text_report(here, "results.h5").partition(" accepted")[0]


def test_a_healthy_fleet_passes_with_nothing_to_remark(here, fleet):
    fleet["n2"].set_memory(MEMORY_KIB - 600_000)
    fleet["n3"].set_memory_errors("ce", 4)
    fleet["n4"].set_link(effective="2E-12")
    fleet["n5"].write(f"{GPU}/current_link_speed", "2.5 GT/s PCIe")
    report = check_fleet(here)
    assert report["verdict"] == "PASS"
    assert (faults(report), remarks(report)) == ({}, [])
    assert "not measured" not in headline(here)


def test_each_broken_part_is_one_fault_or_one_warning_and_its_repair_closes_it(here, fleet):
    fleet["n1"].set_memory(MEMORY_KIB * 31 // 32)
    fleet["n1"].write("dram_bandwidth", 130)
    fleet["n2"].set_memory_errors("ue", 1)
    fleet["n3"].write("sys/class/dmi/id/bios_version", "1.9.0")
    fleet["n4"].write(f"{ADAPTER}/current_link_width", 8)
    fleet["n5"].write(f"{SWITCH}/0000:12:01.0/config", pcie_config(0x1D))
    fleet["n6"].set_drive(2, percentage_used=93)
    fleet["n7"].set_link(effective="4E-9", symbol="2E-11", minutes=3)
    report = check_fleet(here)
    broken = {
        "n1": ("repair", "hardware vendor"),
        "n2 DIMM CPU0_A1": ("repair", "hardware vendor"),
        "n4 mlx5_0": ("repair", "hardware vendor"),
        "n7 mlx5_0": ("repair", "network vendor"),
    }
    assert faults(report) == broken
    failed = [part.split()[0] for part in broken]
    assert host_statuses(report) == {name: "FAIL" if name in failed else "PASS" for name in NAMES}
    assert [(subject, action) for subject, action, _ in remarks(report) if subject[:2] not in failed] == [
        ("n3", "configure"),
        ("n5", "configure"),
        ("n6 NVMe nvme2", "accept"),
    ]

    # A host that is retested by itself has no peers in its own file.
    fleet["n1"].write("dram_bandwidth", 250)
    fleet["n7"].set_link(minutes=10)
    shutil.rmtree(fleet["n2"].root / "sys/devices/system/edac")
    for host in failed:
        check_again(here, host, f"early/{host}.h5")
    assert faults(here.analyze("results.h5 --retest early")).keys() == broken.keys()

    fleet["n1"].set_memory(MEMORY_KIB)
    for kind in ("ue", "ce"):
        fleet["n2"].set_memory_errors(kind, 0)
    fleet["n4"].write(f"{ADAPTER}/current_link_width", 16)
    fleet["n7"].set_link(minutes=130)
    for host in failed:
        check_again(here, host, f"mended/{host}.h5")
    assert here.analyze("results.h5 --retest mended")["verdict"] == "PASS"


def test_only_a_reading_of_the_part_itself_closes_its_fault(here, fleet):
    other = f"{SWITCH}/0000:12:02.0/0000:15:00.0"
    for server in fleet.values():
        server.add_pcie_path(other)
        server.add_rail("mlx5_1", other)
    fleet["n1"].write(f"{ADAPTER}/current_link_width", 8)
    fleet["n2"].set_drive(3, critical_warning=4)
    fleet["n3"].set_memory_errors("ue", 1)
    fleet["n4"].set_drive(3, critical_warning=4)
    broken = faults(check_fleet(here)).keys()
    assert broken == {"n1 mlx5_0", "n2 NVMe nvme3", "n3 DIMM CPU0_A1", "n4 NVMe nvme3"}

    fleet["n1"].set_port("mlx5_0", state="1: DOWN")
    fleet["n2"].write("dev/nvme3", "Smartctl open device: /dev/nvme3 failed")
    fleet["n3"].set_memory_errors("ue", 0)
    shutil.rmtree(fleet["n3"].root / CONTROLLER / "dimm1")
    # Here the part is mended, and another has broken.
    fleet["n4"].set_drive(3)
    fleet["n4"].write("sys/class/nvme/nvme5/state", "dead")
    for host in NAMES[:4]:
        check_again(here, host, f"again/{host}.h5")
    assert faults(here.analyze("results.h5 --retest again")).keys() == broken - {"n4 NVMe nvme3"} | {"n4 NVMe nvme5"}


@pytest.mark.parametrize(
    ("first", "lighter"),
    [("--only host,stress", "--only host"), ("--only host", "--config gate --only host")],
)
def test_a_lighter_run_does_not_close_errors_that_a_load_brings_out(here, server, first, lighter):
    server.set_memory_errors("ue", 1)
    here.run(f"node_check_cpu {first}", code=None)
    server.set_memory_errors("ue", 0)
    for flags, verdict in ((lighter, "FAIL"), (first, "PASS")):
        here.run(f"node_check_cpu {flags} -o {verdict}.h5")
        assert here.analyze(f"results.h5 --retest {verdict}.h5")["verdict"] == verdict
    assert "with all the items of the first run" in str(here.analyze()["faults"])


def test_a_link_must_carry_all_that_is_below_it(here, fleet):
    second = ADAPTER.removesuffix("0") + "1"
    for server in fleet.values():
        server.set_port("mlx5_0", rate="200 Gb/sec")
    fleet["n1"].add_pcie_path(second)
    fleet["n1"].add_rail("mlx5_1", second)
    fleet["n1"].set_port("mlx5_1", rate="200 Gb/sec")
    for name, device in {"n1": ADAPTER, "n2": ADAPTER, "n3": SWITCH}.items():
        fleet[name].write(f"{device}/current_link_width", 8)
    assert faults(check_fleet(here)).keys() == {"n1 mlx5_0", "n3 mlx5_0"}


def test_slow_memory_on_most_hosts_is_not_taken_for_the_norm(here, fleet):
    for name in NAMES[:5]:
        fleet[name].write("dram_bandwidth", 120)
    assert check_fleet(here)["verdict"] == "INCOMPLETE"


def test_the_volumes_and_bridges_of_an_arm_guest_are_not_judged(here, fleet):
    for server in fleet.values():
        server.write("proc/cpuinfo", "Features\t: fp asimd")
        server.write("sys/class/dmi/id/sys_vendor", "Amazon EC2")
        server.write(f"{SWITCH}/current_link_width", 1)
    shutil.rmtree(fleet["n2"].root / "sys/class/nvme/nvme7")
    assert check_fleet(here)["verdict"] == "PASS"


@pytest.mark.parametrize(("minutes", "verdict"), [(3, "FAIL"), ("N/A", "FAIL"), (130, "PASS")])
def test_a_saved_output_of_mlxlink_must_also_have_counted_long_enough(here, minutes, verdict):
    for name, changes in {"bad": {"symbol": "2E-11"}, "clean": {"minutes": minutes}}.items():
        lines = ("$ mlxlink -d mlx5_0 -m -c" + MLXLINK.format(**CLEAN_LINK | changes)).splitlines()
        (here.path / name).write_text("".join(f"n1: {line}\n" for line in lines))
    assert here.analyze("bad --retest clean")["verdict"] == verdict
    assert here.analyze("clean")["verdict"] == "PASS"


def test_hosts_of_another_model_or_order_are_not_blamed(here, fleet):
    for name in ("n1", "n2"):
        fleet[name].write("sys/class/dmi/id/product_name", "Server 4U")
        fleet[name].write("sys/class/dmi/id/bios_version", "7.0")
        fleet[name].write("dram_bandwidth", 140)
        fleet[name].set_memory(MEMORY_KIB * 7 // 8)
    for name in ("n3", "n4"):
        fleet[name].set_memory(MEMORY_KIB // 2)
    report = check_fleet(here)
    assert report["verdict"] == "PASS"
    assert [subject for subject, _, _ in remarks(report)] == ["n3", "n4"]


def test_two_broken_parts_of_one_host_are_two_faults(here, fleet):
    fleet["n1"].set_drive(3, available_spare=4, critical_warning=1)
    fleet["n1"].set_memory(MEMORY_KIB * 15 // 16)
    shutil.rmtree(fleet["n2"].root / "sys/class/nvme/nvme7")
    fleet["n3"].write("dram_bandwidth", 150)
    fleet["n4"].write(f"{SWITCH}/current_link_speed", "8.0 GT/s PCIe")
    assert sorted(faults(check_fleet(here))) == ["n1", "n1 NVMe nvme3", "n2", "n3", "n4 mlx5_0"]


def test_a_fibre_is_named_with_its_far_end(here, fleet):
    fleet["n3"].set_link(symbol="3E-13")
    check_fleet(here)
    (here.path / "fabric.txt").write_text((TEST_FOLDER / "fixtures/fabric.txt").read_text().replace('"node', '"n'))
    output = text_report(here, "results.h5 fabric.txt")
    assert "n3 mlx5_0 (leaf0-1 port 3): mlxlink gives the Symbol BER as 3E-13, and the limit is 1e-14" in output


WARNINGS = {
    "governor is powersave": lambda one: one.write(
        "sys/devices/system/cpu/cpufreq/policy1/scaling_governor", "powersave"
    ),
    "iommu=pt": lambda one: one.write(f"{GPU}/iommu_group/type", "DMA-FQ"),
    "25.0 ms off": lambda one: one.set_clock(-0.025),
    "corrected memory errors since the boot: 4000": lambda one: one.set_memory_errors("ce", 4000),
    "is built for 16 GT/s x16": lambda one: [
        one.write(path, "16.0 GT/s PCIe") for path in (f"{ADAPTER}/current_link_speed", f"{ADAPTER}/../max_link_speed")
    ],
    "fatal PCIe errors since the boot": lambda one: one.set_pcie_errors(SWITCH, "fatal", 1),
    "Rx Power": lambda one: one.set_link(power=-8.1),
    "module_temperature is 74": lambda one: one.set_link(temperature=74),
}


@pytest.mark.parametrize("words", WARNINGS)
def test_what_only_costs_speed_or_may_get_worse_warns_and_passes(here, server, words):
    WARNINGS[words](server)
    report = check_alone(here)
    assert report["verdict"] == "PASS"
    ((_, _, message),) = remarks(report)
    assert words in message


def test_a_profile_can_make_a_warning_fail(here, server):
    server.set_drive(0, percentage_used=30)
    (here.path / "new.yaml").write_text("name: new\nlimits: [{test: drive_wear, max: 5, unit: '%'}]\n")
    check_alone(here)
    assert [fault["part"].split()[-1] for fault in here.analyze("results.h5 --profile new.yaml")["faults"]] == ["nvme0"]


@pytest.mark.parametrize(("kind", "verdict"), [("fatal", "FAIL"), ("correctable", "PASS")])
def test_pcie_errors_that_come_during_the_run_count(here, server, kind, verdict):
    server.set_pcie_errors(ADAPTER, kind, 2)
    counters = server.root / ADAPTER / f"aer_dev_{kind}"
    # It runs between the two readings.
    stand_in(here, "chronyc", f"sed -i s/2/5/ {counters}")
    report = check_alone(here)
    assert report["verdict"] == verdict
    assert "went from 2 to 5" in str(report["faults"] or remarks(report))


def test_a_machine_check_is_part_of_its_module_s_fault_and_fails_the_gate(here, server):
    (here.path / "log").write_text("<3>[ 88.100200] EDAC MC0: 1 UE memory read error on CPU0_A1\n")
    here.environment["KERNEL_LOG"] = "log"
    assert list(faults(check_alone(here))) == [socket.gethostname()]
    server.set_memory_errors("ue", 1)
    assert list(faults(check_alone(here))) == [f"{socket.gethostname()} DIMM CPU0_A1"]
    assert "uncorrected" in here.run("node_check_cpu --gate --skip nccl,rdma", code=1).output


def test_the_limit_of_a_link_follows_its_error_correction(here, server):
    server.set_link(effective="2E-12", fec="Standard_RS-FEC - (544,514)")
    assert check_alone(here)["verdict"] == "FAIL"


def test_what_cannot_be_read_is_said_in_one_line(here, server):
    server.write("proc/cpuinfo", "flags : fpu hypervisor")
    server.write(f"{SWITCH}/0000:12:01.0/config", pcie_config(0x1D))
    server.write(f"{SWITCH}/current_link_width", 1)
    server.write("dev/nvme4", "Smartctl open device: /dev/nvme4 failed: Permission denied")
    server.write("chronyc", "506 Cannot talk to daemon")
    server.write("mlxlink", "-E- Failed to open device")
    report = check_alone(here)
    assert (report["verdict"], remarks(report)) == ("PASS", [])
    assert "not measured: ACS, clock, drive health, optics)" in headline(here)


def test_a_file_without_these_items_is_resumed_without_them(here):
    here.run("node_check_cpu --only info,stress")
    assert "0 cases to run" in here.run("node_check_cpu --only info,stress,host,optics --resume").output


def test_this_machine_s_memory_is_measured(here):
    here.run("node_check --only host")
    report = here.analyze()
    for test in ("dram_bandwidth", "dram_latency", "host_memory"):
        assert select(report, test=test)[0]["value"] > 0
    assert select(report, test="dram_wrong_values")[0]["status"] == "PASS"
