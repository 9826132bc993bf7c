"""The audit of the cabling, on what the real InfiniBand tools print of a simulated fabric."""

import functools
import gzip
import re
import shlex
import subprocess
import tarfile

import pytest
from delivery import without_gpu
from harness import FIXTURES, TEST_FOLDER, host_statuses, suspects

WITH_FABRIC = TEST_FOLDER / "beds/with-fabric"
# 16 hosts of 4 rails, 8 to a leaf, and 4 spines. A leaf's uplinks are its ports 9 to 16, two to each spine.
FABRIC = "16 4 8 4"
TOOLS = ["ibnetdiscover", "ibnetdiscover -p", "iblinkinfo", "iblinkinfo -l", "ibqueryerrors", "dump_fts"]
FAULTS = (
    "--down leaf0-1:9 --down node11-3:1 --rate leaf1-2:10=2xHDR --errors spine2:3=SymbolErrorCounter:500 "
    "--swap node2-0:1,node2-1:1"
)


def on_the_simulator(tool):
    """The tool with the flags that it needs there, for the reasons in `with-fabric --help`."""
    return f"{tool} -t 30000" + (" --skip-sl" if tool == "ibqueryerrors" else "")


@functools.cache
def capture(fabric):
    """What each tool prints."""
    if (
        subprocess.run(["unshare", "--map-root-user", "--net", "true"], capture_output=True, check=False).returncode
        != 0
    ):
        pytest.skip("a simulated fabric needs a network namespace")
    # ibqueryerrors exits with 1 when it finds errors.
    script = "; ".join(f"{on_the_simulator(tool)} || [ $? = 1 ] || exit 1; echo @@@" for tool in TOOLS)
    done = subprocess.run(
        [WITH_FABRIC, *fabric.split(), "sh", "-c", script], capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    return dict(zip(TOOLS, done.stdout.split("@@@\n"), strict=False))


def analyze(here, *texts, flags=""):
    for number, text in enumerate(texts):
        (here.path / f"in{number}").write_bytes(text if isinstance(text, bytes) else text.encode())
    return here.analyze(" ".join(f"in{number}" for number in range(len(texts))) + " " + flags)


def kinds(report):
    return sorted((finding["kind"], finding["subject"]) for finding in report["findings"])


def pairs(speed, hosts=16):
    rows = [
        f"allreduce,2,4,node{a} node{b},{speed(a, b)}" for a in range(1, hosts + 1) for b in range(a + 1, hosts + 1)
    ]
    return "\n".join(["collective,nodes,gpus_per_node,hosts,busbw_gb_s", *rows]) + "\n"


@pytest.mark.parametrize("fabric", [FABRIC, "13 2 4 3", "--uplinks 1 16 1 8 4", "3 8 8 2"])
def test_a_sound_fabric_gives_no_finding(here, fabric):
    report = analyze(here, *capture(fabric).values())
    assert (report["missing"], report["verdict"], report["findings"], report["hosts"]) == ([], "PASS", [], [])
    assert report["topology"]["hosts"] == int(fabric.split()[-4])


@pytest.mark.parametrize("tool", TOOLS[:4])
def test_each_fault_is_named_to_the_port(here, tool):
    dumps = capture(f"{FAULTS} {FABRIC}")
    report = analyze(here, dumps[tool], dumps["ibqueryerrors"])
    assert report["verdict"] == "INCOMPLETE"
    assert sorted((found["kind"], *list(found["cable"].values())[:3]) for found in report["findings"]) == [
        ("degraded_link", "leaf0-2", "11", "spine2 port 3"),
        ("degraded_link", "leaf1-2", "10", "spine1 port 8"),
        ("missing_link", "leaf0-1", "9", "spine1 port 1"),
        ("missing_link", "leaf3-2", "3", "node11 mlx5_3"),
        ("miswired", "leaf0-1", "2", "node2 mlx5_1"),
        ("miswired", "leaf1-1", "2", "node2 mlx5_0"),
    ]


@pytest.mark.parametrize(
    ("fabric", "subjects"),
    [
        ("--swap node2-0:1,node7-0:1 8 2 4 2", ["node2 mlx5_0", "node7 mlx5_0"]),
        ("--swap node2-0:1,node2-1:1 4 2 2 2", ["node2 mlx5_0", "node2 mlx5_1"]),
        ("--swap node2-0:1,leaf0-1:9 16 2 8 4", ["leaf0-1 port 2 - leaf0-1 port 9", "node2 mlx5_0"]),
    ],
)
def test_only_the_plugs_that_changed_places_are_miswired(here, fabric, subjects):
    found = kinds(analyze(here, capture(fabric)["ibnetdiscover"]))
    assert [subject for kind, subject in found if kind == "miswired"] == subjects


def test_a_dump_as_people_save_it_gives_the_same(here):
    dumps = capture(f"{FAULTS} {FABRIC}")
    text = dumps["ibnetdiscover"] + dumps["ibqueryerrors"]
    clean = kinds(analyze(here, text))
    pasted = "$ sudo ibnetdiscover\n" + text.expandtabs() + "$ "
    for saved in (
        text.replace("\n", "\r\n").encode("utf-16"),
        gzip.compress(text.encode()),
        pasted,
        f"```\n{text}```\n",
    ):
        assert kinds(analyze(here, saved)) == clean


@pytest.mark.parametrize("tool", TOOLS[:4])
def test_a_dump_that_ends_before_a_slow_uplink_never_passes(here, tool):
    """All but plain ibnetdiscover begin with the hosts' cables, which look like a whole, healthy fabric.

    With one spine, some cuts would leave a smaller fabric that is whole in itself.
    """
    lines = capture("--rate leaf0-1:3=1xHDR 4 2 2 2")[tool].splitlines(keepends=True)
    for end in range(1, len(lines) + 1):
        (here.path / "dump").write_text("".join(lines[:end]))
        done = subprocess.run(["analyze", "dump"], cwd=here.path, capture_output=True, check=False)
        assert done.returncode in {2, 3}, f"after {end} lines"


def test_error_counters_with_a_part_missing_never_pass(here):
    """PortXmitWait is no fault, so what is left of the output looks healthy."""
    harmless = "--errors spine2:3=PortXmitWait:9 --errors node2-0:1=PortXmitWait:9"
    dumps = capture(f"{harmless} --errors leaf0-1:9=SymbolErrorCounter:500 {FABRIC}")
    cables, counters = dumps["ibnetdiscover"], dumps["ibqueryerrors"]
    before, after = re.split(r"Errors for .*leaf0-1.*\n(?: .*\n)+", counters)
    clean = capture(f"{harmless} {FABRIC}")["ibqueryerrors"]
    assert analyze(here, cables, clean + clean)["verdict"] == "PASS"
    for text in (before, after, before + after, before + clean, clean + "ibqueryerrors: iberror: failed: no port\n"):
        report = analyze(here, cables, text)
        assert (report["verdict"], report["findings"]) == ("INCOMPLETE", [])
        assert "ibqueryerrors failed or its output is cut off" in report["missing"][0]
    (here.path / "again").write_text(cables + clean)
    assert analyze(here, cables, before, flags="--retest again")["verdict"] == "PASS"
    assert kinds(analyze(here, cables, counters[: counters.index("## Summary")])) == kinds(
        analyze(here, cables, counters)
    )


@pytest.mark.parametrize(("rails", "lacking"), [(4, None), (3, "mlx5_3"), (2, "mlx5_2, mlx5_3")])
def test_a_rail_that_the_topology_lacks_is_said_to_be_unchecked(here, rails, lacking):
    """As when each rail is a subnet of its own, and ibnetdiscover failed on some."""
    with tarfile.open(FIXTURES / "twin.tar.xz") as archive:
        archive.extract("four-rails.h5", here.path)
    cables = capture(f"2 {rails} 1 2")["ibnetdiscover"].replace('"node', '"n')
    report = analyze(here, cables, flags=f"four-rails.h5 --profile {TEST_FOLDER}/beds/twin/twin.yaml")
    said = [line.split(", so ")[0] for line in report["cautions"] if "no cable" in line]
    assert said == ([f"The topology has no cable for {lacking} on n1, n2"] if lacking else [])


def test_a_dump_that_is_cut_off_or_contradicted_never_passes(here):
    sound = capture(FABRIC)["ibnetdiscover"]
    report = analyze(here, sound[: sound.index("\nvendid", len(sound) // 5)])
    assert (report["verdict"], report["findings"]) == ("INCOMPLETE", [])
    assert "cut off" in report["missing"][0]
    report = analyze(here, sound, capture(f"--swap node2-0:1,node3-0:1 {FABRIC}")["ibnetdiscover"])
    assert "differ on what is plugged into leaf0-1 port 2" in report["missing"][0]
    (here.path / "broken").write_text(sound.replace("lid ", "lid x", 3))
    assert re.search(r"broken: line \d+", here.run("analyze broken", code=2).output)


def test_a_fault_holds_up_the_hosts_behind_it_and_no_others(here):
    dump = capture(f"--down leaf0-1:9 --rate node12-1:1=2xHDR {FABRIC}")["ibnetdiscover"]
    report = analyze(here, dump, pairs(lambda _a, _b: 90))
    statuses = host_statuses(report)
    assert [host["name"] for host in report["hosts"] if host["action"] == "repair"] == ["node12"]
    assert [host for host, status in statuses.items() if status != "PASS"] == [f"node{k}" for k in (*range(1, 9), 12)]


def test_slurm_is_set_against_the_cables(here):
    tree = "SwitchName=a Nodes=node[{}]\nSwitchName=b Nodes=node[{}]\nSwitchName=top Switches=a,b\n"
    dump = capture(FABRIC)["ibnetdiscover"]
    assert analyze(here, dump, tree.format("1-8", "9-16"))["findings"] == []
    report = analyze(here, dump, tree.format("1-7,9", "8,10-16"))
    assert kinds(report) == [("miswired", "node8"), ("miswired", "node9")]
    assert {finding["action"] for finding in report["findings"]} == {"configure"}


def test_the_cables_are_set_against_the_stated_design(here):
    dump = capture("--uplinks 1 16 1 8 4")["ibnetdiscover"]
    (here.path / "p.yaml").write_text("needs_gpus: false\nhardware: {oversubscription: '1:1'}\n")
    report = analyze(here, dump, flags="--profile p.yaml")
    assert (kinds(report), report["topology"]["cabled_oversubscription"]) == ([("oversubscribed", "the uplinks")], 2)


def test_static_routes_name_the_cable_and_adaptive_ones_say_that_they_cannot(here):
    """The real ibtracert tells which pairs take the cable."""
    script = """ibnetdiscover -t 30000 >cables; dump_fts -t 30000 >routes
        for a in $(seq 12); do for b in $(seq 12); do
            lid() { sed -n "s/.*\\"node$1 mlx5_0\\" lid \\([0-9]*\\).*/\\1/p" cables; }
            ibtracert -t 30000 $(lid $a) $(lid $b) >hops
            grep -q spine1 hops || continue
            grep -q '^.2. -> .*leaf0-1' hops || { [ $a -le 4 ] && grep -q '^.6. -> .*spine1' hops; } && echo $a $b
        done; done >slow; true"""
    capture(FABRIC)
    here.run(f"with-fabric 12 1 4 2 sh -c {shlex.quote(script)}")
    slow = {frozenset(map(int, line.split())) for line in (here.path / "slow").read_text().splitlines()}
    table = pairs(lambda a, b: (12 if frozenset((a, b)) in slow else 24) + (a * 7 + b * 3) % 5 / 20, 12)
    report = analyze(here, table, flags="cables routes")
    assert suspects(report) == [("suspect_cable", "leaf0-1 port 6 - spine1 port 2")]

    (here.path / "p.yaml").write_text("needs_gpus: false\nhardware: {adaptive_routing: true}\n")
    assert "cannot name its cable" in here.run("analyze in0 cables routes --profile p.yaml", code=3).output
    assert "suspect_cable" not in dict(suspects(here.analyze("in0 cables routes --profile p.yaml")))


def test_a_switch_s_name_stays_text_in_the_picture(here):
    (here.path / "dump").write_text(capture(f"{FAULTS} {FABRIC}")["ibnetdiscover"].replace("leaf0-1", "<b>&\x1b"))
    page = here.run("analyze dump --format html", code=3).output
    assert "<b>" not in page
    assert "\x1b" not in page
    assert len(re.findall(r'rx="2"', page)) == 12


def accept_on_the_simulator(here, crashing=None):
    """Its hosts have networks of their own, so the tools are run back in the simulator's."""
    capture(FABRIC)
    for tool in ("ibstat", "ibnetdiscover", "ibqueryerrors"):
        relay = here.path / tool
        named = "| sed 's/\"node\\([0-9]\\) /\"n\\1 /'"
        patient = tool if tool == "ibstat" else on_the_simulator(tool)
        relay.write_text(
            f'#!/bin/sh\nLD_PRELOAD=$SIMULATOR nsenter --net={here.path}/fabric /usr/sbin/{patient} "$@" {named}\n'
        )
        if tool == crashing:
            relay.write_text("#!/bin/sh\nkill -KILL $$\n")
        relay.chmod(0o755)
    accept = f"with-hosts 4 {TEST_FOLDER.parent}/launch/accept --quick --hosts n[1-4] -o run"
    variables = "PATH=$PWD:$PATH SIMULATOR=$LD_PRELOAD LD_PRELOAD="
    script = f"touch fabric; mount --bind /proc/self/ns/net fabric; {variables} {accept}"
    return here.run(f"with-fabric --rate leaf0-2:3=1xHDR 4 1 2 2 unshare --mount sh -c {shlex.quote(script)}", code=3)


@without_gpu
def test_accept_says_that_ibqueryerrors_crashed_and_keeps_the_cables(here):
    accept_on_the_simulator(here, crashing="ibqueryerrors")
    report = here.analyze("run")
    assert any("ibqueryerrors failed" in line for line in report["missing"])
    assert ("degraded_link", "leaf0-2 port 3 - spine1 port 2") in kinds(report)


@without_gpu
def test_accept_captures_the_fabric_and_plans_by_it(here):
    job = accept_on_the_simulator(here)
    assert "The switches are known from ibnetdiscover, ibqueryerrors" in job.output
    assert "Hosts that share a leaf: n[1-2], n[3-4]" in job.output
    report = here.analyze("run.tar.gz")
    assert ("degraded_link", "leaf0-2 port 3 - spine1 port 2") in kinds(report)
    assert not any("ibqueryerrors" in line for line in report["missing"])


@pytest.mark.parametrize(("downs", "verdict"), [(12, "PASS"), (60, "INCOMPLETE"), (214, "INCOMPLETE")])
def test_reboots_explain_only_so_many_lost_links(here, downs, verdict):
    errors = " ".join(f"--errors leaf0-1:{port}=LinkDownedCounter:{downs}" for port in range(1, 5))
    printed = capture(f"{errors} 4 1 4 1")
    assert analyze(here, printed["ibnetdiscover"], printed["ibqueryerrors"])["verdict"] == verdict
