"""The default method and its peers on interactions: each turns a question into a list."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ...stream.events import Item
from ...stream.table import IdColumn, InteractionTable
from .contenders import Arena
from .own_model import OwnModel
from .peers import best_codes
from .simple_rules import SIMPLE_RULES, Popular, RecentPopular
from .trials import Question, Trial

_ALS_SETTINGS = {"factors": 64, "iterations": 15, "regularization": 10.0}
# The sparser the data, the more weight an interaction needs against the empty cells.
_ALS_WEIGHT_BY_DENSITY = 0.03
_LEAST_ALS_WEIGHT = 3.0


class Lister(NamedTuple):
    listed: Callable[[Question, int], list[str]]
    learn: Callable[[InteractionTable], None] | None = None
    """Takes the next events of a replay. None for a method that is trained once."""
    half_life: float | None = None
    """In seconds, if it chose one."""


def lister_named(name: str, arena: Arena, trial: Trial) -> Lister:
    """It learns the trial's training part, and is told nothing of the cases or of later events."""
    trial = replace(trial, cases=(), later=None)
    own = arena.own_models.get(name)
    if isinstance(own, OwnModel):
        return _own(own, trial)
    if name not in (*SIMPLE_RULES, "als"):
        return _recommender(name, arena, trial)
    trial = replace(trial, train=trial.train[arena.is_liked(trial.train)])
    if name == "als":
        return als(trial, arena.seed)
    rule = SIMPLE_RULES[name](trial)
    if not rule.learns_online:
        return Lister(rule.listed)
    half_life = rule.half_life if isinstance(rule, RecentPopular) else None
    return Lister(rule.listed, lambda events: rule.learn(events[arena.is_liked(events)]), half_life)


def _own(own: OwnModel, trial: Trial) -> Lister:
    fitted = own.fitted(trial.train)
    return Lister(
        lambda question, n: fitted.listed(question.user, question.history, n, trial.allows_seen),
        fitted.learn if hasattr(fitted.model, "learn_one") else None,
    )


def _recommender(name: str, arena: Arena, trial: Trial) -> Lister:
    model = arena.taught(arena.new_model(name), trial.train, trial.items)
    hidden = set(arena.unlearned(trial.train))

    def listed(question: Question, n: int) -> list[str]:
        found = model.recommend(
            question.user,
            n,
            candidates=trial.candidates,
            exclude=question.exclude or None,
            session=_session_of(question) if question.user is None else None,
            repeats=trial.allows_seen if trial.sets_repeats else None,
            at=question.at,
        )
        return [entry.item for entry in found]

    def learn(events: InteractionTable) -> None:
        arrived = sorted(hidden.intersection(events.items))
        hidden.difference_update(arrived)
        model.ingest([*(Item(item, hidden=False) for item in arrived), events])

    return Lister(listed, learn)


def _session_of(question: Question) -> list[Any]:
    if question.actions is None:
        return list(question.history)
    steps = zip(question.history, question.actions, strict=True)
    return [{"item": item, "action": action} for item, action in steps]


def als(trial: Trial, seed: int) -> Lister:
    """`implicit`'s alternating least squares.

    A session, and a user in a replay, gets factors fitted to its items so far.
    """
    from implicit.cpu.als import AlternatingLeastSquares
    from scipy.sparse import csr_matrix
    from threadpoolctl import ThreadpoolController

    train, for_strangers = trial.train, Popular(trial).listed
    if not len(train):
        return Lister(for_strangers)
    # Coded anew, so that an id which only the test has gets no factors.
    users, items = (IdColumn.of(list(ids)) for ids in (train.users, train.items))
    user_code_of, code_of = (
        {name: code for code, name in enumerate(ids.names)} for ids in (users, items)
    )
    matrix = csr_matrix((train.counts.astype(np.float32), (users.codes, items.codes))).log1p()
    density = matrix.nnz / (len(user_code_of) * len(code_of))
    weight = max(_ALS_WEIGHT_BY_DENSITY / density, _LEAST_ALS_WEIGHT)
    threads = ThreadpoolController()
    with threads.limit(limits=1, user_api="blas"):
        model = AlternatingLeastSquares(**_ALS_SETTINGS, alpha=weight, random_state=seed)
        model.fit(matrix, show_progress=False)
    model.num_threads = 1
    is_barred = np.zeros(len(code_of), np.bool_)
    if trial.candidates is not None:
        is_barred = ~np.isin(items.names, trial.candidates)

    def listed(question: Question, n: int) -> list[str]:
        liked = question.without_dislikes().history
        known = Counter(code_of[item] for item in liked if item in code_of)
        if not known:
            return for_strangers(question, n)
        if question.user in user_code_of and not question.known:
            factors = model.user_factors[user_code_of[question.user]]
        else:
            strengths = np.log1p(list(known.values()), dtype=np.float32)
            row = csr_matrix((strengths, list(known), [0, len(known)]), (1, len(code_of)))
            # On work this small, threads only wait for each other.
            with threads.limit(limits=1):
                factors = model.recalculate_user(0, row)
        scores = np.where(is_barred, -np.inf, model.item_factors @ factors)
        scores[[code_of[item] for item in trial.barred(question) if item in code_of]] = -np.inf
        return [items.names[item] for item in best_codes(scores, n)]

    return Lister(listed)
