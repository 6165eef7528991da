"""File systems, and a reader that notices when its file changes during the read."""

import io
import os
import stat
import time
import zipfile
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from graph_assets.errors import LoadError
from graph_assets.plan.inputs.files import Compression
from graph_assets.sources.files.diagnosis import not_readable_as
from graph_assets.sources.files.errors import Unreadable

_SAMPLE_BYTES = 4096


@dataclass(frozen=True)
class DirEntry:
    path: str
    is_folder: bool = False
    size: int = 0
    modified: int = 0  # Nanoseconds since the epoch.
    identity: str = ""  # Whatever else changes with the content, or when the file is replaced.

    @property
    def name(self) -> str:
        return self.path.rstrip("/").rpartition("/")[2]

    @property
    def version(self) -> str:
        return f"{self.size}:{self.modified}:{self.identity}"

    @property
    def stamp(self) -> str:
        """The version, where it can be trusted to show that a file is unchanged.

        It is "" for a file that was just written, if the clock has only whole seconds.
        """
        coarse = self.modified % 10**9 == 0 and time.time_ns() - self.modified < 2 * 10**9
        return "" if coarse else self.version


class FileSystem(ABC):
    """A file system. Paths are absolute and use slashes."""

    prefix = ""  # What precedes a path in names and messages. Free of secrets.
    errors: tuple[type[Exception], ...] = (OSError,)
    has_folders = True  # Without them nothing can be listed, and a path is never a pattern.
    has_empty_folders = True  # Otherwise a folder goes with its last file.

    @abstractmethod
    def entry(self, path: str) -> DirEntry | None: ...

    @abstractmethod
    def children(self, folder: str) -> list[DirEntry]: ...

    @abstractmethod
    def open(self, path: str) -> Any:
        """An object with `read`, `seek` and `close`."""

    def secret_in(self, path: str) -> str | None:
        """The name of a secret that a path holds, and would bring into logs."""
        return None

    def close(self) -> None:  # noqa: B027
        pass

    @contextmanager
    def explaining_errors(self, path: str) -> Iterator[None]:
        """Turn this file system's errors into a LoadError that names the path."""
        try:
            yield
        except FileNotFoundError as error:
            raise LoadError(f"{self.prefix}{path}: the file has vanished") from error
        except self.errors as error:
            cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
            raise LoadError(f"{self.prefix}{path}: it cannot be read: {cause}") from error


class LocalFileSystem(FileSystem):
    def entry(self, path: str) -> DirEntry | None:
        try:
            status = Path(path).stat()
        except (FileNotFoundError, NotADirectoryError):
            return None
        if not (stat.S_ISDIR(status.st_mode) or stat.S_ISREG(status.st_mode)):
            return None  # A pipe or a device can be read only once, and so cannot be resumed.
        return DirEntry(path, stat.S_ISDIR(status.st_mode), status.st_size, status.st_mtime_ns, str(status.st_ctime_ns))

    def children(self, folder: str) -> list[DirEntry]:
        return [entry for path in Path(folder).iterdir() if (entry := self.entry(path.as_posix()))]

    def open(self, path: str) -> IO[bytes]:
        return Path(path).open("rb")


@dataclass(frozen=True)
class File:
    """A file to load, or a member of a zip archive."""

    fs: FileSystem
    entry: DirEntry
    name: str  # Of its split.
    member: zipfile.ZipInfo | None = None
    order: str = ""  # As in its Split.
    window: str = ""

    @property
    def place(self) -> str:
        return self.fs.prefix + self.entry.path + (f"/{self.member.filename}" if self.member else "")

    @property
    def size(self) -> int:
        return self.member.file_size if self.member else self.entry.size

    def current(self) -> DirEntry:
        with self.fs.explaining_errors(self.entry.path):
            if entry := self.fs.entry(self.entry.path):
                return entry
            raise FileNotFoundError

    @contextmanager
    def opened(self) -> Iterator[tuple[IO[bytes], "GuardedReader"]]:
        """The content, and the reader under it, whose `check` notices a change."""
        with self.fs.explaining_errors(self.entry.path):
            stream = self.fs.open(self.entry.path)
        with closing(GuardedReader(self, stream)) as guard:
            content: Any = guard
            try:
                if not self.member:
                    yield content, guard
                    return
                with archive(content) as members, members.open(self.member.filename) as content:
                    yield content, guard
            except Unreadable:
                guard.check()  # A file that is being replaced looks damaged.
                raise


@contextmanager
def archive(raw: IO[bytes]) -> Iterator[zipfile.ZipFile]:
    start = raw.read(512)
    try:
        with zipfile.ZipFile(raw) as members:
            yield members
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError) as error:
        raise not_readable_as(Compression.ZIP, start, error) from error


class GuardedReader(io.RawIOBase):
    """Reads a file up to the size that it had when it was listed.

    What is appended meanwhile is left for the next run.
    """

    def __init__(self, file: File, stream: Any) -> None:
        self._file, self._stream, self._at = file, stream, 0
        self._first = self._last = (0, b"")  # Samples of what was read, with their offsets.
        self.grew = False

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._at

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        target = offset + (0, self._at, self._file.entry.size)[whence]
        if target < 0:
            raise OSError("seek before the start of the file")
        self._at = target
        return target

    def read(self, size: int | None = -1) -> bytes:
        left = max(self._file.entry.size - self._at, 0)
        size = left if size is None or size < 0 else min(size, left)
        with self._file.fs.explaining_errors(self._file.entry.path):
            self._stream.seek(min(self._at, self._file.entry.size))
            data = self._stream.read(size) if size else b""
        if len(data) < size:
            raise self._changed()
        if data:
            self._first = self._first if self._first[1] else (self._at, data[:_SAMPLE_BYTES])
            self._last = (self._at + max(size - _SAMPLE_BYTES, 0), data[-_SAMPLE_BYTES:])
        self._at += size
        return data

    def check(self) -> None:
        """Raise unless the file is as it was, or only longer."""
        before, now = self._file.entry, self._file.current()
        if (now.size, now.modified) == (before.size, before.modified):
            return
        with self._file.fs.explaining_errors(now.path), closing(self._file.fs.open(now.path)) as stream:
            for offset, sample in (self._first, self._last):
                if now.size <= before.size or (stream.seek(offset), stream.read(len(sample)))[1] != sample:
                    raise self._changed()
        self.grew = True

    def close(self) -> None:
        if not self.closed:
            super().close()
            with self._file.fs.explaining_errors(self._file.entry.path):
                self._stream.close()

    def _changed(self) -> LoadError:
        self._file.current()
        return LoadError(f"{self._file.place}: the file changed while it was read. Load again once it is complete")
