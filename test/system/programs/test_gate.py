"""node_check --gate on stand-ins: one line, its own verdict, and nothing left behind."""

import json
import os
import shlex
import shutil
import signal
import socket

import pytest
from harness import HANG_S, TEST_FOLDER, has_test_hosts, query_gpus, stand_in, wait_until

HOST = socket.gethostname()


@pytest.fixture
def gate(here):
    (here.path / "tmp").mkdir()
    (here.path / "card.yaml").write_text(
        "extends: h100-sxm\nhardware: {gpus_per_node: 1}\nrequired_items: [info, health, memory, compute, stress]\n"
        "limits: [{test: gpu_memory, min: 1, unit: GiB}]\n"
    )
    here.environment |= {"FAKE_GPUS": "1", "TMPDIR": str(here.path / "tmp")}

    def run(flags, code, **variables):
        (line,) = here.run(f"node_check_cpu --gate --timeout 300 {flags}", code=code, **variables).output.splitlines()
        assert not list((here.path / "tmp").iterdir())
        return line

    return run


def test_a_healthy_host_passes_and_leaves_no_file(here, gate):
    assert gate("--profile card.yaml", 0).startswith(f"PASS {HOST}: 1 GPU passed info, health, memory, compute, host;")
    assert gate("", 0).startswith("PASS (speed not judged) ")
    assert not list(here.path.glob("*.h5*"))


@pytest.mark.parametrize(("fault", "words"), [("ecc", "ecc_uncorrected on GPU 0"), ("crash:memory", "crashed")])
def test_a_fault_fails_with_its_reason(here, gate, fault, words):
    line = gate("-o kept.h5", 1, FAULT=f"{fault}@0")
    assert line.startswith(f"FAIL {HOST}: ")
    assert words in line
    assert here.analyze("kept.h5")["verdict"] == "FAIL"


def test_what_it_did_not_measure_never_passes(here, gate):
    (here.path / "eight.yaml").write_text("extends: card.yaml\nhardware: {gpus_per_node: 8}\n")
    assert "expects 8" in gate("--profile eight.yaml", 3)
    assert "lacks these items of node_check: memory" in gate("--profile card.yaml --skip memory", 3)
    gate("-o earlier.h5", 0)
    assert "nothing was measured: unknown profile" in gate("-o earlier.h5 --profile nowhere", 3)


@pytest.mark.skipif(bool(query_gpus("uuid")), reason="this machine has a GPU")
def test_a_host_with_no_gpu_does_not_pass(here):
    assert "there is no GPU" in here.run("node_check --gate --timeout 300", code=3).output


@pytest.mark.usefixtures("gate")
def test_told_to_end_it_takes_its_processes_and_its_files_along(here):
    job = here.start("node_check_cpu --gate --timeout 300", FAULT="hang:memory@0")
    wait_until(lambda: list(here.path.glob("tmp/*/gate.h5")))
    os.kill(job.process.pid, signal.SIGTERM)
    job.finish(3).assert_nothing_left()
    assert not list((here.path / "tmp").iterdir())


def test_a_missing_driver_fails_where_there_should_be_gpus(here, gate):
    assert "should have GPUs, and shows none" in gate("--profile card.yaml", 1, FAKE_GPUS="0")
    if not has_test_hosts():
        pytest.skip("a made-up sysfs needs root")
    card = here.path / "pci/0000:18:00.0"
    card.mkdir(parents=True)
    for name, text in {"vendor": "0x10de", "device": "0x2330", "class": "0x030200"}.items():
        (card / name).write_text(text)
    script = "mount --bind pci /sys/bus/pci/devices && exec node_check_cpu --gate --timeout 300"
    assert here.run(f"unshare --mount sh -c {shlex.quote(script)}", code=1, FAKE_GPUS="0").output.startswith("FAIL")


def test_a_hung_driver_fails_before_the_deadline_of_the_whole(gate):
    assert "the GPU driver gave no answer" in gate("--timeout 5", 1, FAULT="hung_driver")


def test_so_does_a_gpu_that_hangs_under_load(gate):
    assert gate(f"--timeout {HANG_S}", 1, FAULT="hang:memory@0").startswith("FAIL")


def test_another_process_holds_back_only_what_it_could_explain(gate):
    assert "another process" in gate("--profile card.yaml", 3, OTHER_JOB="1")
    gate("--profile card.yaml", 3, OTHER_JOB="1", FAULT="crash:memory@0")
    assert "ecc_uncorrected" in gate("--profile card.yaml", 1, OTHER_JOB="1", FAULT="ecc@0")


@pytest.mark.usefixtures("gate")
def test_a_second_gate_waits_for_the_first(here):
    first = here.start("node_check_cpu --gate --timeout 300", FAULT="hang:memory@0")
    wait_until(lambda: list(here.path.glob("tmp/*/gate.h5")))
    assert "another gate" in here.run("node_check_cpu --gate --timeout 1", code=3).output
    second = here.start("node_check_cpu --gate --timeout 300")
    first.kill_everything()
    assert second.finish(0).output.startswith("PASS")


def test_prologs_that_start_together_share_one_check_and_do_not_wait_for_nvidia_smi(here):
    stand_in(here, "nvidia-smi", "trap '' TERM; exec sleep 600")
    stand_in(here, "scontrol", "echo $@ >>drained")
    variables = stand_in(here, "node_check", "echo >>checks; until [ -e go ]; do sleep 0.1; done; echo FAIL x; exit 1")
    variables |= {"SHAKEDOWN_BIN": str(here.path), "SLURMD_NODENAME": "shakedown-test"}
    jobs = [here.start(f"{TEST_FOLDER.parent}/launch/shakedown-gate --drain", **variables) for _ in range(3)]
    flock = os.path.realpath(shutil.which("flock"))

    def waiting():
        return sum(os.path.realpath(f"/proc/{pid}/exe") == flock for job in jobs for pid in job.processes())

    wait_until(lambda: (here.path / "checks").exists() and waiting() == 2)
    (here.path / "go").touch()
    assert [job.finish(1).output for job in jobs] == ["FAIL x\n"] * 3
    assert (here.path / "checks").read_text() == "\n"


@pytest.mark.parametrize("status", [0, 1, 3])
def test_node_problem_detector_gets_the_gate_s_status_and_line(here, status):
    launch = TEST_FOLDER.parent / "launch"
    (rule,) = json.loads((launch / "kubernetes/node-problem-detector.json").read_text())["rules"]
    variables = stand_in(here, "node_check", f"echo the line; exit {status}") | {"SHAKEDOWN_BIN": str(here.path)}
    command = shlex.join([str(launch / os.path.basename(rule["path"])), *rule["args"]])
    # The script's lock is named after the node, and the other tests take that of this machine.
    job = here.run(command, code=status, SLURMD_NODENAME="under-the-detector", **variables)
    assert job.output == "the line\n"
