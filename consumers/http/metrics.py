"""The service in Prometheus's text format."""

from collections.abc import Iterator

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    Metric,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from ...methods.answers import ShardStatus, Tuning
from ..service.service import Service

LATENCY_BUCKETS = (1e-4, 2.5e-4, 5e-4, 1e-3, 2.5e-3, 5e-3, 0.01, 0.025, 0.1, 0.25, 1, 5)


class Metrics(Collector):
    def __init__(self, service: Service) -> None:
        self._service = service
        self._registry = CollectorRegistry(auto_describe=False)
        self._registry.register(self)
        ProcessCollector(registry=self._registry)
        self.latency = Histogram(
            "trustream_request_seconds",
            "Time taken by requests that succeeded",
            ["route"],
            registry=self._registry,
            buckets=LATENCY_BUCKETS,
        )
        self.slow_queries = Gauge(
            "trustream_slow_queries",
            "Slow queries that are running or waiting",
            registry=self._registry,
        )
        self.failures = Counter(
            "trustream_failed_requests",
            "Requests answered with an error",
            ["status"],
            registry=self._registry,
        )

    def text(self) -> bytes:
        return generate_latest(self._registry)

    def collect(self) -> Iterator[Metric]:
        status = self._service.status()
        live, hits = status.live_error, status.live_hits
        passed_over = status.kafka.passed_over if status.kafka else None
        counters = {
            "events": ("Events applied since the start", status.events),
            "rejected": ("Kafka records that could not be applied", status.rejected),
            "passed_over": ("Kafka records left out on purpose", passed_over),
            "cache_hits": ("Rows of sums found in the cache", status.cache_hits),
            "cache_misses": ("Rows of sums that had to be built", status.cache_misses),
            "live_scored": ("Ratings predicted before they were learned", live.scored),
            "live_hits_scored": ("Interactions looked for in a list beforehand", hits.scored),
            "live_drifts": ("Lasting changes in the live error", live.drifts),
        }
        gauges = {
            "healthy": ("1 while /healthz passes", self._service.why_unhealthy() is None),
            "read_only": ("1 while events cannot be stored", status.read_only),
            "ready": ("1 while /readyz passes", status.ready),
            "lag": ("Kafka records not yet applied", status.lag),
            "ratings": ("Current ratings", status.ratings),
            "interactions": ("Current interactions", status.interactions),
            "newest_event_seconds": ("The stream's own date, as Unix time", status.newest),
            "users": ("Users with a rating or an interaction", status.users),
            "items": ("Items with a rating or an interaction", status.items),
            "trust_statements": ("Current trust statements", status.trust_statements),
            "suspects": ("Bursts of the stream's last week being discounted", status.suspects),
            "cache_bytes": ("Memory held by the cache", status.cache_bytes),
            "live_mae": ("Rolling mean absolute error", live.mae),
            "live_rmse": ("Rolling root mean squared error", live.rmse),
            "live_baseline_mae": ("The same for each item's mean", live.baseline.mae),
            "live_hit_rate": ("How often the next item was in the top 10", hits.hit_rate),
            "live_baseline_hit_rate": ("The same for popularity", hits.baseline_hit_rate),
            "fit_time_seconds": ("The last fit of the ranking, as Unix time", status.fitted_at),
            "fit_in_use": ("1 while lists use fitted weights", status.weights == "fitted"),
        }
        for family, values in ((CounterMetricFamily, counters), (GaugeMetricFamily, gauges)):
            for name, (meaning, value) in values.items():
                if value is not None:
                    yield family(f"trustream_{name}", meaning, value)
        if status.fit and status.weights != "imported":
            yield _fit_scores(status.fit)
        if status.shards:
            yield _shard_events(status.shards)


def _shard_events(shards: list[ShardStatus]) -> Metric:
    meaning = "Current ratings and interactions on each shard"
    family = GaugeMetricFamily("trustream_shard_events", meaning, labels=["shard"])
    for one in shards:
        family.add_metric([str(one.shard)], one.ratings + one.interactions)
    return family


def _fit_scores(fit: Tuning) -> Metric:
    meaning = "nDCG@10 on the cases that the last fit was tested on"
    family = GaugeMetricFamily("trustream_fit_ndcg", meaning, labels=["ranking"])
    for name, score in ({"built-in": fit.before, "fitted": fit.after} | fit.rules).items():
        family.add_metric([name], score)
    return family
