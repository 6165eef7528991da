"""Batches: the typed elements that a chunk's rows ask for, before the graph has been consulted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from graph_assets.plan.schema import Label
from graph_assets.tables.elements import KEY, as_array
from graph_assets.tables.ledger import Cause, FailureStage

ROW = "~row"  # The row's index in its chunk.
MAPPING = "~mapping"  # The mapping's index among those that share the chunk.
ELEMENT = "~element"  # Which item of an unfolded row, or WHOLE_ROW.
OPERATION = "~operation"
WHOLE_ROW = -1

PLACE = [pa.field(ROW, pa.int64()), pa.field(MAPPING, pa.int16()), pa.field(ELEMENT, pa.int32())]
PLACE_NAMES = [each.name for each in PLACE]
FAILURES = pa.schema([*PLACE, *((name, pa.string()) for name in ("stage", "cause", "column", "reason"))])


@dataclass(frozen=True)
class Lookup:
    """What an endpoint's column holds. Its label column is null where any graph-wide label will do."""

    by: str = KEY  # KEY, ALIAS or a property. The value is spelled like a key.
    column: str = ""  # The input columns behind it, for messages.
    among: tuple[str, ...] = ()  # As `Endpoint.among`.


@dataclass(frozen=True)
class Batch:
    """One mapping's elements of one label, in row order."""

    label: Label
    mapping: int
    table: pa.Table  # PLACE, OPERATION and the label's columns. KEY is null where a row has none.
    ends: tuple[Lookup, ...] = ()
    writes: frozenset[str] = frozenset()  # The properties that the mapping feeds. The others are null.

    def keep(self, rows: np.ndarray) -> "Batch":
        return self if rows.all() else replace(self, table=self.table.filter(rows))


def numpy_column(table: pa.Table, name: str) -> np.ndarray:
    return as_array(table[name]).to_numpy()


def places(rows: np.ndarray, mapping: int, elements: np.ndarray | None = None) -> pa.Table:
    elements = np.full(len(rows), WHOLE_ROW, np.int32) if elements is None else elements
    return pa.table([rows, np.full(len(rows), mapping, np.int16), elements], schema=pa.schema(PLACE))


def failures(
    where: pa.Table, stage: FailureStage, cause: Cause, column: str | None, reasons: str | Sequence[str] | pa.Array
) -> pa.Table:
    """The FAILURES of the elements whose PLACE is in `where`."""

    def repeated(text: str | None) -> pa.Array:
        return pa.repeat(pa.scalar(text, pa.string()), len(where))

    texts = repeated(reasons) if isinstance(reasons, str) else pa.array(reasons, pa.string())
    columns = [*where.select(PLACE_NAMES).columns, repeated(stage), repeated(cause), repeated(column), texts]
    return pa.table(columns, schema=FAILURES)


def all_failures(tables: Sequence[pa.Table]) -> pa.Table:
    return pa.concat_tables([FAILURES.empty_table(), *tables])
