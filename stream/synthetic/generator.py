"""A seeded stream of made-up film ratings with the shape of MovieLens.

A few users and films account for most ratings, users rate in bursts, and a rating follows from the
film's quality, the user's generosity and mood, and how the film suits the user's taste.
"""

from datetime import UTC, datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..source import Source
from ..table import Floats, IdColumn, RatingTable
from ..values import DAY, Scale
from .films import GENRES, films

SCALE = Scale(1.0, 5.0)
START = datetime(2015, 1, 1, tzinfo=UTC).timestamp()
SPAN = 3650 * DAY
# Users of one circle like the same genres, and so choose their films alike.
CIRCLES = 24
HIDDEN_TRAITS = 4
BURST_LENGTH = 30
SECONDS_BETWEEN_RATINGS = 20

Integers = NDArray[np.integer[Any]]


def generate(
    ratings: int, users: int | None = None, items: int | None = None, seed: int = 0
) -> Source:
    """Exactly `ratings` ratings from 1 to 5, in time order, with no pair repeated.

    `users` and `items` default to MovieLens's proportions. Every user has a rating if there are
    enough to go round; an obscure item may have none.
    """
    users = max(round(ratings / 156), round(3 * max(ratings, 1) ** 0.5)) if users is None else users
    items = round(3 * max(ratings, 1) ** 0.58) if items is None else items
    if min(ratings, users, items) < 1 or ratings > users * items:
        raise ValueError(f"{users:,} users and {items:,} items cannot make {ratings:,} ratings")
    rng = np.random.default_rng(seed)
    genres = _genres(items, rng)
    membership = np.eye(len(GENRES))[genres].mean(axis=1)
    popularity = _popularity(items, rng)
    # Popular films tend to be the better ones.
    quality = rng.normal(0, 0.4, items) + 0.08 * np.log(popularity / popularity.max()).clip(-6)
    traits = np.hstack([membership, rng.normal(0, 0.45, (items, HIDDEN_TRAITS))]).astype(np.float32)
    activity = _activity(ratings, users, items, rng)

    columns = []
    for members in np.array_split(rng.permutation(users), CIRCLES):
        liking = rng.normal(0, 1, len(GENRES))
        counts = activity[members]
        raters = np.repeat(np.arange(len(members)), counts)
        chosen = _choose(counts, popularity * np.exp(0.9 * membership @ liking), rng)
        times, mood = _bursts(raters, rng)
        tastes = rng.normal(0, 0.4, (len(members), traits.shape[1])).astype(np.float32)
        tastes[:, : len(GENRES)] += 0.4 * liking
        score = 3.6 + quality[chosen] + rng.normal(0, 0.4, len(members))[raters] + mood
        score += np.einsum("ij,ij->i", tastes[raters], traits[chosen])
        stars = np.rint(score + rng.normal(0, 0.6, len(score))).clip(*SCALE).astype(np.int8)
        columns.append((members[raters].astype(np.int32), chosen.astype(np.int32), stars, times))
    user_codes, item_codes, stars, times = map(np.concatenate, zip(*columns, strict=True))
    del columns

    order = np.argsort(times, kind="stable")
    table = RatingTable(
        IdColumn(user_codes[order], [str(number + 1) for number in range(users)]),
        IdColumn(item_codes[order], [str(number + 1) for number in range(items)]),
        stars[order].astype(np.float64),
        np.add(START, times[order], dtype=np.float64),
    )
    catalogue = films(genres, rng.integers(1960, 2015, items), rng)
    return Source("generated films", table, SCALE, [(0, film) for film in catalogue])


def _genres(items: int, rng: np.random.Generator) -> NDArray[np.intp]:
    """Two genre numbers an item; about half the items have the same one twice."""
    genres = rng.integers(len(GENRES), size=(items, 2))
    single = rng.random(items) < 0.5
    genres[single, 1] = genres[single, 0]
    return genres


def _popularity(items: int, rng: np.random.Generator) -> Floats:
    """A head of hits, then a tail that falls faster in a large catalogue than in a small one."""
    rank = rng.permutation(items)
    weights: Floats = (1 + rank / 30) ** -0.75 * (1 + rank / (14 * items**0.5)) ** -2.6
    return weights


def _activity(ratings: int, users: int, items: int, rng: np.random.Generator) -> Integers:
    """Log-normal counts per user that add up to `ratings`, none above the number of items."""
    mean = ratings // users
    counts = np.full(users, min(mean, max(1, mean // 8)))
    weights = rng.lognormal(0, 1.3, users)
    limit = min(items, max(items // 2, 2 * (mean + 1)))
    while missing := ratings - counts.sum():
        weights[counts == limit] = 0
        counts = np.minimum(counts + rng.multinomial(missing, weights / weights.sum()), limit)
    return counts


def _choose(counts: Integers, weights: Floats, rng: np.random.Generator) -> Integers:
    """`counts[k]` distinct items for each user k, drawn by weight; grouped by user, shuffled."""
    items = len(weights)
    shares = weights / weights.sum()
    pairs = np.empty(0, np.int64)
    missing = counts
    # Draw with replacement and drop the repeats, until only the keenest users are still short.
    for _ in range(8):
        drawn = rng.permutation(np.repeat(np.arange(items), rng.multinomial(missing.sum(), shares)))
        pairs = np.sort(
            np.append(pairs, np.repeat(np.arange(len(counts)), missing) * items + drawn)
        )
        pairs = pairs[np.diff(pairs, prepend=-1) > 0]
        missing = counts - np.bincount(pairs // items, minlength=len(counts))
    chosen = np.empty(len(pairs) + missing.sum(), np.int64)
    ends, have = counts.cumsum(), counts - missing
    chosen[np.arange(len(pairs)) + np.repeat(missing.cumsum() - missing, have)] = pairs % items
    waits = rng.exponential(size=2 * items)
    for user in np.flatnonzero(missing):
        # A race of exponential waits is a weighted draw without replacement.
        race = waits[rng.integers(items) :][:items] / shares
        start, end = ends[user] - counts[user], ends[user]
        race[chosen[start : start + have[user]]] = np.inf
        chosen[start + have[user] : end] = race.argpartition(missing[user] - 1)[: missing[user]]
    return chosen[np.argsort(np.repeat(np.arange(len(counts)), counts) + rng.random(len(chosen)))]


def _bursts(raters: Integers, rng: np.random.Generator) -> tuple[NDArray[np.int32], Floats]:
    """Each rating's second, counted from the start, and its user's mood during that burst."""
    new_user = np.diff(raters, prepend=-1) > 0
    new_burst = new_user | (rng.random(len(raters)) < 1 / BURST_LENGTH)
    burst, firsts = new_burst.cumsum() - 1, np.flatnonzero(new_burst)
    joined = rng.uniform(0, SPAN, new_user.sum())[new_user.cumsum()[firsts] - 1]
    # Users come back soon more often than late.
    starts = joined + (SPAN - joined) * rng.random(len(firsts)) ** 5 * ~new_user[firsts]
    elapsed = rng.exponential(SECONDS_BETWEEN_RATINGS, len(raters)).cumsum()
    seconds = (starts - elapsed[firsts])[burst] + elapsed
    return seconds.astype(np.int32), rng.normal(0, 0.2, len(firsts))[burst]
