"""The ratings that the benchmarks run on."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from trustream import Recommender
from trustream.stream.replay import in_time_order
from trustream.stream.source import Source
from trustream.stream.sources import read_source
from trustream.stream.synthetic.generator import generate
from trustream.stream.table import RatingTable

from .measuring import in_new_process

ROW = np.dtype([("user", "i4"), ("item", "i4"), ("rating", "f4"), ("time", "f8")])
BATCH = 100_000
QUERIES = 1_000
# Ratings, users and items of the generated streams; the largest are those of MovieLens 25M.
GENERATED = {
    2_500_000: (16_000, 16_000),
    10_000_000: (70_000, 35_000),
    25_000_000: (160_000, 60_000),
}
_LOCAL_FOLDERS = {"ml-100k": "ml-100k", "ml-1m": "ml-1m-untimed"}


def movielens_source(name: str) -> Source:
    """From the folder that TRUSTREAM_TEST_DATA names, or else downloaded."""
    folder = os.environ.get("TRUSTREAM_TEST_DATA")
    return read_source(Path(folder, _LOCAL_FOLDERS[name]) if folder else name)


def movielens(name: str) -> RatingTable:
    """In time order. A copy without times is shuffled."""
    table = movielens_source(name).ratings
    if np.isnan(table.timestamps).all():
        return table[np.random.default_rng(0).permutation(len(table))]
    return in_time_order(table)


def as_rows(table: RatingTable) -> np.ndarray:
    """With the numbers that MovieLens and the generator use as ids."""
    rows = np.empty(len(table), ROW)
    for name, ids in (("user", table.users), ("item", table.items)):
        rows[name] = np.array(list(map(int, ids.names)), np.int32)[ids.codes]
    rows["rating"], rows["time"] = table.ratings, table.timestamps
    return rows


def columns(rows: np.ndarray) -> list[np.ndarray]:
    return [np.ascontiguousarray(rows[name]) for name in ROW.names]


def stream_file(size: int) -> Path:
    """A file of `ROW`s, made once by another process so that making it is in no measurement."""
    path = Path(tempfile.gettempdir(), f"trustream-bench-{os.getuid()}", f"{size}.rows")
    if not path.exists():
        path.parent.mkdir(0o700, exist_ok=True)
        in_new_process(_write_stream, size, path)
    return path


def _write_stream(size: int, path: Path) -> None:
    names = {100_000: "ml-100k", 1_000_000: "ml-1m"}
    table = movielens(names[size]) if size in names else generate(size, *GENERATED[size]).ratings
    as_rows(table).tofile(path.with_suffix(".part"))
    path.with_suffix(".part").rename(path)


def batches_in(path: Path) -> Iterator[np.ndarray]:
    with path.open("rb") as file:
        while len(rows := np.fromfile(file, ROW, BATCH)):
            yield rows


def warm_model(**settings: object) -> Recommender:
    model = Recommender(**settings)
    model.warm_up()
    return model


def random_pairs(model: Recommender, count: int = QUERIES, seed: int = 0) -> list[tuple[str, str]]:
    """Users and items drawn evenly from those that the model has seen."""
    rng = np.random.default_rng(seed)
    model.state.flush()
    users, items = (
        [names[code] for code in rng.integers(1, len(names), count).tolist()]
        for names in (model.state.users.names, model.state.items.names)
    )
    return list(zip(users, items, strict=True))


def ask_at_random(model: Recommender) -> None:
    """Ends every ingest timing, so that work put off until the first read is counted."""
    model.predict_many(*zip(*random_pairs(model), strict=True))
