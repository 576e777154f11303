"""Making a list: which sources it draws on, in what order, and the rating beside each item."""

from collections.abc import Callable, Iterable, Iterator
from itertools import repeat
from typing import Any

import numpy as np

from ...state.compile.jit import kernel
from ...state.compile.struct import Codes
from ...state.reading.profile import Profile, items_of, values_in
from ...state.reading.workspace import Workspace, is_known, query_time
from ...state.settings import UNIT
from ...state.tables.log import action_of
from ...stream.tabular import Rows
from ..answers import Recommendation
from ..estimates import estimate_items
from ..method import Method, method_named
from ..names import FALLBACKS, PAPER_METHODS, SOCIAL_METHODS
from .asking import Asker
from .circle_taste import liked_by_circle, liked_by_near_circle
from .cold_lists import described_alike, described_like_favourites
from .described import described_like_items, described_like_taste
from .events import Events
from .holders import Holders, believed_ratings, holders_for
from .options import ListOptions
from .ranking.search import search_for
from .ranking.sources import Ranked
from .rated_alike import rated_alike
from .selection import Offer, Selection, bar_history, selection_for, take
from .similar import chosen_alike
from .trending import liked_now, most_chosen
from .windows import SPANS, window_at
from .wording import counted

Rater = Callable[[Codes], list[float | None]]
# A list that draws on several sources keeps each one's scores in a band of its own.
_BANDS = {None: 3, "trust": 2, "content": 1, "popular": 0}


def recommend(
    workspace: Workspace,
    asker: Asker,
    options: ListOptions,
    name: str | None,
    time: float,
    explain: bool,
) -> list[Recommendation]:
    """A method of the paper ranks by its predictions, which makes poor lists, only if named."""
    time, n = query_time(workspace, time), options.end
    chosen = workspace.settings.method if name is None else name
    profile = profile_for(workspace, asker, time, _is_guarded(workspace, name))
    selection = selection_for(workspace, options)
    bar_history(selection, profile.ratings)
    has_ratings = workspace.ratings.count or not workspace.interactions.count
    method = method_named(workspace, name) if has_ratings or name is not None else None

    def rate(items: Codes) -> list[float | None]:
        if method is None or not has_ratings:
            return [None] * len(items)
        ratings: list[float | None] = estimate_items(method, profile, items, time).rating.tolist()
        return ratings

    is_default = name not in PAPER_METHODS and chosen not in ("popular", "content", *SOCIAL_METHODS)
    if is_default:
        sources = _default_sources(selection, profile, asker.repeats, time, n, explain)
        return _listed(sources, selection, options, rate, banded=True)
    _bar_seen(selection, profile, asker.repeats)
    if method and name in PAPER_METHODS:
        return _by_prediction(method, profile, selection, options, time)
    if chosen == "popular":
        return _listed([most_chosen(selection, "all", time, n, least=0)], selection, options, rate)
    return _listed(
        _cold_sources(selection, profile, chosen, time, n), selection, options, rate, True
    )


def profile_for(
    workspace: Workspace, asker: Asker, time: float, is_guarded: bool = True
) -> Profile:
    """Also readies the reader of holders."""
    holders, session = holders_for(workspace, time, is_guarded), []
    if asker.session:
        items, actions = zip(*asker.session, strict=True)
        session = list(zip(items, holders.strengths.codes_of(actions), strict=True))
    profile = workspace.profile(asker.user, asker.ratings, session, time)
    holders.asker = profile.user
    return profile


def similar_items(
    workspace: Workspace, cart: list[str], user: str | None, options: ListOptions, name: str | None
) -> list[Recommendation]:
    if name is not None:
        method_named(workspace, name)
    codes = dict.fromkeys(map(workspace.items.find, cart))
    items = np.array([code for code in codes if is_known(workspace, code)], np.uint32)
    selection, rate = _selection_without(workspace, user, options), _means(workspace)
    selection.bar(items)
    if not len(items):
        return Rows()
    if name == "content":
        is_one = len(items) == 1
        alike = described_alike(selection, int(items[0])) if is_one else None
        return _listed(
            [alike or described_like_items(selection, items, None)], selection, options, rate
        )
    if name in PAPER_METHODS or (name == "popular" and workspace.ratings.count):
        return _listed([rated_alike(selection, items, name == "popular")], selection, options, rate)
    return _listed(
        _similar_sources(selection, items, options, _is_guarded(workspace, name)),
        selection,
        options,
        rate,
        banded=True,
    )


def trending(
    workspace: Workspace, window: str, user: str | None, options: ListOptions, time: float
) -> list[Recommendation]:
    selection = _selection_without(workspace, user, options)
    source = most_chosen(selection, window, query_time(workspace, time), options.end)
    return _listed([source], selection, options, _means(workspace))


def build_indexes(workspace: Workspace) -> None:
    """Do now what the first list would have to."""
    search_for(workspace)
    for window in SPANS:
        window_at(workspace, window, query_time(workspace, np.nan))


def _default_sources(
    selection: Selection,
    profile: Profile,
    repeats: bool | None,
    time: float,
    n: int,
    explain: bool,
) -> Iterator[Offer]:
    """The ranking, then the fallbacks. Each is computed only when it is asked for."""
    workspace, ranked = selection.workspace, None
    if profile.ratings.size or profile.interactions.size:
        # Left to the stream, repeats are the ranking's to offer; the fallbacks bar them.
        _bar_seen(selection, profile, repeats is not False)
        ranked = Ranked(selection, profile, repeats)
        yield from ranked.sources(explain)
        _bar_seen(selection, profile, repeats)
    if workspace.trust.by_user.size[profile.user]:
        yield liked_by_near_circle(selection, profile)
    if ranked and workspace.catalogue.terms.count:
        yield described_like_taste(selection, profile, "content")
    yield liked_now(selection, time, n, ranked.search.taste if ranked else None)


def _cold_sources(
    selection: Selection, profile: Profile, method: str, time: float, n: int
) -> Iterator[Offer]:
    if method in SOCIAL_METHODS:
        yield liked_by_circle(selection, profile, method)
    elif profile.interactions.size:
        yield described_like_taste(selection, profile, None)
    else:
        yield described_like_favourites(selection, profile)
    yield liked_now(selection, time, n, None)


def _is_guarded(workspace: Workspace, name: str | None) -> bool:
    return (name or workspace.settings.method) != "itbcf-plus-no-trust"


def _similar_sources(
    selection: Selection, items: Codes, options: ListOptions, is_guarded: bool
) -> Iterator[Offer]:
    yield chosen_alike(selection, items, is_guarded)
    if selection.workspace.catalogue.terms.count:
        yield described_like_items(selection, items[::-1].copy(), "content")
    if options.has_where:
        yield most_chosen(selection, "all", np.inf, options.end, 0)._replace(fallback="popular")


def _selection_without(workspace: Workspace, user: str | None, options: ListOptions) -> Selection:
    """Less what the user has rated or interacted with."""
    selection = selection_for(workspace, options)
    if user is not None:
        profile = workspace.profile(user)
        bar_history(selection, profile.ratings)
        bar_history(selection, profile.interactions)
    return selection


def _bar_seen(selection: Selection, profile: Profile, repeats: bool | None) -> None:
    """With repeats, only what the user has ever disliked."""
    holders = selection.workspace.derived(Holders)
    if not repeats:
        bar_history(selection, profile.interactions)
    elif holders.strengths.has_dislikes:
        _bar_disliked(selection, holders.interactions, profile)


@kernel
def _bar_disliked(selection: Selection, events: Events, profile: Profile) -> None:
    items, values = items_of(profile.interactions), values_in(profile.interactions)
    for k in range(len(items)):
        if events.weights[action_of(values[k])] < 0:
            selection.barred[items[k]] = selection.stamp


def _by_prediction(
    method: Method, profile: Profile, selection: Selection, options: ListOptions, time: float
) -> list[Recommendation]:
    workspace, items = method.workspace, np.sort(selection.all_allowed())
    found = estimate_items(method, profile, items, time)
    predicted = Offer(items, found.rating, lambda _: [])
    _, (best, scores) = next(take([predicted], selection, options), (None, ([], [])))
    rows = items.searchsorted(best)
    fallbacks = [FALLBACKS[place] for place in found.fallback[rows]]
    reasons = [
        f"No neighbours, so the {fallback.replace('-', ' ')}"
        if fallback
        else f"Predicted from {counted(support, 'neighbour')}"
        for fallback, support in zip(fallbacks, found.support[rows].tolist(), strict=True)
    ]
    return Rows(_entries(workspace, best, scores, found.rating[rows].tolist(), reasons, fallbacks))


def _means(workspace: Workspace) -> Rater:
    def mean_of(item: int) -> float | None:
        count, mean = believed_ratings(holders, item) if workspace.ratings.count else (0, 0.0)
        return mean / UNIT if count else None

    holders = holders_for(workspace, np.inf)
    return lambda items: list(map(mean_of, items.tolist()))


def _listed(
    sources: Iterable[Offer],
    selection: Selection,
    options: ListOptions,
    rate: Rater,
    banded: bool = False,
) -> list[Recommendation]:
    listed: Rows[Recommendation] = Rows()
    for source, (items, scores) in take(sources, selection, options):
        if banded:
            band = _BANDS[source.fallback]
            scores = [band + score / (1 + score) for score in scores]
        codes = np.array(items, np.uint32)
        columns = scores, rate(codes), source.reasons(codes), repeat(source.fallback)
        entries = _entries(selection.workspace, items, *columns)
        if source.amend:
            source.amend(codes, entries)
        listed += entries
    return listed


def _entries(
    workspace: Workspace, items: list[int], *columns: Iterable[Any]
) -> list[Recommendation]:
    """The columns hold each item's score, rating, reason and fallback."""
    names, details = workspace.items.names, workspace.catalogue.of_each(items)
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
