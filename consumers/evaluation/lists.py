"""The top-N protocol: do a user's lists hold what they went on to like?"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from .contenders import Arena
from .dataset import Dataset, counts_of
from .metrics import ndcg, recall
from .splits import Split, last_fifth


class ListScores(Struct):
    method: str
    ndcg: float
    recall: float
    catalogue_coverage: float
    """The share of the items in training that are in somebody's list."""


class TopN(Struct):
    n: int
    relevant_from: float
    users: int
    """Those with a relevant test rating. Without any there are no scores."""
    scores: list[ListScores]


def top_n(arena: Arena, methods: Sequence[str], n: int, least: float | None = None) -> TopN:
    least = _top_quarter(arena.data) if least is None else least
    split = last_fifth(arena.data.ratings)
    relevant = relevant_items(split, least) if split else {}
    if not (split and relevant):
        return TopN(n, least, 0, [])
    last_time = np.full(len(split.train.users.names), np.nan)
    np.fmax.at(last_time, split.train.users.codes, split.train.timestamps)
    catalogue = np.count_nonzero(counts_of(split.train.items))
    scores = []
    for name, contender in arena.trained(methods, split.train):
        gains, found, shown = 0.0, 0.0, set[str]()
        with arena.progress(f"Top {n}: {name}", len(relevant)) as advance:
            for user, liked in relevant.items():
                listed = contender.top(user, n, float(last_time[user]))
                gains += ndcg(listed, liked, n)
                found += recall(listed, liked)
                shown.update(listed)
                advance(1)
        means = gains / len(relevant), found / len(relevant)
        scores.append(ListScores(name, *means, len(shown) / int(catalogue)))
    return TopN(n, least, len(relevant), scores)


def relevant_items(split: Split, least: float) -> dict[int, set[str]]:
    """By user code, the test items rated `least` or more."""
    liked, relevant = split.test[split.test.ratings >= least], defaultdict(set)
    for user, item in zip(liked.users.codes.tolist(), liked.items, strict=True):
        relevant[user].add(item)
    return dict(relevant)


def _top_quarter(data: Dataset) -> float:
    """The lowest rating given in the scale's top quarter: 4, of whole or half stars up to 5."""
    low, high = data.scale
    ratings = data.ratings.ratings
    return float(ratings[ratings >= low + 0.75 * (high - low)].min(initial=high))
