"""The `vertices` and `edges` of pipeline.yaml, and the types that `columns` names."""

import re
from dataclasses import replace
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    ValidationInfo,
    field_validator,
    model_validator,
)

from graph_assets.dialects.validation import Model
from graph_assets.errors import did_you_mean
from graph_assets.plan.schema import Cardinality, Scalar, Type

ALL = "*"  # As `properties`, every column. As an endpoint's label, any label.
OR = "|"  # Between the labels that an endpoint may have.
MAX_DIMENSIONS = 4096  # What Neo4j's vector index takes.

_SCALARS = {each.value: each for each in Scalar} | {"int": Scalar.INT64}
_OTHER_NAMES = {"string": "text", "str": "text", "varchar": "text", "long": "int", "bigint": "int", "integer": "int"}
_OTHER_NAMES |= {"timestamp": "instant", "timestamptz": "instant", "number": "double", "numeric": "decimal"}
_MOST_DIGITS = 65


def parse_type(written: str) -> Type:
    """Raises ValueError(message, fix)."""
    text = "".join(written.lower().split())
    if vector := re.fullmatch(r"vector\((\d{1,9})\)", text):
        if not 1 <= int(vector[1]) <= MAX_DIMENSIONS:
            raise ValueError(f"a vector has 1 to {MAX_DIMENSIONS} dimensions", "A longer list can be a float[].")
        return Type(Scalar.FLOAT, Cardinality.LIST, dimensions=int(vector[1]))
    if many := re.fullmatch(r"(.+)\[]|set\((.+)\)", text):
        return replace(_single(many[1] or many[2]), cardinality=Cardinality.LIST if many[1] else Cardinality.SET)
    return _single(text)


def _single(text: str) -> Type:
    if decimal := re.fullmatch(r"decimal\((\d{1,9})(?:,(\d{1,9}))?\)", text):
        precision, scale = int(decimal[1]), int(decimal[2] or 0)
        if not max(scale, 1) <= precision <= _MOST_DIGITS:
            raise ValueError(f"a decimal has 1 to {_MOST_DIGITS} digits, those after the point included")
        return Type(Scalar.DECIMAL, precision=precision, scale=scale)
    if text in _SCALARS:
        return Type(_SCALARS[text])
    if text.count("(") > text.count(")"):
        raise ValueError(f"{text!r} is no type", 'Between { and }, YAML needs quotes around a comma: "decimal(8,2)".')
    choices = [*_SCALARS, "decimal(p,s)", "T[]", "set(T)", "vector(n)"]
    raise ValueError(f"{text!r} is no type", did_you_mean(_OTHER_NAMES.get(text, text), choices))


def _type_name(written: str) -> str:
    parse_type(written)
    return written


def _value(given: Any) -> Any:
    if isinstance(given, dict) and list(given) == ["constant"] and isinstance(given["constant"], str | int | float):
        return {"constant": str(given["constant"])}
    if isinstance(given, int | float) or (isinstance(given, str) and given.strip()):
        return given
    fix = "Put an expression in quotes if it has a comma, a colon or a bracket. Fixed text is {constant: text}."
    raise ValueError("must be a column, an expression, a number or a boolean", fix)


def _name(text: str) -> str:
    if text.startswith("~"):
        raise ValueError("a name must not start with '~'", "Choose another name.")
    return text


def _label(given: Any) -> Any:
    if isinstance(given, dict) and list(given) == ["value"]:
        return {"value": _value(given["value"])}
    if isinstance(given, str) and given:
        return _name(given)
    raise ValueError("must be a name, or {value: EXPRESSION}")


def _properties(given: Any) -> Any:
    """A list of columns is short for a map in which each is its own value."""
    if isinstance(given, list | tuple) and all(isinstance(each, str | int) for each in given):
        return {str(each): str(each) for each in given}
    if isinstance(given, dict):
        return given
    if given == ALL:
        return {ALL: ALL}
    raise ValueError('must be a list of columns, a map from names to values, or "*"', "One column is written [name].")


def _one_label(given: Any) -> Any:
    if not isinstance(given, dict) or len(given) != 1:
        raise ValueError("must name one label, and the value of its key", "Write {Label: column}.")
    return given


def as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


_ValueInput = str | bool | float | dict[Literal["constant"], str]
_LabelInput = str | dict[Literal["value"], str]
_PropertiesInput = Literal["*"] | list[str] | dict[str, _ValueInput]
_KeyInput = _ValueInput | list[_ValueInput]

TypeName = Annotated[str, AfterValidator(_type_name)]
Written = Annotated[Any, PlainValidator(_value, json_schema_input_type=_ValueInput)]
Name = Annotated[str, Field(min_length=1), AfterValidator(_name)]
Names = Annotated[tuple[Name, ...], BeforeValidator(as_list, json_schema_input_type=str | list[str])]
KeyValues = Annotated[
    tuple[Written, ...], Field(min_length=1), BeforeValidator(as_list, json_schema_input_type=_KeyInput)
]
End = Annotated[dict[Name, KeyValues], BeforeValidator(_one_label)]
Merge = Literal["last", "first", "sum", "min", "max", "union", "append"]


class Block(Model):
    """What vertex and edge mappings have in common."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    label: Annotated[Any, PlainValidator(_label, json_schema_input_type=_LabelInput)] = Field(
        description="A name, or {value: EXPRESSION} to take it from the row."
    )
    id: Written = Field(None, description="In place of `key`: a value that tells elements apart and is no property.")
    key: Names = Field((), description="The properties that tell parallel edges apart.")
    properties: Annotated[
        dict[Name, Written], BeforeValidator(_properties, json_schema_input_type=_PropertiesInput)
    ] = Field({}, description='A list of columns, a map from names to values, or "*".')
    without: Names = Field((), alias="except", description='The columns that "*" leaves out.')
    where: Written = Field(None, description="Rows for which this is not true are skipped.")
    each: Written = Field(None, description="A list. The mapping applies once for each element, called `item`.")
    merge: dict[str, Merge] = Field({}, description="How the rows of one element combine, by property.")
    indexes: Names = Field((), repr=False, description="Properties to index.")
    name: Name | None = Field(None, repr=False, description="Of the asset. By default the label.")

    @model_validator(mode="after")
    def _has_one_identity(self) -> Self:
        if self.key and self.id is not None:
            raise ValueError("has both a `key` and an `id`", "Keep one. A key is also a property, and an id is not.")
        return self

    @property
    def identity(self) -> str:
        """What identifies its elements, in words, for messages."""
        return f"the key {', '.join(self.key)}" if self.key else "no key" if self.id is None else "an `id`"

    @property
    def fixed_label(self) -> str | None:
        return self.label if isinstance(self.label, str) else None

    @property
    def takes_all(self) -> bool:
        return self.properties.get(ALL) == ALL

    @property
    def named(self) -> dict[str, Any]:
        """The value of each property that is named, the key's first."""
        given = {name: value for name, value in self.properties.items() if (name, value) != (ALL, ALL)}
        return {name: name for name in self.key} | given


class VertexBlock(Block):
    """Makes a vertex of each row."""

    key: Names = Field((), validate_default=True, description="The properties that tell vertices apart.")
    extra_labels: Names = Field((), description="More labels for each vertex, where the target has them.")

    @field_validator("key")
    @classmethod
    def _is_given(cls, key: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
        if not key and info.data.get("id", "") is None:
            raise ValueError("this key is required", "Name the column that tells vertices apart, as in key: id.")
        return key


class EdgeBlock(Block):
    """Makes an edge of each row."""

    source: End = Field(
        alias="from", description='{Label: value}, {Label: [value, ...]}, {A|B: value} or {"*": value}.'
    )
    target: End = Field(alias="to", description="As `from`.")
