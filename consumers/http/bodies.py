"""Takes in the bodies of requests, within a limit on the memory that they hold together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from litestar import Request
from litestar.exceptions import InternalServerException

from .errors import RefusedError

# Bodies this small are always taken, so that large uploads cannot shut out ordinary requests.
SMALL_BODY_BYTES = 64 * 2**10


class Bodies:
    """Counts bytes as they arrive: a length that is announced and never sent holds nothing."""

    def __init__(self, most_bytes: int) -> None:
        self.bytes_held = 0
        self._most_bytes = most_bytes

    @asynccontextmanager
    async def of(self, request: Request[Any, Any, Any]) -> AsyncIterator[bytes]:
        """The body, whatever its Content-Type says, so that a plain `curl -d` works."""
        if request.scope["query_string"]:
            raise ValueError("a POST takes its parameters in the body, not in the URL")
        chunks, size = [], 0
        try:
            try:
                async for chunk in request.stream():
                    chunks.append(chunk)
                    size += len(chunk)
                    self.bytes_held += len(chunk)
                    if size > SMALL_BODY_BYTES and self.bytes_held > self._most_bytes:
                        raise RefusedError(503, "too many bytes are in flight; try again shortly")
            except InternalServerException:
                raise ValueError("the connection closed before the body was complete") from None
            body = b"".join(chunks)
            chunks.clear()
            yield body
        finally:
            chunks.clear()
            self.bytes_held -= size
