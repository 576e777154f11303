"""Where a default list's candidates come from, and which of them are scored."""

import math
from collections import Counter, defaultdict
from statistics import fmean

import numpy as np

from tests.oracles.lists.site import RATED, best, best_items

SEARCH_WEIGHTS = {
    "soon-after": 0.6,
    "soon-before": 0.25,
    "after-in-context": 0.3,
    "after-recent": 0.6,
    "before-recent": 0.25,
    "neighbours": 0.4,
    "closest-neighbours": 0.35,
    "regression": 0.8,
    "follows-latest": 0.5,
    "follows-several": 0.25,
    "same-sitting": 0.15,
    "session-neighbours": 0,
    "same-era": 0,
}
SUPPORT = "neighbours", "after-in-context", "before-recent"
ORIGINS = "popular", "content", "trust", None
"""From the least personal to the most. None is the search."""


class Search:
    """Runs every source. `rows` are the items to score, of which the first are the `leaders`."""

    def __init__(self, sample, repeats, allowed, popular, trusted, new_items):
        self.sample, self.profile, self.own = sample, sample.profile, sample.profile.own
        self.readiness = lambda item: sample.readiness(item, repeats)
        self.allowed, self.popular, self.trusted = allowed, popular, trusted
        self.sums, self.bonus = defaultdict(Counter), Counter()
        self.origins, self.nominees = defaultdict(set), []
        self.nominate(new_items, "content")
        self.add_content()
        self.add_neighbours()
        self.add_own_items()
        self.add_popularity()
        self.add_transitions()
        self.nominate(trusted, "trust", 24)
        self.choose()

    def nominate(self, items, origin, most=None):
        for item in [it for it in items if it in self.allowed and self.readiness(it)][:most]:
            self.nominees.append(item)
            self.origins[item].add(origin)

    def add_bonus(self, item, origin, bonus):
        self.bonus[item] += bonus
        self.origins[item].add(origin)

    def origin(self, item):
        return max(self.origins[item], key=ORIGINS.index)

    def add_content(self):
        text, thinness = self.sample.text, self.sample.thinness
        for item in best_items(text.found, 24) if thinness else []:
            self.add_bonus(item, "content", 4 * thinness * max(text.cosine(item), 0))
        allowed = {item: cosine for item, cosine in text.found.items() if item in self.allowed}
        self.nominate(best_items(allowed, 24), "content")

    def add_own_items(self):
        profile, ready = self.profile, {}
        for item, it in self.own.items():
            if self.readiness(item) and it.weight > 0:
                habit = profile.habit(item) / (1 + it.ages[0] / 8)
                if profile.is_untimed:
                    habit = len(it.ages) / (1 + it.ages[0] / 100) / len(profile.events)
                bonus = 3 * math.sqrt(habit * it.weight) * self.readiness(item)
                self.add_bonus(item, None, bonus)
                if self.readiness(item) >= 0.5 and item in self.allowed:
                    ready[item] = bonus
        self.nominate(best(ready, 80), None)

    def add_popularity(self):
        for leaders in self.popular.values():
            for item in leaders[:16]:
                self.add_bonus(item, "popular", 1e-6 / 4)
            self.nominate(leaders, "popular", 16)

    def add_transitions(self):
        seeds = self.profile.seeds
        for seed, users in enumerate(self.sample.transitions):
            it = self.own[seeds[seed]]
            rank = it.rank - self.own[seeds[0]].rank
            for steps in users:
                self.add_steps(steps, seed, rank, it.weight * 0.7**rank / (len(users) + 5) ** 0.75)

    def add_steps(self, steps, seed, rank, share):
        sample, likes_seed, context = self.sample, steps.event.weight > 0, 0.08
        weight = (0.3 + 0.7 * max(steps.event.weight, 0) / sample.unit) / sample.unit
        for step, event in enumerate(steps.before, 1):
            if event.item != steps.event.item:
                sums, gain = self.sums[event.item], weight * max(event.weight, 0) / step
                context += self.profile.latest(event.item) / math.sqrt(step)
                sums["before-recent"] += likes_seed * share * gain
                sums["soon-before"] += gain * (seed == 0)
        overlap = sample.share.get(steps.event.user, 0) / max(sample.share.values(), default=1)
        context *= likes_seed * (0.3 + overlap) * (0.25 / rank if rank else 1)
        for step, event in enumerate(steps.after, 1):
            sums, gain = self.sums[event.item], weight * max(event.weight, 0)
            sums["after-recent"] += share * gain / math.sqrt(step + seed)
            sums["after-in-context"] += context * gain / step
            sums["soon-after"] += gain / step * (seed == 0)
            sums["next"] += gain * (seed == 0 and step == 1)

    def regress(self):
        """Two steps of conjugate gradients give the best coefficients in a plane."""
        histories, items = self.sample.histories, list(self.sample.met)
        weights = [[history.weight.get(item, 0) for item in items] for history in histories]
        likings = np.maximum(weights, 0) / self.sample.unit
        importance = np.array([max(self.sample.site.size(item), 1) ** -0.25 for item in items])
        importance[: len(self.own)] *= 3
        target = np.zeros(len(items))
        for k, it in enumerate(self.own.values()):
            target[k] = it.recent + 0.36 * it.weight if it.weight >= 0 else -0.05
        gram, right = likings * importance @ likings.T, likings * importance @ target
        fits = np.maximum(right, 0) / np.sqrt(gram.diagonal() + 3)
        gram += np.diag(gram.diagonal().mean() / 2 / np.sqrt([it.similarity for it in histories]))
        coefficients = first = right / (gram.diagonal() + 1e-9)
        if right.any():
            space, lengths, _ = np.linalg.svd(np.c_[first, gram @ first / gram.diagonal()], False)
            space = space[:, lengths > 1e-9 * lengths[0]]
            coefficients = space @ np.linalg.solve(space.T @ gram @ space, space.T @ right)
            coefficients[abs(coefficients) < 1e-13] = 0  # What rounding leaves of none.
        for it, coefficient, fit in zip(histories, coefficients, fits, strict=True):
            it.coefficient, it.closeness = coefficient, (fit / fits.max()) ** 4 if fit else 0

    def add_neighbours(self):
        sample, histories = self.sample, self.sample.histories
        if not histories:
            return
        self.regress()
        usual_age = math.exp(fmean(math.log1p(it.age) for it in histories))
        for it in histories:
            since_latest = since_several = 0
            for event, liking in zip(it.events, it.likings, strict=True):
                gains = {
                    "neighbours": it.similarity,
                    "closest-neighbours": it.closeness,
                    "regression": it.coefficient,
                    "session-neighbours": sample.latest_share[it.user] ** 3
                    * sample.damping[it.user],
                    "same-era": it.similarity / (1 + 2 * it.age / usual_age) ** 2,
                    "follows-latest": it.similarity**1.5 * since_latest,
                    "follows-several": since_several**2,
                    "neighbour-count": 1,
                }
                for name, gain in gains.items():
                    self.sums[event.item][name] += gain * liking
                since_latest *= 0.8 if len(it.events) < 40 else 0.9
                since_latest += self.profile.latest(event.item)
                since_several *= 0.93
                if event.item in self.own:
                    since_several += 6 / (6 + self.own[event.item].rank)
        coefficients = 1e-9 + sum(abs(it.coefficient) for it in histories)
        squares = sum(it.similarity**2 for it in histories)
        for it in histories[: 64 if self.profile.ratings else 32]:
            voice = 0.43 * max(it.coefficient, 0) / coefficients + 0.57 * it.similarity**2 / squares
            self.add_time_proximity(it, voice)

    def add_time_proximity(self, history, voice):
        items = [event.item for event in history.events]
        shared = [it for it in list(self.own)[:32] if self.own[it].weight > 0 and it in items]
        for item in shared[:3]:
            anchor = items.index(item)
            near = range(max(anchor - 8, 0), min(anchor + 40, len(items)))
            places = range(len(items)) if history.kind == RATED else near
            gaps = {k: history.events[k].time - history.events[anchor].time for k in places}
            seconds = 111 + 0.43 * min((gap for gap in gaps.values() if gap > 0), default=0)
            for k, gap in gaps.items() if any(gaps.values()) else ():
                side = 1 if gap > 0 else 0.064 if gap < 0 else 1.064 / 2
                gain = voice * self.own[item].recent * side * seconds / (seconds + abs(gap))
                self.sums[items[k]]["same-sitting"] += gain * history.likings[k]

    def choose(self):
        offered = [
            it for it in dict.fromkeys([*self.sample.met, *self.bonus]) if self.readiness(it)
        ]
        self.highest = {
            name: max([1e-12, *(self.sums[item][name] for item in offered)])
            for name in SEARCH_WEIGHTS
        }
        self.score = Counter()
        for item in offered:
            sums, self.score[item] = self.sums[item], self.bonus[item]
            if any(sums[name] > 0 for name in SUPPORT):
                total = sum(
                    it * sums[name] / self.highest[name] for name, it in SEARCH_WEIGHTS.items()
                )
                self.score[item] += max(total, 1e-6)
                self.origins[item].add(None)
        self.best_score, in_order = max(self.score.values(), default=0), best(self.score)
        self.leaders, allowed = in_order[:48], [item for item in in_order if item in self.allowed]
        self.rows = list(dict.fromkeys(self.leaders + allowed[:100] + self.nominees))
        self.rest = [item for item in allowed if item not in self.rows and not self.origin(item)]
