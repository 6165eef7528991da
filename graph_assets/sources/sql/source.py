"""The SQL source. A split is a table or a query, narrowed by a time window, a key range and a null cursor."""

import operator
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property, partial
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from graph_assets.errors import ConfigError, LoadError, Problem
from graph_assets.plan.inputs import window_name
from graph_assets.plan.inputs.sql import SqlInput
from graph_assets.plan.mapping import Columns, NestedColumns
from graph_assets.plan.schema import Scalar
from graph_assets.sources.base import Scope, Source, Split
from graph_assets.sources.files.column_types import exact_type_of
from graph_assets.sources.sql.catalog import Entry
from graph_assets.sources.sql.database import Database, Server, servers_of
from graph_assets.sources.sql.statements import EXTRA, Clause, TimeColumn, bound, labelled, python_value
from graph_assets.sources.sql.vendors import Sqlite
from graph_assets.sources.typed import resume
from graph_assets.sources.typed.columns import UNFIT
from graph_assets.sources.typed.digests import row_hashes
from graph_assets.sources.typed.driver_rows import parse
from graph_assets.sources.typed.resume import CURSOR, ROW_KEY
from graph_assets.tables.chunk import Chunk, Position

MAX_RANGES = 10_000
_WHOLE = (Scalar.INT32, Scalar.INT64, Scalar.UINT32, Scalar.UINT64, Scalar.DECIMAL)
_DAYS = (pa.date32(), pa.list_(pa.date32()))
_RANGE_START = re.compile(r" (-?\d+)\.\.-?\d+]")


@dataclass(frozen=True)
class _Part:
    """A split, with the conditions that select its rows."""

    entry: Entry
    name: str
    conditions: tuple[Clause, ...] = ()
    size: int | None = None
    null_cursor: bool = False
    order: str = ""
    window: str = ""

    def narrowed(self, words: str, order: str, *conditions: Clause, size: int | None = None) -> "_Part":
        name, conditions = f"{self.name}[{words}]", (*self.conditions, *conditions)
        return replace(self, name=name, conditions=conditions, size=size, order=f"{self.order} {order}")


class SqlSource(Source):
    def __init__(self, input: SqlInput, scope: Scope) -> None:
        self._input, self._scope = input, scope

    def problems(self) -> list[Problem]:
        input = self._input
        try:
            absent = [_absent_file(each) for each in servers_of(input)]
        except ConfigError as error:
            return list(error.problems)
        found = [Problem(input.name, f"the SQLite file {absent[0]} does not exist")] if all(absent) else []
        if input.split_width and (input.skip or input.limit is not None):
            found.append(Problem(input.name, "skip and limit count the rows of a whole table, not of key ranges"))
        if input.split_width is not None and (input.split_width < 1 or not input.split_column):
            found.append(Problem(input.name, "split_width must be positive, and needs split_column"))
        if self._scope.windows and not input.time_column:
            found.append(Problem(input.name, "time partitions need time_column"))
        return found

    def splits(self) -> list[Split]:
        return [
            Split(each.name, each.size, "", each.order, each.entry.name, each.window, each.entry.origin)
            for each in self._parts.values()
        ]

    def columns(self) -> Columns | None:
        if not self._entries:
            return None
        specs = self._entries[0].columns
        days = {name: exact_type_of(spec.arrow) for name, spec in specs.items() if spec.arrow in _DAYS}
        return NestedColumns({name: spec.type for name, spec in specs.items()}, days)

    def read(self, split: Split, position: Position | None, rows: int) -> Iterator[Chunk]:
        return resume.read(partial(self._tables, self._parts[split.name]), position, rows, self._input)

    def index(self, split: Split) -> Iterator[Chunk] | None:
        part = self._parts[split.name]
        return resume.index(self._index(part), self._input) if self._row_key(part) else None

    def parse(self, texts: Sequence[bytes], row_format: str) -> Chunk:
        return parse(texts, row_format)

    @cached_property
    def _entries(self) -> list[Entry]:
        input = self._input
        database = Database(input)
        tables = [Entry(database, input, name) for name in input.tables]
        return tables + [Entry(database, input, f"query {n}", sql) for n, sql in enumerate(input.queries, 1)]

    @cached_property
    def _parts(self) -> dict[str, _Part]:
        parts = [_Part(each, each.name, order=f"{number:06}") for number, each in enumerate(self._entries)]
        for divide in (self._by_window, self._by_range, self._by_cursor):
            parts = [piece for each in parts for piece in divide(each)]
        return {each.name: each for each in parts if self._scope.splits is None or each.name in self._scope.splits}

    def _by_window(self, part: _Part) -> Iterator[_Part]:
        """A table with time partitions is always read by window, so that each row is in one split."""
        if not (self._scope.windows or self._input.partitioning):
            yield part
            return
        if not (name := self._input.time_column):
            raise ConfigError(*self.problems())
        key, spec, _ = part.entry.column(name)
        if (times := TimeColumn.of(key, spec, part.entry.database.dialect.name)) is None:
            raise LoadError(f"{part.name}: the time column {name!r} holds {spec.type}, not dates or times")
        if not self._scope.windows and part.entry.has_rows(times.missing):
            yield part.narrowed(f"{name} is null", "", times.missing)
        for window in self._scope.windows or self._windows(part.entry, times):
            words, named = "..".join(each.isoformat(timespec="minutes") for each in window), window_name(window[0])
            yield replace(part.narrowed(words, named, *times.within(window)), window=named)

    def _windows(self, entry: Entry, times: TimeColumn) -> Iterator[tuple[datetime, datetime]]:
        """Those that have rows."""
        assert self._input.partitioning
        later: list[Clause] = []
        while True:
            with entry.database.run(entry.relation.of(times.earliest).where(*later)) as result:
                [[earliest]] = result.fetch(1)
            if earliest is None:
                return
            yield (window := self._input.partitioning.window_at(times.moment(earliest)))
            later = [times.since(window[1])]

    def _by_range(self, part: _Part) -> Iterator[_Part]:
        name, width = self._input.split_column, self._input.split_width
        if not (name and width):
            yield part
            return
        key, spec, _ = part.entry.column(name)
        signed = pa.types.is_signed_integer(spec.arrow)
        sizes = self._range_sizes(part, name, width)
        if None in sizes:
            yield part.narrowed(f"{name} is null", "", key.is_(None), size=sizes[None])
        for start in sorted(each for each in sizes if each is not None):
            # Not every driver takes a number beyond 64 bits, and a column that ends there needs none.
            ends = [(operator.ge, start), (operator.lt, start + width)]
            limits = [compare(key, bound(end)) for compare, end in ends if not signed or -(2**63) <= end < 2**63]
            yield part.narrowed(
                f"{name} {start}..{start + width - 1}", f"{start + 10**40:042}", *limits, size=sizes[start]
            )

    def _range_sizes(self, part: _Part, name: str, width: int) -> dict[int | None, int | None]:
        if self._scope.splits is not None:  # A shard has been told its ranges, and need not count the table again.
            starts = [int(each) for split in self._scope.splits for each in _RANGE_START.findall(split)]
            return dict.fromkeys([None, *starts])
        key, spec, _ = part.entry.column(name)
        if part.entry.has_rows(key.is_not(None)) and not (spec.type and spec.type.scalar in _WHOLE):
            raise LoadError(f"{part.name}: the split column {name!r} holds {spec.type}, not whole numbers")
        typeless = isinstance(part.entry.database.vendor, Sqlite)  # Any column may hold anything.
        if typeless and part.entry.has_rows(sa.func.typeof(key).not_in(["integer", "null"])):
            raise LoadError(f"{part.name}: the split column {name!r} holds values that are not whole numbers")
        with part.entry.database.run(part.entry.relation.ranges(key, width, *part.conditions)) as result:
            found = result.fetch(MAX_RANGES + 1)
        if len(found) > MAX_RANGES:
            raise LoadError(f"{part.name}: {name!r} gives over {MAX_RANGES:,} ranges. Choose a larger split_width.")
        return {None if start is None else int(start): count for start, count in found}

    def _by_cursor(self, part: _Part) -> Iterator[_Part]:
        if not (name := self._input.cursor_column):
            yield part
            return
        key = part.entry.column(name)[0]
        nulls = replace(part.narrowed(f"{name} is null", "0", key.is_(None)), null_cursor=True)
        if self._scope.splits is not None or part.entry.has_rows(*nulls.conditions):
            yield nulls
        yield replace(part, conditions=(*part.conditions, key.is_not(None)), order=f"{part.order} 1")

    def _tables(self, part: _Part, start: pa.Array | None) -> resume.Tables:
        entry, name = part.entry, self._input.cursor_column
        if not name or part.null_cursor:
            order = entry.tie_breakers if name else entry.key if entry.relation.is_plain else []
            for table in entry.database.tables(entry.relation.rows(*part.conditions, order=order)):
                # Stored checksums include this column.
                yield table.append_column(CURSOR, pa.repeat(True, len(table))) if name else table
            return
        cursor, wanted = entry.column(name)[0], [entry.column(each) for each in (name, *self._row_key(part))]
        conditions = [*part.conditions, *([] if start is None else [cursor >= bound(python_value(start))])]
        # `select` may lack the cursor and the key, or give their names to other columns.
        extras = [each[0] for each in wanted] if entry.relation.select else []
        first = sa.literal_column(f"{EXTRA}0") if extras else cursor
        order = [first, *(each for each in entry.tie_breakers if not each.compare(cursor))]
        for table in entry.database.tables(entry.relation.rows(*conditions, order=order, extras=extras)):
            cells = table.num_columns - 1 - len(extras)
            own = table.select(range(cells, cells + len(extras)) if extras else [each[2] for each in wanted])
            table = _with_cursor(table.select([*range(cells), table.num_columns - 1]), own)
            if start is not None and pa.types.is_timestamp(start.type):  # Some drivers cut a bound time's fraction.
                table = table.filter(pc.greater_equal(table[CURSOR], start[0]).fill_null(True))
            yield table

    def _row_key(self, part: _Part) -> list[str]:
        """The key's columns, if the cursor can spare us from reading every row."""
        input = self._input
        by_cursor = input.cursor_column and not part.null_cursor and not input.skip and input.limit is None
        return part.entry.key_names if by_cursor and part.entry.relation.is_plain else []

    def _index(self, part: _Part) -> resume.Tables:
        entry = part.entry
        cursor, *key = (entry.column(each)[0] for each in (str(self._input.cursor_column), *self._row_key(part)))
        order = [cursor, *(each for each in key if not each.compare(cursor))]
        statement = entry.relation.of(*labelled([cursor, *key])).where(*part.conditions).order_by(*order)
        for table in entry.database.tables(statement):
            yield _with_cursor(table.select([UNFIT]), table.drop_columns(UNFIT))


def _with_cursor(table: pa.Table, own: pa.Table) -> pa.Table:
    """`own` has the cursor's column, and then any of the key."""
    table = table.append_column(CURSOR, own.column(0))
    return table.append_column(ROW_KEY, [row_hashes(own.remove_column(0))]) if own.num_columns > 1 else table


def _absent_file(server: Server) -> Path | None:
    url = server.url
    if not isinstance(server.vendor, Sqlite) or url.database in (None, "", ":memory:") or "uri" in url.query:
        return None
    path = Path(url.database or "").expanduser()
    return None if path.is_file() else path.absolute()
