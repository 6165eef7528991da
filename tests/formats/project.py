"""The project behind the stored fixtures, as it was when they were made."""

import sqlite3
from contextlib import closing

from tests.support import write

SCHEMA = """
schema.propertyKey("name").asText().ifNotExist().create();
schema.propertyKey("tons").asInt().ifNotExist().create();
schema.propertyKey("depth").asInt().ifNotExist().create();
schema.propertyKey("calls").asText().valueList().ifNotExist().create();
schema.vertexLabel("port").properties("name", "tons", "depth", "calls").primaryKeys("name")
      .nullableKeys("tons", "depth", "calls").ifNotExist().create();
schema.vertexLabel("ship").properties("name", "tons").primaryKeys("name").nullableKeys("tons").ifNotExist().create();
schema.edgeLabel("route").link("port", "port").properties("tons").nullableKeys("tons").ifNotExist().create();
"""
_SUMS = {"update_strategies": {"tons": "SUM"}}
STRUCTS = [
    {
        "id": "ports",
        "input": {"type": "file", "path": "ports"},
        "vertices": [{"label": "port", "update_strategies": {"tons": "SUM", "calls": "APPEND"}}],
    },
    {
        "id": "routes",
        "input": {"type": "file", "path": "routes.csv"},
        "edges": [{"label": "route", "source": ["from"], "target": ["to"], **_SUMS}],
    },
    {
        "id": "ships",
        "input": {"type": "jdbc", "vendor": "sqlite", "url": "sqlite:///ships.sqlite", "table": "ship"},
        "vertices": [{"label": "ship", "selected": ["name", "tons"], **_SUMS}],
    },
]
SETTINGS = {
    "name": "harbours",
    "mapping": "struct.json",
    "limits": {},
    "structs": {"routes": {"endpoints": "wait"}, "ships": {"cursor_column": "changed"}},
}
FILES = {
    "ports/1.csv": "name,tons,calls\nArn,1,a\nBel,2,b\n",
    "ports/2.csv": "name,tons,calls\nArn,10,c\nCor,20,d\nDun,many,e\n",
    "routes.csv": "from,to,tons\nArn,Bel,5\nArn,Cor,6\nArn,Bel,7\nCor,Esk,8\n",
}
# Its edges have no key, so each is stored under a generated one.
KEYLESS = {
    "log/import.yml": """\
nodeConfig:
  - {schema: buoy, file: buoys.csv}
edgeConfig:
  - {schema: sighting, file: sightings.csv}
""",
    "log/buoys.csv": "_id\nb1\nb2\n",
    "log/sightings.csv": "_from,_to,hour\nb1,b2,1\nb1,b2,1\nb2,b1,2\n",
}


def sql(script):
    with closing(sqlite3.connect("ships.sqlite")) as database:
        database.executescript(script)


def create():
    """In the working directory."""
    mapping = {"version": "2.0", "structs": STRUCTS}
    write({"schema.groovy": SCHEMA, "struct.json": mapping, "pipeline.yaml": SETTINGS, **FILES, **KEYLESS})
    sql("create table ship(name text primary key, tons integer, changed integer);")
    sql("insert into ship values ('Ada', 100, 1), ('Bea', 200, 2), ('Cleo', 300, 2);")
