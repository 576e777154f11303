"""Finding how much of the fetch's budgets a site needs: a list that reads less is quicker.

A few cases are too few to tell lists apart by their hits. So a list is judged by the gain that
the ranking expects of it: each item's chance of being wanted is the softmax of its score with
the whole budgets.
"""

from collections.abc import Iterator

import numpy as np

from ....state.compile.struct import Codes, Floats
from ....state.reading.workspace import Workspace
from ..rules.odds import unsqueezed
from .examples import DEPTH, DISCOUNTS, Case, rank_case

SHARES = 1.0, 0.5, 0.35, 0.25
_CASES = 100
_MOST_LOSS = 0.005
"""Of the expected gain. On real data, measured nDCG falls by up to twice the expected loss."""
_LEAST_EVENTS = 50_000
"""With fewer, lists hardly reach the budgets, and a trial says nothing of the site as it grows."""


class ShareTrial:
    """Ranks a fit's first cases that allow repeats with each share."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._tried = workspace, 0
        self._gains = np.zeros(len(SHARES))
        self._is_useful = workspace.ratings.count + workspace.interactions.count >= _LEAST_EVENTS

    def trying(self, cases: Iterator[Case]) -> Iterator[Case]:
        """Passes each case on, since it holds only until the next is drawn."""
        for case in cases:
            if self._is_useful and self._tried < _CASES and case.repeats is not False:
                self._gains += case.weight * self._expected_gains(case)
                self._tried += 1
            yield case

    @property
    def share(self) -> float:
        """The least that loses next to nothing, once enough cases have been tried."""
        if self._tried < _CASES:
            return 1.0
        is_enough = np.logical_and.accumulate(self._gains >= (1 - _MOST_LOSS) * self._gains[0])
        return SHARES[is_enough.sum() - 1]

    def _expected_gains(self, case: Case) -> Floats:
        lists = [self._listed(case, share) for share in SHARES]
        items, scores = lists[0]
        odds = np.exp(np.clip(list(map(unsqueezed, scores.tolist())), -500, 500))
        chance = dict(zip(items.tolist(), odds / odds.sum(), strict=True))
        gains = np.zeros(len(SHARES))
        for k, (items, _) in enumerate(lists):
            top = [chance.get(item, 0) for item in items[:DEPTH].tolist()]
            gains[k] = np.dot(top, DISCOUNTS[: len(top)])
        return gains

    def _listed(self, case: Case, share: float) -> tuple[Codes, Floats]:
        """The best first."""
        ranking = rank_case(self._workspace, case, share)
        order = np.argsort(-ranking.listed_score[: ranking.listed], kind="stable")
        return ranking.listed_item[order], ranking.listed_score[order]
