"""The source of every FileInput."""

import functools
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import TYPE_CHECKING

import orjson
import pyarrow as pa

from graph_assets.errors import ConfigError, LoadError, Problem
from graph_assets.plan.inputs.files import Compression, FileInput
from graph_assets.plan.inputs.text import Format, Header, Ragged
from graph_assets.plan.mapping import Columns
from graph_assets.sources.base import Scope, Source, Split
from graph_assets.sources.files.diagnosis import undecodable
from graph_assets.sources.files.errors import Unreadable
from graph_assets.sources.files.filesystems import File, FileSystem
from graph_assets.sources.files.lakes import refuse_data_files, table_of
from graph_assets.sources.files.listing import (
    file_name,
    files_at,
    fixed_folder,
    has_extension,
    is_dated,
    is_pattern,
    window_of,
)
from graph_assets.sources.files.locations import Locations
from graph_assets.sources.files.text import WHOLE, Bookmark, TextFile, can_seek
from graph_assets.sources.files.totals import without_totals
from graph_assets.sources.text import Parsed, parse_records
from graph_assets.sources.text.quoting import Malformed, grammar_of
from graph_assets.tables.chunk import Chunk, Position

if TYPE_CHECKING:
    from graph_assets.sources.files.lakes.table import LakeTable

_PART = re.compile(r"(.+)#bytes=(\d+)-(\d+)", re.DOTALL)
_TEXT_FORMATS = (Format.DELIMITED, Format.JSON)


class FileSource(Source):
    def __init__(self, input: FileInput, scope: Scope | None = None) -> None:
        self._input, self._scope = input, scope or Scope()
        self._locations = Locations(input.connection)
        self._bookmark = Bookmark()

    def problems(self) -> list[Problem]:
        problems = []
        try:
            compression = self._input.compression
            if self._format not in _TEXT_FORMATS and compression not in (Compression.NONE, Compression.ZIP):
                message = f"{self._format} files are compressed inside, and cannot be read through {compression}"
                problems.append(Problem(self._input.name, message, "Remove the compression setting."))
            if self._table:
                return problems
            problems += [problem for path in self._input.paths if (problem := self._problem_with(path))]
            dated = any(map(is_dated, self._input.paths))
            must_match = self._input.must_match and not (dated or self._scope.known)
            # Parquet files are listed in any case, which refuses those of a lake table.
            if not problems and (must_match or self._format is Format.PARQUET) and not self._files and must_match:
                problems.append(Problem(self._input.name, "no file matches"))
        except ConfigError as error:
            problems += error.problems
        return problems

    def _problem_with(self, url: str) -> Problem | None:
        fs, path = self._locations.find(url)
        if is_pattern(fs, path):
            return None
        with fs.explaining_errors(path):
            entry = fs.entry(path)
        if not entry and file_name(fs, path, self._input.base) in self._scope.known:
            return None
        if not entry:
            return Problem(fs.prefix + path, "there is no such file or folder", self._locations.hint(fs, path))
        if not entry.is_folder and not has_extension(entry, self._input):
            allowed = ", ".join(self._input.extensions or ())
            return Problem(fs.prefix + path, f"the file filter allows only the extensions {allowed}")
        return None

    def missing_folders(self) -> list[str]:
        missing = []
        for fs, path in () if self._table else map(self._locations.find, self._input.paths):
            if fs.has_empty_folders and is_pattern(fs, path) and (folder := fixed_folder(path)):
                with fs.explaining_errors(folder):
                    missing += [] if fs.entry(folder) else [file_name(fs, folder, self._input.base)]
        return missing

    def splits(self) -> list[Split]:
        for cached in ("_files", "_shared_names"):
            self.__dict__.pop(cached, None)
        if self._scope.splits is None:
            return [_split(file) for file in self._files.values()]
        order = {name: index for index, name in enumerate(self._files)}
        found = [self._locate(name) for name in dict.fromkeys(self._scope.splits)]
        return [_split(*each) for each in sorted(found, key=lambda each: (order[each[0].name], each[1].start))]

    def parts(self, split: Split, stored: Collection[str], size: int | None = None) -> list[Split]:
        """Byte ranges of an uncompressed UTF-8 file. Each holds the records that start in it."""
        file, span = self._locate(split.name)
        if span != WHOLE or split.name in stored or self._format not in _TEXT_FORMATS:
            return [split]
        used = (part for name in stored if name.startswith(split.name) and (part := _PART.fullmatch(name)))
        step = next((int(part[3]) - int(part[2]) for part in used if part[1] == split.name), None)
        step = step or (size if size and file.size > size else None)
        if not step or not can_seek(self._input):
            return [split]
        return [_split(file, range(start, start + step)) for start in range(0, max(file.size, 1), step)]

    def columns(self) -> Columns | None:
        layout = self._input.layout
        if self._format is Format.JSON:
            return None
        if self._format in (Format.AVRO, Format.ORC, Format.PARQUET):
            from graph_assets.sources.files.column_types import columns_in

            schema = self._schema()
            return None if schema is None else columns_in(schema)
        if layout.header is Header.NONE and layout.ragged is Ragged.REJECT and layout.names:
            self._check_width(layout.names)
        names = self._shared_names or self._first_names(self._in_scope())
        return dict.fromkeys(filter(None, names)) or None

    def read(self, split: Split, position: Position | None, rows: int) -> Iterator[Chunk]:
        file, span = self._locate(split.name)
        file = replace(file, entry=file.current())
        chunks = self._chunks(file, position, rows, span, self._bookmark)
        if self._format in (Format.DELIMITED, Format.XLSX):
            chunks = without_totals(chunks, file.name, lambda: self._chunks(file, None, rows, WHOLE, None))
        yield from chunks

    def _chunks(
        self, file: File, position: Position | None, rows: int, span: range, bookmark: Bookmark | None
    ) -> Iterator[Chunk]:
        with _naming(file):
            if self._format in _TEXT_FORMATS:
                with TextFile(file, self._input, lambda: self._shared_names) as text:
                    yield from text.chunks(position, rows, span, bookmark)
            elif self._format is Format.XLSX:
                from graph_assets.sources.files.sheets import sheet_chunks

                yield from sheet_chunks(file, self._input, lambda: self._shared_names, position, rows)
            else:
                from graph_assets.sources.files.columnar import columnar_chunks

                view = self._table.views[file.name] if self._table else None
                yield from columnar_chunks(file, self._input, position, rows, view)

    def parse(self, texts: Sequence[bytes], row_format: str) -> Chunk:
        try:
            parsed = self._parse(texts, row_format)
        except (orjson.JSONDecodeError, KeyError, TypeError, pa.ArrowInvalid) as error:
            raise LoadError(f"{self._input.name}: the header of its rejected rows is damaged: {error}") from error
        return Chunk.of_texts(texts, row_format, parsed.cells, parsed.faults, parsed.skipped)

    def content(self, position: Position) -> str | None:
        checks = {name: value for name, value in position.items() if name != "stamp"}
        return orjson.dumps(checks, option=orjson.OPT_SORT_KEYS).decode() if position.get("end") else None

    def table_version(self) -> int | None:
        return self._table.version if self._table else None

    def close(self) -> None:
        self._locations.close()

    def _parse(self, texts: Sequence[bytes], row_format: str) -> Parsed:
        if self._format is Format.XLSX:
            from graph_assets.sources.files.sheets import parse_sheet_rows

            return parse_sheet_rows(texts, row_format)
        if self._format not in _TEXT_FORMATS:
            from graph_assets.sources.typed.arrow_rows import parse_rows, schema_in

            return parse_rows(texts, schema_in(row_format) if row_format else self._schema() or pa.schema([]))
        names = None
        if self._format is Format.DELIMITED:
            names = (
                orjson.loads(row_format) if row_format else self._shared_names or self._first_names(self._in_scope())
            )
        return parse_records(texts, self._input.layout, names, undecodable(self._input.encoding))

    @functools.cached_property
    def _table(self) -> "LakeTable | None":
        """It stays at one version for as long as this source lives."""
        return table_of(self._input, self._locations, self._scope.version)

    @property
    def _format(self) -> Format:
        return Format.PARQUET if self._table else self._input.layout.format

    @functools.cached_property
    def _files(self) -> dict[str, File]:
        """By name: the files of the time windows in scope, each once."""
        if self._table:
            return {file.name: file for file in self._table.files}
        places = map(self._locations.find, self._input.paths)
        files: dict[str, File] = {}
        for number, (fs, path) in enumerate(places):
            for file in self._listed(fs, path):
                window = window_of(file.entry.path, path, self._input)
                order = "\1".join([window, f"{number:04}", *file.name.split("/")])
                files.setdefault(file.name, replace(file, order=order, window=window))
        return files

    def _listed(self, fs: FileSystem, path: str) -> list[File]:
        files = list(files_at(fs, path, self._input, self._scope.windows))
        paths = [each.entry.path for each in files]
        named_alone = paths == [path] and len(self._input.paths) == 1  # It is then meant as it is.
        if self._format is Format.PARQUET and fs.has_folders and not named_alone:
            refuse_data_files(fs, paths)
        return files

    def _locate(self, name: str) -> tuple[File, range]:
        if name in self._files:
            return self._files[name], WHOLE
        if (part := _PART.fullmatch(name)) and part[1] in self._files:
            return self._files[part[1]], range(int(part[2]), int(part[3]))
        raise LoadError(f"{name}: the file has vanished, or is not one of {self._input.name}")

    def _in_scope(self) -> list[File]:
        if self._scope.splits is None:
            return list(self._files.values())
        return [self._locate(name)[0] for name in self._scope.splits]

    @functools.cached_property
    def _shared_names(self) -> tuple[str, ...] | None:
        """The names that all files have in common, if they do."""
        layout = self._input.layout
        if self._format is Format.JSON or layout.header is Header.EACH:
            return None
        if layout.names or layout.header is not Header.SHARED:
            return layout.names
        names = self._first_names(list(self._files.values()))
        if self._files and not names:
            raise LoadError(f"{self._input.name}: there is no header, for there is no text. Is the file complete?")
        return names

    def _first_names(self, files: list[File]) -> tuple[str, ...]:
        for file in files:
            with _naming(file):
                if self._format is Format.XLSX:
                    from graph_assets.sources.files.sheets import sheet_names

                    names = sheet_names(file, self._input)
                else:
                    with TextFile(file, self._input, lambda: None) as text:
                        names = text.names()
            if names:
                return names
        return ()

    def _schema(self) -> pa.Schema | None:
        from graph_assets.sources.files.columnar import schema_of

        if self._table:
            return self._table.columns
        for file in self._in_scope():
            with _naming(file):
                if (schema := schema_of(file, self._input)) is not None:
                    return schema
        return None

    def _check_width(self, names: tuple[str, ...]) -> None:
        """With no header to go by, a first row of another width means that the mapping is for another file."""
        for file in self._in_scope()[: self._format is Format.DELIMITED]:
            with _naming(file), TextFile(file, self._input, lambda: names) as text, suppress(Malformed):
                cells = grammar_of(self._input.layout).cells(row) if (row := text.first_row()) else names
                if len(cells) < len(names) or any(cells[len(names) :]):
                    message = f"its first row has {len(cells)} cells, but the mapping lists {len(names)} columns"
                    fix = "List one column for each cell. If that row is a title, set title_rows in pipeline.yaml."
                    raise ConfigError(Problem(file.place, message, fix))


def _split(file: File, span: range = WHOLE) -> Split:
    whole = Split(file.name, file.size, file.entry.version, file.order, window=file.window)
    if span == WHOLE:
        return whole
    name, size = f"{file.name}#bytes={span.start}-{span.stop}", max(min(span.stop, file.size) - span.start, 0)
    return replace(whole, name=name, size=size, order=f"{file.order}\1{span.start:020}", parent=file.name)


@contextmanager
def _naming(file: File) -> Iterator[None]:
    try:
        yield
    except Unreadable as error:
        raise LoadError(f"{file.place}: {error}") from error
