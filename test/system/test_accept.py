"""launch/accept, from its options to a bundle that is judged the same elsewhere."""

import json
import os
import shlex
import signal

import pytest
from harness import TEST_FOLDER, has_test_hosts, query_gpus

ACCEPT = TEST_FOLDER.parent / "launch/accept"
pytestmark = pytest.mark.skipif(bool(query_gpus("uuid")), reason="these are for a machine with no GPU")

# Both hosts together can never reach it.
IMPOSSIBLE = "needs_gpus: false\nlimits: [{test: allreduce, nodes: 2, min: 900, unit: GB/s}]\n"


def test_two_hosts_give_a_bundle_that_verifies_and_is_judged_the_same(here):
    if not has_test_hosts():
        pytest.skip("test hosts need root, iproute2 and network namespaces")
    (here.path / "hosts").write_bytes(b"\xef\xbb\xbfn1 slots=8\r\n# a rack\r\nn[1-2,2]")
    (here.path / "my limits.yaml").write_text(IMPOSSIBLE)
    output = here.run(f"with-hosts 2 {ACCEPT} --quick --hostfile hosts --profile 'my limits.yaml'", code=1).output
    assert [line[3:] for line in output.splitlines() if line.startswith("== ")] == [
        "preflight",
        "node_check",
        "rdma_matrix",
        "nccl_matrix",
        "locate",
    ]
    (bundle,) = here.path.glob("acceptance-2*.tar.gz")
    name = bundle.name.removesuffix(".tar.gz")
    here.run(f"sh -c 'rm -r {name} my*; mkdir away; tar xf {bundle} -C away; cd away/*; sha256sum -c MANIFEST.sha256'")

    folder = here.path / "away" / name
    for part in ("snapshots/hosts.h5", "configs/profile.yaml", "logs/locate.txt", "reports/report.zh.html"):
        assert part in (folder / "MANIFEST.sha256").read_text()
    stored = json.loads((folder / "reports/report.json").read_text())
    assert json.loads(here.run(f"env -C {folder} analyze results --complete --format json", code=1).output) == stored
    assert len(here.analyze(f"{folder} --complete")["results"]) == len(stored["results"])
    packed = here.analyze(f"{bundle} --complete")
    assert (packed["verdict"], len(packed["results"]), packed["unreadable"]) == ("FAIL", len(stored["results"]), [])
    assert any("no RDMA device" in missing for missing in stored["missing"])


def test_a_second_call_resumes_after_an_interruption(here):
    command = f"{ACCEPT} --quick --nccl-flags '--budget 0.3 -e 16M'"
    job = here.start(command)
    job.wait_for("[1/6]")
    os.kill(job.process.pid, signal.SIGTERM)
    assert "The same command runs the rest" in job.finish(3).output
    job.assert_nothing_left()

    again = here.run(command, code=3).output
    assert "node_check has finished" in again
    assert "Resuming: " in again
    (folder,) = [path for path in here.path.glob("acceptance-*") if path.is_dir()]
    assert not [gap for gap in here.analyze(str(folder))["missing"] if "has not ended" in gap]
    assert "other options" in here.run(f"{ACCEPT} -o {folder}", code=2).output


def test_an_unfinished_folder_of_other_hosts_is_left_alone(here):
    job = here.start(f"{ACCEPT} --quick")
    job.wait_for("== preflight")
    os.kill(job.process.pid, signal.SIGTERM)
    job.finish(3)
    assert "Resuming" not in here.run(f"{ACCEPT} --quick", code=3, SLURM_JOB_NODELIST="other[1-2]").output


def test_a_stuck_launcher_is_ended_and_loses_no_other_stage(here):
    (here.path / "mpirun").write_text(
        f"""#!/bin/sh
case "$*" in *node_check\\ --config*) trap '' TERM; while :; do sleep 1; done ;; esac
PATH={shlex.quote(here.environment["PATH"])} exec mpirun "$@"
"""
    )
    (here.path / "mpirun").chmod(0o755)
    job = here.run(f"{ACCEPT} --quick --patience 4 -o run", code=3, PATH=f"{here.path}:{here.environment['PATH']}")
    job.assert_nothing_left()
    report = here.analyze("run")
    assert len(report["results"]) == 6
    assert any("Not measured by node_check: accept: the launcher was silent" in gap for gap in report["missing"])


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ("--preset slow", "quick or full"),
        ("--hosts a,$(b)", "not the name of a host"),
        ("--hosts a[3-1]", "not a range of hosts"),
        ("--hostfile nowhere", "cannot read"),
        ("--profile h100", "unknown profile"),
        ("--launcher srun", "allocation"),
        ("--output", "needs a value"),
    ],
)
def test_bad_usage_leaves_nothing(here, flags, complaint):
    assert complaint in here.run(f"{ACCEPT} {flags}", code=2).output
    assert not list(here.path.glob("acceptance*"))
