"""Who may ask: holders of the API key or, where there is none, programs on this machine."""

import hmac
import ipaddress
import re
from collections.abc import Iterable
from functools import lru_cache

from .errors import RefusedError

HEALTH_PATHS = ("/healthz", "/readyz")
# The page's scripts and styles hold no data, and it needs them to ask for the key.
ASSETS_PATH = "/static/"

_HOST_HEADER = re.compile(rb"(?:\[([0-9a-fA-F:.]+)\]|([\w.-]+))(?::\d+)?")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def require_safe_exposure(host: str, api_key: str | None) -> None:
    if api_key is None:
        if not is_loopback(host):
            raise ValueError(
                f"listening on {host!r} would open the service to other machines; "
                "set an API key with TRUSTREAM_API_KEY or --api-key"
            )
    elif not re.fullmatch(r"[!-~]+", api_key):
        raise ValueError("the API key must be one or more printable ASCII characters, no spaces")


def check_access(path: str, headers: Iterable[tuple[bytes, bytes]], api_key: bytes | None) -> None:
    """Raise `RefusedError` unless the request may go on."""
    if api_key is None:
        _check_local(path, dict(headers))
    elif path not in HEALTH_PATHS and not path.startswith(ASSETS_PATH):
        scheme, _, given = dict(headers).get(b"authorization", b"").partition(b" ")
        if not (hmac.compare_digest(given.strip(), api_key) and scheme.lower() == b"bearer"):
            raise RefusedError(
                401, "the API key is missing or wrong; send it as 'Authorization: Bearer KEY'"
            )


def _check_local(path: str, headers: dict[bytes, bytes]) -> None:
    """A browser reaches loopback for any site it shows, but says truly whom it is asking for."""
    host = headers.get(b"host", b"localhost")
    # A site can point its own name at 127.0.0.1, and is then "same origin": DNS rebinding.
    if not _names_loopback(host):
        raise RefusedError(
            403, "without an API key, this service answers only as localhost or 127.0.0.1"
        )
    # Images and scripts are fetched with no Origin. A link to the page is harmless.
    foreign = path != "/" and headers.get(b"sec-fetch-site") in (b"cross-site", b"same-site")
    origin = headers.get(b"origin")
    if foreign or (origin is not None and origin != b"http://" + host):
        raise RefusedError(403, "web pages from other origins may not use this service")


@lru_cache(maxsize=16)
def _names_loopback(host_header: bytes) -> bool:
    match = _HOST_HEADER.fullmatch(host_header)
    return match is not None and is_loopback((match[1] or match[2]).decode())
