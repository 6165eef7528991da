"""The embedded graph: a folder that holds one DuckDB database."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import duckdb

from graph_assets.errors import ConfigError, LoadError, Problem
from graph_assets.plan.plan import Address
from graph_assets.targets.base import Target
from graph_assets.targets.embedded.database import Database
from graph_assets.targets.embedded.graph import CACHE, EmbeddedGraph


class EmbeddedTarget(Target):
    def __init__(self, address: Address) -> None:
        self._folder = Path(address.url).expanduser().absolute()
        self._keeper: ExitStack | None = None  # Within `kept_open`.
        self._kept: EmbeddedGraph | None = None

    @property
    def name(self) -> str:
        return str(self._folder)

    @property
    def folder(self) -> Path:
        return self._folder

    @property
    def cache(self) -> Path:
        """A folder for what readers derive from the graph. Any writer deletes it first."""
        return self._folder / CACHE

    @contextmanager
    def open(self, *, create: bool = True) -> Iterator[EmbeddedGraph]:
        """Without `create` it is a reader, until it first takes the lock or writes."""
        if self._keeper and create and not self._kept:
            self._kept = self._keeper.enter_context(self._opened(create))
        if not self._kept:
            with self._opened(create) as graph:
                yield graph
            return
        with self._naming_faults():
            yield self._kept
            self._kept.forget_indexes()

    @contextmanager
    def kept_open(self) -> Iterator[None]:
        try:
            with ExitStack() as self._keeper:
                yield
        finally:
            self._keeper = self._kept = None

    @contextmanager
    def reader(self, sql: str) -> Iterator[duckdb.DuckDBPyConnection]:
        """A read-only connection to run this SQL on, where each label is a view."""
        with self._database(create=False) as database:
            EmbeddedGraph(database).compact_for(sql)
            connection = database.read_only()
            connection.execute("SET TimeZone = 'UTC'; SET search_path = 'vertex,edge'")
            yield connection

    @contextmanager
    def _opened(self, create: bool) -> Iterator[EmbeddedGraph]:
        with self._database(create) as database:
            graph = EmbeddedGraph(database)
            yield graph
            if database.is_writing:
                graph.compact()

    @contextmanager
    def _database(self, create: bool) -> Iterator[Database]:
        if self._folder.is_file():
            raise ConfigError(Problem("target", f"{self._folder} is a file, but an embedded graph is a folder"))
        try:
            database = Database(self._folder, create=create)
        except OSError as error:
            raise LoadError(f"the graph at {self._folder} cannot be opened: {error.strerror}") from error
        with self._naming_faults(), closing(database):
            yield database

    @contextmanager
    def _naming_faults(self) -> Iterator[None]:
        try:
            yield
        except duckdb.Error as error:
            raise LoadError(f"the graph at {self._folder} failed: {str(error).splitlines()[0]}") from error
