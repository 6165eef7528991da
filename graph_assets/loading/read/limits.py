"""A run's counts against its limits: where it must stop, and how fast it may go."""

import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.errors import LimitReached
from graph_assets.plan.plan import Limits
from graph_assets.tables.batch import ROW, numpy_column
from graph_assets.tables.chunk import Chunk
from graph_assets.tables.elements import mask
from graph_assets.tables.ledger import FailureStage
from graph_assets.transform.mapper import Mapped


class LimitTracker:
    """Counts rows and errors against a run's limits, and paces it.

    A struct with vertices and edges is read twice, but its rows and its unreadable rows count once.
    """

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.errors: Counter[FailureStage] = Counter()
        self.rows: Counter[tuple[str, str]] = Counter()  # By struct and split.
        self.unreadable: dict[tuple[str, str], np.ndarray] = {}  # The lines counted so far.
        self._due = time.monotonic()

    @property
    def thresholds(self) -> list[tuple[tuple[FailureStage, ...], int]]:
        limits = self.limits
        stages = ((FailureStage.READ,), (FailureStage.PARSE,), (FailureStage.INSERT,), tuple(FailureStage))
        counts = (limits.read_errors, limits.parse_errors, limits.insert_errors, limits.errors)
        return [(each, count) for each, count in zip(stages, counts, strict=True) if count is not None]

    def count(self, stages: tuple[FailureStage, ...]) -> int:
        return sum(self.errors[stage] for stage in stages)

    def chunk_rows(self, wanted: int) -> int:
        """Under a rate limit, chunks are small, so that rows flow evenly."""
        limits = self.limits
        caps = (wanted, limits.rows, limits.rows_per_second, limits.bytes_per_second and limits.bytes_per_second / 100)
        return max(1, int(min(cap for cap in caps if cap)))

    def pace(self, chunk: Chunk) -> None:
        """Wait for as long as this chunk should have taken."""
        rates = ((len(chunk), self.limits.rows_per_second), (chunk.cells.nbytes, self.limits.bytes_per_second))
        if seconds := [amount / rate for amount, rate in rates if rate]:
            self._due = max(self._due + max(seconds), time.monotonic())
            time.sleep(max(0.0, self._due - time.monotonic()))

    def carry_on(self) -> None:
        """Keep the counts for a further run, whose rows are all new ones."""
        self.rows, self.unreadable = Counter({("", ""): self.rows.total()}), {}

    def add_rows(self, place: tuple[str, str], seen: int) -> None:
        self.rows[place] = max(self.rows[place], seen)

    def add_insert_errors(self, count: int) -> None:
        """Count rows that the graph refused only after their split had been read."""
        self.errors[FailureStage.INSERT] += count

    def check(self) -> None:
        """Raise LimitReached if an error limit has been reached."""
        for stages, limit in self.thresholds:
            if (count := self.count(stages)) >= limit:
                kind = f"{stages[0]} " if len(stages) == 1 else ""
                raise LimitReached(f"stopped after {count:,} {kind}error{'s' * (count != 1)}: the limit is {limit:,}")

    def check_split(self, split: str, rows: int, rejected: int) -> None:
        if self.limits.whole_split and 0 < rows <= rejected:
            raise LimitReached(f"every row of {split} was rejected")

    def check_fraction(self, rows: int = 0) -> None:
        """Raise LimitReached if too large a share was rejected: of `rows`, or by default of all that were read."""
        fraction, errors, rows = self.limits.error_fraction, self.errors.total(), rows or self.rows.total()
        if fraction is not None and errors > fraction * rows and errors / rows > fraction:
            raise LimitReached(f"{errors:,} of {rows:,} rows were rejected, which is over the limit of {fraction:g}")


@dataclass
class SplitLimiter:
    """Applies the limits to one reading of a split, so that it stops at the same row whatever the chunk size."""

    tracker: LimitTracker
    place: tuple[str, str]  # Struct and split.
    seen: int = 0
    end: float = float("inf")
    blank: int = 0
    rejected: np.ndarray | int = 0  # Rows, by mapping.

    def __post_init__(self) -> None:
        if (most := self.tracker.limits.rows) is not None:
            self.end = most - self.tracker.rows.total() + self.tracker.rows[self.place]

    @property
    def over(self) -> bool:
        return self.seen >= self.end

    def allowed(self, chunk: Chunk, failed: pa.Table) -> int:
        """How many of the chunk's rows may be applied, given these FAILURES."""
        return int(min(len(chunk), self._end(self._counted(chunk, failed)) - self.seen))

    def within_limits(self, mapped: Mapped, failed: pa.Table) -> Mapped:
        allowed = self.allowed(mapped.chunk, failed)
        return mapped if allowed == len(mapped.chunk) else mapped.head(allowed)

    def finish(self, *, whole: bool) -> None:
        """Raise LimitReached if a limit has been reached. `whole`: the reading began at the split's first row."""
        self.tracker.check()
        if whole and not self.over:
            self.tracker.check_split(self.place[1], self.seen - self.blank, int(np.max(self.rejected)))

    def add(self, chunk: Chunk, failed: pa.Table, rejected: np.ndarray | int) -> None:
        """Count a chunk that was applied."""
        self.blank, self.rejected = self.blank + len(chunk.skipped), self.rejected + rejected
        tracker, counted = self.tracker, self._counted(chunk, failed)
        self.end = self._end(counted)
        tracker.errors.update({stage: len(rows) for stage, rows in counted.items()})
        if len(counted[FailureStage.READ]):
            tracker.unreadable[self.place] = np.append(self._unreadable, chunk.lines[counted[FailureStage.READ]])
        self.seen += len(chunk)
        tracker.add_rows(self.place, self.seen)

    @property
    def _unreadable(self) -> np.ndarray:
        return self.tracker.unreadable.get(self.place, np.zeros(0, np.int64))

    def _counted(self, chunk: Chunk, failed: pa.Table) -> dict[FailureStage, np.ndarray]:
        rows = {
            stage: numpy_column(failed, ROW)[mask(pc.equal(failed["stage"], stage.value))] for stage in FailureStage
        }
        unread = np.unique(rows[FailureStage.READ])
        return rows | {FailureStage.READ: unread[~np.isin(chunk.lines[unread], self._unreadable)]}

    def _end(self, counted: dict[FailureStage, np.ndarray]) -> float:
        return min(self.end, *self._stops(counted), float("inf"))

    def _stops(self, counted: dict[FailureStage, np.ndarray]) -> Iterator[int]:
        for stages, limit in self.tracker.thresholds:
            rows, left = (
                np.sort(np.concatenate([counted[stage] for stage in stages])),
                limit - self.tracker.count(stages),
            )
            if 0 < left <= len(rows):
                batch = 1 if stages == (FailureStage.READ,) else self.tracker.limits.batch_size
                yield ((self.seen + int(rows[left - 1])) // batch + 1) * batch
