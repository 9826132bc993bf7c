"""The hand-over report, in a real browser and in both languages."""

import re
import shutil

import pytest
from browser import browser_page
from harness import FIXTURES, Workspace

RECORDED = " ".join(str(FIXTURES / name) for name in ("collectives.csv", "rdma.csv", "concurrency.json"))
SCENES = {"reference": f"{RECORDED} reference --profile h100-pdf --rails 4x400", "fleet": "fleet --complete"}
HOSTILE = "<script>alert(1)</script>"


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("report"))
    workspace.run("simulate reference reference 2")
    workspace.run("simulate fleet fleet 72")
    yield workspace
    workspace.end_all()


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    if not shutil.which("chromium"):
        pytest.skip("needs chromium")
    with browser_page(tmp_path_factory.mktemp("chromium")) as opened:
        yield opened


def show(workspace, page, arguments):
    workspace.run(f"analyze {arguments} --format html -o report.html", code=1)
    path = workspace.path / "report.html"
    assert page.open(path) == ([path.as_uri()], [])


def texts(page, selector):
    return page.evaluate(f"[...document.querySelectorAll('{selector}')].map(element => element.textContent)")


@pytest.mark.parametrize("language", ["en", "zh"])
@pytest.mark.parametrize("scene", SCENES)
def test_the_first_screen_has_the_verdict_the_blockers_and_the_next_steps(scenes, page, scene, language):
    show(scenes, page, f"{SCENES[scene]} --lang {language}")
    expected = {"en": ["Verdict: FAIL", "Blockers", "Next steps"], "zh": ["结论：不通过（FAIL）", "阻塞项", "下一步"]}
    assert texts(page, "h1, .lead h2") == expected[language]
    assert (
        page.evaluate("Math.max(...[...document.querySelectorAll('.lead')].map(e => e.getBoundingClientRect().bottom))")
        < 800
    )
    assert page.evaluate("document.documentElement.scrollWidth") <= 1280
    assert not re.search(r"\b(nan|inf)\b", (scenes.path / "report.html").read_text())


def test_the_plots_and_the_letters(scenes, page):
    show(scenes, page, SCENES["fleet"])
    titles = " | ".join(texts(page, "figure h3"))
    for part in (
        "against size",
        "against GPUs per node",
        "PXN on against off",
        "host by host",
        "host by rail",
        "under stress",
    ):
        assert part in titles
    network, hardware = texts(page, "pre")
    assert "node17 mlx5_3" in network
    assert re.search(r"mpirun .* rdma_matrix --tests ib_\w+ --host-devices", network)
    assert "node_check --only memory" in hardware


@pytest.mark.parametrize("scene", SCENES)
def test_no_english_sentence_is_left_in_chinese(scenes, scene):
    report = scenes.run(f"analyze {SCENES[scene]} --lang zh --format markdown", code=1).output
    prose = [line for line in report.splitlines() if not line.startswith(" " * 8)]
    assert not [
        line
        for line in prose
        if re.search(r"\b(the|is|of|and|with|at|on|below|above)\b(?![,-])", line) and "SIMULATED" not in line
    ]


def test_a_hostile_name_stays_text(here, page):
    rows = [
        f'ib_write_bw,{HOSTILE},"""><img src=x>",<svg/onload=x>{rail},{value},GB/s' for rail, value in ((0, 49), (1, 9))
    ]
    (here.path / "table.csv").write_text("\n".join(["test,from,to,device,value,unit", *rows]))
    for language in ("en", "zh"):
        show(here, page, f"table.csv --profile h100-pdf --lang {language}")
        assert not texts(page, "script, img, [onload]")
        assert HOSTILE in texts(page, "td")
        assert f"ssh '{HOSTILE}' ib_write_bw" in texts(page, "pre")[0]
    markdown = here.run("analyze table.csv --profile h100-pdf --format markdown", code=1).output
    assert all(line.startswith("    ") for line in markdown.splitlines() if "<" in line)
