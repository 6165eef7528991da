"""The grammar of JSON, applied to many records at once: which are valid, and where their punctuation lies.

No JSON library gives each value's own text, and so its exact digits, without making a Python object for it.
"""

import json
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import orjson

from graph_assets.sources.text.limits import MAX_COLUMNS, MAX_JSON_DEPTH
from graph_assets.sources.text.records import Records, escaped, matches
from graph_assets.sources.text.splitter import Cut

OPEN, CLOSE, COMMA, COLON, QUOTE = range(1, 6)
_MARKS = {"{": OPEN, "[": OPEN, "}": CLOSE, "]": CLOSE, ",": COMMA, ":": COLON, '"': QUOTE}
_KINDS = bytes(_MARKS.get(chr(octet), 0) for octet in range(256))
_STEPS = np.array([0, 1, -1, 0, 0, 0], np.int8)
_SCAN_BYTES = 1 << 20
_SAMPLES = 50
_PATTERN_LENGTH = 40_000  # It doubles with each level of nesting.
_SHAPE_KEYS = 40  # A longer pattern would outgrow RE2's cache of states.

_SPACE = r"[ \t\r\n]*"
_HEX = "[0-9a-fA-F]"
_CODE = rf"u(?:[0-9a-cefA-CEF]{_HEX}{{3}}|[dD][0-7]{_HEX}{{2}}|[dD][89abAB]{_HEX}{{2}}\\u[dD][c-fC-F]{_HEX}{{2}})"
_STRING = rf'"(?:[^"\\\x00-\x1f]|\\(?:["\\/bfnrt]|{_CODE}))*"'
_SCALAR = rf"{_STRING}|-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?|true|false|null"


def _sequence(opener: str, item: str, closer: str) -> str:
    return rf"\{opener}{_SPACE}(?:{item}{_SPACE}(?:,{_SPACE}{item}{_SPACE})*)?\{closer}"


def _object(value: str) -> str:
    return _sequence("{", f"{_STRING}{_SPACE}:{_SPACE}(?:{value})", "}")


_NESTED_ONCE = "|".join([_SCALAR, _sequence("[", f"(?:{_SCALAR})", "]"), _object(_SCALAR)])
_SHALLOW_OBJECT = f"^{_SPACE}{_object(_NESTED_ONCE)}{_SPACE}$"


def invalid_objects(records: Records) -> dict[int, str]:
    """Why records are not JSON objects. Patterns pass the usual ones, and a parser judges the rest."""
    long = records.ends - records.starts > 4 * MAX_COLUMNS
    doubtful = long | ~matches(records.as_lines(), _SHALLOW_OBJECT)
    if len(deep := np.flatnonzero(doubtful & ~long)) > _SAMPLES:
        texts = map(records.text, deep[:: len(deep) // _SAMPLES].tolist())
        if (samples := [orjson.loads(each) for each in texts if not _fault(each)]) and (
            pattern := _nested_like(samples)
        ):
            doubtful[deep] = ~matches(records[deep].as_lines(), f"^{_SPACE}(?:{pattern}){_SPACE}$")
    return {row: fault for row in np.flatnonzero(doubtful).tolist() if (fault := _fault(records.text(row)))}


def _nested_like(values: list[Any]) -> str:
    """A pattern of the valid objects and arrays that nest no further than these do. Empty if it would be too long."""
    patterns = []
    for kind, wrap in ((dict, _object), (list, lambda value: _sequence("[", f"(?:{value})", "]"))):
        if containers := [each for each in values if isinstance(each, kind)]:
            inside = [value for each in containers for value in (each.values() if isinstance(each, dict) else each)]
            deeper = [each for each in inside if isinstance(each, dict | list)]
            if deeper and not (nested := _nested_like(deeper)):
                return ""
            patterns.append(wrap(f"{_SCALAR}|{nested}" if deeper else _SCALAR))
    return pattern if len(pattern := "|".join(patterns)) <= _PATTERN_LENGTH else ""


def usual_shape(records: Records) -> tuple[list[str], np.ndarray]:
    """The fast path: the keys of a sample record, and which records are flat objects with just those, in order."""
    sample = records.text(len(records) // 2) if len(records) else b""
    keys = list(orjson.loads(sample)) if len(sample) < 1 << 14 and not _fault(sample) else []
    if not 0 < len(keys) <= _SHAPE_KEYS or sum(map(len, keys)) > 50 * _SHAPE_KEYS:
        return [], np.zeros(len(records), bool)
    members = (f"{_SPACE}{escaped(orjson.dumps(key))}{_SPACE}:{_SPACE}(?:{_SCALAR}){_SPACE}" for key in keys)
    return keys, matches(records.as_lines(), rf"^{_SPACE}\{{{','.join(members)}\}}{_SPACE}$")


def _fault(text: bytes) -> str | None:
    nested = text.count(b"[") + text.count(b"{") > MAX_JSON_DEPTH
    if nested and any(punctuation(part)[2].max(initial=0) > MAX_JSON_DEPTH for part in (text[: 1 << 16], text)):
        return f"it is nested deeper than the limit of {MAX_JSON_DEPTH} levels"
    try:
        value = orjson.loads(text)
    except orjson.JSONDecodeError as error:
        rest = text.decode(errors="replace")[error.pos : error.pos + 20]
        return f"it is not valid JSON: {error.msg} at character {error.pos + 1}" + (f", {rest!r}" if rest else "")
    if not isinstance(value, dict):
        return "it is not a JSON object"
    return f"it has more keys than the limit of {MAX_COLUMNS:,}" if len(value) > MAX_COLUMNS else None


def json_objects(texts: Sequence[bytes], faults: dict[int, str], **numbers: Any) -> list[dict[str, Any]]:
    """One by one, for the few rows of a failure file. A text that is no object gives {}, and its reason in `faults`.

    `numbers` are `json.loads`'s hooks, such as `parse_float`.
    """
    objects: list[dict[str, Any]] = [{} for _ in texts]
    for row, text in enumerate(texts):
        try:
            if isinstance(value := json.loads(text.decode(), **numbers), dict):
                "".join(value).encode()  # A key may spell half of a character, which no column can be named.
                objects[row] = value
            else:
                faults[row] = "it is not a JSON object"
        except (ValueError, RecursionError) as error:
            faults[row] = f"it is not valid JSON: {error}"
    return objects


def punctuation(data: bytes) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The brackets, commas and colons outside strings: the offset and kind of each, and the depth after it."""
    offsets, kinds = marks_outside_strings(data)
    return offsets, kinds, np.cumsum(_STEPS.take(kinds), dtype=np.int32)


def marks_outside_strings(data: bytes) -> tuple[np.ndarray, np.ndarray]:
    if b"\\" in data:
        data = data.replace(b"\\\\", b"..").replace(b'\\"', b"..")
    offsets, kinds, in_string = [], [], False
    for start in range(0, len(data) + 1, _SCAN_BYTES):
        marks = np.frombuffer(data[start : start + _SCAN_BYTES].translate(_KINDS), np.uint8)
        at = np.flatnonzero(marks != 0)
        kind = marks.take(at)
        quotes = kind == QUOTE
        inside = np.bitwise_xor.accumulate(quotes.view(np.uint8)).view(bool) ^ in_string
        in_string = bool(inside[-1]) if len(inside) else in_string
        outside = np.flatnonzero(~(inside | quotes))
        offsets.append(at.take(outside).astype(np.int32) + start)
        kinds.append(kind.take(outside))
    return np.concatenate(offsets), np.concatenate(kinds)


def opening(data: bytes) -> int | None:
    """Where the values start in an array of objects, or in objects spread over lines. None for JSON Lines."""
    if array := re.match(rb"\s*\[(?=\s*[{\]])", data):
        return array.end()
    return 0 if re.match(rb'\s*\{[ \t]*[\r\n]\s*"', data) else None


def cut_values(data: bytes) -> Cut:
    """The whole values at the start of `data`, up to the end of the array around them. Each counts as one line."""
    offsets, kinds, depths = punctuation(data)
    inside = int(np.argmax(depths < 0)) + 1 if depths.min(initial=0) < 0 else len(depths)
    bounds = np.flatnonzero((depths[:inside] <= 0) & (kinds[:inside] != COLON))
    closes_value = (kinds[bounds] == CLOSE) & (depths[bounds] == 0)
    ends = offsets[bounds] + closes_value
    starts = np.concatenate([[0], offsets[bounds] + 1])[:-1]
    # Between a value's closing bracket and the comma after it there is usually nothing.
    gaps = np.flatnonzero(~closes_value & (ends > starts))
    filled = closes_value.copy()
    filled[gaps] = matches(Records(data, starts, ends, starts, filled)[gaps].texts(), r"[^ \t\r\n]")
    count = int(filled.sum())
    records = Records(data, starts[filled], ends[filled], np.arange(count), np.ones(count, bool))
    return Cut(records, int(records.ends[-1]) if count else 0, count)
