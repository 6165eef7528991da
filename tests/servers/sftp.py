"""OpenSSH, serving SFTP to the current user, who logs in with a key made for the occasion."""

import getpass
import os
from pathlib import Path

from tests.servers.base import HOST, Server
from tests.servers.install import debian, run


class Sftp(Server):
    @classmethod
    def install(cls):
        return debian("/usr/sbin/sshd", "openssh-server")

    @property
    def url(self):
        return f"sftp://{HOST}:{self.port}"

    @property
    def connection(self):
        return {"username": getpass.getuser(), "key": str(self.folder / "user_key")}

    def prepare(self):
        for key in ("host_key", "user_key", "authority"):
            run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.folder / key)
        run("ssh-keygen", "-q", "-s", "authority", "-I", "test", "-h", "-n", HOST, "host_key.pub", cwd=self.folder)
        (self.folder / "home").mkdir()
        if not os.geteuid():
            Path("/run/sshd").mkdir(exist_ok=True)  # sshd insists on it when run as root.
        settings = {
            "ListenAddress": f"{HOST}:{self.port}",
            "HostKey": self.folder / "host_key",
            "HostCertificate": self.folder / "host_key-cert.pub",
            "AuthorizedKeysFile": self.folder / "user_key.pub",
            "PidFile": "none",
            "StrictModes": "no",
            "AuthenticationMethods": "publickey",
            "DisableForwarding": "yes",
            "Subsystem": "sftp internal-sftp",
            "ForceCommand": f"internal-sftp -R -d {self.folder / 'home'}",
        }
        (self.folder / "sshd_config").write_text("".join(f"{name} {value}\n" for name, value in settings.items()))

    def command(self):
        return [self.install(), "-D", "-e", "-f", self.folder / "sshd_config"]

    def put(self, path, content):
        """Store a file, and return its URL."""
        file = self.folder / "home" / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
        return f"{self.url}/~/{path}"


SERVER = Sftp
