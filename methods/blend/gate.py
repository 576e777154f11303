"""The gate: a small network with fixed constants, which turns signals into the terms' weights."""

import math
from functools import cache
from importlib.resources import files

import msgspec
import numpy as np

from ...state.compile.jit import inlined, summing
from ...state.compile.struct import Floats, Struct, lengthened
from .features import SIGNAL_COUNT, SIGNALS, TERM_COUNT, TERMS

CONSTANTS = "weights.json"
HIDDEN = 32
CENTRES = np.array([0.0 if term.is_signed else 1.0 for term in TERMS])
"""A term's weight lies within 1 of its centre."""


class Fitted(msgspec.Struct, forbid_unknown_fields=True):
    """The stored constants, by the features' names. Each list has one for each hidden unit."""

    signals: dict[str, list[float]]
    hidden_offsets: list[float]
    terms: dict[str, list[float]]
    term_offsets: dict[str, float]

    @classmethod
    def of(cls, first: Floats, second: Floats) -> "Fitted":
        """The inverse of `layers`."""
        names = [term.name for term in TERMS]
        return cls(
            dict(zip(SIGNALS, first[:-1].tolist(), strict=True)),
            first[-1].tolist(),
            dict(zip(names, second[:-1].T.tolist(), strict=True)),
            dict(zip(names, second[-1].tolist(), strict=True)),
        )

    def layers(self) -> tuple[Floats, Floats]:
        """Each has a row of weights for each input, and then a row of offsets."""
        first = [*(self.signals[name] for name in SIGNALS), self.hidden_offsets]
        second = [[*self.terms[term.name], self.term_offsets[term.name]] for term in TERMS]
        return np.array(first), np.array(second).T


@cache
def stored_layers() -> tuple[Floats, Floats]:
    return msgspec.json.decode((files(__package__) / CONSTANTS).read_bytes(), type=Fitted).layers()


class Gate(Struct):
    first_layer: Floats
    second_layer: Floats
    hidden: Floats
    weights: Floats
    """By term."""

    def __init__(self) -> None:
        # Copies, so that each starts on a line of the processor's cache.
        layers = (lengthened(layer.ravel(), layer.size) for layer in stored_layers())
        self.first_layer, self.second_layer = layers
        self.allocate(HIDDEN, "hidden")
        self.allocate(TERM_COUNT, "weights")


@inlined
def _apply_layer(layer: Floats, inputs: Floats, outputs: Floats, width: int, height: int) -> None:
    """Four inputs at a time, which divides the stores by as much."""
    for out in range(height):
        outputs[out] = layer[width * height + out]
    for k in range(0, width - 3, 4):
        a, b, c, d = inputs[k], inputs[k + 1], inputs[k + 2], inputs[k + 3]
        rows = layer[k * height :]
        for out in range(height):
            pair = a * rows[out] + b * rows[height + out]
            outputs[out] += pair + (c * rows[2 * height + out] + d * rows[3 * height + out])
    for k in range(width - width % 4, width):
        row, given = layer[k * height :], inputs[k]
        for out in range(height):
            outputs[out] += given * row[out]


@summing
def blend(gate: Gate, signals: Floats, terms: Floats) -> float:
    """Fill `weights`, and return the weighted sum of the terms."""
    hidden, weights, total = gate.hidden, gate.weights, 0.0
    _apply_layer(gate.first_layer, signals, hidden, SIGNAL_COUNT, HIDDEN)
    for k in range(HIDDEN):
        hidden[k] = max(hidden[k], 0.0)
    _apply_layer(gate.second_layer, hidden, weights, HIDDEN, TERM_COUNT)
    for k in range(TERM_COUNT):
        weights[k] = CENTRES[k] + weights[k] / math.sqrt(1 + weights[k] ** 2)
        total += weights[k] * terms[k]
    return total
