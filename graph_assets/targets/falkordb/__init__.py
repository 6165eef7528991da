"""FalkorDB. It lives in memory, so only the schema is kept in it, and the ledger in the state folder."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Any

from graph_assets.errors import ConfigError, Problem, import_driver
from graph_assets.plan.plan import Address
from graph_assets.tables.answer import Answer
from graph_assets.targets.remote import CypherTarget, Store, StoreTarget, Temporary

if TYPE_CHECKING:
    from graph_assets.targets.falkordb.connection import Connection


class FalkorDBTarget(StoreTarget, CypherTarget):
    schemes = ("falkordb", "falkordb+tls")
    default_port = 6379
    options = ("ca_file", "connection_timeout")

    def __init__(self, address: Address) -> None:
        super().__init__(address)
        if not self.server.path:
            raise ConfigError(Problem("target", "the URL names no graph", "Write it as falkordb://host:6379/graph."))

    def connect(self) -> Store:
        connection = self._connect()
        from graph_assets.targets.falkordb.store import FalkorStore

        return FalkorStore(connection)

    @contextmanager
    def ask(self, text: str, parameters: Mapping[str, Any]) -> Iterator[Answer]:
        try:
            with closing(self._connect()) as connection:
                yield connection.ask(text, parameters)
        except Temporary as fault:
            raise self.server.error(str(fault)) from None

    def _connect(self) -> "Connection":
        import_driver("redis", "falkordb")
        from graph_assets.targets.falkordb.connection import Connection

        return Connection(self.server)
