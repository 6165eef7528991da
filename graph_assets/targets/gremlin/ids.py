"""Element ids. This spelling is part of the stored format.

A graph-wide id is the element's id as it stands. Any other key is put behind its label and the names of its parts,
as in `port[name]=Arn`, so that a graph can be understood from the server alone.
"""

import re
import uuid
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
from gremlin_python.statics import long

from graph_assets.plan.schema import Kind, Label, Scalar, Type
from graph_assets.tables import keys
from graph_assets.tables.elements import ENDS, KEY

_BY_ENDPOINTS = "~ends"
_CLASSES = {Scalar.INT32: int, Scalar.INT64: long, Scalar.UUID: uuid.UUID}  # Any other id is text.
_OURS = re.compile(r"([^\[\]]*)\[([^\[\]]*)\]=(.*)", re.DOTALL)


def _escaped(name: str) -> str:
    return re.sub(r"[%,\[\]]", lambda match: f"%{ord(match[0]):02X}", name)


@lru_cache(maxsize=1024)
def _prefix(label: Label) -> str:
    parts = [f"~{label.id_type.scalar}"] if label.id_type else [_escaped(name) for name in label.key]
    return f"{_escaped(label.name)}[{','.join([_BY_ENDPOINTS] * label.by_endpoints + parts)}]="


def of_keys(label: Label, texts: Sequence[str]) -> list[Any]:
    if not label.graph_wide:
        prefix = _prefix(label)
        return [prefix + each for each in texts]
    typed = _CLASSES.get(label.id_type.scalar) if label.id_type else None
    return [_typed(each, typed) for each in texts] if typed else list(texts)


def _typed(text: str, typed: Callable[[str], Any]) -> Any:
    """A generated key stays text, and so does one that is sought under a label whose ids are of another type."""
    try:
        value = typed(text)
    except ValueError:
        return text
    return value if str(value) == text and not (isinstance(value, int) and not -(2**63) <= value < 2**63) else text


def of_elements(label: Label, elements: pa.Table) -> list[Any]:
    if not label.by_endpoints:
        return of_keys(label, elements[KEY].to_pylist())
    parts = [elements[name] for end in ENDS for name in end]
    prefix = _prefix(label)
    return [prefix + each for each in keys.encode([*parts, elements[KEY]]).to_pylist()]


def to_key(label: Label, id_: Any) -> str:
    """The KEY behind an id.

    An element that another program added to our label gets a generated one, which no row has.
    """
    text = str(id_)
    if label.graph_wide:
        return text
    prefix = _prefix(label)
    if not text.startswith(prefix):
        return keys.GENERATED + text
    key = text[len(prefix) :]
    return key.rpartition("|")[2].replace("\\p", "|").replace("\\s", "\\") if label.by_endpoints else key


def shape(id_: Any) -> tuple[str, ...] | type:
    """What kind of key an id holds: its label and the names of the key's parts, or else its Python type."""
    return match.group(1, 2) if (match := _OURS.fullmatch(str(id_))) else type(id_)


def identified(kind: Kind, name: str, ids: Sequence[Any]) -> Label:
    """A label without properties, which identifies its elements the way that these ids show."""
    shapes = set(map(shape, ids))
    only = shapes.pop() if len(shapes) == 1 else str
    if isinstance(only, type) or unquote(only[0]) != name:
        scalar = next((each for each, of in _CLASSES.items() if of is only), Scalar.TEXT)
        return Label(kind, name, id_type=Type(scalar), graph_wide=True)
    parts = only[1].split(",") if only[1] else []
    id_type = next((Type(each) for each in Scalar if f"~{each}" in parts), None)
    key = tuple(unquote(each) for each in parts if not each.startswith("~"))
    return Label(kind, name, key=key, id_type=id_type, by_endpoints=_BY_ENDPOINTS in parts)
