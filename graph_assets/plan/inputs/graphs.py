"""Other graphs."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from graph_assets.plan.inputs import Input
from graph_assets.plan.plan import Address
from graph_assets.plan.schema import Kind

NEO4J_IDS = ("<id>", "<start>", "<end>")  # Neo4j's internal ids of an element and of a relationship's ends.


@dataclass(frozen=True, kw_only=True)
class Neo4jInput(Input):
    """The nodes of one label, or the relationships of one type, with a column for each property."""

    source = "graphs.neo4j:Neo4jSource"
    access_fields = ("address", "label")

    address: Address  # As for a Neo4j target.
    elements: Kind
    label: str
    where: str | None = None  # A Cypher condition. The element is both `n` and `r`.
    ids: tuple[str, ...] = ()  # Those of NEO4J_IDS to give as columns.

    @property
    def kind(self) -> str:
        return "neo4j"

    @property
    def name(self) -> str:
        return self.label


class GremlinColumn(StrEnum):
    """The text columns of a Gremlin element. Only edges have endpoints."""

    ID = "~id"
    LABEL = "~label"
    SOURCE = "~source"
    SOURCE_LABEL = "~source_label"
    TARGET = "~target"
    TARGET_LABEL = "~target_label"
    JSON = "~json"  # Every property, as {"properties":[{"k":name,"t":type,"v":text,"c":cardinality}]}.


@dataclass(frozen=True, kw_only=True)
class GremlinInput(Input):
    """Vertices or edges of a Gremlin server. Each label is a split."""

    source = "graphs.gremlin:GremlinSource"
    access_fields = ("address", "labels", "page_size", "parallel")

    address: Address  # As for a Gremlin target.
    elements: Kind
    labels: tuple[str, ...] = ()  # Empty: all, and there must be some.
    properties: tuple[str, ...] = ()  # Each is a MIXED column, with the first value of a set.
    json: bool = False  # Give GremlinColumn.JSON.
    page_size: int = 1000  # Elements per request.
    parallel: int = 1  # Most requests at once. Never changes the result.

    @property
    def kind(self) -> str:
        return "gremlin"

    @property
    def name(self) -> str:
        return ", ".join(self.labels) or f"every {self.elements} label"


@dataclass(frozen=True)
class Selection:
    """What to copy of one label."""

    elements: Kind
    label: str
    properties: tuple[str, ...] | None = None  # None: all. Key properties are always kept.
    without: tuple[str, ...] = ()  # Properties to leave out.
    query: Mapping[str, Any] = field(default_factory=dict, hash=False)  # Values that properties must equal.
    ignored: bool = False  # Leave the whole label out.


@dataclass(frozen=True, kw_only=True)
class GraphInput(Input):
    """Whole elements of any graph that can be a target. Each label is a split."""

    source = "graphs.stored:StoredSource"
    access_fields = ("address", "labels")
    accepts = ("graph",)
    brings_schema = True

    address: Address
    elements: Kind
    labels: tuple[str, ...] | None = None  # None: all of this kind.
    selections: tuple[Selection, ...] = ()  # A label that has none is read whole.

    @property
    def kind(self) -> str:
        return "graph"

    @property
    def name(self) -> str:
        return f"every {self.elements} label" if self.labels is None else ", ".join(self.labels)
