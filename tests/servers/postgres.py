"""PostgreSQL from Debian."""

import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

from tests.servers.base import HOST, Server
from tests.servers.install import debian, run

PASSWORD = "loopback-only"
# PostgreSQL refuses to run as root.
_UNPRIVILEGED = [] if os.geteuid() else ["setpriv", "--reuid=postgres", "--regid=postgres", "--clear-groups"]


class Postgres(Server):
    stop_signal = signal.SIGINT  # SIGTERM would wait for the clients.

    @classmethod
    def install(cls):
        debian("pg_createcluster", "postgresql")
        return max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda each: float(each.parts[-3])).parent

    @property
    def url(self):
        return f"postgresql+psycopg://postgres:{PASSWORD}@{HOST}:{self.port}/postgres"

    def prepare(self):
        # Not in `folder`, whose parents the unprivileged user may be unable to enter.
        self.home = Path(tempfile.mkdtemp(prefix="postgres-"))
        (self.home / "password").write_text(PASSWORD)
        if _UNPRIVILEGED:
            for each in (self.home, self.home / "password"):
                shutil.chown(each, "postgres")
        options = ["--username=postgres", "--pwfile=password", "--auth=scram-sha-256", "--encoding=UTF8", "--no-locale"]
        run(*_UNPRIVILEGED, self.install() / "initdb", *options, "--no-sync", "data", cwd=self.home)

    def command(self):
        settings = [f"--listen_addresses={HOST}", f"--port={self.port}", "--unix_socket_directories=", "--fsync=off"]
        settings.append("--wal_level=logical")  # For Debezium.
        return [*_UNPRIVILEGED, self.install() / "postgres", "-D", self.home / "data", *settings]

    def ready(self):
        probe = [self.install() / "pg_isready", "--quiet", f"--host={HOST}", f"--port={self.port}"]
        return subprocess.run(probe).returncode == 0

    def discard(self):
        self.stop()
        if self._prepared:
            shutil.rmtree(self.home, ignore_errors=True)

    def __exit__(self, *_):
        self.discard()


SERVER = Postgres
