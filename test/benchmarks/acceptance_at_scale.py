#!/usr/bin/env python3
"""Sets the files of a simulated acceptance against their data, and times its report.

usage: acceptance_at_scale.py [HOSTS]      after test/run; 1,024 hosts need 9 GB in TMPDIR for a moment
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import h5py

BUILD = Path(__file__).parents[2] / "build"


def data_bytes(path):
    """Of the manifest, the written rows and their texts."""
    with h5py.File(path) as file:
        events, samples = file["events"], file["samples"]
        rows = (events["kind"] != 0).sum() * events.dtype.itemsize + (
            samples["status"] != 0
        ).sum() * samples.dtype.itemsize
        return file["manifest"].nbytes + rows + events["text_length"].sum()


def analyse(folder):
    """Seconds, and peak MiB."""
    start = time.monotonic()
    command = [BUILD / "bin/analyze", folder, "--complete", "--format", "html"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) != 1:
        sys.exit("the planted faults did not fail")
    return time.monotonic() - start, usage.ru_maxrss / 1024


def main():
    hosts = sys.argv[1] if len(sys.argv) > 1 else "1024"
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([BUILD / "test/bin/simulate", "fleet", folder, hosts], check=True)
        seconds, peaks = zip(*(analyse(folder) for _ in range(3)), strict=True)
        print(f"analyze to HTML: {statistics.median(seconds):.1f} s, {max(peaks):.0f} MiB")
        for path in sorted(Path(folder).iterdir()):
            size = path.stat().st_size
            print(f"{path.name}: {size / 1e6:.0f} MB, {size / data_bytes(path):.2f} times its data")


if __name__ == "__main__":
    main()
