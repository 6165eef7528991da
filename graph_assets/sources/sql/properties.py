"""Which JDBC properties a URL may have.

A driver has hundreds, and most only tune it. Those are ignored. One whose name suggests security, the choice of rows
or the meaning of values is refused, unless it is listed here with a value that we apply or that changes nothing.
"""

import re
from collections.abc import Mapping

from graph_assets.errors import ConfigError, Problem

IMPLIED = "jdbc."  # An input's option with this prefix is a JDBC property that its dialect adds to every URL.

_YES, _NO, _ANY = "true|yes|1|", "false|no|0", ".*"
_FLAG = f"{_YES}|{_NO}"
_WITH_TLS_1_2 = r".*TLSv1\.2.*"  # The oldest version that we speak.
_SIGNIFICANT = re.compile(
    "ssl|tls|crypt|cert|trust|key|cipher|fips|wallet|checksum|secur[ei]|auth|credential|password|token|kerberos|krb|gss"
    "|jaas|ntlm|spn|domain|binding|proxy|socks|socketfactory|pipe|localsocket|tns_|role|impersonat|intent|servertype"
    "|zone|(?<!up)(?<!vali)date|timestamp|calendar|fractional|bit|boolean|blob|pad|empty|null|truncat|encoding|charset"
    "|collation|language|dialect|session|init(?!ial)|schema|maxrows|isolation|interceptor|transform|useconfigs"
)


def _each(names: str, values: str) -> dict[str, str]:
    return dict.fromkeys(names.lower().split(), values)


# The values that each property may have. Text always travels as Unicode, and times are read with no Java calendar.
_ACCEPTED = {
    "mysql": {
        **_each("useSSL requireSSL verifyServerCertificate trustServerCertificate", _FLAG),
        **_each("disableSslHostnameVerification tinyInt1isBit transformedBitIsBoolean", _FLAG),
        "sslmode": "disabled?|preferred|required|trust|verify[-_](ca|full|identity)",
        "zerodatetimebehavior": "exception|convert_?to_?null",
        **_each("serverSslCert sessionVariables initSql characterEncoding characterSetResults", _ANY),
        **_each("serverTimezone connectionTimeZone useLegacyDatetimeCode useJDBCCompliantTimezoneShift", _ANY),
        **_each("nullCatalogMeansCurrent nullDatabaseMeansCurrent nullNamePatternMatchesAll", _ANY),
        **_each("useInformationSchema useLocalSessionState jdbcCompliantTruncation sendFractionalSeconds", _ANY),
        **_each("connectionCollation noDatetimeStringSync", _ANY),
        **_each("allowPublicKeyRetrieval", _YES),
        **_each("yearIsDateType useTimezone forceConnectionTimeZoneToSession", _NO),
        **_each("enabledTLSProtocols tlsVersions enabledSslProtocolSuites", _WITH_TLS_1_2),
    },
    "postgres": {
        **_each("ssl useSSL", _FLAG),
        "sslmode": "disable|allow|prefer|require|verify-ca|verify-full",
        "sslfactory": r"org\.postgresql\.ssl\.(NonValidating|LibPQ)Factory",
        "targetservertype": "any|primary|master|secondary|slave|prefer(Secondary|Slave)",
        **_each("sslrootcert sslcert sslkey sslpassword sslNegotiation gssEncMode channelBinding", _ANY),
        **_each("kerberosServerName currentSchema characterEncoding charSet allowEncodingChanges", _ANY),
        "servertimezone": _ANY,  # MySQL's, often copied. PostgreSQL's driver has no such property.
    },
    "sqlserver": {
        "encrypt": f"{_FLAG}|strict|mandatory|optional",
        "ssl": "off|request|require|authenticate",
        "trustservercertificate": _FLAG,
        "applicationintent": "ReadOnly|ReadWrite",
        "authentication": "SqlPassword|NotSpecified",
        "sslprotocol": rf"TLS|{_WITH_TLS_1_2}",
        **_each("integratedSecurity", _NO),
        # These matter only to a check of the certificate, which is either waived or refused.
        **_each("hostNameInCertificate trustStore trustStorePassword trustStoreType serverCertificate", _ANY),
        **_each("sendTimeAsDatetime characterEncoding charset", _ANY),
    },
    "bigquery": {"oauthtype": "0|3", **_each("OAuthPvtKeyPath OAuthServiceAcctEmail", _ANY), "querydialect": "SQL"},
    "sqlite": _each("foreign_keys encoding", _ANY),
}


def check(vendor: str, given: Mapping[str, str]) -> None:
    """Raise ConfigError for the properties that can be neither applied nor safely ignored. No value is quoted."""
    accepted, problems = _ACCEPTED.get(vendor, {}), []
    for name, value in given.items():
        if name in accepted and not re.fullmatch(accepted[name], value, re.IGNORECASE | re.DOTALL):
            message = f"this value of the JDBC property {name!r} is not supported"
        elif name not in accepted and _SIGNIFICANT.search(name):
            message = f"the JDBC property {name!r} is not supported, and may bear on security or on the values read"
        else:
            continue
        problems.append(Problem("", message, "Remove it, or give a SQLAlchemy URL with the driver's own options."))
    if problems:
        raise ConfigError(*problems)


def flag(given: Mapping[str, str], name: str, *, default: bool = False) -> bool:
    """As in `?ssl`, a property without a value is true."""
    return not re.fullmatch(f"{_NO}|off|none", given[name], re.IGNORECASE) if name in given else default
