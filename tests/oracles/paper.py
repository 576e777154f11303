"""The definitions, computed from scratch in the plainest way. It imports nothing of the product."""

import math
from statistics import fmean

TIE = 1e-9


class Oracle:
    def __init__(
        self,
        ratings,
        scale=(1, 5),
        epsilon=None,
        item_threshold=0.8,
        trust_threshold=0.1,
        min_overlap=2,
        similarity="pearson",
        **_other_settings,
    ):
        self.ratings, self.scale, self.cosine = ratings, scale, similarity == "cosine"
        self.epsilon = 0.45 * (scale[1] - scale[0]) if epsilon is None else epsilon
        self.item_threshold, self.trust_threshold = item_threshold, trust_threshold
        self.min_overlap = min_overlap
        self.of_user, self.of_item = {}, {}
        for (user, item), rating in ratings.items():
            self.of_user.setdefault(user, {})[item] = rating
            self.of_item.setdefault(item, {})[user] = rating

    def _similarity(self, a, b, cosine):
        shared = a.keys() & b.keys()
        if len(shared) < self.min_overlap:
            return 0.0
        a_mean, b_mean = (0, 0) if cosine else (fmean(a.values()), fmean(b.values()))
        xx = sum((a[key] - a_mean) ** 2 for key in shared)
        yy = sum((b[key] - b_mean) ** 2 for key in shared)
        xy = sum((a[key] - a_mean) * (b[key] - b_mean) for key in shared)
        return xy / math.sqrt(xx * yy) if xx > TIE and yy > TIE else 0.0

    def user_similarity(self, a, b, cosine=False):
        return self._similarity(self.of_user.get(a, {}), self.of_user.get(b, {}), cosine)

    def item_similarity(self, i, j, cosine=False):
        return self._similarity(self.of_item.get(i, {}), self.of_item.get(j, {}), cosine)

    def deviation(self, user, item):
        return self.ratings[user, item] - fmean(self.of_user[user].values())

    def counters(self, producer, item):
        if (producer, item) not in self.ratings:
            return 0, 0
        own = self.deviation(producer, item)
        others = [self.deviation(user, item) for user in self.of_item[item] if user != producer]
        return sum(abs(own - other) < self.epsilon - TIE for other in others), len(others)

    def is_neighbour(self, item, other):
        return other == item or self.item_similarity(item, other) >= self.item_threshold - TIE

    def trust(self, producer, item, level="itbcf"):
        items = {
            "tbcf": lambda other: other == item,
            "itbcf": lambda other: self.is_neighbour(item, other),
            "profile": lambda other: True,
        }[level]
        pairs = [self.counters(producer, j) for j in self.of_user.get(producer, {}) if items(j)]
        total = sum(total for _, total in pairs)
        return sum(correct for correct, _ in pairs) / total if total else 0.0

    def weight(self, user, producer, item, method):
        sim = self.user_similarity(user, producer, self.cosine and method == "user-cf")
        if producer == user or sim <= TIE:
            return 0.0
        if method == "user-cf":
            return sim
        level, mode = method.split("-")
        trust = self.trust(producer, item, level)
        if mode != "wt" and trust <= self.trust_threshold + TIE:
            return 0.0
        return sim if mode == "ft" else 2 * sim * trust / (sim + trust)

    def fallback(self, user, item):
        for ratings in (self.of_user.get(user), self.of_item.get(item), self.ratings):
            if ratings:
                return fmean(ratings.values())
        return fmean(self.scale)

    def predict(self, user, item, method):
        if user not in self.of_user or item not in self.of_item:
            return self.fallback(user, item)
        if method == "item-cf":
            mean = fmean(self.of_item[item].values())
            terms = [
                (sim, rating - fmean(self.of_item[other].values()))
                for other, rating in self.of_user[user].items()
                if other != item and (sim := self.item_similarity(item, other, self.cosine)) > TIE
            ]
        else:
            mean = fmean(self.of_user[user].values())
            terms = [
                (self.weight(user, producer, item, method), self.deviation(producer, item))
                for producer in self.of_item[item]
            ]
        weights = sum(weight for weight, _ in terms)
        if not weights:
            return self.fallback(user, item)
        rating = mean + sum(weight * shift for weight, shift in terms) / weights
        return min(max(rating, self.scale[0]), self.scale[1])
