"""Weighs the neighbours so that together they rebuild the profile.

Ten neighbours who say the same then count as little more than one. With a(v) their coefficients:

    minimise   sum(importance(i) (target(i) - sum(a(v) weight(v,i)))^2) + sum(penalty(v) a(v)^2)
"""

import math

import numpy as np

from ....state.compile.jit import inner, summing
from ....state.compile.struct import Floats, Struct
from ..fetch.histories import MOST_HISTORIES, Histories
from ..fetch.local_ids import MOST_ITEMS
from ..fetch.sample import Sample

_STEPS = 2
_RIDGE = 0.5
_OWN_IMPORTANCE = 3.0
_OLD_TARGET, _DISLIKED_TARGET = 0.36, -0.05
_FIT_PRIOR = 3.0
_LEAST_PENALTY = 1e-9


class Regression(Struct):
    coefficient: Floats
    fit: Floats
    """By history: how like the whole profile it is by itself."""

    importance: Floats
    rebuilt: Floats
    """By local id. At first it holds the target, times the importance."""
    penalty: Floats
    diagonal: Floats
    residual: Floats
    direction: Floats

    def __init__(self) -> None:
        self.allocate(MOST_ITEMS, "importance", "rebuilt")
        self.allocate(MOST_HISTORIES, "coefficient", "fit")
        self.allocate(MOST_HISTORIES, "penalty", "diagonal", "residual", "direction")


@summing
def regress(solver: Regression, sample: Sample) -> None:
    histories, similarity = sample.neighbours.histories, sample.neighbours.similarity
    _set_target(solver, sample)
    items, weight, importance, target = (
        histories.item,
        histories.weight,
        solver.importance,
        solver.rebuilt,
    )
    total = 0.0
    for nth in range(histories.count):
        product = squares = 0.0
        for place in range(histories.start[nth], histories.start[nth + 1]):
            item, liking = items[np.uint64(place)], weight[np.uint64(place)]
            product += liking * target[item]
            squares += liking * liking * importance[item]
        solver.residual[nth], solver.diagonal[nth], total = product, squares, total + squares
        solver.fit[nth] = max(product, 0.0) / math.sqrt(squares + _FIT_PRIOR)
    for nth in range(histories.count):
        solver.penalty[nth] = _RIDGE * total / histories.count / math.sqrt(similarity[nth])
        solver.diagonal[nth] += solver.penalty[nth] + _LEAST_PENALTY
        solver.coefficient[nth] = solver.direction[nth] = 0.0
    _solve(solver, histories, sample.counted)


@inner
def _set_target(solver: Regression, sample: Sample) -> None:
    importance, target, own = solver.importance, solver.rebuilt, sample.own
    for item in range(sample.counted):
        users = max(sample.user_count[item], np.float32(1))
        importance[item], target[item] = 1 / math.sqrt(math.sqrt(users)), 0.0
    for item in range(1, own.chosen + 1):
        weight = own.weight[item]
        wanted = own.recent[item] + _OLD_TARGET * weight if weight >= 0 else _DISLIKED_TARGET
        importance[item] *= _OWN_IMPORTANCE
        target[item] = importance[item] * wanted


@summing
def _solve(solver: Regression, histories: Histories, size: int) -> None:
    """Conjugate gradients, preconditioned by the diagonal."""
    items, weight, importance, rebuilt = (
        histories.item,
        histories.weight,
        solver.importance,
        solver.rebuilt,
    )
    residual, direction, last_error = solver.residual, solver.direction, np.inf
    for step in range(_STEPS):
        error = curvature = 0.0
        for nth in range(histories.count):
            error += residual[nth] ** 2 / solver.diagonal[nth]
        if error == 0:
            return
        rebuilt[:size] = 0
        for nth in range(histories.count):
            along = residual[nth] / solver.diagonal[nth] + error / last_error * direction[nth]
            direction[nth] = along
            curvature += solver.penalty[nth] * along * along
            for place in range(histories.start[nth], histories.start[nth + 1]):
                rebuilt[items[np.uint64(place)]] += along * weight[np.uint64(place)]
        for item in range(size):
            curvature += importance[item] * rebuilt[item] ** 2
            rebuilt[item] *= importance[item]
        length, last_error = error / curvature, error
        for nth in range(histories.count):
            solver.coefficient[nth] += length * direction[nth]
            if step + 1 < _STEPS:
                product = solver.penalty[nth] * direction[nth] + _product(histories, nth, rebuilt)
                residual[nth] -= length * product


@summing
def _product(histories: Histories, nth: int, by_item: Floats) -> float:
    items, weight, total = histories.item, histories.weight, 0.0
    for place in range(histories.start[nth], histories.start[nth + 1]):
        total += by_item[items[np.uint64(place)]] * weight[np.uint64(place)]
    return total
