"""Lake tables for tests. deltalake and PyIceberg write them, but for what only Spark and its like can write."""

import base64
import json
import string
import uuid

import pyarrow as pa
import pyarrow.parquet
from deltalake import DeltaTable
from pyiceberg.catalog import load_catalog
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat
from pyiceberg.typedef import Record
from pyroaring import BitMap64

_LETTERS = string.digits + string.ascii_uppercase + string.ascii_lowercase
_Z85 = str.maketrans(_LETTERS + "!#$%&()*+-;<=>?@^_`{|}~", _LETTERS.swapcase() + ".-:+=^!/*?&<>()[]{}@%$#")


def actions(folder, kind):
    """Those of one kind in a Delta table's log, oldest first."""
    lines = (line for file in sorted(folder.glob("_delta_log/*.json")) for line in file.read_text().splitlines())
    return [action[kind] for action in map(json.loads, lines) if kind in action]


def commit(folder, *given):
    file = folder / f"_delta_log/{DeltaTable(folder).version() + 1:020}.json"
    file.write_text("".join(json.dumps(each) + "\n" for each in given))


def rename(folder, old, new):
    metadata = actions(folder, "metaData")[-1]
    schema = metadata["schemaString"].replace(f'"name":"{old}"', f'"name":"{new}"')
    commit(folder, {"metaData": {**metadata, "schemaString": schema}})


def delete_by_vector(folder, rows):
    """Give the table's only file an inline deletion vector, as the Delta protocol describes it."""
    add, bitmap = actions(folder, "add")[-1], (1681511377).to_bytes(4, "little") + BitMap64(rows).serialize()
    text = base64.b85encode(bitmap, pad=True).decode().translate(_Z85)
    vector = {"storageType": "i", "pathOrInlineDv": text, "sizeInBytes": len(bitmap), "cardinality": len(rows)}
    remove = {key: add[key] for key in ("path", "dataChange", "deletionVector") if add.get(key)}
    commit(folder, {"remove": remove}, {"add": {**add, "deletionVector": vector}})


def catalog_in(folder):
    """A SQL catalog with the namespace `sea`, and its settings."""
    settings = {"name": "lake", "uri": f"sqlite:///{folder}/catalog.db"}
    catalog = load_catalog("lake", uri=settings["uri"], warehouse=f"file://{folder}")
    catalog.create_namespace("sea")
    return catalog, settings


def add_delete_file(table, rows, content=DataFileContent.POSITION_DELETES, format=FileFormat.PARQUET):
    """Delete these rows of an Iceberg table's only data file."""
    [task] = table.scan().plan_files()
    path = f"{table.location()}/data/{uuid.uuid4()}-deletes.parquet"
    paths = [task.file.file_path] * len(rows) + ["another file"]
    pyarrow.parquet.write_table(pa.table({"file_path": paths, "pos": [*rows, 0]}), path.removeprefix("file://"))
    size = len(table.io.new_input(path))
    file = DataFile.from_args(
        content=content,
        file_path=path,
        file_format=format,
        partition=Record(),
        record_count=len(paths),
        file_size_in_bytes=size,
    )
    with table.transaction() as transaction, transaction.update_snapshot().fast_append() as snapshot:
        snapshot.append_data_file(file)
