"""The version of what we store, and the one way in which dataclasses become stored JSON.

docs/formats.md lists every stored format. A dataclass that passes through here is part of one: it may gain a field
with a default, and any other change needs a new VERSION and a step in loading/prepare/upgrade.py.
"""

from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter

from graph_assets.errors import LoadError

VERSION = 2

_Stored = TypeVar("_Stored")


def to_json(value: object, **options: Any) -> str:
    """`options` are those of pydantic's `dump_json`."""
    return _adapter(type(value)).dump_json(value, **options).decode()  # type: ignore[arg-type]


def from_json(kind: type[_Stored], text: str | bytes) -> _Stored:
    return _adapter(kind).validate_json(text)  # type: ignore[arg-type]


def check_version(version: int, what: str) -> None:
    """Refuse what a later release stored, for writing to it could damage it."""
    if version > VERSION:
        raise LoadError(f"{what} has format {version}, from a later release. Upgrade graph-assets to open it.")


@cache
def _adapter(kind: type) -> TypeAdapter:
    return TypeAdapter(kind)
