"""Users' own queries, and the driver's values as plain Python."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any

import neo4j
from neo4j import graph, spatial, time

from graph_assets.errors import ConfigError, Problem
from graph_assets.tables.answer import Answer, element, path


@contextmanager
def ask(session: neo4j.Session, text: str, parameters: Mapping[str, Any]) -> Iterator[Answer]:
    """The session is one for reading, and the transaction is never committed."""
    try:
        with closing(session.begin_transaction()) as transaction:
            result = transaction.run(text, dict(parameters))
            yield Answer(result.keys(), ([_plain(value) for value in record] for record in result))
    except neo4j.exceptions.ClientError as error:
        if not (error.code or "").startswith(("Neo.ClientError.Statement.", "Neo.ClientError.Procedure.")):
            raise
        raise ConfigError(Problem("query", error.message or str(error))) from None


def _plain(value: Any) -> Any:
    match value:
        case graph.Node():
            return element(value.labels, _plain(dict(value)))
        case graph.Relationship():
            return element([value.type], _plain(dict(value)))
        case graph.Path():
            return path(map(_plain, value.nodes), map(_plain, value.relationships))
        case time.Date() | time.Time() | time.DateTime():
            return value.to_native()
        case time.Duration():
            return value.iso_format()
        case spatial.Point():
            names = ("longitude", "latitude", "height") if isinstance(value, spatial.WGS84Point) else "xyz"
            return dict(zip(names, value, strict=False))
        case list():
            return [_plain(each) for each in value]
        case dict():
            return {name: _plain(each) for name, each in value.items()}
    return value
