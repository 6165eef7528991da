"""Neo4j 5.26 and later. The schema and the ledger are nodes of the database, written in the data's transaction."""

import weakref
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from graph_assets.errors import import_driver
from graph_assets.tables.answer import Answer
from graph_assets.targets.base import Graph
from graph_assets.targets.remote import CypherTarget, Temporary

if TYPE_CHECKING:
    import neo4j

    from graph_assets.targets.neo4j.connection import Connection


class Neo4jTarget(CypherTarget):
    schemes = tuple(f"{protocol}{tls}" for protocol in ("neo4j", "bolt") for tls in ("", "+s", "+ssc"))
    default_port = 7687
    options = (
        "database",
        "bearer_token",
        "kerberos_ticket",
        "ca_file",
        "connection_timeout",
        "max_transaction_retry_time",
    )

    @property
    def name(self) -> str:
        database = self.server.options.get("database")
        return replace(self.server, path=database).name if database else self.server.name

    @contextmanager
    def open(self, *, create: bool = True) -> Iterator[Graph]:
        connection = self._connection
        from graph_assets.targets.neo4j.graph import Neo4jGraph

        yield Neo4jGraph(connection)

    @contextmanager
    def session(self, **settings: Any) -> Iterator["neo4j.Session"]:
        """The driver's session, for users' own Cypher. Driver errors that leave the block become LoadErrors."""
        connection = self._connection
        try:
            with connection.faults(), connection.session(**settings) as session:
                yield session
        except Temporary as fault:
            raise self.server.error(str(fault)) from None

    @contextmanager
    def ask(self, text: str, parameters: Mapping[str, Any]) -> Iterator[Answer]:
        with self.session(default_access_mode="READ") as session:
            from graph_assets.targets.neo4j.answers import ask

            with ask(session, text, parameters) as answer:
                yield answer

    @cached_property
    def _connection(self) -> "Connection":
        import_driver("neo4j", "neo4j")
        from graph_assets.targets.neo4j.connection import Connection

        connection = Connection(self.server)
        weakref.finalize(self, connection.close)
        return connection
