"""What nccl-tests would print for a made-up run."""

GIB = 2**30
FACTORS = {"all_reduce": lambda ranks: 2 * (ranks - 1) / ranks, "sendrecv": lambda _: 1}


def nccl_tests_log(busbw, hosts=("n1",), gpus=8, gpu="H100 80GB HBM3", test="all_reduce", **more):
    """`more` may give `sizes`, `in_place` (its busbw), `kind` (as "float sum") and `command`."""
    ranks = [(host, index) for host in hosts for index in range(gpus)]
    factor = FACTORS.get(test, lambda count: (count - 1) / count)(len(ranks))
    sizes = more.get("sizes", [4 * GIB, 8 * GIB, 16 * GIB])
    figures = [busbw, more.get("in_place", busbw)]
    lines = [f"$ {more['command']} {test}_perf"] if "command" in more else []
    lines += [f"# Collective test starting: {test}_perf"]
    lines += [f"# nThread 1 nGpus 1 minBytes {sizes[0]} maxBytes {sizes[-1]} step: 2(factor)", "#", "# Using devices"]
    for rank, (host, index) in enumerate(ranks):
        lines += [f"#  Rank {rank} Group 0 Pid {900 + rank} on {host} device {index} [0000:{index}8:00] NVIDIA {gpu}"]
    lines += ["#  size count type redop root time algbw busbw #wrong time algbw busbw #wrong"]
    for size in sizes:
        halves = [f"{size * factor / each / 1e3:.1f} {each / factor:.2f} {each:.2f} 0" for each in figures]
        lines += [f"{size} {size // 4} {more.get('kind', 'float sum')} -1 {' '.join(halves)}"]
    lines += ["# Out of bounds values : 0 OK", f"# Avg bus bandwidth    : {sum(figures) / 2}"]
    return "\n".join(lines) + "\n"
