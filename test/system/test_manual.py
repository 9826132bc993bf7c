"""The manual's examples work, its links lead somewhere, and its lists are the code's. RENEW_MANUAL=1 renews those."""

import os
import re
import shlex
import shutil

import pytest
from harness import FIXTURES, TEST_FOLDER

ROOT = TEST_FOLDER.parent
DOCS = ROOT / "docs"
CONTENTS = (DOCS / "README.md").read_text()
FIRST_PAGES = re.findall(
    r"^\| \[.*?\]\((.*?)\)", CONTENTS[CONTENTS.index("## Start") : CONTENTS.index("## Reference")], re.MULTILINE
)
PAGES = [*sorted(DOCS.glob("*.md")), *sorted(ROOT.glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (DOCS / page).read_text(), re.MULTILINE | re.DOTALL)


@pytest.fixture
def in_the_example(here):
    shutil.copytree(DOCS / "example", here.path / "docs/example")
    (here.path / "test").mkdir()
    (here.path / "test/fixtures").symlink_to(FIXTURES)
    here.path /= "docs/example"
    return here


@pytest.mark.parametrize("page", [page for page in FIRST_PAGES if blocks(page, "console")])
def test_an_example_prints_what_the_manual_shows(in_the_example, page):
    """A file that is shown with `cat` is written. In the output, "..." stands for anything."""
    for step in re.split(r"^\$ ", "".join(blocks(page, "console")), flags=re.MULTILINE)[1:]:
        command, _, shown = step.partition("\n")
        if command.startswith("cat "):
            (in_the_example.path / command.removeprefix("cat ")).write_text(shown)
            continue
        job = in_the_example.run(command, code=None)
        assert job.process.returncode in (0, 1, 3), job.output
        assert re.match(".*".join(map(re.escape, re.split(r"\.\.\.\n?", shown))), job.output, re.DOTALL), job.output


def plans_in(page):
    """Each command that needs a cluster, as one that only plans. Other tests run the retests, sbatch and the pods."""
    for line in "".join(blocks(page, "sh")).splitlines():
        command = shlex.join(shlex.split(line, comments=True))
        if accept := re.match(r"(?:launch/|shakedown-)accept (?!.*--(?:retest|without|image))(.*)", command):
            yield f"shakedown-accept {accept[1]} --dry-run"
        elif program := re.match(r"mpirun .* (nccl_matrix .*)", command):
            yield f"{program[1]} --plan-for 16x8"


@pytest.mark.parametrize(
    "command", sorted({command for page in [*FIRST_PAGES, "../README.md"] for command in plans_in(page)})
)
def test_a_command_for_a_cluster_can_be_planned(in_the_example, command):
    (in_the_example.path / "hosts").write_text("gpu[01-04]\n")
    assert re.search("Nothing was measured|Plan: ", in_the_example.run(command).output)


def test_the_first_pages_take_under_half_an_hour_at_200_words_a_minute():
    assert (
        sum(len(re.findall(r"\S*\w\S*", (DOCS / page).read_text())) for page in FIRST_PAGES if ".zh." not in page)
        < 6000
    )


@pytest.mark.parametrize(("page", "kind"), [("findings.md", "findings"), ("importing.md", "inputs")])
def test_a_list_is_the_code_s(here, page, kind):
    text, mark = (DOCS / page).read_text(), f"<!-- analyze --list {kind} -->\n"
    listed = here.run(f"analyze --list {kind}").output
    renewed = f"{text[: text.index(mark)]}{mark}\n{listed}\n{text[text.index('<!-- end -->') :]}"
    if os.environ.get("RENEW_MANUAL"):
        (DOCS / page).write_text(renewed)
    assert (DOCS / page).read_text() == renewed


def anchors_of(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_every_link_leads_somewhere_and_every_page_is_in_the_contents():
    broken = []
    for page in PAGES:
        for file, anchor in re.findall(
            r"\]\((?!http)([^)#]*)#?([^)]*)\)", re.sub(r"(?s)```.*?```", "", page.read_text())
        ):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert broken == []
    assert [page.name for page in DOCS.glob("*.md") if f"({page.name})" not in CONTENTS] == ["README.md"]
