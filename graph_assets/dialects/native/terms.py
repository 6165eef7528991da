"""What a written value stands for: a cell, a constant or an expression."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa

from graph_assets.dialects.native import sandbox
from graph_assets.dialects.native.sandbox import BadExpression, NotSql
from graph_assets.errors import did_you_mean
from graph_assets.plan.schema import TEXT, Cardinality, Scalar, Type
from graph_assets.sources.files.column_types import exact_type_of
from graph_assets.tables.elements import DECIMAL128_DIGITS, arrow_type, numeric_arrow_type

ITEM = "item"
BOOLEAN = Type(Scalar.BOOLEAN)

_PLAIN_NAME = re.compile(r"[\w.]+")
_LIKE_A_NAME = re.compile(r"(?!.*(?:::| -|- ))[\w.@$#: -]+")  # Such as `unit price`, `e-mail` and `@id`.
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_BOOLEANS = {"true": True, "false": False}


@dataclass(frozen=True)
class Cell:
    path: str  # In the row, or in the item.
    type: Type
    in_item: bool
    declared: bool  # In `columns`.
    origins: tuple[str, ...]  # The paths in the row that the value comes from.


@dataclass(frozen=True)
class Constant:
    value: str | int | float | bool
    type: Type
    in_item = False
    origins = ()


@dataclass(frozen=True)
class Expression:
    text: str
    sql: str
    inputs: tuple[Cell, ...]
    type: Type

    @property
    def in_item(self) -> bool:
        return any(each.in_item for each in self.inputs)

    @property
    def origins(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for each in self.inputs for name in each.origins))


Term = Cell | Constant | Expression


def as_in(columns: Collection[str], name: str) -> str:
    """The name as the input spells it: the same, or else that of the only column that differs just in letter case."""
    alike = [] if name in columns else [each for each in columns if each.casefold() == name.casefold()]
    return alike[0] if len(alike) == 1 else name


@dataclass(frozen=True)
class Namespace:
    """The names that a mapping's values can use. Its methods raise BadExpression."""

    declared: Mapping[str, Type]
    own: Mapping[str, Type | None]  # The input's columns, and the paths into them that it knows of.
    complete: bool  # There are no other columns.
    typed: bool = True  # The types are known, so expressions can be checked.
    each: Term | None = None

    def term(self, written: Any, *, condition: bool = False) -> Term:
        if isinstance(written, dict):
            return Constant(written["constant"], TEXT)
        if not isinstance(written, str):
            return _constant(written)
        if self._type(written) or self._in_row(self.spelled(written)) in self.own:
            return self.cell(written)
        if written.lower() in _BOOLEANS:
            return _constant(_BOOLEANS[written.lower()])
        if _NUMBER.fullmatch(written):
            return _constant(int(written) if written.lstrip("+-").isdigit() else float(written))
        if _PLAIN_NAME.fullmatch(written):
            return self.cell(written)
        try:
            return self._expression(written)
        except BadExpression as refusal:
            # Text such as `unit price` is a column. Not in a condition, where a typo must not pass for a missing JSON
            # key.
            if _LIKE_A_NAME.fullmatch(written) and not condition and (isinstance(refusal, NotSql) or self.has(written)):
                return self.cell(written)
            raise

    def spelled(self, name: str) -> str:
        return name if self.each and _is_item(name) else as_in(self.own, name)

    def cell(self, name: str) -> Cell:
        name = self.spelled(name)
        declared, path = self._type(name), self._in_row(name)
        if not declared and path not in self.own and name.lower() in (*sandbox.CLOCK_WORDS, "null"):
            fix = "Leave the property out." if name.lower() == "null" else sandbox.ONE_ROW
            raise BadExpression(f"{name} is not allowed here", fix)
        if not self.has(name):
            raise BadExpression(f"there is no column {path!r}", self.suggestion(path))
        if self.each is None or not _is_item(name):
            return Cell(name, declared or self.own.get(name) or TEXT, False, bool(declared), (name,))
        inside = name.removeprefix(ITEM).removeprefix(".")
        of = declared or (self.own.get(path) if inside else self.each.type.element) or TEXT
        return Cell(inside, of, True, bool(declared), (path,) if isinstance(self.each, Cell) else self.each.origins)

    def has(self, name: str) -> bool:
        """Whether the input may have this column or path. Any path may lead into a text column, which can hold JSON."""
        path = self._in_row(name)
        if not self.complete or path in self.own or (isinstance(self.each, Expression) and _is_item(name)):
            return True
        holder = max((each for each in self.own if path.startswith(f"{each}.")), key=len, default=None)
        if holder is None or any(each.startswith(f"{holder}.") for each in self.own):
            return False
        return (self.own[holder] or TEXT).scalar is Scalar.TEXT

    def suggestion(self, name: str) -> str:
        if self.each is None and _is_item(name):
            return "`item` is an element of the list that `each` names. Add `each`."
        close = did_you_mean(name, self.own)
        return close if close.startswith("Did") else f"{close} Fixed text is written {{constant: {name}}}.".strip()

    def _in_row(self, name: str) -> str:
        """For `item.sku` under `each: lines`, that is `lines.sku`."""
        return self.each.path + name.removeprefix(ITEM) if isinstance(self.each, Cell) and _is_item(name) else name

    def _type(self, name: str) -> Type | None:
        if self.each is not None and name == ITEM:
            listed = self.declared.get(self._in_row(name))
            return self.declared.get(ITEM) or (listed.element if listed else None)
        return self.declared.get(self._in_row(name)) or self.declared.get(name)

    def _expression(self, text: str) -> Term:
        parsed = sandbox.parse(text)
        cells: list[Cell] = []
        refusals: list[str] = []
        for name in parsed.columns:
            try:
                cells.append(self.cell(name))
            except BadExpression as refusal:
                refusals += refusal.args
        if refusals:
            raise BadExpression(*refusals)
        if parsed.is_column:
            return cells[0]
        return Expression(text, parsed.sql, tuple(cells), _result(parsed, cells) if self.typed else TEXT)


def _result(parsed: sandbox.ParsedExpression, cells: list[Cell]) -> Type:
    for name, cell in zip(parsed.columns, cells, strict=True):
        if cell.type.scalar is Scalar.DECIMAL and numeric_arrow_type(cell.type) == arrow_type(cell.type):
            message = f"an expression takes decimals of at most {DECIMAL128_DIGITS} digits, and {name!r} may have more"
            raise BadExpression(message, f'Give its digits, as in columns: {{{name}: "decimal(18,4)"}}.')
    try:
        arrow, sql_name = sandbox.result_type(parsed.sql, [numeric_arrow_type(each.type) for each in cells])
    except BadExpression as refusal:
        texts = [name for name, cell in zip(parsed.columns, cells, strict=True) if cell.type == TEXT]
        fix = f"{texts[0]!r} is text. To give it a type: columns: {{{texts[0]}: int}}." if texts else ""
        if "lambda" in refusal.args[0] or "->" in parsed.sql:
            fix = "A lambda is written as in list_transform(tags, lambda tag: upper(tag))."
        raise BadExpression(refusal.args[0], fix) from None
    if pa.types.is_fixed_size_list(arrow) and pa.types.is_floating(arrow.value_type):
        return Type(Scalar.FLOAT, Cardinality.LIST, dimensions=arrow.list_size)
    if pa.types.is_list(arrow) and pa.types.is_nested(arrow.value_type):
        return replace(TEXT, cardinality=Cardinality.LIST)
    if (of := exact_type_of(arrow)) is None:
        raise BadExpression(
            f"its value is of the type {sql_name}, which a graph cannot hold", "Cast it, as in (...)::text."
        )
    return replace(of, scalar=Scalar.UUID) if sql_name.startswith("UUID") else of


def _constant(value: float) -> Constant:
    if isinstance(value, bool):
        return Constant(value, BOOLEAN)
    if isinstance(value, int) and not -(2**63) <= value < 2**63:
        raise BadExpression("the number does not fit an int", f"As text it is written {{constant: '{value}'}}.")
    return Constant(value, Type(Scalar.INT64 if isinstance(value, int) else Scalar.DOUBLE))


def _is_item(name: str) -> bool:
    return name.partition(".")[0] == ITEM
