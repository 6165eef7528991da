"""The embedded graph: a folder that holds one DuckDB database, open in one process at a time."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import duckdb
import filelock

from graph_assets.errors import ConfigError, LoadError, Problem
from graph_assets.plan.plan import Address
from graph_assets.targets.base import Target
from graph_assets.targets.embedded.blobs import BlobFiles
from graph_assets.targets.embedded.graph import EmbeddedGraph

_log = logging.getLogger(__name__)
_SETTINGS: dict = {
    "autoinstall_known_extensions": False,
    "storage_compatibility_version": "v1.4.0",  # So that upgrading DuckDB does not change the files.
    "memory_limit": "500MB",  # Beyond it DuckDB spills to the graph's folder.
}
# Choosing among these takes half of a load's time. DuckDB ignores this setting when it is given on connecting.
_QUICK_WRITES = "SET disabled_compression_methods = 'alp,alprd,dict_fsst,dictionary,fsst,rle,zstd'"


class EmbeddedTarget(Target):
    def __init__(self, address: Address) -> None:
        self._folder = Path(address.url).expanduser().absolute()
        self._file = self._folder / "graph.duckdb"
        self._blobs = BlobFiles(self._folder / "segments")

    @property
    def name(self) -> str:
        return str(self._folder)

    @property
    def folder(self) -> Path:
        return self._folder

    @contextmanager
    def open(self, *, create: bool = True) -> Iterator[EmbeddedGraph]:
        with self._turn(create) as database, duckdb.connect(database, config=_SETTINGS) as connection:
            connection.execute(_QUICK_WRITES)
            graph = EmbeddedGraph(connection, self._blobs)
            yield graph
            graph.compact()

    @property
    def cache(self) -> Path:
        """A folder for what readers derive from the graph. Any writer deletes it first."""
        return self._folder / "cache"

    @contextmanager
    def reader(self) -> Iterator[duckdb.DuckDBPyConnection]:
        """A read-only connection on which each label is a view."""
        with self._turn(create=False) as database:
            with duckdb.connect(database, config=_SETTINGS) as connection:
                EmbeddedGraph(connection, self._blobs).compact()  # A killed load may have left replaced rows behind.
            with duckdb.connect(database, read_only=self._file.exists(), config=_SETTINGS) as connection:
                connection.execute("SET TimeZone = 'UTC'")
                if self._file.exists():
                    connection.execute("SET search_path = 'vertex,edge'")
                yield connection

    @contextmanager
    def _turn(self, create: bool) -> Iterator[str]:
        """Hold the lock, and give the database to connect to."""
        if self._folder.is_file():
            raise ConfigError(Problem("target", f"{self._folder} is a file, but an embedded graph is a folder"))
        with ExitStack() as stack:
            try:
                if create or self._file.exists():
                    self._folder.mkdir(parents=True, exist_ok=True)
                    stack.enter_context(self._acquire())
            except OSError as error:
                raise LoadError(f"the graph at {self._folder} cannot be opened: {error.strerror}") from error
            try:
                if create and not self._file.exists():
                    self._create()
                yield str(self._file) if self._file.exists() else ":memory:"
            except duckdb.Error as error:
                raise LoadError(f"the graph at {self._folder} failed: {str(error).splitlines()[0]}") from error

    def _acquire(self) -> filelock.AcquireReturnProxy:
        # A side file: opening the database file itself would drop DuckDB's own lock.
        lock = filelock.FileLock(self._folder / "lock", thread_local=False)
        try:
            return lock.acquire(blocking=False)
        except filelock.Timeout:
            _log.warning("waiting for another process that is using %s", self._folder)
            return lock.acquire()

    def _create(self) -> None:
        # DuckDB refuses a file whose header a crash cut short, so the name appears only once the file is whole.
        draft = self._folder / "new.duckdb"
        draft.unlink(missing_ok=True)
        duckdb.connect(draft, config=_SETTINGS).close()
        draft.rename(self._file)
