"""The connection to a database, with its secrets kept out of every message."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any

import pyarrow as pa
import sqlalchemy as sa

from graph_assets.environment import expand
from graph_assets.errors import ConfigError, GraphAssetsError, LoadError, Problem, import_driver
from graph_assets.plan.inputs.sql import SqlInput
from graph_assets.redaction import redact, secrets_in
from graph_assets.sources.sql import properties
from graph_assets.sources.sql.urls import is_jdbc, parse_jdbc, vendor_of
from graph_assets.sources.sql.vendors import VENDORS, Vendor
from graph_assets.sources.typed.columns import ColumnSpec, batches

_EXAMPLE = "Write it like jdbc:postgresql://host:5432/shop or postgresql://user@host:5432/shop."
_ESCAPE = 'In a URL, write the "@" of a password as %40, or give the password as a setting of its own.'


@dataclass(frozen=True)
class Server:
    """One of the addresses to try, with its driver's settings."""

    url: sa.URL = field(repr=False)
    vendor: Vendor
    arguments: dict[str, Any] = field(repr=False)  # For the driver, beside the URL.

    @property
    def name(self) -> str:
        url = self.url
        port = f":{url.port}" if url.port else ""
        return f"{url.get_backend_name()}://{url.host or ''}{port}/{url.database or ''}".rstrip("/")

    def explain(self, error: BaseException) -> str:
        """The driver's error on one line, with secrets redacted."""
        cause = getattr(error, "orig", None) or error
        text = " ".join(str(cause).split()) or type(cause).__name__
        return redact(text, [self.url.password, *secrets_in(self.url.query)])


@dataclass(frozen=True)
class Result:
    """A running query: its columns, and a function that fetches rows."""

    names: list[str]
    specs: list[ColumnSpec | None]
    fetch: Callable[[int], Sequence[Sequence[Any]]]


def named_specs(names: list[str], specs: list[ColumnSpec | None], input: SqlInput) -> dict[str, ColumnSpec | None]:
    names = [str(index) for index in range(len(names))] if input.numbered else names
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise LoadError(f"{input.name}: several columns are named {repeated[0]!r}. Tell them apart with AS.")
    return dict(zip(names, specs, strict=True))


def servers_of(input: SqlInput) -> list[Server]:
    """Opens nothing. Raises ConfigError for a bad URL or a missing driver."""
    if not input.urls:
        raise ConfigError(Problem(input.name, "no database URL is given", _EXAMPLE))
    try:
        return [_completed(url, vendor, input) for text in input.urls for url, vendor in _parsed(expand(text).strip())]
    except ValueError as error:
        raise ConfigError(Problem(input.name, f"the database URL cannot be used: {error}", _EXAMPLE)) from None


def _parsed(text: str) -> list[tuple[sa.URL, Vendor]]:
    name = vendor_of(text)
    kind = VENDORS.get(name, Vendor)
    if is_jdbc(text):
        locations = parse_jdbc(text)
        properties.check(name or "", locations[0].properties)
        found = [(vendor.url(each), vendor) for each in locations for vendor in [kind()]]
    else:
        try:
            url = sa.make_url(text)
        except (sa.exc.ArgumentError, ValueError):
            raise ValueError("it is neither a JDBC nor a SQLAlchemy URL") from None
        if "@" in (url.host or "") + (url.database or "") and url.password:
            raise ConfigError(Problem("", "the database URL cannot be read", _ESCAPE))
        driver = url.drivername.partition("+")[2]
        if not kind.driver or driver not in ("", kind.driver.partition("+")[2]):
            return [(url, Vendor())]  # The user's own choice of driver.
        found = [(url.set(drivername=kind.driver), kind())]
    import_driver(kind.module, name or "")
    return found


def _completed(url: sa.URL, vendor: Vendor, input: SqlInput) -> Server:
    login: dict[str, Any] = {
        name: expand(value) for name in ("username", "password") if (value := getattr(input, name))
    }
    url = url.set(**login)
    for name, value in input.options.items():
        if name.startswith(properties.IMPLIED):
            vendor.jdbc[name.removeprefix(properties.IMPLIED).lower()] = value
        else:
            url = url.update_query_dict({name: expand(value)})
    if input.database:
        url = vendor.with_database(url, expand(input.database))
    try:
        url.get_dialect().import_dbapi()
    except (sa.exc.NoSuchModuleError, ImportError):
        raise ValueError(f"no driver for {url.drivername!r} is installed") from None
    try:
        return Server(url, vendor, vendor.connect_arguments(url))
    except OSError as error:
        raise ConfigError(Problem(input.name, f"a certificate or key in the URL cannot be read: {error}")) from None


class Database:
    """The first of an input's servers that connects. Each use has a connection of its own."""

    def __init__(self, input: SqlInput) -> None:
        self._input = input
        failures = []
        for self._server in servers_of(input):
            try:
                url, arguments = self.vendor.finished(self._server.url), self._server.arguments
                self._engine = sa.create_engine(url, poolclass=sa.NullPool, connect_args=arguments)
                self._engine.connect().close()
                return
            except Exception as error:  # Drivers raise what they please for a bad setting or key file.
                failures.append(f"{self._server.name}: {self._server.explain(error)}")
        raise LoadError(f"cannot connect to {'; nor to '.join(failures)}")

    @property
    def vendor(self) -> Vendor:
        return self._server.vendor

    @property
    def name(self) -> str:
        """The same whichever of its servers answers. A file's folder is left out, for it may move with its project."""
        server = servers_of(self._input)[0]
        return server.name if server.url.host else PurePath(server.name).name

    @property
    def dialect(self) -> sa.Dialect:
        return self._engine.dialect

    @contextmanager
    def connect(self) -> Iterator[sa.Connection]:
        """A connection on which the input's session statements have run. Nothing is ever committed."""
        try:
            with self._engine.connect() as connection:
                for statement in (*self.vendor.first_statements(), *self._input.session, *self.vendor.statements):
                    connection.exec_driver_sql(statement, execution_options={"no_parameters": True}).close()
                yield connection
        except GraphAssetsError:
            raise
        except (sa.exc.SQLAlchemyError, self.dialect.loaded_dbapi.Error, OSError, UnicodeError) as error:
            raise LoadError(f"{self._server.name}: {self._input.name}: {self._server.explain(error)}") from None

    def tables(self, statement: sa.Select | sa.TextClause) -> Iterator[pa.Table]:
        """The statement's rows, in tables of a few megabytes. The column UNFIT has any values that did not convert."""

        def specs_of(cursor: Any) -> dict[str, ColumnSpec | None]:
            return named_specs([each[0] for each in cursor.description], self.vendor.specs(cursor), self._input)

        with self._reading() as connection:
            compiled = statement.compile(dialect=self.dialect, compile_kwargs={"render_postcompile": True})
            driver = connection.connection.driver_connection
            if (tables := self.vendor.bulk_rows(driver, str(compiled), compiled.params, specs_of)) is not None:
                yield from tables
                return
            with self._cursor(connection, statement) as result:
                yield from batches(result.fetch, named_specs(result.names, result.specs, self._input))

    @contextmanager
    def run(self, statement: sa.Executable) -> Iterator[Result]:
        """The statement's rows, from a cursor on the server where the driver has one."""
        with self._reading() as connection, self._cursor(connection, statement) as result:
            yield result

    @contextmanager
    def _reading(self) -> Iterator[sa.Connection]:
        with self.connect() as connection:
            self.vendor.prepare(connection.connection.driver_connection)
            try:
                yield connection
            finally:
                connection.invalidate()  # Hangs up, where a rollback would wait for the rows left.

    @contextmanager
    def _cursor(self, connection: sa.Connection, statement: sa.Executable) -> Iterator[Result]:
        described: list[Any] = []

        @sa.event.listens_for(connection, "after_cursor_execute")
        def describe(_connection: Any, cursor: Any, *_: Any) -> None:
            """SQLAlchemy closes the cursor of an empty result before it returns."""
            if cursor.description is None:
                raise LoadError(f"{self._input.name}: this statement gives no rows")
            described[:] = cursor, [each[0] for each in cursor.description], self.vendor.specs(cursor)

        result = connection.execute(statement, execution_options={"stream_results": True})
        cursor, names, specs = described
        try:
            yield Result(names, specs, result.fetchmany)
        finally:
            self.vendor.abandon(cursor)
            with suppress(sa.exc.SQLAlchemyError, self.dialect.loaded_dbapi.Error):
                result.close()
