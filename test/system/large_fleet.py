"""A made-up delivery of H100 hosts, 32 under each leaf, as a table and a topology."""

import random

PROFILE = """
name: Hall B
extends: h100-sxm
hardware: {rails: 8x400, oversubscription: "1:1"}
limits:
  - {test: allreduce, shape: 1x8, min: 470 GB/s, tolerance: 3%, required: true, clause: 3.1}
  - {test: allreduce, shape: 2x8, min: 460 GB/s, tolerance: 3%, required: true, clause: 3.2}
  - {test: ib_write_bw, min: 380 Gb/s, required: true, clause: 4.1}
  - {test: gemm_bf16, min: 620 TFLOPS, required: true, clause: 5.1}
"""
FLAGS = "fleet --profile hall.yaml --rails 8x400"
NETWORK_FAULTS = ["gpu0037 mlx5_2", "gpu0077 mlx5_4", "the uplinks of leaf5"]
HARDWARE_FAULTS = ["gpu0142", "gpu0200 GPU 5"]


def name(number):
    return f"gpu{number + 1:04}"


def rounds(count):
    """Two under the leaves and two across the spine."""
    steps = [step for step in (1, 16, 32, 64) if step < count]
    return [[(host, host ^ step) for host in range(count) if host < host ^ step < count] for step in steps]


def write_fleet(folder, count, faulty=False, speed=lambda _host: 1, seed=1):
    """With `faulty`, 256 hosts or more have seven faults. `speed` scales a host's collectives between nodes."""
    chance = random.Random(seed)
    slow_hosts = {36: 0.55, 76: 0.8, 141: 0.86} if faulty else {}
    slow_ports = {(36, 2): 0.25, (76, 4): 0.5} if faulty else {}

    def noisy(value):
        return f"{value * chance.gauss(1, 0.005):.1f}"

    rows = ["test,shape,hosts,from,to,device,value,unit"]
    for number, pairs in enumerate(rounds(count)):
        for a, b in pairs:
            uplinks = 0.78 if faulty and (a // 32 == 5) != (b // 32 == 5) else 1
            share = min(slow_hosts.get(a, 1), slow_hosts.get(b, 1), uplinks) * min(speed(a), speed(b))
            rows.append(f"allreduce,2x8,{name(a)} {name(b)},,,,{noisy(482 * share)},GB/s")
            for rail in range(8 if number < 2 else 0):
                rate = 392 * min(slow_ports.get((a, rail), 1), slow_ports.get((b, rail), 1))
                rows += [
                    f"ib_write_bw,,,{name(x)},{name(y)},mlx5_{rail},{noisy(rate)},Gb/s" for x, y in ((a, b), (b, a))
                ]
    for host in range(count):
        rows.append(f"allreduce,1x8,{name(host)},,,,{noisy(362 if faulty and host == 10 else 481)},GB/s")
        for gpu in range(8):
            rate = 540 if (host, gpu) == (199, 5) else 605 if 120 <= host < 124 else 668
            rows.append(f"gemm_bf16,,{name(host)},,,{gpu},{noisy(rate if faulty else 668)},TFLOPS")

    leaves = range((count + 31) // 32)
    switches = [
        f"SwitchName=leaf{leaf} Nodes={','.join(map(name, range(32 * leaf, min(count, 32 * leaf + 32))))}"
        for leaf in leaves
    ]
    switches.append(f"SwitchName=spine Switches=leaf[0-{leaves[-1]}]")
    (folder / "fleet").mkdir(parents=True, exist_ok=True)
    (folder / "fleet/results.csv").write_text("\n".join(rows) + "\n")
    (folder / "fleet/topology.conf").write_text("\n".join(switches) + "\n")
    (folder / "hall.yaml").write_text(PROFILE)
    (folder / "racks.csv").write_text(
        "host,rack\n" + "".join(f"{name(host)},R{host // 8 + 1}\n" for host in range(count))
    )
