"""Each folder of sources compiles alone. A release build joins folders into one unit, which hides a missing #include
that breaks the presets `dev` and `sanitize`."""

import itertools
import json
import os
import re
import shlex
import subprocess
from pathlib import Path


def later_folders():
    """For each folder that follows another in a unit: its name, the unit's compiler and flags, and its #includes."""
    for unit in json.loads((Path(os.environ["SHAKEDOWN_BUILD"]) / "compile_commands.json").read_text()):
        if "UnifiedSource" not in unit["file"]:
            continue
        words = shlex.split(unit["command"])
        sources = re.findall(r'^#include "(.*)"', Path(unit["file"]).read_text(), re.MULTILINE)
        for folder, own in itertools.islice(itertools.groupby(sources, os.path.dirname), 1, None):
            yield folder, words[: words.index("-o")], "".join(f'#include "{source}"\n' for source in own)


def test_each_folder_compiles_alone():
    errors = {}
    for folder, compiler, text in later_folders():
        command = [*compiler, "-fsyntax-only", "-x", "c++", "-"]
        done = subprocess.run(command, input=text, text=True, capture_output=True, check=False)
        if done.returncode:
            errors[folder] = done.stderr
    assert not errors, "\n".join(errors.values())
