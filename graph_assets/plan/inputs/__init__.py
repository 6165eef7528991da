"""Descriptions of inputs, one module per kind. Connection settings may hold `${VAR}`; secrets have `repr=False`."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import ClassVar
from zoneinfo import ZoneInfo


@dataclass(frozen=True)
class Partitioning:
    """An input's time partitions."""

    period: str  # hourly, daily or monthly.
    zone: str = "UTC"

    def window_at(self, moment: datetime) -> tuple[datetime, datetime]:
        """The half-open window that holds a moment. One without a zone is in ours."""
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
    """How the ledger knows a time partition. Names sort as their windows do."""
    return start.astimezone(UTC).strftime("%Y-%m-%d %H:%M UTC")


@dataclass(frozen=True, kw_only=True)
class Input(ABC):
    source: ClassVar[str]  # "module:class" of the Source that reads it, under graph_assets.sources.
    # The fields that say where the rows are, or how to fetch them. All others decide what a row means.
    access: ClassVar[tuple[str, ...]] = ()
    is_stream: ClassVar[bool] = False  # Its splits are logs, and their rows are in the order of arrival.
    archives: ClassVar[bool] = False  # A split that is gone may have been put away, rather than emptied.
    can_be_read_alone: ClassVar[bool] = True  # Its source needs nothing that only a Dagster run has.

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
        """What tells it from other inputs, wherever its project is."""
        return self.name

    @property
    def declared_columns(self) -> tuple[str, ...] | None:
        """The column names, where they are known without opening anything."""
        return None

    @property
    def hides_a_cut(self) -> bool:
        """Whether the first part of a split can pass for all of it."""
        return False

    @property
    def charset(self) -> str:
        """The Python codec of failure files."""
        return "utf-8"

    @property
    def resumes(self) -> bool:
        """Whether even a full run starts where the last one ended, as a consumer group does."""
        return False
