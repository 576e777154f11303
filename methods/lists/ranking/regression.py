"""Weighs the neighbours so that together they rebuild the profile.

Ten neighbours who say the same then count as little more than one. With a(v) their coefficients:

    minimise   sum(importance(i) (target(i) - sum(a(v) weight(v,i)))^2) + sum(penalty(v) a(v)^2)
"""

import math

import numpy as np

from ....state.compile.jit import inner, summing
from ....state.compile.struct import Floats, Struct
from ....state.reading.workspace import Workspace
from ..events import holder_count
from ..histories import MOST_RUNS, SLOTS, Runs, Tally
from ..taste import Taste

_STEPS = 2
_RIDGE = 0.5
_OWN_IMPORTANCE = 3.0
_OLD_TARGET, _DISLIKED_TARGET = 0.36, -0.05
_FIT_PRIOR = 3.0
_LEAST_PENALTY = 1e-9


class Regression(Struct):
    coefficient: Floats
    fit: Floats
    """By run: how like the whole profile it is by itself."""

    importance: Floats
    rebuilt: Floats
    """By slot. At first it holds the target, times the importance."""
    penalty: Floats
    diagonal: Floats
    residual: Floats
    direction: Floats

    def __init__(self) -> None:
        self.allocate(SLOTS, "importance", "rebuilt")
        self.allocate(MOST_RUNS, "coefficient", "fit")
        self.allocate(MOST_RUNS, "penalty", "diagonal", "residual", "direction")


@summing
def regress(
    solver: Regression,
    runs: Runs,
    similarity: Floats,
    tally: Tally,
    taste: Taste,
    workspace: Workspace,
) -> None:
    _set_target(solver, tally, taste, workspace)
    slots, weight, importance, target = runs.slot, runs.weight, solver.importance, solver.rebuilt
    total = 0.0
    for run in range(runs.count):
        product = squares = 0.0
        for place in range(runs.start[run], runs.start[run + 1]):
            slot, liking = slots[np.uint64(place)], weight[np.uint64(place)]
            product += liking * target[slot]
            squares += liking * liking * importance[slot]
        solver.residual[run], solver.diagonal[run], total = product, squares, total + squares
        solver.fit[run] = max(product, 0.0) / math.sqrt(squares + _FIT_PRIOR)
    for run in range(runs.count):
        solver.penalty[run] = _RIDGE * total / runs.count / math.sqrt(similarity[run])
        solver.diagonal[run] += solver.penalty[run] + _LEAST_PENALTY
        solver.coefficient[run] = solver.direction[run] = 0.0
    _solve(solver, runs, tally.size)


@inner
def _set_target(solver: Regression, tally: Tally, taste: Taste, workspace: Workspace) -> None:
    importance, target, items = solver.importance, solver.rebuilt, tally.item
    for slot in range(tally.size):
        importance[slot] = max(holder_count(workspace, items[slot]), 1)
    for slot in range(tally.size):
        importance[slot], target[slot] = 1 / math.sqrt(math.sqrt(importance[slot])), 0.0
    for slot in range(1, taste.size + 1):
        weight = taste.weight[slot]
        wanted = taste.recent[slot] + _OLD_TARGET * weight if weight > 0 else _DISLIKED_TARGET
        importance[slot] *= _OWN_IMPORTANCE
        target[slot] = importance[slot] * wanted


@summing
def _solve(solver: Regression, runs: Runs, size: int) -> None:
    """Conjugate gradients, preconditioned by the diagonal."""
    slots, weight, importance, rebuilt = runs.slot, runs.weight, solver.importance, solver.rebuilt
    residual, direction, last_error = solver.residual, solver.direction, np.inf
    for step in range(_STEPS):
        error = curvature = 0.0
        for run in range(runs.count):
            error += residual[run] ** 2 / solver.diagonal[run]
        if error == 0:
            return
        rebuilt[:size] = 0
        for run in range(runs.count):
            along = residual[run] / solver.diagonal[run] + error / last_error * direction[run]
            direction[run] = along
            curvature += solver.penalty[run] * along * along
            for place in range(runs.start[run], runs.start[run + 1]):
                rebuilt[slots[np.uint64(place)]] += along * weight[np.uint64(place)]
        for slot in range(size):
            curvature += importance[slot] * rebuilt[slot] ** 2
            rebuilt[slot] *= importance[slot]
        length, last_error = error / curvature, error
        for run in range(runs.count):
            solver.coefficient[run] += length * direction[run]
            if step + 1 < _STEPS:
                product = solver.penalty[run] * direction[run] + _product(runs, run, rebuilt)
                residual[run] -= length * product


@summing
def _product(runs: Runs, run: int, by_slot: Floats) -> float:
    slots, weight, total = runs.slot, runs.weight, 0.0
    for place in range(runs.start[run], runs.start[run + 1]):
        total += by_slot[slots[np.uint64(place)]] * weight[np.uint64(place)]
    return total
