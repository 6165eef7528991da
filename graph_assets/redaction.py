"""Which settings are secrets, and how they are kept out of messages."""

import re
from collections.abc import Iterable, Mapping
from urllib.parse import quote

_SECRET_NAME = re.compile(
    r"password|pwd|secret|token|ticket|credential|(?:api|access)[-_]?key|(?:^|[-_.])(?:key|sig|signature)$"
    r"|key\.pem|jaas|oauthbearer\.config|odbc_connect",  # Kafka's and SQLAlchemy's, with a secret inside.
    re.IGNORECASE,
)
_OPTION = re.compile(r"[?&]([^=&?]+)=([^&]*)")


def is_secret(name: str) -> bool:
    """Whether a setting of this name holds one: `sasl.password`, `account_key` and `X-Amz-Signature` do."""
    return bool(_SECRET_NAME.search(name))


def secrets_in(settings: Mapping[str, object]) -> list[str]:
    return [str(value) for name, value in settings.items() if value and is_secret(name)]


def secret_options(url: str) -> list[tuple[str, str]]:
    """The name and value of each secret in a URL's query."""
    return [(name, value) for name, value in _OPTION.findall(url) if is_secret(name)]


def redact(text: str, secrets: Iterable[str | None]) -> str:
    """With *** for each secret, also where it is percent-encoded."""
    for secret in sorted(filter(None, secrets), key=len, reverse=True):  # One may be part of a longer one.
        text = text.replace(secret, "***").replace(quote(secret, safe=""), "***")
    return text
