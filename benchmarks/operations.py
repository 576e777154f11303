"""What each operation costs at 100,000, 1 million and 10 million ratings."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from trustream import Recommender, read_source
from trustream.stream.events import Item, Trust
from trustream.stream.files.export import write_tables
from trustream.stream.synthetic.films import GENRES

from .measuring import duration, in_new_process, seconds
from .scale_rows import loaded
from .workloads import Stream, warm_model

SIZES = (100_000, 1_000_000, 10_000_000)
HEADER = ("Operation", "100,000", "1 million", "10 million")
METHODS = (
    *(
        "itbcf-plus",
        "itbcf-plus-no-trust",
        "user-cf",
        "item-cf",
        "tbcf-cb",
        "itbcf-cb",
        "profile-cb",
    ),
    *("popular", "content", "web-of-trust", "inferred-trust", "local-trust", "global-trust"),
)
STEPS, SECONDS_EACH = 300, 0.7
TRUSTERS, TRUSTED = 10_000, 5


def _furnish(model: Recommender) -> None:
    """Two made-up tags and a price an item, and five random statements for some users."""
    items, users, rng = model.items(), model.users(TRUSTERS), np.random.default_rng(0)
    model.ingest(
        Item(
            item,
            f"Film {item}",
            tuple(rng.choice(GENRES, 2).tolist()),
            attributes={"price": n % 100},
        )
        for n, item in enumerate(items)
    )
    model.ingest(
        Trust(user, trustee) for user in users for trustee in rng.choice(users, TRUSTED).tolist()
    )


def _costs(size: int) -> dict[str, float]:
    model = warm_model()
    traffic, _ = loaded(model, Stream(size))
    _furnish(model)
    queries = {
        f"`{method}`": lambda *pair, name=method: model.predict_one(*pair, method=name)
        for method in METHODS
    }
    queries |= {
        "`explain`": lambda user, item: model.explain(user, item, n=20),
        "`recommend`": lambda user, _: model.recommend(user),
        "`recommend` for a session": lambda _, item: model.recommend(session=[item]),
        "`recommend` for a new visitor": lambda *_: model.recommend(),
        "`recommend` with `where`": lambda user, _: model.recommend(
            user, where={"price": {"$lt": 30}}
        ),
        "`similar_items`": lambda _, item: model.similar_items(item),
        "`trending`": lambda *_: model.trending("week"),
        "`suspects`": lambda *_: model.suspects(30),
        "An edit": lambda user, item: model.apply({"user": user, "item": item, "rating": 1}),
        "A delete": model.unlearn_one,
        "A forget": lambda user, _: model.forget_user(user),
    }
    costs = {}
    for name, query in queries.items():
        if name == "An edit":
            costs |= _whole_model_costs(model)
        traffic.step(query)
        costs[name] = float(np.median(traffic.times(query, STEPS, SECONDS_EACH)))
    return costs


def _whole_model_costs(model: Recommender) -> dict[str, float]:
    users, table = model.users(1_000), model.current_ratings()
    model.fit_if_due()  # Fits have a table of their own.
    costs = {"`recommend_many`, a user": seconds(model.recommend_many, users) / len(users)}
    with tempfile.TemporaryDirectory() as folder:
        costs["`save`"] = seconds(model.save, folder)
        costs["`load`"] = seconds(Recommender.load, folder)
        for suffix in ("csv", "parquet", "jsonl"):
            path = Path(folder, f"ratings.{suffix}")
            with path.open("wb") as file:
                write_tables([table], file, suffix)
            costs[f"Reading .{suffix}"] = seconds(read_source, path)
            if suffix == "parquet":
                command = sys.executable, "-m", "trustream", "evaluate", path, "--json"
                costs["`trustream evaluate`"] = seconds(subprocess.check_output, command)
            path.unlink()
    return costs


def operations() -> Iterator[tuple[str, ...]]:
    columns = [in_new_process(_costs, size) for size in SIZES]
    for name in columns[0]:
        yield name, *(duration(costs[name]) for costs in columns)
