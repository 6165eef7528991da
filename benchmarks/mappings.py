"""The same load in each dialect, and for nodestream. Each function writes its files and returns its arguments."""

import json
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import yaml

from benchmarks.workload import COLUMNS, Form, Workload

VERTEX, EDGE = "person", "knows"
VERTEX_TYPES = {"age": "int32", "score": "double", "joined": "date"}
_ENDS = ("source", "target")

_GROOVY = f"""\
schema.propertyKey("id").asText().ifNotExist().create();
schema.propertyKey("age").asInt().ifNotExist().create();
schema.propertyKey("score").asDouble().ifNotExist().create();
schema.propertyKey("joined").asDate().ifNotExist().create();
schema.propertyKey("name").asText().ifNotExist().create();
schema.propertyKey("weight").asDouble().ifNotExist().create();
schema.propertyKey("since").asDate().ifNotExist().create();
schema.vertexLabel("{VERTEX}").properties("id", "age", "score", "joined", "name").primaryKeys("id")
      .ifNotExist().create();
schema.edgeLabel("{EDGE}").sourceLabel("{VERTEX}").targetLabel("{VERTEX}").properties("weight", "since")
      .ifNotExist().create();
"""


def hugegraph(folder: Path, workload: Workload, form: Form = Form.CSV, edges: Path | None = None) -> list[str]:
    """`edges` is a folder to read in place of the workload's file."""

    def struct(part: str, mapping: dict[str, Any]) -> dict[str, Any]:
        source = {
            "type": "file",
            "path": str(edges if edges and part == "edges" else workload.file(part, form)),
            "format": "JSON" if form is Form.JSON_LINES else "CSV",
            "compression": "GZIP" if form is Form.GZIP else "NONE",
            "date_format": "yyyy-MM-dd",
            "time_zone": "UTC",
        }
        return {"id": part, "input": source, part: [mapping]}

    edge = {"label": EDGE, **{end: [end] for end in _ENDS}, "field_mapping": dict.fromkeys(_ENDS, "id")}
    structs = [struct("vertices", {"label": VERTEX}), struct("edges", edge)]
    (folder / "struct.json").write_text(json.dumps({"version": "2.0", "structs": structs}))
    (folder / "schema.groovy").write_text(_GROOVY)
    unlimited = ["--max-parse-errors", str(10**9)] if form is Form.SPOILED else []
    return ["-f", "struct.json", "-s", "schema.groovy", "--check-vertex", "true", *unlimited]


def native(folder: Path, workload: Workload, form: Form = Form.CSV, *, computed: bool = False) -> list[str]:
    """`computed`: each property is an expression that gives the same value, so that the graph can be checked."""
    types = {"age": "int32", "score": "double", "joined": "instant", "weight": "double", "since": "instant"}
    expressions = {"id": "lower({})", "name": "trim({})", "age": "{} + 0", "score": "abs({})", "weight": "{} * 1"}
    expressions |= dict.fromkeys(("joined", "since"), "{} + interval 0 day")

    def struct(part: str, form: Form, mapping: dict[str, Any], inside: str = "") -> dict[str, Any]:
        names = [name for name in COLUMNS[part] if name not in _ENDS]
        values = {name: (expressions[name] if computed else "{}").format(inside + name) for name in names}
        columns = {inside + name: types[name] for name in names if name in types}
        return {"path": str(workload.file(part, form)), "columns": columns, part: [{**mapping, "properties": values}]}

    each, inside = ({"each": "edges"}, "item.") if form is Form.NESTED else ({}, "")
    edge = {"label": EDGE, **each, "from": {VERTEX: "source"}, "to": {VERTEX: f"{inside}target"}}
    structs = {
        "vertices": struct("vertices", Form.JSON_LINES if each else form, {"label": VERTEX, "key": "id"}),
        "edges": struct("edges", form, edge, inside),
    }
    (folder / "pipeline.yaml").write_text(yaml.safe_dump({"structs": structs}, sort_keys=False))
    return ["-f", "pipeline.yaml"]


def vertices(folder: Path, **input: Any) -> list[str]:
    """The vertices alone, from any input of a native struct."""
    struct = {**input, "vertices": [{"label": VERTEX, "key": "id", "properties": list(COLUMNS["vertices"])}]}
    (folder / "pipeline.yaml").write_text(yaml.safe_dump({"structs": {"people": struct}}))
    return ["-f", "pipeline.yaml"]


def ultipa(folder: Path, workload: Workload) -> list[str]:
    types = {"VARCHAR": "string", "INTEGER": "int32", "DOUBLE": "double", "DATE": "timestamp"}
    roles = {"id": "_id", "source": "_from", "target": "_to"}

    def entries(schema: str, part: str) -> list[dict[str, Any]]:
        properties = [{"name": name, "type": roles.get(name, types[of])} for name, of in COLUMNS[part].items()]
        return [{"schema": schema, "file": str(workload.file(part)), "properties": properties}]

    config = {
        "nodeConfig": entries(VERTEX, "vertices"),
        "edgeConfig": entries(EDGE, "edges"),
        "settings": {"importMode": "upsert", "timezone": "UTC"},
    }
    (folder / "import.yml").write_text(yaml.safe_dump(config))
    return ["-f", "import.yml"]


def datax(folder: Path, workload: Workload) -> list[str]:
    types = {"VARCHAR": "string", "INTEGER": "long", "DOUBLE": "double", "DATE": "date"}
    keys = {"id": "uniqueKey", "source": "srcUniqueKey", "target": "dstUniqueKey"}

    def entry(part: str, kind: str, **labels: str) -> dict[str, Any]:
        read, written = [], []
        for index, (name, of) in enumerate(COLUMNS[part].items()):
            read.append({"index": index, "type": types[of], **({"format": "yyyy-MM-dd"} if of == "DATE" else {})})
            written.append(
                {
                    "name": "id" if name in keys else name,
                    "value": f"#{{{index}}}",
                    "type": "string" if of == "DATE" else types[of],  # The writer has no dates.
                    "columnType": keys.get(name, f"{kind.lower()}Property"),
                }
            )
        reader = {"path": [str(workload.file(part))], "skipHeader": True, "column": read}
        login = {"uris": "ezoodb://localhost:9090", "username": "unused", "password": "unused"}
        writer = {**login, **labels, "labelType": kind, "writeMode": "MERGE", "column": written}
        return {
            "reader": {"name": "txtfilereader", "parameter": reader},
            "writer": {"name": "EZooDBwriter", "parameter": writer},
        }

    nodes = entry("vertices", "NODE", label=VERTEX)
    edges = entry("edges", "EDGE", label=EDGE, srcLabel=VERTEX, dstLabel=VERTEX)
    (folder / "job.json").write_text(json.dumps({"job": {"content": [nodes, edges]}}))
    return ["-f", "job.json"]


def nodestream(folder: Path, workload: Workload, url: str) -> list[str]:
    def field(name: str) -> str:
        return f"!jmespath {name}"

    def pipeline(part: str, *interpretations: dict[str, Any]) -> list[dict[str, Any]]:
        files = {"sources": [{"type": "local", "globs": [str(workload.file(part))]}]}
        return [
            {"implementation": "nodestream.pipeline.extractors.files:FileExtractor", "arguments": files},
            {
                "implementation": "nodestream.interpreting:Interpreter",
                "arguments": {"interpretations": interpretations},
            },
        ]

    def node(key: str, **more: object) -> dict[str, Any]:
        return {"type": "source_node", "node_type": VERTEX, "key": {"id": field(key)}, **more}

    as_written = {"do_lowercase_strings": False}
    edge = {
        "type": "relationship",
        "node_type": VERTEX,
        "relationship_type": EDGE,
        "node_key": {"id": field("target")},
        "node_creation_rule": "MATCH_ONLY",
        "relationship_properties": {name: field(name) for name in ("weight", "since")},
    }
    properties = {name: field(name) for name in list(COLUMNS["vertices"])[1:]}
    server = urlsplit(url)
    target = {
        "database": "neo4j",
        "uri": f"bolt://{server.hostname}:{server.port}",
        "username": server.username,
        "password": server.password,
    }
    files = {
        "vertices": pipeline("vertices", node("id", properties=properties, properties_normalization=as_written)),
        "edges": pipeline("edges", node("source", allow_create=False), edge),
        "nodestream": {
            "scopes": {"default": {"pipelines": ["vertices.yaml", "edges.yaml"]}},
            "targets": {"db": target},
        },
    }
    for name, content in files.items():
        # Its YAML tags have no plain form, so they are written as text and then freed of their quotes.
        lines = yaml.safe_dump(content).splitlines()
        text = "\n".join(line.replace("'", "") if "!jmespath" in line else line for line in lines)
        (folder / f"{name}.yaml").write_text(text)
    return ["run", "vertices", "edges", "--target", "db", "--reporting-frequency", "100000"]
