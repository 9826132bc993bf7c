"""What the tests of a delivery share: four test hosts, a contract, and the commands that accept prints."""

import os
import shlex
import shutil

import pytest
from harness import TEST_FOLDER, has_test_hosts, host_statuses, query_gpus

ACCEPT = f"{TEST_FOLDER.parent}/launch/accept"
# On a busy machine, one test host can be far behind another by chance.
CONTRACT = """needs_gpus: false
behind_peers: 100%
limits: [{test: allreduce, nodes: 2, min: 0.095, unit: MB/s, required: true}]
"""
# A link's rate, on either side of the contract's limit.
HEALTHY, SLOW = "2mbit", "390kbit"

without_gpu = pytest.mark.skipif(bool(query_gpus("uuid")), reason="this is for a machine with no GPU")


def first_run(here, flags="--collectives allreduce", hosts="--hosts n[1-4]", contract=CONTRACT):
    if not has_test_hosts():
        pytest.skip("test hosts need root, iproute2 and network namespaces")
    (here.path / "p.yaml").write_text(contract)
    return f"{ACCEPT} {hosts} --profile p.yaml --nccl-flags '--nodes 2 -b 32K -e 32K -n 8 {flags}' -o run"


def on_four(script):
    return f"with-hosts 4 sh -c {shlex.quote(script)}"


def printed(output, label):
    """The command that follows `label`, which must work as it stands."""
    (line,) = (line for line in output.splitlines() if line.startswith(label))
    return line.removeprefix(label)


def only(host, status):
    return {f"n{k}": "PASS" for k in range(1, 5)} | {host: status}


def statuses(here):
    return host_statuses(here.analyze("run --complete"))


def use_stand_in_gpus(here):
    """Each host has one, and first takes the variables of the file HOST.env if there is one."""
    programs = here.path / "programs"
    programs.mkdir()
    (programs / "shakedown-accept").symlink_to(shutil.which("shakedown-accept"))
    for name in ("node_check", "nccl_matrix"):
        (programs / name).write_text(f"""#!/bin/sh
            set -a; FAKE_GPUS=1; own={here.path}/$(uname -n).env
            [ ! -e $own ] || . $own
            exec {shutil.which(f"{name}_cpu")} "$@"
            """)
        (programs / name).chmod(0o755)
    here.environment["SHAKEDOWN_BIN"] = os.fspath(programs)
