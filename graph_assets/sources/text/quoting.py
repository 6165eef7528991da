"""The grammar of delimited text: where a cell and a record end."""

import functools
import re

from graph_assets.plan.inputs.text import Format, TextLayout
from graph_assets.sources.text.limits import MAX_COLUMNS
from graph_assets.sources.text.record_ends import STAND_INS
from graph_assets.sources.text.records import escaped

_ESCAPE = re.compile(rb"(?:\\u[0-9a-fA-F]{4})+|\\.", re.DOTALL)
_CONTROLS = {b"n": b"\n", b"r": b"\r", b"t": b"\t", b"b": b"\b", b"f": b"\f"}
_JSON_RECORD = re.compile(rb'[^\n]+(?:\n[ \t"\]}][^\n]*)*')  # A line, or an indented block.


class Malformed(ValueError):
    """A record that cannot be cut into cells. The message is for the user."""


class TooManyCells(Malformed):
    def __init__(self) -> None:
        super().__init__(f"it has more cells than the limit of {MAX_COLUMNS:,}")


class Grammar:
    """A quote opens a cell only at its start, blanks aside. Anywhere else it is data, as in `3" bore`."""

    def __init__(self, layout: TextLayout) -> None:
        self.delimiter = layout.delimiter.encode()
        self.quote = (layout.quote or "").encode()
        self.blanks = bytes(blank for blank in b" \t" if blank not in self.delimiter[:1])
        self.trims = layout.trim_unquoted
        self.backslashes = layout.backslash_escapes
        # Whether Arrow's reader, which takes one byte for each, can read this layout.
        self.simple = len(self.delimiter) == 1 and len(self.quote) <= 1 and 0 not in self.delimiter + self.quote

        delimiter, blanks = escaped(self.delimiter), f"[{escaped(self.blanks)}]*+"
        quote = escaped(self.quote) or "(?!)"
        plain = f"[^{escaped(self.quote[:1])}\\\\]++|(?!{quote})[^\\\\]"
        inside = rf"(?:{plain}|\\[\s\S])*+" if self.backslashes else rf"(?:{plain}|\\|{quote}{quote})*+"
        bare = rf"(?:[^{escaped(self.delimiter[:1])}\r\n]++|(?!{delimiter})[^\r\n])*+"
        cell = f"(?:{blanks}{quote}({inside}){quote}{blanks}|(?!{blanks}{quote})({bare}))"
        self._cell = re.compile(f"{cell}(?:({delimiter})|\\Z)".encode())
        self._opening = re.compile(f"{blanks}{quote}{inside}({quote})?".encode())
        last = f"(?:{blanks}{quote}{inside}(?:{quote}{blanks}|(?P<open>))|{bare})"
        breaks = f"(?:{'|'.join(map(escaped, STAND_INS))})*+" if layout.record_delimiter else ""  # Before a record.
        self._record = re.compile(f"{breaks}(?:{cell}{delimiter})*+{last}".encode())
        self.empty_row = f"^(?:[ \\t]|{delimiter}|{escaped(self.quote * 2)})*$"

    def regular(self, *, one_line: bool) -> str:
        """An RE2 pattern of the records that Arrow's reader cuts as `cells` does. Only for a simple grammar."""
        delimiter, quote, blanks = escaped(self.delimiter), escaped(self.quote), escaped(self.blanks)
        if not quote:
            return r"^[^\r\n]*$"
        barred = quote + (r"\r\n" if one_line else "") + (r"\\" if self.backslashes else "")
        doubled = "" if self.backslashes else f"|{quote}{quote}"
        inside = f"(?:[^{barred}]{doubled})*"
        if self.trims:  # Arrow does not tell which cells were quoted, so all are trimmed.
            edge = f"(?:[^{barred}{blanks}]{doubled})"
            inside = f"(?:{edge}(?:{inside}{edge})?)?"
        bare = rf"[{blanks}]*(?:[^{quote}{delimiter}{blanks}\r\n][^{delimiter}\r\n]*)?"
        cell = f"(?:{quote}{inside}{quote}|{bare})"
        return f"^{cell}(?:{delimiter}{cell})*" + (r"[\r\n]*$" if one_line else "$")

    def reach(self, data: bytes, start: int, stop: int) -> tuple[int, bool]:
        """How far the record at `start` is well-formed, and whether a quote is still open there."""
        match = self._record.match(data, start, stop)
        assert match  # Even nothing is a record.
        return match.end(), match["open"] is not None

    def cells(self, record: bytes) -> list[bytes]:
        cells, at = [], 0
        while match := self._cell.match(record, at):
            quoted, bare, more = match.groups()
            if quoted is not None:
                cells.append(self._unquoted(quoted))
            else:
                cells.append(bare.strip(self.blanks) if self.trims else bare)
            if not more:
                return cells
            if len(cells) == MAX_COLUMNS:
                raise TooManyCells
            at = match.end()
        opening = self._opening.match(record, at)
        if not opening:
            raise Malformed("it holds a line break outside quotes")
        if opening[1]:
            raise Malformed(f"text follows the closing quote of cell {len(cells) + 1}; a quote in a cell is doubled")
        raise Malformed(f"the quote that opens cell {len(cells) + 1} is never closed")

    def _unquoted(self, inside: bytes) -> bytes:
        return _ESCAPE.sub(_unescaped, inside) if self.backslashes else inside.replace(self.quote * 2, self.quote)


def _unescaped(escape: re.Match[bytes]) -> bytes:
    if len(escape[0]) == 2:
        return _CONTROLS.get(escape[0][1:], escape[0][1:])
    try:
        return bytes.fromhex(escape[0].replace(b"\\u", b"").decode()).decode("utf-16-be").encode()
    except UnicodeDecodeError:
        raise Malformed(f"{escape[0].decode()} is half of a character") from None


def record_pattern(layout: TextLayout | None) -> re.Pattern[bytes]:
    """Finds the records in text that a user has edited. Rows of any input but delimited text are JSON there.

    Unlike the splitter it takes malformed records too, for `Source.parse` to say what is wrong with them.
    """
    if layout is None or layout.format is not Format.DELIMITED:
        return _JSON_RECORD
    if layout.quote is None:
        return re.compile(rb"[^\n]+")
    # A line, or several where a quote spans them. Only at the start of a cell does a quote open one.
    quote, delimiter = re.escape(layout.quote), re.escape(layout.delimiter)
    escape = r"\\." if layout.backslash_escapes else quote * 2
    quoted = f"(?:^|{delimiter}) *{quote}(?:{escape}|(?!{quote}).)*+{quote}"
    return re.compile(f"(?:{quoted}|[^\n])+".encode(), re.MULTILINE | re.DOTALL)


grammar_of = functools.lru_cache(maxsize=64)(Grammar)
