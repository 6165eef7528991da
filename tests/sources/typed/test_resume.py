import json
from random import Random

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graph_assets.plan.inputs.sql import SqlInput
from graph_assets.sources.typed import resume
from graph_assets.sources.typed.columns import table_of
from graph_assets.sources.typed.digests import row_hashes

INPUT = SqlInput(vendor="any", urls=(), tables=("sales",))


def read(rows, position, *, order="day", batch=3, size=4):
    """The chunks of (day, tons) rows, from a server that keeps rows of one day in the order given."""

    def tables(start):
        found = sorted((row for row in rows if start is None or row[0] >= start[0].as_py()), key=lambda row: row[0])
        for first in range(0, len(found), batch):
            table = table_of(zip(*found[first : first + batch], strict=True), {"day": None, "tons": None})
            yield table.append_column(resume.CURSOR, table["day"]) if order else table

    return list(resume.read(tables, position, size, INPUT))


def pairs(chunks):
    return [tuple(row.values()) for chunk in chunks for row in chunk.cells.to_pylist()]


def last_position(chunks):
    return json.loads(json.dumps(chunks[-1].position(len(chunks[-1]))))


arrivals = st.lists(st.tuples(st.booleans(), st.integers(0, 2)), max_size=8)


@given(st.lists(st.tuples(arrivals, st.integers(0, 9), st.integers(1, 5), st.randoms()), max_size=5))
def test_each_row_is_read_once_or_the_reading_starts_over(rounds):
    rows, seen, position, day = [], [], None, 0
    for new, crash_after, batch, random in [*rounds, ([], 99, 3, Random(0))]:
        for next_day, tons in new:
            day += next_day
            rows.append((day, tons))
        random.shuffle(rows)
        for chunk in read(rows, position, batch=batch):
            applied = chunk.slice(0, min(crash_after, len(chunk)))
            seen = seen * (not chunk.restarted) + pairs([applied])
            position, crash_after = last_position([applied]), crash_after - len(applied)
            if not crash_after:
                break
    assert sorted(seen) == sorted(rows)


def test_a_table_that_only_grew_is_read_on():
    rows = [(1, 0), (2, 1), (2, 2)]
    chunks = read([*rows[::-1], (3, 4)], last_position(read(rows, None)))
    assert (pairs(chunks), chunks[0].restarted) == ([(3, 4)], False)


def test_another_cursor_column_starts_afresh():
    rows = [(1, 0), (2, 1)]
    chunks = read(rows, last_position(read(rows, None, order="")))
    assert (pairs(chunks), chunks[0].restarted) == (rows, True)


@pytest.mark.parametrize("value", [3, 1e21, 2.0, "x", b"x", True, None])
def test_a_rows_hash_does_not_depend_on_its_neighbours(value):
    alone, among = (row_hashes(table_of([values], {"a": None}))[0] for values in ([value], [value, 1, 0.5, "y"]))
    assert alone == among


def test_hashes_are_those_that_stored_positions_hold():
    table = pa.table({"a": [1, None], "b": ["x", ""], "c": [[0.5], None], "d": np.array([1, 2], "datetime64[us]")})
    assert row_hashes(table).tolist() == [10145004843815514027, 8668272229047099030]
