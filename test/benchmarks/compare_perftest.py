#!/usr/bin/python3
"""Times rdma_matrix and perftest in turns, between two Soft-RoCE devices of one emulated guest.

Usage: compare_perftest.py [ROUNDS]      as root, with Debian's perftest installed and build/bin on the PATH
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

BANDWIDTHS = ["ib_write_bw", "ib_read_bw", "ib_send_bw"]
LATENCIES = ["ib_write_lat", "ib_read_lat", "ib_send_lat"]

# A bandwidth test runs for about 2.5 s in either tool. The data goes from rxe0, whose interface is rail0.
GUEST = """
peer() {
  timeout 60 $1 -d rxe1 -x 1 -F -n $3 &>/dev/null &
  until grep -q ':4853 0*:0000 0A' /proc/net/tcp; do sleep 0.1; done
  timeout 60 $1 -d rxe0 -x 1 -F -n $3 127.0.0.1 >$2.$1.log 2>/dev/null
  wait
}
ours() {
  mpirun --bind-to none --oversubscribe -np 2 rdma_matrix --rehearse 2x1 --patterns one_rail --no-evidence \\
    --host-devices softroce/0=rxe0,softroce/1=rxe1 --tests $1 --iters $3 --duration 2.5 -o /dev/ours.h5 >/dev/null
  mv /dev/ours.h5 $2.h5
}
"""


def script(rounds):
    lines = [GUEST]
    for setting, tests, count in (("plain", BANDWIDTHS + LATENCIES, 3000), ("delayed", LATENCIES, 300)):
        if setting == "delayed":
            lines.append("tc qdisc add dev rail0 root netem delay 2ms")
        for turn in range(rounds if setting == "plain" else min(rounds, 7)):
            lines += [f"peer {test} {setting}.{turn} {count}" for test in tests]
            lines.append(f"ours {','.join(tests)} {setting}.{turn} {count}")
    return "\n".join(lines)


def figures(paths):
    """By test: the value of each run that started at rxe0."""
    done = subprocess.run(["analyze", "--format", "json", *paths], capture_output=True, check=False)
    found = {}
    for result in json.loads(done.stdout)["results"]:
        if (result["hosts"] or ["softroce/0"])[0] == "softroce/0" and result["value"]:
            found.setdefault(result["test"], []).append(result["value"] * (1000 if result["unit"] == "GB/s" else 1))
    return found


def summary(values):
    return f"{statistics.median(values):.1f} ({min(values):.1f}-{max(values):.1f}, n={len(values)})"


def main():
    rounds = int(sys.argv[1]) if len(sys.argv) > 1 else 13
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run(
            [Path(__file__).resolve().parents[1] / "beds/with-softroce", "-n", "2", "bash", "-c", script(rounds)],
            cwd=folder,
            env=os.environ | {"SOFTROCE_TIMEOUT": str(150 * rounds)},
            check=True,
        )
        print("| Setting | Test | Unit | rdma_matrix | perftest | Ratio |")
        for setting in ("plain", "delayed"):
            ours = figures(folder.glob(f"{setting}.*.h5"))
            for test, theirs in figures(folder.glob(f"{setting}.*.log")).items():
                ratio = statistics.median(ours[test]) / statistics.median(theirs)
                unit = "MB/s" if test in BANDWIDTHS else "us"
                print(f"| {setting} | {test} | {unit} | {summary(ours[test])} | {summary(theirs)} | {ratio:.3f} |")


if __name__ == "__main__":
    main()
