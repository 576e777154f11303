"""When a fit is due: at fixed, growing counts of events, and as the stream's time passes."""

import math
from bisect import bisect_right
from typing import Any

import numpy as np

from ....state.compile.struct import Floats
from ....state.reading.workspace import Workspace, newest_time
from ....stream.values import DAY
from ..fetch.own_items import UNTIMED_SECONDS
from ..fetch.past import newest_times

FIRST_COUNT = 2_000
_LONGEST_STEP = 500_000
"""A fit first takes out the events since its milestone, so they must be few."""
_EVEN_FROM = 4 * _LONGEST_STEP
_COUNTS = [0, *(int(FIRST_COUNT * 1.25**step) for step in range(32))]
_DAILY_FROM = 100_000
"""A smaller stream gains too little in a day. Only if expiry keeps it small is it fitted weekly."""


def milestone(workspace: Workspace) -> dict[str, Any]:
    """The last count and the last day or week that the stream has passed, and a fit's aim."""
    before = max(workspace.ratings.count + workspace.interactions.count - 1, 0)
    count = _COUNTS[bisect_right(_COUNTS, before) - 1]
    if before >= _EVEN_FROM:
        count = before - before % _LONGEST_STEP
    period, settings = DAY if count >= _DAILY_FROM else 7 * DAY, workspace.settings
    is_periodic = count >= _DAILY_FROM or (count and settings.keep_days is not None)
    time = newest_time(workspace) // period * period if is_periodic else 0.0
    return {"count": count, "time": time, "goal": settings.goal, "actions": settings.actions}


def is_due(workspace: Workspace) -> bool:
    if not workspace.settings.auto_tune or workspace.settings.ranking is not None:
        return False
    now, last = milestone(workspace), workspace.fit and workspace.fit.content.get("milestone")
    # A count that expiry has taken back below a milestone must not pass it again and again.
    return bool(
        now["count"] and (not last or last != now | {"count": max(now["count"], last["count"])})
    )


def time_of(workspace: Workspace, reached: dict[str, Any]) -> float:
    """A fit learns from the events before this time, so that later batches do not change it.

    It is infinite where times do not tell the earlier events from the later.
    """
    kinds, count = (workspace.ratings, workspace.interactions), reached["count"]
    later = sum(pairs.count for pairs in kinds) - count
    times = newest_times(workspace, later)
    if len(times) < later:
        return math.inf
    time = max(float(times[-later]), reached["time"] or -math.inf)
    left_out = len(times) - times.searchsorted(time)
    return time if left_out <= later + count // 2 and not are_untimed(times[-later:]) else math.inf


def are_untimed(times: Floats) -> bool:
    """Whether most came without one. Their order may mean nothing: views first, then purchases."""
    pauses = np.diff(np.unique(times))
    return bool(len(pauses) and np.median(pauses) < UNTIMED_SECONDS)
