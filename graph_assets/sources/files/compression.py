"""Decompression as a stream of bounded pieces."""

import bz2
import functools
import gzip
import lzma
import os
import zlib
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import IO, Any

import cramjam
import ncompress
import pyarrow as pa

from graph_assets.plan.inputs.files import Compression
from graph_assets.sources.files.diagnosis import not_readable_as
from graph_assets.sources.files.errors import Unreadable

PIECE_BYTES = 1 << 20
MAX_BLOCK_BYTES = 512 << 20  # Of formats whose blocks can only be unpacked whole.
_SNAPPY_START = b"\xff\x06\x00\x00sNaPpY"
_DAMAGE = (OSError, EOFError, ValueError, zlib.error, lzma.LZMAError, cramjam.DecompressionError)


def unpacked(raw: IO[bytes], compression: Compression) -> Generator[bytes, None, None]:
    if compression in (Compression.NONE, Compression.ZIP):  # An archive's members are files of their own.
        yield from pieces(raw)
        return
    start = raw.read(512)
    raw.seek(0)
    try:
        yield from _READERS[compression](raw) if start else ()
    except _DAMAGE as error:
        raise not_readable_as(compression, start, error) from error


def pieces(stream: Any) -> Iterator[bytes]:
    size = 1 << 16  # Only a header may be wanted.
    while piece := stream.read(size):
        yield piece
        size = PIECE_BYTES


def _deflate(raw: IO[bytes]) -> Iterator[bytes]:
    stream, pending = zlib.decompressobj(), b""
    while True:
        pending = pending or raw.read(PIECE_BYTES)
        if stream.eof and not pending:
            return
        if stream.eof:
            stream = zlib.decompressobj()
        piece = stream.decompress(pending, PIECE_BYTES)
        if not (pending or piece or stream.eof):
            raise EOFError("the stream has no end")
        pending = stream.unused_data if stream.eof else stream.unconsumed_tail
        yield piece


def _unix_compress(raw: IO[bytes]) -> Iterator[bytes]:
    """ncompress can only write to a stream, so a thread feeds a pipe. Closing the pipe ends the thread."""
    reading, writing = os.pipe()

    def unpack() -> None:
        with os.fdopen(writing, "wb") as pipe:
            ncompress.decompress(raw, pipe)

    with ThreadPoolExecutor(1) as thread, os.fdopen(reading, "rb") as pipe:
        unpacking = thread.submit(unpack)
        yield from pieces(pipe)
        unpacking.result()


def _lz4_block(raw: IO[bytes]) -> Iterator[bytes]:
    """One bare block, which does not tell its size: try larger buffers until it fits."""
    block = raw.read(MAX_BLOCK_BYTES)
    size, most = 4 * len(block), min(256 * len(block), MAX_BLOCK_BYTES)
    while True:
        size = min(2 * size, most)
        try:
            plain = memoryview(pa.allocate_buffer(size)).cast("B")
            plain = plain[: cramjam.lz4.decompress_block_into(block, plain, output_len=size)]
            break
        except cramjam.DecompressionError as error:
            if size == MAX_BLOCK_BYTES:
                raise Unreadable(f"it is damaged, or unpacks to more than the limit of {size >> 20} MiB") from error
            if size == most:
                raise
    yield from (bytes(plain[at : at + PIECE_BYTES]) for at in range(0, len(plain), PIECE_BYTES))


def _snappy_framed(raw: IO[bytes]) -> Iterator[bytes]:
    if raw.read(len(_SNAPPY_START)) != _SNAPPY_START:
        raise ValueError("it does not start as a framed snappy stream; Hadoop's files need snappy_raw")
    while frame := raw.read(4):
        frame += _exactly(raw, int.from_bytes(frame[1:], "little"))
        yield bytes(cramjam.snappy.decompress(_SNAPPY_START + frame))


def _snappy_hadoop(raw: IO[bytes]) -> Iterator[bytes]:
    """Blocks that state their plain size, each made of length-prefixed bare snappy chunks."""
    while prefix := raw.read(4):
        missing = int.from_bytes(prefix + _exactly(raw, 4 - len(prefix)))
        while missing > 0:
            chunk = _exactly(raw, int.from_bytes(_exactly(raw, 4)))
            if cramjam.snappy.decompress_raw_len(chunk) > min(missing, MAX_BLOCK_BYTES):
                raise ValueError("a chunk is larger than its block")
            piece = bytes(cramjam.snappy.decompress_raw(chunk))
            missing -= len(piece)
            yield piece


def _exactly(raw: IO[bytes], size: int) -> bytes:
    if size > MAX_BLOCK_BYTES or len(data := raw.read(size)) < size:
        raise EOFError("it ends inside a block")
    return data


def _opened_with(opener: Callable[..., Any]) -> Callable[[IO[bytes]], Iterator[bytes]]:
    return lambda raw: pieces(opener(raw))


_READERS: dict[Compression, Callable[[IO[bytes]], Iterator[bytes]]] = {
    Compression.GZIP: _opened_with(gzip.open),
    Compression.BZ2: _opened_with(bz2.open),
    Compression.XZ: _opened_with(lzma.open),
    Compression.LZMA: _opened_with(lzma.open),
    Compression.DEFLATE: _deflate,
    Compression.Z: _unix_compress,
    Compression.LZ4_FRAMED: _opened_with(functools.partial(pa.CompressedInputStream, compression="lz4")),
    Compression.ZSTD: _opened_with(functools.partial(pa.CompressedInputStream, compression="zstd")),
    Compression.LZ4_BLOCK: _lz4_block,
    Compression.SNAPPY_FRAMED: _snappy_framed,
    Compression.SNAPPY_RAW: _snappy_hadoop,
}
