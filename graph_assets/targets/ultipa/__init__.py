"""An Ultipa 4.5 server, through the gRPC services that the vendor's SDK ships."""

import re

from graph_assets.errors import ConfigError, Problem, import_driver
from graph_assets.plan.plan import Address
from graph_assets.targets.remote import Store, StoreTarget


class UltipaTarget(StoreTarget):
    schemes = ("ultipa", "ultipa+tls")
    default_port = 60061
    several_hosts = True
    options = ("ca_file", "create", "packet_bytes")

    def __init__(self, address: Address) -> None:
        super().__init__(address)
        self.graphset = self.server.path or "default"
        if not re.fullmatch(r"[A-Za-z]\w{1,63}", self.graphset, re.ASCII):
            fix = "It has 2 to 64 letters, digits or underscores, and starts with a letter."
            raise ConfigError(Problem("target", f"{self.graphset!r} is no name of a graphset", fix))
        if self.server.options.get("create", "true") not in ("true", "false"):
            raise ConfigError(Problem("target", "the option 'create' must be true or false"))

    def connect(self) -> Store:
        import_driver("ultipa", "ultipa")
        from graph_assets.targets.ultipa.store import UltipaStore

        return UltipaStore(self.server, self.graphset)
