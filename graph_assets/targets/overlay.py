"""A graph with uncommitted changes laid over it. Staged transactions, dry runs and `plan` are all made of this."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.errors import Problem
from graph_assets.plan.schema import TEXT, Kind, Label, Schema
from graph_assets.tables.batch import numpy_column
from graph_assets.tables.elements import AT, END_COLUMNS, ENDS, KEY, arrow_schema, conform, identity, mask
from graph_assets.tables.ledger import LEDGER, LEDGER_1
from graph_assets.targets.base import Change, Graph, ends_at

_STATE = Label(Kind.VERTEX, "~overlay", id_type=TEXT)  # Its keys are flags.
_DEFINED, _CLEARED = "defined", "cleared"


class Overlay(Graph):
    """Reads see `top` over `base`; writes go to `top`, an embedded graph, until `commit`."""

    def __init__(self, base: Graph, top: Graph) -> None:
        self.base, self.top = base, top
        self.capabilities = replace(
            base.capabilities, refuses=False, checks_endpoints=False, takes_repeats=True, shared=False, counts=False
        )
        self._flags = {flag for table in top.scan(_STATE) for flag in table[KEY].to_pylist()}
        self._below = Schema() if self.cleared else base.schema()

    @property
    def cleared(self) -> bool:
        return _CLEARED in self._flags

    def schema(self) -> Schema:
        return self.top.schema() if _DEFINED in self._flags else self._below

    def define(self, schema: Schema) -> None:
        self.top.define(schema)
        self._flag(_DEFINED)

    def problems(self, schema: Schema) -> list[Problem]:
        return self.base.problems(schema)

    def warnings(self, schema: Schema) -> list[str]:
        return self.base.warnings(schema)

    def claim(self, *, leave_marker: bool) -> None:
        if not self.cleared:
            self.base.claim(leave_marker=False)

    def find(self, label: Label, wanted: pa.Table, columns: Sequence[str] = ()) -> pa.Table:
        found = self.top.find(label, wanted, columns)
        below = self.underneath(label)
        known = arrow_schema(below, origins=True).names if below else []
        if below is None or not set(wanted.column_names) <= set(known):
            return found
        ends = END_COLUMNS if label.kind is Kind.EDGE else ()
        asked = [name for name in dict.fromkeys([*columns, *identity(label), *ends]) if name in known]
        stored = self._visible(label, self.base.find(below, wanted, asked))
        return pa.concat_tables([found, conform(stored, found.schema)])

    def scan(self, label: Label, where: Mapping[str, str] | None = None) -> Iterator[pa.Table]:
        if below := self.underneath(label):
            for table in self.base.scan(below, where):
                if len(visible := self._visible(label, table)):
                    yield conform(visible, arrow_schema(label, origins=True))
        yield from self.top.scan(label, where)

    def degrees(self, label: Label, keys: pa.Array) -> np.ndarray:
        counts = self.top.degrees(label, keys)
        if below := self.underneath(label):
            counts += self.base.degrees(below, keys)
            for edges in self._below.of_kind(Kind.EDGE):
                # The base's edges that are deleted or replaced above. One that is both must count once.
                for table in self.top.scan(edges):
                    counts -= self._ends_below(edges, table, label, keys)
                for table in self.top.scan(_tombstones(edges)):
                    counts -= self._ends_below(edges, self._without_puts(edges, table), label, keys)
        return counts

    def has_unknown_properties(self, label: Label, identities: pa.Table) -> np.ndarray:
        below = self.underneath(label)
        return self.base.has_unknown_properties(below, identities) if below else np.zeros(len(identities), bool)

    def write(self, changes: Iterable[Change]) -> None:
        def with_tombstones() -> Iterator[Change]:
            for change in changes:
                yield change
                if change.deletes is not None:
                    gone = _tombstones(change.label)
                    yield Change(gone, conform(change.deletes, arrow_schema(gone)))

        self.top.write(with_tombstones())

    def clear(self) -> None:
        self.top.clear()
        self._flags, self._below = set(), Schema()
        self._flag(_CLEARED)

    def commit(self) -> None:
        """Apply everything to `base`. Repeating this after a crash is harmless."""
        with self.base.lock():
            if self.cleared:
                self.base.clear()
            schema = self.schema()
            if schema != self._below or self.cleared:
                self.base.define(schema)
            self.base.claim(leave_marker=True)
            labels = [*schema.of_kind(Kind.VERTEX), *schema.of_kind(Kind.EDGE), *LEDGER, *LEDGER_1]
            self.base.write(self._changes(labels))

    def underneath(self, label: Label) -> Label | None:
        """The label as `base` has it. None if `base` lacks it, or the overlay has cleared the graph."""
        if label.internal:
            return None if self.cleared else label
        return self._below.label(label.kind, label.name)

    def count_deleted(self, label: Label) -> int:
        """How many of the base's elements are gone, edges that went with their vertex included."""
        below, related = self.underneath(label), [label, *self.schema().of_kind(Kind.VERTEX)]
        if below is None or not any(any(self.top.scan(_tombstones(each))) for each in related):
            return 0
        return sum(
            len(table) - len(self._visible(label, table)) - len(self.top.find(label, table.select(identity(label))))
            for table in self.base.scan(below)
        )

    def _ends_below(self, edges: Label, table: pa.Table, label: Label, keys: pa.Array) -> np.ndarray:
        return ends_at(self.base.find(edges, table.select(identity(edges)), END_COLUMNS), label, keys)

    def _without_puts(self, label: Label, table: pa.Table) -> pa.Table:
        put = numpy_column(self.top.find(label, table.select(identity(label))), AT)
        return table.take(np.delete(np.arange(len(table)), put))

    def _changes(self, labels: Sequence[Label]) -> Iterator[Change]:
        for label in labels:
            for table in self.top.scan(_tombstones(label)):
                yield Change(label, deletes=table.select(identity(label)))
            fields = arrow_schema(label)
            for table in self.top.scan(label):
                yield Change(label, conform(table, fields))

    def _visible(self, label: Label, stored: pa.Table) -> pa.Table:
        """Those of the base's elements that `top` neither replaces nor deletes."""
        hidden = np.zeros(len(stored), bool)
        for above in (label, _tombstones(label)):
            hidden[numpy_column(self.top.find(above, stored.select(identity(label))), AT)] = True
        for label_column, key_column in ENDS if label.kind is Kind.EDGE else ():
            for name in stored[label_column].drop_null().unique().to_pylist():
                rows = np.flatnonzero(mask(pc.equal(stored[label_column], name)))
                wanted = pa.table({KEY: stored[key_column].take(rows)})
                hidden[rows[numpy_column(self.top.find(_tombstones(Label(Kind.VERTEX, name)), wanted), AT)]] = True
        return stored.filter(~hidden)

    def _flag(self, flag: str) -> None:
        self.top.write([Change(_STATE, conform(pa.table({KEY: [flag]}), arrow_schema(_STATE)))])
        self._flags.add(flag)


def _tombstones(label: Label) -> Label:
    """The label in `top` that records which of this label's elements were deleted."""
    return Label(label.kind, f"~deleted:{label.name}", by_endpoints=label.by_endpoints)
