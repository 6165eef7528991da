"""Loading onto labels that another program made, on the servers that speak Cypher."""

import pytest
import redis

from graph_assets.queries import ask_cypher
from graph_assets.targets import target_at
from tests.servers.base import HOST, PASSWORD
from tests.support import cli, load, write

pytestmark = pytest.mark.servers
NATIVE = """
structs:
  people:
    path: people.csv
    columns: {id: int32, age: int8, score: int, tags: set(text), born: date}
    vertices: [{label: Person, key: id, properties: [age, score, tags, born], extra_labels: [Member]}]
    edges: [{label: KNOWS, from: {Person: id}, to: {Person: friend}, key: since, properties: [since]}]
"""
PEOPLE = 'id,age,score,tags,born,friend,since\n1,31,4,"[""a""]",1990-01-02,2,May\n3,33,5,,,1,June\n'
GROOVY = """
schema.propertyKey("id").asInt().ifNotExist().create();
schema.propertyKey("age").asInt().ifNotExist().create();
schema.vertexLabel("Person").properties("id", "age").primaryKeys("id").ifNotExist().create();
"""


class Others:
    def __init__(self, name, server):
        self.name, self.url, self._port = name, server.url, server.port

    def write(self, query):
        if self.name == "neo4j":
            with target_at(self.url).session() as session:
                return session.run(query).values()
        with redis.Redis(HOST, self._port, password=PASSWORD, protocol=2) as client:
            return client.execute_command("GRAPH.QUERY", "tests", query)

    def read(self, query):
        with ask_cypher(target_at(self.url), query, {}) as answer:
            return list(answer.rows)


@pytest.fixture(params=["neo4j", "falkordb"])
def others(request, server, workdir):
    others = Others(request.param, server(request.param))
    with target_at(others.url).open() as graph:
        graph.clear()
    others.write("CREATE INDEX FOR (n:Person) ON (n.id)")
    others.write(
        "CREATE (a:Person {id: 1, name: 'Ann', age: 30, score: 0.5, tags: ['z'], born: date('1990-01-01')}),"
        " (b:Person:Member {id: 2, name: 'Bo', age: 4000000000}), (:Person {name: 'Cy'}), (:Person {id: 4}),"
        " (a)-[:KNOWS {since: 'March'}]->(b)"
    )
    write({"pipeline.yaml": NATIVE, "people.csv": PEOPLE})
    return others


def test_a_mapping_gives_the_key_and_takes_wider_types(others):
    for _ in range(2):
        assert load("-f", "pipeline.yaml", "--target", others.url, "--incremental-mode", "false")["rejected"] == 0
        found = others.read("MATCH (n:Person) RETURN n.id, n.name, n.age, n.score, n.tags, n:Member ORDER BY n.id")
        assert repr(found) == repr(
            [
                [1, "Ann", 31, 4.0, ["a"], True],
                [2, "Bo", 4000000000, None, None, True],
                [3, None, 33, 5.0, None, True],
                [4, None, None, None, None, False],
                [None, "Cy", None, None, None, False],
            ]
        )
        knows = others.read("MATCH (a)-[k:KNOWS]->(b) RETURN a.id, b.id, k.since ORDER BY k.since")
        assert knows == [[3, 1, "June"], [1, 2, "March"], [1, 2, "May"]]
    assert others.read("MATCH (n) WHERE NOT n:`~ledger` RETURN count(n)") == [[5]]
    assert others.read("MATCH (n:`~ledger`) RETURN DISTINCT labels(n)") == [[["~ledger"]]]
    others.write("CREATE (:Person {id: 4})")  # No constraint of ours stands in their way.


def test_a_schema_script_fits_itself_to_their_label_and_then_needs_no_repeating(others):
    struct = {"vertices": [{"label": "Person", "input": {"type": "file", "path": "ages.csv"}}]}
    write({"ours/struct.json": struct, "schema.groovy": GROOVY})
    for age, script in ((50, ["-s", "schema.groovy"]), (51, ["-s", "schema.groovy"]), (52, [])):
        write({"ages.csv": f"id,age\n1,{age}\n"})
        load("-f", "ours/struct.json", *script, "--target", others.url)
        assert others.read("MATCH (n:Person {id: 1}) RETURN n.name, n.age") == [["Ann", age]]


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("CREATE (:Person {id: 2})", "id cannot be its key: 2 nodes have 2"),
        ("MATCH (n:Person) SET n.score = true", "'score' of vertex label 'Person' is boolean, not int64"),
    ],
)
def test_what_does_not_fit_is_refused_before_any_write(others, query, words):
    others.write(query)
    assert words in load("-f", "pipeline.yaml", "--target", others.url, exit=2)["output"]
    assert others.read("MATCH (n) WHERE n:`~ledger` OR n.id = 3 RETURN count(n)") == [[0]]


def test_taking_our_part_back_leaves_theirs(others):
    theirs = "MATCH (n:Person) OPTIONAL MATCH (n)-[k]->() RETURN n.id, n.name, n.age, n.nick, k.since ORDER BY n.id"
    before = others.read(theirs)
    write({"people.csv": f"{PEOPLE}5,35,,,,,\n"})
    load("-f", "pipeline.yaml", "--target", others.url)
    others.write("MATCH (n:Person {id: 5}) SET n.nick = 'Five'")
    assert (dropped := cli("drop", "--yes", "-f", "pipeline.yaml", "--target", others.url)).exit_code == 0, (
        dropped.output
    )
    assert others.read(theirs) == [*before[:3], [5, None, None, "Five", None], before[3]]


def test_a_label_that_they_have_only_indexed(others):
    others.write("MATCH (n) DETACH DELETE n")
    load("-f", "pipeline.yaml", "--target", others.url)
    assert others.read("MATCH (n:Person) RETURN n.id ORDER BY n.id") == [[1], [3]]
