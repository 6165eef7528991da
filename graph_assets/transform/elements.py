"""From rows that share their labels to the columns of their elements."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.errors import LoadError
from graph_assets.plan.binding import Binding, Endpoint, Key, Operation, OperationColumn, columns_of
from graph_assets.plan.mapping import Mapping
from graph_assets.plan.schema import Kind, Label, Property, Scalar, Schema, Type
from graph_assets.plan.value_format import ValueFormat
from graph_assets.tables.batch import OPERATION, Lookup
from graph_assets.tables.elements import ALIAS, ENDS, KEY, arrow_type, mask
from graph_assets.transform.cells import evaluate
from graph_assets.transform.fields import collect, key_columns, read_field, read_key
from graph_assets.transform.labels import Misfit, adopt_types, merge
from graph_assets.transform.loose import loose_columns
from graph_assets.transform.validation import CheckedColumn, Violation, rule_constraints, shown, validate, validate_with
from graph_assets.transform.values import as_text


@dataclass
class Elements:
    """The unchecked columns of rows with one label and one pair of endpoint labels. Raises Misfit."""

    cells: pa.Table
    mapping: Mapping
    binding: Binding
    value_format: ValueFormat
    schema: Schema
    names: Sequence[str | None]  # The label, then an edge's source and target labels.

    columns: dict[str, pa.Array] = field(default_factory=dict)
    ends: list[Lookup] = field(default_factory=list)
    skipped: dict[str, np.ndarray] = field(default_factory=dict)
    widenings: list[int] = field(default_factory=list)
    _checked_columns: list[CheckedColumn] = field(default_factory=list)

    def __post_init__(self) -> None:
        name = str(self.names[0])
        stored = self.schema.label(self.binding.label.kind, name)
        self.binding = binding = adopt_types(self.binding, stored)
        self.label = merge(stored, replace(binding.label, name=name))
        self._read_operations(binding.marker)
        self._read_identity()
        rule = self.mapping.endpoints
        if binding.source and binding.target:
            self._read_endpoint(0, binding.source, rule.source_by)
            self._read_endpoint(1, binding.target, rule.target_by)
        self._read_properties()
        self._reject_unmapped()
        if (deletes := self._deletes).any():  # Their values are not checked, so they may not even fit their types.
            for name in (self.label.types.keys() - self.label.key) & self.columns.keys():
                self.columns[name] = self.columns[name].take(pa.array(np.arange(len(deletes)), mask=deletes))

    @property
    def _deletes(self) -> np.ndarray:
        return self.columns[OPERATION].to_numpy() == Operation.DELETE

    def violations(self) -> Iterator[Violation]:
        deletes = self._deletes
        found = list(validate([*self._checked_columns, *self._property_checks()]))
        if self.mapping.pandera_schema is not None:
            properties = pa.table({name: self._property(name) for name in self.label.types})
            found += validate_with(self.mapping.pandera_schema, properties)
        for violation in found:
            if not violation.identifies and (excused := deletes[violation.rows]).any():
                reasons = [reason for reason, out in zip(violation.reasons, excused, strict=True) if not out]
                violation = replace(violation, rows=violation.rows[~excused], reasons=reasons)
            yield violation

    def _read_operations(self, marker: OperationColumn | None) -> None:
        operations = np.full(len(self.cells), self.mapping.write.operation, np.int8)
        if marker:
            given = as_text(evaluate(marker.value, self.cells, self.value_format), self.value_format)
            which = pc.index_in(given, pa.array(list(marker.operations), pa.string()))
            operations = np.array(list(marker.operations.values()), np.int8)[which.fill_null(0).to_numpy()]
            unknown = np.flatnonzero(mask(which.is_null()))
            reasons = [
                f"{text} is none of the markers {', '.join(marker.operations)}" for text in shown(given.take(unknown))
            ]
            faults = dict(zip(unknown.tolist(), reasons, strict=True))
            self._checked_columns.append(
                CheckedColumn("marker", ", ".join(columns_of(marker.value)), given, faults, identifies=True)
            )
        self.columns[OPERATION] = pa.array(operations)

    def _read_identity(self) -> None:
        binding = self.binding
        if binding.key:
            key = read_key(binding.key, self.cells, self.value_format)
            self.columns[KEY] = key.text
            self.columns |= {name: part.values for name, part in zip(binding.label.key, key.parts, strict=False)}
            self._checked_columns += key.checks
            self.skipped |= key.skipped
        elif self.label.by_endpoints:
            self.columns[KEY] = pa.repeat("", len(self.cells))
        if binding.alias:
            alias = read_field(binding.alias, self.cells, self.value_format)
            self.columns[ALIAS] = alias.values
            self._checked_columns.append(replace(alias, required=not binding.alias_optional, identifies=True))

    def _read_endpoint(self, side: int, end: Endpoint, by: str | None) -> None:
        name = self.names[1 + side]
        label = self.schema.label(Kind.VERTEX, name) if name else None
        key = read_key(fit_endpoint(end, label, by), self.cells, self.value_format)
        label_column, key_column = ENDS[side]
        self.columns[label_column] = pa.repeat(pa.scalar(name, pa.string()), len(self.cells))
        self.columns[key_column] = key.text
        self.ends.append(Lookup(by or (ALIAS if end.by_alias else KEY), key_columns(end.key), end.among))
        advice = f". If a row may lack its {('source', 'target')[side]}, skip it with `rows` in pipeline.yaml"
        self._checked_columns += [
            replace(each, identifies=self.label.by_endpoints, if_null=advice) for each in key.checks
        ]
        self.skipped |= key.skipped

    def _read_properties(self) -> None:
        items: dict[str, list[pa.Array]] = {}
        for each in self.binding.properties:
            checked = read_field(each, self.cells, self.value_format)
            self._checked_columns.append(checked)
            if each.one_element:
                items.setdefault(each.name, []).append(checked.values)
            elif each.name in self.columns:
                self.columns[each.name] = pc.coalesce(checked.values, self.columns[each.name])
            else:
                self.columns[each.name] = checked.values
        if self.binding.loose:
            found, faults, self.widenings = loose_columns(
                self.cells, self.binding.loose, self.value_format, self.label.types
            )
            gained = tuple(Property(name, of) for name, (of, _) in found.items())
            self.label = merge(self.label, replace(self.label, properties=gained))
            for name, (_, values) in found.items():
                if self.label.types[name].many:
                    items.setdefault(name, []).append(values)
                else:
                    self.columns[name] = pc.coalesce(values, self.columns[name]) if name in self.columns else values
            for column in dict.fromkeys(column for column, _ in faults.values()):
                reasons = {row: reason for row, (where, reason) in faults.items() if where == column}
                self._checked_columns.append(CheckedColumn(column, column, pa.nulls(len(self.cells)), reasons))
        for name, columns in items.items():
            given = [self.columns[name]] if name in self.columns else []
            self.columns[name] = collect(given + columns, self.label.types[name])

    def _reject_unmapped(self) -> None:
        for each in self.binding.unmapped:
            texts = as_text(evaluate(each.column, self.cells, self.value_format), self.value_format)
            if len(rows := np.flatnonzero(mask(pc.not_equal(texts, "")))):
                name = each.column.name
                self._checked_columns.append(
                    CheckedColumn(name, name, texts, dict.fromkeys(rows.tolist(), each.reason))
                )

    def _property_checks(self) -> Iterator[CheckedColumn]:
        behind = {each.name: ", ".join(columns_of(each.value)) for each in self.binding.properties}
        for each in self.label.properties:
            try:
                rules = [rule for rule in self.mapping.rules if rule.property == each.name]
                constraints = [constraint for rule in rules for constraint in rule_constraints(rule, each.type)]
            except ValueError as error:
                raise LoadError(f"the rule on {each.name!r} of {self.label} does not suit it: {error}") from error
            if each.required or constraints:
                column = behind.get(each.name, each.name)
                yield CheckedColumn(
                    each.name, column, self._property(each.name), required=each.required, constraints=constraints
                )

    def _property(self, name: str) -> pa.Array:
        if name in self.columns:
            return self.columns[name]
        return pa.nulls(len(self.cells), arrow_type(self.label.types[name]))


def fit_endpoint(end: Endpoint, label: Label | None, by: str | None) -> Key:
    """The endpoint's key, in the order and with the types of what it must meet. Raises Misfit."""
    parts = end.key.parts
    if label is None or end.key.encoded:
        return end.key
    if by and by not in label.types:
        raise Misfit(f"{label} has no property {by!r} to find endpoints by")
    types = (label.types[by],) if by else (Type(Scalar.UINT64),) if end.by_alias else label.key_types
    if by and types[0].many:
        raise Misfit(f"endpoints cannot be found by {by!r} of {label}, which is a {types[0]}")
    if len(parts) != len(types):
        raise Misfit(f"an endpoint of {label} takes {len(types)} key columns, not {len(parts)}")
    if sorted(part.name for part in parts) == sorted(label.key):
        parts = tuple(sorted(parts, key=lambda part: label.key.index(part.name)))
    parts = tuple(replace(part, type=of) for part, of in zip(parts, types, strict=True))
    return replace(end.key, parts=parts, max_bytes=None if by else end.key.max_bytes)
