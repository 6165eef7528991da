"""Amazon S3, Google Cloud Storage and Azure Storage, through Arrow's file systems, which retry by themselves.

What the settings leave out of a login comes from the environment, as for the cloud's own tools.
"""

import functools
from abc import abstractmethod
from collections.abc import Mapping
from datetime import datetime, timedelta
from urllib.parse import urlsplit

import pyarrow.fs

from graph_assets.errors import ConfigError, Problem
from graph_assets.redaction import secrets_in
from graph_assets.sources.files.filesystems import DirEntry, FileSystem
from graph_assets.sources.files.remote.base import TIMEOUT_SECONDS, RemoteFileSystem


class ObjectStore(RemoteFileSystem):
    """One bucket, or container."""

    has_empty_folders = False
    errors = (OSError, ValueError, NotImplementedError)
    transient = ()
    scheme: str

    def __init__(self, bucket: str, settings: Mapping[str, str]) -> None:
        self.prefix = f"{self.scheme}://{bucket}"
        self._bucket, self._settings = bucket, settings

    @classmethod
    def create(cls, host: str, settings: Mapping[str, str]) -> FileSystem:
        return cls(host, settings)

    @abstractmethod
    def _connect(self) -> pyarrow.fs.FileSystem: ...

    @abstractmethod
    def delta_options(self) -> dict[str, str]:
        """The same address and login, as deltalake's `storage_options`."""

    @property
    def secrets(self) -> list[str]:
        return secrets_in(self._settings)

    def _renamed(self, **names: str) -> dict[str, str]:
        options = {names[name]: value for name, value in self._settings.items() if name in names}
        return options | ({"allow_http": "true"} if self._settings.get("endpoint", "").startswith("http:") else {})

    @functools.cached_property
    def _client(self) -> pyarrow.fs.FileSystem:
        return self._connect()

    @property
    def _anonymous(self) -> bool:
        return self._settings.get("anonymous", "").lower() == "true"

    def _given(self, *names: str) -> dict[str, str]:
        return {name: self._settings[name] for name in names if name in self._settings}

    def _entry(self, path: str) -> DirEntry:
        info = self._client.get_file_info(self._bucket + path.rstrip("/"))
        if info.type == pyarrow.fs.FileType.NotFound:
            raise FileNotFoundError(path)
        return self._described(info)

    def _children(self, folder: str) -> list[DirEntry]:
        selector = pyarrow.fs.FileSelector(self._bucket + folder.rstrip("/"))
        return [self._described(info) for info in self._client.get_file_info(selector)]

    def _range(self, path: str, offset: int, size: int) -> bytes:
        with self._client.open_input_file(self._bucket + path) as file:
            return file.read_at(min(size, file.size() - offset), offset) if offset < file.size() else b""

    def _described(self, info: pyarrow.fs.FileInfo) -> DirEntry:
        seconds = (info.mtime_ns or 0) // 10**9  # A listing may have milliseconds, which a single look-up lacks.
        path = info.path.removeprefix(self._bucket).rstrip("/") or "/"
        return DirEntry(path, not info.is_file, info.size or 0, seconds * 10**9)


class S3(ObjectStore):
    scheme = "s3"
    SETTINGS = ("endpoint", "region", "access_key", "secret_key", "session_token", "anonymous")

    def _connect(self) -> pyarrow.fs.FileSystem:
        return pyarrow.fs.S3FileSystem(
            endpoint_override=self._settings.get("endpoint"),
            anonymous=self._anonymous,
            connect_timeout=TIMEOUT_SECONDS,
            request_timeout=TIMEOUT_SECONDS,
            **self._given("region", "access_key", "secret_key", "session_token"),
        )

    def delta_options(self) -> dict[str, str]:
        return self._renamed(
            endpoint="aws_endpoint_url",
            region="aws_region",
            access_key="aws_access_key_id",
            secret_key="aws_secret_access_key",
            session_token="aws_session_token",
            anonymous="aws_skip_signature",
        )


class Gcs(ObjectStore):
    scheme = "gs"
    SETTINGS = ("endpoint", "token", "anonymous")

    def _connect(self) -> pyarrow.fs.FileSystem:
        scheme, authority = _endpoint(self._settings["endpoint"]) if "endpoint" in self._settings else (None, None)
        token = self._settings.get("token")
        return pyarrow.fs.GcsFileSystem(
            anonymous=self._anonymous,
            access_token=token,
            # Arrow demands one. The server knows the real one.
            credential_token_expiration=datetime.now() + timedelta(days=365) if token else None,
            scheme=scheme,
            endpoint_override=authority,
            retry_time_limit=timedelta(seconds=TIMEOUT_SECONDS),
        )

    def delta_options(self) -> dict[str, str]:
        if "token" in self._settings:
            fix = "Remove it, and set GOOGLE_APPLICATION_CREDENTIALS."
            raise ConfigError(Problem(self.prefix, "a Delta table's log cannot be read with a `token`", fix))
        return self._renamed(endpoint="google_base_url", anonymous="google_skip_signature")

    def _children(self, folder: str) -> list[DirEntry]:
        """Arrow omits a sub-folder that has no marker object, so sub-folders are derived from a recursive listing."""
        start, children = folder.rstrip("/") + "/", {}
        for info in self._client.get_file_info(pyarrow.fs.FileSelector(self._bucket + start[:-1], recursive=True)):
            entry = self._described(info)
            name, deeper, _ = entry.path.removeprefix(start).partition("/")
            children[name] = DirEntry(start + name, is_folder=True) if deeper else entry
        return list(children.values())


class Azure(ObjectStore):
    """As in Hadoop's abfss://container@account.dfs.core.windows.net/path."""

    scheme = "abfss"
    _LOGIN = ("account_key", "sas_token", "tenant_id", "client_id", "client_secret")
    SETTINGS = ("endpoint", *_LOGIN)

    def __init__(self, host: str, settings: Mapping[str, str]) -> None:
        self._account, _, self._domain = host.partition(".dfs." if ".dfs." in host else ".blob.")
        if not (self._domain and "username" in settings):
            raise ValueError("write it as abfss://container@account.dfs.core.windows.net/path")
        super().__init__(settings["username"], settings)
        self.prefix += f"@{host}"

    def _connect(self) -> pyarrow.fs.FileSystem:
        scheme, authority = _endpoint(self._settings["endpoint"]) if "endpoint" in self._settings else ("https", None)
        login = self._given(*self._LOGIN)
        if "sas_token" in login:  # Azure's portal shows it without the question mark, which Arrow needs.
            login["sas_token"] = "?" + login["sas_token"].removeprefix("?")
        return pyarrow.fs.AzureFileSystem(
            self._account,
            blob_storage_authority=authority or f".blob.{self._domain}",
            dfs_storage_authority=authority or f".dfs.{self._domain}",
            blob_storage_scheme=scheme,
            dfs_storage_scheme=scheme,
            **login,
        )

    def delta_options(self) -> dict[str, str]:
        options = self._renamed(**{name: f"azure_storage_{name}" for name in self._LOGIN})
        if "endpoint" in self._settings:  # As Arrow does, and an emulator expects.
            options["azure_storage_endpoint"] = (
                "{}://{}/".format(*_endpoint(self._settings["endpoint"])) + self._account
            )
        return options


def _endpoint(url: str) -> tuple[str, str]:
    """The scheme, and the host with its port."""
    parts = urlsplit(url if "://" in url else f"https://{url}")
    return parts.scheme, parts.netloc
