"""Reports and plans, byte for byte. After a change that is meant, RENEW_GOLDEN=1 writes test/golden again."""

import os
import random
import re
import shutil
import zipfile

import planted
import pytest
from harness import FIXTURES, TEST_FOLDER, Workspace

GOLDEN = TEST_FOLDER / "golden"
PLANTED = "topology.conf --profile planted.yaml"
SCENES = {
    "tables": (
        "collectives.csv rdma.csv --profile h100-pdf --rails 4x400",
        "txt full summary md html json csv zh.txt zh.html",
    ),
    "logs": (
        "allreduce.json torn_alltoall.log perftest.log perftest.json dcgm.json dcgm_table.txt"
        " --profile h100-sxm --baseline rdma.csv",
        "txt md json csv zh.md",
    ),
    "levels": ("concurrency.json", "txt results-json"),
    "format-1": ("format-1.h5.gz", "txt md csv zh.md"),
    "programs": ("format-1-programs.tar.xz --profile h100-sxm --complete", "txt md json csv zh.md"),
    "reference": ("reference --profile h100-pdf", "txt html csv zh.md"),
    "fleet": ("fleet --complete", "txt full md csv zh.md inventory"),
    "planted": (f"planted.csv {PLANTED}", "txt md summary junit prometheus xlsx zh.txt"),
    "letter": (f"planted.csv {PLANTED} --letter network", "txt zh.txt"),
    "one-host": ("fleet --complete --show node17", "txt"),
    "retests": (f"planted.csv --retest easier.csv --retest mended.csv {PLANTED}", "txt"),
    "without": (f"planted.csv --without n[1-4] {PLANTED}", "txt"),
    "history": ("planted.csv --history week1.csv --history week2.csv --baseline week2.csv", "txt"),
    "spine": ("spine.csv topology.conf --profile h100-sxm --rails 2x800", "txt"),
    "cabling": ("fabric.txt", "txt md"),
}
FORMATS = {"txt": "text", "md": "markdown", "full": "text --full"}
PLANS = {
    "nccl_matrix": "nccl_matrix --plan-for 4x8",
    "nccl_matrix-locate": "nccl_matrix --plan-for 16x8 --locate",
    "nccl_matrix-deep": "nccl_matrix --plan-for 2x8 --config deep",
    "nccl_matrix-workload": "nccl_matrix --plan-for 128x8 --workload llama3-70b --layout pipeline=4",
    "rdma_matrix": "rdma_matrix --plan-for 3x2",
    "node_check": "node_check --plan-for 2x8",
    "node_check-one-gpu": "node_check --plan-for 1x1 --config quick",
    "soak_check": "soak_check --plan-for 9x8 --duration 12h",
    "accept": "shakedown-accept --hosts gpu[01-04] --soak 12h --dry-run",
    "train_scaling": "train_scaling concurrency,batch,parallel --plan-for 2x8",
}


def write_planted_fleets(folder):
    chance, runs = random.Random(3), planted.all_runs()
    gpu, port, host, link, uplinks, spine = (
        planted.plant(kind, chance).slowed for kind in ("gpu", "port", "host", "link", "uplinks", "spine")
    )
    files = {
        "topology.conf": planted.TOPOLOGY,
        "planted.yaml": planted.profile(0.9),
        "planted.csv": planted.table(chance, runs, gpu + port + host + link + uplinks),
        "easier.csv": planted.table(chance, [run._replace(size="1G") for run in host]),
        "mended.csv": planted.table(chance, gpu + port),
        "week1.csv": planted.table(chance, runs),
        "week2.csv": planted.table(chance, runs),
        "spine.csv": planted.table(chance, [run for run in runs if run.test == "allreduce"], spine),
    }
    for name, text in files.items():
        (folder / name).write_text(text)


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("golden"))
    shutil.copytree(FIXTURES, workspace.path, dirs_exist_ok=True)
    workspace.run("simulate reference reference 2")
    workspace.run("simulate fleet fleet 18")
    write_planted_fleets(workspace.path)
    yield workspace
    workspace.end_all()


def assert_golden(name, text):
    text = re.sub(r"(written on|本报告于) \d{4}-\d\d-\d\d", r"\1 DATE", text)
    if os.environ.get("RENEW_GOLDEN"):
        (GOLDEN / name).parent.mkdir(exist_ok=True)
        (GOLDEN / name).write_text(text)
    assert text.splitlines() == (GOLDEN / name).read_text().splitlines()


@pytest.mark.parametrize(("scene", "form"), [(scene, form) for scene in SCENES for form in SCENES[scene][1].split()])
def test_a_report_is_as_it_was(scenes, scene, form):
    language, _, ending = form.rpartition(".")
    command = f"analyze {SCENES[scene][0]} --format {FORMATS.get(ending, ending)} --lang {language or 'en'}"
    if ending != "xlsx":
        return assert_golden(f"{scene}/report.{form}", scenes.run(command, code=None).output)
    scenes.run(f"{command} -o book.xlsx", code=None)
    with zipfile.ZipFile(scenes.path / "book.xlsx") as book:
        sheets = [book.read(name).decode() for name in book.namelist() if re.search(r"sheet[1-3]|workbook.xml$", name)]
    return assert_golden(f"{scene}/report.xlsx.xml", "\n".join(sheets).replace("<row", "\n<row"))


@pytest.mark.parametrize("plan", PLANS)
def test_a_plan_is_as_it_was(scenes, plan):
    assert_golden(f"plans/{plan}.plan", scenes.run(PLANS[plan]).output)
