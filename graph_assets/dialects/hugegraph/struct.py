"""The blocks of struct.json. Defaults are the original's, and a null value means the default."""

import re
from collections import Counter
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from graph_assets.dialects.validation import NullIsAbsent, text_codec, valid_zone

TIMESTAMP = "timestamp"  # In place of a date pattern: epoch milliseconds.
_LITERALS = re.compile(r"(?:'(?:[^']|'')*'|[\[\]])+")


def quoted_brackets(pattern: str) -> str:
    """A Joda-Time pattern as one of ours, in which bare square brackets would mark an optional section."""

    def requoted(run: re.Match[str]) -> str:
        if "[" not in run[0] and "]" not in run[0]:
            return run[0]
        return "'" + re.sub(r"''|'", lambda quote: quote[0] * (len(quote[0]) - 1), run[0]) + "'"

    return _LITERALS.sub(requoted, pattern)


def codec_of(charset: str) -> str:
    """The Python codec of a Java charset name."""
    name = re.sub(r"(?i)^(x-)?(windows-|ms)(?=\d+$)", "cp", charset).removeprefix("x-")
    name = {"windows-31j": "cp932"}.get(name.lower(), name)
    if not (codec := text_codec(name)):
        raise ValueError(f"{charset!r} is no known charset", "Examples: UTF-8, GBK, ISO-8859-1, UTF-16.")
    return codec


def _charset(charset: str) -> str:
    codec_of(charset)
    return charset


def _regex(pattern: str) -> str:
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"{pattern!r} is no valid regular expression: {error}") from None
    return pattern


def _line_pattern(pattern: str) -> str:
    from graph_assets.transform.values import check_regex  # Brings in Arrow.

    if reason := check_regex(pattern):
        fix = "The syntax is RE2's, which has no look-around and no back-references."
        raise ValueError(f"{pattern!r} is no valid regular expression: {reason}", fix)
    return pattern


def _date_format(pattern: str) -> str:
    from graph_assets.transform.values import check_pattern  # Brings in Arrow.

    if pattern != TIMESTAMP and (reason := check_pattern(quoted_brackets(pattern))):
        raise ValueError(f"{pattern!r} is no valid date pattern: {reason}")
    return pattern


def _header(names: list[str]) -> list[str]:
    if not names:
        raise ValueError("must not be empty", "List the column names, or leave the key out to read them from the file.")
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"names {repeated[0]!r} more than once")
    return names


def _upper(value: Any) -> Any:
    return value.upper() if isinstance(value, str) else value


def _not_null(value: Any) -> Any:
    if value is None:
        raise ValueError("must not be null", "To drop such cells, list them in null_values.")
    return value


Name = Annotated[str, Field(min_length=1)]
Regex = Annotated[str, AfterValidator(_regex)]
DateFormat = Annotated[str, AfterValidator(_date_format)]
Count = Annotated[int, Field(gt=0)]


class Block(NullIsAbsent):
    model_config = ConfigDict(coerce_numbers_to_str=True)


class ListFormatBlock(Block):
    start_symbol: str = ""
    elem_delimiter: Name = "|"
    end_symbol: str = ""
    ignored_elems: list[str] = Field(default=[""])


class SkippedLine(Block):
    regex: Annotated[str, AfterValidator(_line_pattern)] = "(^#|^//).*|"


class FileFilter(Block):
    extensions: list[str] = Field(default=["*"])


class DirFilter(Block):
    include_regex: Regex = ""
    exclude_regex: Regex = ""


class Kerberos(Block):
    enable: bool = False
    krb5_conf: str | None = None
    principal: str | None = None
    keytab: str | None = None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.enable and (missing := [key for key in ("krb5_conf", "principal", "keytab") if not getattr(self, key)]):
            raise ValueError(f"is enabled, but lacks {' and '.join(missing)}")
        return self


class InputBlock(Block):
    type: str
    header: Annotated[list[str], AfterValidator(_header)] | None = None
    charset: Annotated[str, AfterValidator(_charset)] = "UTF-8"
    list_format: ListFormatBlock | None = None
    batch_size: Count = 500


class TextBlock(InputBlock):
    """An input of lines."""

    format: Literal["CSV", "TEXT", "JSON"] = "CSV"
    delimiter: str | None = None
    date_format: DateFormat = "yyyy-MM-dd HH:mm:ss"
    extra_date_formats: list[DateFormat] = Field(default=[])
    time_zone: Annotated[str, AfterValidator(valid_zone)] = "GMT+8"

    @field_validator("delimiter")
    @classmethod
    def _fits_format(cls, delimiter: str, info: ValidationInfo) -> str:
        if info.data.get("format") == "CSV" and delimiter != ",":
            fix = 'Use "format": "TEXT", or for quoted cells set the separator in pipeline.yaml.'
            raise ValueError(f"must be a comma in a CSV input, not {delimiter!r}", fix)
        if info.data.get("format") == "TEXT" and (not delimiter or "\n" in delimiter or "\r" in delimiter):
            raise ValueError("must not be empty or hold a line break")
        return delimiter

    @model_validator(mode="after")
    def _lists_can_be_told(self) -> Self:
        if self.format == "TEXT" and self.list_format and self.list_format.elem_delimiter == self.separator:
            raise ValueError(f"delimiter and list_format.elem_delimiter are both {self.separator!r}")
        return self

    @property
    def separator(self) -> str:
        return (self.delimiter or "\t") if self.format == "TEXT" else ","


class FileBlock(TextBlock):
    path: Name
    skipped_line: SkippedLine = Field(default_factory=SkippedLine)
    compression: Literal[
        "NONE",
        "GZIP",
        "BZ2",
        "XZ",
        "LZMA",
        "DEFLATE",
        "Z",
        "LZ4_FRAMED",
        "LZ4_BLOCK",
        "SNAPPY_FRAMED",
        "SNAPPY_RAW",
        "ORC",
        "PARQUET",
    ] = "NONE"
    file_filter: FileFilter = Field(default_factory=FileFilter)
    filter: FileFilter | None = Field(default=None, exclude=True)  # An older name of file_filter.
    dir_filter: DirFilter = Field(default_factory=DirFilter)
    split_count: int = 0

    @model_validator(mode="before")
    @classmethod
    def _newer_name(cls, data: Any) -> Any:
        older = isinstance(data, dict) and isinstance(data.get("filter"), dict) and not data.get("file_filter")
        return {**data, "file_filter": data["filter"]} if older else data


class HdfsBlock(FileBlock):
    core_site_path: Name
    hdfs_site_path: str | None = None
    kerberos_config: Kerberos | None = None


class KafkaBlock(TextBlock):
    bootstrap_server: Name
    topic: Name
    group: Name
    from_beginning: bool = False
    skipped_line: SkippedLine | None = None
    early_stop: bool = False

    @model_validator(mode="after")
    def _has_header(self) -> Self:
        if self.format != "JSON" and not self.header:
            raise ValueError(f"a Kafka input in {self.format} format needs a header")
        return self


class JdbcBlock(InputBlock):
    vendor: Annotated[Literal["MYSQL", "POSTGRESQL", "ORACLE", "SQLSERVER", "SQLITE"], BeforeValidator(_upper)]
    driver: str | None = None
    url: Name = Field(repr=False)
    database: Name
    db_schema: str | None = Field(default=None, alias="schema")
    table: str | None = None
    custom_sql: str | None = None
    where: str | None = None
    username: str
    password: str = Field(repr=False)

    @model_validator(mode="before")
    @classmethod
    def _without_login(cls, data: Any) -> Any:
        """SQLite, which is ours, needs only the URL of its file."""
        is_sqlite = isinstance(data, dict) and _upper(data.get("vendor")) == "SQLITE"
        return {"database": "main", "username": "", "password": "", **data} if is_sqlite else data

    @model_validator(mode="after")
    def _names_rows(self) -> Self:
        if not (self.table or self.custom_sql):
            raise ValueError("needs table or custom_sql")
        if self.custom_sql and self.where:
            raise ValueError("where applies only to table", "Put the condition into custom_sql.")
        if self.vendor == "MYSQL" and self.db_schema not in (None, self.database):
            raise ValueError(f"in MySQL, schema ({self.db_schema!r}) must equal database ({self.database!r})")
        if self.vendor == "SQLSERVER" and not self.db_schema:
            raise ValueError("SQL Server needs schema", 'It is often "dbo".')
        return self


class IgnoredLabel(Block):
    label: Name
    properties: list[str] | None = None


class SelectedLabel(IgnoredLabel):
    query: dict[str, Any] = Field(default={})


class GraphBlock(InputBlock):
    graphspace: Name
    graph: Name
    url: str | None = Field(default=None, repr=False)  # Ours: the server, as http(s)://host:port.
    pd_peers: str | None = Field(default=None, alias="pd-peers")
    meta_endpoints: str | None = Field(default=None, alias="meta-endpoints")
    cluster: str | None = None
    username: str | None = None
    password: str | None = Field(default=None, repr=False)
    selected_vertices: list[SelectedLabel] | None = None
    ignored_vertices: list[IgnoredLabel] = Field(default=[])
    selected_edges: list[SelectedLabel] | None = None
    ignored_edges: list[IgnoredLabel] = Field(default=[])


INPUTS: dict[str, type[InputBlock]] = {
    "FILE": FileBlock,
    "HDFS": HdfsBlock,
    "JDBC": JdbcBlock,
    "KAFKA": KafkaBlock,
    "GRAPH": GraphBlock,
}

UpdateStrategy = Literal["SUM", "BIGGER", "SMALLER", "UNION", "INTERSECTION", "APPEND", "ELIMINATE", "OVERRIDE"]


class MappingBlock(Block):
    former_keys: ClassVar[dict[str, str]] = {"mapping": "field_mapping"}

    label: Name
    skip: bool = False
    field_mapping: dict[str, Name] = Field(default={})
    value_mapping: dict[str, dict[str, Annotated[Any, AfterValidator(_not_null)]]] = Field(default={})
    selected: list[str] = Field(default=[])
    ignored: list[str] = Field(default=[])
    null_values: list[Any] = Field(default=[""])
    update_strategies: dict[str, UpdateStrategy] = Field(default={})

    @model_validator(mode="after")
    def _selects_or_ignores(self) -> Self:
        if self.selected and self.ignored:
            raise ValueError("selected and ignored cannot both be given", "Keep one of them.")
        return self

    @property
    def key_columns(self) -> dict[str, list[str]]:
        """The columns that hold ids, by the key that names them."""
        return {}

    @property
    def named_columns(self) -> dict[str, list[str]]:
        """Every column that this mapping names, by the key that names it."""
        renamed = {"field_mapping": list(self.field_mapping), "value_mapping": list(self.value_mapping)}
        return {**self.key_columns, "selected": self.selected, "ignored": self.ignored, **renamed}


class VertexBlock(MappingBlock):
    id: str | None = None
    unfold: bool = False

    @property
    def key_columns(self) -> dict[str, list[str]]:
        return {"id": [self.id]} if self.id else {}


class EdgeBlock(MappingBlock):
    source: Annotated[list[str], Field(min_length=1)]
    unfold_source: bool = False
    target: Annotated[list[str], Field(min_length=1)]
    unfold_target: bool = False

    @property
    def key_columns(self) -> dict[str, list[str]]:
        return {"source": self.source, "target": self.target}


MAPPINGS: dict[str, type[MappingBlock]] = {"vertices": VertexBlock, "edges": EdgeBlock}


# These outer blocks leave their inner ones unvalidated. Each is then validated alone, so that one mistake hides no
# other.


class StructFrame(Block):
    id: Name | None = None
    skip: bool = False
    input: Any
    vertices: list[Any] = Field(default=[])
    edges: list[Any] = Field(default=[])


class FrameV1(Block):
    version: str = "1.0"
    vertices: list[Any] = Field(default=[])
    edges: list[Any] = Field(default=[])
    backend_store_info: Any = Field(default=None, alias="backendStoreInfo")


class FrameV2(Block):
    version: str
    structs: Annotated[list[Any], Field(min_length=1)]
    backend_store_info: Any = Field(default=None, alias="backendStoreInfo")
