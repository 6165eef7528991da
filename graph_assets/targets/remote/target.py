"""Targets on a server."""

import hashlib
import re
import weakref
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from graph_assets.environment import home
from graph_assets.errors import ConfigError, LoadError, Problem, did_you_mean
from graph_assets.plan.plan import Address
from graph_assets.tables.answer import Answer
from graph_assets.targets.base import Target
from graph_assets.targets.remote.graph import StoreGraph
from graph_assets.targets.remote.sender import Refused, Sender, Temporary
from graph_assets.targets.remote.state import State
from graph_assets.targets.remote.store import Store
from graph_assets.targets.remote.url import ServerUrl

_COMMON_OPTIONS = ("user", "username", "password", "state", "timeout", "batch", *Sender.OPTIONS)


class RemoteTarget(Target):
    schemes: ClassVar[tuple[str, ...]]
    default_port: ClassVar[int]
    options: ClassVar[tuple[str, ...]] = ()  # Those that its URL takes, beside the common ones.
    several_hosts: ClassVar[bool] = False  # Its URL may list them, with commas.

    def __init__(self, address: Address) -> None:
        self.server = ServerUrl.parse(address, port=self.default_port, known=(*_COMMON_OPTIONS, *self.options))
        if (scheme := self.server.scheme) not in self.schemes:
            raise ConfigError(Problem("target", f"{scheme!r} is no known scheme", did_you_mean(scheme, self.schemes)))
        if len(self.server.hosts) > 1 and not self.several_hosts:
            raise ConfigError(Problem("target", f"a {scheme} URL names one host"))

    @property
    def name(self) -> str:
        return self.server.name

    @property
    def folder(self) -> Path:
        if given := self.server.options.get("state"):
            return Path(given).expanduser().absolute()
        place = self.name.partition("://")[2]  # Turning on TLS does not make it another graph.
        readable = re.sub(r"[^\w.]+", "-", place)[:80]
        return home() / "servers" / f"{readable}-{hashlib.sha256(place.encode()).hexdigest()[:8]}"


class CypherTarget(RemoteTarget):
    """A server that answers users' Cypher."""

    @abstractmethod
    def ask(self, text: str, parameters: Mapping[str, Any]) -> AbstractContextManager[Answer]:
        """Run a query that cannot write. A mistake in it is a ConfigError."""


class StoreTarget(RemoteTarget):
    """A server without transactions."""

    @abstractmethod
    def connect(self) -> Store:
        """Reach the server and log in, but create nothing. This is never retried, so a mistake shows at once."""

    @cached_property
    def _store(self) -> Store:
        try:
            store = self.connect()
        except Temporary as fault:
            raise self.server.error(str(fault)) from None
        weakref.finalize(self, store.close)
        return store

    @cached_property
    def _state(self) -> State:
        return State(self.folder)

    @contextmanager
    def open(self, *, create: bool = True) -> Iterator[StoreGraph]:
        try:
            yield StoreGraph(self.name, self._store, self._state)
        except (Refused, Temporary) as fault:
            raise self.server.error(str(fault)) from None
        except PermissionError as error:
            if not Path(error.filename or "").is_relative_to(self.folder):
                raise
            raise LoadError(f"the state of {self.name} cannot be kept in {self.folder}: {error.strerror}") from error
