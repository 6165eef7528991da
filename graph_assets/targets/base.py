"""The interface of every target.

A graph only finds, upserts ("puts") and deletes whole elements. Strategies, write modes and endpoint policies are
worked out before it is asked (loading/resolve), so they mean the same everywhere, and every write is idempotent.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.errors import Problem
from graph_assets.plan.schema import Kind, Label, Schema
from graph_assets.tables.batch import numpy_column
from graph_assets.tables.elements import AT, ENDS, arrow_schema, conform
from graph_assets.tables.ledger import REJECTS, Cause


@dataclass(frozen=True)
class Capabilities:
    chunk_rows: int  # Rows per commit.
    # `write` may refuse single elements, as for a server's constraint. It is then given `Change.input_rows`.
    refuses: bool = False
    # `write` itself refuses an edge with a missing endpoint when `Change.check_endpoints` asks, which saves a lookup.
    checks_endpoints: bool = False
    keeps_dangling: bool = True  # An edge can be stored without its endpoints.
    takes_repeats: bool = False  # `Change.puts` may repeat an identity, and the last one wins.
    counts: bool = False  # `count` needs no scan.
    private: bool = False  # No other program writes to it.
    finds_generated_keys: bool = True  # An element without a primary key can be found again, and so removed.
    retypes: bool = False  # `define` may give a property without values another type, and an empty label another key.
    shared: bool = False  # Several processes may write at once, so a load can be sharded.


@dataclass(frozen=True)
class Change:
    """What to do to one label: first the deletes, then the upserts."""

    label: Label
    puts: pa.Table | None = None  # Upserts: whole elements (`arrow_schema(label)`), each replacing a stored one.
    deletes: pa.Table | None = None  # Identities. A vertex takes its edges along; an absent element is no error.
    check_endpoints: bool = False
    new: bool = False  # None of these keys exists yet, so a plain insert will do, unless this is a retry.
    # The rows that gave `puts`, ready to be stored as REJECTS if their element is refused. AT is the put's index.
    input_rows: pa.Table | None = None
    # For a partial update (`Graph.patches`): the properties to set. A stored element keeps its others.
    only: tuple[str, ...] | None = None

    def keep(self, rows: np.ndarray) -> "Change":
        """With only the puts for which `rows` is true."""
        assert self.puts is not None
        if rows.all():
            return self
        input_rows = self.input_rows
        if input_rows is not None:
            input_rows = input_rows.filter(rows[numpy_column(input_rows, AT)])
            input_rows = input_rows.set_column(
                input_rows.column_names.index(AT), AT, [(np.cumsum(rows) - 1)[numpy_column(input_rows, AT)]]
            )
        return replace(self, puts=self.puts.filter(rows), input_rows=input_rows)

    def rejects(self, refusals: Mapping[int, tuple[Cause, str]]) -> pa.Table:
        """The REJECTS elements to store when the puts at these indexes were refused."""
        assert self.input_rows is not None
        places = self.input_rows[AT].to_pylist()
        rows = [row for row, place in enumerate(places) if place in refusals]
        rejected = self.input_rows.take(pa.array(rows, pa.int64()))
        for index, name in enumerate(("cause", "reason")):
            values = pa.array([str(refusals[places[row]][index]) for row in rows], pa.string())
            rejected = rejected.set_column(rejected.column_names.index(name), name, values)
        return conform(rejected, arrow_schema(REJECTS))


class Graph(ABC):
    """An open graph. It also holds the LEDGER labels, which no schema lists. Faults are LoadErrors."""

    capabilities: Capabilities

    @abstractmethod
    def schema(self) -> Schema:
        """Exactly what `define` was last given, or else what can be inferred from the server."""

    @abstractmethod
    def define(self, schema: Schema) -> None:
        """Make this the schema. Labels may come and go, and gain properties; a single value may become a set."""

    def problems(self, schema: Schema) -> list[Problem]:
        """What this graph cannot hold of `schema`. Asked before the first write."""
        return []

    def warnings(self, schema: Schema) -> list[str]:
        """Where this graph's types are coarser than those of `schema`."""
        return []

    def claim(self, *, leave_marker: bool) -> None:  # noqa: B027
        """Raise Undecided if this graph was loaded with another state folder, whose ledger we therefore lack.

        With `leave_marker`, also store our folder's id on the server, so that loads with any other folder stop too.
        """

    def lock(self) -> AbstractContextManager[None]:
        """The graph's write lock: while it is held, what `find` said still holds at `write`. Re-entrant."""
        return nullcontext()

    @abstractmethod
    def find(self, label: Label, wanted: pa.Table, columns: Sequence[str] = ()) -> pa.Table:
        """Look up elements, like a join: for each match, `columns` and AT, the index of its row in `wanted`.

        `wanted` has the label's identity columns, or ALIAS, or one property. It may hold repeats, but no nulls. The
        matches come in any order.
        """

    @abstractmethod
    def scan(self, label: Label, where: Mapping[str, str] | None = None) -> Iterator[pa.Table]:
        """Each whole element once, in bounded tables. `where` gives text properties that must be equal."""

    def scan_columns(self, label: Label, columns: Sequence[str], where: Mapping[str, str]) -> Iterator[pa.Table]:
        """As `scan`, with only these columns. A graph that stores columns apart need not read the others."""
        return (table.select(columns) for table in self.scan(label, where))

    def count(self, label: Label) -> int:
        return sum(map(len, self.scan(label)))

    def patches(self, label: Label) -> bool:
        """Whether to send partial updates (`Change.only`), because the label's elements are large."""
        return False

    def version(self, label: Label, where: Mapping[str, str]) -> str | None:
        """Like an ETag of what `scan` would give. None if it would take a scan to compute."""
        return None

    def is_empty(self, label: Label) -> bool:
        return not self.count(label) if self.capabilities.counts else not any(self.scan(label))

    def degrees(self, label: Label, keys: pa.Array) -> np.ndarray:
        """The degree of each of these distinct vertices, over all edge labels and whoever wrote the edges."""
        counts = np.zeros(len(keys), np.int64)
        for edges in self.schema().of_kind(Kind.EDGE):
            if {edges.source, edges.target} & {None, label.name}:
                counts += sum(ends_at(table, label, keys) for table in self.scan(edges))
        return counts

    def has_unknown_properties(self, label: Label, identities: pa.Table) -> np.ndarray:
        """Which of these distinct elements hold a property that `label` lacks, as a graph without a schema allows."""
        return np.zeros(len(identities), bool)

    @abstractmethod
    def write(self, changes: Iterable[Change]) -> pa.Table | None:
        """Apply the changes in order, all or none. Ledger changes come last.

        For refused puts, store `Change.rejects` after all the changes and in the same transaction, and return them.
        A refusal without `Change.input_rows` is a LoadError.
        """

    @abstractmethod
    def clear(self) -> None:
        """Remove the data, the schema and the ledger."""


def ends_at(edges: pa.Table, label: Label, keys: pa.Array) -> np.ndarray:
    """How many of these edges' ends are at each of these distinct vertices."""
    counts = np.zeros(len(keys), np.int64)
    for label_column, key_column in ENDS:
        at = pc.index_in(edges[key_column].filter(pc.equal(edges[label_column], label.name)), keys).drop_null()
        counts += np.bincount(at.to_numpy(), minlength=len(keys))
    return counts


class Target(ABC):
    """Where a graph is. Built from an Address, without connecting."""

    @property
    @abstractmethod
    def name(self) -> str:
        """The URL or path, without secrets."""

    @property
    @abstractmethod
    def folder(self) -> Path:
        """Local storage that belongs to this graph, such as the staging graphs of open transactions."""

    @abstractmethod
    def open(self, *, create: bool = True) -> AbstractContextManager[Graph]:
        """Connect, or wait for the file's lock. Without `create`, an absent graph reads as empty and stays absent."""

    def kept_open(self) -> AbstractContextManager[None]:
        """Within it, a target that is slow to open may stay open for writing between one `open` and the next."""
        return nullcontext()
