"""The Graph interface on a Store: elements go to the server, and then the ledger is committed locally.

Each write first goes to a write-ahead journal, with its final values. After a crash in between, it is replayed before
anybody reads the graph again.
"""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from graph_assets.errors import LoadError, Problem, Undecided
from graph_assets.plan.schema import Kind, Label, Schema
from graph_assets.tables.elements import END_COLUMNS, KEY, arrow_schema, conform, identity, mask
from graph_assets.tables.keys import is_generated
from graph_assets.tables.ledger import REJECTS
from graph_assets.targets.base import Change, Graph
from graph_assets.targets.remote.matching import answer, distinct, where_equal
from graph_assets.targets.remote.sender import Refusals, Refused
from graph_assets.targets.remote.state import State
from graph_assets.targets.remote.store import MARKER, Store

_log = logging.getLogger(__name__)


class _RefusedWithoutRow(LoadError):
    """The server refused an element that no input row gave, so nothing can be rejected for it."""


class StoreGraph(Graph):
    def __init__(self, name: str, store: Store, state: State) -> None:
        self.capabilities = store.capabilities
        self.store = store
        self._name = name
        self._state = state
        self._call = store.sender.call
        self._settled = False
        self._seen: Schema | None = None
        # An element that the server accepted, and the count of retries by then. See `_check_canary`.
        self._canary: tuple[Label, pa.Table, int] | None = None

    def schema(self) -> Schema:
        self._settle()
        return self._schema()

    def define(self, schema: Schema) -> None:
        with self.lock():
            old = self._schema()
            shrinks = any(schema.label(each.kind, each.name) is None for each in old.labels)
            with self._keeping_track(removes=shrinks):
                self._call(partial(self.store.define, old, schema))
                self._state.define(schema)
                self.store.known = self._seen = schema

    def problems(self, schema: Schema) -> list[Problem]:
        return self._call(partial(self.store.problems, schema))

    def warnings(self, schema: Schema) -> list[str]:
        return self._call(partial(self.store.warnings, schema))

    def claim(self, *, leave_marker: bool) -> None:
        store, state = self.store, self._state
        markers = self._call(store.markers)
        foreign = [each for each in markers if each != f"{MARKER}{state.id}"]
        if foreign and not store.is_empty(self._schema()):
            found = state.find_sibling(foreign[0].removeprefix(MARKER))
            raise Undecided(
                f"{self._name} was loaded with another state folder than {state.folder}. Without it, rows would be"
                f" counted twice.\n  Add that folder to the target's URL, as ?state={found or 'FOLDER'}"
                + ("" if found else ". If it is lost, the graph must be dropped and loaded again.")
            )
        if leave_marker and (foreign or not markers):
            try:
                for name in foreign:
                    self._call(partial(store.set_marker, name, present=False))
                self._call(partial(store.set_marker, f"{MARKER}{state.identify()}", present=True))
            except Refused as refusal:
                _log.warning(
                    "%s takes no marker, so the loss of %s would go unnoticed: %s", self._name, state.folder, refusal
                )

    def degrees(self, label: Label, keys: pa.Array) -> np.ndarray:
        self._settle()
        batches = _batches(pa.table({KEY: keys}), self.store.lookup_rows)
        counts = self.store.sender.map(partial(self.store.degrees, label), batches)
        known = [each for each in counts if each is not None]
        return np.concatenate([np.zeros(0, int), *known]) if len(known) == len(counts) else super().degrees(label, keys)

    @contextmanager
    def lock(self) -> Iterator[None]:
        with self._state.lock:
            if self._state.lock.lock_counter == 1:
                self._settle()
                self._finish_orphans()
            yield

    def find(self, label: Label, wanted: pa.Table, columns: Sequence[str] = ()) -> pa.Table:
        self._settle()
        if label.internal:
            with self._state.ledger.open(create=False) as ledger:
                return ledger.find(label, wanted, columns)
        self._learn(label)
        store = self.store
        if not len(wanted):
            return answer(label, wanted, columns, [])
        if not store.looks_up(label, wanted.column_names):
            return answer(label, wanted, columns, store.scan(label))
        fields = arrow_schema(label, origins=True)
        needed = [fields.field(name) for name in dict.fromkeys([*wanted.column_names, *columns])]
        batches = _batches(distinct(wanted), store.lookup_rows)
        stored = store.sender.map(lambda batch: conform(store.look_up(label, batch, columns), needed), batches)
        return answer(label, wanted, columns, [pa.concat_tables(stored)])

    def scan(self, label: Label, where: Mapping[str, str] | None = None) -> Iterator[pa.Table]:
        self._settle()
        if label.internal:
            return self._state.scan(label, where)
        self._learn(label)
        return filter(len, (where_equal(conform(page, arrow_schema(label)), where) for page in self.store.scan(label)))

    def has_unknown_properties(self, label: Label, identities: pa.Table) -> np.ndarray:
        ask, batches = partial(self.store.has_unknown_properties, label), _batches(identities, self.store.lookup_rows)
        return np.concatenate([np.zeros(0, bool), *self.store.sender.map(ask, batches)])

    def write(self, changes: Iterable[Change]) -> pa.Table | None:
        self._settle()
        changes = list(changes)
        if all(change.label.internal for change in changes):
            return self._apply(changes)
        with self._state.journalled(changes) as entry:
            return self._finish(entry, changes)

    def clear(self) -> None:
        # The ledger goes first: if clearing is cut short, no checkpoint claims rows that are gone.
        self._state.forget()
        self._call(self.store.clear)
        self._settled, self._canary = True, None

    def _schema(self) -> Schema:
        known = self._state.schema()
        if known is None:
            known = self._call(self.store.schema)
        elif self.store.has_own_schema:
            known = _reconciled(known, self._call(self.store.schema))
        self.store.known = self._seen = known
        return known

    def _learn(self, label: Label) -> None:
        """An edge's endpoints may have labels that another process has defined since we looked."""
        if label.kind is Kind.EDGE and not self.store.has_own_schema:
            self.store.known = self._state.schema() or self._seen or self._schema()

    def _settle(self) -> None:
        """Before the first read or write: notice if the server was emptied, and replay the journal of a crashed run."""
        if self._settled:
            return
        self._settled = True
        try:
            if self._emptied():
                with self._state.lock:
                    if self._emptied():
                        self._start_afresh()
            if self._state.entries():
                with self._state.lock, suppress(Undecided):  # Readers go on. Writers get the error in `lock`.
                    self._finish_orphans()
        except BaseException:
            self._settled = False
            raise

    def _emptied(self) -> bool:
        # `filled` is read again, for another process may have begun to delete in the meantime.
        return self._state.filled and self.store.is_empty(self._schema()) and self._state.filled

    def _start_afresh(self) -> None:
        interrupted = self._state.loading
        self._state.forget()
        message = f"{self._name} was emptied by other means, so its progress is forgotten"
        if interrupted:  # The next checkpoint would claim the lost rows too.
            raise LoadError(f"{message}. Run the load again.")
        _log.warning(message)

    def _finish_orphans(self) -> None:
        for entry, changes in self._state.orphans():
            for change in changes:
                self._refuse_unsafe_resend(change)
            _log.info("finishing a write to %s that an earlier run began", self._name)
            self._finish(entry, changes)

    def _finish(self, entry: Path, changes: list[Change]) -> pa.Table | None:
        try:
            rejects = self._apply(changes)
        except _RefusedWithoutRow:
            entry.unlink()  # Replaying it would fail again, and block the graph for good.
            raise
        entry.unlink(missing_ok=True)
        return rejects

    def _apply(self, changes: list[Change]) -> pa.Table | None:
        data = [change for change in changes if not change.label.internal]
        ledger = [change for change in changes if change.label.internal]
        rejects = []
        # One change at a time keeps each key's order, for no key repeats within a change.
        with self._keeping_track(removes=any(change.deletes for change in data), adds=any(c.puts for c in data)):
            for change in data:
                self._learn(change.label)
                self._delete(change)
                refusals = self._put(change)
                self._check_canary(change, refusals)
                if refusals:
                    rejects.append(self._rejects_of(change, refusals))
        refused = pa.concat_tables(rejects) if rejects else None
        if refused is not None:
            ledger.append(Change(REJECTS, refused))
        if ledger:
            with self._state.ledger.open() as local:
                local.write(ledger)
        return refused

    def _delete(self, change: Change) -> None:
        if change.deletes:
            batches = _batches(distinct(change.deletes.select(identity(change.label))), self.store.batch_rows)
            self.store.sender.map(partial(self.store.delete, change.label), batches)

    def _put(self, change: Change) -> Refusals:
        puts = change.puts
        if not puts:
            return {}

        bulk_put, retried = self.store.bulk_put(change), self.store.sender.retried

        def put(rows: range, again: bool) -> Refusals | None:
            if self.store.sender.retried != retried:
                self._refuse_unsafe_resend(change, asked=False)
            if bulk_put and not again and bulk_put(rows):
                return None
            batch = puts.slice(rows.start, len(rows))
            return self.store.put(
                replace(change, puts=batch, deletes=None, input_rows=None, new=change.new and not again)
            )

        return self.store.sender.send(put, len(puts), self.store.batch_rows)

    def _refuse_unsafe_resend(self, change: Change, *, asked: bool = True) -> None:
        """After a lost answer, an edge without a key cannot be looked up, and sending it again might duplicate it."""
        if change.label.internal or not change.puts or self.capabilities.finds_generated_keys:
            return
        if (asked and self.store.resends) or not len(
            keyless := change.puts.filter(mask(is_generated(change.puts[KEY])))
        ):
            return
        first, last = (" to ".join(keyless[name][row].as_py() for name in END_COLUMNS[1::2]) for row in (0, -1))
        raise Undecided(
            f"{self._name} gave no answer while {len(keyless):,} edges of {change.label.name} were sent, the first from"
            f" {first} and the last from {last}. They have no key, so it cannot be told which of them arrived."
            "\n  Look for them on the server and delete those that did. Then run once with ?resend=true in the URL."
        )

    def _check_canary(self, change: Change, refusals: Refusals) -> None:
        """A retry may hide a crash of the server, in which it lost data.

        Check that an earlier element is still there.
        """
        retried = self.store.sender.retried
        if self._canary and not change.deletes and self._canary[2] != retried:
            label, wanted, _ = self._canary
            if not len(self.find(label, wanted)):
                raise LoadError(
                    f"{self._name} has lost elements that it had accepted. Run a full load to restore them."
                )
        self._canary = None
        names = identity(change.label)
        if change.puts and 0 not in refusals and self.store.looks_up(change.label, names):
            self._canary = (change.label, change.puts.select(names).take([0]), retried)

    def _rejects_of(self, change: Change, refusals: Refusals) -> pa.Table:
        if change.input_rows is None:
            raise _RefusedWithoutRow(f"{self._name} refused an element of {change.label}: {refusals[min(refusals)][1]}")
        return change.rejects(refusals)

    @contextmanager
    def _keeping_track(self, *, removes: bool, adds: bool = False) -> Iterator[None]:
        """Maintain `State.filled`, so that our own deletes are not mistaken for somebody emptying the server."""
        if removes:
            self._state.filled, self._canary = False, None
        yield
        self._state.loading |= adds
        if (removes or adds) and not self._state.filled:
            self._state.filled = not self.store.is_empty(self._schema())


def _batches(table: pa.Table, rows: int) -> list[pa.Table]:
    return [table.slice(start, rows) for start in range(0, len(table), rows)]


def _reconciled(known: Schema, reported: Schema) -> Schema:
    """What we defined, less the labels that others have removed since, plus the labels and properties they added."""
    gone = {(each.kind, each.name) for each in known.labels if reported.label(each.kind, each.name) is None}
    if known.labels and len(gone) == len(known.labels):
        return reported
    schema = replace(
        known,
        labels=tuple(each for each in known.labels if (each.kind, each.name) not in gone),
        indexes=tuple(each for each in known.indexes if (each.kind, each.label) not in gone),
    )
    for label in reported.labels:
        if ours := known.label(label.kind, label.name):
            added = [each for each in label.properties if each.name not in ours.types]
            label = replace(ours, properties=(*ours.properties, *added))
        schema = schema.with_label(label)
    # Property keys stay as we know them: a server may also list those that we made only for a label's sake.
    foreign = [each for each in reported.indexes if known.label(each.kind, each.label) is None]
    return replace(schema, indexes=(*schema.indexes, *foreign))
