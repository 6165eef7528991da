"""Descriptions of inputs, one module per kind. Connection settings may hold `${VAR}`; secrets have `repr=False`."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self
from zoneinfo import ZoneInfo

from graph_assets.plan.inputs.text import TextLayout


class Unsupported(NamedTuple):
    """A setting of pipeline.yaml that an input cannot honour."""

    key: str
    message: str
    fix: str = ""


@dataclass(frozen=True)
class Partitioning:
    """An input's time partitions."""

    period: str  # hourly, daily or monthly.
    zone: str = "UTC"

    def window_at(self, moment: datetime) -> tuple[datetime, datetime]:
        """The start and the exclusive end of the partition that holds a moment. A naive moment is in `zone`."""
        zone = ZoneInfo(self.zone)
        local = moment.astimezone(zone) if moment.tzinfo else moment.replace(tzinfo=zone)
        start = local.replace(minute=0, second=0, microsecond=0)
        if self.period == "hourly":
            return start, (start.astimezone(UTC) + timedelta(hours=1)).astimezone(zone)
        start = start.replace(hour=0, fold=0)
        if self.period == "daily":
            return start, start + timedelta(days=1)
        start = start.replace(day=1)
        return start, (start + timedelta(days=31)).replace(day=1)


def window_name(start: datetime) -> str:
    """The name of a time partition in the ledger, such as "2025-03-01 00:00 UTC". Names sort by time."""
    return start.astimezone(UTC).strftime("%Y-%m-%d %H:%M UTC")


@dataclass(frozen=True, kw_only=True)
class Input(ABC):
    """Where a struct's rows are, and what can be done with them.

    Pipelines and Dagster definitions go by what is declared here, never by an input's class.
    """

    source: ClassVar[str]  # "module:class" of the Source that reads it, under graph_assets.sources.
    # The fields that say where the rows are, or how to fetch them. They can be edited without a reload.
    # After an edit of any other field, such as a separator, the next run reads all rows again.
    access_fields: ClassVar[tuple[str, ...]] = ()
    # The keys of pipeline.yaml that apply to it: reading options such as "encoding", and "sensor" and "shards".
    # A sensor watches the offsets of a stream (`Source.backlog`), and otherwise each `Split.version`.
    accepts: ClassVar[tuple[str, ...]] = ()
    is_stream: ClassVar[bool] = False  # Its splits are append-only logs, with rows in the order of arrival.
    archives: ClassVar[bool] = False  # A split that is gone may have been archived, so its rows need not be deleted.
    splits_by_window: ClassVar[bool] = False  # Each time partition has splits of its own, and lacking them is an error.
    brings_schema: ClassVar[bool] = False  # The Plan's schema may be read from it, and so is unknown offline.

    partitioning: Partitioning | None = None
    skip: int = 0  # Rows of each split to pass over unread.
    limit: int | None = None  # Most rows of each split to read after those.

    @property
    @abstractmethod
    def kind(self) -> str:
        """One lower-case word for lineage: csv, parquet, postgres, kafka."""

    @property
    @abstractmethod
    def name(self) -> str:
        """The file, table or topic, for lineage and messages. Never holds a secret."""

    @property
    def identity(self) -> str:
        """What identifies it, even after its project has moved."""
        return self.name

    @property
    def short_name(self) -> str | None:
        """The last part of its asset key. None: the struct's id is used, as for a query."""
        return self.name if len(self.name.split()) == 1 else None

    @property
    def upstream_asset(self) -> tuple[str, ...] | None:
        """The key of the Dagster asset whose value is the input, and comes in `Scope.frame`."""
        return None

    @property
    def is_folder(self) -> bool:
        """Whether it stands for any number of files, which may come and go."""
        return False

    @property
    def has_files(self) -> bool:
        """Whether each split is a whole with a version, like a file, and so can be a `per_file` partition."""
        return "sensor" in self.accepts and not self.is_stream

    @property
    def text_layout(self) -> TextLayout | None:
        """How its files or messages are cut into rows. None where rows come typed, as from a database."""
        return None

    @property
    def added_columns(self) -> Mapping[str, str]:
        """Columns that the source adds to each row, with the names of their types."""
        return {}

    @property
    def declared_columns(self) -> tuple[str, ...] | None:
        """The column names, where they are known without opening anything."""
        return None

    @property
    def hides_truncation(self) -> bool:
        """Whether a truncated split can pass for a complete one."""
        return False

    @property
    def charset(self) -> str:
        """The Python codec of failure files."""
        return "utf-8"

    @property
    def has_header_file(self) -> bool:
        """Whether its source's `Chunk.row_format` is written beside the failure file, as HugeGraph-Loader's header."""
        return False

    @property
    def resumes(self) -> bool:
        """Whether even a full run starts where the last one ended, as a consumer group does."""
        return False

    def configured(self, given: Mapping[str, Any]) -> Self:
        """With the values of the settings that it `accepts`. By default, each sets the field of its name, if any."""
        return replace(self, **{each.name: given[each.name] for each in fields(self) if each.name in given})

    def unsupported(self, given: Mapping[str, Any]) -> Iterator[Unsupported]:
        """The given settings that it `accepts`, but that cannot work with the rest of its configuration."""
        return iter(())

    def why_not_by_time(self) -> Unsupported | None:
        """None if its source reads only the rows of `Scope.windows`, so that it can have time partitions."""
        return Unsupported("partitions", f"a {self.kind} input cannot be cut by time")

    def why_not_in_shards(self) -> Unsupported | None:
        """For one that `accepts` shards: what keeps it from having several splits."""
        return None

    def based_in(self, folder: Path) -> Self:
        """Told the folder of its mapping file. Keep it, and join relative paths to it only after `expand`."""
        return self

    def allowing_empty(self) -> Self:
        """For a sensor or for partitions, where the data may not have arrived yet."""
        return self

    def narrowed_to(self, words: frozenset[str], *, all_columns: bool) -> Self:
        """Told every word of a native struct's mappings, so that it can leave out columns that none names.

        `all_columns`: a mapping has `properties: "*"`.
        """
        return self
