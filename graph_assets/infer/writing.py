"""A guess as a pipeline.yaml with native mappings."""

from pathlib import Path
from typing import Any

from graph_assets.dialects.native.blocks import ALL, OR
from graph_assets.errors import LoadError
from graph_assets.infer.model import Element, End, Guess, Table
from graph_assets.infer.names import free_names
from graph_assets.pipeline.writing import is_plain_name, literal, one_or_all, pipeline_text, type_name
from graph_assets.plan.schema import TEXT, Kind

FILE = "pipeline.yaml"
_LISTED = 8  # More properties than this are written as "*".
_CONNECTION_KEYS = ("url", "password")  # These hold variables.


def write_pipeline(guess: Guess, out: Path) -> None:
    tables = list(dict.fromkeys(each.table for each in guess.elements))
    ids = dict(zip(tables, free_names(each.name for each in tables), strict=True))
    structs = {ids[table]: _struct(table, [each for each in guess.elements if each.table is table]) for table in tables}
    notes = {ids[table]: [f"Check: {text}." for about, text in guess.notes if about is table] for table in tables}
    try:
        out.mkdir(parents=True, exist_ok=True)
        (out / FILE).write_text(pipeline_text({"structs": structs}, notes), "utf-8")
    except OSError as error:
        raise LoadError(f"{out} cannot be written: {error.strerror}") from error


def _struct(table: Table, elements: list[Element]) -> dict[str, Any]:
    struct = {
        "kind": "snapshot",
        "columns": _columns(table, elements),
        "vertices": [_mapping(each) for each in elements if each.kind is Kind.VERTEX],
        "edges": [_mapping(each) for each in elements if each.kind is Kind.EDGE],
        "endpoints": [{"label": each.label, **by} for each in elements if (by := _found_by(each))],
    }
    connection = {key: value for key, value in table.settings.items() if key in _CONNECTION_KEYS}
    return literal(table.settings | {key: value for key, value in struct.items() if value}) | connection


def _columns(table: Table, elements: list[Element]) -> dict[str, str]:
    """An endpoint takes its key's type by itself. In JSON, a declaration also shows that an odd name is a column."""
    typed = {column for each in elements for column in (*each.properties, *(one.column for one in each.only))}
    typed |= {"labels"} if any(each.label_from for each in elements) else set()
    ends = {column for each in elements for end in each.ends for column in end.columns}
    declared = {}
    for column, of in table.columns.items():
        of = TEXT if column in table.expressions else of
        differs = of != table.own_types.get(column, TEXT) and (column in typed or column in table.integral & ends)
        is_odd = table.kind == "json" and not is_plain_name(column) and column not in ("from", "to", "start", "end")
        if differs or (is_odd and column in typed | ends):
            declared[column] = type_name(of)
    return declared


def _mapping(element: Element) -> dict[str, Any]:
    block: dict[str, Any] = {"label": element.label, "extra_labels": list(element.extra_labels)}
    if element.label_from:
        block = {"name": element.label, "label": {"value": element.label_from}}
    block["where"] = " and ".join(each.sql for each in element.only)
    block |= dict(zip(("from", "to"), map(_end, element.ends), strict=False))
    block["key"] = one_or_all([element.properties[each] for each in element.key])
    return {key: value for key, value in (block | _properties(element)).items() if value}


def _end(end: End) -> dict[str, Any]:
    is_open = any(each.label_from for each in end.vertices)
    return {ALL if is_open else OR.join(end.labels): one_or_all(end.columns)}


def _properties(element: Element) -> dict[str, Any]:
    table = element.table
    values = {name: table.expressions.get(column, column) for column, name in element.properties.items()}
    values = {name: value for name, value in values.items() if name != value or name not in element.key}
    if any(name != value for name, value in values.items()):
        return {"properties": values}
    unused = [each for each in table.columns if each not in element.properties]
    if len(values) > _LISTED >= 2 * len(unused) and table.kind != "json" and not element.only:
        return {"properties": ALL, "except": [each for each in unused if not each.startswith("~")]}
    return {"properties": list(values)}


def _found_by(edge: Element) -> dict[str, str]:
    sides = zip(("source_by", "target_by"), edge.ends, strict=False)
    return {side: end.vertices[0].properties[end.by] for side, end in sides if end.by}
