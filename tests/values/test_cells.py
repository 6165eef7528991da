import math
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from uuid import UUID

import pyarrow as pa
import pytest

from graph_assets.plan.schema import Cardinality, Scalar, Type
from graph_assets.plan.value_format import ListFormat, ValueFormat
from graph_assets.tables.elements import arrow_type
from graph_assets.transform.values import as_text, convert, equals_any, replace, split_list
from tests.values.helpers import BAD, converted, fault, json_cells

INTS, WORDS = Type(Scalar.INT32, Cardinality.LIST), Type(Scalar.TEXT, Cardinality.LIST)
BRACKETS = ListFormat("[", "]", ",")
TAG = "0a1b2c3d-0000-4000-8000-00000000000f"
COLUMNS = [
    pa.array(["skipped", "1", " x ", "", "[1|2]", "2021-03-04 05:06:07", None])[1:],
    pa.array(["1", None], pa.large_string()),
    pa.array(["1", None], pa.string_view()),
    pa.array(["1", None, "1"]).dictionary_encode(),
    pa.chunked_array([["1"], [None]], pa.string()),
    pa.array([], pa.string()),
    pa.nulls(2),
    pa.array([1, 2**62, None]),
    pa.array([1.0, math.nan, 1e300, None]),
    pa.array([True, None]),
    pa.array([Decimal("1.50"), None]),
    pa.array([b"1", b"\xff", None], pa.large_binary()),
    pa.array([UUID(TAG).bytes, None], pa.uuid()),
    pa.array([date(2020, 1, 1), None]),
    pa.array([datetime(2020, 1, 1), None], pa.timestamp("ns", "Asia/Tokyo")),
    pa.array([2**62, None], pa.timestamp("us")),
    pa.array([time(1, 2), None]),
    pa.array([timedelta(1), None]),
    pa.array([[9], [1, None, 1], [], None], pa.large_list(pa.int8()))[1:],
    pa.array([[[1]], None]),
    pa.array([{"latitude": 1.0, "longitude": 2.0}, None]),
    pa.array([[("a", 1)], None], pa.map_(pa.string(), pa.int8())),
    json_cells('"1"', "1.5", "true", '[1,"2",null]', '{"a":1}', None),
]


@pytest.mark.parametrize("cells", COLUMNS, ids=lambda cells: str(cells.type))
def test_every_cell_becomes_a_value_or_a_fault_of_every_type(cells):
    nulls = [not each.is_valid for each in cells]
    for to in (Type(scalar, cardinality) for scalar in Scalar for cardinality in Cardinality):
        values, faults = convert(cells, to, ValueFormat())
        assert values.type == (pa.int64() if str(to) in ("int8", "int32", "uint32") else arrow_type(to))
        assert values.is_null().to_pylist() == [null != (row in faults) for row, null in enumerate(nulls)]
    assert as_text(cells, ValueFormat()).is_null().to_pylist() == nulls


def test_text_is_trimmed_only_when_asked():
    cells = pa.array(["a b", "\t港\xa0 ", ""])
    assert converted(cells, "text") == ["a b", "港\xa0", ""]
    assert converted(cells, "text", trim_text=False) == cells.to_pylist()
    assert convert(cells, Type(Scalar.TEXT), ValueFormat(), trim=False).values == cells


def test_booleans():
    assert converted([" TRUE", "y", "False", "2"], "boolean", true_words=("true", "Y")) == [True, True, False, BAD]
    assert converted(json_cells("true", "1", '"1"'), "boolean", true_words=("1",)) == [True, BAD, True]
    assert converted(pa.array([0, -2]), "boolean", numbers_are_booleans=True) == [False, True]


def test_uuids():
    assert converted([TAG.upper(), TAG.replace("-", ""), TAG[:-1], TAG.replace("-", "", 1)], "uuid") == [
        TAG,
        TAG,
        BAD,
        BAD,
    ]
    assert converted(pa.array([UUID(TAG).bytes, b"short"]), "uuid") == [TAG, BAD]


def test_blobs():
    assert converted([" hi"], "blob") == [b" hi"]
    assert converted(["aGkh", "0x6869", "hi!"], "blob", encoded_blobs=True) == [b"hi!", b"hi", BAD]
    assert "not UTF-8" in fault(pa.array([b"\xff"]), "text")


def test_points_put_the_latitude_first():
    spellings = [
        "POINT(51.5 -2)",
        "{latitude:51.5,longitude:-2}",
        '{"longitude": -2, "latitude": 51.5}',
        "[51.5, -2]",
        "51.5,-2",
    ]
    assert converted(spellings, "point") == [{"latitude": 51.5, "longitude": -2}] * 5
    assert converted(["POINT(12)", "1,2,3", "1e999,2"], "point") == [BAD] * 3


def test_lists_in_text():
    assert converted(["1|2", "[3| 1||3]", "[]", "", "1|x"], INTS) == [[1, 2], [3, 1, 3], [], [], BAD]
    assert converted(["[1, 2]", "1,2", "[", ""], INTS, lists=BRACKETS) == [[1, 2], BAD, BAD, []]
    assert converted(["《《a;?;b"], WORDS, lists=ListFormat("《《", "", ";", ("?",))) == [["a", "b"]]
    assert fault("1|x", INTS) == "the element 'x' is not a whole number (int32)"
    assert fault("1,2", INTS, lists=BRACKETS) == "'1,2' is not a list, which is written like [a,b]"


def test_empty_places():
    kept, nulls = ListFormat(ignored=()), ListFormat(ignored=(), empty_is_null=True)
    assert converted(["1||3"], INTS, lists=kept) == [[1, None, 3]]
    assert converted(["a|| b"], WORDS, lists=kept) == [["a", "", "b"]]
    assert converted(["a|| b", "[]"], WORDS, lists=nulls, trim_text=False) == [["a", None, "b"], []]


def test_json_arrays_are_taken_as_they_are():
    cells = json_cells('[ " a|b", 1.50, null, [1, "]"] ]', '"c| d"', "7", None)
    assert converted(cells, WORDS) == [[" a|b", "1.50", None, '[1, "]"]'], ["c", "d"], ["7"], None]
    assert converted(json_cells("[18446744073709551615]"), Type(Scalar.UINT64, Cardinality.LIST)) == [[2**64 - 1]]


def test_a_set_drops_nulls_and_what_repeats_once_converted():
    sets = Type(Scalar.INT64, Cardinality.SET)
    assert converted(["9|09||2", None, "9"], sets, lists=ListFormat(ignored=())) == [[9, 2], None, [9]]


def test_splitting_leaves_elements_unconverted():
    assert split_list(pa.array(["[a| b]", None]), ValueFormat()).values.to_pylist() == [["a", " b"], None]
    assert split_list(pa.array([5, None]), ValueFormat()).values.to_pylist() == [[5], None]


@pytest.mark.parametrize(
    ("cells", "found"),
    [
        (pa.array(["", " ", "-1", "NULL", None]), [True, False, False, True, False]),
        (pa.array([-1, 1, None]), [True, False, False]),
        (pa.array([-1.0, math.nan]), [True, False]),
        (pa.array([False, True]), [True, False]),
        (pa.array([b""]), [False]),
        (json_cells('"-1"', "-1.0", '"NULL"', "false", '"false"', None), [False, True, True, True, False, False]),
    ],
)
def test_markers_match_in_type_too(cells, found):
    assert equals_any(cells, ("", "NULL", -1, False, None)).to_pylist() == found


def test_replacements_go_by_text_and_keep_their_own_type():
    assert replace(pa.array(["A", "B", None]), {"A": "Arn"}, ValueFormat()).to_pylist() == ["Arn", "B", None]
    assert converted(replace(pa.array([1, 2]), {"1": "40"}, ValueFormat()), "int64") == [40, 2]
    assert converted(replace(pa.array(["few", "3", None]), {"few": [1, 2]}, ValueFormat()), INTS) == [[1, 2], [3], None]


@pytest.mark.parametrize(
    ("cell", "elements"),
    [
        ('["a|b", "c, \\"d\\""]', ["a|b", 'c, "d"']),
        ("['a', \"b's\"]", ["a", "b's"]),
        (" [1.50, -2] ", ["1.50", "-2"]),
        ("[true,null]", ["true", None]),
        ("[a,b|c]", ["a,b", "c"]),
        ('["a"|"b"]', ['"a"', '"b"']),
    ],
)
def test_a_printed_array_in_a_text_cell_gives_its_elements(cell, elements):
    texts = Type(Scalar.TEXT, Cardinality.LIST)
    assert converted([cell, None, "x|y"], texts) == [elements, None, ["x", "y"]]


def test_a_decimal_comma_in_brackets_is_no_array():
    assert converted(["[1,5]"], Type(Scalar.DOUBLE, Cardinality.LIST), decimal_mark=",") == [[1.5]]
