"""A real Kubernetes cluster of four nodes, in which tests run their commands."""

import json
import os
import shlex
import shutil
import subprocess
from contextlib import contextmanager

from delivery import ACCEPT, CONTRACT, HEALTHY
from harness import BACKSTOP_S, TEST_FOLDER, wait_until

IMAGE = "localhost/machine:1"
NODES = ["n1", "n2", "n3", "n4"]
# The pod has the programs where this machine does.
PROGRAMS = os.path.dirname(shutil.which("shakedown-accept"))


class Cluster:
    def __init__(self, process_id, variables):
        self.enter = f"nsenter --target {process_id} --net --uts --ipc --mount --pid"
        self.variables = variables

    def start(self, here, command, **variables):
        return here.start(f"{self.enter} --wd={here.path} {command}", **self.variables | variables)

    def run(self, here, command, code=0, **variables):
        return self.start(here, command, **variables).finish(code).output

    def shell(self, script, text=None):
        done = subprocess.run(
            [*shlex.split(self.enter), "bash", "-ec", script],
            env=os.environ | self.variables,
            input=text or "",
            capture_output=True,
            text=True,
            timeout=BACKSTOP_S,
            check=False,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def objects(self):
        """All that a run could have left."""
        return self.shell("kubectl get pods,secrets --all-namespaces -o name").split()

    def pods(self):
        items = json.loads(self.shell("kubectl get pods --all-namespaces -o json"))["items"]
        return {pod["spec"].get("nodeName"): pod for pod in items}

    def throttle(self, node, rate):
        shape = f"root tbf rate {rate} burst 36kb limit 16mb"
        self.shell(f"on-node {node} tc qdisc replace dev eth0 {shape}; tc qdisc replace dev port{node[1:]} {shape}")

    def reset(self):
        self.shell(f"kubectl delete pods,secrets --all --all-namespaces --force; kubectl uncordon {' '.join(NODES)}")
        for node in NODES:
            self.throttle(node, HEALTHY)


@contextmanager
def started_cluster(folder):
    script = f"env -0 >{folder}/variables; mv {folder}/variables {folder}/ready; exec cat"
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(
            [TEST_FOLDER / "beds/with-kubernetes", str(len(NODES)), "sh", "-c", script],
            env=os.environ | {"KUBE_MOUNTS": PROGRAMS, "KUBE_TIMEOUT": "2400"},
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
        ) as bed,
    ):
        wait_until(lambda: (folder / "ready").exists() or bed.poll() is not None)
        assert bed.poll() is None, (folder / "log").read_text()
        variables = dict(entry.split("=", 1) for entry in (folder / "ready").read_text().split("\0") if entry)
        # Below `timeout` is `unshare`, and below that the first process of the namespaces.
        first = bed.pid
        for _ in range(2):
            first = int(subprocess.check_output(["pgrep", "-P", str(first)]))
        yield Cluster(
            first, {name: variables[name] for name in ("PATH", "KUBECONFIG", "KUBECACHEDIR")} | {"NO_PROXY": "*"}
        )


def acceptance(here, flags="", image=IMAGE, folder="run", repeats=4):
    (here.path / "p.yaml").write_text(CONTRACT)
    matrix = f"--nodes 2 -b 32K -e 32K -n {repeats} --collectives allreduce"
    return (
        f"{ACCEPT} --launcher kubernetes --image {image} --profile p.yaml --nccl-flags '{matrix}' -o {folder} {flags}"
    )
