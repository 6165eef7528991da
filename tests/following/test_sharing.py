"""Ours is only what we wrote, on every server."""

import shutil

import pytest

from graph_assets.plan.schema import Kind
from graph_assets.tables.elements import KEY, SOURCE, SOURCE_LABEL, TARGET, TARGET_LABEL
from graph_assets.targets import target_at
from graph_assets.targets.base import Change
from tests.loading.harbour import ARGS, INCREMENTAL, project, values
from tests.support import cli, export, load, write
from tests.targets.contract.samples import elements

pytestmark = pytest.mark.servers
SNAPSHOT = {"defaults": {"kind": "snapshot"}}


@pytest.fixture
def use(server, workdir, monkeypatch):
    def use(name):
        monkeypatch.setenv("GRAPH_ASSETS_TARGET", url := server(name).url)
        assert cli("drop", "--yes").exit_code == 0
        return url

    return use


@pytest.mark.parametrize("name", ["neo4j", "falkordb", "hugegraph", "gremlin"])
def test_what_another_program_wrote_outlasts_our_rows(name, use):
    def by_another_program(kind, label, *rows):
        with target_at(url).open() as graph:
            label = graph.schema().label(kind, label)
            graph.write([Change(label, elements(label, *rows))])

    url = use(name)
    project("name,docks\nArn,1\n", settings=SNAPSHOT)
    load(*ARGS)
    by_another_program(Kind.VERTEX, "port", {KEY: "Bel", "name": "Bel", "code": "b", "docks": 100})
    write(
        {
            "ports.csv": "name,docks\nArn,1\nBel,2\nCor,3\nDun,4\nEsk,5\n",
            "routes.csv": "from,to,miles\nEsk,Arn,1\nArn,Arn,2\n",
        }
    )
    load(*INCREMENTAL)
    assert (values("docks")["Bel"], values("code")) == (102, {"Bel": "b"})

    by_another_program(Kind.VERTEX, "port", {KEY: "Cor", "name": "Cor", "code": "c", "docks": 3})
    by_another_program(
        Kind.EDGE,
        "route",
        {KEY: "", SOURCE_LABEL: "port", SOURCE: "Dun", TARGET_LABEL: "port", TARGET: "Arn", "miles": 9},
    )
    write({"ports.csv": "name,docks\nArn,1\n"})
    assert load(*INCREMENTAL)["removed"] == 2
    assert (sorted(values("name")), values("docks")) == (["Arn", "Bel", "Cor", "Dun"], {"Arn": 1, "Bel": 100})
    assert (values("code"), values("miles")) == ({"Bel": "b", "Cor": "c"}, {"Arn-Arn": 2, "Dun-Arn": 9})
    assert cli("trace", "port", "Arn").stdout.startswith("ports.csv:2")


@pytest.mark.parametrize("name", ["neo4j", "gremlin"])
def test_properties_and_edges_that_no_schema_knows_are_kept_too(name, use):
    target = target_at(use(name))
    project("name,docks\nArn,1\nBel,2\nCor,3\nDun,4\n", settings=SNAPSHOT)
    load(*ARGS)
    if name == "neo4j":
        with target.session() as session:
            session.run(
                "MATCH (a {name: 'Arn'}), (b {name: 'Bel'}), (c {name: 'Cor'})"
                " SET a.vip = true, b.vip = true CREATE (c)-[:owns]->(a)"
            )
    else:
        raw = target.connect()._connection
        raw.fetch(raw.g.V("port[name]=Arn", "port[name]=Bel").property("vip", True).count())
        raw.fetch(raw.g.V("port[name]=Arn").as_("a").V("port[name]=Cor").add_e("owns").to("a").count())
    write({"ports.csv": "name,docks\nArn,5\n"})
    assert load(*INCREMENTAL)["removed"] == 1
    if name == "neo4j":
        with target.session() as session:
            vips = session.run("MATCH (n {vip: true}) RETURN n.name").value()
    else:
        vips = raw.fetch(raw.g.V().has("vip").values("name"))
    assert (sorted(vips), sorted(values("name")), values("docks")) == (
        ["Arn", "Bel"],
        ["Arn", "Bel", "Cor"],
        {"Arn": 5},
    )


@pytest.mark.parametrize("name", ["hugegraph", "gremlin", "falkordb", "ultipa"])
def test_sums_do_not_double_without_the_state_folder(name, use, tmp_path):
    url = use(name)
    project("name,docks\nArn,1\n")
    load(*INCREMENTAL)
    said = load(*INCREMENTAL, "--target", url.replace("127.0.0.1", "localhost"), exit=1)["output"]
    assert f"?state={target_at(url).folder}" in said
    shutil.rmtree(target_at(url).folder)
    assert "?state=FOLDER" in load(*INCREMENTAL, exit=1)["output"]
    assert (len(export()), cli("drop", "--yes").exit_code) == (1, 0)
    load(*INCREMENTAL)
    assert values("docks") == {"Arn": 1}


def test_neo4j_is_followed_from_a_machine_with_an_empty_home(use, tmp_path):
    use("neo4j")
    project("name,docks\nArn,1\nArn,2\nBel,3\n", settings=SNAPSHOT)
    load(*INCREMENTAL)
    shutil.rmtree(tmp_path / "home")
    write({"ports.csv": "name,docks\nArn,2\n"})
    load(*INCREMENTAL)
    assert values("docks") == {"Arn": 2}
