"""The local state folder of a graph whose server has no transactions."""

import json
import secrets
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock
import pyarrow as pa

from graph_assets import formats
from graph_assets.durable import write_durably
from graph_assets.plan.schema import Label, Schema
from graph_assets.tables.elements import arrow_schema, conform
from graph_assets.targets import target_at
from graph_assets.targets.base import Change

_TABLES = {"puts": "puts", "deletes": "deletes", "input_rows": "blame"}  # Fields of a Change, and their columns.


class State:
    """The exact schema, the ledger and the journal. Every process that writes to the graph must see this folder."""

    def __init__(self, folder: Path) -> None:
        self.ledger = target_at(str(folder / "ledger"))
        self.lock = filelock.FileLock(folder / "turn.lock")
        self.loading = False  # This process has put elements since the state was last forgotten.
        self.folder = folder
        self._schema = folder / "schema.json"
        self._filled = folder / "filled"
        self._id = folder / "id"

    def schema(self) -> Schema | None:
        try:
            return formats.from_json(Schema, self._schema.read_bytes())
        except FileNotFoundError:
            return None

    def define(self, schema: Schema) -> None:
        write_durably(self._schema, formats.to_json(schema).encode())

    @property
    def id(self) -> str | None:
        """The random id of this folder, which the marker on the server names."""
        return self._id.read_text() if self._id.exists() else None

    def identify(self) -> str:
        if self.id is None:
            write_durably(self._id, secrets.token_hex(8).encode())
        return self._id.read_text()

    def find_sibling(self, id: str) -> Path | None:
        """A state folder beside this one that has this id, as when the server was reached by another host name."""
        return next((each.parent for each in self.folder.parent.glob("*/id") if each.read_text() == id), None)

    @property
    def filled(self) -> bool:
        """Whether the server is sure to hold elements, unless someone else removed them."""
        return self._filled.exists()

    @filled.setter
    def filled(self, value: bool) -> None:
        if value:
            self.folder.mkdir(parents=True, exist_ok=True)
            self._filled.touch()
        else:
            self._filled.unlink(missing_ok=True)

    def scan(self, label: Label, where: Mapping[str, str] | None) -> Iterator[pa.Table]:
        """Through a file, so that the ledger is not locked for as long as the caller reads."""
        fields = arrow_schema(label)
        with tempfile.SpooledTemporaryFile(1 << 24) as spool:
            with self.ledger.open(create=False) as ledger, pa.ipc.new_stream(spool, fields) as writer:
                for table in ledger.scan(label, where):
                    writer.write_table(conform(table, fields))
            spool.seek(0)
            yield from map(pa.table, pa.ipc.open_stream(spool))

    def forget(self) -> None:
        """Delete all state. The journal and the ledger go first, for alone they would claim rows that are gone."""
        for entry in self.entries():
            entry.unlink(missing_ok=True)
        with self.ledger.open(create=False) as ledger:
            ledger.clear()
        self._schema.unlink(missing_ok=True)
        self.filled = self.loading = False

    def entries(self) -> list[Path]:
        """The journal's writes, oldest first."""
        return sorted(self.folder.glob("*.journal"))

    @contextmanager
    def journalled(self, changes: Sequence[Change]) -> Iterator[Path]:
        """Record a write before it is sent. Unless the caller removes the entry, a later run replays it."""
        entry = self.folder / f"{time.time_ns()}-{secrets.token_hex(4)}.journal"
        with _owner(entry):
            write_durably(entry, _to_bytes(pa.Table.from_pylist([_to_row(change) for change in changes])))
            yield entry

    def orphans(self) -> Iterator[tuple[Path, list[Change]]]:
        """Each write in the journal whose process has died or given up."""
        for entry in self.entries():
            try:
                with _owner(entry):
                    if entry.exists():
                        yield entry, [_from_row(row) for row in _from_bytes(entry.read_bytes()).to_pylist()]
            except filelock.Timeout:
                continue


@contextmanager
def _owner(entry: Path) -> Iterator[None]:
    """A lock that the system drops when its process dies."""
    path = entry.with_suffix(".lock")
    with filelock.FileLock(path, blocking=False):
        yield
    if not entry.exists():
        path.unlink(missing_ok=True)


def _to_row(change: Change) -> dict[str, Any]:
    tables = {column: getattr(change, name) for name, column in _TABLES.items()}
    return {
        "label": formats.to_json(change.label),
        # Without `new`: a change that is sent again may find its own elements.
        "flags": json.dumps({"check_endpoints": change.check_endpoints}),
        **{name: None if table is None else _to_bytes(table) for name, table in tables.items()},
    }


def _from_row(row: Mapping[str, Any]) -> Change:
    tables = {name: _from_bytes(row[column]) for name, column in _TABLES.items() if row[column] is not None}
    check = json.loads(row["flags"])["check_endpoints"]
    return Change(formats.from_json(Label, row["label"]), **tables, check_endpoints=check)


def _to_bytes(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue().to_pybytes()


def _from_bytes(data: bytes) -> pa.Table:
    return pa.ipc.open_stream(data).read_all()
