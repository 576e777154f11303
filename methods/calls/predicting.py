"""The calls that predict ratings."""

import math
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from ...state.compile.struct import Floats
from ...state.settings import require_choice
from ...stream.table import (
    IdColumn,
    RatingTable,
    python_time,
)
from ...stream.values import to_count, to_id
from ..answers import (
    Explanation,
    Prediction,
)
from ..estimates import Estimates, estimate_many, estimate_then_learn, threads_for
from ..explanation import explanation_of, prediction_of, rating_of
from ..names import METHODS
from .arguments import Context, asked_pairs, rating_table, time_in
from .configured import Configured


class Predicting(Configured):
    def predict_one(
        self, user: Hashable, item: Hashable, x: Context | None = None, method: str | None = None
    ) -> float:
        """The predicted rating; `x` may hold the query's "timestamp"."""
        user, item, time = to_id(user, "user"), to_id(item, "item"), time_in(x, math.inf)
        return self.state.read(rating_of, method, user, item, time)

    def estimate(
        self, user: Hashable, item: Hashable, method: str | None = None, at: Any = None
    ) -> Prediction:
        """The predicted rating, with its support and the fallback used."""
        user, item, time = to_id(user, "user"), to_id(item, "item"), python_time(at, math.inf)
        return self.state.read(prediction_of, method, user, item, time)[0]

    def explain(
        self,
        user: Hashable,
        item: Hashable,
        method: str | None = None,
        at: Any = None,
        n: int | None = None,
    ) -> Explanation:
        """A prediction with its parts, and the `n` weightiest producers and neighbouring items."""
        user, item, time = to_id(user, "user"), to_id(item, "item"), python_time(at, math.inf)
        n = None if n is None else to_count(n)
        return self.state.read(explanation_of, method, user, item, time, n)

    def predict_many(
        self, users: Any, items: Any = None, timestamps: Any = None, method: str | None = None
    ) -> Floats:
        """The predicted rating of each pair, on all cores."""
        return self.estimate_many(users, items, timestamps, method).rating

    def predict_then_learn(
        self,
        users: Any,
        items: Any = None,
        ratings: Any = None,
        timestamps: Any = None,
        method: str | None = None,
    ) -> Floats:
        """Predict each rating from those before it, and then learn it."""
        table = rating_table(users, items, ratings, timestamps, self.scale)
        return self.estimate_many(
            table.users, table.items, table.timestamps, method, table.ratings
        ).rating

    def estimate_many(
        self,
        users: Any,
        items: Any = None,
        timestamps: Any = None,
        method: str | None = None,
        ratings: Any = None,
    ) -> Estimates:
        """`predict_many`, or with `ratings` `predict_then_learn`, with supports and fallbacks."""
        if ratings is not None:
            table = RatingTable.of(users, items, ratings, timestamps, self.scale)
            if method is not None:
                require_choice(method, "method", METHODS)
            return estimate_then_learn(self.state, method, table)
        users, items, times = asked_pairs(users, items, timestamps)
        return self.state.read_together(
            threads_for(len(users)),
            lambda workspaces: estimate_many(workspaces, method, users, items, times),
        )

    def rank(
        self, user: Hashable, items: Iterable[Hashable], x: Context | None = None
    ) -> list[Hashable]:
        """The items by falling predicted rating; ties go by id."""
        if isinstance(items, str) or not isinstance(items, Iterable):
            raise ValueError("items must be a collection of ids")
        items = list(items)
        ids, times = IdColumn.of(items, "item"), np.full(len(items), time_in(x, math.inf))
        ratings = self.predict_many([to_id(user, "user")] * len(items), ids, times)
        keys = list(zip((-ratings.round(9)).tolist(), ids, strict=True))
        return [items[place] for place in sorted(range(len(items)), key=keys.__getitem__)]
