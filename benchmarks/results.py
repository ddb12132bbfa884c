"""The file of finished rows, and its table."""

import os
import platform
import re
import time
from pathlib import Path

import psutil
from pydantic import BaseModel, Field, TypeAdapter

from benchmarks.bench import Line
from trainables.files import replace_bytes

_HEADINGS = "Measure", "cyclesweep", "Compared with", "Result", "Target", "Verdict"


def hardware() -> str:
    names = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    name, memory_gib = next(iter(names), platform.machine()), psutil.virtual_memory().total / 2**30
    return f"{os.cpu_count()} cores of {name}, with {memory_gib:.0f} GiB"


class Row(BaseModel):
    lines: list[Line]
    smoke: bool
    hardware: str = Field(default_factory=hardware)
    date: str = Field(default_factory=lambda: time.strftime("%Y-%m-%d"))


_ROWS = TypeAdapter(dict[str, Row])


def read(path: Path) -> dict[str, Row]:
    return _ROWS.validate_json(path.read_bytes()) if path.exists() else {}


def write(path: Path, rows: dict[str, Row]) -> None:
    replace_bytes(path, _ROWS.dump_json(rows, indent=2))


def table(rows: dict[str, Row]) -> str:
    cells: list[tuple[str, ...]] = [_HEADINGS, ("---",) * len(_HEADINGS)]
    origins: dict[str, list[str]] = {}
    for name, row in rows.items():
        origins.setdefault(f"{row.hardware}, on {row.date}", []).append(f"`{name}`")
        for line in row.lines:
            verdict = {True: "met", False: "**missed**", None: "unclear"}[line.met]
            verdict = "smoke run" if row.smoke else verdict if line.target else ""
            cells.append((line.measure, line.ours, line.other, line.result, line.target, verdict))
    notes = [f"{', '.join(names)}: {origin}." for origin, names in origins.items()]
    if any(row.smoke for row in rows.values()):
        notes.append("**A smoke run has tiny workloads. Its figures are not results.**")
    return "\n\n".join(["\n".join(f"| {' | '.join(line)} |" for line in cells), *notes])
