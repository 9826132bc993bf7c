"""What a person sees in a terminal, in a pipe, and while a program runs."""

import fcntl
import os
import pty
import re
import shlex
import struct
import subprocess
import termios
import unicodedata
from contextlib import suppress

import pytest
from harness import FIXTURES, MPIRUN, stand_in

CARD = f"analyze {FIXTURES}/collectives.csv {FIXTURES}/rdma.csv --profile h100-pdf --rails 4x400"
MATRIX = "nccl_matrix --backend mpi --collectives allreduce,alltoall --gpus 2 -b 1M -e 1M"


def widest(text):
    lines = re.sub(r"\x1b\[[\d;]*m", "", text).splitlines()
    return max(sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in line) for line in lines)


def in_a_terminal(command, columns, **variables):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    environment = os.environ | {"TERM": "xterm", "NO_COLOR": ""} | variables
    shown = b""
    with subprocess.Popen(shlex.split(command), stdout=theirs, env=environment), suppress(OSError):
        os.close(theirs)
        while more := os.read(ours, 65536):
            shown += more
    os.close(ours)
    return shown.decode()


@pytest.mark.parametrize("language", ["en", "zh"])
def test_the_report_fits_and_loses_no_figure(here, language):
    piped = here.run(f"{CARD} --lang {language}", code=1).output
    assert widest(piped) <= 100
    assert "\x1b" not in piped
    for columns in (40, 80, 160):
        shown = in_a_terminal(f"{CARD} --lang {language}", columns)
        assert columns - 10 < widest(shown) <= columns
        assert set(re.findall(r"\d+\.\d\d\b", piped)) <= set(re.findall(r"\d+\.\d\d\b", shown))


def test_a_name_that_is_longer_than_a_line_still_fits(here):
    (here.path / "t.csv").write_text(
        f"collective,shape,hosts,busbw_gb_s\nallreduce,2x8,{'x' * 250} {'主机' * 40},100\n"
    )
    assert widest(here.run("analyze t.csv --profile h100-pdf", code=1).output) <= 100


def test_colour_is_for_a_terminal_that_wants_it(here):
    assert "Verdict: \x1b[1;31mFAIL\x1b[0m" in in_a_terminal(CARD, 100)
    assert "\x1b" not in in_a_terminal(CARD, 100, NO_COLOR="1") + in_a_terminal(CARD, 100, TERM="dumb")
    in_a_terminal(f"{CARD} -o {here.path}/report", 60)
    assert (here.path / "report").read_text() == here.run(CARD, code=1).output


def test_a_cell_of_the_matrix_is_the_worst_of_its_results(here):
    rows = ["2x8,pxn_on,a b,480", "2x8,pxn_on,c d,212", "2x8,pxn_off,a b,240", "2x1,pxn_on,a b,48"]
    (here.path / "t.csv").write_text(
        "collective,shape,variant,hosts,busbw_gb_s\n" + "".join(f"allreduce,{row}\n" for row in rows)
    )
    report = here.run("analyze t.csv --profile h100-sxm --rails 8x400", code=1).output
    assert re.search(r"^  allreduce +48.00 +212.00 FAIL\n +limit +40.00 +440.00\n", report, re.MULTILINE)
    assert re.search(r"^    pxn_off +\d.\d\dx$", report, re.MULTILINE)


def test_a_progress_line_is_not_ok_below_its_limit(here):
    limits = "{test: allreduce, min: 90000, unit: GB/s}, {test: alltoall, min: 0.001, unit: MB/s}"
    (here.path / "p.yaml").write_text(f"needs_gpus: false\nlimits: [{limits}]\n")
    output = here.run(f"{MPIRUN} -np 2 {MATRIX} --profile p.yaml").output
    first, last = re.findall(r"^\[\d/2\].*", output, re.MULTILINE)
    assert re.search(r"allreduce .* MISS .* \[#*\.+\] [\d.]+ \w+ left$", first)
    assert "and its limit is 90000.00" in output
    assert re.search(r"alltoall .* ok .* \[#{10}\]$", last)
    assert widest(first) <= 100


def test_mpirun_s_banners_are_hidden_only_for_a_verdict(here):
    refused = here.run(f"shakedown-accept --on-nodes 2 {MATRIX} --nodes 3", code=2).output
    assert "nccl_matrix: nothing in the plan can run" in refused
    assert "-----" not in refused
    assert "non-zero exit code" in here.run("shakedown-accept --on-nodes 1 sh -c 'exit 7'", code=7).output
    assert "no-such-program" in here.run("shakedown-accept --on-nodes 1 no-such-program", code=None).output


@pytest.mark.parametrize(("code", "shown"), [(1, False), (3, False), (4, True), (139, True)])
def test_a_banner_that_states_no_code_is_judged_by_the_exit_status(here, code, shown):
    banner = f"{'-' * 74}\nPrimary job  terminated normally, but 1 process returned\n{'-' * 74}\n"
    mpirun = stand_in(here, "mpirun", f"printf 'before\n{banner}' >&2; exit {code}")
    job = here.run("shakedown-accept --on-nodes 1 true", code=code, **mpirun)
    assert job.output == "before\n" + banner * shown


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("analyze --wi", "--without"),
        ("analyze --lang ''", "en zh"),
        ("shakedown-accept --s", "--soak --storage-flags"),
        ("nccl_matrix --backend m", "mpi"),
        ("analyze res", ""),
    ],
)
def test_the_shell_completes_flags_and_their_choices(here, typed, offered):
    script = f"""
        . {FIXTURES.parents[1]}/launch/completion.bash
        COMP_WORDS=({typed}) COMP_CWORD={len(typed.split()) - 1}
        _shakedown; echo "${{COMPREPLY[@]}}"
    """
    assert here.run(f"bash -c {shlex.quote(script)}").output.strip() == offered


@pytest.mark.parametrize(
    "program",
    [
        "analyze",
        "shakedown-accept",
        "nccl_matrix",
        "rdma_matrix",
        "node_check",
        "train_scaling",
        "soak_check",
        "storage_check",
    ],
)
def test_help_fits_and_opens_with_an_example_and_the_program_s_own_flags(here, program):
    text = here.run(f"{program} --help").output
    assert widest(text) <= 100
    assert re.match(rf"Examples?:\n  .*{program}", text)
    groups = re.findall(r"^(\S.*):\n  [-A-Z]", text, re.MULTILINE)
    assert len(groups) > 2
    assert groups[0] in (f"Options of {program}", "What to judge", "What to test")
