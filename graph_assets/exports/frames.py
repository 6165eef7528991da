"""A label as a table for other programs: for Parquet files and pandas."""

from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from graph_assets.errors import ConfigError, Problem, did_you_mean
from graph_assets.exports.text import in_order
from graph_assets.plan.schema import Kind, Label
from graph_assets.tables.elements import (
    ALIAS,
    END_COLUMNS,
    KEY,
    arrow_schema,
    as_array,
    conform,
    numeric_arrow_type,
)
from graph_assets.targets import target_at
from graph_assets.targets.base import Target

if TYPE_CHECKING:
    import pandas as pd


def read_label(label: str, target: str | Path | Target, *, kind: str | None = None) -> "pd.DataFrame":
    """All the vertices or edges of a label, with a column per property.

    Vertices have a `~key` column, which `~source` and `~target` of edges refer to. Columns are backed by Arrow, so
    large integers stay exact beside nulls.

    Args:
        label: The label's name.
        target: A server's URL or an embedded graph's folder.
        kind: "vertex" or "edge". Needed only where one of each has this name.

    Example:
        >>> ports = read_label("port", "graphs/harbours")
        >>> routes = read_label("route", "graphs/harbours").merge(ports, left_on="~source", right_on="~key")
    """
    import pandas as pd

    target = target if isinstance(target, Target) else target_at(str(target))
    with target.open(create=False) as graph:
        labels = [each for each in graph.schema().labels if kind in (None, each.kind)]
        named = [each for each in labels if each.name == label]
        if not named:
            message = f"there is no {f'{kind} ' if kind else ''}label {label!r}"
            raise ConfigError(Problem(target.name, message, did_you_mean(label, [each.name for each in labels])))
        if len(named) > 1:
            fix = 'Pass kind="vertex" or kind="edge".'
            raise ConfigError(Problem(target.name, f"{label!r} names both a vertex and an edge label", fix))
        tables = [readable(table, named[0]) for table in graph.scan(named[0])]
    return pa.concat_tables([table_schema(named[0]).empty_table(), *tables]).to_pandas(types_mapper=pd.ArrowDtype)


def table_schema(label: Label) -> pa.Schema:
    if label.kind is Kind.VERTEX:
        own = [KEY, ALIAS] if label.graph_wide else [KEY]
    else:
        own = [*END_COLUMNS, KEY] if label.id_type else list(END_COLUMNS)
    properties = [pa.field(each.name, numeric_arrow_type(each.type)) for each in label.properties]
    return pa.schema([*map(arrow_schema(label).field, own), *properties])


def readable(table: pa.Table, label: Label) -> pa.Table:
    """Stored elements in `table_schema`, with sets sorted."""
    columns = {name: table[name] for name in table.column_names}
    columns |= {each.name: in_order(as_array(table[each.name]), each.type) for each in label.properties}
    return conform(pa.table(columns), table_schema(label))
