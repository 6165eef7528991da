"""Streams that turn a file's text into a form that the record splitter reads."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import orjson

from graph_assets.errors import did_you_mean
from graph_assets.plan.inputs.text import TextLayout
from graph_assets.sources.files.errors import Unreadable
from graph_assets.sources.text.json_syntax import CLOSE, COLON, OPEN, punctuation
from graph_assets.sources.text.limits import MAX_RECORD_BYTES

_KEYS_IN_A_MESSAGE = 50


def reshaped(pieces: Iterator[bytes], layout: TextLayout) -> Iterator[bytes]:
    names = layout.records.split(".") if layout.records else []
    for depth, name in enumerate(names, 1):
        pieces = _member(pieces, name, b"[" if depth == len(names) else b"{")
    return _single_spaced(pieces) if layout.aligned else pieces


def _single_spaced(pieces: Iterator[bytes]) -> Iterator[bytes]:
    """With one space for each run of spaces and tabs, and none at either end of a line."""
    last, pending = b"\n", b""  # The last byte that was given out, and a space that may yet turn out to end a line.
    for piece in pieces:
        text = (last + pending + piece).replace(b"\t", b" ")
        while b"  " in text:
            text = text.replace(b"  ", b" ")
        for end in (b"\n", b"\r"):
            text = text.replace(end + b" ", end).replace(b" " + end, end)
        text, pending = (text[:-1], b" ") if text.endswith(b" ") else (text, b"")
        last = text[-1:]
        yield text[1:]


@dataclass(frozen=True)
class _Block:
    """JSON text that ends with a punctuation mark, and so outside any string."""

    data: bytes
    offsets: np.ndarray
    kinds: np.ndarray
    depths: np.ndarray  # After each mark, counted from the start of the file.

    def before(self, mark: int) -> bytes:
        """The text between a mark and the one before it."""
        return self.data[self.offsets[mark - 1] + 1 if mark else 0 : self.offsets[mark]]


def _blocks(pieces: Iterator[bytes]) -> Iterator[_Block]:
    rest, depth = b"", 0
    for piece in pieces:
        data = rest + piece
        offsets, kinds, depths = punctuation(data)
        size = int(offsets[-1]) + 1 if len(offsets) else 0
        if len(rest := data[size:]) > MAX_RECORD_BYTES:
            raise Unreadable(f"it has a value that is longer than the limit of {MAX_RECORD_BYTES >> 20} MiB")
        if size:
            yield _Block(data[:size], offsets, kinds, depths + depth)
            depth += int(depths[-1])
    if depth:
        raise Unreadable("its JSON is cut short or damaged")


def _members(pieces: Iterator[bytes]) -> Iterator[tuple[str, bytes]]:
    """The keys of the outermost object, each with its value's text. A long value comes in several parts."""
    key, closed = None, False
    for block in _blocks(pieces):
        start = 0
        for mark in np.flatnonzero(block.depths + (block.kinds == CLOSE) - (block.kinds == OPEN) <= 1).tolist():
            kind, depth, offset = block.kinds[mark], block.depths[mark], int(block.offsets[mark])
            if closed or (kind == OPEN and depth == 1 and block.data[offset] != ord("{")):
                raise Unreadable("it is not one JSON object, which `records` needs. For a list in each row, use `each`")
            if kind == COLON:
                key, start = _key(block.before(mark)), offset + 1
            elif key is not None and kind != OPEN and (kind != CLOSE or depth == 0):
                yield key, block.data[start:offset]
                key = None
            closed = depth == 0
        if key is not None:
            yield key, block.data[start:]


def _key(text: bytes) -> str:
    try:
        return str(orjson.loads(text))
    except orjson.JSONDecodeError:
        raise Unreadable(f"it is not valid JSON: {text.strip()[:40].decode(errors='replace')!r} is no key") from None


def _member(pieces: Iterator[bytes], name: str, opener: bytes) -> Iterator[bytes]:
    others: dict[str, None] = {}
    found = False
    for key, text in _members(pieces):
        if key != name:
            others |= {key: None} if len(others) < _KEYS_IN_A_MESSAGE else {}
        elif found:
            yield text
        elif text := text.lstrip():
            if not text.startswith(opener):
                raise Unreadable(f"its {name!r} is no {'array' if opener == b'[' else 'object'}, which `records` needs")
            found = True
            yield text
    if not found:
        raise Unreadable(f"it has no {name!r}, which `records` names. {did_you_mean(name, others)}".strip(". "))


def arrays_of_objects(pieces: Iterator[bytes]) -> list[str]:
    """What `records` could name at the top of a file. Raises Unreadable if that is not one JSON object."""
    starts: dict[str, bytes] = {}
    for key, text in _members(pieces):
        if len(start := starts.get(key, b"")) < 2:
            starts[key] = start + text.translate(None, b" \t\r\n")[:2]
    return [key for key, start in starts.items() if start.startswith(b"[{")]
