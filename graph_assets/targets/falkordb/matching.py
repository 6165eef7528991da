"""Clauses that find elements by their keys.

FalkorDB's index trims text, ends it at a control character, leaves out empty and long text, and takes true for 1.
So every match is compared again, exactly. An element whose key the index would mangle also has that key's digest,
and is found by it.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.plan.schema import Kind, Label, Scalar
from graph_assets.tables.elements import ENDS, KEY, mask
from graph_assets.tables.ledger import digest
from graph_assets.targets.cypher.catalog import Catalog, Ends
from graph_assets.targets.cypher.dialect import mapped
from graph_assets.targets.cypher.storage import LabelStorage
from graph_assets.targets.falkordb.dialect import Rows

DIGEST = "~digest"
_LONGEST = 1000  # Bytes.
_MANGLED = r"^$|^ | $|[\x00-\x1f\x7f]"
_MANGLED_PART = rf"{_MANGLED}|^\||\|$|[ |]\||\| "  # Bars divide the parts of a key.


def needs_digests(storage: LabelStorage) -> bool:
    """Whether its elements are found through an index of text."""
    if storage.unkeyed or storage.label.by_endpoints:
        return False
    return any(of.scalar in (Scalar.TEXT, Scalar.BLOB) for of in storage.label.key_types)


@dataclass(frozen=True)
class Group:
    """Elements that one query can handle: `n`, and an edge's ends `a` and `b`."""

    storage: LabelStorage
    ends: Ends
    places: np.ndarray  # Of its rows in the whole table.
    table: pa.Table
    digested: tuple[bool, ...]  # Whether `n`, `a` and `b` are found by their digests.

    def match_ends(self, rows: Rows) -> str:
        return " ".join(self.match_end(side, rows) for side in range(len(self.ends)))

    def match_end(self, side: int, rows: Rows) -> str:
        storage = self.ends[side]
        assert storage is not None
        fields = self._key(storage, ENDS[side][1], self.digested[1 + side], rows)
        return _matching("MATCH ({})", "ab"[side], storage, fields) + " WITH *"

    def key(self, rows: Rows) -> dict[str, str]:
        """The fields that identify `n`."""
        return self._key(self.storage, KEY, self.digested[0], rows)

    def match(self, key: dict[str, str], ends: tuple[str, str] = ("a", "b"), variable: str = "n") -> str:
        shape = "({})" if self.storage.label.kind is Kind.VERTEX else f"({ends[0]})-[{{}}]->({ends[1]})"
        return _matching(f"MATCH {shape}", variable, self.storage, key)

    def _key(self, storage: LabelStorage, column: str, digested: bool, rows: Rows) -> dict[str, str]:
        texts = self.table[column]
        if storage.unkeyed:
            return {"": rows.cell([int(each) if each.isdecimal() else -1 for each in texts.to_pylist()])}
        fields = storage.key_fields(texts, rows)
        return fields | {f"`{DIGEST}`": rows.cell([digest(each) for each in texts.to_pylist()])} if digested else fields


def _matching(clause: str, variable: str, storage: LabelStorage, key: dict[str, str]) -> str:
    if storage.unkeyed:  # With a label in the pattern, the server would scan it for each row.
        return f"{clause.format(variable)} WHERE id({variable}) = {key['']}"
    sought = {name: value for name, value in key.items() if name == f"`{DIGEST}`"} or key
    inline = "" if storage.label.by_endpoints else mapped(sought)
    # No index serves a comparison of lists.
    exact = f" WHERE [{', '.join(f'{variable}.{name}' for name in key)}] = [{', '.join(key.values())}]" if key else ""
    return clause.format(f"{variable}:{storage.indexed_label} {inline}") + exact


def groups(catalog: Catalog, label: Label, table: pa.Table) -> Iterator[Group]:
    """Where an end's label is unknown, `ends` has a None."""
    storage = catalog.storage(label)
    for places, ends in catalog.by_endpoint_labels(table):
        part = table if len(places) == len(table) else table.take(places)
        sides = zip((storage, *ends), (KEY, *(key for _, key in ENDS)), strict=False)
        codes = sum(_mangled(each, part[column]).astype(int) << bit for bit, (each, column) in enumerate(sides))
        for code in np.unique(codes):
            rows = np.flatnonzero(codes == code)
            digested = tuple(bool(code >> bit & 1) for bit in range(3))
            yield Group(storage, ends, places[rows], part if len(rows) == len(part) else part.take(rows), digested)


def _mangled(storage: LabelStorage | None, keys: pa.ChunkedArray) -> np.ndarray:
    if storage is None or not needs_digests(storage):
        return np.zeros(len(keys), bool)
    pattern = _MANGLED_PART if len(storage.label.key_types) > 1 else _MANGLED
    return mask(pc.or_(pc.match_substring_regex(keys, pattern), pc.greater(pc.binary_length(keys), _LONGEST)))
