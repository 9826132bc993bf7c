#!/usr/bin/env python3
"""storage_check beside fio with the same settings, in turns. Usage: compare_fio.py DIRECTORY [SIZE [RUNS]]"""

import json
import os
import statistics
import subprocess
import sys
import tempfile


def output_of(command):
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def ours(directory, size, scratch):
    flags = f"--only alone --size {size} --files 1 --duration 2 -o {scratch}/r.h5".split()
    subprocess.run(["storage_check", "--directory", directory, *flags], capture_output=True, check=True)
    return {
        row["test"]: row["value"] for row in output_of(["analyze", f"{scratch}/r.h5", "--format", "json"])["results"]
    }


def theirs(directory, size):
    tests = {
        "checkpoint_write": "--rw=write --bs=1M --end_fsync=1",
        "checkpoint_read": "--rw=read --bs=1M",
        "stream_read": "--rw=read --bs=128K",
        "random_read": "--rw=randread --bs=4K --time_based --runtime=2",
    }
    figures = {}
    with tempfile.TemporaryDirectory(dir=directory) as folder:
        for test, flags in tests.items():
            shared = f"fio --name=a --ioengine=io_uring --direct=1 --iodepth=32 --size={size} --output-format=json"
            # Without this, the start of its buffer stays in small pages.
            shared += " --iomem_align=2m"
            job = output_of([*shared.split(), f"--directory={folder}", *flags.split()])["jobs"][0]
            side = job["write" if "write" in test else "read"]
            figures[test] = side["iops"] if test == "random_read" else side["bw_bytes"] / 1e9
    return figures


def main(directory, size="2G", runs="5"):
    # storage_check's buffers are huge pages, so fio's are made so too.
    os.environ["GLIBC_TUNABLES"] = "glibc.malloc.hugetlb=1"
    with tempfile.TemporaryDirectory() as scratch:
        pairs = [(ours(directory, size, scratch), theirs(directory, size)) for _ in range(int(runs))]
    for test in pairs[0][1]:
        sides = [sorted(pair[side][test] for pair in pairs) for side in (0, 1)]
        own, peer = (f"{statistics.median(side):.4g} ({side[0]:.4g} to {side[-1]:.4g})" for side in sides)
        print(f"{test}: {own}, fio {peer}: {statistics.median(sides[0]) / statistics.median(sides[1]):.2f}x")


if __name__ == "__main__":
    main(*sys.argv[1:])
