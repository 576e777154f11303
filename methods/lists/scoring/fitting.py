"""Fitting the ranking to a model's own events.

A fit starts from the built-in weights and is pulled toward them. So it depends on the current
events alone, and keeps no trace of a user who was forgotten before it.
"""

import math
from collections.abc import Iterator
from itertools import islice
from typing import Any

import msgspec
import numpy as np
from threadpoolctl import threadpool_limits

from ....state.compile.struct import Floats, Singles
from ....state.reading.workspace import Workspace, newest_time
from ...answers import Tuning
from ..features.own_history import FREQUENCY, OWN
from ..features.popularity import RECENT
from ..features.shared_users import ITEM_KNN
from ..fetch.past import past_of
from .cases import MOST_RECENT, CaseDrawer
from .examples import Examples, examples_of
from .sample_share import ShareTrial
from .schedule import milestone, time_of
from .training import Schedule, scores_of, train
from .weights import Weights, built_in_weights

MOST_CASES = 4_000
LEAST_CASES = 50
"""To fit on, and to test on."""
_TESTED_USERS = 5
"""One in so many is kept from the fit, to test it."""
_CASES_AT_ONCE, _CANDIDATES_A_LESSON = 50, 40
_SCHEDULE = Schedule(epochs=4, rate=0.008, pull=2)
_GAIN_ERRORS, _LIKELIHOOD_ERRORS = 0.5, 3
"""The standard errors by which a fit must win, in nDCG and in the steadier likelihood."""
_TIE_BREAKER = 1e-3


def fit(workspace: Workspace, is_now: bool) -> dict[str, Any]:
    """The content of a `fit` event. Unless `is_now`, it is as of the last milestone.

    It spends the workspace.
    """
    reached, settings, now = milestone(workspace), workspace.settings, newest_time(workspace)
    past = past_of(workspace, 2 * MOST_RECENT, math.inf if is_now else time_of(workspace, reached))
    as_of, events = newest_time(workspace), workspace.ratings.count + workspace.interactions.count
    # Threads cost more than they gain on matrices this small, and would take cores from queries.
    with threadpool_limits(1, "blas"):
        drawer, trial = CaseDrawer(workspace, past, MOST_CASES), ShareTrial(workspace)
        parts = list(_lessons_and_tests(workspace, drawer, trial, now))
        workspace.let_go()  # Its copies of the lists are a fit's largest arrays.
        workspace.release()
        lessons, test = map(Examples.joined, zip(*parts, strict=True))
        if min(len(lessons.sizes), len(test.sizes)) < LEAST_CASES:
            return {"milestone": reached}
        trained = train(lessons, np.arange(len(lessons.sizes)), built_in_weights(), _SCHEDULE)
        fitted, new = _best_step(trained, test)
        own = settings.ranking
        old = scores_of(built_in_weights() if own is None else Weights.from_json(own), test)
    before, after = test.gains(old), test.gains(new)
    is_better = _is_clear_gain(after - before, test.weight, _GAIN_ERRORS)
    is_better = is_better and _is_clearly_likelier(new, old, test)
    is_kept = is_better and settings.ranking is None
    report = Tuning(
        fitted_on=len(lessons.sizes),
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
    share = {"sample_share": trial.share}
    return content | ({"weights": fitted.to_json() | share} if is_kept else share)


def _lessons_and_tests(
    workspace: Workspace, drawer: CaseDrawer, trial: ShareTrial, now: float
) -> Iterator[tuple[Examples, Examples]]:
    """A few cases at a time, so that only the thinned lessons take memory."""
    cases = trial.trying(drawer.cases())
    for start in range(0, MOST_CASES, _CASES_AT_ONCE):
        some = islice(cases, _CASES_AT_ONCE)
        examples = examples_of(workspace, some, now, sample_share=trial.share)
        is_test = workspace.user_hash[drawer.users[start:]] % _TESTED_USERS == 0
        taught = examples.instructive()
        lessons = examples.only(taught[~is_test[taught]])
        lessons = lessons.thinned(scores_of(built_in_weights(), lessons), _CANDIDATES_A_LESSON)
        yield lessons, examples.only(np.flatnonzero(is_test))
        if len(is_test) < _CASES_AT_ONCE:
            return


def _best_step(trained: Weights, test: Examples) -> tuple[Weights, Singles]:
    """Where the built-in weights were nearly right, half the way from them sheds much noise."""
    pairs = zip(built_in_weights(), trained, strict=True)
    halfway = Weights(*((start + end) / 2 for start, end in pairs))
    near, far = scores_of(halfway, test), scores_of(trained, test)
    return (trained, far) if _is_clearly_likelier(far, near, test) else (halfway, near)


def _is_clearly_likelier(scores: Singles, others: Singles, test: Examples) -> bool:
    gains = test.likelihoods(scores) - test.likelihoods(others)
    return _is_clear_gain(gains, test.weight, _LIKELIHOOD_ERRORS)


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
