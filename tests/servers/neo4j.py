"""Neo4j Community, over Bolt only. Its one port takes TLS too."""

import shutil

import neo4j

from tests.servers.base import HOST, PASSWORD, Server
from tests.servers.install import certificate, java, maven

_OPENS = [f"--add-opens=java.base/{each}=ALL-UNNAMED" for each in ("java.nio", "java.io", "sun.nio.ch")]


class Neo4j(Server):
    _has_password = False

    @classmethod
    def install(cls):
        return maven("org.neo4j:neo4j:5.26.12")

    @classmethod
    def admin(cls):
        """The command `neo4j-admin`. It needs NEO4J_HOME and NEO4J_CONF."""
        return [*java(cls.install()), "org.neo4j.cli.AdminTool"]

    @property
    def url(self):
        return f"neo4j://neo4j:{PASSWORD}@{HOST}:{self.port}"

    def prepare(self):
        settings = {
            "server.bolt.enabled": "true",
            "server.bolt.listen_address": f"{HOST}:{self.port}",
            "server.bolt.advertised_address": f"{HOST}:{self.port}",
            "server.bolt.tls_level": "OPTIONAL",
            "dbms.ssl.policy.bolt.enabled": "true",
            "dbms.ssl.policy.bolt.base_directory": shutil.copytree(certificate(), self.folder / "tls"),
            "dbms.ssl.policy.bolt.client_auth": "NONE",
            "server.http.enabled": "false",
            "server.memory.pagecache.size": "1g",
            "dbms.usage_report.enabled": "false",
            "server.bolt.telemetry.enabled": "false",
            "dbms.security.auth_enabled": "true",
            "dbms.security.auth_max_failed_attempts": "0",  # A test of a wrong password must not lock others out.
            "db.tx_log.preallocate": "false",
        }
        (self.folder / "conf").mkdir()
        (self.folder / "conf/neo4j.conf").write_text("".join(f"{key}={value}\n" for key, value in settings.items()))

    def command(self):
        main = "org.neo4j.server.CommunityEntryPoint"
        return [*java(self.install(), heap="1g"), *_OPENS, main, f"--home-dir={self.folder}", "--config-dir=conf"]

    def ready(self):
        if not super().ready():
            return False
        try:
            if not self._has_password:
                self._run("neo4j", "system", "ALTER CURRENT USER SET PASSWORD FROM 'neo4j' TO $new", new=PASSWORD)
                self._has_password = True
            self._run(PASSWORD, "neo4j", "RETURN 1")
        except (neo4j.exceptions.ServiceUnavailable, neo4j.exceptions.TransientError):
            return False
        return True

    def _run(self, password, database, query, **parameters):
        driver = neo4j.GraphDatabase.driver(f"bolt://{HOST}:{self.port}", auth=("neo4j", password))
        with driver, driver.session(database=database) as session:
            session.run(query, parameters).consume()

    def discard(self):
        self.kill()


SERVER = Neo4j
