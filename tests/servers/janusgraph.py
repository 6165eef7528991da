"""JanusGraph on BerkeleyDB, with its default automatic schema and an index on our ids."""

import yaml

from tests.servers.base import HOST, Server
from tests.servers.install import java, maven

_TINKERPOP = "org.apache.tinkerpop.gremlin"
_GRAPH = """gremlin.graph=org.janusgraph.core.JanusGraphFactory
storage.backend=berkeleyje
storage.directory=data
"""
_START = """def schema = graph.openManagement()
if (!schema.containsPropertyKey('graph_assets_id')) {
    def id = schema.makePropertyKey('graph_assets_id').dataType(String).make()
    schema.buildIndex('vertex_by_id', org.apache.tinkerpop.gremlin.structure.Vertex).addKey(id).buildCompositeIndex()
    schema.buildIndex('edge_by_id', org.apache.tinkerpop.gremlin.structure.Edge).addKey(id).buildCompositeIndex()
}
schema.commit()
[g: graph.traversal()]
"""


class JanusGraph(Server):
    @classmethod
    def install(cls):
        parts = (f"org.janusgraph:janusgraph-{each}:1.1.0" for each in ("server", "berkeleyje"))
        return maven(*parts, "org.apache.commons:commons-lang3:3.17.0")

    @property
    def url(self):
        return f"gremlin://{HOST}:{self.port}?ids=property"

    def prepare(self):
        registries = {"ioRegistries": ["org.janusgraph.graphdb.tinkerpop.JanusGraphIoRegistry"]}
        serializer = f"{_TINKERPOP}.util.ser.GraphBinaryMessageSerializerV1"
        script = {f"{_TINKERPOP}.jsr223.ScriptFileGremlinPlugin": {"files": ["start.groovy"]}}
        settings = {
            "host": HOST,
            "port": self.port,
            "graphs": {"graph": "graph.properties"},
            "scriptEngines": {"gremlin-groovy": {"plugins": script}},
            "serializers": [{"className": serializer, "config": registries}],
        }
        (self.folder / "server.yaml").write_text(yaml.safe_dump(settings))
        (self.folder / "graph.properties").write_text(_GRAPH)
        (self.folder / "start.groovy").write_text(_START)

    def discard(self):
        self.kill()

    def command(self):
        return [*java(self.install()), "org.janusgraph.graphdb.server.JanusGraphServer", "server.yaml"]


SERVER = JanusGraph
