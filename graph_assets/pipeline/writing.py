"""Settings as the text of a pipeline.yaml, laid out as a person would write it."""

import json
import os
import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from graph_assets.plan.schema import Cardinality, Type

_WIDTH = 120
_NEAR = 3  # Data that is at most this many folders up is taken to move with the pipeline.
_OWN_KEYS = ("path", "table", "query", "topic", "header", "records", "sheet", "columns", "endpoints", "rules")
_SECTIONS = ("vertices", "edges")
_PLAIN = re.compile(r"[\w./(][\w./()*+'<>=| -]*(?<! )")  # Safe also between { and }.
_SQL_NAME = re.compile(r"[a-z_][a-z0-9_]*(\.[a-z_][a-z0-9_]*)*", re.IGNORECASE | re.ASCII)


def pipeline_text(settings: Mapping[str, Any], comments: Mapping[str, Sequence[str]] | None = None) -> str:
    """What all structs have in common goes under `defaults`. `comments` stand above the struct of their id."""
    structs = settings["structs"]
    first, *others = structs.values()
    shared = {
        key: value
        for key, value in first.items()
        if others and key not in (*_OWN_KEYS, *_SECTIONS) and all(each.get(key) == value for each in others)
    }
    top = {key: value for key, value in settings.items() if key != "structs"}
    lines = [line for key, value in top.items() for line in _entry(key, value, "")]
    lines += ["defaults:", *_block(shared, "  ")] if shared else []
    lines.append("structs:")
    for id, struct in structs.items():
        for comment in (comments or {}).get(id, ()):
            printable = "".join(each if each.isprintable() else " " for each in comment)
            lines += textwrap.wrap(printable, _WIDTH, initial_indent="  # ", subsequent_indent="  #   ")
        lines += [f"  {_scalar(id)}:", *_block({key: struct[key] for key in struct if key not in shared}, "    ")]
    return "\n".join(lines) + "\n"


def literal(value: Any) -> Any:
    """The settings with each `${` escaped, so that it is not read as a variable."""
    if isinstance(value, dict):
        return {key: literal(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [literal(each) for each in value]
    return value.replace("${", "$${") if isinstance(value, str) else value


def relative(path: str, folder: Path) -> str:
    """The path from the pipeline's folder, if it is near."""
    near = os.path.relpath(Path(path).parent.resolve() / Path(path).name, folder.resolve())
    shared = os.path.commonpath([path, folder.resolve()])
    return near if Path(near).parts.count("..") <= _NEAR and len(Path(shared).parts) > 1 else path


def one_or_all(values: Sequence[Any]) -> Any:
    return values[0] if len(values) == 1 else list(values)


def type_name(of: Type) -> str:
    if of.dimensions:
        return str(of)
    name = str(of.element).replace("int64", "int") if of.scalar == "int64" else str(of.element)
    return {Cardinality.SINGLE: name, Cardinality.LIST: f"{name}[]", Cardinality.SET: f"set({name})"}[of.cardinality]


def is_plain_name(column: str) -> bool:
    """Whether it can only be a column's name, in an expression too."""
    from graph_assets.dialects.native.sandbox import CLOCK_WORDS, reserved_words

    return bool(_SQL_NAME.fullmatch(column)) and not {*column.lower().split(".")} & {*reserved_words(), *CLOCK_WORDS}


def sql_name(column: str) -> str:
    return column if is_plain_name(column) else '"' + column.replace('"', '""') + '"'


def sql_text(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _block(entries: Mapping[str, Any], indent: str) -> Iterator[str]:
    for key, value in entries.items():
        yield from _entry(key, value, indent)


def _entry(key: str, value: Any, indent: str) -> Iterator[str]:
    start = f"{indent}{_scalar(key)}:"
    blocks = isinstance(value, list) and any(isinstance(each, dict) for each in value)
    if not blocks and (len(line := f"{start} {_flow(value)}") <= _WIDTH or not isinstance(value, dict | list)):
        yield line
        return
    if key == "columns" or (isinstance(value, list) and not blocks):
        yield from _filled(start, value, indent + "  ")
        return
    yield start
    if isinstance(value, dict):
        yield from _block(value, indent + "  ")
        return
    for item in value:
        if len(line := f"{indent}  - {_flow(item)}") <= _WIDTH or not isinstance(item, dict):
            yield line
        else:
            first, *rest = _block(item, indent + "    ")
            yield from (f"{indent}  - {first.lstrip()}", *rest)


def _filled(start: str, value: dict[str, Any] | list[Any], indent: str) -> Iterator[str]:
    """A long list or map of plain values, with as many on each line as fit."""
    parts = [_flow({key: value[key]})[1:-1] for key in value] if isinstance(value, dict) else list(map(_flow, value))
    opener, closer = ("{", "}") if isinstance(value, dict) else ("[", "]")
    line = f"{start} {opener}{parts[0]}"
    for part in parts[1:]:
        if len(line) + len(part) + len(", ,") > _WIDTH:
            yield f"{line},"
            line = indent + part
        else:
            line += f", {part}"
    yield line + closer


def _flow(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_scalar(key)}: {_flow(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_flow, value)) + "]"
    return _scalar(value) if isinstance(value, str) else json.dumps(value)


def _scalar(text: str) -> str:
    """In quotes only where YAML would read something else."""
    if _PLAIN.fullmatch(text) and yaml.resolver.Resolver().resolve(yaml.ScalarNode, text, (True, False)).endswith(
        "str"
    ):
        return text
    if text.isprintable() and ('"' in text or "\\" in text) and "'" not in text:
        return f"'{text}'"
    return yaml.safe_dump(text, default_style='"', allow_unicode=True, width=1 << 30).rstrip("\n")
