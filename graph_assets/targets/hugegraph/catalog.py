"""The server's schema with its numbers, which is all that it takes to go between keys and ids."""

from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.plan.schema import Kind, Label, Scalar, Schema
from graph_assets.tables import keys
from graph_assets.tables.elements import ENDS, KEY, as_array
from graph_assets.targets.hugegraph import ids
from graph_assets.targets.hugegraph.schema import Json, parse_schema


class Catalog:
    """Its methods raise KeyError for a label that the server does not have."""

    def __init__(self, answer: Mapping[str, list[Json]] | None, *, sub_labels: bool) -> None:
        self.schema = parse_schema(answer) if answer else Schema()
        self._sub_labels = sub_labels  # From 1.5, an edge's id names its label twice: the parent, then the child.
        self._labels = {(each.kind, each.name): each for each in self.schema.labels}
        self._numbers = {
            (kind, each["name"]): each["id"]
            for kind in (Kind.VERTEX, Kind.EDGE)
            for each in (answer[f"{kind}labels"] if answer else ())
        }

    def label(self, kind: Kind, name: str) -> Label:
        return self._labels[kind, name]

    def id_kind(self, name: str) -> str:
        """The server's letter for the ids of a vertex label: S for strings, L for numbers, U for UUIDs."""
        label = self.label(Kind.VERTEX, name)
        scalar = label.id_type.scalar if label.id_type else Scalar.TEXT if label.key else Scalar.INT64
        return {Scalar.INT64: "L", Scalar.UUID: "U"}.get(scalar, "S")

    def may_clash(self, name: str) -> bool:
        """Whether a vertex of another label could have one of this label's ids, which would overwrite it."""
        label, kind = self.label(Kind.VERTEX, name), self.id_kind(name)
        others = [each for each in self.schema.of_kind(Kind.VERTEX) if each is not label and not each.key]
        return not label.key and any(self.id_kind(each.name) == kind for each in others)

    def vertex_ids(self, name: str, key_texts: pa.Array | pa.ChunkedArray) -> pa.Array:
        """Numbers or texts. Null for a key that the label cannot have."""
        label, texts = self.label(Kind.VERTEX, name), as_array(key_texts)
        if label.key:
            return ids.primary_ids(self._numbers[Kind.VERTEX, name], texts, label.key_types)
        if self.id_kind(name) == "S":
            return texts
        if self.id_kind(name) == "U":
            return pc.if_else(keys.is_generated(texts), None, texts)
        pattern = r"^(?P<id>-?\d+)$" if label.id_type else rf"^{keys.GENERATED}(?P<id>\d{{1,19}})$"
        return pc.struct_field(pc.extract_regex(texts, pattern), "id").cast(pa.int64())

    def vertex_keys(self, name: str, vertex_ids: Sequence[Any]) -> pa.Array:
        """The reverse of `vertex_ids`. Raises ValueError for an id that the label's keys do not explain."""
        label = self.label(Kind.VERTEX, name)
        if label.key:
            return keys.encode(ids.key_parts([ids.name_in(str(each)) for each in vertex_ids], label.key_types))
        return pa.array([f"{'' if label.id_type else keys.GENERATED}{each}" for each in vertex_ids], pa.string())

    def end_ids(self, label: Label, edges: pa.Table) -> list[pa.Array]:
        """The ids of the sources and of the targets. Null also for an endpoint of another label."""
        found = []
        for name, (label_column, key_column) in zip((label.source, label.target), ENDS, strict=True):
            fits = as_array(pc.equal(edges[label_column], name))
            texts = edges[key_column] if fits.true_count == len(fits) else pc.if_else(fits, edges[key_column], None)
            found.append(self.vertex_ids(str(name), texts))
        return found

    def sort_values(self, label: Label, edges: pa.Table) -> pa.Array:
        types = self.label(Kind.EDGE, label.name).key_types
        return ids.names(as_array(edges[KEY]), types) if types else pa.repeat("", len(edges))

    def edge_ids(self, label: Label, edges: pa.Table) -> pa.Array:
        parent = self.label(Kind.EDGE, label.name).options.get("parent_label") or label.options.get("parent_label")
        numbers = [self._numbers[Kind.EDGE, each] for each in (parent or label.name, label.name)]
        source, target = (
            pc.binary_replace_slice(each.cast(pa.string()), 0, 0, self.id_kind(str(name)))
            for name, each in zip((label.source, label.target), self.end_ids(label, edges), strict=True)
        )
        source, values, target = (
            pc.replace_substring(each, ">", "`>") for each in (source, self.sort_values(label, edges), target)
        )
        middle = ">".join(map(str, numbers if self._sub_labels else numbers[:1]))
        return pc.binary_join_element_wise(source, middle, values, target, ">")
