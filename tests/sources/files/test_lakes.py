"""Delta and Iceberg tables as sources."""

from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet
import pytest
from deltalake import DeltaTable, write_deltalake
from pyiceberg.manifest import DataFileContent, FileFormat
from pyiceberg.types import LongType, StringType

from graph_assets.errors import GraphAssetsError, LoadError
from graph_assets.plan.inputs.text import Format
from graph_assets.sources.base import Scope
from tests.sources.files import lakes
from tests.sources.files.reading import chunks_of, end_of, read, rows_in, source_of

NUMBERS = pa.table({"n": range(40_000)})
NOON = datetime(2024, 5, 1, 12, tzinfo=UTC)


def ports(*names):
    return pa.table({"name": names, "docks": [len(each) for each in names]})


def records(path, **options):
    with source_of(path, **options) as source:
        assert not source.problems()
        return sorted((row for chunk in chunks_of(source) for row in chunk.cells.to_pylist()), key=str)


def refusal(path, **options):
    with source_of(path, **options) as source:
        try:
            return "\n".join(map(str, source.problems()))
        except GraphAssetsError as error:
            return str(error)


@pytest.fixture
def iceberg(tmp_path):
    catalog, settings = lakes.catalog_in(tmp_path)
    yield catalog, {"catalog": settings}
    catalog.close()


def test_a_delta_table_gives_its_live_rows_whatever_format_is_declared(tmp_path):
    write_deltalake(tmp_path, ports("Arn", "Belle"))
    write_deltalake(tmp_path, ports("Co"), mode="append")
    DeltaTable(tmp_path).delete("name = 'Arn'")
    DeltaTable(tmp_path).create_checkpoint()
    assert sorted(read(tmp_path)) == [("Belle", 5), ("Co", 2)]
    assert read(tmp_path, format=Format.PARQUET, version=0) == [("Arn", 3), ("Belle", 5)]
    assert "the table cannot be read" in refusal(tmp_path, version=9)


def test_a_run_keeps_to_the_version_that_it_began_with(tmp_path, iceberg):
    catalog, options = iceberg
    table = catalog.create_table("sea.ports", ports("Arn").schema)
    for path, settings, overwrite in [
        (tmp_path / "delta", {}, lambda rows: write_deltalake(tmp_path / "delta", rows, mode="overwrite")),
        ("sea.ports", options, lambda rows: (table.overwrite if table.current_snapshot() else table.append)(rows)),
    ]:
        overwrite(ports("Arn"))
        with source_of(path, **settings) as source:
            version = source.table_version()
            overwrite(ports("Belle"))
            assert rows_in(chunks_of(source)) == [("Arn", 3)]
        assert read(path, scope=Scope(version=version), **settings) == [("Arn", 3)]
        assert read(path, **settings) == [("Belle", 5)]


def test_partition_values_become_typed_columns(tmp_path):
    rows = [
        {"n": 1, "text": "a b/%港", "day": date(2024, 5, 1), "time": NOON, "sum": Decimal("1.50")},
        {"n": 2, "text": None, "day": None, "time": None, "sum": None},
    ]
    write_deltalake(tmp_path / "a b#", pa.Table.from_pylist(rows), partition_by=["text", "day", "time", "sum"])
    assert records(tmp_path / "a b#") == rows


@pytest.mark.parametrize("mode", ["name", "id"])
def test_delta_columns_that_were_renamed(tmp_path, mode):
    rows = [{"name": "Arn", "coast": "N", "piers": [{"size": 1}, None]}, {"name": "Bel", "coast": "N", "piers": None}]
    mapped = {"delta.columnMapping.mode": mode}
    write_deltalake(tmp_path, pa.Table.from_pylist(rows), partition_by=["coast"], configuration=mapped)
    with source_of(tmp_path) as source:
        position = end_of(chunks_of(source))
        assert chunks_of(source, position) == []
    lakes.rename(tmp_path, "name", "title")
    lakes.rename(tmp_path, "size", "metres")
    with source_of(tmp_path) as source:
        [chunk] = chunks_of(source, position)
        assert list(source.columns()) == chunk.cells.column_names == ["title", "coast", "piers"]
    assert (rows_in([chunk]), chunk.restarted) == ([("Arn", "N", [{"metres": 1}, None]), ("Bel", "N", None)], True)


def test_null_and_empty_collections_stay_apart(tmp_path):
    notes = pa.array([None, [], [("a", [1])]] * 9000, pa.map_(pa.string(), pa.list_(pa.int64())))
    write_deltalake(tmp_path, pa.table({"notes": notes}))
    assert read(tmp_path) == [(each,) for each in notes.to_pylist()]


def test_a_column_that_was_added_is_null_in_older_files(tmp_path):
    write_deltalake(tmp_path, pa.table({"name": ["Arn"]}))
    write_deltalake(tmp_path, ports("Belle"), mode="append", schema_mode="merge")
    assert sorted(read(tmp_path)) == [("Arn", None), ("Belle", 5)]


def test_rows_in_a_deletion_vector_are_left_out_also_on_resuming(tmp_path):
    write_deltalake(tmp_path, NUMBERS, configuration={"delta.enableDeletionVectors": "true"})
    with source_of(tmp_path) as source:
        before = end_of(chunks_of(source, rows=50_000))
    dead = {0, 5, *range(16_000, 33_000), 39_999}
    lakes.delete_by_vector(tmp_path, sorted(dead))
    live = [(n,) for n in range(40_000) if n not in dead]
    with source_of(tmp_path) as source:
        chunks = chunks_of(source, before, 10_000)
        assert (rows_in(chunks), chunks[0].restarted, end_of(chunks)["end"]) == (live, True, True)
        assert rows_in(chunks_of(source, chunks[1].position(7_000), 10_000)) == live[17_000:]


def test_what_a_delta_table_may_not_have_is_named(tmp_path):
    for name in ("clone", "newer"):
        write_deltalake(tmp_path / name, ports("Arn"))
    add = lakes.actions(tmp_path / "newer", "add")[0]
    lakes.commit(tmp_path / "clone", {"add": {**add, "path": f"file://{tmp_path}/newer/{add['path']}"}})
    assert "shallow clone" in refusal(tmp_path / "clone")
    features = dict.fromkeys(("readerFeatures", "writerFeatures"), ("fromTheFuture",))
    lakes.commit(tmp_path / "newer", {"protocol": {"minReaderVersion": 3, "minWriterVersion": 7, **features}})
    assert "fromTheFuture" in refusal(tmp_path / "newer")
    assert "Remove `version`" in refusal(tmp_path, version=1)


def test_a_tables_files_are_not_read_as_plain_parquet(tmp_path, iceberg):
    write_deltalake(tmp_path / "delta", ports("Arn"), partition_by=["name"])
    iceberg[0].create_table("sea.ports", ports("Arn").schema).append(ports("Arn"))
    assert "it is a Delta table" in refusal(tmp_path / "delta/*/*.parquet", format=Format.PARQUET)
    assert "it is an Iceberg table" in refusal(tmp_path / "sea/ports")
    assert "`catalog` and `table`" in refusal(tmp_path / "sea/ports/data", format=Format.PARQUET)
    assert read(next(tmp_path.glob("delta/*/*.parquet")), format=Format.PARQUET) == [(3,)]


def test_iceberg_columns_are_known_by_their_ids(iceberg):
    catalog, options = iceberg
    piers = pa.array([[{"size": 1}], []], pa.list_(pa.struct({"size": pa.int32()})))
    notes = pa.array([[("a", {"x": 1})], []], pa.map_(pa.string(), pa.struct({"x": pa.int64()})))
    rows = ports("Arn", "Belle").append_column("piers", piers).append_column("notes", notes)
    table = catalog.create_table("sea.ports", rows.schema)
    assert read("sea.ports", **options) == []
    table.append(rows)
    first = table.current_snapshot().snapshot_id
    table.update_schema().rename_column("name", "title").delete_column("docks").commit()
    table.update_schema().add_column("docks", StringType()).update_column("piers.element.size", LongType()).commit()
    table.update_schema().rename_column("piers.element.size", "metres").rename_column("notes.value.x", "y").commit()
    assert records("sea.ports", **options) == [
        {"title": "Arn", "piers": [{"metres": 1}], "notes": [("a", {"y": 1})], "docks": None},
        {"title": "Belle", "piers": [], "notes": [], "docks": None},
    ]
    assert records("sea.ports", version=first, **options) == rows.to_pylist()


def test_an_iceberg_file_without_ids_is_read_by_the_name_mapping(tmp_path, iceberg):
    catalog, options = iceberg
    pyarrow.parquet.write_table(ports("Arn"), tmp_path / "old.parquet")
    table = catalog.create_table("sea.ports", ports("Arn").schema)
    table.add_files([f"file://{tmp_path}/old.parquet"])
    table.update_schema().rename_column("name", "title").commit()
    assert records("sea.ports", **options) == [{"title": "Arn", "docks": 3}]


def test_icebergs_position_deletes_are_honoured(iceberg):
    catalog, options = iceberg
    table = catalog.create_table("sea.ports", ports("Arn").schema)
    table.append(ports("Arn", "Belle", "Co", "D"))
    lakes.add_delete_file(table, [1])
    lakes.add_delete_file(table, [1, 3])
    assert read("sea.ports", **options) == [("Arn", 3), ("Co", 2)]


@pytest.mark.parametrize(
    ("kind", "says"),
    [({"content": DataFileContent.EQUALITY_DELETES}, "equality deletes"), ({"format": FileFormat.PUFFIN}, "vectors")],
)
def test_icebergs_other_deletes_are_refused_by_name(iceberg, kind, says):
    catalog, options = iceberg
    table = catalog.create_table("sea.ports", ports("Arn").schema)
    table.append(ports("Arn"))
    lakes.add_delete_file(table, [0], **kind)
    assert says in refusal("sea.ports", **options)


def test_a_catalogs_faults_are_named_without_its_secrets(iceberg):
    assert "the catalog 'lake' has no such table" in refusal("sea.prots", **iceberg[1])
    with pytest.raises(LoadError, match=r"sea\.ports: the table cannot be read") as error:
        read("sea.ports", catalog={"uri": "odd://me:hunter2@127.0.0.1/x"})
    assert "hunter2" not in str(error.value)


@pytest.mark.servers
@pytest.mark.parametrize("name", ["s3", "azure"])  # The emulator of GCS lacks the XML API, which deltalake uses.
def test_a_delta_table_in_an_object_store(name, server, tmp_path, monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    write_deltalake(tmp_path, ports("Arn", "Belle", "Co"), partition_by=["docks"])
    DeltaTable(tmp_path).delete("name = 'Arn'")
    store = server(name)
    for file in (each for each in tmp_path.rglob("*") if each.is_file()):
        inner = file.relative_to(tmp_path).as_posix()
        url = store.put(f"delta/{inner}", file.read_bytes()).removesuffix(inner)
    assert sorted(read(url, connection=store.connection)) == [("Belle", 5), ("Co", 2)]


@pytest.mark.servers
def test_a_login_that_deltalake_would_ignore_is_refused(server):
    gcs = server("gcs")
    url = gcs.put("delta/_delta_log/0.json", b"{}").removesuffix("_delta_log/0.json")
    assert "cannot be read with a `token`" in refusal(url, connection={"endpoint": gcs.url, "token": "hunter2"})
