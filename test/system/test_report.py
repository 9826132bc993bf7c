"""The hand-over report, in a real browser and in both languages."""

import base64
import json
import re
import shutil

import pytest
from browser import browser_page
from harness import FIXTURES, Workspace
from large_fleet import FLAGS, name, write_fleet

RECORDED = " ".join(str(FIXTURES / name) for name in ("collectives.csv", "rdma.csv", "concurrency.json"))
SCENES = {
    "reference": f"{RECORDED} reference --profile h100-pdf --rails 4x400",
    "programs": "programs --complete",
    "delivery": f"{FLAGS} --racks racks.csv",
}
HOSTILE = "<script>alert(1)</script>"
HOSTS = ".index tbody tr:not([hidden]) td:first-child"


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("report"))
    workspace.run("simulate reference reference 2")
    workspace.run("simulate fleet programs 72")
    write_fleet(workspace.path, 256, faulty=True)
    yield workspace
    workspace.end_all()


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if not shutil.which("chromium"):
        pytest.skip("needs chromium")
    with browser_page(tmp_path_factory.mktemp("chromium")) as opened:
        yield opened


@pytest.fixture
def page(browser):
    """Whatever a test does in the page must ask for nothing and log nothing."""
    yield browser
    assert browser.evaluate("true")
    requests, complaints = browser.activity()
    assert (len(requests), complaints) == (1, [])


def show(workspace, page, arguments, code=1):
    workspace.run(f"analyze {arguments} -o report.html", code=code)
    path = workspace.path / "report.html"
    assert page.open(path) == ([path.as_uri()], [])
    return path


def texts(page, selector):
    return page.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].map(element => element.textContent)")


def on(page, selector, code):
    """Runs code in which `it` is the element."""
    return page.evaluate(f"(it => {{ {code}; return true; }})(document.querySelector({json.dumps(selector)}))")


def is_on_screen(page, selector):
    box = "it.getBoundingClientRect()"
    return on(page, selector, f"return it.checkVisibility() && {box}.top >= 0 && {box}.top < innerHeight")


def printed_pages(page):
    document = base64.b64decode(page.call("Page.printToPDF", preferCSSPageSize=True)["data"])
    return len(re.findall(rb"/Type /Page\b", document))


@pytest.mark.parametrize("language", ["en", "zh"])
def test_the_first_screen_has_the_verdict_the_fleet_and_every_fault(scenes, page, language):
    show(scenes, page, f"{SCENES['delivery']} --lang {language}")
    titles = {
        "en": ["Verdict: FAIL", "The fleet, by rack", "Faults"],
        "zh": ["结论：不通过（FAIL）", "集群全貌（按机柜）", "故障"],
    }
    assert texts(page, "h1, #first-page h2")[:3] == titles[language]
    assert len(texts(page, ".fleet a")) == 256
    assert len(texts(page, "#first-page tbody tr")) == len(scenes.analyze(SCENES["delivery"])["faults"]) == 7
    assert is_on_screen(page, "#first-page tbody tr:last-child")
    assert texts(page, HOSTS) == [name(host) for host in range(256)]
    assert printed_pages(page) <= 12


@pytest.mark.parametrize("language", ["en", "zh"])
@pytest.mark.parametrize("scene", SCENES)
def test_it_fits_the_screen_and_its_links_lead_somewhere(scenes, page, scene, language):
    text = show(scenes, page, f"{SCENES[scene]} --lang {language}").read_text()
    assert page.evaluate("document.documentElement.scrollWidth") <= 1280
    assert not re.search(r"\b(nan|inf)\b", text)
    assert set(re.findall(r'href="#([^"]*)"', text)) <= set(re.findall(r' id="([^"]*)"', text))
    kinds = re.findall(r"^\| `(\w+_\w+)`", scenes.run("analyze --list findings").output, re.MULTILINE)
    assert kinds
    assert [kind for kind in kinds if kind in text] == []


def test_hosts_can_be_searched_filtered_and_sorted(scenes, page):
    show(scenes, page, SCENES["delivery"])
    on(page, "input", "it.value = ' GPU0077'; it.dispatchEvent(new Event('input'))")
    assert texts(page, HOSTS) == ["gpu0077"]
    on(page, "input", "it.value = ''; it.dispatchEvent(new Event('input'))")
    on(page, "select", "it.value = 'INCOMPLETE'; it.dispatchEvent(new Event('input'))")
    assert texts(page, HOSTS) == [name(host) for host in range(160, 192)]

    # The map leads to a host that the filter hides.
    on(page, ".fleet a[title=gpu0250]", "it.click()")
    assert texts(page, "tr:target td")[:2] == ["gpu0250", "PASS"]
    assert is_on_screen(page, "tr:target")

    column = texts(page, ".index th").index("ib_write_bw (Gb/s)") + 1
    on(page, f".index th:nth-child({column})", "it.click()")
    assert texts(page, HOSTS)[:2] == ["gpu0037", "gpu0077"]
    on(page, f".index th:nth-child({column})", "it.click()")
    assert texts(page, HOSTS)[-2:] == ["gpu0077", "gpu0037"]


@pytest.mark.parametrize("scripts", [True, False])
def test_a_fault_leads_to_its_evidence(scenes, page, scripts):
    page.call("Emulation.setScriptExecutionDisabled", value=not scripts)
    show(scenes, page, SCENES["delivery"])
    number = texts(page, "#first-page td:nth-child(2)").index("gpu0200 GPU 5") + 1
    assert not is_on_screen(page, f"#fault-{number}")
    on(page, f"#first-page tr:nth-child({number}) a", "it.click()")
    assert is_on_screen(page, f"#fault-{number}")
    assert "gpu0200 GPU 5 must run again: gemm_bf16, reaching 620.00 TFLOPS" in texts(page, f"#fault-{number}")[0]
    assert (len(texts(page, HOSTS)), on(page, "input", "return it.checkVisibility()")) == (256, scripts)
    page.call("Emulation.setScriptExecutionDisabled", value=False)


def test_each_limit_has_a_plot_that_names_those_who_miss_it(scenes, page):
    show(scenes, page, SCENES["delivery"])
    row = texts(page, ".limits b").index("ib_write_bw (clause 4.1)") + 2
    assert [dot.split(":")[0] for dot in texts(page, f".limits > :nth-child({row}) title")] == ["gpu0037", "gpu0077"]
    assert len(texts(page, ".limits b")) == 4


def test_a_report_of_1024_hosts_is_small_and_its_certificate_is_one_page(here, page):
    write_fleet(here.path, 1024, faulty=True)
    assert show(here, page, f"{FLAGS} --racks racks.csv").stat().st_size < 3e6
    assert len(texts(page, HOSTS)) == 1024
    show(here, page, f"{FLAGS} --certificate --without {','.join(map(name, range(300, 1024, 2)))}")
    assert printed_pages(page) == 1


def test_the_plots(scenes, page):
    show(scenes, page, SCENES["programs"])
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


@pytest.mark.parametrize("document", ["", "--certificate", "--letter network", "--letter hardware"])
@pytest.mark.parametrize("scene", SCENES)
def test_no_english_sentence_is_left_in_chinese(scenes, scene, document):
    report = scenes.run(f"analyze {SCENES[scene]} {document} --lang zh --format markdown", code=1).output
    english = r"\b(the|is|of|and|with|at|on|below|above)\b(?![,-])"
    assert not [
        line for line in report.splitlines() if re.search(english, line) and not re.search("SIMULATED|复现命令", line)
    ]


def test_a_hostile_name_stays_text(here, page):
    rows = [
        f'ib_write_bw,{HOSTILE},"""><img src=x>",<svg/onload=x>{rail},{value},GB/s' for rail, value in ((0, 49), (1, 9))
    ]
    (here.path / "table.csv").write_text("\n".join(["test,from,to,device,value,unit", *rows]))
    (here.path / "racks.csv").write_text(f"host,rack\n{HOSTILE},<img src=y>\n")
    inputs = "table.csv --profile h100-pdf --racks racks.csv --cluster '<img src=z>'"
    for flags in ("", "--lang zh", "--certificate", "--letter network", f"--show '{HOSTILE}'"):
        show(here, page, f"{inputs} {flags}")
        assert len(texts(page, "script, img, [onload]")) == 1
        assert HOSTILE in texts(page, "#first-page")[0]
    assert f"ssh '{HOSTILE}' ib_write_bw" in here.run(f"analyze {inputs} --letter network", code=1).output
    assert "<" not in here.run(f"analyze {inputs} --format markdown", code=1).output
