"""The SQL source. A split is a table or a query, narrowed by a time window, a key range and a null cursor."""

import operator
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from graph_assets.errors import ConfigError, LoadError, Problem
from graph_assets.plan.inputs.sql import SqlInput
from graph_assets.plan.mapping import Columns, NestedColumns
from graph_assets.plan.schema import Scalar
from graph_assets.sources.base import Scope, Source, Split
from graph_assets.sources.files.column_types import exact_type_of
from graph_assets.sources.sql.catalog import Entry, named_forms
from graph_assets.sources.sql.database import Database, Server, servers_of
from graph_assets.sources.sql.statements import EXTRA, Clause, bound, python_value, within
from graph_assets.sources.sql.vendors import Sqlite
from graph_assets.sources.typed import resume
from graph_assets.sources.typed.forms import batches
from graph_assets.sources.typed.resume import CURSOR
from graph_assets.sources.typed.texts import parse
from graph_assets.tables.chunk import Chunk, Position

MAX_RANGES = 10_000
_WHOLE = (Scalar.INT32, Scalar.INT64, Scalar.UINT32, Scalar.UINT64, Scalar.DECIMAL)
_DAYS = (pa.date32(), pa.list_(pa.date32()))
_RANGE_START = re.compile(r" (-?\d+)\.\.-?\d+]")


@dataclass(frozen=True)
class _Part:
    entry: Entry
    name: str
    conditions: tuple[Clause, ...] = ()
    size: int | None = None
    null_cursor: bool = False

    def narrowed(self, words: str, *conditions: Clause, size: int | None = None) -> "_Part":
        return _Part(self.entry, f"{self.name}[{words}]", (*self.conditions, *conditions), size)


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
        return [Split(each.name, each.size) for each in self._parts.values()]

    def columns(self) -> Columns | None:
        if not self._entries:
            return None
        forms = self._entries[0].columns
        days = {name: exact_type_of(form.arrow) for name, form in forms.items() if form.arrow in _DAYS}
        return NestedColumns({name: form.type for name, form in forms.items()}, days)

    def read(self, split: Split, position: Position | None, rows: int) -> Iterator[Chunk]:
        part = self._parts[split.name]
        return resume.read(partial(self._tables, part), position, rows, self._input, self._input.cursor_column or "")

    def parse(self, texts: Sequence[bytes], layout: str) -> Chunk:
        return parse(texts, layout)

    @cached_property
    def _entries(self) -> list[Entry]:
        input = self._input
        database = Database(input)
        tables = [Entry(database, input, name) for name in input.tables]
        return tables + [Entry(database, input, f"query {n}", sql) for n, sql in enumerate(input.queries, 1)]

    @cached_property
    def _parts(self) -> dict[str, _Part]:
        parts = [_Part(each, each.name) for each in self._entries]
        for divide in (self._by_window, self._by_range, self._by_cursor):
            parts = [piece for each in parts for piece in divide(each)]
        return {each.name: each for each in parts if self._scope.splits is None or each.name in self._scope.splits}

    def _by_window(self, part: _Part) -> Iterator[_Part]:
        if not self._scope.windows:
            yield part
            return
        if not (name := self._input.time_column):
            raise ConfigError(*self.problems())
        key, form, _ = part.entry.column(name)
        for window in self._scope.windows:
            if (conditions := within(key, form, window, part.entry.database.dialect.name)) is None:
                raise LoadError(f"{part.name}: the time column {name!r} holds {form.type}, not dates or times")
            yield part.narrowed("..".join(each.isoformat(timespec="minutes") for each in window), *conditions)

    def _by_range(self, part: _Part) -> Iterator[_Part]:
        name, width = self._input.split_column, self._input.split_width
        if not (name and width):
            yield part
            return
        key, form, _ = part.entry.column(name)
        signed = pa.types.is_signed_integer(form.arrow)
        sizes = self._range_sizes(part, name, width)
        if None in sizes:
            yield part.narrowed(f"{name} is null", key.is_(None), size=sizes[None])
        for start in sorted(each for each in sizes if each is not None):
            # Not every driver takes a number beyond 64 bits, and a column that ends there needs none.
            ends = [(operator.ge, start), (operator.lt, start + width)]
            limits = [compare(key, bound(end)) for compare, end in ends if not signed or -(2**63) <= end < 2**63]
            yield part.narrowed(f"{name} {start}..{start + width - 1}", *limits, size=sizes[start])

    def _range_sizes(self, part: _Part, name: str, width: int) -> dict[int | None, int | None]:
        if self._scope.splits is not None:  # A shard has been told its ranges, and need not count the table again.
            starts = [int(each) for split in self._scope.splits for each in _RANGE_START.findall(split)]
            return dict.fromkeys([None, *starts])
        key, form, _ = part.entry.column(name)
        if part.entry.has_rows(key.is_not(None)) and not (form.type and form.type.scalar in _WHOLE):
            raise LoadError(f"{part.name}: the split column {name!r} holds {form.type}, not whole numbers")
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
        nulls = replace(part.narrowed(f"{name} is null", key.is_(None)), null_cursor=True)
        if self._scope.splits is not None or part.entry.has_rows(*nulls.conditions):
            yield nulls
        yield replace(part, conditions=(*part.conditions, key.is_not(None)))

    def _tables(self, part: _Part, start: pa.Array | None) -> resume.Tables:
        entry, name = part.entry, self._input.cursor_column
        if not name or part.null_cursor:
            order = entry.tie_breakers if name else entry.key if entry.relation.is_plain else []
            for table in self._fetched(entry, entry.relation.rows(*part.conditions, order=order)):
                # Rows without a cursor value count as sharing one, so that they may come and go.
                yield table.append_column(CURSOR, pa.repeat(True, len(table))) if name else table
            return
        key, _, place = entry.column(name)
        conditions = [*part.conditions, *([] if start is None else [key >= bound(python_value(start))])]
        extra = key if entry.relation.select else None
        first = key if extra is None else sa.literal_column(EXTRA)  # The column's name may be another's alias there.
        order = [first, *(each for each in entry.tie_breakers if not each.compare(key))]
        for table in self._fetched(entry, entry.relation.rows(*conditions, order=order, extra=extra)):
            at = place if extra is None else table.num_columns - 2
            cursors = table.column(at)
            table = (table if extra is None else table.remove_column(at)).append_column(CURSOR, cursors)
            if start is not None and pa.types.is_timestamp(cursors.type):  # Some drivers cut a bound time's fraction.
                table = table.filter(pc.greater_equal(cursors, start[0]).fill_null(True))
            yield table

    def _fetched(self, entry: Entry, statement: sa.Executable) -> resume.Tables:
        with entry.database.run(statement) as result:
            yield from batches(result.fetch, named_forms(result, self._input))


def _absent_file(server: Server) -> Path | None:
    url = server.url
    if not isinstance(server.vendor, Sqlite) or url.database in (None, "", ":memory:") or "uri" in url.query:
        return None
    path = Path(url.database or "").expanduser()
    return None if path.is_file() else path.absolute()
