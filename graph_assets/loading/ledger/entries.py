"""Reading and writing ledger elements."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pyarrow as pa

from graph_assets.plan.schema import Label
from graph_assets.tables.elements import KEY, arrow_schema, conform
from graph_assets.targets.base import Change, Graph


def read_entries(graph: Graph, label: Label, **where: str) -> pa.Table:
    fields = arrow_schema(label)
    return pa.concat_tables([fields.empty_table(), *(conform(table, fields) for table in graph.scan(label, where))])


def put_entries(label: Label, entries: Sequence[Mapping[str, Any]]) -> Change:
    return Change(label, pa.Table.from_pylist(list(entries), arrow_schema(label)))


def delete_entries(label: Label, keys: Iterable[str] | pa.ChunkedArray) -> Change:
    return Change(
        label, deletes=pa.table({KEY: keys if isinstance(keys, pa.ChunkedArray) else pa.array(keys, "string")})
    )
