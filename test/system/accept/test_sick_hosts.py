"""One sick host costs only itself, and is accepted once it is well. The hosts are reached through real OpenSSH."""

import pytest
from delivery import ACCEPT, CONTRACT, first_run, on_four, only, printed, statuses, use_stand_in_gpus, without_gpu
from harness import HANG_S

pytestmark = without_gpu

# How a host falls sick; then its status, its action, and the words that must reach the report.
SICKNESSES = {
    "lost_gpu": ("echo FAKE_GPUS=0 >n3.env", "FAIL", "repair", "0 of 1 GPUs"),
    "hung_driver": ("echo FAULT=hung_driver >n3.env", "FAIL", "reboot", "driver"),
    "fabric_manager": ("echo FAULT=no_fabric_manager >n3.env", "FAIL", "configure", "system not yet initialized"),
    "no_programs": ("on-host n3 mount -t tmpfs tmpfs programs", "INCOMPLETE", "configure", "No such file"),
    "no_login": ("rm /run/with-hosts/n3.keys", "INCOMPLETE", "configure", "Permission denied"),
    "death": ("on-host n3 ip link set eth0 down", "FAIL", "reboot", "No route to host"),
}


@pytest.mark.parametrize("sickness", SICKNESSES)
def test_it_has_its_own_status_and_the_others_are_accepted(here, sickness):
    cause, status, action, words = SICKNESSES[sickness]
    here.environment["HOSTS_SSH"] = "1"
    use_stand_in_gpus(here)
    accept = first_run(here, f"--collectives allreduce --backend nccl --timeout {HANG_S}")
    first = here.run(on_four(f"{cause}; {accept}"), code=1 if status == "FAIL" else 3).output
    assert statuses(here) == only("n3", status)
    report = here.analyze("run.tar.gz --complete")
    assert [host["action"] for host in report["hosts"] if host["name"] == "n3"] == [action]
    assert words in " ".join((here.path / "run/reports/report.txt").read_text().split())
    here.run(printed(first, "To accept the rest: "))

    (here.path / "n3.env").unlink(missing_ok=True)
    assert "4 of 4 hosts accepted" in here.run(on_four(printed(first, "After a repair: "))).output


def test_a_retest_takes_partners_that_can_be_had(here):
    here.run(on_four(f"rm /run/with-hosts/n4.pid; {first_run(here)}"), code=1)
    job = here.run(on_four(f"rm /run/with-hosts/n2.pid; {ACCEPT} --retest n4 -o run"))
    assert "Retesting n4 with n[1,3]" in job.output


def test_what_a_faulty_host_spoilt_is_repeated_without_it(here):
    use_stand_in_gpus(here)
    (here.path / "n3.env").write_text("FAULT='flip GPU-n3-0 allreduce'")
    contract = CONTRACT.replace("nodes: 2", "nodes: all")
    accept = first_run(here, "--collectives allreduce --backend nccl --nodes 1,2,all", contract=contract)
    job = here.run(on_four(accept), code=1)
    assert "Repeating the cases that a faulty host took part in, on n[1-2,4]" in job.output
    assert statuses(here) == only("n3", "FAIL")
