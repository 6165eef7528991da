"""A server's URL, parsed into its hosts, login and options."""

import re
import ssl
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar
from urllib.parse import unquote

from graph_assets.errors import ConfigError, LoadError, Problem, did_you_mean
from graph_assets.plan.plan import Address
from graph_assets.redaction import is_secret, redact, secrets_in

_Number = TypeVar("_Number", int, float)

_HOST = r"([\w.-]+|\[[0-9a-fA-F:.]+\])(?::(\d{1,5}))?"
# Not urlsplit, which cuts a password at a "/", "?" or "#" and then quotes the pieces in its errors.
_URL = re.compile(
    r"(?P<scheme>[a-zA-Z][\w+.-]*)://(?:(?P<user>[^:]*?)(?::(?P<password>.*?))?@)??"
    rf"(?P<hosts>{_HOST}(?:,{_HOST})*)(?P<path>/[^?@]*)?(?:\?(?P<query>[\w-]+=.*)?)?"
)


@dataclass(frozen=True)
class ServerUrl:
    scheme: str  # In lower case, with any "+" part.
    hosts: tuple[tuple[str, int], ...]  # Each with its port. An IPv6 address keeps its brackets.
    path: str  # Decoded, with no slash at either end.
    options: Mapping[str, str] = field(repr=False)  # The query, "user" and "password", and the Address's own.

    @classmethod
    def parse(cls, address: Address, *, port: int, known: Collection[str] | None = None) -> "ServerUrl":
        """`port` is the default. With `known`, any other option in the URL is an error."""
        parts = _URL.fullmatch(address.url.strip())
        hosts = [
            (host.lower(), int(given or port)) for host, given in re.findall(_HOST, parts["hosts"] if parts else "")
        ]
        if parts is None or any(each > 65535 for _, each in hosts):
            fix = "Write it as scheme://user:password@host:port/name?option=value, where only the host is required."
            raise ConfigError(Problem("target", "the URL cannot be read", fix))
        pairs = (each.partition("=") for each in (parts["query"] or "").split("&") if each)
        query = {name: unquote(value) for name, _, value in pairs}
        if known is not None and (unknown := [name for name in query if name not in known]):
            # What follows a secret may be the rest of it, cut off at an unescaped "&".
            shown = "an option" if any(map(is_secret, query.keys() - unknown)) else f"the option {unknown[0]!r}"
            raise ConfigError(Problem("target", f"{shown} of the URL is unknown", did_you_mean(unknown[0], known)))
        login = {name: unquote(parts[name]) for name in ("user", "password") if parts[name]}
        return cls(
            parts["scheme"].lower(),
            tuple(hosts),
            unquote(parts["path"] or "").strip("/"),
            {**login, **query, **address.options},
        )

    @property
    def name(self) -> str:
        """The URL without login or options."""
        hosts = ",".join(f"{host}:{port}" for host, port in self.hosts)
        return f"{self.scheme}://{hosts}/{self.path}".rstrip("/")

    @property
    def host(self) -> str:
        return self.hosts[0][0]

    @property
    def port(self) -> int:
        return self.hosts[0][1]

    @property
    def user(self) -> str:
        return self.options.get("username") or self.options.get("user", "")

    @property
    def password(self) -> str:
        return self.options.get("password", "")

    def number(self, option: str, default: _Number, *, least: float = 0) -> _Number:
        """An option, read as a number of the default's type."""
        text = self.options.get(option)
        try:
            value = default if text is None else type(default)(text)
            if least <= value < float("inf"):
                return value
        except ValueError:
            pass
        kind = "a whole number" if isinstance(default, int) else "a number"
        raise ConfigError(Problem("target", f"the option {option!r} must be {kind} from {least}, not {text!r}"))

    def tls(self) -> ssl.SSLContext:
        """Trusts the certificates in the option `ca_file`, or else the system's."""
        path = self.options.get("ca_file")
        try:
            return ssl.create_default_context(cafile=Path(path).expanduser() if path else None)
        except OSError as error:
            raise ConfigError(Problem("target", f"the ca_file {path} cannot be read: {error.strerror}")) from None

    def redact(self, text: str) -> str:
        """A server's or a driver's words, without our secrets."""
        return redact(text, secrets_in(self.options))

    def error(self, message: str) -> LoadError:
        """Raise it `from None` where the cause may hold a secret."""
        return LoadError(f"{self.name}: {self.redact(message)}")
