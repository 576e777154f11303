"""What the manual says of every list but the ranking, computed in the plainest way.

It imports nothing of the product, and knows nothing of bursts.
"""

import math
from collections import Counter, defaultdict
from itertools import groupby, pairwise
from statistics import fmean
from types import SimpleNamespace
from typing import NamedTuple

from tests.oracles.paper import TIE
from tests.oracles.social import ContentOracle, TrustOracle, length, most_trusted
from tests.oracles.world import lot

SPANS = {"all": math.inf, "day": 86_400, "week": 604_800, "month": 2_592_000}
STRENGTHS = {"view": 1, "cart": 3, "purchase": 5, "dislike": -1, "impression": 0}
RATED, DONE = KINDS = "rated", "done"
ACTION_TIE = 2**14 - 1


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
        return self.time, lot(other) & ~ACTION_TIE | (lot(self.action) ^ self.count) & ACTION_TIE


def around(place, most, events):
    end = min(len(events), max(place + most // 2, most))
    return range(max(end - most, 0), end)


def combined(weights):
    """From new to old."""
    kept = 0
    for weight in weights:
        kept = kept if kept < 0 or kept > abs(weight) else weight
    return kept


def best(scores, most):
    """Of equal ones, the first."""
    highest = max(scores.values(), default=0)
    above = [key for key in scores if scores[key] > 0]
    return sorted(above, key=lambda key: -round(scores[key] / highest, 7))[:most]


def banded(sources, allowed):
    """By item: its score and fallback, from the first source that offers it."""
    listed = {}
    for fallback, scores in sources:
        band = ["popular", "content", "trust", None].index(fallback)
        for item, score in scores.items():
            if item in allowed and (score > TIE or fallback == "popular"):
                listed.setdefault(item, (band + score / (1 + score), fallback))
    return listed


class ListOracle(ContentOracle):
    def __init__(self, world, **settings):
        super().__init__(world, **settings)
        self.trusts, self.details = TrustOracle(world, **settings), world.items
        self.events = [
            Event(*pair, time, self.rating_weight(world.ratings[pair]), RATED)
            for pair, time in world.times.items()
        ]
        for (user, item, _), (action, time, count) in world.interactions.items():
            weight = STRENGTHS[action] + min(STRENGTHS[action], 1) * math.log(count) / 4
            self.events.append(Event(user, item, time, weight, DONE, action, count))
        self.history, self.holders, newest = defaultdict(list), defaultdict(list), {}
        for event in sorted(self.events, key=lambda event: event.order(event.item)):
            self.history[event.kind, event.user].append(event)
            newest[event.kind, event.user, event.item] = event
        for event in sorted(newest.values(), key=lambda event: event.order(event.user)):
            if event.kind == DONE and not event.weight:
                lately = reversed(self.history[DONE, event.user][-256:])
                event = event._replace(
                    weight=combined(it.weight for it in lately if it.item == event.item)
                )
            self.holders[event.kind, event.item].append(event)
        self.items = sorted({event.item for event in self.events} | world.items.keys())
        self.shown = {item for item in self.items if not world.items.get(item, {}).get("hidden")}
        self.newest = max((event.time for event in self.events), default=0)
        self.mean = fmean(self.ratings.values()) if self.ratings else 0

    def place(self, rating):
        return (rating - self.scale[0]) / (self.scale[1] - self.scale[0])

    def rating_weight(self, rating):
        above = round(self.place(rating) - 0.4, 12)
        return 4 * math.sqrt(above / 0.6) if above > 0 else above / 0.4

    def size(self, item):
        return sum(len(self.holders[kind, item]) for kind in KINDS)

    def shrunk_mean(self, item):
        ratings = self.of_item.get(item, {})
        return (sum(ratings.values()) + 5 * self.mean) / (len(ratings) + 5)

    def sample(self, item, most, at, asker=None):
        """Holders from new to old, each with their distance from the query's time."""
        found = []
        for kind in KINDS:
            if holders := self.holders[kind, item]:
                now = sum(holder.time <= at for holder in holders)
                places = around(now, -(-most * len(holders) // self.size(item)), holders)
                found += [(holders[k], abs(k - now) / len(holders)) for k in reversed(places)]
        return [(holder, distance) for holder, distance in found if holder.user != asker]

    def last_place(self, history, item):
        places = range(len(history))[-1_024:]
        return max((k for k in places if history[k].item == item), default=None)

    def run(self, kind, user, item, span):
        """A stretch of a history. Each item's weight stands at its newest place."""
        history = self.history[kind, user]
        anchor = self.last_place(history, item)
        anchor = len(history) - 1 if anchor is None else anchor
        end = min(len(history), max(anchor + span * 2 // 3, span))
        events, weights = history[max(end - span, 0) : end], defaultdict(list)
        for event in reversed(events):
            weights[event.item].append(event.weight)
        last = {event.item: k for k, event in enumerate(events)}
        return SimpleNamespace(
            kind=kind,
            whole=len(history),
            events=events,
            anchor=anchor - max(end - span, 0),
            weight={item: combined(all_weights) for item, all_weights in weights.items()},
            returns=[last[event.item] > k for k, event in enumerate(events)],
        )

    def taste(self, user, session=(), at=None):
        """The user's items from new to old."""
        steps = [
            Event(user, item, at + 30 * k, STRENGTHS[action], DONE, action)
            for k, (item, action) in enumerate(
                (step for step in session if step[0] in self.items), 1
            )
        ]
        events = self.history[DONE, user] + steps + self.history[RATED, user]
        moments = [
            list(moment)
            for _, moment in groupby(sorted(events, key=lambda e: e.time)[::-1], lambda e: e.time)
        ]
        own = defaultdict(lambda: SimpleNamespace(events=[], ages=[]))
        for age, moment in enumerate(moments):
            for event in moment:
                own[event.item].events.append(event)
                own[event.item].ages = [*own[event.item].ages, age][:20]
        for it in own.values():
            ratings = [event.weight for event in it.events if event.kind == RATED]
            it.is_rated = bool(ratings)
            it.weight = ratings[0] if ratings else combined(event.weight for event in it.events)
        gaps = [a[0].time - b[0].time for a, b in pairwise(moments)]
        instants = sum(gap < 1e-4 for gap in gaps)
        taste = SimpleNamespace(
            own=dict(own),
            moments=len(moments),
            events=[event for it in own.values() for event in it.events[:20]],
            last_basket=sum(it.ages[0] == 0 for it in own.values()),
            is_untimed=instants > 0 and 2 * instants >= len(gaps),
            seeds=[item for item, it in own.items() if it.weight > 0 and self.size(item)][:64],
        )
        self.weigh(taste)
        return taste

    def weigh(self, taste):
        liked = [it for it in taste.own.values() if it.weight > 0]
        usual = fmean(it.weight for it in liked) if liked else 1
        for it in taste.own.values():
            beside = sum(other.ages[0] == it.ages[0] for other in liked)
            it.rank = sum(other.ages[0] < it.ages[0] for other in liked) + max(beside - 1, 0) / 2
            it.weight /= usual if it.weight > 0 else 1
        first = taste.own[taste.seeds[0]].rank if taste.seeds else 0
        half = 100 if taste.is_untimed else 7
        for it in taste.own.values():
            weight = max(it.weight, 0) * (1 + math.log(len(it.ages)) / 2)
            it.recent = weight * (half + first) / (half + it.rank)
            it.latest = weight / (1 + max(it.rank - first, 0) / 1.5) ** 1.5
        taste.recent_total = sum(taste.own[item].recent for item in taste.seeds)

    def models(self, taste):
        """The weights of the items whose descriptions stand for the user."""
        weights = {
            item: it.recent if it.weight > 0 else max(it.weight, -1)
            for item, it in taste.own.items()
            if it.weight and item in self.vectors
        }
        return dict(list(weights.items())[:16])

    def described_like(self, models):
        """By item: the whole cosine, and its part from the terms that speak for a likeness."""
        query = Counter()
        for item, weight in models.items():
            for term, value in self.vectors.get(item, {}).items():
                query[term] += weight * value / length(self.vectors[item])
        if length(query) <= TIE:
            return {}, {}

        def cosines(terms):
            return {
                item: sum(query[t] * vector.get(t, 0) for t in terms)
                / length(query)
                / length(vector)
                for item, vector in self.vectors.items()
            }

        return cosines(query), cosines([term for term in query if query[term] > 0])

    def aversion(self, taste, items, yardsticks, at, asker):
        def fans(item):
            return [it.user for it, _ in self.sample(item, 128, at, asker) if it.weight > 0]

        strength = {}
        for item, it in list(taste.own.items())[:32]:
            recency = 7 / (7 + it.rank)
            own = min(max(-it.weight, 0), 1) ** 2 * recency / (recency + taste.recent_total)
            strength[item] = own if own > 0.02 else 0
        degree = dict.fromkeys(items, 0)
        for disliked in best(strength, 8):
            theirs = fans(disliked)
            by_holders = {
                item: sum(fan in theirs for fan in fans(item))
                / math.sqrt(max(len(fans(item)) * len(theirs), 1))
                for item in items
            }
            by_text = {item: self.likeness(disliked, item) for item in items}
            for cosines, least in (by_holders, 0.1), (by_text, 0.4):
                highest = max([least, *(cosines[item] for item in yardsticks)])
                for item in items:
                    closeness = min(cosines[item] / highest, 1) ** 4
                    degree[item] = max(degree[item], strength[disliked] * closeness)
        return degree

    def counts(self, window, at):
        return Counter(
            holder.item
            for holders in self.holders.values()
            for holder in holders
            if window == "all" or at - SPANS[window] < holder.time <= at
        )

    def liked_now(self, at, asker):
        month, scores = self.counts("month", at), {}
        for item in self.items:
            liking = self.place(self.shrunk_mean(item)) if self.ratings else 1
            if sample := self.sample(item, 32, at, asker):
                liking *= 1 - fmean(it.kind == DONE and it.weight <= 0 for it, _ in sample)
            users = month[item] + 200 * self.size(item) / max(len(self.events), 1)
            scores[item] = users * liking**3
        return scores

    def circle(self, user, method):
        return self.liked_by(self.trusts.weights(user, method), slice(None))

    def near_circle(self, user):
        near = self.trusts.near(user)
        weights = {other: near[other] for other in most_trusted(near, near, 128)}
        return self.liked_by(weights, slice(-100, None))

    def liked_by(self, weights, read):
        scores = Counter()
        for other, weight in weights.items():
            for event in self.history[RATED, other][read]:
                appeal = self.place(self.shrunk_mean(event.item))
                scores[event.item] += (
                    appeal * max(event.weight, 0) / 4 * weight / sum(weights.values())
                )
        return scores

    def similar(self, cart):
        cart, scores = [item for item in dict.fromkeys(cart) if item in self.items], Counter()
        for item in cart:
            sample = [holder for holder, _ in self.sample(item, 300 // len(cart), math.inf)]
            budget, read, runs = 12_000 // len(cart), 0, {RATED: [], DONE: []}
            raters_budget = budget * sum(it.kind == RATED for it in sample) // max(len(sample), 1)
            for holder in sample:
                if read < (raters_budget if holder.kind == RATED else budget):
                    run = self.run(holder.kind, holder.user, item, 100)
                    runs[holder.kind].append(run)
                    read += len(run.events)
            for kind, by_runs in (RATED, self.rated_alike), (DONE, self.chosen_alike):
                for other, score in by_runs(item, runs[kind]).items():
                    scores[other] += score * len(self.holders[kind, item]) / self.size(item)
        _, described = self.described_like(dict.fromkeys(cart, 1))
        return banded([(None, scores), ("content", described)], self.shown - set(cart))

    def rated_alike(self, item, runs):
        pairs, scores = defaultdict(list), {}
        for run in runs:
            for event in run.events:
                pairs[event.item].append(
                    [self.ratings[event.user, it] for it in (item, event.item)]
                )
        for other, shared in pairs.items():
            n, (a, b) = len(shared), (self.of_item[it].values() for it in (item, other))
            lengths = math.hypot(*map(self.place, a)) * math.hypot(*map(self.place, b))
            product = sum(self.place(x) * self.place(y) for x, y in shared)
            scale = min(len(a) / len(runs), len(b) / n)
            xx, yy, xy = (
                sum((pair[i] - fmean((a, b)[i])) * (pair[j] - fmean((a, b)[j])) for pair in shared)
                for i, j in ((0, 0), (1, 1), (0, 1))
            )
            is_defined = n >= self.min_overlap and xx > TIE and yy > TIE
            agreement = xy / math.sqrt(xx * yy) * n / (n + 10) if is_defined else 0
            cosine = min(scale * product / lengths, 1) if product else 0
            scores[other] = cosine * n / (n + 3) * (1 + agreement) / 2
        return scores

    def chosen_alike(self, item, runs):
        runs, shared, scores = [run for run in runs if run.weight[item] > 0], defaultdict(list), {}
        for run in runs:
            for other, weight in run.weight.items():
                if weight > 0:
                    shared[other].append(min(weight, run.weight[item]))
        for other, weights in shared.items():
            n, (a, b) = len(weights), (len(self.holders[DONE, it]) for it in (item, other))
            both = min(a * sum(weights) / sum(run.weight[item] for run in runs), b)
            scores[other] = both / math.sqrt(a * b) * n / (n + 3)
        return scores
