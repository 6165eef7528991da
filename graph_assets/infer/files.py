"""The tables in a folder: which files belong together, and how each is laid out."""

import glob
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from graph_assets.errors import ConfigError, LoadError, Problem
from graph_assets.infer.headers import declared_types, is_headed
from graph_assets.infer.layouts import sheet_layouts, text_layout
from graph_assets.infer.model import Guess, Table
from graph_assets.infer.scanning import scan
from graph_assets.infer.store import Store
from graph_assets.infer.writing import FILES, relative
from graph_assets.plan.inputs.files import Compression, FileInput
from graph_assets.plan.inputs.text import Format, Header, Layout

_FORMATS = dict.fromkeys((".csv", ".tsv", ".psv", ".tab", ".txt", ".dat"), Format.DELIMITED)
_FORMATS |= dict.fromkeys((".json", ".jsonl", ".ndjson"), Format.JSON)
_FORMATS |= {".parquet": Format.PARQUET, ".orc": Format.ORC, ".xlsx": Format.XLSX}
_COMPRESSIONS = {".gz": Compression.GZIP, ".bz2": Compression.BZ2, ".xz": Compression.XZ, ".lzma": Compression.LZMA}
_COMPRESSIONS |= {
    ".z": Compression.Z,
    ".lz4": Compression.LZ4_FRAMED,
    ".zst": Compression.ZSTD,
    ".zip": Compression.ZIP,
}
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
    input: FileInput  # With no paths, and with the header as the file has it.


def file_tables(data: Path, out: Path, encoding: str, store: Store, guess: Guess) -> list[Table]:
    if not data.exists():
        raise ConfigError(Problem(str(data), "there is no such file or folder"))
    data = data.absolute()
    groups: dict[tuple[Path, str, str], list[_File]] = {}
    for path in _paths(data, out) if data.is_dir() else [data]:
        try:
            for file in _look_at(path, encoding, [each[0] for each in groups.values()]):
                groups.setdefault((_home(path), file.name, repr(file.input)), []).append(file)
        except LoadError as error:
            guess.notes.append(f"left out: {error}")
    tables = []
    for files in groups.values():
        try:
            tables.append(_table(files, data if data.is_dir() else data.parent, out, store, guess))
        except LoadError as error:
            guess.notes.append(f"left out: {error}")
    guess.notes = list(map(_with_our_option, guess.notes))
    return tables


def _with_our_option(note: str) -> str:
    """The source's advice is for a pipeline that exists."""
    note = re.sub(r"encoding: (\S+) in pipeline\.yaml", r"--encoding \1", note)
    return note.replace("as encoding in pipeline.yaml", "with --encoding")


def _paths(folder: Path, out: Path) -> Iterator[Path]:
    """Header files come first, for the files that they describe have none of their own."""
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not _NO_DATA.fullmatch(name))
        ours = FILES if Path(parent).resolve() == out.resolve() or FILES[0] in names else ()
        for name in sorted(names, key=lambda name: (not _is_header(Path(name)), name)):
            if not _NO_DATA.fullmatch(name) and name not in ours:
                yield Path(parent, name)


def _look_at(path: Path, encoding: str, earlier: list[_File]) -> list[_File]:
    compression = _COMPRESSIONS.get(path.suffix.lower(), Compression.NONE)
    plain = path if compression is Compression.NONE else path.with_suffix("")
    format = _FORMATS.get(plain.suffix.lower())
    if format is None:
        raise LoadError(f"{path}: its name ends in none of {', '.join(_FORMATS)}")
    name = _PART.sub("", plain.stem) or _home(path).name or plain.stem
    input = FileInput(paths=(), layout=Layout(format=format), compression=compression)
    if format in (Format.DELIMITED, Format.JSON):
        input = replace(input, encoding=encoding)
    layouts, one = [input.layout], replace(input, paths=(str(path),))
    if format is Format.XLSX and compression is Compression.NONE:
        layouts = list(sheet_layouts(one))
    elif format is Format.DELIMITED:
        layouts = [text_layout(one)]
        if not is_headed(layouts[0].names or ()) and not _is_header(path):
            siblings = (each for each in earlier if (each.path.parent, each.name) == (path.parent, name))
            layouts = [each.input.layout for each in siblings if _is_header(each.path)][:1] or layouts
    return [_File(path, layout.sheet or name, replace(input, layout=layout)) for layout in layouts]


def _home(path: Path) -> Path:
    """The folder of the file's table, above those of its parts."""
    return next(each for each in path.parents if not _PARTITION.fullmatch(each.name))


def _is_header(path: Path) -> bool:
    """neo4j-admin lets a header have a file of its own."""
    return bool(re.search(r"[-_. ]headers?\.", path.name, re.IGNORECASE))


def _table(files: list[_File], root: Path, out: Path, store: Store, guess: Guess) -> Table:
    first = files[0]
    input = replace(first.input, paths=tuple(str(each.path) for each in files))
    place = str(first.path.relative_to(root)) + (f" and {len(files) - 1} more" if files[1:] else "")
    place += f", sheet {input.layout.sheet}" if input.layout.sheet else ""
    tries: list[tuple[Table, Guess]] = []
    # Files with another separator often do not quote, and then a quotation mark is text.
    for quote in ('"', None) if input.layout.delimiter != "," else ('"',):
        if not tries or tries[0][1].rejects:
            attempt, found = replace(input, layout=replace(input.layout, quote=quote)), Guess()
            table = Table(first.name, place, *_blocks(attempt, out))
            scan(table, attempt, store, found, declared_types(input.layout.names or ()))
            tries.append((table, found))
    table, found = min(tries, key=lambda each: each[1].rejects)
    if not table.columns:
        raise LoadError(f"{place}: it has no rows")
    guess.notes += found.notes
    guess.rejects += found.rejects
    if above := input.layout.title_rows:
        guess.note(table, f"it is read from line {above + 1} on, below a title or a header with unusable names")
    if input.layout.header is Header.NONE:
        guess.note(table, "its first row holds numbers, so it is taken for data and the columns are numbered")
    return table


def _blocks(input: FileInput, out: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """The input as struct.json has it, and what only pipeline.yaml can say."""
    layout = input.layout
    pattern = _glob(input.paths)
    block: dict[str, Any] = {"type": "FILE", "path": relative(pattern or input.paths[0], out)}
    settings: dict[str, Any] = {} if pattern else {"path": [relative(each, out) for each in input.paths]}
    if layout.format is Format.DELIMITED:
        block |= {"format": "CSV"} if layout.quote else {"format": "TEXT", "delimiter": layout.delimiter}
        if layout.header is Header.NONE or layout.title_rows or len(input.paths) > 1:
            block["header"] = list(layout.names or ())
        block["skipped_line"] = {"regex": ""}  # By default, a row that starts with # is a comment.
        settings |= {"separator": layout.delimiter} if layout.quote and layout.delimiter != "," else {}
        if any(each.many for each in declared_types(layout.names or ()).values()):
            block["list_format"] = {"elem_delimiter": _array_delimiter(Path(input.paths[0]).parent)}
    elif layout.format is Format.JSON:
        block["format"] = "JSON"
    elif layout.format is Format.XLSX:
        settings["format"] = "xlsx"
    else:
        block["compression"] = layout.format.upper()
    settings |= {key: value for key in ("sheet", "title_rows") if (value := getattr(layout, key))}
    if input.compression is not Compression.NONE:
        settings["compression"] = input.compression.value
    if input.encoding != FileInput.encoding:
        block["charset"] = input.encoding
    return block, settings


def _glob(paths: tuple[str, ...]) -> str | None:
    """One path or pattern for exactly these files."""
    if len(paths) == 1:
        return paths[0]
    start = os.path.commonprefix(paths).rstrip("0123456789")  # noqa: RUF071
    pattern = f"{glob.escape(start)}[0-9]*{Path(paths[0]).suffix}"
    return pattern if sorted(glob.glob(pattern)) == sorted(paths) else None  # noqa: PTH207


def _array_delimiter(folder: Path) -> str:
    """The usual one, unless `graph-assets export` had to choose another."""
    arguments = folder / "import.args"
    given = arguments.is_file() and re.search(rb"--array-delimiter=U\+([0-9A-F]{4})", arguments.read_bytes())
    return chr(int(given[1], 16)) if given else ";"
