"""Training the network on examples, for a stream's own fit and for the built-in weights."""

from typing import NamedTuple

import numpy as np

from ....state.compile.struct import Floats, Ints, Singles
from ...deadline import check_deadline
from ..pipeline.feature_table import FEATURES
from .examples import Examples
from .weights import Weights, layers, priors

_BATCH = 32
_WARM_UP_STEPS = 20
_MOMENTUM, _SQUARES_MOMENTUM, _LEAST_GRADIENT = 0.9, 0.99, 1e-7
_MEASURED_CASES = 2_000
# Keeps a feature that hardly varies from being magnified.
_LEAST_SPREAD = 0.1


class Schedule(NamedTuple):
    epochs: int
    rate: float
    pull: float
    """Toward the starting weights, or from scratch toward zero."""
    noise: float = 0
    """Added to a case's standardised features, so that they do not tell data sets apart."""


def scores_of(weights: Weights, examples: Examples) -> Singles:
    features = examples.features.astype(np.float32, copy=False)
    scores: Singles = layers(weights, features)[2] + features @ priors()
    return scores


def train(
    examples: Examples,
    cases: Ints,
    start: Weights | tuple[int, int],
    schedule: Schedule,
    seed: int = 0,
) -> Weights:
    """AdamW on the cross-entropy of a softmax over each of these cases' candidates.

    `start` is weights, or the layers' sizes for a network from scratch.
    """
    rng = np.random.default_rng(seed)
    rows = examples.features[examples.rows_of(rng.permutation(cases)[:_MEASURED_CASES])[::4]]
    mean = rows.mean(axis=0, dtype=float).astype(np.float32)
    spread = np.maximum(rows.std(axis=0, dtype=float), _LEAST_SPREAD).astype(np.float32)
    if isinstance(start, Weights):
        anchor = _for_inputs(start, mean, spread)
        weights = Weights(*map(np.copy, anchor))
    else:
        weights = _drawn(rng, *start, is_used=np.abs(rows).max(axis=0) > 0)
        anchor = Weights(*map(np.zeros_like, weights))
    batches = [
        batch
        for _ in range(schedule.epochs)
        for batch in np.array_split(rng.permutation(cases), len(cases) // _BATCH + 1)
    ]
    is_fitted = np.array([feature.is_fitted for feature in FEATURES])
    takes_noise = np.array([not one.name.startswith(("own", "others")) for one in FEATURES])
    scale, prior, starts = is_fitted / spread, priors(), examples.starts
    worth = examples.weight / examples.weight[cases].mean() / examples.ideal_gains() / _BATCH
    means, squares = ([np.zeros_like(part) for part in weights] for _ in range(2))
    for step, batch in enumerate(batches, 1):
        check_deadline()
        sizes = examples.sizes[batch]
        places = np.repeat(starts[batch] - (sizes.cumsum() - sizes), sizes) + np.arange(sizes.sum())
        inputs = examples.features[places].astype(np.float32, copy=False)
        offsets = inputs @ prior + examples.log_stands_for[places]
        inputs -= mean
        if schedule.noise:
            shifts = rng.standard_normal((len(batch), len(mean)), np.float32)
            inputs += np.repeat(shifts * (schedule.noise * spread * takes_noise), sizes, axis=0)
        inputs *= scale
        targets = examples.is_wanted[places] * np.repeat(worth[batch], sizes)
        slopes = gradients(weights, inputs, offsets, targets, sizes)
        rate = schedule.rate * min(step / _WARM_UP_STEPS, 1) * (1 - step / (len(batches) + 1))
        for k, (part, slope) in enumerate(zip(weights, slopes, strict=True)):
            means[k] += (1 - _MOMENTUM) * (slope - means[k])
            squares[k] += (1 - _SQUARES_MOMENTUM) * (slope**2 - squares[k])
            size = np.sqrt(squares[k] / (1 - _SQUARES_MOMENTUM**step)) + _LEAST_GRADIENT
            part -= rate * (means[k] / size + schedule.pull * (part - anchor[k]))
    weights.first[~is_fitted] = weights.direct[~is_fitted] = 0
    return _for_inputs(weights, -mean / spread, 1 / spread)


def gradients(
    weights: Weights, inputs: Singles, offsets: Singles, targets: Floats, sizes: Ints
) -> Weights:
    """Of -sum(targets x log softmax(score + offsets)), with a softmax for each of `sizes` rows."""
    first, second, scores = layers(weights, inputs)
    scores, starts = scores + offsets, sizes.cumsum() - sizes
    shares = np.exp(scores - np.repeat(np.maximum.reduceat(scores, starts), sizes))
    totals = np.add.reduceat(targets, starts) / np.add.reduceat(shares, starts)
    at_score = (shares * np.repeat(totals, sizes) - targets).astype(inputs.dtype)
    at_second = (second > 0) * weights.last
    at_second *= at_score[:, None]
    at_first = at_second @ weights.second.T
    at_first *= first > 0
    ones = np.ones_like(at_score)
    return Weights(
        first=inputs.T @ at_first,
        first_bias=ones @ at_first,
        second=first.T @ at_second,
        second_bias=ones @ at_second,
        last=at_score @ second,
        direct=at_score @ inputs,
    )


def _drawn(rng: np.random.Generator, first: int, second: int, is_used: np.ndarray) -> Weights:
    """A feature that is always zero gets no weight."""
    drawn = (
        rng.normal(0, len(is_used) ** -0.5, (len(is_used), first)) * is_used[:, None],
        np.zeros(first),
        rng.normal(0, first**-0.5, (first, second)),
        np.zeros(second),
        rng.normal(0, 1 / second, second),
        np.zeros(len(is_used)),
    )
    return Weights(*(part.astype(np.float32) for part in drawn))


def _for_inputs(weights: Weights, mean: Singles, spread: Singles) -> Weights:
    """The same scores, up to a constant, from `(features - mean) / spread`."""
    return weights._replace(
        first=weights.first * spread[:, None],
        first_bias=weights.first_bias + mean @ weights.first,
        direct=weights.direct * spread,
    )
