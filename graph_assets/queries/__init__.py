"""Users' read-only questions: Cypher on the embedded graph, Neo4j and FalkorDB, and SQL on the embedded graph."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import duckdb

from graph_assets.errors import ConfigError, Problem
from graph_assets.tables.answer import Answer
from graph_assets.targets.base import Target
from graph_assets.targets.embedded import EmbeddedTarget
from graph_assets.targets.remote import CypherTarget


def ask_cypher(target: Target, text: str, parameters: Mapping[str, Any]) -> AbstractContextManager[Answer]:
    """A mistake in the query, or an attempt to write, is a ConfigError."""
    if isinstance(target, CypherTarget):
        return target.ask(text, parameters)
    if not isinstance(target, EmbeddedTarget):
        fix = "Copy it into an embedded graph first, with graph-assets copy."
        raise ConfigError(Problem("", f"{target.name} does not answer Cypher", fix))
    from graph_assets.queries.embedded import ask

    return ask(target, text, parameters)


@contextmanager
def ask_sql(target: Target, text: str, parameters: Mapping[str, Any]) -> Iterator[duckdb.DuckDBPyRelation | None]:
    """None for a statement that gives no rows."""
    if not isinstance(target, EmbeddedTarget):
        fix = "Ask it in Cypher, with --cypher." if isinstance(target, CypherTarget) else ""
        raise ConfigError(Problem("", f"only an embedded graph answers SQL, and {target.name} is a server", fix))
    with target.reader(text) as connection:
        try:
            yield connection.sql(text, params=dict(parameters) or None)
        except duckdb.Error as error:
            fix = "If this is Cypher, add --cypher." if text.lstrip().upper().startswith("MATCH") else ""
            raise ConfigError(Problem("query", str(error), fix)) from error
