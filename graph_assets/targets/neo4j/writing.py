"""One write: all its changes, their rejects and the ledger in a single transaction."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import neo4j
import numpy as np
import pyarrow as pa

from graph_assets.tables.ledger import REJECTS
from graph_assets.targets.base import Change
from graph_assets.targets.neo4j.catalog import Catalog
from graph_assets.targets.neo4j.connection import Connection
from graph_assets.targets.neo4j.locks import Locks
from graph_assets.targets.neo4j.new_edges import NewEdgeFilter
from graph_assets.targets.neo4j.statements import apply
from graph_assets.targets.remote import Refusals, Refused


class Write:
    """A refused row aborts the transaction. It is then found in trial transactions, which roll back, and left out."""

    def __init__(
        self,
        connection: Connection,
        locks: Locks,
        new_edges: NewEdgeFilter,
        catalog: Catalog,
        changes: Sequence[Change],
    ) -> None:
        self._connection, self._locks, self._new_edges, self._catalog = connection, locks, new_edges, catalog
        self._changes = list(changes)
        self._refusals: list[Refusals] = [{} for _ in changes]
        self._current = 0  # The change being applied.
        self._first = True

    def run(self) -> pa.Table | None:
        self._locks.prepare()
        searched = set()
        while True:
            try:
                return self._connection.sender.call(self._commit)
            except Refused as refusal:
                index = self._current
                self._require_input_rows(index, str(refusal))
                if index in searched:
                    self._leave_out_first_clash(index)
                else:
                    searched.add(index)
                    self._leave_out_bad_rows(index)

    def _commit(self) -> pa.Table | None:
        # After a lost answer the transaction may have been committed, so only the first attempt may skip looking.
        first, self._first = self._first, False
        data = [change for change in self._changes if not change.label.internal]
        lone_edges = first and len(data) == 1 and data[0].label.by_endpoints and not (data[0].deletes or data[0].new)
        rejects = []
        with self._connection.transaction() as transaction:
            self._locks.enter(transaction, self._changes)
            for index, change in enumerate(self._changes):
                self._current = index
                if lone_edges and change is data[0]:
                    refusals = self._put_edges(transaction, index)
                else:
                    missing = self._apply(transaction, index, self._rows(index), new=change.new and first)
                    refusals = self._refusals[index] | missing
                if refusals:
                    self._require_input_rows(index, refusals[min(refusals)][1])
                    rejects.append(change.rejects(refusals))
            refused = pa.concat_tables(rejects) if rejects else None
            apply(transaction, self._catalog, Change(REJECTS, refused))
            transaction.commit()
        if lone_edges:
            self._new_edges.committed()
        return refused

    def _put_edges(self, transaction: neo4j.Transaction, index: int) -> Refusals:
        change = self._changes[index]
        new = self._new_edges.among(transaction, change.label, change.puts)
        missing = self._apply(transaction, index, np.flatnonzero(~new))
        self._new_edges.merged(transaction)
        not_created = self._apply(transaction, index, np.flatnonzero(new), new=True)
        self._new_edges.created(int(new.sum()) - len(not_created))
        return missing | not_created

    def _rows(self, index: int) -> np.ndarray:
        return np.delete(np.arange(len(self._changes[index].puts or ())), list(self._refusals[index]))

    def _apply(self, transaction: neo4j.Transaction, index: int, rows: np.ndarray, *, new: bool = False) -> Refusals:
        change = self._changes[index]
        puts = change.puts.take(rows) if change.puts and len(rows) < len(change.puts) else change.puts
        with self._connection.faults(of_rows=True):
            missing = apply(transaction, self._catalog, replace(change, puts=puts, new=new))
        return {int(rows[row]): refusal for row, refusal in missing.items()}

    def _trial(self, index: int, rows: np.ndarray) -> None:
        """Raises Refused if these rows fail after the changes before them."""
        with self._connection.transaction() as transaction:
            self._locks.enter(transaction, self._changes)
            for earlier in range(index):
                self._apply(transaction, earlier, self._rows(earlier))
            self._apply(transaction, index, rows)

    def _leave_out_bad_rows(self, index: int) -> None:
        """Those that fail on their own."""
        rows = self._rows(index)
        found = self._connection.sender.send(lambda part, _: self._trial(index, rows[part]), len(rows), len(rows) or 1)
        self._refusals[index] |= {int(rows[row]): refusal for row, refusal in found.items()}

    def _leave_out_first_clash(self, index: int) -> None:
        """The first row that fails after those before it, say by repeating a value that must be unique."""
        rows, refusals = self._rows(index), {}

        def fails(last: int) -> bool:
            try:
                self._connection.sender.call(partial(self._trial, index, rows[: last + 1]))
            except Refused as refusal:
                refusals[last] = (refusal.cause, str(refusal))
            return last in refusals

        last = bisect_left(range(len(rows)), True, key=fails)
        if last not in refusals:
            raise self._connection.server.error(f"a change to {self._changes[index].label} failed for no one row")
        self._refusals[index][int(rows[last])] = refusals[last]

    def _require_input_rows(self, index: int, reason: str) -> None:
        """Raise if the change has no input rows, so that a refusal cannot become a reject."""
        change = self._changes[index]
        if change.input_rows is None:
            raise self._connection.server.error(f"an element of {change.label} was refused: {reason}")
