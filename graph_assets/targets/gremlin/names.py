"""The names of stored properties. They are part of the stored format."""

import json
import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any
from urllib.parse import quote, unquote

from graph_assets.plan.schema import Cardinality, Kind, Label, Scalar, Type
from graph_assets.tables.elements import ALIAS

OURS = "graph_assets_"  # Starts the names of our own properties.
ID = f"{OURS}id"  # Holds the id where the server chooses its own.
EMPTY = f"{OURS}empty"  # Names a vertex's empty lists and sets, which as multi-properties would just be absent.
MARKER_LABEL = f"{OURS}state"  # The label and id of the one vertex that names our state folder.
TIMES = (Scalar.INSTANT, Scalar.DATETIME)

_CLASSES = {
    Scalar.BOOLEAN: "boolean",
    **dict.fromkeys((Scalar.INT8, Scalar.INT32, Scalar.INT64, Scalar.UINT32), "long"),
    **dict.fromkeys((Scalar.FLOAT, Scalar.DOUBLE), "double"),
    **dict.fromkeys(TIMES, "date"),
}
AS_JSON = f"{OURS}as_json_"  # Starts the substitute for an edge's list, which JanusGraph cannot hold.
_SUBSTITUTE = re.compile(f"{OURS}as_[A-Za-z]+_(.*)")


def stored_name(name: str) -> str:
    return f"{OURS}alias" if name == ALIAS else name


def gaps_name(name: str) -> str:
    """Of the property that notes a list's nulls, which most servers would drop."""
    return f"{OURS}gaps_{name}"


def micros_name(name: str) -> str:
    """Of the property that has the exact value of times that are finer than their Dates."""
    return f"{OURS}micros_{quote(name)}"


def substitute(kind: Kind, name: str, of: Type) -> str:
    """Where a property goes whose own name the server has given another type, like graph_assets_as_longList_sizes."""
    if of.many and kind is Kind.EDGE:
        return AS_JSON + quote(name)
    form = _CLASSES.get(of.scalar, "string") + (of.cardinality.name.title() if of.many else "")
    return f"{OURS}as_{form}_{quote(name)}"


def keys_of(label: Label, name: str) -> list[str]:
    """The keys that may hold a property on a server with fixed types. A set may once have been a single value."""
    of = label.types[name]
    forms = (of, replace(of, cardinality=Cardinality.SINGLE))
    return list(dict.fromkeys([name, *(substitute(label.kind, name, each) for each in forms)]))


def by_own_names(stored: Mapping[str, Any]) -> dict[str, Any]:
    """An element's properties, with those under a substitute moved to their own names."""
    moved = {
        unquote(match[1]): json.loads(value) if key.startswith(AS_JSON) else value
        for key, value in stored.items()
        if (match := _SUBSTITUTE.fullmatch(key))
    }
    return {**stored, **moved}


def stored_names(label: Label, names: Collection[str] | None = None, *, fixed_types: bool) -> list[str]:
    """The stored properties behind these columns, or behind all."""
    names = [*label.types, *([ALIAS] if label.kind is Kind.VERTEX else [])] if names is None else names
    types = {name: of for name, of in label.types.items() if name in names}
    many = [name for name, of in types.items() if of.many]
    found = [*map(stored_name, names), *map(gaps_name, many), *([EMPTY] if many else [])]
    if fixed_types:
        found += [key for name in types for key in keys_of(label, name)[1:]]
        found += [micros_name(name) for name, of in types.items() if of.scalar in TIMES]
    return found
