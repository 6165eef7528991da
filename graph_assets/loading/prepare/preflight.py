"""All that can be known before the first write: the schema that a Plan needs, and what stands in its way."""

from collections.abc import Iterator
from collections.abc import Mapping as MappingOf
from dataclasses import dataclass, field

from graph_assets.errors import ConfigError, Problem, did_you_mean
from graph_assets.plan.binding import Binding
from graph_assets.plan.mapping import Columns, Mapping, MissingEndpoint, Strategy
from graph_assets.plan.plan import Plan, Struct
from graph_assets.plan.schema import Kind, Label, Schema
from graph_assets.targets.base import Capabilities
from graph_assets.transform.elements import fit_endpoint
from graph_assets.transform.labels import Misfit, adopt_types, followed, merge
from graph_assets.transform.record import record_columns
from graph_assets.transform.validation import rule_constraints


@dataclass
class Preflight:
    """The schema that a Plan needs, with the problems and warnings found on the way."""

    schema: Schema
    problems: list[Problem] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    own: Schema = field(
        default_factory=Schema
    )  # With `Plan.defines_labels`: the labels as its mappings alone need them.
    fixed: set[str] = field(default_factory=set)  # The names of the mappings whose label is known before any row.


def preflight(
    plan: Plan, stored: Schema, capabilities: Capabilities, columns: MappingOf[str, Columns | None]
) -> Preflight:
    """Bind every mapping without reading a row. `columns` has each struct's, where they are known by now."""
    try:
        result = Preflight(plan.schema.apply(stored) if plan.schema else stored)
    except ConfigError as error:  # Mappings cannot be judged against half a schema.
        return Preflight(stored, list(error.problems))
    for step in plan.steps:
        for mapping in step.mappings:
            if mapping.binder is None:
                continue
            try:
                binding = mapping.binder.bind(mapping, _known(step.struct, columns), result.schema)
                result.warnings += binding.warnings
                if binding.label_from is None:
                    result.fixed.add(step.name_of(mapping))
                messages = list(_misfits(plan, mapping, binding, result, capabilities))
            except ConfigError as error:
                result.problems += error.problems
                continue
            except Misfit as misfit:
                messages = [(str(misfit), "Make the mappings of this label agree." * plan.defines_labels)]
            result.problems += [Problem(mapping.place or step.name_of(mapping), *each) for each in messages]
    result.problems[:0] = _missing_keys(plan, result.schema)  # First, for the others may only echo these.
    return result


def _missing_keys(plan: Plan, schema: Schema) -> list[Problem]:
    """A problem for each foreign label that the Plan writes, or finds by key, but that has no primary key."""
    names: list[str | None] = []
    for each in (mapping for step in plan.steps for mapping in step.mappings):
        if each.kind is Kind.VERTEX:
            names.append(each.label)
        elif not (each.endpoints.source_by or each.endpoints.target_by):
            names += each.endpoint_labels or ()
    labels = (schema.label(Kind.VERTEX, name) for name in dict.fromkeys(names) if name)
    message = "its nodes have no uniqueness constraint, and so no key"
    fix = "Add such a constraint, or give the label a key in the mapping or its schema."
    return [Problem(str(label), message, fix) for label in labels if label and label.inferred and not label.key]


def _known(struct: Struct, columns: MappingOf[str, Columns | None]) -> Columns | None:
    if struct.record:
        return record_columns(struct)
    declared = struct.input.declared_columns
    return columns.get(struct.id) or (None if declared is None else dict.fromkeys(declared))


def _misfits(
    plan: Plan, mapping: Mapping, binding: Binding, result: Preflight, capabilities: Capabilities
) -> Iterator[tuple[str, str]]:
    """Add the binding's label to the schema, and give each problem with its fix."""
    if binding.label_from is None:
        stored = result.schema.label(binding.label.kind, binding.label.name)
        if plan.defines_labels and not (stored and stored.inferred):
            own = merge(result.own.label(binding.label.kind, binding.label.name), binding.label)
            label, result.own = followed(stored, own), result.own.with_label(own)
        else:
            label = merge(stored, adopt_types(binding, stored).label)
        result.schema = result.schema.with_label(label)
        yield from _rule_misfits(mapping, label, complete=bool(label.properties) and not binding.loose)
    rule = mapping.endpoints
    for end, by in ((binding.source, rule.source_by), (binding.target, rule.target_by)):
        if end and isinstance(end.label, str):
            fit_endpoint(end, result.schema.label(Kind.VERTEX, end.label), by)
        if end and by and rule.missing in (MissingEndpoint.CREATE, MissingEndpoint.KEEP):
            yield f"an endpoint that is found by {by!r} has no key to {rule.missing} it under", "Use reject or wait."
    if binding.source and rule.missing is MissingEndpoint.KEEP and not capabilities.keeps_dangling:
        yield "this graph cannot hold an edge without its endpoints", "Reject, create or wait for missing endpoints."


def _rule_misfits(mapping: Mapping, label: Label, *, complete: bool) -> Iterator[tuple[str, str]]:
    for rule in mapping.rules:
        found = next((each for each in label.properties if each.name == rule.property), None)
        if found is None:
            if complete:
                yield f"a rule names {rule.property!r}, which {label} lacks", did_you_mean(rule.property, label.types)
            continue
        try:
            rule_constraints(rule, found.type)
        except ValueError as error:
            yield f"the rule on {found.name!r} does not suit {found.type}: {error}", ""
        if rule.unique and (
            found.type.many or mapping.write.strategy(found) not in (Strategy.REPLACE, Strategy.OVERRIDE)
        ):
            yield f"{found.name!r} cannot be unique: it is a collection, or combines with stored values", ""
