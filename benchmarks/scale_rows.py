"""Large streams on one machine: lists beside ALS, growth with the data, memory and restarts."""

import gc
import statistics
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from trustream import Recommender

from .item_rows import TEXT_WORDS, products_with
from .measuring import peak_bytes, seconds
from .traffic import COLD, WARM, Query, Traffic
from .workloads import Stream, warm_model

SAMPLED, HELD_BACK = 30_000, 30_000
_BESIDE = "`recommend` beside another query"


def loaded(model: Recommender, stream: Stream) -> tuple[Traffic, float]:
    """Give the model all but the end of the stream. Returns its traffic, and the seconds taken."""
    rng, asked, taken = np.random.default_rng(0), [], 0.0
    for rows, is_last in _with_last(stream.batches()):
        if is_last:
            rows, arriving = rows[:-HELD_BACK], rows[-HELD_BACK:]
        taken += seconds(stream.learn, model, rows)
        asked.append(rng.choice(rows, -(-SAMPLED * len(rows) // (stream.size - HELD_BACK))))
    return Traffic(model, rng.permutation(np.concatenate(asked)), arriving), taken


def _with_last(batches: Iterator[np.ndarray]) -> Iterator[tuple[np.ndarray, bool]]:
    rows = next(batches)
    for following in batches:
        yield rows, False
        rows = following
    yield rows, True


def measure(stream: Stream, with_als: bool = False, with_restart: bool = False) -> dict:
    """Seconds for each query, by kind, just after the start and when warm; and what it all took."""
    model = warm_model()
    before = peak_bytes()
    if stream.has_text:
        model.ingest(products_with(TEXT_WORDS))
    traffic, taken = loaded(model, stream)
    found = {"ingest": taken / stream.size, "before": before, "counts": model.counts()}
    queries = {
        "list": lambda user, _: traffic.model.recommend(user),
        "similar": lambda _, item: traffic.model.similar_items(item),
    }
    if stream.is_rated:
        queries["prediction"] = lambda user, item: traffic.model.predict_one(user, item)
    for kind, query in queries.items():
        model.cache_mb = model.cache_mb  # Any change of settings empties the caches.
        found[kind] = traffic.cold_and_warm(query)
    if stream.is_wide:
        found["wide"] = _every_query(traffic, queries)
    found["peak"] = peak_bytes()
    if with_als:
        traffic.rate(queries["list"], 2, COLD)
        rounds = [[traffic.rate(queries["list"], threads) for threads in (1, 2)] for _ in range(3)]
        found["rates"] = list(map(statistics.median, zip(*rounds, strict=True)))
    if with_restart:
        with tempfile.TemporaryDirectory() as folder:
            found["save"] = seconds(model.save, folder)
            found["stored"] = sum(file.stat().st_size for file in Path(folder).iterdir())
            expected = model.recommend(user := str(traffic.asked["user"][0]))
            model = traffic.model = None
            gc.collect()
            found["restart"] = seconds(_restart, folder, user, expected)
        found["peak"] = peak_bytes()
    if with_als:  # Last, so that its memory is not counted.
        found["als"] = _als_seconds(stream, traffic.asked["user"][:WARM].tolist())
    return found


def _every_query(traffic: Traffic, queries: dict[str, Query]) -> dict[str, list[float]]:
    """By call: the first with empty caches, the median, and the first after new ids' events."""
    model, found = traffic.model, {}
    calls = {
        "`recommend`": queries["list"],
        _BESIDE: lambda user, _: model.state.read(lambda busy: model.recommend(user)),
        "`recommend` for a session": lambda _, item: model.recommend(session=[item]),
        "`similar_items`": queries["similar"],
        "`trending`": lambda *_: model.trending("week"),
        "`suspects`": lambda *_: model.suspects(),
        "`counts`": lambda *_: model.counts(),
    }
    if "prediction" in queries:
        calls["`predict_one`"] = queries["prediction"]
    for name, query in calls.items():
        if name != _BESIDE:  # That one needs a second workspace, beside the warm one.
            model.cache_mb = model.cache_mb
        first, later = seconds(traffic.step, query), traffic.times(query, COLD, limit=1)
        new = f"new to {name}"
        model.learn_one(new, new, 3) if "prediction" in queries else model.interact_one(new, new)
        found[name] = [first, statistics.median(later), seconds(traffic.step, query)]
    return found


def _restart(folder: str, user: str, expected: list) -> None:
    if [one.item for one in Recommender.load(folder).recommend(user)] != [
        one.item for one in expected
    ]:
        raise AssertionError("the restarted model gives another list")


def _als_seconds(stream: Stream, users: list[int]) -> float:
    """The median for a top 10, refitting the user. Training is not counted, so one pass does."""
    from implicit.cpu.als import AlternatingLeastSquares
    from scipy import sparse
    from threadpoolctl import threadpool_limits

    rows = np.concatenate([batch[["user", "item"]] for batch in stream.batches()])
    matrix = sparse.csr_matrix((np.ones(len(rows), np.float32), (rows["user"], rows["item"])))
    with threadpool_limits(1):
        als = AlternatingLeastSquares(factors=64, iterations=1, num_threads=1, random_state=0)
        als.fit(matrix, show_progress=False)
        top_10 = partial(als.recommend, N=10, recalculate_user=True)
        return statistics.median(
            seconds(lambda user=user: top_10(user, matrix[user])) for user in users
        )
