"""A world's ratings and interactions in one form, by user and by item."""

import math
from collections import Counter, defaultdict, namedtuple
from statistics import fmean
from typing import NamedTuple

from tests.oracles.lists.withheld import Withheld
from tests.oracles.paper import TIE
from tests.oracles.social import ContentOracle, TrustOracle, cosine
from tests.oracles.world import lot

HOUR, DAY = 3_600, 86_400
RATED, DONE = KINDS = "ratings", "interactions"
STRENGTHS = {"view": 1, "like": 3, "cart": 3, "purchase": 5, "dislike": -1}
UNDOES = {"remove_from_cart": "cart", "unlike": "like"}
STAGES = ["impression", "view", "like", "cart", "remove_from_cart", "purchase", "return"]
SAME_STAGE = {"unlike": "remove_from_cart", "dislike": "return"}

Entry = namedtuple("Entry", "score fallback")


class Event(NamedTuple):
    user: str
    item: str
    time: float
    weight: float
    kind: str
    action: str | None = None
    count: int = 1

    def order(self, other):
        if self.kind == RATED:
            return self.time, lot(other)
        action = SAME_STAGE.get(self.action, self.action)
        stage = STAGES.index(action if action in STAGES else "view")
        return self.time, lot(other) >> 17, stage, (lot(self.action) ^ self.count) % 2**14


def strength(action):
    """0 for an impression, and for an action that undoes another."""
    return STRENGTHS.get(action, 0)


def interaction(user, item, time, action, count=1):
    weight = strength(action) + min(strength(action), 1) * math.log(count) / 4
    return Event(user, item, time, weight, DONE, action, count)


def not_undone(events):
    """Of one user's events for one item, from new to old: those that count."""
    undone, returned, left = set(), 0, []
    for event in events:
        is_undone = event.action in undone
        if event.action == "purchase":
            is_undone, returned = event.count <= returned, max(returned - event.count, 0)
        elif event.action == "return":
            returned += event.count
        elif event.action in UNDOES:
            undone.add(UNDOES[event.action])
        if event.kind == RATED or (event.weight and not is_undone):
            left.append(event)
    return left


def weight_of(events):
    """Of the same: the strongest. Only a stronger action after it undoes a dislike."""
    kept = 0
    for event in not_undone(events):
        kept = kept if kept < 0 or kept > abs(event.weight) else event.weight
    return kept


def around(place, most, entries):
    end = min(len(entries), max(place + most // 2, most))
    return range(max(end - most, 0), end)


def best(scores, most=None, highest=None):
    """The keys with the highest scores above 0. Of equal ones, the first."""
    step = (highest or max(scores.values(), default=0)) / 2**30
    above = [key for key in scores if scores[key] > 0]
    return sorted(above, key=lambda key: -round(scores[key] / step))[:most]


def best_items(scores, most):
    """The same, in coarser steps and with ties by the ids' hashes."""
    step = max(scores.values(), default=0) / 2**16
    above = [item for item in scores if scores[item] > 0]
    return sorted(above, key=lambda item: (round(scores[item] / step), lot(item)))[::-1][:most]


def banded(tiers, allowed):
    """By item: its entry from the first tier that offers it. A tier is a fallback and scores."""
    listed = {}
    for fallback, scores in tiers:
        band = ["popular", "content", "trust", None].index(fallback)
        for item, score in scores.items():
            if item in allowed and (score > TIE or fallback == "popular"):
                listed.setdefault(item, Entry(band + score / (1 + score), fallback))
    return listed


class Site:
    def __init__(self, world, **settings):
        self.world, self.withheld = world, Withheld(world, **settings)
        self.content, self.trust = ContentOracle(world, **settings), TrustOracle(world, **settings)
        self.low, self.high = self.content.scale
        self.events = [
            Event(*pair, time, self.rating_weight(world.ratings[pair]), RATED)
            for pair, time in world.times.items()
        ] + [
            interaction(user, item, time, action, count)
            for (user, item, _), (action, time, count) in world.interactions.items()
        ]
        self.history, self.users, by_pair = defaultdict(list), defaultdict(list), defaultdict(list)
        for event in sorted(self.events, key=lambda event: event.order(event.item)):
            self.history[event.kind, event.user].append(event)
            by_pair[event.kind, event.user, event.item].insert(0, event)
        # An item lists each user by their newest event. If that has no weight, the earlier tell.
        self.chosen_at = {}
        for key, events in by_pair.items():
            self.chosen_at[key] = max((it.time for it in not_undone(events)), default=-math.inf)
            newest = events[0]._replace(weight=events[0].weight or weight_of(events))
            self.users[newest.kind, newest.item].append(newest)
        for users in self.users.values():
            users.sort(key=lambda event: event.order(event.user))

        self.items = sorted({event.item for event in self.events} | world.items.keys())
        self.shown = {item for item in self.items if not world.items.get(item, {}).get("hidden")}
        self.newest = max((event.time for event in self.events), default=0)
        self.usual_rating = fmean(world.ratings.values()) if world.ratings else 0
        self.vectors = self.damped_vectors()

    def damped_vectors(self):
        counts = {}
        for item in self.content.vectors:
            fields = self.world.items[item]
            words = f"{fields.get('title', '')} {fields.get('text', '')}".lower().split()
            counts[item] = Counter(
                3 * sorted({it.lower() for it in fields.get("tags", [])}) + words
            )
        return {
            item: {term: (1 + math.log(count)) * self.idf(term) for term, count in terms.items()}
            for item, terms in counts.items()
        }

    def idf(self, term):
        return math.log((len(self.content.vectors) + 1) / self.content.having[term])

    def likeness(self, i, j):
        return cosine(self.vectors.get(i, {}), self.vectors.get(j, {}))

    def place(self, rating):
        return (rating - self.low) / (self.high - self.low)

    def rating_weight(self, rating):
        above = round(self.place(rating) - 0.4, 12)
        return 4 * math.sqrt(above / 0.6) if above > 0 else above / 0.4

    def size(self, item):
        return sum(len(self.users[kind, item]) for kind in KINDS)

    def ratings_by(self, raters):
        return [self.world.ratings[it.user, it.item] for it in raters]

    def appeal(self, raters):
        """The place on the scale of their mean rating, drawn toward the usual one."""
        total = sum(self.ratings_by(raters)) + 5 * self.usual_rating
        return self.place(total / (len(raters) + 5))
