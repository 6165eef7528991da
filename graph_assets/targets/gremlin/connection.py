"""Submits traversals as bytecode, so that no text is ever part of a script, and says what errors mean."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue
from typing import Any

from gremlin_python.driver.protocol import ConfigurationError, GremlinServerError
from gremlin_python.process.graph_traversal import GraphTraversal, GraphTraversalSource
from gremlin_python.process.traversal import TraversalStrategies
from gremlin_python.structure.graph import Graph
from gremlin_python.structure.io.graphbinaryV1 import GraphBinaryReader

from graph_assets.targets.gremlin.socket import Socket
from graph_assets.targets.remote import Refused, Sender, ServerUrl, Temporary

logging.getLogger("gremlinpython").setLevel(logging.CRITICAL)  # It logs each error whole, Java stack included.

_OVERLOADED = (429, 598)  # Too many requests; timed out.
_TEMPORARY = 596
_CLASHES = re.compile(r"already exists|ConcurrentModification|Conflict|Locking|Temporary|Throttling|Interrupted")
_ROW_FAULTS = re.compile(r"IllegalArgument|Violation|ClassCast|InvalidParameter|UnsupportedOperation")


class Connection:
    """Build traversals from `g`. Making a Connection reaches the server and logs in, with no retry."""

    def __init__(self, server: ServerUrl, reader: GraphBinaryReader | None = None) -> None:
        self.server = server
        self._reader = reader
        self.sender = Sender(server, concurrency=1)  # A plain TinkerGraph is not safe for more.
        self.g = GraphTraversalSource(Graph(), TraversalStrategies())
        self._idle: SimpleQueue[Socket] = SimpleQueue()
        try:
            self.run(self.g.inject(0))
        except Temporary as fault:
            raise server.error(str(fault)) from None

    def fetch(self, traversal: GraphTraversal) -> list[Any]:
        """The results, with retries."""
        return self.sender.call(lambda: self.run(traversal))

    def run(self, traversal: GraphTraversal, *, of_rows: bool = False) -> list[Any]:
        """The results of one attempt. Raises Temporary or LoadError, or with `of_rows` Refused."""
        return [result for page in self.pages(traversal, of_rows=of_rows) for result in page]

    def pages(self, traversal: GraphTraversal, *, of_rows: bool = False) -> Iterator[list[Any]]:
        """Like `run`, as the results arrive."""
        with self._faults(of_rows), self._socket() as socket:
            yield from socket.pages(traversal.bytecode)

    def close(self) -> None:
        with suppress(Empty):
            while True:
                self._idle.get_nowait().close()

    @contextmanager
    def _socket(self) -> Iterator[Socket]:
        """The driver never reopens a socket, so it is thrown away after any fault."""
        try:
            socket = self._idle.get_nowait()
        except Empty:
            socket = Socket(self.server, self._reader)
        try:
            yield socket
        except BaseException:
            socket.close()
            raise
        self._idle.put(socket)

    @contextmanager
    def _faults(self, of_rows: bool) -> Iterator[None]:
        try:
            yield
        except ConfigurationError:
            raise self.server.error("the server asks for a user and a password") from None
        except GremlinServerError as error:
            raise self._meaning(error, of_rows) from None

    def _meaning(self, error: GremlinServerError, of_rows: bool) -> Exception:
        code, message = error.status_code, error.status_message or f"status {error.status_code}"
        details = f"{error.status_attributes.get('exceptions')} {message}"
        if code == 401:
            return self.server.error(f"the login was refused: {message}")
        if "does not support user supplied identifiers" in message:
            return self.server.error(f"{message}. Add ids=property to the URL.")
        if "ReadOnlyViolation" in details:  # Neptune has failed over, and each open socket leads to the old writer.
            self.close()
            return Temporary(message)
        if of_rows and "SchemaViolation" in details:  # JanusGraph's, which may say "already exists" of a unique value.
            return Refused(message)
        if code in (*_OVERLOADED, _TEMPORARY) or _CLASHES.search(details) or "Server disconnected" in message:
            return Temporary(message, overloaded=code in _OVERLOADED)
        if of_rows and _ROW_FAULTS.search(details):
            return Refused(message)
        return self.server.error(message)
