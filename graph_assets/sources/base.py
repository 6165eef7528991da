"""The interface of every source."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Self

from graph_assets.errors import Problem
from graph_assets.plan.mapping import Columns
from graph_assets.tables.chunk import Chunk, Position


@dataclass(frozen=True)
class Split:
    """A part of an input that is read in order and has its own progress: a file, a range, a Kafka partition."""

    name: str  # Stable between runs, fit for messages, and free of secrets.
    size: int | None = None  # In bytes or rows; weighs the progress bar and shards.
    version: str = ""  # Changes when the content does, where that is cheap to tell. Sensors watch it.
    order: str = ""  # Its sort key among the input's splits, past and present. By default, its name.
    parent: str = ""  # The file or table, if it is one range of that.
    window: str = ""  # The `window_name` of its time partition.
    origin: str = ""  # A digest of the address and the query, for splits that have the same name.


@dataclass(frozen=True)
class Scope:
    """The part of an input that one run reads. By default, all of it."""

    windows: tuple[tuple[datetime, datetime], ...] = ()  # Half-open time partitions, in their own zone.
    splits: tuple[str, ...] | None = None
    ends: Mapping[str, int] = field(default_factory=dict)  # Per split of a stream: the offset to stop before.
    version: int | None = None  # Of a lake table, as `Source.table_version` gave it.
    shard: bool = False  # Other processes load the other splits meanwhile, and no key is in two.
    known: tuple[str, ...] = ()  # Files that were loaded before, so that their absence is no error.
    raw: bool = False  # A topic's cells are each message's `key` and `value`, unparsed.
    frame: Any = None  # The DataFrame of an upstream asset.


class Expired(Exception):
    """Rows that were loaded cannot be read again, as after a Kafka topic's retention has passed."""


class Source(ABC):
    """Built as `Source(input, scope)`, without connecting. Faults are LoadErrors that name the input and the cause."""

    reads_ahead = True  # `read` may be advanced on a thread of its own, while the graph is being written.

    def problems(self) -> list[Problem]:
        """Mistakes that show without reading data, such as a missing path or driver."""
        return []

    def missing_folders(self) -> list[str]:
        """The folders that a glob searches and that do not exist, named as splits are."""
        return []

    @abstractmethod
    def splits(self) -> list[Split]:
        """The splits in scope, in the order of loading."""

    def parts(self, split: Split, stored: Collection[str], size: int | None = None) -> list[Split]:
        """A split's sub-ranges, for shards: those that have `stored` checkpoints, or else new ones of `size`."""
        return [split]

    @abstractmethod
    def columns(self) -> Columns | None:
        """The input's columns, read without consuming anything. None where the rows decide, or there are none."""

    @abstractmethod
    def read(self, split: Split, position: Position | None, rows: int) -> Iterator[Chunk]:
        """The rows after `position`, in chunks of about `rows` rows at most and of bounded size.

        If the rows before `position` have changed, starts from the first row, and sets `Chunk.restarted` on the first
        chunk, which may be empty.

        Applies the input's `skip` and `limit`. Yields nothing when there is nothing new. A chunk must stay usable
        after later ones are read.
        """

    @abstractmethod
    def parse(self, texts: Sequence[bytes], row_format: str) -> Chunk:
        """One row for each of the texts of rejected rows, which a user may have edited. `row_format` may be empty."""

    def index(self, split: Split) -> Iterator[Chunk] | None:
        """For a split that is read by a cursor column: all its rows, with only `key` and `version` in `Chunk.ids`.

        This finds changed and deleted rows without reading their cells. Reading from such a chunk's `position(n + 1)`
        starts at the first row that has row n's cursor value.
        """
        return None

    def rewind(self, split: Split, position: Position) -> Position | None:
        """The position from which to read again all rows before `position`. None: the start. Raises Expired."""
        return None

    def beginning(self, split: Split) -> Position | None:
        """The first position of a stream that was deleted and recreated. None: where a first load starts."""
        return None

    def content(self, position: Position) -> str | None:
        """A checksum of a split that was read up to `position`, by which a renamed file is recognised.

        None: unknown.
        """
        return None

    def table_version(self) -> int | None:
        """The version that a lake table is read at. None for any other input."""
        return None

    def ends(self) -> Mapping[str, int]:
        """Where each split of a stream ends now, as `Scope.ends` takes it."""
        return {}

    def backlog(self, split: Split, position: Position | None) -> range | None:
        """For the sensor of a stream: the offsets that are yet to be read, if any. `Split.version` is their end."""
        return None

    def committed(self, split: Split, position: Position) -> None:  # noqa: B027
        """Called once `position` is stored in the graph."""

    def close(self) -> None:  # noqa: B027
        """Release connections."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
