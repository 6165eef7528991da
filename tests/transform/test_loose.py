import json

import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from graph_assets.plan.binding import Column, Field, NamedField, PropertyBag, Template
from graph_assets.plan.schema import TEXT, Cardinality, Scalar, Type
from graph_assets.plan.value_format import ValueFormat
from graph_assets.transform.loose import loose_columns

LONG = Type(Scalar.INT64)
TYPES = {"text": TEXT, "long": LONG, "longs": Type(Scalar.INT64, Cardinality.SET)}
BAG = PropertyBag(Column("bag"), lambda cell: [(name, TYPES[of], text) for name, of, text in json.loads(cell)])


def plain(found):
    columns, faults, _ = found
    return {name: (str(of), values.to_pylist()) for name, (of, values) in columns.items()}, faults


def bags(rows, known=None):
    cells = [row if row is None or isinstance(row, str) else json.dumps(row) for row in rows]
    return plain(loose_columns(pa.table({"bag": pa.array(cells, pa.string())}), [BAG], ValueFormat(), known or {}))


def test_each_name_becomes_a_typed_column_and_the_last_single_value_wins():
    rows = [[("a", "long", "1"), ("a", "long", "2")], None, "", [("b", "text", "x")]]
    assert bags(rows) == ({"a": ("int64", [2, None, None, None]), "b": ("text", [None, None, None, "x"])}, {})


def test_a_single_value_widens_to_a_set():
    columns, faults = bags([[("a", "long", "1")], [("a", "longs", "2"), ("a", "longs", "02")], []])
    assert (columns, faults) == ({"a": ("set of int64", [[1], [2], None])}, {})
    assert bags([[("a", "long", "1")]], {"a": TYPES["longs"]})[0] == {"a": ("set of int64", [[1]])}


def test_a_faulty_row_gives_no_value_and_decides_no_type():
    rows = [
        [("a", "text", "x"), ("b", "long", "many")],
        "{broken",
        [("a", "long", "1")],
        [("a", "text", "y"), ("c", "text", "z")],
        [("~key", "text", "z")],
        [("d", "text", "1"), ("d", "long", "1")],
    ]
    columns, faults = bags(rows)
    assert columns == {"a": ("int64", [None, None, 1, None, None, None])}
    assert sorted(faults) == [0, 1, 3, 4, 5]
    assert faults[3] == ("bag", "property 'a' is int64 in this label, not text")


def test_names_come_from_a_column():
    cells = pa.table({"name": ["a", "b", "", "", "a"], "value": ["1", "2", "3", "", "x"]})
    named = NamedField(Template((Column("name"),)), Field("", Column("value"), LONG, nulls=("",)))
    columns, faults = plain(loose_columns(cells, [named], ValueFormat(), {}))
    assert columns == {"a": ("int64", [1, None, None, None, None]), "b": ("int64", [None, 2, None, None, None])}
    assert {row: column for row, (column, _) in faults.items()} == {2: "name", 4: "value"}


ENTRIES = st.tuples(st.sampled_from("abc"), st.sampled_from(["text", "long"]), st.sampled_from(["1", "2", "x"]))


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.lists(ENTRIES, max_size=3), min_size=1, max_size=6))
def test_the_result_is_that_of_one_row_at_a_time(rows):
    columns, faults = bags(rows)
    known = {}
    for index, row in enumerate(rows):
        alone, failed = bags([row], known)
        known |= {name: Type(Scalar(of)) for name, (of, _) in alone.items()}
        assert bool(failed) == (index in faults)
        together = {name: (of, [values[index]]) for name, (of, values) in columns.items() if values[index] is not None}
        assert alone == together
