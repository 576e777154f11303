"""Fitting the ranking to a model's own events.

A fit starts from the built-in weights and is pulled toward them. So it depends on the current
events alone, and keeps no trace of a user who was forgotten before it.
"""

import math
from typing import Any

import msgspec
import numpy as np
from threadpoolctl import threadpool_limits

from ....state.compile.struct import Floats
from ....state.reading.workspace import Workspace, newest_time
from ...answers import Tuning
from ..features.own_history import FREQUENCY, OWN
from ..features.popularity import RECENT
from ..features.shared_users import ITEM_KNN
from ..fetch.past import Past
from .cases import MOST_RECENT, CaseDrawer
from .examples import Examples, examples_of
from .schedule import milestone, time_of
from .training import Schedule, scores_of, train
from .weights import Weights, built_in_weights

MOST_CASES = 4_000
LEAST_CASES = 50
"""To fit on, and to test on."""
_TESTED_USERS = 5
"""One in so many is kept from the fit, to test it."""
_SCHEDULE = Schedule(epochs=4, rate=0.008, pull=2)
_GAIN_ERRORS, _LIKELIHOOD_ERRORS = 0.5, 3
"""The standard errors by which a fit must win, in nDCG and in the steadier likelihood."""
_TIE_BREAKER = 1e-3


def fit(workspace: Workspace, is_now: bool) -> dict[str, Any]:
    """The content of a `fit` event. Unless `is_now`, it is as of the last milestone.

    It spends the workspace.
    """
    reached, settings = milestone(workspace), workspace.settings
    until = math.inf if is_now else time_of(workspace, reached)
    count = workspace.ratings.count + workspace.interactions.count
    past = Past(workspace, (0 if is_now else count - reached["count"]) + 2 * MOST_RECENT)
    past.rewind(until)
    as_of, events = newest_time(workspace), workspace.ratings.count + workspace.interactions.count
    drawer = CaseDrawer(workspace, past, MOST_CASES)
    examples = examples_of(workspace, drawer.cases())
    is_test = workspace.user_hash[drawer.users] % _TESTED_USERS == 0
    lessons = np.setdiff1d(examples.instructive(), np.flatnonzero(is_test))
    if min(len(lessons), is_test.sum()) < LEAST_CASES:
        return {"milestone": reached}

    test = examples.only(np.flatnonzero(is_test))
    present = (
        built_in_weights() if settings.ranking is None else Weights.from_json(settings.ranking)
    )
    # Threads cost more than they gain on matrices this small, and would take cores from queries.
    with threadpool_limits(1, "blas"):
        trained = train(examples, lessons, built_in_weights(), _SCHEDULE)
        stored = _best_step(trained, test).to_json()
        old, new = scores_of(present, test), scores_of(Weights.from_json(stored), test)
    before, after = test.gains(old), test.gains(new)
    is_better = _is_clear_gain(after - before, test.weight, _GAIN_ERRORS) and _is_clear_gain(
        test.likelihoods(new) - test.likelihoods(old), test.weight, _LIKELIHOOD_ERRORS
    )
    is_kept = is_better and settings.ranking is None
    report = Tuning(
        fitted_on=len(lessons),
        tested_on=len(test.sizes),
        before=_mean(before, test),
        after=_mean(after, test),
        kept=is_kept,
        rules=_simple_rules(test),
        as_of=as_of,
        events=events,
        goal=settings.goal,
    )
    content = {"milestone": reached, "report": msgspec.to_builtins(report)}
    return content | ({"weights": stored} if is_kept else {})


def _best_step(trained: Weights, test: Examples) -> Weights:
    """Where the built-in weights were nearly right, half the way from them sheds much noise."""
    pairs = zip(built_in_weights(), trained, strict=True)
    halfway = Weights(*((start + end) / 2 for start, end in pairs))
    return max(halfway, trained, key=lambda it: _mean(test.likelihoods(scores_of(it, test)), test))


def _mean(by_case: Floats, examples: Examples) -> float:
    return round(float(np.average(by_case, weights=examples.weight)), 6)


def _is_clear_gain(differences: Floats, weights: Floats, errors: float) -> bool:
    mean = np.average(differences, weights=weights)
    return bool(mean > errors * np.linalg.norm((differences - mean) * weights) / weights.sum())


def _simple_rules(test: Examples) -> dict[str, float]:
    """Each orders the same candidates by one feature. Popularity gets its best half-life."""
    features = test.features
    by_half_life = [_mean(test.gains(features[:, column]), test) for column in RECENT]
    popular = _TIE_BREAKER * features[:, RECENT[int(np.argmax(by_half_life))]]
    return {
        "recent-popularity": max(by_half_life),
        "own-frequency": _mean(
            test.gains(features[:, OWN] + features[:, FREQUENCY] + popular), test
        ),
        "item-knn": _mean(test.gains(features[:, ITEM_KNN] + popular), test),
    }
