"""Calls to the leader of a graphset.

These go straight to the SDK's generated stubs. Its `Connection` turns every fault into the same status, leaves the
element type out of an edge's list properties, rounds floats, and fails on a server that has one graphset.
"""

import hashlib
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import grpc
from ultipa.proto import ultipa_pb2 as pb
from ultipa.proto import ultipa_pb2_grpc as services

from graph_assets.errors import ConfigError, Problem
from graph_assets.targets.remote import Refused, ServerUrl, Temporary

GLOBAL = "global"  # The name under which a cluster keeps the list of graphsets.

_NO_LEADER = (pb.RAFT_REDIRECT, pb.RAFT_LEADER_NOT_YET_ELECTED, pb.RAFT_NO_AVAILABLE_FOLLOWERS)
_BAD_ROWS = (pb.FAILED, pb.PARAM_ERROR)
_LEADER_SECONDS = 5.0
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r", "\t": "\\t"})


def literal(text: str) -> str:
    """A UQL string."""
    return f'"{text.translate(_ESCAPES)}"'


def quoted(name: str) -> str:
    """A UQL name. A backquote has no escape, so `Catalog.problems` refuses it beforehand."""
    if "`" in name:
        raise ConfigError(Problem("target", f"an Ultipa name cannot hold a backquote, as {name!r} does"))
    return f"`{name}`"


class Client:
    """Raises Temporary, Refused or LoadError."""

    def __init__(self, server: ServerUrl, graphset: str) -> None:
        if not (server.user and server.password and server.user.isascii() and server.user.isprintable()):
            fix = "Write the target as ultipa://user:password@host:port/graphset."
            raise ConfigError(Problem("target", "an Ultipa server needs a user, in ASCII, and a password", fix))
        self.graphset = graphset
        self._server = server
        self._timeout = server.number("timeout", 600.0, least=1)
        self._certificate = _read(server.options.get("ca_file"))
        digest = hashlib.md5(server.password.encode(), usedforsecurity=False).hexdigest().upper()
        self._login = (("user", server.user), ("password", digest), ("tz", "UTC"))
        self._channels: dict[str, grpc.Channel] = {}
        self._leaders: dict[str, grpc.Channel] = {}
        self._lock = threading.Lock()
        self._leader(GLOBAL)

    def stream(self, uql: str, *, graph: str | None = None, control: bool = False) -> Iterator[Any]:
        """The parts of a statement's reply. The control service answers those about the server itself."""
        graph = graph or self.graphset
        channel = self._leader(graph)
        call = services.UltipaControlsStub(channel).UqlEx if control else services.UltipaRpcsStub(channel).Uql
        with self._faults(graph):
            # No deadline of ours, for a scan lasts as long as its reader likes. The server applies the timeout.
            replies = call(pb.UqlRequest(uql=uql, timeout=int(self._timeout)), metadata=self._metadata(graph))
            try:
                for reply in replies:
                    self._check(reply.status, graph)
                    yield reply
            finally:
                replies.cancel()

    def run(self, uql: str, *, graph: str | None = None, control: bool = False) -> list[Any]:
        return list(self.stream(uql, graph=graph, control=control))

    def insert(self, request: Any) -> dict[int, int]:
        """The server's code for each row that it remarks on."""
        stub = services.UltipaRpcsStub(self._leader(self.graphset))
        call = stub.InsertNodes if isinstance(request, pb.InsertNodesRequest) else stub.InsertEdges
        with self._faults(self.graphset, rows=True):
            reply = call(request, metadata=self._metadata(self.graphset), timeout=self._timeout)
        if reply.status.error_code in _BAD_ROWS:
            raise Refused(reply.status.msg)
        self._check(reply.status, self.graphset)
        return dict(zip(reply.ignore_indexes, reply.ignore_error_code, strict=True))

    def close(self) -> None:
        for channel in self._channels.values():
            channel.close()

    def _metadata(self, graph: str) -> tuple[tuple[str, str], ...]:
        return (*self._login, ("graph_name", graph))

    def _check(self, status: Any, graph: str) -> None:
        if status.error_code in _NO_LEADER:
            self._leaders.pop(graph, None)
            raise Temporary(f"the leader is changing: {status.msg}")
        if status.error_code != pb.SUCCESS:
            raise self._server.error(status.msg or f"the server answered with the code {status.error_code}")

    @contextmanager
    def _faults(self, graph: str, *, rows: bool = False) -> Iterator[None]:
        try:
            yield
        except grpc.RpcError as error:
            code, details = error.code(), error.details() or error.code().name
            if code in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED):
                self._leaders.pop(graph, None)
                raise Temporary(details, overloaded=code is grpc.StatusCode.DEADLINE_EXCEEDED) from None
            if code is grpc.StatusCode.RESOURCE_EXHAUSTED and rows:
                raise Refused(details) from None
            if code is grpc.StatusCode.UNIMPLEMENTED:
                details = f"this is no Ultipa server of version 4 ({details})"
            raise self._server.error(details) from None

    def _leader(self, graph: str) -> grpc.Channel:
        with self._lock:
            if (leader := self._leaders.get(graph)) is None:
                leader = self._leaders[graph] = self._find_leader(graph)
            return leader

    def _find_leader(self, graph: str) -> grpc.Channel:
        hosts = [f"{host}:{port}" for host, port in self._server.hosts]
        fault = "no server is the leader"
        for host in hosts:  # Grows by the hosts that we are sent on to.
            channel = self._channel(host)
            try:
                with self._faults(graph):
                    ask = services.UltipaControlsStub(channel).GetLeader
                    status = ask(pb.GetLeaderRequest(), metadata=self._metadata(graph), timeout=_LEADER_SECONDS).status
                if status.error_code != pb.NOT_RAFT_MODE:
                    if status.cluster_info.redirect not in ("", *hosts):
                        hosts.append(status.cluster_info.redirect)
                    self._check(status, graph)
                return channel
            except Temporary as error:
                fault = str(error)
        raise Temporary(f"cannot be reached: {fault}")

    def _channel(self, host: str) -> grpc.Channel:
        if host not in self._channels:
            options: list[tuple[str, Any]] = [
                ("grpc.max_receive_message_length", -1),
                ("grpc.max_reconnect_backoff_ms", 1000),
                ("grpc.keepalive_time_ms", 300_000),  # Ends a stream from a server that has vanished.
            ]
            if self._certificate:  # Ultipa's own certificates are all made out to this name.
                options += [("grpc.ssl_target_name_override", "ultipa"), ("grpc.default_authority", "ultipa")]
            if self._certificate or self._server.scheme.endswith("+tls"):
                credentials = grpc.ssl_channel_credentials(self._certificate)
                self._channels[host] = grpc.secure_channel(f"dns:///{host}", credentials, options)
            else:
                self._channels[host] = grpc.insecure_channel(f"dns:///{host}", options)
        return self._channels[host]


def _read(certificate: str | None) -> bytes | None:
    try:
        return Path(certificate).expanduser().read_bytes() if certificate else None
    except OSError as error:
        raise ConfigError(Problem(str(certificate), f"the certificate cannot be read: {error.strerror}")) from error
