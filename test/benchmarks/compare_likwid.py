#!/usr/bin/env python3
"""The item host's triad beside likwid-bench's, in turns, on a machine with one NUMA node.

Usage: compare_likwid.py [RUNS [KERNEL...]]
"""

import json
import re
import statistics
import subprocess
import sys
import tempfile


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def ours(scratch):
    output_of("node_check", "--only", "host", "-o", f"{scratch}/r.h5")
    results = json.loads(output_of("analyze", f"{scratch}/r.h5", "--format", "json"))["results"]
    return next(row["value"] for row in results if row["test"] == "dram_bandwidth")


def theirs(kernel, cores):
    # The same 768 MiB, and one thread for each core.
    output = output_of("likwid-bench", "-t", kernel, "-W", f"N:805MB:{cores}:1:{threads_per_core()}")
    return float(re.search(r"MByte/s:\s+([\d.]+)", output)[1]) / 1000


def threads_per_core():
    return int(re.search(r"Thread\(s\) per core:\s+(\d+)", output_of("lscpu"))[1])


def main(runs="9", *kernels):
    kernels = kernels or ("stream_mem_avx_fma", "stream_avx_fma")
    cores = int(output_of("nproc")) // threads_per_core()
    with tempfile.TemporaryDirectory() as scratch:
        rows = [[ours(scratch), *(theirs(kernel, cores) for kernel in kernels)] for _ in range(int(runs))]
    own = statistics.median(row[0] for row in rows)
    for name, figures in zip(("node_check", *kernels), zip(*rows, strict=True), strict=True):
        middle = statistics.median(figures)
        print(f"{name}: {middle:.1f} GB/s ({min(figures):.1f} to {max(figures):.1f}); ours is {own / middle:.2f}x")


if __name__ == "__main__":
    main(*sys.argv[1:])
