"""node_check --gate on stand-ins: one line, its own verdict, and nothing left behind."""

import os
import signal
import socket

import pytest
from harness import query_gpus, wait_until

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
        (line,) = here.run(f"node_check_cpu --gate {flags}", code=code, **variables).output.splitlines()
        assert not list((here.path / "tmp").iterdir())
        return line

    return run


def test_a_healthy_host_passes_and_leaves_no_file(here, gate):
    assert gate("--profile card.yaml", 0) == f"PASS {HOST}: 1 GPU passed info, health, memory, compute"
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
    assert "there is no GPU" in here.run("node_check --gate", code=3).output


@pytest.mark.usefixtures("gate")
def test_told_to_end_it_takes_its_processes_and_its_files_along(here):
    job = here.start("node_check_cpu --gate", FAULT="hang:memory@0")
    wait_until(lambda: list(here.path.glob("tmp/*/gate.h5")))
    os.kill(job.process.pid, signal.SIGTERM)
    job.finish(3).assert_nothing_left()
    assert not list((here.path / "tmp").iterdir())
