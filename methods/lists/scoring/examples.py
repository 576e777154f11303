"""Running the stages on cases whose right answers are known, and keeping the features."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ....state.compile.struct import Codes, Floats, Ints, Singles
from ....state.reading.profile import Profile
from ....state.reading.workspace import Workspace
from ...deadline import check_deadline
from ..default_list import rank
from ..features.trends import IS_UNTRIED
from ..fetch.reader import reader_for
from ..pipeline.feature_table import FEATURES
from ..pipeline.ranking import Ranking
from ..rules.filters import Filter
from .weights import built_in_weights

DEPTH = 10
"""Lists are judged by nDCG at this depth."""
DISCOUNTS = 1 / np.log2(np.arange(DEPTH) + 2)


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
    log_stands_for: Singles
    """By candidate. After thinning, one stands for several that are gone."""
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

    @property
    def case_of_row(self) -> Ints:
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    def rows_of(self, cases: Ints) -> Ints:
        sizes = self.sizes[cases]
        rows: Ints = np.repeat(self.starts[cases] - (sizes.cumsum() - sizes), sizes)
        rows += np.arange(len(rows))
        return rows

    def only(self, cases: Ints) -> Self:
        rows = self.rows_of(cases)
        by_row = self.features[rows], self.is_wanted[rows], self.log_stands_for[rows]
        return type(self)(*by_row, self.sizes[cases], self.wanted[cases], self.weight[cases])

    def instructive(self) -> Ints:
        """A case teaches nothing unless an item that it wants is among its candidates."""
        return np.unique(self.case_of_row[self.is_wanted])

    def thinned(self, scores: Singles, size: int) -> Self:
        """The wanted candidates, and a sample of up to `size` others in each case.

        Half of the sample goes by the softmax of these scores, and half is even.
        """
        case = self.case_of_row
        odds = np.exp(scores.astype(float).clip(-500, 500)) * ~self.is_wanted
        shares = odds / np.maximum(np.bincount(case, odds)[case], np.finfo(float).tiny)
        chances = np.minimum(size * (shares + 1 / self.sizes[case]) / 2, 1)
        chances[self.is_wanted] = 1
        rows = np.flatnonzero(np.diff(np.floor(chances.cumsum()), prepend=0) + self.is_wanted)
        return self._replace(
            features=self.features[rows],
            is_wanted=self.is_wanted[rows],
            log_stands_for=-np.log(chances[rows], dtype=np.float32),
            sizes=np.bincount(case[rows], minlength=len(self.sizes)),
        )

    def ideal_gains(self) -> Floats:
        gains: Floats = DISCOUNTS.cumsum()[np.minimum(self.wanted, DEPTH) - 1]
        return gains

    def gains(self, scores: NDArray[np.floating[Any]]) -> Floats:
        """Each case's nDCG, with its candidates in the order of these scores."""
        cases = np.arange(len(self.sizes))
        is_row = np.arange(self.sizes.max(initial=1)) < self.sizes[:, None]
        left, is_wanted = np.full(is_row.shape, -np.inf, scores.dtype), np.zeros_like(is_row)
        left[is_row], is_wanted[is_row] = scores, self.is_wanted
        gains: Floats = np.zeros(len(cases))
        for discount in DISCOUNTS:
            best = cases, left.argmax(axis=1)
            gains += discount * is_wanted[best]
            left[best], is_wanted[best] = -np.inf, False
        return gains / self.ideal_gains()

    def likelihoods(self, scores: NDArray[np.floating[Any]]) -> Floats:
        """For each case, what training raises: the log softmax of its wanted candidates."""
        case, cases = self.case_of_row, len(self.sizes)
        totals = np.bincount(case, np.exp(scores.astype(float).clip(-500, 500)), cases)
        logs = scores[self.is_wanted] - np.log(totals[case[self.is_wanted]])
        return np.bincount(case[self.is_wanted], logs, cases) / self.ideal_gains()


def rank_case(workspace: Workspace, case: Case, sample_share: float) -> Ranking:
    """With the built-in weights."""
    check_deadline()
    allowed = workspace.derived(Filter)
    allowed.start([])
    if case.candidates is not None:
        allowed.restrict(case.candidates)
    # No case wants what a burst chose, and looking for bursts would take most of the time.
    reader_for(workspace, case.time, is_guarded=False).asker = case.profile.user
    return rank(workspace, case.profile, case.repeats, built_in_weights(), sample_share)[0]


def examples_of(
    workspace: Workspace,
    cases: Iterable[Case],
    now: float,
    dtype: type = np.float32,
    sample_share: float = 1.0,
) -> Examples:
    """The cases are used one by one, so they may share a profile and change the view.

    `now` is the time of the stream's newest event. What was described later is a catalogue that
    came after its history, and does not tell when its items arrived.
    """
    is_wanted = np.zeros(len(workspace.items), np.bool_)
    features: list[Any] = [np.empty((0, len(FEATURES)), dtype)]
    hits, wanted, weights = [is_wanted[:0]], [], []
    for case in cases:
        query = rank_case(workspace, case, sample_share).query
        rows = query.candidates.is_allowed[: query.candidates.rows].nonzero()[0]
        codes, values = query.candidates.code[rows], query.features.by_row()
        if workspace.catalogue.last_added_at > case.time:
            # The catalogue is today's, with items that had yet to arrive.
            added_at = workspace.catalogue.added_at[codes]
            is_there = (added_at <= case.time) | (added_at >= now) | (values[rows, IS_UNTRIED] == 0)
            rows, codes = rows[is_there], codes[is_there]
        is_wanted[case.wanted] = True
        features.append(values[rows].astype(dtype, copy=False))
        hits.append(is_wanted[codes])
        is_wanted[case.wanted] = False
        wanted.append(len(case.wanted))
        weights.append(case.weight)
    sizes = np.array(list(map(len, hits[1:])), np.int64)
    by_case = sizes, np.array(wanted, np.int64), np.array(weights, float)
    by_row = np.concatenate(features), np.concatenate(hits), np.zeros(sizes.sum(), np.float32)
    return Examples(*by_row, *by_case)
