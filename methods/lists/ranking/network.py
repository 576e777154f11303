"""The network that turns a candidate's features into its score."""

import numpy as np

from ....state.compile.jit import summing
from ....state.compile.struct import Struct
from .constants import FIRST_UNITS, SECOND_UNITS, Constants, Singles
from .features import FEATURES, HIGHS, LOWS


class Network(Struct):
    """`Constants`, with each unit's weights side by side."""

    first: Singles
    first_bias: Singles
    second: Singles
    second_bias: Singles
    last: Singles
    direct: Singles

    first_output: Singles

    def __init__(self, constants: Constants) -> None:
        self.constants = constants
        for name, weights in constants._asdict().items():
            setattr(self, name, weights.T.flatten())
        self.allocate(FIRST_UNITS, "first_output")


@summing
def score_of(network: Network, features: Singles) -> float:
    """Clips the features to their ranges in place."""
    first, second, hidden = network.first, network.second, network.first_output
    direct, score = network.direct, np.float32(0)
    for feature in range(FEATURES):
        features[feature] = min(max(features[feature], LOWS[feature]), HIGHS[feature])
    for feature in range(FEATURES):
        score += features[feature] * direct[feature]
    for unit in range(FIRST_UNITS):
        total = network.first_bias[unit]
        for feature in range(FEATURES):
            total += features[feature] * first[unit * FEATURES + feature]
        hidden[unit] = max(total, np.float32(0))
    for unit in range(SECOND_UNITS):
        total = network.second_bias[unit]
        for source in range(FIRST_UNITS):
            total += hidden[source] * second[unit * FIRST_UNITS + source]
        score += max(total, np.float32(0)) * network.last[unit]
    return float(score)
