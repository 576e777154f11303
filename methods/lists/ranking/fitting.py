"""Fits the ranking's constants. `tune` and the script that makes the defaults both use it."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ....state.compile.struct import Floats, Singles
from .constants import FIRST_UNITS, SECOND_UNITS, Constants
from .features import FEATURES, Feature

DEPTH = 10
"""The fit aims at nDCG at this depth."""
_DISCOUNTS = 1 / np.log2(np.arange(DEPTH) + 2)
_BATCH = 32
_WARM_UP_STEPS = 50
_MOMENTUM, _SQUARES_MOMENTUM, _LEAST_GRADIENT = 0.9, 0.99, 1e-7
# Keeps a feature that hardly varies from being magnified.
_LEAST_SPREAD = 0.05
_PATH_STEPS = 32
_TAKES_NOISE = np.array([not it.label.startswith(("own", "others")) for it in Feature], np.float32)
_ABSENT = np.float32(-1e4)


class Examples(NamedTuple):
    """For each case, its candidates, padded to one length."""

    features: NDArray[np.float16]
    is_present: NDArray[np.bool_]
    is_wanted: NDArray[np.bool_]
    wanted: NDArray[np.int64]
    """How many items the case wants, among the candidates or not."""

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def rows(self, chosen: Any) -> Self:
        return type(self)(*(column[chosen] for column in self))

    def instructive(self) -> Self:
        """A case teaches nothing unless the search found an item that it wants."""
        return self.rows(self.is_wanted.any(axis=1))

    def ideal_gains(self) -> Floats:
        gains: Floats = _DISCOUNTS.cumsum()[np.minimum(self.wanted, DEPTH) - 1]
        return gains


class Schedule(NamedTuple):
    epochs: int
    rate: float
    decay: float
    """The pull toward the starting constants, or toward zero without any."""
    noise: float
    """Added to the standardised features, so that the network cannot tell data sets by them."""


FROM_SCRATCH = Schedule(epochs=5, rate=0.006, decay=0.15, noise=0.25)
FROM_DEFAULTS = Schedule(epochs=5, rate=0.003, decay=0.5, noise=0.0)


def layers(constants: Constants, features: Singles) -> tuple[Singles, Singles, Singles]:
    """The outputs of both layers and the score, for each row of features."""
    first = np.maximum(features @ constants.first + constants.first_bias, 0)
    second = np.maximum(first @ constants.second + constants.second_bias, 0)
    return first, second, second @ constants.last + features @ constants.direct


def contributions(constants: Constants, features: Singles, usual: Floats) -> Floats:
    """What each feature adds to each row's score over that of `usual` (integrated gradients)."""
    change, slopes = features - usual, np.zeros(features.shape)
    for share in (np.arange(_PATH_STEPS) + 0.5) / _PATH_STEPS:
        first, second, _ = layers(constants, (usual + share * change).astype(np.float32))
        at_first = (second > 0) * constants.last @ constants.second.T * (first > 0)
        slopes += (at_first @ constants.first.T + constants.direct) / _PATH_STEPS
    return change * slopes


def gains(constants: Constants, examples: Examples) -> Floats:
    """Each case's nDCG, with its candidates in the order of the network's scores."""
    scores = np.array([layers(constants, one.astype(np.float32))[2] for one in examples.features])
    best = np.argsort(np.where(examples.is_present, -scores, np.inf), kind="stable")[:, :DEPTH]
    hits = np.take_along_axis(examples.is_wanted, best, axis=1)
    found: Floats = hits @ _DISCOUNTS / examples.ideal_gains()
    return found


def fit(examples: Examples, start: Constants | None = None, seed: int = 0) -> Constants:
    """AdamW on the cross-entropy of a softmax over each case's candidates."""
    examples, rng = examples.instructive(), np.random.default_rng(seed)
    sample = examples.rows(rng.permutation(len(examples.wanted))[: 100 * _BATCH])
    rows = sample.features[sample.is_present].astype(np.float32)
    mean, spread = rows.mean(axis=0, dtype=float), np.maximum(rows.std(axis=0), _LEAST_SPREAD)
    mean = mean.astype(np.float32)
    if start is None:
        schedule, constants = FROM_SCRATCH, _drawn(rng, is_used=np.abs(rows).max(axis=0) > 0)
        anchor = Constants(*map(np.zeros_like, constants))
    else:
        schedule, anchor = FROM_DEFAULTS, _for_inputs(start, mean, spread)
        constants = Constants(*map(np.copy, anchor))

    noise = schedule.noise * _TAKES_NOISE
    batches = [
        batch
        for _ in range(schedule.epochs)
        for batch in np.array_split(
            rng.permutation(len(examples.wanted)), len(examples.wanted) // _BATCH + 1
        )
    ]
    means, squares = ([np.zeros_like(weights) for weights in constants] for _ in range(2))
    for step, chosen in enumerate(batches, 1):
        batch = examples.rows(chosen)
        shifts = noise * rng.standard_normal((len(chosen), 1, FEATURES), np.float32)
        inputs = (batch.features.astype(np.float32) - mean) / spread + shifts
        gradients = _gradients(constants, inputs, batch)
        rate = schedule.rate * min(step / _WARM_UP_STEPS, 1) * (1 - step / len(batches))
        for k, (weights, gradient) in enumerate(zip(constants, gradients, strict=True)):
            means[k] += (1 - _MOMENTUM) * (gradient - means[k])
            squares[k] += (1 - _SQUARES_MOMENTUM) * (gradient**2 - squares[k])
            size = np.sqrt(squares[k] / (1 - _SQUARES_MOMENTUM**step)) + _LEAST_GRADIENT
            weights -= rate * (means[k] / size + schedule.decay * (weights - anchor[k]))
    return _for_inputs(constants, -mean / spread, 1 / spread)


def _drawn(rng: np.random.Generator, is_used: NDArray[np.bool_]) -> Constants:
    """A feature that is always zero gets no weight, now or later."""
    drawn = (
        rng.normal(0, FEATURES**-0.5, (FEATURES, FIRST_UNITS)) * is_used[:, None],
        np.zeros(FIRST_UNITS),
        rng.normal(0, FIRST_UNITS**-0.5, (FIRST_UNITS, SECOND_UNITS)),
        np.zeros(SECOND_UNITS),
        rng.normal(0, 1 / SECOND_UNITS, SECOND_UNITS),
        np.zeros(FEATURES),
    )
    return Constants(*(weights.astype(np.float32) for weights in drawn))


def _for_inputs(constants: Constants, mean: Singles, spread: Singles) -> Constants:
    """The same scores, up to a constant, from `(features - mean) / spread`."""
    return constants._replace(
        first=constants.first * spread[:, None],
        first_bias=constants.first_bias + mean @ constants.first,
        direct=constants.direct * spread,
    )


def _gradients(constants: Constants, inputs: Singles, batch: Examples) -> Constants:
    """A wanted item weighs what it can add to its case's nDCG."""
    inputs = inputs.reshape(-1, FEATURES)
    first, second, scores = layers(constants, inputs)
    scores = np.where(batch.is_present, scores.reshape(batch.is_present.shape), _ABSENT)
    shares = np.exp(scores - scores.max(axis=1, keepdims=True))
    shares /= shares.sum(axis=1, keepdims=True)
    wanted = batch.is_wanted / batch.ideal_gains()[:, None] / _BATCH
    at_score = (shares * wanted.sum(axis=1, keepdims=True) - wanted).astype(np.float32).ravel()
    at_second = (second > 0) * constants.last * at_score[:, None]
    at_first = at_second @ constants.second.T * (first > 0)
    ones = np.ones_like(at_score)
    return Constants(
        first=inputs.T @ at_first,
        first_bias=ones @ at_first,
        second=first.T @ at_second,
        second_bias=ones @ at_second,
        last=at_score @ second,
        direct=at_score @ inputs,
    )
