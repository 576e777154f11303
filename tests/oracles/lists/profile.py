"""The user's own items. An age is a number of baskets, which are all that was done at one time."""

import math
from collections import defaultdict
from itertools import pairwise, takewhile
from statistics import fmean
from types import SimpleNamespace

from tests.oracles.lists.site import DONE, RATED, interaction, not_undone, weight_of

SESSION_PAUSE = 1_800


def last_impressions(events):
    """Of one item's events, from new to old: those since the last one that counts."""
    counted = not_undone(events)
    return sum(it.action == "impression" for it in takewhile(lambda it: it not in counted, events))


class Profile:
    """`own` has the items that the user chose, from new to old, and `met` also those only shown."""

    def __init__(self, site, user, at, session=()):
        known = [step for step in session if step[0] in site.items]
        self.steps = [
            interaction(user, item, at + 30 * k, action)
            for k, (item, action) in enumerate(known, 1)
        ]
        self.rated = {event.item for event in site.history[RATED, user]}
        self.done = site.history[DONE, user] + self.steps
        events = sorted(self.done + site.history[RATED, user], key=lambda it: it.time)[::-1]
        self.met = self.within_reach(events)
        by_item = defaultdict(list)
        for event in events:
            if event.item in self.met:
                by_item[event.item].append(event)
        counted = {item: not_undone(theirs) for item, theirs in by_item.items()}
        self.impressions = {item: last_impressions(theirs) for item, theirs in by_item.items()}
        chosen = {id(event) for theirs in counted.values() for event in theirs[:20]}
        self.events = [event for event in events if id(event) in chosen]
        self.age = {time: k for k, time in enumerate(dict.fromkeys(it.time for it in self.events))}
        self.baskets = len(self.age)
        self.own = {
            item: self.own_item(counted[item], by_item[item])
            for item in dict.fromkeys(event.item for event in self.events)
        }
        self.last_basket = sum(it.ages[0] == 0 for it in self.own.values())
        self.ratings = sum(event.kind == RATED for event in self.events)
        self.repeats = 1 - len(self.own) / len(self.events) if self.events else 0
        self.find_session(at)
        self.is_broad = self.ratings or self.is_untimed or self.last_basket == len(self.own) > 1
        self.seeds = [item for item, it in self.own.items() if it.weight > 0 and site.size(item)]
        self.seeds = self.seeds[:64]
        self.weigh()

    def within_reach(self, events):
        met = {}
        for event in events:
            is_impression = event.action == "impression"
            if len(met) < (256 if is_impression else 1_024):
                met[event.item] = None
        return met

    def own_item(self, counted, events):
        ratings = [event.weight for event in counted if event.kind == RATED]
        last = [event for event in counted if event.time == counted[0].time]
        return SimpleNamespace(
            events=counted[:20],
            ages=[self.age[event.time] for event in counted[:20]],
            weight=ratings[0] if ratings else weight_of(events),
            last_action=max(reversed(last), key=lambda event: event.weight).action,
        )

    def find_session(self, at):
        pauses = [a - b for a, b in pairwise([at, *self.age])]
        instants = sum(pause < 1e-4 for pause in pauses[1:])
        self.is_untimed = instants > 0 and 2 * instants >= self.baskets - 1
        baskets = len(list(takewhile(lambda pause: pause <= SESSION_PAUSE, pauses)))
        self.session = {item for item, it in self.own.items() if it.ages[0] < baskets}
        self.has_earlier_sessions = baskets < self.baskets

    def weigh(self):
        liked = [it for it in self.own.values() if it.weight > 0]
        usual = fmean(it.weight for it in liked) if liked else 1
        for it in self.own.values():
            beside = sum(other.ages[0] == it.ages[0] for other in liked)
            it.rank = sum(other.ages[0] < it.ages[0] for other in liked) + max(beside - 1, 0) / 2
            it.weight /= usual if it.weight > 0 else 1
        first = self.own[self.seeds[0]].rank if self.seeds else 0
        half = 100 if self.is_untimed else 7
        for item, it in self.own.items():
            weight = max(it.weight, 0)
            if weight and item in self.session and self.has_earlier_sessions and not self.ratings:
                weight = max(weight, 1)
            weight *= 1 + math.log(len(it.ages)) / 2
            it.recent = weight * (half + first) / (half + it.rank)
            it.latest = weight / (1 + max(it.rank - first, 0) / 1.5) ** 1.5
        self.seed_total = sum(self.own[item].recent for item in self.seeds)

    def latest(self, item):
        return self.own[item].latest if item in self.own else 0

    def share_of_baskets(self, item, at_age):
        return sum(map(at_age, self.own[item].ages)) / sum(map(at_age, range(self.baskets)))

    def habit(self, item):
        return self.share_of_baskets(item, lambda age: 1 / (1 + age / 20))

    def examples(self):
        """The weights of the items whose descriptions stand for the user."""
        return {
            item: it.recent if it.weight > 0 else max(it.weight, -1)
            for item, it in self.own.items()
            if it.weight
        }

    def seen(self, allows_repeats):
        """What is rated, disliked, or returned with none kept; or else all that is chosen."""
        barred, returned = set(self.rated), set()
        for event in self.done:
            if event.weight < 0 or (event.weight and not allows_repeats):
                barred.add(event.item)
            if event.action == "return":
                returned.add(event.item)
        for item in list(returned):
            left = not_undone([event for event in self.done[::-1] if event.item == item])
            if any(event.action == "purchase" for event in left):
                returned.discard(item)
        return barred | returned

    def barred(self, repeats):
        """Left to the stream, also what the session took, and what is too far back to judge."""
        if repeats is not None:
            return self.seen(repeats)
        kept = [
            event
            for item in self.own
            for event in not_undone([step for step in self.steps[::-1] if step.item == item])
        ]
        at_hand = {event.item for event in kept if event.action in ("cart", "purchase")}
        too_old = {event.item for event in self.done if event.weight} - self.met.keys()
        return self.seen(True) | at_hand | too_old
