"""Ways to part events into training and test. No event or rated pair is ever on both sides."""

from dataclasses import dataclass

import numpy as np

from ...stream.replay import in_time_order
from ...stream.table import InteractionTable, RatingTable
from .dataset import (
    Dataset,
    Mask,
    count_before,
    counts_of,
    joined,
    joined_interactions,
    latest,
    pair_codes,
    untimed,
)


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


def given_interactions(training: Dataset, test: InteractionTable) -> tuple[InteractionTable, Mask]:
    """Both as one table, and which rows are the test. What is in both is tested, and not learned.

    Where either has no times, a user and an item are all that tell an interaction.
    """
    both = joined_interactions(training.interactions, test)
    is_test = np.arange(len(both)) >= len(training.interactions)
    pairs = pair_codes(both)
    is_timed = training.interaction_order == "time" and not np.isnan(test.timestamps).any()
    keys = np.column_stack([pairs, both.timestamps]) if is_timed else pairs
    _, events = np.unique(keys, axis=0, return_inverse=True)
    kept = is_test | ~np.isin(events, events[is_test])
    return both[kept], is_test[kept]
