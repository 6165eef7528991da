"""Digests of what decides a mapping's result, so that an edit shows and a move of the project does not."""

import inspect
import json
from collections.abc import Collection, Mapping, Set
from contextlib import suppress
from dataclasses import MISSING, fields, is_dataclass, replace
from enum import Enum
from typing import Any

from graph_assets.plan import mapping as mappings
from graph_assets.plan.plan import Struct
from graph_assets.tables.ledger import digest

_FOR_MESSAGES = ("place", "warnings")  # Fields of these names only say where something was written.


def fingerprint(struct: Struct, mapping: mappings.Mapping) -> str:
    """A digest of the mapping and its input's settings. When it changes, the rows are read again."""
    input = _described(struct.input, (*struct.input.access_fields, "partitioning"))
    own = _described(replace(mapping, pandera_schema=None), ("name", "endpoint_labels"))
    described = [
        input,
        _described(struct.value_format),
        _described(struct.record),
        own,
        _checks(mapping.pandera_schema),
    ]
    return digest(json.dumps(described, sort_keys=True))[:16]


def _described(value: Any, without: Collection[str] = ()) -> Any:
    """JSON that is the same in every process. A field at its default is left out, so a release may add fields."""
    if is_dataclass(value) and not isinstance(value, type):
        described = {}
        for each in fields(value):
            default = each.default if each.default_factory is MISSING else each.default_factory()
            wanted = each.compare and each.name not in (*without, *_FOR_MESSAGES)
            if wanted and (own := getattr(value, each.name)) != default:
                described[each.name] = _described(own)
        return described
    if isinstance(value, Mapping):
        return [[_described(key), _described(each)] for key, each in value.items()]
    if isinstance(value, Set):
        return sorted(map(repr, value))
    if isinstance(value, list | tuple):
        return [_described(each) for each in value]
    if isinstance(value, Enum):
        return value.value
    if hasattr(value, "model_dump"):
        return _described(value.model_dump(exclude_defaults=True))
    return getattr(value, "__qualname__", type(value).__name__) if callable(value) else repr(value)


def _checks(schema: Any) -> Any:
    """A pandera schema's repr names its checks, but shows neither their arguments nor their code."""
    if schema is None:
        return None
    schema = schema.to_schema() if hasattr(schema, "to_schema") else schema
    parts = [("", schema), *schema.columns.items()]
    flags = ("dtype", "nullable", "unique", "required", "coerce")
    return [
        [name, [repr(getattr(part, flag, None)) for flag in flags], [_check(each) for each in part.checks]]
        for name, part in parts
    ]


def _check(check: Any) -> list[str]:
    described = [str(check.name), json.dumps(_described(check.statistics))]
    with suppress(OSError, TypeError):  # A built-in check has no source, and its name and arguments say all.
        described += [] if check.statistics else [inspect.getsource(check._check_fn)]
    return described
