"""Queries over Redis's protocol, and what their errors mean."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from graph_assets.errors import ConfigError, Problem
from graph_assets.tables.answer import Answer
from graph_assets.targets.falkordb.protocol import Decoder, literal, name, plain_literal
from graph_assets.targets.remote import Refused, Sender, ServerUrl, Temporary

_log = logging.getLogger(__name__)
_ABSENT = "Invalid graph operation on empty key"
_BUSY = ("Max pending queries exceeded", "Query timed out", "BUSY")
_ROW_FAULTS = ("constraint violation", "Query's mem consumption exceeded")


class Connection:
    """Making one reaches the server and logs in, with no retry."""

    def __init__(self, server: ServerUrl) -> None:
        self.server = server
        # The server runs one write at a time, but parses the next meanwhile.
        self.sender = Sender(server, concurrency=2)
        self._graph, timeout = server.path, server.number("timeout", 300.0, least=0.001)
        tls: dict[str, Any] = {}
        if (ca_file := server.options.get("ca_file")) or server.scheme.endswith("+tls"):
            server.tls()  # It names a file that cannot be read.
            tls = {"ssl": True, "ssl_ca_certs": ca_file and str(Path(ca_file).expanduser()), "ssl_check_hostname": True}
        self._client = redis.Redis(
            server.host.strip("[]"),
            server.port,
            username=server.user or None,
            password=server.password or None,
            protocol=2,
            retry=Retry(NoBackoff(), 0),
            socket_connect_timeout=server.number("connection_timeout", 10.0, least=0.001),
            socket_timeout=timeout,
            **tls,
        )
        self._settings: dict[bytes, Any] = {}
        with self._faults():
            try:
                self._settings = dict(self._client.execute_command("GRAPH.CONFIG", "GET", "*"))
            except redis.ResponseError as error:
                if "unknown command" in str(error):
                    raise server.error("this is a Redis server without the FalkorDB module") from None
        # A server's default may be as short as a second.
        self._options = ("--compact", "TIMEOUT", int(min(timeout * 1000, self._settings.get(b"TIMEOUT_MAX") or 1e18)))

    def read(self, query: str, **parameters: Any) -> list[list[Any]]:
        """An absent graph has no rows, and stays absent. Collect many rows into one: a server may cap their number."""
        with self._faults():
            try:
                return self._run("GRAPH.RO_QUERY", query, parameters)
            except redis.ResponseError as error:
                if _ABSENT not in str(error):
                    raise
        return []

    def write(self, query: str, **parameters: Any) -> list[list[Any]]:
        with self._faults():
            return self._run("GRAPH.QUERY", query, parameters)

    def delete_graph(self) -> None:
        with self._faults():
            if self._client.exists(self._graph):
                self._client.execute_command("GRAPH.DELETE", self._graph)

    def names(self, procedure: str) -> list[str]:
        """What db.labels, db.relationshipTypes or db.propertyKeys lists."""
        column = procedure.removeprefix("db.").removesuffix("s")
        return [
            each for [names] in self.read(f"CALL {procedure}() YIELD {column} AS x RETURN collect(x)") for each in names
        ]

    def ask(self, text: str, parameters: Mapping[str, Any]) -> Answer:
        """A user's query."""
        try:
            given = b" ".join(b"%s=%s" % (name(each), literal(value)) for each, value in parameters.items())
        except ValueError as error:
            raise ConfigError(Problem("query", str(error))) from None
        with self._faults():
            try:
                query = (b"CYPHER %s " % given if given else b"") + text.encode()
                reply = self._client.execute_command("GRAPH.RO_QUERY", self._graph, query, *self._options)
            except redis.ResponseError as error:
                if _ABSENT in str(error):
                    raise self.server.error("there is no such graph") from None
                if type(error) is not redis.ResponseError or any(each in str(error) for each in _BUSY):
                    raise
                raise ConfigError(Problem("query", self.server.redact(str(error)))) from None
        header, rows = reply[:2] if len(reply) > 1 else ([], [])
        if rows and len(rows) == self._settings.get(b"RESULTSET_SIZE"):
            _log.warning("the server gives at most %d rows (RESULTSET_SIZE), so there may be more", len(rows))
        decoder = Decoder(cache(self.names))
        return Answer([each.decode() for _, each in header], ([decoder.value(*cell) for cell in row] for row in rows))

    def close(self) -> None:
        with suppress(redis.RedisError):
            self._client.close()

    def _run(self, command: str, query: str, parameters: Mapping[str, Any]) -> list[list[Any]]:
        try:
            given = b"".join(b"%s=%s " % (each.encode(), plain_literal(value)) for each, value in parameters.items())
        except ValueError as error:
            raise Refused(str(error)) from None
        text = (b"CYPHER " + given if given else b"") + query.encode()
        reply, decoder = self._client.execute_command(command, self._graph, text, *self._options), Decoder(self.names)
        return [[decoder.value(*cell) for cell in row] for row in reply[1]] if len(reply) > 1 else []

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except redis.AuthenticationError:
            raise self.server.error("the login was refused; check the user and the password") from None
        except (redis.ConnectionError, redis.TimeoutError) as error:
            raise Temporary(f"the connection failed: {error}") from None
        except redis.RedisError as error:
            if any(each in str(error) for each in _BUSY):
                raise Temporary(str(error), overloaded=True) from None
            if any(each in str(error) for each in _ROW_FAULTS):
                raise Refused(str(error)) from None
            raise self.server.error(str(error)) from None
