"""Fitting the label that a mapping needs to the one that the graph has."""

from dataclasses import replace

from graph_assets.plan.binding import Binding, Field
from graph_assets.plan.schema import Cardinality, Label, Property, Type


class Misfit(Exception):
    """The two cannot be one label."""


def merge(stored: Label | None, needed: Label) -> Label:
    """`stored`, with whatever it lacks of `needed`."""
    if stored is None or stored == needed:
        return needed
    properties = {each.name: each for each in stored.properties}
    for each in needed.properties:
        old = properties.get(each.name)
        properties[each.name] = _property(stored, old, each) if old else replace(each, required=False)
    known_by = needed if not any(_identity(stored)) else stored
    if any(_identity(needed)) and _identity(needed) != _identity(known_by):
        raise Misfit(f"{stored} is known by {_describe(stored)}, not by {_describe(needed)}")
    return replace(
        known_by,
        properties=tuple(properties.values()),
        source=stored.source if needed.source == stored.source else None,
        target=stored.target if needed.target == stored.target else None,
        extra_labels=tuple(dict.fromkeys(stored.extra_labels + needed.extra_labels)),
        options={**needed.options, **stored.options}
        | {
            name: {**value, **stored.options.get(name, {})}
            for name, value in needed.options.items()
            if isinstance(value, dict)
        },
    )


def adopt_types(binding: Binding, stored: Label | None) -> Binding:
    """The binding with the stored label's types, if it asks for those."""
    if stored is None or not binding.adopts_types:
        return binding
    types = stored.types

    def adopted(name: str, own: Type) -> Type:
        return replace(types.get(name, own), cardinality=own.cardinality)

    def retyped(fields: tuple[Field, ...]) -> tuple[Field, ...]:
        return tuple(replace(each, type=adopted(each.name, each.type)) for each in fields)

    label, key = binding.label, binding.key
    properties = tuple(replace(each, type=adopted(each.name, each.type)) for each in label.properties)
    return replace(
        binding,
        label=replace(label, properties=properties),
        key=replace(key, parts=retyped(key.parts)) if key and label.key else key,
        properties=retyped(binding.properties),
    )


def _property(label: Label, stored: Property, needed: Property) -> Property:
    if stored.type == needed.type:
        return stored
    cardinalities = {stored.type.cardinality, needed.type.cardinality}
    widens = cardinalities == {Cardinality.SINGLE, Cardinality.SET} and stored.name not in label.key
    if widens and stored.type.element == needed.type.element:
        return replace(stored, type=replace(stored.type, cardinality=Cardinality.SET))
    raise Misfit(f"property {stored.name!r} of {label} is {stored.type}, not {needed.type}")


def _identity(label: Label) -> tuple[object, ...]:
    return label.key, label.id_type, label.by_endpoints, label.graph_wide


def _describe(label: Label) -> str:
    parts = ["its endpoints"] * label.by_endpoints + [repr(name) for name in label.key]
    if label.id_type:
        parts.append(f"a {'graph-wide ' * label.graph_wide}id of type {label.id_type}")
    return " and ".join(parts)
