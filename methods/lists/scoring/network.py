"""The network in compiled code. It scores `LANES` candidates at once."""

import numpy as np

from ....state.compile.jit import inlined, inner
from ....state.compile.lanes import LANES, Lanes, lanes_at, larger, put_lanes
from ....state.compile.struct import Floats, Singles, Struct
from ..pipeline.feature_table import FeatureTable
from .weights import MOST_UNITS, Weights, priors

_UNITS_AT_ONCE = 8
"""They share each read of an input. Idle units fill a layer up to a multiple of this."""


class Network(Struct):
    """`Weights` as flat arrays."""

    first: Singles
    first_bias: Singles
    second: Singles
    second_bias: Singles
    last: Singles
    direct: Singles

    first_output: Singles
    second_output: Singles
    """At `unit * LANES`."""
    total: Singles

    def __init__(self) -> None:
        self.weights: Weights | None = None
        self.allocate(MOST_UNITS * LANES, "first_output", "second_output")
        self.allocate(LANES, "total")

    def use(self, weights: Weights) -> None:
        if weights is self.weights:
            return
        first, second = (-len(bias) % _UNITS_AT_ONCE for bias in (weights.first_bias, weights.last))
        self.first = np.pad(weights.first, [(0, 0), (0, first)]).ravel()
        self.second = np.pad(weights.second, [(0, first), (0, second)]).ravel()
        self.first_bias = np.pad(weights.first_bias, (0, first))
        self.second_bias = np.pad(weights.second_bias, (0, second))
        self.last, self.direct = np.pad(weights.last, (0, second)), weights.direct + priors()
        self.weights = weights


@inner
def score_rows(network: Network, table: FeatureTable, scores: Floats) -> None:
    first, second, total = network.first_output, network.second_output, network.total
    for row in range(0, table.rows, LANES):
        inputs = table.values[row:]
        _layer(inputs, table.stride, network.first, network.first_bias, first)
        _layer(first, LANES, network.second, network.second_bias, second)
        direct = _product(inputs, table.stride, network.direct)
        put_lanes(total, 0, direct + _product(second, LANES, network.last))
        for lane in range(min(LANES, table.rows - row)):
            scores[row + lane] = total[lane]


@inner
def _layer(inputs: Singles, stride: int, weights: Singles, bias: Singles, outputs: Singles) -> None:
    """relu(inputs @ weights + bias), where the k-th input has its lanes at `k * stride`."""
    units, zero = len(bias), lanes_at(inputs, 0) * 0
    for unit in range(0, units, _UNITS_AT_ONCE):
        a = b = c = d = e = f = g = h = zero
        for k in range(len(weights) // units):
            lanes, at = lanes_at(inputs, k * stride), np.uint32(k * units + unit)
            a, b = a + lanes * weights[at], b + lanes * weights[at + 1]
            c, d = c + lanes * weights[at + 2], d + lanes * weights[at + 3]
            e, f = e + lanes * weights[at + 4], f + lanes * weights[at + 5]
            g, h = g + lanes * weights[at + 6], h + lanes * weights[at + 7]
        for nth, sums in enumerate((a, b, c, d, e, f, g, h)):
            put_lanes(outputs, (unit + nth) * LANES, larger(sums + bias[unit + nth], 0))


@inlined
def _product(inputs: Singles, stride: int, weights: Singles) -> Lanes:
    total: Lanes = lanes_at(inputs, 0) * weights[0]
    for k in range(1, len(weights)):
        total += lanes_at(inputs, k * stride) * weights[k]
    return total
