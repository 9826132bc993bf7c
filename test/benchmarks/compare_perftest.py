#!/usr/bin/python3
"""Times rdma_matrix and perftest in turns, between two Soft-RoCE devices of one emulated guest.

Run it as root, with Debian's perftest installed and build/bin on the PATH
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
from pathlib import Path

BANDWIDTHS = ["ib_write_bw", "ib_read_bw", "ib_send_bw"]
LATENCIES = ["ib_write_lat", "ib_read_lat", "ib_send_lat"]
# The counted guest has one processor, so only tests whose far end is idle mean anything there.
ONE_SIDED = ["ib_write_bw", "ib_read_bw", "ib_read_lat"]

GUEST = """
peer() {
  timeout 60 $1 -d rxe$((1 - $4)) -x 1 -F -n $3 &>/dev/null &
  until grep -q ':4853 0*:0000 0A' /proc/net/tcp; do sleep 0.1; done
  timeout 60 $1 -d rxe$4 -x 1 -F -n $3 127.0.0.1 >$2.$1.$4.log 2>/dev/null
  wait
}
ours() {
  mpirun --bind-to none --oversubscribe -np 2 rdma_matrix --rehearse 2x1 --patterns one_rail --no-evidence \\
    --host-devices softroce/0=rxe0,softroce/1=rxe1 --tests $1 --iters $3 --duration 2 -o /dev/ours.h5 >/dev/null
  mv /dev/ours.h5 $2.$1.h5
}
"""


def turn(tests, name, count):
    """The guest's speed drifts, so our two directions run between the peer's two. 2000 messages take about 2 s."""
    forth, back = ([f"peer {test} {name} {count} {client}" for test in tests] for client in (0, 1))
    return [*forth, f"ours {','.join(tests)} {name} {count}", *back]


def script(rounds, counted):
    lines = [GUEST]
    if counted:
        for number in range(rounds):
            lines += turn(ONE_SIDED, f"counted.{number}", 2000)
        return "\n".join(lines)
    for number in range(rounds):
        lines += turn(BANDWIDTHS, f"plain.{number}", 2000) + turn(LATENCIES, f"plain.{number}", 2000)
    lines.append("tc qdisc add dev rail0 root netem delay 2ms")
    for number in range(rounds):
        lines += turn(LATENCIES, f"delayed.{number}", 300)
    return "\n".join(lines)


def figures(paths):
    """Every value of each test."""
    done = subprocess.run(["analyze", "--format", "json", *paths], capture_output=True, check=False)
    found = {}
    for result in json.loads(done.stdout)["results"]:
        if result["value"]:
            found.setdefault(result["test"], []).append(result["value"] * (1000 if result["unit"] == "GB/s" else 1))
    return found


def summary(values):
    return f"{statistics.median(values):.1f} ({min(values):.1f}-{max(values):.1f}, n={len(values)})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rounds", type=int, nargs="?", default=30)
    parser.add_argument("--counted", action="store_true", help="time by the guest's instructions, free of noise")
    asked = parser.parse_args()
    bed = Path(__file__).resolve().parents[1] / "beds/with-softroce"
    settings = {"SOFTROCE_TIMEOUT": str(300 * asked.rounds + 200), "SOFTROCE_COUNTED": "1" if asked.counted else ""}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run(
            [bed, "-n", "2", "bash", "-c", script(asked.rounds, asked.counted)],
            cwd=folder,
            env=os.environ | settings,
            check=True,
        )
        print("| Setting | Test | Unit | rdma_matrix | perftest | Ratio of medians | Of the best |")
        for setting in ["counted"] if asked.counted else ["plain", "delayed"]:
            ours = figures(folder.glob(f"{setting}.*.h5"))
            for test, theirs in figures(folder.glob(f"{setting}.*.log")).items():
                ratio = statistics.median(ours[test]) / statistics.median(theirs)
                unit, best = ("MB/s", max) if test in BANDWIDTHS else ("us", min)
                cells = [setting, test, unit, summary(ours[test]), summary(theirs)]
                print(f"| {' | '.join(cells)} | {ratio:.3f} | {best(ours[test]) / best(theirs):.3f} |")


if __name__ == "__main__":
    main()
