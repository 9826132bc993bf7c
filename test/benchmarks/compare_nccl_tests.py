#!/usr/bin/env python3
"""Runs nccl_matrix beside nccl-tests on one GPU, and prints how their wall times and figures compare.

usage: test/beds/with-mps test/benchmarks/compare_nccl_tests.py PEER_FOLDER [PART...]

The parts are defaults, agreement, windows, jobs, matrix and matrix-true.

PEER_FOLDER holds all_reduce_perf and its siblings, built with MPI=1. nccl_matrix and nccl_matrix_paired must be on the
PATH. In matrix all ranks talk over sockets. The others need NCCL 2.30 or later, and run on true nodes.
"""

import argparse
import errno
import itertools
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "system"))
from results_file import Results, read_results

PEER_PROGRAMS = {
    "allreduce": "all_reduce_perf",
    "alltoall": "alltoall_perf",
    "broadcast": "broadcast_perf",
    "reducescatter": "reduce_scatter_perf",
    "allgather": "all_gather_perf",
    "sendrecv": "sendrecv_perf",
}
MPIRUN = ["mpirun", "--oversubscribe", "--bind-to", "none"]
TRUE_NODES = ("NCCL_MULTI_RANK_GPU_ENABLE=1", "NCCL_MAX_CTAS=4")
Times = dict[tuple[str, int], float]  # (collective, bytes) -> microseconds, out of place
Launches = dict[tuple[str, int], list[float]]  # the same, from each launch


class HungError(Exception):
    """mpirun ended a launch at its deadline."""


def run(command: list[str]) -> float:
    start = time.monotonic()
    done = subprocess.run(command, capture_output=True, text=True, check=False, timeout=300)
    if done.returncode == errno.ETIMEDOUT:
        raise HungError(" ".join(command))
    if done.returncode != 0:
        sys.exit(f"{' '.join(command)} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return time.monotonic() - start


def run_peer(
    folder: Path, collective: str, shape: tuple[int, int], flags: list[str], *more: str
) -> tuple[float, Times, Times]:
    """The wall time, the first sweep and the last. Sets up what --rehearse sets up.

    -a 3 takes the slowest rank's time, as analyze does.
    """
    nodes, gpus = shape
    wrapper = f'NCCL_HOSTID=node$((OMPI_COMM_WORLD_RANK / {gpus})) exec "$@"'
    variables = ["NCCL_TESTS_DEVICE=0", "NCCL_SOCKET_IFNAME=lo", "NCCL_IB_DISABLE=1", "CUDA_DEVICE_MAX_CONNECTIONS=1"]
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch, "peer.json")
        program = [
            str(folder / PEER_PROGRAMS.get(collective, f"{collective}_perf")),
            *flags,
            "-a",
            "3",
            "-J",
            str(output),
        ]
        wall_s = run([*MPIRUN, "-np", str(nodes * gpus), "env", *variables, *more, "sh", "-c", wrapper, "sh", *program])
        rows = json.loads(output.read_text())["results"]
    times = [((collective, row["size"]), row["out_of_place"]["time"]) for row in rows]
    return wall_s, dict(reversed(times)), dict(times)


def run_ours(
    nodes: int, gpus: int, flags: list[str], *variables: str, program: str = "nccl_matrix"
) -> tuple[float, Results]:
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch, "results.h5")
        shape = ["--rehearse", f"{nodes}x{gpus}", "--nodes", str(nodes)]
        wall_s = run([*MPIRUN, "-np", str(nodes * gpus), "env", *variables, program, *shape, *flags, "-o", str(output)])
        return wall_s, read_results(output)


def slowest_times(results: Results, label: str = "") -> Times:
    times: Times = defaultdict(float)
    for row in results.samples[results.samples["series"] == 0]:
        case = results.cases[row["case"]]
        if case["label"] == label:
            key = (case["test"], int(row["bytes"]))
            times[key] = max(times[key], float(row["time_us"]))
    return times


def add_launch(launches: Launches, times: Times) -> None:
    for key, time_us in times.items():
        launches[key].append(time_us)


def median_gap(times: Times, reference: Times) -> float:
    return statistics.median(abs(time_us / reference[key] - 1) for key, time_us in times.items())


def print_profile(wall_s: float, results: Results) -> None:
    """Rank 0 takes part in every case, so its parts add up to the wall time."""
    parts: dict[str, float] = defaultdict(float)
    own = [event for event in results.events if event["rank"] == 0]
    for event in own:
        for part, seconds in event["details"].get("seconds", {}).items():
            parts[part] += seconds
    measuring_s = own[-1]["unix_time"] - own[0]["unix_time"]
    parts["starting and stopping workers, control, file"] = measuring_s - sum(parts.values())
    parts["mpirun, probe, exit"] = wall_s - measuring_s
    print(f"  outside the timed operations: {wall_s - parts['timed']:.1f} s")
    for part, seconds in sorted(parts.items(), key=lambda item: -item[1]):
        print(f"  {seconds:6.2f} s  {part}")


def compare_matrix(folder: Path, true_nodes: bool, every: int) -> None:
    flags = ["-b", "1M", "-e", "4M", "-f", "4", "-n", "5"]
    bed = TRUE_NODES if true_nodes else ("NCCL_MULTI_RANK_GPU_ENABLE=0",)
    ours_s, results = run_ours(2, 8, [*flags, "--gpus", "1,2,4,8", "--every-variant", "--in-place"], *bed)
    timed = int(results.samples["iterations"][results.samples["rank"] == 0].sum())
    print(f"nccl_matrix: {len(results.cases)} cases, {timed} timed operations, {ours_s:.1f} s")
    print_profile(ours_s, results)
    shapes = [(2, gpus) if true_nodes else (2 * gpus, 1) for gpus in (1, 2, 4, 8)]
    launches = [
        (name, shape, f"NCCL_PXN_DISABLE={pxn}") for name in PEER_PROGRAMS for shape in shapes for pxn in (0, 1)
    ]
    made = launches[::every]
    made_s = sum(run_peer(folder, name, shape, flags, pxn, *bed)[0] for name, shape, pxn in made)
    peer_s = made_s * len(launches) / len(made)
    estimate = f" (an estimate, from {len(made)} that took {made_s:.1f} s)" if every > 1 else ""
    print(f"nccl-tests: {len(launches)} launches, {peer_s:.1f} s{estimate}; ours takes 1/{peer_s / ours_s:.1f} of that")


def compare_defaults(folder: Path) -> None:
    """Six collectives on one node of eight. A rehearsal's own budget is shorter than a cluster's, so that is given."""
    sizes = ["-b", "8", "-e", "2G", "-f", "2"]

    def ours(flags: str, program: str = "nccl_matrix") -> tuple[float, Results]:
        return run_ours(1, 8, [*sizes, "--gpus", "8", *flags.split()], *TRUE_NODES, program=program)

    peer_s = sum(run_peer(folder, collective, (1, 8), sizes, *TRUE_NODES)[0] for collective in PEER_PROGRAMS)
    print(f"nccl-tests: {peer_s:.1f} s")
    long_runs = []
    for _ in range(3):
        paired = ours("--budget 0.08 --settle", "nccl_matrix_paired")[1]
        long_runs.append(slowest_times(paired, "long"))
        print(f"short and long timing in one launch differ by {median_gap(slowest_times(paired), long_runs[-1]):.2%}")
    for first, second in itertools.combinations(long_runs, 2):
        print(f"long timing in two launches differs by {median_gap(first, second):.2%}")
    reference = {key: statistics.median(times[key] for times in long_runs) for key in long_runs[0]}
    for _ in range(3):
        wall_s, results = ours("--budget 0.08 --settle")
        print(f"nccl_matrix, with its defaults: {wall_s:.1f} s, a ratio of {peer_s / wall_s:.1f}")
        print(
            f"  it differs from the median of the long launches by {median_gap(slowest_times(results), reference):.2%}"
        )
    print_profile(wall_s, results)
    equal_s = ours("-n 20 --in-place")[0]
    print(f"nccl_matrix, with equal timed work: {equal_s:.1f} s, a ratio of {peer_s / equal_s:.1f}")


def compare_agreement(folder: Path, collectives: list[str], windows: bool) -> None:
    """1 KiB, 64 KiB, 4 MiB and 256 MiB on one node of eight."""
    flags = ["-b", "1K", "-e", "256M", "-f", "64", "-n", "20", "-w", "5"]
    own = [*flags, "--gpus", "8", "--collectives", ",".join(collectives), *["--windows"] * windows]
    # nccl-tests starts a process for each collective. Its second sweep shows whether that start explains a difference.
    peer_flags = [*flags, "-N", "2", *["-R", "2"] * windows]
    ours, first, second = defaultdict(list), defaultdict(list), defaultdict(list)
    for _ in range(5):
        add_launch(ours, slowest_times(run_ours(1, 8, own, *TRUE_NODES)[1]))
        for collective in collectives:
            _, first_sweep, second_sweep = run_peer(folder, collective, (1, 8), peer_flags, *TRUE_NODES)
            add_launch(first, first_sweep)
            add_launch(second, second_sweep)
    print_comparison(8, {"ours": ours, "peer": first})
    print_comparison(8, {"ours": ours, "peer's second sweep": second})


def compare_job_traffic(folder: Path) -> None:
    """Rail-aligned allreduce on 2x8, and uneven alltoall on one node of eight. Sizes are rounded to a power of two."""
    # On one GPU, nccl-tests' split run hangs now and then. It is then launched again.
    os.environ["MPIEXEC_TIMEOUT"] = "15"
    for collective, shape, sizes, own, variables in [
        ("alltoallv", (1, 8), "-b 4M -e 256M -f 8", [], []),
        ("allreduce", (2, 8), "-b 1M -e 16M -f 16", ["--rail-aligned"], ["NCCL_TESTS_SPLIT=MOD 8"]),
    ]:
        flags = [*sizes.split(), "-n", "20", "-w", "5"]
        sides: dict[str, Launches] = {"ours": defaultdict(list), "peer": defaultdict(list)}
        pairs = 0
        for _ in range(10):
            try:
                peer = run_peer(folder, collective, shape, flags, *TRUE_NODES, *variables)[1]
            except HungError:
                print("nccl-tests hung")
                continue
            ours = run_ours(*shape, [*flags, *own, "--gpus", "8", "--collectives", collective], *TRUE_NODES)[1]
            for side, times in (("ours", slowest_times(ours)), ("peer", peer)):
                for (_name, size), time_us in times.items():
                    sides[side][collective, 1 << round(math.log2(size))].append(time_us)
            if (pairs := pairs + 1) == 5:
                break
        print_comparison(shape[0] * shape[1], sides)
    del os.environ["MPIEXEC_TIMEOUT"]


def print_comparison(ranks: int, sides: dict[str, Launches]) -> None:
    """The median and range of two sides' times, and the first median over the second."""
    first, second = sides.values()
    for key in sorted(second):
        figures = "  ".join(
            f"{name} {statistics.median(times[key]):9.2f} us ({min(times[key]):.2f}-{max(times[key]):.2f})"
            for name, times in sides.items()
        )
        ratio = statistics.median(first[key]) / statistics.median(second[key])
        print(f"{ranks} rank(s) {key[0]:<13} {key[1]:>10} B  {figures}  ratio {ratio:.3f}")


def main() -> None:
    parts = {
        "defaults": compare_defaults,
        "agreement": lambda folder: compare_agreement(folder, list(PEER_PROGRAMS), False),
        "windows": lambda folder: compare_agreement(folder, ["allreduce", "allgather"], True),
        "jobs": compare_job_traffic,
        "matrix": lambda folder: compare_matrix(folder, False, arguments.every),
        "matrix-true": lambda folder: compare_matrix(folder, True, arguments.every),
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("peer_folder", type=Path)
    parser.add_argument("parts", nargs="*", help="all by default")
    parser.add_argument(
        "--every", type=int, default=1, metavar="N", help="estimate the peer's matrix from every Nth launch"
    )
    arguments = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    for part in arguments.parts or parts:
        parts[part](arguments.peer_folder)


if __name__ == "__main__":
    main()
