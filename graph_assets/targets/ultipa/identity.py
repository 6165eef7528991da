"""Our keys as Ultipa's: a node has an `_id` that is unique in the whole graphset, and an edge only a `_uuid`."""

import hashlib
import re

import orjson
import pyarrow as pa

from graph_assets import formats
from graph_assets.plan.schema import TEXT, Kind, Label, Scalar, Type
from graph_assets.tables.elements import identity
from graph_assets.tables.keys import GENERATED

KEY_PROPERTY = "graph_assets_key"  # The KEY of an edge that is not known by its _uuid.

_MARK = "graph-assets "
_IDENTITY = {"key", "id_type", "graph_wide", "source", "target", "by_endpoints"}
_DERIVED = range(2**62, 2**63)  # The _uuids that we make up, far above those that the server counts out.
_NUMBERED = re.compile(rf"{GENERATED}(\d+)")


def native(kind: Kind, name: str) -> Label:
    """A schema as Ultipa itself keys it."""
    return Label(kind, name, id_type=TEXT if kind is Kind.VERTEX else Type(Scalar.UINT64), graph_wide=True)


def is_native(label: Label) -> bool:
    plain = native(label.kind, label.name)
    return all(getattr(label, name) == getattr(plain, name) for name in _IDENTITY)


def description(label: Label) -> str:
    """What a schema's description says of a key that is not Ultipa's own, so that any reader can tell it."""
    return "" if is_native(label) else _MARK + formats.to_json(label, include=_IDENTITY, exclude_defaults=True)


def described(kind: Kind, name: str, text: str) -> Label:
    """The label, without properties, of a schema with this description."""
    try:
        if text.startswith(_MARK):
            fields = {**orjson.loads(text.removeprefix(_MARK)), "kind": kind, "name": name}
            return formats.from_json(Label, orjson.dumps(fields))
    except (ValueError, TypeError):
        pass  # Somebody's own words.
    return native(kind, name)


def id_prefix(label: Label) -> str:
    """What stands before the key in a node's `_id`."""
    return "" if label.graph_wide and label.id_type == TEXT else f"{label.name}:"


def alias_of(label: Label, key: str, uuid: int) -> int | None:
    """The server numbers every node. That number is a key only where `_id` is the id, or the row gave it."""
    keyless = key.startswith(GENERATED) and key != f"{GENERATED}{uuid}"
    return uuid if label.graph_wide and not keyless else None


def edge_uuids(label: Label, edges: pa.Table) -> list[int]:
    """The same for the same identity, so that an edge which is sent again replaces itself."""
    uuids, plain = [], is_native(label)
    for parts in zip(*(edges[name].to_pylist() for name in identity(label)), strict=True):
        if numbered := _NUMBERED.fullmatch(parts[-1]):
            uuids.append(int(numbered[1]))
        elif plain and not parts[-1].startswith(GENERATED):
            uuids.append(int(parts[-1]))
        else:
            digest = hashlib.blake2b(orjson.dumps([label.name, *parts]), digest_size=8).digest()
            uuids.append(_DERIVED[int.from_bytes(digest) % len(_DERIVED)])
    return uuids


def edge_key(label: Label, uuid: int, stored: str | None) -> str:
    """`stored` is the edge's KEY_PROPERTY."""
    if stored is not None:
        return stored
    return str(uuid) if is_native(label) and uuid not in _DERIVED else f"{GENERATED}{uuid}"
