"""A made-up fleet of 16 hosts under four leaves, in which one part can be broken."""

import itertools
from typing import NamedTuple

HOSTS = [f"n{number}" for number in range(1, 17)]
LEAVES = {f"leaf{leaf + 1}": HOSTS[4 * leaf : 4 * leaf + 4] for leaf in range(4)}
TOPOLOGY = "".join(f"SwitchName={leaf} Nodes={','.join(hosts)}\n" for leaf, hosts in LEAVES.items())
TOPOLOGY += f"SwitchName=spine Switches={','.join(LEAVES)}\n"
HEALTHY = {"allreduce": 480, "allgather": 360, "ib_write_bw": 49, "gemm_bf16": 700}
UNITS = {"allreduce": "GB/s", "allgather": "GB/s", "ib_write_bw": "GB/s", "gemm_bf16": "TFLOPS"}
KINDS = ("gpu", "port", "host", "link", "leaf", "uplinks", "spine", "group")


def profile(share):
    """Limits at this share of the healthy figures."""
    limits = [f"{{test: {test}, min: {share * HEALTHY[test]:g}, unit: {UNITS[test]}}}" for test in HEALTHY]
    return f"hardware: {{oversubscription: '1:1'}}\nlimits: [{', '.join(limits)}]\n"


class Run(NamedTuple):
    test: str
    hosts: tuple
    device: str = ""
    size: str = ""


def leaf_of(host):
    return next(leaf for leaf, hosts in LEAVES.items() if host in hosts)


def all_runs():
    within = [pair for hosts in LEAVES.values() for pair in itertools.combinations(hosts, 2)]
    across = [pair for place in range(4) for pair in itertools.combinations(HOSTS[place::4], 2)]
    runs = [Run("allreduce", pair, size="8G") for pair in within + across]
    runs += [Run("allgather", tuple(hosts), size="8G") for hosts in LEAVES.values()]
    for (first, second), rail in itertools.product(within, ("mlx5_0", "mlx5_1")):
        runs += [Run("ib_write_bw", ends, rail, "64K") for ends in ((first, second), (second, first))]
    return runs + [Run("gemm_bf16", (host,), str(gpu)) for host in HOSTS for gpu in range(4)]


class Fault(NamedTuple):
    part: str
    """Words that its record's `part` must have."""
    slowed: list
    """The runs that pass through it."""
    hosts: list
    """Those that cannot be accepted."""


def plant(kind, chance):
    host = chance.choice(HOSTS)
    leaf = leaf_of(host)
    behind = LEAVES[leaf]
    partner = chance.choice([other for other in behind if other != host])
    gpu, rail = str(chance.randrange(4)), chance.choice(("mlx5_0", "mlx5_1"))
    pair = sorted((host, partner), key=HOSTS.index)

    def runs(test, through):
        return [run for run in all_runs() if run.test == test and through(run)]

    def crosses(run):
        return leaf_of(run.hosts[0]) != leaf_of(run.hosts[1])

    def touches(run):
        return bool(set(run.hosts) & set(behind))

    faults = {
        "gpu": (f"{host} GPU {gpu}", runs("gemm_bf16", lambda run: run[1:3] == ((host,), gpu)), [host]),
        "port": (f"{host} {rail}", runs("ib_write_bw", lambda run: host in run.hosts and run.device == rail), [host]),
        "host": (host, runs("allreduce", lambda run: host in run.hosts), [host]),
        "link": (" - ".join(pair), runs("allreduce", lambda run: set(run.hosts) == set(pair)), pair),
        "leaf": (leaf, runs("allreduce", touches), behind),
        "uplinks": (leaf, runs("allreduce", lambda run: touches(run) and crosses(run)), behind),
        "spine": ("spine", runs("allreduce", crosses), HOSTS),
        "group": (behind[0][1:], runs("allgather", touches), behind),
    }
    return Fault(*faults[kind])


def table(chance, runs, slowed=(), left=0.5):
    """With fresh noise, as a new measurement has."""
    lines = ["test,shape,hosts,from,to,device,size,value,unit"]
    for run in runs:
        value = HEALTHY[run.test] * (left if run in slowed else 1) * chance.gauss(1, 0.003)
        shape = f"{len(run.hosts)}x8" if run.test.startswith("all") else ""
        hosts = f",{run.hosts[0]},{run.hosts[1]}" if run.test == "ib_write_bw" else f"{' '.join(run.hosts)},,"
        lines.append(f"{run.test},{shape},{hosts},{run.device},{run.size},{value:.2f},{UNITS[run.test]}")
    return "\n".join(lines) + "\n"
