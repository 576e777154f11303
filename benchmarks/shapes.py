"""Streams of awkward shapes, with queries between the writes."""

from collections.abc import Callable, Iterator

import numpy as np

from trustream.stream.events import Delete
from trustream.stream.synthetic.generator import generate

from .measuring import duration, in_new_process, seconds
from .traffic import Traffic
from .workloads import ROW, as_rows, columns, long_tail, stream_file, warm_model

HEADER = ("Stream", "Ratings", "Ingest, an event", "A prediction", "A top 10", "`itbcf-cb`")
LIVE, LIVE_SECONDS = 2_000, 1
"""For each kind of query, this many of the last events arrive one by one, or as many as fit."""
BATCH = 100_000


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


def random_times() -> np.ndarray:
    return np.random.default_rng(0).permutation(_stored(1_000_000))


SHAPES: dict[str, Callable[[], np.ndarray]] = {
    "260,000 items with a long tail, 20,000 users": long_tail,
    "A million users with three ratings each": many_users,
    "One user with 20,000 ratings, who is asked about": one_keen_user,
    "One item with 500,000 raters, which is asked about": one_hit,
    "Half edits and deletes": half_edits,
    "Times in random order": random_times,
}


def _run(name: str) -> list[str]:
    model, rows = warm_model(), SHAPES[name]()
    bulk, live = rows[: -3 * LIVE], rows[-3 * LIVE :]

    def take(batch: np.ndarray) -> None:
        deleted = batch["rating"] == 0
        model.learn_many(*columns(batch[~deleted]))
        model.ingest([Delete(str(u), str(i), time) for u, i, _, time in batch[deleted].tolist()])

    ingest = sum(seconds(take, bulk[start : start + BATCH]) for start in range(0, len(bulk), BATCH))
    cells = [duration(ingest / len(bulk))]
    queries = (
        model.predict_one,
        lambda user, _: model.recommend(user),
        lambda user, item: model.predict_one(user, item, method="itbcf-cb"),
    )
    for events, query in zip(np.split(live, 3), queries, strict=True):
        rated = events[events["rating"] > 0]
        times = Traffic(model, rated[1:], rated).times(query, len(rated) - 1, LIVE_SECONDS)
        cells.append(duration(np.median(times)))
        take(events)
    return [f"{model.counts().ratings:,}", *cells]


def shapes() -> Iterator[tuple[str, ...]]:
    for name in SHAPES:
        yield name, *in_new_process(_run, name)
