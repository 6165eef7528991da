"""Where the servers' Cypher differs. Values are always parameters."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Protocol

import pyarrow as pa

from graph_assets.plan.schema import Scalar, Type
from graph_assets.targets.remote import plain


def mapped(fields: dict[str, str]) -> str:
    """A map of quoted names to expressions."""
    return "{" + ", ".join(f"{name}: {value}" for name, value in fields.items()) + "}"


class Parameters(Protocol):
    """Of a query that handles each row `i` of a table."""

    def cell(self, values: plain.Values) -> str:
        """The expression for row i's value."""


class Dialect(ABC):
    # Templates of expressions, in which "@" stands for a single value.
    writers: Mapping[Scalar, str]  # From what `to_values` gives, to what is stored.
    readers: Mapping[Scalar, str]  # From what is stored, to what `to_column` takes.
    coercions: Mapping[Scalar, str]  # Readers of properties that others wrote, whose values may be of any type.
    element_id: str  # The server's own id of an element, as text.

    @abstractmethod
    def quoted(self, name: str) -> str:
        """A label, type or property name."""

    @abstractmethod
    def to_values(self, column: pa.Array | pa.ChunkedArray, of: Type) -> plain.Values: ...

    @abstractmethod
    def to_column(self, values: plain.Values, of: Type) -> pa.Array: ...

    def written(self, value: str, of: Type) -> str:
        return _applied(self.writers.get(of.scalar), value, of)

    def read(self, stored: str, of: Type, *, foreign: bool = False) -> str:
        template = self.readers.get(of.scalar) or (self.coercions.get(of.scalar) if foreign else None)
        if of.many and of.scalar is not Scalar.BLOB:
            stored = f"([] + {stored})"  # It may date from when the property was single.
        return _applied(template, stored, of)


def _applied(template: str | None, value: str, of: Type) -> str:
    if template is None:
        return value
    if of.many:
        return f"[x IN {value} | {_applied(template, 'x', of.element)}]"
    return f"CASE WHEN {value} IS NOT NULL THEN {template.replace('@', value)} END"
