"""The public model: it checks what callers give, and hands the work to the state and methods."""

import copy
import math
import random
import sys
import threading
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from itertools import chain
from types import MappingProxyType
from typing import Any, Self

import msgspec
import numpy as np
from river.reco.base import Ranker

from ..state.catalogue import read_ahead
from ..state.compile.struct import Floats
from ..state.dating import Dated
from ..state.rejects import Reject, Rejects
from ..state.settings import UNIT, Settings, require_choice
from ..state.state import State
from ..state.storage import store
from ..state.storage.blocks import all_blocks, restore
from ..state.storage.database import Folder
from ..stream.events import (
    DEFAULT_ACTION,
    RATING_ACTION,
    Delete,
    Event,
    Forget,
    Interaction,
    Item,
    Rating,
    to_action,
    to_repeats,
)
from ..stream.mirror import Mirrored, plain_events
from ..stream.replay import batches
from ..stream.source import Source
from ..stream.table import (
    IdColumn,
    InteractionTable,
    RatingTable,
    Table,
    parse_python_events,
    python_rating,
    python_time,
    require_within,
)
from ..stream.values import Scale, to_count, to_id, to_number
from . import inspection
from .answers import (
    Counts,
    Explanation,
    ItemDetails,
    PastEvent,
    Prediction,
    Recommendation,
    Suspect,
    Tuning,
)
from .arguments import asked_pairs, interaction_table, rating_table
from .bursts.suspects import all_suspects
from .estimates import Estimates, estimate_many, estimate_then_learn, threads_for
from .explanation import explanation_of, prediction_of, rating_of
from .lists import recommendations
from .lists.asking import Asker, cart_of
from .lists.many import lists_for
from .lists.options import ListOptions
from .lists.ranking.constants import Constants
from .lists.windows import SPANS
from .method import method_named
from .names import DEFAULT_METHOD, METHODS
from .search import search_items
from .tuning import tune
from .warm_up import exercise

SETTINGS = Settings.__struct_fields__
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
    actions
        The strength of each action in lists, beside the defaults. A negative one pushes away.
    keep_days
        Interactions this much older than the newest are dropped. By default all are kept.
    seed
        For `sample_users`. No prediction or list is random.
    ranking
        Constants for the default ranking, as `tune` leaves them here. By default the built-in ones.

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
        actions: Mapping[str, float] | None = None,
        keep_days: float | None = None,
        seed: int | None = None,
        ranking: Mapping[str, Any] | None = None,
    ) -> None:
        given = locals()
        self._adopt(State(_checked(Settings(**{name: given[name] for name in SETTINGS}))), seed)

    def _adopt(self, state: State, seed: int | None = None) -> None:
        _checked(state.settings)
        Ranker.__init__(self, seed)
        self.state = state
        self._hundredths: dict[Any, int] = {}

    # Settings

    scale: Scale
    method: str
    seed: int | None

    def __getattr__(self, name: str) -> Any:
        if name not in SETTINGS:
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        value = getattr(self.state.settings, name)
        # Changing a dict in place would have no effect.
        return MappingProxyType(value) if isinstance(value, dict) else value

    def __setattr__(self, name: str, value: Any) -> None:
        if name in SETTINGS:
            self.set_params(**{name: value})
            return
        if name == "seed":
            self._rng = random.Random(value)
        super().__setattr__(name, value)

    def set_params(self, **settings: Any) -> Self:
        """Change settings. The next answer follows them."""
        seed = settings.pop("seed", self.seed)
        with self.lock:
            self._hundredths.clear()
            self.state.configure(_checked(self.state.settings.changed(settings)))
        if seed != self.seed:
            self.seed = seed
        return self

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return copy.deepcopy(msgspec.structs.asdict(self.state.settings)) | {"seed": self.seed}

    # Learning

    def learn_one(self, user: Hashable, item: Hashable, y: float, x: Context | None = None) -> None:
        """Take a rating; `x` may hold its "timestamp" and "id"."""
        state = self.state
        if type(user) is not str or user not in state.data.users.codes:
            user = to_id(user, "user")
        if type(item) is not str or item not in state.data.items.codes:
            item = to_id(item, "item")
        try:
            value = self._hundredths[y]
        except (KeyError, TypeError):
            value = round(python_rating(y, self.scale) * UNIT)
            if len(self._hundredths) < 1_000:
                self._hundredths[y] = value
        if x is not None and (event_id := _id_in(x)):
            self.ingest([Rating(user, item, value / UNIT, _time_or_none(x), event_id)])
            return
        state.queue.extend((user, item, value, _NO_TIME if x is None else _time_in(x)))
        if len(state.queue) >= _LONGEST_QUEUE:
            with self.lock:
                state.settle()

    def learn_many(
        self, users: Any, items: Any = None, ratings: Any = None, timestamps: Any = None
    ) -> None:
        """Take ratings given as lists, arrays or dataframe columns, or as one whole frame."""
        self.ingest([rating_table(users, items, ratings, timestamps, self.scale)])

    def interact_one(
        self, user: Hashable, item: Hashable, action: str = DEFAULT_ACTION, x: Context | None = None
    ) -> None:
        """Take an interaction; `x` may hold its "timestamp", "id" and "count"."""
        pair, time = (to_id(user, "user"), to_id(item, "item")), _time_or_none(x)
        count = to_repeats(x.get("count") if x else None)
        self.state.apply([Interaction(*pair, to_action(action), time, _id_in(x), count)])

    def interact_many(
        self,
        users: Any,
        items: Any = None,
        actions: Any = None,
        timestamps: Any = None,
        counts: Any = None,
        ids: Any = None,
    ) -> None:
        """Take interactions as columns or as one whole frame; in order, if without times."""
        self.ingest([interaction_table(users, items, actions, timestamps, counts, ids)])

    def unlearn_one(self, user: Hashable, item: Hashable, x: Context | None = None) -> None:
        """Delete a rating."""
        pair = to_id(user, "user"), to_id(item, "item")
        self.ingest([Delete(*pair, _time_or_none(x), _id_in(x), RATING_ACTION)])

    def delete_item(self, item: Hashable) -> None:
        """Remove its details, and keep it out of lists until it is described again."""
        self.ingest([Item(to_id(item, "item"), deleted=True)])

    def forget_user(self, user: Hashable) -> None:
        """Erase a user's ratings and interactions, and the trust from and to them."""
        self.ingest([Forget(to_id(user, "user"))])

    def apply(self, events: Iterable[Mapping[str, Any]] | Mapping[str, Any]) -> None:
        """Apply events of any type, given as dicts: all of them, or none if one is bad."""
        self.ingest(parse_python_events(events, self.scale))

    def ingest(
        self, events: Iterable[Event | Table | Mirrored] | Source, partition: int | None = None
    ) -> None:
        """Apply parsed events and tables, or a whole source. No query sees only some of them."""
        if isinstance(events, Source):
            events = chain.from_iterable(batches(events, size=sys.maxsize))
        events = list(events)
        ahead = read_ahead(events)
        with self.lock:
            require_within(self.scale, plain_events(events))
            self.state.apply(events, partition, ahead)

    def date(self, events: Iterable[Event | Table], now: float) -> Dated:
        """A service's intake: the events with their times, less known repeats. None is applied."""
        return self.state.date(events, now)

    # Predicting

    def predict_one(
        self, user: Hashable, item: Hashable, x: Context | None = None, method: str | None = None
    ) -> float:
        """The predicted rating; `x` may hold the query's "timestamp"."""
        user, item, time = to_id(user, "user"), to_id(item, "item"), _time_in(x, math.inf)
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
        ids, times = IdColumn.of(items, "item"), np.full(len(items), _time_in(x, math.inf))
        ratings = self.predict_many([to_id(user, "user")] * len(items), ids, times)
        keys = list(zip((-ratings.round(9)).tolist(), ids, strict=True))
        return [items[place] for place in sorted(range(len(items)), key=keys.__getitem__)]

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
        session: Iterable[Any] | None = None,
        repeats: bool | None = None,
        explain: bool = False,
        *,
        where: Mapping[str, Any] | None = None,
        max_per: Mapping[str, int] | None = None,
        offset: int = 0,
    ) -> list[Recommendation]:
        """The best `n` items that the user has not rated, and that pass the filters.

        `ratings`, by item, and a `session` of items, oldest first, count for this answer alone.
        With them `user` may be None. `repeats` allows or bars the items that the user has
        interacted with; by default they are offered as often as others come back.
        """
        options = ListOptions.of(n, offset, candidates, exclude, tags, where, max_per)
        asker = Asker.of(user, ratings, session, repeats, self.scale)
        time = python_time(at, math.inf)
        return self.state.read(recommendations.recommend, asker, options, method, time, explain)

    def recommend_many(
        self,
        users: Iterable[Hashable],
        n: int = 10,
        *,
        candidates: Iterable[Hashable] | None = None,
        exclude: Iterable[Hashable] | None = None,
        tags: Iterable[str] | None = None,
        method: str | None = None,
        at: Any = None,
        repeats: bool | None = None,
        where: Mapping[str, Any] | None = None,
        max_per: Mapping[str, int] | None = None,
        offset: int = 0,
    ) -> list[list[Recommendation]]:
        """`recommend` for each user, on all cores. All the lists see the same events."""
        options = ListOptions.of(n, offset, candidates, exclude, tags, where, max_per)
        asker, time = Asker.of(None, None, None, repeats, self.scale), python_time(at, math.inf)
        return lists_for(
            self.state,
            users,
            lambda workspace, user: recommendations.recommend(
                workspace, asker._replace(user=user), options, method, time, False
            ),
        )

    def similar_items(
        self,
        item: Hashable | Iterable[Hashable],
        n: int = 10,
        candidates: Iterable[Hashable] | None = None,
        exclude: Iterable[Hashable] | None = None,
        tags: Iterable[str] | None = None,
        method: str | None = None,
        at: Any = None,
        *,
        where: Mapping[str, Any] | None = None,
        max_per: Mapping[str, int] | None = None,
        offset: int = 0,
        user: Hashable | None = None,
    ) -> list[Recommendation]:
        """The `n` items most like this one, or like these. No similarity depends on `at`."""
        options = ListOptions.of(n, offset, candidates, exclude, tags, where, max_per)
        python_time(at, math.inf)
        cart, user = cart_of(item), _id_or_none(user, "user")
        return self.state.read(recommendations.similar_items, cart, user, options, method)

    def trending(
        self,
        window: str = "all",
        n: int = 10,
        tags: Iterable[str] | None = None,
        at: Any = None,
        *,
        where: Mapping[str, Any] | None = None,
        max_per: Mapping[str, int] | None = None,
        offset: int = 0,
        candidates: Iterable[Hashable] | None = None,
        exclude: Iterable[Hashable] | None = None,
        user: Hashable | None = None,
    ) -> list[Recommendation]:
        """The most chosen items of all time, or of the "day", "week" or "month" up to `at`."""
        require_choice(window, "window", tuple(SPANS))
        options = ListOptions.of(n, offset, candidates, exclude, tags, where, max_per)
        user, time = _id_or_none(user, "user"), python_time(at, math.inf)
        return self.state.read(recommendations.trending, window, user, options, time)

    def tune(self) -> Tuning:
        """Refit the ranking on the earlier events; keep the result if it is better on the later."""
        return tune(self)

    # Looking at the state

    def item_similarity(self, i: Hashable, j: Hashable) -> float:
        return self.state.read(inspection.similarity, to_id(i, "item"), to_id(j, "item"), False)

    def user_similarity(self, a: Hashable, b: Hashable) -> float:
        return self.state.read(inspection.similarity, to_id(a, "user"), to_id(b, "user"), True)

    def trust(self, producer: Hashable, item: Hashable) -> float:
        """ITBCF trust: the producer's counters pooled over the item and its neighbours."""
        return self.state.read(inspection.trust, to_id(producer, "producer"), to_id(item, "item"))

    def counters(self, producer: Hashable, item: Hashable) -> tuple[int, int]:
        """(correct, total), which is (0, 0) unless the producer rated the item."""
        return self.state.read(
            inspection.counters, to_id(producer, "producer"), to_id(item, "item")
        )

    def suspects(self, days: float | None = None) -> list[Suspect]:
        """The bursts that are being discounted, newest first: all, or those of the last `days`."""
        if days is not None and (days := to_number(days, "days")) < 0:
            raise ValueError(f"days must be 0 or more, not {days:g}")
        return self.state.read(all_suspects, days)

    def history(self, user: Hashable, n: int | None = None, offset: int = 0) -> list[PastEvent]:
        """The user's current ratings and interactions, newest first."""
        n, offset = None if n is None else to_count(n), to_count(offset, "offset")
        return self.state.read(inspection.history, to_id(user, "user"), n, offset)

    def has_rated(self, user: Hashable, item: Hashable) -> bool:
        return self.state.read(inspection.has_rated, to_id(user, "user"), to_id(item, "item"))

    def ratings_of(self, user: Hashable, items: Iterable[Hashable]) -> list[float | None]:
        """The user's current rating of each item, or None."""
        ids = list(IdColumn.of(items, "item"))
        return self.state.read(inspection.ratings_of, to_id(user, "user"), ids)

    def export_user(self, user: Hashable) -> list[Event]:
        """All that is held about the user, the trust from and to them included, as events."""
        return self.state.read(inspection.events_of, to_id(user, "user"))

    def users(self, n: int | None = None, after: Hashable | None = None) -> list[str]:
        """The users with a rating or an interaction, by id. `after` is the last of a page."""
        return self.state.read(inspection.page_of_ids, True, *_page(n, after))

    def items(self, n: int | None = None, after: Hashable | None = None) -> list[str]:
        """The known items, by id. `after` is the last of a page."""
        return self.state.read(inspection.page_of_ids, False, *_page(n, after))

    def sample_users(self, n: int = 10) -> list[str]:
        return self.state.read(inspection.sample_users, to_count(n), self._rng)

    def item_details(self, item: Hashable) -> ItemDetails:
        return self.state.read(inspection.item_details, to_id(item, "item"))

    def search_items(self, text: str, n: int = 10, offset: int = 0) -> list[ItemDetails]:
        """Items with this id or with these words in their title, closest and most popular first."""
        return self.state.read(search_items, text, to_count(n), to_count(offset, "offset"))

    def counts(self) -> Counts:
        return self.state.read(inspection.counts, self.state)

    def current_ratings(self) -> RatingTable:
        return self.state.read(inspection.current_ratings)

    def current_interactions(self) -> InteractionTable:
        return self.state.read(inspection.current_interactions)

    # For whatever feeds it from a topic

    @property
    def lock(self) -> "threading.RLock":
        """The writer's. Hold it to make events and their `origin` one step."""
        return self.state.lock

    @property
    def origin(self) -> dict[str, Any]:
        """Where the events came from and how far they were read; stored with them."""
        return self.state.origin

    @property
    def rejects(self) -> Rejects:
        return self.state.rejects

    def keep_reject(self, reject: Reject) -> None:
        self.state.keep_reject(reject)

    # Storing

    def save(self, path: Folder) -> None:
        """Write the model to a folder, replacing a state that is there; all or nothing."""
        store.save(self.state, path)

    @classmethod
    def load(cls, path: Folder, **settings: Any) -> Self:
        """Read a state folder, also while a service writes it. Settings replace the stored ones."""
        given = {name: value for name, value in settings.items() if value is not None}
        return cls.around(store.load(path, given))

    @classmethod
    def around(cls, state: State) -> Self:
        model = cls.__new__(cls)
        model._adopt(state)
        return model

    def warm_up(
        self, every_method: bool = True, report: Callable[[str], None] = lambda step: None
    ) -> None:
        """Compile or load the kernels, so that no query waits. `report` is told of each step.

        Without `every_method` it waits only for those of its own method and lists.
        """
        exercise(self.clone({"cache_mb": 1}), every_method, report)
        self.state.read(method_named, None)
        self.state.read(recommendations.build_indexes)

    # River and scikit-learn copy and pickle estimators.

    def _get_params(self) -> dict[str, Any]:
        return self.get_params()

    def clone(
        self, new_params: dict[str, Any] | None = None, include_attributes: bool = False
    ) -> Self:
        """A model with the same settings, and with `include_attributes` the same events."""
        params = self.get_params() | (new_params or {})
        if not include_attributes:
            return type(self)(**params)
        twin = copy.deepcopy(self)
        twin._adopt(twin.state, params.pop("seed"))
        return twin.set_params(**params)

    def __sklearn_clone__(self) -> Self:
        return self.clone()

    def __getstate__(self) -> dict[str, Any]:
        contents: dict[str, Any] = {"seed": self.seed}
        with self.lock:
            for kind, _, content in all_blocks(self.state):
                contents.setdefault(kind, []).extend([content] if content else [])
        return contents

    def __setstate__(self, contents: dict[str, Any]) -> None:
        self._adopt(restore(lambda kind: contents.get(kind, []), {})[0], contents.get("seed"))

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"scale": (0, 5)}


def _checked(settings: Settings) -> Settings:
    require_choice(settings.method, "method", METHODS)
    if settings.ranking is not None:
        Constants.from_json(settings.ranking)
    return settings


def _page(n: Any, after: Any) -> tuple[int | None, str | None]:
    return None if n is None else to_count(n), _id_or_none(after, "after")


def _id_or_none(given: Any, name: str) -> str | None:
    return None if given is None else to_id(given, name)


def _id_in(x: Context | None) -> str | None:
    given = x.get("id") if isinstance(x, Mapping) else None
    return None if given is None else to_id(given, "id")


def _time_or_none(x: Context | None) -> float | None:
    time = _time_in(x)
    return None if math.isnan(time) else time


def _time_in(x: Context | None, now: float | None = None) -> float:
    if x is None:
        return _NO_TIME
    if type(x) is not dict and not isinstance(x, Mapping):
        raise ValueError('x must be a dict, such as {"timestamp": 881250949}')
    return python_time(x.get("timestamp"), now)
