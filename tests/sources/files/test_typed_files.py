"""Parquet, ORC and Excel files."""

import datetime as dt
import os
import uuid
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet
import pytest

from graph_assets.errors import LoadError
from graph_assets.plan.inputs.text import Format
from graph_assets.plan.schema import Scalar, Type
from graph_assets.sources.typed.arrow_rows import json_lines, parse_rows
from graph_assets.tables.chunk import Json
from tests.sources.files.reading import chunks_of, end_of, lines_in, read, rows_in, source_of, texts_in, write


def save_workbook(path, rows, **others):
    book = openpyxl.Workbook()
    for sheet, content in [(book.active, rows), *((book.create_sheet(name), each) for name, each in others.items())]:
        for row in content:
            sheet.append(row)
    book.save(path)


def save(path, format, numbers):
    table = pa.table({"n": list(numbers)})
    if format is Format.PARQUET:
        pyarrow.parquet.write_table(table, path, row_group_size=30)
    elif format is Format.ORC:
        pyarrow.orc.write_table(table, path, batch_size=30, stripe_size=1)
    else:
        save_workbook(path, [["n"], *([number] for number in numbers)])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "buoys.dat"


@pytest.fixture(params=[Format.PARQUET, Format.ORC, Format.XLSX])
def format(request, path):
    save(path, request.param, range(100))
    return request.param


def numbers_in(chunks):
    return [int(number) for (number,) in rows_in(chunks)]


def test_a_file_is_read_in_chunks_and_resumed(path, format):
    source = source_of(path, format=format)
    chunks = chunks_of(source, rows=45)
    assert (list(source.columns()), list(map(len, chunks))) == (["n"], [45, 45, 10])
    rest = chunks_of(source, chunks[1].position(20))
    assert (numbers_in(rest), lines_in(rest)) == (list(range(65, 100)), lines_in(chunks)[65:])
    assert chunks_of(source, end_of(rest)) == []


def test_skip_and_limit(path, format):
    source = source_of(path, format=format, skip=35, limit=30)
    chunks = chunks_of(source, rows=20)
    assert numbers_in(chunks) == list(range(35, 65))
    assert chunks_of(source, end_of(chunks)) == []


def test_only_another_content_is_new_input(path, format):
    source = source_of(path, format=format)
    position = end_of(chunks_of(source))
    os.utime(path, ns=(1, 1))
    assert not any(len(chunk) or chunk.restarted for chunk in chunks_of(source, position))
    save(path, format, range(1, 101))
    chunks = chunks_of(source, position, rows=60)
    assert ([chunk.restarted for chunk in chunks], numbers_in(chunks)) == ([True, False], list(range(1, 101)))


def test_a_truncated_or_undeclared_file_is_named(path, format):
    with pytest.raises(LoadError, match=f"format: {format} "):
        read(path)
    with pytest.raises(LoadError, match="cut short or damaged"):
        read(path, path.read_bytes()[:-50], format=format)


def test_rejected_rows_keep_their_types(path):
    moment = dt.datetime(2021, 3, 4, 5, 6, 7, 890)
    columns = {
        "big": pa.array([2**64 - 1], pa.uint64()),
        "small": pa.array([0.1], pa.float32()),
        "endless": [float("inf")],
        "price": pa.array([Decimal("1.50")], pa.decimal128(30, 2)),
        "lit": [True],
        "day": [moment.date()],
        "clock": [moment.time()],
        "span": [dt.timedelta(3)],
        "instant": pa.array([1], pa.timestamp("ns", "Asia/Tokyo")),
        "times": [[moment, None]],
        "raw": [b"\xff\x00"],
        "id": pa.array([uuid.UUID(int=7).bytes], pa.uuid()),
        "kind": pa.array(["a\nb"]).dictionary_encode(),
        "place": [{"x": 1.5, "tag": b"\x01"}],
        "bag": pa.array([[("k", 1)]], pa.map_(pa.string(), pa.int8())),
    }
    table = pa.table(columns)
    pyarrow.parquet.write_table(table.take([0, None]), path)
    source = source_of(path, format=Format.PARQUET)
    [chunk] = chunks_of(source)
    texts = texts_in([chunk])
    assert b'"price": "1.50", "lit": true, "day": "2021-03-04"' in texts[0]
    assert source.parse(texts, chunk.row_format).cells.to_pylist() == chunk.cells.to_pylist()
    assert source.columns()["price"] == Type(Scalar.DECIMAL, precision=30, scale=2)

    edited = source.parse([b'{"price": 2.5, "new": "x"}', b'{"big": 1.5, "lit": true}', b"{", b"[" * 9999], "")
    assert edited.cells.select(["price", "new"]).to_pylist()[0] == {"price": Decimal("2.50"), "new": "x"}
    assert "'1.5' does not fit big" in edited.faults[1]
    assert (sorted(edited.faults), edited.cells["lit"].null_count) == ([1, 2, 3], 4)


def test_int96_times_are_utc_at_any_depth(path):
    moment = dt.datetime(1500, 3, 4, 5, 6, 7)
    bag = pa.array([[("k", moment)]], pa.map_(pa.string(), pa.timestamp("us")))
    table = pa.table({"n": [1], "at": [moment], "all": [[moment]], "span": [{"n": 1, "to": moment}], "bag": bag})
    pyarrow.parquet.write_table(table, path, use_deprecated_int96_timestamps=True, store_schema=False)
    utc = moment.replace(tzinfo=dt.UTC)
    assert read(path, format=Format.PARQUET) == [(1, utc, [utc], {"n": 1, "to": utc}, [("k", utc)])]
    assert source_of(path, format=Format.PARQUET).columns()["at"] == Type(Scalar.INSTANT)


def test_rejected_rows_with_unions_come_back_as_text():
    union = pa.UnionArray.from_sparse(pa.array([0, 1], pa.int8()), [pa.array([5, 0]), pa.array(["", "low"])])
    nested = {"all": pa.ListArray.from_arrays([0, 1, 2], union), "in": pa.StructArray.from_arrays([union], ["u"])}
    table = pa.table({"u": union, **nested, "bag": pa.MapArray.from_arrays([0, 1, 2], ["a", "b"], union)})
    assert parse_rows(json_lines(table).to_pylist(), table.schema).cells.to_pylist() == [
        {"u": "5", "all": ["5"], "in": {"u": "5"}, "bag": [("a", "5")]},
        {"u": "low", "all": ["low"], "in": {"u": "low"}, "bag": [("b", "low")]},
    ]


@pytest.mark.parametrize("number_format", [27, 31, 36, 55, 58, 71, 81])
def test_asian_built_in_formats_are_dates(path, number_format):
    book = openpyxl.Workbook()
    for row in (["seen"], [44259]):
        book.active.append(row)
    book.active["A2"].number_format = "0"
    book.active["A2"]._style.numFmtId = number_format
    book.save(path)
    assert read(path, format=Format.XLSX) == [({"text": "2021-03-04T00:00:00", "json": Json.TIME},)]


@pytest.mark.parametrize(
    ("cover", "names"),
    [
        ([], None),
        ([["Report"]], None),
        ([["Exported from Sea"], ["on 1 May"]], None),
        ([["Report"], ["May"]], ("n", "m")),
    ],
)
def test_a_cover_sheet_is_not_taken_for_the_table(path, cover, names):
    save_workbook(path, cover, Stock=[["n", "m"], [1, 2], ["n", "m"]])
    with pytest.raises(LoadError, match=r"unlike Stock\. Set sheet"):
        read(path, format=Format.XLSX, names=names)
    assert read(path, format=Format.XLSX, names=names, sheet="Stock") == [("1", "2"), "it repeats the header"]


def test_a_sheet_keeps_numbers_dates_and_codes(path):
    rows = [["Ports"], [], [" name ", "seen", "size"], ["Arn", dt.date(2021, 3, 4), 4.0], [], ["Bel", "n/a"]]
    save_workbook(path, [*rows, [123, None, 0.1], ["Cor", None, 1, "surplus"]])
    book = openpyxl.load_workbook(path.open("rb"))
    book.active["A7"].number_format = "00000"
    book.save(path)
    with pytest.raises(LoadError, match="title_rows: 2"):
        read(path, format=Format.XLSX)
    source = source_of(path, format=Format.XLSX, title_rows=2)
    [chunk] = chunks_of(source)
    assert lines_in([chunk]) == [4, 6, 7, 8]
    assert chunk.cells["name"].to_pylist() == ["Arn", "Bel", "00123", None]
    seen = [{"text": "2021-03-04T00:00:00", "json": Json.TIME}, {"text": "n/a", "json": Json.STRING}]
    assert chunk.cells["seen"].to_pylist()[:2] == seen
    assert [cell["text"] for cell in chunk.cells["size"].to_pylist()[:3]] == ["4", "", "0.1"]
    assert "does not name" in chunk.faults[3]
    assert rows_in([source.parse(texts_in([chunk]), chunk.row_format)]) == rows_in([chunk])


def test_sheets_are_chosen_by_name_and_what_is_left_out_is_told(path):
    save_workbook(path, [["n", "m"], [1, 2]], Harbours=[["n"], [2]])
    [chunk] = chunks_of(source_of(path, format=Format.XLSX))
    assert "Harbours" in chunk.warnings[0]
    assert read(path, format=Format.XLSX, sheet="Harbours") == [("2",)]
    with pytest.raises(LoadError, match="Did you mean 'Harbours'"):
        read(path, format=Format.XLSX, sheet="harbors")


def test_rows_added_to_a_sheet_count_as_appended(path):
    save(path, Format.XLSX, range(3))
    source = source_of(path, format=Format.XLSX)
    position = end_of(chunks_of(source))
    save(path, Format.XLSX, range(5))
    [chunk] = chunks_of(source, position)
    assert (numbers_in([chunk]), chunk.restarted) == ([3, 4], False)


def test_an_empty_file_has_no_rows(path, format):
    write(path.with_name("marker"), "")
    assert numbers_in(chunks_of(source_of(path.parent, format=format))) == list(range(100))


def test_a_sheets_row_of_totals_is_skipped(path):
    save_workbook(path, [["name", "depth"], ["Arn", 0.1], ["Bel", 0.2], ["Total", 0.3]])
    assert read(path, format=Format.XLSX)[2:] == ["it holds totals"]


def test_formulas_without_results_stop_the_load_of_their_sheet(path):
    save_workbook(path, [["n", "m"], [1, "=A2+1"]], Harbours=[["n"], [2]])
    with pytest.raises(LoadError, match="never calculated"):
        read(path, format=Format.XLSX)
    assert read(path, format=Format.XLSX, sheet="Harbours") == [("2",)]


def test_a_sheets_cells_are_trimmed_where_those_of_text_are(path):
    save_workbook(path, [["name"], [" Arn "]])
    assert [read(path, format=Format.XLSX, trim_unquoted=each) for each in (False, True)] == [[(" Arn ",)], [("Arn",)]]
