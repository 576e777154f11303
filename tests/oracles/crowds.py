"""The tests of an item's new visitors, in plain Python. It imports nothing of the product."""

import math
from collections import Counter, namedtuple
from statistics import median_low

from tests.oracles.bursts import DAY, HOUR, MONTH, WEEK, BurstOracle, spread_over
from tests.oracles.world import lot

Verdict = namedtuple("Verdict", "cause source users surprise")


def surprise(count, expected):
    return count * math.log(count / expected) - count + expected if count > expected else 0


class CrowdOracle:
    """It is for histories of up to 1,024 events."""

    def __init__(self, world):
        visits = BurstOracle(world, "interactions")
        self.visitors, self.histories = visits.holders, visits.histories
        self.established = visits.established

    def users(self, item):
        return [one.user for one in self.visitors.get(item, [])]

    def new(self, users):
        return [user for user in users if user not in self.established]

    def members(self, users, source):
        return [it for it in self.new(users) if source is None or source in self.histories[it]]

    def sample(self, source):
        users = self.users(source)
        sample = set(users[-512:])
        if len(sample & self.established) < 64:
            sample |= set(spread_over(users[:-512], 128)) & self.established
        return sample

    def run(self, item, source):
        """Its start, the oldest member that was looked at, its end, and its members' number."""
        users = self.users(item)
        near = set(self.new(users if source is None else self.sample(source)))
        gains = [1 if user in near else -2 for user in users]
        best = end = 0
        for start in reversed(range(len(users))[-64:]):
            for stop in range(start + 1, len(users) + 1):
                if (score := sum(gains[start:stop])) > best:
                    best, end = score, stop
        if best < 5:
            return 0, 0, 0, 0
        place, score, count, found = end, 0, 0, (0, end, end, 0)
        while place:
            step = min(1 + (end - place) // 64, place)
            is_member = bool(self.members([users[place - 1]], source))
            score, count = score + step * (1 if is_member else -2), count + step * is_member
            place -= step
            if score > found[0]:
                found = score, place, place + step - 1, count
            if score <= found[0] - 8 * step:
                break
        return found[1], found[2], end, found[3]

    def link(self, source, item):
        users, sample = self.users(item), self.sample(source)
        judges, both = sample & self.established, sample & set(users[-512:])
        if source == item:
            return None
        if len(judges) >= 10:
            new, confirming = len(both - judges), len(judges & set(users))
            expected = len(sample - judges) * (confirming + 0.5) / len(judges)
            is_excess = new >= 4 * expected
            if new < 3 or (confirming >= 2 and not is_excess):
                return None
            if is_excess and surprise(new, expected) >= 3:
                members = self.members(users, source)
                pooled = (new + confirming) / len(sample)
                both_ways = surprise(new, pooled * len(sample - judges))
                both_ways += pooled * len(judges) - confirming
                both_ways += confirming and confirming * math.log(confirming / pooled / len(judges))
                return Verdict("unconfirmed-link", source, members, both_ways)
        return self.sudden_link(source, item)

    def sudden_link(self, source, item):
        start, oldest, end, count = self.run(item, source)
        if not count:
            return None
        visitors = self.visitors[item]
        first, last, earlier = visitors[oldest].time, visitors[end - 1].time, visitors[:start][-16:]
        duration = last - first + 60 if last > first else DAY
        expected = duration * (
            len(earlier) / (first - earlier[0].time + 60) if earlier else 1 / MONTH
        )
        if count < 3 * expected or surprise(count, expected) < 10 or duration > 40 * DAY:
            return None
        is_young = start < 8 or first - visitors[0].time < HOUR
        if is_young and sum(one.time < first - DAY for one in self.visitors[source]) < 8:
            return None
        theirs = [one.time for one in self.visitors[source]]
        before = sum(time < first for time in theirs)
        usual = before and before * duration / (first - theirs[0])
        if sum(first <= time <= last for time in theirs) >= max(5 * count, 10 * usual):
            return None
        linked = sum(source in self.histories[one.user] for one in earlier)
        if 2 * (count / (end - start) - linked / max(len(earlier), 1)) < 1:
            return None
        members = self.members(self.users(item)[start:end], source)
        return Verdict("sudden-link", source, members, surprise(count, expected))

    def new_share(self, source):
        users = self.users(source)[-64:]
        new = len(self.new(users))
        return (new + 1) / (len(users) + 2) if len(users) - new >= 10 else 1

    def usual_share(self, items):
        return median_low(map(self.new_share, items)) if items else 1

    def uptake(self, usual_share, item):
        if usual_share > 0.5:
            return None
        start, _, end, count = self.run(item, None)
        is_taken_up = end - start - count >= max(3, 0.05 * (end - start))
        if not count or is_taken_up or surprise(count, usual_share * (end - start)) < 10:
            return None
        return Verdict("not-taken-up", None, self.new(self.users(item)[start:end]), None)

    def listed(self, item):
        """What `suspects` says of the item."""
        asked = self.new(self.users(item)[-64:])[-16:]
        shared = Counter(it for user in asked for it in set(self.histories[user][-16:]) - {item})
        sources = [it for it in shared if shared[it] >= 3]
        if sources:
            source = max(sources, key=lambda it: (shared[it], len(self.users(it)), lot(it)))
            if (verdict := self.link(source, item)) and verdict.surprise >= 10:
                return verdict
        busiest = sorted(self.visitors, key=lambda it: (len(self.users(it)), lot(it)))[-12:]
        return self.uptake(self.usual_share(busiest), item) or self.mere_crowd(item)

    def mere_crowd(self, item):
        visitors = self.visitors.get(item, [])
        if len(visitors) < 50 or (age := visitors[-25].time - visitors[0].time) < WEEK:
            return None
        before = sum(one.time < visitors[-25].time - DAY for one in visitors)
        crowd = [one.user for one in visitors[before:] if one.time <= visitors[-25].time + DAY]
        if len(crowd) < max(50, 8 * before * 2 * DAY / age) or len(self.new(crowd[-50:])) <= 25:
            return None
        return Verdict("crowd", None, self.new(crowd), None)
