"""The speed targets, each measured beside its peer in the same run."""

import statistics
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from tests.support.broker import Broker
from trustream.methods.names import DEFAULT_METHOD

from . import http_rows, kafka_rows, python_rows, scale_rows
from .measuring import duration, figure, in_new_process
from .workloads import movielens_source

HEADER = ("Work", "Against", "Ours", "Theirs", "Ratio", "Must", "Goal", "Reached", "Peak memory")
METHODS = ("itbcf-cb", DEFAULT_METHOD)


def _reached(meets: Callable[[float], bool], must: float, goal: float) -> str:
    return "goal" if meets(goal) else "must" if meets(must) else "**neither**"


class Row(NamedTuple):
    work: str
    against: str
    must: float
    goal: float
    is_ceiling: bool = False
    """The ratio is our time over theirs and must stay under the target; else it is a speed-up."""

    def cells(self, ours: float, theirs: float, peak: int | None) -> tuple[str, ...]:
        ratio = ours / theirs if self.is_ceiling else theirs / ours
        meets = ratio.__lt__ if self.is_ceiling else ratio.__ge__
        targets = (f"{'under ' * self.is_ceiling}{target:,g}x" for target in self[2:4])
        return (
            *(self.work, self.against, duration(ours), duration(theirs), f"{figure(ratio)}x"),
            *targets,
            _reached(meets, self.must, self.goal),
            f"{peak / 1e9:.2f} GB" if peak else "",
        )


def _measured(row: Row, work: Callable[..., list[float]], *args: object) -> tuple[str, ...]:
    times, peak = in_new_process(work, *args)
    return row.cells(*times, peak)


def learning() -> Iterator[tuple[str, ...]]:
    river = "River `learn_one`"
    yield _measured(Row("`learn_many`, `itbcf-cb`", river, 10, 20), python_rows.learn_many)
    yield _measured(Row("`learn_one`, `itbcf-cb`", river, 3, 6), python_rows.learn_one)
    for method, must in zip(METHODS, (1, 0.5), strict=True):
        row = Row(f"`predict_then_learn`, `{method}`", "River predict and learn", must, 2)
        yield _measured(row, python_rows.predict_then_learn, method)
    row = Row("One new rating, then a prediction", "our full recomputation", 1_000, 10_000)
    yield _measured(row, python_rows.one_new_rating)


def hold_out() -> Iterator[tuple[str, ...]]:
    for name in ("ml-100k", "ml-1m"):
        (*ours, theirs), peak = in_new_process(python_rows.hold_out, name, METHODS)
        for method, time in zip(METHODS, ours, strict=True):
            row = Row(f"Hold-out, {name}, `{method}`", "Surprise KNNWithMeans", 10, 30)
            yield row.cells(time, theirs, peak)


def lists() -> Iterator[tuple[str, ...]]:
    (ours, rtrec, river), peak = in_new_process(python_rows.recommend)
    yield Row("`recommend`, top 10", "rtrec `recommend`", 2, 5).cells(ours, rtrec, peak)
    yield Row("`recommend`, top 10", "River `rank`", 10, 30).cells(ours, river, peak)


def http() -> Iterator[tuple[str, ...]]:
    source = movielens_source("ml-100k")
    empty, ours = http_rows.predict_against_empty(source)
    row = Row("`GET /v1/predict`", "an empty Litestar route", 0.6, 0.8)
    yield row.cells(1 / ours, 1 / empty, None)
    one, two = http_rows.lists_by_threads(movielens_source("ml-1m"))
    row = Row("`GET /v1/recommend`, ml-1m, two threads", "one thread", 1.6, 1.9)
    yield row.cells(1 / two, 1 / one, None)
    idle, beside = http_rows.predict_p99_beside_a_slow_query(source)
    row = Row("`GET /v1/predict` beside a slow query, p99", "its p99 when idle", 5, 2, True)
    yield row.cells(beside, idle, None)


def kafka() -> Iterator[tuple[str, ...]]:
    source = movielens_source("ml-100k")
    with tempfile.TemporaryDirectory() as folder, Broker(folder) as broker:

        def medians(measure: Callable[..., tuple[float, float]]) -> Iterator[float]:
            rounds = [measure(broker, source) for _ in range(3)]
            return map(statistics.median, zip(*rounds, strict=True))

        against = "a bare poll loop that decodes"
        for form, must, goal in (
            ("flat JSON", 2, 3),
            ("Debezium JSON", 0.7, 1.5),
            ("Avro", 0.7, 1.5),
        ):
            bare, ours = medians(partial(kafka_rows.ingest_rate, form=form))
            row = Row(f"Kafka to durable state, {form}", against, must, goal)
            yield row.cells(1 / ours, 1 / bare, None)
        bare, ours = medians(kafka_rows.backlog_rate)
        yield Row("A backlog after a restart", against, 2, 3).cells(1 / ours, 1 / bare, None)
        idle, busy = medians(kafka_rows.predict_p99_while_ingesting)
        row = Row("`GET /v1/predict` at 5,000 events/s, p99", "its p99 when idle", 5, 2, True)
        yield row.cells(busy, idle, None)
        bare, ours = medians(kafka_rows.produce_to_visible_p99)
        row = Row("Produce to visible at 5,000 events/s, p99", "a bare consumer", 3, 1.5, True)
        yield row.cells(ours, bare, None)


def scale() -> Iterator[tuple[str, ...]]:
    growth = scale_rows.growth()
    peak = growth["peak"][0]
    memory, reached = f"{peak / 1e9:.2f} GB", _reached((peak / 1e9).__lt__, 4, 2)
    smaller = f"{growth['peak'][1] / 1e9:.2f} GB"
    work, against = "25 million ratings", "2.5 million"
    yield f"{work}: peak memory", against, memory, smaller, "", "4 GB", "2 GB", reached, memory
    for name in ("ingest", "restart"):
        yield Row(f"{work}: {name}, a rating", against, 2, 1.2, True).cells(*growth[name], peak)
    (*ours, theirs), peak = in_new_process(scale_rows.first_prediction, METHODS)
    for method, time in zip(METHODS, ours, strict=True):
        row = Row(f"{work}: a first prediction, `{method}`", "scipy.sparse, two rows", 2, 5)
        yield row.cells(time, theirs, peak)


GROUPS = (learning, hold_out, lists, http, kafka, scale)
