import pyarrow as pa
import pytest

from graph_assets.plan.inputs.text import Format, TextLayout
from graph_assets.sources.text import parse_records
from graph_assets.tables.chunk import MIXED, Json

JSON = TextLayout(format=Format.JSON)


def column(*values):
    return parse_records([b'{"v": %s}' % value.encode() for value in values], JSON).cells["v"]


def test_every_text_gives_one_row():
    texts = pa.array([b"a,1\r\n", None, b"# note", b'"b\nc",2', b"d,1\ne,2", b",", b"\xff,3"])
    parsed = parse_records(texts, TextLayout(skipped_line="#.*"), ["name", "size"])
    assert parsed.cells["name"].to_pylist() == ["a", None, None, "b\nc", None, None, None]
    assert sorted(parsed.skipped) == [1, 2, 5]
    assert parsed.faults == {4: "it holds a line break outside quotes", 6: "it is not valid utf-8"}


def test_columns_without_names_are_numbered():
    assert parse_records([b"", b'"x', b"a,b"], TextLayout()).cells.column_names == ["0", "1"]


def test_backslash_escapes():
    parsed = parse_records([rb'"a\"\t\u00e9\ud83d\ude00",c:\new', rb'"\ud83d",x'], TextLayout(backslash_escapes=True))
    assert parsed.cells.to_pylist()[0] == {"0": 'a"\té\U0001f600', "1": r"c:\new"}
    assert "half of a character" in parsed.faults[1]


@pytest.mark.parametrize(
    ("values", "of", "expected"),
    [
        (["9007199254740993", "null", "-4"], pa.int64(), [9007199254740993, None, -4]),
        (["true", "false"], pa.bool_(), [True, False]),
        (['"2020-01-01"', '"\\u00e9\\n"', '""'], pa.string(), ["2020-01-01", "é\n", ""]),
        (["null"], pa.string(), [None]),
    ],
)
def test_uniform_json_columns_are_typed(values, of, expected):
    assert (column(*values).type, column(*values).to_pylist()) == (of, expected)


@pytest.mark.parametrize("number", ["1.50", "4.0", "1e3", "-0", "18446744073709551615", "0.1234567890123456789012"])
def test_json_numbers_keep_their_text(number):
    assert column("1", number).to_pylist() == [{"text": text, "json": Json.NUMBER} for text in ("1", number)]


def test_mixed_json_cells_keep_their_types():
    cells = column('"1"', "1", "true", "[1, [2]]", '{"v": {"v": 2}}', "null")
    assert cells.type == MIXED
    assert [cell and cell["json"] for cell in cells.to_pylist()] == [0, 1, 2, 3, 4, None]


def test_the_last_of_a_repeated_key_counts():
    assert parse_records([b'{"a": 1, "\\u0061": 2}'], JSON).cells.to_pylist() == [{"a": 2}]


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (b'{"v": 1} {"v": 2}', "not valid JSON"),
        (b'{"v": 01}', "not valid JSON"),
        (b'{"v": 1,}', "not valid JSON"),
        (b'{"v": "\\ud800"}', "not valid JSON"),
        (b"[1]", "not a JSON object"),
        (b'{"v": ' + b"[" * 100_000 + b"]" * 100_000 + b"}", "limit of 100 levels"),
        (b"{" + b",".join(b'"%d":1' % key for key in range(20_001)) + b"}", "limit of 20,000"),
    ],
    ids=range(7),
)
def test_a_bad_json_row_is_lost_alone(text, fault):
    parsed = parse_records([b'{"v": 1}', text, b'{"v": 3}'], JSON)
    assert parsed.cells["v"].to_pylist() == [1, None, 3]
    assert fault in parsed.faults[1]


@pytest.mark.parametrize("depth", [1, 4, 30])
def test_broken_rows_among_many_nested_ones_are_found(depth):
    good = '{"a": ' + '[{"b": ' * depth + '"}"' + "}, 1]" * depth + "}"
    broken = [good.replace(", 1]", ",]", 1), good.replace('"b":', '"b"', 1), good[:-1], good + "}", f"[{good}]"]
    parsed = parse_records([each.encode() for each in [good] * 100 + broken], TextLayout(format=Format.JSON))
    assert sorted(parsed.faults) == [100, 101, 102, 103, 104]
