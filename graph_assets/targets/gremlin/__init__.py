"""Servers that speak Gremlin over a WebSocket, such as TinkerPop's own."""

import weakref
from functools import cached_property
from typing import TYPE_CHECKING

from graph_assets.errors import import_driver
from graph_assets.targets.remote import Store, StoreTarget

if TYPE_CHECKING:
    from graph_assets.targets.gremlin.connection import Connection


class GremlinTarget(StoreTarget):
    schemes = ("gremlin", "gremlin+ws", "gremlin+wss")
    default_port = 8182
    options = ("source", "ids", "ca_file", "max_request", "connection_timeout")

    @property
    def name(self) -> str:
        source = self.server.options.get("source", "g")
        return self.server.name if source == "g" else f"{self.server.name}?source={source}"

    @cached_property
    def connection(self) -> "Connection":
        """For reading the server as it is, with no schema or ledger."""
        import_driver("gremlin_python", "gremlin")
        from graph_assets.targets.gremlin.connection import Connection

        connection = Connection(self.server)
        weakref.finalize(self, connection.close)
        return connection

    def connect(self) -> Store:
        connection = self.connection
        from graph_assets.targets.gremlin.store import GremlinStore

        return GremlinStore(connection, self.folder)
