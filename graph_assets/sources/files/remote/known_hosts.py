"""Which key an SSH server must show. asyncssh reads OpenSSH's format: wildcards, hashes, authorities, revoked keys."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import asyncssh

from graph_assets.environment import home

SSH_PORT = 22


class KnownHosts(asyncssh.SSHClient):
    """With a `given` file, trusts only the keys there. Otherwise remembers a new server, as ssh's accept-new does."""

    def __init__(self, given: Path | None, host: str, port: int) -> None:
        self._ours = None if given else home() / "known_hosts"
        files = [given] if given else [Path("~/.ssh/known_hosts").expanduser(), home() / "known_hosts"]
        self.name = " or ".join(map(str, files))
        self._entries = asyncssh.SSHKnownHosts()
        for file in filter(Path.exists, files):
            for line in file.read_text("utf-8-sig", errors="replace").splitlines():
                with suppress(ValueError):  # ssh too passes over a line that it cannot read.
                    self._entries.load(line)
        self._host, self._port = host, None if port == SSH_PORT else port

    def options(self) -> dict[str, Any]:
        """For asyncssh.connect."""
        options = {"known_hosts": self._entries, "client_factory": lambda: self}
        # A new server is remembered by its plain key, so it must not offer a certificate.
        return options if self.lists_server() else options | {"server_host_key_algs": "-*-cert-*"}

    def lists_server(self, address: str = "") -> bool:
        keys, authorities, *_ = self._entries.match(self._host, address, self._port)
        return bool(keys or authorities)

    def validate_host_public_key(self, host: str, addr: str, port: int, key: asyncssh.SSHKey) -> bool:
        """asyncssh asks this before the login, of a key that is neither trusted nor revoked."""
        if self._ours is None or self.lists_server(addr):
            return False
        name = f"[{self._host}]:{self._port}" if self._port else self._host
        self._ours.parent.mkdir(parents=True, exist_ok=True)
        with self._ours.open("a") as file:
            file.write(f"\n{name} {key.export_public_key().decode()}")  # An editor may have left the last line open.
        return True
