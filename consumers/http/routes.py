"""The handlers. Litestar makes the OpenAPI document from their types."""

import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, get_args

import msgspec
from litestar import Request, get, head, post
from litestar.handlers import HTTPRouteHandler
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from ...stream.events import SentEvent
from ...stream.records.body import MAX_BODY_EVENTS, decode_body
from ...stream.replay import size_of
from ...stream.values import to_id
from ..kafka.report import Erasure
from ..service.queries import attributes, bursts, contents, lists, predictions, shelves
from ..service.queries.base import Query
from ..service.service import Service, Status
from .access import Role, require_full_key
from .bodies import Bodies
from .errors import RefusedError, failing_with
from .lanes import Lane
from .limits import Limits
from .metrics import Metrics
from .parameters import Parameters, schema_of, taking_body
from .replies import Accepted, Health, Samples
from .runner import QueryRunner

AnyRequest = Request[Any, Any, Any]

QUERIES: tuple[type[Query[Any]], ...] = (
    predictions.PredictQuery,
    predictions.ExplainQuery,
    predictions.PredictManyQuery,
    predictions.TrustQuery,
    predictions.SimilarityQuery,
    lists.RecommendQuery,
    lists.RecommendManyQuery,
    lists.RerankQuery,
    lists.SimilarQuery,
    lists.TrendingQuery,
    shelves.ShelfQuery,
    shelves.ShelvesQuery,
    shelves.ExperimentQuery,
    contents.HistoryQuery,
    contents.RatingsQuery,
    contents.ExportQuery,
    contents.ItemQuery,
    contents.ItemsQuery,
    contents.UsersQuery,
    contents.SuspectsQuery,
    bursts.BurstAccountsQuery,
    bursts.BurstDeletesQuery,
    attributes.AttributesQuery,
    contents.MethodsQuery,
    contents.RejectsQuery,
)
# This many posts can wait for one commit.
POSTING_THREADS = 64
_METRICS_TYPE = CONTENT_TYPE_PLAIN_0_0_4.removesuffix("; charset=utf-8")


class _Erase(msgspec.Struct, forbid_unknown_fields=True):
    user: str | int


class Routes:
    """Queries, posts and reports each have threads of their own, so none waits for another."""

    def __init__(self, service: Service, limits: Limits, metrics: Metrics) -> None:
        self._service, self._metrics = service, metrics
        self.bodies = Bodies(limits.bytes_in_flight)
        self._queries = QueryRunner(limits, service.is_stopping)
        metrics.slow_queries.set_function(self._queries.slow_queries)
        self._posts = Lane("posts", POSTING_THREADS, limits.queue)
        self._erasures = Lane("erasures", 1, limits.queue)
        self._reports = Lane("reports", 1, limits.queue)

    def handlers(self) -> list[HTTPRouteHandler]:
        return [
            *(handler for kind in QUERIES for handler in self._query_handlers(kind)),
            self._events_handler(),
            self._erase_handler(),
            *self._report_handlers(),
            *self._health_handlers(),
        ]

    def close(self) -> None:
        for threads in (self._queries, self._posts, self._erasures, self._reports):
            threads.close()

    def _query_handlers(self, kind: type[Query[Any]]) -> list[HTTPRouteHandler]:
        parameters, model = Parameters(kind), self._service.model
        run = self._queries.run_bulk if kind.is_bulk else self._queries.run
        latency, reply = self._metrics.latency.labels(kind.route), kind.answer_type()
        guards = [require_full_key] if kind.needs_full_key else None

        def ask(query: Query[Any], request: AnyRequest) -> Awaitable[Any]:
            is_reader = request.scope["auth"] is Role.READER
            answer = query.answer_naming_nobody if is_reader else query.answer
            return run(partial(answer, model), request.receive)

        @_get(kind.route, kind.__doc__, 504, operation_class=parameters.in_url(), guards=guards)
        async def by_url(request: AnyRequest) -> reply:  # type: ignore[valid-type]
            start = time.perf_counter()
            answer = await ask(parameters.from_url(request.scope["query_string"]), request)
            latency.observe(time.perf_counter() - start)
            return answer  # type: ignore[no-any-return]

        @_post(kind.route, kind.__doc__, 504, operation_class=parameters.in_body(), guards=guards)
        async def by_body(request: AnyRequest) -> reply:  # type: ignore[valid-type]
            start = time.perf_counter()
            async with self.bodies.of(request) as body:
                answer = await ask(parameters.from_body(body), request)
            latency.observe(time.perf_counter() - start)
            return answer  # type: ignore[no-any-return]

        return [by_url, by_body]

    def _events_handler(self) -> HTTPRouteHandler:
        route, event = "/v1/events", {"oneOf": list(map(schema_of, get_args(SentEvent)))}
        latency = self._metrics.latency.labels(route)
        events = {"type": "array", "items": event, "maxItems": MAX_BODY_EVENTS}
        summary = "Apply events, all or none; answers once they are durable and visible"
        taking_events = taking_body({"anyOf": [event, events]})

        @_post(route, summary, operation_class=taking_events, guards=[require_full_key])
        async def take_events(request: AnyRequest) -> Accepted:
            start = time.perf_counter()
            async with self.bodies.of(request) as body:
                accepted = await self._posts.run(partial(self._publish, body))
            latency.observe(time.perf_counter() - start)
            return accepted

        return take_events

    def _publish(self, body: bytes) -> Accepted:
        events = decode_body(body, self._service.model.scale)
        count = size_of(events)
        return Accepted(count, *(self._service.publish(events) if count else ()))

    def _erase_handler(self) -> HTTPRouteHandler:
        summary = "Forget a user, and tombstone their records in compacted Kafka topics"
        taking_user = taking_body(schema_of(_Erase))

        @_post("/v1/erase", summary, operation_class=taking_user, guards=[require_full_key])
        async def erase(request: AnyRequest) -> Erasure:
            async with self.bodies.of(request) as body:
                user = to_id(msgspec.json.decode(body, type=_Erase).user, "user")
            return await self._erasures.run(partial(self._service.erase, user))

        return erase

    def _report_handlers(self) -> list[HTTPRouteHandler]:
        @_get("/v1/status", "Counts, lag and live accuracy")
        async def status() -> Status:
            return await self._reports.run(self._service.status)

        @_get("/v1/activity", "The last minutes, by second")
        async def activity() -> Samples:
            return Samples(self._service.activity.samples())

        @_get("/metrics", "Prometheus metrics", media_type=_METRICS_TYPE)
        async def metrics() -> bytes:
            return await self._reports.run(self._metrics.text)

        return [status, activity, metrics]

    def _health_handlers(self) -> list[HTTPRouteHandler]:
        def why_unhealthy() -> str | None:
            # These routes need no key, so the cause stays in /v1/status and the log.
            return self._service.why_unhealthy() and "unhealthy; /v1/status says why"

        return [
            *_check("healthz", "Fails when a restart would help", why_unhealthy),
            *_check("readyz", "Fails until warm and caught up", self._service.why_not_ready),
        ]


def _get(route: str, summary: str | None, *failures: int, **options: Any) -> HTTPRouteHandler:
    options |= {"summary": summary, "responses": failing_with(503, *failures)}
    return get(route, operation_id=f"get_{_name_of(route)}", **options)


def _post(route: str, summary: str | None, *failures: int, **options: Any) -> HTTPRouteHandler:
    options |= {"summary": summary, "responses": failing_with(413, 503, *failures)}
    return post(route, operation_id=f"post_{_name_of(route)}", status_code=200, **options)


def _name_of(route: str) -> str:
    return route.rpartition("/")[2].replace("-", "_")


def _check(name: str, summary: str, why_not: Callable[[], str | None]) -> list[HTTPRouteHandler]:
    def require_passing() -> None:
        if reason := why_not():
            raise RefusedError(503, reason)

    @_get(f"/{name}", summary, security=[{}])
    async def check() -> Health:
        require_passing()
        return Health("ok")

    @head(f"/{name}", include_in_schema=False)
    async def check_silently() -> None:
        require_passing()

    return [check, check_silently]
