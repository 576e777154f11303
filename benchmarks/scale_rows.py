"""25 million generated ratings on one machine."""

import statistics
import tempfile
from pathlib import Path

import numpy as np
from scipy import sparse

from trustream import Recommender

from .measuring import in_new_process, seconds
from .workloads import (
    ROW,
    ask_at_random,
    batches_in,
    columns,
    random_pairs,
    stream_file,
    warm_model,
)

LARGE, SMALL = 25_000_000, 2_500_000


def fill(model: Recommender, path: Path) -> float:
    """Stream the file into the model, and give the seconds that the model took."""
    return sum(seconds(model.learn_many, *columns(rows)) for rows in batches_in(path))


def _ingest(path: Path, folder: str) -> float:
    model = warm_model()
    time = fill(model, path) + seconds(ask_at_random, model)
    model.save(folder)
    return time


def _restart(folder: str) -> float:
    warm_model()
    return seconds(lambda: ask_at_random(Recommender.load(folder)))


def growth() -> dict[str, list[float]]:
    """Seconds a rating to ingest and to restart, and the peak bytes: at 25 million, then 2.5."""
    measured = {"ingest": [], "restart": [], "peak": []}
    for size in (LARGE, SMALL):
        rounds = []
        for _ in range(3):
            with tempfile.TemporaryDirectory() as folder:
                ingest, ingest_peak = in_new_process(_ingest, stream_file(size), folder)
                restart, restart_peak = in_new_process(_restart, folder)
            rounds.append((ingest / size, restart / size, max(ingest_peak, restart_peak)))
        for name, values in zip(measured, zip(*rounds, strict=True), strict=True):
            measured[name].append(statistics.median(values))
    return measured


def _similarity_row(by_owner: sparse.csr_array, by_link: sparse.csr_array, means, owner: int):
    """Pearson's for one row against all. It reads only the lists that hold a co-rating."""
    span = slice(*by_owner.indptr[owner : owner + 2])
    x, shared = by_owner.data[span] - means[owner], by_link[by_owner.indices[span]]
    shared.data -= means[shared.indices]
    ones = np.ones(len(x))
    xy = x @ shared
    shared.data **= 2
    yy = ones @ shared
    shared.data[:] = 1
    xx, overlap = (x * x) @ shared, ones @ shared
    return np.where(overlap >= 2, xy / np.sqrt(np.maximum(xx * yy, 1e-18)), 0)


def first_prediction(methods: tuple[str, ...]) -> list[float]:
    """Our median seconds for each method, then scipy's for the two similarity rows alone."""
    path, medians = stream_file(LARGE), []
    for method in methods:
        model = warm_model(method=method)
        fill(model, path)
        model.counts()
        pairs = random_pairs(model, 300)
        medians.append(statistics.median(seconds(model.predict_one, *pair) for pair in pairs))
        del model
    rows = np.fromfile(path, ROW)
    by_user = sparse.csr_array((rows["rating"].astype(float), (rows["user"], rows["item"])))
    by_item = by_user.T.tocsr()
    user_means, item_means = (m.sum(1) / np.diff(m.indptr).clip(1) for m in (by_user, by_item))

    def two_rows(user: str, item: str) -> None:
        _similarity_row(by_user, by_item, user_means, int(user))
        _similarity_row(by_item, by_user, item_means, int(item))

    return [*medians, statistics.median(seconds(two_rows, *pair) for pair in pairs)]
