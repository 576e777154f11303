"""docs/recommendations.md, computed from scratch in the plainest way.

It imports nothing of the product, and reads only the fitted constants.
"""

import json
import math
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from tests.oracles.social import ContentOracle, TrustOracle
from tests.oracles.world import lot

FITTED = json.loads((Path(__file__).parent.parents[1] / "methods/lists/ranking.json").read_text())
LIMITS = {
    "rater_budget": 300_000,
    "fewest_neighbours": 32,
    "neighbour_budget": 5_000,
    "budget_by_item": 3,
}
SPANS = {"day": 86_400, "week": 604_800, "month": 2_592_000}


def best_first(scores, least=0):
    offered = [item for item in scores if round(scores[item], 9) > least]
    return sorted(offered, key=lambda item: (-round(scores[item], 9), item))


def banded(sources, allowed):
    """(item, score, fallback) for every allowed item that a source offers."""
    listed = {}
    for fallback, scores in sources.items():
        band = ["popular", "content", "trust", None].index(fallback)
        for item in best_first(scores, -1 if fallback == "popular" else 0):
            if item in allowed:
                listed.setdefault(item, (item, band + scores[item] / (1 + scores[item]), fallback))
    return list(listed.values())


class ListOracle(ContentOracle):
    def __init__(self, world, limits=LIMITS, **settings):
        super().__init__(world, **settings)
        self.times, self.trusts = world.times, TrustOracle(world, **settings)
        self.c = SimpleNamespace(**FITTED, **limits)
        self.items = sorted(self.of_item.keys() | world.items.keys())
        self.shown = {item for item in self.items if not world.items.get(item, {}).get("hidden")}
        self.newest = max(self.times.values(), default=0)

    def place(self, rating):
        return (rating - self.scale[0]) / (self.scale[1] - self.scale[0])

    def like(self, user, item):
        rating = self.ratings.get((user, item), self.scale[0])
        return math.sqrt(max(0, round(self.place(rating) - 0.4, 12)) / 0.6)

    def raters(self, item):
        return len(self.of_item.get(item, {}))

    def shrunk_mean(self, item):
        if not self.ratings:
            return sum(self.scale) / 2
        overall = sum(self.ratings.values()) / len(self.ratings)
        return (sum(self.of_item.get(item, {}).values()) + 5 * overall) / (self.raters(item) + 5)

    def appeal(self, item):
        return self.place(self.shrunk_mean(item))

    def counts(self, window, at):
        return Counter(
            item
            for (_, item), time in self.times.items()
            if window == "all" or at - SPANS[window] < time <= at
        )

    def liked_now(self, at):
        month, total = self.counts("month", at), max(1, len(self.ratings))
        return {
            item: (month[item] + 200 * self.raters(item) / total) * self.appeal(item) ** 3
            for item in self.items
        }

    def circle(self, user, method):
        weights = self.trusts.weights(user, method)
        return {
            item: self.appeal(item)
            * sum(weight * self.like(other, item) for other, weight in weights.items())
            / sum(weights.values())
            for item in (self.items if weights else [])
        }

    def profile(self, user):
        """Recency by item, newest first."""
        time = {i: self.times[user, i] for i in self.of_user.get(user, {}) if self.like(user, i)}
        latest = sorted(time, key=lambda i: (time[i], self.ratings[user, i], lot(i)), reverse=True)
        times = [time[item] for item in latest]
        ranks = {i: times.index(time[i]) + (times.count(time[i]) - 1) / 2 for i in latest}
        recency = {i: 1 / (1 + ranks[i] / self.c.half_rank) for i in latest}
        counted = {i: recency[i] for i in latest if time[i] >= min(times[:32])}
        return {item: recency[item] for item in latest[:32]}, counted

    def neighbours(self, user, profile, at):
        c, overlap, budget = self.c, Counter(), self.c.rater_budget
        for item, recency in profile.items():
            if self.raters(item) <= budget:
                budget -= self.raters(item)
            elif overlap:
                continue
            weight = self.like(user, item) * recency / self.raters(item) ** c.rarity
            for other in self.of_item[item]:
                era = c.era_seconds / (c.era_seconds + abs(self.times[other, item] - at))
                if other != user and self.like(other, item):
                    overlap[other] += weight * self.like(other, item) * (1 + c.era * era)
        score = {v: overlap[v] / math.sqrt(len(self.of_user[v]) + c.activity) for v in overlap}
        chosen, budget = {}, max(c.neighbour_budget, c.budget_by_item * len(self.of_item))
        for other in sorted(score, key=lambda v: (score[v], lot(v)), reverse=True)[:128]:
            read = sum(len(self.of_user[v]) for v in chosen)
            if len(chosen) < c.fewest_neighbours or read < budget:
                chosen[other] = score[other] / max(score.values())
        return chosen

    def ridge_weights(self, user, recency, neighbours):
        """Two steps of conjugate gradients give the best weights in a two-dimensional space."""
        c, rated = self.c, self.of_user[user]
        likes = np.array([[self.like(v, i) for i in self.items] for v in neighbours])
        importance = np.array(
            [
                max(1, self.raters(item)) ** -0.25 * (c.rated_importance if item in rated else 1)
                for item in self.items
            ]
        )
        target = [
            self.like(user, item) * (recency.get(item, 0) + c.old_target)
            or -c.dislike_target * (item in rated)
            for item in self.items
        ]
        gram, right = likes * importance @ likes.T, likes * importance @ target
        gram += np.diag(c.ridge * gram.diagonal().mean() / np.sqrt(list(neighbours.values())))
        first = right / gram.diagonal()
        space, lengths, _ = np.linalg.svd(np.c_[first, gram @ first / gram.diagonal()], False)
        space = space[:, lengths > 1e-12 * lengths[0]]
        weights = space @ np.linalg.solve(space.T @ gram @ space, space.T @ right)
        return weights / (abs(weights).sum() + 1e-6)

    def sequels(self, user, profile, other):
        """By item of the other's: how closely it followed the shared items."""
        c, items, total = self.c, self.of_user[other], Counter()
        for anchor in [item for item in profile if item in items][:3]:
            gaps = {item: self.times[other, item] - self.times[other, anchor] for item in items}
            pause = math.floor(min((gap for gap in gaps.values() if gap > 0), default=0))
            seconds = c.sequel_seconds + c.pace * pause
            close = {item: seconds / (seconds + abs(gaps[item])) for item in items}
            strength = 1 - sum(close.values()) / len(items)
            strength *= self.like(user, anchor) * profile[anchor] / max(profile.values())
            for item in items:
                side = np.interp(np.sign(gaps[item]), [-1, 1], [c.prequel, 1])
                total[item] += strength * close[item] * side
        return total

    def ranking(self, user, at):
        c, (profile, recency) = self.c, self.profile(user)
        neighbours, sums = self.neighbours(user, profile, at), Counter()
        weights = self.ridge_weights(user, recency, neighbours) if neighbours else []
        squares = sum(similarity**2 for similarity in neighbours.values())
        for (other, similarity), weight in zip(neighbours.items(), weights, strict=True):
            voice = c.ridge_share * max(weight, 0) + (1 - c.ridge_share) * similarity**2 / squares
            sequels = self.sequels(user, profile, other)
            for item in self.of_user[other]:
                sums[item] += self.like(other, item) * (weight + c.sequel * voice * sequels[item])
        return {
            item: (total + c.popularity * self.appeal(item) * self.raters(item) / len(self.of_user))
            * (1 + c.quality * self.appeal(item))
            for item, total in sums.items()
            if total > 1e-9
        }

    def recommend(self, user, method=None, at=None):
        at = self.newest if at is None else at
        content = {item: self.profile_cosine(user, item) for item in self.items}
        if method == "content":
            sources = {None: content}
        elif method:
            sources = {None: self.circle(user, method)}
        else:
            circle = self.circle(user, "web-of-trust")
            sources = {None: self.ranking(user, at), "trust": circle, "content": content}
        allowed = self.shown - self.of_user.get(user, {}).keys()
        return banded(sources | {"popular": self.liked_now(at)}, allowed)

    def rated_alike(self, i, j):
        a, b = (
            {user: self.place(rating) for user, rating in self.of_item.get(item, {}).items()}
            for item in (i, j)
        )
        shared = a.keys() & b.keys()
        if not (product := sum(a[user] * b[user] for user in shared)):
            return 0
        n, cosine = len(shared), product / math.hypot(*a.values()) / math.hypot(*b.values())
        return cosine * n / (n + 3) * (1 + self.item_similarity(i, j, False) * n / (n + 10)) / 2

    def similar(self, item):
        rated = {other: self.rated_alike(item, other) for other in self.items}
        described = {other: self.likeness(item, other) for other in self.items}
        return banded({None: rated, "content": described}, self.shown - {item})
