"""Which rows are rejected. pandera decides, with a schema derived from the graph's schema and the user's rules.

Values are converted first and never coerced, for coercion would turn 300 into 44 in an int8.
"""

import importlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from types import ModuleType
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.plan.mapping import Rule
from graph_assets.plan.schema import Scalar, Type
from graph_assets.plan.value_format import TimeFormat, ValueFormat
from graph_assets.startup import importing
from graph_assets.tables.elements import mask
from graph_assets.tables.groups import flags
from graph_assets.tables.ledger import Cause
from graph_assets.transform.values import as_text, convert

_NARROW = {Scalar.INT8: (-128, 127), Scalar.INT32: (-(2**31), 2**31 - 1), Scalar.UINT32: (0, 2**32 - 1)}
ISO_FORMAT = ValueFormat(TimeFormat(("yyyy-MM-dd[ HH:mm:ss[.SSSSSS]][Z]", "yyyy-MM-dd'T'HH:mm:ss[.SSSSSS][Z]")))
_SHOWN = 60


@dataclass(frozen=True)
class Constraint:
    """A condition on values, such as a range. Nulls always pass, and a list passes if all its items do."""

    holds: Callable[[pa.Array], pa.Array]
    otherwise: str  # The end of the message, as in "300 <does not fit int8>".
    cause: Cause = Cause.BAD_VALUE

    def failures(self, values: pa.Array) -> np.ndarray:
        items = values.flatten() if pa.types.is_list(values.type) else values
        failed = ~mask(self.holds(items)) & mask(items.is_valid())
        return failed if items is values else flags(values.value_parent_indices().to_numpy()[failed], len(values))


@dataclass(frozen=True)
class CheckedColumn:
    """A converted column, with the constraints to check on it."""

    name: str  # The property, or what else the value is.
    column: str  # The input columns behind it.
    values: pa.Array
    faults: Mapping[int, str] = field(default_factory=dict)  # Cells that did not convert.
    required: bool = False
    constraints: Sequence[Constraint] = ()
    identifies: bool = False  # It is part of a key, so it is checked even in a row that deletes.
    if_null: str = ""  # Advice that follows the reason, where a required value is absent.

    @cached_property
    def may_fail(self) -> bool:
        """False if it has no rules and plainly fits its type, as most do. To pandera, NaN is a null."""
        if self.required and (self.values.null_count or pa.types.is_floating(self.values.type)):
            return True
        return any(each.cause is Cause.FAILED_RULE or each.failures(self.values).any() for each in self.constraints)


@dataclass(frozen=True)
class Violation:
    """The rows that fail one check, with a reason for each."""

    rows: np.ndarray
    cause: Cause
    column: str | None
    reasons: list[str]
    identifies: bool = False


def type_constraints(of: Type, max_bytes: int | None = None) -> list[Constraint]:
    constraints = []
    if of.scalar in _NARROW:
        low, high = _NARROW[of.scalar]
        constraints.append(
            Constraint(
                lambda values: pc.and_(pc.greater_equal(values, low), pc.less_equal(values, high)),
                f"does not fit {of.scalar}, which holds {low} to {high}",
            )
        )
    if max_bytes is not None and of.scalar in (Scalar.TEXT, Scalar.BLOB):
        constraints.append(
            Constraint(
                lambda values: pc.less_equal(pc.binary_length(values), max_bytes), f"is over {max_bytes} bytes long"
            )
        )
    return constraints


def rule_constraints(rule: Rule, of: Type) -> list[Constraint]:
    """Raises ValueError if the rule does not suit the type."""

    def typed(values: Sequence[Any]) -> pa.Array:
        converted = convert(pa.array(map(str, values), pa.string()), of.element, ISO_FORMAT, trim=False)
        if converted.faults:
            raise ValueError(next(iter(converted.faults.values())))
        return converted.values

    def bound(compare: Callable[[Any, Any], Any], value: Any) -> Callable[[pa.Array], pa.Array]:
        limit = typed([value])[0]
        if of.scalar is not Scalar.DECIMAL:
            return lambda values: compare(values, limit)
        # Decimals are text, with more digits than any Arrow number.
        return lambda values: compare(
            pa.array(
                [each and int(Decimal(each).compare(Decimal(limit.as_py()))) for each in values.to_pylist()], "i1"
            ),
            0,
        )

    tests: list[tuple[Callable[[pa.Array], pa.Array], str]] = []
    if rule.minimum is not None:
        tests.append((bound(pc.greater_equal, rule.minimum), f"is below the minimum {rule.minimum}"))
    if rule.maximum is not None:
        tests.append((bound(pc.less_equal, rule.maximum), f"is above the maximum {rule.maximum}"))
    if rule.allowed is not None:
        allowed = typed(rule.allowed)
        tests.append((lambda values: pc.is_in(values, allowed.cast(values.type)), "is not an allowed value"))
    if rule.pattern is not None:
        pattern = f"^(?:{rule.pattern})$"
        pc.match_substring_regex(pa.array([""]), pattern)  # A bad pattern raises ArrowInvalid, a ValueError.
        tests.append(
            (
                lambda values: pc.match_substring_regex(as_text(values, ISO_FORMAT), pattern),
                f"does not match {rule.pattern}",
            )
        )
    return [Constraint(*test, Cause.FAILED_RULE) for test in tests]


def validate(checked_columns: Sequence[CheckedColumn]) -> Iterator[Violation]:
    """Every violation. Of a row's violations, the most informative comes first."""
    if any(each.faults or each.may_fail for each in checked_columns):
        yield from _pandera().validate(checked_columns)


def validate_with(schema: Any, properties: pa.Table) -> Iterator[Violation]:
    """The failures under a user's own pandera schema. Its types are ignored: the graph's schema has decided those."""
    return _pandera().validate_with(schema, properties)


def _pandera() -> ModuleType:
    """pandera and pandas take half a second to import, which a command that checks no row need not wait for."""
    with importing():
        return importlib.import_module("graph_assets.transform.pandera_checks")


def shown(values: pa.Array) -> list[str]:
    """Values as messages quote them."""
    texts = (repr(each) if isinstance(each, str | bytes) else str(each) for each in values.to_pylist())
    return [text if len(text) <= _SHOWN else f"{text[:_SHOWN]}..." for text in texts]
