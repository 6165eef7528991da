"""A Binding as a native vertex or edge."""

from collections.abc import Iterator
from typing import Any

from graph_assets.convert.inputs import NoNativeForm
from graph_assets.convert.values import Values
from graph_assets.dialects.native import STRATEGIES
from graph_assets.dialects.native.blocks import ALL, OR
from graph_assets.dialects.native.terms import ITEM
from graph_assets.pipeline.writing import one_or_all
from graph_assets.plan.binding import Binding, Endpoint, Field, Key, Operation
from graph_assets.plan.mapping import Mapping, MissingEndpoint, Strategy
from graph_assets.plan.schema import Kind, Schema

_MERGES = {strategy: word for word, strategy in STRATEGIES.items()} | {Strategy.REPLACE: "last"}
_HARMLESS_OPTIONS = {"id", "links", "long_text", "enable_label_index", "id_strategy"}


def obstacles(mapping: Mapping, binding: Binding, schema: Schema) -> Iterator[str]:
    """What has no native form."""
    label, ends = binding.label, [each for each in (binding.source, binding.target) if each]
    found = {
        "a column that marks rows to create, update or delete": binding.marker,
        "a vertex without a key": label.kind is Kind.VERTEX and not binding.key,
        "a second key, such as `_uuid`,": binding.alias or any(each.by_alias for each in ends),
        "a property whose name comes from the row": binding.loose,
        "an endpoint whose label comes from the row": any(not isinstance(each.label, str | None) for each in ends),
        "unfolding both ends of an edge": sum(each.key.unfold for each in ends) > 1,
        "creating an endpoint that has no label": mapping.endpoints.missing is MissingEndpoint.CREATE
        and any(each.label is None for each in ends),
    }
    yield from (what for what, holds in found.items() if holds)
    for each in (each for each in label.properties if mapping.write.strategy(each) not in _MERGES):
        yield f"the strategy {mapping.write.strategy(each)} of {each.name!r}"
    yield from (f"the label's option {name}" for name in label.options.keys() - _HARMLESS_OPTIONS)
    for index in (each for each in schema.indexes if (each.kind, each.label) == (label.kind, label.name)):
        if index.method not in ("secondary", "range") or len(index.fields) > 1:
            yield f"the {index.method} index {index.name!r} on {', '.join(index.fields)}"


def caveats(mapping: Mapping, binding: Binding) -> Iterator[str]:
    """Where the native form gives another graph on some data."""
    label, operation = binding.label, mapping.write.operation
    values = [each for each in label.properties if each.name not in label.key]
    if label.kind is Kind.EDGE and not binding.key and (operation is Operation.ADD or not label.by_endpoints):
        yield "rows with the same two ends become one edge, unless you add a `key`"
    elif operation in (Operation.CREATE, Operation.CREATE_OR_SKIP):
        yield "a row whose key is stored is merged into that element, and not rejected or skipped"
    elif any(mapping.write.strategy(each) is Strategy.REPLACE and not each.required for each in values):
        yield "an empty cell keeps the value that an earlier row gave, and does not remove it"
    if label.kind is Kind.EDGE and label.key and not label.by_endpoints:
        yield "an edge's key tells apart only edges between the same two vertices"
    if any(each.required for each in values):
        yield "a row that lacks a non-nullable property is loaded, and not rejected"
    if label.graph_wide and binding.key:
        yield "an id is unique within its label, and not in the whole graph"


def fields_of(binding: Binding) -> list[Field]:
    keys = [binding.key, *(each.key for each in (binding.source, binding.target) if each)]
    return [*(part for key in keys if key and not key.unfold for part in key.parts), *binding.properties]


def native_mapping(
    mapping: Mapping, binding: Binding, schema: Schema, values: Values, *, exact: bool
) -> dict[str, Any]:
    label = binding.label
    block: dict[str, Any] = {"label": {"value": values.label(binding.label_from)} if binding.label_from else label.name}
    keys = [key for key in (binding.key, *(end.key for end in (binding.source, binding.target) if end)) if key]
    for key in (each for each in keys if each.unfold):
        block["each"] = values.listed(key.parts[0])
    skipping = [
        part for key in keys if exact and key is binding.key and key.skip_empty and not key.unfold for part in key.parts
    ]
    block["where"] = " and ".join(map(values.condition, skipping))
    for side, end in (("from", binding.source), ("to", binding.target)):
        block[side] = end and _endpoint(end, values)
    properties = dict(zip(label.key, _parts(binding.key, values), strict=False))
    block["key"] = one_or_all(label.key)
    block["id"] = _parts(binding.key, values)[0] if binding.key and label.id_type else None
    for name in dict.fromkeys(each.name for each in binding.properties):
        properties[name] = values.of([each for each in binding.properties if each.name == name])
    properties = {name: value for name, value in properties.items() if name != value or name not in label.key}
    block["properties"] = list(properties) if all(name == value for name, value in properties.items()) else properties
    merges = {each.name: _MERGES[mapping.write.strategy(each)] for each in label.properties if each.name in properties}
    if exact and mapping.write.operation in (Operation.CREATE, Operation.CREATE_OR_SKIP):
        merges = dict.fromkeys(merges, "first")
    block["merge"] = {name: word for name, word in merges.items() if word != "last" and name not in label.key}
    if any(each.one_element and each.name not in block["merge"] for each in binding.properties):
        raise NoNativeForm("a set that each row replaces with one value")
    indexed = (each.fields[0] for each in schema.indexes if (each.kind, each.label) == (label.kind, label.name))
    block["indexes"] = [name for name in dict.fromkeys(indexed) if name in properties or name in label.key]
    return {key: value for key, value in block.items() if value}


def _parts(key: Key | None, values: Values) -> list[Any]:
    return [] if key is None else [ITEM] if key.unfold else [values.of([each]) for each in key.parts]


def _endpoint(end: Endpoint, values: Values) -> dict[str, Any]:
    label = end.label if isinstance(end.label, str) else OR.join(end.among) or ALL
    return {label: ITEM if end.key.unfold else one_or_all([values.endpoint(each) for each in end.key.parts])}
