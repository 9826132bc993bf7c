"""Every sentence that a report can hold has its Chinese. RENEW_MESSAGES=1 adds the new ids to configs/messages, for
translating, and drops those that are gone."""

import json
import os
import re
import subprocess

import pytest
import yaml
from harness import FIXTURES, TEST_FOLDER

ROOT = TEST_FOLDER.parent
# Errors that a report quotes: those of reading an input, and those that end a worker's job.
READERS = (
    r"analysis/import/|lib/core/(error|file|host_list|json|text_file|units)|lib/model/(dcgm|metric)|lib/results/(h|m|recorded)"
    r"|lib/cluster/switches/"
)
WORKERS = (
    r"lib/device/|lib/runner/worker/|bench/.*(backend|storage/[dw]|_trial|cuda/|verbs/|checks/|trainer|jobs|measure)"
)
THROWN = ("Error", "UnsupportedSetup", "NoReliableConnections")
LITERAL = r'"(?:[^"\\\n]|\\.)*"'


def sources(pattern=""):
    found = [path for folder in ("lib", "bench", "analysis", "launch") for path in (ROOT / folder).rglob("*")]
    names = sorted(str(path.relative_to(ROOT)) for path in found if path.suffix in (".cpp", ".h"))
    return [name for name in names if re.match(pattern, name)]


def entries(catalogue):
    """The translation of each id, which is a tuple: one template, or a singular and a plural."""
    found, ids = {}, []
    for key, text in re.findall(rf"^(msg\S+) ({LITERAL})$", catalogue, re.MULTILINE):
        if key.startswith("msgid"):
            ids.append(json.loads(text))
        elif ids:
            found[tuple(ids)], ids = json.loads(text), []
    found.pop(("",), None)
    return found


def extracted(files, *keywords):
    options = ["--c++", "--from-code=UTF-8", "--no-wrap", "--force-po", "--keyword", "-o-"]
    done = subprocess.run(
        ["xgettext", *options, *(f"--keyword={word}" for word in keywords), *files],
        cwd=ROOT,
        capture_output=True,
        text=True,
        check=True,
    )
    return list(entries(done.stdout))


def configured():
    """What is listed as data: known errors, profiles' cautions, the kinds of finding and the node items."""
    errors = yaml.safe_load((ROOT / "configs/errors/known.yaml").read_text())
    profiles = [yaml.safe_load(path.read_text()) for path in sorted((ROOT / "configs/profiles").glob("*.yaml"))]
    texts = [entry["meaning"] for entry in errors["errors"] + errors["vendor_codes"]]
    metrics = (ROOT / "lib/model/built_in_metrics.cpp").read_text()
    texts += re.findall(r'"(\w+)"', re.search("Strings items{.*?}", metrics, re.DOTALL)[0])
    texts += re.findall(r'{"(\w+)", (?:fact|suspect|remark),', (ROOT / "analysis/model/finding_kinds.cpp").read_text())
    return [(text,) for text in texts + [profile["caution"] for profile in profiles if "caution" in profile]]


def wanted(domain):
    if domain == "report":
        return extracted(sources(), "tr", "tr_n:2,3") + extracted(sources(READERS), "Error")
    measuring = extracted(sources("bench/|lib/runner/"), "tr_n:2,3") + extracted(sources(WORKERS), *THROWN)
    ids = extracted(sources(), "stored_text") + measuring + configured()
    # With no word of its own, a stored template would fit any text.
    return [entry for entry in ids if re.search("[A-Za-z]", re.sub("{.*?}", "", entry[0]))]


def renew(path, ids):
    text = path.read_text()
    known, lines = entries(text), [text.split("\n\n")[0], ""]
    for entry in dict.fromkeys(ids):
        keys = ("msgid", "msgstr") if len(entry) == 1 else ("msgid", "msgid_plural", "msgstr[0]")
        values = (*entry, known.get(entry, ""))
        lines += [f"{key} {json.dumps(value, ensure_ascii=False)}" for key, value in zip(keys, values, strict=True)]
    path.write_text("\n".join(lines) + "\n")


def placeholders(template):
    found = re.findall(r"\{(\d*)(:[^}]*)?\}", template)
    return {(int(number or place), form) for place, (number, form) in enumerate(found)}


@pytest.mark.parametrize("domain", ["report", "stored"])
def test_every_message_has_its_chinese_with_the_same_arguments(domain):
    path, ids = ROOT / f"configs/messages/zh/{domain}.po", wanted(domain)
    if os.environ.get("RENEW_MESSAGES"):
        renew(path, ids)
    subprocess.run(["msgfmt", "--check", "-o", os.devnull, path], check=True, capture_output=True)
    chinese = entries(path.read_text())
    assert [entry for entry in ids if not chinese.get(entry)] == []
    assert set(chinese) - set(ids) == set()
    assert [entry for entry in ids if placeholders(entry[0]) != placeholders(chinese[entry])] == []
    assert [text for text in chinese.values() if re.search(r"\{\d", text) and re.search(r"\{[:}]", text)] == []


def test_no_sentence_of_a_report_goes_round_the_catalogue():
    bare = []
    stages = "model|judge|diagnose|decide|retest|report"
    for name in sources(f"analysis/({stages})/(?!.*(/chart|html|prometheus)|derive|profile_choice)"):
        code = re.sub(r"^\s*//.*", "", (ROOT / name).read_text(), flags=re.MULTILINE)
        code = re.sub(rf"\b(tr|Error)\(\s*({LITERAL}\s*)+|tr_n\(.*?s\"\)", "", code, flags=re.DOTALL)
        bare += [
            (name, text) for text in re.findall(LITERAL, code) if re.search(r"(?<![-\w])[a-z]+ [a-z]+ [a-z]+\b", text)
        ]
    assert bare == []


def test_chinese_needs_no_locale_and_leaves_names_alone(here):
    rows = ["test,hosts,value,unit", "hbm_read,nodes,100,GB/s", "hbm_read,better,3000,GB/s"]
    (here.path / "table.csv").write_text("\n".join(rows))
    command = f"analyze table.csv {FIXTURES / 'collectives.csv'} --profile h100-sxm --lang zh"
    report = here.run(command, code=1, LC_ALL="C", LOCPATH=str(here.path), LANGUAGE="").output
    assert report.startswith("结论：不通过（FAIL）\n")
    assert "FAIL，维修：nodes\n" in report
    assert "：better\n" in report
