"""`popular`: the same answer for everyone. Lists go by count; a prediction is the item's mean."""

import numpy as np

from ...state.compile.jit import inlined, inner, kernel
from ...state.compile.struct import Codes, Floats, Values
from ...state.profile import Profile
from ...state.settings import UNIT
from ...state.workspace import Workspace
from ..answers import Part
from ..method import Estimate, Method, Reasons, fallback_reasons
from ..names import GLOBAL_MEAN, NO_FALLBACK, SCALE_MIDDLE
from .selection import Source
from .windows import SPANS, Window
from .wording import counted

WINDOWS = ("all", *SPANS)
# An item's mean starts from this many ratings at the mean of all ratings.
_PRIOR_RATINGS = 5
# A quiet month is topped up with this many ratings, shared out as in all time.
_PRIOR_MONTH = 200


@inlined
def shrunk_mean(workspace: Workspace, item: int) -> float:
    ratings = workspace.ratings
    prior = _PRIOR_RATINGS * ratings.total / max(ratings.count, 1)
    return float(
        (ratings.by_item.total[item] + prior) / (ratings.by_item.size[item] + _PRIOR_RATINGS)
    )


@inlined
def appeal(workspace: Workspace, item: int) -> float:
    """The shrunk mean's place on the scale, from 0 to 1."""
    return (shrunk_mean(workspace, item) - workspace.low) / (workspace.high - workspace.low)


@inner
def _estimate(method: "Popular", profile: Profile, item: int, time: float) -> Estimate:
    workspace = method.workspace
    if not workspace.ratings.count:
        return (workspace.low + workspace.high) / 2, 0, SCALE_MIDDLE
    raters = int(workspace.ratings.by_item.size[item])
    return shrunk_mean(workspace, item), raters, NO_FALLBACK if raters else GLOBAL_MEAN


class Popular(Method):
    estimate = _estimate

    def reasons(self, profile: Profile, item: int, found: Estimate) -> Reasons:
        ratings, (hundredths, _, fallback) = self.workspace.ratings, found
        if fallback:
            return fallback_reasons(found)
        mean = ratings.total / ratings.count
        parts = Part("global-mean", mean / UNIT), Part("item-bias", (hundredths - mean) / UNIT)
        return list(parts), [], []


def counts_in(workspace: Workspace, window: str, time: float) -> Values:
    """Current ratings by item. "all" has every one, whatever the time."""
    if window == "all":
        return workspace.ratings.by_item.size
    return workspace.derived(Window, SPANS[window]).ending(time)


def most_rated(workspace: Workspace, window: str, time: float, least: float = 0.0) -> Source:
    counts = counts_in(workspace, window, time)
    when = "" if window == "all" else f" in the last {window}"

    def reasons(items: Codes) -> list[str]:
        return [counted(count, "rating") + when for count in counts[items].tolist()]

    return Source(counts.astype(np.float64), reasons, least=least)


def liked_now(workspace: Workspace, month: Values) -> Source:
    """What is popular and well liked, given the month's counts. It offers every item."""
    by_item, scores = workspace.ratings.by_item, np.empty(len(workspace.items))
    _score_liked_now(workspace, month, scores)

    def reason(item: int) -> str:
        if not by_item.size[item]:
            return "Not rated yet"
        recent = f", {month[item]:,} in the last month" if month[item] else ""
        ratings = counted(by_item.size[item], "rating")
        return (
            f"Averages {by_item.total[item] / by_item.size[item] / UNIT:.1f} from {ratings}{recent}"
        )

    return Source(scores, lambda items: list(map(reason, items.tolist())), "popular", -np.inf)


@kernel
def _score_liked_now(workspace: Workspace, month: Values, scores: Floats) -> None:
    size, top_up = workspace.ratings.by_item.size, _PRIOR_MONTH / max(workspace.ratings.count, 1)
    for item in range(len(scores)):
        scores[item] = (month[item] + top_up * size[item]) * appeal(workspace, item) ** 3
