"""A Binding's fields as native values, and the `columns` and `nulls` that those need."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from graph_assets.convert.inputs import NativeInput, NoNativeForm
from graph_assets.pipeline.writing import is_plain_name, sql_name, sql_text
from graph_assets.plan.binding import Column, Field, Template, Value
from graph_assets.plan.plan import Struct
from graph_assets.plan.schema import TEXT, Cardinality, Scalar, Type

TIMES = (Scalar.INSTANT, Scalar.DATETIME, Scalar.DATE)
_CASTS = {Scalar.TEXT: "text", Scalar.BOOLEAN: "boolean", Scalar.INT8: "tinyint", Scalar.INT32: "integer"}
_CASTS |= {Scalar.INT64: "bigint", Scalar.UINT32: "uinteger", Scalar.UINT64: "ubigint", Scalar.UUID: "uuid"}
_CASTS |= {Scalar.FLOAT: "float", Scalar.DOUBLE: "double"}
_STRFTIME = {"yyyy": "%Y", "MM": "%m", "dd": "%d", "HH": "%H", "mm": "%M", "ss": "%S", "SSS": "%g"}


class Values:
    """Writes the values of one struct. With `exact`, it also spells out trimming and nulls, at the cost of length."""

    def __init__(self, struct: Struct, input: NativeInput, fields: Iterable[Field], *, exact: bool) -> None:
        self._struct, self._input, self._exact = struct, input, exact
        self._record = {each.name: each for each in struct.record}
        self.types: dict[str, Type] = {}  # In which each of the input's columns is read.
        nulls = [null for each in struct.record for null in each.nulls]
        for each in struct.record:
            if isinstance(each.value, Column) and each.type.scalar not in (
                Scalar.TEXT,
                Scalar.DOUBLE,
            ):  # A double prints as written.
                self.types.setdefault(each.value.name, each.type)
        for field in fields:
            column = self._source(field.value)
            if column and not field.replacements and not field.prefix and _cell_type(field) != TEXT:
                self.types.setdefault(column, _cell_type(field))
            nulls += [_text(each) for each in field.nulls if not exact or (_cell_type(field) != TEXT and each != "")]
        self.nulls = list(dict.fromkeys(nulls if exact else ["", *nulls]))
        self.declared: dict[str, Type] = {}  # Of the columns that are used, by their native names.

    def of(self, fields: Sequence[Field]) -> Any:
        """The value of a property that these fields write to."""
        if len(fields) == 1:
            return self._written(fields[0])
        values = [self._sql(each) for each in fields]
        if fields[0].one_element:
            return f"nullif(list_filter([{', '.join(values)}], lambda x: x is not null), [])"
        return f"coalesce({', '.join(reversed(values))})"

    def endpoint(self, field: Field) -> Any:
        """An endpoint needs no cast, for it is converted to the type of its vertex's key."""
        column = self._source(field.value)
        if column and not field.replacements and not field.prefix and not self._exact:
            return self._reference(column)
        return self._written(field)

    def label(self, value: Value) -> Any:
        return self._written(Field("label", value, TEXT, trim=False))

    def listed(self, field: Field) -> str:
        """What `each` names, for a key that unfolds."""
        if field.replacements or field.prefix or not (column := self._source(field.value)):
            raise NoNativeForm("unfolding a column whose values are also replaced")
        self.declared[self._input.names.get(column, column)] = replace(field.type, cardinality=Cardinality.LIST)
        return self._reference(column)

    def condition(self, field: Field) -> str:
        return f"{self._sql(replace(field, nulls=('',)))} is not null"

    def _written(self, field: Field) -> Any:
        column, sql = self._source(field.value), self._sql(field)
        if column and sql == sql_name(self._input.names.get(column, column)):
            return self._reference(column)
        is_text = re.fullmatch("'([^']*)'", sql)
        return {"constant": is_text[1]} if is_text else sql

    def _reference(self, column: str) -> str:
        name = self._input.names.get(column, column)
        return name if not self._input.is_json or is_plain_name(name) or name.isalpha() else sql_name(name)

    def _source(self, value: Value) -> str | None:
        """The input's column, if the value is just that."""
        if isinstance(value, Template):
            return (
                self._source(value.parts[0]) if len(value.parts) == 1 and not isinstance(value.parts[0], str) else None
            )
        inner = self._record[value.name].value if value.name in self._record else value
        return inner.name if isinstance(inner, Column) else None

    def _sql(self, field: Field) -> str:
        wanted = _cell_type(field)
        sql, of = self._value(field.value)
        if of == TEXT and self._exact:
            for null in (each for each in map(_text, field.nulls) if each not in self.nulls):
                sql = f"nullif({sql}, {sql_text(null)})"
        if field.replacements:
            if wanted.many:
                raise NoNativeForm(f"replacing the values of the list {field.name!r}")
            sql, of = self._converted(sql, of, TEXT), TEXT
            cases = (f"when {sql_text(old)} then {sql_text(_text(new))}" for old, new in field.replacements.items())
            sql = f"case {sql} {' '.join(cases)} else {sql} end"
        if field.prefix:
            prefix = sql_text(field.prefix) if isinstance(field.prefix, str) else self._as_text(field.prefix)
            sql, of = f"{prefix} || {self._converted(sql, of, TEXT)}", TEXT
        trims = self._struct.value_format.trim_text if field.trim is None else field.trim
        sql = self._converted(sql, of, wanted)
        return f"trim({sql})" if self._exact and trims and wanted == of == TEXT else sql

    def _value(self, value: Value) -> tuple[str, Type]:
        if column := self._source(value):
            name = self._input.names.get(column, column)
            self.declared.setdefault(name, of := self.types.get(column, TEXT))
            return sql_name(name), of
        if isinstance(value, Column):  # A constant of the record.
            return self._value(self._record[value.name].value)
        parts = [sql_text(each) if isinstance(each, str) else self._as_text(each) for each in value.parts or [""]]
        if len(parts) == 1:
            return parts[0], TEXT
        joined = f"concat({', '.join(parts)})"
        return joined if any(isinstance(each, str) for each in value.parts) else f"nullif({joined}, '')", TEXT

    def _as_text(self, value: Value) -> str:
        return self._converted(*self._value(value), TEXT)

    def _converted(self, sql: str, of: Type, to: Type) -> str:
        if of == to:
            return sql
        if of == Type(Scalar.DATETIME) and to == TEXT:
            return f"strftime({sql}, {sql_text(_strftime(self._struct.value_format.times.patterns[0]))})"
        if of.many or to.many or of.scalar not in _CASTS or to.scalar not in _CASTS:
            raise NoNativeForm(f"reading {sql} first as {of} and then as {to}")
        return f"cast({sql} as {_CASTS[to.scalar]})"


def _cell_type(field: Field) -> Type:
    return field.type.element if field.one_element else field.type


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _strftime(pattern: str) -> str:
    def translated(letters: re.Match[str]) -> str:
        if letters[0] not in _STRFTIME:
            raise NoNativeForm(f"printing a time by the pattern {pattern!r}")
        return _STRFTIME[letters[0]]

    return re.sub(r"([A-Za-z'%])\1*", translated, pattern)
