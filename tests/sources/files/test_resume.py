"""Positions: in mid-file, after a file grew or was rewritten, and over byte ranges."""

import gzip
import json
import os
from dataclasses import replace

import pytest

from graph_assets.errors import LoadError
from graph_assets.plan.inputs.files import Compression
from graph_assets.plan.inputs.text import Format
from graph_assets.sources.base import Scope
from graph_assets.sources.files.filesystems import LocalFileSystem
from tests.sources.files.reading import chunks_of, end_of, lines_in, rows_in, source_of, write

WAYS = {
    "plain": ({}, str.encode),
    "gzip": ({"compression": Compression.GZIP}, lambda text: gzip.compress(text.encode())),
    "utf-16": ({"encoding": "utf-16"}, lambda text: text.encode("utf-16")),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "ports.csv"


def second_run(path, before, after, way="plain", **options):
    settings, encode = WAYS[way]
    source = source_of(path, encode(before), **settings, **options)
    position = json.loads(json.dumps(end_of(chunks_of(source))))
    write(path, encode(after))
    os.utime(path, ns=(1, 1))
    chunks = chunks_of(source, position)
    assert chunks_of(source, end_of(chunks)) == []
    return chunks


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(
    ("before", "added", "rows", "lines"),
    [
        ("n\n1\n", "2\n", ["2"], [3]),
        ("n\n1", "\n2", ["2"], [3]),
        ("n\r\n1", "\r\n2\r\n", ["2"], [3]),
        ('n\n"1\n1"', "\n2\n", ["2"], [4]),
        ("n\n1\n# no, ", "te\n2\n", ["2"], [4]),
        ("n\n1", "\n", [], []),
        ("n\n1", "", [], []),
    ],
)
def test_a_file_that_grew_resumes_at_its_old_end(path, way, before, added, rows, lines):
    chunks = second_run(path, before, before + added, way, skipped_line="#.*")
    assert (rows_in(chunks), lines_in(chunks)) == ([(row,) for row in rows], lines)
    assert not any(chunk.restarted or chunk.warnings for chunk in chunks)


def test_a_last_line_that_was_incomplete_is_read_again(path):
    [chunk] = second_run(path, "n\n1\n2", "n\n1\n25\n3\n")
    assert (rows_in([chunk]), chunk.restarted) == ([("25",), ("3",)], False)
    assert lines_in([chunk]) == [3, 4]


def test_a_json_array_can_grow(path):
    chunks = second_run(path, '[{"a": 1}\n]', '[{"a": 1},\n{"a": 2}\n]', format=Format.JSON)
    assert (rows_in(chunks), lines_in(chunks), chunks[0].restarted) == ([(2,)], [2], False)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("before", ["n\n1\n2\n", "n\n1\n2"])
@pytest.mark.parametrize("after", ["n\n7\n2\n", "n\n1\n7\n3\n", "m\n1\n2\n3\n", "n\n1\n", "n"])
def test_a_rewritten_file_is_read_from_its_start(path, way, before, after):
    chunks = second_run(path, before, after, way)
    assert chunks[0].restarted
    assert rows_in(chunks) == [(row,) for row in after.split()[1:]]


def test_an_unchanged_file_is_not_opened(path, monkeypatch):
    position = end_of(chunks_of(source_of(path, "n\n1")))
    monkeypatch.delattr(LocalFileSystem, "open")
    assert chunks_of(source_of(path), position) == []


def test_skip_and_limit_count_rows_across_runs(path):
    source = source_of(path, "n\n1\n\n2\n3\n", skip=1, limit=4)
    first = chunks_of(source, rows=1)
    write(path, "n\n1\n\n2\n3\n4\n5\n6\n")
    second = chunks_of(source, end_of(first))
    assert rows_in(first + second) == [("2",), ("3",), ("4",), ("5",)]
    assert chunks_of(source, end_of(second)) == []
    assert rows_in(chunks_of(source_of(path), end_of(second))) == [("6",)]


LONG = "n\n" + "".join(f"{number}\n" for number in range(400_000))


@pytest.mark.parametrize(
    ("change", "says"),
    [
        (lambda path: path.unlink(), "vanished"),
        (lambda path: write(path, LONG[:100]), "changed while it was read"),
        (lambda path: write(path, LONG.replace("1", "2")), "changed while it was read"),
        (lambda path: write(path, LONG.replace("1", "22")), "changed while it was read"),
    ],
)
def test_a_file_that_changes_while_it_is_read_is_an_error(path, change, says):
    source = source_of(path, LONG)
    os.utime(path, ns=(1, 1))
    chunks = source.read(source.splits()[0], None, 1000)
    next(chunks)
    change(path)
    with pytest.raises(LoadError, match=rf"ports\.csv: .*{says}"):
        next(chunks)


def test_what_is_appended_while_reading_is_left_for_the_next_run(path):
    source = source_of(path, LONG + "12")
    reading = source.read(source.splits()[0], None, 150_000)
    chunks = [next(reading)]
    with path.open("a") as file:
        file.write("34\n5\n")
    chunks += reading
    assert sum(map(len, chunks)) == 400_000
    assert [chunk.share for chunk in chunks] == sorted(chunk.share for chunk in chunks)
    assert rows_in(chunks_of(source, end_of(chunks))) == [("1234",), ("5",)]


def test_a_file_that_vanishes_after_it_was_listed_is_an_error(path):
    source = source_of(path, "n\n1\n")
    [split] = source.splits()
    path.unlink()
    with pytest.raises(LoadError, match="vanished"):
        next(source.read(split, None, 10))


QUOTED = "n,note\n" + "".join(f'{number},"a\n{number},x,b\n"\n# c\n' for number in range(12)) + "12,z"


@pytest.mark.parametrize("size", [3, 16, 50])
@pytest.mark.parametrize("options", [{}, {"skip": 3, "limit": 6}])
def test_byte_ranges_share_out_the_rows_whatever_lies_on_their_borders(path, size, options):
    source = source_of(path, QUOTED, skipped_line="#.*", **options)
    whole = chunks_of(source)
    parts = source.parts(source.splits()[0], (), size)
    assert sum(part.size for part in parts) == len(QUOTED)
    in_turn = [chunk for part in parts for chunk in source.read(part, None, 2)]
    shards = [source_of(path, scope=Scope(splits=(part.name,)), skipped_line="#.*", **options) for part in parts]
    for chunks in (in_turn, [chunk for shard in shards for chunk in chunks_of(shard)]):
        assert (rows_in(chunks), lines_in(chunks)) == (rows_in(whole), lines_in(whole))


def test_later_runs_keep_to_the_splits_that_have_progress(path):
    source = source_of(path, QUOTED, skipped_line="#.*")
    [split] = source.splits()
    assert source.parts(split, [split.name], 50) == source.parts(split, []) == [split]
    progress = {part.name: end_of(list(source.read(part, None, 9))) for part in source.parts(split, [], 50)[1:]}
    write(path, QUOTED + "\n" + "13,y\n" * 20)
    rest = [source.read(part, progress.get(part.name), 9) for part in source.parts(source.splits()[0], progress, 999)]
    assert [row[0] for chunks in rest for row in rows_in(chunks)] == ["0", "1", "2"] + ["13"] * 20


def test_compressed_files_have_no_ranges(path):
    source = source_of(path, gzip.compress(QUOTED.encode()), compression=Compression.GZIP)
    assert source.parts(source.splits()[0], (), 10) == source.splits()


def test_a_version_in_whole_seconds_is_not_trusted_while_it_is_fresh(path):
    entry = LocalFileSystem().entry(str(write(path, "n\n")))
    assert not replace(entry, modified=(entry.modified // 10**9 + 9) * 10**9).stamp
    assert replace(entry, modified=10**9).stamp
