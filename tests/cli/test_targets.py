"""A mistyped target is refused, and its password goes nowhere."""

import pytest

from graph_assets import ConfigError, GraphResource
from graph_assets.targets import target_at
from tests.loading.harbour import ARGS, project
from tests.support import cli, load

pytestmark = pytest.mark.usefixtures("workdir")
WITH_LOGIN = [
    "neo4j:/user:hunter2@host",
    "user:hunter2@host",
    "user:hunter2/x@host:7687",
    "neo4j//user:hunter2@host",
    "neo4j:user:hunter2@host",
    "//user:hunter2@host",
    "user:hunter2@neo4j://host",
    "jdbc:neo4j://user:hunter2@host",
    "host/db?password=hunter2",
]


@pytest.mark.parametrize("in_settings", [False, True])
@pytest.mark.parametrize("target", [*WITH_LOGIN, "localhost:7687", "neo4j:/host", "bolt+s:host"])
def test_a_mistyped_url_is_no_folder(target, in_settings, tmp_path, monkeypatch):
    monkeypatch.delenv("GRAPH_ASSETS_TARGET")
    project("name\nArn\n", settings={"target": target} if in_settings else None)
    before = set(tmp_path.rglob("*"))
    output = load(*ARGS, *([] if in_settings else ["--target", target]), exit=2)["output"]
    assert ("mistyped URL" in output, "hunter2" in output) == (True, False)
    assert set(tmp_path.rglob("*")) == before


@pytest.mark.parametrize("command", [["export", "--target"], ["drop", "--yes", "--target"], ["copy", "--from"]])
def test_other_commands_refuse_it_too(command):
    result = cli(*command, WITH_LOGIN[0])
    assert (result.exit_code, "hunter2" in result.output) == (2, False)


@pytest.mark.parametrize("target", WITH_LOGIN)
def test_a_resource_keeps_it_out_of_dagsters_snapshot(target):
    with pytest.raises(ConfigError, match="secret"):
        GraphResource(url=target).get_resource_definition()


@pytest.mark.parametrize("path", ["graph", "neo4j", "copies/neo4j/graph", "me@work/graph", "C:/Users/me@work/graph"])
def test_a_plain_path_is_a_folder(path):
    assert target_at(path).name.endswith(path)
