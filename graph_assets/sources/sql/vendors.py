"""What is particular to each database: its driver, its JDBC properties, and how to get exact values from it."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime, tzinfo
from decimal import Decimal
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import quote
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import pyarrow as pa
from sqlalchemy import URL

from graph_assets.sources.sql import tls, types
from graph_assets.sources.sql.postgres_copy import SpecsOf, copy_rows
from graph_assets.sources.sql.properties import flag
from graph_assets.sources.sql.urls import Location
from graph_assets.sources.typed.columns import ColumnSpec

_SESSION_KINDS = {  # libpq's names for the values of JDBC's targetServerType.
    **dict.fromkeys(("primary", "master"), "read-write"),
    **dict.fromkeys(("secondary", "slave"), "read-only"),
    **dict.fromkeys(("prefersecondary", "preferslave"), "prefer-standby"),
}


class Vendor:
    """Any database that SQLAlchemy knows. Columns take the types of their values."""

    driver: ClassVar[str] = ""  # SQLAlchemy's name of dialect and driver.
    module: ClassVar[str] = ""
    row_id: ClassVar[str | None] = None  # Orders the rows of a table that has no key.
    statements: ClassVar[tuple[str, ...]] = ()  # Run after the user's, for the values depend on them.
    properties: ClassVar[Mapping[str, str]] = {}  # The driver's names for those JDBC properties that it has.
    bills_queries: ClassVar[bool] = False  # So no query is run just to learn its columns.

    def __init__(self) -> None:
        self.scheme = ""  # That of a JDBC URL. Empty for SQLAlchemy's.
        self.jdbc: dict[str, str] = {}  # The URL's JDBC properties, and those that the dialect implies.

    def url(self, location: Location) -> URL:
        given = location.properties
        self.scheme, self.jdbc = location.scheme, dict(given)
        query = {ours: given[theirs] for theirs, ours in self.properties.items() if theirs in given}
        login = location.username, location.password
        return URL.create(self.driver, *login, location.host, location.port, location.database, query)

    def with_database(self, url: URL, database: str) -> URL:
        return url if url.database else url.set(database=database)

    def finished(self, url: URL) -> URL:
        return url

    def connect_arguments(self, url: URL) -> dict[str, Any]:
        """Raises ConfigError if the driver cannot give the security that the URL asks for."""
        return {}

    def first_statements(self) -> list[str]:
        """Run before the user's, which may override them."""
        return []

    def prepare(self, connection: Any) -> None:
        """Set up the driver's own connection."""

    def specs(self, cursor: Any) -> list[ColumnSpec | None]:
        return [None] * len(cursor.description)

    def bulk_rows(self, connection: Any, query: str, parameters: Any, specs_of: SpecsOf) -> Iterator[pa.Table] | None:
        """A query's rows by a faster way than a cursor, if there is one for its columns."""
        return None

    def abandon(self, cursor: Any) -> None:
        """Called before a connection is closed that may have rows left."""


class Postgres(Vendor):
    driver, module, row_id = "postgresql+psycopg", "psycopg", "ctid"
    statements = (
        "SET LOCAL DateStyle = ISO",
        "SET LOCAL extra_float_digits = 3",
        "SET LOCAL synchronize_seqscans = off",  # Or a scan starts wherever the last one was stopped.
    )
    properties: ClassVar = {
        **{name: name for name in ("sslrootcert", "sslcert", "sslkey", "sslpassword", "sslnegotiation", "options")},
        "gssencmode": "gssencmode",
        "channelbinding": "channel_binding",
        "kerberosservername": "krbsrvname",
        "connecttimeout": "connect_timeout",
        "applicationname": "application_name",
    }

    def url(self, location: Location) -> URL:
        url, given = super().url(location), location.properties
        unchecked = "nonvalidating" in given.get("sslfactory", "").lower()
        if mode := given.get("sslmode", "").lower():
            url = url.update_query_dict({"sslmode": mode})
        elif flag(given, "ssl"):
            url = url.update_query_dict({"sslmode": "require" if unchecked else "verify-full"})
        elif flag(given, "usessl"):  # MySQL's word, but the wish is plain.
            url = url.update_query_dict({"sslmode": "require"})
        if kind := _SESSION_KINDS.get(given.get("targetservertype", "").lower()):
            url = url.update_query_dict({"target_session_attrs": kind})
        if schemas := given.get("currentschema"):
            path = "-csearch_path=" + schemas.replace("\\", "\\\\").replace(" ", "\\ ")
            url = url.update_query_dict({"options": f"{given.get('options', '')} {path}".strip()})
        return url

    def finished(self, url: URL) -> URL:
        return url.update_query_dict({"connect_timeout": "30", "client_encoding": "utf8", **url.query})

    def prepare(self, connection: Any) -> None:
        from psycopg.types.string import TextLoader

        # Arrow reads a column of text faster than Python makes its objects, and fails by the cell, not by the query.
        for each in connection.adapters.types:
            if each.name not in types.POSTGRES_NATIVE:
                connection.adapters.register_loader(each.oid, TextLoader)

    def specs(self, cursor: Any) -> list[ColumnSpec | None]:
        return [types.postgres(each, cursor.adapters.types) for each in cursor.description]

    def bulk_rows(self, connection: Any, query: str, parameters: Any, specs_of: SpecsOf) -> Iterator[pa.Table] | None:
        return copy_rows(connection, query, parameters, specs_of)


class MySql(Vendor):
    driver, module = "mysql+pymysql", "pymysql"
    _zone: tzinfo | None = UTC  # The session's. A TIMESTAMP is sent and compared in it, unmarked.

    def first_statements(self) -> list[str]:
        # The server hangs up on a reader that pauses for a minute.
        ours = "SET time_zone = '+00:00', net_write_timeout = 3600"
        variables = self.jdbc.get("sessionvariables")
        return list(filter(None, [ours, variables and f"SET {variables}", self.jdbc.get("initsql")]))

    def finished(self, url: URL) -> URL:
        return url.difference_update_query([name for name in url.query if tls.MYSQL_OPTIONS.fullmatch(name)])

    def connect_arguments(self, url: URL) -> dict[str, Any]:
        from pymysql.converters import conversions

        conv = {key: each for key, each in conversions.items() if key not in types.MYSQL_AS_TEXT}
        conv[datetime] = lambda moment, _=None: conversions[datetime](self._on_session_clock(moment))
        if self.scheme:
            return {"conv": conv, **tls.mysql_jdbc(self.jdbc, mariadb=self.scheme == "mariadb")}
        options = {name: each[-1] for name, each in url.normalized_query.items() if tls.MYSQL_OPTIONS.fullmatch(name)}
        return {"conv": conv, **tls.mysql_native(options)}

    def _on_session_clock(self, moment: datetime) -> datetime:
        return moment.astimezone(self._zone) if moment.tzinfo else moment

    def prepare(self, connection: Any) -> None:
        with connection.cursor() as cursor:
            cursor.execute("SELECT @@session.time_zone, @@system_time_zone")
            name, system = cursor.fetchone()
        # Of the system's zone the server tells only an abbreviation, and CST is both Chicago and Shanghai.
        self._zone = _zone(name) if name != "SYSTEM" else UTC if system == "UTC" else None

    def specs(self, cursor: Any) -> list[ColumnSpec | None]:
        booleans = flag(self.jdbc, "tinyint1isbit", default=bool(self.scheme))
        zero_is_null = self.jdbc.get("zerodatetimebehavior", "").lower().replace("_", "") == "converttonull"
        zone = (str(self._zone).removeprefix("UTC") or "UTC") if self._zone else None  # As Arrow names it.
        # The description leaves out what tells unsigned from signed, and text from bytes.
        fields = cursor._result.fields
        return [types.mysql(each, booleans=booleans, zero_is_null=zero_is_null, zone=zone) for each in fields]

    def abandon(self, cursor: Any) -> None:
        if cursor._result is not None:
            cursor._result.unbuffered_active = False  # Or closing would first fetch all the rest.
            cursor._result.has_next = False


def _zone(name: str) -> tzinfo | None:
    if re.fullmatch(r"[+-]\d\d:\d\d", name):
        return datetime.strptime(name, "%z").tzinfo
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError):
        return None


class Oracle(Vendor):
    driver, module, row_id = "oracle+oracledb", "oracledb", "ROWID"
    properties: ClassVar = {"service": "service_name"}

    def url(self, location: Location) -> URL:
        given = location.properties
        if "descriptor" in given:
            location = replace(location, host=given["descriptor"])
        elif given.get("protocol", "").lower() == "tcps":
            easy = f"tcps://{location.host}:{location.port or 1521}/{given.get('service', '')}"
            location = replace(location, host=easy, port=None, properties={})
        return super().url(location)

    def with_database(self, url: URL, database: str) -> URL:
        complete = "service_name" in url.query or (url.host or "").startswith(("(", "tcps:"))
        return url if complete else super().with_database(url, database)

    def prepare(self, connection: Any) -> None:
        connection.outputtypehandler = self._variable  # In place of SQLAlchemy's, which makes floats of long integers.

    @staticmethod
    def _variable(cursor: Any, column: Any) -> Any:
        import oracledb

        fetched_as = {
            oracledb.DB_TYPE_NUMBER: Decimal,
            oracledb.DB_TYPE_CLOB: oracledb.DB_TYPE_LONG,
            oracledb.DB_TYPE_NCLOB: oracledb.DB_TYPE_LONG_NVARCHAR,
            oracledb.DB_TYPE_BLOB: oracledb.DB_TYPE_LONG_RAW,
        }.get(column.type_code)
        return fetched_as and cursor.var(fetched_as, arraysize=cursor.arraysize)

    def specs(self, cursor: Any) -> list[ColumnSpec | None]:
        return [types.oracle(each[1].name, each[4], each[5]) for each in cursor.description]


class SqlServer(Vendor):
    driver, module = "mssql+pymssql", "pymssql"

    def connect_arguments(self, url: URL) -> dict[str, Any]:
        arguments: dict[str, Any] = {}
        if self.jdbc.get("applicationintent", "").lower() == "readonly":
            arguments["read_only"] = True
        asked = self.scheme and tls.sqlserver_encrypts(self.jdbc, jtds=self.scheme == "jtds")
        if asked or url.query.get("encryption") == "require":
            tls.require_enforcement(self.module)
            arguments["encryption"] = "require"
        return arguments


class BigQuery(Vendor):
    driver, module, bills_queries = "bigquery", "sqlalchemy_bigquery", True
    properties: ClassVar = {"oauthpvtkeypath": "credentials_path", "location": "location"}

    def specs(self, cursor: Any) -> list[ColumnSpec | None]:
        # Its description does not tell an array from one value, but the schema behind it does.
        return [types.bigquery(each) for each in cursor._query_rows.schema]


class Sqlite(Vendor):
    driver, module, row_id = "sqlite+pysqlite", "sqlite3", "rowid"

    def finished(self, url: URL) -> URL:
        url = URL.create(self.driver, database=url.database, query=url.query)  # Dialects demand a login. It has none.
        if url.database in (None, "", ":memory:") or "uri" in url.query:
            return url
        path = quote(str(Path(url.database or "").expanduser()))  # Read-only, so that a wrong path creates no file.
        return url.set(database=f"file:{path}").update_query_dict({"mode": "ro", "uri": "true"})

    def connect_arguments(self, url: URL) -> dict[str, Any]:
        return {"check_same_thread": False}


VENDORS: dict[str | None, type[Vendor]] = {
    "postgres": Postgres,
    "mysql": MySql,
    "oracle": Oracle,
    "sqlserver": SqlServer,
    "bigquery": BigQuery,
    "sqlite": Sqlite,
}
