"""Files on a web server. One that cannot be read by ranges is first downloaded whole, to a temporary file."""

import hashlib
import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from email.utils import parsedate_to_datetime
from typing import IO

from graph_assets import web
from graph_assets.redaction import secret_options
from graph_assets.sources.files.filesystems import DirEntry, FileSystem
from graph_assets.sources.files.remote.base import TIMEOUT_SECONDS, RemoteFileSystem

_RANGE = re.compile(r"bytes (\d+)-\d+/(\d+)")


class Https(RemoteFileSystem):
    """It keeps each file's size and version from the first request, and fails if they change."""

    errors = (OSError, *web.ERRORS)
    transient = (ConnectionError, *web.TRANSIENT)
    has_folders = has_empty_folders = False
    scheme = "https"
    SETTINGS = ("username", "password", "token", "query")

    def __init__(self, host: str, settings: Mapping[str, str]) -> None:
        self.prefix = f"{self.scheme}://{host}"
        self._settings, self._client = settings, web.Client(TIMEOUT_SECONDS)
        self._entries: dict[str, DirEntry] = {}
        self._downloads: dict[str, IO[bytes]] = {}

    @classmethod
    def create(cls, host: str, settings: Mapping[str, str]) -> FileSystem:
        if "?" in host:
            raise ValueError("put a slash before the question mark")
        return cls(host, settings)

    def secret_in(self, path: str) -> str | None:
        return next((name for name, _ in secret_options(path)), None)

    @property
    def _login(self) -> str | None:
        setting = self._settings.get
        if user := setting("username"):
            return web.basic_login(user, setting("password", ""))
        return f"Bearer {setting('token')}" if setting("token") else None

    def _entry(self, path: str) -> DirEntry:
        if path not in self._entries:
            with self._get(path, 0, 1) as response:  # Not HEAD, which a signed URL does not allow.
                entry = _described(path, response)
            self._entries[path] = entry or self._download(path)
        return self._entries[path]

    def _children(self, folder: str) -> list[DirEntry]:
        return []

    def _range(self, path: str, offset: int, size: int) -> bytes:
        entry = self._entry(path)
        if download := self._downloads.get(path):
            download.seek(offset)
            return download.read(size)
        if offset >= entry.size:
            return b""
        with self._get(path, offset, size) as response:
            if _described(path, response, offset) != entry:
                raise OSError("the file changed while it was read. Load again once it is complete")
            return response.read()

    def _download(self, path: str) -> DirEntry:
        download, digest = tempfile.TemporaryFile(), hashlib.sha256()  # noqa: SIM115
        with self._get(path) as response:
            for piece in response.stream(decode_content=False):
                download.write(piece)
                digest.update(piece)
        self._downloads[path] = download
        return DirEntry(path, size=download.tell(), identity=digest.hexdigest())

    @contextmanager
    def _get(self, path: str, offset: int = 0, size: int | None = None) -> Iterator[web.Response]:
        query = self._settings.get("query", "").removeprefix("?")
        url = self.prefix + path + (query and ("&" if "?" in path else "?") + query)
        headers = {"Accept-Encoding": "identity"}  # Ranges count the bytes as they are stored.
        headers |= {"Range": f"bytes={offset}-{offset + size - 1}"} if size else {}
        with self._client.stream(url, headers, self._login) as response:
            status, answer = response.status, f"the server answers {response.status} {response.reason}"
            if status in (404, 410):
                raise FileNotFoundError(path)
            if status in (408, 429) or status >= 500:
                raise ConnectionError(answer)
            if status not in ((200, 206, 416) if size else (200,)):  # An empty file has no range, and gives 416.
                raise OSError(answer)
            yield response

    def disconnect(self) -> None:
        self._client.close()

    def close(self) -> None:
        self.disconnect()
        self._entries.clear()
        while self._downloads:
            self._downloads.popitem()[1].close()


class Http(Https):
    scheme = "http"


def _described(path: str, response: web.Response, offset: int = 0) -> DirEntry | None:
    """None unless the answer is the range that was asked for, and tells the file's size and version."""
    found = _RANGE.fullmatch(response.headers.get("Content-Range", ""))
    tag, modified = response.headers.get("ETag", ""), 0
    with suppress(ValueError):
        modified = int(parsedate_to_datetime(response.headers.get("Last-Modified", "")).timestamp()) * 10**9
    if response.status != 206 or not found or int(found[1]) != offset or not (tag or modified):
        return None
    return DirEntry(path, size=int(found[2]), modified=modified, identity=tag)
