"""What a survey finds out about one mapping's reading of one split."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum, auto

import numpy as np

from graph_assets.loading.ledger.manifest import Contribution
from graph_assets.plan.mapping import Mapping
from graph_assets.sources.base import Split
from graph_assets.tables.chunk import Position


class Found(Enum):
    """How a split differs from when it was last read."""

    NEW = auto()
    SAME = auto()  # It may have moved.
    GROWN = auto()
    PATCHED = auto()  # A table that is read by cursor has new, changed or deleted rows.
    REREAD = auto()  # Its rows are still there, but the mapping was edited or a full run was asked for.
    REWRITTEN = auto()
    EMPTIED = auto()  # A range, window or table is no longer listed, or another file has taken a file's name.
    VANISHED = auto()  # A file is gone.
    ARCHIVED = auto()  # All files of a time partition are gone.
    UNMAPPED = auto()  # Its mapping was removed from the struct.


@dataclass(frozen=True, eq=False)
class Finding:
    """One mapping's old and new contribution of a split, and where to read it from."""

    found: Found
    old: Contribution | None
    new: Contribution | None = None  # Before any further reading. It has the id of `old` if it resumes that.
    mapping: Mapping | None = None
    split: Split | None = None  # Given only if there is something to read,
    start: Position | None = None  # from here.
    again: tuple[int, ...] = ()  # The last line of `old`, if it was incomplete and is read again.
    stale: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))  # The lines of changed or deleted rows.


@dataclass(frozen=True)
class Pass:
    """One reading of a split, shared by the mappings that have the same checkpoint in it."""

    split: Split
    start: Position | None
    findings: list[Finding]

    @property
    def mappings(self) -> list[Mapping]:
        return [each.mapping for each in self.findings if each.mapping]

    @property
    def sources(self) -> list[Contribution]:
        return [each.new for each in self.findings if each.new]


def passes(findings: Iterable[Finding]) -> list[Pass]:
    """Group the findings that have rows to read into passes, in the order of their splits."""
    shared: dict[tuple[object, ...], Pass] = {}
    for each in findings:
        if each.split and each.new:
            patch = (each.new.last_line, each.new.rows) if each.found is Found.PATCHED else None
            key = each.split.name, json.dumps(each.start, sort_keys=True), patch
            shared.setdefault(key, Pass(each.split, each.start, [])).findings.append(each)
    return sorted(shared.values(), key=lambda each: each.sources[0].place)
