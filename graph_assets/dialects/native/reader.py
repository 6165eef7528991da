"""Works out a native mapping's values for a chunk: filters, `each`, paths and expressions."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.dialects.native import sandbox
from graph_assets.dialects.native.cells import Cells
from graph_assets.dialects.native.terms import Cell, Constant, Expression, Term
from graph_assets.errors import LoadError, did_you_mean
from graph_assets.plan.binding import Derived
from graph_assets.plan.schema import Scalar
from graph_assets.plan.value_format import ValueFormat
from graph_assets.sources.changes.formats import format_like
from graph_assets.tables import groups
from graph_assets.tables.chunk import MIXED
from graph_assets.tables.elements import mask, numeric_arrow_type
from graph_assets.transform.unfold import ELEMENT_BYTES, bytes_per_row, too_large
from graph_assets.transform.validation import type_constraints
from graph_assets.transform.values import as_text, convert
from graph_assets.transform.values.cells import only, plain, text_of
from graph_assets.transform.values.lists import regroup

_TIMES = (Scalar.INSTANT, Scalar.DATETIME, Scalar.DATE)


@dataclass(frozen=True)
class Reader:
    """The Derivation of a native mapping. Filters run first, so `where` can guard an expression from bad rows."""

    conditions: tuple[Term, ...]
    each: Term | None
    ends: Mapping[str, Term]  # By the name of the derived column. A row in which one is null gives no edge.
    values: Mapping[str, Term]
    nulls: tuple[str, ...]
    list_separator: str | None

    def weights(self, cells: pa.Table, value_format: ValueFormat, shared: dict[Any, Any]) -> np.ndarray | None:
        if self.each is None:
            return None
        lists = _Pass(self, cells, np.arange(len(cells)), value_format, shared).lists(self.each)
        return lists.sizes * lists.item_bytes

    def derive(self, cells: pa.Table, rows: np.ndarray, value_format: ValueFormat, shared: dict[Any, Any]) -> Derived:
        run = _Pass(self, cells, rows, value_format, shared)
        for condition in (each for each in self.conditions if not each.in_item):
            run.keep(mask(run.typed(condition)))
        if self.each:
            run.expand(self.each)
        for condition in (each for each in self.conditions if each.in_item):
            run.keep(mask(run.typed(condition)))
        for name, term in self.ends.items():
            run.columns[name] = run.typed(term) if isinstance(term, Cell) and term.declared else run.given(term)
        if self.ends:
            run.keep(np.logical_and.reduce([_is_key(each) for each in run.columns.values()]))
        for name, term in self.values.items():
            run.columns[name] = run.given(term)
        run.keep(np.ones(len(run.rows), bool))
        return Derived(pa.table(run.columns), run.rows, run.elements, run.faults, tuple(run.warnings))


@dataclass(frozen=True)
class _Lists:
    """What `each` gives for all the rows of a chunk."""

    items: Cells
    starts: np.ndarray  # Of each row's items.
    sizes: np.ndarray
    item_bytes: np.ndarray  # What one item costs, with its own copy of the row's other cells.
    faults: dict[int, str]


class _Pass:
    """Evaluates one mapping on one chunk.

    Its entries are rows at first, and after `expand` the items of their lists.
    """

    def __init__(
        self, reader: Reader, table: pa.Table, rows: np.ndarray, value_format: ValueFormat, shared: dict[Any, Any]
    ) -> None:
        self._reader, self._table, self._value_format, self._shared = reader, table, value_format, shared
        if Cells not in shared:
            shared[Cells] = Cells.of_table(table)
        self._row_cells = self._item_cells = shared[Cells]
        self._items = rows  # Each entry's place in `_item_cells`.
        self._typed: dict[Cell, pa.Array] = {}
        self.rows = rows
        self.elements: np.ndarray | None = None
        self.columns: dict[str, pa.Array] = {}
        self.faults: dict[int, tuple[str, str]] = {}
        self.warnings: list[str] = []

    def keep(self, wanted: np.ndarray) -> None:
        """Go on with these entries, except those of rows that have failed."""
        if self.faults:
            wanted = wanted & ~groups.flags(np.array(list(self.faults)), len(self._table))[self.rows]
        if not wanted.all():
            self.rows, self._items = self.rows[wanted], self._items[wanted]
            self.elements = None if self.elements is None else self.elements[wanted]
            self.columns = {name: column.filter(wanted) for name, column in self.columns.items()}
            self._typed = {}

    def expand(self, each: Term) -> None:
        lists = self.lists(each)
        self._fail(each, _at(lists.faults, self.rows))
        sizes = lists.sizes[self.rows]
        self.rows = np.repeat(self.rows, sizes)
        self.elements = (np.arange(len(self.rows)) - np.repeat(np.cumsum(sizes) - sizes, sizes)).astype(np.int32)
        self._items, self._item_cells, self._typed = lists.starts[self.rows] + self.elements, lists.items, {}

    def lists(self, each: Term) -> _Lists:
        if each not in self._shared:
            run = _Pass(self._reader, self._table, np.arange(len(self._table)), self._value_format, self._shared)
            self._shared[each] = run._lists(each), run.warnings
        lists, warnings = self._shared[each]
        self.warnings += warnings
        return lists

    def _lists(self, each: Term) -> _Lists:
        given = self.given(each)
        lists = given if pa.types.is_list(given.type) else self._as_lists(each, Cells(given)).values
        sizes = pc.list_value_length(lists).fill_null(0).to_numpy().astype(np.int64)
        starts = np.cumsum(sizes) - sizes
        holders = {name.partition(".")[0] for name in each.origins}
        others = self._table.select([name for name in self._table.column_names if name not in holders])
        item_bytes = ELEMENT_BYTES + bytes_per_row(others)
        faults = too_large(sizes, sizes * item_bytes) | {row: reason for row, (_, reason) in self.faults.items()}
        sizes[list(faults)] = 0
        return _Lists(Cells(plain(lists.flatten())), starts, sizes, item_bytes, faults)

    def given(self, term: Term) -> pa.Array:
        """Each entry's value, ready to be converted to the term's type."""
        if isinstance(term, Constant):
            return pa.repeat(term.value, len(self.rows))
        if isinstance(term, Expression):
            inputs = [self.typed(each) for each in term.inputs]
            try:
                values, faults = sandbox.evaluate(term.sql, inputs, len(self.rows))
            except LoadError as error:
                raise LoadError(f"{term.text} cannot be worked out: {error}") from None
            self._fail(term, {entry: f"{term.text}: {reason}" for entry, reason in faults.items()})
            return plain(values)
        cells = self._cells(term)
        self._fail(term, cells.faults)
        values = self._as_lists(term, cells).values if term.type.many else cells.values
        # A number is read as text here, for only the date format or the boolean words say what 20250301 or 1 means.
        if term.type.scalar is Scalar.BOOLEAN or (
            term.type.scalar in _TIMES and not self._value_format.times.epoch_text
        ):
            return regroup(values, _spelled(values.flatten())) if term.type.many else _spelled(values)
        return values

    def typed(self, term: Term) -> pa.Array:
        """Each entry's value as an expression takes it. A cell that does not fit its type fails its row."""
        if not isinstance(term, Cell):
            return self.given(term)
        if term not in self._typed:
            values, faults = convert(self.given(term), term.type, self._value_format)
            for constraint in [] if term.type.many else type_constraints(term.type):
                unfit = mask(pc.invert(constraint.holds(values)))
                faults |= {entry: f"{values[entry]} {constraint.otherwise}" for entry in np.flatnonzero(unfit).tolist()}
                values = only(values, ~unfit)
            self._fail(term, faults)
            self._typed[term] = values.cast(numeric_arrow_type(term.type))
        return self._typed[term]

    def _cells(self, cell: Cell) -> Cells:
        found = (self._item_cells if cell.in_item else self._row_cells).find(cell.path)
        if found.siblings:
            close = did_you_mean(cell.path.rpartition(".")[2], found.siblings)
            fix = f". {close}" if close.startswith("Did") else ""
            if format := format_like(found.siblings):
                fix = f". They look like change events: to load their table, add `changes: {format}`"
            self.warnings.append(f"rows were read of which none has {cell.origins[0]!r}{fix}")
        places = self._items if cell.in_item else self.rows
        if len(places) < len(found.values) or (self.elements is not None and not cell.in_item):
            found = Cells(found.values.take(places), _at(found.faults, places))
        nulls = self._reader.nulls
        is_text = cell.type.scalar is Scalar.TEXT and not cell.type.many  # Only text can be empty.
        return found.without(nulls if is_text or "" in nulls else (*nulls, ""))

    def _as_lists(self, term: Term, cells: Cells) -> Cells:
        lists = cells.as_lists(self._reader.list_separator)
        self._fail(term, lists.faults)
        return lists

    def _fail(self, term: Term, faults: Mapping[int, str]) -> None:
        for entry, reason in faults.items():
            self.faults.setdefault(int(self.rows[entry]), (", ".join(term.origins), reason))


def _at(faults: dict[int, str], places: np.ndarray) -> dict[int, str]:
    """The faults of these places, by their position among them."""
    hit = np.flatnonzero(np.isin(places, list(faults))) if faults else np.empty(0, int)
    return {at: faults[place] for at, place in zip(hit.tolist(), places[hit].tolist(), strict=True)}


def _spelled(values: pa.Array) -> pa.Array:
    if values.type == MIXED:
        return text_of(values)
    return (
        as_text(values, ValueFormat())
        if pa.types.is_integer(values.type) or pa.types.is_floating(values.type)
        else values
    )


def _is_key(values: pa.Array) -> np.ndarray:
    return mask(pc.not_equal(values, "") if values.type == pa.string() else values.is_valid())
