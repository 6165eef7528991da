"""HugeGraph over REST: hugegraph[+https]://host:port/[space/]graph"""

from dataclasses import replace

from graph_assets.errors import ConfigError, Problem
from graph_assets.plan.plan import Address
from graph_assets.targets.hugegraph.client import DEFAULT_SPACE, Client
from graph_assets.targets.hugegraph.store import HugeGraphStore
from graph_assets.targets.remote import StoreTarget


class HugeGraphTarget(StoreTarget):
    schemes = ("hugegraph", "hugegraph+http", "hugegraph+https")
    default_port = 8080
    options = (
        *("graphspace", "token", "trust_store", "trust_store_password", "verify_host", "time_zone", "clear_timeout"),
        *("create_graph", "backend", "serializer", "scheduler_type"),
    )

    def __init__(self, address: Address) -> None:
        super().__init__(replace(address, url=address.url.replace(":///", "://localhost/", 1)))
        space, _, graph = self.server.path.rpartition("/")
        space, graph = self.server.options.get("graphspace") or space, graph or "hugegraph"
        if "/" in space or {space, graph} & {".", ".."}:
            raise ConfigError(Problem("target", "the URL's path must be /graph or /graphspace/graph"))
        # One spelling for each graph, because its name decides where its progress is kept.
        self.server = replace(self.server, path=graph if space in ("", DEFAULT_SPACE) else f"{space}/{graph}")

    def connect(self) -> HugeGraphStore:
        return HugeGraphStore(Client(self.server))
