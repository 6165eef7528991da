"""A readable view of each label, for `graph-assets query`."""

import re
from collections.abc import Iterable

from duckdb import DuckDBPyConnection

from graph_assets.plan.schema import Kind, Label, Scalar, Type
from graph_assets.tables.elements import ALIAS, END_COLUMNS, KEY
from graph_assets.targets.embedded.catalog import END_LABELS, Catalog, Table

_MOST_DIGITS = 38  # Of DuckDB's DECIMAL.


def rebuild_views(connection: DuckDBPyConnection, catalog: Catalog) -> None:
    for kind in (Kind.VERTEX, Kind.EDGE):
        connection.execute(f"DROP SCHEMA {kind} CASCADE; CREATE SCHEMA {kind}")
        labels = catalog.schema.of_kind(kind)
        for label, name in zip(labels, _identifiers(each.name for each in labels), strict=True):
            table = catalog.tables[catalog.slot(label)]
            connection.execute(f"CREATE VIEW {kind}.{name} AS SELECT {_columns(table, label)} FROM store.{table.name}")


def may_read(sql: str, table: Table) -> bool:
    """Whether the SQL might read the table: it names the label, or a function that can compute a table's name."""
    name, sql = table.label.name.lower(), sql.lower()
    return (
        name in sql or not re.fullmatch(r"[~\w]+", name, re.ASCII) or bool(re.search(r"\b(store|query|json_exec)", sql))
    )


def _columns(table: Table, label: Label) -> str:
    """The table may still have the columns of properties that the label has lost."""
    own = [KEY, ALIAS] if label.graph_wide else [KEY]
    if label.kind is Kind.EDGE:
        own = [*END_COLUMNS, KEY] if label.id_type else list(END_COLUMNS)
    values = [_readable(table.column(each.name), each.type) for each in label.properties]
    # Properties are named first, so that they keep their names in a clash.
    names = _identifiers([*label.types, *(f"_{name[1:]}" for name in own)])
    pairs = [
        *zip((_own(table, name) for name in own), names[len(values) :], strict=True),
        *zip(values, names, strict=False),
    ]
    return ", ".join(f"{value} AS {name}" for value, name in pairs)


def _own(table: Table, name: str) -> str:
    if name in END_LABELS:
        return f"(SELECT (body->'ends')::VARCHAR[] FROM store.catalog)[{table.column(name)} + 1]"
    return table.column(name)


def _readable(column: str, of: Type) -> str:
    if of.scalar is Scalar.DECIMAL and of.precision and of.precision <= _MOST_DIGITS and not of.many:
        return f"{column}::DECIMAL({of.precision}, {of.scale})"
    return column


def _identifiers(names: Iterable[str]) -> list[str]:
    """Quoted, and numbered where DuckDB, which ignores letter case, would take two for the same."""
    taken: dict[str, str] = {}
    for name in names:
        candidate = name = name.replace("\0", "_") or "_"
        number = 1
        while candidate.lower() in taken:
            number += 1
            candidate = f"{name}_{number}"
        taken[candidate.lower()] = candidate
    return ['"' + name.replace('"', '""') + '"' for name in taken.values()]
