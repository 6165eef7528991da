"""A draft of the ledger: which rows it will hold, before the effect on the graph is worked out."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.loading.ledger.entries import delete_entries, put_entries, read_entries
from graph_assets.loading.ledger.ledger import Ledger
from graph_assets.loading.ledger.manifest import Contribution, Manifest, Role, Segment
from graph_assets.loading.ledger.rejects import NO_REJECTS, contribution_ids
from graph_assets.loading.ledger.segments import Family
from graph_assets.loading.resolve import created_label
from graph_assets.loading.revise.spooling import Reading
from graph_assets.plan.schema import Label, Schema
from graph_assets.tables import groups
from graph_assets.tables.batch import ELEMENT, numpy_column
from graph_assets.tables.elements import KEY, LINE, mask, with_columns
from graph_assets.tables.ledger import REJECTS, REPAIRS, FailureStage
from graph_assets.targets.base import Change


class Draft:
    """A copy of the manifest to edit, with the changes to rejects and repairs that go with the edits."""

    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self.manifest = Manifest(ledger.manifest)
        self.readings: dict[str, Reading] = {}
        self.changes: list[Change] = []  # To rejects and repairs.
        self.cleared: set[str] = set()  # The keys of the rejects that these delete,
        self.cleared_rejects: list[pa.Table] = []  # and those rejects.
        # Rows to fold again, though they may not have changed.
        self.suspect_segments: set[str] = set()
        self.suspect_lines: dict[str, list[np.ndarray]] = {}  # By contribution.
        self.suspect_identities: dict[Family, list[np.ndarray]] = {}
        self.renews = False  # Rows that are read again count as written now, after other pipelines' rows.
        self.recovers = False  # It finishes a revision that was cut short.
        self._rejects: dict[tuple[str, str], dict[str, pa.Table]] = {}
        self._repairs: dict[tuple[str, str], pa.ChunkedArray] = {}

    @cached_property
    def defined(self) -> Schema:
        return self.ledger.graph.schema()

    @cached_property
    def schema(self) -> Schema:
        """The graph's, and the label of implied vertices if none of them has had to be made yet."""
        schema = self.defined
        readings = [each for reading in self.readings.values() for each in reading.segments]
        implied = {
            each.label for each in (*self.ledger.manifest.segments.values(), *readings) if each.role is Role.IMPLIED
        }
        for name in sorted(implied):
            schema = schema.with_label(created_label(schema, name))
        return schema

    def label_of(self, segment: Segment) -> Label | None:
        return self.defined.label(segment.kind, segment.label) or self.schema.label(segment.kind, segment.label)

    def rejects(self, source: Contribution) -> pa.Table:
        """The contribution's stored rejects."""
        key = source.pipeline, source.mapping
        if key not in self._rejects:
            stored = read_entries(self.ledger.graph, REJECTS, pipeline=source.pipeline, mapping=source.mapping)
            self._rejects[key] = dict(groups.split(stored, contribution_ids(stored)))
        return self._rejects[key].get(source.id, NO_REJECTS)

    def repairs(self, source: Contribution) -> list[str]:
        """The keys of the contribution's stored repairs."""
        key = source.pipeline, source.mapping
        if key not in self._repairs:
            self._repairs[key] = read_entries(self.ledger.graph, REPAIRS, pipeline=key[0], mapping=key[1])[KEY]
        return self._repairs[key].filter(pc.starts_with(self._repairs[key], f"{source.id}:")).to_pylist()

    def add(self, reading: Reading) -> None:
        self.readings[reading.source.id] = reading
        self.manifest.put(*reading.segments)
        self.changes += [Change(REJECTS, each) for each in reading.rejects]
        self.changes.append(put_entries(REPAIRS, reading.repairs))

    def update(self, source: Contribution) -> None:
        old = self.manifest.contributions.get(source.id)
        if old and old.split != source.split and len(rejects := self.rejects(old)):
            self.changes.append(
                Change(REJECTS, with_columns(rejects, {"split": pa.repeat(source.split, len(rejects))}))
            )
        self.manifest.put(source)

    def remove(self, source: Contribution) -> None:
        self.manifest.remove(source, *self.manifest.segments_of(source))
        self.clear(source, self.rejects(source))
        self._remove_repairs(source, None)

    def remove_rows(self, source: Contribution, lines: np.ndarray) -> None:
        """Remove rows that are no longer in the input, or not at these lines, with their repairs and row ids."""
        self.remove_elements(source, lines)
        self._remove_repairs(source, lines)
        for segment in self.manifest.segments_of(source, Role.INDEX) if len(lines) else ():
            ids = self.ledger.read_ids([segment])
            if (gone := np.isin(numpy_column(ids, LINE), lines)).any():
                self.replace(segment, ids.filter(~gone))
        own = self.manifest.contributions[source.id]
        self.manifest.put(replace(own, rows=max(own.rows - len(lines), 0)))

    def remove_elements(self, source: Contribution, lines: np.ndarray) -> None:
        """Take back all that these rows gave, and their rejects."""
        if len(lines):
            rejects = self.rejects(source)
            self.clear(source, rejects.filter(np.isin(numpy_column(rejects, "line"), lines)))
            self._filter(source, lambda rows: np.isin(numpy_column(rows, LINE), lines))

    def remove_rejected(self, source: Contribution, rejects: pa.Table) -> None:
        """Give up these rejects. Other elements of their rows stay."""
        if len(rejects):
            self.clear(source, rejects)
            places = _places(numpy_column(rejects, "line"), numpy_column(rejects, "element"))
            self._filter(
                source, lambda rows: np.isin(_places(numpy_column(rows, LINE), numpy_column(rows, ELEMENT)), places)
            )

    def replace(self, segment: Segment, rows: pa.Table) -> None:
        self.manifest.remove(segment)
        if len(rows):
            self.manifest.put(self.ledger.spool_segment(segment, rows))

    def clear(self, source: Contribution, rejects: pa.Table) -> None:
        """Delete rejects. Rows that the graph had refused are folded again, if they remain."""
        if len(rejects):
            self.changes.append(delete_entries(REJECTS, rejects[KEY]))
            self.cleared_rejects.append(rejects)
            self.cleared.update(rejects[KEY].to_pylist())
            self.suspect(
                source, numpy_column(rejects, "line")[mask(pc.equal(rejects["stage"], FailureStage.INSERT.value))]
            )

    def suspect(self, source: Contribution, lines: np.ndarray) -> None:
        """Mark rows to be folded again, though they may not have changed."""
        if len(lines):
            self.suspect_lines.setdefault(source.id, []).append(lines)

    def _filter(self, source: Contribution, unwanted: Callable[[pa.Table], np.ndarray]) -> None:
        for segment in self.manifest.segments_of(source):
            label = self.label_of(segment)
            if label and any(unwanted(each).any() for each in self.ledger.read([segment], label, [LINE, ELEMENT])):
                [rows] = self.ledger.read([segment], label)
                self.replace(segment, rows.filter(~unwanted(rows)))

    def _remove_repairs(self, source: Contribution, lines: np.ndarray | None) -> None:
        gone = [each for each in self.repairs(source) if lines is None or int(each.partition(":")[2]) in lines]
        self.changes.append(delete_entries(REPAIRS, gone))


def _places(lines: np.ndarray, elements: np.ndarray) -> np.ndarray:
    """Each line and element as one number. Lines may be large, but those of one split lie close together."""
    return (lines << 20) + elements + 1
