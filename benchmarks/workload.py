"""The generated data, and the fingerprint that tells whether a graph holds exactly that."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from pathlib import Path

import duckdb
import pyarrow as pa

EDGES_PER_VERTEX = 5
COLUMNS = {
    "vertices": {"id": "VARCHAR", "age": "INTEGER", "score": "DOUBLE", "joined": "DATE", "name": "VARCHAR"},
    "edges": {"source": "VARCHAR", "target": "VARCHAR", "weight": "DOUBLE", "since": "DATE"},
}
_SCATTER = 2_654_435_761  # A prime, so multiplying by it permutes any smaller range.

Fingerprint = tuple[int, int]  # The number of rows, and the sum of their hashes.


class Form(StrEnum):
    CSV = "csv"
    GZIP = "csv.gz"
    JSON_LINES = "jsonl"
    NESTED = "nested.jsonl"  # Edges only: a line for each source, with a list of its edges.
    SPOILED = "spoiled.csv"  # After every hundredth row comes one with a bad number.


@dataclass(frozen=True)
class Workload:
    folder: Path
    vertices: int

    def __str__(self) -> str:
        return f"{self.vertices:,} vertices, {self.vertices * EDGES_PER_VERTEX:,} edges"

    def file(self, part: str, form: Form = Form.CSV) -> Path:
        """`part` is "vertices" or "edges". The file is generated on first use."""
        path = self.folder / f"{part}-{self.vertices}.{form}"
        if not path.exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            draft = path.with_name(f"draft-{path.name}")
            options = "FORMAT json" if form.endswith("jsonl") else "FORMAT csv, HEADER"
            rows = self._rows(part, form is Form.SPOILED)
            if form is Form.NESTED:
                edge = "{'target': target, 'weight': weight, 'since': since}"
                rows = f"SELECT source, list({edge}) AS edges FROM ({rows}) GROUP BY source ORDER BY hash(source)"
            with duckdb.connect() as database:
                database.execute(f"COPY ({rows}) TO ? ({options})", [str(draft)])
            draft.replace(path)
        return path

    def cut(self, part: str, folder: Path, count: int) -> list[Path]:
        """The part's CSV file as `count` files of about one size."""
        folder.mkdir()
        size, paths = self.file(part).stat().st_size // count, [folder / f"{number}.csv" for number in range(count)]
        with self.file(part).open("rb") as file:
            header = file.readline()
            for path in paths:
                path.write_bytes(header + file.read(-1 if path == paths[-1] else size) + file.readline())
        return paths

    def warm(self) -> None:
        """Read its files, so that nobody is timed waiting for the disk."""
        for path in self.folder.glob(f"*-{self.vertices}.*"):
            with path.open("rb") as file:
                while file.read(1 << 20):
                    pass

    @cache  # noqa: B019
    def expected(self, part: str) -> Fingerprint:
        with duckdb.connect() as database:
            return _summed(database, part, f"({self._rows(part)})")

    def _rows(self, part: str, spoiled: bool = False) -> str:
        vertices = self.vertices
        count = vertices * (EDGES_PER_VERTEX if part == "edges" else 1)
        if spoiled:
            numbers = f"SELECT range - range // 101 AS n, range % 101 = 100 AS bad FROM range({count + count // 100})"
        else:
            numbers = f"SELECT range AS n, false AS bad FROM range({count})"
        scattered = f"(SELECT (n::HUGEINT * {_SCATTER} % {count})::BIGINT AS n, bad FROM ({numbers}))"
        number = "(hash(n) % 1000000) / 100"
        number = f"if(bad, 'n/a', ({number})::VARCHAR)" if spoiled else number
        date = "DATE '2000-01-01' + (hash(n + 1) % 9000)::INTEGER"
        if part == "vertices":
            name = "'Name ' || substr(md5(n::VARCHAR), 1, 12)"
            values = ["'p' || n", "(18 + n % 70)::INTEGER", number, date, name]
        else:  # A vertex's edges lead to different fifths of the range, so no two edges have the same ends.
            step = vertices // EDGES_PER_VERTEX
            target = f"((hash(n % {vertices}) % {vertices})::BIGINT + n // {vertices} * {step}) % {vertices}"
            values = [f"'p' || n % {vertices}", f"'p' || {target}", number, date]
        named = (f'{value} AS "{name}"' for value, name in zip(values, COLUMNS[part], strict=True))
        return f"SELECT {', '.join(named)} FROM {scattered}"


def fingerprint(part: str, tables: Iterable[pa.Table]) -> Fingerprint:
    """Of tables with the part's columns in order, whatever their names and however they type them."""
    count = total = 0
    with duckdb.connect() as database:
        for table in filter(len, tables):
            columns = (each.cast(pa.date32()) if pa.types.is_temporal(each.type) else each for each in table.columns)
            database.register("elements", pa.table(list(columns), names=list(COLUMNS[part])))
            rows, hashes = _summed(database, part, "elements")
            count, total = count + rows, total + hashes
    return count, total


def _summed(database: duckdb.DuckDBPyConnection, part: str, relation: str) -> Fingerprint:
    values = (
        f'left("{name}"::VARCHAR, 10)' if of == "DATE" else f'"{name}"::{of}' for name, of in COLUMNS[part].items()
    )
    [(count, total)] = database.sql(f"SELECT count(*), sum(hash({', '.join(values)})) FROM {relation}").fetchall()
    return count, total
