"""Making a list: which sources it draws on, in what order, and the rating beside each item."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import repeat
from typing import Any

import numpy as np

from ...state.compile.struct import Flags
from ...state.profile import Profile
from ...state.settings import UNIT
from ...state.workspace import Workspace, query_time
from ...stream.table import python_rating
from ...stream.values import Scale, shown, to_id
from ..answers import Recommendation
from ..estimates import estimate_items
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
    workspace: Workspace,
    user_id: str | None,
    n: int,
    filters: Filters,
    name: str | None,
    inline: dict[str, int],
    time: float,
) -> list[Recommendation]:
    """A method of the paper ranks by its predictions, which makes poor lists, only if named."""
    method, time = method_named(workspace, name), query_time(workspace, time)
    profile = workspace.profile(user_id, inline, time=time)
    allowed = filters.allowed(workspace, profile)

    def rate(items: list[int]) -> list[float | None]:
        if not workspace.ratings.count and workspace.interactions.count:
            return [None] * len(items)
        return list(
            estimate_items(method, profile, np.array(items, np.uint32), time).rating.tolist()
        )

    if name in PAPER_METHODS:
        return _by_prediction(method, profile, allowed, n, time)
    if method.name == "popular":
        return _listed(workspace, [most_rated(workspace, "all", time, -np.inf)], allowed, n, rate)
    sources = personal_sources(workspace, profile, time, method.name)
    return _listed(workspace, sources, allowed, n, rate, banded=True)


def similar_items(
    workspace: Workspace, item_id: str, n: int, filters: Filters, name: str | None
) -> list[Recommendation]:
    method_named(workspace, name)
    item, allowed = workspace.items.find(item_id), filters.allowed(workspace)
    allowed[item] = 0
    if name == "content":
        return _listed(
            workspace, [described_alike(workspace, item, None)], allowed, n, _means(workspace)
        )
    if name == "popular" or name in PAPER_METHODS:
        return _listed(
            workspace, [rated_alike(workspace, item, name)], allowed, n, _means(workspace)
        )
    return _listed(
        workspace, _similar_sources(workspace, item), allowed, n, _means(workspace), banded=True
    )


def trending(
    workspace: Workspace, window: str, n: int, filters: Filters, time: float
) -> list[Recommendation]:
    source = most_rated(workspace, window, query_time(workspace, time))
    return _listed(workspace, [source], filters.allowed(workspace), n, _means(workspace))


def build_indexes(workspace: Workspace) -> None:
    """Do now what the first list would have to."""
    workspace.derived(Ranking).near.prepare()
    for window in WINDOWS:
        counts_in(workspace, window, query_time(workspace, np.nan))


def personal_sources(
    workspace: Workspace, profile: Profile, time: float, method: str | None = None
) -> Iterator[Source]:
    """The method's own source, then the fallbacks. Each is computed only when it is asked for."""
    has_ratings, is_described = profile.ratings.size, bool(workspace.catalogue.details)
    if method in SOCIAL_METHODS:
        yield liked_by_circle(workspace, profile, method, None)
    elif method == "content":
        yield described_like_favourites(workspace, profile, None)
    else:
        if has_ratings:
            yield workspace.derived(Ranking).source(profile, time)
        if workspace.trust.by_user.size[profile.user]:
            yield liked_by_circle(workspace, profile, "web-of-trust", "trust")
        if has_ratings and is_described:
            yield described_like_favourites(workspace, profile, "content")
    yield liked_now(workspace, counts_in(workspace, "month", time))


def _similar_sources(workspace: Workspace, item: int) -> Iterator[Source]:
    yield rated_alike(workspace, item, None)
    if workspace.catalogue.described[item]:
        yield described_alike(workspace, item, "content")


def _by_prediction(
    method: Method, profile: Profile, allowed: Flags, n: int, time: float
) -> list[Recommendation]:
    workspace, items = method.workspace, np.flatnonzero(allowed).astype(np.uint32)
    found, ratings = estimate_items(method, profile, items, time), np.zeros(len(allowed))
    ratings[items] = found.rating
    best, scores = leaders(workspace, ratings, -np.inf, allowed, n)
    rows = items.searchsorted(best)
    fallbacks = [FALLBACKS[place] for place in found.fallback[rows]]
    reasons = [
        f"No neighbours, so the {fallback.replace('-', ' ')}"
        if fallback
        else f"Predicted from {counted(support, 'neighbour')}"
        for fallback, support in zip(fallbacks, found.support[rows].tolist(), strict=True)
    ]
    return _entries(workspace, best, scores, found.rating[rows].tolist(), reasons, fallbacks)


def _means(workspace: Workspace) -> Rater:
    by_item = workspace.ratings.by_item
    return lambda items: [
        float(by_item.mean[item]) / UNIT if by_item.size[item] else None for item in items
    ]


def _listed(
    workspace: Workspace,
    sources: Iterable[Source],
    allowed: Flags,
    n: int,
    rate: Rater,
    banded: bool = False,
) -> list[Recommendation]:
    listed: list[Recommendation] = []
    for source, (items, scores) in take(workspace, sources, allowed, n):
        if banded:
            band = _BANDS[source.fallback]
            scores = [band + score / (1 + score) for score in scores]
        reasons = source.reasons(np.array(items, np.uint32))
        listed += _entries(workspace, items, scores, rate(items), reasons, repeat(source.fallback))
    return listed


def _entries(
    workspace: Workspace, items: list[int], *columns: Iterable[Any]
) -> list[Recommendation]:
    """The columns hold each item's score, rating, reason and fallback."""
    names, details = workspace.items.names, map(workspace.catalogue.__getitem__, items)
    return [
        Recommendation(
            names[item],
            score,
            rating,
            about.title,
            about.tags,
            reason,
            fallback,
            about.attributes.copy(),
        )
        for item, about, score, rating, reason, fallback in zip(
            items, details, *columns, strict=False
        )
    ]
