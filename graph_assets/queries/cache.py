"""The copy in Ladybug of a large graph, kept for later queries. The graph's next write deletes it."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path

import filelock
import ladybug

from graph_assets.durable import write_durably
from graph_assets.queries.excerpt import Excerpt, Selection

_MEMORY = 600 << 20  # For the COPY, which spills to disk beyond it.


class Cache:
    """Use it while the graph is open, so that no write comes in between."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        self._lock = filelock.FileLock(folder / "ladybug.lock")
        self._folder = folder / f"ladybug-{ladybug.__version__}"
        self._file = self._folder / "graph.lbug"
        self._contents = self._folder / "contents.json"  # Written last.

    def open(self, selection: Selection) -> tuple[ladybug.Database, list[str]] | None:
        """The database and the warnings of its making, if it holds at least the selection."""
        with self._lock:
            held, warnings = self._read()
            if all(label in held and set(names) <= set(held[label]) for label, names in selection.items()) and held:
                return ladybug.Database(self._file, read_only=True), warnings
        return None

    def fill(self, selection: Selection, excerpt: Callable[[Selection], Excerpt]) -> tuple[ladybug.Database, list[str]]:
        """It keeps what earlier queries needed too, so that two alternating queries do not keep rebuilding it."""
        with self._lock:
            held, _ = self._read()
            both = {label: sorted({*held.get(label, ()), *selection.get(label, ())}) for label in (*held, *selection)}
            self._contents.unlink(missing_ok=True)
            shutil.rmtree(self._folder, ignore_errors=True)
            self._folder.mkdir()
            with (
                ladybug.Database(self._file, buffer_pool_size=_MEMORY) as database,
                ladybug.Connection(database) as connection,
            ):
                warnings = excerpt(both).copy(connection)
            write_durably(self._contents, json.dumps([both, warnings]).encode())
            return ladybug.Database(self._file, read_only=True), warnings

    def _read(self) -> tuple[Selection, list[str]]:
        held, warnings = json.loads(self._contents.read_bytes()) if self._contents.exists() else ({}, [])
        return held, warnings
