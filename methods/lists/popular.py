"""`popular`: the same answer for everyone. Lists go by count; a prediction is the item's mean."""

from ...state.compile.jit import inlined, inner
from ...state.reading.profile import Profile
from ...state.reading.workspace import Workspace
from ...state.settings import UNIT
from ..answers import Part
from ..method import Estimate, Method, Reasons, fallback_reasons
from ..names import GLOBAL_MEAN, NO_FALLBACK, SCALE_MIDDLE

# An item's mean starts from this many ratings at the mean of all ratings.
_PRIOR_RATINGS = 5


@inlined
def shrunk(mean: float, count: float, usual: float) -> float:
    """The mean of so many ratings, drawn toward the usual rating."""
    return (mean * count + _PRIOR_RATINGS * usual) / (count + _PRIOR_RATINGS)


@inlined
def usual_rating(workspace: Workspace) -> float:
    return workspace.ratings.total / max(workspace.ratings.count, 1)


@inlined
def shrunk_mean(workspace: Workspace, item: int) -> float:
    by_item = workspace.ratings.by_item
    return shrunk(by_item.mean[item], float(by_item.size[item]), usual_rating(workspace))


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
