"""Files, local or remote."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path, PurePosixPath
from typing import Any, Self

from graph_assets.plan.inputs import Input, Unsupported
from graph_assets.plan.inputs.text import Format, TextLayout

DATE_PLACEHOLDER = re.compile(r"\{([^{}]*%[^{}]*)\}")  # Such as {%Y-%m-%d}.
WILDCARD = re.compile(r"[*?]|\[.+\]")
_LOGIN = re.compile(r"(?<=://)(?<!abfs://)(?<!abfss://)[^/]*@|(?<=://)[^/]*:[^/]*@")  # Azure has the container there.


def without_query(path: str) -> str:
    return path.partition("?")[0] if path.lower().startswith(("http://", "https://")) else path


def suffixes(path: str) -> list[str]:
    return PurePosixPath(without_query(path).lower()).suffixes


def _is_one_file(path: str) -> bool:
    """Where the disk cannot tell, a name with a suffix is a file's."""
    if Path(path).exists():
        return Path(path).is_file()
    is_pattern = any(each.search(without_query(path)) for each in (WILDCARD, DATE_PLACEHOLDER))
    return not is_pattern and bool(suffixes(path)) and not path.endswith("/")


class Compression(StrEnum):
    NONE = "none"
    GZIP = "gzip"
    BZ2 = "bz2"
    XZ = "xz"
    LZMA = "lzma"
    DEFLATE = "deflate"
    Z = "z"
    LZ4_FRAMED = "lz4_framed"
    LZ4_BLOCK = "lz4_block"
    SNAPPY_FRAMED = "snappy_framed"
    SNAPPY_RAW = "snappy_raw"
    ZSTD = "zstd"
    ZIP = "zip"

    @property
    def hides_truncation(self) -> bool:
        """Whether the format has no end marker, so that a truncated file decompresses without an error."""
        return self in (Compression.Z, Compression.LZ4_BLOCK, Compression.SNAPPY_FRAMED, Compression.SNAPPY_RAW)


@dataclass(frozen=True, kw_only=True)
class FileInput(Input):
    source = "files:FileSource"
    access_fields = (
        "paths",
        "base",
        "extensions",
        "recursive",
        "include_folders",
        "exclude_folders",
        "must_match",
        "connection",
        "catalog",
        "version",
    )
    accepts = (
        *("path", "connection", "table", "catalog", "version", "encoding", "compression"),
        *("format", "separator", "header", "comment", "title_rows", "sheet", "records"),
        *("sensor", "shards"),
    )
    archives = splits_by_window = True

    # Absolute paths or URLs of files, folders or globs. A strftime placeholder such as
    # {%Y-%m-%d} stands for the time partition being loaded, or for any when there is none.
    paths: tuple[str, ...]
    base: str | None = None  # Files in or beside this folder get relative names, so that the project can move.
    layout: TextLayout = field(default_factory=TextLayout)
    encoding: str = "utf-8"  # A Python codec.
    compression: Compression = Compression.NONE
    extensions: tuple[str, ...] | None = None  # Last suffixes, without the dot. None: any.
    recursive: bool = False
    include_folders: str | None = None  # Regexes for whole sub-folder names.
    exclude_folders: str | None = None
    must_match: bool = False  # Finding no file is an error.
    # The settings of a remote file system, which docs/sources/files.md lists.
    connection: Mapping[str, str] = field(default_factory=dict, repr=False)
    # PyIceberg's properties of a catalog. The one path is then the name of an Iceberg table.
    catalog: Mapping[str, str] | None = field(default=None, repr=False)
    version: int | None = None  # Of a Delta table, or an Iceberg table's snapshot id. None: the newest.

    @property
    def kind(self) -> str:
        if self.catalog is not None:
            return "iceberg"
        return "csv" if self.layout.format is Format.DELIMITED else self.layout.format.value

    @property
    def name(self) -> str:
        return ", ".join(_LOGIN.sub("", without_query(path)) for path in self.paths)

    @property
    def identity(self) -> str:
        near = str(Path(self.base).parent) if self.base else None
        return ", ".join(os.path.relpath(e, self.base) if near and e.startswith(near) else e for e in self.paths)

    @property
    def short_name(self) -> str | None:
        return next((part for part in reversed(PurePosixPath(self.name).parts) if not set(part) & set("{*?[")), None)

    @property
    def is_folder(self) -> bool:
        return not all(map(_is_one_file, self.paths))

    @property
    def text_layout(self) -> TextLayout:
        return self.layout

    @property
    def declared_columns(self) -> tuple[str, ...] | None:
        return self.layout.names if self.layout.format is Format.DELIMITED else None

    @property
    def hides_truncation(self) -> bool:
        return self.compression.hides_truncation

    @property
    def charset(self) -> str:
        return self.encoding

    @property
    def has_header_file(self) -> bool:
        return self.layout.format is Format.DELIMITED

    def configured(self, given: Mapping[str, Any]) -> Self:
        return replace(
            self,
            paths=given.get("path", self.paths),
            layout=self.layout.configured(given),
            connection={**self.connection, **given.get("connection", {})},
            **{key: given[key] for key in ("encoding", "compression", "version") if key in given},
        )

    def unsupported(self, given: Mapping[str, Any]) -> Iterator[Unsupported]:
        if self.catalog is None and "catalog" in given:
            yield Unsupported("catalog", "applies only to an Iceberg `table`")
        if self.catalog is None and "table" in given:
            yield Unsupported("table", f"does not apply to a {self.kind} input")
        yield from map(Unsupported._make, self.layout.unsupported(given))

    def why_not_by_time(self) -> Unsupported | None:
        if all(map(DATE_PLACEHOLDER.search, self.paths)):
            return None
        fix = "Set `path` to something like 'data/{%Y-%m-%d}.csv'."
        return Unsupported("partitions", "time partitions need a date placeholder in the path", fix)

    def based_in(self, folder: Path) -> Self:
        return replace(self, base=str(folder))

    def allowing_empty(self) -> Self:
        return replace(self, must_match=False)

    def narrowed_to(self, words: frozenset[str], *, all_columns: bool) -> Self:
        return self if all_columns else replace(self, layout=self.layout.narrowed_to(words))
