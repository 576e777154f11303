"""Public interaction data, split as in the papers that report on it."""

import gzip
import lzma
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from trustream.consumers.evaluation.trials import Case, Question, Splitter, Trial
from trustream.stream.table import InteractionTable

FIXED_TIME = 1_600_000_000.0
MINUTE = 60
SESSION_STEP = 30


class Benchmark(NamedTuple):
    protocol: str
    trial: Callable[[Path], Trial]
    n: int
    measures: dict[str, str]
    """Fields of `ListScores`, by their usual names."""


def sequences(folder: Path) -> Trial:
    """The last item of each line is the test. The k-th before it is k minutes older."""
    lines = _lines(folder / "sequences.txt.gz")
    times = [FIXED_TIME - MINUTE * np.arange(len(line) - 1)[::-1] for line in lines]
    return _splitter(_table(lines, np.concatenate(times)), seen=False).next_item()


def sessions(folder: Path) -> Trial:
    """Session s starts at minute s. A test line is a session, which is not learned, and an item."""
    lines = [[str(number), *items] for number, items in enumerate(_lines(folder / "train.txt.gz"))]
    times = [
        MINUTE * start + SESSION_STEP * np.arange(len(line) - 1) for start, line in enumerate(lines)
    ]
    cases = [
        Case(Question(None, np.array(items, object)), {wanted}, number)
        for number, (*items, wanted) in enumerate(_lines(folder / "test.tsv.gz"))
    ]
    train = _table(lines, FIXED_TIME + np.concatenate(times))
    return Trial(train[np.argsort(train.timestamps, kind="stable")], cases, allows_seen=True)


def unordered(folder: Path) -> Trial:
    train, test = _lines(folder / "train.txt.gz"), _lines(folder / "test.txt.gz")
    events = _table(train + test, None)
    is_test = np.arange(len(events)) >= sum(len(line) - 1 for line in train)
    return _splitter(events, seen=False).for_users(is_test, "a user in both files")


def baskets(folder: Path) -> Trial:
    """A product counts once an invoice. Of three invoices or more, the last is the test."""
    with lzma.open(folder / "online_retail.csv.xz") as file:
        rows = pl.read_csv(file.read(), infer_schema=False, encoding="utf8-lossy")
    invoice, customer = pl.col("InvoiceNo"), pl.col("CustomerID")
    rows = (
        rows.filter(customer.is_not_null() & ~invoice.str.starts_with("C"))
        .with_columns(time=pl.col("InvoiceDate").str.to_datetime().min().over(invoice))
        .unique(["InvoiceNo", "StockCode"], maintain_order=True)
        .sort("time", invoice, maintain_order=True)
        .with_columns(
            is_test=((invoice == invoice.last()) & (invoice.n_unique() >= 3)).over(customer)
        )
    )
    events = InteractionTable.of(rows["CustomerID"], rows["StockCode"], "purchase", rows["time"])
    return _splitter(events, seen=True).for_users(rows["is_test"].to_numpy(), "three invoices")


_SEQUENCES = Benchmark("Sequences", sequences, 10, {"HR": "hit_rate", "NDCG": "ndcg"})
_SESSIONS = Benchmark("Sessions", sessions, 20, {"HR": "hit_rate", "MRR": "mrr"})
BENCHMARKS = {
    "amazon-beauty": _SEQUENCES,
    "amazon-sports": _SEQUENCES,
    "ml-1m-sequences": _SEQUENCES,
    "diginetica": _SESSIONS,
    "yoochoose64": _SESSIONS,
    "gowalla": Benchmark("Unordered", unordered, 20, {"Recall": "recall", "NDCG": "ndcg"}),
    "online-retail": Benchmark("Baskets", baskets, 10, {"NDCG": "ndcg"}),
}


def _lines(path: Path) -> list[list[str]]:
    with gzip.open(path, "rt") as file:
        return [line.split() for line in file]


def _table(lines: Sequence[Sequence[str]], times: np.ndarray | None) -> InteractionTable:
    """Each line is a user and their items."""
    users = [user for user, *items in lines for _ in items]
    return InteractionTable.of(users, [item for line in lines for item in line[1:]], None, times)


def _splitter(events: InteractionTable, seen: bool) -> Splitter:
    return Splitter(events, np.ones(len(events), np.bool_), seen)
