"""A connection that cannot be held open, or made to grow, by a client that does not finish.

uvicorn times only the wait between requests, and takes headers of any size.
"""

import asyncio
from http import HTTPStatus
from typing import Any

import msgspec
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from .limits import MAX_HEAD_BYTES
from .replies import Problem


class Connection(HttpToolsProtocol):
    def __init__(self, *arguments: Any, send_seconds: float, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._send_seconds = send_seconds
        self._in_head = self._in_request = True
        self._head_bytes = 0
        self._request_timer: asyncio.TimerHandle | None = None
        self._answer_timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._time_request()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        for timer in (self._request_timer, self._answer_timer):
            if timer:
                timer.cancel()

    def data_received(self, data: bytes) -> None:
        if self._in_head:
            self._head_bytes += len(data)
        self._in_request = True
        super().data_received(data)
        if self._in_head and self._head_bytes > MAX_HEAD_BYTES:
            self._refuse(431, f"the URL and headers are larger than {MAX_HEAD_BYTES // 2**10} KiB")
        elif self._in_request and self._request_timer is None:
            self._time_request()

    def on_message_begin(self) -> None:
        self._in_request = True
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        super().on_headers_complete()
        self._in_head, self._head_bytes = False, 0

    def on_message_complete(self) -> None:
        self._in_head, self._in_request = True, False
        if self._request_timer:
            self._request_timer.cancel()
            self._request_timer = None
        super().on_message_complete()

    def send_400_response(self, msg: str) -> None:
        self._refuse(400, "the request is not valid HTTP, or its URL is longer than 64 KiB")

    def pause_writing(self) -> None:
        super().pause_writing()
        self._answer_timer = self.loop.call_later(self._send_seconds, self.transport.abort)

    def resume_writing(self) -> None:
        super().resume_writing()
        if self._answer_timer:
            self._answer_timer.cancel()

    def shutdown(self) -> None:
        """Nothing of half a request was applied, so a stop need not wait for the rest."""
        if self._in_request and not self._in_head:
            self._refuse(503, "the service is stopping")
        else:
            super().shutdown()

    def _time_request(self) -> None:
        reason = f"the request was not complete after {self._send_seconds:g} s"
        self._request_timer = self.loop.call_later(self._send_seconds, self._refuse, 408, reason)

    def _refuse(self, status: int, reason: str) -> None:
        if self._in_head:
            is_owed_an_answer = self._head_bytes > 0
        else:
            is_owed_an_answer = not self.cycle.response_started
        if is_owed_an_answer and not self.transport.is_closing():
            body = msgspec.json.encode(Problem(reason))
            head = (
                f"HTTP/1.1 {status} {HTTPStatus(status).phrase}\r\nconnection: close\r\n"
                f"content-type: application/json\r\ncontent-length: {len(body)}\r\n\r\n"
            )
            self.transport.write(head.encode() + body)
        self.transport.close()
