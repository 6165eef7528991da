import importlib
from datetime import UTC, datetime
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandera import external_config

import graph_assets.tables
from graph_assets.plan.schema import Scalar
from graph_assets.sources.typed import driver_rows
from graph_assets.sources.typed.columns import ColumnSpec, batches, column_of, table_of

SCALARS = [
    st.text(max_size=5),
    st.booleans(),
    st.integers(-(2**63), 2**63 - 1),
    st.floats(allow_nan=False),
    st.binary(max_size=5),
    st.dates(),
    st.times(),
    st.datetimes(),
    st.datetimes(timezones=st.just(UTC)),
    st.decimals(-1000, 1000, places=2).filter(bool),
]
CELLS = [*SCALARS, *(st.lists(each, max_size=2) for each in SCALARS), st.text(max_size=3) | st.integers()]


def chunk_of(**columns):
    table = table_of(columns.values(), dict.fromkeys(columns))
    return driver_rows.chunk_of(table, np.arange(len(table)), lambda _: {})


@given(st.sampled_from(CELLS).flatmap(lambda cells: st.lists(st.none() | cells, min_size=1, max_size=3)))
def test_a_rejected_row_is_read_back_as_it_was(values):
    chunk = chunk_of(value=values)
    again = driver_rows.parse(chunk.texts(np.arange(len(values))).to_pylist(), chunk.row_format)
    assert (again.cells.to_pylist(), again.faults) == (chunk.cells.to_pylist(), {})


def test_edited_rows_are_checked_one_by_one():
    row_format = chunk_of(n=[1], price=[Decimal(1)]).row_format
    chunk = driver_rows.parse([b'{"n": "2", "price": 9.50, "new": "x"}', b'{"n": 1.5}', b"[1]", b"\xff"], row_format)
    assert chunk.cells.slice(0, 1).to_pylist() == [
        {"n": 2, "price": {"text": "9.50", "json": 1}, "new": {"text": "x", "json": 0}}
    ]
    assert chunk.faults == {
        1: "column 'n' holds '1.5', which does not fit the type int64",
        2: "it is not a JSON object",
        3: "it is not valid JSON: 'utf-8' codec can't decode byte 0xff in position 0: invalid start byte",
    }


@pytest.mark.parametrize(("scalar", "value"), [(Scalar.INT64, 1.5), (Scalar.INT32, 2**31), (Scalar.UINT64, -1)])
def test_a_value_is_never_cut_to_fit(scalar, value):
    assert column_of([1, value, None], ColumnSpec.of(scalar))[1] == [1]


@pytest.mark.parametrize("ours_first", [True, False])
def test_offsets_count_whenever_pandera_is_imported(monkeypatch, ours_first):
    monkeypatch.delenv("PYARROW_IGNORE_TIMEZONE")
    imports = [lambda: importlib.reload(graph_assets.tables), external_config._set_pyspark_environment_variables]
    for run in imports if ours_first else reversed(imports):
        run()
    moment = datetime.fromisoformat("2024-03-01T05:30+05:30")
    assert chunk_of(one=[moment], many=[[moment]]).cells.to_pylist() == [{"one": moment, "many": [moment]}]


def test_wide_rows_are_fetched_a_few_at_a_time():
    rows = iter([("x" * 2**20,)] * 40)
    tables = list(batches(lambda count: [row for _, row in zip(range(count), rows, strict=False)], {"a": None}))
    assert len(pa.concat_tables(tables)) == 40
    assert max(map(len, tables[1:])) <= 4
