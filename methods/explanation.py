"""A method's estimate for one pair, put into an answer."""

import msgspec

from ..state.reading.workspace import Workspace
from ..state.settings import UNIT
from ..stream.tabular import Rows
from .answers import Explanation, Part, Prediction
from .estimates import estimate_one, predictor_named
from .method import Estimate, method_named
from .names import FALLBACKS


def rating_of(workspace: Workspace, name: str | None, user: str, item: str, time: float) -> float:
    method, (low, high) = predictor_named(workspace, name), workspace.settings.scale
    found = estimate_one(method, workspace.profile(user), workspace.items.find(item), time)
    return min(max(float(found[0]) / UNIT, low), high)


def prediction_of(
    workspace: Workspace, name: str | None, user: str, item: str, time: float
) -> tuple[Prediction, Estimate]:
    method = predictor_named(workspace, name)
    profile, item_code = workspace.profile(user), workspace.items.find(item)
    hundredths, support, fallback = found = estimate_one(method, profile, item_code, time)
    ratings, (low, high) = workspace.ratings, workspace.settings.scale
    prediction = Prediction(
        user,
        item,
        min(max(float(hundredths) / UNIT, low), high),
        method.name,
        FALLBACKS[fallback],
        int(support),
        user_known=bool(profile.ratings.size),
        item_known=bool(ratings.by_item.size[item_code]),
    )
    return prediction, found


def explanation_of(
    workspace: Workspace, name: str | None, user: str, item: str, time: float, n: int | None
) -> Explanation:
    prediction, found = prediction_of(workspace, name, user, item, time)
    method, code = method_named(workspace, name), workspace.items.find(item)
    parts, producers, neighbours = method.reasons(workspace.profile(user), code, found)
    if clipped := prediction.rating - found[0] / UNIT:
        parts.append(Part("clipped-to-scale", clipped))
    return Explanation(
        **msgspec.structs.asdict(prediction),
        parts=Rows(Part(part.name, float(part.value)) for part in parts),
        producers=Rows(producers[:n]),
        neighbours=Rows(neighbours[:n]),
        withheld=Rows(method.withheld(code)),
    )
