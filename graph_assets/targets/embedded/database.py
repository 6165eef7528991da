"""A DuckDB file that several processes use in turn, for DuckDB itself admits only one.

A reader keeps the file until it is done, so it sees one commit. A writer keeps other writers out until it is done, but
closes the file for a waiting reader whenever it is between two calls. That is called lending here.

Each lock is a side file, for opening the database file itself would drop DuckDB's own lock.
"""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb
import filelock

_log = logging.getLogger(__name__)
# Beyond it DuckDB spills to the graph's folder. The smaller is for large values, which take much memory outside it,
# and for long scans, which would only fill it with what they have passed.
MEGABYTES, FEW_MEGABYTES = 500, 160
_SETTINGS: dict = {
    "autoinstall_known_extensions": False,
    "storage_compatibility_version": "v1.4.0",  # So that upgrading DuckDB does not change the files.
    "memory_limit": f"{MEGABYTES}MB",
}
# Choosing among these takes half of a load's time. DuckDB ignores this setting when it is given on connecting.
_QUICK_WRITES = "SET disabled_compression_methods = 'alp,alprd,dict_fsst,dictionary,fsst,rle,zstd'"
_POLL = 0.02  # Seconds.
_PATIENCE = 10  # Seconds to wait for the file before saying so.


class Database:
    """A connection to the file, with its locks. Without `create`, an absent database is empty and in memory."""

    def __init__(self, folder: Path, *, create: bool) -> None:
        self.folder, self._file = folder, folder / "graph.duckdb"
        self.stored = create or self._file.exists()
        self.openings = 0  # When this has grown, another process may have had the file.
        self._megabytes = MEGABYTES
        self._next_look = 0.0  # When to look again for a reader that waits.
        self._connection: duckdb.DuckDBPyConnection | None = None
        self._writer_lock, self._file_lock, self._queue_lock = (
            filelock.FileLock(folder / name, thread_local=False, poll_interval=_POLL)
            for name in ("lock", "file.lock", "queue.lock")
        )
        self._mutex, self._users, self._closed = threading.Lock(), 0, threading.Event()
        try:
            if create:
                folder.mkdir(parents=True, exist_ok=True)
                self.start_writing()
            self._take_file()
        except BaseException:
            self.close()
            raise

    @property
    def is_writing(self) -> bool:
        return self._writer_lock.is_locked

    @property
    def connection(self) -> duckdb.DuckDBPyConnection:
        """Only while `in_use`."""
        assert self._connection is not None and self._users
        return self._connection

    def start_writing(self) -> None:
        """Take the writer's lock, waiting for any other writer."""
        if self.is_writing or not self.stored:
            return
        try:
            self._writer_lock.acquire(blocking=False)
        except filelock.Timeout:
            assert not self._users, "the other writer needs the file to finish"
            self._disconnect()
            self._announce()
            self._writer_lock.acquire()
        threading.Thread(target=self._lend_while_idle, name="lender", daemon=True).start()

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Hold the connection for the block, so that the file is not lent meanwhile."""
        with self._mutex:
            if self._connection is None:
                self._connect()
            self._users += 1
        try:
            yield
        finally:
            with self._mutex:
                self._users -= 1
                self._lend()

    def read_only(self) -> duckdb.DuckDBPyConnection:
        """Replace the connection with a read-only one, and return that."""
        with self.in_use():
            if self.stored:
                self.connection.close()
                self._connection = duckdb.connect(self._file, read_only=True, config=_SETTINGS)
            return self.connection

    def size_cache(self, megabytes: int) -> None:
        """Set DuckDB's memory limit. Only while `in_use`."""
        if megabytes != self._megabytes:
            self.connection.execute(f"SET memory_limit = '{megabytes}MB'")
            self._megabytes = megabytes

    def forget_cache(self) -> None:
        """Free DuckDB's cache by closing the connection. The file's lock is kept."""
        with self._mutex:
            if self.stored and self._connection is not None and not self._users:
                self._connection.close()
                self._connection = None

    def close(self) -> None:
        self._closed.set()
        try:
            with self._mutex:
                self._disconnect()
        finally:
            self._writer_lock.release()

    def _take_file(self) -> None:
        if self.stored and not self._file_lock.is_locked:
            with self._queue_lock:  # Held by whoever is next, which tells a writer to lend the file.
                try:
                    self._file_lock.acquire(timeout=_PATIENCE)
                except filelock.Timeout:
                    self._announce()
                    self._file_lock.acquire()

    def _connect(self) -> None:
        self._take_file()
        if self.stored and not self._file.exists():
            # DuckDB refuses a file whose header a crash cut short, so the name appears only once the file is whole.
            draft = self.folder / "new.duckdb"
            draft.unlink(missing_ok=True)
            duckdb.connect(draft, config=_SETTINGS).close()
            draft.rename(self._file)
        self._connection = duckdb.connect(self._file if self.stored else ":memory:", config=_SETTINGS)
        self._connection.execute(f"{_QUICK_WRITES}; SET enable_progress_bar = false")
        self.openings, self._megabytes = self.openings + 1, MEGABYTES

    def _disconnect(self) -> None:
        connection, self._connection = self._connection, None
        try:
            if connection is not None:
                connection.close()
        finally:
            self._file_lock.release()

    def _lend(self) -> None:
        if self.is_writing and self._file_lock.is_locked and not self._users and time.monotonic() >= self._next_look:
            self._next_look = time.monotonic() + _POLL
            try:
                self._queue_lock.acquire(blocking=False)
                self._queue_lock.release()
            except filelock.Timeout:
                self._disconnect()

    def _lend_while_idle(self) -> None:
        """As when the load is waiting for its source."""
        while not self._closed.wait(5 * _POLL):
            with self._mutex:
                self._lend()

    def _announce(self) -> None:
        _log.warning("waiting for another process that is using %s", self.folder)
