"""The packages, unpacked elsewhere and run with the source and build trees out of sight."""

import os
import shlex
import subprocess

import pytest
from harness import TEST_FOLDER


@pytest.mark.parametrize(
    ("kind", "unpack"),
    [("DEB", "dpkg -x *.deb . && mv usr prefix"), ("TGZ", "tar xf *.tar.gz && mv shakedown-*/ prefix")],
)
def test_the_main_job_runs_from_a_package(here, kind, unpack):
    if subprocess.run(["unshare", "--mount", "true"], capture_output=True, check=False).returncode != 0:
        pytest.skip("hiding the build tree needs root")
    here.start(f"cpack -G {kind} --config {os.environ['SHAKEDOWN_BUILD']}/CPackConfig.cmake -B {here.path}").finish(0)
    script = f"""
        {unpack} && mkdir work && cd work && mount -t tmpfs tmpfs {shlex.quote(str(TEST_FOLDER.parent))} &&
        PATH={here.path}/prefix/bin:$PATH shakedown-accept --quick --profile h100-sxm -o run
    """
    output = here.run(f"unshare --mount sh -c {shlex.quote(script)}", code=3).output
    assert "Profile: h100-sxm" in output
    assert (here.path / "work/run.tar.gz").exists()
    for part in (
        "doc/Shakedown/NOTICE.md",
        "shakedown/configs/profiles/h100-pdf.yaml",
        "shakedown/launch/slurm/deep.sbatch",
        "bash-completion/completions/nccl_matrix",
    ):
        assert (here.path / "prefix/share" / part).exists()
    for program in ("analyze", "shakedown-accept", "nccl_matrix", "soak_check"):
        page = (here.path / f"prefix/share/man/man1/{program}.1").read_text()
        assert page.startswith(f".TH {program} 1")
        assert r"\-\-profile" in page
    if kind == "DEB":
        assert "libhdf5" in here.run(f"dpkg-deb --field {next(here.path.glob('*.deb'))} Depends").output
