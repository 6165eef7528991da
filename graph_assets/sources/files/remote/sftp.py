"""SFTP, through asyncssh. A path that starts with /~/ lies in the user's home folder."""

import asyncio
import posixpath
import stat
import threading
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

from graph_assets.errors import LoadError, import_driver
from graph_assets.sources.files.filesystems import DirEntry
from graph_assets.sources.files.remote.base import TIMEOUT_SECONDS, RemoteFileSystem

SETTINGS = ("username", "password", "key", "known_hosts")

_Answer = TypeVar("_Answer")


class SftpFileSystem(RemoteFileSystem):
    def __init__(self, host: str, settings: Mapping[str, str]) -> None:
        self._asyncssh = import_driver("asyncssh", "sftp")
        self.prefix = f"sftp://{host}"
        self.errors = (OSError, self._asyncssh.Error)
        address = urlsplit(self.prefix)
        self._host, self._port, self._settings = address.hostname or "", address.port or 22, settings
        self._lock = threading.RLock()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._ssh: Any = None
        self._sftp: Any = None

    def close(self) -> None:
        with self._lock:
            if self._loop:
                asyncio.run_coroutine_threadsafe(self._hang_up(), self._loop).result()
                self._loop.call_soon_threadsafe(self._loop.stop)
            self._loop = self._ssh = self._sftp = None

    def _entry(self, path: str) -> DirEntry:
        return _described(path, self._request(lambda: self._sftp.stat(_relative(path))))

    def _children(self, folder: str) -> list[DirEntry]:
        names = self._request(lambda: self._sftp.readdir(_relative(folder)), seconds=10 * TIMEOUT_SECONDS)
        found = {
            posixpath.join(folder, each.filename): each.attrs for each in names if each.filename not in (".", "..")
        }
        entries = (
            self.entry(at) if stat.S_ISLNK(each.permissions or 0) else _described(at, each)
            for at, each in found.items()
        )
        return [entry for entry in entries if entry]

    def _range(self, path: str, offset: int, size: int) -> bytes:
        async def read() -> bytes:
            async with self._sftp.open(_relative(path), "rb") as file:
                left = min(size, (await file.stat()).size - offset)
                data = await file.read(left, offset) if left > 0 else b""  # It keeps many requests in flight.
            if len(data) < left:
                raise ConnectionError("the transfer broke off")
            return data

        return self._request(read, seconds=TIMEOUT_SECONDS * (1 + size // 2**20))

    def _request(self, request: Callable[[], Awaitable[_Answer]], seconds: int = TIMEOUT_SECONDS) -> _Answer:
        """The driver runs in a thread of its own, where it also answers the server between our requests."""
        ssh = self._asyncssh

        async def answer() -> _Answer:
            async with asyncio.timeout(seconds):
                if self._sftp is None:
                    self._ssh = await self._connect()
                    self._sftp = await self._ssh.start_sftp_client(path_errors="surrogateescape")
                return await request()

        with self._lock:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                threading.Thread(target=_serve, args=(self._loop,), name="sftp", daemon=True).start()
            try:
                return asyncio.run_coroutine_threadsafe(answer(), self._loop).result()
            except (ssh.SFTPNoSuchFile, ssh.SFTPNoSuchPath) as error:
                raise FileNotFoundError(error.reason) from error
            except (ssh.DisconnectError, ssh.SFTPConnectionLost, ssh.SFTPNoConnection) as error:
                raise ConnectionError(error.reason) from error
            except TimeoutError:
                raise TimeoutError("the server gave no answer in time") from None

    async def _hang_up(self) -> None:
        for task in asyncio.all_tasks() - {asyncio.current_task()}:
            task.cancel()
        if self._ssh:
            self._ssh.abort()
            await self._ssh.wait_closed()

    async def _connect(self) -> Any:
        from graph_assets.sources.files.remote.known_hosts import KnownHosts

        ssh, known = self._asyncssh, KnownHosts(self._file("known_hosts"), self._host, self._port)
        options = {"config": None, "keepalive_interval": TIMEOUT_SECONDS / 4, **known.options(), **self._login()}
        try:
            return await ssh.connect(self._host, self._port, **options)
        except (ssh.HostKeyNotVerifiable, ssh.KeyExchangeFailed) as error:
            if "revoked" in error.reason:
                cause = f"the server's key is revoked in {known.name}"
            elif isinstance(error, ssh.KeyExchangeFailed) and "host key" not in error.reason:
                cause = f"the server was refused: {error.reason}"
            elif known.lists_server():
                cause = f"the server's key is not the one in {known.name} ({error.reason})"
            else:
                cause = f"the server's key is not found in {known.name}"
            raise LoadError(f"{self.prefix}: {cause}") from error
        except ssh.PermissionDenied as error:
            raise LoadError(f"{self.prefix}: the login was refused: {error.reason}") from error
        except (ssh.KeyImportError, ssh.KeyEncryptionError) as error:
            raise LoadError(f"{self.prefix}: the private key cannot be read: {error}") from error
        except OSError as error:
            raise ConnectionError(f"the server cannot be reached: {error}") from error

    def _login(self) -> dict[str, Any]:
        """With neither key nor password, the driver tries the agent and the keys in ~/.ssh."""
        key, password = self._file("key"), self._settings.get("password") or None
        login = {"username": self._settings.get("username") or (), "password": password, "gss_host": None}
        if key or password:
            return login | {"client_keys": key and [str(key)], "passphrase": password, "agent_path": None}
        return login

    def _file(self, setting: str) -> Path | None:
        if not (given := self._settings.get(setting)):
            return None
        if not (path := Path(given).expanduser()).is_file():
            raise LoadError(f"{self.prefix}: {setting} names {given}, which does not exist")
        return path


def _serve(loop: asyncio.AbstractEventLoop) -> None:
    loop.run_forever()
    loop.close()


def _relative(path: str) -> str:
    return "." + path[2:] if path == "/~" or path.startswith("/~/") else path


def _described(path: str, status: Any) -> DirEntry:
    return DirEntry(path, stat.S_ISDIR(status.permissions or 0), status.size or 0, int(status.mtime or 0) * 10**9)


create = SftpFileSystem
