import json
import random
from datetime import date

import ladybug
import pyarrow as pa
import pytest

from graph_assets.exports.ladybug import write_ladybug
from graph_assets.plan.schema import TEXT, Kind, Label, Scalar, Type
from graph_assets.queries import ask_cypher, embedded, neighbourhood
from graph_assets.queries.footprint import Footprint
from graph_assets.targets.base import Change
from tests.exports.samples import HARBOUR, INT, NASTY, PORT, edge, properties, store
from tests.support import cli, export


def answer(target, text, *options):
    result = cli("query", "--cypher", text, "--json", "--target", getattr(target, "folder", target), *options)
    assert result.exit_code == 0, result.output
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.fixture
def harbour(tmp_path):
    return store(tmp_path / "graph", HARBOUR)


def test_values_are_spelled_as_in_an_export(harbour):
    [exported] = [each["properties"] for each in export(harbour.name) if each.get("key") == ["b1"]]
    found = answer(harbour, "MATCH (b:buoy {_key: 'b1'}) RETURN b")
    assert found == [{"b": {"_label": "buoy", "_key": "b1", **exported}}]


def test_a_path_and_a_dangling_edge(harbour, caplog):
    ports = [{"_label": "port", "name": "Arn", "docks": 4}, {"_label": "port", "name": "Bel"}]
    assert answer(harbour, "MATCH p = (:port)-[r:route]->() RETURN p") == [
        {"p": {"vertices": ports, "edges": [{"_label": "route", "miles": 3}]}}
    ]
    assert "1 edges of 'route' lack an endpoint" in caplog.text
    table = cli("query", "--cypher", "MATCH (p:port) RETURN sum(p.docks) AS docks, true AS t", "--target", harbour.name)
    assert table.stdout.split() == ["docks", "t", "4", "true"]


@pytest.mark.parametrize(
    ("given", "value"),
    [("7", 7), ('"7"', "7"), ("007", "007"), ("[1, 2]", [1, 2]), ("a=b", "a=b"), ("NaN", "NaN"), (NASTY, NASTY)]
    + [(json.dumps(text), text) for text in ("[1,2]", '{"a": 1}', "0A1B2C3D-0000-4000-8000-00000000000F", "\\x41")],
)
def test_a_parameter_is_json_or_else_text(harbour, given, value):
    options = ("--param", f"x={given}", "--param", "unused=1")
    assert answer(harbour, "RETURN $x AS x", *options) == [{"x": value}]
    assert json.loads(cli("query", "SELECT $x AS x", "--json", "--target", harbour.name, *options[:2]).stdout) == {
        "x": value
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("MATCH (p:port) SET p.docks = 0", "read-only"),
        ("MATCH (p:port) DETACH DELETE p", "read-only"),
        ("COMMIT; CREATE (:port {_key: 'x'})", "one statement"),
        (" // nothing", "one statement"),
        ("MATCH (p:prot) RETURN p", "prot"),
        ("MATCH (p:port) RETURN p.dock", "dock"),
        ("MATCH (p:port {name: $name}) RETURN p", "$name has no value"),
        ("MATCH (p:port)-[ RETURN", "Parser"),
    ],
)
def test_mistakes_and_writes_are_refused(harbour, text, message):
    before = export(harbour.name)
    result = cli("query", "--cypher", text, "--target", harbour.name)
    assert (result.exit_code, message in result.stderr) == (2, True), result.output
    assert export(harbour.name) == before


def test_an_absent_graph_is_empty_and_stays_absent(tmp_path):
    assert answer(tmp_path / "none" / "graph", "MATCH (n) RETURN count(*) AS n") == [{"n": 0}]


PERSON = Label(Kind.VERTEX, "person", properties(id=INT, age=INT, Name=TEXT, born=Type(Scalar.DATE)), key=("id",))
TOWN = Label(Kind.VERTEX, "town", properties(id=INT, name=TEXT), key=("id",))
HERMIT = Label(Kind.VERTEX, "hermit", properties(id=INT), key=("id",))
KNOWS = Label(Kind.EDGE, "knows", properties(weight=INT), source="person", target="person")
LIKES = Label(Kind.EDGE, "likes", properties(weight=INT))


@pytest.fixture(scope="module")
def society(tmp_path_factory):
    """A random graph with loops and parallel edges, and a connection to its whole export."""
    folder, pick = tmp_path_factory.mktemp("society"), random.Random(1).randrange

    def anybody():
        return ("person", str(pick(60))) if pick(2) else ("town", str(pick(9)))

    people = [
        {"~key": str(n), "id": n, "age": n % 7 or None, "Name": f"n{n}", "born": date(2000, 1, 1 + n % 9)}
        for n in range(60)
    ]
    pairs = [(1, 1), (1, 2), (1, 2), (2, 1), *((pick(60), pick(60)) for _ in range(90))]
    contents = {
        PERSON: people,
        TOWN: [{"~key": str(n), "id": n, "name": f"t{n}"} for n in range(9)],
        HERMIT: [{"~key": "1", "id": 1}],
        KNOWS: [edge(("person", str(a)), ("person", str(b)), f"k{n}", weight=n) for n, (a, b) in enumerate(pairs)],
        LIKES: [edge(anybody(), anybody(), f"l{n}", weight=n) for n in range(50)],
    }
    target = store(folder / "graph", contents)
    with target.open() as graph:
        write_ladybug(graph, folder / "whole")
    with ladybug.Database(folder / "whole") as database, ladybug.Connection(database) as connection:
        yield target, connection


ANCHORED = [
    "MATCH (a:person {id: 1})-[:knows]->()-[r:knows]->(c) RETURN c.id, r.weight",
    "MATCH (a)<-[r:knows]-(b:person {id: 1})<--(c) RETURN a.id, r.weight, label(c), c.id",
    "match (a:PERSON)-[r:knows|likes]-(b)-[s]-(c) where a.NAME = 'n1' and c.id > a.id return r.weight, s.weight",
    "MATCH (a:person)-[:knows*1..3]-(b) WHERE a.born = date('2000-01-03') RETURN b.id, count(*);",
    "MATCH (a:person)-[:knows*2]->(b)-[:likes*0..1]->(c) WHERE (a.id = 1 OR a.age IS NULL) RETURN b.id, c.id",
    "MATCH p = (a:person {id: 1})-[* SHORTEST]->(b:town) RETURN b.name, length(p)",
    "MATCH p = (:person {id: 2})<-[:knows*..2]-(b) RETURN properties(nodes(p), 'Name')",
    "MATCH (a:person:town {`id`: 0 + 1, Age: 1})-[:likes|knows]-(b) RETURN b.id",
    "MATCH (a)-[:likes]->(b) WHERE a.age IS NULL AND label(a) = 'town' RETURN a.id, b.id",
    "MATCH (a {id: 1})-[:likes]-(b) WITH b.id AS id WHERE id > 2 RETURN id",
    "MATCH (a:person {id: 1})-[:knows]->(b)-[:knows]->(a) RETURN b.age",
    "MATCH (a:person {id: 999})-[:likes]->(b:town) RETURN count(*)",
    "MATCH (a:person)-[r:knows]->(b) WHERE a.name STARTS WITH 'n1' /* OR */ AND r.weight > 9 RETURN b.id",
]
UNANCHORED = [
    "MATCH (a:person)-[:knows]->(b) WHERE a.id = 1 OR b.id = 3 AND a.age > 0 RETURN a.id, b.id",
    "MATCH (a:person)-[:knows]->(b) WHERE CASE WHEN b.id > 1 AND a.id = 1 AND true THEN 1 ELSE 2 END = 2 RETURN a.id",
    "MATCH (a:person {id: 1})-[:knows]->(b) WHERE (b)-[:likes]->() RETURN b.id",
    "MATCH (a:person {id: 1})-[:knows]->(b) RETURN COUNT { MATCH (c:person) }",
    "MATCH (a:person {id: 1})-[:knows]->(b), (c) RETURN label(c), c.id",
    "MATCH (a:person {id: 1})-[:knows]->(b) OPTIONAL MATCH (b)-[:knows]->(c) RETURN c.id",
    "MATCH (a:person {id: 1})\u2014[:knows]\u2014>(b)--(c) RETURN c.id",
    "MATCH (n) RETURN label(n), count(*)",
    "MATCH (t:town) WITH t AS u RETURN size(cast(u AS STRING)) > 50",
    "MATCH (a:hermit) RETURN a.id UNION ALL MATCH (a:town) RETURN a.id",
]


@pytest.mark.parametrize("text", ANCHORED + UNANCHORED)
def test_an_excerpt_gives_the_answer_of_the_whole_graph(society, monkeypatch, text):
    target, whole = society
    assert bool(Footprint(text).anchors) == (text in ANCHORED)
    expected = sorted(whole.execute(Footprint(text).with_trails()).get_all(), key=str)
    assert expected
    if text in ANCHORED:
        monkeypatch.setattr(embedded, "_SMALL", 0)
    with ask_cypher(target, text, {}) as found:
        assert sorted(found.rows, key=str) == expected
    assert not list(target.cache.glob("*/graph.lbug"))


def test_an_anchor_is_found_among_many_vertices_with_nulls(tmp_path, monkeypatch):
    monkeypatch.setattr(embedded, "_SMALL", 0)
    people = [{"~key": str(n), "id": n, "age": n % 7 or None} for n in range(5000)]
    edges = [edge(("person", str(n)), ("person", "0"), str(n)) for n in range(5000)]
    target = store(tmp_path, {PERSON: people, KNOWS: edges})
    found = answer(target, "MATCH (a:person)-[:knows]->() WHERE a.age IS NULL RETURN sum(a.id) AS ids")
    assert found == [{"ids": sum(range(0, 5000, 7))}]


def test_a_path_uses_an_edge_once(harbour):
    assert answer(harbour, "MATCH (:port {name: 'Arn'})-[:route*]-(p) RETURN p.name AS name") == [{"name": "Bel"}]


def test_only_what_is_named_is_needed():
    needs = Footprint("MATCH (a:person)-[:knows*]->(b) // town\n RETURN a.age, count(DISTINCT b), count(*)")
    assert not (needs.any_vertex or needs.any_edge or needs.any_property or needs.mentions("town"))
    assert all(Footprint(f"MATCH (a:person) RETURN {each}").any_property for each in ("a", "*", "a.*", "[a]", "(a)"))


def test_a_large_copy_is_kept_until_the_next_write(harbour, monkeypatch):
    monkeypatch.setattr(embedded, "_SMALL", 0)
    monkeypatch.setattr(neighbourhood, "MOST_EDGES", 0)
    docks, miles = "MATCH (p:port) RETURN sum(p.docks) AS n", "MATCH ({name: 'Arn'})-[r:route]->() RETURN r.miles AS n"
    assert answer(harbour, docks) + answer(harbour, miles) == [{"n": 4}, {"n": 3}]
    with monkeypatch.context() as patch:
        patch.delattr(embedded.Excerpt, "copy")
        assert answer(harbour, docks) + answer(harbour, miles) == [{"n": 4}, {"n": 3}]
        assert cli("query", "--cypher", "MATCH (p:port) SET p.docks = 0", "--target", harbour.name).exit_code == 2
    with harbour.open() as graph:
        graph.write([Change(PORT, deletes=pa.table({"~key": ["Arn"]}))])
    assert not harbour.cache.exists()
    assert answer(harbour, docks) == [{"n": None}]
