"""The TLS that a URL asks for, as arguments for PyMySQL and pymssql. It is given in full, or the URL is refused."""

import re
import ssl
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

from graph_assets.errors import ConfigError, Problem
from graph_assets.sources.sql.properties import flag

_MODES = {"disable": "disabled", "trust": "required", "verify_full": "verify_identity"}  # MariaDB's names for MySQL's.
MYSQL_OPTIONS = re.compile(
    r"ssl(_(ca|capath|cert|key|key_password|cipher|disabled|check_hostname|verify_(cert|identity)))?"
)
_ENFORCED_SINCE = {"pymysql": (1, 2), "pymssql": (2, 4, 3)}  # Older ones go on without TLS.


def mysql_jdbc(given: Mapping[str, str], *, mariadb: bool) -> dict[str, Any]:
    if mode := given.get("sslmode", "").lower().replace("-", "_"):
        mode = _MODES.get(mode, mode)
    elif not flag(given, "usessl", default=True):
        mode = "disabled"
    elif mariadb and flag(given, "usessl") and not flag(given, "trustservercertificate"):
        mode = "verify_ca" if flag(given, "disablesslhostnameverification") else "verify_identity"
    elif flag(given, "verifyservercertificate") or "serversslcert" in given:
        mode = "verify_ca"
    else:
        mode = "required" if flag(given, "usessl") or flag(given, "requiressl") else "preferred"
    if mode in ("disabled", "preferred"):
        return {"ssl_disabled": True} if mode == "disabled" else {}
    authority = given.get("serversslcert") or None
    place = "cadata" if authority and authority.startswith("-----BEGIN") else "cafile"
    return {"ssl": _context(verify=mode != "required", identity=mode == "verify_identity", **{place: authority})}


def mysql_native(given: Mapping[str, str]) -> dict[str, Any]:
    """From the ssl options of a SQLAlchemy URL.

    PyMySQL itself would check no host name without `ssl_ca`, lose `ssl_ca` beside `ssl_verify_cert`, and take the
    text "false" for true.
    """
    if flag(given, "ssl_disabled"):
        return {"ssl_disabled": True}
    if not given.keys() - {"ssl_disabled"} or not flag(given, "ssl", default=True):
        return {}
    authority = {"cafile": given.get("ssl_ca"), "capath": given.get("ssl_capath")}
    verify = flag(given, "ssl_verify_cert", default=any(authority.values()))
    implied = any(authority.values()) and "ssl_verify_cert" not in given
    identity = flag(given, "ssl_verify_identity", default=flag(given, "ssl_check_hostname", default=implied))
    context = _context(verify=verify or identity, identity=identity, **authority)
    if "ssl_cert" in given:
        context.load_cert_chain(given["ssl_cert"], given.get("ssl_key"), given.get("ssl_key_password", ""))
    if "ssl_cipher" in given:
        context.set_ciphers(given["ssl_cipher"])
    return {"ssl": context}


def _context(*, verify: bool, identity: bool, **authority: Any) -> ssl.SSLContext:
    require_enforcement("pymysql")
    context = ssl.create_default_context(**authority)
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # The certificates that MySQL makes for itself would fail it.
    context.check_hostname = identity
    context.verify_mode = ssl.CERT_REQUIRED if verify else ssl.CERT_NONE
    return context


def sqlserver_encrypts(given: Mapping[str, str], *, jtds: bool) -> bool:
    """Whether a JDBC URL demands encryption. Microsoft's driver does by default, and checks the certificate too."""
    encrypt, level = given.get("encrypt", "false" if jtds else "true").lower(), given.get("ssl", "").lower()
    encrypts = encrypt != "optional" and flag({"encrypt": encrypt}, "encrypt")
    if level == "authenticate" or encrypt == "strict" or (encrypts and not flag(given, "trustservercertificate")):
        message = "this URL asks for a check of SQL Server's certificate, which the driver pymssql cannot make"
        waiver = "ssl=require" if level == "authenticate" else "encrypt=true;trustServerCertificate=true"
        fix = f"To encrypt without the check, write {waiver}. To have the check, give a mssql+pyodbc:// URL."
        raise ConfigError(Problem("", message, fix))
    return encrypts or level == "require"


def require_enforcement(driver: str) -> None:
    """The extras ask for these versions, but a driver may have been installed without its extra."""
    found, least = version(driver), _ENFORCED_SINCE[driver]
    if tuple(map(int, re.findall(r"\d+", found))) < least:
        fix = f'Run: pip install "{driver}>={".".join(map(str, least))}"'
        raise ConfigError(Problem("", f"the URL asks for TLS, which {driver} {found} does not enforce", fix))
