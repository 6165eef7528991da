"""Whole elements of any graph that can be a target, through its `scan`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.errors import ConfigError, LoadError, Problem, did_you_mean
from graph_assets.plan.inputs.graphs import GraphInput, Selection
from graph_assets.plan.mapping import Columns
from graph_assets.plan.schema import Label, Schema
from graph_assets.plan.value_format import TimeFormat, ValueFormat
from graph_assets.sources.base import Scope, Source, Split
from graph_assets.sources.graphs.servers import graph_at
from graph_assets.sources.typed import resume
from graph_assets.sources.typed.columns import ANYTHING, UNFIT, column_of
from graph_assets.sources.typed.driver_rows import parse
from graph_assets.tables.chunk import Chunk, Position
from graph_assets.tables.elements import arrow_schema, arrow_type, as_array, conform, mask
from graph_assets.targets.base import Target
from graph_assets.transform.values import convert

LABEL = "~label "  # With a label's name after it: an empty column that says whose elements the rows are.
_QUERY_FORMAT = ValueFormat(TimeFormat(("yyyy-MM-dd[ HH:mm:ss[.SSSSSS]]",)), trim_text=False)


def selected(input: GraphInput, schema: Schema) -> list[Label]:
    """The labels to read, each with the properties to read. Raises ConfigError."""
    stored = {each.name: each for each in schema.of_kind(input.elements)}
    selections = [each for each in input.selections if each.elements is input.elements]
    problems = [
        Problem("source", f"it has no {input.elements} label {name!r}", did_you_mean(name, stored))
        for name in dict.fromkeys([*(input.labels or ()), *(each.label for each in selections)])
        if name not in stored
    ]
    problems += [
        Problem("source", f"its {label} has no property {name!r}", did_you_mean(name, label.types))
        for each in selections
        if (label := stored.get(each.label))
        for name in (*(each.properties or ()), *each.without, *each.query)
        if name not in label.types
    ]
    if problems:
        raise ConfigError(*problems)
    ignored = {each.label for each in selections if each.ignored}
    names = stored if input.labels is None else dict.fromkeys(input.labels)
    return [_narrowed(stored[name], selections) for name in names if name not in ignored]


def _narrowed(label: Label, selections: list[Selection]) -> Label:
    kept = set(label.types)
    for each in (each for each in selections if each.label == label.name):
        kept = (kept if each.properties is None else kept & set(each.properties)) - set(each.without)
    return replace(label, properties=tuple(each for each in label.properties if each.name in {*kept, *label.key}))


class StoredSource(Source):
    def __init__(self, input: GraphInput, scope: Scope) -> None:
        self._input, self._scope = input, scope

    def problems(self) -> list[Problem]:
        try:
            graph_at(self._input.address)
        except ConfigError as error:
            return list(error.problems)
        return []

    def splits(self) -> list[Split]:
        return [Split(name) for name in self._labels if self._scope.splits is None or name in self._scope.splits]

    def columns(self) -> Columns | None:
        if len(self._input.labels or ()) != 1:
            return None
        [label] = self._labels.values()
        return {name: label.types.get(name) for name in arrow_schema(label).names}

    def read(self, split: Split, position: Position | None, rows: int) -> Iterator[Chunk]:
        return resume.read(lambda _: self._tables(self._labels[split.name]), position, rows, self._input)

    def parse(self, texts: Sequence[bytes], row_format: str) -> Chunk:
        return parse(texts, row_format)

    @cached_property
    def _target(self) -> Target:
        return graph_at(self._input.address)

    @cached_property
    def _schema(self) -> Schema:
        with self._target.open(create=False) as graph:
            return graph.schema()

    @cached_property
    def _labels(self) -> dict[str, Label]:
        return {each.name: each for each in selected(self._input, self._schema)}

    def _tables(self, label: Label) -> resume.Tables:
        stored = self._schema.label(label.kind, label.name) or label
        own = [each for each in self._input.selections if (each.elements, each.label) == (label.kind, label.name)]
        query = [(name, _wanted(stored, name, value)) for each in own for name, value in each.query.items()]
        with self._target.open(create=False) as graph:
            for table in graph.scan(stored):
                for name, value in query:
                    table = table.filter(_holds(as_array(table[name]), value))
                empty = pa.nulls(len(table), pa.string())
                table = conform(table, arrow_schema(label))
                yield table.append_column(LABEL + label.name, empty).append_column(UNFIT, empty)


def _wanted(label: Label, name: str, value: Any) -> pa.Scalar:
    of = label.types[name].element
    values, faults = convert(column_of([value], ANYTHING)[0], of, _QUERY_FORMAT)
    if faults or values.null_count:
        raise LoadError(f"the query on {name!r} of {label} cannot match: {faults.get(0, 'it has no value')}")
    return values[0] if pa.types.is_integer(values.type) else values.cast(arrow_type(of))[0]


def _holds(column: pa.Array, value: pa.Scalar) -> pa.Array:
    """Which cells are this value, or are collections that have it."""
    if not pa.types.is_list(column.type):
        return pc.equal(column, value)
    rows = pc.list_parent_indices(column).filter(mask(pc.equal(column.flatten(), value)))
    return pc.is_in(pa.array(range(len(column)), rows.type), rows)
