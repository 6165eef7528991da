"""HDFS through WebHDFS, the name node's HTTP interface, which needs neither Java nor a Hadoop installation."""

import base64
import getpass
import os
import posixpath
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode, urlsplit
from xml.etree import ElementTree

from graph_assets import web
from graph_assets.errors import ConfigError, LoadError, Problem, import_driver
from graph_assets.sources.files.filesystems import DirEntry, FileSystem, LocalFileSystem
from graph_assets.sources.files.remote.base import TIMEOUT_SECONDS, RemoteFileSystem

SETTINGS = ("core_site_path", "hdfs_site_path", "webhdfs", "username", "krb5_conf", "principal", "keytab")
_RPC_PORT = 8020
_TRY_ANOTHER = ("StandbyException", "RetriableException", "SafeModeException")


def create(host: str, settings: Mapping[str, str]) -> FileSystem:
    site = _site(settings)
    default = urlsplit(site.get("fs.defaultFS") or site.get("fs.default.name", ""))
    if not host and default.scheme == "file":  # Hadoop's own way to run without a cluster.
        return LocalFileSystem()
    name = host or (default.netloc if default.scheme == "hdfs" else "")
    if not name and "webhdfs" not in settings:
        fix = "Give a core_site_path whose fs.defaultFS is an hdfs:// address, or write hdfs://host/path."
        raise ConfigError(Problem("hdfs://", "the name node is not known", fix))
    addresses = settings["webhdfs"].split(",") if "webhdfs" in settings else name_nodes(name, site)
    secured = "principal" in settings or site.get("hadoop.security.authentication") == "kerberos"
    return HdfsFileSystem(host, addresses, settings, Kerberos(settings) if secured else None)


def name_nodes(name: str, site: Mapping[str, str]) -> list[str]:
    """The web addresses of a name node, or of all those of a highly available name service.

    A web address without a name service in its key is that of the default cluster, and says nothing of any other.
    """
    scheme, port = ("https", 9871) if site.get("dfs.http.policy") == "HTTPS_ONLY" else ("http", 9870)
    nodes = [f".{name}.{node}" for node in re.findall(r"[^,\s]+", site.get(f"dfs.ha.namenodes.{name}", ""))]
    addresses = []
    for suffix in nodes or [_suffix(name, site)]:
        key = f"dfs.namenode.{scheme}-address"
        page = urlsplit(f"//{site.get(key + suffix) or (site.get(key, '') if _is_default(name, site) else '')}")
        rpc = urlsplit(f"//{site.get(f'dfs.namenode.rpc-address{suffix}', name)}")
        own = key + suffix in site or not nodes  # The nodes of a pair cannot all be at the one default address.
        host = page.hostname if own and page.hostname not in (None, "0.0.0.0", "::") else rpc.hostname
        addresses.append(f"{scheme}://{f'[{host}]' if ':' in str(host) else host}:{page.port or port}")
    return addresses


def _suffix(name: str, site: Mapping[str, str]) -> str:
    """What ends the keys of this name node's settings, if the URL names it by its address and not its name service."""
    key = "dfs.namenode.rpc-address"
    found = (each.removeprefix(key) for each in site if each.startswith(f"{key}.") and _same_node(site[each], name))
    return next(found, f".{name}")


def _is_default(name: str, site: Mapping[str, str]) -> bool:
    default = urlsplit(site.get("fs.defaultFS") or site.get("fs.default.name", ""))
    known = [default.netloc if default.scheme == "hdfs" else "", site.get("dfs.namenode.rpc-address", "")]
    if any(known):
        return any(_same_node(each, name) for each in known)
    # Only hdfs-site.xml was given. It speaks for this name node, unless its web addresses name another host.
    hosts = {urlsplit(f"//{site.get(f'dfs.namenode.{each}-address', '')}").hostname for each in ("http", "https")}
    return urlsplit(f"//{name}").hostname in hosts or hosts <= {None, "0.0.0.0", "::"}


def _same_node(*addresses: str) -> bool:
    return len({(each.hostname, each.port or _RPC_PORT) for each in (urlsplit(f"//{a}") for a in addresses)}) == 1


def _site(settings: Mapping[str, str]) -> dict[str, str]:
    """The properties of core-site.xml, and of the hdfs-site.xml that is given or lies beside it."""
    paths = [Path(settings[key]) for key in ("core_site_path", "hdfs_site_path") if key in settings]
    if list(settings.keys() & {"core_site_path", "hdfs_site_path"}) == ["core_site_path"]:
        paths += [beside for beside in [paths[0].with_name("hdfs-site.xml")] if beside.exists()]
    site: dict[str, str] = {}
    for path in paths:
        try:
            properties = ElementTree.parse(path).iter("property")
        except (OSError, ElementTree.ParseError) as error:
            raise ConfigError(Problem(str(path), f"this Hadoop configuration cannot be read: {error}")) from error
        site |= {each.findtext("name", "").strip(): each.findtext("value", "").strip() for each in properties}
    return {name: re.sub(r"\$\{(.*?)\}", lambda used: site.get(used[1], used[0]), site[name]) for name in site}


class Kerberos:
    """SPNEGO tokens from a keytab, or else from the ticket cache that kinit fills."""

    def __init__(self, settings: Mapping[str, str]) -> None:
        self._gssapi, self._settings = import_driver("gssapi", "kerberos"), settings

    def header(self, host: str) -> dict[str, str]:
        gssapi, setting = self._gssapi, self._settings.get
        if conf := setting("krb5_conf"):
            os.environ["KRB5_CONFIG"] = conf  # The library takes it in no other way.
        principal, keytab = setting("principal"), setting("keytab")
        try:
            user = gssapi.Name(principal, gssapi.NameType.kerberos_principal) if principal else None
            kept = {"client_keytab": keytab, "ccache": f"MEMORY:graph-assets-{principal}"} if keytab else None
            context = gssapi.SecurityContext(
                name=gssapi.Name(f"HTTP@{host}", gssapi.NameType.hostbased_service),
                creds=gssapi.Credentials(name=user, usage="initiate", fs=kept),
                usage="initiate",
            )
            return {"Authorization": f"Negotiate {base64.b64encode(context.step()).decode()}"}
        except gssapi.exceptions.GSSError as error:
            raise LoadError(f"Kerberos gave {principal or 'this user'} no ticket for HTTP/{host}: {error}") from error


class HdfsFileSystem(RemoteFileSystem):
    errors = (OSError, *web.ERRORS)

    def __init__(self, host: str, addresses: list[str], settings: Mapping[str, str], kerberos: Kerberos | None) -> None:
        self.prefix = f"hdfs://{host}"
        self._addresses, self._kerberos = [each.strip().rstrip("/") for each in addresses], kerberos
        self._user = settings.get("username") or os.environ.get("HADOOP_USER_NAME")
        self._client = web.Client(TIMEOUT_SECONDS)

    def close(self) -> None:
        self._client.close()

    def _entry(self, path: str) -> DirEntry:
        return _described(path, self._json(path, "GETFILESTATUS", "FileStatus"))

    def _children(self, folder: str) -> list[DirEntry]:
        statuses = self._json(folder, "LISTSTATUS", "FileStatuses")["FileStatus"]
        return [_described(posixpath.join(folder, each["pathSuffix"]), each) for each in statuses]

    def _range(self, path: str, offset: int, size: int) -> bytes:
        return self._request(path, "OPEN", offset=offset, length=size).data

    def _json(self, path: str, operation: str, key: str) -> Any:
        try:
            return self._request(path, operation).json()[key]
        except (ValueError, KeyError, TypeError) as error:
            raise OSError(f"{self._addresses[0]} does not answer as WebHDFS does") from error

    def _request(self, path: str, operation: str, **parameters: int) -> web.Response:
        """A name node that is down or on standby moves to the end of the list, so that the retry asks another."""
        server = urlsplit(self._addresses[0])
        user = {} if self._kerberos else {"user.name": self._user or getpass.getuser()}
        login = self._kerberos.header(server.hostname or "")["Authorization"] if self._kerberos else None
        query = urlencode({"op": operation, **user, **parameters})
        try:
            return _checked(self._client.get(f"{self._addresses[0]}/webhdfs/v1{quote(path)}?{query}", login))
        except (ConnectionError, *web.TRANSIENT) as error:
            self._addresses.append(self._addresses.pop(0))
            fix = "If the name node's web address is another, give hdfs_site_path, or webhdfs under connection"
            host = server.netloc.rpartition("@")[2]
            raise ConnectionError(f"WebHDFS at {host} is not available ({error}). {fix}") from error


def _checked(response: web.Response) -> web.Response:
    if response.status < 300:
        return response
    try:
        remote = response.json()["RemoteException"]
        kind, message = remote["exception"], remote["message"].partition("\n")[0]
    except (ValueError, KeyError, TypeError, AttributeError):
        kind, message = "", f"HTTP {response.status} {response.reason}"
    if kind == "FileNotFoundException":
        raise FileNotFoundError(message)
    if kind in _TRY_ANOTHER or response.status >= 500:
        raise ConnectionError(message)
    raise OSError(f"{message}. Check the Kerberos settings" if response.status == 401 else message)


def _described(path: str, status: Mapping[str, Any]) -> DirEntry:
    modified = status["modificationTime"] * 10**6
    return DirEntry(path, status["type"] == "DIRECTORY", status["length"], modified, str(status.get("fileId", "")))
