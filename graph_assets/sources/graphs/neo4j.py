"""The nodes of a label, or the relationships of a type, streamed by one query."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any

from graph_assets.errors import ConfigError, LoadError, Problem, did_you_mean, import_driver
from graph_assets.plan.inputs.graphs import NEO4J_IDS, Neo4jInput
from graph_assets.plan.mapping import Columns
from graph_assets.plan.schema import Kind, Scalar, Type
from graph_assets.sources.base import Scope, Source, Split
from graph_assets.sources.graphs.servers import server_at
from graph_assets.sources.typed import resume
from graph_assets.sources.typed.columns import STRING, ColumnSpec, Unfit, batches, spec_of
from graph_assets.sources.typed.driver_rows import parse
from graph_assets.tables.chunk import Chunk, Position
from graph_assets.targets.neo4j import Neo4jTarget
from graph_assets.targets.neo4j.dialect import quoted

_IDS = dict(zip(NEO4J_IDS, ("id(n)", "id(startNode(n))", "id(endNode(n))"), strict=True))
_PLAIN = {type(None), str, int, float, bool, bytes}
_WGS84 = 4326
# Cypher orders values by their type first, so the extremes show whether a property has several. Only whole numbers
# and fractions are ordered together.
_SURVEY = """UNWIND keys(n) AS name WITH name, n[name] AS value WHERE NOT name STARTS WITH '~'
RETURN name, min(value), max(value), max(CASE WHEN toStringOrNull(value) CONTAINS '.' THEN value END) ORDER BY name"""


class Neo4jSource(Source):
    def __init__(self, input: Neo4jInput, scope: Scope) -> None:
        self._input, self._scope = input, scope

    def problems(self) -> list[Problem]:
        input = self._input
        try:
            import_driver("neo4j", "neo4j")
            server_at(input.address, Neo4jTarget)
        except ConfigError as error:
            return list(error.problems)
        wrong = [each for each in input.ids if each != NEO4J_IDS[0] and input.elements is Kind.VERTEX]
        return [Problem(input.label, f"only relationships have {each}") for each in wrong]

    def splits(self) -> list[Split]:
        return [Split(self._input.label)] if self._input.label in (self._scope.splits or [self._input.label]) else []

    def columns(self) -> Columns | None:
        ids = dict.fromkeys(self._input.ids, Type(Scalar.INT64))
        return (
            {**ids, **{name: spec.type for name, spec in self._properties.items()}} if self._properties else ids or None
        )

    def read(self, split: Split, position: Position | None, rows: int) -> Iterator[Chunk]:
        return resume.read(lambda _: self._tables(), position, rows, self._input)

    def parse(self, texts: Sequence[bytes], row_format: str) -> Chunk:
        return parse(texts, row_format)

    @cached_property
    def _target(self) -> Neo4jTarget:
        return server_at(self._input.address, Neo4jTarget)

    @cached_property
    def _properties(self) -> dict[str, ColumnSpec]:
        """Every property that any element has."""
        nodes = self._input.elements is Kind.VERTEX
        with self._run("CALL db.labels()" if nodes else "CALL db.relationshipTypes()") as result:
            known = [each for each in result.value() if not each.startswith("~")]
        if self._input.label not in known and (
            alike := [each for each in known if each.lower() == self._input.label.lower()]
        ):
            raise LoadError(
                f"{self._target.name} has no {self._input.label!r}. {did_you_mean(self._input.label, alike)}"
            )
        with self._run(f"{self._match} {_SURVEY}") as result:
            return {name: _spec(samples) for name, *samples in result.values()}

    @property
    def _match(self) -> str:
        input = self._input
        pattern = f"(n:{quoted(input.label)})" if input.elements is Kind.VERTEX else f"()-[n:{quoted(input.label)}]->()"
        return f"MATCH {pattern} WITH n, n AS r" + (f" WHERE ({input.where}\n)" if input.where else "")

    def _tables(self) -> resume.Tables:
        ids, names = self._input.ids, list(self._properties)
        # An element with no properties is a row too.
        columns = [*(_IDS[each] for each in ids), *(f"n.{quoted(each)}" for each in names)] or ["null"]
        points = {name: spec for name, spec in self._properties.items() if spec.type == Type(Scalar.POINT)}
        specs = {name: points.get(name) for name in [*ids, *names] or ["~"]}
        with self._run(f"{self._match} RETURN [{', '.join(columns)}]") as result:

            def fetch(count: int) -> list[list[Any]]:
                rows = [record[0] for record in result.fetch(count)]
                return [row if _PLAIN.issuperset(map(type, row)) else _native(row) for row in rows]

            yield from batches(fetch, specs)

    @contextmanager
    def _run(self, query: str) -> Iterator[Any]:
        # The server refuses to write in such a session, whatever the filter says.
        with self._target.session(default_access_mode="READ", fetch_size=10_000) as session:
            yield session.run(query)


def _spec(samples: list[Any]) -> ColumnSpec:
    values = [_native(each, rounded=True) for each in samples if each is not None]
    if all(isinstance(each, dict) for each in values):
        return ColumnSpec.of(Scalar.POINT)
    if any(isinstance(each, _Foreign) for each in values):
        return replace(STRING, type=None)
    return spec_of(values)


class _Foreign(str):
    """The text of a value that no type of a graph matches."""


def _native(value: Any, *, rounded: bool = False) -> Any:
    """A value as Python's own types have it. With `rounded`, only its type matters."""
    if type(value) in _PLAIN:
        return value
    if type(value) is list:
        return [_native(each, rounded=rounded) for each in value]
    if isinstance(value, bytearray):
        return bytes(value)
    if getattr(value, "srid", None) == _WGS84:
        return {"latitude": value.latitude, "longitude": value.longitude}
    is_zoned_time = type(value).__name__ == "Time" and value.tzinfo is not None
    if is_zoned_time or not hasattr(value, "to_native") or type(value).__name__ == "Vector":
        return _Foreign(value) if rounded else str(value)
    return Unfit(str(value)) if getattr(value, "nanosecond", 0) % 1000 and not rounded else value.to_native()
