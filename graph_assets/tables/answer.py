"""The answer to a user's Cypher query, in one form for every graph."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Answer:
    columns: Sequence[str]
    rows: Iterator[Sequence[Any]]  # Plain Python values. Read them before the query's context ends.


def element(labels: Iterable[str], properties: Mapping[str, Any]) -> dict[str, Any]:
    """A vertex or an edge as a value, without absent properties and our own, whose names start with "~"."""
    shown = {name: value for name, value in properties.items() if value is not None and not name.startswith("~")}
    return {"_label": ":".join(sorted(labels)), **shown}


def path(vertices: Iterable[Any], edges: Iterable[Any]) -> dict[str, Any]:
    return {"vertices": list(vertices), "edges": list(edges)}
