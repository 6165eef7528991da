"""gdbreader: the vertices or edges of a Gremlin server."""

from dataclasses import replace
from typing import Annotated, Any, Self

from pydantic import ValidationInfo, ValidatorFunctionWrapHandler, WrapValidator, model_validator

from graph_assets.dialects.datax.blocks import (
    Block,
    Choice,
    GdbServer,
    LabelType,
    Name,
    Positive,
    Some,
    Text,
    ValueType,
)
from graph_assets.dialects.datax.plugins import Context, Reader, ReaderOutput
from graph_assets.plan.binding import Column
from graph_assets.plan.inputs.graphs import GremlinColumn, GremlinInput
from graph_assets.plan.plan import RecordColumn
from graph_assets.plan.schema import TEXT, Kind, Scalar, Type
from graph_assets.plan.value_format import ValueFormat


class _Role(Choice):
    ID = "primaryKey"
    LABEL = "primaryLabel"
    SOURCE = "srcPrimaryKey"
    SOURCE_LABEL = "srcPrimaryLabel"
    TARGET = "dstPrimaryKey"
    TARGET_LABEL = "dstPrimaryLabel"
    VERTEX_PROPERTY = "vertexProperty"
    EDGE_PROPERTY = "edgeProperty"
    VERTEX_JSON = "vertexJsonProperty"
    EDGE_JSON = "edgeJsonProperty"


_PROPERTIES = (_Role.VERTEX_PROPERTY, _Role.EDGE_PROPERTY)
_JSON = (_Role.VERTEX_JSON, _Role.EDGE_JSON)
_SOURCES = {_Role.SOURCE: _Role.TARGET, _Role.SOURCE_LABEL: _Role.TARGET_LABEL}
_ROLES = {
    Kind.VERTEX: (_Role.ID, _Role.LABEL, _Role.VERTEX_PROPERTY, _Role.VERTEX_JSON),
    Kind.EDGE: (_Role.ID, _Role.LABEL, *_SOURCES, *_SOURCES.values(), _Role.EDGE_PROPERTY, _Role.EDGE_JSON),
}


def _if_property(given: Any, check: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
    """The other columns are always strings, whatever type the job gives them."""
    return check(given) if info.data.get("column_type") in _PROPERTIES else None


class _Column(Block):
    column_type: _Role
    name: Text = ""
    type: Annotated[ValueType | None, WrapValidator(_if_property)] = None

    @model_validator(mode="after")
    def _described(self) -> Self:
        if self.column_type in _PROPERTIES and not (self.name and self.type):
            raise ValueError('a property needs a "name" and a "type"')
        return self

    def record_column(self, index: int, value_format: ValueFormat) -> RecordColumn:
        if self.column_type in _PROPERTIES and self.type:
            of = Type(Scalar.DOUBLE) if self.type is ValueType.FLOAT else self.type.type  # A record has no floats.
            return RecordColumn(str(index), Column(self.name), of, replace(value_format, whole_fractions=False))
        cell = GremlinColumn.JSON if self.column_type in _JSON else GremlinColumn[self.column_type.name]
        return RecordColumn(str(index), Column(cell.value), TEXT)


class GdbReader(Reader, GdbServer):
    label_type: LabelType
    labels: list[Name]
    column: Some[_Column]
    fetch_batch_size: Positive = 200
    range_split_size: Any = None

    @property
    def width(self) -> int:
        return len(self.column)

    def reading(self, context: Context, needed: int | None) -> ReaderOutput:
        roles = [column.column_type for column in self.column]
        context.check_roles(roles, _ROLES[self.label_type.kind], self.label_type)
        names = [column.name for column in self.column if column.column_type in _PROPERTIES]
        json = any(role in _JSON for role in roles)
        if names and json:
            context.refuse(("column",), "a JSON property column cannot be combined with single properties")
        for source, target in _SOURCES.items():
            if roles.count(source) > 1:
                context.warn(("column",), f"two columns give the same {source}. Did you mean {target} for one?")
        input = GremlinInput(
            address=self.server,
            elements=self.label_type.kind,
            labels=tuple(dict.fromkeys(self.labels)),
            properties=tuple(dict.fromkeys(names)),
            json=json,
            page_size=self.fetch_batch_size,
            parallel=context.channels,
        )
        record = tuple(column.record_column(index, context.value_format) for index, column in enumerate(self.column))
        return ReaderOutput((input,), record)
