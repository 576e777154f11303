"""What the methods are compared with: damped biases, and River's Baseline and BiasedMF."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from river import optim, reco

from ...stream.table import Floats, IdColumn, RatingTable
from ...stream.values import Scale
from .dataset import Integers, Mask, count_before, counts_of, rows_by_user, sum_before
from .metrics import Predictions

# A bias starts from this many ratings with no bias.
_STREAM_DAMPING = 5
_FITTED_DAMPING = 3
_BIAS_ROUNDS = 10
# River's learning rates suit a scale of 1 to 5, so it learns every scale as that one.
_RIVER_SCALE = Scale(1, 5)


class RiverSettings(NamedTuple):
    """The best all-rounders of a search on the documented data sets."""

    passes: int
    bias_rate: float
    l2_bias: float
    factors: int
    latent_rate: float
    l2_latent: float
    initial_mean: float
    initial_spread: float


# A stream is seen once and needs long steps; many passes do better with short ones.
FOR_STREAMS = RiverSettings(1, 0.03, 0.1, 100, 0.06, 0.05, 0.02, 0.06)
FOR_PASSES = RiverSettings(15, 0.005, 0.0, 50, 0.015, 0.15, 0.02, 0.02)


@dataclass(frozen=True)
class Factors:
    """A trained peer: mean + user bias + item bias + user factors . item factors, by code."""

    scale: Scale
    train: RatingTable
    mean: float
    user_bias: Floats
    item_bias: Floats
    user_factors: Floats
    item_factors: Floats

    def predict(self, pairs: RatingTable) -> Predictions:
        users, items = pairs.users.codes, pairs.items.codes
        taste = np.einsum("ij,ij->i", self.user_factors[users], self.item_factors[items])
        rating = self.mean + self.user_bias[users] + self.item_bias[items] + taste
        known = (counts_of(self.train.users)[users] > 0) & ~self._unrated[items]
        return Predictions(rating.clip(*self.scale), known)

    def top(self, user: int, n: int, at: float) -> list[str]:
        scores = self.item_bias + self.item_factors @ self.user_factors[user]
        scores[self._unrated] = scores[self._items_by_user[user]] = -np.inf
        return [self.train.items.names[item] for item in best_codes(scores, n)]

    @cached_property
    def _unrated(self) -> Mask:
        return counts_of(self.train.items) < 1

    @cached_property
    def _items_by_user(self) -> list[Integers]:
        return [self.train.items.codes[rows] for rows in rows_by_user(self.train)]


def best_codes(scores: Floats, n: int) -> Integers:
    """The places of the `n` highest scores, best first. Minus infinity bars a place."""
    best = np.argpartition(-scores, min(n, len(scores)) - 1)[:n]
    best = best[np.argsort(-scores[best], kind="stable")]
    return best[scores[best] > -np.inf]


def fit_biases(train: RatingTable, scale: Scale) -> Factors:
    """Regularised least squares, by turns for the items and the users."""
    users, items, mean = train.users, train.items, float(train.ratings.mean())

    def damped_means(ids: IdColumn, residuals: Floats) -> Floats:
        return np.bincount(ids.codes, residuals, len(ids.names)) / (
            counts_of(ids) + _FITTED_DAMPING
        )

    user_bias = np.zeros(len(users.names))
    for _ in range(_BIAS_ROUNDS):
        item_bias = damped_means(items, train.ratings - mean - user_bias[users.codes])
        user_bias = damped_means(users, train.ratings - mean - item_bias[items.codes])
    no_factors = np.zeros((len(user_bias), 0)), np.zeros((len(item_bias), 0))
    return Factors(scale, train, mean, user_bias, item_bias, *no_factors)


def stream_biases(ratings: RatingTable, scale: Scale) -> Floats:
    """Each rating from the running mean, and the damped means of earlier residuals."""
    values = ratings.ratings
    rating = np.append(sum(scale) / 2, values.cumsum()[:-1] / np.arange(1, len(values)))
    for codes in ratings.items.codes, ratings.users.codes:
        rating = rating + sum_before(codes, values - rating) / (
            count_before(codes) + _STREAM_DAMPING
        )
    return rating.clip(*scale)


def river_model(name: str, seed: int, settings: RiverSettings = FOR_STREAMS) -> Any:
    if name == "river-baseline":
        return reco.Baseline(optimizer=optim.SGD(settings.bias_rate), l2=settings.l2_bias)
    start = optim.initializers.Normal(settings.initial_mean, settings.initial_spread, seed)
    return reco.BiasedMF(
        n_factors=settings.factors,
        bias_optimizer=optim.SGD(settings.bias_rate),
        latent_optimizer=optim.SGD(settings.latent_rate),
        l2_bias=settings.l2_bias,
        l2_latent=settings.l2_latent,
        latent_initializer=start,
    )


def fit_river(name: str, train: RatingTable, scale: Scale, seed: int) -> Factors:
    """Shuffled passes, which serve a hold-out far better than one in stream order.

    The weights are then read out, to predict in bulk.
    """
    model, rng = river_model(name, seed, FOR_PASSES), np.random.default_rng(seed)
    for _ in range(FOR_PASSES.passes):
        for user, item, rating in _river_rows(train[rng.permutation(len(train))], scale):
            model.learn_one(user, item, rating)
    users, items = range(len(train.users.names)), range(len(train.items.names))
    stretch = _stretch(_RIVER_SCALE, scale)
    user_factors, item_factors = np.zeros((len(users), 0)), np.zeros((len(items), 0))
    if isinstance(model, reco.BiasedMF):
        user_factors = np.array([model.u_latents[user] for user in users])
        item_factors = np.array([model.i_latents[item] for item in items])
    return Factors(
        scale,
        train,
        _rescaled(model.global_mean.get(), _RIVER_SCALE, scale),
        stretch * np.array([model.u_biases[user] for user in users]),
        stretch * np.array([model.i_biases[item] for item in items]),
        stretch * user_factors,
        item_factors,
    )


def stream_river(model: Any, ratings: RatingTable, scale: Scale) -> Floats:
    predicted = []
    for user, item, rating in _river_rows(ratings, scale):
        predicted.append(model.predict_one(user, item))
        model.learn_one(user, item, rating)
    clipped: Floats = _rescaled(np.array(predicted), _RIVER_SCALE, scale).clip(*scale)
    return clipped


def _river_rows(table: RatingTable, scale: Scale) -> Iterator[tuple[int, int, float]]:
    ratings = _rescaled(table.ratings, scale, _RIVER_SCALE).tolist()
    return zip(table.users.codes.tolist(), table.items.codes.tolist(), ratings, strict=True)


def _stretch(source: Scale, target: Scale) -> float:
    return (target.high - target.low) / (source.high - source.low)


def _rescaled(ratings: Any, source: Scale, target: Scale) -> Any:
    return target.low + (ratings - source.low) * _stretch(source, target)
