"""Which file system a path or URL belongs to."""

import difflib
import pkgutil
import posixpath
import re
from collections.abc import Mapping
from contextlib import suppress

from graph_assets.environment import expand
from graph_assets.errors import ConfigError, LoadError, Problem, did_you_mean
from graph_assets.sources.files.filesystems import FileSystem, LocalFileSystem

_SCHEMES = {  # With what reads them, under remote/.
    **dict.fromkeys(("s3", "s3a"), "objects:S3"),
    "gs": "objects:Gcs",
    **dict.fromkeys(("abfs", "abfss"), "objects:Azure"),
    "http": "http:Http",
    "https": "http:Https",
    "hdfs": "hdfs",
    "sftp": "sftp",
}
_URL = re.compile(r"([A-Za-z][\w+]+)://([^/]*)(.*)", re.DOTALL)


class Locations:
    """Holds one FileSystem for each server. None connects before it is used."""

    def __init__(self, connection: Mapping[str, str]) -> None:
        self._connection = connection
        self._file_systems: dict[tuple[str, str], FileSystem] = {("file", ""): LocalFileSystem()}

    def find(self, url: str) -> tuple[FileSystem, str]:
        """The file system, and the path within it."""
        found = _URL.fullmatch(expand(url)) if _URL.match(url) else None
        scheme, authority, path = (found[1].lower(), found[2], found[3]) if found else ("file", "", url)
        if (scheme, authority) not in self._file_systems:
            self._file_systems[scheme, authority] = self._file_system(scheme, authority)
        fs = self._file_systems[scheme, authority]
        if secret := fs.secret_in(path):
            fix = "Move it to `query` under connection."
            raise ConfigError(Problem(fs.prefix, f"a path may not hold a secret such as {secret!r}", fix))
        return fs, path or "/"

    def _file_system(self, scheme: str, authority: str) -> FileSystem:
        user, _, host = authority.rpartition("@")
        place = f"{scheme}://{host.partition('?')[0]}"
        if scheme not in _SCHEMES:
            raise ConfigError(Problem(place, "files cannot be read from here", did_you_mean(scheme, _SCHEMES)))
        if ":" in user:
            raise ConfigError(Problem(place, "a path may not hold a password", "Put it under connection."))
        kind = pkgutil.resolve_name(f"{__package__}.remote.{_SCHEMES[scheme]}")
        if unknown := [key for key in self._connection if key not in kind.SETTINGS]:
            message = f"is not a connection setting of {scheme}"
            fixes = {key: did_you_mean(key, kind.SETTINGS) for key in unknown}
            raise ConfigError(*(Problem(place, f"{key!r} {message}", fix) for key, fix in fixes.items()))
        settings = {key: expand(value) for key, value in self._connection.items()}
        try:
            return kind.create(host, {"username": user, **settings} if user else settings)
        except ValueError as error:
            raise ConfigError(Problem(place, f"the address is not valid: {error}")) from error

    @staticmethod
    def hint(fs: FileSystem, path: str) -> str:
        """The name of a similar file beside a missing one."""
        folder, name = posixpath.split(path.rstrip("/"))
        with suppress(LoadError), fs.explaining_errors(folder):
            if close := difflib.get_close_matches(name, [each.name for each in fs.children(folder)], 1, 0.7):
                return f"Did you mean {close[0]!r}?"
        return ""

    def close(self) -> None:
        for fs in self._file_systems.values():
            fs.close()
