"""train_scaling with no GPU: the user's own command, and the CPU path."""

import json
import os
import signal

import pytest
from harness import FIXTURES, MPIRUN, select, subjects, wait_until

SMALL = "--device cpu --inputs 24 --width 16 --samples 512 --duration 0.1"

# `meet NAME` returns when every process of the level has called it, so that they overlap however late one starts.
MEET = r"""
meet() {
  echo >>$1.$SHAKEDOWN_CONCURRENCY
  until [ $(wc -l <$1.$SHAKEDOWN_CONCURRENCY) = $SHAKEDOWN_CONCURRENCY ]; do sleep 0.02; done
}
"""

# 120 it/s are shared among the processes, up to 50 each. The first fifth of the readings is far slower.
KNOWN_RATE = r"""
rate=$((120 / SHAKEDOWN_CONCURRENCY > 50 ? 50 : 120 / SHAKEDOWN_CONCURRENCY))
printf '\r0/10 [00:00<?, ?it/s]\r1/10 [00:01<00:09, 4.00s/it]\r2/10 [00:01<00:09, 4.00s/it]' >&2
meet began
for step in 3 4 5 6 7 8 9 10; do
  sleep 0.05
  printf '\r%s/10 [00:01<00:01, %s.00it/s]' $step $rate >&2
done
meet ended
"""

ONE_DIES = r"""
echo sps=7.5; meet began
sleep 0.1; echo sps=7.5; meet ended
if [ $SHAKEDOWN_CONCURRENCY$SHAKEDOWN_PROCESS = 21 ]; then echo out of memory; kill -9 $$; fi
"""


def test_a_command_of_known_rate(here):
    (here.path / "train.sh").write_text(MEET + KNOWN_RATE)
    here.run(
        "train_scaling concurrency --levels 1,2,4,6 --command 'sh train.sh' --meta experiment=a=b --meta steps=5000"
    )
    report = here.analyze()
    found = [(result["concurrency"], result["value"], result["scale"]) for result in report["results"]]
    assert found == [(1, 50, 1), (2, 100, 2), (4, 120, 2.4), (6, 120, 2.4)]
    assert "Gains flatten at 4" in report["findings"][0]["message"]

    here.run("analyze results.h5 --format results-json -o results.json")
    written = json.loads((here.path / "results.json").read_text())
    assert (written["experiment"], written["steps"], written["single_baseline_it_s"]) == ("a=b", 5000, 50)
    assert written["raw_measurements"]["4"] == {
        "total_launched": 4,
        "completed": 4,
        "per_process_it_s": [30] * 4,
        "total_it_s": 120,
        "mean_per_proc": 30,
    }
    assert json.loads(here.run("analyze results.json --format results-json").output) == written


def test_a_command_that_dies_spoils_only_its_level(here):
    (here.path / "train.sh").write_text(MEET + ONE_DIES)
    here.run("train_scaling concurrency --levels 1-3 --command '. ./train.sh' --rate-pattern 'sps=([0-9.]+)'", code=1)
    levels = here.analyze()["results"]
    assert [(level["status"], level["value"]) for level in levels] == [
        ("EVIDENCE", 7.5),
        ("FAIL", 7.5),
        ("EVIDENCE", 22.5),
    ]
    assert "process 1 was killed by signal 9 (Killed); it said: out of memory" in levels[1]["reason"]
    written = json.loads(here.run("analyze results.h5 --format results-json", code=1).output)
    assert [row["status"] for row in written["results"]] == ["OK", "CRASHED", "OK"]


@pytest.mark.parametrize(
    ("command", "complaint"), [("echo hello", "printed no rate"), ("printf 0.00it/s", "no iteration")]
)
def test_a_command_with_no_rate_does_not_pass(here, command, complaint):
    assert complaint in here.run(f"train_scaling concurrency --levels 1 --command '{command}'", code=1).output


def test_processes_that_hang_or_take_turns_are_not_added_up(here):
    hanging = "--levels 1 --duration 0.5 --command 'echo 9it/s; sleep infinity'"
    assert "it hung" in here.run(f"train_scaling concurrency {hanging}", code=1).output
    in_turns = """--levels 2 --command 'flock . sh -c "echo 9it/s; sleep 1.2"'"""
    assert "cannot be added up" in here.run(f"train_scaling concurrency {in_turns}", code=3).output


def test_an_endless_command_is_ended_with_all_that_it_started(here):
    script = "sleep infinity & touch began; while sleep 0.05; do echo 5it/s; done"
    endless = f"train_scaling concurrency --levels 2 --command '{script}'"
    # Silence for half the duration would count as a hang.
    here.run(f"{endless} --duration 10").assert_nothing_left()
    assert here.analyze()["results"][0]["value"] == 10
    (here.path / "began").unlink()
    job = here.start(f"{endless} --duration 86400")
    wait_until((here.path / "began").exists)
    os.kill(job.process.pid, signal.SIGKILL)
    job.finish().assert_nothing_left()


def test_the_reference_file_is_added_up_again(here):
    report = here.analyze(str(FIXTURES / "concurrency.json"))
    (eight,) = select(report, test="concurrency", concurrency=8)
    assert eight["value"] == pytest.approx(509.0)
    assert eight["scale"] == pytest.approx(509.0 / 228)
    assert subjects(report, "inconsistent_input") == ["concurrency 8"]


def test_ranks_sweep_side_by_side_and_each_gets_a_results_json(here):
    here.run(f"{MPIRUN} -np 2 train_scaling concurrency --levels 1,2 {SMALL}")
    assert "CPU PATH" in here.analyze()["cautions"][0]
    assert "name a folder" in here.run("analyze results.h5 --format results-json", code=2).output
    here.run("analyze results.h5 --format results-json -o sweeps")
    files = sorted((here.path / "sweeps").glob("*/results.json"))
    assert [json.loads(file.read_text())["raw_measurements"]["2"]["completed"] for file in files] == [2, 2]


def test_batch_sizes_count_what_they_process(here):
    here.run(f"train_scaling batch --batches 60x4,1000x1,256x1 {SMALL}", code=3)
    small, too_large, large = here.analyze()["results"]
    assert (small["figures"]["updates"], large["figures"]["updates"], too_large["status"]) == (32, 2, "SKIP")
    assert small["value"] == pytest.approx(32 * 60 / small["figures"]["seconds"])
    assert small["figures"]["buffer_samples_per_s"] == pytest.approx(512 / small["figures"]["seconds"])


def test_parallel_replicas_stay_identical_on_different_data(here):
    here.run(f"{MPIRUN} -np 4 train_scaling parallel --rehearse 2x2 {SMALL}")
    report = here.analyze()
    assert select(report, nodes=1, gpus_per_node=1)[0]["efficiency"] == 1
    (whole,) = select(report, nodes=2, gpus_per_node=2)
    ranks = whole["figures"]["ranks"]
    assert len({rank["final_loss"] for rank in ranks}) == 4
    assert all(rank["training_faults"] == 0 and rank["final_loss"] < rank["first_loss"] for rank in ranks)
    assert whole["value"] == pytest.approx(4 * min(rank["samples_per_s"] for rank in ranks))


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ("", "name a mode"),
        ("concurency", "concurrency"),
        ("batch --command true", "concurrency mode alone"),
        ("concurrency --levels 0", "--levels"),
        ("concurrency --command true --rate-pattern x", "no group"),
        ("batch --width 100", "multiple of 8"),
    ],
)
def test_bad_usage_names_its_cause(here, flags, complaint):
    assert complaint in here.run(f"train_scaling {flags}", code=2).output
