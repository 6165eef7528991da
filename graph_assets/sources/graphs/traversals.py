"""The traversals that read a Gremlin server, and its values as Java has them."""

import json
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from queue import Empty, SimpleQueue
from typing import Any

import numpy as np
import pyarrow as pa
from gremlin_python import statics
from gremlin_python.process.graph_traversal import GraphTraversal, __
from gremlin_python.process.traversal import T
from gremlin_python.structure.io.graphbinaryV1 import DataType, GraphBinaryReader

from graph_assets.plan.inputs.graphs import GremlinColumn, GremlinInput
from graph_assets.plan.schema import Kind
from graph_assets.plan.value_format import ValueFormat
from graph_assets.targets.gremlin.connection import Connection
from graph_assets.targets.gremlin.janusgraph import CustomType
from graph_assets.targets.gremlin.names import MARKER_LABEL, OURS, by_own_names
from graph_assets.targets.remote import Refused, ServerUrl, Temporary
from graph_assets.transform.values import as_text

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_JAVA_CLASSES: dict[type, str] = {
    bool: "boolean",
    int: "integer",
    statics.long: "long",
    np.float32: "float",
    float: "double",
    str: "string",
    datetime: "date",
}


def _decoder(code: str, make: Callable[[Any], Any]) -> type:
    binary = struct.Struct(code)

    class Decoder:
        @staticmethod
        def objectify(buffer: Any, _reader: Any, nullable: bool = True) -> Any:
            return None if nullable and buffer.read(1) == b"\x01" else make(*binary.unpack(buffer.read(binary.size)))

    return Decoder


_INSTANT = _decoder(">q", lambda milliseconds: _EPOCH + timedelta(milliseconds=milliseconds))
# Left alone, the driver gives a Long as an Integer, which then finds no element, and a Float as a Double.
_DECODERS = {
    DataType.long: _decoder(">q", statics.long),
    DataType.float: _decoder(">f", np.float32),
    DataType.date: _INSTANT,
    DataType.timestamp: _INSTANT,
    DataType.custom: CustomType,
}


class Reader:
    """Safe for several threads."""

    def __init__(self, server: ServerUrl, input: GremlinInput) -> None:
        self.name = server.name
        self._server, self._input = server, input
        self._idle: SimpleQueue[Connection] = SimpleQueue()

    def labels(self) -> dict[str, int]:
        [counts] = self._fetch(lambda all: all().group_count().by(T.label))
        return {label: int(count) for label, count in sorted(counts.items()) if label != MARKER_LABEL}

    def ids(self, label: str) -> list[Any]:
        """Sorted, so that every read has the same order."""
        return sorted(self._fetch(lambda all: all().has_label(label).id_()), key=_order)

    def rows(self, ids: list[Any]) -> list[dict[str, Any]]:
        """An element that was deleted since it was listed is left out."""
        found = self._fetch(lambda all: self._projected(all(*ids)))
        return [self._row(each) for each in sorted(found, key=lambda each: _order(each[GremlinColumn.ID]))]

    def close(self) -> None:
        while not self._idle.empty():
            self._idle.get().close()

    def _projected(self, elements: GraphTraversal) -> GraphTraversal:
        parts = {GremlinColumn.ID: __.id_(), GremlinColumn.LABEL: __.label()}
        if self._input.elements is Kind.EDGE:
            parts |= {GremlinColumn.SOURCE: __.out_v().id_(), GremlinColumn.SOURCE_LABEL: __.out_v().label()}
            parts |= {GremlinColumn.TARGET: __.in_v().id_(), GremlinColumn.TARGET_LABEL: __.in_v().label()}
        if self._input.json or self._input.properties:
            parts[GremlinColumn.JSON] = __.value_map(*(() if self._input.json else self._input.properties))
        elements = elements.project(*(each.value for each in parts))
        for part in parts.values():
            elements = elements.by(part)
        return elements

    def _row(self, found: dict[str, Any]) -> dict[str, Any]:
        of_vertex = self._input.elements is Kind.VERTEX
        stored = by_own_names(found.pop(GremlinColumn.JSON, {}))
        properties = {name: each if of_vertex else [each] for name, each in stored.items() if not name.startswith(OURS)}
        row: dict[str, Any] = {name: _text(each) for name, each in found.items()}
        row |= {name: _cell(properties[name][0]) for name in self._input.properties if properties.get(name)}
        if self._input.json:
            row[GremlinColumn.JSON] = _json(properties, of_vertex)
        return row

    def _fetch(self, build: Callable[[Callable[..., GraphTraversal]], GraphTraversal]) -> list[Any]:
        with self._connection() as connection:
            try:
                return connection.fetch(
                    build(connection.g.V if self._input.elements is Kind.VERTEX else connection.g.E)
                )
            except (Refused, Temporary) as fault:
                raise self._server.error(str(fault)) from None
            except (ValueError, KeyError) as error:  # A type of the server's own, such as JanusGraph's Geoshape.
                raise self._server.error(f"the answer holds a type that the driver cannot read: {error}") from None

    @contextmanager
    def _connection(self) -> Iterator[Connection]:
        try:
            connection = self._idle.get_nowait()
        except Empty:
            connection = Connection(self._server, GraphBinaryReader(_DECODERS))
        try:
            yield connection
        finally:
            self._idle.put(connection)


def _order(id: Any) -> tuple[int, str]:
    text = _text(id)
    return len(text) if isinstance(id, int) else 0, text


def _json(properties: dict[str, list[Any]], of_vertex: bool) -> str:
    entries = [
        {"k": name, "t": _JAVA_CLASSES.get(type(each), type(each).__name__.lower()), "v": _text(each)}
        | ({"c": "set" if len(values) > 1 else "single"} if of_vertex else {})
        for name, values in properties.items()
        for each in values
    ]
    return json.dumps({"properties": entries}, ensure_ascii=False, separators=(",", ":"))


def _cell(value: Any) -> Any:
    if isinstance(value, np.float32):
        return float(str(value))  # The digits that it was given, not those of the nearest double.
    if isinstance(value, list | set):
        return [_cell(each) for each in value]
    return value.value if isinstance(value, statics.BigDecimal) else value


def _text(value: Any) -> str:
    value = _cell(value)
    if isinstance(value, float):
        plain = value == 0 or 1e-3 <= abs(value) < 1e7  # Where Java prints as Python does.
        return repr(value) if plain else as_text(pa.array([value]), ValueFormat())[0].as_py()
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return format(value, "f") if isinstance(value, Decimal) else str(value)
