"""Tables as they are found, and the vertices and edges that are made of them."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from graph_assets.plan.schema import Kind, Type

_REJECTED = "of its rows will be rejected"


@dataclass(frozen=True)
class Reference:
    """Columns that name a row of another table: a foreign key, declared or guessed."""

    columns: tuple[str, ...]
    tables: tuple["Table", ...]  # Several if their keys never meet, so that a value tells which.
    to: tuple[str, ...]


@dataclass(eq=False)
class Table:
    name: str
    place: str  # For messages.
    settings: dict[str, Any]  # Its struct's keys that say how to read it.
    kind: str = "csv"  # As `Input.kind`.
    columns: dict[str, Type] = field(default_factory=dict)
    own_types: dict[str, Type] = field(default_factory=dict)  # Of the columns that are not text unless declared.
    expressions: dict[str, str] = field(default_factory=dict)  # For the columns that a type alone cannot read.
    optional: set[str] = field(default_factory=set)  # The columns that may have no value.
    integral: set[str] = field(default_factory=set)  # Doubles without fractions, as pandas writes integers with gaps.
    # The stems that a column which refers to it may have (`names.about`): "order" for raw_orders.
    subjects: set[str] = field(default_factory=set)
    numbered: bool = False  # It has no header, so the names of its columns say nothing.
    key: tuple[str, ...] = ()
    declared: bool = False  # Its primary key is declared by a database.
    ends: tuple[str, ...] = ()  # The two columns that look like the source and the target of an edge.
    references: list[Reference] | None = None  # None: the input declares none, so they are to be guessed.


@dataclass(frozen=True)
class Condition:
    """Picks the rows whose cell in a column is one of `texts`, or without those, is not empty."""

    column: str
    texts: tuple[str, ...] | None
    sql: str  # The same, for `where`.


Only = tuple[Condition, ...]


@dataclass(frozen=True)
class End:
    """How an edge names a vertex."""

    columns: tuple[str, ...]
    vertices: tuple["Element", ...]  # Of one label, unless the vertex's key tells which.
    by: str | None = None  # The vertex's column that they hold, if not its key.

    @property
    def labels(self) -> list[str]:
        return list(dict.fromkeys(each.label for each in self.vertices))


@dataclass(eq=False)
class Element:
    """One mapping, from a table's rows to vertices or edges."""

    kind: Kind
    label: str
    table: Table
    properties: dict[str, str]  # By column: its property's name.
    key: tuple[str, ...] = ()  # The columns of a vertex's key, or those that tell parallel edges apart.
    ends: tuple[End, ...] = ()
    only: Only = ()
    label_from: str | None = None  # An expression that gives each row's label. `label` then names only the mapping.
    spare: bool = False  # A catch-all, for labels that no row has yet.
    extra_labels: tuple[str, ...] = ()
    implied: bool = False  # No table lists these vertices: they are the values of an edge's column.


@dataclass
class Guess:
    elements: list[Element] = field(default_factory=list)
    notes: list[tuple[Table | None, str]] = field(default_factory=list)  # What the user should check.
    expected: Counter[Table] = field(default_factory=Counter)  # The rows of each that a load is expected to reject.

    @property
    def rejects(self) -> int:
        return self.expected.total()

    def note(self, table: Table | None, text: str) -> None:
        if (table, text) not in self.notes:
            self.notes.append((table, text))

    def expect_rejects(self, table: Table, count: int, why: str) -> None:
        if count:
            self.expected[table] += count
            self.note(table, f"{count:,} {_REJECTED}: {why}")

    def forget_unused(self) -> None:
        """A table that is left out is never read, so none of its rows is rejected."""
        used = {each.table for each in self.elements}
        self.expected = Counter({table: count for table, count in self.expected.items() if table in used})
        self.notes = [(table, text) for table, text in self.notes if table in used or _REJECTED not in text]

    @property
    def checks(self) -> list[str]:
        return [f"{table.place}: {text}" if table else text for table, text in self.notes]
