"""Folds the rows of each key, in order, into one element."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from graph_assets.loading.resolve.strategies import RANGES, Items, Row, Uncombinable, combine_rows, suits
from graph_assets.plan.mapping import Strategy
from graph_assets.plan.schema import Cardinality, Label, Scalar, Type
from graph_assets.tables import groups
from graph_assets.tables.elements import ALIAS, as_array, lists_of, mask
from graph_assets.tables.ledger import Cause

_SEQUENTIAL = (Strategy.INTERSECTION, Strategy.ELIMINATE)


@dataclass(frozen=True)
class Folded:
    """One element for each key."""

    elements: pa.Table
    keys: np.ndarray  # The key of each element.
    faults: dict[int, tuple[Cause, str, str]]  # Rows left out, with the property and the reason.


def fold(
    label: Label, rows: pa.Table, keys: np.ndarray, mappings: np.ndarray, rules: Sequence[Mapping[str, Strategy]]
) -> Folded:
    """`keys` numbers each row's key, and `rules[mappings[row]]` has its strategies. A stored element is a first row."""
    sizes = np.bincount(keys)
    if sizes.max(initial=0) <= 1:
        return Folded(rows, keys, {})
    used = [rules[index] for index in np.unique(mappings)]
    by_rows = np.zeros(len(sizes), bool)
    for name, of in label.types.items():
        by_rows |= _needs_row_by_row({rule[name] for rule in used}, of, as_array(rows[name]), keys, len(sizes))
    slow = (by_rows & (sizes > 1))[keys]
    if not slow.any():
        return _by_columns(label, rows, keys, used[0])
    one_by_one = _by_rows(label, rows, keys, np.flatnonzero(slow), [rules[index] for index in mappings[slow]])
    # Where mappings differ, only keys with one row are left, and any rule passes those through.
    rule = {
        name: Strategy.REPLACE if _never_by_columns({each[name] for each in used}, of) else used[0][name]
        for name, of in label.types.items()
    }
    rest = _by_columns(label, rows.filter(~slow), keys[~slow], rule)
    return Folded(
        pa.concat_tables([rest.elements, one_by_one.elements]),
        np.concatenate([rest.keys, one_by_one.keys]),
        one_by_one.faults,
    )


def _never_by_columns(strategies: set[Strategy], of: Type) -> bool:
    strategy = min(strategies)
    arithmetic = strategy in (Strategy.SUM, Strategy.BIGGER, Strategy.SMALLER)
    unsuited = not suits(strategy, of) or (arithmetic and of.scalar is Scalar.DECIMAL)
    return len(strategies) > 1 or strategy in _SEQUENTIAL or unsuited


def _needs_row_by_row(
    strategies: set[Strategy], of: Type, values: pa.Array, keys: np.ndarray, count: int
) -> np.ndarray | bool:
    """A mask of the keys that cannot be folded on whole columns, such as those whose sum might overflow."""
    if _never_by_columns(strategies, of):
        return True
    if strategies != {Strategy.SUM}:
        return False
    sizes = np.abs(values.fill_null(0).to_numpy().astype(np.float64))
    return ~(np.bincount(keys, sizes, count) < RANGES[of.scalar][1] * 0.99)


def _by_columns(label: Label, rows: pa.Table, keys: np.ndarray, rule: Mapping[str, Strategy]) -> Folded:
    used = np.bincount(keys) > 0
    dense, count = (np.cumsum(used) - 1)[keys], int(used.sum())
    last = groups.lasts(dense, count)
    columns = []
    for name in rows.column_names:
        strategy = Strategy.OVERRIDE if name == ALIAS else rule.get(name, Strategy.REPLACE)
        if strategy is Strategy.REPLACE:
            columns.append(rows[name].take(last))
        else:
            columns.append(_fold_column(strategy, label.types.get(name), as_array(rows[name]), dense, count))
    return Folded(pa.table(columns, schema=rows.schema), np.flatnonzero(used), {})


def _fold_column(strategy: Strategy, of: Type | None, values: pa.Array, keys: np.ndarray, count: int) -> pa.Array:
    if strategy is Strategy.FIRST:
        return _fold_column(Strategy.OVERRIDE, of, values[::-1], keys[::-1], count)
    given = mask(values.is_valid())
    last = groups.lasts(keys, count, given)
    if strategy is Strategy.OVERRIDE or of is None:
        return values.take(pa.array(last, mask=last < 0))
    values, keys = values.filter(given), keys[given]
    if of.many:
        sizes = np.bincount(keys, values.value_lengths().to_numpy(), count).astype(np.int64)
        joined = lists_of(values.take(np.argsort(keys, kind="stable")).flatten(), sizes, last < 0)
        if strategy is Strategy.APPEND and of.cardinality is Cardinality.LIST:
            return joined
        return groups.distinct_items(joined, np.bincount(keys, minlength=count) > 1)
    numbers = (values.view(f"int{values.type.bit_width}") if pa.types.is_temporal(values.type) else values).to_numpy()
    result = np.zeros(count, numbers.dtype)
    if strategy is not Strategy.SUM:
        result[keys] = numbers
    with np.errstate(invalid="ignore"):
        {Strategy.SUM: np.add, Strategy.BIGGER: np.maximum, Strategy.SMALLER: np.fmin}[strategy].at(
            result, keys, numbers
        )
    return pa.array(result, mask=last < 0).cast(values.type)


def _by_rows(
    label: Label, rows: pa.Table, keys: np.ndarray, chosen: np.ndarray, rules: Sequence[Mapping[str, Strategy]]
) -> Folded:
    elements: dict[int, Row] = {}
    faults, types = {}, label.types
    for index, key, row, rule in zip(
        chosen.tolist(), keys[chosen].tolist(), rows.take(chosen).to_pylist(), rules, strict=True
    ):
        if old := elements.get(key):
            try:
                row = combine_rows(types, rule, old, row)
            except Uncombinable as error:
                faults[index] = error.fault
                continue
            if ALIAS in row and row[ALIAS] is None:
                row[ALIAS] = old[ALIAS]
        elements[key] = row
    for row in elements.values():
        row.update({name: list(value) for name, value in row.items() if isinstance(value, Items)})
    return Folded(pa.Table.from_pylist(list(elements.values()), rows.schema), np.array(list(elements)), faults)
