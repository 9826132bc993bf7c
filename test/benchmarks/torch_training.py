#!/usr/bin/env python3
"""Sets train_scaling's workload beside the same model and step in PyTorch: first the numbers, then the speed.

Usage: torch_training.py      on a GPU, with build/bin and build/test/bin on the PATH
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from torch import nn

INPUTS, WIDTH, ACTIONS, SAMPLES = 572, 512, 63, 100_000
PADDED_INPUTS = 576
BATCHES = {64: 4, 512: 2, 2048: 1}
EXPERIENCE = np.dtype([("valid", "u8"), ("action", "i4"), ("old", "f4"), ("advantage", "f4"), ("target", "f4")])


def make_model(inputs):
    layers = [nn.Linear(inputs, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, ACTIONS + 1)]
    return nn.Sequential(*layers).cuda()


def ppo_loss(model, batch, bf16):
    observation, valid, action, old, advantage, target = batch
    with torch.autocast("cuda", torch.bfloat16, enabled=bf16, cache_enabled=False):
        output = model(observation)
    output = output.float()
    logs = torch.log_softmax(torch.where(valid, output[:, :ACTIONS], -1e30), dim=1)
    ratio = (logs.gather(1, action[:, None]).squeeze(1) - old).exp()
    policy = torch.minimum(ratio * advantage, ratio.clamp(0.8, 1.2) * advantage)
    entropy = -(logs.exp() * logs).sum(1)
    return (0.5 * (output[:, ACTIONS] - target) ** 2 - policy - 0.01 * entropy).mean()


def unpack(flat):
    """Our flat array as tensors in the order of the model's parameters."""
    shapes = [(WIDTH, PADDED_INPUTS), (WIDTH, WIDTH), (ACTIONS + 1, WIDTH), (WIDTH,), (WIDTH,), (ACTIONS + 1,)]
    pieces = torch.from_numpy(flat).cuda().split([int(np.prod(shape)) for shape in shapes])
    parts = [piece.view(shape) for piece, shape in zip(pieces, shapes, strict=True)]
    return [parts[0][:, :INPUTS], parts[3], parts[1], parts[4], parts[2], parts[5]]


def errors(folder, size, bf16):
    """The relative errors of the loss, of the whole gradient, and of its worst tensor."""
    variables = {"DUMP_FOLDER": str(folder), "DUMP_WORKLOAD": json.dumps({"batch": size, "bf16": bf16})}
    subprocess.run(["gpu_tests", "[dump]"], env=os.environ | variables, check=True, stdout=subprocess.DEVNULL)
    model = make_model(INPUTS)
    for parameter, ours in zip(model.parameters(), unpack(np.fromfile(folder / "weights", "f4")), strict=True):
        parameter.data.copy_(ours)
    known = np.fromfile(folder / "experiences", EXPERIENCE)
    valid = (known["valid"][:, None] >> np.arange(ACTIONS, dtype="u8") & 1).astype(bool)
    arrays = [np.fromfile(folder / "observations", "f4").reshape(size, INPUTS), valid, known["action"].astype("i8")]
    arrays += [known[name].copy() for name in ("old", "advantage", "target")]
    loss = ppo_loss(model, [torch.from_numpy(array).cuda() for array in arrays], bf16)
    loss.backward()
    pairs = list(zip(unpack(np.fromfile(folder / "gradient", "f4")), (p.grad for p in model.parameters()), strict=True))
    whole = (sum(((a - b) ** 2).sum() for a, b in pairs) / sum((b**2).sum() for _, b in pairs)).sqrt()
    worst = max((a - b).norm() / b.norm() for a, b in pairs)
    return abs(np.fromfile(folder / "loss", "f8")[0] / loss.item() - 1), whole.item(), worst.item()


def graphed_step(size, loss_of):
    """PyTorch gets our padding too, and its batch is already gathered: both are in its favour."""
    model = make_model(PADDED_INPUTS)
    optimiser = torch.optim.Adam(model.parameters(), lr=3e-4, fused=True, capturable=True)
    action = torch.randint(ACTIONS, (size,), device="cuda")
    valid = (torch.rand(size, ACTIONS, device="cuda") < 0.5).scatter(1, action[:, None], True)
    batch = [torch.randn(size, PADDED_INPUTS, device="cuda").bfloat16(), valid, action, -valid.sum(1).log()]
    batch += [torch.randn(size, device="cuda") for _ in range(2)]

    def step():
        optimiser.zero_grad(set_to_none=True)
        loss_of(model, batch, True).backward()
        optimiser.step()

    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(3):
            step()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    return graph, step


def torch_rate(graph):
    start = time.perf_counter()
    for _ in range(2000):
        graph.replay()
    torch.cuda.synchronize()
    return 2000 / (time.perf_counter() - start)


def our_rates(folder):
    results = folder / "batch.h5"
    subprocess.run(["train_scaling", "batch", "--duration", "0.5", "-o", results], check=True, capture_output=True)
    report = json.loads(
        subprocess.run(["analyze", results, "--format", "json"], capture_output=True, check=False).stdout
    )
    return {result["figures"]["batch_size"]: result["figures"]["it_per_s"] for result in report["results"]}


def main():
    print(torch.cuda.get_device_name(), "PyTorch", torch.__version__)
    agree = True
    with tempfile.TemporaryDirectory() as name:
        for bf16, limit in ((False, 1e-4), (True, 2e-2)):
            for size in BATCHES:
                found = errors(Path(name), size, bf16)
                agree = agree and max(found) < limit
                print(f"bf16 {bf16}, batch {size}: loss, gradient, worst tensor", *(f"{error:.1e}" for error in found))
        losses = {"eager": ppo_loss, "compiled": torch.compile(ppo_loss, fullgraph=True, dynamic=False)}
        graphs = {(peer, size): graphed_step(size, loss) for peer, loss in losses.items() for size in BATCHES}
        turns = [our_rates(Path(name)) | {key: torch_rate(made[0]) for key, made in graphs.items()} for _ in range(3)]
    for peer, size in graphs:
        ours, theirs = (statistics.median(turn[key] for turn in turns) for key in (size, (peer, size)))
        print(f"batch {size}: {ours:.0f} it/s against {theirs:.0f} for the {peer} step's graph: {ours / theirs:.2f}x")
    return 0 if agree else 1


if __name__ == "__main__":
    sys.exit(main())
