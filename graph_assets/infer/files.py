"""The tables in a folder: which files belong together, and how each is laid out."""

import glob
import os
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from graph_assets.errors import ConfigError, LoadError, Problem
from graph_assets.infer.headers import header_of
from graph_assets.infer.layouts import FileTable, json_readings, sheet_readings, text_reading
from graph_assets.infer.model import Guess, Table
from graph_assets.infer.scanning import scan
from graph_assets.infer.scratch import Scratch
from graph_assets.infer.writing import FILE
from graph_assets.pipeline.inputs import COMPRESSIONS, FORMATS, file_input
from graph_assets.pipeline.writing import one_or_all, relative
from graph_assets.plan.inputs.text import WHITESPACE, Format
from graph_assets.sources.files.filesystems import LocalFileSystem
from graph_assets.sources.files.lakes import kind_of_table

_NAMING_SUFFIXES = (".nodes", ".edges", ".links", ".cites", ".content")  # As in cora.cites. They name the table.
_FORMATS = FORMATS | dict.fromkeys((".psv", ".tab", ".dat", ".data", ".edgelist", *_NAMING_SUFFIXES), Format.DELIMITED)
_NO_DATA = re.compile(
    r"\..*|~\$.*|_SUCCESS|_(common_)?metadata|__MACOSX|failure-data|import\.args"
    r"|(readme|licen[sc]e|notice|copying|changelog)(\.txt|\.md)?",
    re.IGNORECASE,
)
_PARTITION = re.compile(r".+=.*|[-0-9]+")  # A folder that holds a part of a table.
_PART = re.compile(r"^part[-_]\d.*|^data(?:[-_]\d+)*$|(?:[-_. ]+(?:part[-_]?)?\d+|[-_. ]+headers?)+$", re.IGNORECASE)


@dataclass(frozen=True)
class _File:
    path: Path
    name: str  # Of its table.
    ending: str  # The suffixes of its format and compression.
    reading: FileTable


def file_tables(data: Path, out: Path, encoding: str, scratch: Scratch, guess: Guess) -> list[Table]:
    if not data.exists():
        raise ConfigError(Problem(str(data), "there is no such file or folder"))
    data = data.absolute()
    paths = list(_paths(data)) if data.is_dir() else [data]
    around = {path.name.partition(".")[0] for path in paths}
    groups: dict[tuple[Path, str, str, str], list[_File]] = {}
    for path in paths:
        try:
            for file in _look_at(path, encoding, around, [each[0] for each in groups.values()]):
                shape = repr((file.reading.settings, file.reading.names))
                groups.setdefault((_home(path), file.name, file.ending, shape), []).append(file)
        except LoadError as error:
            guess.note(None, f"left out: {error}")
    tables = []
    for files in groups.values():
        try:
            tables.append(_table(files, data if data.is_dir() else data.parent, out, scratch, guess))
        except LoadError as error:
            guess.note(None, f"left out: {error}")
    guess.notes = [(table, _with_our_option(text)) for table, text in guess.notes]
    return tables


def _with_our_option(note: str) -> str:
    """The source's advice is for a pipeline that exists."""
    note = re.sub(r"encoding: (\S+) in pipeline\.yaml", r"--encoding \1", note)
    return note.replace("as encoding in pipeline.yaml", "with --encoding")


def _paths(folder: Path) -> Iterator[Path]:
    """Header files come first, for the files that they describe have none of their own."""
    for parent, folders, names in os.walk(folder):
        if kind_of_table(LocalFileSystem(), parent):  # The source knows which of a lake table's files are live.
            folders.clear()
            yield Path(parent)
            continue
        folders[:] = sorted(name for name in folders if not _NO_DATA.fullmatch(name))
        ours = (FILE, "struct.json", "schema.groovy") if FILE in names else ()
        for name in sorted(names, key=lambda name: (not _is_header(Path(name)), name)):
            if not _NO_DATA.fullmatch(name) and name not in ours:
                yield Path(parent, name)


def _look_at(path: Path, encoding: str, around: Collection[str], earlier: list[_File]) -> list[_File]:
    if path.is_dir():
        return [_File(path, path.name, "", FileTable())]
    plain = path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path
    suffix, ending = plain.suffix.lower(), path.name.removeprefix(plain.stem)
    if (format := _FORMATS.get(suffix)) is None:
        raise LoadError(f"{path}: its name ends in none of {', '.join(_FORMATS)}")
    name = suffix[1:] if suffix in _NAMING_SUFFIXES else _PART.sub("", plain.stem) or _home(path).name or plain.stem
    more = {"encoding": encoding} if encoding != "utf-8" and format in (Format.DELIMITED, Format.JSON) else {}
    input, readings = file_input({"path": str(path), **more}), [FileTable()]
    if format is Format.XLSX and plain == path:
        readings = list(sheet_readings(input))
    elif suffix == ".json":
        readings = json_readings(input)
    elif format is Format.DELIMITED:
        readings = [text_reading(input, around)]
        siblings = [each for each in earlier if (each.path.parent, each.name) == (path.parent, name)]
        if not header_of(readings[0].names) and not _is_header(path):
            readings = [each.reading for each in siblings if _is_header(each.path)][:1] or readings
        settings = dict(readings[0].settings)
        settings |= {"header": list(readings[0].names)} if _is_header(path) else {}
        if settings.get("separator") == input.layout.delimiter:
            del settings["separator"]
        readings = [replace(readings[0], settings=settings)]
    return [
        _File(path, each.settings.get("sheet") or each.settings.get("records") or name, ending, each)
        for each in (replace(each, settings=each.settings | more) for each in readings)
    ]


def _home(path: Path) -> Path:
    """The folder of the file's table, above those of its parts."""
    return next(each for each in path.parents if not _PARTITION.fullmatch(each.name))


def _is_header(path: Path) -> bool:
    """neo4j-admin lets a header have a file of its own."""
    return bool(re.search(r"[-_. ]headers?\.", path.name, re.IGNORECASE))


def _table(files: list[_File], root: Path, out: Path, scratch: Scratch, guess: Guess) -> Table:
    first, paths = files[0], [str(each.path) for each in files]
    reading, header = first.reading, header_of(first.reading.names)
    place = str(first.path.relative_to(root.parent if first.path == root else root)) + (
        f" and {len(files) - 1} more" if files[1:] else ""
    )
    place += "".join(f", {key} {reading.settings[key]}" for key in ("sheet", "records") if key in reading.settings)
    settings = {
        "path": one_or_all([relative(each, out) for each in _patterns(paths, first.ending)]),
        **reading.settings,
    }
    mark = _array_delimiter(first.path.parent)
    if header and (mark != ";" or any(each.many for each in header.types.values())):
        settings["list_separator"] = mark
    delimiter = file_input(settings | {"path": paths}).layout.delimiter
    tries: list[tuple[Table, Guess]] = []
    # Files with another separator often do not quote, and then a quotation mark is text.
    for more in ({}, {"quote": ""}) if delimiter != "," and settings.get("separator") != WHITESPACE else ({},):
        if not tries or tries[0][1].rejects:
            input, found = file_input(settings | more | {"path": paths}), Guess()
            table = Table(first.name, place, settings | more, input.kind, numbered=reading.numbered)
            scan(table, input, scratch, found, header.types if header else None)
            tries.append((table, found))
    table, found = min(tries, key=lambda each: each[1].rejects)
    if not table.columns or not scratch.filled(table):
        raise LoadError(f"{place}: {found.notes[0][1] if found.rejects else 'it has no rows'}")
    guess.notes += [(table, reading.note)] * bool(reading.note) + found.notes
    guess.expected += found.expected
    return table


def _patterns(paths: list[str], ending: str) -> list[str]:
    """One pattern for exactly these files, if there is one."""
    start = os.path.commonprefix(paths).rstrip("0123456789")  # noqa: RUF071
    pattern = f"{glob.escape(start)}[0-9]*{ending}"
    return [pattern] if len(paths) > 1 and sorted(glob.glob(pattern)) == sorted(paths) else paths  # noqa: PTH207


def _array_delimiter(folder: Path) -> str:
    """The usual one, unless `graph-assets export` had to choose another."""
    arguments = folder / "import.args"
    given = arguments.is_file() and re.search(rb"--array-delimiter=U\+([0-9A-F]{4})", arguments.read_bytes())
    return chr(int(given[1], 16)) if given else ";"
