"""gdbreader and gdbwriter on a real Gremlin Server. The graph is built and inspected with the driver alone."""

import json

import pytest
from gremlin_python.process.graph_traversal import __
from gremlin_python.process.traversal import Cardinality, T
from gremlin_python.statics import long

from graph_assets.targets import target_at
from graph_assets.targets.gremlin.names import MARKER_LABEL
from tests.dialects.datax.jobs import gdb_reader, gdb_writer, job, plugin, text_reader
from tests.support import cli, export, load

pytestmark = [pytest.mark.servers, pytest.mark.usefixtures("workdir")]

VERTICES = {
    "b1": ("band", {"name": ['The "Ohs", \\ 乐队\nlive'], "members": [4], "alias": ["Ace", "Zed"], "fee": [9.5]}),
    "b2": ("band", {"name": [" padded "], "alias": ["Solo"], "touring": [True]}),
    "b3": ("band", {}),
    **{f"v{n:02}": ("venue", {"seats": [long(5_000_000_000 + n)], "name": [f"Hall {n}"]}) for n in range(25)},
}
EDGES = {
    **{f"e{n:02}": ("played", f"b{n % 2 + 1}", f"v{n // 2:02}", {"share": n / 4}) for n in range(20)},
    "k1": ("knows", "b1", "b1", {}),
}
ENDS = ("srcPrimaryKey", "srcPrimaryLabel", "dstPrimaryKey", "dstPrimaryLabel")


class Graph:
    def __init__(self, server):
        self.port, self._target = server.port, target_at(server.url)
        self._run, self._g = self._target.connection.fetch, self._target.connection.g

    def empty(self):
        self._run(self._g.V().drop())

    def fill(self):
        for key, (label, properties) in VERTICES.items():
            vertex = self._g.add_v(label).property(T.id, key)
            for name, values in properties.items():
                for value in values:
                    vertex = vertex.property(Cardinality.set_, name, value)
            self._run(vertex)
        for key, (label, source, target, properties) in EDGES.items():
            edge = self._g.add_e(label).property(T.id, key).from_(__.V(source)).to(__.V(target))
            for name, value in properties.items():
                edge = edge.property(name, value)
            self._run(edge)

    def content(self):
        def described(elements, *more):
            traversal = elements.project(*map(str, range(3 + len(more)))).by(T.id).by(T.label)
            for each in (*more, __.value_map()):
                traversal = traversal.by(each)
            return {key: tuple(rest) for key, *rest in map(dict.values, self._run(traversal))}

        vertices = {
            key: (label, {name: sorted(values) for name, values in properties.items()})
            for key, (label, properties) in described(self._g.V().not_(__.has_label(MARKER_LABEL))).items()
        }
        return vertices, described(self._g.E(), __.out_v().id_(), __.in_v().id_())


@pytest.fixture
def graph(server):
    graph = Graph(server("gremlin"))
    graph.empty()
    graph.fill()
    yield graph
    graph.empty()


def printed(reader, **setting):
    result = cli("load", "-f", job(reader, plugin("streamwriter"), **setting))
    assert result.exit_code == 0, result.output
    return sorted(line.split("\t") for line in result.stdout.splitlines())


def readers(graph):
    settings = {"port": graph.port, "fetchBatchSize": 4}
    return (
        gdb_reader("VERTEX", "primaryKey", "primaryLabel", "vertexJsonProperty", **settings),
        gdb_reader("EDGE", "primaryKey", "primaryLabel", *ENDS, "edgeJsonProperty", **settings),
    )


def writers(graph):
    key = "id #{0} string primaryKey"
    ends = ("from #{2} string srcPrimaryKey", "to #{4} string dstPrimaryKey")
    return (
        gdb_writer("#{1}", key, "all #{2} string vertexJsonProperty", port=graph.port),
        gdb_writer("#{1}", key, *ends, "all #{6} string edgeJsonProperty", port=graph.port, labelType="EDGE"),
    )


def test_a_graph_survives_a_round_trip_through_files(graph, monkeypatch):
    monkeypatch.delenv("GRAPH_ASSETS_TARGET")
    strict = {"speed": {"channel": 3}, "errorLimit": {"record": 0}}
    for folder, reader in zip(("vertices", "edges"), readers(graph), strict=True):
        files = plugin("txtfilewriter", path=folder, fileName="part", writeMode="truncate", fileFormat="csv")
        load("-f", job(reader, files, **strict))
    graph.empty()
    for folder, writer in zip(("vertices", "edges"), writers(graph), strict=True):
        load("-f", job(text_reader(folder), writer, **strict))
    assert graph.content() == (VERTICES, EDGES)


def test_a_graph_is_copied_straight_into_another(graph):
    (vertices, edges), (to_vertices, to_edges) = readers(graph), writers(graph)
    report = load("-f", job(edges, to_edges, vertices, to_vertices, speed={"channel": 2}))
    assert (report["loaded"], report["rejected"]) == (len(VERTICES) + len(EDGES), 0)
    (first,) = (each["properties"] for each in export() if each.get("key") == ["b1"])
    assert first == {"name": VERTICES["b1"][1]["name"][0], "members": 4, "alias": ["Ace", "Zed"], "fee": 9.5}


def test_single_properties_convert_to_their_columns_types(graph):
    properties = ("members long", "members double", "members boolean", "fee float", "touring string", "alias string")
    reader = gdb_reader("VERTEX", "primaryKey", *(f"vertexProperty {each}" for each in properties))
    reader["parameter"] |= {"port": graph.port, "labels": ["band"]}
    assert printed(reader) == [
        ["b1", "4", "4", "true", "9.5", "null", "Ace"],
        ["b2", "null", "null", "null", "null", "true", "Solo"],
        ["b3", *["null"] * 6],
    ]


def test_a_floating_value_is_no_int_and_rejects_only_its_record(graph):
    reader = gdb_reader("EDGE", "primaryKey", *ENDS, "edgeProperty share int", port=graph.port)
    assert printed(reader) == [["k1", "b1", "band", "b1", "band", "null"]]
    assert load("-f", "job.json")["rejected"] == 20


def test_the_json_of_properties(graph):
    vertices, edges = readers(graph)
    entries = json.loads(printed(vertices)[0][2])["properties"]
    assert {"k": "members", "t": "integer", "v": "4", "c": "single"} in entries
    assert {"k": "alias", "t": "string", "v": "Zed", "c": "set"} in entries
    assert printed(edges)[1][6] == '{"properties":[{"k":"share","t":"double","v":"0.25"}]}'


def test_channels_do_not_change_the_order(graph):
    def output(channel):
        return cli("load", "-f", job(readers(graph)[0], plugin("streamwriter"), speed={"channel": channel})).stdout

    assert len(output(1).splitlines()) == len(VERTICES)
    assert output(4) == output(1)


def test_finding_no_label_fails_the_job(graph):
    graph.empty()
    assert "label" in load("-f", job(readers(graph)[0], plugin("streamwriter")), exit=1)["output"]
