"""Running every kernel once, so that it is compiled or loaded before anyone waits for it."""

import pickle
import time
from typing import TYPE_CHECKING

from ..stream.events import Rating
from .names import METHODS

if TYPE_CHECKING:
    from .recommender import Recommender


def exercise(model: "Recommender") -> None:
    """Put an empty, throwaway model through every kind of event and query."""
    low, high = model.scale
    users, items = ["a", "a", "b", "b", "b", "c"], ["x", "y", "x", "y", "z", "z"]
    model.learn_many(users, items, [low, high, low, high, high, high])
    model.apply(
        [
            {"type": "item", "item": "x", "title": "first", "tags": ["tag"]},
            {"type": "item", "item": "new", "title": "second", "tags": ["tag"]},
            {"type": "trust", "user": "d", "trustee": "b"},
        ]
    )
    for method in METHODS:
        model.explain("a", "z", method)
        model.predict_many(["a"], ["z"], method=method)
        model.recommend("a", method=method, ratings={"new": high})
    model.recommend("d")
    model.recommend(method="content", ratings={"x": high})
    model.similar_items("x")
    model.trending("day")
    model.search_items("first")
    model.forget_user("c")
    model.date([Rating("a", "x", low)], time.time())
    pickle.loads(pickle.dumps(model))
