"""The default ranking, computed from scratch in the plainest way.

It imports nothing of the product, and reads only the fitted constants.
"""

import json
import math
from collections import Counter, defaultdict
from pathlib import Path
from statistics import fmean

import numpy as np

from tests.oracles.lists import DONE, KINDS, RATED, ListOracle, around, banded, best
from tests.oracles.paper import TIE
from tests.oracles.world import lot

FITTED = json.loads(
    (Path(__file__).parents[2] / "methods/lists/ranking/constants.json").read_text()
)
ROUGH = {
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
}
RELATIVE = [*ROUGH.keys() - {"soon-after", "soon-before"}, "same-era"]
SUPPORT = "neighbours", "after-in-context", "before-recent", "described"


def spread(share, by):
    return math.copysign(math.log1p(by * abs(share)), share)


def network(features, ranges):
    x = np.array([np.clip(features.get(name, 0), *ranges[name]) for name in FITTED["first"]])
    first = np.maximum(x @ list(FITTED["first"].values()) + FITTED["first_bias"], 0)
    second = np.maximum(first @ FITTED["second"] + FITTED["second_bias"], 0)
    return second @ FITTED["last"] + x @ list(FITTED["direct"].values())


class Search:
    """One query. `sums` has the items in the order in which they are met."""

    def __init__(self, data, taste, user, at, repeats):
        self.data, self.taste, self.user, self.at, self.repeats = data, taste, user, at, repeats
        self.own, self.sums = taste.own, defaultdict(Counter)
        self.sums.update({item: Counter() for item in self.own})
        self.rated = fmean(event.kind == RATED for event in taste.events)
        self.own_repeats = 1 - len(self.own) / len(taste.events)
        self.is_broad = self.rated or taste.is_untimed or taste.last_basket == len(self.own) > 1
        self.find_crowd()
        self.add_sequels()
        self.read_runs()
        self.regress()
        self.add_runs()
        self.add_described()
        self.score_roughly()

    def sample(self, item, most):
        return self.data.sample(item, most, self.at, self.user)

    def latest(self, item):
        return self.own[item].latest if item in self.own else 0

    def find_crowd(self):
        taste, budget = self.taste, 8_000 if self.is_broad else 3_000
        era = 2 if taste.moments > 1 and not taste.is_untimed else 0
        lately = 0.1 if taste.is_untimed else 0.5
        left, weights, totals = taste.recent_total, [], np.zeros(2)
        overlaps, self.shared, self.asked = defaultdict(lambda: np.zeros(2)), defaultdict(list), {}
        for item in taste.seeds:
            it, size = self.own[item], self.data.size(item)
            share = min(1.5 * it.recent / max(left, TIE), 1)
            self.asked[item] = most = min(size, max(16, min(600, int(budget * share + TIE))))
            budget, left = max(budget - most, 0), left - it.recent
            worth = np.array([it.recent, it.latest]) / size**0.4
            totals += worth
            for holder, distance in self.sample(item, most):
                if holder.weight > 0:
                    same_era = (1 + era / (1 + 8 * distance)) / (1 + era / 3)
                    overlaps[holder.user] += worth * holder.weight * [same_era, 1]
                    self.shared[holder.user].append(item)
                    weights.append(holder.weight)
        self.unit = fmean(weights) if weights else 1
        self.overlap, self.damping, self.similarity = {}, {}, {}
        for user, both in overlaps.items():
            self.overlap[user], latest = both / totals / self.unit
            events = sum(len(self.data.history[kind, user]) for kind in KINDS)
            self.damping[user] = 1 / math.sqrt(events + 10)
            self.similarity[user] = (self.overlap[user] + latest * lately) * self.damping[user]

    def add_sequels(self):
        limits = 250, 80, 40, 40, 30, 30, 30
        for seed, (item, most) in enumerate(zip(self.taste.seeds, limits, strict=False)):
            sample = self.sample(item, most)
            rank = self.own[item].rank - self.own[self.taste.seeds[0]].rank
            share = self.own[item].weight * 0.7**rank / (len(sample) + 5) ** 0.75
            for holder, _ in sample:
                history = self.data.history[holder.kind, holder.user]
                if (place := self.data.last_place(history, item)) is not None:
                    before, after = history[:place][::-1][:5], history[place + 1 :][:7]
                    self.add_steps(holder, before, after, seed, rank, share)

    def add_steps(self, holder, before, after, seed, rank, share):
        is_fan, context = holder.weight > 0, 0.08
        weight = (0.3 + 0.7 * max(holder.weight, 0) / self.unit) / self.unit
        for step, event in enumerate(before, 1):
            if event.item != holder.item:
                sums, gain = self.sums[event.item], weight * max(event.weight, 0) / step
                context += self.latest(event.item) / math.sqrt(step)
                sums["before-recent"] += is_fan * share * gain
                sums["soon-before"] += gain * (seed == 0)
        overlap = self.overlap.get(holder.user, 0) / max(self.overlap.values(), default=1)
        context *= is_fan * (0.3 + overlap) * (0.25 / rank if rank else 1)
        for step, event in enumerate(after, 1):
            sums, gain = self.sums[event.item], weight * max(event.weight, 0)
            sums["after-recent"] += share * gain / math.sqrt(step + seed)
            sums["after-in-context"] += context * gain / step
            sums["soon-after"] += gain / step * (seed == 0)
            sums["next"] += gain * (seed == 0 and step == 1)

    def read_runs(self):
        self.runs, budget = [], 22_000 if self.rated else 14_000 if self.is_broad else 6_000
        for user in best(self.similarity, 320):
            if sum(len(run.events) + 8 for run in self.runs) >= budget:
                break
            for kind in KINDS:
                if self.data.history[kind, user]:
                    run = self.data.run(kind, user, self.shared[user][0], 200)
                    run.similarity = self.similarity[user] / max(self.similarity.values())
                    run.liking = {item: max(it, 0) / self.unit for item, it in run.weight.items()}
                    run.age = abs(run.events[run.anchor].time - self.at)
                    self.runs.append(run)
                    for item in run.weight:
                        self.sums[item]["returns"] += 0
        self.voters = [run for run in self.runs[:48] if run.kind == DONE]
        self.done, self.returned, self.stutter = Counter(), Counter(), 0
        for run in self.voters:
            for k, (event, returns) in enumerate(zip(run.events, run.returns, strict=True)):
                self.done[event.action] += 1 / len(run.events)
                self.returned[event.action] += returns / len(run.events)
                self.sums[event.item]["returns"] += returns
                if returns and run.events[k + 1].item == event.item:
                    self.stutter += 1 / len(run.events) / len(self.voters)

    def regress(self):
        """Two steps of conjugate gradients give the best coefficients in a plane."""
        if not self.runs:
            return
        items = list(self.sums)
        likings = np.array([[run.liking.get(item, 0) for item in items] for run in self.runs])
        importance = np.array([max(self.data.size(item), 1) ** -0.25 for item in items])
        target = np.zeros(len(items))
        for k, it in enumerate(self.own.values()):
            importance[k] *= 3
            target[k] = it.recent + 0.36 * it.weight if it.weight > 0 else -0.05
        gram, right = likings * importance @ likings.T, likings * importance @ target
        fits = np.maximum(right, 0) / np.sqrt(gram.diagonal() + 3)
        gram += np.diag(gram.diagonal().mean() / 2 / np.sqrt([it.similarity for it in self.runs]))
        coefficients = first = right / (gram.diagonal() + 1e-9)
        if right.any():
            space, lengths, _ = np.linalg.svd(np.c_[first, gram @ first / gram.diagonal()], False)
            space = space[:, lengths > 1e-9 * lengths[0]]
            coefficients = space @ np.linalg.solve(space.T @ gram @ space, space.T @ right)
        for run, coefficient, fit in zip(self.runs, coefficients, fits, strict=True):
            run.coefficient, run.closeness = coefficient, (fit / fits.max()) ** 4 if fit else 0

    def add_runs(self):
        for number, run in enumerate(self.runs):
            usual_age = math.exp(fmean(math.log1p(other.age) for other in self.runs))
            since_latest = since_several = 0
            for event, returns in zip(run.events, run.returns, strict=True):
                gains = {
                    "neighbours": run.similarity,
                    "closest-neighbours": run.closeness,
                    "regression": run.coefficient,
                    "same-era": run.similarity / (1 + 2 * run.age / usual_age) ** 2,
                    "follows-latest": run.similarity**1.5 * since_latest,
                    "follows-several": since_several**2,
                    "neighbour-count": 1,
                }
                for name, gain in gains.items():
                    self.sums[event.item][name] += gain * run.liking[event.item] * (not returns)
                since_latest *= 0.8 if len(run.events) < 40 else 0.9
                since_latest += self.latest(event.item)
                since_several *= 0.93
                since_several += (
                    6 / (6 + self.own[event.item].rank) if event.item in self.own else 0
                )
            if number < (64 if self.rated else 32):
                self.add_sittings(run)

    def add_sittings(self, run):
        voice = (
            0.43 * max(run.coefficient, 0) / (1e-9 + sum(abs(it.coefficient) for it in self.runs))
        )
        voice += 0.57 * run.similarity**2 / sum(it.similarity**2 for it in self.runs)
        items = [event.item for event in run.events]
        shared = [
            item for item in list(self.own)[:32] if self.own[item].weight > 0 and item in items
        ]
        for item in shared[:3]:
            anchor = items.index(item)
            near = range(max(anchor - 8, 0), min(anchor + 40, len(items)))
            places = range(len(items)) if run.kind == RATED else near
            gaps = {k: run.events[k].time - run.events[anchor].time for k in places}
            seconds = 111 + 0.43 * min((gap for gap in gaps.values() if gap > 0), default=0)
            for k, gap in gaps.items():
                if any(gaps.values()) and not run.returns[k]:
                    side = np.interp(np.sign(gap), [-1, 1], [0.064, 1])
                    gain = voice * self.own[item].recent * side * seconds / (seconds + abs(gap))
                    self.sums[items[k]]["same-sitting"] += gain * run.liking[items[k]]

    def add_described(self):
        data, models = self.data, self.data.models(self.taste)
        self.cosine, found = data.described_like(models)
        self.thinness = max(40 / (40 + len(self.overlap)) - 0.2, 0) if models else 0
        found = sorted(
            (it for it in found if found[it] > 0), key=lambda it: (-round(found[it], 6), -lot(it))
        )
        for item in [item for item in found if data.size(item) and self.thinness][:32]:
            self.sums[item]["described"] = 4 * self.thinness * max(self.cosine[item], 0)
        arrivals = {
            item: max(
                [self.cosine[item], *(data.likeness(item, it) for it in models if models[it] > 0)]
            )
            for item in [item for item in found if not data.size(item)][:8]
            if item not in self.sums
        }
        self.arrivals = [pair for pair in arrivals.items() if pair[1] >= 0.4][:2]

    def readiness(self, item):
        if item not in self.own:
            return 1
        it = self.own[item]
        if self.repeats is False or it.is_rated or it.weight < 0:
            return 0
        overall = (self.returned.total() + self.own_repeats) / (len(self.voters) + 1)
        action = it.events[0].action
        rate = (self.returned[action] + 0.2 * overall) / (self.done[action] + 0.2)
        return 1 if self.repeats else min(rate / 0.06, 1) ** 2

    def habit(self, item, at_age):
        return sum(map(at_age, self.own[item].ages)) / sum(map(at_age, range(self.taste.moments)))

    def score_roughly(self):
        offered = {item: sums for item, sums in self.sums.items() if self.readiness(item)}
        self.highest = {
            name: max([1e-12, *(sums[name] for sums in offered.values())])
            for name in [*ROUGH, *RELATIVE]
        }
        self.rough = {}
        for item, sums in offered.items():
            total = sum(ROUGH[name] * sums[name] / self.highest[name] for name in ROUGH)
            rough = max(total + sums["described"], 1e-6) if any(map(sums.get, SUPPORT)) else 0
            if item in self.own and self.own[item].weight > 0:
                habit = self.habit(item, lambda age: 1 / (1 + age / 20))
                habit /= 1 + self.own[item].ages[0] / 8
                rough += 3 * math.sqrt(habit) * self.readiness(item)
            self.rough[item] = rough


class Evidence:
    """The features of a search's candidates."""

    def __init__(self, search, leaders):
        self.search, self.data, self.leaders = search, search.data, leaders
        kind = max((DONE, RATED), key=lambda kind: sum(e.kind == kind for e in self.data.events))
        items = [event.item for event in self.data.events if event.kind == kind]
        self.log_usual = math.log(max(len(items), 1) / max(len(set(items)), 1))
        seeds = search.taste.seeds
        self.last_holders = self.data.size(seeds[0]) if seeds else 0
        self.common = self.of_profile() | self.of_stream()
        self.pushes, self.pushed = {}, Counter()
        for item in leaders:
            if item not in search.own:
                self.pushes[item] = self.share(item) / math.sqrt(len(search.sample(item, 48)) + 3)
                for holder, _ in search.sample(item, 48):
                    self.pushed[holder.user] += self.pushes[item]
        looks = [self.of_holders(item) for item in self.pushes]
        self.best_look = [max([1e-12, *(look[k] for look in looks)]) for k in (0, 1)]
        paces = [[self.pace(item, most)[0] for item in leaders[:20]] for most in (12, 48)]
        self.usual_pace = [[math.log(pace) for pace in some if pace] for some in paces]

    def share(self, item):
        return self.search.rough[item] / max(self.search.rough.values())

    def of_profile(self):
        search, taste = self.search, self.search.taste
        popularity = sum(
            math.log(self.data.size(item)) * taste.own[item].recent / taste.recent_total
            for item in taste.seeds
        )
        return {
            "profile-items": math.log(len(taste.own)),
            "profile-moments": math.log(min(taste.moments, len(taste.events))),
            "profile-rated": search.rated,
            "profile-untimed": float(taste.is_untimed),
            "profile-popularity": popularity - self.log_usual,
            "last-basket": math.log(taste.last_basket),
            "last-holders": math.log1p(min(self.last_holders, 250)),
        }

    def of_stream(self):
        search, runs = self.search, self.search.runs
        tied = [
            run.events[run.anchor].time == run.events[abs(run.anchor - 1)].time
            for run in runs[:32]
            if len(run.events) > 1
        ]
        features = {
            "neighbours-found": math.log1p(len(runs)),
            "best-overlap": max(search.overlap.values(), default=0),
            "history-length": fmean(math.log(run.whole) for run in runs) if runs else 0,
            "simultaneous": fmean(tied) if tied else 0,
        }
        if any(map(search.readiness, search.own)):
            repeats = search.returned.total() / max(len(search.voters), 1)
            features["stream-repeats"] = max(repeats, 0.06)
            features["stream-stutter"] = search.stutter
            features["profile-repeats"] = search.own_repeats
        return features

    def of_holders(self, item):
        search, sample = self.search, [holder for holder, _ in self.search.sample(item, 48)]
        known, size = [it for it in sample if it.user in search.overlap], len(sample) + 3
        alike = sum(search.similarity[it.user] * max(it.weight, 0) for it in known)
        push = self.pushes.get(item, 0)
        coherence = sum((self.pushed[it.user] - push) * search.damping[it.user] for it in known)
        shared = sum(
            sum(seed in search.shared[it.user] for it in known) ** 2
            * (search.own[seed].recent / search.taste.recent_total / search.asked[seed])
            for seed in search.taste.seeds[:32]
        )
        return alike / size, coherence / math.sqrt(size), shared / size

    def pace(self, item, most):
        """With the item's idleness."""
        holders, at = (
            max((self.data.holders[kind, item] for kind in (DONE, RATED)), key=len),
            self.search.at,
        )
        if not holders:
            return 0, 0
        now = sum(holder.time <= at for holder in holders)
        times = [holders[k].time for k in around(now, most, holders)]
        span = max(times[-1], at) - min(times[0], at) + 1
        idle = abs(at - holders[max(now - 1, 0)].time)
        return (len(times) + 1) / (len(holders) + 1) / span, math.sqrt(idle / span)

    def of_own(self, item):
        search, it, sums = self.search, self.search.own[item], self.search.sums[item]
        voting = len(search.voters) / max(len(search.runs), 1)
        return {
            "own": 1,
            "own-count": math.log(len(it.ages)),
            "own-strength": math.log(it.weight + 1e-12),
            "own-is-last": float(it.ages[0] == 0),
            "own-last-age": math.log1p(it.ages[0]),
            "own-first-age": math.log1p(it.ages[-1]),
            "own-lately": search.habit(item, lambda age: 0.75**age),
            "own-habit": spread(search.habit(item, lambda age: 1 / (1 + age / 20)), 20),
            "others-return": spread(
                (sums["returns"] + 0.3) / (sums["neighbour-count"] * voting + 2), 5
            ),
        }

    def features(self, item):
        search, data, sums = self.search, self.data, self.search.sums[item]
        alike, coherence, shared = self.of_holders(item)
        popularity = math.log(data.size(item) + 0.5) - self.log_usual
        features = self.common | (self.of_own(item) if item in search.own else {})
        features |= {name: spread(sums[name] / search.highest[name], 30) for name in RELATIVE}
        features |= {name: spread(sums[name], 1) for name in ("next", "neighbour-count")}
        features |= {name: spread(sums[name], 2) for name in ("soon-after", "soon-before")}
        for name, most, usual in zip(("short", "long"), (12, 48), self.usual_pace, strict=True):
            if (pace := self.pace(item, most)[0]) and usual:
                features[f"{name}-trend"] = math.log(pace) - fmean(usual)
        return features | {
            "search-score": math.log(self.share(item) + 0.003),
            "holders-alike": spread(alike / self.best_look[0], 20),
            "coherence": spread(coherence / self.best_look[1], 20),
            "shared-holders": spread(shared, 200),
            "popularity": popularity,
            "popularity-over-profile": popularity - features["profile-popularity"],
            "popularity-over-last": math.log((data.size(item) + 0.5) / (self.last_holders + 0.5)),
            "idleness": self.pace(item, 12)[1],
            "mean-rating": data.place(data.shrunk_mean(item)) - data.place(data.mean),
        }


class RankingOracle(ListOracle):
    def __init__(self, world, ranges, **settings):
        """`ranges` has each feature's lowest and highest value."""
        super().__init__(world, **settings)
        self.ranges = ranges

    def ranked(self, search, allowed):
        """Scores by item, and the items that only their descriptions put there."""
        leaders = best(search.rough, 48)
        offered = [item for item in best(search.rough, len(search.rough)) if item in allowed]
        candidates, scores = list(dict.fromkeys(leaders + offered[:100])), {}
        evidence = Evidence(search, leaders) if leaders else None
        aversion = self.aversion(search.taste, candidates, leaders, search.at, search.user)
        for item in candidates:
            scores[item] = network(evidence.features(item), self.ranges) - 4 * aversion[item]
            scores[item] += math.log(search.readiness(item))
            scores[item] += 15 * search.thinness * search.cosine.get(item, 0)
        leading = sorted((scores[item] for item in leaders), reverse=True) or [0]
        for number, (item, cosine) in enumerate(search.arrivals, 1):
            scores[item] = leading[: 4 + int((1 - cosine) / 0.6 * 4 + 0.5)][-1] - number / 1_000
        scores = {item: (3 + score / (5 + abs(score))) / 4 for item, score in scores.items()}
        for item in offered[100:]:
            scores[item] = search.rough[item] / (search.rough[item] + search.rough[leaders[0]])
        met = {
            item for item, sums in search.sums.items() if any((sums | {"described": 0}).values())
        }
        return scores, scores.keys() - met - search.own.keys()

    def recommend(self, user, session=(), repeats=None, at=None):
        at = self.newest if at is None else at
        taste = self.taste(user, session, at)
        events = [event for it in taste.own.values() for event in it.events]
        allowed = self.shown - {e.item for e in events if e.kind == RATED or e.weight < 0}
        listed = {}
        if taste.own:
            search = Search(self, taste, user, at, repeats)
            scores, by_content = self.ranked(search, allowed)
            listed = banded([(None, scores)], allowed)
            listed |= {item: (listed[item][0], "content") for item in by_content & listed.keys()}
        allowed -= listed.keys() | (set() if repeats else taste.own.keys())
        sources = [
            ("trust", self.near_circle(user)),
            ("content", self.described_like(self.models(taste))[1]),
        ]
        listed |= banded(sources, allowed)
        rest, popular = list(allowed - listed.keys()), self.liked_now(at, user)
        for item, degree in self.aversion(taste, rest, rest, at, user).items():
            popular[item] *= math.exp(-4 * degree)
        return listed | banded([("popular", popular)], rest)
