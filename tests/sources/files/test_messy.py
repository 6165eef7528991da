"""Files as people save them give the rows of a clean one, or a message that names the cause and the setting."""

import gzip

import pytest

from graph_assets.errors import ConfigError, LoadError
from graph_assets.plan.inputs.files import Compression
from graph_assets.plan.inputs.text import Format, Header, Ragged
from tests.sources.files.reading import chunks_of, lines_in, read, rows_in, source_of, texts_in, write

CLEAN = "name,docks\nArn,4\nBël,7\n"
ROWS = [("Arn", "4"), ("Bël", "7")]
NAMES = ("name", "docks")
HEADERS = [{}, {"names": NAMES}, {"header": Header.EACH, "ragged": Ragged.REJECT}]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "ports.csv"


@pytest.mark.parametrize("options", HEADERS)
@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\r\r\n"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.rstrip(),
        CLEAN + "\x1a",
        "sep=,\n" + CLEAN,
        "\n,\n" + CLEAN.replace("\n", "\n  \n"),
        " name , docks\nArn,4,\nBël,7,\n",
        '"name", "docks"\n"Arn", "4"\n"Bël" ,"7"\n',
        ",name,docks\n,Arn,4\n,Bël,7\n",
    ],
)
def test_resaved_files_give_the_clean_rows(path, text, options):
    source = source_of(path, text, **options)
    assert rows_in(chunks_of(source)) == ROWS
    assert tuple(source.columns()) == NAMES


def test_a_space_after_every_separator_is_no_data(path):
    source = source_of(path, 'name, docks\nArn, 4\nBel, \n" Cor", " 2"\n" Dun",1\n')
    [chunk] = chunks_of(source)
    assert rows_in([chunk]) == [("Arn", "4"), ("Bel", ""), (" Cor", " 2"), (" Dun", "1")]
    assert source.parse(texts_in([chunk]), chunk.row_format).cells == chunk.cells
    assert read(path, "name,docks\nArn, 4\n") == [("Arn", " 4")]


def test_empty_rows_are_skipped_and_lines_are_physical(path):
    chunks = chunks_of(source_of(path, 'name,docks\n\n"A\nrn",4\n,\n"",""\nBël,7\n'))
    assert rows_in(chunks) == [("A\nrn", "4"), "the row is empty", "the row is empty", ROWS[1]]
    assert lines_in(chunks) == [3, 5, 6, 7]


@pytest.mark.parametrize("options", HEADERS)
@pytest.mark.parametrize(
    ("content", "says", "mend"),
    [
        (CLEAN.replace(",", ";"), 'separator: ";"', {"delimiter": ";"}),
        ('"name";"docks"\n"Arn";4\n"Bël";7\n', 'separator: ";"', {"delimiter": ";"}),
        (CLEAN.replace(",", "\t"), r'separator: "\t"', {"delimiter": "\t"}),
        ("sep=;\n" + CLEAN.replace(",", ";"), 'separator: ";"', {"delimiter": ";"}),
        ("Ports of call\n" + CLEAN, "title_rows: 1", {"title_rows": 1}),
        ('Ports,\n"As of 3 May",\n\n' + CLEAN, "title_rows: 3", {"title_rows": 3}),
        (CLEAN.encode("utf-16"), "as encoding", {"encoding": "utf-16"}),
        (CLEAN.encode("utf-16-be"), "as encoding", {"encoding": "utf-16-be"}),
        (CLEAN.encode("utf-32"), "as encoding", {"encoding": "utf-32"}),
        (gzip.compress(CLEAN.encode(), mtime=0), "compression: gzip", {"compression": Compression.GZIP}),
    ],
)
def test_the_message_names_the_setting_that_mends_the_file(path, content, says, mend, options):
    with pytest.raises(LoadError) as error:
        read(path, content, **options)
    assert says in str(error.value)
    assert str(path) in str(error.value)
    assert read(path, **options, **mend) == ROWS


@pytest.mark.parametrize(
    ("content", "options", "says"),
    [
        ('{"name": "Arn", "docks": 4}\n', {"names": NAMES}, "format: json"),
        ('[\n{"name": "Arn"}]', {}, "format: json"),
        (CLEAN, {"format": Format.JSON}, "format: csv"),
        (CLEAN, {"format": Format.PARQUET}, "format: csv"),
        (CLEAN, {"format": Format.XLSX}, "format: csv"),
        (CLEAN, {"encoding": "utf-16"}, "lacks the byte order mark of utf-16"),
        ("\ufeff" + CLEAN, {"encoding": "gbk"}, "encoding: utf-8"),
        ("港口,x\n".encode("utf-16-le"), {"encoding": "utf-16"}, "encoding: utf-16-le or"),
        ("côte,x\n".encode("latin-1"), {}, "not valid utf-8"),
        ('name,"docks\n', {}, "never closed"),
        ("name,name\n", {}, "two columns 'name'"),
        ("\n", {}, "no header"),
        ("Port,,Size,\nname,coast,docks,depth\nArn,n,4,9\n", {}, "title_rows: 1"),
        ("Ports\n" + CLEAN, {"header": Header.DROPPED}, "title_rows: 1"),
        (CLEAN.replace(",", ";"), {"header": Header.DROPPED}, "separator"),
        ("name;price:decimal(6,2);docks\nArn;1,5;4\n", {}, 'separator: ";"'),
        ("Ports, May\nname,docks,coast\nArn,4,n\n", {}, "title_rows: 1"),
    ],
)
def test_other_misfits_are_named(path, content, options, says):
    with pytest.raises(LoadError, match=says):
        read(path, content, **options)


@pytest.mark.parametrize("text", ['"a;b"\nx\n', "a;b\nx\n", "name\nSalt, Tide\nx\ny\n", ",name\nr1,Arn\nr2,Bel\n"])
def test_look_alikes_are_read(path, text):
    assert len(read(path, text)) == text.count("\n") - 1


@pytest.mark.parametrize("encoding", ["utf-8", "ascii", "gbk", "windows-1252"])
def test_undecodable_bytes_reject_their_row_and_are_kept(path, encoding):
    bad = "é".encode() if encoding == "ascii" else b"\x81"
    chunks = chunks_of(source_of(path, b"name,docks\nB" + bad + b",7\nArn,4\n", encoding=encoding))
    assert f"not valid {encoding}" in rows_in(chunks)[0]
    assert rows_in(chunks)[1] == ROWS[0]
    assert texts_in(chunks)[0] == b"B" + bad + b",7"


@pytest.mark.parametrize("later", ["Cor,1", '"Cor",1', 'Cor,""'])
def test_an_unclosed_quote_costs_only_its_row(path, later):
    rows = read(path, f'name,docks\n"Arn,4\nBel,7\n{later}\n')
    assert rows[0] == "the quote that opens cell 1 is never closed"
    assert [row[0] for row in rows[1:]] == ["Bel", "Cor"]


def test_two_stray_quotes_that_make_valid_csv_give_a_warning(path):
    [chunk] = chunks_of(source_of(path, 'name,size\nArn,"4\nBel,7\nCor,2"\n'))
    assert "line 2: a quoted cell runs over 3 lines" in chunk.warnings[0]


@pytest.mark.parametrize("rows", [1, 1000])
@pytest.mark.parametrize("text", [CLEAN + "Total,11\n", 'name,n\nArn,"1.000,1"\nBel,"0,2"\n"SUM:","1.000,3"'])
def test_a_last_row_that_sums_the_others_is_skipped(path, text, rows):
    chunks = chunks_of(source_of(path, text), rows=rows)
    assert rows_in(chunks)[2:] == ["it holds totals"]
    assert "line 4 holds totals" in chunks[-1].warnings[0]


def test_a_last_row_that_is_only_called_total_is_data(path):
    [chunk] = chunks_of(source_of(path, CLEAN + "Total,12\n"))
    assert rows_in([chunk]) == [*ROWS, ("Total", "12")]
    assert "line 4 looks like a row of totals" in chunk.warnings[0]


@pytest.mark.parametrize("options", [{"header": Header.NONE}, {"names": ("a", "b", "c")}])
@pytest.mark.parametrize(
    "title",
    ["Ports,,\n,,\n", "Ports of call,,\n", "Ports\n", "Ports of call\nin May\n", "Ports,,\nname,docks,coast\n"],
)
def test_a_title_is_no_row_where_the_mapping_reads_by_position(path, title, options):
    lines = title.count("\n")
    with pytest.raises(LoadError, match=f"line 1 .'Ports.* looks like a title.*title_rows: {lines} "):
        read(path, title + "Arn,4,n\nBel,7,s\n", **options)
    assert read(path, title_rows=lines, **options) == [("Arn", "4", "n"), ("Bel", "7", "s")]
    assert read(path, title_rows=0, **options)[0][0].startswith("Ports")


def test_a_header_below_a_dropped_title_is_no_row(path):
    with pytest.raises(LoadError, match="title_rows: 1 "):
        read(path, "Ports,\nname,coast\nArn,n\nBel,s\n", header=Header.DROPPED)


@pytest.mark.parametrize("first", ["Cor,,", "7,,"])
def test_a_sparse_first_row_is_data(path, first):
    assert len(read(path, first + "\nArn,4,n\nBel,7,s\n", header=Header.NONE)) == 3


@pytest.mark.parametrize("again", ["name,docks", "\ufeffname,docks", '\ufeff"name","docks"', "NAME,DOCKS"])
@pytest.mark.parametrize("options", [*HEADERS, {"header": Header.DROPPED}])
def test_the_header_of_a_joined_file_is_skipped(path, again, options):
    rows = read(path, f"{CLEAN}{again}\nname,1\n", **options)
    assert rows == [*ROWS, "it repeats the header", ("name", "1")]


def test_a_joined_file_with_its_columns_in_another_order_is_refused(path):
    with pytest.raises(LoadError, match="line 4 repeats the header in another order"):
        read(path, CLEAN + "docks,name\n1,Cor\n")


def test_a_comment_with_the_width_of_the_table_is_counted(path):
    text = '#a,b\nname,docks\n# note\n#1,"2,5"\n"x\n#2,2\n",3\n#3,3\n'
    [chunk] = chunks_of(source_of(path, text, skipped_line="#.*"))
    assert rows_in([chunk]) == ["it matches skipped_line", ("x\n#2,2\n", "3"), "it matches skipped_line"]
    assert ["line 4" in each and "skipped_line" in each for each in chunk.warnings] == [True]


@pytest.mark.parametrize("cell", [r'"The \"Old\" Forge"', r'"Forge \"Old\""', r'"a\",b"'])
def test_a_quote_escaped_with_a_backslash_is_named(path, cell):
    assert "backslash" in read(path, f"name,docks\n{cell},4\n")[0]


@pytest.mark.parametrize("end", ["~", "§", "\x1e"])
def test_records_may_end_with_another_character(path, end):
    text = 'Arn,4~\r\n"B~l",7~Cor\nDun,1~x,y,z\nz~\n'.replace("~", end)
    source = source_of(path, text, header=Header.NONE, names=NAMES, record_delimiter=end)
    chunks = chunks_of(source, rows=2)
    rows = rows_in(chunks)
    assert rows[:3] == [("Arn", "4"), (f"B{end}l", "7"), ("Cor\nDun", "1")]
    assert "3 cells" in rows[3]
    assert texts_in(chunks)[3] == b"x,y,z\nz"
    assert rows_in([source.parse(texts_in(chunks)[:4], "")]) == rows[:4]
    assert rows_in(chunks_of(source, chunks[0].position(1))) == rows[1:]


def test_names_that_differ_only_in_case_are_two_columns(path):
    assert read(path, "id,ID\n1,2\n") == read(path, names=("id", "ID")) == [("1", "2")]


def test_a_comment_may_hold_undecodable_bytes(path):
    assert read(path, b"# c\xf4te\n" + CLEAN.encode(), skipped_line="#.*") == ROWS


def test_any_number_of_empty_rows_may_precede_the_header(path):
    assert lines_in(chunks_of(source_of(path, ",\n" * 45 + CLEAN))) == [47, 48]
    assert read(path, ",\n" * 45, header=Header.EACH) == []


def test_files_of_a_folder_share_the_header_by_name(tmp_path):
    texts = ["", CLEAN, "DOCKS, Name\n1,Cor\n", "Dun,2\n", "name,docks,coast\nEke,3,n\n"]
    for number, text in enumerate(texts):
        write(tmp_path / f"{number}.csv", text)
    rows = [row for chunk in chunks_of(source_of(tmp_path)) for row in chunk.cells.to_pylist()]
    assert [row["name"] + row["docks"] for row in rows] == ["Arn4", "Bël7", "Cor1", "Dun2", "Eke3"]
    assert rows[-1]["coast"] == "n"


def test_a_first_row_that_resembles_the_given_header_is_no_row(path):
    with pytest.raises(LoadError, match=r"looks like a header.*title_rows: 1 "):
        read(path, "name,berths\nArn,4\n", names=NAMES)
    assert read(path, names=NAMES, title_rows=0) == [("name", "berths"), ("Arn", "4")]


@pytest.mark.parametrize("header", ["name,berths,coast", "port,berths,coast"])
def test_a_later_file_whose_header_has_drifted_is_refused(tmp_path, header):
    write(tmp_path / "1.csv", "name,docks,coast\nArn,4,n\n")
    write(tmp_path / "2.csv", f"{header}\nBel,7,s\n")
    with pytest.raises(LoadError, match=r"2\.csv: its header .*berths"):
        read(tmp_path)


def test_columns_that_the_header_does_not_name(path):
    assert list(source_of(path, ",name,docks\n0,Arn,4\n").columns()) == ["column_1", *NAMES]
    assert "does not name" in read(path, "name,,docks\n" + "Arn,,4\n" * 30 + "Bel,x,7\n")[-1]


def test_headers_that_are_dropped_or_absent(path):
    assert read(path, CLEAN, header=Header.DROPPED) == ROWS
    assert list(source_of(path, header=Header.NONE).columns()) == ["0", "1"]
    assert read(path, header=Header.NONE, names=("x",), ragged=Ragged.AT_LEAST) == [("name",), ("Arn",), ("Bël",)]


def test_a_headerless_file_of_another_width_is_a_bad_mapping(path):
    options = {"header": Header.NONE, "ragged": Ragged.REJECT, "names": NAMES}
    with pytest.raises(ConfigError, match=r"ports\.csv: its first row has 3 cells"):
        source_of(path, "a,b,c\nArn,4\n", **options).columns()
    assert tuple(source_of(path, skip=1, **options).columns()) == NAMES


@pytest.mark.parametrize(
    "text",
    [
        '{"a": 1}\r\n\r\n{"a": 2}',
        '\ufeff[{"a": 1},{"a": 2}]',
        '// ports\n[\n  {\n    "a": 1\n  },\n  {"a": 2},\n]\n',
        '{\n  "a": 1\n}\n{\n  "a": 2\n}\n',
    ],
)
def test_json_as_lines_as_an_array_or_spread_out(path, text):
    chunks = chunks_of(source_of(path, text, format=Format.JSON, skipped_line="//.*"))
    assert rows_in(chunks) == [(1,), (2,)]
    assert not any(b"\n" in text for text in texts_in(chunks))


@pytest.mark.parametrize(("rest", "says"), [(', {"a": ', "cut short"), ("", "cut short"), ('] {"a": 2}', "follows")])
def test_a_json_array_that_ends_badly_is_an_error_after_its_rows(path, rest, says):
    source = source_of(path, '[{"a": 1}' + rest, format=Format.JSON)
    chunks = source.read(source.splits()[0], None, 10)
    assert rows_in([next(chunks)]) == [(1,)]
    with pytest.raises(LoadError, match=says):
        next(chunks)


def test_rejected_rows_are_read_again_with_their_own_header(path):
    source = source_of(path, 'docks,name\n4,"A\nrn"\n7,B,l\n', names=NAMES)
    [chunk] = chunks_of(source)
    assert chunk.row_format == '["docks","name"]'
    assert rows_in([source.parse(texts_in([chunk]), chunk.row_format)]) == rows_in([chunk])
    assert source.parse([b"Bel,7"], "").cells.to_pylist() == [{"name": "Bel", "docks": "7"}]
    with pytest.raises(LoadError, match="damaged"):
        source.parse([b"Bel,7"], "[")
