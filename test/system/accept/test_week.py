"""From the first failure to the signature: dead hosts, partial acceptance, repairs and retests."""

import os
import shlex

from delivery import ACCEPT, HEALTHY, SLOW, first_run, on_four, only, printed, statuses, without_gpu
from harness import HANG_S, host_statuses, throttled

pytestmark = without_gpu


def test_over_ssh_a_slow_host_is_failed_left_out_repaired_and_accepted(here):
    here.environment["HOSTS_SSH"] = "1"
    first = here.run(on_four(first_run(here)), code=1, HOSTS_SLOW=throttled(4, HEALTHY, n3=SLOW)).output
    assert statuses(here) == only("n3", "FAIL")
    assert here.analyze("run --complete --without n1")["verdict"] == "FAIL"
    assert "Verdict: PASS, without n3 (" in here.run(printed(first, "To accept the rest: ")).output
    assert here.run("analyze run.tar.gz --complete").output.startswith("Verdict: PASS, without n3 (")

    job = here.run(on_four(printed(first, "After a repair: ")), HOSTS_SLOW=throttled(4, HEALTHY))
    assert "Retesting n3 with n[1-2]" in job.output
    report = here.analyze("run.tar.gz --complete")
    assert (report["verdict"], report["exclude"]) == ("PASS", None)
    assert [host_statuses(attempt)["n3"] for attempt in report["attempts"]] == ["FAIL", "PASS"]
    page = (here.path / "run/reports/report.html").read_text()
    assert "FAIL n3: allreduce 2x1" in page
    assert "4 of 4 hosts accepted" in page
    assert "takes no --quick" in here.run(f"{ACCEPT} --retest n3 --quick -o run", code=2).output
    assert "'n9' is no host" in here.run(f"{ACCEPT} --retest n9 -o run", code=2).output


def test_a_host_that_is_dead_at_the_start_fails_alone_and_can_be_retested(here):
    job = here.run(on_four(f"rm /run/with-hosts/n2.pid; {first_run(here)}"), code=1)
    assert "No answer from n2" in job.output
    assert statuses(here) == only("n2", "FAIL")
    assert here.analyze("run --complete --without n2")["verdict"] == "PASS"
    bundle = (here.path / "run.tar.gz").read_bytes()
    job = here.run(on_four(f"rm /run/with-hosts/n2.pid; {ACCEPT} --retest n2 -o run"), code=1)
    assert "The retest measured nothing" in job.output
    assert (here.path / "run.tar.gz").read_bytes() == bundle
    here.run("env -C run sha256sum -c MANIFEST.sha256")
    here.run(on_four(f"{ACCEPT} --retest n2 -o run"))


def test_the_loss_of_rank_0_s_host_leaves_verdicts_for_the_others(here):
    accept = first_run(here, f"--collectives allreduce,alltoall,allgather,broadcast --timeout {HANG_S}")
    os.mkfifo(here.path / "cut")
    cut = "(cat cut; on-host n2 ip link set eth0 down; rm /run/with-hosts/n2.pid) &"
    script = f"{cut} {accept.replace('n[1-4]', 'n[2-5]')} --patience 40"
    job = here.start(f"with-hosts 5 sh -c {shlex.quote(script)}", HOSTS_SLOW=throttled(5, HEALTHY))
    job.wait_for("] allreduce")
    (here.path / "cut").write_text("")
    assert "No answer from n2" in job.finish(1).output
    assert statuses(here) == {"n2": "FAIL", "n3": "PASS", "n4": "PASS", "n5": "PASS"}


def test_a_host_that_is_cut_off_in_mid_run_leaves_verdicts_for_the_others(here):
    accept = first_run(here, f"--collectives allreduce,alltoall,allgather,broadcast --timeout {HANG_S}")
    os.mkfifo(here.path / "cut")
    cut = "(cat cut; on-host n3 ip link set eth0 down; rm /run/with-hosts/n3.pid) &"
    job = here.start(on_four(f"{cut} {accept}"), HOSTS_SLOW=throttled(4, HEALTHY))
    job.wait_for("] allreduce")
    (here.path / "cut").write_text("")
    assert "No answer from n3" in job.finish(1).output
    assert statuses(here) == only("n3", "FAIL")
    assert here.analyze("run --complete --without n3")["verdict"] == "PASS"

    (here.path / "run/results/nccl_matrix.2.h5").unlink()
    assert here.analyze("run --complete --without n3")["verdict"] != "PASS"
