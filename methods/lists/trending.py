"""Lists that are the same for everyone: what most users chose, and what is well liked now."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ...state.compile.jit import inner, kernel
from ...state.compile.struct import Codes, Floats
from ...state.reading.workspace import Workspace
from ...state.settings import UNIT
from .aversion import PENALTY, Aversion, judge
from .events import holder_count
from .histories import Tally
from .holders import (
    Holders,
    believed,
    believed_between,
    believed_ratings,
    holders_for,
    read_holders,
)
from .selection import ROUND, Offer, Selection
from .taste import Taste
from .windows import Window, window_at
from .wording import counted

FIRST_DEPTH, LAST_DEPTH = 16, ROUND
"""How many of the most chosen items are scored: more while one beyond them could be listed."""
_DEEPER = 4
_JUDGED_DEPTH = 64
"""So many are compared with what the user dislikes."""
# A quiet month is topped up with this many events, shared out as in all time.
_PRIOR_MONTH = 200
_APPEAL_POWER = 3
_APPROVAL_HOLDERS = 32

Scored = tuple[Codes, Floats, float]
"""Items, their scores, and the most that another item could score; -inf if there is no other."""


def most_chosen(selection: Selection, name: str, time: float, n: int, least: int = 1) -> Offer:
    """By the number of users in the window, if that is at least `least`."""
    workspace, holders = selection.workspace, holders_for(selection.workspace, time)
    window, when = window_at(workspace, name, time), "" if name == "all" else f" in the last {name}"

    def scored(depth: int) -> Scored:
        items = window.leaders(selection, depth, least)
        counts = np.empty(len(items))
        _count(holders, window, items, counts)
        beyond = window.counts[items].min() if len(items) == depth else -np.inf
        return items[counts >= least], counts[counts >= least], beyond

    def reasons(items: Codes) -> list[str]:
        return [_users_in(holders, window, item) + when for item in items.tolist()]

    return _deep_source(scored, n, reasons, None)


def liked_now(selection: Selection, time: float, n: int, taste: Taste | None) -> Offer:
    """What is popular and well liked, and unlike what the user dislikes. It offers every item."""
    workspace, holders = selection.workspace, selection.workspace.derived(Holders)
    month, ever = window_at(workspace, "month", time), window_at(workspace, "all", time)
    top_up = _PRIOR_MONTH / max(workspace.ratings.count + workspace.interactions.count, 1)

    def leaders(depth: int) -> tuple[Codes, Codes]:
        return month.leaders(selection, depth, 1), ever.leaders(selection, depth, 0)

    spared = {}
    if taste and (taste.weight[1 : taste.size + 1] < 0).any():
        spared = _spared(workspace, taste, np.union1d(*leaders(_JUDGED_DEPTH)))

    def scored(depth: int) -> Scored:
        lately, always = leaders(depth)
        items = np.union1d(lately, always)
        scores = np.empty(len(items))
        _score_liked_now(holders, month, top_up, items, scores)
        if spared:
            scores *= [spared.get(item, 1.0) for item in items.tolist()]
        if len(always) < depth:
            return items, scores, -np.inf
        most_lately = month.counts[lately].min() if len(lately) == depth else 0
        return items, scores, most_lately + top_up * ever.counts[always].min()

    def reason(item: int) -> str:
        if not holder_count(workspace, item):
            return "New" if workspace.interactions.count else "Not rated yet"
        lately = sum(believed_between(holders, item, month.start, month.end))
        users = _users_in(holders, ever, item) + (
            f", {lately:,} in the last month" if lately else ""
        )
        ratings, mean = believed_ratings(holders, item)
        if ratings:
            withheld = int(workspace.ratings.by_item.size[item]) - ratings
            aside = f"; {withheld:,} more withheld" if withheld else ""
            return f"Averages {mean / UNIT:.1f} from {users}{aside}"
        return f"{'Chosen' if _approval(holders, item) == 1 else 'Seen'} by {users}"

    return _deep_source(scored, n, lambda items: list(map(reason, items.tolist())), "popular")


def _deep_source(
    scored: Callable[[int], Scored],
    n: int,
    reasons: Callable[[Codes], list[str]],
    fallback: str | None,
) -> Offer:
    again = partial(_deep_enough, scored)
    return Offer(*again(min(n, ROUND)), reasons, fallback, again=again)


def _deep_enough(scored: Callable[[int], Scored], n: int) -> tuple[Codes, Floats]:
    depth = FIRST_DEPTH
    while True:
        items, scores, beyond = scored(depth)
        is_settled = beyond == -np.inf or np.count_nonzero(scores > beyond) >= n
        if is_settled or depth >= LAST_DEPTH:
            return items, scores
        depth *= _DEEPER


def _users_in(holders: Holders, window: Window, item: int) -> str:
    ratings, visitors = believed_between(holders, item, window.start, window.end)
    if ratings and visitors:
        return f"{counted(ratings, 'rating')} and {counted(visitors, 'visitor')}"
    if ratings or not holders.workspace.interactions.count:
        return counted(ratings, "rating")
    return counted(visitors, "visitor")


def _spared(workspace: Workspace, taste: Taste, items: Codes) -> dict[int, float]:
    """The share of each item's score that the user's dislikes leave."""
    aversion, derived = workspace.derived(Aversion), workspace.derived
    _judge(aversion, taste, derived(Tally), derived(Holders), items)
    shares = np.exp(-PENALTY * aversion.degree[: len(items)])
    return dict(zip(items.tolist(), shares.tolist(), strict=True))


@kernel
def _judge(aversion: Aversion, taste: Taste, tally: Tally, holders: Holders, items: Codes) -> None:
    judge(aversion, taste, tally, holders, items, len(items))


@kernel
def _count(holders: Holders, window: Window, items: Codes, counts: Floats) -> None:
    for k in range(len(items)):
        counts[k] = _believed_count(holders, window, items[k])


@inner
def _believed_count(holders: Holders, window: Window, item: int) -> int:
    """Spares most items the search through their holders' times."""
    if believed(holders, item)[0] == holder_count(holders.workspace, item):
        return int(window.counts[item])
    ratings, visitors = believed_between(holders, item, window.start, window.end)
    return ratings + visitors


@kernel
def _approval(holders: Holders, item: int) -> float:
    """The share of its newest holders, but for visitors who disliked it or were only shown it."""
    count, unmoved = read_holders(holders, item, _APPROVAL_HOLDERS), 0
    for weight in holders.weight[holders.raters : count]:
        unmoved += weight <= 0
    return 1 - unmoved / max(count, 1)


@kernel
def _score_liked_now(
    holders: Holders, month: Window, top_up: float, items: Codes, scores: Floats
) -> None:
    workspace = holders.workspace
    for k in range(len(items)):
        item = items[k]
        (always, mean), liking = believed(holders, item), 1.0
        if workspace.ratings.count:
            liking = (mean - workspace.low) / (workspace.high - workspace.low)
        if workspace.interactions.by_item.size[item]:
            liking *= _approval(holders, item)
        users = _believed_count(holders, month, item) + top_up * always
        scores[k] = users * liking**_APPEAL_POWER
