"""Fitting the label that a mapping needs to the one that the graph has."""

from dataclasses import replace

from graph_assets.plan.binding import Binding, Field
from graph_assets.plan.schema import Cardinality, Label, Property, Scalar, Type

_SMALL_INTEGERS = (Scalar.INT8, Scalar.INT32, Scalar.UINT32)
_NARROWER = {
    Scalar.INT64: _SMALL_INTEGERS,
    Scalar.DOUBLE: (*_SMALL_INTEGERS, Scalar.INT64, Scalar.FLOAT),
    Scalar.TEXT: (Scalar.UUID,),
}


class Misfit(Exception):
    """The label that a mapping needs conflicts with the stored one, in its key or in a property's type."""


def merge(stored: Label | None, needed: Label) -> Label:
    """`stored`, with whatever it lacks of `needed`."""
    if stored is None or stored == needed:
        return stored or replace(needed, inferred=False)
    properties = {each.name: each for each in stored.properties}
    for each in needed.properties:
        old = properties.get(each.name)
        properties[each.name] = _property(stored, old, each) if old else replace(each, required=False)
    # Nothing in others' data says which properties are a key, unless they have a constraint.
    gains_key = stored.inferred and not stored.key and needed.key and needed.by_endpoints == stored.by_endpoints
    known_by = needed if gains_key or not any(_identity(stored)) else stored
    if any(_identity(needed)) and _identity(needed) != _identity(known_by):
        raise Misfit(f"{stored} is known by {_describe(stored)}, not by {_describe(needed)}")
    return replace(
        known_by,
        inferred=stored.inferred,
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


def has_other_key(stored: Label, needed: Label) -> bool:
    known = any(_identity(stored))  # A label without any may gain one.
    return known and (_identity(stored), stored.key_types) != (_identity(needed), needed.key_types)


def retyped_properties(stored: Label, needed: Label) -> list[str]:
    """Those that the two have with types that `merge` cannot reconcile."""
    types = stored.types
    return [
        name
        for name, of in needed.types.items()
        if name in types and types[name] != of and not _widens(types[name], of)
    ]


def followed(stored: Label | None, needed: Label) -> Label:
    """As `merge`, but where the two disagree `needed` wins. With another key it is a new label."""
    if stored is None or has_other_key(stored, needed):
        return needed
    retyped = {name: needed.types[name] for name in retyped_properties(stored, needed)}
    properties = tuple(replace(each, type=retyped.get(each.name, each.type)) for each in stored.properties)
    return merge(replace(stored, properties=properties), needed)


def _widens(one: Type, other: Type) -> bool:
    cardinalities = {one.cardinality, other.cardinality}
    return cardinalities == {Cardinality.SINGLE, Cardinality.SET} and one.element == other.element


def adopt_types(binding: Binding, stored: Label | None) -> Binding:
    """The binding with the stored label's types, if it asks for those, or where others chose wider ones."""
    if stored is None or not (binding.adopts_types or stored.inferred):
        return binding
    types = stored.types

    def adopted(name: str, own: Type) -> Type:
        other = types.get(name, own)
        return replace(other, cardinality=own.cardinality) if binding.adopts_types or _is_wider(other, own) else own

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
    if label.inferred:
        if _is_wider(stored.type, needed.type):
            needed = replace(needed, type=replace(stored.type, cardinality=needed.type.cardinality))
        # Such a server stores sets and vectors as plain lists.
        alike = replace(needed.type, scalar=Scalar.DOUBLE) if needed.type.dimensions else needed.type
        if stored.type == needed.type or (
            stored.type == replace(alike.element, cardinality=Cardinality.LIST) and alike.many
        ):
            return replace(stored, type=needed.type)
    if _widens(stored.type, needed.type) and stored.name not in label.key:
        return replace(stored, type=replace(stored.type, cardinality=Cardinality.SET))
    raise Misfit(f"property {stored.name!r} of {label} is {stored.type}, not {needed.type}")


def _is_wider(stored: Type, needed: Type) -> bool:
    return needed.scalar in _NARROWER.get(stored.scalar, ()) and not needed.dimensions


def _identity(label: Label) -> tuple[object, ...]:
    return label.key, label.id_type, label.by_endpoints, label.graph_wide


def _describe(label: Label) -> str:
    parts = ["its endpoints"] * label.by_endpoints + [repr(name) for name in label.key]
    if label.id_type:
        parts.append(f"a {'graph-wide ' * label.graph_wide}id of type {label.id_type}")
    return " and ".join(parts)
