"""Running kernels once, so that they are compiled or loaded before anyone waits for them.

Run as a program, it is the second process that shares the compiling on a machine's first run.
"""

import atexit
import math
import pickle
import subprocess
import sys
import time
from collections.abc import Callable
from functools import cache, partial
from typing import Any

from ..state.compile.jit import when_compiling
from ..state.reading.pool import CORES
from ..state.reading.workspace import Workspace
from ..stream.events import PARTITION_STRIDE, Rating
from ..stream.mirror import RowEvent, Truncate
from .calls.inspecting import Inspecting
from .calls.learning import Learning
from .calls.predicting import Predicting
from .calls.recommending import Recommending
from .calls.storing import Storing
from .lists.fetch.past import Past
from .lists.scoring.fitting import fit
from .names import METHOD_CLASSES


class _Throwaway(Learning, Predicting, Recommending, Inspecting, Storing):
    """The calls that are warmed up. `Recommender` itself imports this file."""


Step = Callable[[_Throwaway], None]


def exercise(
    params: dict[str, Any], every_method: bool, with_lists: bool, report: Callable[[str], None]
) -> None:
    """Put an empty, throwaway model with these settings through the kinds of event and query."""
    model = _Throwaway(**params).set_params(cache_mb=1)
    steps: dict[str, Step] = {"events": _take_events, "items": _take_items, "predictions": _predict}
    if with_lists:
        steps |= _SHARED_STEPS
    if every_method:
        steps |= {"a table's rows": _take_rows, "fitting": _fit} | _other_methods(model.method)
    with when_compiling(partial(_start_second_process, model.method)):
        for number, (name, step) in enumerate(steps.items(), 1):
            report(f"Warming up, step {number} of {len(steps)}: {name}")
            step(model)


@cache
def _start_second_process(method: str) -> None:
    if CORES > 1:
        quiet = subprocess.DEVNULL
        # Without -P, a file in the working folder would be run in place of a module of its name.
        command = [sys.executable, "-P", "-m", __name__, method]
        process = subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet)
        atexit.register(process.kill)


def _other_methods(own: str) -> dict[str, Step]:
    """One method of each class, since those of a class share their kernels."""
    names = {kind: name for name, kind in METHOD_CLASSES.items() if kind != METHOD_CLASSES[own]}
    return {name: partial(_use_method, method=name) for name in [*names.values(), "itbcf-cb"]}


def _take_events(model: _Throwaway) -> None:
    low, high = model.scale
    users, items = ["a", "a", "b", "b", "b", "c"], ["x", "y", "x", "y", "z", "z"]
    model.learn_many(users, items, [low, high, low, high, high, high])
    model.interact_many(users, items)
    model.apply({"type": "trust", "user": "d", "trustee": "b"})


def _take_items(model: _Throwaway) -> None:
    model.apply(
        [
            {"type": "item", "item": "x", "title": "first", "tags": ["tag"], "price": 1},
            {"type": "item", "item": "new", "title": "second", "tags": ["tag"]},
        ]
    )


def _take_changes(model: _Throwaway) -> None:
    model.interact_one("c", "x")
    model.apply({"type": "delete", "user": "c", "item": "y"})
    model.merge_users("logged in", "c")
    model.forget_user("logged in")
    model.forget_user("c")
    model.apply({"type": "item", "item": "x", "timestamp": int(time.time())})
    model.date([Rating("a", "x", model.scale.low, id="first")], time.time())
    pickle.loads(pickle.dumps(model))


def _take_rows(model: _Throwaway) -> None:
    now = time.time()
    model.ingest(
        [RowEvent(1, now, Rating("row", "x", model.scale.low)), Truncate(now)],
        partition=PARTITION_STRIDE,
    )


def _predict(model: _Throwaway, method: str | None = None) -> None:
    model.predict_many(["a"], ["z"], method=method)
    model.explain("a", "z", method)


def _find_similar(model: _Throwaway) -> None:
    model.similar_items("x")
    model.similar_items("x", kind="together")


def _browse(model: _Throwaway) -> None:
    model.trending("day")
    model.apply({"type": "interaction", "user": "a", "item": "x", "segment": "here"})
    model.trending(segment="here")
    model.trending(where={"price": 1}, max_per={"tags": 1})
    model.search_items("first")


def _find_suspects(model: _Throwaway) -> None:
    model.suspects()


def _recommend(model: _Throwaway) -> None:
    model.recommend(session=["x", {"item": "z", "action": "dislike"}], repeats=True)
    model.recommend("a", ratings={"new": model.scale.high})
    model.recommend("d")


def _fit(model: _Throwaway) -> None:
    model.state.read(fit, True)
    model.state.read(_go_back)


def _go_back(workspace: Workspace) -> None:
    """In both ways, since a fit takes only the one that suits its events."""
    past = Past(workspace, workspace.ratings.count)
    past.hide(workspace.ratings, past.newest[0].entry[:1])
    past.rewind(-math.inf)


# The second process takes these from the other end.
_SHARED_STEPS: dict[str, Step] = {
    "edits and restarts": _take_changes,
    "trends and searches": _browse,
    "similar items": _find_similar,
    "suspects": _find_suspects,
    "lists": _recommend,
}


def _use_method(model: _Throwaway, method: str) -> None:
    _predict(model, method)
    model.recommend("a", method=method, ratings={"new": model.scale.high})
    model.similar_items("x", method=method)


def _stock_the_cache(method: str) -> None:
    """The order keeps it out of the first process's way: one would wait for the other's kernel."""
    model = _Throwaway(method=method, cache_mb=1)
    _take_items(model)
    _take_events(model)
    # Parts of a prediction that the first process comes to last.
    model.user_similarity("a", "b")
    model.predict_one("d", "x", method="web-of-trust")
    for step in reversed(({"fitting": _fit} | _other_methods(method) | _SHARED_STEPS).values()):
        step(model)


if __name__ == "__main__":
    _stock_the_cache(sys.argv[1])
