"""Labels and elements for tests of the Graph interface."""

import pyarrow as pa

from graph_assets.plan.schema import TEXT, Cardinality, Kind, Label, Property, Scalar, Type
from graph_assets.tables import keys
from graph_assets.tables.elements import AT, END_COLUMNS, KEY, arrow_schema, conform, identity
from graph_assets.tables.ledger import REJECTS
from graph_assets.targets.base import Change

NUMBER = Type(Scalar.INT64)
NAME = Property("name", TEXT, required=True)
PORT = Label(Kind.VERTEX, "port", (NAME, Property("docks", NUMBER), Property("motto", TEXT)), key=("name",))
ROUTE = Label(Kind.EDGE, "route", (Property("miles", NUMBER),), source="port", target="port", by_endpoints=True)


def elements(label, *rows):
    """Whole elements. A row without a KEY gets that of its key properties."""
    table = pa.Table.from_pylist(list(rows), arrow_schema(label))
    if table[KEY].null_count:
        texts = keys.encode([table[name] for name in label.key]) if label.key else pa.repeat("", len(table))
        table = table.set_column(0, KEY, texts)
    return table


def ports(*names, **properties):
    return elements(PORT, *({"name": name, **properties} for name in names))


def between(source, target, labels=("port", "port")):
    return dict(zip(END_COLUMNS, (labels[0], source, labels[1], target), strict=True))


def put(label, table, **options):
    """A Change whose row i is blamed on line i."""
    lines = range(len(table))
    input_rows = conform(pa.table({KEY: [f"{label.name} {i}" for i in lines], "line": lines}), arrow_schema(REJECTS))
    return Change(label, table, input_rows=input_rows.append_column(AT, pa.array(lines, pa.int64())), **options)


def rows(label, *tables):
    """As dictionaries in a fixed order, with sets sorted and times as numbers."""
    fields = arrow_schema(label)
    table = pa.concat_tables([conform(each, fields) for each in tables] or [fields.empty_table()])
    for name, of in label.types.items():
        if of.scalar in (Scalar.INSTANT, Scalar.DATETIME):
            numbers = table[name].cast(pa.list_(pa.int64()) if of.many else pa.int64())
            table = table.set_column(table.column_names.index(name), name, numbers)
    found = table.to_pylist()
    for name, of in label.types.items():
        for row in found:
            if of.cardinality is Cardinality.SET and row[name]:
                row[name].sort(key=repr)
    return sorted(found, key=lambda row: [row[name] for name in identity(label)])


def stored(graph, label, where=None):
    return rows(label, *graph.scan(label, where))


def answers(graph, label, wanted, columns=()):
    """`find`, as sorted tuples that start with AT."""
    found = graph.find(label, pa.table(wanted), columns)
    assert found.column_names == [AT, *columns]
    return sorted(tuple(row.values()) for row in found.to_pylist())
