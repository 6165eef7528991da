"""Rejected rows, as the ledger keeps them."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.loading.ledger.manifest import Contribution
from graph_assets.tables.batch import ELEMENT, MAPPING, ROW, numpy_column
from graph_assets.tables.chunk import Chunk
from graph_assets.tables.elements import KEY, arrow_schema, as_array, conform, mask, with_columns
from graph_assets.tables.ledger import REJECTS, Cause, digest

ADDED_BY_HAND = "the failure file"  # The split of rows that a user wrote into one.
NO_REJECTS = arrow_schema(REJECTS).empty_table()
# An edge with one of these may load without being touched, once the vertices change.
ENDPOINT_CAUSES = (Cause.MISSING_ENDPOINT, Cause.AMBIGUOUS_ENDPOINT, Cause.WAITING)


def added_by_hand(pipeline: str, mapping: str) -> str:
    """The id of the contribution for the rows that a user added to a failure file."""
    return digest(pipeline, mapping, ADDED_BY_HAND)[:16]


def reject_keys(ids: pa.Array, lines: np.ndarray, elements: np.ndarray) -> pa.Array:
    """The keys "contribution:line:element". `ids` has each row's contribution."""
    return pc.binary_join_element_wise(ids, *(pa.array(each).cast(pa.string()) for each in (lines, elements)), ":")


def contribution_ids(rejects: pa.Table) -> pa.ChunkedArray:
    return pc.list_element(pc.split_pattern(rejects[KEY], ":", max_splits=1), 0)


def row_keys(rejects: pa.Table) -> pa.ChunkedArray:
    """The keys without their element. They name a source row, as the keys of REPAIRS do."""
    return pc.list_element(pc.split_pattern(rejects[KEY], ":", max_splits=1, reverse=True), 0)


def with_cause(rejects: pa.Table, *causes: Cause) -> np.ndarray:
    return mask(pc.is_in(rejects["cause"], pa.array([each.value for each in causes])))


def rejects_at(
    failed: pa.Table, sources: Sequence[Contribution], which: np.ndarray, lines: np.ndarray, time: int
) -> pa.Table:
    """The REJECTS elements, without texts, for FAILURES at these lines of the contributions that `which` indexes."""

    def of_sources(name: str) -> pa.Array:
        return pa.array([getattr(each, name) for each in sources], pa.string()).take(which)

    columns = {
        KEY: reject_keys(of_sources("id"), lines, numpy_column(failed, ELEMENT)),
        **{name: of_sources(name) for name in ("pipeline", "struct", "mapping", "split")},
        "line": lines,
        "element": failed[ELEMENT],
        "time": pa.repeat(time, len(failed)),
    }
    return conform(with_columns(failed, columns), arrow_schema(REJECTS))


def rejects_of(failed: pa.Table, sources: Sequence[Contribution], chunk: Chunk, time: int) -> pa.Table:
    """The REJECTS elements for a chunk's FAILURES. `sources` has each mapping's contribution."""
    if not len(failed):
        return NO_REJECTS
    rows = numpy_column(failed, ROW)
    rejects = rejects_at(failed, sources, numpy_column(failed, MAPPING), chunk.lines[rows], time)
    return with_columns(rejects, {"text": chunk.texts(rows), "layout": pa.repeat(chunk.row_format, len(rows))})


def as_first_rejected(rejects: pa.Table, earlier: pa.Table) -> pa.Table:
    """The rejects, keeping the time at which each row was first rejected, so that older failure files still match."""
    times = earlier["time"].take(pc.index_in(rejects["line"], as_array(earlier["line"])))
    return with_columns(rejects, {"time": pc.coalesce(times, rejects["time"])})


def in_order(rejects: pa.Table) -> pa.Table:
    """As their rows were read: splits by their first reject, then by line."""
    rejects = rejects.sort_by([("time", "ascending"), ("split", "ascending")])
    splits = pc.index_in(rejects["split"], rejects["split"].unique())
    order = [(name, "ascending") for name in ("~split", "line", "mapping", "element")]
    return rejects.append_column("~split", splits).sort_by(order).drop_columns("~split")
