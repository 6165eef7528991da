import os
from datetime import UTC, datetime

import pytest

from graph_assets.errors import LoadError
from graph_assets.plan.inputs.files import FileInput
from graph_assets.sources import source_for
from graph_assets.sources.base import Scope
from tests.sources.files.reading import chunks_of, end_of, read, source_of, write

FILES = [".h.csv", "a.csv", "a.csv.bak", "b[1].csv", "d=2024-03-01/x.csv", "d=2024-03-02/x.csv", "old/deep/y.csv"]
CLUTTER = ["_SUCCESS", ".DS_Store", ".a.csv.crc", "~$a.csv", "._a.csv"]


@pytest.fixture
def folder(tmp_path):
    for name in FILES + CLUTTER:
        write(tmp_path / "in" / name, "n\n1\n")
    return tmp_path / "in"


def names(folder, path, scope=None, **options):
    return [split.name for split in source_of(folder / path, scope=scope, base=str(folder), **options).splits()]


@pytest.mark.parametrize(
    ("path", "options", "expected"),
    [
        (".", {}, FILES[:4]),
        (".", {"extensions": ("bak",)}, ["a.csv.bak"]),
        (".", {"recursive": True}, FILES),
        (".", {"recursive": True, "include_folders": "d=.*", "exclude_folders": ".*02"}, FILES[:5]),
        ("?.csv", {}, ["a.csv"]),
        ("b[1].csv", {}, ["b[1].csv"]),
        ("d=*", {}, FILES[4:6]),
        ("**/[xy].csv", {}, FILES[4:]),
        ("d={%Y-%m-%d}/x.csv", {}, FILES[4:6]),
        ("none/*.csv", {}, []),
    ],
)
def test_folders_and_globs(folder, path, options, expected):
    assert names(folder, path, **options) == expected


@pytest.mark.parametrize(("first", "last", "expected"), [(2, 3, FILES[5:6]), (1, 9, FILES[4:6]), (5, 6, [])])
def test_time_windows_fill_the_placeholder(folder, first, last, expected):
    window = (datetime(2024, 3, first, tzinfo=UTC), datetime(2024, 3, last, tzinfo=UTC))
    assert names(folder, "d={%Y-%m-%d}/*.csv", Scope(windows=(window,))) == expected


def test_a_scope_names_splits(folder):
    assert names(folder, ".", Scope(splits=("b[1].csv", "a.csv"))) == ["a.csv", "b[1].csv"]
    with pytest.raises(LoadError, match=r"z\.csv: the file has vanished"):
        names(folder, ".", Scope(splits=("z.csv",)))


def test_a_file_that_two_paths_reach_is_read_once(folder):
    source = source_for(FileInput(paths=(f"{folder}/a.*", f"{folder}/old/../a.csv")))
    assert [split.name for split in source.splits()] == [f"{folder}/a.csv", f"{folder}/a.csv.bak"]


def test_progress_survives_moving_the_project(folder):
    before = source_of(folder / "a.csv", base=str(folder))
    [split], position = before.splits(), end_of(chunks_of(before))
    moved = folder.rename(folder.with_name("moved"))
    after = source_of(moved / "a.csv", base=str(moved))
    assert after.splits()[0].name == split.name
    assert not any(len(chunk) or chunk.restarted for chunk in chunks_of(after, position))


def test_a_name_that_is_not_utf8_is_read(tmp_path):
    write(tmp_path / os.fsdecode(b"c\xf4te.csv"), "n\n1\n")
    source = source_of(tmp_path, base=str(tmp_path))
    assert (source.splits()[0].name, len(chunks_of(source))) == ("c\\xf4te.csv", 1)


@pytest.mark.parametrize(
    ("path", "options", "says"),
    [
        ("a.cvs", {}, "no such file or folder\n  Did you mean 'a.csv'?"),
        ("a.csv.bak", {"extensions": ("csv",)}, "only the extensions csv"),
        ("*.tsv", {"must_match": True}, "no file matches"),
    ],
)
def test_problems(folder, path, options, says):
    [problem] = source_of(folder / path, **options).problems()
    assert says in str(problem)
    assert source_of(folder / "*.tsv").problems() == []


def test_unfinished_output_is_not_entered_unless_it_is_named(tmp_path):
    for folder in ("day=1", "_day=2", "day=3/_temporary", ".staging"):
        write(tmp_path / folder / "part.csv", f"n\n{folder}\n")
    finished = [("_day=2",), ("day=1",)]
    assert read(tmp_path / "**/*.csv") == read(tmp_path / "*/*.csv") == read(tmp_path, recursive=True) == finished
    assert read(tmp_path / "*/_temp*/*.csv") == read(tmp_path / "day=3/_temporary") == [("day=3/_temporary",)]
