"""What JDBC URLs say. Imports no driver, so that dialects may use it."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from urllib.parse import parse_qsl, unquote, urlsplit

_SCHEME = re.compile(r"(?:jdbc:)?([a-z]\w*)(?:\+\w+)?:", re.IGNORECASE)
_VENDORS = {"postgresql": "postgres", "mariadb": "mysql", "mssql": "sqlserver", "jtds": "sqlserver"}
_ORACLE = re.compile(
    r"""oracle:\w+:(?:(?P<username>[^/@]+)/(?P<password>"[^"]*"|[^@]*))?@
    (?:(?P<descriptor>\(.*)
      |(?:(?P<protocol>tcps?):)?(?://)?(?P<host>\[[^]]+]|[^:/?]+)(?::(?P<port>\d+))?
       (?::(?P<sid>[^?]+)|/(?P<service>[^?]*))?(?:\?(?P<query>.*))?)""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
_SQLSERVER_PROPERTY = re.compile(r";\s*([^=;]+?)\s*=\s*(?:\{((?:[^}]|}})*)}|([^;]*))")
_SQLSERVER_HOST = re.compile(r"(?P<host>\[[^]]+]|[^:/]*)(?::(?P<port>\d+))?(?:/(?P<database>.*))?")


@dataclass(frozen=True)
class Location:
    """What a JDBC URL says. Property names are in lower case."""

    host: str | None = None
    port: int | None = None
    database: str | None = None
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    properties: Mapping[str, str] = field(default_factory=dict, repr=False)
    scheme: str = ""  # Tells the Java driver, like "mariadb" or "jtds", whose defaults apply.


def vendor_of(url: str) -> str | None:
    """The `SqlInput.vendor` of a JDBC or SQLAlchemy URL. None if it is neither."""
    match = _SCHEME.match(url.strip())
    return _VENDORS.get(match[1].lower(), match[1].lower()) if match else None


def is_jdbc(url: str) -> bool:
    return url.lower().startswith("jdbc:")


def parse_jdbc(url: str) -> list[Location]:
    """One location for each host of the URL. Raises a ValueError that quotes none of it."""
    vendor = vendor_of(url)
    if vendor not in _PARSERS:
        raise ValueError(f"JDBC URLs of {vendor or 'this kind'} are not understood; give a SQLAlchemy URL")
    scheme = url.split(":")[1].lower()
    try:
        return [_with_login(replace(each, scheme=scheme)) for each in _PARSERS[vendor](url[len("jdbc:") :])]
    except ValueError:
        raise ValueError(f"this is no JDBC URL of {vendor}") from None


def _with_login(location: Location) -> Location:
    properties = dict(location.properties)
    username, password = properties.pop("user", None), properties.pop("password", None)
    return replace(
        location,
        username=location.username or username,
        password=location.password or password,
        properties=properties,
    )


def _query(text: str | None) -> dict[str, str]:
    return {name.lower(): value for name, value in parse_qsl(text or "", keep_blank_values=True)}


def _hierarchical(url: str) -> list[Location]:
    """name[:mode]://[user:password@]host[:port][,host[:port]][/database][?name=value], or name:database."""
    _, slashes, rest = url.partition("//")
    parts = urlsplit("//" + rest if slashes else url.partition(":")[2], allow_fragments=False)
    login, at, hosts = parts.netloc.rpartition("@")
    servers = [urlsplit(f"//{login}{at}{host}") for host in hosts.split(",")]
    database = unquote(parts.path.strip("/")) or None
    return [
        Location(
            each.hostname,
            each.port,
            database,
            each.username and unquote(each.username),
            each.password and unquote(each.password),
            _query(parts.query),
        )
        for each in servers
    ]


def _oracle(url: str) -> list[Location]:
    if not (match := _ORACLE.fullmatch(url)):
        raise ValueError
    named = {name: match[name] for name in ("descriptor", "protocol", "service") if match[name]}
    host = match["host"] and match["host"].strip("[]")
    password = match["password"] and match["password"].strip('"')
    port = int(match["port"]) if match["port"] else None
    return [Location(host, port, match["sid"], match["username"], password, _query(match["query"]) | named)]


def _sqlserver(url: str) -> list[Location]:
    server, _, rest = url.partition("//")[2].partition(";")
    if "//" not in url or not (match := _SQLSERVER_HOST.fullmatch(server)):
        raise ValueError
    given = {
        name.lower(): braced.replace("}}", "}") or plain.strip()
        for name, braced, plain in _SQLSERVER_PROPERTY.findall(";" + rest)
    }
    host = match["host"].strip("[]") or given.get("servername", "localhost")
    if instance := given.get("instancename") or given.get("instance"):
        host = f"{host}\\{instance}"
    port = match["port"] or given.get("portnumber") or given.get("port")
    database = given.get("databasename") or given.get("database") or match["database"]
    return [Location(host, int(port) if port else None, database, given.get("username"), None, given)]


def _bigquery(url: str) -> list[Location]:
    given = {name.lower(): braced or plain for name, braced, plain in _SQLSERVER_PROPERTY.findall(url)}
    return [Location(given.get("projectid"), None, given.get("defaultdataset"), properties=given)]


def _sqlite(url: str) -> list[Location]:
    path, _, query = url.partition(":")[2].partition("?")
    return [Location(database=path, properties=_query(query))]


_PARSERS: dict[str | None, Callable[[str], list[Location]]] = {
    "mysql": _hierarchical,
    "postgres": _hierarchical,
    "oracle": _oracle,
    "sqlserver": _sqlserver,
    "bigquery": _bigquery,
    "sqlite": _sqlite,
}
