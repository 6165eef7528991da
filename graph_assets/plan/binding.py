"""A mapping tied to an input's actual columns and the graph's actual schema: all that the transform needs."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NamedTuple, Protocol

from graph_assets.plan.schema import Label, Type
from graph_assets.plan.value_format import ValueFormat


@dataclass(frozen=True)
class Column:
    """An input column, with its own type. Null where the input lacks the column."""

    name: str
    origins: tuple[str, ...] | None = field(default=None, repr=False)  # If derived: the input columns behind it.


@dataclass(frozen=True)
class Template:
    """Literal text and cells' text, joined. A null cell adds nothing, and an empty result is null."""

    parts: tuple[str | Column, ...]


Value = Column | Template


def columns_of(value: Value) -> list[str]:
    parts = value.parts if isinstance(value, Template) else (value,)
    columns = [part for part in parts if isinstance(part, Column)]
    return [name for each in columns for name in ((each.name,) if each.origins is None else each.origins)]


@dataclass(frozen=True)
class Field:
    """One value of an element: read `value`, apply `nulls`, `replacements` and `prefix`, then convert to `type`."""

    name: str  # The property. For an id or an endpoint's id, a word for messages.
    value: Value
    type: Type
    nulls: tuple[Any, ...] = ()  # JSON scalars that mean "no value"; compared untrimmed, JSON type included.
    replacements: Mapping[str, Any] = field(default_factory=dict)  # From a cell's text to a JSON value.
    prefix: str | Value = ""  # Null in a row makes the value null.
    trim: bool | None = None  # Overrides `ValueFormat.trim_text`.
    one_element: bool = False  # The cell is one element of a list or set. Several fields may feed one property.
    max_bytes: int | None = None


@dataclass(frozen=True)
class Key:
    """How to get the primary key, or the id, of an element or of an edge's endpoint."""

    parts: tuple[Field, ...]
    unfold: bool = False  # The key's only column holds a list, and each item gives an element.
    skip_empty: bool = False  # An empty part skips the row. Otherwise, like a null one, it rejects it.
    encoded: bool = False  # The key's only column already holds the encoded key (tables/keys.py).
    optional: bool = False  # A null key is allowed: the element is then matched by its alias, or else inserted.
    max_bytes: int | None = None


@dataclass(frozen=True)
class Endpoint:
    """How a row names the source or the target vertex of its edge."""

    # The vertex label, or the column that holds it. None: whichever graph-wide label has the id.
    label: str | Value | None
    # Its parts are matched to the label's primary key by name, or else by position, and take its types.
    key: Key
    by_alias: bool = False
    among: tuple[str, ...] = ()  # Without a `label`: the labels to look in, in place of the graph-wide ones.
    any_label: bool = False  # Without a `label`: try every label, or each of `among`, whose key type the value fits.


class Operation(IntEnum):
    """What a row does, depending on whether its key exists in the graph."""

    UPSERT = 0  # Inserts, or updates.
    CREATE = 1  # Inserts, or is rejected.
    CREATE_OR_SKIP = 2
    ADD = 3  # Inserts under a generated key.
    UPDATE = 4  # Updates, or is rejected.
    DELETE = 5  # Deletes, or is rejected. A vertex takes its edges along.


@dataclass(frozen=True)
class OperationColumn:
    """A column that gives each row's operation, as "0", "1" and "-1" may for create, update and delete."""

    value: Value
    operations: Mapping[str, Operation]


@dataclass(frozen=True)
class NamedField:
    """A field whose property name comes from the row."""

    name: Value
    field: Field


@dataclass(frozen=True)
class PropertyBag:
    """A cell that holds any number of properties, such as the JSON of DataX's vertexJsonProperty."""

    value: Value
    # From the cell's text to (name, type, text of one value). A ValueError rejects the row with its message.
    parse: Callable[[str], Iterable[tuple[str, Type, str]]]


@dataclass(frozen=True)
class UnmappedColumn:
    """A column that feeds no property. A row that has a value in it is rejected, so that nothing is dropped unseen."""

    column: Column
    reason: str


class Derived(NamedTuple):
    """What a Derivation makes of a chunk. Each row gives no entry (`where`), one, or several (`each`)."""

    cells: Any  # An Arrow table.
    rows: Any  # A numpy array: each entry's row in the chunk.
    elements: Any  # Each entry's number within its row, or None if no row can give several.
    faults: dict[int, tuple[str, str]]  # The column and the reason, by row. Such a row has no entries.
    warnings: tuple[str, ...]


class Derivation(Protocol):
    """Computes the columns that a Binding names from a chunk's cells (an Arrow table), as SQL expressions do.

    The derivations of one chunk get the same `shared` dictionary, as a cache for what several of them need.
    """

    def weights(self, cells: Any, value_format: ValueFormat, shared: dict[Any, Any]) -> Any:
        """The bytes that each row's entries will take, or None if no row can give several."""

    def derive(self, cells: Any, rows: Any, value_format: ValueFormat, shared: dict[Any, Any]) -> Derived:
        """The entries of these rows."""


@dataclass(frozen=True)
class Binding:
    # The label as this mapping needs it. The graph gains it, or the properties that it lacks, on first use.
    label: Label
    label_from: Value | None = None  # Each row names its label, and `label` is the pattern for all of them.
    # The parts of `label.key` in order, which are stored as properties too, or the id. None: the element is identified
    # by its alias or its endpoints, or else it is always inserted.
    key: Key | None = None
    alias: Field | None = None  # A second, graph-wide key of a vertex, of type uint64.
    alias_optional: bool = False  # Otherwise a null alias rejects the row.
    source: Endpoint | None = None
    target: Endpoint | None = None
    properties: tuple[Field, ...] = ()
    loose: tuple[NamedField | PropertyBag, ...] = ()
    unmapped: tuple[UnmappedColumn, ...] = ()
    adopts_types: bool = False  # A property that the graph already has keeps its type, and cells convert to that.
    marker: OperationColumn | None = None
    derivation: Derivation | None = None
    warnings: tuple[str, ...] = ()

    @property
    def lineage(self) -> dict[str, list[str]]:
        """The input columns behind each property, and behind an edge's "~source" and "~target"."""
        fields = [(each.name, each) for each in self.key.parts] if self.key and self.label.key else []
        fields += [(each.name, each) for each in self.properties]
        for name, end in (("~source", self.source), ("~target", self.target)):
            fields += [(name, each) for each in end.key.parts] if end else []
        lineage: dict[str, list[str]] = {}
        for name, each in fields:
            lineage[name] = list(dict.fromkeys([*lineage.get(name, ()), *columns_of(each.value)]))
        return lineage
