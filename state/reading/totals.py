"""How many events, users and items there are."""

import numpy as np

from ..data import Data
from ..storage.overview import Totals
from ..tables.adjacency import Adjacency
from .view import View
from .workspace import newest_time


def totals_of(held: Data | View) -> Totals:
    ratings, interactions = held.ratings, held.interactions
    newest = newest_time(held)
    return Totals(
        ratings.count,
        _in_either(ratings.by_user, interactions.by_user),
        _in_either(ratings.by_item, interactions.by_item),
        held.trust.count,
        interactions.count,
        newest if newest > -np.inf else None,
    )


def _in_either(first: Adjacency, second: Adjacency) -> int:
    return first.owners + second.owners - first.common - second.common
