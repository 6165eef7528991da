"""The statements that read a table or a query. Users' SQL passes unchanged, names are quoted, and values are bound."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from decimal import Decimal
from typing import Any

import pyarrow as pa
import sqlalchemy as sa

from graph_assets.sources.typed.columns import ColumnSpec
from graph_assets.tables.chunk import MIXED, Json

Clause = sa.ColumnElement[Any]
EXTRA = "graph_assets_"
_NAME = re.compile(r"""\s*(\w+|"[^"]+"|`[^`]+`|\[[^]]+]|'[^']*')\s*""")


def verbatim(sql: str) -> sa.TextClause:
    return sa.text(sql.replace(":", "\\:"))


def column(name: str) -> Clause:
    return sa.column(sa.quoted_name(name, quote=True))


@dataclass(frozen=True)
class Relation:
    """A table with the input's `select` and `where`, or a query."""

    table: Any = None
    query: str = ""
    select: tuple[str, ...] = ()
    where: str | None = None

    @property
    def is_plain(self) -> bool:
        """Whether `select` has only names and constants. DISTINCT or an aggregate cannot be ordered by the key."""
        return all(_NAME.fullmatch(each) for each in self.select)

    def rows(self, *conditions: Clause, order: Sequence[Clause] = (), extras: Sequence[Clause] = ()) -> Any:
        """`extras` are more columns, after `select`."""
        if self.table is None and not (conditions or order or self.select or self.where):
            return verbatim(self._query)  # Not every query is allowed inside another, or keeps its order there.
        chosen: list[Any] = [verbatim(each) for each in self.select or ("*",)]
        return self.of(*chosen, *labelled(extras)).where(*conditions).order_by(*order)

    def of(self, *columns: Any) -> sa.Select:
        # The line breaks end any comment.
        source = verbatim(f"(\n{self._query}\n) q") if self.table is None else self.table
        statement = sa.select(*columns).select_from(source)
        return statement.where(verbatim(f"({self.where}\n)")) if self.where else statement

    def ranges(self, key: Clause, width: int, *conditions: Clause) -> sa.Select:
        """The start and the row count of each range of `width` values that has rows."""
        size = sa.literal_column(str(int(width)), sa.BigInteger())
        key = sa.type_coerce(key, sa.BigInteger())
        starts = self.of((key - (key % size + size) % size).label("range_start")).where(*conditions).subquery("r")
        return sa.select(starts.c.range_start, sa.func.count()).group_by(starts.c.range_start)

    @property
    def _query(self) -> str:
        return self.query.strip().rstrip("; \t\r\n")


def labelled(columns: Sequence[Clause]) -> list[Clause]:
    return [each.label(f"{EXTRA}{index}") for index, each in enumerate(columns)]


def bound(value: Any) -> Clause:
    """A value for the driver as it is, with no conversion or cast of SQLAlchemy's."""
    return sa.bindparam(None, value, type_=sa.types.NullType())


def python_value(cells: pa.Array) -> Any:
    value = cells[0].as_py()
    if cells.type != MIXED:
        return value
    return json.loads(value["text"], parse_float=Decimal) if value["json"] == Json.NUMBER else value["text"]


@dataclass(frozen=True)
class TimeColumn:
    """The column that time partitions cut a table by. Without a zone, it is read in theirs."""

    key: Clause
    type: pa.DataType

    @classmethod
    def of(cls, key: Clause, spec: ColumnSpec, dialect: str) -> "TimeColumn | None":
        """None if it holds no times."""
        if spec.arrow == pa.string() and dialect == "sqlite":  # It keeps times as text, in several spellings.
            return cls(sa.func.julianday(key), spec.arrow)
        return cls(key, spec.arrow) if pa.types.is_timestamp(spec.arrow) or pa.types.is_date(spec.arrow) else None

    @property
    def missing(self) -> Clause:
        return self.key.is_(None)

    @property
    def earliest(self) -> Clause:
        least = sa.func.min(self.key)
        return sa.func.strftime("%Y-%m-%d %H:%M:%f", least) if self.type == pa.string() else least

    def moment(self, value: Any) -> datetime:
        """From what `earliest` gave."""
        moment = value if isinstance(value, datetime) else datetime.fromisoformat(str(value))
        return moment.replace(tzinfo=UTC) if getattr(self.type, "tz", None) and not moment.tzinfo else moment

    def within(self, window: tuple[datetime, datetime]) -> list[Clause]:
        return [self.since(window[0]), self.key < self._bound(window[1])]

    def since(self, moment: datetime) -> Clause:
        return self.key >= self._bound(moment)

    def _bound(self, moment: datetime) -> Clause:
        clock = moment.replace(tzinfo=None)
        if pa.types.is_timestamp(self.type):
            return bound(moment.astimezone(UTC) if self.type.tz else clock)
        if pa.types.is_date(self.type):  # A day belongs to the window that holds its midnight.
            return bound(clock.date() + timedelta(days=clock.time() != time()))
        return sa.func.julianday(clock.isoformat())
