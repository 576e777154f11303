"""Who may ask: holders of a key or, where there is none, programs on this machine."""

import hmac
import ipaddress
import re
from collections.abc import Iterable
from enum import Enum
from typing import Any

from litestar.connection import ASGIConnection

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


class Role(Enum):
    OWNER = "may do everything"
    READER = "may not write, erase or list users"


class Keys:
    """Several of each kind can be valid at once, so that one is replaced with no pause."""

    def __init__(self, full: Iterable[str] = (), read_only: Iterable[str] = ()) -> None:
        owners, readers = dict.fromkeys(full, Role.OWNER), dict.fromkeys(read_only, Role.READER)
        if owners.keys() & readers.keys():
            raise ValueError("a key cannot be both an API key and a read-only key")
        if not all(re.fullmatch(r"[!-~]+", key) for key in owners | readers):
            raise ValueError("an API key must be one or more printable ASCII characters, no spaces")
        self._roles = {key.encode(): role for key, role in (owners | readers).items()}

    def __bool__(self) -> bool:
        return bool(self._roles)

    def require_for(self, host: str) -> None:
        if not (self or is_loopback(host)):
            raise ValueError(
                f"listening on {host!r} would open the service to other machines; "
                "set an API key with TRUSTREAM_API_KEY or --api-key"
            )

    def role_of(self, path: str, headers: Iterable[tuple[bytes, bytes]]) -> Role:
        """Raises `RefusedError` unless the request may go on."""
        if not self._roles:
            _check_local(path, dict(headers))
            return Role.OWNER
        if path in HEALTH_PATHS or path.startswith(ASSETS_PATH):
            return Role.READER
        scheme, _, given = dict(headers).get(b"authorization", b"").partition(b" ")
        for key, role in self._roles.items():
            if hmac.compare_digest(given.strip(), key) and scheme.lower() == b"bearer":
                return role
        raise RefusedError(
            401, "the API key is missing or wrong; send it as 'Authorization: Bearer KEY'"
        )


NO_KEYS = Keys()


async def require_full_key(connection: ASGIConnection[Any, Any, Any, Any], _: object) -> None:
    """A route's guard."""
    if connection.scope["auth"] is not Role.OWNER:
        raise RefusedError(403, f"a read-only key {Role.READER.value}")


def _check_local(path: str, headers: dict[bytes, bytes]) -> None:
    """A browser reaches loopback for any site it shows, but says truly whom it is asking for."""
    host = headers.get(b"host", b"localhost")
    # A site can point its own name at 127.0.0.1, and is then "same origin": DNS rebinding.
    named = _HOST_HEADER.fullmatch(host)
    if not (named and is_loopback((named[1] or named[2]).decode())):
        raise RefusedError(
            403, "without an API key, this service answers only as localhost or 127.0.0.1"
        )
    # Images and scripts are fetched with no Origin. A link to the page is harmless.
    foreign = path != "/" and headers.get(b"sec-fetch-site") in (b"cross-site", b"same-site")
    origin = headers.get(b"origin")
    if foreign or (origin is not None and origin != b"http://" + host):
        raise RefusedError(403, "web pages from other origins may not use this service")
