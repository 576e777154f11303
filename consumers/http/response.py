"""The response of a query."""

from typing import Any

import msgspec
from litestar import Response
from litestar.types import Receive, Scope, Send

_JSON = (b"content-type", b"application/json")


class JsonResponse(Response[Any]):
    """Status 200 and nothing more. Litestar's cookies and headers take half a prediction's time."""

    def __init__(self, content: Any, **unused: Any) -> None:
        self.content = msgspec.json.encode(content)

    def to_asgi_response(self, *arguments: Any, **unused: Any) -> Any:
        return self._send

    async def _send(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = [_JSON, (b"content-length", b"%d" % len(self.content))]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": self.content, "more_body": False})
