"""Loads as Dagster launches them, in process."""

import dagster as dg
import pandas as pd
import pandera.pandas as pandera
import pytest

from graph_assets import EmbeddedGraphResource, build_definitions, read_pipeline
from graph_assets.errors import LimitReached
from graph_assets.orchestration.session import run_config
from tests.orchestration.projects import CARGO, FILES, PORT, PORTS, cargo, docks, struct, tons, write, write_pipeline
from tests.orchestration.running import CARGO_KEY, PORT_KEY, failed_checks, failures, load, metadata

TONS = {"Arn-Bel": 15, "Bel-Cor": 1}
DAYS = {f"days/2025-03-0{day}.csv": cargo(f"Arn,Bel,{10**day}") for day in (1, 2, 3)}
DAILY = {"path": "days/{%Y-%m-%d}.csv", "partitions": {"type": "daily", "start": "2025-03-01"}}


@pytest.fixture
def sea(tmp_path):
    return tmp_path / "sea"


@pytest.fixture
def launch(instance):
    def run(pipeline, job="sea", *, also=(), config=None, **options):
        definitions = dg.Definitions.merge(build_definitions(pipeline), dg.Definitions(assets=also))
        job = definitions.resolve_implicit_global_asset_job_def() if also else definitions.resolve_job_def(job)
        return job.execute_in_process(config and run_config(**config), instance, raise_on_error=False, **options)

    return run


def test_a_repeat_adds_nothing_and_a_full_reload_only_in_a_log(sea, launch):
    first = launch(write_pipeline(sea))
    assert list(metadata(first)) == [PORT_KEY, CARGO_KEY]
    edges = metadata(first)[CARGO_KEY]
    assert [edges[name] for name in ("read", "loaded", "rejected", "dagster/row_count")] == [3, 3, 0, 2]
    assert edges["dagster/column_lineage"].deps_by_column["tons"][0].column_name == "tons"
    described = {each.name: each.description for each in edges["dagster/column_schema"].columns}
    assert described == {"~source": "From ` from `", "~target": "From ` to `", "tons": "From ` tons `"}
    assert (len(first.get_asset_check_evaluations()), failed_checks(first)) == (5, set())

    again = metadata(launch(sea))[CARGO_KEY]
    assert (again["read"], again["dagster/row_count"], tons(sea / "graph")) == (0, 2, TONS)
    assert (metadata(launch(sea, config={"mode": "full"}))[CARGO_KEY]["read"], tons(sea / "graph")) == (3, TONS)
    launch(write_pipeline(sea, defaults={"kind": "log"}), config={"mode": "full"})
    assert tons(sea / "graph") == {"Arn-Bel": 30, "Bel-Cor": 2}


def test_rejected_rows_warn_until_they_are_mended(sea, launch):
    files = {"ports.csv": PORTS + "<b>Dun</b>,many\nEsk,99\n", "cargo/1.csv": cargo("Arn,Fal,1", "Arn,Bel,2")}
    write_pipeline(sea, files=files, limits={}, structs={"ports": {"rules": [{"property": "docks", "max": 50}]}})
    warnings = {("ports", "rows_are_valid", "WARN"), ("cargo", "endpoints_exist", "WARN")}
    result = launch(sea)
    assert result.success and failed_checks(result) == warnings
    sample = [each.data for each in metadata(result)[PORT_KEY]["rejected_rows"].records]
    assert [(row["line"], row["column"], row["text"]) for row in sample] == [
        (5, "docks", "<b>Dun</b>,many"),
        (6, "docks", "Esk,99"),
    ]
    assert "above the maximum 50" in sample[1]["reason"]

    again = launch(sea)
    named = {
        each.check_name: each.metadata["rejected_rows"].records
        for each in again.get_asset_check_evaluations()
        if not each.passed
    }
    assert {name: [row.data["line"] for row in rows] for name, rows in named.items()} == {
        "rows_are_valid": [5, 6],
        "endpoints_exist": [2],
    }

    write(sea, {"ports.csv": files["ports.csv"] + "Fal,1\n"})
    assert failed_checks(launch(sea)) == {("ports", "rows_are_valid", "WARN")}
    assert tons(sea / "graph") == {"Arn-Bel": 2, "Arn-Fal": 1}


def test_checks_run_alone_judge_the_graph_and_load_nothing(sea, launch, instance):
    launch(write_pipeline(sea, files={**FILES, "cargo/1.csv": cargo("Arn,Fal,1")}))
    write(sea, {"cargo/2.csv": cargo("Arn,Bel,1")})
    only_checks = dg.define_asset_job("checks", dg.AssetSelection.checks_for_assets(CARGO_KEY))
    definitions = dg.Definitions.merge(build_definitions(sea), dg.Definitions(jobs=[only_checks]))
    result = definitions.resolve_job_def("checks").execute_in_process(instance=instance)
    assert failed_checks(result) == {("cargo", "endpoints_exist", "WARN")}
    assert (metadata(result), tons(sea / "graph")) == ({}, {})


def test_the_error_limit_blocks_just_what_depends_on_its_struct(sea, launch, monkeypatch):
    monkeypatch.setenv("GRAPH_ASSETS_HOME", str(sea / "home"))
    mapping = [
        struct("ports", "ports.csv", vertices=[PORT]),
        struct("yards", "yards.csv", vertices=[{"label": "yard"}]),
        struct("cargo", "cargo", edges=[CARGO]),
    ]
    write_pipeline(sea, mapping=mapping, files={**FILES, "ports.csv": PORTS + "Dun,x\n", "yards.csv": "name\nY\n"})
    with (sea / "schema.groovy").open("a") as script:
        script.write('schema.vertexLabel("yard").properties("name").primaryKeys("name").ifNotExist().create();')
    result = launch(sea)
    assert (list(failures(result)), [key.path[-1] for key in metadata(result)]) == (["sea_vertex_ports"], ["yards"])
    assert failed_checks(result) == {("ports", "within_error_limits", "ERROR")}
    assert (set(docks(sea / "graph")), tons(sea / "graph")) == ({"Arn", "Bel", "Cor", "Y"}, {})
    with pytest.raises(LimitReached):  # The command line stops, as the original tools do.
        load(read_pipeline(sea, target="whole"))
    assert set(docks(sea / "whole")) == {"Arn", "Bel", "Cor"}


@pytest.mark.parametrize(
    ("limits", "failed"), [({"errors": 2}, []), ({"error_fraction": 0.2}, ["sea_vertex_ports"])], ids=str
)
def test_a_steps_bad_rows_count_against_its_own_limits_only(sea, launch, limits, failed):
    files = {"ports.csv": PORTS + "Dun,x\n", "cargo/1.csv": cargo("Arn,Bel,x", *["Arn,Bel,1"] * 20)}
    assert list(failures(launch(write_pipeline(sea, files=files, limits=limits)))) == failed


def test_waiting_edges_are_shown_and_load_when_their_vertex_comes(sea, launch):
    write_pipeline(sea, files={**FILES, "cargo/1.csv": cargo("Arn,Dun,7")}, defaults={"endpoints": "wait"})
    result = launch(sea)
    assert (metadata(result)[CARGO_KEY]["waiting"], failed_checks(result)) == (
        1,
        {("cargo", "endpoints_exist", "WARN")},
    )
    write(sea, {"ports.csv": PORTS + "Dun,1\n"})
    assert failed_checks(launch(sea)) == set()
    assert tons(sea / "graph") == {"Arn-Dun": 7}


def test_a_dry_run_observes_every_asset_and_materializes_none(sea, launch):
    result = launch(write_pipeline(sea), config={"dry_run": True})
    seen = [event.asset_observation_data.asset_observation for event in result.get_asset_observation_events()]
    assert result.success and metadata(result) == {}
    assert {each.asset_key: each.metadata["loaded"].value for each in seen} == {PORT_KEY: 3, CARGO_KEY: 3}
    assert docks(sea / "graph") == {}


def test_one_asset_loads_alone_even_if_anothers_file_is_missing(sea, launch):
    write_pipeline(sea, structs={"cargo": {"path": "absent.csv"}})
    assert list(metadata(launch(sea, asset_selection=[PORT_KEY]))) == [PORT_KEY]
    assert "there is no such file" in failures(launch(sea))["sea_vertex_ports"]


def test_a_users_pandera_schema_rejects_rows(sea, launch):
    schema = pandera.DataFrameSchema({"docks": pandera.Column(checks=pandera.Check.lt(5))})
    result = launch(read_pipeline(write_pipeline(sea, limits={}), structs={"ports": {"pandera": {"port": schema}}}))
    assert docks(sea / "graph") == {"Arn": 4, "Bel": 2}
    assert ("ports", "rows_are_valid", "WARN") in failed_checks(result)


def test_partitions_ranges_and_whole_loads_share_their_progress(sea, launch):
    write_pipeline(sea, files={**FILES, **DAYS}, structs={"cargo": DAILY})
    launch(sea)
    assert launch(sea, "sea_cargo", partition_key="2025-03-02").success
    assert tons(sea / "graph") == {"Arn-Bel": 100}
    days = {"dagster/asset_partition_range_start": "2025-03-01", "dagster/asset_partition_range_end": "2025-03-03"}
    assert len(launch(sea, "sea_cargo", tags=days).get_asset_materialization_events()) == 3
    assert tons(sea / "graph") == {"Arn-Bel": 1110}


def test_a_day_without_its_file_fails_unless_that_is_allowed(sea, launch):
    write_pipeline(sea, files={**FILES, **DAYS}, structs={"cargo": DAILY})
    result = launch(sea, "sea_cargo", partition_key="2025-03-09")
    assert "no file for the partition of 2025-03-09" in failures(result)["sea_edge_cargo"]
    lenient = read_pipeline(sea, structs={"cargo": {"partitions": {"allow_missing": True}}})
    assert metadata(launch(lenient, "sea_cargo", partition_key="2025-03-09"))[CARGO_KEY]["read"] == 0


def test_an_upstream_dataframe_is_read_once_and_then_only_its_new_rows(sea, launch):
    rows = [("Arn", "Bel", 10)]

    @dg.asset(key=["clean", "cargo"])
    def cleaned():
        return pd.DataFrame(rows, columns=["from", "to", "tons"])

    pipeline = read_pipeline(write_pipeline(sea), structs={"cargo": {"frame": "clean/cargo"}})
    assert launch(pipeline, also=[cleaned]).success
    rows.append(("Arn", "Bel", 5))
    assert metadata(launch(pipeline, also=[cleaned]))[CARGO_KEY]["read"] == 1
    assert tons(sea / "graph") == {"Arn-Bel": 15}


def test_a_resource_beats_the_pipelines_target(sea, instance, monkeypatch):
    monkeypatch.setenv("ELSEWHERE", str(sea / "other"))
    definitions = build_definitions(write_pipeline(sea), graph=EmbeddedGraphResource(path=dg.EnvVar("ELSEWHERE")))
    definitions.resolve_job_def("sea").execute_in_process(instance=instance)
    assert (tons(sea / "other"), tons(sea / "graph")) == (TONS, {})
