"""Every Type comes back exactly, on vertices and on edges, and as a key."""

from dataclasses import replace
from datetime import date

import pyarrow as pa
import pytest

from graph_assets.plan.schema import Cardinality, Kind, Label, Property, Scalar, Schema, Type
from graph_assets.tables.elements import KEY
from tests.targets.contract.samples import NAME, ROUTE, answers, between, elements, put, rows, stored

_TIMES = [1_452_355_200_123_000, -1_000, 0, -62_135_596_800_000_000, 253_402_300_799_999_000]  # To years 1 and 9999.
VALUES = {
    Scalar.TEXT: ["", " a ", "null", "港🚢\n\\"],
    Scalar.BOOLEAN: [True, False],
    Scalar.INT8: [-128, 127],
    Scalar.INT32: [-(2**31), 2**31 - 2],
    Scalar.INT64: [-(2**63), 2**63 - 2, 1],
    Scalar.UINT32: [0, 2**32 - 2],
    Scalar.UINT64: [1, 2**63, 2**64 - 2],
    Scalar.FLOAT: [0.1, -3.4e38, 7.038531e-26, 2.0],
    Scalar.DOUBLE: [0.1, 1e-300, -1.7e308, 2.0],
    Scalar.DECIMAL: ["-12345678901234567890.50", "0.10"],
    Scalar.UUID: ["0a1b2c3d-0000-4000-8000-00000000000f", "ffffffff-ffff-ffff-ffff-ffffffffffff"],
    Scalar.INSTANT: [*_TIMES, 1_000_001, -1],
    Scalar.DATETIME: [*_TIMES, 1_000_001, -1],
    Scalar.DATE: [date(2021, 5, 17), date(1969, 12, 31), date.min, date.max],
    Scalar.BLOB: [b"\0\xff\x80", b"text", b""],
    Scalar.POINT: [{"latitude": -33.123456789, "longitude": 151.2}, {"latitude": 90.0, "longitude": -180.0}],
}


def _type(scalar, cardinality=Cardinality.SINGLE):
    return Type(scalar, cardinality, *((30, 2) if scalar is Scalar.DECIMAL else ()))


def _cells(subject, scalar, cardinality):
    values = (VALUES | subject.values)[scalar]
    lists = {Cardinality.LIST: [values[::-1] + values, values[:1], []], Cardinality.SET: [values, values[:1], []]}
    return [*lists.get(cardinality, values), None]


@pytest.mark.parametrize("cardinality", Cardinality)
def test_values_come_back_exactly(subject, graph, define, cardinality):
    """All in one label, which spares the servers most of their schema changes."""
    properties = []
    for scalar in Scalar:
        one = Property(f"of_{scalar}", _type(scalar, cardinality))
        alone = Schema((Label(Kind.VERTEX, "port", (NAME, one), key=("name",)),))
        refused = bool({scalar, cardinality, f"{cardinality} of {scalar}"} & set(subject.refused_features))
        assert bool(graph.problems(alone)) == refused, one
        if not refused and scalar in subject.coarser:
            assert graph.warnings(alone), one
        elif not refused:
            properties.append(one)
    if not properties:
        pytest.skip(f"{subject.name} refuses every {cardinality} up front")
    port = Label(Kind.VERTEX, "port", (NAME, *properties), key=("name",))
    route = replace(ROUTE, properties=tuple(properties))
    define(port, route)
    cells = {each.name: _cells(subject, each.type.scalar, cardinality) for each in properties}
    names = [f"p{row}" for row in range(max(map(len, cells.values())))]
    for shift in (0, 1):  # The second time, each value replaces another.
        values = [{name: each[(row + shift) % len(each)] for name, each in cells.items()} for row in range(len(names))]
        ports = elements(port, *({"name": name} | each for name, each in zip(names, values, strict=True)))
        routes = elements(route, *(between("p0", name) | each for name, each in zip(names, values, strict=True)))
        assert graph.write([put(port, ports), put(route, routes)]) is None
        assert stored(graph, port) == rows(port, ports)
        assert stored(graph, route) == rows(route, routes)
    found = graph.find(port, ports.select([KEY]), list(port.types))
    assert rows(port, found.append_column(KEY, found["name"])) == rows(port, ports)


@pytest.mark.parametrize(
    "scalar", [Scalar.BOOLEAN, Scalar.INT32, Scalar.FLOAT, Scalar.DOUBLE, Scalar.INSTANT, Scalar.DATE, Scalar.BLOB]
)
def test_values_serve_as_keys(subject, graph, define, scalar):
    port = Label(Kind.VERTEX, "port", (Property("code", _type(scalar), required=True),), key=("code",))
    define(port, ROUTE, feature=f"{scalar} keys")
    ports = elements(port, *({"code": each} for each in _cells(subject, scalar, Cardinality.SINGLE)[:2]))
    routes = elements(ROUTE, between(*ports[KEY].to_pylist()))
    assert graph.write([put(port, ports), put(ROUTE, routes), put(port, ports)]) is None
    assert (stored(graph, port), stored(graph, ROUTE)) == (rows(port, ports), rows(ROUTE, routes))
    assert answers(graph, port, pa.table({"code": ports["code"]}), [KEY]) == list(enumerate(ports[KEY].to_pylist()))


def test_a_null_in_a_list_keeps_its_place_or_rejects_its_row(subject, graph, define):
    sizes = Property("sizes", Type(Scalar.INT64, Cardinality.LIST))
    port, route = Label(Kind.VERTEX, "port", (NAME, sizes), key=("name",)), replace(ROUTE, properties=(sizes,))
    define(port, route, feature="list")
    graph.write([put(port, elements(port, {"name": "p"}))])
    for cell in ([None, 4, None, None, 6], [None], [5]):
        for label, identity in ((port, {"name": "p"}), (route, between("p", "p"))):
            table = elements(label, identity | {"sizes": cell})
            rejects = graph.write([put(label, table)])
            assert (rejects is not None) == (None in cell and not subject.keeps_nulls_in_lists)
            assert rejects or stored(graph, label) == rows(label, table)
