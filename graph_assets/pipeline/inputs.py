"""The input of a native struct. The reading options that all dialects share are applied later."""

import glob
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from graph_assets.pipeline.applying import located
from graph_assets.pipeline.fit import input_settings
from graph_assets.pipeline.settings import StructSettings, registered_inputs
from graph_assets.plan.inputs import Input
from graph_assets.plan.inputs.files import Compression, FileInput, suffixes
from graph_assets.plan.inputs.frame import FrameInput
from graph_assets.plan.inputs.graphs import GraphInput
from graph_assets.plan.inputs.kafka import KafkaInput
from graph_assets.plan.inputs.sql import SqlInput
from graph_assets.plan.inputs.text import Format, Header, TextLayout
from graph_assets.plan.plan import Address
from graph_assets.plan.schema import Kind

_INPUT_KEYS = ("path", "table", "query", "topic", "frame", "graph")
FORMATS = {".csv": Format.DELIMITED, ".tsv": Format.DELIMITED, ".txt": Format.DELIMITED, ".xlsx": Format.XLSX}
FORMATS |= dict.fromkeys((".json", ".jsonl", ".ndjson"), Format.JSON) | {
    ".parquet": Format.PARQUET,
    ".orc": Format.ORC,
    ".avro": Format.AVRO,
}
COMPRESSIONS = {".gz": "gzip", ".lz4": "lz4_framed", ".sz": "snappy_framed", ".zst": "zstd"}
COMPRESSIONS |= {f".{each}": each.value for each in Compression}
_RELATIVE_SQLITE = re.compile(r"(sqlite:///|jdbc:sqlite:)(?!/|:memory:|file:|\$\{)(.+)")


def native_input(own: StructSettings, settings: StructSettings, folder: Path) -> Input:
    """`settings` are the struct's `own` together with the defaults. Raises ValueError(message, fix)."""
    known = [key for key in (*_INPUT_KEYS, *registered_inputs(type(own))) if key != "table" or not settings.changes]
    keys = [key for key in known if getattr(own, key)] or [key for key in known if getattr(settings, key)]
    if len(keys) != 1:
        fix = "Give one of `path`, `url` with `table` or `query`, `brokers` with `topic`, `frame` and `graph`."
        raise ValueError(f"has several inputs: {', '.join(keys)}" if keys else "has no input", fix)
    match keys[0]:
        case "path":
            return _files(tuple(located(each, folder) for each in settings.path or ()), settings, folder)
        case "table" if settings.catalog is not None and not own.url:
            catalog = {key: _beside(value, folder) for key, value in settings.catalog.items()}
            return FileInput(paths=(str(settings.table),), catalog=catalog, layout=TextLayout(format=Format.PARQUET))
        case "topic":
            if not settings.brokers:
                raise ValueError("a `topic` needs `brokers`", "Add them, as in brokers: localhost:9092.")
            layout = _layout(settings, Format.DELIMITED if settings.header else Format.JSON)
            input = KafkaInput(servers=settings.brokers, topic=str(settings.topic), group=settings.group, layout=layout)
            return replace(input, registry=settings.registry)
        case "frame":
            return FrameInput(asset=tuple(str(settings.frame).split("/")))
        case "graph" if graph := settings.graph:
            address = Address(located(graph.url, folder), graph.options)
            kind = Kind.VERTEX if graph.vertex else Kind.EDGE
            return GraphInput(address=address, elements=kind, labels=(str(graph.vertex or graph.edge),))
        case "table" | "query":
            return _sql(keys[0], settings, folder)
    return getattr(settings, keys[0]).based_in(folder)


def file_input(given: dict[str, Any]) -> FileInput:
    """The input of a struct with these settings, whose paths are absolute."""
    settings = StructSettings.model_validate(given)
    return _files(settings.path or (), settings, Path()).configured(input_settings(settings))


def _sql(key: str, settings: StructSettings, folder: Path) -> SqlInput:
    from graph_assets.sources.sql.urls import vendor_of

    if not (url := settings.url):
        raise ValueError(f"a `{key}` needs a `url`", "Add it here or under `defaults`, as in sqlite:///shop.db.")
    url = _beside(url, folder)
    input = SqlInput(vendor=vendor_of(url) or "sql", urls=(url,), schema=settings.db_schema)
    input = replace(input, database=settings.database, username=settings.username, password=settings.password)
    return (
        replace(input, tables=(str(settings.table),))
        if key == "table"
        else replace(input, queries=(str(settings.query),))
    )


def _beside(url: str, folder: Path) -> str:
    """With a relative SQLite file's path made absolute."""
    return f"{relative[1]}{folder / relative[2]}" if (relative := _RELATIVE_SQLITE.fullmatch(url)) else url


def _files(paths: tuple[str, ...], settings: StructSettings, folder: Path) -> FileInput:
    if Path(paths[0], "_delta_log").is_dir():  # The source would see so too, but Dagster's specs are built offline.
        return FileInput(paths=paths, base=str(folder), layout=TextLayout(format=Format.PARQUET))
    names = [name for path in paths for name in _examples(path)]
    endings = {ending for name in names if (ending := _telling(name)) != (None, None)}
    formats = {FORMATS[format] for format, _ in endings if format}
    compressions = {compression for _, compression in endings}
    for key, found in (("format", formats), ("compression", compressions)):
        if len(found) > 1 and getattr(settings, key) is None:
            raise ValueError(f"its files differ in {key}", "Choose one sort with a pattern, such as data/*.csv.")
    layout = _layout(settings, next(iter(formats), Format.JSON if settings.changes else Format.DELIMITED))
    if {format for format, _ in endings} == {".tsv"}:
        layout = replace(layout, delimiter="\t")
    compression = Compression(next(iter(compressions), None) or Compression.NONE)
    return FileInput(paths=paths, base=str(folder), layout=layout, compression=compression)


def _examples(path: str) -> list[str]:
    """The path itself, or if its suffix names no format, the local files that it matches."""
    if _telling(path) != (None, None) and not Path(path).is_dir():
        return [path]
    return glob.glob(f"{glob.escape(path)}/*" if Path(path).is_dir() else path, recursive=True)  # noqa: PTH207


def _telling(path: str) -> tuple[str | None, str | None]:
    """The format's suffix and the compression: (".csv", "gzip") for a.csv.gz."""
    *_, inner, outer = ["", "", *suffixes(path)]
    if outer in COMPRESSIONS:
        return inner if inner in FORMATS else None, COMPRESSIONS[outer]
    return outer if outer in FORMATS else None, None


def _layout(settings: StructSettings, format: Format) -> TextLayout:
    if settings.format:
        format = Format.named(settings.format)
    return TextLayout(
        format=format,
        quote=settings.quote or None,
        trim_unquoted=True,
        header=Header.SHARED if settings.header else Header.EACH,
        names=settings.header if format in (Format.DELIMITED, Format.XLSX) else None,
        records=settings.records,
        stated_comments=bool(settings.comment),
        skipped_line=f"({'|'.join(map(re.escape, settings.comment))}).*" if settings.comment else None,
    )
