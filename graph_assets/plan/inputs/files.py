"""Files, local or remote."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from graph_assets.plan.inputs import Input
from graph_assets.plan.inputs.text import Format, Layout

_LOGIN = re.compile(r"(?<=://)(?<!abfs://)(?<!abfss://)[^/]*@|(?<=://)[^/]*:[^/]*@")  # Azure has the container there.


def without_query(path: str) -> str:
    return path.partition("?")[0] if path.lower().startswith(("http://", "https://")) else path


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
    def hides_a_cut(self) -> bool:
        """Whether the format has no end marker, so that the first part of a file can pass for a whole one."""
        return self in (Compression.Z, Compression.LZ4_BLOCK, Compression.SNAPPY_FRAMED, Compression.SNAPPY_RAW)


@dataclass(frozen=True, kw_only=True)
class FileInput(Input):
    source = "files:FileSource"
    access = (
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
    archives = True

    # Absolute paths or URLs of files, folders or globs. A strftime placeholder such as
    # {%Y-%m-%d} stands for the time partition being loaded, or for any when there is none.
    paths: tuple[str, ...]
    base: str | None = None  # Files in or near this folder are known by relative names, so that it can move.
    layout: Layout = field(default_factory=Layout)
    encoding: str = "utf-8"  # A Python codec.
    compression: Compression = Compression.NONE
    extensions: tuple[str, ...] | None = None  # Last suffixes, without the dot. None: any.
    recursive: bool = False
    include_folders: str | None = None  # Regexes for whole sub-folder names.
    exclude_folders: str | None = None
    must_match: bool = False  # Finding no file is an error.
    # The settings of a remote file system, which docs/files.md lists.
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
    def declared_columns(self) -> tuple[str, ...] | None:
        return self.layout.names if self.layout.format is Format.DELIMITED else None

    @property
    def hides_a_cut(self) -> bool:
        return self.compression.hides_a_cut

    @property
    def charset(self) -> str:
        return self.encoding
