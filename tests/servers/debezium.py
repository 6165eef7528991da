"""Debezium's PostgreSQL connector in a Kafka Connect worker. Only slow tests use it, so it is no SERVER."""

import httpx

from tests.servers.base import HOST, Server
from tests.servers.install import java, maven
from tests.servers.postgres import PASSWORD

_VERSION = "3.7.1.Final"
_JSON = "org.apache.kafka.connect.json.JsonConverter"


class Debezium(Server):
    """It sends the changes of each table to the topic shop.public.TABLE, which must exist."""

    def __init__(self, folder, postgres, kafka):
        super().__init__(folder)
        self._postgres, self._kafka = postgres, kafka

    @classmethod
    def install(cls):
        parts = (f"io.debezium:debezium-{each}:{_VERSION}" for each in ("embedded", "connector-postgres"))
        return maven(*parts, "org.slf4j:slf4j-simple:1.7.36")

    @property
    def url(self):
        return f"http://{HOST}:{self.port}"

    def prepare(self):
        worker = {
            "bootstrap.servers": self._kafka.url,
            "listeners": self.url,
            "key.converter": _JSON,
            "value.converter": _JSON,
            "offset.storage.file.filename": "offsets",
            "plugin.discovery": "service_load",
        }
        connector = {
            "name": "shop",
            "connector.class": "io.debezium.connector.postgresql.PostgresConnector",
            "plugin.name": "pgoutput",
            "database.hostname": HOST,
            "database.port": self._postgres.port,
            "database.user": "postgres",
            "database.password": PASSWORD,
            "database.dbname": "postgres",
            "topic.prefix": "shop",
            "skipped.operations": "none",
        }
        for name, settings in (("worker", worker), ("connector", connector)):
            (self.folder / f"{name}.properties").write_text("".join(f"{k}={v}\n" for k, v in settings.items()))

    def command(self):
        worker = "org.apache.kafka.connect.cli.ConnectStandalone"
        return [*java(self.install()), worker, "worker.properties", "connector.properties"]

    def ready(self):
        try:
            status = httpx.get(f"{self.url}/connectors/shop/status", trust_env=False).json()
        except (httpx.HTTPError, ValueError):
            return False
        return [each["state"] for each in status.get("tasks", ())] == ["RUNNING"]

    def discard(self):
        self.kill()
