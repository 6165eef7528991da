"""What is particular to FalkorDB. The contract suite has the rest."""

import math
import struct
from dataclasses import replace
from datetime import UTC, date, datetime
from random import Random

import pyarrow as pa
import pytest
import redis

from graph_assets import FalkorDBResource
from graph_assets.plan.schema import TEXT, Cardinality, Index, Kind, Label, Property, Scalar, Schema, Type
from graph_assets.queries import ask_cypher
from graph_assets.tables.elements import KEY, SOURCE
from graph_assets.tables.ledger import REJECTS
from graph_assets.targets import target_at
from graph_assets.targets.base import Change
from tests.servers.base import HOST, PASSWORD, free_port
from tests.support import ROOT, cli, export, load, write
from tests.targets.contract.samples import NAME, PORT, ROUTE, answers, between, elements, ports, put, rows, stored

pytestmark = pytest.mark.servers
MANGLED = ["x", " x", "x ", "", " ", "x\1y", "x\ty", "\nx", "x\x7f", "\xa0x", "X", "x" * 5000, "x" * 5001, "\\u0041"]


@pytest.fixture
def url(server, workdir):
    return server("falkordb").url


@pytest.fixture
def client(server):
    with redis.Redis(HOST, server("falkordb").port, password=PASSWORD, protocol=2) as client:
        yield client


def asked(url, text, **parameters):
    with ask_cypher(target_at(url), text, parameters) as answer:
        return list(answer.rows)


def test_the_graph_is_one_that_a_falkordb_user_would_write(url, graph):
    types = {
        "seen": Type(Scalar.INSTANT),
        "laid": Type(Scalar.DATE),
        "spot": Type(Scalar.POINT),
        "look": Type(Scalar.FLOAT, Cardinality.LIST, dimensions=2),
    }
    buoy = Label(Kind.VERTEX, "buoy", (NAME, *(Property(*each) for each in types.items())), ("name",))
    buoy = replace(buoy, extra_labels=("mark",))
    graph.define(Schema((buoy,), (Index("by_look", Kind.VERTEX, "buoy", ("look",)),)))
    red = {"name": "red", "seen": datetime(2020, 1, 2, tzinfo=UTC), "laid": date(2019, 3, 4), "look": [1.0, 0.125]}
    buoys = elements(buoy, red | {"spot": {"latitude": 51.5, "longitude": -0.25}}, {"name": "green", "look": [0.1, 1]})
    graph.write([put(buoy, buoys)])
    assert stored(graph, buoy) == rows(buoy, buoys)
    nearest = "CALL db.idx.vector.queryNodes('buoy', 'look', 1, vecf32($like)) YIELD node RETURN node"
    [[found]] = asked(url, nearest, like=[0.9, 0])
    assert found == red | {"_label": "buoy:mark", "seen": "2020-01-02T00:00:00.000000Z", "spot": found["spot"]}
    graph.define(Schema((replace(buoy, extra_labels=()),)))
    assert asked(url, "CALL db.indexes() YIELD properties RETURN properties") == [[["name", "~digest"]]]
    assert asked(url, "MATCH (n:mark) RETURN count(n)") == [[0]]


def test_keys_that_the_index_mangles_stay_apart(graph):
    berth = Label(Kind.VERTEX, "berth", (NAME, Property("pier", TEXT, required=True)), key=("name", "pier"))
    link = replace(ROUTE, by_endpoints=False, id_type=TEXT)
    graph.define(Schema((PORT, berth, link)))
    berths = elements(berth, *({"name": a, "pier": b} for a in MANGLED for b in MANGLED))
    for number in (1, 2):
        vertices = elements(PORT, *({"name": each, "motto": each, "docks": number} for each in MANGLED))
        edges = elements(link, *(between(each, MANGLED[number]) | {KEY: each} for each in MANGLED))
        assert graph.write([put(PORT, vertices), put(berth, berths), put(link, edges)]) is None
        assert [stored(graph, each) for each in (PORT, berth)] == [rows(PORT, vertices), rows(berth, berths)]
        assert stored(graph, link) == rows(link, edges)
    assert answers(graph, PORT, {KEY: MANGLED}, ["motto"]) == list(enumerate(MANGLED))
    assert answers(graph, link, {KEY: MANGLED}, [SOURCE]) == list(enumerate(MANGLED))
    graph.write([Change(PORT, deletes=pa.table({KEY: ["x"]}))])
    assert len(stored(graph, PORT)) == len(MANGLED) - 1


def test_every_double_comes_back_to_the_last_bit(graph):
    label = Label(Kind.VERTEX, "gauge", (Property("level", Type(Scalar.DOUBLE)),), id_type=TEXT)
    values = [*struct.unpack("500d", Random(1).randbytes(4000)), 0.1 + 0.2, 5e-324, 0.0, math.inf, -math.inf, math.nan]
    gauges = elements(label, *({KEY: str(n), "level": each} for n, each in enumerate(values)))
    graph.define(Schema((label,)))
    graph.write([put(label, gauges)])
    assert repr(stored(graph, label)) == repr(rows(label, gauges))


def test_a_put_removes_exactly_the_properties_that_are_null(graph):
    names, pick = "abcdefgh", Random(1).choice
    port = replace(PORT, properties=(NAME, *(Property(each, Type(Scalar.INT64)) for each in names)))
    route = replace(ROUTE, properties=port.properties[1:])
    graph.define(Schema((port, route)))
    for _ in range(3):
        values = {f"p{row}": {name: pick([None, 1, 2]) for name in names} for row in range(200)}
        vertices = elements(port, *({"name": key} | each for key, each in values.items()))
        edges = elements(route, *(between("p0", key) | each for key, each in values.items()))
        graph.write([put(port, vertices), put(route, edges)])
        assert (stored(graph, port), stored(graph, route)) == (rows(port, vertices), rows(route, edges))


def test_only_the_rows_that_the_server_cannot_hold_are_rejected(graph, client):
    graph.define(Schema((PORT,), (Index("by_docks", Kind.VERTEX, "port", ("docks",)),)))
    client.execute_command("GRAPH.CONSTRAINT", "CREATE", "tests", "UNIQUE", "NODE", "port", "PROPERTIES", 1, "docks")
    given = [{"name": f"p{row}", "docks": row} for row in range(9)]
    given[2]["name"], given[4]["motto"], given[7]["docks"] = "a\0b", "\0", 0
    assert answers(graph, PORT, {KEY: ["a\0b"]}) == []
    rejects = rows(REJECTS, graph.write([put(PORT, elements(PORT, *given))]))
    assert [(each["line"], "NUL" in each["reason"]) for each in rejects][:2] == [(2, True), (4, True)]
    assert "constraint" in rejects[2]["reason"]
    assert len(stored(graph, PORT)) == 6


def test_a_graph_that_others_wrote_is_a_source_and_is_extended(url, graph, client):
    for query in (
        "CREATE INDEX FOR (n:Person) ON (n.name)",
        "CREATE (a:Person {name: 'Ann', born: date('1990-01-02'), score: 1, tags: 'x', at: localtime('10:11:12')}),"
        " (:Person {name: 'Bo', score: 1.5, tags: ['y', 'z'], look: vecf32([0.5, 2])}),"
        " (a)-[:LIKES {stars: 5}]->(:Film {title: 'Tide'}), (a)-[:LIKES]->()",
    ):
        client.execute_command("GRAPH.QUERY", "tests", query)
    client.execute_command("GRAPH.CONSTRAINT", "CREATE", "tests", "UNIQUE", "NODE", "Person", "PROPERTIES", 1, "name")
    assert (copied := cli("copy", "--from", url)).exit_code == 0, copied.output
    assert {(each["label"], *each.get("key", ())): each["properties"] for each in export()} == {
        ("Person", "Ann"): {"name": "Ann", "born": "1990-01-02", "score": 1.0, "tags": ["x"], "at": "10:11:12"},
        ("Person", "Bo"): {"name": "Bo", "score": 1.5, "tags": ["y", "z"], "look": [0.5, 2.0]},
        ("Film", "2"): {"title": "Tide"},
        ("LIKES",): {"stars": 5},
    }
    person = graph.schema().label(Kind.VERTEX, "Person")
    graph.write([put(person, elements(person, stored(graph, person)[0] | {"score": 2.5}))])
    assert asked(url, "MATCH (n {name: 'Ann'}) RETURN typeOf(n.at), n.score") == [["Time", 2.5]]


def test_a_server_that_caps_its_answers_loses_nothing(url, graph, client, caplog):
    graph.define(Schema((PORT, ROUTE)))
    graph.write([put(PORT, ports(*"abcdefghij"))])
    client.execute_command("GRAPH.CONFIG", "SET", "RESULTSET_SIZE", 3)
    try:
        assert len(export(url)) == 10
        assert len(asked(url, "MATCH (n:port) RETURN n")) == 3
        assert "at most 3 rows" in caplog.text
    finally:
        client.execute_command("GRAPH.CONFIG", "SET", "RESULTSET_SIZE", -1)


def test_an_edited_mapping_changes_a_type_and_a_key(url, graph):
    for columns, key, expected in (("{}", "name", "4"), ("{docks: int}", "name", 4), ("{docks: int}", "docks", 4)):
        vertex = f"{{label: port, key: {key}, properties: [name, docks]}}"
        struct = f"{{path: ports.csv, columns: {columns}, vertices: [{vertex}]}}"
        write({"pipeline.yaml": f"structs: {{ports: {struct}}}", "ports.csv": "name,docks\nArn,4\n"})
        load("-f", "pipeline.yaml", "--target", url)
        assert asked(url, "MATCH (n:port) RETURN n.name, n.docks") == [["Arn", expected]]
    assert [each["key"] for each in export(url)] == [[4]]


def test_parameters_stay_values(url, graph):
    graph.define(Schema((PORT,)))
    value = {"a b": [1, 2.5, None, True, '" x=1 MATCH (n) RETURN n //\\', "\1\b\f\r\\u0000港"]}
    assert asked(url, "RETURN $value", value=value) == [[value]]


def test_the_resource_and_what_a_wrong_url_says(url, graph, server):
    resource = FalkorDBResource(host=HOST, port=server("falkordb").port, password=PASSWORD, graph="tests")
    load("-f", ROOT / "mappings/teashop/pipeline.yaml", "--target", url)
    with resource.target().open(create=False) as opened:
        assert opened.schema().label(Kind.VERTEX, "Tea")
    for wrong, code, words in (
        (url.replace(PASSWORD, "secret-guess"), 1, "the login was refused"),
        (url.removesuffix("/tests"), 2, "names no graph"),
        (f"falkordb://{HOST}:{free_port()}/tests", 1, "the connection failed"),
        (f"{url}2", 1, "no such graph"),
    ):
        result = cli("query", "--cypher", "RETURN 1", "--target", wrong)
        assert (result.exit_code, words in result.output, "secret-guess" in result.output) == (code, True, False)
