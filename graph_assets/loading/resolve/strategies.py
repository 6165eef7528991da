"""How two values combine. This defines the strategies; fold.py does the same on whole columns where it can."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping
from decimal import Context, Decimal
from typing import Any

import numpy as np

from graph_assets.plan.mapping import Strategy
from graph_assets.plan.schema import Cardinality, Scalar, Type
from graph_assets.tables.ledger import Cause

RANGES = {
    Scalar.INT8: (-(2**7), 2**7 - 1),
    Scalar.INT32: (-(2**31), 2**31 - 1),
    Scalar.INT64: (-(2**63), 2**63 - 1),
    Scalar.UINT32: (0, 2**32 - 1),
    Scalar.UINT64: (0, 2**64 - 1),
    Scalar.FLOAT: (float(np.finfo(np.float32).min), float(np.finfo(np.float32).max)),
    Scalar.DOUBLE: (float(np.finfo(np.float64).min), float(np.finfo(np.float64).max)),
}
_NUMBERS = {*RANGES, Scalar.DECIMAL}
_ORDERED = {*_NUMBERS, Scalar.INSTANT, Scalar.DATETIME, Scalar.DATE}
_EXACT = Context(prec=1000)

Row = dict[str, Any]  # By column. A collection that rows have changed is an Items.


class Uncombinable(Exception):
    """A row's value cannot be combined with the element's, as when a sum overflows."""

    def __init__(self, cause: Cause, name: str, reason: str) -> None:
        super().__init__(reason)
        self.fault = cause, name, reason


def suits(strategy: Strategy, of: Type) -> bool:
    """Whether the strategy can combine values of this type."""
    match strategy:
        case Strategy.REPLACE | Strategy.OVERRIDE | Strategy.FIRST:
            return True
        case Strategy.SUM:
            return not of.many and of.scalar in _NUMBERS
        case Strategy.BIGGER | Strategy.SMALLER:
            return not of.many and of.scalar in _ORDERED
    return of.many


class Items:
    """A list or a set that rows change in place, so that a row costs its own length and not the collection's."""

    def __init__(self, values: Iterable[Any]) -> None:
        self._values: dict[int, Any] = {}  # In order, by a number that only grows.
        self._places: dict[Any, list[int]] = {}  # By value: its numbers.
        self._repeated: set[Any] = set()
        self._numbers = itertools.count()
        self._append(values)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._values.values())

    def combine(self, strategy: Strategy, of: Type, new: list[Any]) -> None:
        if strategy is Strategy.ELIMINATE:
            self._remove(new)
            return
        if strategy is Strategy.INTERSECTION:
            self._remove(self._places.keys() - set(map(_hashable, new)))
        else:
            self._append(new)
        if strategy is not Strategy.APPEND or of.cardinality is not Cardinality.LIST:
            self._keep_firsts()

    def _append(self, values: Iterable[Any]) -> None:
        for value, number in zip(values, self._numbers, strict=False):
            self._values[number] = value
            places = self._places.setdefault(key := _hashable(value), [])
            places.append(number)
            if len(places) > 1:
                self._repeated.add(key)

    def _remove(self, values: Iterable[Any]) -> None:
        for key in map(_hashable, values):
            self._repeated.discard(key)
            for number in self._places.pop(key, ()):
                del self._values[number]

    def _keep_firsts(self) -> None:
        while self._repeated:
            places = self._places[self._repeated.pop()]
            while len(places) > 1:
                del self._values[places.pop()]


def _hashable(value: Any) -> Any:
    return tuple(value.values()) if isinstance(value, dict) else value  # A point is a dict.


def combine_rows(types: Mapping[str, Type], rule: Mapping[str, Strategy], old: Row, new: Row) -> Row:
    """The element once it has the new row. `old` must not be used again, unless this raises Uncombinable."""
    result, collections = dict(new), []
    for name, of in types.items():
        strategy = rule[name]
        if strategy is Strategy.REPLACE or old[name] is None:
            continue
        if new[name] is None or strategy is Strategy.FIRST:
            result[name] = old[name]
        elif not suits(strategy, of):
            raise Uncombinable(Cause.BAD_VALUE, name, f"{strategy} cannot combine values of type {of}")
        elif strategy is Strategy.SUM:
            result[name] = _sum(name, of, old[name], new[name])
        elif strategy in (Strategy.BIGGER, Strategy.SMALLER):
            # As in Java, NaN is the greatest number.
            order = Decimal if of.scalar is Scalar.DECIMAL else lambda each: (each != each, each)
            result[name] = (max if strategy is Strategy.BIGGER else min)(old[name], new[name], key=order)
        elif strategy is not Strategy.OVERRIDE:
            collections.append(name)
    for name in collections:  # Last, for they change in place.
        result[name] = old[name] if isinstance(old[name], Items) else Items(old[name])
        result[name].combine(rule[name], types[name], new[name])
    return result


def _sum(name: str, of: Type, old: Any, new: Any) -> Any:
    if of.scalar is Scalar.DECIMAL:
        exact = _EXACT.add(Decimal(old), Decimal(new))
        if of.precision is None or exact.copy_abs() < 10 ** (of.precision - (of.scale or 0)):
            return f"{exact:f}"
    else:
        low, high = RANGES[of.scalar]
        total = old + new
        if low <= total <= high or not (math.isfinite(old) and math.isfinite(new)):
            return float(np.float32(total)) if of.scalar is Scalar.FLOAT else total
    raise Uncombinable(Cause.OVERFLOW, name, f"the sum of {old} and {new} does not fit {of}")
