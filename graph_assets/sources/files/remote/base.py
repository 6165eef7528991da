"""What remote file systems share: reading by byte ranges, so that a failed request can simply be retried."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, TypeVar

import tenacity

from graph_assets.sources.files.filesystems import DirEntry, FileSystem

TIMEOUT_SECONDS = 60
_ATTEMPTS = 5
_FIRST_READ, _LARGEST_READ = 1 << 17, 1 << 24

_Answer = TypeVar("_Answer")


class RemoteFileSystem(FileSystem):
    transient: tuple[type[Exception], ...] = (ConnectionError, TimeoutError)

    @abstractmethod
    def _entry(self, path: str) -> DirEntry:
        """Raises FileNotFoundError."""

    @abstractmethod
    def _children(self, folder: str) -> list[DirEntry]: ...

    @abstractmethod
    def _range(self, path: str, offset: int, size: int) -> bytes:
        """These bytes of a file, or as many of them as it has."""

    def entry(self, path: str) -> DirEntry | None:
        try:
            return self._with_retries(self._entry, path)
        except FileNotFoundError:
            return None

    def children(self, folder: str) -> list[DirEntry]:
        return self._with_retries(self._children, folder)

    def open(self, path: str) -> "_ReadAhead":
        return _ReadAhead(lambda offset, size: self._with_retries(self._range, path, offset, size))

    def disconnect(self) -> None:
        """So that the next request connects anew."""
        self.close()

    def _with_retries(self, request: Callable[..., _Answer], *arguments: Any) -> _Answer:
        return tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(self.transient),
            stop=tenacity.stop_after_attempt(_ATTEMPTS) | tenacity.stop_after_delay(2 * TIMEOUT_SECONDS),
            wait=tenacity.wait_exponential(0.2),
            before_sleep=lambda _: self.disconnect(),
            reraise=True,
        )(request, *arguments)


class _ReadAhead:
    """Asks for larger ranges the longer the reading stays sequential."""

    def __init__(self, fetch: Callable[[int, int], bytes]) -> None:
        self._fetch = fetch
        self._at = self._start = 0
        self._held = b""

    def seek(self, offset: int) -> None:
        self._at = offset

    def read(self, size: int) -> bytes:
        within = self._at - self._start
        sequential = 0 <= within <= len(self._held)
        data = self._held[within : within + size] if sequential else b""
        if missing := size - len(data):
            ahead = min(4 * len(self._held) * sequential, _LARGEST_READ)
            self._start = self._at + len(data)
            self._held = self._fetch(self._start, max(missing, ahead, _FIRST_READ))
            data += self._held[:missing]
        self._at += len(data)
        return data

    def close(self) -> None:
        self._held = b""
