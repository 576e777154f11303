"""A small client of the HTTP service."""

import http.client
import time
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlencode, urlsplit

import msgspec

from .events import Event
from .values import shown

Answer = dict[str, Any]

TIMEOUT = 120.0
MAX_BODY_BYTES = 8_000_000
RETRY_PAUSES = (0.5, 1, 2, 4, 8)


class ServiceError(OSError):
    """The service could not be reached or could not answer. Asking again is safe."""


class Client:
    """Keeps one connection. It follows no redirect, so the key goes to the given host alone."""

    def __init__(self, url: str, api_key: str | None = None) -> None:
        parts = urlsplit(url if "://" in url else f"http://{url}")
        if "@" in parts.netloc:
            raise ValueError("the URL must hold no name or password; pass --api-key")
        if parts.scheme not in ("http", "https") or not parts.hostname or " " in url:
            raise ValueError(f"the URL must be like http://127.0.0.1:8000, not {shown(url)}")
        secure = parts.scheme == "https"
        connect = http.client.HTTPSConnection if secure else http.client.HTTPConnection
        port = parts.port or connect.default_port
        self._connection = connect(parts.hostname, port, timeout=TIMEOUT)
        self._prefix = parts.path.rstrip("/")
        self.url = f"{parts.scheme}://{parts.netloc}{self._prefix}"
        self._headers = {"Content-Type": "application/json"}
        if api_key:
            if not (api_key.isascii() and api_key.isprintable()):
                raise ValueError("the API key must be printable ASCII")
            self._headers["Authorization"] = f"Bearer {api_key}"

    def get(self, route: str, **query: Any) -> Answer:
        """The decoded answer. None leaves a parameter out, and a list repeats it."""
        given = {name: value for name, value in query.items() if value is not None}
        return self._request("GET", f"{route}?{urlencode(given, doseq=True)}".rstrip("?"))

    def post(self, route: str, body: Any) -> Answer:
        return self._request("POST", route, msgspec.json.encode(body))

    def send(self, events: Sequence[Event]) -> None:
        """Return once the events are durable. Waits out a restart of the service."""
        body = msgspec.json.encode(events)
        if len(body) > MAX_BODY_BYTES and len(events) > 1:
            self.send(events[: len(events) // 2])
            self.send(events[len(events) // 2 :])
            return
        for pause in RETRY_PAUSES:
            try:
                self._request("POST", "/v1/events", body)
                return
            except ServiceError:
                time.sleep(pause)
        self._request("POST", "/v1/events", body)

    def close(self) -> None:
        self._connection.close()

    def _request(self, verb: str, route: str, body: bytes | None = None) -> Answer:
        try:
            self._connection.request(verb, self._prefix + route, body, self._headers)
            response = self._connection.getresponse()
            content = response.read()
        except (OSError, http.client.HTTPException) as error:
            self.close()
            raise ServiceError(
                f"no answer from {self.url} ({error}); check that `trustream serve` runs there"
            ) from None
        try:
            answer = msgspec.json.decode(content)
        except ValueError:
            answer = None
        if response.status < 300 and isinstance(answer, dict):
            return answer
        if response.status == http.HTTPStatus.UNAUTHORIZED:
            raise ValueError(f"{self.url} needs its API key; set TRUSTREAM_API_KEY or --api-key")
        cause = answer.get("error") if isinstance(answer, dict) else None
        cause = cause or f"{self.url} answered {response.status}, and not as trustream does"
        passing = response.status >= 500 or response.status == http.HTTPStatus.TOO_MANY_REQUESTS
        raise (ServiceError if passing else ValueError)(cause)
