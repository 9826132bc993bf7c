#!/usr/bin/env python3
"""Times the same cases with and without --no-evidence, alternating, on one GPU.

usage: test/beds/with-mps test/benchmarks/evidence_overhead.py
"""

from collections import defaultdict

from compare_nccl_tests import print_comparison, run_ours, slowest_times

CASE = ["--collectives", "allreduce", "-b", "8", "-e", "128M", "-f", "4096", "--budget", "0.2"]


def main() -> None:
    for ranks in (1, 2):
        with_evidence, without = defaultdict(list), defaultdict(list)
        for _ in range(7):
            for times, flags in ((with_evidence, []), (without, ["--no-evidence"])):
                for key, time_us in slowest_times(run_ours(ranks, 1, CASE + flags)[1]).items():
                    times[key].append(time_us)
        print_comparison(ranks, {"with": with_evidence, "without": without})


if __name__ == "__main__":
    main()
