"""How analyze judges the item corruption. The GPUs and their hashes are stand-ins."""

import pytest
from delivery import ACCEPT, CONTRACT, first_run, on_four, only, statuses, use_stand_in_gpus, without_gpu
from harness import MPIRUN, host_statuses, on_hosts, select

CHECK = "node_check_cpu --only corruption"


def run_alone(here, name, gpus, flags="", **variables):
    here.run(f"{MPIRUN} -np {gpus} {CHECK} {flags} -o {name}.h5", code=None, FAKE_GPUS=str(gpus), **variables)


def faults_in(report):
    return [(fault["part"].split(" ", 1)[-1], fault["action"]) for fault in report["faults"]]


def test_a_gpu_that_is_always_wrong_is_outvoted_by_those_of_other_hosts(here):
    here.run(on_hosts(3, 1, CHECK), FAKE_GPUS="1", WRONG_HASHES="n2-0=a")
    report = here.analyze()
    assert host_statuses(report) == {"n1": "PASS", "n2": "FAIL", "n3": "PASS"}
    (fault,) = report["faults"]
    assert (fault["part"], fault["action"], fault["party"]) == ("n2 GPU 0", "repair", "hardware vendor")
    assert "2 like GPUs agree on the result of product fp32, and this GPU alone gives another" in fault["summary"]
    assert "Take the GPU out of service" in " ".join(here.run("analyze results.h5", code=1).output.split())


@pytest.mark.parametrize(
    ("gpus", "wrong", "verdict", "faults", "words"),
    [
        (8, "", "PASS", [], "none was found"),
        (2, "", "PASS", [], "none was found"),
        (1, "-0=a", "PASS", [], "no other GPU"),
        (8, "-2=a -5=b", "FAIL", [("GPU 2", "repair"), ("GPU 5", "repair")], "6 like GPUs agree"),
        (2, "-1=a", "INCOMPLETE", [], "no third GPU shows which is right"),
        (3, "-1=a -2=b", "INCOMPLETE", [], "no third GPU shows which is right"),
        (4, "-0=a -1=a", "INCOMPLETE", [], "Compare their software"),
        (8, "-0=a -1=a", "INCOMPLETE", [], "2 like GPUs agree on one result of product fp32, and 6 on another"),
    ],
)
def test_only_a_gpu_that_stands_alone_against_others_is_blamed(here, gpus, wrong, verdict, faults, words):
    run_alone(here, "results", gpus, WRONG_HASHES=wrong)
    report = here.analyze()
    assert (report["verdict"], faults_in(report)) == (verdict, faults)
    assert words in select(report, test="corruption_vote")[0]["reason"]


def test_a_dispute_withholds_a_pass_under_a_profile_that_does_not_require_the_item(here):
    (here.path / "p.yaml").write_text("required_items: [health]\nlimits: [{test: temperature, max: 90, unit: C}]")
    for wrong, verdict in (("", "PASS"), ("-1=a", "INCOMPLETE")):
        run_alone(here, verdict, 2, "--only corruption,health", WRONG_HASHES=wrong)
        assert here.analyze(f"{verdict}.h5 --profile p.yaml")["verdict"] == verdict


def test_a_pass_says_that_a_single_gpu_was_compared_with_none(here):
    run_alone(here, "results", 1)
    assert "not measured: agreement with other GPUs" in " ".join(here.run("analyze results.h5").output.split())


def test_gpus_with_other_software_are_not_compared(here):
    run_alone(here, "old", 3)
    run_alone(here, "new", 1, FAKE_SERIAL="x", CUBLAS_VERSION="14", WRONG_HASHES="x=a")
    assert here.analyze("old.h5 new.h5")["faults"] == []


def test_a_gpu_has_one_vote_however_often_it_ran(here):
    run_alone(here, "pair", 2, WRONG_HASHES="-0=a")
    run_alone(here, "again", 1, WRONG_HASHES="-0=a")
    report = here.analyze("pair.h5 again.h5")
    assert (report["verdict"], report["faults"]) == ("INCOMPLETE", [])


def test_a_result_that_does_not_repeat_needs_no_vote(here):
    here.run(f"{MPIRUN} -np 2 {CHECK}", code=1, FAKE_GPUS="2", FAULT="wrong:corruption@1")
    assert faults_in(here.analyze()) == [("GPU 1", "repair")]


@pytest.mark.parametrize(
    ("gpus", "flags", "variables", "verdict"),
    [
        (4, "", {}, "PASS"),
        (1, "", {}, "PASS"),
        (1, "", {"WRONG_HASHES": "-0=a"}, "FAIL"),
        (4, "--corruption-duration 10", {}, "FAIL"),
        (4, "--gemm-size 128", {}, "FAIL"),
        (1, "", {"CUBLAS_VERSION": "14"}, "FAIL"),
    ],
    ids=["repaired", "compared with the first run", "still wrong", "shorter", "smaller", "compared with none"],
)
def test_only_a_retest_that_agrees_with_others_closes_the_fault(here, gpus, flags, variables, verdict):
    run_alone(here, "first", 4, WRONG_HASHES="-0=a")
    run_alone(here, "later", gpus, flags, **variables)
    assert here.analyze("first.h5 --retest later.h5")["verdict"] == verdict


def test_a_share_of_a_gpu_is_not_screened(here):
    run_alone(here, "results", 3, CUDA_MPS_ACTIVE_THREAD_PERCENTAGE="50")
    report = here.analyze()
    assert report["verdict"] == "INCOMPLETE"
    assert "it needs the whole GPU" in select(report, test="corruption_errors")[0]["reason"]


@without_gpu
def test_accept_runs_it_as_long_as_the_contract_says_and_retests_a_host_alone(here):
    use_stand_in_gpus(here)
    contract = CONTRACT.replace("}]", "}, {test: corruption_duration, min: 600, unit: s, required: true}]")
    (here.path / "n3.env").write_text("WRONG_HASHES=n3-0=a")
    here.run(on_four(f"{first_run(here, contract=contract)} --node-flags '--only corruption'"), code=1)
    assert statuses(here) == only("n3", "FAIL")
    here.run(on_four(f"{ACCEPT} --retest n3 -o run"), code=1)
    (here.path / "n3.env").write_text("FAKE_SERIAL=new")
    here.run(on_four(f"{ACCEPT} --retest n3 -o run"))
