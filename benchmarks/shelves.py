"""What goes together, segments and reranking on online-retail, and what rules cost.

python -m benchmarks.shelves DATA
"""

import statistics
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from trustream import Recommender

from .interaction_trials import invoice_rows

CUTS = datetime(2011, 6, 1), datetime(2011, 11, 1)
HELD_OUT = timedelta(days=30)
CASES, LEAST_HITS, MOST_HITS = 1_000, 10, 50

Scores = dict[str, float]


class Trial:
    """A model of the invoices before a day, and the baskets of the 30 days from it."""

    def __init__(self, rows: pl.DataFrame, cut: datetime) -> None:
        self.past, self.model = rows.filter(pl.col("time") < cut), Recommender(auto_tune=False)
        self.later = rows.filter(pl.col("time") >= cut)
        past, self.rng = self.past, np.random.default_rng(0)
        titled = past.unique("StockCode", keep="last", maintain_order=True)
        self.titles = dict(titled.select("StockCode", "Description").iter_rows())
        self.model.apply(
            {"type": "item", "item": item, "title": title, "number": number}
            for number, (item, title) in enumerate(self.titles.items())
        )
        self.model.interact_many(
            past["CustomerID"], past["StockCode"], "purchase", past["time"], segment=past["Country"]
        )
        self.baskets = baskets_of(self.later.filter(pl.col("time") < cut + HELD_OUT))
        lately = past.filter(pl.col("time") >= cut - HELD_OUT).unique(["CustomerID", "StockCode"])
        self.buyers = Counter(lately["StockCode"].to_list())

    def cases(self) -> Iterator[tuple[str, str, list[str]]]:
        """A customer, a known item of their basket, and the basket."""
        for place in self.rng.permutation(len(self.baskets))[:CASES]:
            user, _, items = self.baskets[place]
            if len(items) > 1 and (known := [item for item in items if item in self.titles]):
                yield user, known[self.rng.integers(len(known))], items


def baskets_of(rows: pl.DataFrame) -> list[tuple[str, str, list[str]]]:
    """Each invoice's customer, country and items."""
    invoices = rows.group_by("InvoiceNo", maintain_order=True)
    return invoices.agg(pl.first("CustomerID", "Country"), "StockCode").drop("InvoiceNo").rows()


def together(trial: Trial) -> Scores:
    """Precision@5 against the rest of the basket: the mean over its known items, then over all."""
    with_item = defaultdict(list)
    for _, _, items in baskets_of(trial.past):
        for item in items:
            with_item[item].append(items)

    def co_basket(item: str, power: float) -> list[str]:
        counts = Counter(other for items in with_item[item] for other in items if other != item)
        return sorted(counts, key=lambda other: -counts[other] / len(with_item[other]) ** power)[:5]

    lists: dict[str, Callable[[str], list[str]]] = {
        '`kind="together"`': lambda item: ids(trial.model.similar_items(item, 5, kind="together")),
        "`similar_items`": lambda item: ids(trial.model.similar_items(item, 5)),
        "shared baskets": partial(co_basket, power=0),
        "their cosine": partial(co_basket, power=0.5),
    }
    baskets = [{*items} for _, _, items in trial.baskets if len(items) > 1]
    cases = [(basket, known) for basket in baskets if (known := basket & trial.titles.keys())]

    def precision(ask: Callable[[str], list[str]]) -> float:
        listed = {item: {*ask(item)} for item in set().union(*(known for _, known in cases))}
        return statistics.fmean(
            statistics.fmean(len(listed[item] & basket) / 5 for item in known)
            for basket, known in cases
        )

    return {name: precision(ask) for name, ask in lists.items()}


def segments(trial: Trial) -> Scores:
    """Precision@10 against the first basket of every later new customer outside the UK."""
    seen, firsts = set(trial.past["CustomerID"]), []
    for user, country, items in baskets_of(trial.later):
        if user not in seen and country != "United Kingdom":
            firsts.append((country, set(items)))
        seen.add(user)
    lists: dict[str, Callable[[str], Any]] = {
        "`recommend` with": lambda country: trial.model.recommend(segment=country),
        "without": lambda _: trial.model.recommend(),
        '`trending("month")` with': lambda country: trial.model.trending("month", segment=country),
        "without it": lambda _: trial.model.trending("month"),
    }
    return {"customers": len(firsts)} | {
        name: statistics.mean(len({*ids(ask(country))} & items) / 10 for country, items in firsts)
        for name, ask in lists.items()
    }


def reranking(trial: Trial) -> Scores:
    """nDCG@10. The query is a word of an item that was bought, and BM25 scores the titles."""
    words = {item: (title or "").split() for item, title in trial.titles.items()}
    usual_length, having = statistics.mean(map(len, words.values())), defaultdict(list)
    for item, title in words.items():
        for word in dict.fromkeys(title):
            having[word].append(item)
    gains = defaultdict(list)
    for user, item, basket in trial.cases():
        queries = [word for word in words[item] if LEAST_HITS <= len(having[word]) <= MOST_HITS]
        if not queries:
            continue
        found = trial.rng.permutation(having[queries[trial.rng.integers(len(queries))]]).tolist()
        bm25 = {hit: 2.2 / (1.3 + 0.9 * len(words[hit]) / usual_length) for hit in found}
        given = sorted(found, key=lambda hit: -bm25[hit])
        orders = {
            "`rerank` of scores": ids(trial.model.rerank(user, bm25)),
            "of the order": ids(trial.model.rerank(user, given)),
            "the given order": given,
            "last month's buyers": sorted(given, key=lambda hit: -trial.buyers[hit]),
        }
        discounts = 1 / np.log2(np.arange(2, 12))
        for name, order in orders.items():
            is_bought = np.isin(order, basket)
            gains[name].append(is_bought[:10] @ discounts / discounts[: is_bought.sum()].sum())
    return {name: float(np.mean(values)) for name, values in gains.items()}


def rules(trial: Trial) -> Scores:
    """Median milliseconds of CPU time for a top 10. The kinds take turns."""
    boost = {"boost": [{"where": {"number": {"$lt": 600}}, "by": 2}]}
    pin = {"pin": {"22423": 1}}
    quota = {"quota": [{"where": {"number": {"$gte": 1_000, "$lt": 1_100}}, "share": 0.2}]}
    kinds: dict[str, dict[str, Any]] = {"plain": {}, "boost": boost, "pin": pin, "quota": quota}
    kinds |= {"all three": boost | pin | quota, "segment": {"segment": "France"}}
    costs = defaultdict(list)
    for turn, (user, _, _) in enumerate(trial.baskets[:CASES]):
        name, start = list(kinds)[turn % len(kinds)], time.thread_time()
        trial.model.recommend(user, **kinds[name])
        costs[name].append(1_000 * (time.thread_time() - start))
    return {name: statistics.median(values) for name, values in costs.items()}


def ids(entries: list[Any]) -> list[str]:
    return [entry.item for entry in entries]


def main() -> None:
    rows = invoice_rows(Path(sys.argv[1]) / "online-retail")
    for cut in CUTS:
        trial = Trial(rows, cut)
        for measure in together, segments, reranking, rules:
            figures = ", ".join(f"{name} {value:.4f}" for name, value in measure(trial).items())
            print(f"{cut:%Y-%m-%d} {measure.__name__}: {figures}", flush=True)


if __name__ == "__main__":
    main()
