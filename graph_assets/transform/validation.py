"""Which rows are rejected. pandera decides, with a schema derived from the graph's schema and the user's rules.

Values are converted first and never coerced, for coercion would turn 300 into 44 in an int8.
"""

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pandera.errors
import pandera.pandas as pandera_pandas
import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.errors import LoadError
from graph_assets.plan.mapping import Rule
from graph_assets.plan.schema import Scalar, Type
from graph_assets.plan.value_format import TimeFormat, ValueFormat
from graph_assets.tables.elements import as_array, mask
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
    """Every failed check, in the order of the columns, so that a row's first reason is its most basic one."""
    data: dict[str, pa.Array] = {}
    columns: dict[str, pandera_pandas.Column] = {}
    for index, checked in enumerate(checked_columns):
        if checked.faults:
            data[f"{index} converted"] = pa.array(~flags(np.array(list(checked.faults)), len(checked.values)))
            columns[f"{index} converted"] = pandera_pandas.Column(checks=pandera_pandas.Check.equal_to(True))
        if checked.required or checked.constraints:
            checks = [_check(constraint) for constraint in checked.constraints]
            data[f"{index} value"] = checked.values
            columns[f"{index} value"] = pandera_pandas.Column(checks=checks, nullable=not checked.required)
    errors = _errors(pandera_pandas.DataFrameSchema(columns), pa.table(data)) if data else []
    for error in sorted(errors, key=lambda error: list(columns).index(error.schema.name)):
        position, role = error.schema.name.split()
        checked, rows = checked_columns[int(position)], _rows(error)
        if role == "converted":
            cause, reasons = Cause.BAD_VALUE, [checked.faults[row] for row in rows.tolist()]
        elif error.check_index is None:
            cause, reasons = Cause.MISSING_VALUE, [f"{checked.name!r} needs a value{checked.if_null}"] * len(rows)
        else:
            constraint = checked.constraints[error.check_index]
            cause, reasons = (
                constraint.cause,
                [f"{text} {constraint.otherwise}" for text in shown(checked.values.take(rows))],
            )
        yield Violation(rows, cause, checked.column or checked.name, reasons, checked.identifies)


def validate_with(schema: Any, properties: pa.Table) -> Iterator[Violation]:
    """The failures under a user's own pandera schema. Its types are ignored: the graph's schema has decided those."""
    schema = copy.deepcopy(schema.to_schema() if hasattr(schema, "to_schema") else schema)
    for part in (schema, *schema.columns.values()):
        part.dtype, part.coerce, part.drop_invalid_rows = None, False, False
    for error in _errors(schema, properties):
        rows, column = _rows(error), error.schema.name if error.schema.name in properties.column_names else None
        values = shown(as_array(properties[column]).take(rows)) if column else ["the row"] * len(rows)
        check = getattr(error.check, "error", None) or getattr(error.check, "name", error.check)
        yield Violation(rows, Cause.FAILED_RULE, column, [f"{text} fails the check {check}" for text in values])


def shown(values: pa.Array) -> list[str]:
    """Values as messages quote them."""
    texts = (repr(each) if isinstance(each, str | bytes) else str(each) for each in values.to_pylist())
    return [text if len(text) <= _SHOWN else f"{text[:_SHOWN]}..." for text in texts]


def _check(constraint: Constraint) -> pandera_pandas.Check:
    def passes(series: pd.Series) -> pd.Series:
        values = as_array(pa.array(series))
        items = values.flatten() if pa.types.is_list(values.type) else values
        failed = ~mask(constraint.holds(items)) & mask(items.is_valid())
        if items is not values:
            failed = flags(values.value_parent_indices().to_numpy()[failed], len(values))
        return pd.Series(~failed, series.index)

    return pandera_pandas.Check(passes, ignore_na=False)


def _errors(schema: Any, table: pa.Table) -> list[pandera.errors.SchemaError]:
    try:
        schema.validate(table.to_pandas(types_mapper=pd.ArrowDtype), lazy=True, inplace=True)
    except pandera.errors.SchemaErrors as errors:
        return errors.schema_errors
    return []


def _rows(error: pandera.errors.SchemaError) -> np.ndarray:
    cases = error.failure_cases
    if not isinstance(cases, pd.DataFrame) or "index" not in cases or cases["index"].isna().any():
        raise LoadError(f"validation failed for a whole column, not for single rows: {error}")
    return np.unique(cases["index"].to_numpy(np.int64))
