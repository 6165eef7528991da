"""What one run is asked to do, beyond its Plan."""

from dataclasses import dataclass, field
from enum import StrEnum


class Mode(StrEnum):
    INCREMENTAL = "incremental"  # Read what has changed since the last run.
    FULL = "full"  # Read every input from its start. Only a log counts its rows again.
    FAILURES = "failures"  # Read only the rejected rows, with no error limits.
    ON_TOP = "on_top"  # As FULL, but an input whose kind is unsettled is a log. The original tools load like this.


@dataclass(frozen=True)
class RunOptions:
    mode: Mode | None = None  # None: INCREMENTAL if the Plan says so, else ON_TOP.
    dry_run: bool = False
    clear: bool = False  # Remove the graph's data and schema first.
    allow_removals: bool = False  # Take rows back even where the input looks damaged.
    file_range: tuple[int, int | None] | None = None  # Half-open, over the splits of all inputs in order.
    # For messages, in the caller's own terms.
    how_to_go_incremental: str = field(default='set mode="incremental"', compare=False)
    chunk_rows: int | None = None  # None: the target's choice. Never changes the result.
