"""Lists that are the same for everyone: what most users chose, and what is well liked now."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ...state.compile.jit import inner, kernel
from ...state.compile.struct import Codes, Floats
from ...state.reading.workspace import Workspace
from ...state.settings import UNIT
from .fetch.events import user_count
from .fetch.item_users import ItemUsers, prefetch_users, read_users
from .fetch.reader import (
    Reader,
    counted_between,
    has_withheld,
    kept_between,
    kept_ratings,
    reader_for,
    want_between,
    want_guards,
)
from .fetch.windows import SPANS, Window, window_at
from .popular import shrunk, usual_rating
from .reasons.wording import counted
from .rules.filters import Filter
from .rules.paging import ROUND, Tier

FIRST_DEPTH, LAST_DEPTH = 16, ROUND
"""How many of the most chosen items are scored: more while one beyond them could be listed."""
_DEEPER = 4
# A quiet month is topped up with this many events, shared out as in all time.
_PRIOR_MONTH = 200
_APPEAL_POWER = 3
_APPROVAL_USERS = 32

Scored = tuple[Codes, Floats, float]
"""Items, their scores, and the most that another item could score; -inf if there is no other."""


def most_chosen(allowed: Filter, name: str, time: float, n: int, least: int = 1) -> Tier:
    """By the number of users in the window, if that is at least `least`."""
    workspace, reader = allowed.workspace, reader_for(allowed.workspace, time)
    window, when = window_at(workspace, name, time), "" if name == "all" else f" in the last {name}"

    def scored(depth: int) -> Scored:
        items = window.leaders(allowed, depth, least)
        counts = np.empty(len(items))
        _count(reader, window, items, counts)
        beyond = window.counts[items].min() if len(items) == depth else -np.inf
        return items[counts >= least], counts[counts >= least], beyond

    def reasons(items: Codes) -> list[str]:
        want_between(reader, items, window.start)
        counts = (
            counted_between(reader, item, window.start, window.end) for item in items.tolist()
        )
        return [_users_text(workspace, *users) + when for users in counts]

    return _deep_tier(scored, n, reasons, None)


def liked_now(allowed: Filter, time: float, n: int) -> Tier:
    """What is popular and well liked. It offers every item."""
    workspace, reader = allowed.workspace, allowed.workspace.derived(Reader)
    month, ever = window_at(workspace, "month", time), window_at(workspace, "all", time)
    top_up = _PRIOR_MONTH / max(workspace.ratings.count + workspace.interactions.count, 1)

    def scored(depth: int) -> Scored:
        lately, always = month.leaders(allowed, depth, 1), ever.leaders(allowed, depth, 0)
        items = np.union1d(lately, always)
        scores = np.empty(len(items))
        _score_liked_now(workspace.derived(_newest_users), reader, month, top_up, items, scores)
        if len(always) < depth:
            return items, scores, -np.inf
        most_lately = month.counts[lately].min() if len(lately) == depth else 0
        return items, scores, most_lately + top_up * ever.counts[always].min()

    def reasons(items: Codes) -> list[str]:
        want_between(reader, items, month.start)
        return [popular_reason(workspace, item, time) for item in items.tolist()]

    return _deep_tier(scored, n, reasons, "popular")


def popular_reason(workspace: Workspace, item: int, time: float) -> str:
    reader = workspace.derived(Reader)
    if not user_count(workspace, item):
        return "Nobody has chosen it yet" if workspace.interactions.count else "Not rated yet"
    users, lately, ratings, visitors, mean, approval = _describe(
        workspace.derived(_newest_users), reader, item, time - SPANS["month"], time
    )
    if not ratings + visitors:
        return f"Seen by {counted(users, 'visitor')}"
    who = _users_text(workspace, ratings, visitors)
    who += f", {lately:,} in the last month" if lately else ""
    if ratings:
        withheld = int(workspace.ratings.by_item.size[item]) - ratings
        aside = f"; {withheld:,} more withheld" if withheld else ""
        return f"Averages {mean / UNIT:.1f} from {who}{aside}"
    return f"{'Chosen' if approval == 1 else 'Seen'} by {who}"


def _newest_users(workspace: Workspace) -> ItemUsers:
    return ItemUsers(1, _APPROVAL_USERS)


def _deep_tier(
    scored: Callable[[int], Scored],
    n: int,
    reasons: Callable[[Codes], list[str]],
    fallback: str | None,
) -> Tier:
    again = partial(_deep_enough, scored)
    return Tier(*again(min(n, ROUND)), reasons, fallback, again=again)


def _deep_enough(scored: Callable[[int], Scored], n: int) -> tuple[Codes, Floats]:
    depth = FIRST_DEPTH
    while True:
        items, scores, beyond = scored(depth)
        is_settled = beyond == -np.inf or np.count_nonzero(scores > beyond) >= n
        if is_settled or depth >= LAST_DEPTH:
            return items, scores
        depth *= _DEEPER


def _users_text(workspace: Workspace, ratings: int, visitors: int) -> str:
    if ratings and visitors:
        return f"{counted(ratings, 'rating')} and {counted(visitors, 'visitor')}"
    if ratings or not workspace.interactions.count:
        return counted(ratings, "rating")
    return counted(visitors, "visitor")


@kernel
def _count(reader: Reader, window: Window, items: Codes, counts: Floats) -> None:
    may_share = (
        reader.ratings.pairs.log.has_fingerprint or reader.interactions.pairs.log.has_fingerprint
    )
    if may_share:
        want_between(reader, items, window.start)
    for k in range(len(items)):
        counts[k] = window.counts[items[k]]
        if may_share:
            ratings, visitors = counted_between(reader, items[k], window.start, window.end)
            counts[k] = ratings + visitors


@inner
def _kept_count(reader: Reader, window: Window, item: int) -> int:
    """Spares most items the search through their users' times."""
    if has_withheld(reader, reader.ratings, item) or has_withheld(
        reader, reader.interactions, item
    ):
        ratings, visitors = kept_between(reader, item, window.start, window.end)
        return ratings + visitors
    return int(window.counts[item])


@inner
def _approval(newest: ItemUsers, reader: Reader, item: int) -> float:
    """The share of its newest users, but for visitors who disliked it or were only shown it."""
    newest.count, unmoved = 0, 0
    read_users(newest, reader, item, _APPROVAL_USERS)
    for weight in newest.weight[newest.first_visitor[0] : newest.start[1]]:
        unmoved += weight <= 0
    return float(1 - unmoved / max(newest.start[1], 1))


@kernel
def _describe(
    newest: ItemUsers, reader: Reader, item: int, start: float, end: float
) -> tuple[int, int, int, int, float, float]:
    """Its users; those in this time; its raters and visitors; its mean rating, and its approval."""
    raters, visitors = kept_between(reader, item, start, end)
    ratings, mean = kept_ratings(reader, item)
    ever = kept_between(reader, item, -np.inf, np.inf)[1]
    users, approval = user_count(reader.workspace, item), _approval(newest, reader, item)
    return users, raters + visitors, ratings, ever, mean, approval


@kernel
def _score_liked_now(
    newest: ItemUsers, reader: Reader, month: Window, top_up: float, items: Codes, scores: Floats
) -> None:
    workspace = reader.workspace
    for item in items:
        prefetch_users(reader, item, _APPROVAL_USERS)
    want_guards(reader, items)
    for k in range(len(items)):
        item = items[k]
        (ratings, mean), liking = kept_ratings(reader, item), 1.0
        if workspace.ratings.count:
            mean = shrunk(mean, float(ratings), usual_rating(workspace))
            liking = (mean - workspace.low) / (workspace.high - workspace.low)
        if workspace.interactions.by_item.size[item]:
            liking *= _approval(newest, reader, item)
        ever = ratings + kept_between(reader, item, -np.inf, np.inf)[1]
        scores[k] = (_kept_count(reader, month, item) + top_up * ever) * liking**_APPEAL_POWER
