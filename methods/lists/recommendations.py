"""Making a list: which tiers it draws on, in what order, and the rating beside each item."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from ...state.compile.struct import Codes
from ...state.reading.profile import Profile
from ...state.reading.workspace import Workspace, is_known, query_time
from ...state.settings import UNIT
from ...stream.tabular import Rows
from ..answers import Recommendation
from ..estimates import estimate_items
from ..method import Method, method_named
from ..names import FALLBACKS, PAPER_METHODS, SOCIAL_METHODS
from .content_method import described_alike, described_like_favourites
from .default_list import DefaultList, gets_plain_popular
from .fetch.circle import liked_by_circle
from .fetch.reader import Reader, kept_ratings, reader_for, want_guards
from .fetch.windows import SPANS, window_at
from .options import ListOptions
from .rated_alike import rated_alike
from .reasons.wording import counted
from .rules.arranging import arranged, name_rules
from .rules.bought import keep_only_bought
from .rules.business import Rules
from .rules.favoured import Favoured
from .rules.filters import Filter, filter_for
from .rules.odds import BANDED, BANDS, PLAIN, RANKED
from .rules.paging import Tier, take
from .rules.pool import Pool
from .rules.repeats import bar_seen
from .segments import Segment, Taste, most_chosen_in, segment_named
from .similar import chosen_alike
from .sources.asked_for import MOST_ASKED_FOR
from .tiers import (
    described_like_own,
    described_tier,
    search_described,
    trusted_tier,
    with_new_items,
)
from .together import Variants, alternatives, bought_together, still_allowed
from .trending import liked_now, most_chosen
from .visitor import Visitor

Rater = Callable[[Codes], list[float | None]]
_WITH_OWN_LISTS = ("popular", "content", *SOCIAL_METHODS)
KINDS = ("together", "alternatives")


def recommend(
    workspace: Workspace,
    visitor: Visitor,
    options: ListOptions,
    name: str | None,
    time: float,
    explain: bool,
) -> list[Recommendation]:
    """A method of the paper ranks by its predictions, which makes poor lists, only if named."""
    time, n = query_time(workspace, time), options.end
    chosen = workspace.settings.method if name is None else name
    profile = profile_for(workspace, visitor, time, _is_guarded(workspace, name))
    allowed, segment = _filter_for(workspace, options), segment_named(workspace, visitor.segment)
    if visitor.only_repeats:
        keep_only_bought(allowed, profile)
    has_ratings = workspace.ratings.count or not workspace.interactions.count
    method = method_named(workspace, name) if has_ratings or name is not None else None

    def rate(items: Codes) -> list[float | None]:
        if method is None or not has_ratings:
            return [None] * len(items)
        ratings: list[float | None] = estimate_items(method, profile, items, time).rating.tolist()
        return ratings

    if is_ranked(workspace.settings.method, name):
        needs_odds = segment or options.rules or options.is_each_wanted
        if not needs_odds and gets_plain_popular(workspace, profile):
            return _listed([liked_now(allowed, time, n)], allowed, options, rate, BANDED)
        steps = sum(is_known(workspace, workspace.items.find(item)) for item, _ in visitor.session)
        taste = Taste(workspace, segment, profile, time) if segment else None
        if needs_odds or visitor.only_repeats:
            allowed.nominate(_nominees(allowed, visitor, options, taste))
        default = DefaultList(workspace, profile, visitor.repeats, steps, taste)
        return _listed(default.tiers(options, explain), allowed, options, rate, RANKED)
    bar_seen(allowed, workspace.derived(Reader).interactions, profile, bool(visitor.repeats))
    if method and name in PAPER_METHODS:
        return _by_prediction(method, profile, allowed, options, time)
    if chosen == "popular":
        return _listed([_most_chosen(segment, allowed, "all", time, n, 0)], allowed, options, rate)
    return _listed(_named_tiers(allowed, profile, chosen, time, n), allowed, options, rate, BANDED)


def is_ranked(own_method: str, named: str | None) -> bool:
    """Whether the default ranking makes the list."""
    return named not in PAPER_METHODS and (named or own_method) not in _WITH_OWN_LISTS


def profile_for(
    workspace: Workspace, visitor: Visitor, time: float, is_guarded: bool = True
) -> Profile:
    """Also starts the workspace's reader."""
    reader, session = reader_for(workspace, time, is_guarded), []
    if visitor.session:
        items, actions = zip(*visitor.session, strict=True)
        session = list(zip(items, reader.actions.codes_of(actions), strict=True))
    profile = workspace.profile(visitor.user, visitor.ratings, session, time)
    reader.asker = profile.user
    return profile


def similar_items(
    workspace: Workspace,
    cart: list[str],
    user: str | None,
    options: ListOptions,
    name: str | None,
    kind: str | None = None,
) -> list[Recommendation]:
    if name is not None:
        method_named(workspace, name)
    codes = dict.fromkeys(map(workspace.items.find, cart))
    items = np.array([code for code in codes if is_known(workspace, code)], np.uint32)
    allowed, rate = _filter_without(workspace, user, options), _means(workspace)
    allowed.bar(items)
    if not len(items):
        return Rows()
    if name in (*PAPER_METHODS, "content") or (name == "popular" and workspace.ratings.count):
        return _listed([_by_method(allowed, items, name)], allowed, options, rate, PLAIN, True)
    tiers = _similar_tiers(allowed, items, options, _is_guarded(workspace, name), kind)
    return _listed(tiers, allowed, options, rate, BANDED, True)


def trending(
    workspace: Workspace,
    window: str,
    user: str | None,
    options: ListOptions,
    time: float,
    segment: str | None = None,
) -> list[Recommendation]:
    allowed, time = _filter_without(workspace, user, options), query_time(workspace, time)
    tier = _most_chosen(segment_named(workspace, segment), allowed, window, time, options.end, 1)
    return _listed([tier], allowed, options, _means(workspace), PLAIN, True)


def build_indexes(workspace: Workspace) -> None:
    """Do now what the first list would have to."""
    recommend(
        workspace,
        Visitor(None, {}, [], None),
        ListOptions.of(1, 0, *[None] * 5),
        None,
        np.nan,
        False,
    )
    for window in SPANS:
        window_at(workspace, window, query_time(workspace, np.nan))


def _named_tiers(
    allowed: Filter, profile: Profile, method: str, time: float, n: int
) -> Iterator[Tier]:
    if method in SOCIAL_METHODS:
        yield trusted_tier(allowed, liked_by_circle(allowed.workspace, profile, method), None)
    elif profile.interactions.size:
        yield described_like_own(allowed, profile)
    else:
        yield described_like_favourites(allowed, profile)
    yield liked_now(allowed, time, n)


def _is_guarded(workspace: Workspace, name: str | None) -> bool:
    return (name or workspace.settings.method) != "itbcf-plus-no-trust"


def _nominees(
    allowed: Filter, visitor: Visitor, options: ListOptions, taste: Taste | None
) -> Codes:
    """The items that the ranking scores for this query, beside those that its sources find."""
    if allowed.is_restricted and len(allowed.choices) <= MOST_ASKED_FOR:
        return allowed.all_allowed()
    pins = map(allowed.workspace.items.find, options.rules.pins if options.rules else ())
    parts = [np.array([pin for pin in pins if is_known(allowed.workspace, pin)], np.uint32)]
    if taste:
        parts.append(taste.favourites(allowed))
    if visitor.only_repeats:
        parts.append(allowed.all_allowed())
    return np.concatenate(parts)


def _most_chosen(
    segment: Segment | None, allowed: Filter, window: str, time: float, n: int, least: int
) -> Tier:
    if segment:
        return most_chosen_in(segment, allowed, window, time, n, least)
    return most_chosen(allowed, window, time, n, least)


def _by_method(allowed: Filter, items: Codes, name: str | None) -> Tier:
    if name != "content":
        return rated_alike(allowed, items, name == "popular")
    if len(items) == 1:
        return described_alike(allowed, int(items[0]))
    search_described(allowed, items)
    return described_tier(allowed, None)


def _similar_tiers(
    allowed: Filter, items: Codes, options: ListOptions, is_guarded: bool, kind: str | None
) -> Iterator[Tier]:
    alike = chosen_alike(allowed, items, is_guarded)
    if has_text := allowed.workspace.catalogue.terms.count:
        search_described(allowed, items[::-1].copy())
    if kind == "together":
        variants = Variants(allowed, items, options.rules.pins if options.rules else ())
        yield variants.thinned(bought_together(allowed, items, alike))
        yield variants.thinned(alike._replace(fallback="shared-users"))
    elif has_text:
        if kind == "alternatives":
            yield alternatives(allowed, alike)
            yield still_allowed(alike, allowed)._replace(fallback="shared-users")
        else:
            yield with_new_items(alike, allowed)
            yield described_tier(allowed, "content")
    else:
        yield alike
    if options.has_where:
        yield most_chosen(allowed, "all", np.inf, options.end, 0)._replace(fallback="popular")


def _filter_for(workspace: Workspace, options: ListOptions) -> Filter:
    allowed = filter_for(workspace, options)
    if options.rules:
        workspace.derived(Favoured).start(options.rules)
    return allowed


def _filter_without(workspace: Workspace, user: str | None, options: ListOptions) -> Filter:
    """Less what the user has rated or interacted with."""
    allowed = _filter_for(workspace, options)
    if user is not None:
        events = reader_for(workspace, np.inf).interactions
        bar_seen(allowed, events, workspace.profile(user), False)
    return allowed


def _by_prediction(
    method: Method, profile: Profile, allowed: Filter, options: ListOptions, time: float
) -> list[Recommendation]:
    items = np.sort(allowed.all_allowed())
    found = estimate_items(method, profile, items, time)

    def rate(listed: Codes) -> list[float | None]:
        return list(found.rating[items.searchsorted(listed)].tolist())

    def reasons(listed: Codes) -> list[str]:
        supports = found.support[items.searchsorted(listed)].tolist()
        return [f"Predicted from {counted(support, 'neighbour')}" for support in supports]

    def amend(listed: Codes, entries: list[Recommendation]) -> None:
        for entry, place in zip(entries, found.fallback[items.searchsorted(listed)], strict=True):
            if fallback := FALLBACKS[place]:
                entry.fallback = fallback
                entry.reason = f"No neighbours, so the {fallback.replace('-', ' ')}"

    return _listed([Tier(items, found.rating, reasons, None, amend)], allowed, options, rate)


def _means(workspace: Workspace) -> Rater:
    def mean_of(item: int) -> float | None:
        count, mean = kept_ratings(reader, item) if workspace.ratings.count else (0, 0.0)
        return mean / UNIT if count else None

    def means_of(items: Codes) -> list[float | None]:
        want_guards(reader, items)
        return list(map(mean_of, items.tolist()))

    reader = reader_for(workspace, np.inf)
    return means_of


def _listed(
    tiers: Iterable[Tier],
    allowed: Filter,
    options: ListOptions,
    rate: Rater,
    kind: int = PLAIN,
    lacks_items: bool = False,
) -> list[Recommendation]:
    """If the tiers do not offer every item, those that a rule asks for come by popularity."""
    if options.rules and options.end:
        pool = allowed.workspace.derived(Pool)
        pool.start(tiers, _spare(allowed) if lacks_items else (), options, options.rules, kind)
        return _by_rules(allowed.workspace, pool, options, options.rules, rate)
    listed: Rows[Recommendation] = Rows()
    for tier, (items, scores) in take(tiers, allowed, options):
        if kind != PLAIN:
            band = BANDS[tier.fallback]
            scores = [band + score / (1 + score) for score in scores]
        listed += _entries(allowed.workspace, tier, items, scores, rate)
    return listed


def _spare(allowed: Filter) -> Iterator[Tier]:
    time = allowed.workspace.derived(Reader).time
    yield most_chosen(allowed, "all", time, 0, 0)._replace(fallback="popular")


def _by_rules(
    workspace: Workspace, pool: Pool, options: ListOptions, rules: Rules, rate: Rater
) -> list[Recommendation]:
    page = arranged(pool.best, pool.pinned(), rules, options.end, pool.caps)[options.offset :]
    by_tier = {}
    for nth, tier in enumerate(pool.tiers):
        if own := [entry for entry, _ in page if entry.tier == nth]:
            items, scores = [entry.code for entry in own], list(map(pool.score_of, own))
            by_tier[nth] = iter(_entries(workspace, tier, items, scores, rate))
    listed = Rows([next(by_tier[entry.tier]) for entry, _ in page])
    for shown, placed in zip(listed, page, strict=True):
        name_rules(shown, placed, rules)
    return listed


def _entries(
    workspace: Workspace, tier: Tier, items: list[int], scores: list[float], rate: Rater
) -> list[Recommendation]:
    names, details = workspace.items.names, workspace.catalogue.of_each(items)
    codes = np.array(items, np.uint32)
    entries = [
        Recommendation(
            names[item],
            score,
            rating,
            about.title,
            about.tags,
            reason,
            tier.fallback,
            about.attributes.copy(),
        )
        for item, about, score, rating, reason in zip(
            items, details, scores, rate(codes), tier.reasons(codes), strict=True
        )
    ]
    if tier.amend:
        tier.amend(codes, entries)
    return entries
