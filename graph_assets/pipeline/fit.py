"""Finds the settings of pipeline.yaml that do not apply to their struct. Each Problem's place is the setting's key."""

from collections.abc import Iterator
from itertools import starmap
from typing import Any

from graph_assets.errors import Problem
from graph_assets.pipeline.settings import NativeSettings, StructSettings
from graph_assets.plan.binding import Operation
from graph_assets.plan.changes import ChangeFormat
from graph_assets.plan.inputs import Input
from graph_assets.plan.inputs.files import FileInput
from graph_assets.plan.inputs.graphs import GraphInput
from graph_assets.plan.inputs.kafka import KafkaInput
from graph_assets.plan.inputs.sql import SqlInput
from graph_assets.plan.mapping import MissingEndpoint
from graph_assets.plan.plan import InputKind, Plan, Struct, Unit
from graph_assets.plan.schema import Kind

# The keys of a struct that apply only to some inputs.
INPUT_KEYS = tuple(dict.fromkeys(key for each in (FileInput, KafkaInput, SqlInput, GraphInput) for key in each.accepts))


def input_settings(settings: StructSettings, *, of_events: bool = False) -> dict[str, Any]:
    """Those of INPUT_KEYS that are set, less, with change events, the ones that describe their table."""
    keys = (key for key in INPUT_KEYS if not (of_events and key in ("row_key", "table")))
    return {key: value for key in keys if (value := getattr(settings, key)) is not None}


def misfits(struct: Struct, settings: StructSettings) -> Iterator[Problem]:
    """The settings that can have no effect on `struct`, to which they are already applied."""
    input = struct.input
    if not (settings.vertices or settings.edges):
        for key in sorted(settings.model_fields_set & NativeSettings.model_fields.keys()):
            yield Problem(key, "applies only to a struct that has its own `vertices` or `edges`")
    given = input_settings(settings, of_events=bool(struct.changes))
    for key in (each for each in given if each not in input.accepts):
        yield Problem(key, f"does not apply to a {input.kind} input")
    yield from starmap(Problem, input.unsupported({key: given[key] for key in input.accepts if key in given}))
    if settings.endpoints and not any(each.kind is Kind.EDGE for each in struct.mappings):
        yield Problem("endpoints", "this struct has no edge mapping")
    if len({each.label for each in settings.rows}) < len(settings.rows):
        yield Problem("rows", "a label may have only one entry")
    yield from _partition_misfits(input, settings)
    yield from _change_misfits(struct, settings)


def _change_misfits(struct: Struct, settings: StructSettings) -> Iterator[Problem]:
    if settings.changes and not struct.changes:
        yield Problem("changes", "applies only to a topic or to files of JSON")
    for key in ("time_unit", "decimals"):
        if getattr(settings, key) and not (struct.changes and struct.changes.format is ChangeFormat.DEBEZIUM):
            yield Problem(key, "applies only with `changes: debezium`")
    for key in ("partitions", "shards") if struct.changes else ():
        if getattr(settings, key):
            yield Problem(key, "change events are applied in order, to one table", "Write `sensor: true`.")
    if struct.changes and settings.kind not in (None, InputKind.SNAPSHOT):
        yield Problem("kind", "the table that change events describe is a snapshot")


def _partition_misfits(input: Input, settings: StructSettings) -> Iterator[Problem]:
    if not (partitions := settings.partitions):
        return
    if not partitions.timed:
        if not input.has_files:
            yield Problem("partitions", f"a {input.kind} input has no files")
        if settings.schedule:
            yield Problem("schedule", "per_file partitions are loaded by a sensor", "Write `sensor: true`.")
        return
    if settings.sensor:
        yield Problem("sensor", "time partitions are loaded by a schedule", "Use `schedule`, or per_file partitions.")
    if obstacle := input.why_not_by_time():
        yield Problem(*obstacle)


def shard_obstacles(plan: Plan, struct: Struct, settings: StructSettings) -> Iterator[Problem]:
    """Why shards, which have no order among them, might not give the graph that one pass gives."""
    if not (shards := settings.shards):
        return
    mappings = struct.mappings
    obstacles = {
        "the mapping asks for one transaction over all of it": plan.transaction.unit is Unit.RUN,
        "the mapping limits the number of rows": plan.limits.rows is not None,
        "records are written in order": any(each.kind is Kind.RECORD for each in mappings),
        "a `unique` rule keeps the first of equal values": any(rule.unique for m in mappings for rule in m.rules),
        "two shards could create or release the same element": any(
            each.endpoints.missing in (MissingEndpoint.CREATE, MissingEndpoint.WAIT) for each in mappings
        ),
    }
    yield from (Problem("shards", f"this struct cannot be sharded: {why}") for why, holds in obstacles.items() if holds)
    if not shards.disjoint_keys and any(each.write.operation is not Operation.ADD for each in mappings):
        fix = "If no key is in two files, ranges or Kafka partitions, add `disjoint_keys: true`."
        yield Problem("shards", "rows with the same key must be applied in order, and shards have none", fix)
    if obstacle := struct.input.why_not_in_shards():
        yield Problem(*obstacle)
