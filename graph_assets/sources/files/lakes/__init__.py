"""Lake tables. One is a snapshot of its live data files, each of which is read as Parquet through a View."""

import posixpath
from collections.abc import Iterable
from contextlib import suppress
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from graph_assets.errors import ConfigError, LoadError, Problem, import_driver
from graph_assets.plan.inputs.files import FileInput
from graph_assets.sources.files.filesystems import FileSystem
from graph_assets.sources.files.listing import is_dated
from graph_assets.sources.files.locations import Locations

if TYPE_CHECKING:  # A load of text files should not import Parquet's reader.
    from graph_assets.sources.files.lakes.table import LakeTable

_DELTA_LOG = "_delta_log"
_FIXES = {
    "a Delta": "Give that folder as the struct's only path.",
    "an Iceberg": "Give its `catalog` and `table` in pipeline.yaml, in place of a path.",
    "a Hudi": "Hudi is not read here. Export the table as Parquet.",
}


def table_of(input: FileInput, locations: Locations, pinned: int | None) -> "LakeTable | None":
    """The table that an input stands for, if any. `pinned` is the version that this run has begun with."""
    if input.catalog is not None:
        import_driver("pyiceberg", "iceberg")
        from graph_assets.sources.files.lakes.iceberg import iceberg_table

        return iceberg_table(input, pinned)
    for fs, path in map(locations.find, input.paths):
        if fs.has_folders and not is_dated(path) and _is_folder(fs, path):
            if len(input.paths) == 1 and _is_folder(fs, posixpath.join(path, _DELTA_LOG)):
                import_driver("deltalake", "delta")
                from graph_assets.sources.files.lakes.delta import delta_table

                return delta_table(fs, posixpath.normpath(path), input, pinned)
            _refuse_table(fs, path)
    if input.version is not None:
        raise ConfigError(Problem(input.name, f"it has no {_DELTA_LOG}, so it is no Delta table", "Remove `version`."))
    return None


def refuse_data_files(fs: FileSystem, paths: Iterable[str]) -> None:
    """Raise if one of these files lies within a table, whose folders also hold rows that were deleted."""
    folders = {folder for path in paths for folder in PurePosixPath(path).parents}
    for folder in sorted(each for each in folders if "=" not in each.name):  # A partition is no table.
        with suppress(LoadError):  # The login may not reach above the data.
            _refuse_table(fs, str(folder))


def _refuse_table(fs: FileSystem, folder: str) -> None:
    if kind := kind_of_table(fs, folder):
        message = f"it is {kind} table, and its files also hold rows that were deleted"
        raise ConfigError(Problem(fs.prefix + folder, message, _FIXES[kind]))


def kind_of_table(fs: FileSystem, folder: str) -> str | None:
    for kind, name in (("a Delta", _DELTA_LOG), ("a Hudi", ".hoodie")):
        if _is_folder(fs, posixpath.join(folder, name)):
            return kind
    if _is_folder(fs, metadata := posixpath.join(folder, "metadata")):
        with fs.explaining_errors(metadata):
            if any(each.name.endswith((".metadata.json", ".metadata.json.gz")) for each in fs.children(metadata)):
                return "an Iceberg"
    return None


def _is_folder(fs: FileSystem, path: str) -> bool:
    with fs.explaining_errors(path):
        entry = fs.entry(path)
    return bool(entry and entry.is_folder)
