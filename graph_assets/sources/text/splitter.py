"""Cuts blocks of text into records: lines, or several lines where a quoted cell holds a line break.

Arrow's CSV reader cannot do this: it tells no row's offset, line or text, which checkpoints and rejected rows need.
"""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.plan.inputs.text import Format, TextLayout
from graph_assets.sources.text.limits import MAX_RECORD_BYTES
from graph_assets.sources.text.quoting import Grammar, grammar_of
from graph_assets.sources.text.records import Records, between, escaped, matches

_SCAN_BYTES = 1 << 19  # Keeps numpy's temporaries in the cache.
_LITERAL = r"\^?[\w#/;%!-]+"
_PREFIXES = re.compile(rf"(?:\({_LITERAL}(?:\|{_LITERAL})*\)|{_LITERAL})\.\*\|?")


@dataclass(frozen=True)
class Cut:
    """The whole records at the start of a block, and how many bytes and lines they take up, skipped ones included."""

    records: Records
    size: int
    lines: int
    warnings: tuple[tuple[int, str], ...] = ()  # Each with the number of lines that precede its record.
    comments: tuple[int, ...] = ()  # The `lines` of records that match `skipped_line`, but have the table's width.


def cut_lines(data: bytes, layout: TextLayout, *, final: bool, width: int = 0) -> Cut:
    """`data` starts at a record. A `final` block ends with a line break, and all of it is cut.

    A comment with `width` cells may be a row of data. It stays a record, so that it can be counted.
    """
    lines, size = physical_lines(data, final=final)
    blank, comments = _blank(lines, layout), _comments(lines, layout)
    kept = ~(blank | comments)
    grammar, count = grammar_of(layout), len(lines)
    warnings: tuple[tuple[int, str], ...] = ()
    if layout.format is Format.DELIMITED and grammar.quote and data.find(grammar.quote, 0, size) >= 0:
        lines.odd[:] = kept if layout.record_delimiter else kept & _irregular(lines, size, grammar)
        count, warnings = _join_quoted(lines, kept, grammar, size, final=final)
        size = size if count == len(lines) else int(lines.starts[count])
    rows = np.flatnonzero(comments[:count] & ~blank[:count] & bool(width))
    if len(rows):
        outside = lines.starts[rows] > np.maximum.accumulate(np.where(kept, lines.ends, -1))[rows]  # Of any quotes.
        rows = rows[outside & (_widths(lines[rows], grammar) == width)]
        kept[rows] = lines.odd[rows] = True
    records = lines if count == len(lines) and kept.all() else lines[:count][kept[:count]]
    return Cut(records, size, count, warnings, tuple(rows.tolist()))


def _widths(lines: Records, grammar: Grammar) -> np.ndarray:
    texts = lines.texts()
    if quote := escaped(grammar.quote):
        texts = pc.replace_substring_regex(texts, f"{quote}.*?{quote}", "")
    return pc.count_substring(texts, grammar.delimiter).to_numpy() + 1


def physical_lines(data: bytes, *, final: bool) -> tuple[Records, int]:
    """The lines that end in LF, CRLF or CR, and their size with those ends."""
    octets = np.frombuffer(data, np.uint8)
    if not final and data.endswith(b"\r"):  # Its LF may be in the next block.
        octets = octets[:-1]
    ends = breaks = _positions(octets, 10)
    if b"\r" in data:
        returns = _positions(octets, 13)
        lone = returns[octets.take(returns + 1, mode="clip") != 10]
        breaks = np.sort(np.concatenate([breaks, lone])) if len(lone) else breaks
        ends = breaks - ((octets[breaks] == 10) & (octets.take(breaks - 1, mode="clip") == 13))
    starts = np.concatenate([[0], breaks + 1])
    return Records(data, starts[:-1], ends, np.arange(len(ends)), np.zeros(len(ends), bool)), int(starts[-1])


def count_lines(data: bytes) -> int:
    """Roughly, and without the memory that finding them takes. `bytes.count` is much slower."""
    octets, end = np.frombuffer(data, np.uint8), 10 if b"\n" in data else 13
    return sum(int(np.count_nonzero(octets[at : at + _SCAN_BYTES] == end)) for at in range(0, len(data), _SCAN_BYTES))


def ignorable(lines: Records, layout: TextLayout) -> np.ndarray:
    """Which lines are blank or match `skipped_line`."""
    return _blank(lines, layout) | _comments(lines, layout)


def _blank(lines: Records, layout: TextLayout) -> np.ndarray:
    blank = np.zeros(len(lines), bool)
    blanks = b" \t" if layout.format is not Format.DELIMITED else grammar_of(layout).blanks
    rows = lines.starting_with(blanks + b"\r\n\x1a")  # Old DOS programs end a file with Ctrl-Z.
    blank[rows] = matches(lines[rows].texts(), f"^[{escaped(blanks)}]*\\x1a?$")
    return blank


def _comments(lines: Records, layout: TextLayout) -> np.ndarray:
    comments = np.zeros(len(lines), bool)
    if pattern := layout.skipped_line:
        rows = np.arange(len(lines))
        if _PREFIXES.fullmatch(pattern):  # The usual comment marks: only lines that start like one need a look.
            rows = lines.starting_with(bytes(word.encode()[0] for word in re.findall(r"[^()|^.*]+", pattern)))
        texts = lines[rows].texts()
        if len(lines[rows].undecodable()):  # A comment may hold any bytes.
            texts = pa.array([text.decode(errors="replace") for text in texts.to_pylist()])
        comments[rows] = matches(texts.view(pa.string()), f"^(?:{pattern})$")
    return comments


def _positions(octets: np.ndarray, octet: int) -> np.ndarray:
    steps = range(0, len(octets) + 1, _SCAN_BYTES)
    return np.concatenate([np.flatnonzero(octets[at : at + _SCAN_BYTES] == octet) + at for at in steps])


def _irregular(lines: Records, size: int, grammar: Grammar) -> np.ndarray:
    """Which lines hold quotes, and not simply around whole cells."""
    quoted = np.logical_or.reduceat(lines.octets[:size] == grammar.quote[0], lines.starts)
    if grammar.simple:
        texts = between(lines.data, np.append(lines.starts, size))
        quoted[quoted] = ~matches(texts if quoted.all() else texts.filter(quoted), grammar.regular(one_line=True))
    return quoted


def _join_quoted(
    lines: Records, kept: np.ndarray, grammar: Grammar, size: int, *, final: bool
) -> tuple[int, tuple[tuple[int, str], ...]]:
    """Extend records over the lines inside their quotes, in place. Returns how many lines are decided, and warnings.

    A quote that is not properly closed takes no line along: its own line stays a record, which the parser refuses.
    """
    data = lines.data
    warnings: list[tuple[int, str]] = []
    hopeless = 0  # An unclosed quote was followed up to this offset. Lines before it need not try again.
    for row in np.flatnonzero(lines.odd).tolist():
        start, line_end = int(lines.starts[row]), int(lines.ends[row])
        if not kept[row] or line_end < hopeless or not grammar.reach(data, start, line_end)[1]:
            continue
        end, still_open = grammar.reach(data, start, min(size, start + MAX_RECORD_BYTES))
        if still_open and not final and size < start + MAX_RECORD_BYTES:
            return row, tuple(warnings)
        if still_open or end == size or data[end] not in b"\r\n":
            hopeless = end
            continue
        last = row + int(lines.ends[row:].searchsorted(end))
        if _look_like_rows(data[start:end], grammar):
            warnings.append((row, f"a quoted cell runs over {last - row + 1} lines that each look like a row"))
        lines.ends[row] = end
        kept[row + 1 : last + 1] = False
    return len(lines), tuple(warnings)


def _look_like_rows(record: bytes, grammar: Grammar) -> bool:
    """Two stray quotes can make valid CSV of the rows between them. All those rows then have the same width."""
    widths = {line.count(grammar.delimiter) for line in record.splitlines()}
    return len(widths) == 1 and widths != {0}
