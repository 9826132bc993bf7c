"""Who may include whom, as docs/architecture.md states it."""

import re

from harness import TEST_FOLDER

ROOT = TEST_FOLDER.parent
# Each may include itself and those before it.
LIB = [f"lib/{name}" for name in ("core", "cluster", "model", "plan", "results", "runner", "device")]
STAGES = ("model", "import", "judge", "diagnose", "decide", "retest", "report", "cli")
ANALYSIS = [f"analysis/{name}" for name in STAGES]
OFFLINE = LIB[:5]
# node_check runs the other programs' cases on each host, and the soak their loads.
BORROWED = {
    "bench/node": ["bench/collectives", "bench/rdma", "bench/training"],
    "bench/soak": ["bench/collectives", "bench/node"],
}
DEVICE_HEADERS = r"<(mpi|cuda\w*|nccl|nvml|cublas\w*|hwloc|infiniband/\w+)\.h>"


def layer_of(path):
    return "/".join(path.split("/")[:-1][:2])


def allowed(layer):
    if layer in LIB:
        return LIB[: LIB.index(layer) + 1]
    if layer.startswith("bench"):
        return [*LIB, "bench", layer, *BORROWED.get(layer, [])]
    if layer.startswith("launch/"):
        return [*OFFLINE, *ANALYSIS, layer]
    return OFFLINE + (ANALYSIS[: ANALYSIS.index(layer) + 1] if layer in ANALYSIS else [])


def breaches(path, code):
    layer = layer_of(path)
    includes = re.findall(r'#include "(.*)"', code)
    found = [name for name in includes if layer_of(name) not in allowed(layer) or ".." in name]
    if not path.startswith(("bench/", "lib/runner/", "lib/device/", "lib/cluster/probe/")):
        found += re.findall(DEVICE_HEADERS, code) + [name for name in includes if name.startswith("lib/cluster/probe/")]
    return found


def test_includes_go_only_downwards():
    paths = [path for top in ("lib", "bench", "analysis", "launch") for path in (ROOT / top).rglob("*")]
    code = {str(path.relative_to(ROOT)): path.read_text() for path in paths if path.suffix in (".h", ".cpp", ".cu")}
    assert "lib/core/text.h" in code
    assert [(path, name) for path, text in code.items() for name in breaches(path, text)] == []


def test_the_rule_catches_each_kind_of_breach():
    for path, header in [
        ("lib/core/a.h", '"lib/model/metric.h"'),
        ("lib/runner/worker/a.h", '"bench/node/a.h"'),
        ("bench/rdma/a.h", '"analysis/model/run.h"'),
        ("bench/rdma/a.h", '"bench/node/a.h"'),
        ("analysis/judge/a.h", '"analysis/report/document.h"'),
        ("analysis/judge/a.h", '"lib/runner/program.h"'),
        ("analysis/judge/a.h", "<nccl.h>"),
    ]:
        assert breaches(path, f"#include {header}\n"), (path, header)


def test_lib_has_the_folders_that_the_manual_describes():
    folders = sorted(f"lib/{path.name}" for path in (ROOT / "lib").iterdir() if path.is_dir())
    described = re.findall(r"^\| `(lib/\w+)/` \| \S", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE)
    assert (folders, described) == (sorted(LIB), LIB)
