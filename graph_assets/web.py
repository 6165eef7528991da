"""GET requests for files, WebHDFS and schema registries, with the proxies and certificates of the environment.

urllib3 is our only HTTP library. The HugeGraph target needs its low CPU cost, and keeps its own pool to one server.
"""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from http.cookiejar import CookieJar
from typing import Any
from urllib.parse import unquote, urljoin
from urllib.request import Request, getproxies, proxy_bypass

import certifi
import urllib3
from urllib3.exceptions import HTTPError, NewConnectionError, ProtocolError, ProxyError, SSLError, TimeoutError
from urllib3.util import Url, make_headers, parse_url

Response = urllib3.BaseHTTPResponse
ERRORS = (HTTPError,)
TRANSIENT = (NewConnectionError, ProtocolError, ProxyError, SSLError, TimeoutError)  # Another attempt may succeed.
_MOST_REDIRECTS = 20


def basic_login(user: str, password: str) -> str:
    """The value of an Authorization header."""
    return make_headers(basic_auth=f"{user}:{password}".encode().decode("latin-1"))["authorization"]


class Client:
    """Follows redirects and keeps cookies. It connects on first use, also after `close`, and never retries."""

    def __init__(self, timeout: float, *, proxied: bool = True) -> None:
        self._timeout, self._proxies = timeout, getproxies() if proxied else {}
        self._pools: dict[str | None, urllib3.PoolManager] = {}  # By proxy.
        self._cookies = CookieJar()

    @contextmanager
    def stream(
        self, url: str, headers: Mapping[str, str] | None = None, login: str | None = None
    ) -> Iterator[Response]:
        """The answer, with its body unread and not decompressed. The `login`, or the URL's, goes to no other server."""
        first = at = _parsed(url)
        login = login or _login_in(first)
        for _ in range(_MOST_REDIRECTS):
            own = {"Authorization": login} if login and _is_same_server(first, at) else {}
            response = self._send(at._replace(auth=None), {**(headers or {}), **own})
            try:
                if not (location := response.get_redirect_location()):
                    yield response
                    return
                response.drain_conn()
                at = _parsed(location, at.url)
            finally:
                response.close()  # A body that was read to its end has given its connection back already.
                response.release_conn()
        raise HTTPError(f"it is redirected more than {_MOST_REDIRECTS} times")

    def get(self, url: str, login: str | None = None) -> Response:
        """The answer, with its body in `data`."""
        with self.stream(url, login=login) as response:
            response.read(decode_content=True, cache_content=True)
        return response

    def close(self) -> None:
        while self._pools:
            self._pools.popitem()[1].clear()

    def _send(self, url: Url, headers: dict[str, str]) -> Response:
        if not all(each.isascii() and each.isprintable() for each in headers.values()):
            raise HTTPError("the token holds characters that no token has")
        request = Request(url.url, headers=headers)
        self._cookies.add_cookie_header(request)
        response: Any = self._pool(url).urlopen(
            "GET",
            url.url,
            headers=dict(request.header_items()),
            redirect=False,
            retries=False,
            timeout=self._timeout,
            preload_content=False,
            decode_content=False,
        )
        self._cookies.extract_cookies(response, request)
        return response

    def _pool(self, url: Url) -> urllib3.PoolManager:
        proxies = self._proxies
        proxy = None if proxy_bypass(url.netloc or "") else proxies.get(url.scheme or "") or proxies.get("all")
        if proxy not in self._pools:
            # urllib3 trusts the system's certificates, which these variables replace. Some systems give Python none.
            trusted = None if os.environ.keys() & {"SSL_CERT_FILE", "SSL_CERT_DIR"} else certifi.where()
            if proxy is None:
                self._pools[proxy] = urllib3.PoolManager(ca_certs=trusted)
            else:
                address = _parsed(proxy if "://" in proxy else f"http://{proxy}")
                own = {"Proxy-Authorization": login} if (login := _login_in(address)) else {}
                bare = address._replace(auth=None).url
                self._pools[proxy] = urllib3.ProxyManager(bare, proxy_headers=own, ca_certs=trusted)
        return self._pools[proxy]


def _parsed(url: str, base: str = "") -> Url:
    with suppress(ValueError):  # Its message would quote the URL, with any secret.
        if (parsed := parse_url(urljoin(base, url))).scheme in ("http", "https"):
            return parsed
    raise HTTPError("the address, or that of the proxy, is no valid http:// or https:// URL")


def _login_in(url: Url) -> str | None:
    user, _, password = (url.auth or "").partition(":")
    return basic_login(unquote(user), unquote(password)) if user else None


def _is_same_server(first: Url, later: Url) -> bool:
    is_upgrade = (first.scheme, first.port or 80, later.scheme, later.port or 443) == ("http", 80, "https", 443)
    return first.host == later.host and (is_upgrade or _origin(first) == _origin(later))


def _origin(url: Url) -> tuple[str | None, int]:
    return url.scheme, url.port or (443 if url.scheme == "https" else 80)
