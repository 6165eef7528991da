"""What the embedded graph knows of its own tables. This is part of the stored format."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import orjson
import pyarrow as pa
import pyarrow.compute as pc
from duckdb import CatalogException, DuckDBPyConnection

from graph_assets import formats
from graph_assets.plan.schema import Label, Scalar, Schema, Type
from graph_assets.tables.elements import ALIAS, KEY, LINE, ORIGIN, SOURCE, SOURCE_LABEL, TARGET, TARGET_LABEL

_SQL_TYPES = {
    Scalar.TEXT: "VARCHAR",
    Scalar.BOOLEAN: "BOOLEAN",
    Scalar.INT8: "TINYINT",
    Scalar.INT32: "INTEGER",
    Scalar.INT64: "BIGINT",
    Scalar.UINT32: "UINTEGER",
    Scalar.UINT64: "UBIGINT",
    Scalar.FLOAT: "FLOAT",
    Scalar.DOUBLE: "DOUBLE",
    Scalar.DECIMAL: "VARCHAR",
    Scalar.UUID: "VARCHAR",
    Scalar.INSTANT: "TIMESTAMPTZ",
    Scalar.DATETIME: "TIMESTAMP",
    Scalar.DATE: "DATE",
    Scalar.BLOB: "BLOB",
    Scalar.POINT: "STRUCT(latitude DOUBLE, longitude DOUBLE)",
}
_MOST_EXCESS = 64 << 20
_VECTOR_ROWS = 2048
_HUGE_CELL, _WIDTH_WITH_HUGE_CELLS = 4 << 20, 100_000
END_LABELS = (SOURCE_LABEL, TARGET_LABEL)  # Stored as numbers: a repeated text would cost a third of an edge's time.
OWN_TYPES = {
    **dict.fromkeys((KEY, SOURCE, TARGET), "VARCHAR"),
    **dict.fromkeys(END_LABELS, "INTEGER"),
    **dict.fromkeys((ORIGIN, LINE), "BIGINT"),
    ALIAS: "UBIGINT",
}


def sql_type(of: Type) -> str:
    return _SQL_TYPES[of.scalar] + ("[]" if of.many else "")


@dataclass
class Table:
    """A label's rows. Writes only append; `seq` numbers them, and the last row of an identity is the element."""

    name: str
    label: Label
    written: int = 0  # The next `seq`.
    distinct: int = 0  # No two rows below this `seq` share an identity.
    width: int = 0  # Bytes per row, by which a scan sizes its tables.
    excess: int = 0  # Bytes that puts have had beyond that, since it was last raised.

    @property
    def dirty(self) -> bool:
        return self.distinct < self.written

    def note_size(self, puts: pa.Table) -> None:
        """A few large rows among many small ones do not raise `width`, which would slow every later scan."""
        if (own := puts.nbytes // len(puts)) > self.width:
            self.excess += (own - self.width) * len(puts)
            if self.excess > _MOST_EXCESS or self.written <= 10 * len(puts):
                self.width, self.excess = own, 0
        texts = (each for each in puts.columns if each.type in (pa.string(), pa.binary()) and each.nbytes > _HUGE_CELL)
        if any((pc.max(pc.binary_length(each)).as_py() or 0) > _HUGE_CELL for each in texts):
            self.width = max(self.width, _WIDTH_WITH_HUGE_CELLS)  # A mean would hide them from `least_megabytes`.

    @property
    def least_megabytes(self) -> int:
        """The memory limit under which DuckDB can still write or scan it. It holds 2,048 whole rows at once."""
        rows = min(self.written, _VECTOR_ROWS) * self.width + self.excess
        return int(2.5 * rows / 10**6) + 2 * len(self.label.properties)

    def column(self, name: str) -> str:
        """Properties are numbered, for DuckDB ignores letter case, and so that no user's text reaches our SQL."""
        return name[1:] if name in OWN_TYPES else f"p{list(self.label.types).index(name)}"

    def columns(self, names: Iterable[str]) -> str:
        return ", ".join(map(self.column, names))

    def matching(self, names: Iterable[str]) -> str:
        """The condition that `stored` and `given` agree in these columns."""
        return " AND ".join(f"stored.{column} = given.{column}" for column in map(self.column, names))

    def equal(self, names: Iterable[str]) -> str:
        """The condition that these columns equal as many parameters."""
        return " AND ".join(f"{self.column(name)} = ?" for name in names) or "true"

    def has(self, name: str) -> bool:
        return name in OWN_TYPES or name in self.label.types


@dataclass
class Catalog:
    """The schema, and the DuckDB table of each label."""

    schema: Schema = field(default_factory=Schema)
    tables: dict[str, Table] = field(default_factory=dict)  # By `slot`.
    made: int = 0  # Tables ever made, which names the next one.
    ends: list[str] = field(default_factory=list)  # The labels that END_LABELS number.

    @staticmethod
    def slot(label: Label) -> str:
        return f"{label.kind}:{label.name}"

    def encoded(self, rows: pa.Table) -> pa.Table:
        """The rows with their endpoints' labels as numbers."""
        for name in set(END_LABELS) & set(rows.column_names):
            codes = pc.index_in(rows[name], pa.array(self.ends, pa.string()))
            if codes.null_count > rows[name].null_count:
                self.ends += [each for each in rows[name].unique().drop_null().to_pylist() if each not in self.ends]
                codes = pc.index_in(rows[name], pa.array(self.ends, pa.string()))
            rows = rows.set_column(rows.column_names.index(name), name, codes)
        return rows

    def decoded(self, rows: pa.Table) -> pa.Table:
        for name in set(END_LABELS) & set(rows.column_names):
            rows = rows.set_column(rows.column_names.index(name), name, pa.array(self.ends, "string").take(rows[name]))
        return rows

    @classmethod
    def read(cls, connection: DuckDBPyConnection) -> "Catalog":
        try:
            rows = connection.execute("SELECT format, body FROM store.catalog").fetchall()
        except CatalogException:
            connection.execute(
                "BEGIN; CREATE SCHEMA store; CREATE SCHEMA vertex; CREATE SCHEMA edge;"
                "CREATE TABLE store.catalog (format INTEGER, body VARCHAR); COMMIT"
            )
            rows = []
        if not rows:
            return cls()
        [(version, body)] = rows
        formats.check_version(version, "this graph")
        catalog = formats.from_json(cls, body)
        if version > 1:  # Format 1 has the counters in the body.
            [(text,)] = connection.execute("FROM store.counters").fetchall()
            counters = orjson.loads(text)
            for table in catalog.tables.values():
                table.written, table.distinct, table.width, table.excess = counters[table.name]
        return catalog

    @property
    def definitions(self) -> object:
        """Everything but the tables' counters. It is compared with its last value, to skip a needless save."""
        return self.schema, [(each.name, each.label) for each in self.tables.values()], self.made, list(self.ends)

    def save(self, connection: DuckDBPyConnection, *, definitions: bool) -> None:
        """The counters change with every commit. They are stored apart, so that a commit need not store all labels."""
        if definitions:
            row = [formats.VERSION, formats.to_json(self)]
            connection.execute("CREATE TABLE IF NOT EXISTS store.counters AS SELECT '' AS body")
            connection.execute("DELETE FROM store.catalog; INSERT INTO store.catalog VALUES (?, ?)", row)
        counters = orjson.dumps(
            {each.name: [each.written, each.distinct, each.width, each.excess] for each in self.tables.values()}
        )
        connection.execute("UPDATE store.counters SET body = ?", [counters.decode()])
