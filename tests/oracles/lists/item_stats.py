"""An item's counts by age and by action, and the rankings of the popular items."""

import math
from statistics import fmean

from tests.oracles.bursts import spread_over
from tests.oracles.lists.site import DAY, DONE, HOUR, KINDS, RATED, around, strength
from tests.oracles.world import lot

HALF_LIVES = {
    "15-minutes": HOUR / 4,
    "hour": HOUR,
    "6-hours": 6 * HOUR,
    "day": DAY,
    "week": 7 * DAY,
    "6-weeks": 42 * DAY,
}
RANKED = "hour", "day", "week"


def decay(half_life, seconds):
    exponent = math.log(2) * seconds / HALF_LIVES[half_life]
    return math.exp(-exponent) if exponent < 16 else 0


class ItemStats:
    """As of a time. `kept` has by kind the users who count, if not all do."""

    def __init__(self, site, item, at=math.inf, kept=None):
        kept = kept or {kind: site.users[kind, item] for kind in KINDS}
        self.raters, self.strengths, self.buyers = kept[RATED], [], 0
        share = self.sample_visitors(kept[DONE], at) if kept[DONE] else 1
        self.users = len(kept[RATED]) + len(kept[DONE]) * share
        self.passed_over = len(kept[DONE]) * (1 - share)
        self.first = min((it.time for kind in KINDS for it in kept[kind]), default=math.inf)
        self.last, self.decayed = -math.inf, dict.fromkeys(HALF_LIVES, 0)
        for kind, weight in (RATED, 1), (DONE, share):
            if kept[kind]:
                self.add_decayed([it.time for it in kept[kind]], at, weight)
        self.times = [it.time for it in max(kept[DONE], kept[RATED], key=len)]

    def sample_visitors(self, visitors, at):
        """Returns the share who chose it."""
        now = sum(it.time <= at for it in visitors)
        recent = [visitors[k] for k in around(now - 512, 1_024, visitors)]
        picked = spread_over(recent, 256)
        if not all(strength(it.action) for it in picked):
            picked = spread_over(recent, 64)
        chosen = [it for it in picked if it.weight > 0]
        self.strengths = [strength(it.action) or it.weight for it in chosen]
        self.buyers = sum(it.action == "purchase" for it in chosen)
        return fmean(it.weight > 0 for it in picked)

    def add_decayed(self, times, at, weight):
        """The older users go in growing groups, each at the time of its middle."""
        earlier = [time for time in times if time <= at][::-1]
        last = max(self.last, earlier[0] if earlier else times[0])
        self.decayed = {name: self.decayed_at(name, last) for name in HALF_LIVES}
        self.last, newer = last, 0
        while group := earlier[newer : newer + max(newer // 2, 1)]:
            for name in HALF_LIVES:
                self.decayed[name] += (
                    weight * len(group) * decay(name, last - group[len(group) // 2])
                )
            newer += len(group)

    def decayed_at(self, half_life, time):
        return self.decayed[half_life] * decay(half_life, max(time - self.last, 0))

    def span(self, users, at):
        """The seconds that so many users around this time took."""
        places = around(sum(time <= at for time in self.times), users, self.times)
        return max(self.times[places[-1]], at) - min(self.times[places[0]], at) + 1


def stats_for(reader, item):
    """Without the accounts behind the item, if the query has found it suspect."""
    kept = item in reader.suspect_items and {
        RATED: reader.kept(RATED, item),
        DONE: [it for it in reader.kept(DONE, item) if it.user not in reader.suspects[DONE]],
    }
    return ItemStats(reader.site, item, reader.at, kept)


def popular_items(site):
    """By half-life, best first. Neither a query's time nor bursts change them."""
    stats = {item: ItemStats(site, item) for item in site.items}

    def leaders(name):
        rate = math.log(2) / HALF_LIVES[name]
        keys = {
            item: (rate * it.last + math.log(it.decayed[name]), lot(item))
            for item, it in stats.items()
            if it.decayed[name]
        }
        return sorted(keys, key=keys.get, reverse=True)[:64]

    return {name: leaders(name) for name in RANKED}
