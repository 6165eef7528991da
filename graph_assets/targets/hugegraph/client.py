"""Requests to one graph of a HugeGraph server, and what each kind of failure means."""

import re
import time
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, urlencode

import orjson
import urllib3
from urllib3 import exceptions

from graph_assets.errors import ConfigError, LoadError, Problem
from graph_assets.targets.hugegraph.trust import tls_context
from graph_assets.targets.remote import Refused, ServerUrl, Temporary
from graph_assets.web import basic_login

DEFAULT_SPACE = "DEFAULT"
_WEB_TOKEN = re.compile(r"eyJ[\w-]+\.[\w-]+\.[\w-]+")
# The server answers 400 for its own troubles too. Only these exceptions mean a bad request.
_BAD_REQUEST = re.compile("IllegalArgument|NumberFormat|LimitExceed|NotAllow|NotSupport|Existed|NoIndex|jackson|^$")
_LONGEST_MESSAGE = 400
_MOST_CONNECTIONS = 256  # That are kept open.


class Absent(LoadError):
    """What a request names is not on the server."""


class Client:
    def __init__(self, server: ServerUrl) -> None:
        self.server = server
        space, _, self.graph = server.path.rpartition("/")
        self._timeout = server.number("timeout", 60.0, least=0.001)
        self._headers = {"Content-Type": "application/json", "Accept": "application/json", "Accept-Encoding": "gzip"}
        self._pool = self._connections()
        self.version = self._version()
        self.has_spaces = self.version >= (1, 7)
        if space and not self.has_spaces:
            raise ConfigError(Problem(server.name, "graph spaces need HugeGraph 1.7 or later"))
        space = space or DEFAULT_SPACE
        spaces = f"/graphspaces/{quote(space, safe='')}" if self.has_spaces else ""
        self.graphs_path = f"{spaces}/graphs"
        self.graph_path = f"{self.graphs_path}/{quote(self.graph, safe='')}"
        self._traversal = f"__g_{space}-{self.graph}" if self.has_spaces else f"__g_{self.graph}"
        self._log_in()

    def flag(self, option: str, default: bool) -> bool:
        text = self.server.options.get(option, str(default)).lower()
        if text not in ("true", "false"):
            raise ConfigError(Problem("target", f"the option {option!r} must be true or false"))
        return text == "true"

    def send(
        self, method: str, path: str, body: Any = None, *, params: Mapping | None = None, timeout: float | None = None
    ) -> bytes:
        """The answer's body. A relative path starts at the graph. Raises Temporary, Refused, Absent or LoadError."""
        content = body if body is None or isinstance(body, bytes) else orjson.dumps(body)
        url = path if path.startswith("/") else f"{self.graph_path}/{path}"
        url += f"?{urlencode(params, quote_via=quote)}" if params else ""
        try:
            response = self._pool.urlopen(
                method, url, content, self._headers, retries=False, redirect=False, timeout=timeout or self._timeout
            )
        except exceptions.HTTPError as error:
            raise self._unreachable(error) from None
        if response.status >= 300:
            raise self._failure(response)
        return response.data

    def ask(self, method: str, path: str, body: Any = None, **settings: Any) -> Any:
        """`send`, with the answer parsed."""
        answer = self.send(method, path, body, **settings)
        try:
            return orjson.loads(answer) if answer else {}
        except orjson.JSONDecodeError:
            raise self.server.error(f"the answer to {method} {path.partition('?')[0]} is not JSON") from None

    def finish(self, method: str, path: str, body: Any = None, **settings: Any) -> None:
        """Make a request, and wait for any task that it starts."""
        task, pause = self.ask(method, path, body, **settings).get("task_id"), 0.01
        while task and (state := self.ask("GET", f"tasks/{task}"))["task_status"] != "success":
            if state["task_status"] in ("failed", "cancelled"):
                reason = str(state.get("task_result", ""))[:_LONGEST_MESSAGE]
                raise Refused(f"its task {state['task_status']}: {reason}")
            time.sleep(pause)
            pause = min(pause * 1.5, 2)

    def gremlin(self, script: str, bindings: Mapping[str, Any] | None = None) -> list[Any]:
        """For the little that REST cannot do. Users' text goes in `bindings`."""
        request = {"gremlin": script, "bindings": bindings or {}, "aliases": {"g": self._traversal}}
        return self.ask("POST", "/gremlin", request)["result"]["data"]

    def close(self) -> None:
        self._pool.close()

    def _connections(self) -> urllib3.HTTPConnectionPool:
        host, port, options = self.server.host, self.server.port, self.server.options
        if not self.server.scheme.endswith("https"):
            return urllib3.HTTPConnectionPool(host, port, maxsize=_MOST_CONNECTIONS)
        verify_host = self.flag("verify_host", True)
        context = tls_context(options.get("trust_store"), options.get("trust_store_password"), verify_host=verify_host)
        return urllib3.HTTPSConnectionPool(
            host, port, maxsize=_MOST_CONNECTIONS, ssl_context=context, assert_hostname=None if verify_host else False
        )

    def _version(self) -> tuple[int, ...]:
        try:
            return tuple(map(int, re.findall(r"\d+", self.ask("GET", "/versions")["versions"]["core"])[:2]))
        except (Absent, Refused, KeyError, TypeError):
            raise self.server.error("this is not the REST port of a HugeGraph server") from None

    def _log_in(self) -> None:
        token, password = self.server.options.get("token", ""), self.server.password
        # Up to 1.5 the original's --token is a password, though the server also takes the tokens that it issues.
        if token and (self.has_spaces or _WEB_TOKEN.fullmatch(token)):
            if not (token.isascii() and token.isprintable()):
                raise ConfigError(Problem("target", "the token holds characters that no token has"))
            self._headers["Authorization"] = f"Bearer {token.strip()}"
        elif password or token:
            self._headers["Authorization"] = basic_login(self.server.user or self.graph, password or token)

    def _unreachable(self, error: exceptions.HTTPError) -> Exception:
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            fix = "add verify_host=false to the URL" if "mismatch" in str(error) else "give a trust store that has it"
            return self.server.error(f"the server's certificate is not accepted ({error}); to accept it, {fix}")
        if isinstance(error, exceptions.ConnectTimeoutError | exceptions.SSLError):  # Refused connections too.
            return Temporary(f"cannot connect: {error.__cause__ or error}")
        if isinstance(error, exceptions.TimeoutError):
            return Temporary("no answer in time", overloaded=True)
        return Temporary(f"the connection broke: {error.args[-1]}")

    def _failure(self, response: urllib3.BaseHTTPResponse) -> Exception:
        try:
            answer = dict(orjson.loads(response.data))
        except (ValueError, TypeError):
            answer = {}
        status = response.status
        message = self.server.redact(str(answer.get("message") or f"HTTP {status} {response.reason}"))
        message = message[:_LONGEST_MESSAGE]
        if status == 401:
            given = "Authorization" in self._headers
            return self.server.error("the user, password or token is wrong" if given else "the server wants a login")
        if status == 404:
            return Absent(*self.server.error(message).args)
        if status in (429, 503) or message.startswith("The rest server is too busy"):
            return Temporary(message, overloaded=True)
        if status in (400, 413) and _BAD_REQUEST.search(str(answer.get("exception", ""))):
            return Refused(message)
        return Temporary(message) if status in (400, 408) or status >= 500 else self.server.error(message)
