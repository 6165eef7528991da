"""JanusGraph fixes each property's type for good. So each test has names of its own."""

from dataclasses import replace
from datetime import datetime

import pytest
from gremlin_python.process.traversal import Cardinality as Stored

from graph_assets.plan.inputs.graphs import GremlinColumn, GremlinInput
from graph_assets.plan.plan import Address
from graph_assets.plan.schema import TEXT, Cardinality, Kind, Label, Property, Scalar, Schema, Type
from graph_assets.tables.elements import KEY
from graph_assets.tables.ledger import REJECTS
from graph_assets.targets import target_at
from tests.sources.reading import Reader
from tests.support import export
from tests.targets.contract.samples import NAME, PORT, ROUTE, answers, between, elements, ports, put, rows, stored

pytestmark = pytest.mark.servers
MAY = 1_714_521_600_000_000  # 2024-05-01, in microseconds.


@pytest.fixture
def url(server, workdir):
    return server("janusgraph").url


@pytest.fixture
def raw(url):
    target = target_at(url)
    yield target.connection


def port_with(name, of, label="port"):
    return Label(Kind.VERTEX, label, (NAME, Property(name, of)), key=("name",))


@pytest.mark.parametrize(("name", "times"), [("fine_first", [MAY + 1, MAY]), ("fine_last", [MAY, MAY + 1])])
def test_times_of_any_precision_are_dates_and_come_back_exactly(url, graph, raw, name, times):
    port = port_with(name, Type(Scalar.INSTANT))
    graph.define(Schema((port,)))
    table = elements(port, *({"name": str(each), name: each} for each in times))
    graph.write([put(port, table)])
    assert raw.fetch(raw.g.V().values(name)) == [datetime(2024, 5, 1)] * 2
    exported = sorted(each["properties"][name] for each in export(url))
    assert exported == ["2024-05-01T00:00:00.000001Z", "2024-05-01T00:00:00.000Z"]
    assert answers(graph, port, table.select([name]), [KEY]) == list(enumerate(map(str, times)))
    raw.fetch(raw.g.V().property(Stored.single, name, datetime(2024, 5, 2)).count())
    assert {each[name] for each in stored(graph, port)} == {MAY + 86_400_000_000}


def test_an_edges_list_stays_a_list_beside_a_vertexs_of_the_same_name(url, graph):
    port = port_with("tags", Type(Scalar.TEXT, Cardinality.LIST))
    route = replace(ROUTE, properties=port.properties[1:])
    graph.define(Schema((port, route)))
    tags = {"tags": ["x, y", "z"]}
    graph.write([put(port, elements(port, {"name": "Arn"} | tags))])
    graph.write([put(route, elements(route, between("Arn", "Arn") | tags))])
    for each in (url, f"{url}&state=elsewhere"):
        assert [line["properties"]["tags"] for line in export(each)] == [tags["tags"]] * 2


def test_labels_may_give_one_name_different_types(graph, raw, caplog):
    values = {Scalar.TEXT: "007", Scalar.INT64: 2**53 + 1, Scalar.DOUBLE: 0.1, Scalar.DATETIME: MAY + 1}
    labels = {port_with("code", Type(scalar), f"of_{scalar}"): value for scalar, value in values.items()}
    graph.define(Schema(tuple(labels)))
    for label, value in labels.items():
        table = elements(label, {"name": "a", "code": value})
        assert graph.write([put(label, table)]) is None
        assert stored(graph, label) == rows(label, table)
        assert answers(graph, label, table.select(["code"]), [KEY]) == [(0, "a")]
    assert "which is stored as 'graph_assets_as_string_code'" in caplog.text
    assert raw.fetch(raw.g.V().count()) == [len(labels)]  # No probe is left.


def test_a_property_may_have_the_name_of_an_edge_label(graph):
    port = port_with("route", Type(Scalar.INT64))
    graph.define(Schema((port, ROUTE)))
    for value in (1, 2):
        table = elements(port, {"name": "Arn", "route": value})
        assert graph.write([put(port, table)]) is None
    assert (stored(graph, port), answers(graph, port, table.select(["route"]), [KEY])) == (
        rows(port, table),
        [(0, "Arn")],
    )


def test_a_narrower_key_takes_what_fits_and_rejects_the_rest(graph, raw):
    raw.fetch(raw.g.add_v("pier").property("cranes", 1).drop())
    port = port_with("cranes", Type(Scalar.INT64))
    graph.define(Schema((port,)))
    table = elements(port, {"name": "Arn", "cranes": 4}, {"name": "Bel", "cranes": 2**40})
    assert [each["line"] for each in rows(REJECTS, graph.write([put(port, table)]))] == [1]
    assert raw.fetch(raw.g.V().values("cranes")) == [4]


def test_graph_wide_ids_may_be_numbers(graph):
    buoy = Label(Kind.VERTEX, "buoy", (Property("note", TEXT),), id_type=Type(Scalar.INT64), graph_wide=True)
    sees = Label(Kind.EDGE, "sees", source="buoy", target="buoy", by_endpoints=True)
    graph.define(Schema((buoy, sees)))
    buoys, edges = elements(buoy, {KEY: "7"}), elements(sees, between("7", "7", ("buoy", "buoy")))
    for _ in range(2):
        assert graph.write([put(buoy, buoys), put(sees, edges)]) is None
    assert (stored(graph, buoy), stored(graph, sees)) == (rows(buoy, buoys), rows(sees, edges))


def test_edges_are_read_by_janusgraphs_own_ids(url, graph):
    graph.define(Schema((PORT, ROUTE)))
    graph.write([put(PORT, ports("Arn", "Bel")), put(ROUTE, elements(ROUTE, between("Arn", "Bel") | {"miles": 3}))])
    plain = url.partition("?")[0]
    [row] = Reader(GremlinInput(address=Address(url=plain), elements=Kind.EDGE, properties=("miles",))).read()
    [edge] = [each for each in export(f"{plain}?state=elsewhere") if each["type"] == "edge"]
    assert (int(row[GremlinColumn.ID].split("-")[1], 36), edge["properties"]) == (
        edge["source"]["key"][0],
        {"miles": 3},
    )
    assert row["miles"] == "3"
