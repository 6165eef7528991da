"""Folds events into the last state of each row, until that is written to the replica."""

from typing import Any

import pyarrow as pa

from graph_assets.loading.changes.replica import ENTRIES, ROW_KINDS, EntryKind, ReplicaTable
from graph_assets.sources.changes import exact_json
from graph_assets.sources.changes.connect import UNCHANGED, Row, may_be_unchanged
from graph_assets.sources.changes.formats import Event

FAULT = "~fault"  # In a FAULT's JSON: the reason.
# A cell that did not change is {UNCHANGED_IN: [key, lsn]}. Its value is in the stored row with that key, or if the row
# got another key, in the one that was deleted at that lsn. Either may be null.
UNCHANGED_IN = "~unchanged"

_DELETED, _FAULTY = "deleted ", "fault "  # Prefixes of entries' keys. A row's key is a JSON array.
_MOST_ROWS, _MOST_BYTES = 200_000, 96 << 20
_DELETED_KEPT = 1000

# The kind, the row, the lsn and the split. A DELETED row that only the replica has is given by its key there.
_Entry = tuple[EntryKind, Any, int | None, str]


class Reduction:
    """The latest event of each key since the last commit, in memory: a memtable over the replica."""

    def __init__(self, table: ReplicaTable) -> None:
        self._table = table
        self._latest: dict[str, _Entry] = {}  # In the order of their last change.
        self._bytes = 0
        self._has_faults = bool(table.heads_of(EntryKind.FAULT))

    @property
    def is_full(self) -> bool:
        return len(self._latest) >= _MOST_ROWS or self._bytes >= _MOST_BYTES

    def put(self, key: str, row: Row, event: Event, split: str, size: int) -> None:
        old, kind, values, lsn = self._latest.pop(key, None), EntryKind.ROW, row.values(), event.lsn
        if may_be_unchanged(values):
            moved = lsn if event.creates else None
            for name in [name for name, value in row.items() if value in UNCHANGED]:
                kind = EntryKind.INCOMPLETE
                if old and old[1] is not None and _is_since(old, moved):
                    row[name] = old[1].get(name)
                else:
                    row[name] = {UNCHANGED_IN: [None if old else key, moved]}
        self._latest[key] = (kind, row, lsn, split)
        self._bytes += 0 if old else size
        if self._has_faults:
            self._end(_FAULTY + key, split)

    def delete(self, key: str, event: Event, split: str) -> None:
        old = self._latest.get(key)
        if event.lsn is not None and (old is None or old[1] is not None):
            self._latest[f"{_DELETED}{event.lsn}"] = (EntryKind.DELETED, old[1] if old else key, event.lsn, split)
        self._end(key, split)
        if self._has_faults:
            self._end(_FAULTY + key, split)

    def truncate(self, lsn: int | None, split: str) -> None:
        """With an `lsn`, the rows from other splits go only if they were changed before it."""
        heads = self._table.heads_of(*ROW_KINDS).select(["key", "lsn", "split"])
        places = {key: place for key, *place in zip(*heads.to_pydict().values(), strict=True)}
        places |= {key: list(each[2:]) for key, each in self._latest.items() if each[0] is not EntryKind.DELETED}
        for key, (own_lsn, own_split) in places.items():
            if lsn is None or own_split == split or own_lsn is None or own_lsn < lsn:
                self._end(key, split)

    def fail(self, key: str, reason: str, message: bytes, split: str) -> None:
        """Record a message that cannot be decoded. It stays a reject until the next event with this key."""
        self._has_faults = True
        self._latest.pop(_FAULTY + key, None)
        text = {FAULT: reason, "message": message.decode(errors="backslashreplace")}
        self._latest[_FAULTY + key] = (EntryKind.FAULT, text, None, split)
        self._bytes += len(message)

    def forget_deleted(self, before: float) -> None:
        """Drop the deleted rows from before a log sequence number.

        The newest are kept: Debezium sends a change of key as a delete and a create, and the create may come later.
        """
        lsns = self._table.heads_of(EntryKind.DELETED)["lsn"].to_pylist()
        lsns += [each[2] for each in self._latest.values() if each[0] is EntryKind.DELETED]
        for lsn in (each for each in sorted(set(lsns))[:-_DELETED_KEPT] if each < before):
            self._end(f"{_DELETED}{lsn}", "")

    def entries(self, first_number: int) -> pa.Table:
        """Flush: return all that was folded as the replica's ENTRIES, and start empty."""
        self._complete()
        latest, self._latest, self._bytes = self._latest, {}, 0
        if ended := [key for key, each in latest.items() if each[0] is EntryKind.NOTHING]:
            for key in set(ended).difference(self._table.heads["key"].to_pylist()):
                del latest[key]
        kinds, rows, lsns, splits = zip(*latest.values(), strict=True) if latest else ((), (), (), ())
        texts = [None if each is None else exact_json.dumps(each) for each in rows]
        numbers = range(first_number, first_number + len(latest))
        return pa.table([list(latest), numbers, list(map(int, kinds)), lsns, splits, texts], schema=ENTRIES)

    def _end(self, key: str, split: str) -> None:
        """Put a tombstone for the key."""
        self._latest[key] = (EntryKind.NOTHING, None, None, split)

    def _complete(self) -> None:
        """Fill in the cells that did not change, also in stored rows whose values have arrived only now."""
        latest = self._latest
        waiting = self._stored(set(self._table.heads_of(EntryKind.INCOMPLETE)["key"].to_pylist()) - latest.keys())
        own = {key: each for key, each in latest.items() if each[0] in (EntryKind.INCOMPLETE, EntryKind.DELETED)}
        stored: dict[str, _Entry | None] = {}
        wanted = {key for each in (*own.values(), *waiting.values()) for key in _sources(each[1])}
        while wanted := wanted - stored.keys():
            stored |= dict.fromkeys(wanted) | (found := self._stored(wanted))
            wanted = {key for each in found.values() for key in _sources(each[1])}

        def row_at(key: str) -> Row | None:
            newer = latest.get(key) if key.startswith(_DELETED) else None
            row = newer[1] if newer else None
            if isinstance(row, str):
                row = row_at(row)
            return row or ((entry := stored.get(key)) and entry[1]) or None

        def value(name: str, cell: Any) -> Any:
            seen: set[str] = set()
            while _is_unchanged(cell):
                key, moved = cell[UNCHANGED_IN]
                if not ((entry := stored.get(key)) and _is_since(entry, moved)):
                    key = f"{_DELETED}{moved}"
                if key in seen or not (row := row_at(key)):
                    return {UNCHANGED_IN: [None, moved]}
                seen.add(key)
                cell = row.get(name)
            return cell

        for key, (kind, row, lsn, split) in (waiting | own).items():
            before = row_at(key) if isinstance(row, str) else row
            after = before and {name: value(name, cell) for name, cell in before.items()}
            if kind is EntryKind.INCOMPLETE and not any(map(_is_unchanged, (after or {}).values())):
                kind = EntryKind.ROW
            if key in own or after != before:
                own[key] = (kind if after else EntryKind.NOTHING, after, lsn, split)
        latest.update(own)

    def _stored(self, keys: set[str]) -> dict[str, _Entry]:
        found = self._table.find(keys).to_pylist() if keys else []
        return {e["key"]: (EntryKind(e["form"]), exact_json.loads(e["json"]), e["lsn"], e["split"]) for e in found}


def _is_unchanged(cell: Any) -> bool:
    return type(cell) is dict and UNCHANGED_IN in cell


def _sources(row: Row | str) -> list[str]:
    """The keys of the entries that a row takes values from."""
    if isinstance(row, str):
        return [row]
    places = [cell[UNCHANGED_IN] for cell in row.values() if _is_unchanged(cell)]
    return [each for key, moved in places for each in (key, f"{_DELETED}{moved}") if each]


def _is_since(entry: _Entry, moved: int | None) -> bool:
    """Whether the entry dates from the change of key at the lsn `moved`, or later.

    An older row under the new key is a different row, which a truncate in another partition has deleted.
    """
    return moved is None or (entry[2] or 0) >= moved
