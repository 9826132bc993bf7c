"""Made-up fleets, and the many ways in which their results may be saved."""

import gzip
import io
import tarfile
from typing import NamedTuple

HEADER = ["test", "shape", "hosts", "from", "to", "device", "variant", "value", "unit"]
RAILS = 2
PROFILE = f"""
hardware: {{rails: {RAILS}x400}}
limits:
  - {{test: allreduce, min: 100, unit: GB/s}}
  - {{test: alltoall, min: 15, unit: GB/s}}
  - {{test: ib_write_bw, min: 45, unit: GB/s}}
"""
FIGURES = {"allreduce": 175, "alltoall": 20, "ib_write_bw": 49}


class Row(NamedTuple):
    test: str
    hosts: tuple
    value: float
    device: str = ""
    variant: str = ""

    def cells(self):
        place = ["", "", *self.hosts] if self.device else ["2x8", " ".join(self.hosts), "", ""]
        return [self.test, *place, self.device, self.variant, f"{self.value:.2f}", "GB/s"]

    def slowed(self):
        return self._replace(value=self.value * 0.4)


def healthy_fleet(chance):
    """Two rounds of pairs, so that each host has two partners in each test, on each rail, both ways."""
    hosts = [f"n{number}" for number in range(2 * chance.randint(2, 5))]
    chance.shuffle(hosts)
    rows = []
    for test in ["allreduce", *chance.sample(["alltoall", "ib_write_bw"], chance.randint(0, 2))]:
        for pair in zip(hosts, hosts[1:] + hosts[:1], strict=True):
            ways = [(way, f"mlx5_{rail}") for way in (pair, pair[::-1]) for rail in range(RAILS)]
            for way, device in ways if test == "ib_write_bw" else [(pair, "")]:
                rows.append(Row(test, way, FIGURES[test] * chance.uniform(0.99, 1.01), device))
    return hosts, rows


def spoil(chance, hosts, rows):
    """The rows with one or two faults or gaps."""
    for _ in range(chance.randint(1, 2)):
        host, test, one = chance.choice(hosts), chance.choice(rows).test, chance.choice(rows)

        def its(row, host=host, test=test):
            return host in row.hosts and row.test == test

        rows = chance.choice(
            [
                [row.slowed() if its(row) else row for row in rows],
                [row.slowed() if row == one else row for row in rows],
                [row._replace(variant="all_rails" if row.device else "pxn_off") if its(row) else row for row in rows],
            ]
        )
    return rows


def as_table(chance, rows, extra=()):
    """`extra` lines go among the rows."""
    order = chance.sample(range(len(HEADER)), len(HEADER))
    separator = chance.choice([",", ";", "\t", " | "])
    lines = [separator.join(cells[column] for column in order) for cells in [HEADER, *(row.cells() for row in rows)]]
    for cells in extra:
        lines.insert(chance.randint(0, len(lines)), separator.join(cells[column] for column in order))
    return "\n".join(lines) + "\n"


def lay_out(chance, rows, folder, packed=False):
    """Spreads the rows over files, and returns the inputs to name."""
    folder.mkdir()
    rows = chance.sample(rows, len(rows))
    count = chance.randint(1, min(5, len(rows)))
    for number in range(count):
        content = as_table(chance, rows[number::count]).encode()
        packing = chance.choice(["", "gzip", "tar"]) if packed else ""
        path = folder / f"{chance.randrange(1000)}-{number}{chance.choice(['.csv', '.txt', '.dat', ''])}"
        if packing == "tar":
            with tarfile.open(path, "w") as archive:
                member = tarfile.TarInfo("rows")
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
        else:
            path.write_bytes(gzip.compress(content) if packing else content)
    files = [str(path) for path in sorted(folder.iterdir())]
    return chance.choice([str(folder), " ".join(chance.sample(files, len(files)))])
