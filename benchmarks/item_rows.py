"""What a large catalogue costs: indexing its text, searching it, and filtering its lists."""

import gc
import pickle
import statistics
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from trustream import Recommender
from trustream.stream.events import Item

from .measuring import duration, figure, in_new_process, median_seconds, resident_bytes, seconds
from .workloads import warm_model

HEADER = ("With 100,000 items", "Cost", "Against unfiltered")
ITEMS, USERS, RATINGS = 100_000, 50_000, 1_000_000
WORDS, TITLE_WORDS, TEXT_WORDS = 200_000, 3, 80
TAGS, BRANDS, QUERIES = 500, 1_000, 300

FILTERS: dict[str, Callable[[int], dict[str, Any]]] = {
    "half the items": lambda k: {"in_stock": True, "price": {"$gt": 30 + k % 15}},
    "1 in 20": lambda k: {"tags": f"tag{3 + k % 3}", "in_stock": True},
    "1 in 1,000": lambda k: {"brand": f"brand{k}"},
    "1 in 1,000, by three tests": lambda k: {
        "in_stock": True,
        "tags": {"$in": [f"tag{20 + k % 10}"]},
        "price": {"$lt": 10},
    },
    "none": lambda k: {"price": {"$lt": -k}},
}


def _long_tailed(rng: np.random.Generator, choices: int, size: Any) -> np.ndarray:
    """Zipf's law: the chance of k falls as 1 / (k + 1)."""
    return (choices ** rng.random(size)).astype(np.int64) - 1


def products_with(text_words: int) -> list[Item]:
    rng = np.random.default_rng(0)
    words = np.array([f"w{k:x}ord" for k in range(WORDS)], object)
    return [
        Item(
            str(item),
            " ".join(words[_long_tailed(rng, WORDS, TITLE_WORDS)]),
            tuple({f"tag{k}" for k in _long_tailed(rng, TAGS, 3)}),
            " ".join(words[_long_tailed(rng, WORDS, text_words)]) or None,
            attributes={
                "price": round(100 * rng.random(), 2),
                "brand": f"brand{rng.integers(BRANDS)}",
                "in_stock": bool(rng.random() < 0.8),
            },
        )
        for item in range(ITEMS)
    ]


def _text_costs(text_words: int) -> Iterator[tuple[str, str]]:
    model = warm_model()
    before, products = resident_bytes(), products_with(text_words)
    yield "Taking the items", duration(seconds(model.ingest, products))
    queries = [(product.title[:-2],) for product in products[:QUERIES]]
    del products
    gc.collect()
    yield "Memory an item", f"{(resident_bytes() - before) / ITEMS:,.0f} bytes"
    yield "Loading them", duration(seconds(pickle.loads, pickle.dumps(model)))
    yield "The first search", duration(seconds(model.search_items, "word"))
    yield "A later search", duration(median_seconds(model.search_items, queries))


def _text_rows(text_words: int) -> list[tuple[str, ...]]:
    return [
        (f"{name}, {text_words} words of text", cost, "") for name, cost in _text_costs(text_words)
    ]


def _shop() -> tuple[Recommender, np.ndarray, np.ndarray]:
    model, rng = warm_model(), np.random.default_rng(1)
    users, items = rng.integers(USERS, size=RATINGS), _long_tailed(rng, ITEMS, RATINGS)
    model.ingest(products_with(0))
    model.learn_many(users, items, rng.integers(1, 6, RATINGS), 1.7e9 + np.arange(RATINGS))
    return model, users, items


def _filter_rows() -> list[tuple[str, ...]]:
    """A rating and an edit come before each list, and the two kinds of list take turns."""
    model, users, items = _shop()
    draws, rows = iter(range(RATINGS)), []

    def after_writes(ask: Callable[..., Any], where: dict[str, Any] | None) -> float:
        k = next(draws)
        model.learn_one(users[-k], items[k], 4)
        model.ingest([Item(str(k), attributes={"price": k % 100})])
        return seconds(ask, k, where)

    lists = {
        "`recommend`": lambda k, where: model.recommend(users[k], where=where),
        "`similar_items`": lambda k, where: model.similar_items(items[k], where=where),
        "`trending`": lambda k, where: model.trending("week", where=where),
    }
    for name, ask in lists.items():
        for allowed, where in FILTERS.items():
            turns = [(after_writes(ask, None), after_writes(ask, where(k))) for k in range(QUERIES)]
            plain, filtered = map(statistics.median, zip(*turns, strict=True))
            ratio = f"{figure(filtered / plain)}x"
            rows.append((f"{name}, `where` allows {allowed}", duration(filtered), ratio))
    return rows


def item_text() -> Iterator[tuple[str, ...]]:
    for text_words in (0, TEXT_WORDS):
        yield from in_new_process(_text_rows, text_words)


def item_filters() -> Iterator[tuple[str, ...]]:
    yield from in_new_process(_filter_rows)
