"""streamwriter, txtfilewriter and neo4jWriter: the writers that take records as they are."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from graph_assets.dialects.datax.blocks import Block, Choice, Encoding, Name, Positive, Setting, Some, Text, address
from graph_assets.dialects.datax.plugins import Context, Writer
from graph_assets.dialects.datax.times import DATE, DATETIME, TIME, Pattern, with_pattern
from graph_assets.plan.mapping import Mapping
from graph_assets.plan.plan import Address
from graph_assets.plan.schema import Cardinality, Kind, Scalar, Type
from graph_assets.plan.sinks import CypherSink, Existing, FolderSink, LineFormat, MapEntry, PrintSink, Shape, Sink
from graph_assets.plan.value_format import ListFormat, ValueFormat


def _bare(name: str) -> str:
    if Path(name).name != name:
        raise ValueError("must be a name without a folder", 'The folder goes in "path".')
    return name


_FileName = Annotated[Name, AfterValidator(_bare)]
_MaybePattern = Annotated[Pattern | None, BeforeValidator(lambda text: text or None)]


def _records(name: str, sink: Sink) -> Mapping:
    return Mapping(name, Kind.RECORD, None, sink=sink)


class StreamWriter(Writer):
    field_delimiter: str = "\t"
    print: bool = True
    path: str | None = None
    file_name: _FileName | None = None
    encoding: Any = None

    def mapping(self, context: Context, width: int | None) -> Mapping:
        path = Path(self.path, self.file_name).absolute() if self.path and self.file_name else None
        lines = LineFormat(delimiter=self.field_delimiter, null="null")
        return _records("print", PrintSink(lines=lines, path=path, silent=not self.print and path is None))


class _WriteMode(Choice):
    DELETE = "truncate"
    KEEP = "append"
    REFUSE = "nonConflict"


class _FileFormat(Choice):
    TEXT = "text"
    CSV = "csv"


class _Compress(Choice):
    NONE = ""
    GZIP = "gzip"
    BZ2 = "bzip2"


class TextWriter(Writer):
    path: Name
    file_name: _FileName
    write_mode: _WriteMode
    file_format: _FileFormat = _FileFormat.TEXT
    field_delimiter: Name = ","
    encoding: Encoding = "utf-8"
    compress: _Compress | None = None
    null_format: Text = "null"
    date_format: _MaybePattern = None
    format: _MaybePattern = None
    header: tuple[Text, ...] = ()

    def mapping(self, context: Context, width: int | None) -> Mapping:
        lines = LineFormat(
            delimiter=self.field_delimiter,
            quoted=self.file_format is _FileFormat.CSV,
            null=self.null_format,
            header=self.header,
            time_pattern=self.date_format or self.format,
            encoding=self.encoding,
        )
        sink = FolderSink(
            folder=Path(self.path).absolute(),
            prefix=self.file_name,
            existing=Existing[self.write_mode.name],
            lines=lines,
            compression=self.compress.name.lower() if self.compress else None,
        )
        return _records("files", sink)


_SCALARS = {
    "BOOLEAN": Scalar.BOOLEAN,
    **dict.fromkeys(("LONG", "INTEGER", "INT", "SHORT", "BYTE"), Scalar.INT64),
    **dict.fromkeys(("DOUBLE", "FLOAT"), Scalar.DOUBLE),
}
_ARRAYS = ("BOOLEAN", "STRING", "LONG", "INT", "SHORT", "DOUBLE", "FLOAT", "CHAR", "BYTE", "OBJECT")
_SINGLES = ("BOOLEAN", "STRING", "LONG", "INTEGER", "SHORT", "DOUBLE", "FLOAT", "MAP", "NULL")
_TIMES = {
    "LOCAL_DATE": (DATE, Shape.DATE),
    "LOCAL_TIME": (TIME, Shape.TIME),
    "LOCAL_DATE_TIME": (DATETIME, Shape.VALUE),
}
_SHAPES = {"MAP": Shape.MAP, "NULL": Shape.NULL, "CHAR": Shape.CHARACTERS}
_BOUNDS = {name: (-(1 << bits), (1 << bits) - 1) for name, bits in (("BYTE", 7), ("SHORT", 15), ("INT", 31))}


class _Property(Block):
    name: Name
    type: str = "STRING"
    date_format: _MaybePattern = None
    split: Name = ","

    def entry(self, value_format: ValueFormat) -> MapEntry | None:
        """None for an unknown type."""
        kind = "STRING_ARRAY" if self.type.upper() == "LIST" else self.type.upper()
        if kind in _TIMES:
            pattern, shape = _TIMES[kind]
            return MapEntry(
                self.name, Type(Scalar.DATETIME), with_pattern(value_format, self.date_format or pattern), shape
            )
        element = kind.removesuffix("_ARRAY")
        if element not in (_SINGLES if element == kind else _ARRAYS):
            return None
        of = Type(_SCALARS.get(element, Scalar.TEXT), Cardinality.SINGLE if element == kind else Cardinality.LIST)
        # In DataX `split` is a regular expression, so a job writes "\\|" for a bar.
        lists = ListFormat(delimiter=re.sub(r"\\(\W)", r"\1", self.split), ignored=())
        shape = _SHAPES.get(element, Shape.VALUE)
        return MapEntry(self.name, of, replace(value_format, lists=lists), shape, _BOUNDS.get(element))


class Neo4jWriter(Writer):
    uri: Setting = Field(repr=False)
    database: Setting | None = None
    username: Setting | None = None
    password: Setting | None = Field(None, repr=False)
    bearer_token: Setting | None = Field(None, repr=False)
    kerberos_ticket: Setting | None = Field(None, repr=False)
    cypher: Name
    properties: Some[_Property]
    batch_data_variable_name: Name = "batch"
    batch_size: Positive = 1000
    retry_times: int = Field(3, ge=0)
    retry_sleep_mills: int = Field(3000, ge=0)
    max_transaction_retry_time_seconds: int | None = Field(None, ge=0)
    max_connection_timeout_seconds: Positive | None = None

    @property
    def address(self) -> Address:
        return address(
            self.uri,
            database=self.database,
            username=self.username,
            password=self.password,
            bearer_token=self.bearer_token,
            kerberos_ticket=self.kerberos_ticket,
            connection_timeout=self.max_connection_timeout_seconds,
            max_transaction_retry_time=self.max_transaction_retry_time_seconds,
        )

    def mapping(self, context: Context, width: int | None) -> Mapping:
        if width not in (None, len(self.properties)):
            context.refuse(("properties",), f"names {len(self.properties)} columns, but the reader gives {width}")
        entries = []
        for index, each in enumerate(self.properties):
            if (entry := each.entry(context.value_format)) is None:
                context.warn(("properties", index, "type"), f"{each.type!r} is unknown, and is taken as STRING")
            entries.append(entry or MapEntry(each.name, Type(Scalar.TEXT), context.value_format))
        sink = CypherSink(
            statement=self.cypher,
            variable=self.batch_data_variable_name,
            entries=tuple(entries),
            batch_size=self.batch_size,
            attempts=max(1, self.retry_times),
            pause=self.retry_sleep_mills / 1000,
        )
        return _records("cypher", sink)
