"""A job that hung: the rank that the others waited for is named, and no other."""

import json
import pickle

import pytest
from harness import FIXTURES
from logs import nccl_tests_log

REAL = FIXTURES / "hung-job"


def hangs(report):
    return [(found["subject"], found["action"]) for found in report["findings"] if found["kind"] == "hung_job"]


def job_log(sizes, extra=""):
    """Eight ranks on n1 and n2. Each of `sizes` timed out with that size, or had joined nothing if it is 0."""
    lines = [
        f"n{1 + rank // 4}:70:81 [{rank % 4}] NCCL INFO comm 0x5 rank {rank} nranks 8 cudaDev {rank % 4} "
        f"nvmlDev {rank % 4} busId {rank % 4}a000 commId 0x1 - Init COMPLETE"
        for rank in range(8)
    ]
    for rank, size in sizes.items():
        start = f"[rank{rank}]:[E310 09:31:07.1 ProcessGroupNCCL.cpp:632]"
        if size:
            work = f"WorkNCCL(SeqNum=88211, OpType=ALLREDUCE, NumelIn={size}, NumelOut={size}, Timeout(ms)=600000)"
            lines.append(f"{start} [Rank {rank}] Watchdog caught collective operation timeout: {work}")
        counts = f"last enqueued work: {88211 if size else 88210}, last completed work: 88210"
        lines.append(f"{start} [PG ID 0 PG GUID 0(default_pg) Rank {rank}] PG status: {counts}")
    return "\n".join([*lines, "srun: error: n1: tasks 0-3: Aborted (core dumped)", extra])


@pytest.mark.parametrize(
    ("inputs", "subject"),
    [
        (f"{REAL}", "vm GPU 0 (rank 2)"),
        (f"{REAL}/job.out", "vm GPU 0 (rank 2)"),
        (" ".join(f"{REAL}/trace_{rank}" for rank in range(4)), "rank 2"),
        (" ".join(f"{REAL}/trace_{rank}" for rank in (0, 1, 3)), "rank 2"),
        (f"{REAL}/trace_0", "the job"),
        (f"{FIXTURES}/ras-behind.txt", "127.0.0.1 GPU 0 (rank 2)"),
        (f"{FIXTURES}/ras-stopped.txt", "127.0.0.1 GPU 0 (rank 2)"),
    ],
)
def test_a_real_job_whose_rank_2_stopped(here, inputs, subject):
    report = here.analyze(inputs)
    assert (report["verdict"], hangs(report)) == ("INCOMPLETE", [(subject, "retest")])


def test_one_ras_report_of_a_rank_that_is_behind_blames_nobody(here):
    text = (FIXTURES / "ras-behind.txt").read_text()
    (here.path / "ras.txt").write_text(text[: text.rindex("NCCL version")])
    assert hangs(here.analyze("ras.txt")) == []


def test_ras_as_json(here):
    gone = {"rank": 1, "host": "10.0.0.7", "nvml_dev": 5, "status": {"unresponsive": True}}
    (here.path / "ras.json").write_text(
        json.dumps({"communicators": [{"ranks": [{"rank": 0}], "missing_ranks": [gone]}]})
    )
    assert hangs(here.analyze("ras.json")) == [("10.0.0.7 GPU 5 (rank 1)", "retest")]


def test_the_kernel_s_log_joins_the_culprit_s_fault(here):
    (here.path / "job.out").write_text(job_log(dict.fromkeys(range(8), 64) | {7: 0}))
    report = here.analyze("job.out")
    assert report["verdict"] == "INCOMPLETE"
    assert [(fault["part"], fault["action"]) for fault in report["faults"]] == [("n2 GPU 3 (rank 7)", "retest")]

    (here.path / "n2.dmesg").write_text("[ 9.100000] NVRM: Xid (PCI:0000:3a:00): 79, GPU has fallen off the bus.\n")
    report = here.analyze("job.out n2.dmesg")
    (fault,) = report["faults"]
    assert (report["verdict"], fault["part"], fault["hosts"]) == ("FAIL", "n2 GPU 3 (rank 7)", ["n2"])
    assert fault["summary"] == "never joined collective 88211; Xid 79"


@pytest.mark.parametrize(("retested", "still_open"), [("n1", True), ("n2", False)])
def test_only_a_collective_on_the_culprit_s_host_closes_the_hang(here, retested, still_open):
    (here.path / "job.out").write_text(job_log(dict.fromkeys(range(8), 64) | {7: 0}))
    (here.path / "later.log").write_text(nccl_tests_log(480, [retested]))
    assert bool(here.analyze("job.out --retest later.log")["faults"]) == still_open


def test_if_every_rank_joined_nobody_is_named(here):
    (here.path / "job.out").write_text(job_log(dict.fromkeys(range(8), 64)))
    assert hangs(here.analyze("job.out")) == [("the job", "retest")]
    output = " ".join(here.run("analyze job.out", code=3).output.split())
    assert "mpirun --bind-to none --host n1:4,n2:4 nccl_matrix --locate" in output


def test_unequal_operations_are_the_program_s_bug(here):
    (here.path / "job.out").write_text(job_log(dict.fromkeys(range(8), 64) | {5: 32}))
    report = here.analyze("job.out")
    assert (hangs(report), report["exclude"]) == ([("the job", "configure")], None)


def test_ranks_that_the_launcher_ended_first_are_not_blamed(here):
    (here.path / "job.out").write_text(job_log({0: 64, 1: 64}))
    assert hangs(here.analyze("job.out")) == [("the job", "retest")]


class Planted:
    def __reduce__(self):
        return open, ("planted", "w")


def nested(depth, width):
    value = []
    for _ in range(depth):
        value = [value] * width
    return value


@pytest.mark.parametrize(
    ("entries", "complaint"),
    [(Planted(), "not plain data"), (nested(40, 1), "deeper than 32 levels"), (nested(20, 10), "more than the limit")],
    ids=["call", "depth", "size"],
)
def test_a_pickle_is_only_data_and_has_limits(here, entries, complaint):
    (here.path / "trace_0").write_bytes(pickle.dumps({"pg_config": {}, "entries": entries}))
    assert complaint in here.run("analyze trace_0", code=2).output
    assert not (here.path / "planted").exists()


def test_a_dump_that_is_cut_off_is_named(here):
    (here.path / "trace_0").write_bytes((REAL / "trace_0").read_bytes()[:-9])
    assert "damaged or cut off" in here.run("analyze trace_0", code=2).output
