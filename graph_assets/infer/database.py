"""The tables of a SQL database, with the keys that it declares."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from graph_assets.environment import expand
from graph_assets.errors import ConfigError, Problem, did_you_mean
from graph_assets.infer.model import Guess, Reference, Table
from graph_assets.infer.scanning import scan, trusted_types
from graph_assets.infer.scratch import Scratch
from graph_assets.pipeline.writing import relative
from graph_assets.plan.inputs.sql import SqlInput
from graph_assets.sources import source_for
from graph_assets.sources.sql.database import Database, servers_of
from graph_assets.sources.sql.urls import vendor_of

PASSWORD = "GRAPH_ASSETS_SQL_PASSWORD"
_VENDORS = ("postgres", "mysql", "oracle", "sqlserver", "sqlite")
# Where a URL can hold a password: after the user, as Oracle has it, as a SQL Server property, or in the query.
_PASSWORDS = (
    (r"^((?!jdbc:)[\w+]+://[^:/@]*):([^@]+)(?=@)", r"\1"),
    (r"^(jdbc:(?!sqlserver|jtds)[\w:]+//[^:/@]*):([^/?]+)(?=@)", r"\1"),
    (r'^(jdbc:oracle:\w+:[^/@]+/)("[^"]*"|[^@]+)(?=@)', r"\1"),
    (r"();\s*(?:password|pwd)\s*=\s*(\{(?:[^}]|}})*}|[^;]+)", ""),
    (r"([?&])(?:password|passwd|pwd)=([^&]+)&?", r"\1"),
)


def database_tables(url: str, schema: str | None, out: Path, scratch: Scratch, guess: Guess) -> list[Table]:
    vendor = vendor_of(expand(url)) or ""
    if vendor not in _VENDORS:
        raise ConfigError(Problem("DATA", f"{vendor!r} is no known kind of database", did_you_mean(vendor, _VENDORS)))
    whole = SqlInput(vendor=vendor, urls=(url,), schema=schema)
    settings = _connection(whole, out, guess)
    with Database(whole).connect() as connection:
        inspector = sa.inspect(connection)
        if schema and schema not in (schemas := inspector.get_schema_names()):
            raise ConfigError(Problem("--schema", f"there is no schema {schema!r}", did_you_mean(schema, schemas)))
        whole = replace(whole, schema=schema or inspector.default_schema_name)
        columns, keys = inspector.get_multi_columns(schema), inspector.get_multi_pk_constraint(schema)
        foreign_keys = inspector.get_multi_foreign_keys(schema)
    settings |= {"schema": schema} if schema else {}
    tables = {name: Table(name, name, {**settings, "table": name}, vendor) for name in sorted(at[1] for at in columns)}
    for name, table in tables.items():
        _read_columns(table, replace(whole, tables=(name,)), columns[schema, name], scratch, guess)
        table.key = tuple(keys[schema, name]["constrained_columns"])
        table.optional -= set(table.key)
        table.declared = bool(table.key)
    for name, table in tables.items() if any(foreign_keys.values()) else ():
        table.references = []
        for each in foreign_keys[schema, name]:
            if each["referred_schema"] in (None, whole.schema) and (other := tables.get(each["referred_table"])):
                to = tuple(each["referred_columns"]) or other.key
                table.references.append(Reference(tuple(each["constrained_columns"]), (other,), to))
            else:
                guess.note(table, f"its foreign key to {each['referred_table']!r} leaves the schema, and gives no edge")
        table.references.sort(key=lambda each: list(table.columns).index(each.columns[0]))
    return list(tables.values())


def _read_columns(table: Table, input: SqlInput, declared: list[Any], scratch: Scratch, guess: Guess) -> None:
    """Rows are read only if the database does not tell every type, or a later guess needs them."""
    with source_for(input) as source:
        known = trusted_types(table, source)
    table.optional = {each["name"] for each in declared if each["nullable"]}
    if known and all(known.values()):
        table.columns = {name: of for name, of in known.items() if of}
        scratch.defer(table, partial(scan, table, input, scratch, guess))
    else:
        scan(table, input, scratch, guess)


def _connection(input: SqlInput, out: Path, guess: Guess) -> dict[str, Any]:
    """Its settings, with a variable in the place of any password."""
    given, url = input.urls[0], servers_of(input)[0].url
    if input.vendor == "sqlite":
        if not (file := Path(url.database or "")).is_file():
            raise ConfigError(Problem(url.database or "DATA", "there is no such SQLite file"))
        return {"url": f"sqlite:///{relative(str(file.absolute()), out)}"}
    if (kept := without_password(given)) == given:
        return {"url": given}
    guess.note(None, f"the password is written nowhere: set {PASSWORD} before loading")
    return {"url": kept, "password": f"${{{PASSWORD}}}"}


def without_password(url: str) -> str:
    """A `${VAR}` in its place stays."""
    for pattern, replacement in _PASSWORDS:
        if (found := re.search(pattern, url, re.IGNORECASE)) and not re.fullmatch(r"\$\{\w+}", found[2]):
            url = re.sub(pattern, replacement, url, flags=re.IGNORECASE).rstrip("?&")
    return url
