"""The record splitter and both parsers against plain models, over block sizes."""

import json
import re

from hypothesis import given, settings
from hypothesis import strategies as st

from graph_assets.errors import LoadError
from graph_assets.plan.inputs.text import Format, Header, Ragged, TextLayout
from graph_assets.sources.text import parse_block
from graph_assets.sources.text.json_syntax import cut_values
from graph_assets.sources.text.splitter import cut_lines
from graph_assets.tables.chunk import Json
from tests.sources.files.reading import chunks_of, lines_in, rows_in, source_of, texts_in

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=300)
NAMES = ("a", "b", "c")
FAULT, EMPTY = "fault", "empty"

layouts = st.builds(
    TextLayout,
    delimiter=st.sampled_from([",", ",", "\t", " ", "|+", "\0", "；"]),
    quote=st.sampled_from(['"', '"', None, "”"]),
    backslash_escapes=st.booleans(),
    trim_unquoted=st.booleans(),
    ragged=st.sampled_from(Ragged),
    skipped_line=st.sampled_from([None, "(^#|^//).*|", "x+", "x.*y"]),
)


@st.composite
def delimited_texts(draw):
    layout = draw(layouts)
    quote = layout.quote or '"'
    marks = [layout.delimiter] * 4 + [quote] * 3 + [f"{quote}x{quote}", "\n", "\n", "\r\n", "\r", " ", "\\", "#"]
    parts = draw(st.lists(st.sampled_from([*marks, "x", "x", "y", "é", "\ufeff", "|", "\udcff"]), max_size=40))
    return layout, "".join(parts) + "\n"


def model_record(text, at, layout):
    """The cells of the record at `at` and where it ends, or None if its quoting is broken."""
    quote, cells = layout.quote, []
    blanks = " \t".replace(layout.delimiter, "")
    while True:
        inner = len(text) - len(text[at:].lstrip(blanks))
        cell = ""
        if quote and text.startswith(quote, inner):
            at = inner + 1
            while not text.startswith(quote, at) or (text.startswith(quote * 2, at) and not layout.backslash_escapes):
                if at >= len(text):
                    return None
                at += text[at] == ("\\" if layout.backslash_escapes else quote)
                cell, at = cell + text[at], at + 1
            at = len(text) - len(text[at + 1 :].lstrip(blanks))
        else:
            while text[at] not in "\r\n" and not text.startswith(layout.delimiter, at):
                cell, at = cell + text[at], at + 1
            cell = cell.strip(blanks) if layout.trim_unquoted else cell
        cells.append(cell)
        if text[at] in "\r\n":
            return cells, at
        if not text.startswith(layout.delimiter, at):
            return None
        at += len(layout.delimiter)


def model_row(cells, text, layout):
    if re.fullmatch(f"(?:[ \t]|{re.escape(layout.delimiter)}|{(layout.quote or '') * 2})*", text):
        return EMPTY
    if cells is None or "\udcff" in text:
        return FAULT
    short, spilled = len(cells) < 3, any(cell.strip(" \t\r\n") for cell in cells[3:])
    misfit = {Ragged.PAD: spilled, Ragged.FIT: False, Ragged.AT_LEAST: short, Ragged.REJECT: len(cells) != 3}
    return FAULT if misfit[layout.ragged] else (*cells, *["" if layout.ragged is Ragged.PAD else None] * 3)[:3]


def model(text, layout):
    """Each row as (line, text, cells)."""
    rows, at = [], 0
    while at < len(text):
        line = re.match(r"[^\r\n]*", text[at:])[0]
        end = at + len(line)
        comment = layout.skipped_line and re.fullmatch(layout.skipped_line, line)
        if line.strip(" \t".replace(layout.delimiter, "")) and not comment:
            cells, end = model_record(text, at, layout) or (None, end)
            number = len(re.findall(r"\r\n?|\n", text[:at]))
            rows.append((number, text[at:end], model_row(cells, text[at:end], layout)))
        at = end + 1 + text.startswith("\r\n", end)
    return rows


def cuts(data, size, cut):
    """Each cut of blocks of `size` bytes, with the number of lines before it."""
    lines, grown = 0, size
    while True:
        found = cut(data[:grown], grown >= len(data))
        yield lines, found
        if grown >= len(data):
            return
        data, lines, grown = data[found.size :], lines + found.lines, size if found.size else grown + size


@seeded
@given(delimited_texts(), st.sampled_from([1, 2, 3, 7, 20, 1000]))
def test_delimited_text_is_read_as_the_model_reads_it(case, size):
    layout, text = case
    found = []
    blocks = cuts(text.encode(errors="surrogateescape"), size, lambda data, final: cut_lines(data, layout, final=final))
    for lines, cut in blocks:
        parsed = parse_block(cut.records, layout, NAMES, "undecodable")
        for row, cells in enumerate(parsed.cells.to_pylist()):
            value = EMPTY if row in parsed.skipped else FAULT if row in parsed.faults else tuple(cells.values())
            found.append(
                (lines + cut.records.lines[row], cut.records.text(row).decode(errors="surrogateescape"), value)
            )
    assert found == model(text, layout)


strings = st.text('ab"\\{}[],: \né\U0001f600', max_size=4)
scalars = st.none() | st.booleans() | st.integers(-(2**70), 2**70) | st.floats(-1e30, 1e30) | strings
values = st.recursive(scalars, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(strings, inner, max_size=2))
objects = st.lists(st.dictionaries(st.sampled_from(["a", "b", 'c":', "é"]), values, max_size=3), max_size=6)


def json_value(cell):
    if not isinstance(cell, dict):
        return cell
    return cell["text"] if cell["json"] == Json.STRING else json.loads(cell["text"])


@settings(seeded, max_examples=80)
@given(objects, st.sampled_from([None, 0, 2]), st.booleans(), st.sampled_from([5, 40, 10_000]))
def test_json_values_come_back_exactly(rows, indent, escape, size):
    data = json.dumps(rows, indent=indent, ensure_ascii=escape).encode()[1:]
    found = []
    for _, cut in cuts(data, size, lambda data, final: cut_values(data)):
        parsed = parse_block(cut.records, TextLayout(format=Format.JSON), (), "undecodable")
        assert not parsed.faults
        found += [
            {key: json_value(cell) for key, cell in each.items() if cell is not None}
            for each in parsed.cells.to_pylist()
        ]
    expected = [{key: value for key, value in each.items() if value is not None} for each in rows]
    assert json.dumps(found, sort_keys=True) == json.dumps(expected, sort_keys=True)


noise = [*'{}[],:"\\ \n\r#;ax1', '{"a":1}', '{"a":', "\r\n", "\x00", "\udcff", "\ufeff", "a,b\n", "\\ud800", "null"]


@settings(seeded, max_examples=120)
@given(
    st.lists(st.sampled_from(noise), max_size=25).map("".join),
    st.sampled_from([Format.DELIMITED, Format.JSON]),
    st.sampled_from(Header),
    st.sampled_from(["utf-8", "gbk"]),
)
def test_any_file_gives_the_same_rows_however_it_is_chunked_and_resumed(
    tmp_path_factory, text, format, header, encoding
):
    path = tmp_path_factory.getbasetemp() / "noise"
    source = source_of(path, text.encode(errors="surrogateescape"), format=format, header=header, encoding=encoding)
    try:
        whole = chunks_of(source)
    except LoadError:
        return
    single = chunks_of(source, rows=1)
    assert (lines_in(single), texts_in(single)) == (lines_in(whole), texts_in(whole))
    assert format is Format.JSON or rows_in(single) == rows_in(whole)
    done = 0
    for chunk in whole:
        for count in range(len(chunk) + 1):
            rest = chunks_of(source, {**chunk.position(count), "stamp": "another"})
            assert lines_in(rest) == lines_in(whole)[done + count :]
            assert not any(each.restarted for each in rest)
        done += len(chunk)
