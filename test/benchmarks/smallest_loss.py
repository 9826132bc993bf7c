#!/usr/bin/env python3
"""How often a host is named when it is as slow as a PASS says that it could have seen.

Usage: PATH=build/bin:$PATH test/benchmarks/smallest_loss.py [FLEETS_FOR_EACH_ROW]
"""

import statistics
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "system"))
from noisy_fleets import Recipe, trial

NOISES = (0.005, 0.02, 0.04)
RECIPES = [
    *(Recipe("allreduce 2x8", hosts, noise, rounds) for hosts in (8, 64, 256) for rounds in (3, 6) for noise in NOISES),
    *(Recipe("ib_write_bw", hosts, noise, 2) for hosts in (4, 32) for noise in NOISES),
    *(Recipe(case, hosts, noise) for case in ("gemm_bf16", "allreduce 1x8") for hosts in (4, 32) for noise in NOISES),
    *(Recipe("allreduce 2x8", hosts, noise, 2, 0.9) for hosts in (2, 16) for noise in NOISES[:2]),
]

with tempfile.TemporaryDirectory() as folder:
    for recipe in RECIPES:
        trials = [trial(recipe, seed, Path(folder)) for seed in range(int(sys.argv[1]) if sys.argv[1:] else 100)]
        stated = [one for one in trials if one]
        loss = f"{statistics.median(loss for loss, _ in stated):.0%}" if stated else "none"
        print(f"{recipe}: states {loss}; named in {sum(named for _, named in stated)} of {len(stated)}", flush=True)
