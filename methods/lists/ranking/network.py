"""The network that turns each candidate's features into its score."""

import numpy as np

from ....state.compile.jit import inlined, inner
from ....state.compile.lanes import LANES, lane_sum, lanes_at, larger, put_lanes
from ....state.compile.struct import Floats, Singles, Struct, lengthened
from .constants import FIRST_UNITS, SECOND_UNITS, Constants
from .features import FEATURES, HIGHS, LOWS

ROWS_AT_ONCE = 4
"""They share each read of a weight. The arrays must have room for as many more rows."""
_SECOND_WIDTH = -(-SECOND_UNITS // LANES) * LANES


class Network(Struct):
    """`Constants` as flat arrays, with the second layer filled up to whole lanes by idle units."""

    first: Singles
    first_bias: Singles
    second: Singles
    second_bias: Singles
    last: Singles
    direct: Singles

    first_output: Singles
    second_output: Singles

    def __init__(self, constants: Constants, most_rows: int) -> None:
        self.constants = constants
        for name, weights in constants._asdict().items():
            idle_units = np.zeros((*weights.shape[:-1], -weights.shape[-1] % LANES))
            flat = np.concatenate([weights, idle_units], axis=-1, dtype=np.float32).ravel()
            setattr(self, name, lengthened(flat, len(flat)))
        self.allocate((most_rows + ROWS_AT_ONCE) * FIRST_UNITS, "first_output")
        self.allocate((most_rows + ROWS_AT_ONCE) * _SECOND_WIDTH, "second_output")


@inner
def score_rows(network: Network, features: Singles, scores: Floats) -> None:
    """Fill `scores`. Clips the features to their ranges in place."""
    rows, first, second = len(scores), network.first_output, network.second_output
    for row in range(rows):
        own = features[row * FEATURES :]
        for feature in range(FEATURES):
            own[feature] = min(max(own[feature], LOWS[feature]), HIGHS[feature])
    _layer(features, rows, FEATURES, network.first, network.first_bias, first)
    _layer(first, rows, FIRST_UNITS, network.second, network.second_bias, second)
    for row in range(rows):
        scores[row] = _product(features, row, network.direct) + _product(second, row, network.last)


@inner
def _layer(
    inputs: Singles, rows: int, size: int, weights: Singles, bias: Singles, outputs: Singles
) -> None:
    """relu(inputs @ weights + bias), for rows of `size` inputs."""
    units = len(bias)
    for row in range(0, rows, ROWS_AT_ONCE):
        for unit in range(0, units, LANES):
            a = b = c = d = lanes_at(bias, unit)
            for k in range(size):
                lanes, at = lanes_at(weights, k * units + unit), row * size + k
                a = a + lanes * inputs[np.uint64(at)]
                b = b + lanes * inputs[np.uint64(at + size)]
                c = c + lanes * inputs[np.uint64(at + 2 * size)]
                d = d + lanes * inputs[np.uint64(at + 3 * size)]
            for nth, sums in enumerate((a, b, c, d)):
                put_lanes(outputs, (row + nth) * units + unit, larger(sums, 0))


@inlined
def _product(rows: Singles, row: int, weights: Singles) -> float:
    start = row * len(weights)
    total = lanes_at(rows, start) * lanes_at(weights, 0)
    for k in range(LANES, len(weights), LANES):
        total += lanes_at(rows, start + k) * lanes_at(weights, k)
    return float(lane_sum(total))
