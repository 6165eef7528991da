import bz2
import gzip
import lzma
import tracemalloc
import zlib

import cramjam
import ncompress
import pytest

from graph_assets.errors import LoadError
from graph_assets.plan.inputs.files import Compression
from graph_assets.plan.inputs.text import Format
from tests.sources.files.reading import chunks_of, end_of, read, rows_in, source_of, zipped

ROWS = [(f"port {number}", str(number * number)) for number in range(12_000)]
TEXT = "".join(f"{name},{size}\n" for name, size in [("name", "size"), *ROWS]).encode()


def hadoop_snappy(data):
    blocks = [data[at : at + 50_000] for at in range(0, len(data), 50_000)]
    packed = b""
    for block in blocks:
        chunks = [bytes(cramjam.snappy.compress_raw(half)) for half in (block[:999], block[999:]) if half]
        packed += len(block).to_bytes(4) + b"".join(len(chunk).to_bytes(4) + chunk for chunk in chunks)
    return packed


PACKERS = {
    Compression.GZIP: gzip.compress,
    Compression.BZ2: bz2.compress,
    Compression.XZ: lambda data: lzma.compress(data, preset=0),
    Compression.LZMA: lambda data: lzma.compress(data, lzma.FORMAT_ALONE, preset=0),
    Compression.DEFLATE: zlib.compress,
    Compression.Z: lambda data: ncompress.compress(data),
    Compression.LZ4_FRAMED: lambda data: bytes(cramjam.lz4.compress(data)),
    Compression.LZ4_BLOCK: lambda data: bytes(cramjam.lz4.compress_block(data, store_size=False)),
    Compression.SNAPPY_FRAMED: lambda data: bytes(cramjam.snappy.compress(data)),
    Compression.SNAPPY_RAW: hadoop_snappy,
    Compression.ZSTD: lambda data: bytes(cramjam.zstd.compress(data)),
    Compression.ZIP: zipped,
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "ports.dat"


@pytest.mark.parametrize("compression", PACKERS)
def test_a_compressed_file_is_read_and_resumed(path, compression):
    source = source_of(path, PACKERS[compression](TEXT), compression=compression)
    chunks = chunks_of(source, rows=5000)
    assert rows_in(chunks) == ROWS
    assert rows_in(chunks_of(source, chunks[1].position(3), 9000)) == ROWS[len(chunks[0]) + 3 :]
    assert chunks_of(source, end_of(chunks)) == []


@pytest.mark.parametrize(
    "compression", sorted(PACKERS.keys() - {Compression.Z, Compression.LZ4_BLOCK, Compression.ZIP})
)
def test_concatenated_members_are_all_read(path, compression):
    pack = PACKERS[compression]
    assert read(path, pack(b"name\nArn\nB") + pack(b"el\n"), compression=compression) == [("Arn",), ("Bel",)]


@pytest.mark.parametrize("compression", PACKERS)
@pytest.mark.parametrize("missing", [3, 999])
def test_a_truncated_file_is_an_error(path, compression, missing):
    with pytest.raises(LoadError, match=r"ports\.dat.*cut short or damaged"):
        read(path, PACKERS[compression](TEXT)[:-missing], compression=compression)


@pytest.mark.parametrize("compression", [each for each in PACKERS if each.hides_truncation])
def test_without_an_end_marker_a_last_record_must_have_its_end(path, compression):
    pack = PACKERS[compression]
    with pytest.raises(LoadError, match="cut short or damaged: line 3 has no end"):
        read(path, pack(b"name,size\nArn,4\nBel,7"), compression=compression)
    with pytest.raises(LoadError, match="cut short"):
        read(path, pack(b'{"a": 1}\n{"a": 2'), compression=compression, format=Format.JSON)
    assert read(path, pack(b'{"a": 1}\n{"a": 2}'), compression=compression, format=Format.JSON) == [(1,), (2,)]


@pytest.mark.parametrize("compression", PACKERS)
def test_a_wrong_compression_is_named(path, compression):
    with pytest.raises(LoadError, match="compression: none"):
        read(path, TEXT, compression=compression)
    if compression not in (Compression.LZ4_BLOCK, Compression.SNAPPY_RAW):  # Which have no signature.
        with pytest.raises(LoadError, match=f"compression: {compression} "):
            read(path, PACKERS[compression](TEXT))


def test_each_member_of_a_zip_file_is_a_split(path):
    others = {"b/more.csv": "size,name\n1,Bel\n", "b/": "", "__MACOSX/._ports.csv": "\x00"}
    source = source_of(path, zipped("name,size\nArn,4\n", **others), compression=Compression.ZIP, base=str(path.parent))
    assert [split.name for split in source.splits()] == ["ports.dat/b/more.csv", "ports.dat/ports.csv"]
    assert [chunk.cells["name"].to_pylist() for chunk in chunks_of(source)] == [["Bel"], ["Arn"]]


@pytest.mark.parametrize(
    ("start", "format"), [(b"name\nArn\n", Format.DELIMITED), (b'{"a":"', Format.JSON), (b'[{"a":"', Format.JSON)]
)
def test_a_file_that_expands_without_a_line_break_is_refused_in_bounded_memory(path, start, format):
    bomb = gzip.compress(start) + gzip.compress(b"x" * (1 << 22)) * 1000
    tracemalloc.start()
    try:
        with pytest.raises(LoadError, match="limit of 32 MiB"):
            read(path, bomb, compression=Compression.GZIP, format=format)
        assert tracemalloc.get_traced_memory()[1] < 300 << 20
    finally:
        tracemalloc.stop()
