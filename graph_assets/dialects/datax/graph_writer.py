"""What EZooDBwriter and gdbwriter share: labels and columns made from templates."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import AfterValidator

from graph_assets.dialects.datax.blocks import Block, LabelType, Name, Text, ValueType
from graph_assets.dialects.datax.plugins import Context, Writer
from graph_assets.dialects.datax.templates import template, width_of
from graph_assets.dialects.validation import Steps, place_of
from graph_assets.errors import ConfigError, Problem
from graph_assets.plan.binding import Binding, Field, Template
from graph_assets.plan.mapping import Columns, Mapping, WriteRule
from graph_assets.plan.schema import Kind, Property, Schema


def _not_ours(name: str) -> str:
    if name.startswith("~"):
        raise ValueError("must not start with '~'")
    return name


GraphName = Annotated[Name, AfterValidator(_not_ours)]


class WriterColumn(Block):
    name: GraphName
    value: Text
    type: ValueType
    column_type: Any


@dataclass(frozen=True)
class FixedBinder:
    """A DataX job fixes the whole Binding. All that is left to check is that a query has enough columns."""

    binding: Binding
    widths: tuple[tuple[str, str, int], ...]  # For each template: its place, what it gives, and the columns it needs.

    def bind(self, mapping: Mapping, columns: Columns | None, schema: Schema) -> Binding:
        if columns is not None and (problems := self.beyond(len(columns))):
            raise ConfigError(*problems)
        return self.binding

    def beyond(self, width: int) -> list[Problem]:
        fix = f"The reader's columns are #{{0}} to #{{{width - 1}}}."
        return [
            Problem(place, f"{what} uses #{{{needed - 1}}}, a column that the reader does not give", fix)
            for place, what, needed in self.widths
            if needed > width
        ]


class GraphWriter(Writer):
    label_type: LabelType
    label: GraphName
    src_label: GraphName | None = None
    dst_label: GraphName | None = None
    column: Sequence[WriterColumn]
    max_records_in_batch: Any = None

    @property
    def kind(self) -> Kind:
        return self.label_type.kind

    @property
    def needed(self) -> int:
        return max(1, *(width_of(text) for _, _, text in self._templates()))

    @property
    def label_from(self) -> Template | None:
        return template(self.label) if width_of(self.label) else None

    def check_roles(self, context: Context, allowed: Sequence[str]) -> None:
        context.check_roles([each.column_type for each in self.column], allowed, self.label_type)

    def columns(self, *roles: str) -> list[Any]:
        return [each for each in self.column if each.column_type in roles]

    def require(self, context: Context, role: str, reason: str) -> None:
        if not self.columns(role):
            context.refuse(("column",), f"{reason} needs a column with the columnType '{role}'")

    def at_most_one(self, context: Context, *roles: str) -> None:
        for role in roles:
            if len(self.columns(role)) > 1:
                context.refuse(("column",), f"only one column can have the columnType '{role}'")

    def as_mapping(self, context: Context, width: int | None, binding: Binding, write: WriteRule) -> Mapping:
        # The file's bare name, for a Plan must not change when its project moves.
        widths = tuple(
            (place_of(context.path.name, (*context.at, *steps)), what, width_of(text))
            for steps, what, text in self._templates()
        )
        binder = FixedBinder(binding, widths)
        if width is not None:
            context.problems.extend(binder.beyond(width))
        label = None if self.label_from else self.label
        ends = [end.label for end in (binding.source, binding.target) if end]
        known = tuple(dict.fromkeys(each for each in ends if isinstance(each, str)))
        return Mapping(
            name=label or "any",
            kind=self.kind,
            label=label,
            binder=binder,
            endpoint_labels=known if ends and all(each in known for each in ends) else None,
            write=write,
        )

    def _templates(self) -> Iterator[tuple[Steps, str, str]]:
        """The place, the purpose and the text of each template."""
        yield ("label",), "the label", self.label
        if self.kind is Kind.EDGE:
            yield ("srcLabel",), "the source's label", self.src_label or ""
            yield ("dstLabel",), "the target's label", self.dst_label or ""
        for index, column in enumerate(self.column):
            yield ("column", index, "value"), repr(column.name), column.value
            yield ("column", index, "name"), "the name", column.name


def properties_of(context: Context, fields: Iterable[Field]) -> tuple[Property, ...]:
    """One property for each name. Only a set may be fed by several columns."""
    properties: dict[str, Property] = {}
    for field in fields:
        known = properties.get(field.name)
        if known and not (known.type == field.type and field.type.many):
            context.refuse(("column",), f"the property {field.name!r} is given by two columns")
        properties[field.name] = Property(field.name, field.type)
    return tuple(properties.values())
