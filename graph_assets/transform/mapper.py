"""From a chunk to batches of elements and rejected rows, for all the mappings that share it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from graph_assets.plan.binding import Binding, Column, Template, Value, columns_of
from graph_assets.plan.mapping import Columns, Mapping, NestedColumns
from graph_assets.plan.plan import Struct
from graph_assets.plan.schema import Schema
from graph_assets.tables import groups
from graph_assets.tables.batch import OPERATION, PLACE, ROW, Batch, all_failures, failures, numpy_column, places
from graph_assets.tables.chunk import Chunk
from graph_assets.tables.elements import arrow_schema, conform
from graph_assets.tables.ledger import Cause, FailureStage
from graph_assets.transform.any_label import by_candidates
from graph_assets.transform.cells import evaluate
from graph_assets.transform.elements import Elements
from graph_assets.transform.filtering import filter_rows
from graph_assets.transform.labels import Misfit
from graph_assets.transform.record import record_columns, typed_record
from graph_assets.transform.unfold import cuts, unfolding
from graph_assets.transform.values import as_text


@dataclass
class Mapped:
    chunk: Chunk
    bindings: list[Binding] = field(default_factory=list)
    batches: list[Batch] = field(default_factory=list)
    failed: list[pa.Table] = field(default_factory=list)  # FAILURES, at most one for a row and mapping.
    empty_keys: list[tuple[int, str, np.ndarray]] = field(default_factory=list)  # Mapping, column, rows.
    widenings: list[int] = field(default_factory=list)  # The rows that turn a single property into a set.

    def head(self, count: int) -> "Mapped":
        """What the first `count` rows gave."""
        return Mapped(
            self.chunk.slice(0, count),
            self.bindings,
            [batch.keep(numpy_column(batch.table, ROW) < count) for batch in self.batches],
            [table.filter(numpy_column(table, ROW) < count) for table in self.failed],
            [(mapping, column, rows[rows < count]) for mapping, column, rows in self.empty_keys],
        )


class Mapper:
    """Maps chunks.

    It keeps its own copy of the schema, and adds new labels to it, so that it can run ahead of the writer.
    """

    def __init__(self, struct: Struct, mappings: Sequence[Mapping], schema: Schema, columns: Columns | None) -> None:
        self._struct = struct
        self._mappings = mappings
        self._schema = schema
        self._types = record_columns(struct) if struct.record else columns or {}
        self._bindings: dict[tuple[str, ...], list[Binding]] = {}
        self._shared: dict[Any, Any] = {}  # What derivations have worked out of the cells in hand.

    def map(self, chunk: Chunk) -> Iterator[Mapped]:
        """The chunk's elements, in several parts where they would not fit in memory. Raises ConfigError."""
        if self._struct.record:
            chunk = typed_record(chunk, self._struct)
        if len(chunk.faults) + len(chunk.skipped) == len(chunk):
            yield self._map(chunk, [])
            return
        bindings = self._bind(tuple(chunk.cells.column_names))
        unfoldings = [unfolding(chunk.cells, binding, self._struct.value_format) for binding in bindings]
        weights = [each.weights for each in unfoldings if each]
        self._shared = {}
        for derivation in filter(None, (each.derivation for each in bindings)):
            if (more := derivation.weights(chunk.cells, self._struct.value_format, self._shared)) is not None:
                weights.append(more)
        for start, stop in cuts(np.sum(weights, axis=0)) if weights else [(0, len(chunk))]:
            if stop - start < len(chunk):
                self._shared = {}
            yield from self._map_in_order(chunk.slice(start, stop), bindings)

    def _map_in_order(self, chunk: Chunk, bindings: list[Binding]) -> Iterator[Mapped]:
        """Cut the chunk where a property becomes a set: before that row its values replace, and after it they add."""
        schema = self._schema
        mapped = self._map(chunk, bindings)
        bounds = sorted({0, *mapped.widenings, len(chunk)})
        if len(bounds) <= 2:
            yield mapped
            return
        self._schema = schema
        for start, stop in pairwise(bounds):
            yield self._map(chunk.slice(start, stop), bindings)

    def _bind(self, names: tuple[str, ...]) -> list[Binding]:
        if names not in self._bindings:
            columns = {name: self._types.get(name) for name in names}
            if isinstance(self._types, NestedColumns):
                columns = NestedColumns(columns, self._types.exact)
            binders = [(each.binder, each) for each in self._mappings if each.binder]
            self._bindings = {names: [binder.bind(each, columns, self._schema) for binder, each in binders]}
        return self._bindings[names]

    def _map(self, chunk: Chunk, bindings: list[Binding]) -> Mapped:
        mapped = Mapped(chunk, bindings)
        unread = np.array(list(chunk.faults), np.int64)
        for index in range(len(self._mappings) if chunk.faults else 0):
            reasons = list(chunk.faults.values())
            mapped.failed.append(failures(places(unread, index), FailureStage.READ, Cause.UNREADABLE, None, reasons))
        rows = np.delete(np.arange(len(chunk)), [*chunk.faults, *chunk.skipped])
        if len(rows):
            cells = chunk.cells if len(rows) == len(chunk) else chunk.cells.take(rows)
            for index, binding in enumerate(bindings):
                self._apply(index, binding, cells, rows, mapped)
        return mapped

    def _apply(self, index: int, binding: Binding, cells: pa.Table, rows: np.ndarray, mapped: Mapped) -> None:
        failed: list[pa.Table] = []
        batches: list[Batch] = []
        elements = None
        if only := self._mappings[index].only:
            taken, strays = filter_rows(only, cells, self._struct.value_format)
            if strays:
                where = places(rows[list(strays)], index)
                failed.append(failures(where, FailureStage.PARSE, Cause.BAD_VALUE, only.column, list(strays.values())))
            cells, rows = cells.filter(taken), rows[taken]
        if binding.derivation:
            derived = binding.derivation.derive(mapped.chunk.cells, rows, self._struct.value_format, self._shared)
            failed += _failures(derived.faults, index)
            cells, rows, elements = derived.cells, derived.rows, derived.elements
            warnings = (f"{self._struct.id}: {each}" for each in derived.warnings)
            mapped.chunk = replace(mapped.chunk, warnings=(*mapped.chunk.warnings, *warnings))
        elif unfolded := unfolding(cells, binding, self._struct.value_format):
            failed += _failures({int(rows[row]): fault for row, fault in unfolded.faults.items()}, index)
            cells, parents, elements = unfolded.expand()
            rows = rows[parents]
        for part in by_candidates(
            binding, cells, places(rows, index, elements), self._schema, self._struct.value_format
        ):
            batches += self._batches(index, *part, failed, mapped)
        if failed:
            table = all_failures(failed)
            table = table.take(groups.firsts(*groups.number([table[ROW]])))
            mapped.failed.append(table)
            if elements is not None:  # A row that has to be edited is then applied whole, so none of it may load now.
                bad = groups.flags(numpy_column(table, ROW), len(mapped.chunk))
                batches = [batch.keep(~bad[numpy_column(batch.table, ROW)]) for batch in batches]
        mapped.batches += batches

    def _batches(
        self, index: int, binding: Binding, cells: pa.Table, where: pa.Table, failed: list[pa.Table], mapped: Mapped
    ) -> Iterator[Batch]:
        for names, chosen in self._by_labels(binding, cells):
            part, place = (cells, where) if chosen is None else (cells.take(chosen), where.take(chosen))
            try:
                _check_names(binding, names)
                built = Elements(part, self._mappings[index], binding, self._struct.value_format, self._schema, names)
            except Misfit as misfit:
                failed.append(
                    failures(
                        places(numpy_column(place, ROW), index), FailureStage.PARSE, Cause.BAD_VALUE, None, str(misfit)
                    )
                )
                continue
            mapped.widenings += numpy_column(place, ROW)[built.widenings].tolist()
            if batch := self._sift(index, built, place, failed, mapped):
                yield batch

    def _sift(
        self, index: int, built: Elements, place: pa.Table, failed: list[pa.Table], mapped: Mapped
    ) -> Batch | None:
        """The batch of the elements that are neither skipped nor rejected."""
        rows = numpy_column(place, ROW)
        skipped = np.zeros(len(rows), bool)
        for column, empty in built.skipped.items():
            mapped.empty_keys.append((index, column, rows[empty & ~skipped]))
            skipped |= empty
        good = ~skipped
        for found in built.violations():
            table = failures(
                places(rows[found.rows], index), FailureStage.PARSE, found.cause, found.column, found.reasons
            )
            failed.append(table.filter(~skipped[found.rows]))
            good[found.rows] = False
        if not good.any():
            return None
        self._schema = self._schema.with_label(built.label)
        table = pa.table({**dict(zip(place.column_names, place.columns, strict=True)), **built.columns})
        fields = [*PLACE, pa.field(OPERATION, pa.int8()), *arrow_schema(built.label)]
        table = conform(table if good.all() else table.filter(good), fields)
        return Batch(built.label, index, table, tuple(built.ends), frozenset(built.label.types.keys() & built.columns))

    def _by_labels(self, binding: Binding, cells: pa.Table) -> Iterator[tuple[list[str | None], np.ndarray | None]]:
        """Each combination of label and endpoint labels, with its rows. None is all rows."""
        given, value_format = _label_values(binding), self._struct.value_format
        columns = {
            place: as_text(evaluate(each, cells, value_format), value_format)
            for place, each in enumerate(given)
            if isinstance(each, Column | Template)
        }
        fixed = [each if isinstance(each, str) else None for each in given]
        if not columns:
            yield from [(fixed, None)] if len(cells) else []
            return
        codes, count = groups.number(columns.values())
        ordered = np.argsort(codes, kind="stable")
        for rows in np.split(ordered, np.cumsum(np.bincount(codes, minlength=count)))[:-1]:
            names = [columns[place][rows[0]].as_py() if place in columns else name for place, name in enumerate(fixed)]
            yield names, rows if count > 1 else None


def _failures(faults: dict[int, tuple[str, str]], mapping: int) -> Iterator[pa.Table]:
    """From the column and the reason of each row."""
    by_column: dict[str, dict[int, str]] = {}
    for row, (column, reason) in faults.items():
        by_column.setdefault(column, {})[row] = reason
    for column, reasons in by_column.items():
        where = places(np.array(list(reasons), np.int64), mapping)
        yield failures(where, FailureStage.PARSE, Cause.BAD_VALUE, column, list(reasons.values()))


def _label_values(binding: Binding) -> list[str | Value | None]:
    return [binding.label_from or binding.label.name, *(end.label for end in (binding.source, binding.target) if end)]


def _check_names(binding: Binding, names: Sequence[str | None]) -> None:
    for value, name in zip(_label_values(binding), names, strict=True):
        if isinstance(value, Column | Template) and (not name or name.startswith("~")):
            problem = f"{name!r} starts with '~', which no label may" if name else "is empty"
            raise Misfit(f"the label from column {', '.join(columns_of(value))} {problem}")
