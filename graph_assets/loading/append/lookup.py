"""Looks up the stored elements that appended rows name, to skip needless puts and to remember foreign elements."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from graph_assets.loading.ledger.ledger import Ledger
from graph_assets.loading.ledger.manifest import Role
from graph_assets.loading.ledger.segments import Family, family_of, identity_hashes, in_family, key_columns, tokens
from graph_assets.loading.ledger.stored import Elements, PrefetchedGraph, as_base, fetch, foreign_elements
from graph_assets.loading.read.segmenting import Part
from graph_assets.loading.resolve.outcome import Policy, properties_needed
from graph_assets.plan.binding import Operation
from graph_assets.plan.schema import Kind, Label, Schema
from graph_assets.tables.batch import OPERATION, numpy_column
from graph_assets.tables.comparing import same_elements
from graph_assets.tables.hashing import HashSet, joined, positions
from graph_assets.targets.base import Change, Graph

_Name = tuple[Kind, str]


class StoredLookup:
    """Prefetches for one step. A label that this run found empty has only this run's rows, and needs no lookup."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._empty: dict[_Name, bool] = {}
        self._filled_by_this_run: dict[_Name, bool] = {}
        for each in ledger.manifest.segments.values():
            name, ours = (each.kind, each.label), each.first and each.run == ledger.run_id
            self._filled_by_this_run[name] = ours and self._filled_by_this_run.get(name, True)
        self._ours: dict[_Name, HashSet] = {}  # The tokens of all our rows, by the first label of their family.
        self._stored: dict[Family, Elements] = {}  # What the current chunk names.
        self._fresh: dict[_Name, bool] = {}

    def found_empty(self, label: Label) -> bool:
        return self._empty.get((label.kind, label.name), False)

    def look_up(self, schema: Schema, parts: Sequence[Part], policies: Sequence[Policy]) -> Graph:
        """Fetch the elements that a chunk names. Returns the graph to resolve it against."""
        graph, named = self._ledger.graph, dict[Family, list[tuple[Label, pa.Table]]]()
        for terms, label, rows in (each for each in parts if each.terms.role is not Role.INDEX):
            family = tuple(each for each in family_of(schema, label) if schema.label(each.kind, each.name))
            fresh = self._fresh[label.kind, label.name] = all(map(self._is_fresh, family))
            if not fresh and (terms.role is Role.ROWS or self._ledger.has_foreign_elements):
                keyed = numpy_column(rows, OPERATION) != Operation.ADD
                named.setdefault(family, []).append((label, rows if keyed.all() else rows.filter(keyed)))
        partial = not self._ledger.has_foreign_elements  # The base of a foreign element needs all its properties.
        needed = {each: properties_needed(graph, each, policies) for family in named for each in family if partial}
        self._stored = {family: fetch(graph, family, rows, needed) for family, rows in named.items()}
        kinds = {each.label.kind for each in parts if each.terms.role is Role.ROWS}
        own = {label: table for each in self._stored.values() for label, table in each.items() if label.kind in kinds}
        return PrefetchedGraph(graph, own, own, partial=partial) if own else graph

    def only_differences(self, change: Change) -> Change:
        """The change without the puts that would leave an element as it is."""
        stored = next((each[change.label] for each in self._stored.values() if change.label in each), None)
        if stored is None or not change.puts or change.new:
            return change
        label, hashes = change.label, identity_hashes(change.label, change.puts)
        at = positions(hashes, identity_hashes(label, stored))
        if change.deletes:
            at[HashSet(identity_hashes(label, change.deletes)).has(hashes)] = -1
        met, same = np.flatnonzero(at >= 0), np.zeros(len(at), bool)
        same[met] = same_elements(label, stored.take(at[met]), change.puts.take(met))
        return replace(change, new=not len(stored)).keep(~same)

    def store(self, parts: Sequence[Part]) -> None:
        """Add the chunk's segments to the commit, and a base for each foreign element that we first write."""
        ledger = self._ledger
        for family, elements in self._stored.items() if ledger.has_foreign_elements else ():
            for label, stored in elements.items():
                if len(stored) and len(found := foreign_elements(label, stored, self._tokens(family))):
                    ledger.store(*as_base(label, found, ledger.now(), ledger.run_id))
        for terms, label, rows in parts:
            ledger.store(replace(terms, first=self._fresh.get((label.kind, label.name), False)), rows)
            if terms.role is not Role.INDEX and (ours := self._ours.get(_family_name(label))) is not None:
                ours.add(joined(tokens(label, rows)))

    def _is_fresh(self, label: Label) -> bool:
        name = label.kind, label.name
        if name not in self._filled_by_this_run:
            self._filled_by_this_run[name] = self._empty[name] = self._ledger.graph.is_empty(label)
        return self._filled_by_this_run[name]

    def _tokens(self, family: Family) -> HashSet:
        if (name := _family_name(family[0])) not in self._ours:
            self._ours[name] = ours = HashSet()
            segments = [each for each in self._ledger.manifest.segments.values() if in_family(each, family)]
            for label in family:
                for rows in self._ledger.read(segments, label, key_columns(label)):
                    ours.add(joined(tokens(label, rows)))
        return self._ours[name]


def _family_name(label: Label) -> _Name:
    return label.kind, "" if label.graph_wide else label.name
