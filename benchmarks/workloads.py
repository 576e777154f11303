"""The events that the benchmarks run on."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from trustream import Recommender
from trustream.stream.replay import in_time_order
from trustream.stream.source import Source
from trustream.stream.sources import read_source
from trustream.stream.synthetic.generator import generate
from trustream.stream.synthetic.shop import Shop
from trustream.stream.table import IdColumn, InteractionTable, RatingTable

from .measuring import in_new_process

ROW = np.dtype([("user", "i4"), ("item", "i4"), ("rating", "f4"), ("time", "f8")])
ACTION_ROW = np.dtype([("user", "i4"), ("item", "i4"), ("action", "O"), ("time", "f8")])
BATCH = 1_000_000
# Ratings, users and items of the generated streams; the largest are those of MovieLens 25M.
GENERATED = {10_000_000: (70_000, 35_000), 25_000_000: (160_000, 60_000)}
# With 20 million events, these make over 10 million users and over 2 million items.
WIDE_CUSTOMERS, WIDE_ITEMS, PASSING_SHARE = 1_500_000, 2_200_000, 0.45
_MOVIELENS = {100_000: "ml-100k", 1_000_000: "ml-1m"}
_LOCAL_FOLDERS = {"ml-100k": "ml-100k", "ml-1m": "ml-1m-untimed"}


class Stream(NamedTuple):
    """MovieLens up to a million ratings, generated films beyond, or a generated shop."""

    size: int
    is_rated: bool = True
    is_wide: bool = False
    has_text: bool = False
    """The products of `item_rows` come before the events."""

    def batches(self) -> Iterator[np.ndarray]:
        if self.is_wide:
            yield from self._wide()
        elif not self.is_rated:
            yield from map(_action_rows, Shop(self.size).pieces(BATCH))
        elif self.size in _MOVIELENS:
            yield np.fromfile(stream_file(self.size), ROW)
        elif self.size in GENERATED:
            yield from _batches_in(stream_file(self.size))
        else:
            yield from self._repeated(min(GENERATED))

    def _wide(self) -> Iterator[np.ndarray]:
        """A huge shop, where many events are a passer-by's only one. Ratings are drawn evenly."""
        rng, users = np.random.default_rng(0), WIDE_CUSTOMERS
        for rows in map(_action_rows, Shop(self.size, users, WIDE_ITEMS).pieces(BATCH)):
            passing = np.flatnonzero(rng.random(len(rows)) < PASSING_SHARE)
            rows["user"][passing] = users + 1 + np.arange(len(passing))
            users += len(passing)
            if self.is_rated:
                rows["action"] = rng.integers(1, 6, len(rows))
            yield rows.astype(ROW) if self.is_rated else rows

    def _repeated(self, size: int) -> Iterator[np.ndarray]:
        """A generated stream over and over, sped up to fit its years, each time by new users."""
        copies, times = self.size // size, np.memmap(stream_file(size), ROW, "r")["time"]
        start, span = times[0], times[-1] - times[0]
        for copy in range(copies):
            for rows in _batches_in(stream_file(size)):
                rows["user"] += copy * GENERATED[size][0]
                rows["time"] = start + (rows["time"] - start + copy * span) / copies
                yield rows

    def learn(self, model: Recommender, rows: np.ndarray) -> None:
        (model.learn_many if self.is_rated else model.interact_many)(*columns(rows))


def movielens_source(name: str) -> Source:
    """From the folder that TRUSTREAM_TEST_DATA names, or else downloaded."""
    folder = os.environ.get("TRUSTREAM_TEST_DATA")
    return read_source(Path(folder, _LOCAL_FOLDERS[name]) if folder else name)


def movielens(name: str) -> RatingTable:
    """In time order. A copy without times is shuffled, and given one rating a minute."""
    table = movielens_source(name).ratings
    if not np.isnan(table.timestamps).all():
        return in_time_order(table)
    table = table[np.random.default_rng(0).permutation(len(table))]
    return RatingTable(table.users, table.items, table.ratings, 1e9 + 60 * np.arange(len(table)))


def _numbers(ids: IdColumn) -> np.ndarray:
    """The numbers that MovieLens and the generators use as ids."""
    return np.fromiter(map(int, ids.names), np.int32, len(ids.names))[ids.codes]


def _action_rows(table: InteractionTable) -> np.ndarray:
    rows = np.empty(len(table), ACTION_ROW)
    rows["user"], rows["item"] = _numbers(table.users), _numbers(table.items)
    rows["action"] = np.array(table.actions.names, object)[table.actions.codes]
    rows["time"] = table.timestamps
    return rows


def as_rows(table: RatingTable) -> np.ndarray:
    rows = np.empty(len(table), ROW)
    rows["user"], rows["item"] = _numbers(table.users), _numbers(table.items)
    rows["rating"], rows["time"] = table.ratings, table.timestamps
    return rows


def columns(rows: np.ndarray) -> list[np.ndarray]:
    return [np.ascontiguousarray(rows[name]) for name in rows.dtype.names]


def long_tail() -> np.ndarray:
    """600,000 ratings by 20,000 users. Every other one is of a rare item: 260,000 items in all."""
    rows, rng = as_rows(generate(600_000, 20_000, 20_000).ratings), np.random.default_rng(0)
    rare = rng.random(len(rows)) < 0.5
    rows["item"][rare] = rng.integers(20_001, 800_001, rare.sum())
    return rows


def stream_file(size: int) -> Path:
    """A file of `ROW`s, made once by another process so that making it is in no measurement."""
    path = Path(tempfile.gettempdir(), f"trustream-bench-{os.getuid()}", f"{size}.rows")
    if not path.exists():
        path.parent.mkdir(0o700, exist_ok=True)
        in_new_process(_write_stream, size, path)
    return path


def _write_stream(size: int, path: Path) -> None:
    name = _MOVIELENS.get(size)
    table = movielens(name) if name else generate(size, *GENERATED[size]).ratings
    as_rows(table).tofile(path.with_suffix(".part"))
    path.with_suffix(".part").rename(path)


def _batches_in(path: Path) -> Iterator[np.ndarray]:
    with path.open("rb") as file:
        while len(rows := np.fromfile(file, ROW, BATCH)):
            yield rows


def warm_model(**settings: object) -> Recommender:
    model = Recommender(**settings)
    model.warm_up()
    return model
