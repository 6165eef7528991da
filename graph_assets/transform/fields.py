"""From cells to the typed values of fields and keys."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.plan.binding import Field, Key, columns_of
from graph_assets.plan.schema import TEXT, Cardinality, Scalar, Type
from graph_assets.plan.value_format import ValueFormat
from graph_assets.tables import keys
from graph_assets.tables.elements import gather, lists_of, mask
from graph_assets.tables.groups import distinct_items
from graph_assets.transform.cells import evaluate
from graph_assets.transform.validation import CheckedColumn, type_constraints
from graph_assets.transform.values import as_text, convert, equals_any
from graph_assets.transform.values import replace as replace_cells


@dataclass(frozen=True)
class KeyColumn:
    text: pa.Array
    parts: list[CheckedColumn]
    checks: list[CheckedColumn]  # The parts, and the whole where its length is limited.
    skipped: dict[str, np.ndarray]  # By input column: the rows to pass over, for it is empty.


def read_field(field: Field, cells: pa.Table, value_format: ValueFormat) -> CheckedColumn:
    return _convert(field, _cells(field, cells, value_format), cells, value_format)


def read_key(key: Key, cells: pa.Table, value_format: ValueFormat) -> KeyColumn:
    if key.encoded:
        text = evaluate(key.parts[0].value, cells, value_format)
        return KeyColumn(text, [], [CheckedColumn("key", key_columns(key), text, required=True, identifies=True)], {})
    parts, skipped = [], {}
    for field in key.parts:
        given = _cells(field, cells, value_format)
        part = _convert(field, given, cells, value_format)
        empty = mask(equals_any(given, ("",)))
        if field.type.scalar is Scalar.TEXT:
            empty = empty | mask(pc.equal(pc.binary_length(part.values), 0))
        if empty.any():
            faults = {**part.faults, **dict.fromkeys(np.flatnonzero(empty).tolist(), f"{field.name!r} is empty")}
            part = replace(part, faults=faults)
            if key.skip_empty:
                skipped[part.column] = empty
        parts.append(replace(part, required=not key.optional, identifies=True))
    text = keys.encode([part.values for part in parts])
    checks = list(parts)
    if (generated := keys.is_generated(text)).true_count:
        faults = dict.fromkeys(np.flatnonzero(mask(generated)).tolist(), f"no key may start with {keys.GENERATED!r}")
        checks.append(CheckedColumn("key", key_columns(key), text, faults, identifies=True))
    if key.max_bytes is not None:
        constraints = type_constraints(TEXT, key.max_bytes)
        checks.append(CheckedColumn("key", key_columns(key), text, constraints=constraints, identifies=True))
    return KeyColumn(text, parts, checks, skipped)


def key_columns(key: Key) -> str:
    return ", ".join(name for part in key.parts for name in columns_of(part.value))


def collect(items: Sequence[pa.Array], to: Type) -> pa.Array:
    """One list or set from columns that each give an item, or several."""
    if any(pa.types.is_list(each.type) for each in items):
        lists = [each if pa.types.is_list(each.type) else gather([each]) for each in items]
        joined = _join_rows(lists)
    else:
        joined = gather(items)
    return distinct_items(joined) if to.cardinality is Cardinality.SET else joined


def _join_rows(lists: Sequence[pa.Array]) -> pa.Array:
    parents = np.concatenate([each.value_parent_indices().to_numpy() for each in lists])
    values = pa.concat_arrays([each.flatten().cast(lists[-1].type.value_type) for each in lists])
    null = np.logical_and.reduce([mask(each.is_null()) for each in lists])
    return lists_of(values.take(np.argsort(parents, kind="stable")), np.bincount(parents, minlength=len(null)), null)


def _cells(field: Field, cells: pa.Table, value_format: ValueFormat) -> pa.Array:
    given = evaluate(field.value, cells, value_format)
    if field.nulls and (absent := equals_any(given, field.nulls)).true_count:
        given = pc.if_else(absent.fill_null(False), pa.scalar(None, given.type), given)
    return replace_cells(given, field.replacements, value_format) if field.replacements else given


def _convert(field: Field, given: pa.Array, cells: pa.Table, value_format: ValueFormat) -> CheckedColumn:
    if prefix := field.prefix:
        before = prefix if isinstance(prefix, str) else as_text(evaluate(prefix, cells, value_format), value_format)
        given = pc.binary_join_element_wise(before, as_text(given, value_format), "")
    to = field.type.element if field.one_element else field.type
    converted = convert(given, to, value_format, trim=field.trim)
    column = ", ".join(columns_of(field.value))
    return CheckedColumn(
        field.name, column, converted.values, converted.faults, constraints=type_constraints(to, field.max_bytes)
    )
