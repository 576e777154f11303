"""Lists that need no search: what is trending, what is well liked now, and what a circle likes."""

import math
from collections import Counter
from statistics import fmean

from tests.oracles.bursts import spread_over
from tests.oracles.lists.reader import Reader
from tests.oracles.lists.site import DAY, DONE, KINDS, RATED, Entry, strength
from tests.oracles.paper import TIE
from tests.oracles.social import most_trusted
from tests.oracles.world import lot

SPANS = {"all": math.inf, "day": DAY, "week": 7 * DAY, "month": 30 * DAY}


def count(reader, kind, item, window, counts_crowds=False):
    """The users in the window, less the withheld and those who did nothing that counts in it."""
    site = reader.site
    start, end = (
        (-math.inf, math.inf) if window == "all" else (reader.at - SPANS[window], reader.at)
    )
    users = [it for it in site.users[kind, item] if start < it.time <= end]
    active = [
        strength(it.action) != 0 or site.chosen_at[kind, it.user, item] > start
        for it in spread_over(users, 512)
    ]
    gone = (site.withheld.shared if counts_crowds else reader.withheld)(kind, item)
    withheld = sum(it.user in gone for it in users)
    return max(len(users) * sum(active) // max(len(active), 1) - withheld, 0)


def trending(site, window, at=None):
    reader = Reader(site, site.newest if at is None else at)
    counts = {
        item: sum(count(reader, kind, item, window, True) for kind in KINDS) for item in site.shown
    }
    return {item: Entry(users, None) for item, users in counts.items() if users}


def liked_now(reader):
    site, scores = reader.site, {}
    for item in site.items:
        liking = site.appeal(reader.kept(RATED, item)) if site.world.ratings else 1
        if sample := reader.sample(item, 32):
            liking *= 1 - fmean(it.kind == DONE and it.weight <= 0 for it in sample)
        month, ever = (
            sum(count(reader, kind, item, it) for kind in KINDS) for it in ("month", "all")
        )
        scores[item] = (month + 200 * ever / max(len(site.events), 1)) * liking**3
    return scores


def liked_by(site, weights, read=slice(None)):
    scores, total = Counter(), sum(weights.values())
    for other, weight in weights.items():
        for event in site.history[RATED, other][read]:
            appeal = site.appeal(site.users[RATED, event.item])
            scores[event.item] += appeal * max(event.weight, 0) / 4 * weight / total
    return {item: score for item, score in scores.items() if score > TIE}


def liked_by_near_circle(site, user):
    """Best first."""
    near = site.trust.near(user)
    weights = {other: near[other] for other in most_trusted(near, near, 128)}
    scores = liked_by(site, weights, slice(-100, None))
    return dict(sorted(scores.items(), key=lambda pair: (-round(pair[1], 9), lot(pair[0]))))
