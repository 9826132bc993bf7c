"""The templates under real Slurm, unedited, from a folder that is not theirs."""

import os
import shutil

import pytest
from delivery import CONTRACT, only, printed, statuses, use_stand_in_gpus, without_gpu
from harness import TEST_FOLDER, stand_in, with_status

TEMPLATES = TEST_FOLDER.parent / "launch/slurm"
pytestmark = pytest.mark.skipif(
    os.geteuid() != 0 or not shutil.which("apt-get"), reason="the test cluster needs root, on Debian or Ubuntu"
)

# sbatch --wait takes ten seconds to notice.
HELPERS = """
set -e
await() { until jobs=$(squeue -h) && [ -z "$jobs" ]; do sleep 0.2; done; }
"""
SMALL = "--backend mpi -b 4K -e 4K -n 3"


def in_cluster(here, script):
    # The programs must be found beside the templates, and not on the PATH.
    path = ":".join(part for part in here.environment["PATH"].split(":") if os.environ["SHAKEDOWN_BUILD"] not in part)
    (here.path / "script").write_text(HELPERS + script)
    programs = here.environment.get("SHAKEDOWN_BIN", f"{os.environ['SHAKEDOWN_BUILD']}/bin")
    job = here.start("with-slurm bash script", PATH=path, SHAKEDOWN_BIN=programs)
    job.finish(0)
    for output in sorted(here.path.glob("*.out")):
        print(output.read_text())  # Shown if the test fails.


def test_every_template_is_accepted_and_starts_its_program(here):
    names = sorted(path.stem for path in TEMPLATES.iterdir())
    assert names == ["acceptance", "collectives", "deep", "matrix", "node", "rdma", "storage", "training"]
    flags = dict.fromkeys(names, "--plan-for 2x8") | {"acceptance": "--quick", "storage": "--dry-run --directory ."}
    in_cluster(here, "".join(f"sbatch -N 2 {TEMPLATES}/{name}.sbatch {flags[name]}\nawait\n" for name in names))
    for name in names:
        (output,) = here.path.glob(f"shakedown-{name}-*.out")
        assert ("Verdict: INCOMPLETE" if name == "acceptance" else "Plan: ") in output.read_text()
    (bundle,) = here.path.glob("acceptance-*.tar.gz")
    assert "on 2 hosts" in here.analyze(bundle.name.removesuffix(".tar.gz"))["scope"]


@pytest.mark.parametrize("launcher", ["mpirun", "srun"])
def test_the_matrix_runs_sixteen_ranks_on_two_nodes(here, launcher):
    in_cluster(here, f"sbatch -N 2 {TEMPLATES}/matrix.sbatch --launcher {launcher} {SMALL}\nawait\n")
    assert "Verdict: PASS" in (here.path / "shakedown-matrix-1.out").read_text()
    hosts = here.results("nccl_matrix-1.h5").manifest["cluster"]["hosts"]
    assert [(host["name"], len(host["ranks"])) for host in hosts] == [("n1", 8), ("n2", 8)]
    assert len(with_status(here.analyze("nccl_matrix-1.h5"), "EVIDENCE")) == 8


@pytest.mark.parametrize(("own", "used"), [("", "ring"), ("SLURM_PMIX_FENCE=tree", "tree")])
def test_srun_gets_a_barrier_that_waits_and_a_job_of_its_own_nodes(here, own, used):
    search = stand_in(
        here, "srun", f'case "$*" in *--mpi*) echo $SLURM_PMIX_FENCE $SLURM_JOB_NODELIST >>{here.path}/seen ;; esac'
    )
    command = f"env {own} shakedown-accept --quick --launcher srun --hosts n2,n4 -o run"
    here.run(command, code=None, SLURM_JOB_NODELIST="n[1-4]", SLURM_JOB_ID="1", **search)
    assert f"{used} n[2,4]" in (here.path / "seen").read_text().splitlines()


def test_scancel_leaves_a_readable_file_with_the_finished_cases(here):
    in_cluster(
        here,
        f"""sbatch -N 2 {TEMPLATES}/matrix.sbatch --backend mpi -b 1K -e 4K --budget 0.5
        until grep -qs '^.2/8' shakedown-matrix-1.out; do sleep 0.1; done
        scancel 1
        await
        """,
    )
    report = here.analyze("nccl_matrix-1.h5")
    assert report["verdict"] == "INCOMPLETE"
    assert len(with_status(report, "EVIDENCE")) >= 2
    assert with_status(report, "SKIP")


@pytest.mark.parametrize("flag", ["--drain", ""])
def test_the_prolog_drains_a_faulty_node_only_when_told_to(here, flag):
    """The real gate, on stand-ins of which n2's has an ECC error."""
    (here.path / "node_check").symlink_to(shutil.which("node_check_cpu"))
    prolog = here.path / "prolog"
    prolog.write_text(f"""#!/bin/sh
        [ "$SLURMD_NODENAME" = n1 ] || export FAULT=ecc@0
        export FAKE_GPUS=1 SHAKEDOWN_BIN={here.path} PATH={os.environ["SHAKEDOWN_BUILD"]}/bin:/usr/bin
        exec {TEMPLATES.parent}/shakedown-gate {flag} --timeout 300 >>{here.path}/$SLURMD_NODENAME.out""")
    prolog.chmod(0o755)
    here.environment["CLUSTER_PROLOG"] = str(prolog)
    on_n2 = "srun -w n2 true || true" if flag else "srun -w n2 true"
    in_cluster(here, f"srun -w n1 true\n{on_n2}\nsinfo -hN -o '%N %T %E' >states")
    assert (here.path / "n1.out").read_text().startswith("PASS")
    assert (here.path / "n2.out").read_text().startswith("FAIL")
    healthy, faulty = (here.path / "states").read_text().splitlines()
    assert "drain" not in healthy
    assert ("drain" in faulty, "shakedown: FAIL n2: ecc_uncorrected" in faulty) == (bool(flag),) * 2


def submit_acceptance(here, launcher):
    here.environment["CLUSTER_NODES"] = "4"
    use_stand_in_gpus(here)
    (here.path / "p.yaml").write_text(CONTRACT)
    flags = "--profile p.yaml --nccl-flags '--backend nccl --collectives allreduce --nodes 2 -b 1M -e 1M -n 3' -o run"
    return f"sbatch -N 4 {TEMPLATES}/acceptance.sbatch --launcher {launcher} {flags}\n"


@without_gpu
@pytest.mark.parametrize("launcher", ["mpirun", "srun"])
def test_a_host_is_failed_left_out_and_accepted_in_another_allocation(here, launcher):
    (here.path / "n4.env").write_text("FAKE_GPUS=0")
    in_cluster(here, submit_acceptance(here, launcher) + "await\n")
    assert statuses(here) == only("n4", "FAIL")
    first = (here.path / "shakedown-acceptance-1.out").read_text()
    in_cluster(here, f"{printed(first, 'To drain what failed: ')}\n{printed(first, 'To accept the rest: ')}\n")
    assert here.analyze("run.tar.gz --complete")["verdict"] == "PASS"

    (here.path / "n4.env").unlink()
    retest = printed(first, "After a repair: ")
    assert retest.startswith("sbatch -N 3 -w 'n[1-2,4]' ")
    in_cluster(here, f"{retest}\nawait\n")
    assert "4 of 4 hosts accepted" in (here.path / "shakedown-acceptance-1.out").read_text()
    assert here.analyze("run.tar.gz --complete")["verdict"] == "PASS"


@without_gpu
@pytest.mark.parametrize("launcher", ["mpirun", "srun"])
def test_a_node_that_dies_in_an_allocation_costs_only_itself(here, launcher):
    # mpirun does not notice, and would be given ten minutes.
    submit = submit_acceptance(here, f"{launcher} --patience 40")
    death = 'kill -KILL "$(cat "${SLURM_CONF%/*}/n3/slurmd.pid")"; exit 1'
    (here.path / "n3.env").write_text(f'case "$*" in *--preflight*) {death} ;; esac')
    in_cluster(here, submit + "until grep -qs Verdict *.out; do sleep 0.2; done\n")
    assert statuses(here) == only("n3", "FAIL")
