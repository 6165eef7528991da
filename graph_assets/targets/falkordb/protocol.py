"""Parameters as FalkorDB reads them, and the values of its compact answers."""

import math
import re
from collections.abc import Callable, Mapping
from datetime import date, datetime, timedelta
from typing import Any

import orjson

from graph_assets.tables.answer import element, path

_ESCAPE = re.compile(rb"\\(?:u00(..)|.)")
_EPOCH = datetime(1970, 1, 1)
_NULL, _STRING, _INTEGER, _BOOLEAN, _DOUBLE, _LIST, _EDGE, _NODE, _PATH, _MAP = range(1, 11)
_POINT, _VECTOR, _DATETIME, _DATE, _TIME, _DURATION = range(11, 17)


def plain_literal(value: Any) -> bytes:
    """Of text, finite numbers, booleans, nulls and lists of them. Raises ValueError for text with a NUL."""

    def unescaped(found: re.Match[bytes]) -> bytes:
        if found[1] == b"00":
            raise ValueError("FalkorDB cannot hold text with a NUL character")
        return bytes([int(found[1], 16)]) if found[1] else found[0]

    text = orjson.dumps(value)
    return _ESCAPE.sub(unescaped, text) if b"\\u00" in text else text  # FalkorDB does not know JSON's \u.


def literal(value: Any) -> bytes:
    """Of a user's parameter. Raises ValueError for one that FalkorDB cannot take."""
    if isinstance(value, Mapping):
        return b"{%s}" % b", ".join(b"%s: %s" % (name(each), literal(item)) for each, item in value.items())
    if isinstance(value, list | tuple):
        return b"[%s]" % b", ".join(map(literal, value))
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError(f"FalkorDB takes no parameter that is {value}")
    try:
        return plain_literal(value)
    except TypeError as error:
        raise ValueError(str(error)) from None


def name(text: str) -> bytes:
    if "`" in text or "\0" in text:
        raise ValueError(f"FalkorDB takes no name with a backtick or a NUL, like {text!r}")
    return f"`{text}`".encode()


class Decoder:
    def __init__(self, names: Callable[[str], list[str]]) -> None:
        """`names` runs a procedure that lists names. A whole element gives its own as places in such a list."""
        self._names = names

    def value(self, kind: int, given: Any) -> Any:
        if kind == _LIST:
            return [self.value(*each) for each in given]
        if kind == _STRING:
            return given.decode(errors="replace")
        if kind in (_INTEGER, _NULL):
            return given
        if kind == _DOUBLE:
            return float(given)
        if kind == _BOOLEAN:
            return given == b"true"
        return self._rare(kind, given)

    def _rare(self, kind: int, given: Any) -> Any:
        if kind == _VECTOR:
            return [float(each) for each in given]
        if kind == _POINT:
            return {"latitude": float(given[0]), "longitude": float(given[1])}
        if kind == _MAP:
            return {key.decode(): self.value(*each) for key, each in zip(given[::2], given[1::2], strict=True)}
        if kind == _PATH:
            return path(self.value(*given[0]), self.value(*given[1]))
        if kind in (_NODE, _EDGE):
            keys = self._names("db.propertyKeys")
            known = self._names("db.labels" if kind == _NODE else "db.relationshipTypes")
            labels = (known[each] for each in (given[1] if kind == _NODE else [given[1]]))
            return element(labels, {keys[key]: self.value(*value) for key, *value in given[-1]})
        if kind == _DURATION:
            return f"PT{given}S"
        moment = _EPOCH + timedelta(seconds=given)
        return {_DATETIME: moment, _DATE: date.fromordinal(moment.toordinal()), _TIME: moment.time()}[kind]
