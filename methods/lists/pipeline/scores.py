"""What the sources add up for each item that was met: a table of sums, open to new columns."""

from typing import NamedTuple

import numpy as np

from ....state.compile.jit import inlined
from ....state.compile.lanes import LANES, Lanes, lanes_at, put_lanes
from ....state.compile.struct import Floats, Singles, Struct
from ..fetch.local_ids import MOST_ITEMS

_ONE_IN_EACH_LANE = np.identity(LANES, np.float32).ravel()


class Score(NamedTuple):
    """A column of sums. It is also a feature of this name: see `feature_table.Feature`."""

    name: str
    search_weight: float
    """What the item with the highest sum gets for it in the search score."""
    is_support: bool = False
    """A sum above 0 is reason enough to offer the item."""
    is_share: bool = True
    """The feature is the sum as a share of the highest, and not the sum itself."""
    low: float = 0
    high: float = 4
    spread: float = 30


SCORES: list[Score | None] = []
"""By column. A block of `LANES` columns is added to in one step; None pads a block."""


def scores(*columns: Score) -> range:
    """Put these in the table, all in one block. Returns their columns."""
    if len(columns) > LANES:
        raise ValueError(f"one call can add at most {LANES} scores")
    if len(SCORES) % LANES + len(columns) > LANES:
        SCORES.extend([None] * (-len(SCORES) % LANES))
    SCORES.extend(columns)
    return range(len(SCORES) - len(columns), len(SCORES))


class Scores(Struct):
    blocks: int
    sums: Singles
    """At `(block * MOST_ITEMS + local id) * LANES + lane`."""
    bonus: Floats
    """By local id: what a source adds to the search score beside the sums."""
    used: int
    """No local id from this one on has a sum or a bonus."""

    search_weight: Singles
    is_support: Singles
    highest: Singles
    """By column: the highest sum among the items that may be offered."""

    def __init__(self) -> None:
        self.blocks = -(-len(SCORES) // LANES)
        self.allocate(self.blocks * MOST_ITEMS * LANES, "sums")
        self.allocate(MOST_ITEMS, "bonus")
        self.allocate(self.blocks * LANES, "search_weight", "is_support", "highest")
        for column, score in enumerate(SCORES):
            if score:
                self.search_weight[column] = score.search_weight
                self.is_support[column] = score.is_support


@inlined
def clear_scores(table: Scores) -> None:
    for block in range(table.blocks):
        sums_of_block(table, block * LANES)[: table.used * LANES] = 0
    table.bonus[: table.used] = 0


@inlined
def sums_of_block(table: Scores, column: int) -> Singles:
    """The block that has this column, with `LANES` sums for each local id."""
    start = column // LANES * MOST_ITEMS * LANES
    return table.sums[start : start + MOST_ITEMS * LANES]


@inlined
def only(column: int) -> Lanes:
    """Gains for this column's block: 1 for it, and 0 for the others."""
    return lanes_at(_ONE_IN_EACH_LANE, column % LANES * LANES)


@inlined
def add_gains(block: Singles, item: int, gains: Lanes) -> None:
    start = int(item) * LANES
    put_lanes(block, start, lanes_at(block, start) + gains)


@inlined
def sum_at(table: Scores, column: int, item: int) -> float:
    return float(sums_of_block(table, column)[item * LANES + column % LANES])
