import os
import subprocess
from decimal import Decimal
from uuid import UUID

import ladybug
import networkx
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

from graph_assets.cli import main
from graph_assets.errors import ConfigError
from graph_assets.exports import read_label
from graph_assets.plan.schema import TEXT, Kind, Label
from tests import support
from tests.exports.samples import FULL_BUOY, HARBOUR, INT, NASTY, NEAR, edge, properties, store
from tests.servers.neo4j import Neo4j

ODD_NAME = "../a`b 'c\"; 港\\"
ODD = {
    Label(
        Kind.VERTEX, ODD_NAME, properties(**{"_id": TEXT, "a:b (c)": INT, "Name": TEXT, "name": TEXT}), id_type=INT
    ): [{"~key": "1", "_id": "x\x01", "a:b (c)": 2, "Name": "upper", "name": "lower"}],
    Label(Kind.EDGE, ODD_NAME, properties(to=TEXT), id_type=TEXT): [edge((ODD_NAME, "1"), ("", "lost"), "e1", to="y")],
}


@pytest.fixture(scope="module")
def harbour(tmp_path_factory):
    return store(tmp_path_factory.mktemp("harbour"), HARBOUR).name


@pytest.fixture(scope="module")
def odd(tmp_path_factory):
    return store(tmp_path_factory.mktemp("odd"), ODD).name


def export(graph, name, out, exit_code=0):
    arguments = ["export", "--target", graph, "--format", name, *(["--out", str(out)] if out else [])]
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result


def cypher(path, query):
    with ladybug.Database(path, buffer_pool_size=1 << 26) as database, ladybug.Connection(database) as connection:
        return connection.execute(query).get_all()


def test_parquet_keeps_types(harbour, tmp_path):
    export(harbour, "parquet", tmp_path)
    buoys = {row["~key"]: row for row in pq.read_table(tmp_path / "vertex_buoy.parquet").to_pylist()}
    expected = FULL_BUOY | {"price": Decimal("1234.50"), "words": ["be", "to;"], "depth": pytest.approx(0.1)}
    assert buoys["b1"] == {"~key": "b1", "~alias": None, **expected}
    assert sorted(pq.read_table(tmp_path / "edge_route.parquet")["~target"].to_pylist()) == ["Bel", "Gone"]


def test_files_stay_in_their_folder_whatever_the_label(odd, tmp_path):
    export(odd, "parquet", tmp_path / "out")
    assert list(tmp_path.iterdir()) == [tmp_path / "out"]
    assert [pq.read_schema(each).metadata[b"label"].decode() for each in (tmp_path / "out").iterdir()] == [ODD_NAME] * 2


def test_graphml_is_read_by_networkx(harbour, tmp_path, caplog):
    export(harbour, "graphml", tmp_path / "g.graphml")
    graph = networkx.read_graphml(tmp_path / "g.graphml")
    assert (len(graph.nodes), len(graph.edges)) == (7, 4)
    assert graph.nodes["port:Arn"] == {"labelV": "port", "name": "Arn", "docks": 4}
    assert graph.nodes["buoy:b1"]["note"] == NASTY
    assert graph.nodes["buoy:b1"]["sizes"] == "[4, null, 9007199254740993]"
    assert graph.edges["port:Arn", "port:Bel"] == {"labelE": "route", "miles": 3}
    assert graph.nodes["port:Gone"] == {"labelV": "port", "name": "Gone"}
    assert "1 missing vertices of 'port'" in caplog.text


def test_graphml_stays_well_formed(odd, caplog):
    graph = networkx.parse_graphml(export(odd, "graphml", None).stdout)
    assert graph.nodes[f"{ODD_NAME}:1"]["_id"] == "x\\u0001"
    assert "control characters" in caplog.text


def test_ladybug_answers_cypher(harbour, tmp_path):
    export(harbour, "ladybug", tmp_path / "db")
    routes = cypher(tmp_path / "db", "MATCH (a:port)-[r:route]->(b) RETURN a.name, r.miles, b.name ORDER BY b.name")
    assert routes == [["Arn", 3, "Bel"], ["Arn", None, "Gone"]]
    [[buoy]] = cypher(tmp_path / "db", "MATCH (b:buoy)-[:near]->(:port) RETURN b")
    changed = {"price": Decimal("1234.50"), "tag": UUID(FULL_BUOY["tag"]), "words": ["be", "to;"]}
    assert {name: buoy[name] for name in FULL_BUOY} == FULL_BUOY | changed | {"depth": pytest.approx(0.1)}


def test_ladybug_renames_what_it_cannot_tell_apart(odd, tmp_path, caplog):
    export(odd, "ladybug", tmp_path / "db")
    found = cypher(tmp_path / "db", "MATCH (a)-[e]->(b) RETURN label(a), a.Name, a.name_2, e.to_2, b.`~key`")
    assert found == [[ODD_NAME, "upper", "lower", "y", "lost"]]
    assert "'name_2'" in caplog.text


def test_neo4j_files_have_typed_headers_and_a_free_delimiter(harbour, tmp_path, caplog):
    export(harbour, "neo4j", tmp_path)
    assert (tmp_path / "edge_route.csv").read_text().splitlines()[0] == '":START_ID",":END_ID",":TYPE","miles:long"'
    options = pyarrow.csv.ParseOptions(newlines_in_values=True)
    [buoy, *_] = pyarrow.csv.read_csv(tmp_path / "vertex_buoy.csv", parse_options=options).sort_by(":ID").to_pylist()
    assert (buoy["words:string[]"], buoy["sizes:string"]) == ("be|to;", "[4, null, 9007199254740993]")
    assert "--array-delimiter=U+007C" in (tmp_path / "import.args").read_text()
    assert "'serial'" in caplog.text


def neo4j_admin_import(graph, folder):
    """Into the store of a server in folder/server. Returns what it printed."""
    export(graph, "neo4j", folder / "csv")
    (folder / "conf").mkdir()
    (folder / "server").mkdir()
    command = [*Neo4j.admin(), "database", "import", "full", "@import.args"]
    environment = os.environ | {"NEO4J_HOME": str(folder / "server"), "NEO4J_CONF": str(folder / "conf")}
    done = subprocess.run(command, cwd=folder / "csv", env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr
    return done.stdout


@pytest.mark.servers
def test_neo4j_admin_imports_the_files(tmp_path):
    printed = neo4j_admin_import(store(tmp_path / "graph", HARBOUR | ODD).name, tmp_path)
    assert "9 nodes" in printed
    assert "5 relationships" in printed


@pytest.mark.slow
def test_a_load_adopts_what_neo4j_admin_imported(workdir):
    struct = {
        "path": "ports.csv",
        "kind": "snapshot",
        "columns": {"docks": "int"},
        "vertices": [{"label": "Port", "key": "name", "properties": ["docks"]}],
        "edges": [{"label": "NEXT", "from": {"Port": "name"}, "to": {"Port": "next"}}],
    }
    rows = "name,docks,next\nArn,4,Bel\nBel,7,Arn\n"
    support.write({"pipeline.yaml": {"structs": {"ports": struct}}, "ports.csv": rows})
    support.load("-f", "pipeline.yaml", "--target", "staging")
    neo4j_admin_import("staging", workdir)
    support.write({"ports.csv": rows.replace("7", "8") + "Cor,1,Arn\n"})
    support.load("-f", "pipeline.yaml", "--target", "staging")
    with Neo4j(workdir / "server") as server:
        assert support.load("-f", "pipeline.yaml", "--target", server.url)["written"] == 3
        assert support.export(server.url) == support.export("staging")


@pytest.mark.parametrize("name", ["parquet", "neo4j", "ladybug"])
def test_what_exists_is_not_overwritten(harbour, tmp_path, name):
    (tmp_path / "mine.txt").write_text("kept")
    assert "exists already" in export(harbour, name, tmp_path, exit_code=2).output
    assert "exists already" in export(harbour, name, tmp_path / "mine.txt", exit_code=2).output
    assert "needs --out" in export(harbour, name, None, exit_code=2).output
    assert (tmp_path / "mine.txt").read_text() == "kept"


def test_an_unwritable_place_is_a_plain_error(harbour, tmp_path):
    (tmp_path / "file").touch()
    assert "cannot be written" in export(harbour, "jsonl", tmp_path / "file/out.jsonl", exit_code=1).output


def test_labels_are_frames_that_join(harbour):
    routes = read_label("route", harbour).merge(read_label("port", harbour), left_on="~target", right_on="~key")
    assert routes[["~source", "name", "miles"]].to_dict("records") == [{"~source": "Arn", "name": "Bel", "miles": 3}]
    assert read_label("buoy", harbour)["serial"].max() == 2**64 - 1


def test_an_empty_label_is_a_frame_with_its_columns(tmp_path):
    assert list(read_label("near", store(tmp_path, {NEAR: []}))) == [
        "~source_label",
        "~source",
        "~target_label",
        "~target",
    ]


def test_an_unclear_label_is_refused(harbour, odd):
    with pytest.raises(ConfigError, match="Did you mean 'port'"):
        read_label("ports", harbour)
    with pytest.raises(ConfigError, match="both a vertex and an edge"):
        read_label(ODD_NAME, odd)
    assert list(read_label(ODD_NAME, odd, kind="edge")["to"]) == ["y"]
