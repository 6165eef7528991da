"""What the headers of other tools' exports say: neo4j-admin's, Gremlin's (Neptune's), and APOC's CSV and JSON."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace

from graph_assets.plan.schema import TEXT, Cardinality, Scalar, Type

_GREMLIN = {"~id": "id", "~label": "label", "~from": "start", "~to": "end"}
_NEO4J_ADMIN = {"id": "id", "label": "label", "type": "label", "start_id": "start", "end_id": "end", "ignore": "ignore"}
_APOC_CSV = {"_id": "id", "_labels": "label", "_start": "start", "_end": "end", "_type": "type"}
_APOC_JSON = {"id": "id", "labels": "label", "start.id": "start", "end.id": "end", "label": "type", "type": "kind"}
_CELL = re.compile(
    r"(?P<name>.*?)(?<!\\):(?P<type>\w+)(?:\((?P<space>[^()]*)\))?(?P<list>\[])?(?:\{(?P<options>[^{}]*)})?(?:_\d+)?",
    re.DOTALL,
)
_SCALARS = dict.fromkeys(("int", "long", "short", "byte"), Scalar.INT64)
_SCALARS |= {"float": Scalar.DOUBLE, "double": Scalar.DOUBLE, "bool": Scalar.BOOLEAN, "boolean": Scalar.BOOLEAN}
_SCALARS |= {"date": Scalar.DATE, "datetime": Scalar.INSTANT, "localdatetime": Scalar.DATETIME}
_SCALARS |= dict.fromkeys(("string", "char", "point", "time", "localtime", "duration"), Scalar.TEXT)


@dataclass(frozen=True)
class Cell:
    column: str
    name: str = ""  # Of its property, if it gives one.
    # One of id, label, start, end and ignore. Where a file has both vertices and edges, `type` is an edge's label, and
    # `kind` says which a row is.
    role: str = ""
    type: Type | None = None  # None: the cells decide.
    space: str = ""  # Ids are unique within it.
    options: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Header:
    tool: str
    cells: tuple[Cell, ...]

    @property
    def roles(self) -> dict[str, Cell]:
        return {each.role: each for each in reversed(self.cells) if each.role}

    @property
    def types(self) -> dict[str, Type]:
        return {each.column: each.type for each in self.cells if each.type}


def header_of(columns: Collection[str]) -> Header | None:
    """None for a plain table."""
    bare = {each.partition(":")[0] for each in columns}
    if {"_id", "_labels"} <= bare or {"_start", "_end", "_type"} <= bare:
        return Header("apoc csv", tuple(_apoc_cell(each, columns) for each in columns))
    in_json = any(each.startswith("properties.") or each == "start.id" for each in columns)
    if in_json and {"type", "id"} <= bare and ("labels" in bare or {"label", "start.id", "end.id"} <= bare):
        return Header("apoc json", tuple(map(_apoc_member, columns)))
    header = Header("gremlin" if _GREMLIN.keys() & map(str.lower, columns) else "neo4j", tuple(map(_cell, columns)))
    return header if "id" in header.roles or {"start", "end"} <= header.roles.keys() else None


def _cell(column: str) -> Cell:
    if column.lower() in _GREMLIN:
        return Cell(column, role=_GREMLIN[column.lower()], type=TEXT)
    if not (found := _CELL.fullmatch(column)):
        return Cell(column, column.replace("\\:", ":"), type=TEXT)
    kind = re.sub("_[0-9]+$", "", found["type"].lower())  # A repeated cell has been numbered.
    name = found["name"].replace("\\:", ":")
    pairs = re.findall(r"""(\w+)['"]?\s*:\s*['"]?([^,'"]*)""", found["options"] or "")
    options = {key.lower(): value.strip() for key, value in pairs}
    if role := _NEO4J_ADMIN.get(kind):
        return Cell(column, name if role == "id" else "", role, TEXT, found["space"] or "", options)
    if kind not in _SCALARS:
        return Cell(column, column, type=TEXT)
    many = Cardinality.SET if found["space"] == "set" else Cardinality.LIST
    return Cell(column, name, type=Type(_SCALARS[kind], many if found["list"] else Cardinality.SINGLE), options=options)


def _apoc_cell(column: str, columns: Collection[str]) -> Cell:
    if role := _APOC_CSV.get(column.partition(":")[0]):
        return Cell(column, role=role, type=TEXT if role in ("label", "type") else None)
    # Vertices and edges have a column each for a property of the same name, and the second has been numbered.
    first = re.sub("_[0-9]+$", "", column)
    return replace(_cell(first if first in columns else column), column=column, type=None)


def _apoc_member(column: str) -> Cell:
    if role := _APOC_JSON.get(column):
        return Cell(column, role=role)
    if column.startswith("properties"):
        return Cell(column, column.removeprefix("properties."))
    return Cell(column, role="ignore")
