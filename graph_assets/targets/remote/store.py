"""The element store of a server without transactions: the little that each such target must implement."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pyarrow as pa

from graph_assets.errors import Problem
from graph_assets.plan.schema import Kind, Label, Schema
from graph_assets.tables.elements import identity
from graph_assets.targets.base import Capabilities, Change
from graph_assets.targets.remote.sender import Refusals, Sender

MARKER = "graph_assets_state_"  # Starts the name of a marker. Its state folder's id follows.


class Store(ABC):
    """A connection for users' elements; the ledger is kept elsewhere. It must reconnect after the server restarts.

    Raise Temporary for a fault that may pass, and `ServerUrl.error` for any other. After Temporary, every method but
    `scan` is retried as a whole, so it must be idempotent. `look_up`, `put` and `delete` run in several threads.
    """

    capabilities: Capabilities  # Set `refuses`, even if it never does, and leave `takes_repeats` false.
    sender: Sender
    batch_rows: int  # For `put` and `delete`.
    lookup_rows: int
    resends = False  # After a lost answer, send edges without a key again, at the risk of storing them twice.
    known = Schema()  # For you to read: the exact schema as last defined. StoreGraph keeps it up to date.
    has_own_schema = True  # The server keeps a schema of its own, so `schema` is cheap and has even the empty labels.

    @abstractmethod
    def schema(self) -> Schema:
        """The schema as the server reports it. The exact one that we defined is kept in the state folder."""

    @abstractmethod
    def define(self, old: Schema, new: Schema) -> None:
        """Make the server fit `new`. A label that only `old` has is removed, with its elements."""

    def problems(self, schema: Schema) -> list[Problem]:
        return []

    def warnings(self, schema: Schema) -> list[str]:
        return []

    def looks_up(self, label: Label, names: Sequence[str]) -> bool:
        """Whether `look_up` can search by these columns. If not, the label is scanned."""
        return set(names) == set(identity(label))

    @abstractmethod
    def look_up(self, label: Label, wanted: pa.Table, columns: Sequence[str]) -> pa.Table:
        """The columns of `wanted`, and `columns`, of each element that equals one of its distinct rows.

        Further columns, and elements that equal no row at all, are ignored.
        """

    @abstractmethod
    def scan(self, label: Label) -> Iterator[pa.Table]:
        """Each whole element once. Fetch each page through `sender.call`."""

    @abstractmethod
    def put(self, change: Change) -> Refusals | None:
        """Store one batch, `change.puts`. Return the rows refused, or raise Refused if the server does not say which.

        `change.new` is false whenever one of the rows may have been sent before.
        """

    def bulk_put(self, change: Change) -> Callable[[range], bool] | None:
        """Optional fast path: prepare the whole change at once, and return a function that sends a range of its rows.

        Where that function returns False, the range goes through `put`.
        """
        return None

    @abstractmethod
    def delete(self, label: Label, identities: pa.Table) -> None:
        """Delete one batch. A vertex takes its edges along; an absent element is no error."""

    @abstractmethod
    def clear(self) -> None:
        """Remove the data and the schema. An absent graph is no error."""

    def markers(self) -> list[str]:
        """The names that `set_marker` has left on the server."""
        return []

    def set_marker(self, name: str, *, present: bool) -> None:  # noqa: B027
        """Add or remove a marker, which names our state folder.

        `schema`, `scan` and `is_empty` must not see it, and `clear` removes it.
        """

    def degrees(self, label: Label, keys: pa.Table) -> np.ndarray | None:
        """`Graph.degrees` for one batch. None: it is worked out from a scan of the edges."""
        return None

    def has_unknown_properties(self, label: Label, identities: pa.Table) -> np.ndarray:
        """`Graph.has_unknown_properties` for one batch. A server that `has_own_schema` has none."""
        return np.zeros(len(identities), bool)

    def is_empty(self, schema: Schema) -> bool:
        """Whether no label of `schema` has an element. Like `scan`, it makes its own calls to `sender`."""
        labels = sorted(schema.labels, key=lambda label: label.kind is Kind.EDGE)
        return not any(len(page) for label in labels for page in self.scan(label))

    def close(self) -> None:  # noqa: B027
        """Let go of the connection."""
