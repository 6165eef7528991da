"""Checks configuration data against pydantic models, and words each mistake as a Problem with a place and a fix."""

import codecs
import re
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, model_validator
from pydantic_core import ErrorDetails

from graph_assets.errors import ConfigError, Problem, did_you_mean

Steps = Sequence[str | int]
_Model = TypeVar("_Model", bound=BaseModel)

_KINDS = {str: "text", bool: "a boolean", int: "a number", float: "a number", list: "a list", dict: "an object"}
_UNKNOWN_KEY = ("extra_forbidden", "unexpected_keyword_argument")  # In a model, and in a dataclass.
_EXPECTED = {
    "dataclass_type": "an object",
    "model_type": "an object",
    "model_attributes_type": "an object",
    "dict_type": "an object",
    "list_type": "a list",
    "tuple_type": "a list",
    "string_type": "text",
    "bool_type": "true or false",
    "bool_parsing": "true or false",
    "int_type": "a whole number",
    "int_parsing": "a whole number",
    "float_type": "a number",
    "float_parsing": "a number",
}


class Model(BaseModel):
    """A block of a configuration file. A validator reports a mistake by raising ValueError(message[, fix])."""

    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True, defer_build=True)
    former_keys: ClassVar[dict[str, str]] = {}  # Keys of older manuals, with their present names.

    @model_validator(mode="before")
    @classmethod
    def _note_unknown_keys(cls, data: Any, info: ValidationInfo) -> Any:
        # pydantic's error for an unknown key does not say which keys would have done.
        if isinstance(data, dict) and isinstance(info.context, _Notes):
            known = [field.alias or name for name, field in cls.model_fields.items()]
            for key in data.keys() - known:
                info.context[key, id(data[key])] = did_you_mean(cls.former_keys.get(key, str(key)), known)
        return data


class NullIsAbsent(Model):
    """For the files of Java tools, where `"key": null` is the same as no key."""

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, data: Any) -> Any:
        return {key: value for key, value in data.items() if value is not None} if isinstance(data, dict) else data


def text_codec(name: str) -> str | None:
    """Python's own name of a text encoding, or None if there is no such encoding."""
    try:
        "".encode(name)  # Also refuses codecs that are not for text, such as "zlib".
    except (LookupError, ValueError):
        return None
    return codecs.lookup(name).name


def valid_zone(zone: str) -> str:
    """A validator for an IANA name, or an offset such as "GMT+8"."""
    from graph_assets.transform.values import check_zone  # Brings in Arrow.

    if reason := check_zone(zone):
        raise ValueError(reason)
    return zone


class _Notes(dict[tuple[Any, int], str]):
    """The fix for each unknown key, by the key and the identity of its value."""


def place_of(file: str, steps: Steps) -> str:
    """`struct.json: structs[0].input.path`"""
    path = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps).removeprefix(".")
    return f"{file}: {path}" if path else file


def validate(model: type[_Model], data: Any, file: str, at: Steps = (), *, warnings: list[str] | None = None) -> _Model:
    """`data`, which stands at `at` in `file`, as a `model`. Raises ConfigError with every mistake.

    Given `warnings`, unknown keys are no mistake: they are listed there, and removed from `data`.
    """
    notes = _Notes()
    try:
        return model.model_validate(data, context=notes)
    except ValidationError as error:
        details = error.errors(include_url=False)
    problems = []
    for detail in details:
        steps, parent = _follow(detail, data)
        problem = Problem(place_of(file, (*at, *steps)), *_wording(detail, notes))
        if warnings is not None and detail["type"] == "extra_forbidden" and detail["loc"][-1] in parent:
            del parent[detail["loc"][-1]]
            warnings.append(f"{problem.place}: this key is unknown and has no effect. {problem.fix}".strip())
        else:
            problems.append(problem)
    if problems:
        raise ConfigError(*problems)
    return validate(model, data, file, at, warnings=warnings)


def _follow(detail: ErrorDetails, data: Any) -> tuple[list[str | int], Any]:
    """The steps to an error without the names of union members, and the block that holds its last step."""
    steps: list[str | int] = []
    parent: Any = {}
    for number, step in enumerate(detail["loc"], 1):
        last = number == len(detail["loc"])
        if step in (data if isinstance(data, dict) else range(len(data)) if isinstance(data, list) else ()):
            steps.append(step)
            parent, data = data, data[step]
        elif last and detail["type"] in ("missing", *_UNKNOWN_KEY):
            steps.append(step)
    return steps, parent


def _wording(detail: ErrorDetails, notes: _Notes) -> tuple[str, ...]:
    """The message and the fix. Only a wrong choice is quoted, for other values may be secrets."""
    kind, given, context = detail["type"], detail["input"], detail.get("ctx", {})
    if kind == "missing":
        return ("this key is required",)
    if kind in _UNKNOWN_KEY:
        return "unknown key", notes.get((detail["loc"][-1], id(given)), "")
    if kind in ("enum", "literal_error"):
        return _wrong_choice(given, re.findall(r"'([^']*)'", context["expected"]) or [context["expected"]])
    if kind == "union_tag_invalid":
        return _wrong_choice(context["tag"], re.findall(r"'([^']*)'", context["expected_tags"]))
    if kind == "union_tag_not_found":
        return (f"the key {context['discriminator']} is required",)
    if kind == "value_error":
        return tuple(map(str, context["error"].args[:2]))
    if kind in _EXPECTED:
        fix = "Put it in quotes." if kind == "string_type" and isinstance(given, int | float) else ""
        return f"must be {_EXPECTED[kind]}, not {_kind_of(given)}", fix
    if kind in ("too_short", "string_too_short") and context["min_length"] == 1:
        return ("must not be empty",)
    return (re.sub(r"^\w+ should", "must", detail["msg"]),)


def _wrong_choice(given: Any, choices: Iterable[str]) -> tuple[str, str]:
    if isinstance(given, str | int | float):
        return f"{given!r} is not allowed here", did_you_mean(str(given), choices)
    return f"cannot be {_kind_of(given)}", did_you_mean("", choices)


def _kind_of(value: Any) -> str:
    return "null" if value is None else _KINDS.get(type(value), f"a {type(value).__name__}")
