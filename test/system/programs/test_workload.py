"""--workload and --rail-aligned, through real MPI and through workers with the stand-in for NCCL."""

import socket

from harness import EVERY_PATTERN, MPIRUN, on_hosts, select, suspects, throttled, with_status


def test_a_throttled_host_is_named_from_the_workload_alone(here):
    """As in test_locate.py, the healthy links are throttled too."""
    job = "nccl_matrix --backend mpi --workload llama3-8b --layout pipeline=2 -e 32K"
    here.run(on_hosts(4, 1, job), HOSTS_SLOW=throttled(4, "2mbit", n3="390kbit"))
    report = here.analyze()
    assert suspects(report) == [("suspect_host", "n3")]
    assert [host["name"] for host in report["hosts"] if host["status"] != "PASS"] == ["n3"]
    (estimate,) = report["step_estimates"]
    assert (estimate["limited_by"], estimate["tflops"]) == ("fsdp", None)
    text = " ".join(here.run("analyze results.h5", code=3).output.split())
    assert "whose slowest group is on n3, n4" in text
    assert "here the figure is no bound" in text


def test_a_flipped_bit_is_caught_in_every_pattern(here):
    (here.path / "w.yaml").write_text(EVERY_PATTERN)
    job = f"{MPIRUN} -np 8 nccl_matrix_cpu --rehearse 2x4 --workload w.yaml --layout tensor=1 -e 16K -n 3"
    here.run(job, code=1, FAULT=f"flip GPU-{socket.gethostname()}-5")
    report = here.analyze()
    assert len(with_status(report, "FAIL")) == len(report["results"]) == 7
    for result in report["results"]:
        assert " on rank 5 " in result["reason"]
        assert [group["status"] for group in result["groups"]].count("FAIL") == 1
    assert select(report, label="experts")[0]["figures"]["tflops_beside"] == 600
    assert report["step_estimates"][0]["most_tokens_per_s"] is None


def test_a_dry_run_lists_the_groups_and_full_sizes_on_any_backend(here):
    plan = here.run("nccl_matrix --backend mpi --workload llama3-70b --plan-for 2x8").output
    assert "allreduce of 128 MiB (134 MB), 320 times a microbatch, in 2 groups of 8 ranks" in plan
    assert "allgather of 204 MiB (214 MB), 160 times a microbatch, in 8 groups of 2 ranks: {0,8} to {7,15}" in plan


def test_rail_aligned_groups_run_on_two_hosts(here):
    here.run(on_hosts(2, 3, "nccl_matrix --backend mpi --rail-aligned --collectives allreduce,alltoallv -b 1K -e 4K"))
    results = here.analyze()["results"]
    assert [(r["variant"], r["nodes"], r["gpus_per_node"], len(r["groups"])) for r in results] == [
        ("split", 2, 1, 3)
    ] * 2
    assert {size["wrong"] for result in results for size in result["sizes"]} == {0}
    assert here.analyze("results.h5 --history results.h5")["verdict"] == "PASS"
    assert {(row["rank"], row["group"]) for row in here.results().samples} == {(rank, rank % 3) for rank in range(6)}
