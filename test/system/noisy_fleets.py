"""Healthy fleets with noise, and the same with one host slowed by the smallest loss that their report states."""

import json
import random
import subprocess
from typing import NamedTuple

HEADER = "test,shape,hosts,from,to,device,value,unit"
LEVELS = {"allreduce 2x8": 400, "allreduce 1x8": 470, "ib_write_bw": 45, "gemm_bf16": 660}


class Recipe(NamedTuple):
    case: str
    hosts: int
    noise: float
    rounds: int = 4
    # The limit's share of the healthy figure. Without one, peers alone show a loss.
    limit: float = 0.3


def table(recipe, chance, slow_host=None, loss=0):
    names = [f"n{number}" for number in range(recipe.hosts)]

    def figure(*hosts):
        return f"{LEVELS[recipe.case] * chance.gauss(1, recipe.noise) * (1 - loss * (slow_host in hosts)):.3f}"

    if recipe.case == "gemm_bf16":
        return [f"gemm_bf16,,{host},,,{gpu},{figure(host)},TFLOPS" for host in names for gpu in range(8)]
    if recipe.case == "allreduce 1x8":
        return [f"allreduce,1x8,{host},,,,{figure(host)},GB/s" for host in names]
    half = recipe.hosts // 2
    chance.shuffle(names)
    pairs = [
        (names[at], names[half + (at + turn) % half]) for turn in range(min(recipe.rounds, half)) for at in range(half)
    ]
    if recipe.case == "allreduce 2x8":
        return [f"allreduce,2x8,{a} {b},,,,{figure(a, b)},GB/s" for a, b in pairs]
    ways = [way for pair in pairs for way in (pair, pair[::-1])]
    return [f"ib_write_bw,,,{a},{b},mlx5_{rail},{figure(a, b)},GB/s" for a, b in ways for rail in range(2)]


def judge(recipe, rows, folder):
    test, unit = recipe.case.split()[0], "TFLOPS" if recipe.case == "gemm_bf16" else "GB/s"
    (folder / "p.yaml").write_text(f"limits: [{{test: {test}, min: {recipe.limit * LEVELS[recipe.case]} {unit}}}]")
    (folder / "t.csv").write_text("\n".join([HEADER, *rows]))
    command = ["analyze", "t.csv", "--profile", "p.yaml", "--format", "json"]
    return json.loads(subprocess.run(command, cwd=folder, capture_output=True, check=False).stdout)


def trial(recipe, seed, folder):
    """The stated loss, and whether a new run names a host that has it. None if no loss is stated."""
    chance = random.Random(f"{recipe}{seed}")
    healthy = judge(recipe, table(recipe, chance), folder)
    if healthy["verdict"] != "PASS" or not healthy["smallest_losses"]:
        return None
    loss, host = healthy["smallest_losses"][0]["share"], f"n{chance.randrange(recipe.hosts)}"
    report = judge(recipe, table(recipe, chance, host, loss), folder)
    places = [fault["part"] for fault in report["faults"]] + [finding["subject"] for finding in report["findings"]]
    # With one partner, the pair is all that can be named.
    has_one_partner = recipe.case in ("allreduce 2x8", "ib_write_bw") and min(recipe.rounds, recipe.hosts // 2) == 1
    return loss, any(host in place.split() and (has_one_partner or " - " not in place) for place in places)
