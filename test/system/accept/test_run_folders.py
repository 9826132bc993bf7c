"""A run folder accounts for every host and every file, whichever release wrote it."""

import shlex
import shutil
import tarfile

import pytest
from delivery import ACCEPT, first_run, on_four, only, statuses, without_gpu
from harness import FIXTURES, host_statuses

pytestmark = without_gpu
EARLIER = FIXTURES / "format-1-run-folder.tar.gz"


def test_an_earlier_release_s_folder_is_judged_whole_and_can_be_retested(here):
    first_run(here)
    assert host_statuses(here.analyze(f"{EARLIER} --complete")) == only("n2", "FAIL")
    with tarfile.open(EARLIER) as bundle:
        bundle.extractall(here.path)
    assert statuses(here) == only("n2", "FAIL")
    here.run(on_four(f"{ACCEPT} --retest n2 -o run"))
    report = here.analyze("run.tar.gz --complete")
    assert [host_statuses(attempt)["n2"] for attempt in report["attempts"]] == ["FAIL", "PASS"]
    assert "Hall" in (here.path / "run/reports/report.html").read_text()


@pytest.mark.parametrize(
    ("damage", "named"),
    [
        ("rm results/nccl_matrix.h5", "nccl_matrix.h5"),
        ("rm results/accept.json", "accept.json"),
        ("echo >>configs/profile.yaml", "profile.yaml"),
    ],
)
def test_a_folder_that_differs_from_its_manifest_does_not_pass(here, damage, named):
    here.run(on_four(first_run(here)))
    here.run(f"env -C run sh -c {shlex.quote(damage)}")
    shutil.make_archive(here.path / "again", "gztar", here.path, "run")
    for path in ("run", "again.tar.gz"):
        report = here.analyze(f"{path} --complete")
        assert report["verdict"] == "INCOMPLETE"
        assert any(named in gap for gap in report["missing"])


def test_a_host_that_is_expected_and_has_no_result_is_incomplete(here):
    (here.path / "p.yaml").write_text("limits: [{test: gemm_bf16, min: 620 TFLOPS}]")
    (here.path / "r.csv").write_text("test,hosts,value,unit\ngemm_bf16,n1 n2 n4,700,TFLOPS\n")
    assert here.analyze("r.csv --profile p.yaml --hosts n[1-2,4]")["verdict"] == "PASS"
    report = here.analyze("r.csv --profile p.yaml --hosts n[1-4]")
    assert (report["verdict"], host_statuses(report)) == ("INCOMPLETE", only("n3", "INCOMPLETE"))


def test_a_bundle_that_cannot_be_written_is_no_pass_and_the_same_command_mends_it(here):
    accept = on_four(first_run(here))
    (here.path / "run.tar.gz.partial").symlink_to("/dev/full")
    assert "No space left on device" in here.run(accept, code=3).output
    assert "nccl_matrix has finished" in here.run(accept).output
    assert here.analyze("run.tar.gz --complete")["verdict"] == "PASS"
