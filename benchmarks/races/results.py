"""What a workload found, as Markdown and as JSON."""

import os
import platform
import statistics
from collections.abc import Sequence
from pathlib import Path

import msgspec

MIB = 2**20


class Run(msgspec.Struct):
    wall: float
    cpu: float
    memory: int
    pages: int
    complete: bool = True

    @property
    def speed(self) -> float:
        return self.pages / self.wall


class Entry(msgspec.Struct):
    """The runs of one crawler or command."""

    name: str
    runs: list[Run] = []
    notes: list[str] = []
    comparable: bool = True  # false if it failed, or ended with much of the site unread

    def values(self, figure: str) -> list[float]:
        return [getattr(run, figure) for run in self.runs]

    def median(self, figure: str) -> float:
        return statistics.median(self.values(figure))

    def spread(self, figure: str, form: str) -> str:
        """The median, and the range if there are several runs."""
        low, high = min(self.values(figure)), max(self.values(figure))
        middle = f"{self.median(figure):{form}}"
        return f"{middle} ({low:{form}} to {high:{form}})" if self.runs[1:] else middle

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)


class Target(msgspec.Struct):
    name: str
    goal: str
    measured: str
    met: bool | None  # None where the runs cannot be compared


class Result(msgspec.Struct):
    title: str
    entries: list[Entry]
    targets: list[Target]
    notes: list[str] = []
    is_race: bool = True
    setup: str = ""


def machine() -> str:
    info = Path("/proc/cpuinfo").read_text().splitlines()
    models = (line.partition(": ")[2] for line in info if line.startswith("model name"))
    cores = f"{len(os.sched_getaffinity(0))} cores of {next(models, platform.machine())}"
    return f"{cores}, Python {platform.python_version()}"


def markdown(result: Result) -> str:
    parts = [f"### {result.title}", _entries_table(result.entries)]
    if result.targets:
        verdicts = {True: "met", False: "**missed**", None: "not compared"}
        rows = [(t.name, t.goal, t.measured, verdicts[t.met]) for t in result.targets]
        parts.append(_table(("Target", "Goal", "Measured", ""), rows))
    return "\n\n".join([*parts, *result.notes, result.setup]) + "\n"


def _entries_table(entries: list[Entry]) -> str:
    head = ("", "Pages", "Pages/s", "Wall, s", "CPU, s", "Memory, MiB", "Runs", "Notes")
    rows = [
        (
            entry.name,
            f"{entry.median('pages'):,.0f}",
            entry.spread("speed", ",.0f"),
            entry.spread("wall", ".2f"),
            f"{entry.median('cpu'):.2f}",
            f"{entry.median('memory') / MIB:,.0f}",
            str(len(entry.runs)),
            "; ".join(entry.notes),
        )
        for entry in entries
    ]
    if all(entry.median("pages") <= 1 for entry in entries):  # only the time means anything
        return _table(head[:1] + head[3:], [row[:1] + row[3:] for row in rows])
    return _table(head, rows)


def _table(head: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [head, ["---"] * len(head), *rows])


def load(path: Path) -> dict[str, Result]:
    return msgspec.json.decode(path.read_bytes(), type=dict[str, Result]) if path.exists() else {}


def save(results: dict[str, Result], path: Path) -> None:
    """Write the JSON, and the tables beside it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(msgspec.json.format(msgspec.json.encode(results)) + b"\n")
    path.with_suffix(".md").write_text("\n".join(map(markdown, results.values())))
