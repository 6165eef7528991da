"""The examples of the pages on pipelines and Dagster, and those under mappings/."""

import re
import shlex
import shutil
from pathlib import Path

import dagster as dg
import pytest
import yaml
from pydantic import BaseModel

from graph_assets import build_definitions, load_definitions, read_pipeline
from graph_assets.orchestration.instance import open_instance
from graph_assets.pipeline import settings
from graph_assets.pipeline.reading import pipeline_folders
from tests.orchestration.projects import elements
from tests.orchestration.running import definitions_of, failed_checks
from tests.support import cli

ROOT = Path(__file__).parents[2]


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", (ROOT / "docs" / page).read_text("utf-8"), re.MULTILINE | re.DOTALL
    )


@pytest.fixture
def harbours(workdir):
    return Path(shutil.copytree(ROOT / "mappings", "mappings")) / "harbours"


def whole_pipelines():
    """Those without a title. tests/test_examples.py loads the others."""
    for page in sorted((ROOT / "docs").rglob("*.md")):
        for number, text in enumerate(blocks(page, "yaml")):
            if "structs" in yaml.safe_load(text):
                yield pytest.param(text, id=f"{page.stem}-{number}")


@pytest.mark.parametrize("text", list(whole_pipelines()))
def test_a_pipeline_yaml_builds_and_fits_the_example(text, harbours):
    (harbours / "pipeline.yaml").write_text(text)
    dg.Definitions.validate_loadable(build_definitions(harbours))
    if "rules" in text:
        assert cli("load", "-f", harbours / "pipeline.yaml").exit_code == 0


def test_every_setting_is_in_the_reference():
    models = [each for each in vars(settings).values() if isinstance(each, type) and issubclass(each, BaseModel)]
    keys = {field.alias or name for model in models for name, field in model.model_fields.items()}
    page = (ROOT / "docs/reference/pipeline.md").read_text("utf-8")
    documented = set(re.findall(r"\w+", " ".join(re.findall("`(.+?)`", page))))
    assert keys - documented == set()


@pytest.mark.parametrize("code", blocks("guides/python.md", "python"), ids=len)
def test_python_examples_materialize(code, harbours, instance):
    names = {}
    exec(code, names)
    if "defs" not in names:
        for test in (each for name, each in names.items() if name.startswith("test_")):
            test(Path("graph"))
        return
    dg.Definitions.validate_loadable(names["defs"])
    if "Neo4jResource" not in code:
        assert (
            failed_checks(names["defs"].resolve_implicit_global_asset_job_def().execute_in_process(instance=instance))
            == set()
        )


def test_the_component_example():
    (example,) = map(yaml.safe_load, blocks("guides/python.md", "yaml"))
    definitions = definitions_of(
        lambda folder: shutil.copytree(ROOT / "mappings/harbours", folder, dirs_exist_ok=True), **example["attributes"]
    )
    assert [each.name for each in definitions.schedules] == ["harbours_routes_schedule"]


def test_the_commands_and_configuration_of_the_dagster_page(harbours, instance, monkeypatch):
    *_, concurrency, config = blocks("guides/dagster.md", "yaml")
    result = (
        build_definitions(harbours).resolve_job_def("harbours").execute_in_process(yaml.safe_load(config), instance)
    )
    assert len(result.get_asset_observation_events()) == 4
    for command in blocks("guides/dagster.md", "console")[0].splitlines():
        assert cli(*shlex.split(command)[2:]).exit_code == 0
    with open_instance() as ours:
        assert ours.get_settings("concurrency") == yaml.safe_load(concurrency)["concurrency"]


@pytest.mark.parametrize(("name", "total"), [("ferries", {"passengers": 354}), ("deliveries", {"parcels": 20})])
def test_the_examples_with_automation_also_load_from_the_command_line(name, total, harbours):
    assert cli("load", "-f", f"mappings/{name}/pipeline.yaml").exit_code == 0
    edges = [
        each["properties"]
        for each in elements(read_pipeline(f"mappings/{name}").address().url)
        if each["type"] == "edge"
    ]
    assert {key: sum(each[key] for each in edges) for key in total} == total


def test_all_examples_materialize_with_no_variable_set(harbours, instance, monkeypatch):
    """What "Materialize all" launches first. The partitioned assets have tests of their own."""
    for name in ("GRAPH_ASSETS_TARGET", "KAFKA_SERVERS"):
        monkeypatch.delenv(name, raising=False)
    assert [each for each in pipeline_folders(Path("mappings")) if "://" in read_pipeline(each).address().url] == []
    definitions = load_definitions("mappings")
    assets = definitions.resolve_asset_graph()
    keys = [key for key in assets.materializable_asset_keys if not assets.get(key).is_partitioned]
    result = definitions.resolve_implicit_global_asset_job_def().execute_in_process(
        instance=instance, asset_selection=keys
    )
    assert (len(result.get_asset_materialization_events()), failed_checks(result)) == (len(keys), set())
