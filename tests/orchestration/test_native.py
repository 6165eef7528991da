"""Native mappings through the Python API and the Component."""

import dagster as dg
import pandas as pd

from graph_assets import build_definitions, read_pipeline
from tests.dialects.native.loading import graph
from tests.orchestration.running import definitions_of
from tests.support import write

PERSON = {"label": "Person", "key": "id", "properties": {"name": "first || ' ' || last", "origin": {"constant": "hr"}}}
MAPPINGS = {
    "columns": {"id": "int"},
    "vertices": [PERSON, {"label": "Team", "key": "id", "properties": "*", "except": ["first", "last", "boss"]}],
    "edges": [{"label": "REPORTS_TO", "from": {"Person": "id"}, "to": {"Person": "boss"}, "where": "id > 1"}],
}
PEOPLE = "id,first,last,boss\n1,Ana,Alder,\n2,Bo,Birch,1\n"
GRAPH = {
    "Person/1": {"id": 1, "name": "Ana Alder", "origin": "hr"},
    "Person/2": {"id": 2, "name": "Bo Birch", "origin": "hr"},
    "Team/1": {"id": 1},
    "Team/2": {"id": 2},
    "Person/2 REPORTS_TO Person/1": {},
}


def lineage(metadata):
    found = metadata["dagster/column_lineage"]
    by_column = getattr(found, "value", found).deps_by_column
    return {name: sorted(each.column_name for each in columns) for name, columns in by_column.items()}


def test_a_dataframe_with_no_file_at_all(workdir, instance):
    @dg.asset
    def people():
        return pd.DataFrame({"id": [1, 2], "first": ["Ana", "Bo"], "last": ["Alder", "Birch"], "boss": [None, 1]})

    pipeline = read_pipeline(".", name="staff", structs={"people": {"frame": "people", **MAPPINGS}})
    definitions = dg.Definitions.merge(build_definitions(pipeline), dg.Definitions([people]))
    definitions.resolve_implicit_global_asset_job_def().execute_in_process(instance=instance)
    assert graph() == GRAPH


def test_the_component(workdir, instance):
    write({"people.csv": PEOPLE})
    structs = {"people": {"path": str(workdir / "people.csv"), **MAPPINGS}}
    definitions = definitions_of(lambda folder: None, name="staff", structs=structs)
    definitions.resolve_job_def("staff").execute_in_process(instance=instance)
    assert graph() == GRAPH


def test_column_lineage_follows_expressions_and_items(workdir, instance):
    write({"orders.jsonl": {"id": 1, "rate": 2, "items": [{"sku": "tea", "qty": 3}]}})
    values = {"sku": "upper(item.sku)", "total": "item.qty * rate"}
    struct = {"path": "orders.jsonl", "columns": {"rate": "int", "item.qty": "int"}}
    struct["vertices"] = [{"label": "Product", "each": "items", "key": "sku", "properties": values}]
    definitions = build_definitions(read_pipeline(".", name="shop", structs={"orders": struct}))
    [spec] = [each for each in definitions.resolve_all_asset_specs() if "Product" in each.key.path]
    result = definitions.resolve_job_def("shop").execute_in_process(instance=instance)
    [event] = [each for each in result.get_asset_materialization_events() if each.asset_key == spec.key]
    wanted = {"sku": ["items.sku"], "total": ["items.qty", "rate"]}
    assert lineage(spec.metadata) == lineage(event.materialization.metadata) == wanted
