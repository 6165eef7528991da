"""Messages in Confluent's framing: a zero byte, the id of a schema in a registry, and then Avro or JSON."""

import base64
import io
from collections.abc import Callable
from typing import Any
from urllib.parse import quote

import orjson
import tenacity

from graph_assets.environment import expand
from graph_assets.errors import LoadError, import_driver
from graph_assets.sources.changes import exact_json
from graph_assets.sources.changes.formats import Malformed
from graph_assets.sources.changes.schemas import from_avro, from_json_schema, without_logical_types

_HEAD_BYTES = 5
_SECONDS, _RETRIES = 30, 3
_NO_SUCH_SCHEMA = 40403  # The registry's own code, which tells it from a wrong URL's 404.

_Reader = Callable[[bytes], tuple[Any, Any]]


def is_framed(data: bytes) -> bool:
    """Whether the data starts as Confluent's wire format does."""
    return len(data) >= _HEAD_BYTES and not data[0]


class Registry:
    """A client of a schema registry, which decodes messages and caches their schemas."""

    def __init__(self, url: str) -> None:
        """The URL may hold a login."""
        import urllib3

        from graph_assets import web

        try:
            address = urllib3.util.parse_url(expand(url))
        except urllib3.exceptions.LocationParseError:
            address = urllib3.util.Url()
        # The URL is not shown, for a login that was not recognised as one would be.
        if address.scheme not in ("http", "https") or "@" in address.request_uri or address.fragment:
            raise LoadError("`registry` is no http:// or https:// URL. In a password, escape @, /, ? and # with %")
        self._url, self._address = address.url.rstrip("/"), address._replace(auth=None).url
        self._client, self._errors = web.Client(_SECONDS, proxied=False), web.ERRORS
        self._retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(urllib3.exceptions.ConnectTimeoutError),  # Refused ones too.
            stop=tenacity.stop_after_attempt(_RETRIES + 1),
            wait=tenacity.wait_exponential(0.2),
            reraise=True,
        )
        self._readers: dict[bytes, _Reader | str] = {}  # By id. A text says why there is none.

    def decode(self, data: bytes) -> tuple[Any, Any]:
        """The content as Connect's JSON has it, and its Connect schema.

        Raises Malformed for a bad message, and LoadError if the registry does not answer.
        """
        if (id := data[1:_HEAD_BYTES]) not in self._readers:
            self._readers[id] = self._reader(int.from_bytes(id))
        if isinstance(reader := self._readers[id], str):
            raise Malformed(reader)
        try:
            return reader(data[_HEAD_BYTES:])
        except (EOFError, LookupError, ValueError, TypeError, OverflowError, RecursionError, MemoryError) as error:
            raise Malformed(f"it does not fit the schema {int.from_bytes(id)}: {error or 'it is cut short'}") from None

    def close(self) -> None:
        self._client.close()

    def _reader(self, id: int) -> _Reader | str:
        if (entry := self._get(f"schemas/ids/{id}")) is None:
            return f"the registry has no schema {id}"
        if (kind := entry.get("schemaType", "AVRO")) == "JSON":
            schema = from_json_schema(orjson.loads(entry["schema"]))
            return lambda data: (exact_json.loads(data), schema)
        if kind != "AVRO":
            raise LoadError(f"the schema {id} at {self._address} is {kind}. Only Avro and JSON Schema are read")
        fastavro = import_driver("fastavro", "avro")
        parsed_names: dict[str, Any] = {}
        names: dict[str, Any] = {}
        for each in [*self._referenced(entry), entry]:
            written = orjson.loads(each["schema"])
            parsed, schema = (
                fastavro.parse_schema(without_logical_types(written), parsed_names),
                from_avro(written, names),
            )

        def read(data: bytes) -> tuple[Any, Any]:
            content = fastavro.schemaless_reader(io.BytesIO(data), parsed, None)
            return orjson.loads(orjson.dumps(content, lambda raw: base64.b64encode(raw).decode())), schema

        return read

    def _referenced(self, entry: dict[str, Any]) -> list[dict[str, Any]]:
        """The schemas that this one names, each once, after those that it needs."""
        found: dict[str, dict[str, Any]] = {}
        for each in entry.get("references") or ():
            if (other := self._get(f"subjects/{quote(each['subject'], '')}/versions/{each['version']}")) is None:
                raise LoadError(f"the registry at {self._address} lacks the schema {each['subject']}")
            found |= {own["schema"]: own for own in (*self._referenced(other), other)}
        return list(found.values())

    def _get(self, path: str) -> dict[str, Any] | None:
        try:
            response = self._retrying(self._client.get, f"{self._url}/{path}")
            answer = response.json() if "json" in response.headers.get("content-type", "") else {}
        except (*self._errors, ValueError) as error:
            raise LoadError(f"the registry at {self._address} cannot be reached: {error}") from None
        if answer.get("error_code") == _NO_SUCH_SCHEMA:
            return None
        if response.status >= 300 or "schema" not in answer:
            raise LoadError(f"the registry at {self._address} answered {response.status} for {path}")
        return answer
