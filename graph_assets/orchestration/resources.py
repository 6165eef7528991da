"""Dagster resources that say which graph to load into, one for each kind of graph."""

import re
from typing import TYPE_CHECKING
from urllib.parse import quote

import dagster as dg
from pydantic import Field

from graph_assets.errors import ConfigError, Problem
from graph_assets.plan.plan import Address
from graph_assets.redaction import is_secret, secret_options

if TYPE_CHECKING:
    from graph_assets.targets.base import Target

_PASSWORD_IN_URL = re.compile(r"^(?:[\w+.-]+:/+)?[^:]*:(?!//)(.+)@")
_VARIABLE = re.compile(r"\$\{\w+\}")


class BaseGraphResource(dg.ConfigurableResource):
    def address(self) -> Address | None:
        raise NotImplementedError

    def target(self) -> "Target":
        """For your own assets that read the graph: `with graph.target().open(create=False) as opened`."""
        from graph_assets.pipeline.pipeline import default_address
        from graph_assets.targets import target_at

        return target_at(self.address() or default_address())

    def get_resource_definition(self) -> dg.ResourceDefinition:  # type: ignore[override]
        # Dagster copies a field's literal value into the snapshot that its UI shows to everyone.
        values = {**vars(self), **getattr(self, "options", {})}
        if literal := [name for name, value in values.items() if _is_literal_secret(name, value)]:
            fix = 'Give dagster.EnvVar("NAME"), or write ${NAME} in the text.'
            problem = "a secret written here would be shown in Dagster's UI"
            raise ConfigError(*(Problem(f"{type(self).__name__}.{name}", problem, fix) for name in literal))
        return super().get_resource_definition()


def _is_literal_secret(name: str, value: object) -> bool:
    if not isinstance(value, str) or isinstance(value, dg.EnvVar):
        return False
    in_url = [*_PASSWORD_IN_URL.findall(value), *(secret for _, secret in secret_options(value))]
    secrets = [value] if is_secret(name) else in_url
    return any(secret and not _VARIABLE.fullmatch(secret) for secret in secrets)


class GraphResource(BaseGraphResource):
    """Any graph, by its URL or path. Without one, each pipeline loads where the command line would."""

    url: str | None = None
    options: dict[str, str] = Field(default_factory=dict, description="Like the URL's query.")

    def address(self) -> Address | None:
        return Address(self.url, self.options) if self.url else None


class EmbeddedGraphResource(BaseGraphResource):
    """An embedded graph, which needs no server."""

    path: str

    def address(self) -> Address:
        return Address(self.path)


class _Server(BaseGraphResource):
    host: str
    port: int | None = Field(None, description="By default, the server's usual one.")
    tls: bool = False
    username: str | None = None
    password: str | None = Field(None, repr=False)
    options: dict[str, str] = Field(default_factory=dict, description="Like the query of the graph's URL.")

    def _address(self, scheme: str, name: str | None) -> Address:
        host = f"[{self.host}]" if ":" in self.host and not self.host.startswith("[") else self.host
        port = f":{self.port}" if self.port else ""
        login = {key: value for key, value in (("username", self.username), ("password", self.password)) if value}
        return Address(f"{scheme}://{host}{port}/{quote(name or '')}".rstrip("/"), {**self.options, **login})


class HugeGraphResource(_Server):
    """A graph on a HugeGraph server."""

    graph: str = "hugegraph"

    def address(self) -> Address:
        return self._address("hugegraph+https" if self.tls else "hugegraph", self.graph)


class Neo4jResource(_Server):
    """A Neo4j database."""

    database: str | None = None

    def address(self) -> Address:
        return self._address("neo4j+s" if self.tls else "neo4j", self.database)


class FalkorDBResource(_Server):
    """A graph on a FalkorDB server."""

    graph: str

    def address(self) -> Address:
        return self._address("falkordb+tls" if self.tls else "falkordb", self.graph)


class GremlinResource(_Server):
    """A graph behind a Gremlin server."""

    path: str | None = None

    def address(self) -> Address:
        return self._address("gremlin+wss" if self.tls else "gremlin", self.path)


class UltipaResource(_Server):
    """A graphset on an Ultipa server."""

    graph: str

    def address(self) -> Address:
        return self._address("ultipa+tls" if self.tls else "ultipa", self.graph)


class EzooResource(_Server):
    """An eZoo database."""

    database: str

    def address(self) -> Address:
        return self._address("ezoodb+tls" if self.tls else "ezoodb", self.database)
