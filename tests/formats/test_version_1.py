"""What format 1 stored opens whole, loses nothing, counts nothing again, and follows its inputs from then on."""

import base64
import json
import re
import shutil
import tarfile
from pathlib import Path

import pytest

from graph_assets import formats
from graph_assets.loading.ledger.ledger import Ledger
from graph_assets.loading.ledger.manifest import Header
from graph_assets.plan.schema import Kind
from graph_assets.tables.elements import arrow_schema, conform
from graph_assets.tables.ledger import digest
from graph_assets.targets import target_at
from graph_assets.targets.base import Change
from tests.formats import project
from tests.formats.make import FIXTURES
from tests.loading.harbour import rejects, values
from tests.support import cli, export, load, write

RUN = ["-f", "pipeline.yaml", "--incremental-mode", "true"]
TONS = {"Arn": 11, "Bel": 2, "Cor": 20, "Ada": 100, "Bea": 200, "Cleo": 300, "Arn-Bel": 12, "Arn-Cor": 6}


def _unpack(name):
    with tarfile.open(FIXTURES / f"{name}.tar.xz") as archive:
        archive.extractall(filter="data")
    return str(Path(name).absolute())


def _embedded(server):
    return _unpack("graph")


def _state_folder(server):
    """The server gets the embedded fixture's elements, through a state of its own that is then left behind."""
    url = server("gremlin").url
    with target_at(_unpack("graph")).open() as source, target_at(f"{url}?state=scratch").open() as graph:
        graph.clear()
        labels = [each for each in source.schema().labels if not each.graph_wide and each.name != "sighting"]
        graph.define(type(source.schema())(tuple(labels)))
        for label in sorted(labels, key=lambda each: each.kind is Kind.EDGE):
            graph.store.put(Change(label, conform(next(source.scan(label)), arrow_schema(label))))
    return f"{url}?state={_unpack('state')}"


def _neo4j(server):
    def decoded(value):
        return base64.b64decode(value["base64"]) if value.keys() == {"base64"} else value

    dump, url = json.loads((FIXTURES / "neo4j.json").read_text(), object_hook=decoded), server("neo4j").url
    assert cli("drop", "--yes", "--target", url).exit_code == 0
    with target_at(url).session() as session:
        for statement in dump["constraints"]:
            session.run(statement).consume()
        create = "CREATE (n:`{}` $values) RETURN elementId(n)"
        ids = {
            id: session.run(create.format("`:`".join(labels)), values=own).value()[0]
            for id, labels, own in dump["nodes"]
        }
        for source, target, label, own in dump["edges"]:
            ends = "MATCH (a), (b) WHERE elementId(a) = $a AND elementId(b) = $b"
            session.run(f"{ends} CREATE (a)-[:`{label}` $values]->(b)", a=ids[source], b=ids[target], values=own)
    return url


def _open(restore, server, monkeypatch):
    project.create()
    monkeypatch.setenv("GRAPH_ASSETS_TARGET", url := restore(server))
    shutil.copytree(FIXTURES / "failure-data", "struct/failure-data")
    file = Path("struct/failure-data/ports.error")  # It names its graph, which is elsewhere now.
    file.write_text(re.sub(r"graph=\w+", f"graph={digest(target_at(url).name)[:12]}", file.read_text()))
    return url


@pytest.fixture
def embedded(workdir, monkeypatch):
    return _open(_embedded, None, monkeypatch)


def settle(kind):
    write({"pipeline.yaml": project.SETTINGS | {"defaults": {"kind": kind}}})


@pytest.mark.parametrize(
    "restore", [_embedded, *(pytest.param(each, marks=pytest.mark.servers) for each in (_state_folder, _neo4j))]
)
def test_the_first_run_changes_nothing_and_later_ones_follow(restore, server, workdir, monkeypatch):
    _open(restore, server, monkeypatch)
    before = export()
    assert (values("tons"), [row["text"] for row in rejects()]) == (TONS, ["Dun,many,e"])
    report = load(*RUN)
    assert (report["read"], report["written"], report["warnings"], export()) == (0, 0, [], before)
    assert report["mappings"][-1]["still_waiting"] == 1

    settle("snapshot")
    file = Path("struct/failure-data/ports.error")
    file.write_text(file.read_text().replace("Dun,many", "Dun,4"))
    write({"ports/1.csv": "name,tons,calls\nEsk,3,f\nArn,5,g\n"})
    project.sql("update ship set tons = 150, changed = 3 where name = 'Ada'; delete from ship where name = 'Bea';")
    load(*RUN)
    assert values("tons") == {
        "Arn": 15,
        "Cor": 20,
        "Dun": 4,
        "Esk": 3,
        "Ada": 150,
        "Cleo": 300,
        "Arn-Cor": 6,
        "Cor-Esk": 8,
    }
    assert values("calls")["Arn"] == ["g", "c"]


def test_what_arrived_before_the_upgrade_counts_once(embedded):
    write({"ports/2.csv": project.FILES["ports/2.csv"] + "Esk,3,f\nArn,100,g\n"})
    project.sql("insert into ship values ('Abe', 1, 2), ('Dee', 2, 3);")
    file = Path("struct/failure-data/ports.error")
    file.write_text(file.read_text().replace("Dun,many", "Dun,4"))
    load(*RUN)
    assert values("tons") == TONS | {"Arn": 111, "Dun": 4, "Esk": 3, "Cor-Esk": 8, "Abe": 1, "Dee": 2}


def test_rows_that_cannot_be_read_again_stay_as_a_base(embedded):
    Path("ports/1.csv").unlink()
    settle("snapshot")
    assert "2 rows that an earlier release loaded" in load(*RUN)["warnings"][0]
    write({"ports/2.csv": "name,tons,calls\nArn,30,z\n"})
    load(*RUN)
    assert (values("tons")["Arn"], values("calls")) == (31, {"Arn": ["a", "z"], "Bel": ["b"]})
    assert cli("trace", "port", "Bel").stdout.startswith("ports/1.csv:3")


def test_keyless_edges_are_found_again(embedded):
    write({"log/pipeline.yaml": "defaults: {kind: snapshot}\n"})
    run = ["-f", "log/import.yml", "--incremental-mode", "true"]
    assert load(*run)["written"] == 0
    write({"log/sightings.csv": "_from,_to,hour\nb1,b2,1\nb2,b1,2\n"})
    report = load(*run)
    assert (report["written"], report["removed"]) == (0, 1)
    assert sorted(each["properties"]["hour"] for each in export() if each["label"] == "sighting") == ["1", "2"]


def test_a_later_format_is_refused(embedded):
    with target_at(embedded).open() as graph, Ledger(graph) as ledger:
        ledger.put(Header(format=formats.VERSION + 1))
        ledger.commit()
    assert "from a later release" in load(*RUN, exit=1)["output"]
