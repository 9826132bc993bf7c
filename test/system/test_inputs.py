"""Nothing that an input held goes missing in silence, and no input is overwritten."""

import bz2
import gzip
import io
import lzma
import tarfile
import zipfile

import pytest
from harness import FIXTURES, host_statuses
from logs import nccl_tests_log

HEAD = "collective,shape,hosts,busbw_gb_s\n"
GOOD = f"{HEAD}allreduce,2x8,n1 n2,480\n".encode()
SLOW = f"{HEAD}allreduce,2x8,n3 n4,120\n".encode()
LIMITS = "--profile h100-sxm --rails 8x400"


def tar_of(**members):
    """A member whose content is text is a link to that."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(f"logs/{name}.csv")
            if isinstance(content, str):
                member.type, member.linkname = tarfile.SYMTYPE, content
                archive.addfile(member)
            else:
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()


def zip_of(**members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in members.items():
            archive.writestr(f"{name}.csv", content)
    return packed.getvalue()


def beside_a_good_table(here, name, content):
    (here.path / "in").mkdir()
    (here.path / "in/good.csv").write_bytes(GOOD)
    (here.path / "in" / name).write_bytes(content)
    return here.analyze(f"in {LIMITS}")


BROKEN = {
    "empty.tar.gz": b"",
    "empty.tgz": b"",
    "empty.zip": b"",
    "empty.xz": b"",
    "nothing.gz": gzip.compress(b""),
    "no members.tar": tar_of(),
    "no members.tar.gz": gzip.compress(tar_of()),
    "no members.zip": zip_of(),
    "zeros.tar.gz": bytes(4096),
    "page.zip": b"<html>Please sign in</html>",
    "cut.tar": tar_of(a=GOOD, b=SLOW)[:1024],
    "cut.tar.gz": gzip.compress(tar_of(a=GOOD, b=SLOW)[:1024]),
    "cut.zip": zip_of(a=GOOD, b=SLOW)[: 35 + len(GOOD)],
    "link.tar": tar_of(a=GOOD, b="../../scratch/b.csv"),
    "loop.tar": tar_of(a=GOOD, b="b.csv"),
    "more.csv.bz2": bz2.compress(GOOD) + SLOW,
    "more.csv.xz": lzma.compress(GOOD) + SLOW,
    "more.csv.gz": gzip.compress(GOOD) + SLOW,
    "more.tar": tar_of(a=GOOD) + SLOW,
    "more.tar.bz2": bz2.compress(tar_of(a=GOOD)) + SLOW,
    "more.zip": zip_of(a=GOOD) + SLOW,
    "joined.zip": zip_of(b=SLOW) + zip_of(a=GOOD),
}
WHOLE = {
    "link.tar": tar_of(a=GOOD, latest="a.csv", here="../logs"),
    "padded.csv.bz2": bz2.compress(GOOD) + bytes(512),
    "twice.csv.bz2": bz2.compress(GOOD) * 2,
    "whole.tar.xz": lzma.compress(tar_of(a=GOOD)),
    "whole.zip": zip_of(a=GOOD),
    "notes.txt.gz": gzip.compress(b"Rack 7 came on Monday.\n"),
    "picture.png.bz2": bz2.compress(b"\x89PNG" + bytes(range(256)) * 999),
}


@pytest.mark.parametrize("name", BROKEN)
def test_an_archive_that_may_have_lost_something_withholds_a_pass(here, name):
    report = beside_a_good_table(here, name, BROKEN[name])
    assert report["verdict"] == "INCOMPLETE"
    assert name in report["unreadable"][0]


@pytest.mark.parametrize("name", WHOLE)
def test_a_whole_archive_does_not(here, name):
    assert beside_a_good_table(here, name, WHOLE[name])["verdict"] == "PASS"


@pytest.mark.parametrize("line", [b"\n", b"\r\n", b" \n", b"#\n"])
def test_a_flood_of_blank_lines_is_refused(here, line):
    report = beside_a_good_table(here, "flood.log.gz", gzip.compress(GOOD + line * 20_000_000, 1))
    assert "lines that are blank" in report["unreadable"][0]


@pytest.mark.parametrize(
    "table",
    [
        f"{HEAD}allreduce,2x8,n1 n2,480\nallreduce,2x8,n3 n3,480\n",
        f"{HEAD}allreduce,2x8,n1 n2,480\nallreduce,3x8,n3 n4 n3,370\n",
        "test,shape,from,to,busbw\nallreduce,2x8,n1,n2,480\nallreduce,2x8,n3,n3,480\n",
        f"{HEAD}allreduce,2x8,n1 n2,480\n,,n3 n4,\n",
        f"{HEAD}allreduce,2x8,n1 n2,480\n,2x8,n3 n4\n",
        "host,gemm_bf16\nn1,700\nn3,\n",
        "host,gemm_bf16\nn1,700\nn3,-\n",
        "host,gemm_bf16\nalpha,700\nn3\n",
        "host,gemm_bf16\nalpha,700\nbeta,\n",
        "host gemm_bf16\nn1 700\nn3\n",
    ],
)
def test_a_row_that_names_a_host_never_vanishes(here, table):
    (here.path / "t.csv").write_text(table)
    assert here.analyze(f"t.csv {LIMITS}")["verdict"] == "INCOMPLETE"


def test_a_name_for_each_rank_and_a_note_are_no_slips(here):
    (here.path / "a.csv").write_text(f"{HEAD}allreduce,2x8,{'n1 ' * 8}{'n2 ' * 8},480\n")
    assert host_statuses(here.analyze(f"a.csv {LIMITS}")) == {"n1": "PASS", "n2": "PASS"}
    (here.path / "b.csv").write_text("host,gemm_bf16\nn1,700\nMeasured in hall 2,\nNotes,\n")
    assert host_statuses(here.analyze(f"b.csv {LIMITS}")) == {"n1": "PASS"}


def test_a_heading_that_is_printed_twice_is_one_run(here):
    lines = nccl_tests_log(480).splitlines(keepends=True)
    logs = ["".join(lines[:count] + lines) for count in range(1, 14)]
    for number, log in enumerate([*logs, "".join(line * 2 for line in lines)]):
        (here.path / "run.log").write_text(log)
        report = here.analyze("run.log")
        assert (number, report["verdict"], len(report["results"])) == (number, "PASS", 1)
    (here.path / "run.log").write_text("".join([*lines[:4], "^C\n", *lines]))
    assert here.analyze("run.log")["verdict"] == "INCOMPLETE"


def test_so_is_perftest_s_unless_its_address_differs(here):
    title, rest = (FIXTURES / "perftest.log").read_text().split(" #bytes", 1)
    heading = f"{title} local address: LID 0x01 QPN 0x00a8 PSN 0x4b1\n #bytes{rest.splitlines()[0]}\n"
    whole = heading + rest.split("\n", 1)[1]
    for first, verdict in ((heading, "PASS"), (heading.replace("0x4b1", "0x9c2"), "INCOMPLETE")):
        (here.path / "run.log").write_text(first + whole)
        assert here.analyze("run.log")["verdict"] == verdict


def test_a_blank_host_name_is_not_device(here):
    (here.path / "run.log").write_text(nccl_tests_log(480, hosts=[""]))
    assert list(host_statuses(here.analyze("run.log"))) == ["unknown"]


@pytest.mark.parametrize(
    "arguments",
    [
        "logs -o logs/a.csv",
        "logs -o link.csv",
        "b.csv --baseline logs -o logs/a.csv",
        "b.csv --retest logs -o logs/a.csv",
        "logs --derive-profile x -o logs/a.csv",
        "logs -o logs/crashed.log",
        "b.csv --profile own.yaml -o base.yaml",
        "--profile own.yaml --show-profile -o base.yaml",
    ],
)
def test_no_input_is_overwritten(here, arguments):
    (here.path / "logs").mkdir()
    files = {"logs/a.csv": GOOD, "b.csv": GOOD, "logs/crashed.log": b"Segmentation fault\n"}
    files |= {"base.yaml": b"extends: h100-sxm\n", "own.yaml": b"extends: base.yaml\n"}
    for name, content in files.items():
        (here.path / name).write_bytes(content)
    (here.path / "link.csv").symlink_to("logs/a.csv")
    assert "would overwrite" in here.run(f"analyze {arguments} --format csv", code=2).output
    assert {name: (here.path / name).read_bytes() for name in files} == files


def test_an_earlier_report_among_the_inputs_is(here):
    (here.path / "logs").mkdir()
    (here.path / "logs/a.csv").write_bytes(GOOD)
    for form in ("csv", "html", "json", "text"):
        here.run(f"analyze logs --format {form} -o logs/report")
    assert (here.path / "logs/report").read_text().startswith("Verdict: PASS")


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf_16_with_no_mark_is_refused_by_name(here, encoding):
    (here.path / "a.txt").write_text("collective,shape,hosts,busbw_gb_s\nallreduce,2x8,a b,480\n", encoding=encoding)
    assert "UTF-16 with no byte order mark" in here.run("analyze a.txt", code=2).output
