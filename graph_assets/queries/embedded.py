"""Cypher on the embedded graph. Ladybug runs it, on a copy of the part that the query can touch."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from typing import Any

import ladybug

from graph_assets.errors import ConfigError, LoadError, Problem
from graph_assets.exports.frames import readable
from graph_assets.exports.ladybug import Names, numbered, quoted
from graph_assets.plan.schema import Kind
from graph_assets.queries.cache import Cache
from graph_assets.queries.excerpt import Excerpt, select
from graph_assets.queries.footprint import Anchor, Footprint
from graph_assets.queries.neighbourhood import Neighbourhood, TooLarge, Vertex
from graph_assets.tables.answer import Answer, element, path
from graph_assets.targets.embedded import EmbeddedTarget
from graph_assets.targets.embedded.graph import EmbeddedGraph

_log = logging.getLogger(__name__)
_SMALL = 200_000  # Elements. No more than this are simply copied for each query.
_MOST_STARTS = 50_000
_ROWS = "graph_assets_vertices"  # A parameter of ours.
_LADYBUG_FIELDS = ("_ID", "_LABEL", "_SRC", "_DST")


@contextmanager
def ask(target: EmbeddedTarget, text: str, parameters: Mapping[str, Any]) -> Iterator[Answer]:
    footprint = Footprint(text)
    if footprint.statements != 1:
        raise ConfigError(Problem("query", f"give one statement, not {footprint.statements}"))
    if missing := sorted(footprint.parameters - parameters.keys()):
        raise ConfigError(Problem("query", f"the parameter ${missing[0]} has no value"))
    with target.open(create=False) as graph:
        labels = graph.schema().labels
        names = Names(labels, own_prefix="_")
        try:
            database, warnings = _database(target, graph, names, footprint, parameters)
        except RuntimeError as error:
            raise LoadError(f"Ladybug failed: {error}") from error
    for warning in warnings:
        _log.warning(warning)
    with database, ladybug.Connection(database) as connection:
        connection.execute("BEGIN TRANSACTION READ ONLY")
        try:
            result = _run(connection, footprint.with_trails(), parameters)
        except RuntimeError as error:
            raise ConfigError(Problem("query", str(error))) from error
        keyed = {names.table(each) for each in labels if each.kind is Kind.VERTEX and each.key}
        yield Answer(result.get_column_names(), _rows(result, keyed))


def _database(
    target: EmbeddedTarget, graph: EmbeddedGraph, names: Names, footprint: Footprint, parameters: Mapping[str, Any]
) -> tuple[ladybug.Database, list[str]]:
    selection = select(graph, names, footprint)
    excerpt, near = Excerpt(graph, names, selection), None
    if excerpt.exceeds(_SMALL):
        cache = Cache(target.cache)
        if cached := cache.open(selection):
            return cached
        if not (near := _neighbourhood(excerpt, footprint, parameters)):
            del excerpt
            return cache.fill(selection, partial(Excerpt, graph, names))
    database = ladybug.Database()
    with ladybug.Connection(database) as connection:
        return database, excerpt.copy(connection, near)


def _neighbourhood(excerpt: Excerpt, footprint: Footprint, parameters: Mapping[str, Any]) -> Neighbourhood | None:
    """Around the anchor that has the fewest vertices."""
    choices = []
    with ladybug.Database() as database, ladybug.Connection(database) as connection:
        for anchor in footprint.anchors:
            with suppress(RuntimeError):  # The query itself reports any mistake.
                starts = set(islice(_starts(connection, excerpt, anchor, parameters), _MOST_STARTS))
                if len(starts) < _MOST_STARTS:
                    choices.append((starts, anchor.walks))
    if choices:
        edges = {excerpt.stored[str(each)]: excerpt.names.table(each) for each in excerpt.edge_labels}
        with suppress(TooLarge):
            return Neighbourhood(excerpt.graph, edges, *min(choices, key=lambda each: len(each[0])))
    return None


def _starts(
    connection: ladybug.Connection, excerpt: Excerpt, anchor: Anchor, parameters: Mapping[str, Any]
) -> Iterator[Vertex]:
    """Ladybug judges the condition while it scans the Arrow tables, with a struct in the place of the vertex."""
    names = excerpt.names
    labels = [each for each in excerpt.vertex_labels if not anchor.labels or names.table(each).lower() in anchor.labels]
    absent = {name.lower(): f"CAST(NULL AS {of})" for each in labels for name, of in names.columns(each).items()}
    for label in labels:
        columns = enumerate(names.columns(label).items())
        fields = absent | {name.lower(): f"CAST(c{number} AS {of})" for number, (name, of) in columns}
        struct = ", ".join(f"{quoted(name)}: {value}" for name, value in fields.items())
        query = (
            f"LOAD FROM ${_ROWS} WITH {{{struct}}} AS {anchor.variable} WHERE {anchor.condition}"
            f" RETURN {anchor.variable}._key LIMIT {_MOST_STARTS}"
        )
        if len(rows := numbered(readable(excerpt.vertices[label], label))):
            yield from ((label.name, key) for [key] in _run(connection, query, {**parameters, _ROWS: rows}).get_all())


def _run(connection: ladybug.Connection, text: str, parameters: Mapping[str, Any]) -> ladybug.QueryResult:
    result = connection.execute(text, {name: parameters[name] for name in Footprint(text).parameters})
    assert isinstance(result, ladybug.QueryResult)
    return result


def _rows(result: ladybug.QueryResult, keyed: set[str]) -> Iterator[list[Any]]:
    """`keyed` are the tables whose `_key` only repeats a primary key."""

    def plain(value: Any) -> Any:
        if isinstance(value, list):
            return [plain(each) for each in value]
        if not isinstance(value, dict):
            return value
        if "_NODES" in value:
            return path(plain(value["_NODES"]), plain(value["_RELS"]))
        hidden = (*_LADYBUG_FIELDS, "_key") if value.get("_LABEL") in keyed else _LADYBUG_FIELDS
        fields = {name: plain(each) for name, each in value.items() if name not in hidden}
        return element([value["_LABEL"]], fields) if "_LABEL" in value else fields

    def integer(value: Any) -> int | None:
        return None if value is None else int(value)

    # A sum of integers comes as a decimal.
    readers = [integer if of.endswith("INT128") else plain for of in result.get_column_data_types()]
    return ([read(value) for read, value in zip(readers, row, strict=True)] for row in result)
