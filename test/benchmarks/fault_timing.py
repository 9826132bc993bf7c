#!/usr/bin/python3 -B
"""How soon faults are named, and what --locate makes of links at full speed. Needs root and a quiet machine.

usage: test/benchmarks/fault_timing.py     after test/run. Exits with 1 if a figure misses its mark
"""

import os
import signal
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "test/system"))
os.environ["PATH"] = f"{ROOT}/build/bin:{os.environ['PATH']}"

from harness import Workspace, on_hosts, suspects, throttled  # noqa: E402

TIMEOUT_S = 4
MATRIX = "nccl_matrix --backend mpi"
PACED = f"{MATRIX} -b 32K -e 32K -n 6 --nodes 2 --gpus all --timeout {TIMEOUT_S}"


def start_paced(here, before=""):
    job = here.start(on_hosts(2, 2, PACED, before), HOSTS_SLOW=throttled(2, "4mbit"))
    job.wait_for("] allreduce")
    return job


def stopped_rank(here, rank):
    job = start_paced(here)
    os.kill(job.supervisor(rank), signal.SIGSTOP)
    began = time.monotonic()
    said = job.finish(1).output.count("stopped answering")
    took = time.monotonic() - began
    return f"job ended in {took:.1f} s, said {said} time(s)", took < TIMEOUT_S + 10 and said == 1


def lost_host(here, host):
    os.mkfifo(here.path / "cut")
    job = start_paced(here, before=f"(cat cut; on-host {host} ip link set eth0 down) & true")
    (here.path / "cut").write_text("")
    began = time.monotonic()
    job.wait_for(f"(host {host}) stopped answering")
    named = time.monotonic() - began
    job.finish()
    ended = time.monotonic() - began
    return f"named in {named:.1f} s, job ended in {ended:.1f} s", named < TIMEOUT_S + 10 and ended < named + 30


def throttled_link(here, mbit_s):
    broadcast = f"{MATRIX} --collectives broadcast --nodes 2 -b 4M -e 4M -n 8"
    here.run(on_hosts(2, 1, broadcast), HOSTS_SLOW=f"n2={mbit_s}mbit")
    measured = here.analyze()["results"][0]["value"] * 8000
    return f"{measured:.1f} Mbit/s", abs(measured / mbit_s - 1) < 0.15


def one_slow_of_eight(here, host):
    here.run(on_hosts(8, 1, f"{MATRIX} --locate"), HOSTS_SLOW=f"{host}=100mbit")
    found = suspects(here.analyze())
    return f"suspects {found}", found == [("suspect_host", host)]


def healthy_eight(here, _run):
    here.run(on_hosts(8, 1, f"{MATRIX} --locate"))
    report = here.analyze()
    findings = [finding["kind"] for finding in report["findings"]]
    return f"{report['verdict']}, findings {findings}", report["verdict"] == "PASS" and not suspects(report)


def main() -> int:
    missed = 0
    for measure, arguments in (
        (stopped_rank, [3, 0]),
        (lost_host, ["n2"]),
        (throttled_link, [100]),
        (one_slow_of_eight, ["n6"]),
        (healthy_eight, range(5)),
    ):
        for argument in arguments:
            with tempfile.TemporaryDirectory() as folder:
                here = Workspace(Path(folder))
                try:
                    figures, met = measure(here, argument)
                finally:
                    here.end_all()
            print(f"{'ok' if met else 'MISSED':6} {measure.__name__} {argument}: {figures}", flush=True)
            missed += not met
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
