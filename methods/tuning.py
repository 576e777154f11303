"""`tune`: refits the ranking on a model's earlier events, and tests it on the later ones.

The events are cut twice by time. The fit learns, from the first part, what users did in the second.
The test asks, from both, what they did in the third.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..state.reading.profile import Profile
from ..state.reading.workspace import Workspace, query_time
from ..state.settings import UNIT
from ..state.tables.log import ACTION_BITS
from ..state.writing.time_rule import TICK
from ..stream.table import InteractionTable, RatingTable, Table
from .actions import strength_of
from .answers import Tuning
from .calls.storing import Storing
from .inspection import current_interactions, current_ratings
from .lists.holders import holders_for
from .lists.ranking.constants import Constants, default_constants
from .lists.ranking.examples import Case, examples_of
from .lists.ranking.fitting import Examples, fit, gains

FIT_FROM, TEST_FROM = 0.8, 0.9
"""Shares of the events."""
LEAST_CASES = 100
MOST_EVENTS = 5_000_000
MOST_FIT_CASES, MOST_TEST_CASES = 20_000, 10_000
_MOST_CASES_PER_USER = 8
_RATINGS_AHEAD = 10
_UNTIMED_SECONDS = 1.5 * TICK
_LIKED_FROM = 0.75
"""A share of the scale."""

Rows = NDArray[np.intp]


class UntimedError(ValueError):
    """There is no telling the earlier events from the later ones."""


class Stretch(NamedTuple):
    """Some of a model's events, in order of time."""

    ratings: RatingTable
    interactions: InteractionTable


def tune(model: Storing) -> Tuning:
    events = model.state.read(
        lambda view: Stretch(current_ratings(view), current_interactions(view))
    )
    _require_times(events.interactions)
    early, middle, late = cut(events)
    learner = model.clone({"keep_days": None, "ranking": None})
    learner.state.apply(early)
    lessons = learner.state.read(_examples, middle, MOST_FIT_CASES).instructive()
    learner.state.apply(middle)
    test = learner.state.read(_examples, late, MOST_TEST_CASES)
    fitted_on, tested_on = len(lessons.wanted), len(test.wanted)
    if min(fitted_on, tested_on) < LEAST_CASES:
        raise ValueError(
            f"too few events to tune on: they give {fitted_on} cases to fit and {tested_on} to "
            f"test, and each needs {LEAST_CASES}"
        )
    stored = fit(lessons, default_constants()).to_json()
    before, after = (
        float(gains(Constants.from_json(dict(it)) if it else default_constants(), test).mean())
        for it in (model.ranking, stored)
    )
    if after > before:
        model.ranking = stored
    return Tuning(fitted_on, tested_on, before, after, after > before)


def _require_times(interactions: InteractionTable) -> None:
    """The order of a file may mean nothing, and a fit to it then ruins the lists."""
    gaps = np.diff(np.unique(interactions.timestamps))
    if len(gaps) and np.median(gaps) < _UNTIMED_SECONDS:
        raise UntimedError("tuning needs times, and most of these interactions came without one")


def cut(events: Stretch) -> tuple[Stretch, Stretch, Stretch]:
    """The newest `MOST_EVENTS` in three parts. Events of the same time come in a seeded order."""
    times = np.concatenate([table.timestamps for table in events])
    order = np.lexsort((np.random.default_rng(0).random(len(times)), times))[-MOST_EVENTS:]
    ends, ratings = [int(share * len(order)) for share in (FIT_FROM, TEST_FROM)], len(events[0])
    early, middle, late = (
        Stretch(events[0][rows[rows < ratings]], events[1][rows[rows >= ratings] - ratings])
        for rows in np.split(order, ends)
    )
    return early, middle, late


def _examples(workspace: Workspace, later: Stretch, most: int) -> Examples:
    return examples_of(workspace, _cases(workspace, later), most)


def _cases(workspace: Workspace, later: Stretch) -> Iterator[Case]:
    """A case is a user as they were before one of their moments, in a seeded order.

    It wants what they then chose, or what they liked among their next few ratings.
    """
    kinds = _of_ratings(workspace, later.ratings), _of_interactions(workspace, later.interactions)
    steps = [(kind, *step) for kind in kinds for step in kind.steps()]
    profile, now = Profile(), query_time(workspace, np.nan)
    for place in np.random.default_rng(0).permutation(len(steps)):
        kind, user, rows = steps[place]
        stored, moment = workspace.profile(user), kind.table.timestamps[rows[0]]
        profile.user = stored.user
        profile.ratings.fill(stored.ratings, *kinds[0].before(user, moment))
        profile.interactions.fill(stored.interactions, *kinds[1].before(user, moment))
        wanted = set(kind.table.items[rows[kind.is_liked[rows]]])
        if wanted and profile.ratings.size + profile.interactions.size:
            yield Case(profile, now, None, wanted)


class _Later:
    """Ratings or interactions that the workspace has not learned, by user."""

    def __init__(
        self, workspace: Workspace, table: Table, values: NDArray[Any], is_liked: NDArray[np.bool_]
    ) -> None:
        self.table, self.is_liked, self._values = table, is_liked, values.astype(np.int32)
        self._items, users = workspace.items.find_column(table.items), table.users
        order = np.argsort(users.codes, kind="stable")
        parts = np.split(order, np.flatnonzero(np.diff(users.codes[order])) + 1)
        self._rows = {users.names[users.codes[rows[0]]]: rows for rows in parts if len(rows)}

    def steps(self) -> Iterator[tuple[str, Rows]]:
        """Each user, with the rows that a case may want."""
        for user, rows in self._rows.items():
            starts = np.unique(self.table.timestamps[rows], return_index=True)[1]
            ends = [*starts[1:], len(rows)]
            for step in range(0, len(starts), -(-len(starts) // _MOST_CASES_PER_USER)):
                ahead = starts[step] + _RATINGS_AHEAD if isinstance(self.table, RatingTable) else 0
                yield user, rows[starts[step] : max(ends[step], ahead)]

    def before(self, user: str, time: float) -> tuple[list[int], list[int], list[float]]:
        """The items, values and times of the user's earlier rows, less unknown items."""
        rows = self._rows.get(user, np.empty(0, np.intp))
        rows = rows[(self.table.timestamps[rows] < time) & (self._items[rows] > 0)]
        times = self.table.timestamps[rows]
        return self._items[rows].tolist(), self._values[rows].tolist(), times.tolist()


def _of_ratings(workspace: Workspace, table: RatingTable) -> _Later:
    values = np.rint(table.ratings * UNIT)
    least = workspace.low + _LIKED_FROM * (workspace.high - workspace.low)
    return _Later(workspace, table, values, values >= least)


def _of_interactions(workspace: Workspace, table: InteractionTable) -> _Later:
    names, codes = table.actions.names, table.actions.codes
    actions = np.array(holders_for(workspace, np.inf).strengths.codes_of(names), np.int64)
    is_liked = np.array([strength_of(name, workspace.settings.actions) > 0 for name in names], bool)
    return _Later(workspace, table, table.counts << ACTION_BITS | actions[codes], is_liked[codes])
