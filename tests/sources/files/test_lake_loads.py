"""A graph follows a Delta table and an Iceberg table."""

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake

from graph_assets.loading.run import Run
from graph_assets.pipeline import read_pipeline
from graph_assets.sources.base import Scope
from graph_assets.targets import target_at
from tests.infer.running import inferred
from tests.loading import harbour
from tests.sources.files import lakes
from tests.support import export, load, write

SCHEMA = pa.schema({"ship": pa.string(), "port": pa.string(), "tons": pa.int64()})


def calls(*rows):
    return pa.Table.from_pylist([dict(zip(SCHEMA.names, row, strict=True)) for row in rows], SCHEMA)


class Delta:
    def __init__(self, folder):
        self.folder, self.input = folder / "calls", {"path": "calls"}
        DeltaTable.create(self.folder, SCHEMA, configuration={"delta.columnMapping.mode": "name"})

    def append(self, rows):
        write_deltalake(self.folder, rows, mode="append")

    def delete(self, where):
        DeltaTable(self.folder).delete(where)

    def replace(self, where, rows):
        write_deltalake(self.folder, rows, mode="overwrite", predicate=where)

    def compact(self):
        rows = pa.table(DeltaTable(self.folder).scan())
        write_deltalake(self.folder, rows.cast(SCHEMA), mode="overwrite")

    def rename(self, old, new):
        lakes.rename(self.folder, old, new)


class Iceberg:
    def __init__(self, folder):
        self.table = lakes.catalog_in(folder)[0].create_table("sea.calls", SCHEMA)
        self.input = {"catalog": {"name": "lake", "uri": "sqlite:///catalog.db"}, "table": "sea.calls"}
        self.append, self.delete = self.table.append, self.table.delete

    def replace(self, where, rows):
        self.table.overwrite(rows, where)

    def compact(self):
        self.table.overwrite(self.table.scan().to_arrow())

    def rename(self, old, new):
        self.table.update_schema().rename_column(old, new).commit()


@pytest.fixture(params=[Delta, Iceberg])
def table(request, workdir):
    made = request.param(workdir)
    describe(made)
    return made


def describe(table, tons="tons", **settings):
    vertices = [{"label": "Ship", "key": "ship"}, {"label": "Port", "key": "port"}]
    edge = {"label": "CALLED", "from": {"Ship": "ship"}, "to": {"Port": "port"}, "properties": {"tons": tons}}
    struct = {**table.input, "vertices": vertices, "edges": [{**edge, "merge": {"tons": "sum"}}], **settings}
    write({"pipeline.yaml": {"structs": {"calls": struct}}})


def follow():
    """The rows that the edges' mapping read, whether anything was written or removed, and the sums."""
    report = load("-f", "pipeline.yaml")
    return report["mappings"][-1]["read"], bool(report["written"] + report["removed"]), harbour.values("tons")


def test_each_kind_of_change(table):
    assert follow() == (0, False, {})
    table.append(calls(("Gull", "Arn", 1), ("Tern", "Arn", 2)))
    assert follow() == (2, True, {"Gull-Arn": 1, "Tern-Arn": 2})
    table.append(calls(("Gull", "Arn", 10), ("Auk", "Bel", 20)))
    assert follow() == (2, True, {"Gull-Arn": 11, "Tern-Arn": 2, "Auk-Bel": 20})
    assert follow()[:2] == (0, False)
    table.replace("ship = 'Auk'", calls(("Auk", "Cor", 30)))
    assert follow() == (2, True, {"Gull-Arn": 11, "Tern-Arn": 2, "Auk-Cor": 30})
    table.delete("ship = 'Tern'")
    assert follow() == (1, True, {"Gull-Arn": 11, "Auk-Cor": 30})
    table.compact()
    assert follow()[:2] == (3, False)
    table.rename("tons", "weight")
    assert "there is no column 'tons'" in load("-f", "pipeline.yaml", exit=2)["output"]
    describe(table, "weight")
    assert follow()[:2] == (3, False)
    load("-f", "pipeline.yaml", "--target", "fresh")
    assert export() == export("fresh")


def test_a_run_reads_all_of_one_version_whatever_a_sensor_names(table):
    describe(table, sensor=True)
    table.append(calls(("Gull", "Arn", 1)))
    pipeline = read_pipeline(".")
    run, (vertices, edges) = Run(pipeline.plan, target_at(pipeline.address())), pipeline.plan.steps
    run.load(vertices, scope=Scope(splits=("a file that has gone",)))
    table.replace("ship = 'Gull'", calls(("Gull", "Bel", 2)))
    run.load(edges, scope=Scope(splits=("a file that has gone",)))
    run.finish()
    assert harbour.values("tons") == {"Gull-Arn": 1}
    assert follow()[2] == {"Gull-Bel": 2}


def test_another_tools_mapping_follows_a_delta_table(workdir):
    harbour.project(structs=[harbour.struct("ports", [harbour.PORT], path="ports", compression="PARQUET")])
    write_deltalake("ports", pa.table({"name": ["Arn", "Arn", "Bel"], "docks": [1, 2, 4]}))
    load(*harbour.ARGS)
    DeltaTable("ports").update(new_values={"docks": 10}, predicate="docks = 1")
    write_deltalake("ports", pa.table({"name": ["Bel"], "docks": [1]}), mode="append")
    DeltaTable("ports").optimize.compact()
    load(*harbour.ARGS)
    assert harbour.values("docks") == {"Arn": 12, "Bel": 5}


@pytest.mark.parametrize("given", ["data", "data/port"])
def test_infer_takes_a_delta_table_as_one_input(workdir, given):
    write_deltalake("data/port", pa.table({"name": ["Arn", "Bel", "Cor"], "docks": [1, 1, 4]}))
    DeltaTable("data/port").delete("name = 'Cor'")
    assert set(inferred(given).vertices) == {"port/Arn", "port/Bel"}
