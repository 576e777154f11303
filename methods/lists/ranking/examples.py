"""Runs the search on cases whose right answers are known, and keeps the features for a fit."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np

from ....state.reading.profile import Profile
from ....state.reading.workspace import Workspace
from ...deadline import check_deadline
from ..holders import holders_for
from ..selection import Selection, bar_history
from .candidates import CANDIDATES
from .features import FEATURES
from .fitting import Examples
from .search import rank, search_for
from .sources import REPEATS


class Case(NamedTuple):
    """The workspace must not hold what the case wants."""

    profile: Profile
    time: float
    repeats: bool | None
    wanted: Collection[str]


def examples_of(workspace: Workspace, cases: Iterable[Case], most: int) -> Examples:
    """The first `most` cases. They are used one by one, so they may share a profile."""
    search, selection, count = search_for(workspace), workspace.derived(Selection), 0
    chosen, is_wanted = search.chosen, np.zeros(len(workspace.items), np.bool_)
    found = Examples(
        np.zeros((most, CANDIDATES, FEATURES), np.float16),
        np.zeros((most, CANDIDATES), np.bool_),
        np.zeros((most, CANDIDATES), np.bool_),
        np.zeros(most, np.int64),
    )
    for row, (profile, time, repeats, wanted) in zip(range(most), cases, strict=False):
        check_deadline()
        selection.start([])
        bar_history(selection, profile.ratings)
        holders_for(workspace, time).asker = profile.user
        rank(search, profile, selection, REPEATS[repeats])
        size, codes = min(chosen.rows, CANDIDATES), list(map(workspace.items.find, wanted))
        is_wanted[codes] = True
        found.features[row, :size] = chosen.features[: size * FEATURES].reshape(-1, FEATURES)
        found.is_present[row, :size], found.wanted[row] = True, len(wanted)
        found.is_wanted[row, :size] = is_wanted[chosen.item[:size]]
        is_wanted[codes], count = False, row + 1
    return found.rows(slice(count))
