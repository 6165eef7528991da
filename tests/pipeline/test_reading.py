import json
from pathlib import Path

import pytest

from graph_assets import ConfigError, Pipeline, read_pipeline
from graph_assets.dialects.hugegraph.script import SpareScript
from graph_assets.pipeline.reading import pipeline_folders
from graph_assets.pipeline.settings import json_schema
from graph_assets.plan.plan import Address
from tests.orchestration.projects import write, write_pipeline


@pytest.fixture
def folder(tmp_path):
    return write_pipeline(tmp_path / "sea")


def problems(*arguments, **settings):
    with pytest.raises(ConfigError) as caught:
        read_pipeline(*arguments, **settings)
    return str(caught.value)


@pytest.mark.parametrize(("settings", "name"), [({}, "sea/struct"), ({"name": "fleet"}, "fleet")])
def test_every_way_to_a_pipeline_gives_the_same_one(tmp_path, monkeypatch, settings, name):
    folder = write_pipeline(tmp_path / "sea", **settings)
    (tmp_path / "link").symlink_to(folder)
    monkeypatch.chdir(folder / "cargo")
    ways = [
        folder,
        folder / "pipeline.yaml",
        folder / "struct.json",
        "..",
        "../struct.json",
        tmp_path / "link/struct.json",
    ]
    pipelines = [read_pipeline(way) for way in ways]
    assert {each.plan.name for each in pipelines} == {name}
    assert all(each.plan.structs == pipelines[0].plan.structs and each.plan.schema for each in pipelines)
    assert {each.address().url for each in pipelines} == {str(folder / "graph")}


def test_a_mapping_ignores_the_settings_of_its_neighbour(folder):
    write(folder, {"other.json": (folder / "struct.json").read_text(), "pipeline.yaml": "mapping: other.json\nname: x"})
    assert read_pipeline(folder / "struct.json").plan.name == "sea/struct"
    assert read_pipeline(folder / "other.json").plan.name == "x"


def test_a_bare_mapping_keeps_the_schema_beside_it_in_reserve_and_its_folder_takes_it(folder):
    (folder / "pipeline.yaml").unlink()
    assert isinstance(read_pipeline(folder / "struct.json").plan.schema, SpareScript)
    assert read_pipeline(folder).plan.schema


def test_json_data_is_not_taken_for_the_mapping(folder):
    write(folder, {"people.json": '{"name": "Ada", "job": "pilot"}\n'})
    assert read_pipeline(folder).plan.name == "sea/struct"


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"b.json": '{"structs": []}'}, "several mapping files: b.json, struct.json"),
        ({"b.groovy": ""}, "several schema files: b.groovy, schema.groovy"),
        ({"pipeline.yaml": "- a"}, "must be an object"),
        ({"pipeline.yaml": "a: [b"}, "is not valid YAML"),
        ({"pipeline.yaml": "mapping: nope.json"}, "nope.json: cannot be read"),
        ({"pipeline.yaml": "name: ${NOT_SET_ANYWHERE}"}, "this environment variable is not set"),
    ],
)
def test_a_folder_that_cannot_be_read_says_why(folder, files, message):
    write(folder, files)
    assert message in problems(folder)


def test_an_empty_file_or_one_with_a_byte_order_mark_is_fine(folder):
    for text in ("", "# Nothing yet\n", "\ufeffname: sea/struct\r\n"):
        write(folder, {"pipeline.yaml": text})
        assert read_pipeline(folder).plan.name == "sea/struct"


def test_all_mistakes_come_at_once_with_their_places(folder):
    text = problems(folder, taget="x", structs={"ports": {"partitions": "weekly", "encoding": "klingon"}})
    assert "pipeline.yaml: taget: unknown key\n  Did you mean 'target'?" in text
    assert "structs.ports.partitions: 'weekly' is not allowed here" in text
    assert "structs.ports.encoding: 'klingon' is no text encoding" in text


def test_the_target_is_the_first_that_is_given(folder, monkeypatch, tmp_path):
    monkeypatch.setenv("GRAPH_ASSETS_HOME", str(tmp_path))
    pipeline = read_pipeline(folder, target="neo4j://settings")
    assert Pipeline(pipeline.plan).address().url == str(tmp_path / "graph")
    assert pipeline.address().url == "neo4j://settings"
    monkeypatch.setenv("GRAPH_ASSETS_TARGET", "neo4j://environment")
    assert pipeline.address().url == "neo4j://environment"
    assert pipeline.address(Address("neo4j://flag")).url == "neo4j://flag"


def test_variables_are_read_now_but_secrets_only_on_connecting(folder, monkeypatch):
    monkeypatch.setenv("STAGE", "test")
    target = {"url": "neo4j://host", "options": {"password": "${NOT_SET_YET}"}}
    pipeline = read_pipeline(folder, name="sea-${STAGE}", target=target)
    assert pipeline.plan.name == "sea-test"
    assert pipeline.address().options == {"password": "${NOT_SET_YET}"}


def test_a_literal_password_is_in_no_repr(folder):
    settings = {"target": "neo4j://me:hunter2@host", "structs": {"ports": {"connection": {"password": "hunter2"}}}}
    assert "hunter2" not in repr(read_pipeline(folder, **settings))


def test_folders_are_found_whether_sound_or_broken(tmp_path):
    write_pipeline(tmp_path / "good")
    write(tmp_path, {"bad/struct.json": "{", "notes/read.txt": "", "_off/struct.json": "{}"})
    assert [each.name for each in pipeline_folders(tmp_path)] == ["bad", "good"]
    assert pipeline_folders(tmp_path / "good") == [tmp_path / "good"]


def test_the_published_json_schema_is_the_models():
    published = (Path(__file__).parents[2] / "docs/pipeline.schema.json").read_text()
    assert json.loads(published) == json.loads(json_schema()), "Run `make schema`."
