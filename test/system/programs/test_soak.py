"""A soak names the time and the part of what goes wrong in it."""

import datetime
import re
import shlex
import time

import pytest
from delivery import without_gpu
from harness import MPIRUN, TEST_FOLDER, has_test_hosts, host_statuses, select, throttled, wait_until

SOAK = f"{MPIRUN} -np 2 soak_check_cpu --size 64K"


def incidents(report):
    return [(found["subject"], found["message"]) for found in report["findings"] if found["kind"] == "incident"]


def has_soaked(here, seconds, name="results.h5"):
    if not (here.path / name).exists():
        return False
    times = here.results(name).samples["unix_time"]
    return len(times) > 0 and times.max() - times.min() >= seconds


@without_gpu
def test_a_throttle_of_ten_seconds_is_found_with_its_time_and_host(here):
    if not has_test_hosts():
        pytest.skip("test hosts need root, iproute2 and network namespaces")
    (here.path / "p.yaml").write_text(
        "needs_gpus: false\nrequired: [{test: allreduce}]\nlimits: [{test: allreduce, min: 0.001, unit: MB/s}]\n"
    )
    shape = "on-host n3 tc qdisc change dev eth0 root tbf burst 36kb limit 16mb rate"
    throttle = f"until [ -e go ]; do sleep 0.1; done; {shape} 1mbit; date +%s >began; sleep 10; {shape} 8mbit"
    flags = "--hosts n[1-4] --profile p.yaml --nccl-flags '--nodes 2 --collectives allreduce -b 8K -e 8K'"
    script = f"({throttle}) & {TEST_FOLDER.parent}/launch/accept {flags} --cluster 'Hall B' --soak 45s -o run"
    job = here.start(f"with-hosts 4 sh -c {shlex.quote(script)}", HOSTS_SLOW=throttled(4, "8mbit"))
    job.wait_for("== soak_check")
    wait_until(lambda: has_soaked(here, 10, "run/results/soak_check.h5"), lambda: job.output)
    (here.path / "go").touch()

    assert re.search(r"Hall B: 3 of 4 hosts accepted.*Faults.*NodeName=n3 ", job.finish(1).output, re.DOTALL)
    report = here.analyze("run.tar.gz --complete")
    assert host_statuses(report) == {"n1": "PASS", "n2": "PASS", "n3": "FAIL", "n4": "PASS"}
    ((host, message),) = incidents(report)
    named = datetime.datetime.fromisoformat(re.search(r"minute 1 of the soak, at (.*) UTC", message)[1] + "+00:00")
    assert host == "n3"
    assert -3 <= named.timestamp() - int((here.path / "began").read_text()) <= 10
    page = (here.path / "run/reports/report.html").read_text()
    assert all(title in page for title in ("soak_fabric over time", "Errors and dips so far"))


def test_a_path_that_is_slow_between_two_hosts_holds_those_two(here):
    if not has_test_hosts():
        pytest.skip("test hosts need root, iproute2 and network namespaces")
    rules = [
        "qdisc replace dev eth0 root handle 1: htb default 1",
        "class add dev eth0 parent 1: classid 1:1 htb rate 8mbit quantum 1514",
        "class add dev eth0 parent 1: classid 1:2 htb rate 2mbit quantum 1514",
        "filter add dev eth0 parent 1: protocol ip u32 match ip dst 10.88.0.3 flowid 1:2",
    ]
    script = " && ".join(f"on-host n2 tc {rule}" for rule in rules)
    script += " && mpirun --host n1,n2,n3,n4 soak_check --backend mpi --duration 15s"
    here.run(f"with-hosts 4 sh -c {shlex.quote(script)}", code=None, HOSTS_SLOW=throttled(4, "8mbit"))
    report = here.analyze()
    paths = {host: re.search(r"host (n.)", text)[1] for host, text in incidents(report) if "its traffic with" in text}
    assert (paths, report["verdict"]) == ({"n2": "n3", "n3": "n2"}, "INCOMPLETE")


def test_a_gpu_that_slows_down_or_errs_is_named_and_a_resume_hides_neither(here):
    job = here.start(f"{SOAK} --duration 30s", FAKE_GPUS="2", FAULT="xid@0")
    wait_until(lambda: has_soaked(here, 4), lambda: job.output)
    job.kill_everything()
    assert here.analyze()["verdict"] == "FAIL"

    job = here.start(f"{SOAK} --duration 30s --resume", FAKE_GPUS="2")
    resumed = time.time()
    wait_until(lambda: here.results().samples["unix_time"].max() > resumed + 10, lambda: job.output)
    uuid = here.results().manifest["cluster"]["hosts"][0]["gpus"][1]["uuid"]
    (here.path / f"slow-{uuid}").touch()
    slowed = time.time()
    wait_until(lambda: here.results().samples["unix_time"].max() > slowed + 7 or job.process.poll() is not None)
    (here.path / f"slow-{uuid}").unlink()
    job.finish()
    found = incidents(here.analyze())
    assert {subject[-5:] for subject, message in found if "Xid 94" in message} == {"GPU 0"}
    assert [subject[-5:] for subject, message in found if "soak_tflops fell to 50%" in message] == ["GPU 1"]


def test_a_flipped_bit_fails_and_the_file_does_not_grow_with_the_faults(here):
    here.run(f"{SOAK} --duration 10s", code=1, FAKE_GPUS="2", FAULT=f"flip GPU-{here.run('hostname').output.strip()}-1")
    (wrong,) = select(here.analyze(), test="soak_wrong_values")
    assert (wrong["status"], wrong["groups"][0]["value"]) == ("FAIL", 0)
    assert len(here.results().samples) < 300


def test_a_flap_is_named_to_the_port_and_the_letter_has_its_serial_number(here):
    if not has_test_hosts():
        pytest.skip("a made-up sysfs needs root")
    adapter = "class/infiniband/mlx5_0"
    files = {"state": "4: ACTIVE", "link_layer": "InfiniBand", "rate": "400 Gb/sec", "counters/link_downed": "1"}
    files = {f"{adapter}/ports/1/{name}": text.encode() for name, text in files.items()}
    files |= {f"{adapter}/device/vpd": b"\x90\x09\x00SN\x06MT2312\x78", "class/dmi/id/chassis_serial": b"C801\n"}
    for name, content in files.items():
        (here.path / name).parent.mkdir(parents=True, exist_ok=True)
        (here.path / name).write_bytes(content)
    script = f"mount --bind class /sys/class && exec {MPIRUN} -np 1 soak_check_cpu --size 64K --duration 15s"
    job = here.start(f"unshare --mount sh -c {shlex.quote(script)}", FAKE_GPUS="1")
    wait_until(lambda: has_soaked(here, 1), lambda: job.output)
    (here.path / adapter / "ports/1/counters/link_downed").write_text("3")
    job.finish(1)

    report = here.analyze()
    ((part, message),) = incidents(report)
    assert (report["verdict"], part.split()[1]) == ("FAIL", "mlx5_0")
    assert re.match("in minute 1 of the soak, .* soak_flaps rose by 2", message)
    letter = here.run("analyze results.h5 --letter network --cluster B", code=1).output
    assert re.search(r"network \(B\).*chassis C801, mlx5_0 MT2312\n.*mpirun .* soak_check ", letter, re.DOTALL)
    assert re.search(r",port,mlx5_0,.*,MT2312\s", here.run("analyze results.h5 --format inventory", code=1).output)


def test_a_short_soak_does_not_meet_a_contract_for_a_long_one(here):
    limit = "{test: soak_duration, program: soak_check, min: 43200, unit: s, required: true}"
    (here.path / "p.yaml").write_text(f"needs_gpus: false\nlimits: [{limit}]\n")
    here.run(f"{MPIRUN} -np 1 soak_check_cpu --size 64K --duration 10s", FAKE_GPUS="1")
    assert here.analyze()["verdict"] == "PASS"
    assert here.analyze("results.h5 --profile p.yaml")["verdict"] == "INCOMPLETE"


@pytest.mark.parametrize(
    ("duration", "complaint"), [("12", "needs a unit"), ("1.2.3h", "not a duration"), ("5s", "from 10s to 30d")]
)
def test_a_duration_that_cannot_be_is_refused(here, duration, complaint):
    assert complaint in here.run(f"shakedown-accept --soak '{duration}'", code=2).output
