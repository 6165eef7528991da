"""What the definitions look like. Nothing here runs a load."""

import socket
import subprocess
import sys
from datetime import UTC, datetime

import dagster as dg
import pytest

import graph_assets
from graph_assets import GraphTranslator, build_asset_specs, build_definitions, load_definitions, read_pipeline
from graph_assets.orchestration.naming import code, identifiers
from tests.orchestration.projects import CARGO, MAPPING, PORT, STRUCTS, struct, write, write_pipeline

PORTS, CARGOES = "sea/vertex/port/ports", "sea/edge/cargo/cargo"
DAILY = {"partitions": {"type": "daily", "start": "2025-03-01", "timezone": "Asia/Tokyo"}, "path": "{%Y%m%d}.csv"}


@pytest.fixture
def sea(tmp_path):
    return tmp_path / "sea"


def specs(definitions):
    dg.Definitions.validate_loadable(definitions)
    return {spec.key.to_user_string(): spec for spec in definitions.resolve_all_asset_specs()}


def lineage(definitions):
    return {key: {dep.asset_key.to_user_string() for dep in spec.deps} for key, spec in specs(definitions).items()}


def test_lineage_runs_from_inputs_through_vertices_to_edges(sea):
    assert lineage(build_definitions(write_pipeline(sea))) == {
        "sea/input/ports_csv": set(),
        "sea/input/cargo": set(),
        PORTS: {"sea/input/ports_csv"},
        CARGOES: {"sea/input/cargo", PORTS},
    }


def test_the_specs_alone_have_the_same_lineage_and_load_nothing(sea):
    class AfterDbt(GraphTranslator):
        def get_asset_spec(self, data):
            return data.spec.replace_attributes(deps=[["marts", data.struct.id]])

    alone = dg.Definitions(build_asset_specs(write_pipeline(sea)))
    assert lineage(alone) == lineage(build_definitions(sea))
    assert alone.resolve_asset_graph().materializable_asset_keys == set()
    translated = build_asset_specs(read_pipeline(sea), translator=AfterDbt())
    assert lineage(dg.Definitions(translated))[CARGOES] == {"marts/cargo", PORTS}


def test_writers_of_one_label_keep_their_order_and_mixed_structs_make_no_cycle(sea):
    mapping = [struct(id, "both.csv", vertices=[PORT], edges=[CARGO]) for id in ("z", "a")]
    found = lineage(build_definitions(write_pipeline(sea, mapping=mapping)))
    assert found["sea/vertex/port/a"] == {"sea/input/both_csv", "sea/vertex/port/z"}
    assert found["sea/edge/cargo/a"] == {
        "sea/input/both_csv",
        "sea/vertex/port/z",
        "sea/vertex/port/a",
        "sea/edge/cargo/z",
    }


def test_a_spec_has_columns_and_their_lineage_before_any_run(sea):
    input = {"type": "file", "path": "ports.csv", "format": "CSV", "header": ["title", "docks"]}
    mapping = [struct("ports", input, vertices=[{**PORT, "field_mapping": {"title": "name"}}])]
    spec = specs(build_definitions(write_pipeline(sea, mapping=mapping)))[PORTS]
    assert [(each.name, each.type) for each in spec.metadata["dagster/column_schema"].columns] == [
        ("name", "text"),
        ("docks", "int32"),
    ]
    assert [each.column_name for each in spec.metadata["dagster/column_lineage"].deps_by_column["name"]] == ["title"]
    assert spec.metadata["dagster/column_schema"].columns[0].description == "From ` title `"
    assert (spec.kinds, spec.group_name) == ({"vertex", "port"}, "sea")


def test_the_code_version_follows_only_its_own_mapping(sea):
    before = specs(build_definitions(write_pipeline(sea)))
    after = specs(build_definitions(write_pipeline(sea, structs={"ports": {"separator": ";"}})))
    assert before[PORTS].code_version != after[PORTS].code_version
    assert before[CARGOES].code_version == after[CARGOES].code_version


def test_any_name_becomes_a_distinct_key(tmp_path):
    ids = ["港", "口", "a b", "a-b", "a_b", "input", "config", "type", "é", "e", "1"]
    folder = write_pipeline(tmp_path / "海 1", mapping=[struct(id, f"{id}/x.csv", vertices=[PORT]) for id in ids])
    assert len(specs(build_definitions(folder))) == 2 * len(ids)
    assert identifiers(ids)["a_b"] == "a_b"


def test_names_stay_text_in_markdown():
    assert code("a`b``[x](y)\n# c") == "``` a`b``[x](y) # c ```"


def test_building_opens_no_connection(sea, monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("a connection was opened"))
    folder = write_pipeline(sea, mapping=MAPPING, target="neo4j://127.0.0.1:1", defaults={"sensor": True})
    definitions = build_definitions(folder)
    assert specs(definitions)["sea/input/t"].kinds == {"postgres"}
    assert {each.name for each in definitions.sensors} == {"sea_files", "sea_topic_messages"}
    assert not (sea / "graph").exists()


def test_a_translator_changes_keys_and_upstream_assets_but_edges_still_follow_vertices(sea):
    class AfterDbt(GraphTranslator):
        def get_asset_spec(self, data):
            return data.spec.replace_attributes(key=dg.AssetKey(data.mapping.label), deps=[["dbt", data.struct.id]])

    found = lineage(build_definitions(write_pipeline(sea), translator=AfterDbt()))
    assert found == {"port": {"dbt/ports"}, "cargo": {"dbt/cargo", "port"}, "dbt/ports": set(), "dbt/cargo": set()}


def test_a_translator_cannot_cut_a_step_off_from_its_dataframe(sea):
    class Elsewhere(GraphTranslator):
        def get_asset_spec(self, data):
            return data.spec.replace_attributes(deps=["other"])

    pipeline = read_pipeline(write_pipeline(sea), structs={"ports": {"frame": "clean"}})
    definitions = dg.Definitions.merge(
        build_definitions(pipeline, translator=Elsewhere()), dg.Definitions([dg.AssetSpec("clean")])
    )
    assert lineage(definitions)[PORTS] == {"other", "clean"}


def test_separate_pipelines_merge(tmp_path):
    merged = dg.Definitions.merge(*(build_definitions(write_pipeline(tmp_path / name)) for name in "ab"))
    assert len(specs(merged)) == 8


@pytest.mark.parametrize(
    ("settings", "why"),
    [
        ({"structs": {"nope": {}}}, "no such struct"),
        ({"structs": {"ports": {"schedule": "often"}}}, "is no cron expression"),
        ({"name": "good"}, "is taken by the folder 'good'"),
        ({"structs": {"ports": {"frame": "absent"}}}, "absent"),
    ],
)
def test_a_broken_pipeline_leaves_the_others_alone(tmp_path, settings, why):
    write_pipeline(tmp_path / "good")
    write_pipeline(tmp_path / "worse", **settings)
    write(tmp_path, {"cut/struct.json": '{"structs": ['})
    found = specs(load_definitions(tmp_path))
    assert "good/edge/cargo/cargo" in found
    assert why in found["broken/worse"].description
    assert "is not valid JSON" in found["broken/cut"].description


@pytest.mark.parametrize(
    ("period", "key", "count"),
    [("hourly", "2025-03-02-05:00", 30), ("daily", "2025-03-04", 4), ("monthly", "2025-05-01", 3)],
)
def test_an_edge_window_comes_after_all_earlier_vertex_windows(sea, period, key, count):
    defaults = {**DAILY, "partitions": {**DAILY["partitions"], "type": period}}
    spec = specs(build_definitions(write_pipeline(sea, defaults=defaults)))[CARGOES]
    (mapping,) = (dep.partition_mapping for dep in spec.deps if dep.partition_mapping)
    windows = spec.partitions_def
    subset = windows.subset_with_partition_keys([key])
    assert (
        len(mapping.get_upstream_mapped_partitions_result_for_partitions(subset, windows, windows).partitions_subset)
        == count
    )


def test_each_way_of_partitioning_has_a_job(sea):
    mapping = [*STRUCTS, struct("more", "more", vertices=[PORT])]
    folder = write_pipeline(sea, mapping=mapping, structs={"cargo": DAILY, "more": {"partitions": "per_file"}})
    definitions = build_definitions(folder)
    assert {"sea", "sea_cargo", "sea_more"} <= {job.name for job in definitions.jobs}
    keys = map(dg.AssetKey.from_user_string, (CARGOES, "sea/vertex/port/more"))
    assert isinstance(definitions.resolve_asset_graph().get_partition_mapping(*keys), dg.AllPartitionMapping)


def test_a_shared_schedule_loads_the_last_whole_day_in_its_zone_with_the_vertices(sea):
    definitions = build_definitions(write_pipeline(sea, defaults={"schedule": "0 6 * * *"}, structs={"cargo": DAILY}))
    (schedule,) = definitions.schedules
    assert schedule.execution_timezone == "Asia/Tokyo"
    assert len(definitions.resolve_job_def(schedule.job_name).nodes) == 2

    def tick(*utc):
        context = dg.build_schedule_context(
            scheduled_execution_time=datetime(*utc, tzinfo=UTC), repository_def=definitions.get_repository_def()
        )
        return [each.partition_key for each in schedule.evaluate_tick(context).run_requests]

    assert tick(2025, 3, 4, 21) == ["2025-03-04"]
    assert tick(2025, 2, 28, 21) == []


def test_the_checkouts_code_location_has_every_example_and_none_is_broken():
    from definitions import defs

    groups = {spec.group_name for spec in specs(defs).values()}
    assert {"ferries", "deliveries", "harbours"} <= groups
    assert "broken" not in groups
    assert all(dg.serialize_value(dict(spec.metadata)) for spec in specs(defs).values())


def test_a_pipeline_is_only_shown_until_the_variables_that_it_needs_are_set(sea, monkeypatch):
    write_pipeline(sea, needs="SEA_BROKER", defaults={"sensor": True})
    shown = load_definitions(sea)
    assert "set ` SEA_BROKER `" in specs(shown)[PORTS].description
    assert not (shown.resolve_asset_graph().materializable_asset_keys or shown.sensors)
    monkeypatch.setenv("SEA_BROKER", "localhost")
    assert len(load_definitions(sea).resolve_asset_graph().materializable_asset_keys) == 2
    assert lineage(shown) == lineage(load_definitions(sea))


def test_the_public_api_is_whole_and_lazy():
    assert all(getattr(graph_assets, name) for name in graph_assets.__all__)
    probe = "import sys, graph_assets; graph_assets.ConfigError; print({'dagster', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", probe], text=True).strip() == "set()"
