from datetime import datetime

import numpy as np
import pyarrow as pa

from graph_assets.plan.binding import Column, Template
from graph_assets.plan.inputs.stream import StreamInput
from graph_assets.plan.plan import RecordColumn, Struct
from graph_assets.plan.schema import TEXT, Scalar, Type
from graph_assets.plan.value_format import TimeFormat, ValueFormat
from graph_assets.tables.chunk import Chunk
from graph_assets.transform.record import typed_record

LONG, DOUBLE = Type(Scalar.INT64), Type(Scalar.DOUBLE)


def typed(cells, *record, **details):
    table = pa.table(cells)
    chunk = Chunk(table, np.arange(len(table)), None, None, **details)
    return typed_record(chunk, Struct("1", StreamInput(columns=(), rows=0), (), record=record))


def test_a_long_is_canonical_and_a_double_stays_as_written():
    chunk = typed(
        {"a": ["007", "-0"], "b": ["9.50", " 1e2 "]},
        RecordColumn("0", Column("a"), LONG),
        RecordColumn("1", Column("b"), DOUBLE),
    )
    assert chunk.cells.to_pydict() == {"0": [7, 0], "1": ["9.50", "1e2"]}
    assert not chunk.faults


def test_a_misfit_faults_its_whole_row_and_names_the_first_bad_column():
    chunk = typed(
        {"a": ["1", "x", "", "4"], "b": ["1", "y", "3", "z"]},
        RecordColumn("0", Column("a"), LONG),
        RecordColumn("1", Column("b"), DOUBLE),
    )
    assert chunk.cells.to_pydict() == {"0": [1, None, None, None], "1": ["1", None, None, None]}
    assert {row: reason.partition(":")[0] for row, reason in chunk.faults.items()} == {
        1: "column a",
        2: "column a",
        3: "column b",
    }


def test_null_markers_apply_before_conversion_and_an_empty_string_is_a_value():
    chunk = typed(
        {"a": ["\\N", "2"], "b": ["", "\\N"]},
        RecordColumn("0", Column("a"), LONG, nulls=("\\N",)),
        RecordColumn("1", Column("b"), TEXT, nulls=("\\N",)),
    )
    assert chunk.cells.to_pydict() == {"0": [None, 2], "1": ["", None]}
    assert not chunk.faults


def test_constants_fill_only_the_readable_rows():
    chunk = typed(
        {"a": ["1", None, None]},
        RecordColumn("0", Template(("",)), TEXT),
        RecordColumn("1", Template(("5",)), LONG),
        faults={1: "torn"},
        skipped={2: "blank"},
    )
    assert chunk.cells.to_pydict() == {"0": ["", None, None], "1": [5, None, None]}
    assert (chunk.faults, chunk.skipped) == ({1: "torn"}, {2: "blank"})


def test_a_column_may_have_its_own_spelling():
    value_format = ValueFormat(TimeFormat(("dd/MM/yyyy",)))
    chunk = typed({"a": ["03/04/2021"]}, RecordColumn("0", Column("a"), Type(Scalar.DATETIME), value_format))
    assert chunk.cells["0"].to_pylist() == [datetime(2021, 4, 3)]
