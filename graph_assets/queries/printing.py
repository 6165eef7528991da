"""The values of an Answer as text, spelled as `export` spells them."""

import base64
import json
import math
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any


def as_json(value: Any) -> str:
    return json.dumps(_jsonable(value), ensure_ascii=False)


def cell(value: Any) -> Any:
    """For a table: a number, text or None."""
    value = _jsonable(value)
    return json.dumps(value, ensure_ascii=False) if isinstance(value, bool | list | dict) else value


def _jsonable(value: Any) -> Any:
    match value:
        case float() if not math.isfinite(value):
            return json.dumps(value)
        case None | str() | int() | float():
            return value
        case list():
            return [_jsonable(each) for each in value]
        case dict():
            return {str(name): _jsonable(each) for name, each in value.items()}
        case bytes() | bytearray():
            return base64.b64encode(value).decode()
        case Decimal():
            return f"{value:f}"
        case datetime():
            digits = "microseconds" if value.microsecond % 1000 else "milliseconds"
            if value.tzinfo is None:
                return value.isoformat(timespec=digits)
            return value.astimezone(UTC).replace(tzinfo=None).isoformat(timespec=digits) + "Z"
    return str(value)
