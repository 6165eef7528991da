"""Delimited records to cells. Arrow's CSV reader takes the regular ones, and only odd quoting costs Python time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from graph_assets.plan.inputs.text import Ragged, TextLayout
from graph_assets.sources.text.limits import MAX_COLUMNS, check_table_size
from graph_assets.sources.text.quoting import Grammar, Malformed, grammar_of
from graph_assets.sources.text.records import BOM, Parsed, Records, content, escaped, matches, placement, scatter
from graph_assets.tables.elements import as_array
from graph_assets.transform.values.cells import is_trimmed

EMPTY_ROW = "the row is empty"
SEPARATORS = (",", ";", "\t", "|")
_BLOCK_BYTES = 1 << 20
_BACKSLASH_HINT = (
    ". The row escapes a quote with a backslash, as Spark does by default: have the writer double its quotes instead"
)


@dataclass(frozen=True)
class _Part:
    """The cells of some of the records."""

    rows: np.ndarray
    columns: list[pa.Array]  # Null where a row is too short.
    widths: np.ndarray
    spilled: np.ndarray  # Which rows have text beyond the last column.


def parse_delimited(records: Records, layout: TextLayout, header: Sequence[str], faults: dict[int, str]) -> Parsed:
    """Rows already in `faults` are not read. A column without a name in `header` may hold only empty cells.

    Where a space follows each of the header's separators, as in "a, b, c", unquoted cells are trimmed.
    """
    if len(header) > 1 and all(name.startswith(" ") for name in header[1:]):
        layout, header = replace(layout, trim_unquoted=True), [header[0], *(name[1:] for name in header[1:])]
        records = replace(records, odd=np.ones(len(records), bool))  # What is regular depends on trimming.
    grammar, names = grammar_of(layout), list(header)
    while len(names) > 1 and not names[-1]:
        names.pop()
    check_table_size(len(records), len(names))
    maybe_empty = records.starting_with(b" \t\r\n" + grammar.delimiter[:1] + grammar.quote[:1])
    if grammar.quote:
        second = records.octets.take(records.starts[maybe_empty] + len(grammar.quote), mode="clip")
        first = records.octets.take(records.starts[maybe_empty])
        maybe_empty = maybe_empty[(first != grammar.quote[0]) | (second == first)]
    empty = maybe_empty[matches(records[maybe_empty].texts(), grammar.empty_row)]
    unread = np.ones(len(records), bool)
    unread[list(faults)] = unread[empty] = False

    long = np.flatnonzero(unread & (records.ends - records.starts >= MAX_COLUMNS))
    for row in long[pc.count_substring(records[long].texts(), grammar.delimiter).to_numpy() >= MAX_COLUMNS].tolist():
        try:
            grammar.cells(records.text(row))
        except Malformed as error:
            faults[row], unread[row] = str(error), False

    parts = [
        part for reader in (_read_regular, _split_rest) if (part := reader(records, unread, grammar, names, faults))
    ]
    misfits = [_misfits(part, layout.ragged, names, spare=len(header) > len(names)) for part in parts]
    for part, misfit in zip(parts, misfits, strict=True):
        for row, width in zip(part.rows[misfit].tolist(), part.widths[misfit].tolist(), strict=True):
            faults[row] = _width_fault(records.text(row), width, len(names), layout)
    if grammar.quote and not grammar.backslashes:
        for row in faults:
            if records.data.find(b"\\" + grammar.quote, records.starts[row], records.ends[row]) >= 0:
                faults[row] += _BACKSLASH_HINT
    columns = _assemble(parts, misfits, len(records), len(names), pad=layout.ragged is Ragged.PAD)
    cells = pa.table({name: column for name, column in zip(names, columns, strict=True) if name})
    return Parsed(cells, faults, dict.fromkeys(empty.tolist(), EMPTY_ROW))


def other_separator(text: str, layout: TextLayout) -> str | None:
    """The usual separator, other than the layout's, that a line holds most often."""
    likeliest = max((each for each in SEPARATORS if each not in layout.delimiter), key=text.count, default=None)
    return likeliest if likeliest and likeliest in text else None


def separator_fix(separator: str) -> str:
    return 'set separator: "{}" in pipeline.yaml'.format(separator.replace("\t", "\\t"))


def _read_regular(
    records: Records, unread: np.ndarray, grammar: Grammar, names: list[str], faults: dict[int, str]
) -> _Part | None:
    """Read the records that are regular and of the usual width with Arrow, and strike them from `unread`."""
    if not grammar.simple:
        return None
    regular = unread.copy()
    odd = np.flatnonzero(records.odd & unread)
    regular[odd] = matches(records[odd].texts(), grammar.regular(one_line=False))
    regular[records.starting_with(BOM[:1])] = False  # Arrow would drop a BOM from whichever record comes first.
    rows = np.flatnonzero(regular)
    if not len(rows):
        return None
    chosen = records if len(rows) == len(records) else records[rows]
    samples = np.linspace(0, len(rows) - 1, 5).astype(int)
    width = sorted(len(grammar.cells(chosen.text(row))) for row in samples)[2]
    table, other_widths = _read_csv(chosen, grammar, width)
    rows = np.delete(rows, other_widths)
    unread[rows] = False
    columns = [as_array(column) for column in table.columns]
    if grammar.trims:
        columns = [each if is_trimmed(each) else pc.ascii_trim(each, grammar.blanks.decode()) for each in columns]
    spilled = np.zeros(len(rows), bool)
    for surplus in columns[len(names) :]:
        spilled |= _filled(surplus)
    columns += [pa.nulls(len(rows), pa.string())] * (len(names) - width)
    return _Part(rows, columns[: len(names)], np.full(len(rows), width, np.int32), spilled)


def _read_csv(records: Records, grammar: Grammar, width: int) -> tuple[pa.Table, list[int]]:
    """The records that have `width` cells, and the indexes of the others."""
    others = []

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        others.append(row.number - 1)
        return "skip"

    names = [str(index) for index in range(width)]
    longest = int((records.ends - records.starts).max())
    table = pyarrow.csv.read_csv(
        pa.BufferReader(content(records.as_lines())),
        # With threads, Arrow does not number the rows that it sets aside.
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=_BLOCK_BYTES + 2 * longest),
        pyarrow.csv.ParseOptions(
            delimiter=grammar.delimiter.decode(),
            quote_char=grammar.quote.decode() or False,
            newlines_in_values=bool(records.odd.any()),
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    )
    return table, others


def _split_rest(
    records: Records, unread: np.ndarray, grammar: Grammar, names: list[str], faults: dict[int, str]
) -> _Part | None:
    """Split the remaining records at their delimiters, one by one where they hold quotes."""
    rows = np.flatnonzero(unread)
    if not len(rows):
        return None
    texts = records[rows].texts()
    by_hand = matches(texts, f"[\\r\\n{escaped(grammar.quote[:1])}]")
    plain = pc.split_pattern(texts.filter(~by_hand), grammar.delimiter).view(pa.list_(pa.string()))
    if grammar.trims:
        plain = pa.ListArray.from_arrays(plain.offsets, pc.ascii_trim(plain.values, grammar.blanks.decode()))
    quoted = {}
    for row, text in zip(rows[by_hand].tolist(), texts.filter(by_hand).to_pylist(), strict=True):
        try:
            quoted[row] = grammar.cells(text)
        except Malformed as error:
            faults[row] = str(error)
    cells = pa.concat_arrays([plain, pa.array(quoted.values(), plain.type)])
    offsets = cells.offsets.to_numpy()
    starts, widths = offsets[:-1], np.diff(offsets)
    columns = [cells.values.take(pa.array(starts + index, mask=widths <= index)) for index in range(len(names))]
    filled_before = np.concatenate([[0], np.cumsum(_filled(cells.values))])
    spilled = filled_before[offsets[1:]] > filled_before[starts + np.minimum(widths, len(names))]
    return _Part(np.concatenate([rows[~by_hand], np.fromiter(quoted, np.int64)]), columns, widths, spilled)


def _filled(cells: pa.Array) -> np.ndarray:
    return pc.binary_length(pc.ascii_trim_whitespace(cells)).to_numpy() > 0


def _misfits(part: _Part, ragged: Ragged, names: list[str], *, spare: bool) -> np.ndarray:
    """`spare`: the header ends with a delimiter, so rows may too."""
    misfits = np.zeros(len(part.rows), bool)
    if ragged in (Ragged.AT_LEAST, Ragged.REJECT):
        misfits |= part.widths < len(names)
    if ragged in (Ragged.PAD, Ragged.REJECT):
        misfits |= part.spilled if spare or ragged is Ragged.PAD else part.widths > len(names)
        for name, column in zip(names, part.columns, strict=True):
            if not name:
                misfits |= _filled(column.fill_null(""))
    return misfits


def _width_fault(text: bytes, width: int, expected: int, layout: TextLayout) -> str:
    if width == expected:
        return "it has a value in a column that the header does not name"
    fault = f"it has {width} cell{'s' * (width != 1)} for {expected} column{'s' * (expected != 1)}"
    if width > expected and layout.quote:
        return f"{fault}; a value that holds {layout.delimiter!r} needs quotes around it"
    if width == 1 and (separator := other_separator(text.decode(), layout)):
        return f"{fault}; if {separator!r} separates the cells, {separator_fix(separator)}"
    return fault


def _assemble(parts: list[_Part], misfits: list[np.ndarray], count: int, width: int, *, pad: bool) -> list[pa.Array]:
    if not parts:
        return [pa.nulls(count, pa.string())] * width
    rows, misfit = np.concatenate([part.rows for part in parts]), np.concatenate(misfits)
    order = placement(rows[~misfit], count)
    if misfit.any():
        order = pa.array(np.flatnonzero(~misfit)).take(order)
    pieces = [[part.columns[index] for part in parts] for index in range(width)]
    return [scatter([piece.fill_null("") if pad else piece for piece in each], order) for each in pieces]
