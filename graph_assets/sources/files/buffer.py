"""A file's text as UTF-8 blocks, with a running checksum that tells a longer file from a rewritten one."""

import codecs
import re
import zlib
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Self

from graph_assets.sources.files.errors import Unreadable
from graph_assets.sources.text import record_ends
from graph_assets.tables.chunk import Position

_SKIP_BYTES = 8 << 20
_KEPT = re.compile(rb"\xed([\xb2\xb3])([\x80-\xbf])")


def _keep(error: UnicodeError) -> tuple[str, int]:
    """Undecodable bytes become lone surrogates, which stay invalid in UTF-8 whatever their neighbours are."""
    assert isinstance(error, UnicodeDecodeError)
    return "".join(chr(0xDC00 + octet) for octet in error.object[error.start : error.end]), error.end


codecs.register_error("graph_assets.keep", _keep)


def is_utf8(encoding: str) -> bool:
    return codecs.lookup(encoding).name in ("utf-8", "utf-8-sig")


def transcoded(pieces: Iterator[bytes], encoding: str) -> Iterator[bytes]:
    decoder = codecs.getincrementaldecoder(encoding)("graph_assets.keep")
    try:
        for piece in pieces:
            yield decoder.decode(piece).encode(errors="surrogatepass")
        yield decoder.decode(b"", True).encode(errors="surrogatepass")
    except UnicodeError as error:
        fix = f"Set encoding: {encoding}-le or {encoding}-be in pipeline.yaml, or whichever it really has"
        raise Unreadable(f"it lacks the byte order mark of {encoding}. {fix}") from error


def with_line_breaks(pieces: Iterator[bytes], record_end: str) -> Iterator[bytes]:
    for piece in record_ends.whole_characters(pieces):
        if any(each in piece for each in record_ends.STAND_INS):
            raise Unreadable("it holds U+FDD0 or U+FDD1, which cannot be read with a record delimiter")
        yield record_ends.as_lines(piece, record_end)


def with_original_bytes(text: bytes) -> bytes:
    """A transcoded text with its undecodable bytes as they were in the file."""
    return _KEPT.sub(lambda kept: bytes([(kept[1][0] & 3) << 6 | kept[2][0] & 63]), text)


@dataclass(frozen=True)
class Checkpoint:
    """A position between two records, with the checksum of all before it. Its fields are part of the stored format."""

    offset: int = 0  # Bytes of unpacked UTF-8 text.
    line: int = 0
    rows: int = 0
    crc: int = 0

    @classmethod
    def at(cls, position: Position) -> Self:
        return cls(*(position.get(name, 0) for name in asdict(cls())))

    def after(self, data: bytes, size: int, lines: int, rows: int) -> "Checkpoint":
        crc = zlib.crc32(memoryview(data)[:size], self.crc)
        return Checkpoint(self.offset + size, self.line + lines, self.rows + rows, crc)


class TextBuffer:
    """A window on a file's text. `data` is what has been read beyond `checkpoint`."""

    def __init__(self, pieces: Iterator[bytes], checkpoint: Checkpoint) -> None:
        self._pieces, self.checkpoint = pieces, checkpoint
        self.data = b""
        self.final = False  # `data` reaches the end of the file, and ends with a line break.
        self.added_newline = False  # That line break is not in the file.

    def fill(self, size: int) -> None:
        parts, have = [self.data], len(self.data)
        while have <= size and not self.final:
            if (piece := next(self._pieces, None)) is None:
                self.final = True
                self.added_newline = have > 0 and parts[-1][-1] not in b"\r\n"
                piece = b"\n" * self.added_newline
            if piece:
                parts.append(piece)
                have += len(piece)
        self.data = b"".join(parts)

    def block(self, size: int) -> tuple[bytes, bool]:
        """At least `size` bytes, and not many more, unless the file ends first. With whether it does."""
        self.fill(size)
        if len(self.data) > 2 * size + (1 << 12):
            return self.data[:size], False
        return self.data, self.final

    def advance(self, size: int, lines: int = 0, rows: int = 0) -> None:
        self.checkpoint = self.checkpoint.after(self.data, size, lines, rows)
        self.data = self.data[size:]

    def advance_to(self, checkpoint: Checkpoint) -> bool:
        """Skip to `checkpoint`, and return whether the text before it still has its checksum."""
        while (missing := checkpoint.offset - self.checkpoint.offset) > 0:
            self.fill(min(missing, _SKIP_BYTES))
            if (size := min(missing, len(self.data) - self.added_newline)) <= 0:
                return False
            self.advance(size)
        same = (self.checkpoint.offset, self.checkpoint.crc) == (checkpoint.offset, checkpoint.crc)
        self.checkpoint = checkpoint
        return same
