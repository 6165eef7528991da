"""Which of a chunk's rows are meant for a mapping."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.plan.binding import Column
from graph_assets.plan.mapping import RowFilter
from graph_assets.plan.value_format import ValueFormat
from graph_assets.tables.elements import mask
from graph_assets.transform.cells import evaluate
from graph_assets.transform.values import as_text
from graph_assets.transform.values.cells import trimmed
from graph_assets.transform.values.faults import quoted


def filter_rows(only: RowFilter, cells: pa.Table, value_format: ValueFormat) -> tuple[np.ndarray, dict[int, str]]:
    """The rows to take, and the faults of those that no mapping takes. The rest are skipped."""
    texts = trimmed(as_text(evaluate(Column(only.column), cells, value_format), value_format)).fill_null("")

    def among(values: tuple[str, ...]) -> np.ndarray:
        return mask(pc.is_in(texts, pa.array(values, pa.string())))

    if only.values is None:
        return ~among(("", *only.nulls)), {}
    strays = np.flatnonzero(~among(only.values + only.others))
    faults = [f"{quoted(text)} is in no entry of `rows` in pipeline.yaml" for text in texts.take(strays).to_pylist()]
    return among(only.values), dict(zip(strays.tolist(), faults, strict=True))
