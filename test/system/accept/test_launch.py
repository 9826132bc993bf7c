"""Launches that must be refused: at once, with one message, and without touching earlier results."""

import socket

import pytest
from harness import MPIRUN, has_test_hosts, on_hosts, subjects

TINY = "--backend mpi -b 1K -e 1K --collectives allreduce"


def assert_refused(here, command, message, **variables):
    (here.path / "results.h5").write_text("earlier")
    job = here.run(command, code=2, **variables)
    assert job.output.count("nccl_matrix: ") == 1, job.output
    assert message in job.output
    assert [path.name for path in here.path.glob("results*")] == ["results.h5"]
    assert (here.path / "results.h5").read_text() == "earlier"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--colectives allreduce", "did you mean '--collectives'?"),
        ("-b lots", "'lots' is not a size"),
        ("--config sweep.yaml", "sweep.yaml:2: unknown key 'node'"),
        (f"{TINY} --profile h100", "unknown profile 'h100'"),
        (f"{TINY} -o missing/results.h5", "No such file or directory"),
        (f"{TINY} --rehearse 2x8", "needs 16 ranks"),
        (f"{TINY} --nodes 3", "nothing in the plan can run"),
        (f"{TINY} --resume", "results.h5: cannot open it"),
    ],
)
def test_bad_usage(here, flags, message):
    (here.path / "sweep.yaml").write_text("backend: mpi\nnode: 2\n")
    assert_refused(here, f"{MPIRUN} -np 4 nccl_matrix {flags}", message)


def test_the_mpi_backend_is_never_chosen_silently(here):
    assert_refused(here, f"{MPIRUN} -np 2 nccl_matrix", "pass --backend mpi", CUDA_VISIBLE_DEVICES="")


@pytest.mark.parametrize("variable", ["PMI_SIZE", "SLURM_STEP_NUM_TASKS"])
def test_singleton_mpi(here, variable):
    assert_refused(here, f"nccl_matrix {TINY}", f"16 tasks ({variable}), but the MPI world has 1", **{variable: "16"})


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"FAKE_GPUS_n2": "1"}, "host n2 has 2 ranks but shows 1 GPU"),
        ({"FAKE_NCCL_n2": "2.21.5"}, "2.28.9 on host n1, 2.21.5 on host n2"),
    ],
)
def test_hosts_that_do_not_fit(here, variables, message):
    assert_refused(here, on_hosts(2, 2, "nccl_matrix_cpu"), message, **variables)


def test_a_full_disk(here):
    if not has_test_hosts():
        pytest.skip("mounting a small disk needs root")
    (here.path / "small").mkdir()
    for size in ("200k", "8k"):  # too small for the rows, and for the manifest
        script = (
            f"mount -t tmpfs -o size={size} tmpfs small && echo old >small/r.h5; "
            f"{MPIRUN} -np 4 nccl_matrix {TINY} -o small/r.h5; echo exit=$? left=$(cat small/*)"
        )
        output = here.run(f"unshare --mount sh -c '{script}'").output
        assert output.count("No space left on device") == 1, output
        assert "exit=2 left=old\n" in output


def test_a_second_job_cannot_take_the_file_of_a_running_one(here):
    running = here.start("nccl_matrix_cpu -b 1K -e 1K --timeout 86400", FAULT=f"hang GPU-{socket.gethostname()}-0")
    running.wait_for("Plan:")
    assert "another job is writing" in here.run(f"nccl_matrix {TINY}", code=2).output
    assert here.analyze()["verdict"] == "INCOMPLETE"


def test_of_a_hundred_runs_started_together_none_loses_its_results(here):
    finished = []
    for wave in range(10):
        jobs = {n: here.start(f"nccl_matrix {TINY} -n {n}") for n in range(10 * wave + 1, 10 * wave + 11)}
        for n, job in jobs.items():
            if job.finish().process.returncode == 0:
                finished.append(n)
            else:
                assert (job.process.returncode, "another job is writing" in job.output) == (2, True), job.output
    reports = [here.analyze(path.name) for path in here.path.glob("results*.h5")]
    assert {report["verdict"] for report in reports} == {"PASS"}
    assert sorted(int(report["inputs"][0]["command"].split()[-1]) for report in reports) == finished
    assert not list(here.path.glob("*.lock"))


def test_preflight_compares_the_hosts_and_measures_nothing(here):
    differing = (
        "sh -c 'test $(hostname) = n3 && export NCCL_IB_HCA=mlx5_1; exec nccl_matrix --backend mpi --preflight -o p.h5'"
    )
    assert "on n3, NCCL_IB_HCA is mlx5_1, and absent on 2 other hosts" in here.run(on_hosts(3, 1, differing)).output
    report = here.analyze("p.h5")
    assert report["verdict"] == "INCOMPLETE"
    assert subjects(report, "environment_differs") == ["n3"]
    here.run("nccl_matrix --backend mpi --preflight")
    assert not (here.path / "results.h5").exists()
