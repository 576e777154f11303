"""Who is withheld from an item, in plain Python. It imports nothing of the product."""

import math
from collections import Counter, defaultdict, namedtuple
from fractions import Fraction
from itertools import pairwise
from statistics import fmean, median_low

from tests.oracles.world import lot

HOUR, DAY, WEEK, MONTH = 3600, 86_400, 7 * 86_400, 30 * 86_400
Holder = namedtuple("Holder", "time user value is_verified fingerprint")
Row = namedtuple("Row", "time user value is_verified fingerprint weight grain")
Usual = namedtuple("Usual", "count pace mean variance")
Burst = namedtuple("Burst", "start end cutoff side threshold joined_from joined_to trust")


def spread_over(entries, most):
    size = min(len(entries), most)
    return [entries[k * len(entries) // size] for k in range(size)]


def sample_of(holders):
    n = len(holders)
    places = list(range(n))
    if n > 256:
        places = places[:64] + spread_over(places[64:-64], 128) + places[-64:]
    ends = [*places[1:], n]
    times = [holders[at].time for at in places]
    grain = min([DAY, *(max(int(b - a), 1) for a, b in pairwise(times) if a < b)])
    return [Row(*holders[at], end - at, grain) for at, end in zip(places, ends, strict=False)]


def count_of(rows):
    return sum(row.weight for row in rows[:-1]) + 1


def span_of(rows):
    return rows[-1].time - rows[0].time


def duration_of(rows):
    return span_of(rows) + rows[0].grain


class BurstOracle:
    """Over a world's "ratings" or its "interactions". Values are in hundredths."""

    def __init__(self, world, kind="ratings", scale=(1, 5), epsilon=None, **_other_settings):
        times = world.times
        events = {
            "ratings": [
                (times[pair], *pair, round(100 * rating), world.sent["rating", *pair])
                for pair, rating in world.ratings.items()
            ],
            "interactions": [
                (it[1], *key[:2], 0, world.sent["interaction", *key])
                for key, it in world.interactions.items()
            ],
        }
        self.established, days = set(), defaultdict(set)
        for log, logged in events.items():
            for time, user, _, _, sent in logged:
                days[log, user].add(time // DAY)
                is_proven = sent.get("verified") or sent.get("action") == "purchase"
                if is_proven or len(days[log, user]) >= 3:
                    self.established.add(user)
        purchases = [(it[1], key) for key, it in world.interactions.items() if it[0] == "purchase"]
        purchases.sort(key=lambda purchase: purchase[0])
        bought = {key[:2]: world.sent["interaction", *key] for _, key in purchases}
        everything = sorted(events["ratings"] + events["interactions"], key=lambda e: e[0])
        self.joined = {}
        for time, user, *_ in everything:
            self.joined.setdefault(user, time)
        used = Counter(sent.get("fingerprint") for *_, sent in everything)
        self.proxies = {it for it in used if used[it] >= max(100, len(everything) / 5)}
        self.histories, newest = defaultdict(list), {}
        for time, user, item, value, sent in sorted(events[kind], key=lambda e: (e[0], lot(e[2]))):
            self.histories[user].append(item)
            is_verified = sent.get("verified") or (user, item) in bought
            purchase = bought.get((user, item), {}) if kind == "ratings" else {}
            fingerprint = sent.get("fingerprint") or purchase.get("fingerprint")
            newest[user, item] = Holder(time, user, value, is_verified, fingerprint)
        self.holders = defaultdict(list)
        for (_, item), holder in sorted(newest.items(), key=lambda p: (p[1].time, lot(p[1].user))):
            self.holders[item].append(holder)
        self.bottom, width = 100 * scale[0], 100 * (scale[1] - scale[0])
        self.step = width / 4 if kind == "ratings" else None
        self.epsilon = 0.45 * width if epsilon is None else 100 * epsilon

    def usual(self, rows, start, least_pace):
        earlier, now = rows[:start], rows[start].time
        count, age = sum(row.weight for row in earlier), max(now - rows[0].time, rows[start].grain)
        recent = sum(row.weight for row in earlier if row.time > now - MONTH)
        pace = max(count / age, recent / MONTH, least_pace[start]) if count else 1 / MONTH
        if not earlier:
            return Usual(count, pace, 0, 1)
        mean = fmean(row.value for row in earlier)
        scatter = sum((row.value - mean) ** 2 for row in earlier)
        return Usual(count, pace, mean, (scatter + 10 * self.step**2) / (start + 10))

    def gap(self, window, usual):
        return fmean(row.value for row in window) - usual.mean

    def dissent(self, window, start, usual):
        noise = 1 / len(window) + 1 / max(start, 1) + 0.02
        return self.gap(window, usual) ** 2 / usual.variance / noise

    def haste(self, window, usual):
        count, expected = count_of(window), usual.pace * duration_of(window)
        return count * math.log(count / expected) - count + expected if count > expected else 0

    def is_crowd(self, window, usual, age):
        count, expected = count_of(window), usual.pace * duration_of(window)
        least = 8 if 0 < span_of(window) <= HOUR else 20
        return count >= max(least, 8 * expected) and usual.count >= 10 and age >= WEEK

    def is_unusual(self, rows, start, end, usual):
        window, age = rows[start:end], rows[start].time - rows[0].time
        if span_of(window) > 40 * DAY or count_of(window) < 1.25 * usual.pace * duration_of(window):
            return False
        if start < 3 or age < duration_of(window):
            return False
        dissent = self.dissent(window, start, usual)
        if dissent < 6.25 and not self.is_crowd(window, usual, age):
            return False
        return self.haste(window, usual) + dissent / 2 >= 10

    def widened(self, rows, start, anchor, first, usual):
        """The stretch around row `anchor` that is least like the usual."""

        def score(start, end):
            window = rows[start:end]
            shift = len(window) * self.gap(window, usual) ** 2 / usual.variance / 2
            return self.haste(window, usual) + shift

        now = rows[anchor].time
        near = [k for k in range(first, len(rows)) if -80 * DAY < rows[k].time - now <= 80 * DAY]
        last = near[-1] + 1
        while True:
            end = max(range(anchor + 1, last + 1), key=lambda end: score(start, end))
            best = max(range(near[0], end - 3), key=lambda start: score(start, end))
            if best <= anchor:
                return best, end
            last = best

    def bursts(self, item):
        rows, found = sample_of(self.holders.get(item, []) if self.step else []), []
        least_pace, first, end = [0] * len(rows), 0, 4
        while end <= len(rows):
            starts = [end - 4 * 2**k for k in range(7) if end - 4 * 2**k >= first]
            for start in starts:
                usual = self.usual(rows, start, least_pace)
                if self.is_unusual(rows, start, end, usual):
                    break
            else:
                end += 1
                continue
            start, stop = self.widened(rows, start, end - 1, first, usual)
            usual = self.usual(rows, start, least_pace)
            burst = self.is_unusual(rows, start, stop, usual) and self.judged(
                item, rows, start, stop, usual
            )
            if burst:
                found.append(burst)
                kept = [k for k, row in enumerate(rows) if not self.is_member(burst, row)]
                rows, least_pace = [rows[k] for k in kept], [least_pace[k] for k in kept]
                end = start + 1
            else:
                pace = count_of(rows[start:stop]) / duration_of(rows[start:stop])
                least_pace[start:stop] = [max(least, pace) for least in least_pace[start:stop]]
                first, end = start, end + 1
        return found

    def judged(self, item, rows, start, end, usual):
        window, earlier = rows[start:end], rows[:start]
        gap, dissent = self.gap(window, usual), self.dissent(window, start, usual)
        side = math.copysign(1, gap) if dissent >= 6.25 else 0
        threshold = usual.mean + gap / 2
        sided = [row for row in window if side * (row.value - threshold) >= 0]

        age = window[0].time - rows[0].time
        joined = window[0].time - min(max(age / 2, HOUR), WEEK), math.inf
        is_flagrant = dissent >= 16
        if self.share_joined(sided, *joined) >= 2 / 3:
            is_crowd = self.is_crowd(window, usual, age)
            common = self.in_common(item, sided, earlier) if is_crowd else []
            if not (is_flagrant or self.stands_out(item, window, sided, usual, common)):
                return None
        elif not (is_flagrant and (joined := self.dependent(window, sided, earlier, side))):
            return None

        pad = 2 * (max(row.weight for row in window) - 1) * span_of(window) / count_of(window)
        burst = Burst(window[0].time - pad, window[-1].time + pad, 0, side, threshold, *joined, 0)
        members = [row for row in window if self.is_member(burst, row)]
        is_trickle = sum(row.weight for row in members) < 5 and span_of(window) > DAY
        if is_trickle and any(row.user in self.established for row in sided):
            return None
        allowed = usual.pace * duration_of(window)
        given = fmean(row.value for row in members)
        allowed *= fmean(abs(row.value - given) < self.epsilon - 1e-7 for row in earlier)
        if side:
            later = [row for row in rows[end:] if row.time > window[0].time + MONTH]
            votes = {row.time // DAY: side * (row.value - threshold) >= 0 for row in later[::-1]}
            allowed += 5 * max(2 * sum(votes.values()) - len(votes) - 2, 0)
        trust = allowed / sum(row.weight for row in members)
        spared = int(trust * len(members) + 1e-9)
        if len(members) - spared < 3:
            return None
        return burst._replace(cutoff=members[spared].time if spared else burst.start, trust=trust)

    def share_joined(self, rows, first, last):
        return fmean(first <= self.joined[row.user] <= last for row in rows)

    def dependent(self, window, sided, earlier, side):
        """When the accounts joined, if they are no newcomers and still do not count apart."""
        at_bottom = fmean(row.value <= self.bottom + self.step / 2 for row in window)
        if side < 0 and span_of(window) <= WEEK and at_bottom >= 0.8:
            return -math.inf, math.inf
        middle = median_low(self.joined[row.user] for row in sided)
        for slack in (15 * DAY, DAY, HOUR):
            joined = middle - span_of(window) - slack, middle + span_of(window) + slack
            if (
                self.share_joined(sided, *joined) >= 0.8
                and self.share_joined(earlier, *joined) <= 0.25
            ):
                return joined
        return None

    def others_of(self, user, item, most):
        return [other for other in self.histories[user][-most:] if other != item]

    def stands_out(self, item, window, sided, usual, common):
        first, last, count = window[0].time, window[-1].time, count_of(window)
        votes = []
        for row in spread_over(sided, 8):
            for other in spread_over(self.histories[row.user], 4):
                if other == item:
                    continue
                times = [holder.time for holder in self.holders[other]]
                before = sum(time < first for time in times)
                inside = sum(time <= last for time in times) - before - 1
                pace = before / (first - times[0]) if before else 0
                is_as_steep = 3 * inside / (before + 1) >= count / (usual.count + 1)
                is_hasty = inside >= 2 * pace * duration_of(window)
                if other not in common:
                    votes.append(is_hasty and (is_as_steep or inside >= 2 * count))
                elif inside >= max(5 * count, 10 * pace * duration_of(window)):
                    return False
        return not votes or fmean(votes) < 0.5

    def in_common(self, item, members, earlier):
        """The items that a crowd of newcomers has far more often than the earlier users."""

        def company(rows):
            some = spread_over(rows, 16)
            counts = Counter(it for row in some for it in set(self.others_of(row.user, item, 64)))
            return {other: Fraction(count, len(some)) for other, count in counts.items()}

        now, before = company(members), company(earlier)
        return [other for other, share in now.items() if share - before.get(other, 0) >= 0.5]

    def is_member(self, burst, holder):
        return (
            burst.start <= holder.time <= burst.end
            and burst.side * (holder.value - burst.threshold) >= 0
            and burst.joined_from <= self.joined[holder.user] <= burst.joined_to
        )

    def withheld(self, item):
        """For each burst, its holders who are left out and were not in an earlier one."""
        left, groups = self.holders[item], []
        for burst in self.bursts(item):
            group = [one for one in left if self.is_member(burst, one) and one.time >= burst.cutoff]
            group = [one for one in group if not one.is_verified]
            gone = set(group)
            left = [one for one in left if one not in gone]
            groups.append((burst, group))
        return groups

    def outside_bursts(self, item):
        holders, gone = self.holders[item], set()
        for burst, group in self.withheld(item):
            during = [one for one in holders if burst.cutoff <= one.time <= burst.end]
            gone.update(during if len(during) > 4096 else group)
        return [one for one in holders if one not in gone]

    def shared(self, item):
        """Those for whom a newer user with their fingerprint counts."""
        newest = self.holders[item][-4096:]
        last = {one.fingerprint: one for one in newest}
        counted = [one for one in newest if one.fingerprint not in {None, *self.proxies}]
        return [one for one in counted if one != last[one.fingerprint]]

    def others_withheld(self, item):
        """By cause, beside the bursts."""
        newest, shared = set(self.holders[item][-4096:]), set(self.shared(item))
        left = [one for one in self.outside_bursts(item) if one in newest]
        unshared = [one for one in left if one not in shared]
        return {
            "fingerprint": [one for one in left if one in shared],
            "unverified": self.unconfirmed(unshared) if self.step else [],
        }

    def unconfirmed(self, holders):
        places = [k for k, one in enumerate(holders) if one.is_verified]
        if len(places) < 5:
            return []
        doubted = [one for one in holders[places[0] :] if not one.is_verified]
        between = places[4] - places[0] - 4
        doubted = doubted[max(len(places) * (between - 4) // 4, 0) :]
        mean = fmean(one.value for one in set(holders) - set(doubted))
        kept, most, gone = list(holders), self.step / 20, []
        side = 1 if fmean(one.value for one in kept) > mean else -1
        for one in reversed(doubted):
            is_off = side * (fmean(it.value for it in kept) - mean) > most
            if is_off and side * (one.value - mean) > most:
                kept.remove(one)
                gone.insert(0, one)
        return gone

    def kept(self, item):
        gone = {one for group in self.others_withheld(item).values() for one in group}
        return [one for one in self.outside_bursts(item) if one not in gone]

    def kept_mean(self, item):
        return fmean(one.value for one in spread_over(self.kept(item), 4096)) / 100
