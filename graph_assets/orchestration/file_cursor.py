"""What the file sensor remembers of each file, and where.

Dagster stores a sensor's cursor with every tick, so the cursor is only a pointer. The files are in the instance's
key-value store, and are written when they change. Two keys alternate, so a tick that fails, or a preview in the UI,
leaves alone what the cursor points to.
"""

import json
import uuid
from dataclasses import dataclass

import dagster as dg

GONE = ""  # The version of a file that has vanished.


@dataclass
class File:
    """The sensor's state of one file. Its fields are the stored format."""

    version: str
    since: float  # When this version was first seen.
    run_key: str | None = None  # Of the run that is loading it.
    loaded: bool = False
    failures: int = 0
    due: float | None = 0  # No attempt before this time. None: none until the file changes.
    requested: bool = True  # A run was requested for this version or an earlier one, so its rows may be in the graph.


Files = dict[str, File]  # By name.
State = dict[str, Files]  # By struct.


class FileCursor:
    """Reads and saves the sensor's state in one tick."""

    def __init__(self, context: dg.SensorEvaluationContext) -> None:
        self._store = context.instance.daemon_cursor_storage
        if context.cursor and not context.cursor.startswith("{"):
            self._key, self._text = context.cursor, self._store.get_cursor_values({context.cursor}).get(context.cursor)
            self._stored = json.loads(self._text or "{}")
        else:  # In version 0.1, the cursor itself held the files.
            self._key, self._text = f"graph-assets/files/{uuid.uuid4().hex}/a", None
            self._stored = json.loads(context.cursor or "{}")

    def files(self, struct: str) -> Files:
        return {name: File(**fields) for name, fields in self._stored.get(struct, {}).items()}

    def save(self, state: State) -> str:
        """Returns the next cursor."""
        text = json.dumps(state, default=vars, separators=(",", ":"))
        if text == self._text:
            return self._key
        other = self._key[:-1] + ("b" if self._key.endswith("a") else "a")
        self._store.set_cursor_values({other: text})
        return other
