"""A made-up server: its /sys and /proc, and what smartctl, chronyc and mlxlink say on it.

It has one GPU and one rail under one PCIe switch, two memory modules, and eight drives.
"""

import json
import struct

from harness import stand_in

SWITCH = "sys/devices/pci0000:10/0000:10:01.0/0000:11:00.0"
ADAPTER = f"{SWITCH}/0000:12:01.0/0000:14:00.0"
GPU = f"{SWITCH}/0000:12:00.0/ffff:00:00.0"
CONTROLLER = "sys/devices/system/edac/mc/mc0"
MEMORY_KIB = 2_113_400_000

MLXLINK = """
Operational Info
----------------
State                              : \x1b[32mActive\x1b[0m
Speed                              : IB-NDR
FEC                                : {fec}

Troubleshooting Info
--------------------
Status Opcode                      : 0
Recommendation                     : No issue was observed

Module Info
-----------
Temperature [C]                    : {temperature} [-5..80]
Rx Power Current [dBm]             : 1.2,{power},-40,1.4 [-8.5..5]
Tx Power Current [dBm]             : 0.9,1.1,-40,1.0 [-6.5..5]

Physical Counters and BER Info
------------------------------
Time Since Last Clear [Min]        : {minutes}
Symbol BER                         : {symbol}
Effective Physical BER             : {effective}
Raw Physical BER                   : 3E-8
"""
CLEAN_LINK = {
    "fec": "Ethernet_Consortium_LL_50G_RS_FEC_PLR -(272,257+1)",
    "temperature": 51,
    "power": 1.3,
    "minutes": 900.5,
    "symbol": "15E-255",
    "effective": "15E-255",
}


def pcie_config(acs_control):
    """Two extended capabilities, of which ACS is the second."""
    config = bytearray(4096)
    struct.pack_into("<I", config, 0x100, 0x148 << 20 | 0x10001)
    struct.pack_into("<IHH", config, 0x148, 0x1000D, 0x1F, acs_control)
    return bytes(config)


class Server:
    def __init__(self, root):
        self.root = root
        self.write("proc/cpuinfo", "microcode\t: 0x2b000590\nflags\t\t: fpu avx\n")
        self.write("sys/class/dmi/id/product_name", "Server 8U")
        self.write("sys/class/dmi/id/bios_version", "2.4.1")
        self.write("sys/devices/system/cpu/cpufreq/policy0/scaling_governor", "performance")
        self.set_memory(MEMORY_KIB)
        for kind in ("ue", "ce"):
            self.set_memory_errors(kind, 0)
        for device in (ADAPTER, GPU):
            self.add_pcie_path(device)
        self.add_rail()
        for drive in range(8):
            self.write(f"sys/class/nvme/nvme{drive}/transport", "pcie")
            self.set_drive(drive)
        self.set_clock(0.000012)
        self.set_link()

    def write(self, path, content):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_bytes(content if isinstance(content, bytes) else f"{content}\n".encode())

    def link(self, path, target):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).symlink_to(self.root / target)

    def add_pcie_path(self, device):
        self.link(f"sys/bus/pci/devices/{device.rpartition('/')[2]}", device)
        self.write(f"{device}/iommu_group/type", "identity")
        while not device.endswith("pci0000:10"):
            self.write(f"{device}/vendor", "0x1000")
            self.write(f"{device}/config", pcie_config(0))
            for which in ("current", "max"):
                self.write(f"{device}/{which}_link_speed", "32.0 GT/s PCIe")
                self.write(f"{device}/{which}_link_width", 16)
            for kind in ("correctable", "nonfatal", "fatal"):
                self.set_pcie_errors(device, kind, 0)
            device = device.rpartition("/")[0]

    def add_rail(self, name="mlx5_0", device=ADAPTER):
        self.link(f"sys/class/infiniband/{name}/device", device)
        self.set_port(name, state="4: ACTIVE", phys_state="5: LinkUp", link_layer="InfiniBand", rate="400 Gb/sec")

    def set_port(self, name, **files):
        for file, value in files.items():
            self.write(f"sys/class/infiniband/{name}/ports/1/{file}", value)

    def set_memory(self, kib):
        self.write("proc/meminfo", f"MemTotal:       {kib} kB")

    def set_memory_errors(self, kind, count):
        self.write(f"{CONTROLLER}/{kind}_count", count)
        for module, own in enumerate((0, count)):
            self.write(f"{CONTROLLER}/dimm{module}/dimm_label", f"CPU0_A{module}")
            self.write(f"{CONTROLLER}/dimm{module}/dimm_{kind}_count", own)

    def set_pcie_errors(self, device, kind, count):
        total = "COR" if kind == "correctable" else kind.upper()
        self.write(f"{device}/aer_dev_{kind}", f"RxErr {count}\nBadTLP 0\nTOTAL_ERR_{total} {count}")

    def set_drive(self, number, **changes):
        log = {"critical_warning": 0, "available_spare": 100, "available_spare_threshold": 10, "percentage_used": 2}
        self.write(f"dev/nvme{number}", json.dumps({"nvme_smart_health_information_log": log | changes}))

    def set_clock(self, offset_s):
        self.write("chronyc", f"0A000001,10.0.0.1,3,1767225600.1,{offset_s:.9f},0,0,1.2,0,0.1,0.001,0.001,64.2,Normal")

    def set_link(self, **changes):
        self.write("mlxlink", MLXLINK.format(**CLEAN_LINK | changes))


def made_up_servers(here, names):
    """By name. node_check_cpu then sees each one's tree and tools on the host of that name."""
    own = f"{here.path}/roots/$(hostname)"
    stand_in(here, "smartctl", f"cat {own}$3")
    stand_in(here, "chronyc", f"cat {own}/chronyc")
    here.environment |= stand_in(here, "mlxlink", f"cat {own}/mlxlink")
    here.environment |= {"FAKE_ROOTS": f"{here.path}/roots", "FAKE_GPUS": "1"}
    return {name: Server(here.path / "roots" / name) for name in names}
