"""Choose the constants of the default ranking, and write them to methods/lists/ranking.json.

    python scripts/fit_ranking.py DATA_FOLDER

It never reads MovieLens 100K. From the other data sets it first drops each user's last fifth, on
which lists are reported, and then holds out the fifths before that one. The search is a seeded
evolution strategy from `START`, the rounded result of earlier searches on the same data.
It takes about five minutes.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from trustream import Recommender
from trustream.consumers.evaluation.dataset import Dataset
from trustream.consumers.evaluation.lists import relevant_items
from trustream.consumers.evaluation.metrics import ndcg
from trustream.consumers.evaluation.splits import Split, last_fifth
from trustream.methods.lists.ranking import Ranking
from trustream.methods.lists.ranking_constants import FITTED
from trustream.methods.lists.recommendations import personal_sources
from trustream.methods.lists.selection import Filters, take
from trustream.stream.sources import read_source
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
    "half_rank": 6,
    "rarity": 0.2,
    "era": 2,
    "era_seconds": 5e6,
    "activity": 25,
    "old_target": 0.3,
    "dislike_target": 0.05,
    "rated_importance": 3.5,
    "ridge": 0.3,
    "ridge_share": 0.45,
    "sequel": 6,
    "sequel_seconds": 100,
    "pace": 0.5,
    "prequel": 0.1,
    "popularity": 0.1,
    "quality": 0.2,
}
MOST_RATINGS, MOST_QUERIES = 300_000, 1_000
GENERATIONS, MIRRORED_PAIRS, STEP = 14, 7, 0.3
# nDCG at a greater depth moves with the ranking more smoothly than at ten, so both count.
DEPTHS = (10, 40)


class Trial:
    """A model of the earlier ratings, and the items that its users went on to like."""

    def __init__(self, split: Split, scale: Scale) -> None:
        model = Recommender(scale=scale, cache_mb=0)
        model.ingest([split.train])
        self.state = model.state
        liked = relevant_items(split, scale.low + 0.75 * (scale.high - scale.low))
        self.queries = []
        for code in np.random.default_rng(0).permutation(sorted(liked))[:MOST_QUERIES]:
            name = split.train.users.names[code]
            time = model.history(name)[0].timestamp
            self.queries.append((self.state.users.find(name), time, liked[code]))

    def scores(self, constants: dict[str, float]) -> np.ndarray:
        """Mean nDCG at each depth, of `recommend`'s lists without their ratings and reasons."""
        state, found = self.state, []
        for name, value in constants.items():
            setattr(state.derived(Ranking).near.constants, name, value)
        for user, time, liked in self.queries:
            allowed = Filters(None, None, None).allowed(state, user)
            picks = take(state, personal_sources(state, user, time), allowed, max(DEPTHS))
            listed = [state.items.names[item] for _, (items, _) in picks for item in items]
            found.append([ndcg(listed, liked, depth) for depth in DEPTHS])
        return np.mean(found, axis=0)


def trials(folder: Path) -> Iterator[tuple[Trial, float]]:
    for name, (fifths, weight) in DATA.items():
        data = Dataset.of(read_source(folder / name, columns=COLUMNS.get(name)))
        split = last_fifth(data.sampled(MOST_RATINGS, seed=0).ratings)
        for _ in range(fifths):
            split = last_fifth(split.train)
            yield Trial(split, data.scale), weight


def main(folder: Path) -> None:
    weighted, rng = list(trials(folder)), np.random.default_rng(0)

    def constants_at(point: np.ndarray) -> dict[str, float]:
        values = np.exp(point) * list(START.values())
        return {name: float(f"{value:.3g}") for name, value in zip(START, values, strict=True)}

    def merit(point: np.ndarray) -> float:
        return sum(weight * sum(trial.scores(constants_at(point))) for trial, weight in weighted)

    shares = np.log(MIRRORED_PAIRS + 0.5) - np.log(np.arange(1, MIRRORED_PAIRS + 1))
    path = [np.zeros(len(START))]
    for generation in range(GENERATIONS):
        steps = STEP * rng.standard_normal((MIRRORED_PAIRS, len(START)))
        points = sorted(path[-1] + np.vstack([steps, -steps]), key=merit, reverse=True)
        path.append(np.average(points[:MIRRORED_PAIRS], axis=0, weights=shares))
        scores = (f"{trial.scores(constants_at(path[-1]))[0]:.4f}" for trial, _ in weighted)
        print(f"generation {generation + 1}: nDCG@10", *scores, flush=True)
    # The merit is noisy, so the last steps wander around the best point.
    chosen = constants_at(np.mean(path[-GENERATIONS // 3 :], axis=0))
    FITTED.write_text(json.dumps(chosen, indent=2) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
