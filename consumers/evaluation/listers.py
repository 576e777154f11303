"""The default method and its peers on interactions: each turns a question into a list."""

from collections import Counter
from collections.abc import Callable, Iterable
from itertools import chain, islice
from typing import Any

import numpy as np

from ...methods.recommender import Recommender
from ...stream.table import IdColumn, InteractionTable
from .contenders import Arena
from .dataset import pair_codes
from .own_model import OwnModel
from .peers import best_codes
from .trials import Question, Trial

Lister = Callable[[Question, int], list[str]]

_ALS_SETTINGS = {"factors": 64, "iterations": 15, "regularization": 10.0}
# The sparser the data, the more weight an interaction needs against the empty cells.
_ALS_WEIGHT_BY_DENSITY = 0.03
_LEAST_ALS_WEIGHT = 3.0


def lister_named(name: str, arena: Arena, trial: Trial) -> Lister:
    """It learns the trial's training part, and is told nothing else of the trial."""
    train, allows_seen = trial.train, trial.allows_seen
    own = arena.own_models.get(name)
    if isinstance(own, OwnModel):
        fitted = own.fitted(train)
        return lambda question, n: fitted.listed(question.user, question.history, n, allows_seen)
    liked = train[arena.is_liked(train)]
    match name:
        case "popular":
            return popular(liked, allows_seen)
        case "own-frequent":
            return own_frequent(liked, allows_seen)
        case "als":
            return als(liked, allows_seen, arena.seed)
    return asking(arena.taught(arena.new_model(name), train), allows_seen)


def asking(model: Recommender, allows_seen: bool) -> Lister:
    def listed(question: Question, n: int) -> list[str]:
        session = _session_of(question) if question.user is None else None
        found = model.recommend(
            question.user, n, session=session, repeats=allows_seen, at=question.at
        )
        return [entry.item for entry in found]

    return listed


def _session_of(question: Question) -> list[Any]:
    if question.actions is None:
        return list(question.history)
    steps = zip(question.history, question.actions, strict=True)
    return [{"item": item, "action": action} for item, action in steps]


def popular(train: InteractionTable, allows_seen: bool) -> Lister:
    """Items by their number of users. Ties go by id, which says nothing of the test."""
    names = train.items.names
    users = np.bincount(np.unique(pair_codes(train)) % len(names))
    ranked = sorted(np.flatnonzero(users).tolist(), key=lambda item: (-users[item], names[item]))
    items = [names[item] for item in ranked]
    return lambda question, n: _first(items, n, () if allows_seen else question.history)


def own_frequent(train: InteractionTable, allows_seen: bool) -> Lister:
    """The user's items by their number of interactions, the newer first; then popular ones."""
    others = popular(train, allows_seen=False)

    def listed(question: Question, n: int) -> list[str]:
        own = Counter(question.history[::-1]).most_common(n) if allows_seen else []
        return _first(chain((item for item, _ in own), others(question, n)), n)

    return listed


def als(train: InteractionTable, allows_seen: bool, seed: int) -> Lister:
    """`implicit`'s alternating least squares. A session gets factors fitted to its items."""
    from implicit.cpu.als import AlternatingLeastSquares
    from scipy.sparse import csr_matrix
    from threadpoolctl import threadpool_limits

    # Coded anew, so that an id which only the test has gets no factors.
    users, items = (IdColumn.of(list(ids)) for ids in (train.users, train.items))
    user_code_of, code_of = (
        {name: code for code, name in enumerate(ids.names)} for ids in (users, items)
    )
    matrix = csr_matrix((train.counts.astype(np.float32), (users.codes, items.codes))).log1p()
    density = matrix.nnz / (len(user_code_of) * len(code_of))
    weight = max(_ALS_WEIGHT_BY_DENSITY / density, _LEAST_ALS_WEIGHT)
    with threadpool_limits(1, "blas"):
        model = AlternatingLeastSquares(**_ALS_SETTINGS, alpha=weight, random_state=seed)
        model.fit(matrix, show_progress=False)
    for_strangers = popular(train, allows_seen)

    def listed(question: Question, n: int) -> list[str]:
        known = Counter(code_of[item] for item in question.history if item in code_of)
        if not known:
            return for_strangers(question, n)
        if question.user in user_code_of:
            factors = model.user_factors[user_code_of[question.user]]
        else:
            strengths = np.log1p(list(known.values()), dtype=np.float32)
            row = csr_matrix((strengths, list(known), [0, len(known)]), (1, len(code_of)))
            factors = model.recalculate_user(0, row)
        scores = model.item_factors @ factors
        if not allows_seen:
            scores[list(known)] = -np.inf
        return [items.names[item] for item in best_codes(scores, n)]

    return listed


def _first(items: Iterable[str], n: int, barred: Iterable[str] = ()) -> list[str]:
    barred = set(barred)
    return list(islice((item for item in items if item not in barred), n))
