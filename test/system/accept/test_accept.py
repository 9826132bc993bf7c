"""launch/accept, from its options to a bundle that is judged the same elsewhere."""

import gzip
import json
import os
import shutil
import signal
import socket
import tarfile

import pytest
from delivery import without_gpu
from harness import TEST_FOLDER, has_test_hosts, stand_in

ACCEPT = TEST_FOLDER.parent / "launch/accept"
pytestmark = without_gpu

# Both hosts together can never reach it.
IMPOSSIBLE = "needs_gpus: false\nlimits: [{test: allreduce, nodes: 2, min: 900, unit: GB/s}]\n"

LAST = ["interim report", "dcgm", "stress"]


def headings(job):
    return [line[3:].split(":")[0] for line in job.output.splitlines() if line.startswith("== ")]


def test_two_hosts_give_a_bundle_that_verifies_and_is_judged_the_same(here):
    if not has_test_hosts():
        pytest.skip("test hosts need root, iproute2 and network namespaces")
    (here.path / "hosts").write_bytes(b"\xef\xbb\xbfn1 slots=8\r\n# a rack\r\nn[1-2,2]")
    (here.path / "my limits.yaml").write_text(IMPOSSIBLE)
    job = here.run(f"with-hosts 2 {ACCEPT} --quick --hostfile hosts --profile 'my limits.yaml'", code=1)
    assert headings(job) == ["preflight", "topology", "node_check", "rdma_matrix", "nccl_matrix", "locate", *LAST]
    (bundle,) = here.path.glob("acceptance-2*.tar.gz")
    name = bundle.name.removesuffix(".tar.gz")
    here.run(f"sh -c 'rm -r {name} my*; mkdir away; tar xf {bundle} -C away; cd away/*; sha256sum -c MANIFEST.sha256'")

    folder = here.path / "away" / name
    for part in (
        "snapshots/hosts.h5",
        "configs/profile.yaml",
        "logs/locate.txt",
        "reports/report.zh.html",
        "reports/certificate.html",
    ):
        assert part in (folder / "MANIFEST.sha256").read_text()
    stored = json.loads((folder / "reports/report.json").read_text())
    assert json.loads(here.run(f"env -C {folder} analyze results --complete --format json", code=1).output) == stored
    assert len(here.analyze(f"{folder} --complete")["results"]) == len(stored["results"])
    packed = here.analyze(f"{bundle} --complete")
    assert (packed["verdict"], len(packed["results"]), packed["unreadable"]) == ("FAIL", len(stored["results"]), [])
    assert any("no RDMA device" in missing for missing in stored["missing"])


@pytest.mark.parametrize(("nodes", "groups"), [("1,2", [2]), ("1", [])])
def test_the_rail_aligned_stage_follows_a_matrix_that_used_the_network(here, nodes, groups):
    """The user's limit is not for its groups, and must not count them as a gap."""
    if not has_test_hosts():
        pytest.skip("test hosts need root, iproute2 and network namespaces")
    (here.path / "p.yaml").write_text("needs_gpus: false\nlimits: [{test: allreduce, min: 0.0001, unit: MB/s}]\n")
    flags = f"--backend mpi --collectives allreduce --nodes {nodes} --gpus 2 -b 4K -e 4K -n 3"
    options = f"--quick --hosts n1,n2 --gpus-per-node 2 --topology none --profile p.yaml --nccl-flags '{flags}'"
    job = here.run(f"with-hosts 2 {ACCEPT} {options} -o run", code=3)
    assert ("rail_aligned" in headings(job)) == bool(groups)
    report = here.analyze("run --complete")
    assert [len(result["groups"]) for result in report["results"] if result["variant"] == "split"] == groups
    assert not [gap for gap in report["missing"] if "allreduce" in gap or "rail_aligned" in gap]


def test_a_second_call_resumes_after_an_interruption(here):
    # The stand-in for NCCL can hang, so the stage cannot end before the signal comes.
    programs = here.path / "programs"
    programs.mkdir()
    (programs / "nccl_matrix").symlink_to(shutil.which("nccl_matrix_cpu"))
    (programs / "shakedown-accept").symlink_to(shutil.which("shakedown-accept"))
    flags = "--backend nccl --collectives allreduce,alltoall -b 4K -e 4K -n 3"
    command = f"env SHAKEDOWN_BIN=programs {ACCEPT} --quick -o run --nccl-flags '{flags}'"
    job = here.start(command, FAULT=f"hang GPU-{socket.gethostname()}-0 alltoall")
    job.wait_for("[1/2]")
    os.kill(job.process.pid, signal.SIGTERM)
    assert "The same command runs the rest" in job.finish(3).output
    job.assert_nothing_left()

    again = here.run(command, code=3).output
    assert "node_check has finished" in again
    assert "Resuming: " in again
    assert not [gap for gap in here.analyze("run")["missing"] if "has not ended" in gap]
    assert "other options (preset: quick; " in here.run(f"{ACCEPT} -o run", code=2).output


def test_a_log_cannot_change_what_has_finished(here):
    script = 'case "$*" in *node_check*) exec mpirun "$@" ;; *) echo "Finished in 1 s: every case ran" ;; esac'
    boastful = stand_in(here, "mpirun", script)
    here.run(f"{ACCEPT} --quick -o run", code=3, **boastful)
    run = here.path / "run"
    (run / "logs/node_check.txt").unlink()
    # A snapshot is a results file that never ended.
    shutil.copy(run / "snapshots/hosts.h5", run / "results/nccl_matrix.h5")

    job = here.run(f"{ACCEPT} --quick -o run", code=3, **boastful)
    assert headings(job) == [
        "node_check has finished",
        "rdma_matrix",
        "nccl_matrix",
        "dcgm has finished",
        "stress has finished",
    ]
    assert not (run / "logs/finished").exists()


def test_an_unfinished_folder_is_locked_and_is_for_the_same_hosts_only(here):
    waiting = stand_in(here, "mpirun", 'case "$*" in *--preflight*) echo waiting; sleep 600 ;; esac')
    job = here.start(f"{ACCEPT} --quick", **waiting)
    job.wait_for("waiting")
    (folder,) = here.path.glob("acceptance-*")
    assert "another accept is using" in here.run(f"{ACCEPT} --quick", code=2, **waiting).output
    os.kill(job.process.pid, signal.SIGHUP)
    job.finish(3).assert_nothing_left()

    idle = stand_in(here, "mpirun", "")
    assert f"Resuming {folder.name}" in here.run(f"{ACCEPT} --quick", code=3, **idle).output
    allocation = {"SLURM_JOB_ID": "7", "SLURM_JOB_NODELIST": "other[1-2]"}
    assert "Resuming" not in here.run(f"{ACCEPT} --quick", code=3, **idle | allocation).output


def test_a_stuck_launcher_is_ended_and_loses_no_other_stage(here):
    # Nothing real runs under so short a patience, since a busy machine can be silent for as long.
    stuck = stand_in(here, "mpirun", """case "$*" in *node_check\\ --config*) trap '' TERM; sleep 600 ;; esac""")
    job = here.run(f"{ACCEPT} --quick --patience 1 -o run", code=3, **stuck)
    job.assert_nothing_left()
    assert headings(job) == ["preflight", "node_check", "rdma_matrix", "nccl_matrix", *LAST]
    missing = here.analyze("run")["missing"]
    assert any("Not measured by node_check: accept: the launcher was silent" in gap for gap in missing)


def test_options_count_in_their_order_and_are_stored_in_a_fixed_form(here):
    (here.path / "hosts").write_text("b:8  # first\r\na slots=8\r\n", encoding="utf-16")
    flags = "--full --preset=quick --hosts c --hostfile hosts --hosts=a,d[09-10] --node-flags= --rdma-flags '-n 3'"
    refusing = stand_in(here, "mpirun", "echo 'rdma_matrix: no'; exit 2")
    here.run(f"{ACCEPT} {flags} --gpus-per-node 4 -o run", code=3, **refusing)
    run = here.path / "run"
    assert (run / "configs/accept.txt").read_text() == (
        "preset: quick\nprofile: \nhosts: c b a d09 d10\nGPUs: 4\nnode flags: \nrdma flags: -n 3\nnccl flags: \n"
    )
    assert "-np 20 --host c:4,b:4,a:4,d09:4,d10:4 " in (run / "configs/nccl_matrix.command").read_text()
    assert any(gap.endswith("Not measured by rdma_matrix: no") for gap in here.analyze("run")["missing"])
    assert (run / "logs/finished").exists()


def test_the_launch_carries_nccls_variables_and_the_users_flags_and_keeps_off_the_fabric(here):
    flags = "--quick --hosts a,b --gpus-per-node 2 --launcher-flags '--tag-output -q'"
    recording = stand_in(here, "mpirun", 'case "$*" in *rdma_matrix*) echo made >results/rdma_matrix.h5 ;; esac')
    here.run(f"{ACCEPT} {flags} -o open", code=3, NCCL_IB_TC="41", UCX_TLS="rc", SHARP_X="1", **recording)
    command = (here.path / "open/configs/nccl_matrix.command").read_text()
    for part in (
        "-x NCCL_IB_TC",
        "-x UCX_TLS",
        "-x SHARP_X",
        "-x SHAKEDOWN_MPI_INTERFACE",
        "--tag-output -q nccl_matrix",
    ):
        assert part in command
    assert "--memory gpu" in (here.path / "open/configs/rdma_gpu.command").read_text()

    job = here.run(f"{ACCEPT} --quick --hosts a,b -o hydra", code=3, **stand_in(here, "mpirun", "echo HYDRA build"))
    assert "mpirun -ppn 1 -np 2 -hosts a,b rdma_matrix" in (here.path / "hydra/configs/rdma_matrix.command").read_text()
    assert "No host answered" in job.output
    assert "No GPU was found" not in job.output


@pytest.mark.parametrize(("visible", "count"), [("-u CUDA_VISIBLE_DEVICES", 3), ("CUDA_VISIBLE_DEVICES=0,2", 2)])
def test_the_gpus_are_counted_whatever_else_the_launcher_prints(here, visible, count):
    stand_in(here, "nvidia-smi", "printf 'GPU %s\\n' 0 1 2")
    probe = f'echo 99; case "$*" in *"sh -c"*) until [ "$1" = sh ]; do shift; done; PATH={here.path}:$PATH "$@" ;; esac'
    here.run(f"env {visible} {ACCEPT} -o run", code=3, **stand_in(here, "mpirun", probe))
    assert f"GPUs: {count}\n" in (here.path / "run/configs/accept.txt").read_text()


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ("--preset slow", "valid: quick, full"),
        ("--hosts a,$(b)", "not the name of a host"),
        ("--hosts a[3-1]", "not a range of hosts"),
        ("--hostfile nowhere", "cannot open nowhere"),
        ("--profile h100", "unknown profile"),
        ("--launcher srun", "allocation"),
        ("--output", "FOLDER missing"),
    ],
)
def test_bad_usage_leaves_nothing(here, flags, complaint):
    assert complaint in here.run(f"{ACCEPT} {flags}", code=2).output
    assert not list(here.path.glob("acceptance*"))


def test_no_secret_reaches_the_bundle_and_every_setting_does(here):
    programs = here.path / "programs"
    programs.mkdir()
    (programs / "nccl_matrix").symlink_to(shutil.which("nccl_matrix_cpu"))
    (programs / "shakedown-accept").symlink_to(shutil.which("shakedown-accept"))
    (here.path / ".nccl.conf").write_text("NCCL_IB_SL=3 # PLANTED_a\nNCCL_SITE=PLANTED_b\nexport X PLANTED_c\n")
    real = {"NCCL_ALGO": "Ring", "SHARP_COLL_ENABLE_SAT": "1", "UCX_NET_DEVICES": "mlx5_7:1"}
    secrets = {name: f"PLANTED_{name}" for name in ("NCCL_API_TOKEN", "NCCL_X", "SHARP_LICENCE", "UCX_AUTH", "CUDA_Y")}
    # This mpirun repeats its flags, as one does that does not know them.
    loud = stand_in(here, "mpirun", 'case $* in *nccl_matrix*) echo "flags: $*"; esac; exec mpirun "$@"')
    flags = "--launcher-flags '-x HF_TOKEN=PLANTED_d -x NCCL_PROTO=Simple'"
    command = f"{ACCEPT} --quick -o run {flags} --nccl-flags '--backend nccl -b 4K -e 4K -n 3'"
    here.run(command, code=3, SHAKEDOWN_BIN="programs", HOME=str(here.path), **real | secrets | loud)
    with tarfile.open(here.path / "run.tar.gz") as bundle:
        files = {member.name: bundle.extractfile(member).read() for member in bundle if member.isfile()}
    # Their text may be compressed.
    for name in [name for name in files if name.endswith(".h5")]:
        files[name] += json.dumps(here.results(name).manifest).encode()
    assert [name for name, content in files.items() if b"PLANTED" in content] == []
    for setting in (b"NCCL_ALGO", b"Ring", b"NCCL_PROTO", b"NCCL_IB_SL=3", b"SHARP_COLL_ENABLE_SAT"):
        assert setting in files["run/results/nccl_matrix.h5"]
    assert any(b"UCX_NET_DEVICES=mlx5_7:1" in content for name, content in files.items() if name.endswith(".env"))
    assert b"NCCL_PROTO=Simple" in files["run/configs/nccl_matrix.command"]


def test_no_archive_is_overwritten_but_the_folder_s_own_bundle(here):
    accept = f"{ACCEPT} --quick -o hall/ --nccl-flags '--collectives allreduce'"
    (here.path / "hall.tar.gz").write_bytes(gzip.compress(b"photographs"))
    assert "would overwrite" in here.run(accept, code=2).output
    assert not (here.path / "hall").exists()
    (here.path / "hall.tar.gz").rename(here.path / "photographs.gz")
    here.run(accept, code=3)
    here.run(accept, code=3)
    earlier = (here.path / "hall.tar.gz").read_bytes()
    shutil.rmtree(here.path / "hall")
    here.run(accept, code=3)
    assert [path.read_bytes() for path in here.path.glob("hall.tar.*.gz")] == [earlier]
