"""Made-up rows: constants and random values."""

from dataclasses import dataclass
from enum import StrEnum

from graph_assets.plan.inputs import Input


class Draw(StrEnum):
    INTEGER = "integer"  # From `low` to `high`, inclusive.
    REAL = "real"  # From `low` up to `high`.
    LETTERS = "letters"  # Letters and digits, `low` to `high` of them.
    BOOLEAN = "boolean"  # At odds of `low` false to `high` true.
    TIME = "time"  # From `low` to `high` seconds after 1970, written yyyy-MM-dd HH:mm:ss.


@dataclass(frozen=True)
class Random:
    draw: Draw
    low: int
    high: int


@dataclass(frozen=True, kw_only=True)
class StreamInput(Input):
    source = "stream:StreamSource"
    access_fields = ("rows", "slices")
    is_stream = True

    columns: tuple[str | Random, ...]  # Their cells are text, and they are named "0", "1", ...
    rows: int  # Of each slice.
    slices: int = 1  # Each is a split.

    @property
    def kind(self) -> str:
        return "stream"

    @property
    def name(self) -> str:
        return "generated rows"

    @property
    def declared_columns(self) -> tuple[str, ...]:
        return tuple(map(str, range(len(self.columns))))
