"""Dynamic ("loose") properties, whose names and types come from the rows, as ordinary property columns."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.plan.binding import NamedField, PropertyBag, Value, columns_of
from graph_assets.plan.schema import Cardinality, Type
from graph_assets.plan.value_format import ValueFormat
from graph_assets.tables.elements import arrow_type, as_array, mask
from graph_assets.transform.cells import evaluate
from graph_assets.transform.record import without_markers
from graph_assets.transform.values import as_text, convert

Faults = dict[int, tuple[str, str]]  # Per row: the column and the reason.


class Loose(NamedTuple):
    columns: dict[str, tuple[Type, pa.Array]]
    faults: Faults
    widenings: list[int]  # The rows that turn a property with single values into a set.


@dataclass(frozen=True)
class _Values:
    """Values of one name and type from one cell of several rows, in row order."""

    name: str
    type: Type
    rows: np.ndarray
    values: pa.Array
    column: str


def loose_columns(
    cells: pa.Table, loose: Iterable[NamedField | PropertyBag], value_format: ValueFormat, known: Mapping[str, Type]
) -> Loose:
    """The loose properties of one label's rows.

    A property has its `known` type, or else that of its first valid row. A single value may widen to a set.
    """
    faults: Faults = {}
    found = []
    for each in loose:
        read = (
            _named(each, cells, value_format, faults)
            if isinstance(each, NamedField)
            else _bag(each, cells, value_format, faults)
        )
        found += [_converted(raw, value_format, faults) for raw in read]
    types = _settle_types(found, known, faults)
    by_name: dict[str, list[_Values]] = {}
    for values in _sound(found, faults):
        by_name.setdefault(values.name, []).append(values)
    columns, widenings = {}, []
    for name, parts in by_name.items():
        of = types[name]
        if not of.many and (sets := [int(part.rows[0]) for part in parts if part.type.many]):
            if name in known or any(part.rows[0] < min(sets) for part in parts):
                widenings.append(min(sets))
            of = replace(of, cardinality=Cardinality.SET)
        columns[name] = (of, _column(parts, of, len(cells)))
    return Loose(columns, faults, widenings)


def _named(named: NamedField, table: pa.Table, value_format: ValueFormat, faults: Faults) -> list[_Values]:
    field = named.field
    names = as_text(evaluate(named.name, table, value_format), value_format)
    cells = without_markers(evaluate(field.value, table, value_format), field.nulls)
    for row in pc.indices_nonzero(pc.and_(cells.is_valid(), names.is_null())).to_pylist():
        faults.setdefault(row, (_source(named.name), "the value has no property name"))
    given = pa.table({"name": names, "row": np.arange(len(table))}).filter(cells.is_valid()).drop_null()
    groups = given.group_by("name", use_threads=False).aggregate([("row", "list")])
    return [
        _Values(name.as_py(), field.type, rows.values.to_numpy(), cells.take(rows.values), _source(field.value))
        for name, rows in zip(groups["name"], groups["row_list"], strict=True)
    ]


def _bag(bag: PropertyBag, table: pa.Table, value_format: ValueFormat, faults: Faults) -> list[_Values]:
    column = _source(bag.value)
    groups: defaultdict[tuple[str, Type], tuple[list[int], list[str]]] = defaultdict(lambda: ([], []))
    for row, cell in enumerate(as_text(evaluate(bag.value, table, value_format), value_format).to_pylist()):
        try:
            for name, of, text in bag.parse(cell) if cell else ():
                rows, texts = groups[name, of]
                rows.append(row)
                texts.append(text)
        except ValueError as error:
            faults.setdefault(row, (column, str(error)))
    return [
        _Values(name, of, np.array(rows), pa.array(texts, pa.string()), column)
        for (name, of), (rows, texts) in groups.items()
    ]


def _converted(raw: _Values, value_format: ValueFormat, faults: Faults) -> _Values:
    converted = convert(raw.values, raw.type.element, value_format)
    reasons = converted.faults
    if not raw.name or raw.name.startswith("~"):
        reasons = dict.fromkeys(range(len(raw.rows)), "a name must not be empty or start with '~'")
    for index, reason in reasons.items():
        faults.setdefault(int(raw.rows[index]), (raw.column, f"property {raw.name!r}: {reason}"))
    return _only(replace(raw, values=converted.values), mask(converted.values.is_valid()))


def _settle_types(found: list[_Values], known: Mapping[str, Type], faults: Faults) -> dict[str, Type]:
    """Give each new name a type as if the rows came one by one, and fault the rows that disagree."""
    types = dict(known)
    while True:
        for values in found:
            if (of := types.get(values.name)) and not _fits(values.type, of):
                reason = f"property {values.name!r} is {of} in this label, not {values.type}"
                for row in values.rows.tolist():
                    faults.setdefault(row, (values.column, reason))
        found = _sound([values for values in found if values.name not in types], faults)
        if not found:
            return types
        first = min(int(values.rows[0]) for values in found)
        new: dict[str, Type] = {}
        for values in found:
            if values.rows[0] == first and new.setdefault(values.name, values.type.element) != values.type.element:
                faults.setdefault(first, (values.column, f"property {values.name!r} is given with two types"))
        if first not in faults:
            types |= new


def _fits(given: Type, stored: Type) -> bool:
    return given.element == stored.element and stored.cardinality is not Cardinality.LIST


def _sound(found: list[_Values], faults: Faults) -> list[_Values]:
    """Without the values of faulty rows."""
    if faults:
        faulty = np.fromiter(faults, np.int64)
        found = [_only(values, ~np.isin(values.rows, faulty)) for values in found]
    return [values for values in found if len(values.rows)]


def _only(values: _Values, keep: np.ndarray) -> _Values:
    return values if keep.all() else replace(values, rows=values.rows[keep], values=values.values.filter(keep))


def _column(parts: list[_Values], of: Type, length: int) -> pa.Array:
    """Per row, all its distinct values for a set, or else its last one."""
    rows = np.concatenate([part.rows for part in parts])
    values = pa.concat_arrays([part.values for part in parts])
    if not of.many:
        last = np.full(length, -1)
        np.maximum.at(last, rows, np.arange(len(rows)))
        return values.take(pa.array(last, mask=last < 0))
    pairs = pa.table({"row": rows, "value": values}).group_by(["row", "value"]).aggregate([]).sort_by("row")
    counts = np.bincount(pairs["row"].to_numpy(), minlength=length)
    offsets = pa.array(np.append(0, counts.cumsum()), pa.int32())
    return pa.ListArray.from_arrays(offsets, as_array(pairs["value"]), mask=pa.array(counts == 0)).cast(arrow_type(of))


def _source(value: Value) -> str:
    return ", ".join(columns_of(value))
