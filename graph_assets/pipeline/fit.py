"""Which settings fit which struct. A Problem's place here is the setting's key."""

import re
from collections.abc import Iterator

from graph_assets.errors import Problem
from graph_assets.pipeline.settings import NativeSettings, StructSettings
from graph_assets.plan.binding import Operation
from graph_assets.plan.changes import ChangeFormat
from graph_assets.plan.inputs import Input
from graph_assets.plan.inputs.files import FileInput
from graph_assets.plan.inputs.frame import FrameInput
from graph_assets.plan.inputs.graphs import GraphInput
from graph_assets.plan.inputs.kafka import KafkaInput
from graph_assets.plan.inputs.sql import SqlInput
from graph_assets.plan.inputs.text import Format
from graph_assets.plan.mapping import MissingEndpoint
from graph_assets.plan.plan import InputKind, Plan, Struct, Unit
from graph_assets.plan.schema import Kind

_INPUTS: dict[str, tuple[type[Input], ...]] = {
    **dict.fromkeys(("path", "encoding", "compression", "title_rows", "sheet", "records", "connection"), (FileInput,)),
    **dict.fromkeys(("format", "separator", "sensor"), (FileInput, KafkaInput)),
    **dict.fromkeys(("url", "row_key", "cursor_column", "time_column", "split_column", "split_width"), (SqlInput,)),
    **dict.fromkeys(("query", "db_schema", "database", "username", "password"), (SqlInput,)),
    **dict.fromkeys(("settings", "start", "brokers", "topic", "group", "registry"), (KafkaInput,)),
    **dict.fromkeys(("header", "comment"), (FileInput, KafkaInput)),
    "table": (SqlInput, FileInput),
    "version": (FileInput,),
    "graph": (GraphInput,),
    "shards": (FileInput, SqlInput, KafkaInput),
}
INPUT_KEYS = tuple(_INPUTS)
_DATE_PLACEHOLDER = re.compile(r"\{[^{}]*%[^{}]*\}")


def misfits(struct: Struct, settings: StructSettings) -> Iterator[Problem]:
    """The settings that can have no effect on `struct`, to which they are already applied."""
    input = struct.input
    if not (settings.vertices or settings.edges):
        for key in sorted(settings.model_fields_set & NativeSettings.model_fields.keys()):
            yield Problem(key, "applies only to a struct that has its own `vertices` or `edges`")
    for key, kinds in _INPUTS.items():
        is_for_events = struct.changes and key in ("row_key", "table")
        if getattr(settings, key) is not None and not isinstance(input, kinds) and not is_for_events:
            yield Problem(key, f"does not apply to a {input.kind} input")
    if not (isinstance(input, FileInput) and input.catalog is not None):
        if settings.catalog is not None:
            yield Problem("catalog", "applies only to an Iceberg `table`")
        if settings.table and isinstance(input, FileInput) and not struct.changes:
            yield Problem("table", f"does not apply to a {input.kind} input")
    if isinstance(input, FileInput | KafkaInput):
        for key, format in (("separator", Format.DELIMITED), ("sheet", Format.XLSX), ("records", Format.JSON)):
            if getattr(settings, key) and input.layout.format is not format:
                yield Problem(key, f"does not apply to the format {input.layout.format}", "Set `format` too.")
        if input.layout.aligned and isinstance(input, KafkaInput):
            yield Problem("separator", "whitespace applies only to files")
        if settings.header and not input.layout.names:
            yield Problem("header", f"does not apply to the format {input.layout.format}")
    if isinstance(input, SqlInput) and settings.split_width and not input.split_column:
        yield Problem("split_width", "needs a `split_column`")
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
        if not isinstance(input, FileInput):
            yield Problem("partitions", f"a {input.kind} input has no files")
        if settings.schedule:
            yield Problem("schedule", "per_file partitions are loaded by a sensor", "Write `sensor: true`.")
        return
    if settings.sensor:
        yield Problem("sensor", "time partitions are loaded by a schedule", "Use `schedule`, or per_file partitions.")
    if isinstance(input, FileInput):
        if not all(_DATE_PLACEHOLDER.search(path) for path in input.paths):
            fix = "Set `path` to something like 'data/{%Y-%m-%d}.csv'."
            yield Problem("partitions", "time partitions need a date placeholder in the path", fix)
    elif isinstance(input, SqlInput):
        if not input.time_column:
            yield Problem("partitions", "time partitions need a column to cut the rows by", "Set `time_column`.")
    elif not isinstance(input, FrameInput):
        yield Problem("partitions", f"a {input.kind} input cannot be cut by time")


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
    if isinstance(struct.input, SqlInput) and not struct.input.split_width and len(struct.input.tables) < 2:
        yield Problem("shards", "a table needs ranges to be divided into", "Set `split_column` and `split_width`.")
