"""An eZooDB server, through the Thrift services that the vendor's SDK ships."""

from graph_assets.targets.remote import Store, StoreTarget


class EzooTarget(StoreTarget):
    schemes = ("ezoodb", "ezoodb+tls")
    default_port = 9090
    several_hosts = True
    options = ("ca_file", "certificate", "key", "server_name", "resend")

    def connect(self) -> Store:
        from graph_assets.targets.ezoo.store import EzooStore

        return EzooStore(self.server)
