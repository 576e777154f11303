"""Requests to a service: where they go, when they are repeated, and what their failures raise."""

import random
import ssl
import time
from contextlib import closing, suppress
from functools import cache
from http import HTTPStatus
from typing import Any

import httpx
import msgspec

from ...stream.values import shown
from ..http.replies import Problem

FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 0.1, 2.0
_WORTH_REPEATING = {
    HTTPStatus.REQUEST_TIMEOUT,
    HTTPStatus.TOO_MANY_REQUESTS,
    HTTPStatus.BAD_GATEWAY,
    HTTPStatus.SERVICE_UNAVAILABLE,
}


class ServiceError(ConnectionError):
    """The service could not be reached, or could not answer just now."""


class Transport:
    """It follows no redirect and uses no proxy, so the key goes to the given host alone."""

    def __init__(self, url: str, key: str | None, timeout: float, retry_seconds: float) -> None:
        self.url, self._retry_seconds = _checked_url(url), retry_seconds
        headers = {"Content-Type": "application/json", "User-Agent": "trustream"}
        if key:
            if not (key.isascii() and key.isprintable()):
                raise ValueError("the API key must be printable ASCII")
            headers["Authorization"] = f"Bearer {key.strip()}"
        self._headers = httpx.Headers(headers)
        self._extensions = {"timeout": httpx.Timeout(timeout).as_dict()}
        self._url_of = cache(lambda route: httpx.URL(self.url + route))
        # `httpx.Client` would add cookies, redirects and logging, and a third to a call's time.
        self._http = httpx.HTTPTransport(verify=ssl.create_default_context(), trust_env=False)

    def request(self, route: str, answer_type: Any, body: bytes | None = None) -> Any:
        """A POST if there is a body, else a GET. It must be safe to repeat."""
        give_up_at, pause = time.monotonic() + self._retry_seconds, FIRST_PAUSE_SECONDS
        while True:
            try:
                return self._request_once(route, answer_type, body)
            except ServiceError:
                if time.monotonic() >= give_up_at:
                    raise
            # Uneven, so that clients which failed together do not come back together.
            time.sleep(random.uniform(pause / 2, pause))
            pause = min(2 * pause, LONGEST_PAUSE_SECONDS)

    def close(self) -> None:
        self._http.close()

    def _request_once(self, route: str, answer_type: Any, body: bytes | None) -> Any:
        request = httpx.Request(
            "GET" if body is None else "POST",
            self._url_of(route),
            headers=self._headers,
            content=body,
            extensions=self._extensions,
        )
        try:
            with closing(self._http.handle_request(request)) as response:
                response.read()
        except httpx.RequestError as error:
            raise ServiceError(
                f"no answer from {self.url} ({error}); check that `trustream serve` runs there"
            ) from None
        cause = f"{self.url} answered {response.status_code}, and not as trustream does"
        with suppress(ValueError):
            if response.is_success:
                return msgspec.json.decode(response.content, type=answer_type)
            cause = msgspec.json.decode(response.content, type=Problem).error
        raise self._failure(response, cause)

    def _failure(self, response: httpx.Response, cause: str) -> Exception:
        match response.status_code:
            case HTTPStatus.UNAUTHORIZED:
                advice = "give it as `key`, --api-key or TRUSTREAM_API_KEY"
                return PermissionError(f"{self.url} needs its API key; {advice}")
            case HTTPStatus.FORBIDDEN:
                return PermissionError(cause)
            case HTTPStatus.GATEWAY_TIMEOUT:
                return TimeoutError(cause)
            case status if status in _WORTH_REPEATING:
                return ServiceError(cause)
        return OSError(cause) if response.is_server_error else ValueError(cause)


def _checked_url(text: str) -> str:
    with suppress(httpx.InvalidURL):
        url = httpx.URL(text if "://" in text else f"http://{text}")
        if url.userinfo:
            raise ValueError("the URL must hold no name or password; give the API key apart")
        if url.scheme in ("http", "https") and url.host and " " not in text:
            return str(url.copy_with(query=None, fragment=None)).rstrip("/")
    raise ValueError(f"the URL must be like http://127.0.0.1:8000, not {shown(text)}")
