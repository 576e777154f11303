"""The public model: it checks what callers give, and hands the work to the state and methods."""

import math
import threading
import weakref
from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Any, Self

import msgspec
import numpy as np
from river.reco.base import Ranker

from ..state.compile.struct import Floats
from ..state.settings import UNIT, Settings, require_choice
from ..state.state import State
from ..state.storage import store
from ..state.storage.blocks import all_blocks, restore
from ..state.storage.database import Folder
from ..stream.events import Delete, Event, Forget
from ..stream.table import (
    IdColumn,
    RatingTable,
    parse_python_events,
    python_rating,
    python_time,
    require_equal_lengths,
    require_within,
    time_column,
)
from ..stream.values import Scale, to_count, to_id
from . import inspection
from .answers import Counts, Explanation, ItemDetails, PastRating, Prediction, Recommendation
from .estimates import Estimates, estimate_many, estimate_one, estimate_then_learn
from .explanation import explanation_of, prediction_of
from .lists import recommendations
from .lists.popular import WINDOWS
from .lists.selection import Filters
from .method import Method, method_named
from .names import DEFAULT_METHOD, METHODS
from .warm_up import exercise

_LONGEST_QUEUE = 4 * 65_536
_NO_TIME = float("nan")

Context = Mapping[Any, Any]


class Recommender(Ranker):
    """A recommender whose every answer is exact for the current ratings. It is thread-safe.

    Bad input raises `ValueError` and changes nothing.

    Parameters
    ----------
    scale
        The lowest and the highest rating.
    method
        The method of queries that name none.
    epsilon
        How close two deviations must be to count as correct; by default 0.45 of the scale.
    item_threshold
        The least similarity of the items that ITBCF pools trust over.
    trust_threshold
        Filtering keeps the producers with more trust than this.
    min_overlap
        Fewer shared ratings than this give a similarity of 0.
    cache_mb
        Memory for rows of co-rating sums. It changes speed, never an answer.
    similarity
        "pearson" or "cosine", for `user-cf` and `item-cf`.
    horizon
        How many steps trust is propagated.
    paths
        How `inferred-trust` joins paths: "compose" or "most-confident".

    Examples
    --------
    >>> model = Recommender(scale=(1, 5), method="itbcf-cb")
    >>> model.learn_many(["ann"] * 2 + ["bob"] * 3, ["x", "y", "x", "y", "z"], [4, 2, 5, 2, 5])
    >>> model.learn_one("cat", "z", 4)
    >>> model.predict_one("ann", "z")
    4.0

    References
    ----------
    [^1]: Chang, Hsiao and Lu. Item-level trust-based collaborative filtering for recommender
        systems.
    """

    def __init__(
        self,
        scale: tuple[float, float] = (1, 5),
        method: str = DEFAULT_METHOD,
        epsilon: float | None = None,
        item_threshold: float = 0.8,
        trust_threshold: float = 0.1,
        min_overlap: int = 2,
        cache_mb: float = 1024,
        similarity: str = "pearson",
        horizon: int = 2,
        paths: str = "compose",
    ) -> None:
        thresholds = item_threshold, trust_threshold, min_overlap
        settings = Settings(
            Scale.of(scale), method, epsilon, *thresholds, cache_mb, similarity, horizon, paths
        )
        self._adopt(State(settings))

    def _adopt(self, state: State) -> None:
        require_choice(state.settings.method, "method", METHODS)
        self.state, self.lock = state, threading.RLock()
        self.scale, self.method = state.settings.scale, state.settings.method
        vars(self).update(msgspec.structs.asdict(state.settings))
        weakref.finalize(self, state.release)
        self._hundredths: dict[Any, int] = {}

    # Learning

    def learn_one(self, user: Hashable, item: Hashable, y: float, x: Context | None = None) -> None:
        """Take a rating; `x` may hold its "timestamp"."""
        state = self.state
        if type(user) is not str or user not in state.users.codes:
            user = to_id(user, "user")
        if type(item) is not str or item not in state.items.codes:
            item = to_id(item, "item")
        try:
            value = self._hundredths[y]
        except (KeyError, TypeError):
            value = round(python_rating(y, self.scale) * UNIT)
            if len(self._hundredths) < 1_000:
                self._hundredths[y] = value
        state.queue.extend((user, item, value, _NO_TIME if x is None else _time_in(x)))
        if len(state.queue) >= _LONGEST_QUEUE:
            with self.lock:
                state.flush()

    def learn_many(self, users: Any, items: Any, ratings: Any, timestamps: Any = None) -> None:
        """Take ratings given as lists, arrays or dataframe columns."""
        self.ingest([RatingTable.of(users, items, ratings, timestamps, self.scale)])

    def unlearn_one(self, user: Hashable, item: Hashable, x: Context | None = None) -> None:
        """Delete a rating."""
        given = _time_in(x)
        time = None if math.isnan(given) else given
        self.ingest([Delete(to_id(user, "user"), to_id(item, "item"), time)])

    def forget_user(self, user: Hashable) -> None:
        """Erase a user's ratings and the trust from and to them."""
        self.ingest([Forget(to_id(user, "user"))])

    def apply(self, events: Iterable[Mapping[str, Any]] | Mapping[str, Any]) -> None:
        """Apply events of any type, given as dicts: all of them, or none if one is bad."""
        self.ingest(parse_python_events(events, self.scale))

    def ingest(self, events: Iterable[Event | RatingTable], partition: int | None = None) -> None:
        """Apply parsed events and tables. No query sees only some of them."""
        events = list(events)
        require_within(self.scale, events)
        with self.lock:
            self.state.apply(events, partition)

    # Predicting

    def predict_one(
        self, user: Hashable, item: Hashable, x: Context | None = None, method: str | None = None
    ) -> float:
        """The predicted rating; `x` may hold the query's "timestamp"."""
        user, item, time = to_id(user, "user"), to_id(item, "item"), _time_in(x)
        state, (low, high) = self.state, self.scale
        with self.lock:
            chosen = method_named(state, self.method if method is None else method)
            found = estimate_one(chosen, state.users.find(user), state.items.find(item), time)
        return min(max(found[0] / UNIT, low), high)

    def estimate(
        self, user: Hashable, item: Hashable, method: str | None = None, at: Any = None
    ) -> Prediction:
        """The predicted rating, with its support and the fallback used."""
        user, item, time = to_id(user, "user"), to_id(item, "item"), python_time(at)
        with self.lock:
            return prediction_of(self._method(method), user, item, time)[0]

    def explain(
        self,
        user: Hashable,
        item: Hashable,
        method: str | None = None,
        at: Any = None,
        n: int | None = None,
    ) -> Explanation:
        """A prediction with its parts, and the `n` weightiest producers and neighbouring items."""
        user, item, time = to_id(user, "user"), to_id(item, "item"), python_time(at)
        n = None if n is None else to_count(n)
        with self.lock:
            return explanation_of(self._method(method), user, item, time, n)

    def predict_many(
        self, users: Any, items: Any, timestamps: Any = None, method: str | None = None
    ) -> Floats:
        return self.estimate_many(users, items, timestamps, method).rating

    def predict_then_learn(
        self,
        users: Any,
        items: Any,
        ratings: Any,
        timestamps: Any = None,
        method: str | None = None,
    ) -> Floats:
        """Predict each rating from those before it, and then learn it."""
        if ratings is None:
            raise ValueError("ratings are missing")
        return self.estimate_many(users, items, timestamps, method, ratings).rating

    def estimate_many(
        self,
        users: Any,
        items: Any,
        timestamps: Any = None,
        method: str | None = None,
        ratings: Any = None,
    ) -> Estimates:
        """`predict_many`, or with `ratings` `predict_then_learn`, with supports and fallbacks."""
        state = self.state
        if ratings is not None:
            table = RatingTable.of(users, items, ratings, timestamps, self.scale)
            with self.lock:
                return estimate_then_learn(self._method(method), table)
        users, items = IdColumn.of(users, "user"), IdColumn.of(items, "item")
        times = time_column(timestamps, len(users))
        require_equal_lengths(users=users, items=items, timestamps=times)
        with self.lock:
            chosen = self._method(method)
            codes = state.users.find_column(users), state.items.find_column(items)
            return estimate_many(chosen, *codes, times)

    def rank(
        self, user: Hashable, items: Iterable[Hashable], x: Context | None = None
    ) -> list[Hashable]:
        """The items by falling predicted rating; ties go by id."""
        if isinstance(items, str) or not isinstance(items, Iterable):
            raise ValueError("items must be a collection of ids")
        items = list(items)
        ids, times = IdColumn.of(items, "item"), np.full(len(items), _time_in(x))
        ratings = self.predict_many([to_id(user, "user")] * len(items), ids, times)
        keys = list(zip((-ratings.round(9)).tolist(), ids, strict=True))
        return [items[place] for place in sorted(range(len(items)), key=keys.__getitem__)]

    def _method(self, name: str | None) -> Method:
        return method_named(self.state, self.method if name is None else name)

    # Lists

    def recommend(
        self,
        user: Hashable | None = None,
        n: int = 10,
        candidates: Iterable[Hashable] | None = None,
        exclude: Iterable[Hashable] | None = None,
        tags: Iterable[str] | None = None,
        method: str | None = None,
        ratings: Mapping[Any, float] | None = None,
        at: Any = None,
    ) -> list[Recommendation]:
        """The best `n` items that the user has not rated, and that have any of the `tags`.

        `ratings`, by item, count for this answer alone. With them `user` may be None.
        """
        user, n = None if user is None else to_id(user, "user"), to_count(n)
        filters, time = Filters.of(candidates, exclude, tags), python_time(at)
        inline = recommendations.inline_ratings(ratings, self.scale)
        with self.lock:
            return recommendations.recommend(self.state, user, n, filters, method, inline, time)

    def similar_items(
        self,
        item: Hashable,
        n: int = 10,
        candidates: Iterable[Hashable] | None = None,
        exclude: Iterable[Hashable] | None = None,
        tags: Iterable[str] | None = None,
        method: str | None = None,
        at: Any = None,
    ) -> list[Recommendation]:
        """The `n` items most like this one. No similarity depends on the time `at`."""
        item, n, filters = to_id(item, "item"), to_count(n), Filters.of(candidates, exclude, tags)
        python_time(at)
        with self.lock:
            return recommendations.similar_items(self.state, item, n, filters, method)

    def trending(
        self, window: str = "all", n: int = 10, tags: Iterable[str] | None = None, at: Any = None
    ) -> list[Recommendation]:
        """The most rated items of all time, or of the "day", "week" or "month" up to `at`."""
        require_choice(window, "window", WINDOWS)
        n, filters, time = to_count(n), Filters.of(None, None, tags), python_time(at)
        with self.lock:
            return recommendations.trending(self.state, window, n, filters, time)

    # Looking at the state

    def item_similarity(self, i: Hashable, j: Hashable) -> float:
        with self.lock:
            return inspection.similarity(self.state, to_id(i, "item"), to_id(j, "item"), False)

    def user_similarity(self, a: Hashable, b: Hashable) -> float:
        with self.lock:
            return inspection.similarity(self.state, to_id(a, "user"), to_id(b, "user"), True)

    def trust(self, producer: Hashable, item: Hashable) -> float:
        """ITBCF trust: the producer's counters pooled over the item and its neighbours."""
        with self.lock:
            return inspection.trust(self.state, to_id(producer, "producer"), to_id(item, "item"))

    def counters(self, producer: Hashable, item: Hashable) -> tuple[int, int]:
        """(correct, total), which is (0, 0) unless the producer rated the item."""
        with self.lock:
            return inspection.counters(self.state, to_id(producer, "producer"), to_id(item, "item"))

    def history(self, user: Hashable, n: int | None = None) -> list[PastRating]:
        """The user's current ratings, newest first."""
        with self.lock:
            past = inspection.history(self.state, to_id(user, "user"))
        return past if n is None else past[: to_count(n)]

    def item_details(self, item: Hashable) -> ItemDetails:
        with self.lock:
            return inspection.item_details(self.state, to_id(item, "item"))

    def search_items(self, text: str, n: int = 10) -> list[ItemDetails]:
        """Items with this id or with these words in their title, most rated first."""
        with self.lock:
            return inspection.search_items(self.state, text, to_count(n))

    def counts(self) -> Counts:
        with self.lock:
            return inspection.counts(self.state)

    def current_ratings(self) -> RatingTable:
        with self.lock:
            return inspection.current_ratings(self.state)

    # Storing

    def save(self, path: Folder) -> None:
        """Write the model to a folder, replacing a state that is there; all or nothing."""
        with self.lock:
            store.save(self.state, path)

    @classmethod
    def load(cls, path: Folder, **settings: Any) -> Self:
        """Read a state folder, also while a service writes it. Settings replace the stored ones."""
        return cls.around(store.load(path, settings))

    @classmethod
    def around(cls, state: State) -> Self:
        model = cls.__new__(cls)
        model._adopt(state)
        return model

    def warm_up(self) -> None:
        """Compile or load every kernel, and index what has been learned, so that no query waits."""
        exercise(self.clone({"cache_mb": 1}))
        with self.lock:
            self._method(None)
            recommendations.build_indexes(self.state)

    # River copies and pickles estimators.

    def __getstate__(self) -> dict[str, list[bytes]]:
        contents: dict[str, list[bytes]] = {}
        with self.lock:
            for kind, _, content in all_blocks(self.state):
                contents.setdefault(kind, []).extend([content] if content else [])
        return contents

    def __setstate__(self, contents: dict[str, list[bytes]]) -> None:
        self._adopt(restore(lambda kind: contents.get(kind, []), {}))

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"scale": (0, 5)}


def _time_in(x: Context | None) -> float:
    if x is None:
        return _NO_TIME
    if type(x) is not dict and not isinstance(x, Mapping):
        raise ValueError('x must be a dict, such as {"timestamp": 881250949}')
    return python_time(x.get("timestamp"))
