"""An input as the keys of a native struct, and its columns under the names that those give them."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from graph_assets.pipeline.inputs import file_input
from graph_assets.pipeline.writing import literal, one_or_all, relative
from graph_assets.plan.inputs import Input
from graph_assets.plan.inputs.files import FileInput
from graph_assets.plan.inputs.frame import FrameInput
from graph_assets.plan.inputs.kafka import KafkaInput
from graph_assets.plan.inputs.sql import SqlInput
from graph_assets.plan.inputs.text import Format, Header, TextLayout
from graph_assets.plan.mapping import Columns, NestedColumns
from graph_assets.plan.schema import Type
from graph_assets.sources import source_for

_MARK = r"\^?(?:[\w#/;%!-]|\\\W)+"
_COMMENTS = re.compile(rf"(?:\(({_MARK}(?:\|{_MARK})*)\)|({_MARK}))\.\*\|?")
_ROWS = 100_000


class NoNativeForm(Exception):
    """Its message names the feature that a native mapping cannot express."""


@dataclass
class NativeInput:
    settings: dict[str, Any]
    columns: Columns | None  # As the original mapping sees them.
    names: dict[str, str] = field(default_factory=dict)  # The native name of each column that has another.
    is_json: bool = False

    def own_type(self, column: str) -> Type | None:
        exact = self.columns.exact if isinstance(self.columns, NestedColumns) else {}
        return exact.get(column) or (self.columns or {}).get(column)


def native_input(input: Input, folder: Path) -> NativeInput:
    if input.skip or input.limit is not None:
        raise NoNativeForm("reading only some of an input's rows by their place")
    if isinstance(input, FileInput):
        return _files(input, folder)
    if isinstance(input, SqlInput):
        return _sql(input)
    if isinstance(input, KafkaInput):
        return _topic(input)
    if isinstance(input, FrameInput):
        return NativeInput({"frame": "/".join(input.asset)}, None)
    raise NoNativeForm(f"this {input.kind} input")


def _files(input: FileInput, folder: Path) -> NativeInput:
    if input.include_folders or input.exclude_folders not in (None, "failure-data"):
        raise NoNativeForm("a filter on the names of folders")
    paths = [pattern for path in input.paths for pattern in _patterns(path, input)]
    settings: dict[str, Any] = {"path": one_or_all([p if "://" in p else literal(relative(p, folder)) for p in paths])}
    layout, usual = input.layout, file_input({"path": literal(paths), "format": "csv", "compression": "none"})
    try:
        usual = file_input({"path": paths})
    except ValueError:  # The suffixes differ.
        settings |= {"format": _format(layout), "compression": input.compression.value}
    settings |= _layout(layout, usual.layout)
    settings |= {"compression": input.compression.value} if input.compression is not usual.compression else {}
    settings |= {"encoding": input.encoding} if input.encoding != usual.encoding else {}
    settings |= {"connection": dict(input.connection)} if input.connection else {}
    if layout.format is Format.JSON:
        return NativeInput(settings, dict.fromkeys(_json_keys(input)), is_json=True)
    if layout.format is not Format.DELIMITED or layout.header is Header.EACH:
        return NativeInput(settings, _columns(input))
    if layout.names and not all(map(str.isdigit, layout.names)):
        return NativeInput(settings | {"header": literal(layout.names)}, dict.fromkeys(layout.names))
    if layout.header is Header.SHARED and not layout.names:
        return NativeInput(settings, _columns(input))
    # The mapping knows its columns by their places.
    header = Header.EACH if layout.header is Header.DROPPED else Header.NONE
    names = list(_columns(replace(input, layout=replace(layout, header=header, names=None))) or layout.names or ())
    if header is Header.NONE:
        settings["header"] = names = [f"column_{number}" for number in range(1, len(names) + 1)]
    return NativeInput(settings, dict.fromkeys(map(str, range(len(names)))), {str(n): x for n, x in enumerate(names)})


def _patterns(path: str, input: FileInput) -> list[str]:
    if not Path(path).is_dir() or not (input.extensions or input.recursive):
        return [path]
    below = "**/" if input.recursive and any(each.is_dir() for each in Path(path).iterdir()) else ""
    return [f"{path}/{below}*.{each}" for each in input.extensions or ()] or [f"{path}/{below}*" if below else path]


def _format(layout: TextLayout) -> str:
    return "csv" if layout.format is Format.DELIMITED else layout.format.value


def _layout(layout: TextLayout, usual: TextLayout) -> dict[str, Any]:
    if layout.record_delimiter or layout.backslash_escapes:
        raise NoNativeForm("a record delimiter" if layout.record_delimiter else "escaping quotes with backslashes")
    settings: dict[str, Any] = {"format": _format(layout)} if layout.format is not usual.format else {}
    if layout.format is Format.DELIMITED:
        settings |= {"separator": layout.delimiter} if layout.delimiter != usual.delimiter else {}
        settings |= {"separator": "whitespace"} if layout.aligned else {}
        settings |= {"quote": layout.quote or ""} if layout.quote != usual.quote else {}
    if layout.skipped_line and layout.format in (Format.DELIMITED, Format.JSON):
        if not (found := _COMMENTS.fullmatch(layout.skipped_line)):
            raise NoNativeForm(
                f"skipping lines by the pattern {layout.skipped_line!r}, which is more than their start,"
            )
        marks = re.findall(_MARK, found[1] or found[2])
        settings["comment"] = one_or_all([re.sub(r"^\^|\\(\W)", r"\1", each) for each in marks])
    return settings | {key: value for key in ("title_rows", "sheet") if (value := getattr(layout, key)) is not None}


def _columns(input: Input) -> Columns | None:
    with source_for(input) as source:
        return source.columns()


def _json_keys(input: FileInput) -> list[str]:
    with source_for(input) as source:
        chunks = (chunk for split in source.splits() for chunk in source.read(split, None, _ROWS))
        return list(dict.fromkeys(name for chunk in chunks for name in chunk.cells.column_names))


def _topic(input: KafkaInput) -> NativeInput:
    layout = input.layout
    settings: dict[str, Any] = {"brokers": input.servers, "topic": input.topic}
    settings |= {"group": input.group} if input.group else {}
    settings |= {"start": str(input.start)} if input.start != "oldest" else {}
    settings |= {"header": literal(layout.names)} if layout.names else {}
    settings |= _layout(layout, TextLayout(format=layout.format))
    is_json = layout.format is Format.JSON
    return NativeInput(settings, None if is_json else dict.fromkeys(layout.names or ()), is_json=is_json)


def _sql(input: SqlInput) -> NativeInput:
    if input.session:
        raise NoNativeForm("running `session` statements before a query")
    if len(input.urls) > 1 or len(input.tables) + len(input.queries) > 1:
        raise NoNativeForm("one input with several servers, tables or queries")
    login = {"database": input.database, "username": input.username, "password": input.password}
    settings: dict[str, Any] = {"url": input.urls[0]}
    settings |= {key: value for key, value in login.items() if value and input.vendor != "sqlite"}
    [text] = input.tables or input.queries
    if input.tables and (input.select or input.where or (input.verbatim_tables and not text.isidentifier())):
        table = f"{input.schema}.{text}" if input.schema else text
        text = f"SELECT {', '.join(input.select) or '*'} FROM {table}" + f" WHERE {input.where}" * bool(input.where)
    settings["table" if text in input.tables else "query"] = literal(text)
    settings |= {"schema": input.schema} if input.schema and "table" in settings else {}
    columns = _columns(input)
    names = _columns(replace(input, numbered=False)) if input.numbered else None
    if names is not None and len(names) != len(columns or ()):
        raise NoNativeForm("a query whose columns do not all have names of their own")
    return NativeInput(settings, columns, dict(zip(columns or (), names or (), strict=False)))
