"""Ways to part ratings into training and test. No user and item pair is ever on both sides."""

from dataclasses import dataclass

import numpy as np

from ...stream.replay import in_time_order
from ...stream.table import RatingTable
from .dataset import Dataset, count_before, counts_of, joined, latest, pair_codes, untimed


@dataclass(frozen=True)
class Split:
    """Both tables use the same codes for ids, and the training ratings are in stream order."""

    name: str
    train: RatingTable
    test: RatingTable

    def __post_init__(self) -> None:
        if not (len(self.train) and len(self.test)):
            side = "train on" if len(self.test) else "test"
            raise ValueError(f"the split ({self.name}) leaves no ratings to {side}")


def random_split(ratings: RatingTable, test_share: float, seed: int) -> Split:
    ratings = latest(ratings)
    size = max(round(test_share * len(ratings)), 1)
    # A stream of its own: the same seed may have shuffled these rows.
    held_out = np.random.default_rng([seed, 1]).permutation(len(ratings)) < size
    return Split(f"seed {seed}", ratings[~held_out], ratings[held_out])


def last_fifth(ratings: RatingTable) -> Split | None:
    """Tests on the last floor(n / 5) of each user's n ratings. None if nobody has five."""
    ratings = latest(ratings)
    sizes = counts_of(ratings.users)[ratings.users.codes]
    held_out = count_before(ratings.users.codes) >= sizes - sizes // 5
    return Split("last fifth", ratings[~held_out], ratings[held_out]) if held_out.any() else None


def given_split(name: str, training: Dataset, test: RatingTable) -> Split:
    """A pair that is in both is tested, and not trained on."""
    test = latest(in_time_order(test))
    both = joined(training.ratings, test if training.order == "time" else untimed(test))
    train, test = latest(both[: len(training.ratings)]), both[len(training.ratings) :]
    return Split(name, train[~np.isin(pair_codes(train), pair_codes(test))], test)
