"""MariaDB from Debian, which speaks MySQL's protocol."""

import getpass

from tests.servers.base import HOST, Server
from tests.servers.install import certificate, debian, run

PASSWORD = "loopback-only"


class MariaDb(Server):
    """With `secure`, it offers TLS."""

    def __init__(self, folder, *, secure=False):
        super().__init__(folder)
        self.secure = secure

    @classmethod
    def install(cls):
        return debian("/usr/sbin/mariadbd", "mariadb-server")

    @property
    def url(self):
        return f"mysql+pymysql://loader:{PASSWORD}@{HOST}:{self.port}/shop"

    @property
    def _options(self):
        data = self.folder.absolute() / "data"
        return ["--no-defaults", f"--datadir={data}", f"--user={getpass.getuser()}", "--innodb-log-file-size=16M"]

    def prepare(self):
        run("mariadb-install-db", *self._options, "--skip-test-db", "--skip-name-resolve")
        (self.folder / "init.sql").write_text(
            "CREATE DATABASE IF NOT EXISTS shop CHARACTER SET utf8mb4;\n"
            f"GRANT ALL ON *.* TO loader@'{HOST}' IDENTIFIED BY '{PASSWORD}';\n"
        )

    def command(self):
        network = [f"--bind-address={HOST}", f"--port={self.port}", "--socket=socket", "--skip-name-resolve"]
        if self.secure:
            network += [f"--ssl-cert={certificate() / 'public.crt'}", f"--ssl-key={certificate() / 'private.key'}"]
        return [self.install(), *self._options, *network, f"--init-file={self.folder.absolute() / 'init.sql'}"]

    def discard(self):
        self.kill()


SERVER = MariaDb
