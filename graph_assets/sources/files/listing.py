"""From an input's paths to its files: folders, globs, date placeholders and archives."""

import fnmatch
import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import PurePosixPath

from graph_assets.errors import LoadError
from graph_assets.plan.inputs import window_name
from graph_assets.plan.inputs.files import DATE_PLACEHOLDER, WILDCARD, Compression, FileInput
from graph_assets.sources.files.errors import Unreadable
from graph_assets.sources.files.filesystems import DirEntry, File, FileSystem, archive

_DIGITS = {"Y": 4, "G": 4, "j": 3, "u": 1, "w": 1} | dict.fromkeys("ymdHIMSUVW", 2)
# What operating systems, office programs and Hadoop leave beside the data.
_CLUTTER = re.compile(
    r"\.DS_Store|Thumbs\.db|desktop\.ini|\._.*|~\$.*|\.~lock\..*#|\..*\.crc|_SUCCESS|.*\._COPYING_"
    r"|_(?:common_)?metadata|_(?:started|committed)_.*|\..*\.inprogress(?:\..*)?"
)
# Spark and Hive keep unfinished output in such folders. A name with = is a partition, such as _day=1.
_HIDDEN_FOLDER = re.compile(r"\..*|_[^=]*")
_MAX_DEPTH = 32  # Links can make a tree endless.


def is_pattern(fs: FileSystem, path: str) -> bool:
    return bool(DATE_PLACEHOLDER.search(path) or (fs.has_folders and WILDCARD.search(path)))


def fixed_folder(pattern: str) -> str:
    """The part of a path before its first wildcard or placeholder, as far as it is a folder."""
    return posixpath.dirname(WILDCARD.split(DATE_PLACEHOLDER.split(pattern)[0])[0])


def is_dated(path: str) -> bool:
    return bool(DATE_PLACEHOLDER.search(path))


def has_extension(entry: DirEntry, input: FileInput) -> bool:
    return input.extensions is None or PurePosixPath(entry.name).suffix[1:] in input.extensions


def files_at(
    fs: FileSystem, path: str, input: FileInput, windows: Sequence[tuple[datetime, datetime]]
) -> Iterator[File]:
    """The files that one of the input's paths stands for, in name order. Empty ones are included."""
    if is_dated(path) and not (windows or fs.has_folders):
        raise LoadError(f"{fs.prefix}{path}: a web server's files cannot be listed. Load them by time partitions")
    for pattern in _dated(path, windows):
        with fs.explaining_errors(pattern):
            entries = [each for match in _matches(fs, pattern) for each in _files_in(fs, match, input)]
        for entry in entries:
            if has_extension(entry, input):
                file = File(fs, entry, file_name(fs, entry.path, input.base))
                yield from _members(file) if input.compression is Compression.ZIP and entry.size else [file]


def window_of(path: str, pattern: str, input: FileInput) -> str:
    """The `window_name` of the time partition that a file's path spells, or "" if it spells none."""
    if not input.partitioning:
        return ""
    pieces, directives, regex = DATE_PLACEHOLDER.split(posixpath.normpath(pattern)), [], ""
    for text, placeholder in zip(pieces[::2], [*pieces[1::2], ""], strict=True):
        regex += ".*?".join(map(re.escape, re.split(r"\*+/?|\?|\[.+?\]", text)))
        for literal, short, letter in re.findall("([^%]+)|%(-?)(.)", placeholder):
            digits = _DIGITS.get(letter)
            regex += re.escape(literal) or (rf"(\d{{{1 if short else digits},{digits}}})" if digits else "([^/]+?)")
            directives += [] if literal else [f"%{letter}".replace("%F", "%Y-%m-%d")]
    if not (found := re.fullmatch(f"{regex}(?:/.*)?", posixpath.normpath(path), re.DOTALL)):
        return ""
    given = dict(zip(directives, found.groups(), strict=True))
    try:
        return window_name(
            input.partitioning.window_at(datetime.strptime(" ".join(given.values()), " ".join(given)))[0]
        )
    except (ValueError, re.error):
        return ""


def _dated(path: str, windows: Sequence[tuple[datetime, datetime]]) -> list[str]:
    """The path for every moment of the windows. Without windows, a glob for any moment."""
    formats = "".join(DATE_PLACEHOLDER.findall(path))
    if not formats or not windows:
        return [DATE_PLACEHOLDER.sub(lambda found: re.sub("%-?.", _any_value, found[1]), path)]
    steps = (("ST", timedelta(seconds=1)), ("MR", timedelta(minutes=1)), ("HI", timedelta(hours=1)))
    step = next((step for letters, step in steps if re.search(f"%-?[{letters}]", formats)), timedelta(days=1))
    paths: dict[str, None] = {}
    for moment, end in windows:
        while moment < end:
            paths[DATE_PLACEHOLDER.sub(lambda found: moment.strftime(found[1]), path)] = None  # noqa: B023
            moment += step
    return list(paths)


def _any_value(directive: re.Match[str]) -> str:
    letter = directive[0][1:]
    return "%" if letter == "%" else "[0-9]" * _DIGITS.get(letter, 0) or "*"


def _matches(fs: FileSystem, pattern: str) -> list[DirEntry]:
    """A name that exists is meant literally, brackets and all. `**` stands for any depth of folders."""
    if entry := fs.entry(pattern):
        return [entry]
    parent, name = posixpath.split(pattern.rstrip("/"))
    if not (WILDCARD.search(pattern) and name and fs.has_folders):
        return []
    folders = [each for each in _matches(fs, parent) if each.is_folder]
    if name == "**":
        return [each for folder in folders for each in _tree(fs, folder)]
    if not WILDCARD.search(name):
        return [entry for folder in folders if (entry := fs.entry(posixpath.join(folder.path, name)))]
    children = (child for folder in folders for child in _children(fs, folder))
    children = (each for each in children if name.startswith((".", "_")) or not _is_hidden(each))
    return [each for each in children if each.name == name or fnmatch.fnmatchcase(each.name, name)]


def _tree(fs: FileSystem, folder: DirEntry, depth: int = 0) -> Iterator[DirEntry]:
    yield folder
    for child in _children(fs, folder, depth):
        if child.is_folder and not _is_hidden(child):
            yield from _tree(fs, child, depth + 1)


def _files_in(fs: FileSystem, entry: DirEntry, input: FileInput, depth: int = 0) -> Iterator[DirEntry]:
    if not entry.is_folder:
        yield entry
        return
    for child in _children(fs, entry, depth):
        if not child.is_folder or _is_entered(child, input):
            yield from _files_in(fs, child, input, depth + 1)


def _is_hidden(entry: DirEntry) -> bool:
    return entry.is_folder and bool(_HIDDEN_FOLDER.fullmatch(entry.name))


def _is_entered(folder: DirEntry, input: FileInput) -> bool:
    included = re.fullmatch(input.include_folders, folder.name) if input.include_folders else not _is_hidden(folder)
    excluded = input.exclude_folders and re.fullmatch(input.exclude_folders, folder.name)
    return bool(input.recursive and included and not excluded)


def _children(fs: FileSystem, folder: DirEntry, depth: int = 0) -> list[DirEntry]:
    if depth > _MAX_DEPTH:
        raise LoadError(f"{fs.prefix}{folder.path}: folders are nested over {_MAX_DEPTH} deep. Does a link loop?")
    children = (each for each in fs.children(folder.path) if not _CLUTTER.fullmatch(each.name))
    return sorted(children, key=lambda each: each.name)


def _members(file: File) -> list[File]:
    try:
        with file.opened() as (raw, _), archive(raw) as zipped:
            members = {each.filename: each for each in zipped.infolist() if not each.is_dir()}
    except Unreadable as error:
        raise LoadError(f"{file.place}: {error}") from error
    wanted = sorted(name for name in members if not _CLUTTER.fullmatch(posixpath.basename(name)))
    return [replace(file, name=f"{file.name}/{name}", member=members[name]) for name in wanted]


def file_name(fs: FileSystem, path: str, base: str | None) -> str:
    """Relative for a file that probably moves with the project: one under `base`, or under the folder above it."""
    path = posixpath.normpath(path)
    if base and not fs.prefix:
        root = PurePosixPath(base)
        if PurePosixPath(path).is_relative_to(root.parent if len(root.parts) > 2 else root):
            path = posixpath.relpath(path, base)
    return fs.prefix + os.fsencode(path).decode(errors="backslashreplace")
