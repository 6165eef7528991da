import dagster as dg
import pytest
from dagster._core.remote_representation.external_data import RepositorySnap

import graph_assets as ga
from tests.orchestration.projects import PORT, SQL, struct, write_pipeline
from tests.servers.base import free_port

SECRET = "hunter2"


def snapshot(definitions):
    """All that a code location tells the UI."""
    return dg.serialize_value(RepositorySnap.from_def(definitions.get_repository_def()))


@pytest.mark.parametrize(
    ("resource", "name"),
    [
        (ga.HugeGraphResource(host="db", graph="g", tls=True), "hugegraph+https://db:8080/g"),
        (ga.Neo4jResource(host="::1", port=1, database="d", username="u"), "neo4j://[::1]:1/d"),
        (ga.GremlinResource(host="db", port=2), "gremlin://db:2"),
        (ga.UltipaResource(host="db", port=3, graph="sea"), "ultipa://db:3/sea"),
        (ga.EzooResource(host="db", port=4, database="d", tls=True), "ezoodb+tls://db:4/d"),
        (ga.EmbeddedGraphResource(path="/graphs/a"), "/graphs/a"),
        (ga.GraphResource(url="neo4j://u:${PASSWORD}@db:5/d"), "neo4j://db:5/d"),
    ],
)
def test_each_resource_names_its_graph(resource, name, monkeypatch):
    monkeypatch.setenv("PASSWORD", SECRET)
    assert resource.target().name == name


@pytest.mark.parametrize(
    "resource",
    [
        ga.Neo4jResource(host="db", password=SECRET),
        ga.HugeGraphResource(host="db", options={"token": SECRET}),
        ga.GraphResource(url=f"neo4j://me:{SECRET}@db"),
        ga.GraphResource(url=f"hugegraph://db/g?timeout=5&password={SECRET}"),
    ],
)
def test_a_literal_secret_is_refused(resource, tmp_path):
    with pytest.raises(ga.ConfigError, match="would be shown in Dagster's UI") as caught:
        ga.build_definitions(write_pipeline(tmp_path), graph=resource)
    assert SECRET not in str(caught.value)


def test_no_secret_reaches_a_snapshot_or_the_log_of_a_failed_run(tmp_path, instance, monkeypatch):
    monkeypatch.setenv("PASSWORD", SECRET)
    port = free_port()
    table = {**SQL, "url": f"jdbc:postgresql://127.0.0.1:{port}?password={SECRET}", "password": SECRET}
    folder = write_pipeline(
        tmp_path / "sea", mapping=[struct("t", table, vertices=[PORT])], target=f"neo4j://u:{SECRET}@127.0.0.1:{port}"
    )
    secret = dg.EnvVar("PASSWORD")
    graph = ga.HugeGraphResource(host="127.0.0.1", port=port, password=secret, options={"token": secret})
    definitions = ga.build_definitions(folder, graph=graph)
    result = definitions.resolve_job_def("sea").execute_in_process(instance=instance, raise_on_error=False)
    log = "".join(map(dg.serialize_value, [result.dagster_run, *instance.all_logs(result.run_id)]))
    assert f"127.0.0.1:{port}" in log and not result.success
    assert "PASSWORD" in snapshot(definitions)
    assert SECRET not in snapshot(definitions) + log
