"""Making a list: which sources it draws on, in what order, and the rating beside each item."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import repeat
from typing import Any

import numpy as np

from ...state.compile.struct import Flags, Values
from ...state.settings import UNIT
from ...state.state import State
from ...state.visit import visiting
from ...state.vocabulary import NOBODY
from ...stream.table import python_rating
from ...stream.values import Scale, shown, to_id
from ..answers import Recommendation
from ..estimates import estimate_many, estimate_one
from ..method import Method, method_named
from ..names import FALLBACKS, PAPER_METHODS, SOCIAL_METHODS
from .cold_lists import described_alike, described_like_favourites, liked_by_circle
from .popular import WINDOWS, counts_in, liked_now, most_rated
from .ranking import Ranking
from .selection import Filters, Source, leaders, take
from .similar import rated_alike
from .wording import counted

Rater = Callable[[list[int]], list[float | None]]
# A list that draws on several sources keeps each one's scores in a band of its own.
_BANDS = {None: 3, "trust": 2, "content": 1, "popular": 0}


def inline_ratings(ratings: Any, scale: Scale) -> dict[str, int]:
    """A visitor's ratings, checked, as hundredths by item."""
    if ratings is None:
        return {}
    if not isinstance(ratings, Mapping):
        raise ValueError(f"ratings must map items to ratings, not {shown(ratings)}")
    return {
        to_id(item, "item"): round(python_rating(rating, scale) * UNIT)
        for item, rating in ratings.items()
    }


def recommend(
    state: State,
    user_id: str | None,
    n: int,
    filters: Filters,
    name: str | None,
    inline: dict[str, int],
    time: float,
) -> list[Recommendation]:
    method = method_named(state, state.settings.method if name is None else name)
    user = NOBODY if user_id is None else state.users.find(user_id)
    time = _query_time(state, time)
    if not (visit := _known_by_code(state, inline) if inline else None):
        return _list_for(method, name is not None, user, n, filters, time, None)
    # A window must not count a visitor's ratings, so it is read before they arrive.
    month = counts_in(state, "month", time)
    with visiting(state, user, visit, time):
        method.prepare()
        return _list_for(method, name is not None, user, n, filters, time, month)


def _list_for(
    method: Method,
    is_named: bool,
    user: int,
    n: int,
    filters: Filters,
    time: float,
    month: Values | None,
) -> list[Recommendation]:
    """A method of the paper ranks by its predictions, which makes poor lists, only if named."""
    state = method.state
    allowed, (low, high) = filters.allowed(state, user), state.settings.scale

    def rate(items: list[int]) -> list[float | None]:
        found = [estimate_one(method, user, item, time)[0] / UNIT for item in items]
        return [low if rating < low else high if rating > high else rating for rating in found]

    if is_named and method.name in PAPER_METHODS:
        return _by_prediction(method, user, allowed, n, time)
    if method.name == "popular":
        return _listed(state, [most_rated(state, "all", time, -np.inf)], allowed, n, rate)
    sources = personal_sources(state, user, time, method.name, month)
    return _listed(state, sources, allowed, n, rate, banded=True)


def similar_items(
    state: State, item_id: str, n: int, filters: Filters, name: str | None
) -> list[Recommendation]:
    method_named(state, state.settings.method if name is None else name)
    item, allowed = state.items.find(item_id), filters.allowed(state)
    allowed[item] = 0
    if name == "content":
        return _listed(state, [described_alike(state, item, None)], allowed, n, _means(state))
    if name == "popular" or name in PAPER_METHODS:
        return _listed(state, [rated_alike(state, item, name)], allowed, n, _means(state))
    return _listed(state, _similar_sources(state, item), allowed, n, _means(state), banded=True)


def trending(
    state: State, window: str, n: int, filters: Filters, time: float
) -> list[Recommendation]:
    state.settle()
    source = most_rated(state, window, _query_time(state, time))
    return _listed(state, [source], filters.allowed(state), n, _means(state))


def build_indexes(state: State) -> None:
    """Do now what the first list would have to."""
    state.settle()
    state.derived(Ranking).near.prepare()
    for window in WINDOWS:
        counts_in(state, window, _query_time(state, np.nan))


def _known_by_code(state: State, inline: dict[str, int]) -> dict[int, int]:
    """An item whose ratings were all deleted keeps its code, but is as unknown as any other."""
    size, described = state.ratings.by_right.size, state.catalogue.described
    coded = ((state.items.find(item), value) for item, value in inline.items())
    return {item: value for item, value in coded if size[item] or described[item]}


def _query_time(state: State, time: float) -> float:
    if not math.isnan(time):
        return time
    return state.ratings.log.newest if state.ratings.count else 0.0


def personal_sources(
    state: State, user: int, time: float, method: str | None = None, month: Values | None = None
) -> Iterator[Source]:
    """The method's own source, then the fallbacks. Each is computed only when it is asked for."""
    has_ratings, is_described = state.ratings.by_left.size[user], bool(state.catalogue.details)
    if method in SOCIAL_METHODS:
        yield liked_by_circle(state, user, method, None)
    elif method == "content":
        yield described_like_favourites(state, user, None)
    else:
        if has_ratings:
            yield state.derived(Ranking).source(user, time)
        if state.trust.by_left.size[user]:
            yield liked_by_circle(state, user, "web-of-trust", "trust")
        if has_ratings and is_described:
            yield described_like_favourites(state, user, "content")
    yield liked_now(state, counts_in(state, "month", time) if month is None else month)


def _similar_sources(state: State, item: int) -> Iterator[Source]:
    yield rated_alike(state, item, None)
    if state.catalogue.described[item]:
        yield described_alike(state, item, "content")


def _by_prediction(
    method: Method, user: int, allowed: Flags, n: int, time: float
) -> list[Recommendation]:
    state, items = method.state, np.flatnonzero(allowed).astype(np.uint32)
    users, times = np.full(len(items), user, np.uint32), np.full(len(items), time)
    found, ratings = estimate_many(method, users, items, times), np.zeros(len(allowed))
    ratings[items] = found.rating
    best, scores = leaders(state, ratings, -np.inf, allowed, n)
    rows = items.searchsorted(best)
    fallbacks = [FALLBACKS[place] for place in found.fallback[rows]]
    reasons = [
        f"No neighbours, so the {fallback.replace('-', ' ')}"
        if fallback
        else f"Predicted from {counted(support, 'neighbour')}"
        for fallback, support in zip(fallbacks, found.support[rows].tolist(), strict=True)
    ]
    return _entries(state, best, scores, found.rating[rows].tolist(), reasons, fallbacks)


def _means(state: State) -> Rater:
    by_item = state.ratings.by_right
    return lambda items: [
        float(by_item.mean[item]) / UNIT if by_item.size[item] else None for item in items
    ]


def _listed(
    state: State,
    sources: Iterable[Source],
    allowed: Flags,
    n: int,
    rate: Rater,
    banded: bool = False,
) -> list[Recommendation]:
    listed: list[Recommendation] = []
    for source, (items, scores) in take(state, sources, allowed, n):
        if banded:
            band = _BANDS[source.fallback]
            scores = [band + score / (1 + score) for score in scores]
        reasons = source.reasons(np.array(items, np.uint32))
        listed += _entries(state, items, scores, rate(items), reasons, repeat(source.fallback))
    return listed


def _entries(state: State, items: list[int], *columns: Iterable[Any]) -> list[Recommendation]:
    """The columns hold each item's score, rating, reason and fallback."""
    names, details = state.items.names, map(state.catalogue.__getitem__, items)
    return [
        Recommendation(names[item], score, rating, about.title, about.tags, reason, fallback)
        for item, about, score, rating, reason, fallback in zip(
            items, details, *columns, strict=False
        )
    ]
