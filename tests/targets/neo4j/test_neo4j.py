"""What is particular to Neo4j. The contract suite has the rest."""

import random
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from graph_assets.errors import LoadError
from graph_assets.plan.schema import Cardinality, Index, Kind, Label, Property, Scalar, Schema, Type
from graph_assets.tables.elements import KEY
from graph_assets.tables.ledger import FAILURE_FILES, REJECTS
from graph_assets.targets import target_at
from graph_assets.targets.base import Change
from tests.loading import harbour
from tests.support import export, load, write
from tests.targets.contract.samples import NUMBER, PORT, ROUTE, between, elements, ports, put, rows, stored

pytestmark = pytest.mark.servers
MARK = Change(FAILURE_FILES, elements(FAILURE_FILES, {KEY: "a"}))


@pytest.fixture
def url(server, workdir):
    return server("neo4j").url


@pytest.fixture
def cypher(url):
    target = target_at(url)

    def run(query):
        with target.session() as session:
            return session.run(query).values()

    return run


def test_the_graph_is_one_that_a_neo4j_user_would_write(graph, cypher):
    types = {"seen": Type(Scalar.INSTANT), "depth": Type(Scalar.FLOAT), "tags": Type(Scalar.TEXT, Cardinality.SET)}
    buoy = Label(Kind.VERTEX, "buoy", tuple(Property(*each) for each in types.items()), id_type=NUMBER)
    route = replace(ROUTE, target="buoy")
    graph.define(Schema((PORT, buoy, route), (Index("by_motto", Kind.VERTEX, "port", ("motto",), "search"),)))
    seen = datetime(2020, 1, 2, tzinfo=UTC)
    buoys = elements(buoy, {KEY: "7", "seen": seen, "depth": 0.1, "tags": ["red"]})
    routes = elements(route, between("Arn", "7", ("port", "buoy")) | {"miles": 3})
    graph.write([put(PORT, ports("Arn", docks=4)), put(buoy, buoys), put(route, routes)])
    assert cypher("MATCH (a:port)-[r:route]->(b:buoy) RETURN properties(a), properties(r), properties(b)") == [
        [{"name": "Arn", "docks": 4}, {"miles": 3}, {"_id": 7, "seen": seen, "depth": 0.1, "tags": ["red"]}]
    ]
    shown = cypher(
        "SHOW INDEXES YIELD type, properties, owningConstraint RETURN type, properties, owningConstraint IS NULL"
    )
    assert ["RANGE", ["name"], False] in shown and ["FULLTEXT", ["motto"], True] in shown
    graph.clear()
    assert cypher("MATCH (n) RETURN n") == cypher("SHOW INDEXES WHERE type <> 'LOOKUP'") == []


def test_a_graph_that_others_wrote_is_exported_and_extended(url, graph, cypher):
    cypher("CREATE CONSTRAINT FOR (n:Person) REQUIRE n.name IS UNIQUE")
    cypher(
        "CREATE (a:Person {name: 'Ann', born: date('1990-01-02'), score: 1, tags: 'x'}),"
        " (:Person {name: 'Bo', score: 1.5, tags: ['y', 'z'], seen: datetime('1969-12-31T23:00:00.5+01:00')}),"
        " (a)-[:LIKES {stars: 5}]->(:Film {title: 'Tide'}), (a)-[:LIKES]->()"
    )
    [[film]] = cypher("MATCH (n:Film) RETURN elementId(n)")
    found = {(each["label"], *each.get("key", ())): each for each in export(url)}
    assert {name: each["properties"] for name, each in found.items()} == {
        ("Person", "Ann"): {"name": "Ann", "born": "1990-01-02", "score": 1.0, "tags": ["x"]},
        ("Person", "Bo"): {"name": "Bo", "score": 1.5, "tags": ["y", "z"], "seen": "1969-12-31T22:00:00.500Z"},
        ("Film", film): {"title": "Tide"},
        ("LIKES",): {"stars": 5},
    }
    assert found["LIKES",]["target"] == {"label": "Film", "key": [film]}

    schema = graph.schema()
    graph.define(schema.with_label(PORT))
    cypher("MATCH (n:Person {name: 'Ann'}) SET n.later = true")
    person, films = (schema.label(Kind.VERTEX, name) for name in ("Person", "Film"))
    graph.write([put(person, elements(person, stored(graph, person)[0] | {"score": 2.5}))])
    assert cypher("MATCH (n {name: 'Ann'}) RETURN n.born = date('1990-01-02'), n.score, n.later") == [[True, 2.5, True]]
    with pytest.raises(LoadError, match="uniqueness constraint"):
        graph.write([put(films, elements(films, {KEY: "new"}))])
    cypher("CREATE CONSTRAINT FOR (n:Film) REQUIRE n.title IS UNIQUE")
    assert graph.schema().label(Kind.VERTEX, "Film").key == ("title",)


def test_a_value_of_another_type_is_named(graph, cypher):
    graph.define(Schema((PORT,)))
    cypher("CREATE (:port {name: 'Arn', docks: 1.5})")
    with pytest.raises(LoadError, match="'docks' of vertex label 'port' holds a value that is no int64"):
        stored(graph, PORT)


def test_only_the_rows_that_the_server_refuses_are_rejected(graph, cypher):
    graph.define(Schema((PORT,)))
    cypher("CREATE CONSTRAINT FOR (n:port) REQUIRE n.docks IS UNIQUE")
    given = [{"name": f"p{row}", "docks": row} for row in range(9)]
    given[2]["name"] = "long" * 5000
    given[7]["docks"] = 0
    rejects = rows(REJECTS, graph.write([put(PORT, elements(PORT, *given), new=True), MARK]))
    assert [each["line"] for each in rejects] == [2, 7]
    assert "too large" in rejects[0]["reason"] and "already exists" in rejects[1]["reason"]
    assert stored(graph, PORT) == rows(PORT, elements(PORT, *given[:2], *given[3:7], given[8]))
    assert (stored(graph, REJECTS), len(stored(graph, FAILURE_FILES))) == (rejects, 1)


def test_data_and_ledger_share_one_transaction(graph):
    graph.define(Schema((PORT,)))
    with pytest.raises(LoadError, match="was refused"):
        graph.write([put(PORT, ports("Arn")), Change(FAILURE_FILES, elements(FAILURE_FILES, {KEY: "long" * 5000}))])
    assert stored(graph, PORT) == []


def test_our_writers_never_deadlock(url, graph):
    graph.define(Schema((PORT, ROUTE)))
    names = [f"p{number}" for number in range(300)]
    graph.write([put(PORT, ports(*names))])

    def write(seed):
        shuffled = random.Random(seed).sample(names, len(names))
        with target_at(f"{url}?retries=0").open() as own:
            for _ in range(3):
                own.write([put(PORT, ports(*shuffled, docks=seed))])
                own.write([put(ROUTE, elements(ROUTE, *map(between, shuffled, names)))])
        return set(zip(shuffled, names, strict=True))

    with ThreadPoolExecutor(4) as pool:
        pairs = set().union(*pool.map(write, range(4)))
    assert len(stored(graph, ROUTE)) == len(pairs)


def test_a_writer_that_lost_its_turn_unnoticed_writes_nothing(url, graph, cypher):
    graph.define(Schema((PORT,)))
    with graph.lock():
        [[holder]] = cypher(
            "SHOW TRANSACTIONS YIELD transactionId, activeLockCount AS locks WHERE locks > 0 RETURN transactionId"
        )
        cypher(f"TERMINATE TRANSACTION '{holder}'")
        with target_at(url).open() as other, other.lock():
            other.write([put(PORT, ports("Arn", docks=1))])
        with pytest.raises(LoadError, match="another run wrote"):
            graph.write([put(PORT, ports("Arn", docks=2))])
    assert stored(graph, PORT) == rows(PORT, ports("Arn", docks=1))


def test_a_first_load_repeats_no_edge_of_its_own_or_of_another_writer(url, graph):
    graph.define(Schema((PORT, ROUTE)))
    graph.write([put(PORT, ports(*"abcd"))])

    def routes(targets, miles):
        return elements(ROUTE, *(between("a", target) | {"miles": miles} for target in targets))

    graph.write([put(ROUTE, routes("ab", 1))])
    # Counted as stored, the edge to nowhere would hide the other writer's.
    assert len(graph.write([put(ROUTE, routes("bcz", 2))])) == 1
    with target_at(url).open() as other:
        other.write([put(ROUTE, routes("d", 3))])
    graph.write([put(ROUTE, routes("d", 4))])
    assert stored(graph, ROUTE) == rows(ROUTE, routes("a", 1), routes("bc", 2), routes("d", 4))


@pytest.mark.parametrize("flags", [[], ["--dry-run", "true"]])
def test_a_missing_uniqueness_constraint_is_called_that(url, graph, cypher, workdir, flags):
    cypher("CREATE (:port {name: 'Arn'})")
    harbour.project("name,docks\nArn,4\n")
    edges = "{label: route, from: {port: name}, to: {port: name}}"
    write({"edges.yaml": f"structs:\n  p: {{path: ports.csv, edges: [{edges}]}}"})
    assert "no uniqueness constraint" in load("-f", "edges.yaml", "--target", url, *flags, exit=2)["output"]
    cypher("CREATE CONSTRAINT FOR (n:port) REQUIRE n.name IS UNIQUE")
    write(
        {"native.yaml": "structs:\n  p: {path: ports.csv, vertices: [{label: port, key: name, properties: [docks]}]}"}
    )
    load("-f", "native.yaml", "--target", url)
    assert cypher("MATCH (n:port) RETURN n.name, n.docks") == [["Arn", "4"]]
