"""The parts of a Plan that copy a graph: its schema, and its elements under their own keys."""

from dataclasses import dataclass, replace

from graph_assets.errors import ConfigError, Problem
from graph_assets.plan.binding import Binding, Column, Endpoint, Field, Key
from graph_assets.plan.inputs.graphs import GraphInput, Selection
from graph_assets.plan.mapping import Columns, EndpointRule, Mapping, MissingEndpoint
from graph_assets.plan.plan import Address, InputKind, SchemaScript, Struct
from graph_assets.plan.schema import TEXT, Kind, Label, Scalar, Schema, Type
from graph_assets.plan.value_format import ListFormat, ValueFormat
from graph_assets.sources.graphs.servers import graph_at
from graph_assets.sources.graphs.stored import LABEL, selected
from graph_assets.tables.elements import ALIAS, ENDS, KEY
from graph_assets.transform.labels import Misfit, merge

_UNCHANGED = ValueFormat(lists=ListFormat(ignored=()), trim_text=False)


def copy_of(
    struct_id: str,
    address: Address,
    vertices: tuple[str, ...] | None = None,
    edges: tuple[str, ...] | None = None,
    selections: tuple[Selection, ...] = (),
    missing: MissingEndpoint = MissingEndpoint.REJECT,
) -> tuple[tuple[Struct, ...], SchemaScript]:
    """A struct for the vertices and one for the edges, and their schema. None is all labels. Opens nothing."""
    inputs = tuple(
        GraphInput(address=address, elements=kind, labels=labels, selections=selections)
        for kind, labels in ((Kind.VERTEX, vertices), (Kind.EDGE, edges))
    )
    structs = tuple(
        Struct(
            f"{struct_id}-{each.elements}",
            each,
            (Mapping("all", each.elements, None, CopyBinder(), endpoints=EndpointRule(missing)),),
            _UNCHANGED,
            kinds=(InputKind.LOG,),
        )
        for each in inputs
    )
    return structs, CopiedSchema(address, inputs)


@dataclass(frozen=True)
class CopiedSchema:
    """Adds the source's labels and indexes to those that the target has."""

    address: Address
    inputs: tuple[GraphInput, ...]

    def apply(self, stored: Schema) -> Schema:
        with graph_at(self.address).open(create=False) as graph:
            source = graph.schema()
        labels = [label for input in self.inputs for label in selected(input, source)]
        problems = []
        for label in labels:
            try:
                stored = stored.with_label(merge(stored.label(label.kind, label.name), label))
            except Misfit as misfit:
                problems.append(Problem("target", f"its {misfit} as in the source"))
        problems += [
            Problem("source", f"{label} joins {end!r}, which is left out of the copy", "Leave out both, or neither.")
            for label in labels
            for end in (label.source, label.target)
            if end and source.label(Kind.VERTEX, end) and not stored.label(Kind.VERTEX, end)
        ]
        if problems:
            raise ConfigError(*problems)
        copied = {(each.kind, each.name): set(each.types) for each in labels}
        indexes = [each for each in source.indexes if set(each.fields) <= copied.get((each.kind, each.label), set())]
        return replace(
            stored,
            indexes=_united(stored.indexes, indexes),
            property_keys=_united(stored.property_keys, source.property_keys),
        )


def _united(own: tuple, more: tuple | list) -> tuple:
    names = {each.name for each in own}
    return (*own, *(each for each in more if each.name not in names))


@dataclass(frozen=True)
class CopyBinder:
    """Binds the columns that StoredSource gives to the label that they name."""

    def bind(self, mapping: Mapping, columns: Columns | None, schema: Schema) -> Binding:
        names = list(columns or ())
        name = next((each.removeprefix(LABEL) for each in names if each.startswith(LABEL)), "")
        label = schema.label(mapping.kind, name)
        if label is None and name:
            raise ConfigError(Problem("source", f"it gained the {mapping.kind} label {name!r} during the copy"))
        properties = [each for each in label.properties if each.name in names] if label else []
        source, target = (Endpoint(Column(of), _key(key)) if mapping.kind is Kind.EDGE else None for of, key in ENDS)
        return Binding(
            label or Label(mapping.kind, "any"),
            label_from=None if label else Column(LABEL),
            key=_key(KEY),
            alias=Field("alias", Column(ALIAS), Type(Scalar.UINT64)) if mapping.kind is Kind.VERTEX else None,
            alias_optional=True,
            source=source,
            target=target,
            properties=tuple(Field(each.name, Column(each.name), each.type) for each in properties),
        )


def _key(column: str) -> Key:
    return Key((Field("key", Column(column), TEXT),), encoded=True)
