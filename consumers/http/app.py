"""The routes of the service."""

import asyncio
import codecs
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import msgspec
from litestar import Litestar, Request, Response, get, post, route
from litestar.exceptions import HTTPException, InternalServerException
from litestar.handlers import HTTPRouteHandler
from litestar.types import ASGIApp, Receive, Scope, Send
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from ...stream.records.body import decode_body
from ...stream.records.json_text import TooLargeError
from ...stream.replay import size_of
from ..service.queries import QUERIES, PredictQuery, Query, SessionQuery
from ..service.service import Service
from . import page, parameters
from .access import check_access
from .errors import RefusedError, describe
from .metrics import Metrics
from .openapi import document
from .replies import MAX_BODY_BYTES, Accepted, Health, Samples
from .scheduler import Scheduler

PREDICT_PATH = "/v1/predict"
# This many posts can wait for one commit.
POSTING_THREADS = 64
LARGE_QUERY_BYTES, LARGE_QUERY_RESULTS = 1_000, 100

AnyRequest = Request[Any, Any, Any]


class Application:
    """The ASGI application: every request passes the access check, then Litestar's router.

    Predictions skip the router, which would take longer than they do.
    """

    def __init__(self, service: Service, api_key: str | None = None) -> None:
        self._service = service
        self._api_key = None if api_key is None else api_key.encode()
        self._scheduler = Scheduler(service)
        self._metrics = Metrics(service)
        self._posting = ThreadPoolExecutor(POSTING_THREADS, "posts")
        self._predict = self._lookup(PREDICT_PATH, PredictQuery)
        self.router = Litestar(
            [
                *(self._query_route(path, kind) for path, kind in QUERIES.items()),
                self._posting_route("/v1/recommend", self._recommend_for_session),
                self._posting_route("/v1/events", self._take_events),
                *self._operation_routes(),
                *page.page_routes(),
            ],
            exception_handlers={Exception: lambda _, error: self._turn_down(error)},
            request_max_body_size=MAX_BODY_BYTES,
            openapi_config=None,
            logging_config=None,
            debug=False,
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            check_access(scope["path"], scope["headers"], self._api_key)
            is_prediction = scope["path"] == PREDICT_PATH and scope.get("method") == "GET"
            answer = await self._predict(scope["query_string"]) if is_prediction else None
        except Exception as error:
            await self._refuse(scope, error)(scope, receive, send)
            return
        if is_prediction:
            await send_json(send, answer)
        else:
            await self.router(scope, receive, send)

    def _refuse(self, scope: Scope, error: Exception) -> ASGIApp:
        response: Response[Any] = self._turn_down(error)
        if response.status_code == 401:
            if scope["path"] == "/":
                # A browser cannot send a key with a link, so the page comes anyway and asks for it.
                response = page.file_response(status=401)
            response.set_header("WWW-Authenticate", "Bearer")
        return response.to_asgi_response(None, Request(scope))

    def _turn_down(self, error: Exception) -> Response[Any]:
        status, problem = describe(error)
        self._metrics.failures.labels(status).inc()
        headers = error.headers if isinstance(error, HTTPException) else None
        return Response(problem, status_code=status, headers=headers)

    def _lookup(self, path: str, kind: type[Query]) -> Callable[[bytes], Awaitable[Any]]:
        latency = self._metrics.latency.labels(path)

        async def look_up(query_string: bytes) -> Any:
            start = time.perf_counter()
            result = await self._answer(parameters.from_url(kind, query_string), len(query_string))
            latency.observe(time.perf_counter() - start)
            return result

        return look_up

    def _query_route(self, path: str, kind: type[Query]) -> HTTPRouteHandler:
        look_up = self._lookup(path, kind)

        async def answer(request: AnyRequest) -> Any:
            return await look_up(request.scope["query_string"])

        return get(path, media_type="application/json")(answer)

    def _posting_route(
        self, path: str, handle: Callable[[bytes], Awaitable[Any]]
    ) -> HTTPRouteHandler:
        latency = self._metrics.latency.labels(path)

        # The body is JSON whatever its Content-Type says, so that a plain `curl -d` works.
        async def answer(request: AnyRequest) -> Any:
            start = time.perf_counter()
            if request.scope["query_string"]:
                raise ValueError("this route takes its parameters in the body, not in the URL")
            try:
                body = await request.body()
            except InternalServerException:
                raise ValueError("the connection closed before the body was complete") from None
            result = await handle(body.removeprefix(codecs.BOM_UTF8))
            latency.observe(time.perf_counter() - start)
            return result

        return post(path, status_code=200, media_type="application/json")(answer)

    def _answer(self, query: Query, size: int) -> Awaitable[Any]:
        # Small queries of a kind say nothing about how long a large one will take.
        large = size > LARGE_QUERY_BYTES or getattr(query, "n", 0) > LARGE_QUERY_RESULTS
        kind = None if large else (type(query), getattr(query, "method", None))
        return self._scheduler.run(kind, query.answer)

    def _recommend_for_session(self, body: bytes) -> Awaitable[Any]:
        return self._answer(parameters.from_body(SessionQuery, body), len(body))

    def _take_events(self, body: bytes) -> Awaitable[Accepted]:
        now = self._service.arrival_time()

        def publish() -> Accepted:
            try:
                events = decode_body(body, self._service.model.scale, now)
            except TooLargeError as error:
                raise RefusedError(413, str(error)) from None
            if count := size_of(events):
                self._service.publish(events, now)
            return Accepted(count)

        return asyncio.get_running_loop().run_in_executor(self._posting, publish)

    def _operation_routes(self) -> list[HTTPRouteHandler]:
        service, openapi = self._service, document(keyed=self._api_key is not None)

        @get("/v1/status", media_type="application/json")
        async def status() -> Any:
            return await self._scheduler.run("status", lambda _: service.status())

        @get("/v1/activity")
        async def activity() -> Samples:
            return Samples(service.activity.samples())

        @get("/metrics", media_type=CONTENT_TYPE_PLAIN_0_0_4.removesuffix("; charset=utf-8"))
        async def metrics() -> bytes:
            return await self._scheduler.run("metrics", lambda _: self._metrics.text())

        @route("/healthz", http_method=["GET", "HEAD"])
        async def health() -> Health:
            # These two routes need no key, so the cause stays in /v1/status and the log.
            return _passing_unless(service.problem() and "unhealthy; /v1/status says why")

        @route("/readyz", http_method=["GET", "HEAD"])
        async def readiness() -> Health:
            return _passing_unless(service.why_not_ready())

        @get("/openapi.json")
        async def description() -> dict[str, Any]:
            return openapi

        return [status, activity, metrics, health, readiness, description]


async def send_json(send: Send, answer: Any) -> None:
    body = msgspec.json.encode(answer)
    headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    await send({"type": "http.response.body", "body": body, "more_body": False})


def _passing_unless(reason: str | None) -> Health:
    if reason:
        raise RefusedError(503, reason)
    return Health("ok")
