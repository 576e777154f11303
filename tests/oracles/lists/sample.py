"""What a default list reads of other users, and what that says of repeats."""

import math
from collections import Counter, defaultdict
from statistics import fmean
from types import SimpleNamespace

import numpy as np

from tests.oracles.lists.site import DONE, KINDS, best
from tests.oracles.lists.text import TextSearch
from tests.oracles.paper import TIE


class Sample:
    """`met` has the items in the order in which they were met, which decides ties."""

    def __init__(self, reader, profile):
        self.reader, self.site, self.profile = reader, reader.site, profile
        self.met = dict.fromkeys([*profile.own, *profile.met])
        if profile.seeds:
            reader.screen(profile.seeds[0])
        self.read_overlap()
        limits = zip(
            profile.seeds, map(reader.share_of, (250, 80, 40, 40, 30, 30, 30)), strict=False
        )
        self.transitions = [
            list(map(self.steps, reader.sample(*limit, only_active=True))) for limit in limits
        ]
        self.read_neighbours()
        self.count_repeats()
        self.text = TextSearch(self.site, profile.examples())
        self.thinness = max(40 / (40 + len(self.share)) - 0.2, 0)

    def read_overlap(self):
        profile, most_users = self.profile, self.reader.share_of(600)
        budget = self.reader.share_of(8_000 if profile.is_broad else 3_000)
        era = 2 if profile.baskets > 1 and not profile.is_untimed else 0
        left, weights, totals = profile.seed_total, [], np.zeros(2)
        sums, self.seeds_of, self.users_read = defaultdict(lambda: np.zeros(2)), {}, {}
        for item in profile.seeds:
            it, size = profile.own[item], self.site.size(item)
            share = min(1.5 * it.recent / max(left, TIE), 1)
            most = min(size, max(16, min(most_users, int(budget * share + TIE))))
            self.users_read[item] = most
            budget, left = max(budget - most, 0), left - it.recent
            worth = np.array([it.recent, it.latest]) / size**0.4
            totals += worth
            for event, distance in self.reader.users(item, most, only_active=True):
                if event.weight > 0:
                    same_era = (1 + era / (1 + 8 * distance)) / (1 + era / 3)
                    sums[event.user] += worth * event.weight * [same_era, 1]
                    self.seeds_of.setdefault(event.user, []).append(item)
                    weights.append(event.weight)
        self.unit = fmean(weights) if weights else 1
        self.share, self.latest_share, self.damping, self.similarity = {}, {}, {}, {}
        for user, both in sums.items():
            self.share[user], self.latest_share[user] = share, latest = both / totals / self.unit
            events = sum(len(self.site.history[kind, user]) for kind in KINDS)
            self.damping[user] = damping = 1 / math.sqrt(events + 10)
            self.similarity[user] = (
                share + latest * (0.1 if profile.is_untimed else 0.5)
            ) * damping

    def steps(self, event):
        """What the event's user did just before and just after it. Impressions are no steps."""
        history = self.site.history[event.kind, event.user]
        place = self.reader.last_place(history, event.item)

        def walk(events, most):
            steps = [it for it in events[: 12 * most] if it.weight or it.kind != DONE][:most]
            self.met |= dict.fromkeys(step.item for step in steps)
            return steps

        before, after = ([], []) if place is None else (history[:place], history[place + 1 :])
        return SimpleNamespace(event=event, before=walk(before[::-1], 5), after=walk(after, 7))

    def read_neighbours(self):
        profile, self.histories = self.profile, []
        budget = 22_000 if profile.ratings else 14_000 if profile.is_broad else 6_000
        budget = self.reader.share_of(budget)
        for user in best(self.similarity, 320):
            if sum(len(history.events) + 8 for history in self.histories) >= budget:
                break
            for kind in KINDS:
                if self.site.history[kind, user]:
                    it = self.reader.part_of_history(kind, user, self.seeds_of[user][0], 200)
                    it.similarity = self.similarity[user] / max(self.similarity.values())
                    it.likings = [max(weight, 0) / self.unit for weight in it.weights]
                    it.age = abs(it.events[it.anchor].time - self.reader.at)
                    self.histories.append(it)
                    self.met |= dict.fromkeys(it.weight)
        tied = [
            it.events[it.anchor].time == it.events[abs(it.anchor - 1)].time
            for it in self.histories[:32]
            if len(it.events) > 1
        ]
        self.basket_share = fmean(tied) if tied else 0

    def count_repeats(self):
        """Each neighbour has one vote."""
        self.voters = [history for history in self.histories[:48] if history.kind == DONE]
        self.done, self.repeated, self.returners, self.stutter = Counter(), Counter(), Counter(), 0
        for history in self.voters:
            events, vote = history.events, 1 / len(history.events)
            for k, event in enumerate(events):
                self.done[event.action] += vote
                if event.weight and history.is_followed_up[k]:
                    self.repeated[event.action] += vote
                    self.returners[event.item] += 1
                    if k + 1 < len(events) and events[k + 1].item == event.item:
                        self.stutter += vote / len(self.voters)

    def readiness(self, item, repeats):
        profile = self.profile
        if item not in profile.own:
            return 1
        if repeats is False or item in profile.rated or profile.own[item].weight < 0:
            return 0
        overall = (self.repeated.total() + profile.repeats) / (len(self.voters) + 1)
        action = profile.own[item].last_action
        rate = (self.repeated[action] + 0.2 * overall) / (self.done[action] + 0.2)
        return 1 if repeats else min(rate / 0.06, 1) ** 2
