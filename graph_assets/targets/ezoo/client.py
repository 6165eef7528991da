"""One Thrift connection, made again after a fault."""

import importlib
import importlib.util
import logging
import sys
import threading
from pathlib import Path
from types import ModuleType
from typing import Any

from graph_assets.errors import ConfigError, Problem, import_driver
from graph_assets.targets.remote import ServerUrl, Temporary

logging.getLogger("thrift").addHandler(logging.NullHandler())  # It logs what it then raises.

_SERVICES = ("auth", "base", "data", "algorithm")
_NOT_THE_LEADER = 50  # On this status the SDK's own pool reconnects and tries again.
_CONNECT_MILLISECONDS = 10_000


def generated(module: str) -> ModuleType:
    """One of the SDK's generated modules, which import each other as top-level packages.

    The package `pyezoo` itself is never imported: that closes every logging handler of the process.
    """
    spec = importlib.util.find_spec("pyezoo") or import_driver("pyezoo", "ezoo").__spec__
    assert spec and spec.origin
    if (folder := str(Path(spec.origin).with_name("gen"))) not in sys.path:
        sys.path.append(folder)
    return importlib.import_module(module)


class Client:
    """Raises Temporary or LoadError."""

    def __init__(self, server: ServerUrl) -> None:
        self.graph = server.path or "ezoo"
        self.types = generated("ezoocommon.ttypes")
        self._server = server
        self._timeout = server.number("timeout", 600.0, least=1)
        self._hosts = list(server.hosts)
        self._transport: Any = None
        self._services: dict[str, Any] = {}
        self._lock = threading.RLock()
        self.ask("base", "hello")

    def ask(self, service: str, method: str, *arguments: Any) -> Any:
        """The reply, whatever its status."""
        from thrift.Thrift import TException
        from thrift.transport.TTransport import TTransportException

        with self._lock:
            try:
                if self._transport is None:
                    self._connect()
                reply = getattr(self._services[service], method)(*arguments)
            except (TTransportException, OSError, EOFError) as error:
                raise self._failing_over(str(error)) from None
            except self.types.ezoo_exception as error:
                raise self._server.error(f"{method}: {error.msg} (code {error.code})") from None
            except TException as error:
                self.close()
                raise self._server.error(f"{method}: {error}") from None
            except BaseException:
                self.close()  # Half a reply may be left in the stream.
                raise
            if reply.status == _NOT_THE_LEADER:
                raise self._failing_over(reply.message)
            return reply

    def call(self, method: str, *arguments: Any, service: str = "data") -> Any:
        """The successful reply to a call about the graph."""
        return self.checked(self.ask(service, method, self.graph, *arguments), method)

    def checked(self, reply: Any, what: str) -> Any:
        if reply.status:
            raise self._server.error(f"{what}: {reply.message} (status {reply.status})")
        return reply

    def close(self) -> None:
        if self._transport is not None:
            self._transport.close()
        self._transport = None

    def _failing_over(self, reason: str) -> Temporary:
        self.close()
        self._hosts.append(self._hosts.pop(0))
        return Temporary(reason)

    def _connect(self) -> None:
        from thrift.protocol.TBinaryProtocol import TBinaryProtocolAccelerated
        from thrift.protocol.TMultiplexedProtocol import TMultiplexedProtocol
        from thrift.transport.TTransport import TBufferedTransport

        self._transport = TBufferedTransport(self._open())
        protocol = TBinaryProtocolAccelerated(self._transport)
        for service in _SERVICES:
            name = f"ezooapi_{service}"
            self._services[service] = generated(f"{name}.{name}").Client(TMultiplexedProtocol(protocol, name))
        if self._server.user:
            self.checked(self._services["auth"].auth(self._server.user, self._server.password), "logging in")

    def _open(self) -> Any:
        """A socket to the first host that answers."""
        from thrift.transport.TTransport import TTransportException

        for left in reversed(range(len(self._hosts))):
            socket = self._socket(*self._hosts[0])
            socket.setTimeout(_CONNECT_MILLISECONDS)
            try:
                socket.open()
                break
            except TTransportException as error:
                if not left:
                    raise OSError(f"cannot be reached: {error.inner or error}") from None
                self._hosts.append(self._hosts.pop(0))
        socket.setTimeout(self._timeout * 1000)
        return socket

    def _socket(self, host: str, port: int) -> Any:
        from thrift.transport.TSocket import TSocket
        from thrift.transport.TSSLSocket import TSSLSocket

        host, options = host.strip("[]"), self._server.options
        if not self._server.scheme.endswith("+tls"):
            return TSocket(host, port, socket_keepalive=True)
        context = self._server.tls()
        try:
            if "certificate" in options:
                context.load_cert_chain(options["certificate"], options.get("key"))
        except OSError as error:
            raise ConfigError(Problem("target", f"the certificate or its key cannot be read: {error}")) from None
        name = options.get("server_name", host)
        return TSSLSocket(host, port, ssl_context=context, server_hostname=name, socket_keepalive=True)
