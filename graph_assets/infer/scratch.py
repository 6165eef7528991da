"""The text of every cell, in a scratch database on disk, for questions about whole columns."""

import math
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from graph_assets.errors import LoadError
from graph_assets.infer.model import End, Only, Table

_SETTINGS: dict = {"autoinstall_known_extensions": False, "memory_limit": "1GB", "preserve_insertion_order": False}


@contextmanager
def temporary_scratch() -> Iterator["Scratch"]:
    try:
        with tempfile.TemporaryDirectory() as folder, duckdb.connect(Path(folder, "cells"), config=_SETTINGS) as db:
            yield Scratch(db)
    except (duckdb.IOException, duckdb.OutOfMemoryException) as error:
        raise LoadError(f"the scratch copy of the data failed (set TMPDIR to move it): {error}") from error


class Scratch:
    """The scratch database. Its tables and columns are numbered, so that no user's name reaches SQL."""

    def __init__(self, db: duckdb.DuckDBPyConnection) -> None:
        self._db = db
        self._tables: dict[Table, tuple[str, dict[str, str]]] = {}
        self._deferred: dict[Table, Callable[[], object]] = {}
        self._answers: dict[tuple[str, str], Any] = {}

    def defer(self, table: Table, fill: Callable[[], object]) -> None:
        """`fill` adds the table's rows, if anything is ever asked about them."""
        self._deferred[table] = fill

    def add(self, table: Table, texts: dict[str, pa.Array]) -> None:
        if texts:
            rows = pa.table({self._column(table, name): column for name, column in texts.items()})
            self._db.register("rows", rows).execute(f"INSERT INTO {self._table(table)} BY NAME FROM rows")

    def blank(self, table: Table, column: str, texts: Sequence[str]) -> None:
        name = self._column(table, column)
        self._db.execute(f"UPDATE {self._table(table)} SET {name} = NULL WHERE {name} IN ?", [list(texts)])

    def normalize(self, table: Table, column: str) -> None:
        """Drop the blanks and capitals that make no difference to a typed value."""
        name = self._column(table, column)
        self._db.execute(f"UPDATE {self._table(table)} SET {name} = lower(trim({name})) WHERE {name} ~ '.*[ A-Z].*'")

    def make_integral(self, table: Table, column: str) -> bool:
        """Write a column of doubles as integers, if they all are."""
        name, rows = self._column(table, column), self._table(table)
        number = f"try_cast({name} AS DOUBLE)"
        whole = f"coalesce(abs({number}) < 2 ** 53 AND {number} = floor({number}), false)"
        if found := self._db.execute(f"SELECT bool_and({whole}) FROM {rows} WHERE {name} NOTNULL").fetchall()[0][0]:
            self._db.execute(f"UPDATE {rows} SET {name} = {number}::BIGINT")
        return bool(found)

    def rename(self, table: Table, names: Mapping[str, str]) -> None:
        rows, columns = self._tables[table]
        self._tables[table] = rows, {names.get(name, name): own for name, own in columns.items()}

    def distinct(self, table: Table, columns: Sequence[str], only: Only = ()) -> int:
        """How many combinations of values there are, among the rows that have them all."""
        rows = self._rows(table, only, columns)
        return self._count(f"(SELECT DISTINCT {self._columns(table, columns)} FROM {rows})", only)

    def distinct_rows(self, table: Table) -> int:
        return self._count(f"(SELECT DISTINCT {self._columns(table, list(table.columns))} FROM {self._table(table)})")

    def filled(self, table: Table, columns: Sequence[str] = (), only: Only = ()) -> int:
        """How many rows have a value in all these columns."""
        return self._count(self._rows(table, only, columns), only)

    def equal(self, table: Table, one: str, other: str) -> int:
        """How many rows have the same value in both columns."""
        return self._count(f"{self._table(table)} WHERE {self._column(table, one)} = {self._column(table, other)}")

    def stray(self, table: Table, column: str) -> str | None:
        """In a column that mostly has numbers or dates: a value that is neither."""
        name = self._column(table, column)
        fits = f"try_cast(replace({name}, ',', '.') AS DOUBLE) NOTNULL OR try_cast({name} AS DATE) NOTNULL"
        query = f"SELECT avg(({fits})::INT), min({name}) FILTER (NOT ({fits})) FROM {self._rows(table, (), [column])}"
        [(share, example)] = self._ask(query)
        return example if share and share > 0.6 else None

    def holds(self, table: Table, column: str, text: str) -> bool:
        query = f"SELECT count(*) FROM {self._table(table)} WHERE contains({self._column(table, column)}, ?)"
        return bool(self._db.execute(query, [text]).fetchall()[0][0])

    def longest(self, table: Table, column: str) -> int:
        """In bytes."""
        return self._ask(f"SELECT max(strlen({self._column(table, column)})) FROM {self._table(table)}")[0][0] or 0

    def extremes(self, table: Table, column: str) -> tuple[float, float]:
        number = f"try_cast({self._column(table, column)} AS DOUBLE)"
        [(lowest, highest)] = self._ask(f"SELECT min({number}), max({number}) FROM {self._table(table)}")
        return lowest or 0, highest or 0

    def combinations(self, table: Table, columns: Sequence[str], most: int, only: Only = ()) -> list[tuple[str, ...]]:
        """Distinct and sorted, with "" for no value."""
        texts = ", ".join(f"coalesce({self._column(table, each)}, '')" for each in columns)
        return self._ask(f"SELECT DISTINCT {texts} FROM {self._rows(table, only)} ORDER BY ALL LIMIT {most}", only)

    def values(self, table: Table, column: str, most: int, only: Only = ()) -> list[str]:
        return [text for (text,) in self.combinations(table, [column], most, only)]

    def shared(self, table: Table, column: str, other: Table, key: str, only: Only = (), other_only: Only = ()) -> int:
        """How many of a column's distinct values are found in another column."""
        ours, theirs = self._selected(table, column, only), self._selected(other, key, other_only)
        return self._count(f"({ours} INTERSECT {theirs})", only, other_only)

    def chance(self, table: Table, column: str, other: Table, key: str) -> float:
        """How likely a number like those of the column is to be in the key by accident, judged by their neighbours."""
        ours, theirs = (f"(SELECT v::HUGEINT v FROM ({self._selected(*of)}))" for of in ((table, column), (other, key)))
        sample = [each for (each,) in self._ask(f"SELECT v FROM {theirs} ORDER BY hash(v) LIMIT 1000")]
        step = math.gcd(*(each - sample[0] for each in sample)) or 1  # Keys may count in tens.
        neighbours = f"(SELECT DISTINCT v, v + side * {step} w FROM {ours}, unnest([-1, 1]) AS sides(side))"
        [(nearby,)] = self._ask(f"SELECT avg((w IN {theirs})::INT) FROM {neighbours}")
        [(density,)] = self._ask(f"SELECT count(DISTINCT v) / ((max(v) - min(v)) / {step} + 1) FROM {theirs}")
        return max(nearby, density)

    def dangling(self, table: Table, ends: Sequence[End], only: Only) -> int:
        """How many rows have a value for each end, but one that is the key of no vertex, or of several."""
        tests, filters = [], [only]
        for end in ends:
            keys = (
                f"SELECT v, {end.labels.index(each.label)} AS label"
                f" FROM ({self._selected(each.table, end.by or each.key[0], each.only)})"
                for each in end.vertices
            )
            single = f"SELECT v FROM ({' UNION '.join(keys)}) GROUP BY v HAVING count(DISTINCT label) = 1"
            tests.append(f"{self._column(table, end.columns[0])} NOT IN ({single})")
            filters += [each.only for each in end.vertices]
        rows = self._rows(table, only, [end.columns[0] for end in ends])
        return self._count(f"{rows} WHERE {' OR '.join(tests)}", *filters)

    def _count(self, rows: str, *filters: Only) -> int:
        return self._ask(f"SELECT count(*) FROM {rows}", *filters)[0][0]

    def _ask(self, query: str, *filters: Only) -> list[Any]:
        parameters = [list(each.texts) for only in filters for each in only if each.texts]
        if (question := (query, repr(parameters))) not in self._answers:
            self._answers[question] = self._db.execute(query, parameters).fetchall()
        return self._answers[question]

    def _selected(self, table: Table, column: str, only: Only = ()) -> str:
        return f"SELECT {self._column(table, column)} v FROM {self._rows(table, only, [column])}"

    def _rows(self, table: Table, only: Only, filled: Sequence[str] = ()) -> str:
        given = [*filled, *(each.column for each in only if not each.texts)]
        tests = [f"{self._column(table, each)} NOTNULL" for each in given]
        tests += [f"coalesce({self._column(table, each.column)}, '') IN ?" for each in only if each.texts]
        return f"(FROM {self._table(table)} WHERE {' AND '.join(tests) or 'true'})"

    def _table(self, table: Table) -> str:
        if table not in self._tables:
            self._tables[table] = f"t{len(self._tables)}", {}
            self._db.execute(f"CREATE TABLE {self._tables[table][0]} (unused BOOLEAN)")
        if fill := self._deferred.pop(table, None):
            fill()
        return self._tables[table][0]

    def _column(self, table: Table, column: str) -> str:
        name = self._table(table)
        columns = self._tables[table][1]
        if column not in columns:
            columns[column] = f"c{len(columns)}"
            self._db.execute(f"ALTER TABLE {name} ADD COLUMN {columns[column]} VARCHAR")
        return columns[column]

    def _columns(self, table: Table, columns: Sequence[str]) -> str:
        return ", ".join(self._column(table, each) for each in columns)
