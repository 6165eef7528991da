"""Iceberg tables. PyIceberg asks the catalog and opens the files, which are read as any other Parquet file."""

import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from typing import Any
from urllib.parse import unquote, urlsplit

import numpy as np
import pyarrow as pa
import pyarrow.parquet
from pyiceberg.catalog import load_catalog
from pyiceberg.exceptions import NoSuchNamespaceError, NoSuchTableError
from pyiceberg.manifest import FileFormat
from pyiceberg.transforms import IdentityTransform

from graph_assets.environment import expand
from graph_assets.errors import ConfigError, Problem
from graph_assets.plan.inputs.files import FileInput
from graph_assets.redaction import secrets_in
from graph_assets.sources.files.filesystems import DirEntry, File, FileSystem
from graph_assets.sources.files.lakes.table import FIELD_ID, LakeTable, View, reading_metadata, schema_fingerprint
from graph_assets.tables.ledger import digest

_NO_SNAPSHOT = 0  # The version of a table that nothing was written to.


class _Files(FileSystem):
    """A table's files by their URIs, with the login that its catalog gives. They never change."""

    errors = (OSError, ValueError)

    def __init__(self, io: Any) -> None:
        self._io = io
        self.entries: dict[str, DirEntry] = {}

    def entry(self, path: str) -> DirEntry | None:
        return self.entries.get(path)

    def children(self, folder: str) -> list[DirEntry]:
        return []

    def open(self, path: str) -> Any:
        return self._io.new_input(path).open()


def iceberg_table(input: FileInput, pinned: int | None) -> LakeTable:
    [name] = input.paths
    properties = {key: expand(value) for key, value in (input.catalog or {}).items()}
    with reading_metadata(name, _secrets(properties)):
        # Without the last setting, a SQL catalog would be created by reading it.
        catalog = load_catalog(properties.pop("name", None), **{**properties, "init_catalog_tables": "false"})
        try:
            table = catalog.load_table(name)
        except (NoSuchTableError, NoSuchNamespaceError):
            fix = "Write it as namespace.table. A SQL catalog also needs its `name`."
            raise ConfigError(Problem(name, f"the catalog {catalog.name!r} has no such table", fix)) from None
        finally:
            catalog.close()
        wanted = pinned if input.version is None else input.version
        scan = table.scan(snapshot_id=wanted or None)
        fields = table.schema() if input.version is None else scan.projection()  # A rename makes no snapshot.
        schema, tasks = fields.as_arrow(), [] if wanted == _NO_SNAPSHOT else list(scan.plan_files())
        locate = functools.partial(_locate, dict(_mapped_names(table.name_mapping() or ())))
    fs, files, views, columns = _Files(table.io), [], {}, schema_fingerprint(schema, locate)
    for task in tasks:
        _check_formats(name, task)
        path, deletes = task.file.file_path, sorted(each.file_path for each in task.delete_files)
        constants = _constants(table, fields, task.file)
        fingerprint = digest(columns, repr(constants), *deletes)[:16]
        fs.entries[path] = DirEntry(path, size=task.file.file_size_in_bytes, identity=fingerprint)
        file = File(fs, fs.entries[path], f"{name}/{path.removeprefix(table.location()).lstrip('/')}")
        dead = functools.partial(_deleted_positions, fs, path, deletes) if deletes else None
        files.append(file)
        views[file.name] = View(schema, locate, constants, dead, fingerprint)
    snapshot = scan.snapshot()
    return LakeTable(
        snapshot.snapshot_id if snapshot else _NO_SNAPSHOT, schema, sorted(files, key=lambda each: each.name), views
    )


def _secrets(properties: Mapping[str, str]) -> list[str]:
    password = urlsplit(properties.get("uri", "")).password or ""
    return [*secrets_in(properties), password, unquote(password)]


def _check_formats(name: str, task: Any) -> None:
    """PyIceberg itself refuses equality deletes."""
    for each in (task.file, *task.delete_files):
        if each.file_format != FileFormat.PARQUET:
            what = "deletion vectors" if each.file_format == FileFormat.PUFFIN else f"{each.file_format.name} files"
            fix = "Compact it into Parquet files, as Spark's rewrite_data_files does."
            raise ConfigError(Problem(name, f"the Iceberg table has {what}, which are not supported", fix))


def _mapped_names(fields: Iterable[Any]) -> Iterator[tuple[bytes, list[str]]]:
    """For files that were added to the table as they were, and so have no ids."""
    for each in fields:
        yield str(each.field_id).encode(), each.names
        yield from _mapped_names(each.fields)


def _locate(names: Mapping[bytes, list[str]], field: pa.Field) -> tuple[bytes | None, Sequence[str]]:
    id = (field.metadata or {}).get(FIELD_ID, b"")
    return id, names.get(id, ()) if names else [field.name]


def _constants(table: Any, fields: Any, file: Any) -> dict[str, Any]:
    partition = table.specs()[file.spec_id].fields
    values = {
        each.source_id: file.partition[at]
        for at, each in enumerate(partition)
        if isinstance(each.transform, IdentityTransform)
    }
    return {each.name: values.get(each.field_id, each.initial_default) for each in fields.fields}


def _deleted_positions(fs: FileSystem, path: str, deletes: Sequence[str]) -> np.ndarray:
    positions = []
    for each in deletes:
        with fs.explaining_errors(each), closing(fs.open(each)) as content:
            rows = pyarrow.parquet.read_table(content, columns=["pos"], filters=[("file_path", "=", path)])
        positions.append(rows["pos"].to_numpy())
    return np.concatenate(positions)
