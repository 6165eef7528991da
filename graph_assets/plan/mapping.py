"""A mapping: one way of turning an input's rows into vertices, edges or records."""

import collections.abc as abc
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Protocol

from graph_assets.plan.binding import Binding, Operation
from graph_assets.plan.schema import Cardinality, Kind, Property, Schema, Type
from graph_assets.plan.sinks import Sink


class Strategy(StrEnum):
    """How a row's value is merged with the stored one. All but REPLACE keep whichever of the two is not null."""

    REPLACE = "REPLACE"
    OVERRIDE = "OVERRIDE"
    FIRST = "FIRST"
    SUM = "SUM"
    BIGGER = "BIGGER"
    SMALLER = "SMALLER"
    UNION = "UNION"
    INTERSECTION = "INTERSECTION"
    APPEND = "APPEND"
    ELIMINATE = "ELIMINATE"


@dataclass(frozen=True)
class WriteRule:
    """Whether a mapping inserts or upserts, and how it merges each property."""

    operation: Operation = Operation.UPSERT
    default: Strategy = Strategy.REPLACE
    sets: Strategy | None = None  # The default for set properties, where it differs.
    strategies: abc.Mapping[str, Strategy] = field(default_factory=dict)
    erases: bool = False  # A row also clears the properties that its mapping does not write.

    def strategy(self, of: Property) -> Strategy:
        default = self.sets if self.sets and of.type.cardinality is Cardinality.SET else self.default
        return self.strategies.get(of.name, default)

    @property
    def accumulates(self) -> bool:
        """Whether applying a row twice counts it twice."""
        return bool({Strategy.SUM, Strategy.APPEND} & {self.default, *self.strategies.values()})

    @property
    def is_idempotent(self) -> bool:
        """Whether applying some rows a second time changes nothing."""
        return not self.accumulates and Strategy.ELIMINATE not in self.strategies.values()


class MissingEndpoint(StrEnum):
    REJECT = "reject"
    KEEP = "keep"
    CREATE = "create"
    WAIT = "wait"


@dataclass(frozen=True)
class EndpointRule:
    """How an edge mapping looks up its vertices, and what it does when one is missing."""

    missing: MissingEndpoint = MissingEndpoint.REJECT
    created_label: str = "default"  # Of a created vertex, where the mapping names no endpoint label.
    source_by: str | None = None  # The source's one column holds this property of the vertex, not its key.
    target_by: str | None = None


@dataclass(frozen=True)
class Rule:
    """A user's constraint on a property. A row that breaks it is rejected."""

    property: str
    minimum: Any = None
    maximum: Any = None
    pattern: str | None = None  # Must match the whole value.
    allowed: tuple[Any, ...] | None = None
    unique: bool = False  # Among all the label's elements, stored ones included.


@dataclass(frozen=True)
class RowFilter:
    """A mapping takes only some of its input's rows, by one cell's trimmed text. A null cell reads as ""."""

    column: str
    values: tuple[str, ...] | None = None  # None: any but "" and `nulls`.
    nulls: tuple[str, ...] = ()
    others: tuple[str, ...] = ()  # What other mappings take. A row that none takes is rejected.


# Column names in order, with the type where the input has one of its own (SQL, Parquet), else None.
Columns = abc.Mapping[str, Type | None]


class NestedColumns(dict[str, Type | None]):
    """Columns that also know their `exact` types: dates as dates, and nested fields by their dotted paths."""

    def __init__(self, columns: Columns, exact: Columns) -> None:
        super().__init__(columns)
        self.exact = dict(exact)


class Binder(Protocol):
    """A dialect's rules for which column is what. Implementations are frozen dataclasses with a stable repr."""

    def bind(self, mapping: "Mapping", columns: Columns | None, schema: Schema) -> Binding:
        """Raise ConfigError with every problem found.

        `columns` is None while the input is unopened: bind the columns that the mapping itself names.
        """


@dataclass(frozen=True)
class Mapping:
    # Unique within its struct and kind, and stable, for progress is kept under it: the label, then "label_2", ...
    name: str
    kind: Kind
    label: str | None  # None where the rows name it.
    binder: Binder | None = None  # Vertex and edge mappings have a binder,
    sink: Sink | None = None  # and record mappings a sink.
    endpoint_labels: tuple[str, ...] | None = None  # For lineage. None: unknown, so any.
    properties: tuple[str, ...] | None = field(default=None, repr=False)  # Their names, if known without a schema.
    place: str = field(default="", repr=False, compare=False)  # Where it is written, for messages.
    write: WriteRule = field(default_factory=WriteRule)
    endpoints: EndpointRule = EndpointRule()
    only: RowFilter | None = None
    rules: tuple[Rule, ...] = ()
    pandera_schema: Any = field(default=None, repr=False)  # A user's own DataFrameSchema over the properties.
