"""What the command line shows. A terminal gets a live bar and ruled tables; a pipe gets plain lines."""

import logging
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from graph_assets.loading.context import Observer
from graph_assets.loading.report import Report
from graph_assets.plan.plan import Step
from graph_assets.sources.base import Split

_SHOWN_REJECTS = 3
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """The text with its control characters escaped, so that data cannot send commands to the terminal."""
    return _CONTROLS.sub(lambda match: f"\\x{ord(match[0]):02x}", text)


class _Status(Console):
    def on_broken_pipe(self) -> None:
        """A load goes on when nobody reads its status, as after `2>&1 | head`."""
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), self.file.fileno())


class Screen:
    """Prints messages and tables to standard output or standard error."""

    def __init__(self, *, stderr: bool) -> None:
        self.console = (_Status if stderr else Console)(stderr=stderr, markup=False, highlight=False, emoji=False)
        if not self.console.is_terminal:
            self.console.width = 100_000

    def say(self, text: str, style: str = "") -> None:
        self.console.print(printable(text), style=style, soft_wrap=True)

    def table(self, header: Sequence[str], rows: Iterable[Sequence[object]], *, grouped: bool = True) -> None:
        """Numbers stand on the right, with their digits `grouped`."""
        rows = list(rows)
        table = Table(box=box.SIMPLE_HEAD if self.console.is_terminal else None, pad_edge=False, show_edge=False)
        for index, name in enumerate(header):
            numeric = any(type(row[index]) in (int, float) for row in rows)
            table.add_column(Text(printable(name)), justify="right" if numeric else "left", overflow="fold")
        for row in rows:
            texts = (
                f"{each:,}" if grouped and type(each) is int else "" if each is None else str(each) for each in row
            )
            table.add_row(*(Text(printable(text)) for text in texts))
        self.console.print(table)

    def summary(self, report: Report, *, undone: bool) -> None:
        counts = ["read", "loaded", "skipped", "rejected", *["waiting"] * bool(report.total("waiting"))]
        counts += ["written", "removed"]
        mappings = report.mappings.values()
        rows = [[each.name, *(getattr(each, count) for count in counts), round(each.rate)] for each in mappings]
        if rows:
            self.table(["mapping", *counts, "rows/s"], [*rows, ["total", *map(report.total, counts), None]])
        self.examples(report)
        if report.released:
            self.say(f"{report.released:,} edges of earlier runs found their endpoints and were loaded.")
        if waiting := report.total("still_waiting"):
            self.say(f"{waiting:,} edges are waiting for their endpoints.")
        advice = "Repair them there, then load with --failure-mode true."
        if undone:
            advice = "Those of the transaction that was undone must be repaired in their input."
        for path in report.failure_files:
            self.say(f"Rejected rows are in {path}. {advice}")

    def examples(self, report: Report) -> None:
        for each in report.mappings.values():
            for rejected in each.sample[:_SHOWN_REJECTS]:
                self.say(f"rejected by {each.name}: {rejected}", "yellow")


class Warnings(logging.Handler):
    """Shows logged warnings on the screen."""

    def __init__(self, screen: Screen) -> None:
        super().__init__(logging.WARNING)
        self._screen = screen

    def emit(self, record: logging.LogRecord) -> None:
        self._screen.say(f"warning: {record.getMessage()}", "yellow")


class Bar(Observer):
    """The progress bar, with one line for each step."""

    def __init__(self, screen: Screen, *, shown: bool) -> None:
        self.progress = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TaskProgressColumn(),
            TextColumn("{task.fields[rows]:,} rows, {task.fields[rate]:,.0f}/s"),
            TimeElapsedColumn(),
            console=screen.console,
            transient=True,
            redirect_stdout=False,  # A record sink may be printing there.
            disable=not (shown and screen.console.is_terminal),
        )
        self._report = Report("", "", "")
        self._tasks: dict[str, TaskID] = {}
        self._spans: dict[str, tuple[int, int]] = {}  # Of the current step's splits: where each starts, and its size.

    def started(self, step: Step, splits: Sequence[Split], report: Report) -> None:
        self._report, self._spans, total = report, {}, 0
        for split in splits:
            self._spans[split.name] = total, split.size or 1
            total += split.size or 1
        for task in self.progress.tasks:
            self.progress.update(task.id, total=1, completed=1)
        if step.name not in self._tasks:
            self._tasks[step.name] = self.progress.add_task(printable(step.name), total=None, rows=0, rate=0)
        self.progress.update(self._tasks[step.name], total=total or None, completed=0)

    def advanced(self, step: Step, split: str, share: float | None) -> None:
        task = self.progress.tasks[self._tasks[step.name]]
        start, size = self._spans.get(split, (0, 0))
        rows = max(
            each.read for each in self._report.mappings.values() if each.name in map(step.name_of, step.mappings)
        )
        self.progress.update(task.id, completed=start + size * (share or 0), rows=rows, rate=rows / (task.elapsed or 1))
