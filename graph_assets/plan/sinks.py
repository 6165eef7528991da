"""Destinations that take records as they are, with no graph mapping."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import ClassVar

from graph_assets.plan.schema import Type
from graph_assets.plan.value_format import ValueFormat


@dataclass(frozen=True, kw_only=True)
class Sink(ABC):
    writer: ClassVar[str]  # "module:class" of the Writer that serves it, under graph_assets.sinks.
    needs_target: ClassVar[bool] = False  # It writes to the run's target.

    nulls: tuple[str, ...] = ()  # Cells that mean "no value", in any column.

    @property
    @abstractmethod
    def name(self) -> str:
        """Where the records go, for lineage and messages."""

    @property
    def accumulates(self) -> bool:
        """Whether a run adds to what earlier ones wrote. Only then does an incremental run leave out their rows."""
        return False

    @property
    def chunk_rows(self) -> int:
        return 100_000


@dataclass(frozen=True, kw_only=True)
class LineFormat:
    """How records are written as text."""

    delimiter: str = ","
    quoted: bool = False  # As in CSV, where a cell needs it.
    null: str = ""
    header: tuple[str, ...] = ()
    time_pattern: str | None = None  # For dates and times of every kind. None: the struct's patterns.
    encoding: str = "utf-8"  # A Python codec.


@dataclass(frozen=True, kw_only=True)
class PrintSink(Sink):
    writer = "text:PrintWriter"

    lines: LineFormat = LineFormat()
    path: Path | None = None  # A file to replace. None: standard output.
    silent: bool = False  # Records are only counted.

    @property
    def name(self) -> str:
        return str(self.path or ("nowhere" if self.silent else "standard output"))


class Existing(StrEnum):
    """What becomes of the files that already have a FolderSink's prefix."""

    DELETE = "delete"
    KEEP = "keep"
    REFUSE = "refuse"


@dataclass(frozen=True, kw_only=True)
class FolderSink(Sink):
    """A new file, `<prefix>__<random>`, for each split."""

    writer = "text:FolderWriter"

    folder: Path
    prefix: str
    existing: Existing
    lines: LineFormat = LineFormat()
    compression: str | None = None  # "gzip" or "bz2".

    @property
    def name(self) -> str:
        return str(self.folder / f"{self.prefix}__*")

    @property
    def accumulates(self) -> bool:
        return self.existing is Existing.KEEP


class Shape(StrEnum):
    """What a Cypher statement gets of a cell."""

    VALUE = "value"
    DATE = "date"  # Of a DATETIME.
    TIME = "time"  # Of a DATETIME.
    CHARACTERS = "characters"  # Each element is one character.
    MAP = "map"  # The cell is a JSON object.
    NULL = "null"


@dataclass(frozen=True)
class MapEntry:
    """One key of the Cypher map that each record becomes."""

    name: str
    type: Type
    spelling: ValueFormat
    shape: Shape = Shape.VALUE
    bounds: tuple[int, int] | None = None  # Of integers, inclusive.


@dataclass(frozen=True, kw_only=True)
class CypherSink(Sink):
    """A user's statement, run on a Neo4j target for each batch."""

    writer = "cypher:CypherWriter"
    needs_target = True

    statement: str
    variable: str  # The parameter that holds the batch, a list of maps.
    entries: tuple[MapEntry, ...]  # One for each of the record's columns, in order.
    batch_size: int
    attempts: int = 1
    pause: float = 0.0  # Seconds between attempts.

    @property
    def name(self) -> str:
        return "a Cypher statement"

    @property
    def accumulates(self) -> bool:
        return True

    @property
    def chunk_rows(self) -> int:
        """One batch for each checkpoint, so that a committed batch is never sent again."""
        return self.batch_size
