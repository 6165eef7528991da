"""SQL expressions that see one row and nothing else.

There are two fences. An expression is parsed, checked node by node, and printed again with our own column names. It
then runs in an empty in-memory DuckDB that can open no file, no connection and no extension.
"""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa

from graph_assets.errors import LoadError, did_you_mean
from graph_assets.tables.elements import as_array, mask
from graph_assets.transform.validation import shown

MAX_LENGTH = 10_000
ONE_ROW = "An expression sees one row: no files, subqueries, other rows, clock or randomness."
# SQL reads these words as calls, though they have no brackets.
CLOCK_WORDS = ("current_date", "current_time", "current_timestamp", "localtime", "localtimestamp")

_SETTINGS: dict[str, Any] = {
    "enable_external_access": False,
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "memory_limit": "1GB",
    "threads": 1,
}
_NODES = {"BETWEEN", "CASE", "CAST", "COLLATE", "COMPARISON", "CONJUNCTION", "CONSTANT", "OPERATOR", "TYPE"}
_NODES |= {"COLUMN_REF", "FUNCTION", "LAMBDA"}
_NODE_WORDS = {"SUBQUERY": "a subquery", "WINDOW": "a window function", "STAR": "*", "PARAMETER": "a parameter"}
# Functions that read the clock or the session, or take a whole query, though DuckDB does not mark them as volatile.
_NOT_OF_THE_ROW = re.compile(
    r"(get_)?current_.*|now|today|transaction_timestamp|txid_current|getvariable|in_search_path|version"
    r"|(session_)?user|(pg|has|inet)_.*|json_(de)?serialize_.*|__.*"
)
_EXPLAINED_ROWS = 100  # Of a chunk. DuckDB gives one reason for each query.


class BadExpression(Exception):
    """An expression that is invalid or not allowed. Its arguments are a message and a fix."""


class NotSql(BadExpression):
    """The text is no expression at all."""


@dataclass(frozen=True)
class ParsedExpression:
    sql: str  # Its columns are named "~0", "~1", ...
    columns: tuple[str, ...]  # What the user called them.

    @property
    def is_column(self) -> bool:
        return self.sql == '"~0"'


@cache
def _database() -> duckdb.DuckDBPyConnection:
    database = duckdb.connect(config=_SETTINGS)
    database.execute("SET GLOBAL TimeZone = 'UTC'; SET GLOBAL Calendar = 'gregorian'; SET lock_configuration = true")
    return database


def _rows(query: str, *parameters: str) -> list[tuple]:
    with _database().cursor() as cursor:
        return cursor.execute(query, parameters).fetchall()


@cache
def reserved_words() -> frozenset[str]:
    """Those that an expression cannot use as a column's name without quotes."""
    query = "SELECT keyword_name FROM duckdb_keywords() WHERE keyword_category IN ('reserved', 'type_function')"
    return frozenset(word for (word,) in _rows(query))


@cache
def parse(text: str) -> ParsedExpression:
    """Raises BadExpression."""
    if len(text) > MAX_LENGTH:
        raise BadExpression(f"the expression is longer than the limit of {MAX_LENGTH:,} characters", "")
    try:
        tree = _tree(_with_quoted_paths(text))
        columns: list[str] = []
        for reference in list(_checked_references(tree["statements"], frozenset())):
            if (name := ".".join(reference["column_names"])) not in columns:
                columns.append(name)
            reference["column_names"] = [f"~{columns.index(name)}"]
        [(query,)] = _rows("SELECT json_deserialize_sql(?)", json.dumps(tree))
    except RecursionError:
        raise BadExpression("the expression is nested too deeply", "") from None
    return ParsedExpression(query.removeprefix("SELECT "), tuple(columns))


def _with_quoted_paths(text: str) -> str:
    """`order.id` as `"order".id`, for a word before a dot is a name even if SQL reserves it."""
    data = text.encode()
    tokens = [*duckdb.tokenize(text), (len(data), None)]
    pieces = [data[: tokens[0][0]]]
    for (start, kind), (stop, _) in pairwise(tokens):
        word = data[start:stop]
        is_name = kind == duckdb.token_type.keyword and word.isalpha() and re.match(rb"\.\D", data[stop : stop + 2])
        pieces.append(b'"%s"' % word if is_name else word)
    return b"".join(pieces).decode()


def _tree(text: str) -> dict[str, Any]:
    """The syntax tree of `SELECT text`, which must have no other clause and no alias."""
    tree, bare = _statement(f"SELECT {text}"), _statement("SELECT 1")["statements"][0]["node"]
    if tree.get("error"):
        fix = 'Text goes in single quotes, and a column that is an SQL word or has spaces in double quotes: "order".'
        raise NotSql(f"is no SQL expression: {tree['error_message']}", fix)
    node = tree["statements"][0]["node"]
    if len(tree["statements"]) > 1 or node | {"select_list": None} != bare | {"select_list": None}:
        raise NotSql("is more than one expression", ONE_ROW)
    if len(node["select_list"]) > 1 or node["select_list"][0].get("alias"):
        raise NotSql("is more than one expression", 'A column with spaces goes in double quotes: "unit price".')
    return tree


def _statement(query: str) -> dict[str, Any]:
    return json.loads(_rows("SELECT json_serialize_sql(?)", query)[0][0])


def _checked_references(node: Any, local: frozenset[str]) -> Iterator[dict[str, Any]]:
    """Check each node, and yield those that name a column. `local` has the parameters of the lambdas around."""
    if isinstance(node, list):
        for each in node:
            yield from _checked_references(each, local)
    if not isinstance(node, dict):
        return
    kind = node.get("class")
    if kind and kind not in _NODES:
        raise BadExpression(f"{_NODE_WORDS.get(kind, kind.lower().replace('_', ' '))} is not allowed here", ONE_ROW)
    if kind == "COLUMN_REF" and node["column_names"][0].lower() not in local:
        yield node
    elif kind == "LAMBDA" and node["syntax_type"] != "SINGLE_ARROW":  # The arrow looks into JSON.
        parameters = {each["column_names"][0].lower() for each in _checked_references(node["lhs"], frozenset())}
        yield from _checked_references(node["expr"], local | parameters)
    else:
        if kind == "FUNCTION":
            _check_call(node)
        yield from _checked_references(list(node.values()), local)


def _check_call(call: dict[str, Any]) -> None:
    name = call["function_name"].lower()
    if call.get("catalog") or call.get("schema") not in (None, "", "main"):
        raise BadExpression(f"{name}() cannot follow a dot", f"Write {name}(value).")
    if name not in _functions():
        close = did_you_mean(name, (each for each in _functions() if each.isidentifier()))
        raise BadExpression(f"there is no function {name}()", close if close.startswith("Did") else "")
    if not _is_of_the_row(name) or (name == "age" and len(call["arguments"]) < 2):  # age(t) counts up to today.
        fix = "To combine rows, use `merge`." if name in ("sum", "min", "max", "count", "list") else ONE_ROW
        raise BadExpression(f"{name}() is not allowed here", fix)


@cache
def _functions() -> dict[str, list[tuple[str, str | None, str | None]]]:
    """The kind, stability and, for a macro, definition of each overload."""
    found: dict[str, list] = {}
    query = "SELECT DISTINCT lower(function_name), function_type, stability, macro_definition FROM duckdb_functions()"
    for name, *overload in _rows(query):
        found.setdefault(name, []).append(tuple(overload))
    return found


@cache
def _is_of_the_row(name: str) -> bool:
    """Whether the function's result depends on its arguments alone."""
    overloads = [each for each in _functions()[name] if each[0] in ("scalar", "macro")]
    if not overloads or _NOT_OF_THE_ROW.fullmatch(name) or any(each[1] == "VOLATILE" for each in overloads):
        return False
    try:
        bodies = [_tree(body)["statements"] for _, _, body in overloads if body]
        return not any(each["column_names"][0] in CLOCK_WORDS for each in _checked_references(bodies, frozenset()))
    except BadExpression:
        return False


def result_type(sql: str, inputs: Sequence[pa.DataType]) -> tuple[pa.DataType, str]:
    """The Arrow type of an expression's values, and DuckDB's name for it. Raises BadExpression."""
    try:
        with _database().cursor() as cursor:
            relation = _select(cursor, sql, _table([pa.array([], each) for each in inputs], 0))
            return relation.to_arrow_table().schema.types[0], str(relation.types[0])
    except duckdb.Error as error:
        raise BadExpression(_reason(error), "") from None


def evaluate(sql: str, inputs: Sequence[pa.Array], count: int) -> tuple[pa.Array, dict[int, str]]:
    """The value for each of `count` rows, and the reason for those on which the expression fails."""
    table = _table(inputs, count)
    try:
        return _run(sql, table), {}
    except duckdb.Error as error:
        first = error
    try:
        wrapped = _run(f"TRY([{sql}])", table)  # Null for an error, and [null] for no value.
    except duckdb.Error as error:
        raise LoadError(_reason(error)) from None
    failed = np.flatnonzero(mask(wrapped.is_null()))
    if not len(failed):
        raise LoadError(_reason(first))
    given = [shown(each.take(failed)) for each in inputs]
    faults = {row: f"it fails on {', '.join(each[at] for each in given)}" for at, row in enumerate(failed.tolist())}
    for row in failed[:_EXPLAINED_ROWS].tolist():
        try:
            _run(sql, table.slice(row, 1))
        except duckdb.Error as error:
            faults[row] = _reason(error)
    sound = mask(wrapped.is_valid())
    return wrapped.flatten().take(pa.array(np.cumsum(sound) - 1, mask=~sound)), faults


def _table(inputs: Sequence[pa.Array], count: int) -> pa.Table:
    return pa.table({f"~{number}": each for number, each in enumerate(inputs or [pa.nulls(count, pa.int8())])})


def _select(cursor: duckdb.DuckDBPyConnection, sql: str, table: pa.Table) -> duckdb.DuckDBPyRelation:
    cursor.register("cells", table)
    return cursor.sql(f"SELECT {sql} AS value FROM cells")


def _run(sql: str, table: pa.Table) -> pa.Array:
    with _database().cursor() as cursor:
        return as_array(_select(cursor, sql, table).to_arrow_table()["value"])


def _reason(error: duckdb.Error) -> str:
    """DuckDB's first line, without its advice and without our names for the columns."""
    text = re.sub(r"^[\w ]+ Error: ", "", str(error).partition("\n")[0])
    return re.sub(r"\. (You might need|Use TRY).*| when casting from source column.*| - an explicit cast.*", "", text)
