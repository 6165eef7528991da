"""What is particular to Gremlin servers. The contract suite has the rest."""

from dataclasses import replace

import pytest
from gremlin_python.driver.protocol import GremlinServerError
from gremlin_python.process.traversal import Cardinality as Stored
from gremlin_python.process.traversal import T

from graph_assets.plan.schema import TEXT, Cardinality, Kind, Label, Property, Scalar, Schema, Type
from graph_assets.tables.elements import KEY, identity
from graph_assets.tables.ledger import FAILURE_FILES, REJECTS
from graph_assets.targets import target_at
from graph_assets.targets.base import Change
from graph_assets.targets.gremlin.socket import Socket
from tests.support import export
from tests.targets.contract.samples import PORT, ROUTE, answers, between, elements, ports, put, rows, stored

pytestmark = pytest.mark.servers
CREW = Label(
    Kind.VERTEX, "crew", (Property("skills", Type(Scalar.TEXT, Cardinality.SET)),), id_type=TEXT, graph_wide=True
)


@pytest.fixture
def url(server, workdir):
    return server("gremlin").url


@pytest.fixture
def raw(url):
    target = target_at(url)
    yield target.connection


def test_graph_wide_ids_are_element_ids_and_sets_are_multi_properties(graph, raw):
    graph.define(Schema((CREW, PORT)))
    graph.write([put(CREW, elements(CREW, {KEY: "ann", "skills": ["knots", "maps"]})), put(PORT, ports("Arn"))])
    assert sorted(raw.fetch(raw.g.V().id_())) == ["ann", "port[name]=Arn"]
    assert sorted(raw.fetch(raw.g.V("ann").values())) == ["knots", "maps"]


def test_an_id_that_another_label_holds_is_rejected(graph, raw):
    graph.define(Schema((CREW,)))
    raw.fetch(raw.g.add_v("ship").property(T.id, "tern").count())
    [reject] = rows(REJECTS, graph.write([put(CREW, elements(CREW, {KEY: "ann"}, {KEY: "tern"}), new=True)]))
    assert (reject["line"], reject["cause"]) == (1, "key_taken")
    assert sorted(raw.fetch(raw.g.V().label())) == ["crew", "ship"]


def test_our_graph_is_understood_without_its_state(url, graph):
    trip = replace(ROUTE, properties=(Property("boat", TEXT),), key=("boat",))
    graph.define(Schema((PORT, CREW, trip)))
    crew = elements(CREW, {KEY: "ann", "skills": []}, {KEY: "bo", "skills": ["maps"]})
    trips = elements(trip, between("A|r", "Bel") | {"boat": "t|\\"})
    graph.write([put(PORT, ports("A|r", "Bel", docks=4)), put(CREW, crew), put(trip, trips)])
    assert export(f"{url}?state=elsewhere") == export(url) != []


def test_a_graph_that_others_wrote_is_exported(url, graph, raw):
    ann = raw.g.add_v("person").property("age", 29).property(Stored.list_, "tag", 1).property(Stored.list_, "tag", "x")
    [edge] = raw.fetch(ann.as_("a").add_v("film").add_e("likes").from_("a").property("stars", 4.5))
    person, film = {"label": "person", "key": [edge.outV.id]}, {"label": "film", "key": [edge.inV.id]}
    found = {each["label"]: each for each in export(url)}
    assert found["person"] == {"type": "vertex", **person, "properties": {"age": 29, "tag": ["1", "x"]}}
    assert [found["likes"][part] for part in ("source", "target", "properties")] == [person, film, {"stars": 4.5}]
    assert len(found) == 3


def test_a_server_may_choose_its_own_ids(url, graph, raw):
    routes = elements(ROUTE, between("Arn", "Bel") | {"miles": 1}, between("Bel", "Arn"))
    with target_at(f"{url}?ids=property").open() as other:
        other.define(Schema((PORT, ROUTE)))
        for _ in range(2):
            other.write([put(PORT, ports("Arn", "Bel")), put(ROUTE, routes)])
        assert (stored(other, PORT), stored(other, ROUTE)) == (rows(PORT, ports("Arn", "Bel")), rows(ROUTE, routes))
        assert answers(other, ROUTE, routes.select(identity(ROUTE)), ["miles"]) == [(0, 1), (1, None)]
    assert [isinstance(each, int) for each in raw.fetch(raw.g.V().id_())] == [True, True]


def test_requests_are_split_to_fit_the_servers_limit(url, graph):
    given = [{"name": f"p{row}", "motto": "x" * (9000 if row == 3 else 900)} for row in range(20)]
    with target_at(f"{url}?max_request=5000").open() as other:
        other.define(Schema((PORT,)))
        [reject] = rows(REJECTS, other.write([put(PORT, elements(PORT, *given))]))
        assert reject["line"] == 3 and "max_request is 5000" in reject["reason"]
    assert stored(graph, PORT) == rows(PORT, elements(PORT, *given[:3], *given[4:]))


def test_neptunes_failover_is_retried_on_a_new_connection(url, graph, monkeypatch):
    """The first socket that writes stands in for one to a writer that has become a replica."""
    pages, demoted = Socket.pages, []
    message = '{"code":"ReadOnlyViolationException","detailedMessage":"The request is rejected."}'

    def failing(socket, bytecode):
        if "addV" in str(bytecode) and demoted in ([], [socket]):
            demoted[:] = [socket]
            raise GremlinServerError({"code": 500, "message": message, "attributes": {}})
        return pages(socket, bytecode)

    graph.define(Schema((PORT,)))
    monkeypatch.setattr(Socket, "pages", failing)
    assert graph.write([put(PORT, ports("Arn", "Bel"))]) is None
    assert demoted and stored(graph, PORT) == rows(PORT, ports("Arn", "Bel"))


def test_progress_is_forgotten_when_others_empty_the_server(url, graph, raw):
    graph.define(Schema((PORT,)))
    graph.write([put(PORT, ports("Arn")), Change(FAILURE_FILES, elements(FAILURE_FILES, {KEY: "a"}))])
    raw.fetch(raw.g.V().drop())
    with target_at(url).open() as later:
        assert (later.schema(), stored(later, FAILURE_FILES)) == (Schema(), [])
