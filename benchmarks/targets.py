"""The speed targets, each measured beside its peer in the same run."""

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from tests.support.broker import Broker
from trustream.methods.names import DEFAULT_METHOD

from . import http_rows, item_rows, kafka_rows, python_rows, release_rows, scale_rows
from .measuring import duration, figure, in_new_process
from .workloads import Stream, movielens, movielens_source

HEADER = ("Work", "Against", "Ours", "Theirs", "Ratio")
SIZES_HEADER = (
    "Stream",
    "Users",
    "Items",
    "Ingest, an event",
    "Peak memory",
    "By the rule",
    "Stored",
    "Restart",
)
WIDE_HEADER = ("Call", "The first, with empty caches", "Median", "The first after new ids")
METHODS = ("itbcf-cb", DEFAULT_METHOD)
MILLION = 1_000_000
STREAMS = {
    "1 million ratings": Stream(MILLION),
    "10 million ratings": Stream(10 * MILLION),
    "25 million ratings": Stream(25 * MILLION),
    "100 million ratings": Stream(100 * MILLION),
    "10 million interactions": Stream(10 * MILLION, False),
    "10 million interactions, items with text": Stream(10 * MILLION, False, has_text=True),
    "100 million interactions": Stream(100 * MILLION, False),
    "20 million ratings, wide": Stream(20 * MILLION, is_wide=True),
    "20 million interactions, wide": Stream(20 * MILLION, False, is_wide=True),
}
NOT_RESTARTED = ("100 million ratings", "20 million ratings, wide")
MEMORY_TARGETS = {"100 million interactions": (7.5, 4)}


def _verdict(meets: Callable[[float], bool], must: float, goal: float) -> str:
    """A last cell, which is printed but is no part of the manual's table."""
    reached = "goal" if meets(goal) else "must" if meets(must) else "NEITHER"
    return f"reaches {reached} (must {must:g}, goal {goal:g})"


class Row(NamedTuple):
    work: str
    against: str
    must: float
    goal: float
    is_ceiling: bool = False
    """The ratio is our time over theirs and must stay under the target; else it is a speed-up."""

    def cells(self, ours: float, theirs: float) -> tuple[str, ...]:
        ratio = float(ours / theirs if self.is_ceiling else theirs / ours)
        shown = f"{figure(ratio)}x {'the time' if self.is_ceiling else 'the speed'}"
        verdict = _verdict(ratio.__lt__ if self.is_ceiling else ratio.__ge__, self.must, self.goal)
        return self.work, self.against, duration(ours), duration(theirs), shown, verdict


def _on_one_core(row: Row, work: Callable[..., list[float]], *args: object) -> tuple[str, ...]:
    return row.cells(*in_new_process(work, *args, cores=1))


def learning() -> Iterator[tuple[str, ...]]:
    river = "River `learn_one`"
    for as_text, form in ((False, "integer arrays"), (True, "lists of text ids")):
        yield _on_one_core(
            Row(f"`learn_many`, {form}", river, 9, 20), python_rows.learn_many, as_text
        )
    yield _on_one_core(Row("`learn_one`", river, 4, 8), python_rows.learn_one)
    for method in METHODS:
        row = Row(f"`predict_then_learn`, `{method}`", "River predict and learn", 1, 2)
        yield _on_one_core(row, python_rows.predict_then_learn, method)
        row = Row("The same on 260,000 items", "itself on MovieLens 100K", 10, 3, True)
        yield _on_one_core(row, python_rows.long_tail_against_100k, method)


def hold_out() -> Iterator[tuple[str, ...]]:
    for name, must in ("ml-100k", 9), ("ml-1m", 18):
        *ours, theirs = in_new_process(python_rows.hold_out, name, METHODS, cores=1)
        for method, time in zip(METHODS, ours, strict=True):
            row = Row(f"Hold-out, {name}, `{method}`", "Surprise KNNWithMeans", must, 30)
            yield row.cells(time, theirs)


@cache
def _measured(name: str) -> dict:
    with_als = name in ("10 million ratings", "10 million interactions")
    return in_new_process(scale_rows.measure, STREAMS[name], with_als, name not in NOT_RESTARTED)


def lists() -> Iterator[tuple[str, ...]]:
    yield _on_one_core(Row("A top 10, MovieLens 100K", "rtrec", 1, 3), python_rows.recommend)
    for kind, must, goal in (("ratings", 0.4, 1), ("interactions", 1, 2)):
        found = _measured(name := f"10 million {kind}")
        for when, times in found["list"].items():
            row = Row(f"A top 10, {name}, {when}", "ALS", must, goal)
            yield row.cells(np.median(times), found["als"])
            row = Row(f"Its 99th percentile, {when}", "its median", 4, 2, True)
            yield row.cells(*np.percentile(times, [99, 50]))
        one, two = found["rates"]
        yield Row("The same from two threads", "one thread", 1.7, 1.9).cells(1 / two, 1 / one)
    large, small = _measured("10 million ratings"), _measured("1 million ratings")
    for query, label in (("prediction", "A prediction"), ("similar", "`similar_items`")):
        for when, times in large[query].items():
            row = Row(f"{label}, 10 million ratings, {when}", "MovieLens 1M", 2, 1.3, True)
            yield row.cells(np.median(times), np.median(small[query][when]))


def scale() -> Iterator[tuple[str, ...]]:
    compared = {
        "100 million ratings": "10 million ratings",
        "100 million interactions": "10 million interactions",
        "20 million ratings, wide": "10 million ratings",
        "20 million interactions, wide": "10 million interactions",
    }
    for name, against in compared.items():
        for when, times in _measured(name)["list"].items():
            smaller = _measured(against)["list"][when]
            for percentile, label in ((50, "median"), (99, "99th percentile")):
                row = Row(f"A top 10, {name}, {when}, {label}", against, 1.5, 1.2, True)
                yield row.cells(*(np.percentile(one, percentile) for one in (times, smaller)))


def _bytes_by_rule(stream: Stream, ids: int) -> float:
    """The sizing rule of the manual."""
    described = item_rows.ITEMS * (2_500 + 55 * item_rows.TEXT_WORDS) if stream.has_text else 0
    return 0.5e9 + 60 * stream.size + 270 * ids + described


def sizes() -> Iterator[tuple[str, ...]]:
    for name in STREAMS:
        found = _measured(name)
        counts, peak = found["counts"], found["peak"] / 1e9
        cells = name, f"{counts.users:,}", f"{counts.items:,}", duration(found["ingest"])
        stored = ("", "")
        if "stored" in found:
            stored = f"{found['stored'] / 1e9:.2f} GB", duration(found["restart"])
        verdict = [_verdict(peak.__lt__, *MEMORY_TARGETS[name])] if name in MEMORY_TARGETS else []
        by_rule = _bytes_by_rule(STREAMS[name], counts.users + counts.items) / 1e9
        yield *cells, f"{peak:.2f} GB", f"{by_rule:.2f} GB", *stored, *verdict


def wide() -> Iterator[tuple[str, ...]]:
    for kind in ("ratings", "interactions"):
        for call, times in _measured(f"20 million {kind}, wide")["wide"].items():
            yield f"{call}, {kind}", *map(duration, times)


def starting() -> Iterator[tuple[str, ...]]:
    (folder, versions), against = release_rows.environments(), release_rows.RELEASE_NAME
    row = Row("`trustream demo`, compiling, until its first list", against, 0.75, 1)
    yield row.cells(*(release_rows.first_demo(folder, version) for version in versions))
    for command, times in release_rows.commands(folder, versions).items():
        yield Row(f"`trustream {command} --state`", against, 0.75, 1).cells(*times)


def http() -> Iterator[tuple[str, ...]]:
    one, two = http_rows.lists_by_threads(movielens_source("ml-1m"))
    row = Row("`GET /v1/recommend`, ml-1m, two threads", "one thread", 1.6, 1.9)
    yield row.cells(1 / two, 1 / one)
    for is_bulk, slow in ((False, "a slow list"), (True, "a slow bulk query")):
        idle, beside = http_rows.predict_p99_beside_a_slow_query(movielens_source("ml-1m"), is_bulk)
        row = Row(f"`GET /v1/predict` beside {slow}, p99", "its p99 when idle", 5, 2, True)
        yield row.cells(beside, idle)


def kafka() -> Iterator[tuple[str, ...]]:
    source = movielens_source("ml-100k")
    with tempfile.TemporaryDirectory() as folder, Broker(folder) as broker:
        against = "a bare poll loop that decodes"
        for form, must, goal in (
            ("flat JSON", 1.5, 3),
            ("Debezium JSON", 0.9, 1.5),
            ("Avro", 0.8, 1.5),
        ):
            bare, ours = kafka_rows.ingest_rate(broker, source, form)
            row = Row(f"Kafka to durable state, {form}", against, must, goal)
            yield row.cells(1 / ours, 1 / bare)
        for name, waiting in ("ml-100k", "50,000"), ("ml-1m", "500,000"):
            timed = replace(movielens_source(name), ratings=movielens(name))
            bare, ours = kafka_rows.backlog_rate(broker, timed)
            yield Row(f"A backlog of {waiting} after a restart", against, 2, 3).cells(
                1 / ours, 1 / bare
            )
        idle, busy = kafka_rows.predict_p99_while_ingesting(broker, source)
        row = Row("`GET /v1/predict` at 5,000 events/s, p99", "its p99 when idle", 5, 2, True)
        yield row.cells(busy, idle)
        bare, ours = kafka_rows.produce_to_visible_p99(broker, source)
        row = Row("Produce to visible at 5,000 events/s, p99", "a bare consumer", 3, 1.5, True)
        yield row.cells(ours, bare)


GROUPS = (learning, hold_out, lists, scale, http, kafka, starting)
