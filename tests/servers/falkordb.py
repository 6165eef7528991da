"""FalkorDB, from its makers' PyPI package."""

import sys

import redis

from tests.servers.base import HOST, PASSWORD, Server
from tests.servers.install import cached, run

_PACKAGE = "falkordb-bin==1.4.1"


class FalkorDB(Server):
    durable = True  # Every write is logged, so that the data outlives `kill`.

    @classmethod
    def install(cls):
        def build(folder):
            run(sys.executable, "-m", "uv", "pip", "install", "--python", sys.executable, "--target", folder, _PACKAGE)

        return cached("falkordb", _PACKAGE, build) / "falkordb_bin/bin"

    @property
    def url(self):
        return f"falkordb://:{PASSWORD}@{HOST}:{self.port}/tests"

    def command(self):
        programs = self.install()
        log = ["--appendonly", "yes", "--appendfsync", "always"] if self.durable else []
        settings = ["--bind", HOST, "--port", self.port, "--requirepass", PASSWORD, "--save", "", *log]
        return [programs / "redis-server", *settings, "--loadmodule", programs / "falkordb.so"]

    def ready(self):
        try:
            with redis.Redis(HOST, self.port, password=PASSWORD, retry=None) as client:
                return super().ready() and client.ping()
        except redis.ConnectionError:
            return False


SERVER = FalkorDB
