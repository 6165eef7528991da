"""Putting, finding, scanning and deleting elements means the same on every target."""

from dataclasses import replace

import pyarrow as pa
import pytest

from graph_assets.plan.schema import TEXT, Cardinality, Kind, Label, Property, Scalar, Type
from graph_assets.tables import keys
from graph_assets.tables.elements import ALIAS, END_COLUMNS, KEY, SOURCE, TARGET, identity
from graph_assets.tables.ledger import REJECTS
from graph_assets.targets.base import Change
from tests.targets.contract.samples import (
    NUMBER,
    PORT,
    ROUTE,
    answers,
    between,
    elements,
    ports,
    put,
    rows,
    stored,
)

NOTE = Property("note", TEXT)
CREW = Label(Kind.VERTEX, "crew", (NOTE,), id_type=TEXT, graph_wide=True)
SHIP = replace(CREW, name="ship")
SERVES = Label(Kind.EDGE, "serves", (NOTE,), id_type=TEXT, graph_wide=True)
AWKWARD = ["it's", 'say "x"', "a|b", "a\\pb\\", "x:y!z`", "${g} $p0 @", "') DETACH DELETE n //", "港 🚢", "a\nb", "7"]


class ElementsContract:
    """A subclass in a test module runs these, with that module's `graph` and `define` fixtures."""

    def test_a_put_replaces_the_whole_vertex_and_keeps_its_edges(self, graph, define):
        define(PORT, ROUTE)
        route = elements(ROUTE, between("Arn", "Bel") | {"miles": 3})
        graph.write([put(PORT, ports("Arn", "Bel", docks=4, motto="old"), new=True), put(ROUTE, route)])
        graph.write([put(PORT, ports("Arn", docks=5))])
        assert stored(graph, PORT) == rows(PORT, ports("Arn", docks=5), ports("Bel", docks=4, motto="old"))
        assert stored(graph, ROUTE) == rows(ROUTE, route)

    def test_a_put_replaces_the_edge_of_its_ordered_pair(self, graph, define):
        define(PORT, ROUTE)
        pairs = [between("Arn", "Bel"), between("Bel", "Arn"), between("Arn", "Arn")]
        graph.write(
            [put(PORT, ports("Arn", "Bel")), put(ROUTE, elements(ROUTE, *(each | {"miles": 1} for each in pairs)))]
        )
        graph.write([put(ROUTE, elements(ROUTE, pairs[0], pairs[2] | {"miles": 2}))])
        assert stored(graph, ROUTE) == rows(
            ROUTE, elements(ROUTE, pairs[0], pairs[1] | {"miles": 1}, pairs[2] | {"miles": 2})
        )

    def test_a_key_tells_parallel_edges_apart(self, graph, define):
        trip = replace(ROUTE, properties=(*ROUTE.properties, Property("boat", TEXT, required=True)), key=("boat",))
        define(PORT, trip, feature="sort keys")
        trips = elements(trip, *(between("Arn", "Bel") | {"boat": each, "miles": 1} for each in AWKWARD))
        graph.write([put(PORT, ports("Arn", "Bel")), put(trip, trips)])
        graph.write([put(trip, trips), Change(trip, deletes=trips.slice(0, 2).select(identity(trip)))])
        assert stored(graph, trip) == rows(trip, trips.slice(2))
        assert answers(graph, trip, trips.slice(1, 3).select(identity(trip)), ["boat"]) == [(1, "a|b"), (2, "a\\pb\\")]

    def test_find_answers_each_row_that_asks(self, graph, define):
        define(PORT, ROUTE)
        routes = elements(ROUTE, between("Bel", "Bel"), between("Arn", "Bel") | {"miles": 3}, between("Arn", "Lost"))
        graph.write([put(PORT, ports("Arn", "Bel", docks=4)), put(PORT, ports("Cor")), put(ROUTE, routes.slice(1, 1))])
        wanted = {KEY: ["Cor", "Lost", "Arn", "Cor", "arn"]}
        assert answers(graph, PORT, wanted) == [(0,), (2,), (3,)]
        assert answers(graph, PORT, wanted, ["docks", "name"]) == [(0, None, "Cor"), (2, 4, "Arn"), (3, None, "Cor")]
        assert answers(graph, PORT, {"docks": [9, 4]}, [KEY]) == [(1, "Arn"), (1, "Bel")]
        assert answers(graph, PORT, {KEY: pa.array([], pa.string())}, ["docks"]) == []
        assert answers(graph, PORT, {KEY: ["Lost"]}, ["docks"]) == []
        assert answers(graph, ROUTE, routes.select(identity(ROUTE)), ["miles"]) == [(1, 3)]
        assert answers(graph, ROUTE, {"miles": [3]}, [SOURCE, TARGET]) == [(0, "Arn", "Bel")]
        assert stored(graph, PORT, {"name": "Cor"}) == rows(PORT, ports("Cor"))

    def test_deleting_a_vertex_takes_its_edges_along(self, graph, define):
        define(PORT, ROUTE)
        routes = elements(ROUTE, between("Bel", "Cor"), between("Arn", "Bel"), between("Cor", "Arn"))
        graph.write([put(PORT, ports("Arn", "Bel", "Cor")), put(ROUTE, routes)])
        graph.write([replace(put(PORT, ports("Arn", docks=1)), deletes=pa.table({KEY: ["Arn", "Lost", "Arn"]}))])
        assert stored(graph, PORT) == rows(PORT, ports("Arn", docks=1), ports("Bel", "Cor"))
        assert stored(graph, ROUTE) == rows(ROUTE, routes.slice(0, 1))

    def test_changes_apply_in_order(self, graph, define):
        define(PORT)
        gone = Change(PORT, deletes=pa.table({KEY: ["Bel"]}))
        graph.write([put(PORT, ports("Arn", "Bel", docks=1)), gone, put(PORT, ports("Arn", docks=2))])
        assert stored(graph, PORT) == rows(PORT, ports("Arn", docks=2))

    def test_many_elements_come_back_once_each(self, graph, define):
        define(PORT, ROUTE)
        names = [f"p{number}" for number in range(1203)]
        routes = elements(ROUTE, *(between(names[i], names[i * 7 % 1203]) | {"miles": i} for i in range(1203)))
        graph.write([put(PORT, ports(*names)), put(ROUTE, routes)])
        assert stored(graph, PORT) == rows(PORT, ports(*names))
        assert stored(graph, ROUTE) == rows(ROUTE, routes)
        assert answers(graph, ROUTE, routes.select(identity(ROUTE)), ["miles"]) == [(i, i) for i in range(1203)]

    def test_keys_and_values_stay_text(self, graph, define):
        define(PORT, ROUTE)
        vertices = elements(PORT, *({"name": each, "motto": each} for each in AWKWARD))
        routes = elements(ROUTE, *map(between, AWKWARD, reversed(AWKWARD)))
        graph.write([put(PORT, vertices), put(ROUTE, routes)])
        assert stored(graph, PORT) == rows(PORT, vertices)
        assert stored(graph, ROUTE) == rows(ROUTE, routes)
        assert answers(graph, PORT, {KEY: AWKWARD}, ["motto"]) == list(enumerate(AWKWARD))

    def test_names_stay_text(self, graph, define):
        names = ["a`b", "\\u0060 x", "id", "_id", "label", "Name", "name", "'\"$@", "名[a,b]=%2C"]
        label = Label(Kind.VERTEX, "`) \\u0060 [港]'", tuple(Property(name, TEXT) for name in names), id_type=TEXT)
        link = Label(Kind.EDGE, "MATCH ]->(", label.properties, source=label.name, target=label.name, by_endpoints=True)
        define(label, link, feature="any names")
        values = {name: name.upper() for name in names}
        vertices, edges = (
            elements(label, {KEY: "k"} | values),
            elements(link, between("k", "k", [label.name] * 2) | values),
        )
        graph.write([put(label, vertices), put(link, edges)])
        assert (stored(graph, label), stored(graph, link)) == (rows(label, vertices), rows(link, edges))

    def test_a_key_of_several_properties(self, graph, define):
        parts = (Property("pier", TEXT, required=True), Property("place", NUMBER, required=True))
        berth = Label(Kind.VERTEX, "berth", parts, key=("place", "pier"))
        moors = Label(Kind.EDGE, "moors", source="port", target="berth", by_endpoints=True)
        define(PORT, berth, moors, feature="joint keys")
        berths = elements(berth, *({"pier": pier, "place": place} for pier in AWKWARD[:5] for place in (-1, 2**40)))
        edges = elements(moors, *(between("Arn", key, ("port", "berth")) for key in berths[KEY].to_pylist()))
        graph.write([put(PORT, ports("Arn")), put(berth, berths), put(moors, edges), put(berth, berths)])
        assert (stored(graph, berth), stored(graph, moors)) == (rows(berth, berths), rows(moors, edges))

    @pytest.mark.parametrize(
        ("scalar", "ids"),
        [
            (Scalar.TEXT, ["7", " x ", "a|b"]),
            (Scalar.INT64, ["7", "-9223372036854775807", "0"]),
            (Scalar.UUID, ["0a1b2c3d-0000-4000-8000-00000000000f"]),
        ],
    )
    def test_ids_that_are_no_property(self, graph, define, scalar, ids):
        label = Label(Kind.VERTEX, "buoy", (NOTE,), id_type=Type(scalar))
        sees = Label(Kind.EDGE, "sees", source="buoy", target="buoy", by_endpoints=True)
        define(label, sees, feature=f"{scalar} ids")
        buoys = elements(label, *({KEY: each, "note": each} for each in ids))
        edges = elements(sees, *(between(ids[0], each, ("buoy", "buoy")) for each in ids))
        graph.write([put(label, buoys), put(sees, edges), put(label, buoys)])
        assert (stored(graph, label), stored(graph, sees)) == (rows(label, buoys), rows(sees, edges))
        assert answers(graph, label, {KEY: ids}, ["note"]) == list(enumerate(ids))

    def test_graph_wide_ids_and_edges_between_any_labels(self, graph, define):
        define(CREW, SHIP, SERVES, feature="graph-wide ids")
        edges = elements(
            SERVES,
            {KEY: "1"} | between("ann", "tern", ("crew", "ship")),
            {KEY: "2"} | between("tern", "ann", ("ship", "crew")),
            {KEY: "3", "note": "again"} | between("ann", "tern", ("crew", "ship")),
        )
        graph.write(
            [put(CREW, elements(CREW, {KEY: "ann"})), put(SHIP, elements(SHIP, {KEY: "tern"})), put(SERVES, edges)]
        )
        assert answers(graph, CREW, {KEY: ["tern", "ann"]}) == [(1,)]
        assert answers(graph, SERVES, {KEY: ["9", "2"]}, END_COLUMNS) == [(1, "ship", "tern", "crew", "ann")]
        moved = elements(SERVES, {KEY: "3"} | between("ann", "ann", ("crew", "crew")))
        graph.write([replace(put(SERVES, moved), deletes=pa.table({KEY: ["1"]}))])
        assert stored(graph, SERVES) == rows(SERVES, edges.slice(1, 1), moved)

    def test_a_second_key(self, graph, define):
        define(CREW, feature="second keys")
        crew = elements(CREW, {KEY: "ann", ALIAS: 2**64 - 2}, {KEY: "bo"}, {KEY: keys.GENERATED + "5", ALIAS: 5})
        graph.write([put(CREW, crew)])
        wanted = {ALIAS: pa.array([5, 6, 2**64 - 2], pa.uint64())}
        assert answers(graph, CREW, wanted, [KEY]) == [(0, keys.GENERATED + "5"), (2, "ann")]

    def test_keyless_edges_are_added_once_however_often_they_are_sent(self, graph, define):
        sails = replace(ROUTE, by_endpoints=False)
        define(PORT, sails, feature="keyless edges")
        edges = elements(
            sails, *(between("Arn", "Bel") | {KEY: key, "miles": 1} for key in keys.generate(3).to_pylist())
        )
        graph.write([put(PORT, ports("Arn", "Bel")), put(sails, edges, new=True)])
        graph.write([put(sails, edges)])
        assert [(row[SOURCE], row[TARGET], row["miles"]) for row in stored(graph, sails)] == [("Arn", "Bel", 1)] * 3

    def test_a_missing_endpoint_is_refused_or_kept_as_the_capabilities_say(self, graph, define):
        define(PORT, ROUTE)
        routes = elements(ROUTE, between("Lost", "Arn"), between("Arn", "Arn"), between("Arn", "Lost"))
        graph.write([put(PORT, ports("Arn"))])
        assert answers(graph, PORT, {KEY: ["Lost", "Arn"]}) == [(1,)]
        if graph.capabilities.checks_endpoints:
            rejects = rows(REJECTS, graph.write([put(ROUTE, routes, check_endpoints=True)]))
            assert [(each["line"], each["cause"]) for each in rejects] == [
                (0, "missing_endpoint"),
                (2, "missing_endpoint"),
            ]
            assert stored(graph, REJECTS) == rejects
            assert stored(graph, ROUTE) == rows(ROUTE, routes.slice(1, 1))
        if graph.capabilities.keeps_dangling:
            graph.write([put(ROUTE, routes)])
            assert stored(graph, ROUTE) == rows(ROUTE, routes)
        assert stored(graph, PORT) == rows(PORT, ports("Arn"))

    def test_a_label_gains_a_property(self, graph, define):
        define(PORT)
        graph.write([put(PORT, ports("Arn", docks=1))])
        wider = replace(PORT, properties=(*PORT.properties, NOTE))
        define(wider)
        graph.write([put(wider, elements(wider, {"name": "Bel", "note": "new"}))])
        assert stored(graph, wider) == rows(
            wider, ports("Arn", docks=1), elements(wider, {"name": "Bel", "note": "new"})
        )

    def test_a_single_value_becomes_a_set(self, graph, define):
        define(PORT)
        graph.write([put(PORT, ports("Arn", motto="tea")), put(PORT, ports("Bel"))])
        wider = replace(PORT, properties=(*PORT.properties[:2], Property("motto", Type(Scalar.TEXT, Cardinality.SET))))
        define(wider, feature="widening")
        assert [row["motto"] for row in stored(graph, wider)] == [["tea"], None]

    def test_a_removed_label_loses_its_elements(self, graph, define):
        define(PORT, ROUTE)
        graph.write([put(PORT, ports("Arn")), put(ROUTE, elements(ROUTE, between("Arn", "Arn")))])
        assert define(PORT) == graph.schema()
        define(PORT, ROUTE)
        assert (stored(graph, PORT), stored(graph, ROUTE)) == (rows(PORT, ports("Arn")), [])
