"""What each operation costs at 100,000, 1 million and 25 million ratings."""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from trustream import Recommender, read_source
from trustream.methods.names import METHODS
from trustream.stream.events import Item, Trust
from trustream.stream.files.export import write_tables
from trustream.stream.synthetic.films import GENRES

from .measuring import duration, in_new_process, median_seconds, seconds
from .scale_rows import fill
from .workloads import random_pairs, stream_file, warm_model

SIZES = (100_000, 1_000_000, 25_000_000)
HEADER = ("Operation", "100,000", "1 million", "25 million")
TRUSTED = 5


def _furnished_model(size: int) -> Recommender:
    """The ratings, with two made-up tags an item and five random statements for some users."""
    model = warm_model()
    fill(model, stream_file(size))
    items, users = model.state.items.names[1:], model.state.users.names[1:10_001]
    tags = [(GENRES[n % len(GENRES)], GENRES[n // 7 % len(GENRES)]) for n in range(len(items))]
    model.ingest([Item(item, f"Film {item}", pair) for item, pair in zip(items, tags, strict=True)])
    trustees = random_pairs(model, TRUSTED * len(users))
    model.ingest([Trust(users[n // TRUSTED], pair[0]) for n, pair in enumerate(trustees)])
    return model


def _costs(size: int) -> dict[str, float]:
    model = _furnished_model(size)
    pairs, writes = random_pairs(model, 300), iter(random_pairs(model, 50_000, seed=1))
    costs = {}

    def after_a_write(name: str, query: Callable[[str, str], object]) -> None:
        def both(user: str, item: str) -> None:
            model.learn_one(*next(writes), 4)
            query(user, item)

        # New pairs each time, or later queries would find the rows of earlier ones.
        first, *asked = random_pairs(model, 1_000, seed=2 + len(costs))
        query(*first)
        costs[f"A rating, then {name}"] = median_seconds(both, asked)

    for method in METHODS:
        after_a_write(
            f"`{method}`", lambda *pair, name=method: model.predict_one(*pair, None, name)
        )
    after_a_write("`explain`", lambda user, item: model.explain(user, item, n=20))
    after_a_write("`recommend`", lambda user, _: model.recommend(user))
    after_a_write("`similar_items`", lambda _, item: model.similar_items(item))
    after_a_write("`trending`", lambda *_: model.trending("week"))

    rated = [(user, past.item) for user, _ in pairs for past in model.history(user)[-1:]]
    for name, change in {
        "Re-rating": lambda user, item: model.learn_one(user, item, 1),
        "Delete": model.unlearn_one,
        "Forget": lambda user, _: model.forget_user(user),
    }.items():
        costs[name] = median_seconds(lambda *pair, do=change: (do(*pair), model.counts()), rated)

    with tempfile.TemporaryDirectory() as folder:
        costs["`save`"] = seconds(model.save, folder)
        costs["`load`"] = seconds(lambda: Recommender.load(folder).counts())
        for suffix in ("csv", "parquet", "jsonl"):
            path = Path(folder, f"ratings.{suffix}")
            with path.open("wb") as file:
                write_tables([model.current_ratings()], file, suffix)
            costs[f"Reading .{suffix}"] = seconds(read_source, path)
            if suffix == "parquet":
                command = sys.executable, "-m", "trustream", "evaluate", path, "--json"
                costs["`trustream evaluate`"] = seconds(subprocess.check_output, command)
            path.unlink()
    return costs


def operations() -> Iterator[tuple[str, ...]]:
    columns = [in_new_process(_costs, size)[0] for size in SIZES]
    for name in columns[0]:
        yield name, *(duration(costs[name]) for costs in columns)
