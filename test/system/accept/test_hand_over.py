"""The letters, the certificate and the workbook."""

import hashlib
import re
import zipfile
from xml.etree import ElementTree

import pytest
from harness import Workspace
from large_fleet import FLAGS, HARDWARE_FAULTS, NETWORK_FAULTS, write_fleet


@pytest.fixture(scope="module")
def delivery(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("delivery"))
    write_fleet(workspace.path, 256, faulty=True)
    workspace.run("simulate fleet programs 18")
    yield workspace
    workspace.end_all()


def sha256(content):
    return hashlib.sha256(content).hexdigest()


@pytest.mark.parametrize(("vendor", "parts"), [("network", NETWORK_FAULTS), ("hardware", HARDWARE_FAULTS)])
def test_a_letter_has_one_item_and_one_command_for_each_of_its_faults(delivery, vendor, parts):
    letter = delivery.run(f"analyze {FLAGS} --racks racks.csv --letter {vendor}", code=1).output
    items = re.split(r"^\d+\. ", letter, flags=re.MULTILINE)[1:]
    assert sorted(item.split(":")[0] for item in items) == parts
    assert [len(re.findall(r"\bTo see it again: (ssh|mpirun) ", item)) for item in items] == [1] * len(parts)


def test_a_letter_quotes_the_contract_s_units_also_from_a_stored_profile(delivery):
    delivery.run("analyze --show-profile --profile hall.yaml -o stored.yaml")
    for profile in ("hall.yaml", "stored.yaml"):
        letter = delivery.run(f"analyze fleet --profile {profile} --rails 8x400 --letter network", code=1).output
        assert "below 380.00 Gb/s (clause 4.1)" in letter
        assert not re.search(r"ib_write_bw.*GB/s", letter)


def test_a_letter_names_the_serial_numbers_and_our_own_command(delivery):
    letter = delivery.run("analyze programs --complete --letter hardware", code=1).output
    assert "node_check --only memory" in letter
    assert "Serial numbers or IDs in" in letter


def test_with_no_fault_there_is_no_letter(here):
    write_fleet(here.path, 4)
    assert "no letter" in here.run(f"analyze {FLAGS} --letter network -o letter.txt").output
    assert not (here.path / "letter.txt").exists()


def test_the_certificate_has_checksums_that_anyone_can_repeat(delivery):
    certificate = delivery.run(f"analyze {FLAGS} --certificate", code=1).output
    results = sorted(sha256(path.read_bytes()) for path in (delivery.path / "fleet").iterdir())
    together = sha256("".join(f"{one}\n" for one in results).encode())
    profile = sha256(delivery.run("analyze --show-profile --profile hall.yaml").output.encode())
    own = sha256((delivery.path / "hall.yaml").read_bytes())
    assert sorted(re.findall(r"\b[0-9a-f]{64}\b", certificate)) == sorted([*results, together, profile, own])
    assert certificate.startswith("Acceptance certificate: FAIL\n")
    assert "Not accepted: gpu[0011,0037,0077,0121-0124,0142,0161-0192,0200]\n" in certificate
    assert "is no file" in delivery.run("bash -c 'analyze <(cat fleet/results.csv) --certificate'", code=2).output


@pytest.mark.parametrize("language", ["en", "zh"])
@pytest.mark.parametrize("ending", ["txt", "md", "html"])
def test_our_own_documents_among_the_inputs_change_nothing(here, language, ending):
    write_fleet(here.path, 64, faulty=True)
    before = here.analyze(FLAGS)
    for number, flags in enumerate(["", "--certificate", "--letter network", "--show gpu0037"]):
        here.run(f"analyze {FLAGS} {flags} --lang {language} -o fleet/{number}.{ending}", code=1)
    after = here.analyze(FLAGS)
    assert (len(after["ignored"]), after["unreadable"], after["hosts"]) == (4, [], before["hosts"])


def sheets_of(path):
    with zipfile.ZipFile(path) as book:
        names = [
            sheet.get("name") for sheet in ElementTree.fromstring(book.read("xl/workbook.xml")).findall(".//{*}sheet")
        ]
        return {
            name: ElementTree.fromstring(book.read(f"xl/worksheets/sheet{at}.xml")) for at, name in enumerate(names, 1)
        }


def rows_of(sheet):
    return [["".join(cell.itertext()) for cell in row] for row in sheet.findall(".//{*}row")]


def test_the_workbook_is_ready_to_use_and_has_each_gpu(delivery):
    delivery.run(f"analyze {FLAGS} -o book.XLSX", code=1)
    sheets = sheets_of(delivery.path / "book.XLSX")
    for sheet in sheets.values():
        rows = rows_of(sheet)
        assert sheet.find(".//{*}pane").get("state") == "frozen"
        assert sheet.find("{*}autoFilter").get("ref").endswith(str(len(rows)))
        assert len(sheet.find("{*}cols")) == len(rows[0])
    gpus = rows_of(sheets["GPUs"])
    assert (gpus[0], len(gpus)) == (["host", "GPU", "status", "gemm_bf16 (TFLOPS)"], 1 + 256 * 8)
    assert [row[:3] for row in gpus[1:] if float(row[3]) < 560] == [["gpu0200", "5", "FAIL"]]
    assert not [row for row in rows_of(sheets["Results"]) if "PASS" in row and "FAIL" in row]

    delivery.run(f"analyze {FLAGS} --lang zh -o book.xlsx", code=1)
    assert rows_of(sheets_of(delivery.path / "book.xlsx")["故障"])[0][:3] == ["部件", "概要", "处置"]


@pytest.mark.parametrize(
    ("flags", "start"),
    [
        ("-o a.html", "<!DOCTYPE"),
        ("-o a.json", "{"),
        ("-o a.md", "# Verdict"),
        ("-o a.csv", "test,nodes,"),
        ("-o a.log", "Verdict"),
        ("--format text -o a.json", "Verdict"),
    ],
)
def test_the_ending_chooses_the_format(here, flags, start):
    write_fleet(here.path, 2)
    here.run(f"analyze {FLAGS} {flags}")
    assert (here.path / flags.split()[-1]).read_text().startswith(start)
