"""Targets store graphs. Each is imported on use, for most need a driver."""

import pkgutil
import re
from dataclasses import replace

from graph_assets.environment import expand
from graph_assets.errors import ConfigError, Problem, did_you_mean
from graph_assets.plan.plan import Address
from graph_assets.targets.base import Target

# By the URL's scheme, up to any "+". A plain path has none.
_TARGETS = {
    "": "embedded:EmbeddedTarget",
    "ezoodb": "ezoo:EzooTarget",
    "falkordb": "falkordb:FalkorDBTarget",
    "gremlin": "gremlin:GremlinTarget",
    "hugegraph": "hugegraph:HugeGraphTarget",
    "neo4j": "neo4j:Neo4jTarget",
    "bolt": "neo4j:Neo4jTarget",
    "ultipa": "ultipa:UltipaTarget",
}
_URL_START = re.compile(r"\s*([A-Za-z][\w.-]*)(?:\+[\w+.-]*)?://")
# What a URL has and a folder's name has not: a login, a scheme, a port or options. "C:" is a drive.
_URL_PARTS = re.compile(
    rf":.*@|(?:^|[/\\])(?:{'|'.join(filter(None, _TARGETS))})(?:\+\w+)?(?::|//)|:/|:\d+(?:/|$)|[?&][\w-]+=",
    re.IGNORECASE | re.DOTALL,
)
_DRIVE = re.compile(r"^[A-Za-z]:(?=[/\\])")


def target_at(address: Address | str) -> Target:
    """The target for a URL or a path, with `${VAR}` filled in. Nothing connects until it is opened."""
    address = Address(address) if isinstance(address, str) else address
    address = replace(address, url=expand(address.url), options={k: expand(v) for k, v in address.options.items()})
    url = _URL_START.match(address.url)
    if not url and _URL_PARTS.search(_DRIVE.sub("", address.url)):
        # It is not quoted, for it may hold a password.
        fix = "Write a server as scheme://user:password@host:port, and an embedded graph as a plain path."
        raise ConfigError(Problem("target", "it looks like a mistyped URL", fix))
    family = url[1].lower() if url else ""
    if family not in _TARGETS:
        fix = did_you_mean(family, filter(None, _TARGETS))
        raise ConfigError(Problem("target", f"{family!r} is no known kind of graph", fix))
    return pkgutil.resolve_name(f"{__name__}.{_TARGETS[family]}")(address)
