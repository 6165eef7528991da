"""What the embedded graph notes of its tables."""

import pyarrow as pa

from graph_assets.plan.schema import Kind, Label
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
