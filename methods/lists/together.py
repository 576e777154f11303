"""Items that share baskets with the given ones, and items that could take their place."""

import math
import re
from collections.abc import Iterable

import numpy as np

from ...state.compile.jit import inner, kernel
from ...state.compile.struct import Codes, Floats, Ints, Values
from ...state.reading.workspace import Scratch, Workspace
from ...state.tables.adjacency import start_of, start_of_newest, want_list, want_lists
from ...state.tables.log import action_of
from ...stream.values import DAY
from ..actions import CARTS, PURCHASES
from ..bursts.guard import is_suspect
from .fetch.co_users import MOST_ASKED
from .fetch.events import Events, last_place_of, users_up_to, want_users_up_to
from .fetch.item_users import ItemUsers, read_users
from .fetch.reader import Reader
from .fetch.sample import Sample
from .fetch.text import found_items
from .reasons.wording import counted, title_of
from .rules.bought import has_events
from .rules.filters import Filter
from .rules.paging import Tier, leaders
from .tiers import described_reason

BASKET_SECONDS = 3_600
"""What one user puts in a cart or buys within this time of an item is in its basket."""
_USERS, _BASKETS_A_USER = 400, 3
_LEAST_BUYERS, _SEARCHED = 100, 65_536
"""Where the newest users mostly looked, buyers are sought among so many of the item's users."""
_LOOKED_BACK, _MOST_BESIDE = 4_096, 100
"""Events: of a user's history, and on each side of the item."""
_HALF_LIFE, _LASTING_WEIGHT = 90 * DAY, 0.1
_SIZE_POWER = 0.6
_LATELY, _FRESHNESS_POWER = 14 * DAY, 0.2
_SHARED_USERS_WEIGHT, _BEST_SELLER_WEIGHT = 0.3, 0.05
_SAME_RANGE_LIFT = 0.5
"""For an item that is described just as the asked ones are: people buy pieces of one range."""
MOST_VARIANTS = 3
"""So many of an item's other colours and sizes may stand among what goes with it."""
_COMPARED = 64
_WORDS = re.compile(r"\w+")


class Baskets(Scratch):
    """Sums by item code. Between queries they are 0, but for the `met` items."""

    reader: Reader
    users: ItemUsers
    count: int
    met: Codes
    weight: Floats
    score: Floats
    lately: Floats
    buyers: Ints
    last_buyer: Ints
    best: Floats
    source: Codes
    source_buyers: Ints
    """Of the asked item that adds most: what it adds, its code, and the buyers of both."""

    def __init__(self, workspace: Workspace) -> None:
        self.reader, self.users = workspace.derived(Reader), ItemUsers(1, _USERS)

    def resize(self, users: int, items: int) -> None:
        self.count = 0
        self.allocate(items, "met", "weight", "score", "lately", "buyers", "last_buyer")
        self.allocate(items, "best", "source", "source_buyers")

    def scores_of(self, wanted: Codes, items: Codes, scores: Floats) -> Floats:
        """0 for those that are not among the items."""
        self.weight[items] = scores
        found, self.weight[items] = self.weight[wanted], 0
        return found


def bought_together(allowed: Filter, items: Codes, alike: Tier) -> Tier:
    """`alike` is the search by shared users, which has screened the items. It steadies the few
    baskets that most pairs share. The descriptions, if there are any, have been searched.
    """
    workspace, asked = allowed.workspace, items[-MOST_ASKED:]
    baskets = workspace.derived(Baskets)
    has_orders = has_events(workspace, CARTS | PURCHASES)
    _find_baskets(baskets, asked, has_orders)
    met = baskets.met[: baskets.count]
    best_sales = baskets.lately[met].max(initial=1)
    met = met[allowed.marks(met)]

    def reasons(listed: Codes) -> list[str]:
        verb = "In a basket" if has_orders else "In a visit"
        pairs = zip(
            baskets.source[listed].tolist(), baskets.source_buyers[listed].tolist(), strict=True
        )
        return [
            f"{verb} with {title_of(workspace, source)} for {counted(buyers, 'visitor')}"
            for source, buyers in pairs
        ]

    scores = baskets.score[met] + _BEST_SELLER_WEIGHT / best_sales * baskets.lately[met]
    scores += _SHARED_USERS_WEIGHT * baskets.scores_of(met, alike.items, alike.scores)
    if workspace.catalogue.terms.count:
        described = found_items(workspace.derived(Sample).text)
        scores *= 1 + _SAME_RANGE_LIFT * baskets.scores_of(met, *described)
    return Tier(met, scores, reasons)


class Variants:
    """Keeps a list from filling up with the asked items in other colours and sizes."""

    def __init__(self, allowed: Filter, asked: Codes, pinned: Iterable[str]) -> None:
        self._allowed, self._left = allowed, MOST_VARIANTS
        self._pinned = set(map(allowed.workspace.items.find, pinned))
        self._asked = self._words(asked[-MOST_ASKED:].tolist())

    def thinned(self, tier: Tier) -> Tier:
        """The tier without those that are too many, among its leaders. They are barred."""
        allowed = self._allowed
        tier = still_allowed(tier, allowed)
        if not any(self._asked):
            return tier
        best, _ = leaders(allowed.workspace, tier.items, tier.scores, _COMPARED)
        best = [item for item in best if item not in self._pinned]
        pairs = zip(best, self._words(best), strict=True)
        variants = [item for item, words in pairs if self._is_variant(words)]
        allowed.bar(variants[self._left :])
        self._left = max(self._left - len(variants), 0)
        return still_allowed(tier, allowed)

    def _words(self, items: list[int]) -> list[set[str]]:
        details = self._allowed.workspace.catalogue.of_each(items)
        return [set(_WORDS.findall((about.title or "").casefold())) for about in details]

    def _is_variant(self, words: set[str]) -> bool:
        """It shares two words or more with an asked item's title, and over half of the shorter."""
        return any(
            2 * len(words & asked) > max(min(len(words), len(asked)), 2) for asked in self._asked
        )


def still_allowed(tier: Tier, allowed: Filter) -> Tier:
    is_kept = allowed.marks(tier.items)
    return tier._replace(items=tier.items[is_kept], scores=tier.scores[is_kept])


def alternatives(allowed: Filter, alike: Tier) -> Tier:
    """What the last search of descriptions found, lifted by up to twice if it has shared users."""
    text = allowed.workspace.derived(Sample).text
    items, cosines = found_items(text)
    kept = allowed.marks(items)
    items, cosines = items[kept], cosines[kept]
    shared = allowed.workspace.derived(Baskets).scores_of(items, alike.items, alike.scores)

    def reasons(listed: Codes) -> list[str]:
        return [described_reason(text, item) for item in listed.tolist()]

    return Tier(items, cosines * (1 + np.sqrt(np.minimum(shared, 1))), reasons)


@kernel
def _find_baskets(baskets: Baskets, asked: Codes, has_orders: bool) -> None:
    for item in baskets.met[: baskets.count]:
        baskets.score[item] = baskets.best[item] = baskets.last_buyer[item] = 0
    baskets.count, users, buyer = 0, baskets.users, 0
    events = baskets.reader.interactions
    by_item = events.pairs.by_item
    for item in asked:
        users.count, total, first_buyer = 0, 0.0, buyer
        read_users(users, baskets.reader, item, _USERS // len(asked))
        newest = users.user[users.first_visitor[0] : users.start[1]]
        want_lists(events.pairs.by_user, newest)
        for user in newest:
            weight = _add_user(baskets, events, user, item, buyer + 1, has_orders)
            buyer, total = buyer + (weight > 0), total + weight
        end = start_of_newest(by_item, item, _SEARCHED) + by_item.size[item]
        start = end - min(by_item.size[item], _SEARCHED)
        everyone, values = by_item.other[start:end], by_item.value[start:end]
        _want_buyers(events, everyone, values, _LEAST_BUYERS // len(asked) - buyer + first_buyer)
        for place in range(len(everyone) - 1, -1, -1):
            if buyer - first_buyer >= _LEAST_BUYERS // len(asked):
                break
            if _is_earlier_buyer(events, everyone[place], values[place], newest):
                buyer += 1
                total += _add_user(baskets, events, everyone[place], item, buyer, has_orders)
        _add_scores(baskets, item, total)


@inner
def _want_buyers(events: Events, users: Codes, values: Values, count: int) -> None:
    """On a cluster: the histories of so many of the newest, beyond those that are here."""
    by_user = events.pairs.by_user
    for place in range(len(users) - 1 if by_user.remote else -1, -1, -1):
        is_buyer = events.group[action_of(values[place])] & PURCHASES
        if count > 0 and is_buyer and by_user.missing[users[place]]:
            want_list(by_user, users[place])
            count -= 1


@inner
def _is_earlier_buyer(events: Events, user: int, value: int, newest: Codes) -> bool:
    """A cart is not enough: it costs nothing, and a flood's members are not all marked."""
    if not events.group[action_of(value)] & PURCHASES:
        return False
    return user not in newest and not (events.has_suspects and is_suspect(events.guard, user))


@inner
def _add_user(
    baskets: Baskets, events: Events, user: int, item: int, buyer: int, has_orders: bool
) -> float:
    """Adds their newest baskets with the item, and returns the weight of these."""
    lists, times = events.pairs.by_user, events.pairs.log.time
    start = start_of(lists, user)
    end = start + lists.size[user]
    oldest, before, found, total = max(start, end - _LOOKED_BACK), end, 0, 0.0
    while found < _BASKETS_A_USER:
        place = before = last_place_of(events.pairs, item, oldest, before)
        if place < 0:
            break
        if not _is_taken(events, lists.value[place], has_orders):
            continue
        time, low, high = times[lists.entry[place]], place, place + 1
        while low > max(start, place - _MOST_BESIDE) and (
            time - times[lists.entry[low - 1]] <= BASKET_SECONDS
        ):
            low -= 1
        while high < min(end, place + _MOST_BESIDE) and (
            times[lists.entry[high]] - time <= BASKET_SECONDS
        ):
            high += 1
        age = (events.pairs.log.newest - time) / _HALF_LIFE
        weight = (0.5**age + _LASTING_WEIGHT) / (high - low) ** _SIZE_POWER / math.sqrt(found + 1)
        for other in range(low, high):
            if _is_taken(events, lists.value[other], has_orders):
                _add_item(baskets, lists.other[other], weight, buyer)
        before, found, total = low, found + 1, total + weight
    return total


@inner
def _is_taken(events: Events, value: int, has_orders: bool) -> bool:
    action = action_of(value)
    is_order = events.group[action] & (CARTS | PURCHASES) != 0
    return bool(events.weights[action] > 0 and (is_order or not has_orders))


@inner
def _add_item(baskets: Baskets, item: int, weight: float, buyer: int) -> None:
    """A buyer counts once, with the newest basket that has both items."""
    if not baskets.last_buyer[item]:
        baskets.met[baskets.count] = item
        baskets.count += 1
    if baskets.last_buyer[item] != buyer:
        baskets.last_buyer[item] = buyer
        baskets.weight[item] += weight
        baskets.buyers[item] += 1


@inner
def _add_scores(baskets: Baskets, asked: int, total: float) -> None:
    """The share of the baskets that have each item, less for one that has stopped selling."""
    pairs = baskets.reader.interactions.pairs
    for item in baskets.met[: baskets.count]:
        want_users_up_to(pairs, item, pairs.log.newest - _LATELY)
    for item in baskets.met[: baskets.count]:
        if baskets.buyers[item]:
            users = pairs.by_item.size[item]
            lately = users - users_up_to(pairs, item, pairs.log.newest - _LATELY)
            baskets.lately[item] = lately
            freshness = math.pow((lately + 0.5) / users, _FRESHNESS_POWER)
            score = baskets.weight[item] / total * freshness
            score *= baskets.buyers[item] / (baskets.buyers[item] + 1)
            baskets.score[item] += score
            if score > baskets.best[item]:
                baskets.best[item], baskets.source[item] = score, asked
                baskets.source_buyers[item] = baskets.buyers[item]
            baskets.weight[item] = baskets.buyers[item] = 0
