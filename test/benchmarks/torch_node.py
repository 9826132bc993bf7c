#!/usr/bin/env python3
"""Sets node_check's compute and memory figures beside PyTorch's, in turns, at the same sizes and durations.

Usage: torch_node.py [ROUNDS]      on a GPU, with build/bin on the PATH
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time

import torch

SIZE, SUSTAINED_S = 8192, 2.0
HBM_BYTES, HOST_BYTES = 4 << 30, 256 << 20


def seconds_each(work, repeats):
    began, ended = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    work()
    began.record()
    for _ in range(repeats):
        work()
    ended.record()
    ended.synchronize()
    return began.elapsed_time(ended) / 1e3 / repeats


def product(name):
    """Normal random data, in the layout of nn.Linear."""
    torch.backends.cuda.matmul.allow_tf32 = name == "tf32"
    a, b = (torch.randn(SIZE, SIZE, device="cuda", dtype=torch.float64) for _ in range(2))
    if name == "int8":
        a, b = ((32 * x).round().clamp(-127, 127).to(torch.int8) for x in (a, b))
        return lambda: torch._int_mm(a, b.T)
    if name == "fp8":
        a, b = (x.float().to(torch.float8_e4m3fn) for x in (a, b))
        one = torch.ones((), device="cuda")
        return lambda: torch._scaled_mm(a, b.T, one, one, out_dtype=torch.bfloat16, use_fast_accum=True)
    kind = {"fp64": torch.float64, "fp16": torch.float16, "bf16": torch.bfloat16}.get(name, torch.float32)
    a, b = a.to(kind), b.to(kind)
    out = torch.empty_like(a)
    return lambda: torch.mm(a, b.T, out=out)


def torch_figures():
    figures = {}
    for name in ("fp64", "fp32", "tf32", "fp16", "bf16", "fp8", "int8"):
        work = product(name)
        bursts = []
        for _ in range(3):
            torch.cuda.synchronize()
            time.sleep(0.15)
            bursts.append(seconds_each(work, 10))
        each = statistics.median(bursts)
        figures[f"gemm_{name}_burst"] = 2e-12 * SIZE**3 / each
        seconds_each(work, int(1 / each))  # About as warm as node_check's choice of an algorithm leaves it.
        figures[f"gemm_{name}"] = 2e-12 * SIZE**3 / seconds_each(work, int(SUSTAINED_S / each))

    def rate(moved, repeats, work):
        return moved / statistics.median(seconds_each(work, repeats) for _ in range(5)) / 1e9

    first, second = (torch.randn(HBM_BYTES // 4, device="cuda") for _ in range(2))
    host = torch.randn(HOST_BYTES // 4).pin_memory()
    small = first[: HOST_BYTES // 4]
    # Between contiguous tensors, copy_ is cudaMemcpyAsync.
    figures["hbm_copy"] = rate(2 * HBM_BYTES, 10, lambda: second.copy_(first))
    figures["hbm_read"] = rate(HBM_BYTES, 10, first.sum)
    figures["hbm_write"] = rate(HBM_BYTES, 10, lambda: second.fill_(1.2345))
    figures["device_to_host"] = rate(HOST_BYTES, 4, lambda: host.copy_(small, non_blocking=True))
    figures["host_to_device"] = rate(HOST_BYTES, 4, lambda: small.copy_(host, non_blocking=True))
    return figures


def our_figures(items):
    with tempfile.TemporaryDirectory() as folder:
        command = ["node_check", "--only", items, "--gemm-duration", str(SUSTAINED_S), "--pattern-percent", "30"]
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        done = subprocess.run(
            ["analyze", "results.h5", "--format", "json"], cwd=folder, capture_output=True, check=False
        )
    return {result["test"]: result["value"] for result in json.loads(done.stdout)["results"]}


def summary(values):
    return f"{statistics.median(values):.1f} ({min(values):.1f}-{max(values):.1f})"


def main():
    print(torch.cuda.get_device_name(), "PyTorch", torch.__version__)
    turns = [(our_figures("memory,compute"), torch_figures()) for _ in range(int(sys.argv[1]) if sys.argv[1:] else 3)]
    print("| Test | node_check | PyTorch | Ratio |")
    for test in turns[0][1]:
        ours, theirs = ([turn[side][test] for turn in turns] for side in (0, 1))
        ratio = statistics.median(ours) / statistics.median(theirs)
        print(f"| {test} | {summary(ours)} | {summary(theirs)} | {ratio:.3f} |")


if __name__ == "__main__":
    main()
