"""Small pipelines for tests: ports, and the cargo sent between them, summed."""

import json
from pathlib import Path

import yaml

from graph_assets.exports import json_lines
from graph_assets.targets import target_at

SCHEMA = """\
schema.propertyKey("name").asText().ifNotExist().create();
schema.propertyKey("docks").asInt().ifNotExist().create();
schema.propertyKey("tons").asInt().ifNotExist().create();
schema.vertexLabel("port").properties("name", "docks").primaryKeys("name").nullableKeys("docks").ifNotExist().create();
schema.edgeLabel("cargo").link("port", "port").properties("tons").ifNotExist().create();
"""
PORT = {"label": "port"}
CARGO = {
    "label": "cargo",
    "source": ["from"],
    "target": ["to"],
    "field_mapping": {"from": "name", "to": "name"},
    "update_strategies": {"tons": "SUM"},
}
PORTS = "name,docks\nArn,4\nBel,2\nCor,9\n"


def cargo(*rows: str) -> str:
    return "".join(f"{row}\n" for row in ("from,to,tons", *rows))


def struct(id, path, *, vertices=(), edges=()):
    input = path if isinstance(path, dict) else {"type": "file", "path": path, "format": "CSV"}
    return {"id": id, "input": input, "vertices": list(vertices), "edges": list(edges)}


# Edges come first, so that only the order of loading puts them last.
STRUCTS = (struct("cargo", "cargo", edges=[CARGO]), struct("ports", "ports.csv", vertices=[PORT]))
FILES = {"ports.csv": PORTS, "cargo/1.csv": cargo("Arn,Bel,10", "Arn,Bel,5", "Bel,Cor,1")}


def write(folder: Path, files) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def write_pipeline(folder: Path, *, mapping=STRUCTS, files=FILES, script=SCHEMA, **settings) -> Path:
    """`settings` go into pipeline.yaml. The graph is `folder / "graph"` unless they name another."""
    (folder / "cargo").mkdir(parents=True, exist_ok=True)
    write(folder, files)
    write(
        folder,
        {
            "struct.json": json.dumps({"version": "2.0", "structs": list(mapping)}),
            "schema.groovy": script,
            "pipeline.yaml": yaml.safe_dump({"target": "graph", **settings}),
        },
    )
    return folder


def elements(target) -> list[dict]:
    with target_at(str(target)).open(create=False) as graph:
        return [json.loads(line) for line in b"".join(json_lines(graph)).splitlines()]


def docks(target) -> dict[str, int | None]:
    return {each["key"][0]: each["properties"].get("docks") for each in elements(target) if each["type"] == "vertex"}


def tons(target) -> dict[str, int]:
    """By "Arn-Bel"."""
    edges = [each for each in elements(target) if each["type"] == "edge"]
    found = {f"{each['source']['key'][0]}-{each['target']['key'][0]}": each["properties"]["tons"] for each in edges}
    assert len(found) == len(edges)
    return found


SQL = {"type": "jdbc", "vendor": "postgresql", "url": "jdbc:postgresql://127.0.0.1:1", "database": "d", "table": "t"}
KAFKA = {"type": "kafka", "bootstrap_server": "127.0.0.1:1", "topic": "t", "group": "g", "format": "JSON"}
MAPPING = (*STRUCTS, struct("table", SQL, vertices=[PORT]), struct("topic", KAFKA, edges=[CARGO]))
