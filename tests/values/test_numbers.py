import math
import re
from decimal import Decimal

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graph_assets.plan.schema import Cardinality, Scalar, Type
from graph_assets.plan.value_format import ValueFormat
from graph_assets.transform.values import as_text
from tests.values.helpers import BAD, converted, fault, json_cells

PRICE = Type(Scalar.DECIMAL, precision=6, scale=2)
quick = settings(derandomize=True, max_examples=150, deadline=None)
near_numbers = st.text("0123456789+-.eEx ", max_size=6)


@pytest.mark.parametrize(
    ("text", "to", "value"),
    [
        ("007", "int64", 7),
        (" +5\t", "int64", 5),
        ("-9223372036854775808", "int64", -(2**63)),
        ("9223372036854775808", "int64", BAD),
        ("0" * 30 + "1", "int64", 1),
        ("18446744073709551615", "uint64", 2**64 - 1),
        ("18446744073709551616", "uint64", BAD),
        ("-1", "uint64", BAD),
        ("-0", "uint64", 0),
        *((text, "int64", BAD) for text in ("0x1F", "4.0", "1e3", "1_0", "", "-", "٣")),
        ("1e3", "double", 1000),
        (".5", "double", 0.5),
        ("-Infinity", "double", -math.inf),
        ("0.0e5", "double", 0),
        *((text, "double", BAD) for text in ("1e400", "1e-400", "inf", "nan(1)", "1.5f", "0x1p3", "1,5", "")),
        ("1e39", "float", BAD),
        ("1e-60", "float", BAD),
        ("1234.5", PRICE, "1234.50"),
        ("-7", PRICE, "-7.00"),
        ("+000.1000", PRICE, "0.10"),
        ("-0", PRICE, "0.00"),
        ("1.5e2", PRICE, "150.00"),
        *((text, PRICE, BAD) for text in ("12345.6", "0.125", ".", "1e999999999")),
        ("9" * 70 + ".50", "decimal", "9" * 70 + ".50"),
    ],
)
def test_a_cell_reads_the_same_in_a_clean_and_in_a_dirty_column(text, to, value):
    assert converted([text], to) == [value]
    assert converted(["junk", text, None], to) == [BAD, value, None]


@quick
@given(st.lists(near_numbers | st.integers(-(2**64), 2**64).map(str), max_size=4))
def test_integers_agree_with_python(texts):
    def model(text):
        return int(text) if re.fullmatch(" *[+-]?[0-9]+ *", text) and -(2**63) <= int(text) < 2**63 else BAD

    assert converted(texts, "int64") == list(map(model, texts))


@quick
@given(st.lists(near_numbers, max_size=3))
def test_doubles_agree_with_python(texts):
    def model(text):
        try:
            value = float(text)
        except ValueError:
            return BAD
        return BAD if math.isinf(value) or (value == 0) != (Decimal(text) == 0) else value

    assert converted(texts, "double") == list(map(model, texts))


def test_narrow_integers_are_left_to_pandera_only_when_single():
    assert converted(["300"], "int8") == [300]
    assert converted(["1|300", "-128"], Type(Scalar.INT8, Cardinality.LIST)) == [BAD, [-128]]


def test_whole_fractions_are_exact():
    cells = ["3.0", "3.5", "1e3", "9007199254740993.0", "1.0000000000000000001"]
    assert converted(cells, "int64", whole_fractions=True) == [3, BAD, 1000, 2**53 + 1, BAD]
    assert converted(pa.array([3.0, 3.5, 1e7, 1e17]), "int64", whole_fractions=True) == [3, BAD, 10**7, BAD]
    assert converted(pa.array([3.0]), "int64") == [BAD]


def test_java_numbers():
    assert converted(["1.5f", "2D", "0f", "1e39f", "f"], "float", java_numbers=True) == [1.5, 2, 0, BAD, BAD]
    cells = json_cells("1.50", "1e7", "12", "0.12345678901234567890123")
    assert converted(cells, "text", java_numbers=True) == ["1.5", "1.0E7", "12", "0.12345678901234567890123"]
    assert converted(cells, "text")[:2] == ["1.50", "1e7"]


def test_a_decimal_comma_applies_to_text_alone():
    assert converted(["1,5", "1.500", "2"], "double", decimal_mark=",") == [1.5, BAD, 2]
    assert converted(json_cells("1.5", '"2,5"'), PRICE, decimal_mark=",") == ["1.50", "2.50"]
    assert converted(pa.array([Decimal("1.5")]), "double", decimal_mark=",") == [1.5]


def test_typed_numbers_are_never_wrapped_or_overflowed():
    assert converted(pa.array([2**63, 1], pa.uint64()), "int64") == [BAD, 1]
    assert converted(pa.array([-1, 1], pa.int8()), "uint64") == [BAD, 1]
    assert converted(pa.array([1e300, 1e-300, 0.5, math.inf]), "float") == [BAD, BAD, 0.5, math.inf]
    assert converted(pa.array([0.1], pa.float32()), "double") == [0.1]
    assert converted(pa.array([Decimal("1E-8"), Decimal(0)], pa.decimal128(20, 8)), "text") == [
        "0.00000001",
        "0.00000000",
    ]
    assert converted(pa.array([True]), "int64") == [BAD]


def test_floats_print_as_in_java():
    numbers = [1.0, -0.0, 1e7, 9999999.0, 0.001, 0.00012, -1.5e300, 123456789.125, math.nan, -math.inf, None]
    texts = "1.0 -0.0 1.0E7 9999999.0 0.001 1.2E-4 -1.5E300 1.23456789125E8 NaN -Infinity"
    assert as_text(pa.array(numbers), ValueFormat()).to_pylist() == [*texts.split(), None]


@quick
@given(st.lists(st.floats(allow_nan=False), min_size=1, max_size=5))
def test_printed_floats_read_back(numbers):
    assert converted(as_text(pa.array(numbers), ValueFormat()), "double") == numbers


@pytest.mark.parametrize(
    ("text", "to", "words"),
    [
        ("1,5", "double", """'1,5' is not a number (double); if that is a decimal comma, set decimal_mark: "," in"""),
        ("1,234,567", "int64", "without thousands separators"),
        ("9" * 20, "int32", "out of range for int32 (-2147483648 to 2147483647)"),
        ("0.125", PRICE, "4 digits before the point and 2 after"),
        ("NULL", "int32", "null values"),
        ("x" * 500, "int32", f"'{'x' * 57}...' is not a whole number (int32)"),
    ],
)
def test_a_fault_names_its_cause(text, to, words):
    assert words in fault(text, to)
