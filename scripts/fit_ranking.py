"""Choose the constants of the default ranking, and write them to methods/ranking.json.

    python scripts/fit_ranking.py DATA_FOLDER

It never reads MovieLens 100K. From the other data sets it first drops each user's last fifth, on
which lists are reported, and then holds out the fifths before that one. The search is a seeded
evolution strategy from `START`; it takes about five minutes.
"""

import json
import sys
from pathlib import Path

import numpy as np

from trustream import Recommender
from trustream.methods.ranking import Ranking
from trustream.methods.ranking_constants import FITTED
from trustream.methods.recommendations import personal_sources
from trustream.methods.selection import Filters, take
from trustream.stream.replay import in_time_order
from trustream.stream.sources import read_source
from trustream.stream.table import RatingTable
from trustream.stream.values import Scale

# By data set: how many fifths are held out in turn, and the weight of each.
DATA = {
    "ml-latest-small": (3, 1.0),
    "ciaodvd": (1, 1.0),
    "filmtrust": (1, 0.6),
    "ml-1m-untimed": (1, 1.0),
}
COLUMNS = {"ciaodvd": "user,item,-,-,rating,timestamp"}
START = {
    "half_rank": 3,
    "rarity": 0.25,
    "era": 1,
    "era_seconds": 1e7,
    "activity": 60,
    "old_target": 0.15,
    "dislike_target": 0.03,
    "rated_importance": 3,
    "ridge": 1,
    "ridge_share": 0.35,
    "sequel": 6,
    "sequel_seconds": 300,
    "prequel": 0.25,
    "popularity": 0.3,
    "quality": 0.5,
}
MOST_USERS, MOST_QUERIES = 2_000, 600
GENERATIONS, MIRRORED_PAIRS, STEP = 16, 7, 0.3
# nDCG at this depth moves with the ranking more smoothly than at ten, so both count.
DEPTH = 40
DISCOUNT = 1 / np.log2(np.arange(DEPTH) + 2)


def without_last_fifth(table: RatingTable) -> tuple[RatingTable, RatingTable]:
    users = table.users.codes
    order, counts = np.argsort(users, kind="stable"), np.bincount(users)
    from_end = np.empty(len(users), np.int64)
    from_end[order] = np.cumsum(counts)[users[order]] - np.arange(len(users))
    is_last = from_end <= counts[users] // 5
    return table[~is_last], table[is_last]


class Trial:
    """A model of the earlier ratings, and the items that its users went on to like."""

    def __init__(self, earlier: RatingTable, later: RatingTable, scale: Scale) -> None:
        model = Recommender(scale=scale, cache_mb=0)
        model.ingest([earlier])
        self.state = model.state
        self.state.settle()
        liked: dict[str, set[str]] = {}
        for rating in later[later.ratings >= scale.low + 0.75 * (scale.high - scale.low)]:
            liked.setdefault(rating.user, set()).add(rating.item)
        users = np.random.default_rng(0).permutation(sorted(liked))[:MOST_QUERIES].tolist()
        self.queries = [(user, model.history(user)[0].timestamp, liked[user]) for user in users]

    def ndcg(self, constants: dict[str, float]) -> tuple[float, float]:
        """At ten and at `DEPTH`."""
        state, by_user, totals = self.state, self.state.ratings.by_left, np.zeros(2)
        for name, value in constants.items():
            setattr(state.derived(Ranking).near.constants, name, value)
        everything, names = Filters(None, None, None).allowed(state), state.items.names
        for name, time, liked in self.queries:
            user, allowed = state.users.find(name), everything.copy()
            allowed[by_user.other[by_user.span(user)]] = 0
            picks = take(state, personal_sources(state, user, time), allowed, DEPTH)
            gains = DISCOUNT * [names[item] in liked for _, best in picks for _, item in best]
            totals += [gains[:n].sum() / DISCOUNT[:n][: len(liked)].sum() for n in (10, DEPTH)]
        return tuple(totals / len(self.queries))


def trials(folder: Path) -> list[tuple[Trial, float]]:
    made = []
    for name, (fifths, weight) in DATA.items():
        source = read_source(folder / name, columns=COLUMNS.get(name))
        table = source.ratings
        if name == "ml-1m-untimed":
            table = table[table.users.codes < MOST_USERS]
        if np.isnan(table.timestamps).all():
            table = table[np.random.default_rng(0).permutation(len(table))]
        table = without_last_fifth(in_time_order(table))[0]
        for _ in range(fifths):
            table, later = without_last_fifth(table)
            made.append((Trial(table, later, source.scale), weight))
    return made


def main(folder: Path) -> None:
    weighted, rng = trials(folder), np.random.default_rng(0)

    def constants_at(point: np.ndarray) -> dict[str, float]:
        values = np.exp(point) * list(START.values())
        return {name: float(f"{value:.3g}") for name, value in zip(START, values, strict=True)}

    def merit(point: np.ndarray) -> float:
        return sum(weight * sum(trial.ndcg(constants_at(point))) for trial, weight in weighted)

    shares = np.log(MIRRORED_PAIRS + 0.5) - np.log(np.arange(1, MIRRORED_PAIRS + 1))
    path = [np.zeros(len(START))]
    for generation in range(GENERATIONS):
        steps = STEP * rng.standard_normal((MIRRORED_PAIRS, len(START)))
        points = sorted(path[-1] + np.vstack([steps, -steps]), key=merit, reverse=True)
        path.append(np.average(points[:MIRRORED_PAIRS], axis=0, weights=shares))
        scores = (f"{trial.ndcg(constants_at(path[-1]))[0]:.4f}" for trial, _ in weighted)
        print(f"generation {generation + 1}: nDCG@10", *scores, flush=True)
    # The merit is noisy, so the last steps wander around the best point.
    chosen = constants_at(np.mean(path[-GENERATIONS // 3 :], axis=0))
    FITTED.write_text(json.dumps(chosen, indent=2) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
