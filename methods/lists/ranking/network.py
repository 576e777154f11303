"""The network that turns a candidate's features into its score."""

import numpy as np

from ....state.compile.jit import inlined, summing
from ....state.compile.struct import Struct
from ..histories import Singles
from .constants import FIRST_UNITS, SECOND_UNITS, Constants
from .features import FEATURES, HIGHS, LOWS

_AT_ONCE = 4
"""Inputs are added so many at a time, which divides the stores by as much."""


class Network(Struct):
    """`Constants` as flat arrays."""

    first: Singles
    first_bias: Singles
    second: Singles
    second_bias: Singles
    last: Singles
    direct: Singles

    first_output: Singles
    second_output: Singles

    def __init__(self, constants: Constants) -> None:
        self.constants = constants
        for name, weights in constants._asdict().items():
            setattr(self, name, weights.flatten())
        self.allocate(FIRST_UNITS, "first_output")
        self.allocate(SECOND_UNITS, "second_output")


@summing
def score_of(network: Network, features: Singles) -> float:
    """Clips the features to their ranges in place."""
    first, second, score = network.first_output, network.second_output, np.float32(0)
    direct, last = network.direct, network.last
    for feature in range(FEATURES):
        features[feature] = min(max(features[feature], LOWS[feature]), HIGHS[feature])
    _layer(features, FEATURES, network.first, network.first_bias, first, FIRST_UNITS)
    _layer(first, FIRST_UNITS, network.second, network.second_bias, second, SECOND_UNITS)
    for feature in range(FEATURES):
        score += features[feature] * direct[feature]
    for unit in range(SECOND_UNITS):
        score += second[unit] * last[unit]
    return float(score)


@inlined
def _layer(
    inputs: Singles, size: int, weights: Singles, bias: Singles, outputs: Singles, units: int
) -> None:
    """relu(inputs @ weights + bias). Inlined, its loops are laid out for the constant sizes."""
    for unit in range(units):
        outputs[unit] = bias[unit]
    for group in range(size // _AT_ONCE):
        k, row = group * _AT_ONCE, np.uint32(group * _AT_ONCE * units)
        a, b, c, d = inputs[k], inputs[k + 1], inputs[k + 2], inputs[k + 3]
        for unit in range(units):
            at = row + unit
            pair = a * weights[at] + b * weights[at + units]
            outputs[unit] += pair + (c * weights[at + 2 * units] + d * weights[at + 3 * units])
    for k in range(size - size % _AT_ONCE, size):
        for unit in range(units):
            outputs[unit] += inputs[k] * weights[k * units + unit]
    for unit in range(units):
        outputs[unit] = max(outputs[unit], np.float32(0))
