"""The one model of pipeline.yaml, of the Python API's settings and of the Component's attributes."""

import json
import zoneinfo
from datetime import date, datetime
from typing import Annotated, Any, ClassVar, Literal, Self, get_args

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, GetJsonSchemaHandler, model_validator
from pydantic.json_schema import JsonSchemaValue, SkipJsonSchema

from graph_assets.dialects.native.blocks import EdgeBlock, TypeName, VertexBlock, Written, as_list
from graph_assets.dialects.validation import Model, text_codec, valid_zone
from graph_assets.errors import did_you_mean
from graph_assets.plan.changes import ChangeFormat
from graph_assets.plan.inputs import Input
from graph_assets.plan.inputs.files import Compression
from graph_assets.plan.mapping import MissingEndpoint
from graph_assets.plan.plan import InputKind

TIMESTAMP = "timestamp"  # In place of a date pattern: epoch milliseconds.
SECONDS = "seconds"  # And epoch seconds.


def _zone(name: str) -> str:
    try:
        zoneinfo.ZoneInfo(name)
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        close = did_you_mean(name, zoneinfo.available_timezones())
        fix = close if close.startswith("Did") else "Give an IANA name, such as Europe/Oslo."
        raise ValueError(f"{name!r} is no time zone", fix) from None
    return name


def _date_patterns(patterns: tuple[str, ...]) -> tuple[str, ...]:
    from graph_assets.transform.values import check_pattern

    if TIMESTAMP in patterns and SECONDS in patterns:
        raise ValueError(f"a number cannot be both {TIMESTAMP} and {SECONDS}", "Keep one of them.")
    for pattern in patterns:
        if pattern not in (TIMESTAMP, SECONDS) and (reason := check_pattern(pattern)):
            raise ValueError(reason)
    return patterns


def _codec(name: str) -> str:
    if not (codec := text_codec(name)):
        raise ValueError(f"{name!r} is no text encoding", "Try utf-8, utf-16, cp1252 or gb18030.")
    return codec


def _separator(text: str) -> str:
    return "\t" if text in ("tab", r"\t") else text


def _distinct(names: tuple[str, ...]) -> tuple[str, ...]:
    if twice := [name for at, name in enumerate(names) if name in names[:at]]:
        raise ValueError(f"has {twice[0]!r} twice", "Give each column a name of its own.")
    return names


def _lower(value: Any) -> Any:
    return value.lower() if isinstance(value, str) else value


Text = Annotated[str, Field(min_length=1)]
Zone = Annotated[str, AfterValidator(_zone)]
Texts = Annotated[tuple[Text, ...], BeforeValidator(as_list, json_schema_input_type=str | list[str])]


class Settings(Model):
    """A block of settings. Where it has a `shorthand`, that key's value may stand for the whole block."""

    model_config = ConfigDict(coerce_numbers_to_str=True)
    shorthand: ClassVar[str | None] = None

    @model_validator(mode="before")
    @classmethod
    def _spell_out(cls, data: Any) -> Any:
        return {cls.shorthand: data} if cls.shorthand and isinstance(data, str | bool) else data

    @classmethod
    def __get_pydantic_json_schema__(cls, core_schema: Any, handler: GetJsonSchemaHandler) -> JsonSchemaValue:
        schema = handler(core_schema)
        block = handler.resolve_ref_schema(schema)
        if cls.shorthand and "properties" in block:
            whole = dict(block)
            block.clear()
            block["anyOf"] = [whole, whole["properties"][cls.shorthand]]
        return schema


class TargetSettings(Settings):
    """The graph to load into."""

    shorthand: ClassVar[str | None] = "url"

    url: Text = Field(repr=False, description="A graph's URL, or the path of an embedded graph.")
    options: dict[str, str] = Field({}, repr=False, description="Like the URL's query: username, password and so on.")


class LimitSettings(Settings):
    """A run stops when a count of rejected rows reaches its limit. These replace the mapping's; absent is no limit."""

    errors: int | None = Field(None, ge=1, description="All kinds together.")
    read_errors: int | None = Field(None, ge=1, description="Rows that cannot be read.")
    parse_errors: int | None = Field(None, ge=1, description="Rows whose values fail their types or rules.")
    insert_errors: int | None = Field(None, ge=1, description="Rows that the graph refuses, as for a missing endpoint.")
    error_fraction: float | None = Field(None, ge=0, le=1, description="Of the rows read. Judged at the run's end.")


class PartitionSettings(Settings):
    """How a struct's input is divided into Dagster partitions."""

    shorthand = "type"

    type: Literal["hourly", "daily", "monthly", "per_file"]
    start: date | None = Field(None, description="The first day of time partitions.")
    end: date | None = Field(None, description="The day after the last one.")
    timezone: Zone = "UTC"
    allow_missing: bool = Field(False, description="A time partition without a file is empty, not an error.")

    @property
    def timed(self) -> bool:
        return self.type != "per_file"

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.timed and self.model_fields_set != {"type"}:
            raise ValueError("per_file partitions take no other setting")
        if self.timed and not self.start:
            raise ValueError("time partitions need a start", f"Write {{type: {self.type}, start: 2025-01-01}}.")
        if self.start and self.end and self.end <= self.start:
            raise ValueError("the end must come after the start")
        if self.type == "monthly" and any(day.day != 1 for day in (self.start, self.end) if day):
            raise ValueError("monthly partitions start and end on the first of a month")
        return self


class ScheduleSettings(Settings):
    """When to load. With time partitions, each tick loads the last complete one."""

    shorthand = "cron"

    cron: Text
    timezone: Zone | None = Field(None, description="By default that of the partitions, or UTC.")
    running: bool = Field(True, description="Whether it runs before anyone starts it in the UI.")


class SensorSettings(Settings):
    """Loads new and changed files, or new Kafka messages."""

    shorthand = "running"

    running: bool = Field(True, description="Whether it runs before anyone starts it in the UI.")
    interval_seconds: int = Field(30, ge=1)
    settle_seconds: float = Field(10, ge=0, description="How long a file must stay unchanged to count as complete.")
    max_messages: int = Field(1_000_000, ge=1, description="The most messages of each Kafka partition in one run.")


class RuleSettings(Settings):
    """A demand on a property. A row that fails it is rejected."""

    property: Text
    label: Text | None = Field(None, description="By default, each of the struct's labels that has the property.")
    min: Any = None
    max: Any = None
    pattern: str | None = Field(None, description="Must match the whole value.")
    allowed: tuple[Any, ...] | None = Field(None, min_length=1)
    unique: bool = False

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.unique and all(each is None for each in (self.min, self.max, self.pattern, self.allowed)):
            raise ValueError("this rule demands nothing", "Give min, max, pattern, allowed or unique.")
        return self


class EndpointSettings(Settings):
    """How edges find their vertices."""

    shorthand = "missing"

    missing: MissingEndpoint | None = Field(None, description="What becomes of an edge whose vertex is absent.")
    source_by: Text | None = Field(None, description="The source column holds this property, not the key.")
    target_by: Text | None = Field(None, description="The target column holds this property, not the key.")
    label: Text | None = Field(None, description="By default, each of the struct's edge labels.")


class RowSettings(Settings):
    """Which of the struct's rows are for one of its labels. That label's mapping skips the others."""

    label: Text
    column: Text
    values: tuple[str, ...] | None = Field(None, min_length=1, description="By default, any that is not empty.")
    nulls: tuple[str, ...] = Field((), description="Without `values`: texts that count as empty.")


class ShardSettings(Settings):
    """Loads a struct in parallel steps that retry alone."""

    count: int = Field(ge=1, description="The most steps to divide the input among.")
    disjoint_keys: bool = Field(False, description="Your promise that no key is in two files, ranges or partitions.")
    megabytes: float = Field(256, gt=0, description="Larger text files are cut into byte ranges of this size.")
    retries: int = Field(2, ge=0)
    cpu: Text | None = Field(None, description="What each shard's pod asks Kubernetes for.")
    memory: Text | None = None


class GraphSettings(TargetSettings):
    """One label of another graph, whose elements are the rows."""

    shorthand = None

    vertex: Text | None = Field(None, description="A vertex label.")
    edge: Text | None = Field(None, description="An edge label.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if bool(self.vertex) == bool(self.edge):
            raise ValueError("needs either `vertex` or `edge`", "Write {url: ..., vertex: Label}.")
        return self


class NativeSettings(Settings):
    """The keys that only a struct with its own mappings has."""

    vertices: tuple[VertexBlock, ...] = ()
    edges: tuple[EdgeBlock, ...] = ()
    columns: dict[str, TypeName] = Field({}, description="Types of cells, by column or path: int, date, text[], ...")
    nulls: Annotated[tuple[str, ...], BeforeValidator(as_list, json_schema_input_type=str | list[str])] = Field(
        ("",), description="Cell texts that mean no value."
    )
    list_separator: Text | None = Field(None, description="Of lists in text cells. Without it they are JSON arrays.")
    where: Written = Field(None, description="Rows for which this is not true are skipped.")
    header: Annotated[Texts, AfterValidator(_distinct)] | None = Field(
        None, min_length=1, description="Column names, for a file that has none."
    )
    quote: str = Field('"', max_length=1, description="Encloses cells. Empty for a file whose quotes are plain text.")
    comment: Texts | None = Field(None, description="Lines that start with one of these are skipped.")
    records: Text | None = Field(None, description="In a JSON file that is one object: the array that has the rows.")
    table: Text | None = Field(
        None, description="A table or view of the database at `url`, of the `catalog`, or of `changes`."
    )
    catalog: dict[str, str] | None = Field(
        None, repr=False, description="PyIceberg's properties of an Iceberg catalog."
    )
    query: Text | None = Field(None, description="A query on the database at `url`.")
    db_schema: Text | None = Field(None, alias="schema", description="Of the `table`. By default the connection's.")
    database: Text | None = Field(None, description="In place of the URL's.")
    username: Text | None = Field(None, repr=False, description="In place of the URL's.")
    password: Text | None = Field(None, repr=False, description="In place of the URL's. It needs no escaping.")
    brokers: Text | None = Field(None, repr=False, description="Kafka's bootstrap servers.")
    topic: Text | None = None
    group: Text | None = Field(None, description="A Kafka consumer group to commit offsets to.")
    registry: Text | None = Field(None, repr=False, description="The URL of a schema registry, with any login.")
    changes: Annotated[ChangeFormat, BeforeValidator(_lower)] | None = Field(
        None, description="The input has change events in this format, and the mappings read their table."
    )
    time_unit: Literal["seconds", "milliseconds", "microseconds", "nanoseconds"] | None = Field(
        None, description="Of times that are numbers, in Debezium's events without a schema."
    )
    decimals: Literal["precise", "string"] | None = Field(
        None, description="Debezium's decimal.handling.mode, for events without a schema."
    )
    graph: GraphSettings | None = None
    # A new source registers here, as `toy: ToyInput | None = None`. The fields of its Input are the keys under `toy:`.


class StructSettings(NativeSettings):
    """One input: how to read it and when, and its own mappings unless a mapping file has those."""

    kind: InputKind | None = Field(None, description="What the input stands for, when its rows change or go.")
    max_removed: float | None = Field(
        None, ge=0, le=1, description="The share of a mapping's elements that one run may remove. By default 0.5."
    )
    partitions: PartitionSettings | None = None
    schedule: ScheduleSettings | None = None
    sensor: SensorSettings | None = None
    shards: ShardSettings | None = None
    rules: tuple[RuleSettings, ...] = ()
    pandera: SkipJsonSchema[dict[str, Any]] = Field({}, repr=False, description="A DataFrameSchema for each label.")
    endpoints: Annotated[
        tuple[EndpointSettings, ...],
        BeforeValidator(as_list, json_schema_input_type=EndpointSettings | list[EndpointSettings]),
    ] = ()
    rows: tuple[RowSettings, ...] = ()
    frame: Text | None = Field(None, description="The key of an upstream asset whose DataFrame is the input.")

    decimal_mark: Literal[".", ","] | None = None
    date_format: Annotated[Texts, AfterValidator(_date_patterns)] | None = Field(
        None, min_length=1, description="Joda-Time patterns, tried in order, `timestamp` or `seconds`."
    )
    time_zone: Annotated[str, AfterValidator(valid_zone)] | None = Field(
        None, description="Of times that are written without one."
    )

    path: Texts | None = Field(None, min_length=1, description="Files, folders or globs, in place of the mapping's.")
    format: Annotated[Literal["csv", "json", "avro", "orc", "parquet", "xlsx"], BeforeValidator(_lower)] | None = None
    separator: Annotated[Text, AfterValidator(_separator)] | None = None
    encoding: Annotated[str, AfterValidator(_codec)] | None = None
    compression: Annotated[Compression, BeforeValidator(_lower)] | None = None
    title_rows: int | None = Field(None, ge=0, description="Lines above the header.")
    sheet: Text | None = None
    connection: dict[str, str] | None = Field(None, repr=False, description="For paths that are URLs.")
    version: int | None = Field(None, ge=0, description="Of a Delta table, or an Iceberg table's snapshot id.")

    url: Text | None = Field(None, repr=False, description="A JDBC or SQLAlchemy URL, in place of the mapping's.")
    row_key: Texts | None = Field(None, description="The columns that tell rows apart. By default the primary key.")
    cursor_column: Text | None = Field(None, description="Never decreases, so a later run reads only new rows.")
    time_column: Text | None = Field(None, description="A time partition reads its range of this column.")
    split_column: Text | None = Field(None, description="A whole-number column whose ranges shards read.")
    split_width: int | None = Field(None, ge=1, description="How many of its values make one range.")

    settings: dict[str, str] | None = Field(None, repr=False, description="librdkafka's own, for SASL and TLS.")
    start: Annotated[Literal["oldest", "newest"] | int | datetime, Field(union_mode="left_to_right")] | None = Field(
        None, description="Where to begin in a Kafka partition that has no stored offset."
    )

    @property
    def given(self) -> dict[str, Any]:
        """The keys that were set, with their values."""
        return {key: getattr(self, key) for key in sorted(self.model_fields_set)}


def registered_inputs(model: type[Settings] = StructSettings) -> tuple[str, ...]:
    """The keys whose type is an Input."""
    types = {key: get_args(field.annotation) for key, field in model.model_fields.items()}
    return tuple(key for key in types if any(Input in getattr(each, "__mro__", ()) for each in types[key]))


class PipelineSettings(Settings):
    """A pipeline.yaml. Paths are relative to its folder."""

    mapping: Text | None = Field(None, description="By default, the folder's only mapping file.")
    schema_file: Text | None = Field(None, alias="schema", description="By default, the folder's only .groovy file.")
    parameters: dict[str, str] = Field({}, repr=False, description="For the placeholders of a DataX job.")
    name: Text | None = Field(None, description="Progress is kept under it. By default <folder>/<mapping file's stem>.")
    needs: Texts = Field((), description="Environment variables without which the UI only shows this pipeline.")
    target: TargetSettings | None = None
    limits: LimitSettings | None = None
    defaults: StructSettings | None = Field(None, description="For every struct that they fit.")
    structs: dict[str, StructSettings] = Field({}, description="By the struct's id.")

    @property
    def native(self) -> bool:
        """Whether the mappings are here, and not in another tool's file."""
        return any(each.vertices or each.edges for each in self.structs.values())


def json_schema() -> str:
    """The JSON Schema of pipeline.yaml, for editors."""
    return json.dumps(PipelineSettings.model_json_schema(), indent=2) + "\n"
