"""A contract drives the plan, and each kind of clause can pass and can fail."""

import re

import pytest
from delivery import ACCEPT
from harness import MPIRUN, TEST_FOLDER, select

MANUAL = (TEST_FOLDER.parent / "docs/profiles.md").read_text()
SHEET = re.search(r"```yaml\n(name: Hall B.*?)```", MANUAL, re.DOTALL)[1]


@pytest.fixture
def plan(here):
    (here.path / "hall-b.yaml").write_text(SHEET)
    return lambda flags, code=0: here.run(f"{ACCEPT} --profile hall-b.yaml --dry-run {flags}", code=code).output


def test_every_clause_of_the_manual_s_sheet_has_a_stage_and_a_time(plan):
    output = plan("--hosts gpu[01-64] --directory /scratch")
    placed = re.findall(r"^  clause ([\d.]+), .*: \w+, about \d", output, re.MULTILINE)
    assert placed == re.findall(r"required: true, clause: ([\d.]+)", SHEET)
    for part in ("clause 8.1, ", "clause 9.1, ", "--nodes 1,2,32,all", "soak_check --duration 86400s"):
        assert part in output


@pytest.mark.parametrize(
    ("flags", "need"),
    [
        ("--hosts gpu[01-64]", "Say where with --directory"),
        ("--hosts gpu[01-16] --directory .", "32 hosts, and there are 16"),
        ("--hosts gpu[01-64] --directory . --soak 1h", "--soak 86400s"),
        ("--hosts gpu[01-64] --directory . --topology none", "--topology"),
        ("--hosts gpu[01-64] --directory . --gpus-per-node 4", "8 GPUs on each host"),
        ("--hosts gpu[01-64] --directory . --nccl-flags '--collectives allreduce'", "--nccl-flags"),
    ],
)
def test_a_clause_that_cannot_be_run_is_refused_with_what_it_needs(plan, flags, need):
    assert need in plan(flags, code=2)


def test_a_misspelt_test_of_another_stage_is_refused(here):
    (here.path / "p.yaml").write_text("limits: [{test: checkpont_write, program: storage_check, min: 8 GB/s}]")
    assert "did you mean 'checkpoint_write'" in here.run(f"{ACCEPT} --profile p.yaml", code=2).output


def test_the_time_for_storage_stops_growing_with_the_fleet(here):
    def estimate(hosts):
        output = here.run(f"storage_check --directory . --only alone --plan-for {hosts}x1").output
        return float(re.search(r"estimated time ([\d.]+) min", output)[1])

    assert estimate(960) < 1.2 * estimate(96)


def test_a_mean_of_runs_is_one_result(here):
    (here.path / "p.yaml").write_text("needs_gpus: false\nlimits: [{test: allreduce, min: 1e-9 GB/s, runs: 3}]")
    flags = "--collectives allreduce --gpus 2 -b 4K -e 4K -n 3 --profile p.yaml"
    here.run(f"{MPIRUN} -np 2 nccl_matrix --backend mpi {flags}")
    assert len(here.results().events_of("completed")) == 2 * 3
    report = here.analyze()
    (result,) = select(report, test="allreduce")
    assert (report["verdict"], len(result["groups"])) == ("PASS", 1)
    assert "the mean of 3 runs" in here.run("analyze results.h5 --full").output


@pytest.mark.parametrize(
    ("leaf", "spine", "verdict"),
    [(471, 430, "PASS"), (469, 430, "FAIL"), (471, 399, "FAIL"), (None, 430, "INCOMPLETE")],
)
def test_a_limit_can_depend_on_the_path(here, leaf, spine, verdict):
    (here.path / "topology.conf").write_text(
        "SwitchName=a Nodes=n[1-2]\nSwitchName=b Nodes=n[3-4]\nSwitchName=top Switches=a,b\n"
    )
    (here.path / "p.yaml").write_text("""
        limits:
          - {test: allreduce, path: leaf, min: 470 GB/s, required: true}
          - {test: allreduce, path: spine, min: 400 GB/s, required: true}""")
    pairs = {"n1 n2": leaf, "n3 n4": leaf, "n1 n3": spine, "n2 n4": spine}
    rows = "".join(f"allreduce,2x8,{pair},{value}\n" for pair, value in pairs.items() if value)
    (here.path / "r.csv").write_text("collective,shape,hosts,busbw_gb_s\n" + rows)
    assert here.analyze("r.csv topology.conf --profile p.yaml")["verdict"] == verdict


@pytest.mark.parametrize(("share", "met"), [("75%", True), ("76%", False)])
def test_the_share_of_hosts_changes_no_status(here, share, met):
    (here.path / "p.yaml").write_text(
        f"hosts_passing: {{min: {share}}}\nlimits: [{{test: gemm_bf16, min: 620 TFLOPS}}]"
    )
    (here.path / "r.csv").write_text("test,hosts,value,unit\ngemm_bf16,n1 n2 n3,700,TFLOPS\ngemm_bf16,n4,9,TFLOPS\n")
    report = here.analyze("r.csv --profile p.yaml")
    assert (report["verdict"], report["hosts_passing"]["met"]) == ("FAIL", met)
