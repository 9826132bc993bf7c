"""Reads a results file with h5py alone, as docs/results-file.md tells users to."""

import json
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np


@dataclass
class Results:
    manifest: dict
    samples: np.ndarray  # every written row, of all ranks
    events: list[dict]  # the fields of each event, with "kind" by name and its text as "details"

    @property
    def cases(self) -> list[dict]:
        return self.manifest["plan"]["cases"]

    def events_of(self, kind: str) -> list[dict]:
        return [event for event in self.events if event["kind"] == kind]


def case_name(case: dict) -> str:
    return f"{case['test']} {case['nodes']}x{case['gpus_per_node']} {case['variant']}"


def read_results(path: Path) -> Results:
    with h5py.File(path, "r") as file:
        samples = file["samples"][...]
        rows = file["events"][...]
        heap = file["heap"][...]
        kinds = {number: name for name, number in h5py.check_enum_dtype(rows.dtype["kind"]).items()}
        events = []
        for row in rows[rows["kind"] != 0]:
            event = {name: row[name].item() for name in rows.dtype.names}
            text = heap[row["rank"], row["text_offset"] : row["text_offset"] + row["text_length"]].tobytes()
            events.append(event | {"kind": kinds[event["kind"]], "details": json.loads(text) if text else {}})
        return Results(json.loads(file["manifest"][()]), samples[samples["status"] != 0], events)
