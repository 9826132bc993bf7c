"""accept names the faults of its short stages before the long ones begin."""

import json

from delivery import ACCEPT, CONTRACT, HEALTHY, SLOW, first_run, on_four, use_stand_in_gpus, without_gpu

pytestmark = without_gpu


def accept(here, backend):
    use_stand_in_gpus(here)
    contract = CONTRACT.replace("}]", "}, {test: stress_duration, min: 1, unit: s, required: true}]")
    command = first_run(here, f"--collectives allreduce --backend {backend}", contract=contract)
    return on_four(f"{command} --node-flags '--only info,health,stress --stress-duration 1'")


def interim_of(here):
    return json.loads((here.path / "run/reports/interim.json").read_text())


def test_a_throttled_host_is_named_before_the_stress(here):
    here.environment["HOSTS_SLOW"] = " ".join(f"n{k}={SLOW if k == 3 else HEALTHY}" for k in range(1, 5))
    output = here.run(accept(here, "mpi"), code=1).output
    assert "1. n3: " in output[output.index("== interim report") : output.index("== stress")]
    assert [fault["part"] for fault in interim_of(here)["faults"]] == ["n3"]


def test_an_interim_report_is_never_a_pass(here):
    here.run(accept(here, "nccl"))
    assert (interim_of(here)["verdict"], interim_of(here)["faults"]) == ("INCOMPLETE", [])
    items = {
        stage: {case["item"] for case in here.results(f"run/results/{stage}.h5").cases}
        for stage in ("node_check", "dcgm", "stress")
    }
    assert (items["dcgm"], items["stress"]) == (set(), {"health", "stress"})
    assert items["node_check"] == {"info", "health"}


def test_the_plan_lists_the_long_stages_last(here):
    lines = here.run(f"{ACCEPT} --hosts n[1-2] --dry-run").output.splitlines()
    stages = [line.split()[0] for line in lines if ": about " in line]
    assert stages[-2:] == ["dcgm:", "stress:"]
