"""Streams of awkward shapes, with queries between the writes."""

import tempfile
from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np

from trustream.methods.names import DEFAULT_METHOD
from trustream.stream.events import Delete
from trustream.stream.synthetic.generator import generate

from .measuring import duration, in_new_process, median_seconds, peak_bytes, seconds
from .workloads import BATCH, ROW, as_rows, columns, stream_file, warm_model

HEADER = (
    *("Stream", "Ratings", "Ingest, an event", "A rating, then `itbcf-cb`"),
    *(f"Then `{DEFAULT_METHOD}`", "Then `recommend`", "Cache used", "Other bytes a rating"),
)
LIVE, LIVE_SECONDS = 6_000, 4
"""For each kind of query, this many of the last events arrive one by one, or as many as fit."""


def _stored(size: int) -> np.ndarray:
    return np.fromfile(stream_file(size), ROW)


def _made(users: np.ndarray, items: np.ndarray) -> np.ndarray:
    rows, rng = np.zeros(len(users), ROW), np.random.default_rng(0)
    rows["user"], rows["item"], rows["rating"] = users, items, rng.integers(1, 6, len(users))
    return _retimed(rng.permutation(rows))


def _retimed(rows: np.ndarray) -> np.ndarray:
    rows["time"] = 1e9 + np.arange(len(rows))
    return rows


def _popular(count: int, items: int) -> np.ndarray:
    return 1 + (items * np.random.default_rng(1).random(count) ** 3).astype(np.int32)


def long_tail() -> np.ndarray:
    rows = as_rows(generate(2_000_000, 20_000, 20_000).ratings)
    rng = np.random.default_rng(0)
    rare = rng.random(len(rows)) < 0.5
    rows["item"][rare] = rng.integers(20_001, 300_001, rare.sum())
    return rows


def many_users() -> np.ndarray:
    return _made(np.arange(3_000_000) // 3, _popular(3_000_000, 50_000))


def one_keen_user() -> np.ndarray:
    rows = as_rows(generate(1_000_000, 6_000, 30_000).ratings)
    return _retimed(np.append(rows, _made(np.zeros(20_000), np.arange(1, 20_001))))


def one_hit() -> np.ndarray:
    others = _made(np.arange(1_000_000) // 2, _popular(1_000_000, 20_000))
    return _retimed(np.append(others, _made(np.arange(500_000), np.zeros(500_000))))


def half_edits() -> np.ndarray:
    """Each rating is followed by an edit of an earlier one; a rating of 0 stands for a delete."""
    rows, rng = np.repeat(_stored(1_000_000), 2), np.random.default_rng(0)
    count = len(rows) // 2
    rows[1::2] = rows[0::2][(rng.random(count) * np.arange(count)).astype(int)]
    rows["rating"][1::2] = rng.integers(1, 6, count) * (rng.random(count) < 0.5)
    return _retimed(rows)


def random_arrival() -> np.ndarray:
    return _retimed(np.random.default_rng(0).permutation(_stored(2_500_000)))


SHAPES: dict[str, tuple[Callable[[], np.ndarray], float]] = {
    "MovieLens 1M": (lambda: _stored(1_000_000), 1024),
    "MovieLens 1M, cache a tenth of its rows": (lambda: _stored(1_000_000), 90),
    "10 million generated": (lambda: _stored(10_000_000), 1024),
    "300,000 items with a long tail, 20,000 users": (long_tail, 1024),
    "A million users with three ratings each": (many_users, 1024),
    "One user with 20,000 ratings, who is asked about": (one_keen_user, 1024),
    "One item with 500,000 raters, which is asked about": (one_hit, 1024),
    "Half edits and deletes": (half_edits, 1024),
    "Users in random order": (random_arrival, 1024),
}


def _run(path: Path, cache_mb: float) -> list[str]:
    model, rows = warm_model(cache_mb=cache_mb), np.fromfile(path, ROW)
    before = peak_bytes()
    bulk, live = rows[: -3 * LIVE], rows[-3 * LIVE :]

    def take(batch: np.ndarray) -> None:
        deleted = batch["rating"] == 0
        model.learn_many(*columns(batch[~deleted]))
        model.ingest([Delete(str(u), str(i), time) for u, i, _, time in batch[deleted].tolist()])

    edges = [*range(0, len(bulk), BATCH), len(bulk)]
    ingest = sum(seconds(take, bulk[start:end]) for start, end in pairwise(edges))
    cells = [duration((ingest + seconds(model.counts)) / len(bulk))]
    queries = (
        lambda user, item: model.predict_one(user, item, method="itbcf-cb"),
        model.predict_one,
        lambda user, _: model.recommend(user),
    )
    for events, query in zip(np.split(live, 3), queries, strict=True):

        def step(event: tuple, following: tuple, query: Callable = query) -> None:
            user, item, rating, time = event
            if rating:
                model.learn_one(user, item, rating, {"timestamp": time})
            else:
                model.unlearn_one(user, item, {"timestamp": time})
            query(*following[:2])

        cells.append(duration(median_seconds(step, pairwise(events.tolist()), LIVE_SECONDS)))
        take(events)
    counts = model.counts()
    other = (peak_bytes() - before - counts.cache_bytes) / counts.ratings
    return [f"{counts.ratings:,}", *cells, f"{counts.cache_bytes / 2**20:,.0f} MB", f"{other:.0f}"]


def shapes() -> Iterator[tuple[str, ...]]:
    with tempfile.TemporaryDirectory() as folder:
        for name, (make, cache_mb) in SHAPES.items():
            make().tofile(path := Path(folder, "stream"))
            yield name, *in_new_process(_run, path, cache_mb)[0]
