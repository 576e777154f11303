"""How many events, users and items there are."""

import numpy as np

from .adjacency import Adjacency
from .data import Data
from .storage.overview import Totals
from .workspace import Workspace

_QUICKLY_COUNTED_IDS = 1 << 19


def totals_of(held: Data | Workspace) -> Totals:
    """O(1), but with both ratings and interactions it passes over all ids."""
    ratings, interactions = held.ratings, held.interactions
    newest = max(ratings.log.newest, interactions.log.newest)
    return Totals(
        ratings.count,
        _in_either(ratings.by_user, interactions.by_user),
        _in_either(ratings.by_item, interactions.by_item),
        held.trust.count,
        interactions.count,
        newest if newest > -np.inf else None,
    )


def is_quick_to_count(data: Data) -> bool:
    """Quick enough to be done for every commit, while writes wait."""
    has_both = data.ratings.count and data.interactions.count
    return not has_both or sum(data.room) <= _QUICKLY_COUNTED_IDS


def _in_either(first: Adjacency, second: Adjacency) -> int:
    if not (first.owners and second.owners):
        return first.owners + second.owners
    return int(np.count_nonzero(first.size | second.size))
