"""From a message to its events, each with the key of its row."""

from collections.abc import Callable
from fnmatch import fnmatchcase
from typing import Any

import orjson

from graph_assets.errors import Undecided
from graph_assets.plan.changes import ChangeFormat, Changes
from graph_assets.sources.changes import exact_json
from graph_assets.sources.changes.connect import Row, row_schema
from graph_assets.sources.changes.formats import DECODERS, Action, Event, Malformed
from graph_assets.sources.kafka.registry import Registry, is_framed

_MAY_HOLD_FLOATS = frozenset((float, list, dict))
_MAXWELL_KEY = "pk."
_MIXED = "*"

Decoded = list[tuple[str, Event]] | Malformed  # A message's events, each with its row's key, or why it has none.


class Decoding:
    """Decodes one struct's messages, and remembers which table they belong to."""

    def __init__(self, changes: Changes, registry: Registry | None, struct: str, table: str) -> None:
        """`table` is that of the events so far, if they named one."""
        self._changes, self._registry, self._struct, self.table = changes, registry, struct, table
        self._decoder = DECODERS[changes.format]
        self._wanted: dict[tuple[str, ...], bool] = {(): True}

    def __copy__(self) -> "Decoding":
        return Decoding(self._changes, self._registry, self._struct, self.table)

    @property
    def keys_name_rows(self) -> bool:
        """Whether a message's key is its row's primary key, and a delete shows without decoding the message."""
        format, is_plain = self._changes.format, not (self._changes.row_key or self._changes.table)
        return is_plain and (format is ChangeFormat.UPSERT or (format is ChangeFormat.DEBEZIUM and not self._registry))

    def events(self, key: bytes | None, value: bytes | None) -> list[tuple[str, Event]]:
        """Raises Malformed, and Undecided where the user must say more."""
        try:
            events = self._decoded(value, orjson.loads)
            for event in events:
                if event.row and not _MAY_HOLD_FLOATS.isdisjoint(map(type, event.row.values())):
                    if value and exact_json.may_lose_digits(value):
                        events = self._decoded(value, exact_json.loads)
                    break
            keyed = []
            for event in events:
                if self._wanted.get(event.table) or self._is_wanted(event.table):
                    if self.table and not event.table and self._changes.format is ChangeFormat.DEBEZIUM:
                        if event.row is not None:
                            raise Malformed("it is no envelope, as the other events are")
                        if self.table == _MIXED and not value:  # A tombstone does not say of which table it is.
                            continue
                    if event.schema and event.row:
                        event.schema.converted(event.row)
                    if event.before and event.action is Action.PUT and (old := self._former_key(event)):
                        keyed.append((old, event._replace(action=Action.DELETE)))
                        event = event._replace(creates=True)
                    if (own := "" if event.action is Action.TRUNCATE else self._key(event, key)) is not None:
                        keyed.append((own, event))
        except Malformed:
            raise
        except orjson.JSONDecodeError as error:
            framed = any(each and is_framed(each) for each in (key, value))
            hint = ". It looks like a schema registry's framing: set `registry`" * framed
            raise Malformed(f"it is not valid JSON: {error.msg}{hint}") from None
        except (AttributeError, LookupError, TypeError, ValueError, ArithmeticError) as error:
            raise Malformed(f"it is no {self._changes.format} event: {type(error).__name__}: {error}") from None
        return keyed

    def key_of(self, key: bytes | None) -> str | None:
        """The row's key as far as the message's key alone gives it, for a message whose value cannot be decoded."""
        try:
            return self._key(Event(Action.DELETE), key)
        except (AttributeError, LookupError, TypeError, ValueError):
            return None

    def _decoded(self, data: bytes | None, loads: Callable[[bytes], Any]) -> list[Event]:
        value, schema = self._unwrapped(data, loads) if data else (None, None)
        if value is not None and not isinstance(value, dict):
            raise Malformed("it is no JSON object")
        return self._decoder(value, schema)

    def _unwrapped(self, data: bytes, loads: Callable[[bytes], Any]) -> tuple[Any, Any]:
        """The content, and its Connect schema if it has one."""
        if self._registry and is_framed(data):
            return self._registry.decode(data)
        content = loads(data)
        if isinstance(content, dict) and len(content) == 2 and "payload" in content and "schema" in content:
            return content["payload"], content["schema"]
        return content, None

    def _is_wanted(self, table: tuple[str, ...]) -> bool:
        if table not in self._wanted:
            name, pattern = ".".join(filter(None, table)), self._changes.table
            if not pattern and name and self.table not in ("", name):
                raise Undecided(
                    f"{self._struct} has events of several tables: {self.table} and {name}."
                    '\n  Choose one with `table`. For the shards of one table, give a glob such as "orders_*".'
                )
            self._wanted[table] = not pattern or any(fnmatchcase(each, pattern) for each in (name, table[-1]))
            self.table = self.table or name if self._wanted[table] else _MIXED
        return self._wanted[table]

    def _former_key(self, event: Event) -> str | None:
        """The old key, if an update has changed the `row_key`. Debezium itself looks only at the primary key."""
        before = event.schema.converted(event.before or {}) if event.schema else event.before or {}
        old, new = ([row.get(each) for each in self._changes.row_key or ()] for row in (before, event.row or {}))
        return _joined(old) if old != new and None not in old else None

    def _key(self, event: Event, data: bytes | None) -> str | None:
        """None for a tombstone that names no row of ours."""
        columns, row = self._changes.row_key or event.key_columns, event.row
        if columns and row and None not in (values := [row.get(each) for each in columns]):
            return _joined(values)
        named = self._message_key(data) if data else None
        if isinstance(named, dict):
            if self._changes.format is ChangeFormat.MAXWELL and row and not columns:
                lowered = {name.lower(): each for name, each in row.items()}  # As Maxwell spells them in a key.
                named = {name: lowered.get(name.lower()) for name in named}  # The key may have changed.
            if named and None not in (values := [named.get(each) for each in columns or sorted(named)]):
                return _joined(values)
        elif columns and isinstance(named, str) and "\0" in named:
            raise Malformed("its key is binary, so it cannot be compared with `row_key`. Leave that out")
        elif named is not None and (not columns or (len(columns) == 1 and not row)):
            return _joined([named])
        if not row and event.lsn is None and self._changes.format is not ChangeFormat.UPSERT and not event.table:
            return None
        if columns:
            raise Malformed(f"it has no value for the row's key ({', '.join(columns)})")
        if data and named is None:
            raise Malformed("its key is null")
        if self._changes.format is ChangeFormat.UPSERT and not row:
            return None
        raise Undecided(
            f"the events of {self._struct} do not say which columns tell its rows apart."
            "\n  Name them, as in `row_key: id`."
        )

    def _message_key(self, data: bytes) -> Row | str | None:
        if not (data[:1] in b'{"' or (self._registry and is_framed(data))):
            return data.decode(errors="backslashreplace")
        key, schema = self._unwrapped(data, orjson.loads)
        if not isinstance(key, dict):
            return key
        if self._changes.format is ChangeFormat.MAXWELL:
            return {
                name.removeprefix(_MAXWELL_KEY): each for name, each in key.items() if name.startswith(_MAXWELL_KEY)
            }
        return row_schema(schema).converted(key) if schema else key


def _joined(values: list[Any]) -> str:
    """A row's key as a JSON array of texts. 7 and "7" both give ["7"], as a message's key and value may differ so."""
    if len(values) == 1 and type(values[0]) is int:
        return f'["{values[0]}"]'
    return exact_json.dumps([each if isinstance(each, dict) else str(each) for each in values]).decode()
