"""What a fit costs, and the time from no events to tuned lists beside the training of ALS."""

import os
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from trustream.stream.sources import read_source

from .interaction_trials import one_for_each_set, trial_of
from .measuring import duration, figure, in_new_process, seconds
from .workloads import Stream, warm_model

HEADER = ("Data", "A fit, CPU time", "From no events to a tuned list", "ALS's training", "Ratio")
RATED = ("ml-100k", "ml-latest-small", "ml-1m-untimed")
STREAMS = {
    "10 million ratings": Stream(10_000_000),
    "10 million interactions": Stream(10_000_000, False),
    "100 million interactions": Stream(100_000_000, False),
}


def real_sets() -> Iterator[tuple[str, ...]]:
    """Those in the folder that TRUSTREAM_TEST_DATA names, on one core."""
    if folder := os.environ.get("TRUSTREAM_TEST_DATA"):
        for name in *RATED, *one_for_each_set():
            fit, ours, als = in_new_process(_on_real_set, Path(folder), name, cores=1)
            yield name, *map(duration, (fit, ours, als)), f"{figure(als / ours)}x the speed"


def large_streams() -> Iterator[tuple[str, ...]]:
    for name, stream in STREAMS.items():
        yield name, duration(in_new_process(_on_stream, stream)), "", "", ""


def _on_real_set(data: Path, name: str) -> tuple[float, float, float]:
    from implicit.cpu.als import AlternatingLeastSquares
    from scipy.sparse import csr_matrix

    if name in RATED:
        source = read_source(data / name)
        table, model = source.ratings, warm_model(scale=source.scale)
    else:
        table, model = trial_of(data, name).train, warm_model()
    ingest = seconds(model.ingest, [table])
    began, listed = time.process_time(), seconds(model.recommend, table.users.names[0])
    fit = time.process_time() - began
    matrix = csr_matrix((np.ones(len(table), np.float32), (table.users.codes, table.items.codes)))
    als = AlternatingLeastSquares(factors=64)
    return fit, ingest + listed, seconds(als.fit, matrix, show_progress=False)


def _on_stream(stream: Stream) -> float:
    model = warm_model()
    for rows in stream.batches():
        stream.learn(model, rows)
    began = time.process_time()
    model.fit_if_due()
    return time.process_time() - began
