"""How two values combine. This defines the strategies; fold.py does the same on whole columns where it can."""

import math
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


class Uncombinable(Exception):
    def __init__(self, cause: Cause, reason: str) -> None:
        super().__init__(reason)
        self.cause = cause


def suits(strategy: Strategy, of: Type) -> bool:
    match strategy:
        case Strategy.REPLACE | Strategy.OVERRIDE | Strategy.FIRST:
            return True
        case Strategy.SUM:
            return not of.many and of.scalar in _NUMBERS
        case Strategy.BIGGER | Strategy.SMALLER:
            return not of.many and of.scalar in _ORDERED
    return of.many


def combine(strategy: Strategy, of: Type, old: Any, new: Any) -> Any:
    """Raises Uncombinable."""
    if strategy is Strategy.REPLACE or old is None:
        return new
    if new is None or strategy is Strategy.FIRST:
        return old
    if not suits(strategy, of):
        raise Uncombinable(Cause.BAD_VALUE, f"{strategy} cannot combine values of type {of}")
    match strategy:
        case Strategy.SUM:
            return _sum(of, old, new)
        case Strategy.BIGGER | Strategy.SMALLER:
            pick = max if strategy is Strategy.BIGGER else min
            # As in Java, NaN is the greatest number.
            return pick(old, new, key=Decimal if of.scalar is Scalar.DECIMAL else lambda each: (each != each, each))
        case Strategy.APPEND if of.cardinality is Cardinality.LIST:
            return old + new
        case Strategy.APPEND | Strategy.UNION:
            return list(dict.fromkeys(old + new))
        case Strategy.INTERSECTION:
            others = set(new)
            return [each for each in dict.fromkeys(old) if each in others]
        case Strategy.ELIMINATE:
            others = set(new)
            return [each for each in old if each not in others]
    return new


def _sum(of: Type, old: Any, new: Any) -> Any:
    if of.scalar is Scalar.DECIMAL:
        exact = _EXACT.add(Decimal(old), Decimal(new))
        if of.precision is None or exact.copy_abs() < 10 ** (of.precision - (of.scale or 0)):
            return f"{exact:f}"
    else:
        low, high = RANGES[of.scalar]
        total = old + new
        if low <= total <= high or not (math.isfinite(old) and math.isfinite(new)):
            return float(np.float32(total)) if of.scalar is Scalar.FLOAT else total
    raise Uncombinable(Cause.OVERFLOW, f"the sum of {old} and {new} does not fit {of}")
