"""graph-assets query"""

import json
import re
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any

import click

from graph_assets.cli.options import chosen_target, target_option

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation

_MOST_ROWS = 1000
_NUMBERS = ("tinyint", "smallint", "integer", "bigint", "hugeint", "uinteger", "double")
_TEXT_OR_NON_NUMBER = re.compile(r'"(?:[^"\\]|\\.)*"|(NaN|-?Infinity)')


def _parameters(context: click.Context, option: click.Parameter, given: Sequence[str]) -> dict[str, Any]:
    parameters = {}
    for each in given:
        name, equals, text = each.partition("=")
        if not name or not equals:
            raise click.BadParameter(f"write it as NAME=VALUE, not {each!r}")
        try:
            parameters[name] = json.loads(text, parse_constant=str)
        except (ValueError, RecursionError):
            parameters[name] = text
    return parameters


@click.command()
@click.argument("text")
@target_option
@click.option("--cypher", is_flag=True, help="TEXT is Cypher. The embedded graph, Neo4j and FalkorDB answer it.")
@click.option(
    "--param",
    "parameters",
    multiple=True,
    metavar="NAME=VALUE",
    callback=_parameters,
    help="The value of $NAME: JSON, or else text. Repeatable.",
)
@click.option("--json", "as_json", is_flag=True, help=f"Print all rows as JSON Lines, not {_MOST_ROWS} as a table.")
def query(text: str, target: str | None, cypher: bool, parameters: dict[str, Any], as_json: bool) -> None:
    """Ask a graph a question, in SQL or Cypher. It cannot change the graph.

    SQL is DuckDB's, on the embedded graph. Each label is a view, and edges have the columns _source and _target.
    "SHOW TABLES" lists the views.
    """
    from graph_assets.queries import ask_cypher, ask_sql, printing

    if not cypher:
        with ask_sql(chosen_target(target), text, parameters) as relation:
            if relation is not None:
                (_print_sql_json if as_json else _print_sql_table)(relation)
        return
    with ask_cypher(chosen_target(target), text, parameters) as answer:
        if not as_json:
            _print_table(answer.columns, ([printing.cell(value) for value in row] for row in answer.rows))
            return
        while rows := list(islice(answer.rows, _MOST_ROWS)):
            click.echo("\n".join(printing.as_json(dict(zip(answer.columns, row, strict=True))) for row in rows))


def _print_sql_json(answer: "DuckDBPyRelation") -> None:
    lines = answer.query("answer", 'SELECT to_json("~row") FROM answer "~row"')
    assert lines is not None
    for batch in lines.to_arrow_reader(_MOST_ROWS):
        click.echo("".join(f"{_strict(line)}\n" for line in batch[0].to_pylist()), nl=False)


def _strict(line: str) -> str:
    """DuckDB leaves NaN and Infinity bare, which is not JSON. They become text, as in `export`."""
    if "NaN" not in line and "Infinity" not in line:
        return line
    return _TEXT_OR_NON_NUMBER.sub(lambda found: f'"{found[1]}"' if found[1] else found[0], line)


def _print_sql_table(answer: "DuckDBPyRelation") -> None:
    # DuckDB spells all but numbers, for Python cannot hold every date that it can.
    cells = (f"#{place}" + "::VARCHAR" * (of.id not in _NUMBERS) for place, of in enumerate(answer.types, 1))
    _print_table(answer.columns, answer.limit(_MOST_ROWS + 1).project(", ".join(cells)).fetchall())


def _print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from graph_assets.cli.display import Screen

    rows = list(islice(rows, _MOST_ROWS + 1))
    Screen(stderr=False).table(columns, rows[:_MOST_ROWS], grouped=False)
    if len(rows) > _MOST_ROWS:
        click.echo(f"Only the first {_MOST_ROWS} rows are shown. --json prints them all.", err=True)
