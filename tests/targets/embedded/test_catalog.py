"""What the embedded graph notes of its tables."""

import pyarrow as pa
import pytest

from graph_assets.plan.schema import TEXT, Kind, Label, Property, Schema
from graph_assets.tables.elements import KEY
from graph_assets.targets import target_at
from graph_assets.targets.base import Change
from graph_assets.targets.embedded.catalog import Table


def test_one_large_row_does_not_shrink_every_later_scan():
    table = Table("t0", Label(Kind.VERTEX, "note"))

    def put(rows, size):
        table.note_size(pa.table({"text": pa.repeat("x" * size, rows)}))
        table.written += rows

    put(1000, 10)
    put(1, 1 << 20)
    assert table.width < 100
    put(70, 1 << 20)
    assert table.width > 1 << 20


def test_a_huge_cell_among_small_ones_counts_for_the_memory_limit():
    table = Table("t0", Label(Kind.VERTEX, "note"))
    table.note_size(pa.table({"text": ["x" * (5 << 20), *["x"] * 9999]}))
    table.written = 10_000
    assert table.least_megabytes >= 500


@pytest.mark.parametrize(("rows", "size"), [(5, 28 << 20), pytest.param(700, 1 << 20, marks=pytest.mark.slow)])
def test_very_large_values_get_the_memory_that_duckdb_needs(tmp_path, rows, size):
    label = Label(Kind.VERTEX, "note", (Property("text", TEXT),), id_type=TEXT)
    step = max((56 << 20) // size, 1)
    with target_at(str(tmp_path)).open() as graph:
        graph.define(Schema((label,)))
        for start in range(0, rows, step):
            keys = [f"{each:04}" for each in range(start, min(start + step, rows))]
            graph.write([Change(label, pa.table({KEY: keys, "text": [each * (size // 4) for each in keys]}))])
    with target_at(str(tmp_path)).open(create=False) as graph:
        assert sum(map(len, graph.scan(label))) == rows
