#!/usr/bin/env python3
"""Times analyze on the pair results of 1,024 and of 10,240 hosts. Run test/run first.

Each host meets three partners, every figure has 2% noise, and one host in a hundred is 30% slow. It prints the
median of five runs, and checks that exactly the slow hosts fail.

Usage: analyze_scale.py [ANALYZE]
"""

import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ANALYZE = sys.argv[1] if len(sys.argv) > 1 else Path(__file__).parents[2] / "build/bin/analyze"
FLAGS = ["--profile", "h100-sxm", "--rails", "8x400"]


def pairs_of(count):
    chance = random.Random(count)
    hosts = [f"gpu{number:05}" for number in range(count)]
    slow = set(chance.sample(hosts, count // 100))
    pairs = []
    for _ in range(3):
        chance.shuffle(hosts)
        for pair in zip(hosts[::2], hosts[1::2], strict=True):
            pairs.append((pair, 485 * chance.gauss(1, 0.02) * (0.7 if slow & set(pair) else 1)))
    return pairs, slow


def write_table(pairs, folder):
    rows = [f"allreduce,2x8,{a} {b},{busbw:.2f}" for (a, b), busbw in pairs]
    (folder / "pairs.csv").write_text("\n".join(["collective,shape,hosts,busbw_gb_s", *rows]))


def write_logs(pairs, folder):
    for number, (pair, busbw) in enumerate(pairs):
        half = f"{2**34 * 1.875 / busbw / 1e3:.1f} {busbw / 1.875:.2f} {busbw:.2f} 0"
        devices = [
            f"#  Rank {rank} Group 0 Pid 1 on {pair[rank // 8]} device {rank % 8} [0x1{rank % 8}] NVIDIA H100 80GB HBM3"
            for rank in range(16)
        ]
        lines = [
            "# nThread 1 nGpus 1 minBytes 17179869184",
            *devices,
            "# size count type redop root time algbw busbw #wrong time algbw busbw #wrong",
            f"{2**34} {2**32} float sum -1 {half} {half}",
            "# Out of bounds values : 0 OK",
        ]
        (folder / f"{number}.log").write_text("\n".join(lines))


def seconds(folder, form):
    times = []
    for _ in range(5):
        start = time.monotonic()
        done = subprocess.run([ANALYZE, folder, *FLAGS, "--format", form], capture_output=True, check=False)
        times.append(time.monotonic() - start)
    return statistics.median(times), done.stdout


def main():
    for kind, write in (("one table", write_table), ("a log for each pair", write_logs)):
        taken = {}
        for count in (1024, 10240):
            pairs, slow = pairs_of(count)
            with tempfile.TemporaryDirectory() as folder:
                write(pairs, Path(folder))
                for form in ("text", "html", "json"):
                    taken[form, count], output = seconds(folder, form)
            failed = {host["name"] for host in json.loads(output)["hosts"] if host["status"] == "FAIL"}
            if failed != slow:
                sys.exit(f"of {count} hosts, these were misjudged: {sorted(failed ^ slow)}")
        for form in ("text", "html", "json"):
            few, many = taken[form, 1024], taken[form, 10240]
            print(f"{kind}, {form}: {few:.2f} s for 1,024 hosts and {many:.2f} s for 10,240, {many / few:.1f} times")


if __name__ == "__main__":
    main()
