import functools
import itertools
import json
import os
import shlex
import shutil
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pytest
from results_file import read_results

TEST_FOLDER = Path(__file__).parents[1]
FIXTURES = TEST_FOLDER / "fixtures"
MPIRUN = "mpirun --oversubscribe --bind-to none"

# A workload with every pattern, on 16 ranks.
EVERY_PATTERN = """
model: {layers: 4, hidden: 1024, feed_forward: 2048, kv_width: 256, experts: 4, experts_per_token: 2}
tokens: 2048
gradient_bytes: 4
parallel: {tensor: 2, pipeline: 2, expert: 2}
"""

# Tests wait for events. This ends a wait for one that will never come, and a healthy run is nowhere near it.
BACKSTOP_S = 400
# For a deadline of the program that must expire. Its healthy steps have the same one, and need a second or two on a
# busy machine. Tests that plant no hang leave the program's deadlines as they are.
HANG_S = 15


@functools.cache
def has_test_hosts():
    return (
        subprocess.run([TEST_FOLDER / "beds/with-hosts", "1", "true"], capture_output=True, check=False).returncode == 0
    )


def query_gpus(fields):
    if not shutil.which("nvidia-smi"):
        return []
    done = subprocess.run(
        ["nvidia-smi", f"--query-gpu={fields}", "--format=csv,noheader"], capture_output=True, text=True, check=False
    )
    return [line.split(", ") for line in done.stdout.splitlines()] if done.returncode == 0 else []


needs_gpu = pytest.mark.skipif(
    not query_gpus("uuid") or not shutil.which("gpu_tests"), reason="needs a GPU and a build with CUDA"
)


def on_hosts(hosts, ranks_each, program, before=""):
    """A command that runs `program` on test hosts n1, n2, ... after the shell command `before`."""
    if not has_test_hosts():
        pytest.skip("test hosts need root, iproute2 and network namespaces")
    places = ",".join(f"n{k}:{ranks_each}" for k in range(1, hosts + 1))
    launch = f"{before or 'true'} && mpirun --host {places} -np {hosts * ranks_each} {program}"
    return f"with-hosts {hosts} sh -c {shlex.quote(launch)}"


def throttled(hosts, rate, **others):
    """HOSTS_SLOW for all of n1, n2, ... at `rate`, but for those named. The links then set the pace, not the load."""
    rates = {f"n{k}": rate for k in range(1, hosts + 1)} | others
    return " ".join(f"{host}={own}" for host, own in rates.items())


def wait_until(condition, explain=str):
    deadline = time.monotonic() + BACKSTOP_S
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited in vain\n{explain()}"
        time.sleep(0.01)
    return value


class Job:
    """A command in the background, with its output in a file."""

    def __init__(self, workspace, command, variables):
        self.log = workspace.path / f"job{len(workspace.jobs)}.txt"
        self.tag = f"SHAKEDOWN_TEST_JOB={self.log}".encode()
        # Launches that share Open MPI's folder in /tmp remove it from under each other.
        own = {"SHAKEDOWN_TEST_JOB": str(self.log), "OMPI_MCA_orte_tmpdir_base": str(self.log.with_suffix(".mpi"))}
        environment = workspace.environment | variables | own
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                shlex.split(command),
                cwd=workspace.path,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
            )

    @property
    def output(self):
        return self.log.read_text(errors="replace")

    def wait_for(self, text):
        wait_until(lambda: text in self.output or self.process.poll() is not None, lambda: self.output)
        assert text in self.output

    def finish(self, code=None, seconds=BACKSTOP_S):
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(seconds)
        assert self.process.returncode is not None, f"waited in vain\n{self.output}"
        assert code is None or self.process.returncode == code, self.output
        return self

    def processes(self):
        """The environment of each living process that descends from this job, by process id."""
        found = {}
        for folder in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                variables = (folder / "environ").read_bytes().split(b"\0")
                if self.tag in variables:
                    found[int(folder.name)] = variables
        return found

    def processes_with(self, text):
        """The processes whose environment has a variable that contains `text`."""
        return [
            pid for pid, variables in self.processes().items() if any(text.encode() in v + b"\n" for v in variables)
        ]

    def process_with(self, text):
        (found,) = self.processes_with(text)
        return found

    def supervisor(self, rank):
        return self.process_with(f"OMPI_COMM_WORLD_RANK={rank}\n")

    def kill_everything(self):
        """All are stopped first, so that none lives to record the death of another."""
        while processes := self.processes():
            for sent, pid in itertools.product((signal.SIGSTOP, signal.SIGKILL), processes):
                with suppress(ProcessLookupError):
                    os.kill(pid, sent)
        self.process.wait()

    def assert_nothing_left(self):
        wait_until(lambda: not self.processes(), lambda: list(self.processes()))


class Workspace:
    def __init__(self, path):
        self.path = path
        self.jobs = []
        self.environment = os.environ | {
            "PATH": f"{TEST_FOLDER / 'beds'}:{os.environ['PATH']}",
            "OMPI_ALLOW_RUN_AS_ROOT": "1",
            "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
            # Killed jobs leave their shared memory behind, so it goes where the test cleans up.
            "OMPI_MCA_btl_vader_backing_directory": str(path),
            # mpirun would wait a second between each of the signals with which it ends a failed job.
            "OMPI_MCA_odls_base_sigkill_timeout": "0",
            # It would choose the same, after looking for other adapters for 0.2 s at every launch.
            "OMPI_MCA_pml": "ob1",
            "HOSTS_TIMEOUT": str(2 * BACKSTOP_S),
            "CLUSTER_TIMEOUT": str(2 * BACKSTOP_S),
        }

    def start(self, command, **variables):
        self.jobs.append(Job(self, command, variables))
        return self.jobs[-1]

    def run(self, command, code=0, **variables):
        return self.start(command, **variables).finish(code)

    def analyze(self, arguments="results.h5"):
        done = subprocess.run(
            ["analyze", *shlex.split(arguments), "--format", "json"],
            cwd=self.path,
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode != 2, done.stderr
        report = json.loads(done.stdout)
        assert done.returncode == {"PASS": 0, "FAIL": 1, "INCOMPLETE": 3}[report["verdict"]]
        return report

    def results(self, name="results.h5"):
        return read_results(self.path / name)

    def end_all(self):
        for job in self.jobs:
            job.kill_everything()


def stand_in(here, program, script):
    """The variables under which a shell script takes the place of `program`."""
    path = here.path / program
    path.write_text(f"#!/bin/sh\nPATH={shlex.quote(here.environment['PATH'])}\n{script}\n")
    path.chmod(0o755)
    return {"PATH": f"{here.path}:{here.environment['PATH']}"}


def subjects(report, kind):
    return [finding["subject"] for finding in report["findings"] if finding["kind"] == kind]


def suspects(report):
    return [(found["kind"], found["subject"]) for found in report["findings"] if found["kind"].startswith("suspect")]


def host_statuses(report):
    return {host["name"]: host["status"] for host in report["hosts"]}


def with_status(report, *statuses):
    return [result for result in report["results"] if result["status"] in statuses]


def select(report, **wanted):
    return [result for result in report["results"] if all(result[key] == value for key, value in wanted.items())]
