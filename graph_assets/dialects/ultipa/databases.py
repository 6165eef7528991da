"""The `sqlDatabase` section as a SQL input. Version 5 may give a data source name, in the syntax of Go's drivers."""

import re
import shlex
from dataclasses import dataclass, field, replace
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from graph_assets.dialects.ultipa.config import Driver, SqlDatabase
from graph_assets.environment import expand
from graph_assets.plan.inputs.sql import SqlInput

# Our name for each vendor, and the scheme of its SQLAlchemy URLs.
_VENDORS = {
    Driver.MYSQL: ("mysql", "mysql"),
    Driver.POSTGRESQL: ("postgres", "postgresql"),
    Driver.SQLSERVER: ("sqlserver", "mssql"),
    Driver.ORACLE: ("oracle", "oracle"),
    Driver.SNOWFLAKE: ("snowflake", "snowflake"),
    Driver.ODBC: ("sqlserver", "mssql+pyodbc"),
}
# Go's MySQL driver takes its own options in the query; these are the ones that ask for TLS.
_MYSQL_TLS = {
    "true": {"ssl_verify_cert": "true", "ssl_verify_identity": "true"},
    "skip-verify": {"ssl_check_hostname": "false"},
}
_AT = re.compile(r"(?:(?P<user>[^:@]*)(?::(?P<password>.*))?@)?(?P<host>[^@/]*)/(?P<db>[^?]*)(?:\?(?P<query>.*))?")


@dataclass(frozen=True)
class _Login:
    address: str
    database: str | None = None
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    query: dict[str, str] = field(default_factory=dict, repr=False)


def sql_input(driver: Driver, section: SqlDatabase) -> SqlInput:
    """The connection settings, with no query yet. Raises ValueError(message, fix)."""
    if section.dsn:
        login = _parse(driver, section.dsn)
    elif section.host and driver is not Driver.ODBC:
        login = _Login(_address(section.host, section.port), section.dbname, section.username, section.password)
    else:
        raise ValueError("a dsn is required" if driver is Driver.ODBC else "a host or a dsn is required", "")
    if driver is Driver.ORACLE and login.database:
        login = replace(login, database=None, query={"service_name": login.database})
    vendor, scheme = _VENDORS[driver]
    query = f"/?{urlencode(login.query, safe='${}')}" if login.query else ""
    return SqlInput(
        vendor=vendor,
        urls=(f"{scheme}://{login.address}{query}",),
        database=login.database,
        username=login.username,
        password=login.password,
    )


def _address(host: str, port: str | None) -> str:
    return f"{host}:{port}" if port else host


def _parse(driver: Driver, dsn: str) -> _Login:
    if re.fullmatch(r"\$\{\w+\}", dsn):
        dsn = expand(dsn)  # Now and not on connecting, for we must parse it.
    try:
        if driver is Driver.ODBC:
            return _Login("", query={"odbc_connect": dsn})
        if re.match(r"\w+://", dsn):
            return _url(driver, dsn)
        if driver is Driver.POSTGRESQL:
            return _keywords(dict(pair.split("=", 1) for pair in shlex.split(dsn)))
        if driver is Driver.SQLSERVER:
            return _ado(dsn)
        return _at(driver, dsn)
    except (ValueError, KeyError):
        raise ValueError(
            f"this is no {driver} dsn", "Give host, port, dbname, username and password instead."
        ) from None


def _url(driver: Driver, dsn: str) -> _Login:
    url = urlsplit(dsn)
    query = dict(parse_qsl(url.query))
    database = query.get("database") if driver is Driver.SQLSERVER else unquote(url.path.lstrip("/"))
    username, password = (each and unquote(each) for each in (url.username, url.password))
    kept = query if driver is Driver.POSTGRESQL else {}
    return _Login(url.netloc.rpartition("@")[2], database or None, username, password, kept)


def _keywords(pairs: dict[str, str]) -> _Login:
    address = _address(pairs.pop("host", "localhost"), pairs.pop("port", None))
    return _Login(address, pairs.pop("dbname", None), pairs.pop("user", None), pairs.pop("password", None), pairs)


def _ado(dsn: str) -> _Login:
    items = (pair.split("=", 1) for pair in dsn.split(";") if pair.strip())
    pairs = {name.strip().lower(): value.strip() for name, value in items}
    host, _, port = pairs["server"].partition(",")
    address = _address(host, port or pairs.get("port"))
    return _Login(address, pairs.get("database"), pairs.get("user id"), pairs.get("password"))


def _at(driver: Driver, dsn: str) -> _Login:
    """`user:password@tcp(host:port)/db?query`, or for Snowflake `user:password@account/db/schema?query`."""
    if not (parts := _AT.fullmatch(dsn)):
        raise ValueError
    address = re.sub(r"^tcp\((.*)\)$", r"\1", parts["host"]) or "localhost"
    query = dict(parse_qsl(parts["query"] or ""))
    if driver is Driver.MYSQL:
        query = _MYSQL_TLS.get(query.get("tls", ""), {})
    return _Login(address, parts["db"] or None, parts["user"], parts["password"], query)
