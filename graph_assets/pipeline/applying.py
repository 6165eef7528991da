"""Applies a pipeline's settings to its Plan."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from graph_assets.dialects.validation import place_of
from graph_assets.errors import ConfigError, Problem, did_you_mean
from graph_assets.pipeline.fit import input_settings, misfits, shard_obstacles
from graph_assets.pipeline.settings import (
    SECONDS,
    TIMESTAMP,
    PipelineSettings,
    RuleSettings,
    StructSettings,
)
from graph_assets.plan.inputs import Input, Partitioning
from graph_assets.plan.inputs.frame import FrameInput
from graph_assets.plan.mapping import Mapping, RowFilter, Rule
from graph_assets.plan.plan import InputKind, Plan, Struct
from graph_assets.plan.schema import TEXT, Kind, Schema
from graph_assets.plan.value_format import EpochUnit, ValueFormat


def apply_settings(
    plan: Plan, settings: PipelineSettings, folder: Path, file: str
) -> tuple[Plan, dict[str, StructSettings]]:
    """The changed Plan, and each struct's own settings together with the defaults that fit it."""
    ids = [struct.id for struct in plan.structs]
    problems = [
        Problem(place_of(file, ("structs", id)), "the mapping has no such struct", did_you_mean(id, ids))
        for id in settings.structs
        if id not in ids
    ]
    schema = declared_schema(plan) if settings.structs or settings.defaults else Schema()
    structs, chosen = [], {}
    for struct in plan.structs:
        if own := _with_defaults(struct, settings, folder, schema):
            struct, chosen[struct.id] = _applied(struct, own, folder, schema), own
            found = [*misfits(struct, own), *_unknown_names(struct, own, schema), *_unsuited_rules(struct, schema)]
            found += shard_obstacles(plan, struct, own)
            problems += [replace(p, place=place_of(file, ("structs", struct.id, _written(p.place)))) for p in found]
        structs.append(struct)
    if problems := problems + list(_idle_defaults(settings.defaults, list(chosen.values()), file)):
        raise ConfigError(*problems)
    limits = replace(plan.limits, **dict(settings.limits or {}))
    return replace(plan, structs=tuple(structs), limits=limits), chosen


def declared_schema(plan: Plan) -> Schema:
    """What is known of the schema without asking a graph."""
    if any(each.input.brings_schema for each in plan.structs):
        return Schema()
    try:
        return plan.schema.apply(Schema()) if plan.schema else Schema()
    except ConfigError:  # The script builds on what the graph already has.
        return Schema()


def located(path: str, folder: Path) -> str:
    """A local path made absolute. A URL stays as it is, and so does a variable that may hold one."""
    return path if "://" in path or path.startswith("${") else str(folder / Path(path).expanduser())


def _with_defaults(struct: Struct, settings: PipelineSettings, folder: Path, schema: Schema) -> StructSettings | None:
    """The struct's own settings over the defaults, less the defaults that do not apply to it."""
    own = settings.structs.get(struct.id)
    if not settings.defaults:
        return own
    given = own.given if own else {}
    defaults = settings.defaults.given
    defaults["rules"] = tuple(rule for rule in defaults.get("rules", ()) if _subjects(struct, rule, schema))
    labels = (None, *(each.label for each in struct.mappings))
    defaults["endpoints"] = tuple(each for each in defaults.get("endpoints", ()) if each.label in labels)
    lists = {key: defaults.pop(key) for key in ("rules", "endpoints")}
    if not any(each.kind is Kind.EDGE for each in struct.mappings):
        lists["endpoints"] = ()
    merged = {**defaults, **given, **{key: both for key in lists if (both := lists[key] + given.get(key, ()))}}
    trial = StructSettings.model_construct(**merged)
    unfit = {problem.place for problem in misfits(_applied(struct, trial, folder, schema), trial)} - given.keys()
    return StructSettings.model_construct(**{key: value for key, value in merged.items() if key not in unfit})


def _idle_defaults(defaults: StructSettings | None, chosen: list[StructSettings], file: str) -> Iterator[Problem]:
    """A default that applies to no struct at all is a mistake."""
    for key, value in defaults.given.items() if defaults else ():
        values = [getattr(each, key) for each in chosen if key in each.model_fields_set]
        listed = key in ("rules", "endpoints")
        if not (all(any(item in each for each in values) for item in value) if listed else values):
            fix = "Set it for one struct to see why."
            yield Problem(place_of(file, ("defaults", _written(key))), "fits none of the structs", fix)


def _written(key: str) -> str:
    """A setting's name in the file."""
    return (field.alias if (field := StructSettings.model_fields.get(key)) else None) or key


def _applied(struct: Struct, settings: StructSettings, folder: Path, schema: Schema) -> Struct:
    return replace(
        struct,
        input=_partitioned(with_reading_options(struct.input, settings, folder), settings),
        kinds=_kinds(struct, settings),
        max_removed=struct.max_removed if settings.max_removed is None else settings.max_removed,
        value_format=_value_format(struct.value_format, settings),
        mappings=tuple(_mapping(each, struct, settings, schema) for each in struct.mappings),
        record=tuple(
            replace(each, spelling=each.spelling and _value_format(each.spelling, settings)) for each in struct.record
        ),
    )


def _kinds(struct: Struct, settings: StructSettings) -> tuple[InputKind, ...]:
    """What the input may stand for: its `kind`, or else what the way that it is loaded suggests."""
    if struct.changes:
        return struct.kinds
    if settings.kind:
        return (settings.kind,)
    if settings.partitions and settings.partitions.timed:
        return (InputKind.SNAPSHOT,)
    if struct.input.archives and (settings.sensor or settings.partitions):
        return (InputKind.INBOX, InputKind.LOG)
    return struct.kinds


def _partitioned(input: Input, settings: StructSettings) -> Input:
    if not (settings.partitions and settings.partitions.timed):
        return input
    return replace(input, partitioning=Partitioning(settings.partitions.type, settings.partitions.timezone))


def _changed(original: Any, **changes: Any) -> Any:
    return replace(original, **{key: value for key, value in changes.items() if value is not None})


def with_reading_options(input: Input, settings: StructSettings, folder: Path) -> Input:
    if settings.frame:
        return FrameInput(asset=tuple(settings.frame.split("/")))
    given = {key: value for key, value in input_settings(settings).items() if key in input.accepts}
    if "path" in given:
        given["path"] = tuple(located(each, folder) for each in given["path"])
    if "url" in given and not (settings.vertices or settings.edges):  # A native input has it already.
        from graph_assets.sources.sql.urls import vendor_of

        given["urls"] = (url := given["url"],)
        given |= {"vendor": vendor} if not url.startswith("${") and (vendor := vendor_of(url)) else {}
    input = input.configured(given)
    return input.allowing_empty() if settings.partitions or settings.sensor else input


def _value_format(value_format: ValueFormat, settings: StructSettings) -> ValueFormat:
    times = _changed(value_format.times, zone=settings.time_zone)
    if formats := settings.date_format:
        patterns = tuple(each for each in formats if each not in (TIMESTAMP, SECONDS))
        times = replace(times, patterns=patterns, epoch_text=times.epoch_text or len(patterns) < len(formats))
        times = replace(times, epoch_unit=EpochUnit.SECONDS) if SECONDS in formats else times
    return _changed(value_format, times=times, decimal_mark=settings.decimal_mark)


def _mapping(mapping: Mapping, struct: Struct, settings: StructSettings, schema: Schema) -> Mapping:
    endpoints = mapping.endpoints
    for each in settings.endpoints:
        if mapping.kind is Kind.EDGE and each.label in (None, mapping.label):
            endpoints = _changed(endpoints, missing=each.missing, source_by=each.source_by, target_by=each.target_by)
    rules = tuple(
        Rule(rule.property, rule.min, rule.max, rule.pattern, rule.allowed, rule.unique)
        for rule in settings.rules
        if any(mapping is each for each in _subjects(struct, rule, schema))
    )
    own_schema = settings.pandera.get(mapping.label or "")
    only = _row_filter(mapping, settings)
    return _changed(mapping, endpoints=endpoints, rules=mapping.rules + rules, pandera_schema=own_schema, only=only)


def _row_filter(mapping: Mapping, settings: StructSettings) -> RowFilter | None:
    own = next((each for each in settings.rows if each.label == mapping.label), None)
    if own is None:
        return None
    siblings = [each for each in settings.rows if each is not own and each.column == own.column]
    return RowFilter(own.column, own.values, own.nulls, tuple(x for each in siblings for x in each.values or ()))


def _subjects(struct: Struct, rule: RuleSettings, schema: Schema) -> list[Mapping]:
    """The mappings that a rule applies to. A label that the schema does not declare may have any property."""
    return [
        mapping
        for mapping in struct.mappings
        if mapping.kind is not Kind.RECORD and rule.label in (None, mapping.label)
        if mapping.properties is None or rule.property in mapping.properties
        if not (label := schema.label(mapping.kind, mapping.label or "")) or rule.property in label.types
    ]


def _unknown_names(struct: Struct, settings: StructSettings, schema: Schema) -> Iterator[Problem]:
    labels = [each.label for each in struct.mappings if each.label]
    edges = [each.label for each in struct.mappings if each.label and each.kind is Kind.EDGE]
    named = [
        *(("rules", each.label, labels) for each in settings.rules),
        *(("rows", each.label, labels) for each in settings.rows),
        *(("pandera", each, labels) for each in settings.pandera),
        *(("endpoints", each.label, edges) for each in settings.endpoints),
    ]
    for key, label, choices in named:
        if label and label not in choices:
            yield Problem(key, f"this struct has no mapping of the label {label!r}", did_you_mean(label, choices))
    for rule in settings.rules:
        if rule.label in (None, *labels) and not _subjects(struct, rule, schema):
            known = [name for each in schema.labels if each.name in labels for name in each.types]
            known += [name for each in struct.mappings for name in each.properties or ()]
            yield Problem(
                "rules", f"no label here has the property {rule.property!r}", did_you_mean(rule.property, known)
            )


def _unsuited_rules(struct: Struct, schema: Schema) -> Iterator[Problem]:
    for mapping in (each for each in struct.mappings if each.rules):
        from graph_assets.transform.validation import rule_constraints

        label = schema.label(mapping.kind, mapping.label or "")
        for rule in mapping.rules:
            try:
                rule_constraints(rule, label.types[rule.property] if label else TEXT)
            except ValueError as error:
                yield Problem("rules", f"the rule on {rule.property!r} does not suit it: {error}")
