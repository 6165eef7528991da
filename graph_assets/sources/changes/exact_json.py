"""JSON whose numbers keep all their digits. orjson is far quicker, but passes long ones through floats."""

import json
import re
from typing import Any

import orjson

_LONG_NUMBER = re.compile(rb"[:,\[]\s*-?(?:\d{19}|(?=\d*\.)[\d.]{17})")


class Digits(str):
    """A number's text."""


def may_lose_digits(text: bytes) -> bool:
    return _LONG_NUMBER.search(text) is not None


def loads(text: bytes) -> Any:
    """Raises ValueError."""
    if not may_lose_digits(text):
        return orjson.loads(text)
    orjson.loads(text)  # It refuses what is nested too deeply.
    return json.loads(text, parse_float=Digits, parse_int=lambda own: int(own) if len(own) < 19 else _large(own))


def dumps(value: Any) -> bytes:
    # A copy, for orjson's own bytes keep a buffer of kilobytes, however short they are.
    return bytes(memoryview(orjson.dumps(value, _number, orjson.OPT_PASSTHROUGH_SUBCLASS)))


def _number(digits: Digits) -> orjson.Fragment:
    return orjson.Fragment(digits.encode())


def _large(text: str) -> int | Digits:
    return int(text) if len(text) <= 20 and -(2**63) <= int(text) < 2**64 else Digits(text)
