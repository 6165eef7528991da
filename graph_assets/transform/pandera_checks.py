"""The pandera side of `validation`: its schemas, and its errors as Violations."""

import copy
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pandera.errors
import pandera.pandas as pandera_pandas
import pyarrow as pa

from graph_assets.errors import LoadError
from graph_assets.tables.elements import as_array
from graph_assets.tables.groups import flags
from graph_assets.tables.ledger import Cause
from graph_assets.transform.validation import CheckedColumn, Constraint, Violation, shown


def validate(checked_columns: Sequence[CheckedColumn]) -> Iterator[Violation]:
    data: dict[str, pa.Array] = {}
    columns: dict[str, pandera_pandas.Column] = {}
    for index, checked in enumerate(checked_columns):
        if checked.faults:
            data[f"{index} converted"] = pa.array(~flags(np.array(list(checked.faults)), len(checked.values)))
            columns[f"{index} converted"] = pandera_pandas.Column(checks=pandera_pandas.Check.equal_to(True))
        if checked.may_fail:
            checks = [_check(constraint) for constraint in checked.constraints]
            data[f"{index} value"] = checked.values
            columns[f"{index} value"] = pandera_pandas.Column(checks=checks, nullable=not checked.required)
    errors = _errors(pandera_pandas.DataFrameSchema(columns), pa.table(data))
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
    schema = copy.deepcopy(schema.to_schema() if hasattr(schema, "to_schema") else schema)
    for part in (schema, *schema.columns.values()):
        part.dtype, part.coerce, part.drop_invalid_rows = None, False, False
    for error in _errors(schema, properties):
        rows, column = _rows(error), error.schema.name if error.schema.name in properties.column_names else None
        values = shown(as_array(properties[column]).take(rows)) if column else ["the row"] * len(rows)
        check = getattr(error.check, "error", None) or getattr(error.check, "name", error.check)
        yield Violation(rows, Cause.FAILED_RULE, column, [f"{text} fails the check {check}" for text in values])


def _check(constraint: Constraint) -> pandera_pandas.Check:
    def passes(series: pd.Series) -> pd.Series:
        return pd.Series(~constraint.failures(as_array(pa.array(series))), series.index)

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
