"""A check or a collective with a part left out does not compile."""

import json
import os
import re
import shlex
import subprocess
from pathlib import Path

WHOLES = {
    "Check": {
        "name": '"nothing"',
        "metrics": "built_in_metrics",
        "obstacle": "without_a_gpu",
        "plan": "plan_nothing",
        "measure": "measure_nothing",
    },
    "CollectiveTraits": {
        "name": '"nothing"',
        "call": "Call::exchange",
        "sends": "CollectiveTraits::Blocks::one",
        "receives": "CollectiveTraits::Blocks::one",
        "source": "source_of",
        "bus_factor": "factor_of",
        "best_gain": "share_of",
        "healthy_share": "share_of",
        "ring_passes": "0",
    },
}
PREAMBLE = [
    '#include "lib/runner/check.h"',
    "using namespace shakedown;",
    "void plan_nothing(CheckPlanner&);",
    "void measure_nothing(const CheckJob&);",
    "int source_of(int, int);",
    "double factor_of(int);",
    "double share_of(const Shape&);",
]


def compiler_and_flags():
    """Those that bench/example is built with."""
    commands = json.loads((Path(os.environ["SHAKEDOWN_BUILD"]) / "compile_commands.json").read_text())
    entry = next(entry for entry in commands if entry["file"].endswith("bench/example/main.cpp"))
    words = shlex.split(entry["command"])
    return words[: words.index("-o")]


def test_whole_ones_compile_and_each_with_a_part_left_out_does_not(tmp_path):
    lines = list(PREAMBLE)
    faulty = set()
    for kind, parts in WHOLES.items():
        for left_out in (None, *parts):
            members = ", ".join(f".{name} = {value}" for name, value in parts.items() if name != left_out)
            lines.append(f"{kind} make_{len(lines)}() {{ return {{{members}}}; }}")
            if left_out:
                faulty.add(lines[-1])
    source = tmp_path / "omissions.cpp"
    source.write_text("\n".join(lines) + "\n")
    said = subprocess.run(
        [*compiler_and_flags(), "-fsyntax-only", source], capture_output=True, text=True, check=False
    ).stderr
    # An error inside a template is reported in its header, and then traced to our line.
    blamed = {lines[int(number) - 1] for number in re.findall(r"omissions\.cpp:(\d+):\d+:", said)}
    assert blamed == faulty, said
