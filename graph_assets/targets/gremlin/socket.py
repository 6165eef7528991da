"""One WebSocket of gremlinpython, with the limits that the driver lacks."""

import asyncio
import threading
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import aiohttp
from gremlin_python.driver.aiohttp.transport import AiohttpTransport
from gremlin_python.driver.client import Client
from gremlin_python.driver.serializer import GraphBinarySerializersV1
from gremlin_python.process.traversal import Bytecode
from gremlin_python.statics import long
from gremlin_python.structure.io.graphbinaryV1 import DataType, GraphBinaryReader, LongIO

from graph_assets.targets.gremlin.janusgraph import CustomType
from graph_assets.targets.remote import Refused, ServerUrl, Temporary

_BROKEN = (OSError, RuntimeError, aiohttp.ClientError)  # The driver reports a closed socket as a RuntimeError.
_LARGEST_REQUEST, _LARGEST_FOR_ALL = 10 * 1024 * 1024, 64 * 1024  # Gremlin Server 3.7.4's default; Alibaba GDB's.


class Socket:
    def __init__(self, server: ServerUrl, reader: GraphBinaryReader | None) -> None:
        self._timeout = server.number("timeout", 120.0, least=0.001)
        self._serializer = _Serializer(server.number("max_request", _LARGEST_REQUEST, least=1000), reader)
        patience = server.number("connection_timeout", 10.0, least=0.001)
        tls = {"ssl": server.tls()} if server.scheme.endswith("+wss") or "ca_file" in server.options else {}
        # We wait longer than the server, whose own limit leaves nothing running.
        limits = {"read_timeout": self._timeout + 10, "write_timeout": self._timeout, "max_content_length": 0}
        self._transport = _Transport(patience, **limits, **tls)
        self._client = Client(
            f"{'wss' if tls else 'ws'}://{server.host}:{server.port}/{server.path or 'gremlin'}",
            server.options.get("source", "g"),
            transport_factory=lambda: self._transport,
            pool_size=1,
            message_serializer=self._serializer,
            username=server.user,
            password=server.password,
        )

    def pages(self, bytecode: Bytecode) -> Iterator[list[Any]]:
        options = {"evaluationTimeout": int(self._timeout * 1000), "batchSize": 1000}
        try:
            results = self._client.submit(bytecode, request_options=options)
            results.done.add_done_callback(lambda _: results.stream.put(None))  # Its own iterator spins while it waits.
            for page in iter(results.stream.get, None):
                yield [each.object for each in page for _ in range(each.bulk)]
            results.done.result()
        except _BROKEN as error:
            message = f"the connection failed: {str(error) or 'no answer in time'}"
            if (size := self._serializer.size) > _LARGEST_FOR_ALL:  # A server hangs up on a request that is too large.
                message += f" (if the server takes no request of {size} bytes, give its limit as max_request)"
            raise Temporary(message, overloaded=isinstance(error, TimeoutError)) from None

    def close(self) -> None:
        try:
            asyncio.get_running_loop()
        except RuntimeError:
            self._close()
        else:  # The garbage collector called us from inside another socket's loop, where ours cannot run.
            threading.Thread(target=self._close).start()

    def _close(self) -> None:
        with suppress(*_BROKEN):
            self._client.close()
            self._transport.close()  # The client forgets one that failed to connect.


class _Long:
    """The driver would read a plain int, and send a small one back as an Integer, which is another id."""

    @staticmethod
    def objectify(*arguments: Any) -> long | None:
        value = LongIO.objectify(*arguments)
        return None if value is None else long(value)


class _Serializer(GraphBinarySerializersV1):
    def __init__(self, limit: int, reader: GraphBinaryReader | None) -> None:
        super().__init__(reader=reader or GraphBinaryReader({DataType.long: _Long, DataType.custom: CustomType}))
        self._limit = limit
        self.size = 0  # Of the last request.

    def serialize_message(self, request_id: str, request_message: Any) -> bytes:
        message = super().serialize_message(request_id, request_message)
        self.size = len(message)
        if self.size > self._limit:
            raise Refused(f"the request needs {self.size} bytes, and max_request is {self._limit}")
        return message


class _Transport(AiohttpTransport):
    """Left alone, it would wait five minutes for a port that speaks no WebSocket."""

    def __init__(self, patience: float, **settings: Any) -> None:
        super().__init__(**settings)
        self._patience = patience

    def connect(self, url: str, headers: Any = None) -> None:
        alarm = self._loop.call_later(self._patience, lambda: [task.cancel() for task in asyncio.all_tasks()])
        try:
            super().connect(url, headers)
        except asyncio.CancelledError:
            raise TimeoutError from None
        except Exception as error:
            if type(error) is not Exception:  # The driver raises a bare Exception for an HTTP 403.
                raise
            raise ConnectionError(str(error)) from None
        finally:
            alarm.cancel()
