"""Public interaction data, split as in the papers that report on it, or as its site works."""

import gzip
import lzma
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from trustream.consumers.evaluation.trials import Case, Question, Splitter, Trial
from trustream.stream.events import Item
from trustream.stream.table import IdColumn, InteractionTable

FIXED_TIME = 1_600_000_000.0
MINUTE = 60
SESSION_STEP = 30
WEEK = 7 * 24 * 60 * MINUTE
SAMPLED_CASES = 2_500


class Benchmark(NamedTuple):
    folder: str
    trial: Callable[[Path], Trial]
    """Takes that folder."""
    n: int
    measures: dict[str, str]
    """Fields of `ListScores`, by their usual names."""
    rules: Sequence[str] = ()
    """The simple rules that suit it best."""
    cases: int | None = None
    """How many are drawn, unless the caller says. None asks all."""
    settings: Mapping[str, Any] = {}
    """Arguments of `Recommender`."""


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
    """Of three invoices or more, the last is the test."""
    rows, invoice = invoice_rows(folder), pl.col("InvoiceNo")
    is_test = ((invoice == invoice.last()) & (invoice.n_unique() >= 3)).over("CustomerID")
    splitter = _splitter(_purchases(rows), seen=True)
    return splitter.for_users(rows.select(is_test).to_series().to_numpy(), "three invoices")


def discovery(folder: Path, cut: datetime) -> Trial:
    """What returning customers buy for the first time in the 30 days after the cut."""
    rows = invoice_rows(folder).filter(pl.col("time") < cut + timedelta(days=30))
    is_test = rows["time"] >= cut
    trial = _splitter(_purchases(rows), seen=False).for_users(is_test.to_numpy(), "a customer")
    titles = dict(rows.filter(~is_test).select("StockCode", "Description").drop_nulls().rows())
    return replace(trial, items=[Item(item, title.strip()) for item, title in titles.items()])


def news(folder: Path) -> Trial:
    """A replay of users' first events for an article, in the last 30% of the rows."""
    rows = _tsv(folder / "events.tsv.xz")
    events = InteractionTable.of(*rows.select("user", "item", "action", "timestamp"))
    return _splitter(events, seen=False).replay(0.3)


def next_purchase(folder: Path, time: float = np.nan) -> Trial:
    """One held-out purchase a user. What they have bought is barred, and what they saw is not."""
    train, test = _tsv(folder / "train.tsv.xz"), _tsv(folder / "test.tsv.xz")
    rows = pl.concat([train, test.with_columns(action=pl.lit("purchase"))])
    events = InteractionTable.of(*rows.select("user", "item", "action"), np.full(len(rows), time))
    trial = _splitter(events, seen=True).for_users(np.arange(len(rows)) >= len(train), "a user")
    purchases = train.filter(action="purchase").cast(pl.String).group_by("user").agg("item")
    bought = dict(purchases.rows())
    cases = [
        Case(question._replace(exclude=bought.get(question.user, ())), wanted, asker)
        for question, wanted, asker in trial.cases
    ]
    return replace(trial, cases=cases, sets_repeats=False)


def groceries(folder: Path) -> Trial:
    """Each user's last basket is the test. The k-th before it is k weeks older."""
    back = pl.col("basket").rank("dense", descending=True).over("user").cast(pl.Int64) - 1
    rows = _tsv(folder / "events.tsv.xz").with_columns(time=FIXED_TIME - WEEK * back)
    rows = rows.sort("time", maintain_order=True)
    events = InteractionTable.of(rows["user"], rows["item"], "purchase", rows["time"])
    trial = _splitter(events, seen=True).for_users(events.timestamps == FIXED_TIME, "two baskets")
    return replace(trial, sets_repeats=False)


def papers(folder: Path, cold: bool = False, text: bool = True, time: float = np.nan) -> Trial:
    """Holds out a random fifth of the pairs or, if `cold`, all the pairs of a fifth of the items.

    Then only those items are ranked.
    """
    rows, texts = _tsv(folder / "events.tsv.xz"), _tsv(folder / "items.tsv.xz")
    # The file is sorted by user and article, and that order must not pass for a sequence.
    rng = np.random.default_rng(0)
    rows = rows[rng.permutation(len(rows))]
    # Coded with the catalogue, so that an article which nobody saved has a code too.
    articles = IdColumn.of(pl.concat([rows["item"], texts["item"]]))[: len(rows)]
    events = InteractionTable.of(rows["user"], articles, None, np.full(len(rows), time))
    size = len(articles.names) if cold else len(events)
    is_drawn = rng.permutation(size) < size // 5
    is_test = is_drawn[articles.codes] if cold else is_drawn
    return replace(
        _splitter(events, seen=False).for_users(is_test, "a user with two articles"),
        items=[Item(str(item), text=words) for item, words in texts.rows()] if text else (),
        candidates=[articles.names[code] for code in np.flatnonzero(is_drawn)] if cold else None,
    )


def _sampled(folder: str, trial: Callable[[Path], Trial], *rules: str) -> Benchmark:
    return Benchmark(folder, trial, 10, _HITS, rules, SAMPLED_CASES)


def _discovery(cut: datetime) -> Benchmark:
    trial = partial(discovery, cut=cut)
    benchmark = _sampled("online-retail", trial, "week-best-sellers", "recent-popular", "item-knn")
    return benchmark._replace(measures={"Precision": "precision"})


_HITS = {"HR": "hit_rate", "NDCG": "ndcg"}
_RANKS = {"HR": "hit_rate", "MRR": "mrr"}
_TAOBAO = _sampled("taobao", next_purchase, "own-decayed", "item-knn")
_WITH_TEXT = _sampled("citeulike-t", papers, "item-knn-tf-idf", "item-knn", "tf-idf")
_NO_TEXT = _sampled("citeulike-t", partial(papers, text=False), "item-knn")
PUBLISHED_SPLITS = {
    "amazon-beauty": Benchmark("amazon-beauty", sequences, 10, _HITS),
    "amazon-sports": Benchmark("amazon-sports", sequences, 10, _HITS),
    "ml-1m-sequences": Benchmark("ml-1m-sequences", sequences, 10, _HITS),
    "diginetica": Benchmark("diginetica", sessions, 20, _RANKS),
    "yoochoose64": Benchmark("yoochoose64", sessions, 20, _RANKS),
    "gowalla": Benchmark("gowalla", unordered, 20, {"Recall": "recall", "NDCG": "ndcg"}),
    "online-retail": Benchmark("online-retail", baskets, 10, {"NDCG": "ndcg"}),
}
KINDS_OF_SITE = {
    "deskdrop": Benchmark("deskdrop", news, 10, _HITS, ["recent-popular"]),
    "taobao": _TAOBAO,
    "taobao-goal": _TAOBAO._replace(settings={"goal": "purchase"}),
    "taobao-one-time": _TAOBAO._replace(trial=partial(next_purchase, time=FIXED_TIME)),
    "tafeng": _sampled("tafeng", groceries, "own-decayed"),
    "citeulike-warm": _WITH_TEXT,
    "citeulike-one-time": _WITH_TEXT._replace(trial=partial(papers, time=FIXED_TIME)),
    "citeulike-cold": _sampled("citeulike-t", partial(papers, cold=True), "tf-idf"),
    "citeulike-no-text": _NO_TEXT,
    "citeulike-no-text-one-time": _NO_TEXT._replace(
        trial=partial(papers, text=False, time=FIXED_TIME)
    ),
    "discovery-june": _discovery(datetime(2011, 6, 1)),
    "discovery-november": _discovery(datetime(2011, 11, 10)),
}
BENCHMARKS = PUBLISHED_SPLITS | KINDS_OF_SITE


def one_for_each_set() -> list[str]:
    """The name of the first benchmark on each data set."""
    first_by_folder: dict[str, str] = {}
    for name, benchmark in BENCHMARKS.items():
        first_by_folder.setdefault(benchmark.folder, name)
    return list(first_by_folder.values())


def trial_of(data: Path, name: str) -> Trial:
    """`data` is the folder that holds the data sets."""
    return BENCHMARKS[name].trial(data / BENCHMARKS[name].folder)


def invoice_rows(folder: Path) -> pl.DataFrame:
    """Customers' purchases in time order. A product counts once an invoice."""
    with lzma.open(folder / "online_retail.csv.xz") as file:
        rows = pl.read_csv(file.read(), infer_schema=False, encoding="utf8-lossy")
    invoice = pl.col("InvoiceNo")
    return (
        rows.filter(pl.col("CustomerID").is_not_null() & ~invoice.str.starts_with("C"))
        .with_columns(time=pl.col("InvoiceDate").str.to_datetime().min().over(invoice))
        .unique(["InvoiceNo", "StockCode"], maintain_order=True)
        .sort("time", invoice, maintain_order=True)
    )


def _purchases(rows: pl.DataFrame) -> InteractionTable:
    return InteractionTable.of(rows["CustomerID"], rows["StockCode"], "purchase", rows["time"])


def _tsv(path: Path) -> pl.DataFrame:
    with lzma.open(path) as file:
        return pl.read_csv(file.read(), separator="\t", quote_char=None)


def _lines(path: Path) -> list[list[str]]:
    with gzip.open(path, "rt") as file:
        return [line.split() for line in file]


def _table(lines: Sequence[Sequence[str]], times: np.ndarray | None) -> InteractionTable:
    """Each line is a user and their items."""
    users = [user for user, *items in lines for _ in items]
    return InteractionTable.of(users, [item for line in lines for item in line[1:]], None, times)


def _splitter(events: InteractionTable, seen: bool) -> Splitter:
    return Splitter(events, np.ones(len(events), np.bool_), seen)
