"""Each format of change events, reduced to three things: put this row, delete this row, delete all rows."""

import re
from collections.abc import Callable, Collection, Sequence
from enum import Enum, auto
from functools import lru_cache
from typing import Any, NamedTuple

from graph_assets.plan.changes import ChangeFormat
from graph_assets.plan.schema import TEXT, Scalar, Type
from graph_assets.sources.changes.connect import Row, RowSchema, row_schema


class Action(Enum):
    PUT = auto()
    DELETE = auto()
    TRUNCATE = auto()


class Event(NamedTuple):
    """One change to a table, whatever its format."""

    action: Action
    row: Row | None = None  # Of a delete: what is known of it. None leaves that to the message's key.
    schema: RowSchema | None = None
    table: tuple[str, ...] = ()  # Its database or schema, and its name.
    key_columns: Sequence[str] | None = None
    lsn: int | None = None  # The log sequence number, or else the event's time in the database.
    creates: bool = False
    before: Row | None = None  # Of a put, where the event has it.


class Malformed(ValueError):
    """A message cannot be decoded, and becomes a reject."""


# From a message's value, which is None for a tombstone, and that value's Connect schema if it has one.
Decoder = Callable[[Any, Any], list[Event]]

_TOMBSTONE = [Event(Action.DELETE)]
_DEBEZIUM_ACTIONS = dict.fromkeys("rcu", Action.PUT) | {"d": Action.DELETE, "t": Action.TRUNCATE}
_MYSQL_SCALARS = dict.fromkeys(("tinyint", "smallint", "mediumint", "int", "integer", "bigint", "year"), Scalar.INT64)
_MYSQL_SCALARS |= dict.fromkeys(("float", "double", "real"), Scalar.DOUBLE) | {"date": Scalar.DATE}
_MYSQL_SCALARS |= dict.fromkeys(("datetime", "timestamp"), Scalar.DATETIME)


def _debezium(value: Any, schema: Any) -> list[Event]:
    if value is None:
        return _TOMBSTONE
    if "op" not in value or not ("after" in value or "source" in value or "before" in value):
        return [] if _is_notice(value.keys()) else _flattened(value, schema)
    if (action := _DEBEZIUM_ACTIONS.get(value["op"])) is None:
        if value["op"] == "m":  # A message that an application wrote into the log.
            return []
        raise Malformed(f"{value['op']!r} is no operation of Debezium's")
    image = "after" if action is Action.PUT else "before"
    row, source = value.get(image), value.get("source") or {}
    if row is None and action is Action.PUT:
        raise Malformed("it has no `after`")
    fields = [each for each in schema.get("fields", ()) if each["field"] == image] if schema and row else None
    table = (source.get("schema") or source.get("db") or "", name) if (name := source.get("table")) else ()
    lsn = source.get("lsn")
    lsn = lsn if isinstance(lsn, int) else source.get("ts_ms")
    return [
        Event(
            action,
            row,
            row_schema(fields[0]) if fields else None,
            table,
            None,
            lsn,
            value["op"] == "c",
            value.get("before"),
        )
    ]


def _is_notice(names: Collection[str]) -> bool:
    """A heartbeat, the begin or end of a transaction, or a change of the schema."""
    own = set(names)
    return own == {"ts_ms"} or {"status", "id", "event_count"} <= own or {"source", "ddl"} <= own


def _flattened(row: Row, schema: Any) -> list[Event]:
    deleted = row.pop("__deleted", None) in ("true", True)
    table = ("", row["__table"]) if row.get("__table") else ()
    return [Event(Action.DELETE if deleted else Action.PUT, row, schema and row_schema(schema), table)]


def _upsert(value: Any, schema: Any) -> list[Event]:
    return _TOMBSTONE if value is None else [Event(Action.PUT, value, schema and row_schema(schema))]


def _canal(value: Any, _: Any) -> list[Event]:
    if value is None:
        return []
    kind, table = value["type"], (value.get("database") or "", value.get("table") or "")
    if kind == "TRUNCATE":
        return [Event(Action.TRUNCATE, table=table, lsn=value.get("es"))]
    if value.get("isDdl") or kind not in ("INSERT", "UPDATE", "DELETE", "INIT"):
        return []
    types = value.get("mysqlType")
    like = Event(Action.PUT, None, types and _mysql_schema(tuple(types.items())), table, value.get("pkNames"))
    olds = value.get("old") if kind == "UPDATE" else None
    pairs = zip(value["data"], olds or [None] * len(value["data"]), strict=True)
    return _row_events(like._replace(lsn=value.get("es")), list(pairs), deleted=kind == "DELETE")


def _maxwell(value: Any, _: Any) -> list[Event]:
    if value is None or value["type"] not in ("insert", "bootstrap-insert", "update", "delete"):
        return []
    table = (value.get("database") or "", value.get("table") or "")
    like = Event(Action.PUT, None, None, table, value.get("primary_key_columns"))
    return _row_events(like, [(value["data"], value.get("old"))], deleted=value["type"] == "delete")


def _row_events(like: Event, rows: list[tuple[Row, Row | None]], *, deleted: bool) -> list[Event]:
    """Each row comes with the old values of the columns that changed, which may be the key's."""
    events = []
    for row, old in rows:
        if deleted or old:
            events.append(like._replace(action=Action.DELETE, row=row | (old or {}), lsn=None))
        if not deleted:
            events.append(like._replace(row=row))
    return events


@lru_cache(maxsize=256)
def _mysql_schema(columns: tuple[tuple[str, str], ...]) -> RowSchema:
    return RowSchema({name: _mysql_type(written.lower()) for name, written in columns}, {})


def _mysql_type(written: str) -> Type:
    name, *numbers = re.findall(r"\w+", written.partition(" ")[0]) or [""]
    if name in ("decimal", "numeric"):
        precision, scale, *_ = [*map(int, numbers or [10]), 0]
        return Type(Scalar.DECIMAL, precision=precision, scale=scale)
    if name == "bigint" and "unsigned" in written:
        return Type(Scalar.UINT64)
    return Type(_MYSQL_SCALARS[name]) if name in _MYSQL_SCALARS else TEXT


DECODERS: dict[ChangeFormat, Decoder] = {
    ChangeFormat.DEBEZIUM: _debezium,
    ChangeFormat.CANAL: _canal,
    ChangeFormat.MAXWELL: _maxwell,
    ChangeFormat.UPSERT: _upsert,
}


def format_like(keys: Collection[str]) -> ChangeFormat | None:
    """The format whose events have these keys."""
    signs = {
        ("op", "after"): ChangeFormat.DEBEZIUM,
        ("op", "before"): ChangeFormat.DEBEZIUM,
        ("schema", "payload"): ChangeFormat.DEBEZIUM,
        ("type", "isDdl"): ChangeFormat.CANAL,
        ("type", "table", "data"): ChangeFormat.MAXWELL,
    }
    return next((format for names, format in signs.items() if set(names) <= set(keys)), None)
