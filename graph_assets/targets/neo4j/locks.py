"""Locks among our own writers. Each is Neo4j's write lock on a ledger node, so it ends with its transaction."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

import neo4j

from graph_assets.errors import LoadError
from graph_assets.plan.schema import Kind
from graph_assets.targets.base import Change
from graph_assets.targets.cypher.storage import ID, LEDGER
from graph_assets.targets.neo4j.catalog import LEDGER_CONSTRAINT
from graph_assets.targets.neo4j.connection import Connection
from graph_assets.targets.neo4j.dialect import quoted
from graph_assets.targets.remote import Temporary

_RUN_LOCK = "turn"
_LANES = [f"lane {number}" for number in range(4)]
_NAMED = f"(n:{quoted(LEDGER)} {{{ID}: name}})"
_EACH = f"UNWIND $names AS name MERGE {_NAMED} SET n.lock = true"
_FENCE = f"MATCH (n:{quoted(LEDGER)} {{{ID}: '{_LANES[0]}'}})"


class Locks:
    """The run lock, which one run holds for a whole step, and the lanes: striped locks that each write takes."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._ready = False
        self._depth = 0
        self._fences: list[str] = []  # The fencing token when we took the lock, and the one that we set.

    @property
    def is_held(self) -> bool:
        return self._depth > 0

    def prepare(self) -> None:
        """Create the lock nodes and their constraint, without which two writers could each lock a node of their own."""
        if not self._ready:
            names = [_RUN_LOCK, *_LANES]
            present = f"MATCH (n:{quoted(LEDGER)}) WHERE n.{ID} IN $names RETURN count(n)"
            if self._connection.rows(present, names=names) != [[len(names)]]:
                self._create_constraint()
                self._connection.rows(_EACH, names=names)
            self._ready = True

    def remove(self) -> None:
        """Wait for any writer, and delete the nodes."""
        self._connection.rows(f"UNWIND $names AS name MATCH {_NAMED} DELETE n", names=[_RUN_LOCK, *_LANES])
        self._ready = False

    @contextmanager
    def lock(self) -> Iterator[None]:
        """The run lock, which is reentrant. A transaction that does nothing else holds it, and is then rolled back."""
        holder = ExitStack()
        if not self.is_held:
            self.prepare()
            holder = self._connection.sender.call(self._acquire)
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1
            with suppress(Temporary, LoadError):  # A broken connection has let go already.
                holder.close()

    def enter(self, transaction: neo4j.Transaction, changes: Sequence[Change]) -> None:
        """Lock what keeps this write from a deadlock with others of ours.

        Puts of one vertex label lock their nodes in key order, so they may run side by side, each in one lane.
        Edges and deletes lock nodes in no order, so they take every lane. So do puts of others' labels, which may have
        no constraint to keep two writers from creating one node each.
        """
        data = [change for change in changes if not change.label.internal]
        orderly = len(data) <= 1 and all(each.label.kind is Kind.VERTEX and not each.deletes for each in data)
        orderly = orderly and not any(each.label.inferred for each in data)
        transaction.run(_EACH, names=[secrets.choice(_LANES)] if orderly and not self.is_held else _LANES).consume()
        if self.is_held:
            # The lock is lost unnoticed if its connection drops. The fencing token shows whether another run wrote.
            move = f"{_FENCE} WHERE coalesce(n.fence, '') IN $fences SET n.fence = $fences[-1] RETURN 1"
            if not transaction.run(move, fences=self._fences).values():
                raise self._connection.server.error("another run wrote while we were cut off. Run the load again.")

    def _create_constraint(self) -> None:
        rule = f"{LEDGER_CONSTRAINT} IF NOT EXISTS FOR (n:{quoted(LEDGER)}) REQUIRE n.{ID} IS UNIQUE"
        # If another writer was faster and holds the lock by now, waiting for good would stall us both.
        query = neo4j.Query(f"CREATE CONSTRAINT {rule}", timeout=20)
        try:
            with self._connection.faults(), self._connection.quiet_session() as session:
                session.run(query).consume()
        except (Temporary, LoadError):  # Of writers that start together all but one fail, which is worth no warning.
            self._connection.rows(query)

    def _acquire(self) -> ExitStack:
        with ExitStack() as stack:
            transaction = stack.enter_context(self._connection.transaction())
            transaction.run(_EACH, names=[_RUN_LOCK]).consume()
            [[fence]] = transaction.run(f"OPTIONAL {_FENCE} RETURN coalesce(n.fence, '')").values()
            self._fences = [fence, secrets.token_hex(8)]
            return stack.pop_all()
