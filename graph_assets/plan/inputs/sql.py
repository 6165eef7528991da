"""Tables and queries of SQL databases."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from graph_assets.plan.inputs import Input, Unsupported


@dataclass(frozen=True, kw_only=True)
class SqlInput(Input):
    source = "sql.source:SqlSource"
    # A changed address or query is noticed all the same, through `Split.origin`.
    access_fields = (
        "urls",
        "database",
        "username",
        "password",
        "options",
        "schema",
        "tables",
        "queries",
        "where",
        "time_column",
        "split_column",
        "split_width",
    )
    accepts = (
        *("url", "database", "username", "password", "db_schema", "table", "query"),
        *("row_key", "cursor_column", "time_column", "split_column", "split_width"),
        "shards",
    )

    vendor: str  # mysql, postgres, oracle, sqlserver, bigquery, sqlite, or SQLAlchemy's name of another.
    urls: tuple[str, ...] = field(repr=False)  # JDBC or SQLAlchemy URLs: the first that connects is used.
    database: str | None = None  # Where the URL names none.
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    options: Mapping[str, str] = field(default_factory=dict, repr=False)  # For the driver, like credentials_path.
    schema: str | None = None
    tables: tuple[str, ...] = ()  # Each table or query is a split.
    verbatim_tables: bool = False  # `tables` are SQL text, not names to quote.
    queries: tuple[str, ...] = ()
    select: tuple[str, ...] = ()  # SQL expressions, with `tables`. Empty: all columns.
    where: str | None = None
    session: tuple[str, ...] = ()  # Statements to run first.
    numbered: bool = False  # Columns are named "0", "1", ...
    row_key: tuple[str, ...] = ()  # The columns that tell rows apart. Empty: the table's primary key.
    cursor_column: str | None = None  # Never decreases as rows are added, so a later run reads only the new ones.
    time_column: str | None = None  # A time partition reads its range of this column.
    split_column: str | None = None  # A whole-number column.
    split_width: int | None = None  # With it, each range of this many values of `split_column` is a split.

    @property
    def kind(self) -> str:
        return self.vendor

    @property
    def name(self) -> str:
        return ", ".join(self.tables or self.queries)

    def unsupported(self, given: Mapping[str, Any]) -> Iterator[Unsupported]:
        if "split_width" in given and not self.split_column:
            yield Unsupported("split_width", "needs a `split_column`")

    def why_not_by_time(self) -> Unsupported | None:
        if self.time_column:
            return None
        return Unsupported("partitions", "time partitions need a column to cut the rows by", "Set `time_column`.")

    def why_not_in_shards(self) -> Unsupported | None:
        if self.split_width or len(self.tables) > 1:
            return None
        return Unsupported("shards", "a table needs ranges to be divided into", "Set `split_column` and `split_width`.")
