"""The table of features, which the files of `features/` fill. Weights are stored by its names."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....state.compile.jit import inlined, inner
from ....state.compile.lanes import LANES
from ....state.compile.struct import Singles, Struct
from ..fetch.sample import MOST_CANDIDATES
from .logarithm import quick_log


class Feature(NamedTuple):
    name: str
    low: float
    high: float
    """A value outside this range counts as the nearer end."""
    spread: float = 0
    """If set, a value x is first turned into log(1 + spread |x|), with its sign."""
    prior: float = 0
    """A weight that it has beside the fitted ones."""
    is_fitted: bool = True
    """False for common sense that logs do not teach, which then counts by its prior alone."""


FEATURES: list[Feature] = []


def feature(
    name: str, low: float, high: float, spread: float = 0, prior: float = 0, is_fitted: bool = True
) -> int:
    """Put a `Feature` in the table. Returns its column."""
    if any(known.name == name for known in FEATURES):
        raise ValueError(f"there are two features called {name!r}")
    FEATURES.append(Feature(name, low, high, spread, prior, is_fitted))
    return len(FEATURES) - 1


class FeatureTable(Struct):
    """One query's values, feature by feature, with a row for each candidate."""

    rows: int
    stride: int
    """The rows, rounded up to whole lanes."""
    values: Singles
    low: Singles
    high: Singles
    spread: Singles

    def __init__(self) -> None:
        self.allocate(len(FEATURES) * (MOST_CANDIDATES + LANES), "values")
        for name in "low", "high", "spread":
            setattr(self, name, np.array([getattr(one, name) for one in FEATURES], np.float32))

    def by_row(self) -> NDArray[np.float32]:
        values = self.values[: len(self.low) * self.stride].reshape(len(self.low), self.stride)
        return values[:, : self.rows].T


@inner
def start_table(table: FeatureTable, rows: int) -> None:
    """Every value is 0 until a feature sets it."""
    table.rows, table.stride = rows, (rows + LANES - 1) // LANES * LANES
    table.values[: len(table.low) * table.stride] = 0


@inlined
def values_of_feature(table: FeatureTable, column: int) -> Singles:
    return table.values[column * table.stride : column * table.stride + table.rows]


@inner
def finish_table(table: FeatureTable) -> None:
    """Spread and clip the values."""
    for column in range(len(table.low)):
        values = table.values[column * table.stride : (column + 1) * table.stride]
        low, high, spread = table.low[column], table.high[column], table.spread[column]
        if spread:
            for row in range(len(values)):
                logarithm = quick_log(np.float32(1) + spread * abs(values[row]))
                values[row] = math.copysign(logarithm, values[row])
        for row in range(len(values)):
            values[row] = min(max(values[row], low), high)
