"""Running kernels once, so that they are compiled or loaded before anyone waits for them.

Run as a program, it is the second process that shares the compiling on a machine's first run.
"""

import atexit
import pickle
import subprocess
import sys
import time
from collections.abc import Callable
from functools import cache, partial
from typing import TYPE_CHECKING

from ..state.compile.jit import when_compiling
from ..state.readers import CORES
from ..stream.events import PARTITION_STRIDE, Rating
from ..stream.mirror import RowEvent, Truncate
from .names import METHOD_CLASSES

if TYPE_CHECKING:
    from .model import Model

Step = Callable[["Model"], None]


def exercise(model: "Model", every_method: bool, report: Callable[[str], None]) -> None:
    """Put an empty, throwaway model through every kind of event and query."""
    steps = {"events": _take_events, "predictions": _predict, "lists": _make_lists}
    if every_method:
        steps |= {"a table's rows": _take_rows} | _other_methods(model.method)
    with when_compiling(partial(_start_second_process, model.method)):
        for number, (name, step) in enumerate(steps.items(), 1):
            report(f"Warming up, step {number} of {len(steps)}: {name}")
            step(model)


@cache
def _start_second_process(method: str) -> None:
    """It stocks the kernel cache: first with the lists, and then with the other methods."""
    if CORES > 1:
        quiet = subprocess.DEVNULL
        command = [sys.executable, "-m", __name__, method]
        process = subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet)
        atexit.register(process.kill)


def _other_methods(own: str) -> dict[str, Step]:
    """One method of each class, since those of a class share their kernels."""
    names = {kind: name for name, kind in METHOD_CLASSES.items() if kind != METHOD_CLASSES[own]}
    return {name: partial(_use_method, method=name) for name in [*names.values(), "itbcf-cb"]}


def _fill(model: "Model") -> None:
    low, high = model.scale
    users, items = ["a", "a", "b", "b", "b", "c"], ["x", "y", "x", "y", "z", "z"]
    model.learn_many(users, items, [low, high, low, high, high, high])
    model.interact_many(users, items)
    model.apply(
        [
            {"type": "item", "item": "x", "title": "first", "tags": ["tag"], "price": 1},
            {"type": "item", "item": "new", "title": "second", "tags": ["tag"]},
            {"type": "trust", "user": "d", "trustee": "b"},
        ]
    )


def _take_events(model: "Model") -> None:
    _fill(model)
    model.interact_one("c", "x")
    model.forget_user("c")
    model.apply({"type": "item", "item": "x", "timestamp": int(time.time())})
    model.date([Rating("a", "x", model.scale.low, id="first")], time.time())
    pickle.loads(pickle.dumps(model))


def _take_rows(model: "Model") -> None:
    now = time.time()
    model.ingest(
        [RowEvent(1, now, Rating("row", "x", model.scale.low)), Truncate(now)],
        partition=PARTITION_STRIDE,
    )


def _predict(model: "Model", method: str | None = None) -> None:
    model.predict_many(["a"], ["z"], method=method)
    model.explain("a", "z", method)


def _make_lists(model: "Model") -> None:
    model.similar_items("x")
    model.trending("day")
    model.trending(where={"price": 1}, max_per={"tags": 1})
    model.search_items("first")
    model.recommend("a", ratings={"new": model.scale.high})
    model.recommend("d")
    model.recommend(session=["x", {"item": "z", "action": "dislike"}], repeats=True)


def _use_method(model: "Model", method: str) -> None:
    _predict(model, method)
    model.recommend("a", method=method, ratings={"new": model.scale.high})
    model.similar_items("x", method=method)


def _stock_the_cache(method: str) -> None:
    from .model import Model

    model = Model(method=method, cache_mb=1)
    _fill(model)
    for step in (_make_lists, *reversed(_other_methods(method).values())):
        step(model)


if __name__ == "__main__":
    _stock_the_cache(sys.argv[1])
