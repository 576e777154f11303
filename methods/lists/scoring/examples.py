"""Running the stages on cases whose right answers are known, and keeping the features."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ....state.compile.struct import Codes, Floats, Ints
from ....state.reading.profile import Profile
from ....state.reading.workspace import Workspace
from ...deadline import check_deadline
from ..default_list import rank
from ..fetch.reader import reader_for
from ..pipeline.feature_table import FEATURES
from ..rules.filters import Filter

DEPTH = 10
"""Lists are judged by nDCG at this depth."""
_DISCOUNTS = 1 / np.log2(np.arange(DEPTH) + 2)


class Case(NamedTuple):
    """A list to ask for. The workspace must not hold the events that it wants."""

    profile: Profile
    time: float
    repeats: bool | None
    wanted: Codes
    weight: float = 1.0
    candidates: Codes | None = None


class Examples(NamedTuple):
    """Cases with their allowed candidates, which lie end to end."""

    features: NDArray[np.floating[Any]]
    is_wanted: NDArray[np.bool_]
    """By candidate."""
    sizes: Ints
    wanted: Ints
    """By case: how many candidates it has, and how many items it wants, among them or not."""
    weight: Floats

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    @property
    def starts(self) -> Ints:
        starts: Ints = self.sizes.cumsum() - self.sizes
        return starts

    def rows_of(self, cases: Ints) -> Ints:
        sizes = self.sizes[cases]
        rows: Ints = np.repeat(self.starts[cases] - (sizes.cumsum() - sizes), sizes)
        rows += np.arange(len(rows))
        return rows

    def only(self, cases: Ints) -> Self:
        rows = self.rows_of(cases)
        by_case = self.sizes[cases], self.wanted[cases], self.weight[cases]
        return type(self)(self.features[rows], self.is_wanted[rows], *by_case)

    def instructive(self) -> Ints:
        """A case teaches nothing unless an item that it wants is among its candidates."""
        return np.unique(np.repeat(np.arange(len(self.sizes)), self.sizes)[self.is_wanted])

    def ideal_gains(self) -> Floats:
        gains: Floats = _DISCOUNTS.cumsum()[np.minimum(self.wanted, DEPTH) - 1]
        return gains

    def gains(self, scores: NDArray[np.floating[Any]]) -> Floats:
        """Each case's nDCG, with its candidates in the order of these scores."""
        case = np.repeat(np.arange(len(self.sizes)), self.sizes)
        rank = np.empty(len(case), np.int64)
        rank[np.lexsort((-scores, case))] = np.arange(len(case)) - self.starts[case]
        is_hit = self.is_wanted & (rank < DEPTH)
        hits = np.bincount(case[is_hit], _DISCOUNTS[rank[is_hit]], len(self.sizes))
        return hits / self.ideal_gains()

    def likelihoods(self, scores: NDArray[np.floating[Any]]) -> Floats:
        """For each case, what training raises: the log softmax of its wanted candidates."""
        case, cases = np.repeat(np.arange(len(self.sizes)), self.sizes), len(self.sizes)
        totals = np.bincount(case, np.exp(scores.astype(float).clip(-500, 500)), cases)
        logs = scores[self.is_wanted] - np.log(totals[case[self.is_wanted]])
        return np.bincount(case[self.is_wanted], logs, cases) / self.ideal_gains()


def examples_of(workspace: Workspace, cases: Iterable[Case], dtype: type = np.float32) -> Examples:
    """The cases are used one by one, so they may share a profile and change the view."""
    allowed, is_wanted = workspace.derived(Filter), np.zeros(len(workspace.items), np.bool_)
    features: list[Any] = [np.empty((0, len(FEATURES)), dtype)]
    hits, wanted, weights = [is_wanted[:0]], [], []
    for case in cases:
        check_deadline()
        allowed.start([])
        if case.candidates is not None:
            allowed.restrict(case.candidates)
        # No case wants what a burst chose, and looking for bursts would take most of the time.
        reader_for(workspace, case.time, is_guarded=False).asker = case.profile.user
        query = rank(workspace, case.profile, case.repeats)[0].query
        rows = query.candidates.is_allowed[: query.candidates.rows].nonzero()[0]
        is_wanted[case.wanted] = True
        features.append(query.features.by_row()[rows].astype(dtype, copy=False))
        hits.append(is_wanted[query.candidates.code[rows]])
        is_wanted[case.wanted] = False
        wanted.append(len(case.wanted))
        weights.append(case.weight)
    sizes = np.array(list(map(len, hits[1:])), np.int64)
    by_case = sizes, np.array(wanted, np.int64), np.array(weights, float)
    return Examples(np.concatenate(features), np.concatenate(hits), *by_case)
