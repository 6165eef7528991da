"""JSON Lines: one vertex or edge per line."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.exports.text import batches, concatenated, json_string, json_text
from graph_assets.plan.schema import TEXT, Kind, Label, Schema
from graph_assets.tables import keys
from graph_assets.tables.elements import ALIAS, ENDS, KEY, as_array, mask
from graph_assets.targets.base import Graph
from graph_assets.transform.values.cells import joined, matching, only, patch


def json_lines(graph: Graph) -> Iterator[bytes]:
    """The whole graph, vertices first, in blocks of whole lines."""
    schema = graph.schema()
    for kind in (Kind.VERTEX, Kind.EDGE):
        for label in schema.of_kind(kind):
            for table in batches(graph.scan(label)):
                yield concatenated(element_lines(table, label, schema))


def element_lines(table: pa.Table, label: Label, schema: Schema) -> pa.Array:
    parts: list[str | pa.Array] = [f'{{"type": "{label.kind}", "label": {json_string(label.name)}']
    if label.kind is Kind.VERTEX or label.id_type:
        parts += [', "key": ', _keys(as_array(table[KEY]), label)]
    if label.kind is Kind.VERTEX:
        parts.append(joined(', "alias": ', as_array(table[ALIAS]).cast(pa.string())).fill_null(""))
    else:
        for name, (label_column, key_column) in zip(("source", "target"), ENDS, strict=True):
            parts += [f', "{name}": ', _endpoints(as_array(table[label_column]), as_array(table[key_column]), schema)]
    return joined(*parts, ', "properties": {', _properties(table, label), "}}\n")


def _properties(table: pa.Table, label: Label) -> pa.Array | str:
    members = [
        joined(f", {json_string(each.name)}: ", json_text(table[each.name], each.type)).fill_null("")
        for each in label.properties
    ]
    return pc.binary_replace_slice(joined(*members), 0, 2, "") if members else ""


def _keys(texts: pa.Array, label: Label | None) -> pa.Array:
    """A JSON list of each key's parts, or null for a generated key."""
    types = (label.key_types if label else ()) or (TEXT,)
    parts = [json_text(part, of) for part, of in zip(keys.decode(texts, types), types, strict=True)]
    inside = patch(pc.binary_join_element_wise(*parts, ", "), mask(keys.is_generated(texts)), texts, _aliases)
    return joined("[", inside, "]").fill_null("null")


def _aliases(generated: pa.Array) -> pa.Array:
    """The number of a vertex that has only an alias (see `keys.of_aliases`)."""
    return matching(pc.utf8_slice_codeunits(generated, len(keys.GENERATED)), "[0-9]+")


def _endpoints(labels: pa.Array, texts: pa.Array, schema: Schema) -> pa.Array:
    labels = labels.fill_null("")
    found = pa.nulls(len(texts), pa.string())
    for name in labels.unique().to_pylist():
        label = schema.label(Kind.VERTEX, name)
        found = patch(found, mask(pc.equal(labels, name)), texts, lambda rows, label=label: _keys(rows, label))  # type: ignore[misc]
    names = json_text(only(labels, pc.not_equal(labels, "")), TEXT).fill_null("null")
    return joined('{"label": ', names, ', "key": ', found, "}")
