"""What a run did."""

from collections import Counter
from dataclasses import asdict, dataclass, field
from typing import Any

from graph_assets.errors import GraphAssetsError

FORMAT_VERSION = 1
SAMPLE_SIZE = 10
COUNTS = ("read", "skipped", "rejected", "waiting", "written", "removed")


@dataclass(frozen=True)
class Rejected:
    """A reject as reports show it."""

    split: str
    line: int
    column: str | None
    cause: str
    reason: str
    text: str

    def __str__(self) -> str:
        return f"{self.split}:{self.line}{f', column {self.column}' if self.column else ''}: {self.reason}"


@dataclass
class MappingReport:
    """The counts of one mapping in one run: read = loaded + skipped + rejected + waiting."""

    name: str
    kind: str
    label: str | None
    read: int = 0
    skipped: int = 0
    rejected: int = 0
    waiting: int = 0
    written: int = 0  # Elements that were created or changed,
    removed: int = 0  # and those that were deleted.
    still_waiting: int = 0  # Rows of this and earlier runs whose endpoints have not arrived.
    seconds: float = 0.0
    causes: Counter[str] = field(default_factory=Counter)  # Of the rejects; a row may have several.
    sample: list[Rejected] = field(default_factory=list)
    types: dict[str, str] = field(default_factory=dict)  # Of the properties written.
    lineage: dict[str, list[str]] = field(default_factory=dict)  # The input columns behind each property.

    @property
    def loaded(self) -> int:
        return self.read - self.skipped - self.rejected - self.waiting

    @property
    def rate(self) -> float:
        return self.read / self.seconds if self.seconds else 0.0

    def add(self, other: "MappingReport") -> None:
        """Add the counts of a shard."""
        for count in COUNTS:
            setattr(self, count, getattr(self, count) + getattr(other, count))
        self.seconds = max(self.seconds, other.seconds)
        self.causes += other.causes
        self.sample = (self.sample + other.sample)[:SAMPLE_SIZE]
        self.types |= other.types
        self.lineage |= other.lineage


@dataclass(frozen=True)
class MappingTotals:
    """What the ledger says of one mapping, over all runs so far."""

    elements: int  # Of the whole mapping. For records, the rows that were written.
    partition_elements: int | None  # If partitions were asked about. All that follows is then of those alone.
    causes: Counter[str]  # Of the rows that are still rejected, waiting edges included.
    examples: list[Rejected]  # The first of those rows, for each cause.
    waiting: int  # Rows.
    changed: int  # When the graph last changed through these rows, or 0.


@dataclass(frozen=True)
class StepResult:
    """A snapshot of a step's reports at its end, which later steps do not change."""

    graph: str
    reports: dict[str, MappingReport]  # By mapping. One that the run did not load has none.
    warnings: tuple[str, ...]  # Of the whole run so far.
    totals: tuple[MappingTotals, ...] = ()  # Of each of the step's mappings. None after an error or a dry run.
    error: GraphAssetsError | None = None


@dataclass
class Report:
    """The counts, warnings and outcome of a whole run."""

    pipeline: str
    target: str
    run_id: str
    dry_run: bool = False
    mappings: dict[str, MappingReport] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    failure_files: list[str] = field(default_factory=list)
    released: int = 0  # Edges of earlier runs whose endpoints arrived.
    error: str | None = None  # Why the run stopped.

    def total(self, count: str) -> int:
        return sum(getattr(each, count) for each in self.mappings.values())

    def as_json(self) -> dict[str, Any]:
        mappings = [
            {**vars(each), "loaded": each.loaded, "sample": [asdict(row) for row in each.sample]}
            for each in self.mappings.values()
        ]
        totals = {count: self.total(count) for count in (*COUNTS, "loaded")}
        return {"version": FORMAT_VERSION, **totals, **vars(self), "mappings": mappings}
