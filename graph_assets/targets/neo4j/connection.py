"""A driver for a ServerUrl, and what its errors mean."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

import neo4j
from neo4j import exceptions

from graph_assets.targets.remote import Refused, Sender, ServerUrl, Temporary

logging.getLogger("neo4j").addHandler(logging.NullHandler())  # It logs what it then raises.

_ROW_FAULTS = {
    "Neo.ClientError.Schema.ConstraintValidationFailed",
    "Neo.ClientError.Statement.ArgumentError",
    "Neo.ClientError.Statement.SemanticError",  # A key that is NaN.
    "Neo.ClientError.Statement.TypeError",
}
_CUT_SHORT = (".Terminated", ".LockClientStopped", ".TransactionTimedOutClientConfiguration")
_BROKEN = (
    OSError,
    exceptions.ServiceUnavailable,
    exceptions.SessionExpired,
    exceptions.ConnectionAcquisitionTimeoutError,
)


class Connection:
    """Runs queries with retries. Making one connects and logs in, with no retry."""

    def __init__(self, server: ServerUrl) -> None:
        self.server = server
        self.sender = Sender(server, concurrency=1)
        self._database = server.options.get("database") or server.path or None
        self._driver = _driver(server)
        try:
            with self.faults(), self.session() as session:
                session.run("RETURN 1").consume()
        except Temporary as fault:
            self.close()
            raise server.error(str(fault)) from None
        except BaseException:
            self.close()
            raise

    def session(self, **settings: Any) -> neo4j.Session:
        # Shared bookmarks make each session of a cluster see the writes of those before it.
        bookmarks = self._driver.execute_query_bookmark_manager
        return self._driver.session(database=self._database, bookmark_manager=bookmarks, **settings)

    def quiet_session(self, **settings: Any) -> neo4j.Session:
        """For our own queries, which often name labels and properties that do not exist yet."""
        return self.session(notifications_min_severity="OFF", **settings)

    def rows(self, query: str | neo4j.Query, **parameters: Any) -> list[list[Any]]:
        """Run a query that is harmless to repeat, in a transaction of its own."""

        def attempt() -> list[list[Any]]:
            with self.faults(), self.quiet_session() as session:
                return session.run(query, parameters).values()

        return self.sender.call(attempt)

    def together(self, statements: Sequence[str]) -> None:
        """Run statements that are harmless to repeat, in one transaction."""

        def attempt() -> None:
            with self.transaction() as transaction:
                for statement in statements:
                    transaction.run(statement).consume()
                transaction.commit()

        if statements:
            self.sender.call(attempt)

    @contextmanager
    def transaction(self) -> Iterator[neo4j.Transaction]:
        """It is rolled back unless the caller commits it."""
        with self.faults(), self.quiet_session() as session, closing(session.begin_transaction()) as transaction:
            yield transaction

    @contextmanager
    def faults(self, *, of_rows: bool = False) -> Iterator[None]:
        """Turn the driver's errors into Temporary or LoadError, or with `of_rows` into Refused."""
        try:
            yield
        except exceptions.AuthError:
            raise self.server.error("the login was refused; check the user and the password") from None
        except exceptions.Neo4jError as error:
            code, message = error.code or "", error.message or str(error)
            if error.is_retryable() or code.endswith(_CUT_SHORT):
                raise Temporary(message, overloaded="Memory" in code or "NoThreads" in code) from None
            if of_rows and (code in _ROW_FAULTS or "too large to index" in message):
                raise Refused(message) from None
            raise self.server.error(f"{message} ({code})") from None
        except _BROKEN as error:
            raise Temporary(f"the connection failed: {_root_cause(error)}") from None
        except exceptions.DriverError as error:
            raise self.server.error(str(error)) from None

    def close(self) -> None:
        self._driver.close()


def _driver(server: ServerUrl) -> neo4j.Driver:
    scheme = server.scheme
    patience = server.number("connection_timeout", 10.0, least=0.001)
    settings: dict[str, Any] = {}
    if "ca_file" in server.options:
        scheme = scheme.partition("+")[0]  # The driver takes either "+s" or settings of its own.
        settings["ssl_context"] = server.tls()
    return neo4j.GraphDatabase.driver(
        f"{scheme}://{server.host}:{server.port}",
        auth=_login(server),
        connection_timeout=patience,
        connection_acquisition_timeout=patience,  # Also bounds the handshake with a port that speaks no Bolt.
        max_transaction_retry_time=server.number("max_transaction_retry_time", 30.0),
        telemetry_disabled=True,
        **settings,
    )


def _login(server: ServerUrl) -> neo4j.Auth | None:
    if token := server.options.get("bearer_token"):
        return neo4j.bearer_auth(token)
    if ticket := server.options.get("kerberos_ticket"):
        return neo4j.kerberos_auth(ticket)
    if server.user or server.password:
        return neo4j.basic_auth(server.user or "neo4j", server.password)
    return None


def _root_cause(error: BaseException) -> str:
    """The driver's own message may only say that routing failed."""
    while True:
        cause = error.exceptions[0] if isinstance(error, BaseExceptionGroup) else error.__cause__
        if cause is None:
            return str(error).partition("\n")[0] or type(error).__name__
        error = cause
