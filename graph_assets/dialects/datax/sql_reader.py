"""mysqlreader, postgresqlreader, oraclereader, sqlserverreader and rdbmsreader."""

import re
from collections.abc import Iterator
from typing import Any, ClassVar, Self

from pydantic import Field, model_validator

from graph_assets.dialects.datax.blocks import Block, Name, Setting, Some
from graph_assets.dialects.datax.plugins import Context, Reader, ReaderOutput
from graph_assets.plan.inputs.sql import SqlInput
from graph_assets.sources.sql.properties import IMPLIED
from graph_assets.sources.sql.urls import is_jdbc, vendor_of

_TABLE_RANGE = re.compile(r"(.*\w)\[(\d{1,6})-(\d{1,6})\](.*)")


class _Connection(Block):
    jdbc_url: Some[Setting] = Field(repr=False)
    table: Some[Name] | None = None
    query_sql: Some[Name] | None = None

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if (self.table is None) == (self.query_sql is None):
            raise ValueError('needs either "table" or "querySql"')
        return self


class SqlReader(Reader):
    implied: ClassVar[dict[str, str]] = {}  # JDBC properties that DataX puts after those of the URL, so that they win.

    username: Setting
    password: Setting = Field(repr=False)
    connection: Some[_Connection]
    column: list[Name] = Field(default_factory=list)
    where: str | None = None
    split_pk: str | None = None
    session: list[Name] = Field(default_factory=list)
    split_factor: Any = None
    fetch_size: Any = None

    @model_validator(mode="after")
    def _one_mode(self) -> Self:
        if len({each.table is None for each in self.connection}) > 1:
            raise ValueError('all connections must use "table", or all "querySql"')
        if self.connection[0].table and not self.column:
            raise ValueError('"column" is required with "table"', 'List SQL expressions, or give ["*"].')
        return self

    @property
    def width(self) -> int | None:
        # One expression may stand for several columns, as "t.*" and "a, b" do. Then the query decides.
        plain = not any("*" in each or "," in each for each in self.column)
        return len(self.column) if self.connection[0].table and plain else None

    def reading(self, context: Context, needed: int | None) -> ReaderOutput:
        for index, connection in enumerate(self.connection):
            for number, url in enumerate(connection.jdbc_url):
                if not (is_jdbc(url) or "://" in url or url.startswith("${")):
                    fix = "Write it like jdbc:postgresql://host:5432/database."
                    context.refuse(("connection", index, "jdbcUrl", number), "is no JDBC URL", fix)
        return ReaderOutput(tuple(map(self._input, self.connection)))

    def _input(self, connection: _Connection) -> SqlInput:
        tables = tuple(name for listed in connection.table or () for name in _expanded(listed))
        return SqlInput(
            vendor=vendor_of(connection.jdbc_url[0]) or "sql",
            urls=tuple(connection.jdbc_url),
            username=self.username,
            password=self.password,
            options={IMPLIED + name: value for name, value in self.implied.items()},
            tables=tables,
            verbatim_tables=True,
            queries=tuple(connection.query_sql or ()),
            select=tuple(self.column) if tables and self.column != ["*"] else (),
            where=((self.where or "").strip().rstrip(";") or None) if tables else None,
            session=tuple(self.session),
            numbered=True,
            split_column=(self.split_pk or None) if tables else None,
        )


class MySqlReader(SqlReader):
    implied: ClassVar = {"tinyInt1isBit": "false", "zeroDateTimeBehavior": "convertToNull"}


def _expanded(listed: str) -> Iterator[str]:
    """The tables of "a, t_[08-10]": a, t_08, t_09 and t_10."""
    for name in map(str.strip, listed.split(",")):
        if match := _TABLE_RANGE.fullmatch(name):
            first, last = sorted(match.group(2, 3), key=int)
            yield from (f"{match[1]}{number:0{len(first)}}{match[4]}" for number in range(int(first), int(last) + 1))
        else:
            yield name
