"""Delta tables. deltalake reads the log, and the data files are read as any other Parquet file."""

import functools
import posixpath
from collections.abc import Sequence
from typing import Any
from urllib.parse import unquote, urlsplit

import numpy as np
import pyarrow as pa
from deltalake import DeltaTable

from graph_assets.errors import ConfigError, Problem
from graph_assets.plan.inputs.files import FileInput
from graph_assets.sources.files.filesystems import DirEntry, File, FileSystem, LocalFileSystem
from graph_assets.sources.files.lakes.table import LakeTable, View, reading_metadata, schema_fingerprint
from graph_assets.sources.files.listing import file_name
from graph_assets.sources.files.remote.objects import ObjectStore
from graph_assets.tables.ledger import digest

_READER_VERSION = 3
_READER_FEATURES = {
    *("columnMapping", "deletionVectors", "timestampNtz", "typeWidening", "typeWidening-preview"),
    *("v2Checkpoint", "vacuumProtocolCheck"),
}


def delta_table(fs: FileSystem, folder: str, input: FileInput, pinned: int | None) -> LakeTable:
    place = fs.prefix + folder
    if not isinstance(fs, LocalFileSystem | ObjectStore):
        raise ConfigError(Problem(place, "a Delta table is read only from a disk, S3, GCS or Azure"))
    options, secrets = (fs.delta_options(), fs.secrets) if isinstance(fs, ObjectStore) else ({}, [])
    reading = functools.partial(reading_metadata, place, secrets)
    with reading():
        table = DeltaTable(place, pinned if input.version is None else input.version, options)
        _check_protocol(table, place)
        schema = pa.schema(table.schema().to_arrow())
        locate = functools.partial(_locate, table.metadata().configuration.get("delta.columnMapping.mode", "none"))
        actions = pa.table(table.get_add_actions())

    @functools.cache
    def vectors() -> dict[str, Any]:
        """Whether each row is live, by the file's own name, which is unique."""
        with reading():
            found = pa.table(table.deletion_vectors())
        names = (posixpath.basename(unquote(each)) for each in found["filepath"].to_pylist())
        return dict(zip(names, found["selection_vector"], strict=True))

    def deleted(name: str) -> np.ndarray:
        return np.flatnonzero(~vectors()[name].values.to_numpy(zero_copy_only=False))

    files, views, columns = [], {}, schema_fingerprint(schema, locate)
    wanted = [name for name in ("path", "size_bytes", "partition", "deletion_vector") if name in actions.column_names]
    for action in actions.select(wanted).to_pylist():
        if action["path"].startswith("/") or urlsplit(action["path"]).scheme:
            raise ConfigError(
                Problem(place, "its data files lie outside it, as a shallow clone's do", "Read its source.")
            )
        path, vector = posixpath.join(folder, unquote(action["path"])), action.get("deletion_vector")
        fingerprint = digest(columns, repr(action.get("partition")), repr(vector))[:16]
        file = File(
            fs, DirEntry(path, size=action["size_bytes"], identity=fingerprint), file_name(fs, path, input.base)
        )
        dead = functools.partial(deleted, file.entry.name) if vector else None
        files.append(file)
        views[file.name] = View(schema, locate, action.get("partition") or {}, dead, fingerprint)
    return LakeTable(table.version(), schema, sorted(files, key=lambda each: each.name), views)


def _check_protocol(table: DeltaTable, place: str) -> None:
    protocol = table.protocol()
    unknown = sorted(set(protocol.reader_features or ()) - _READER_FEATURES)
    if protocol.min_reader_version > _READER_VERSION:
        unknown.append(f"reader version {protocol.min_reader_version}")
    if unknown:
        raise ConfigError(Problem(place, f"the Delta table needs {', '.join(unknown)}, which is not supported"))


def _locate(mode: str, field: pa.Field) -> tuple[bytes | None, Sequence[str]]:
    """Under column mapping, a column keeps its name and id in the files when it is renamed."""
    metadata = field.metadata or {}
    name = metadata.get(b"delta.columnMapping.physicalName") if mode != "none" else None
    return metadata.get(b"delta.columnMapping.id") if mode == "id" else None, [name.decode() if name else field.name]
