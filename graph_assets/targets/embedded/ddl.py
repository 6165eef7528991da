"""Creates, alters and drops the table of each label."""

from dataclasses import replace

from duckdb import DuckDBPyConnection

from graph_assets.plan.schema import Cardinality, Kind, Label
from graph_assets.tables.elements import ALIAS, END_COLUMNS, KEY, LINE, ORIGIN
from graph_assets.targets.embedded.catalog import OWN_TYPES, Catalog, Table, sql_type


def fit_table(connection: DuckDBPyConnection, catalog: Catalog, label: Label) -> Table:
    """The label's table, made or altered to hold it."""
    slot = Catalog.slot(label)
    if slot not in catalog.tables:
        own = [KEY, *([ALIAS] if label.kind is Kind.VERTEX else END_COLUMNS), ORIGIN, LINE]
        table = catalog.tables[slot] = Table(f"t{catalog.made}", label)
        catalog.made += 1
        types = {name: OWN_TYPES[name] for name in own} | {name: sql_type(of) for name, of in label.types.items()}
        columns = ", ".join(f"{table.column(name)} {of}" for name, of in types.items())
        connection.execute(f"CREATE TABLE store.{table.name} (seq BIGINT, {columns})")
    table = catalog.tables[slot]
    if table.label != label:
        _alter(connection, table, label)
    return table


def _alter(connection: DuckDBPyConnection, table: Table, label: Label) -> None:
    before = table.label.types
    widens = {
        name for name, of in label.types.items() if of.cardinality is Cardinality.SET and before.get(name) == of.element
    }
    retyped = {name for name, of in label.types.items() if sql_type(before.get(name, of)) != sql_type(of)} - widens
    # Stored properties keep their places, for those name the columns.
    properties = {each.name: each for each in (*table.label.properties, *label.properties)}
    table.label = replace(label, properties=tuple(properties.values()))
    for name, of in label.types.items():
        column = table.column(name)
        if name not in before:
            connection.execute(f"ALTER TABLE store.{table.name} ADD COLUMN {column} {sql_type(of)}")
        elif name in retyped:
            connection.execute(f"ALTER TABLE store.{table.name} ALTER {column} TYPE {sql_type(of)} USING NULL")
        elif of.many and not before[name].many:
            widened = f"CASE WHEN {column} IS NOT NULL THEN [{column}] END"
            connection.execute(f"ALTER TABLE store.{table.name} ALTER {column} TYPE {sql_type(of)} USING {widened}")


def drop_table(connection: DuckDBPyConnection, catalog: Catalog, slot: str) -> None:
    connection.execute(f"DROP TABLE store.{catalog.tables.pop(slot).name}")
