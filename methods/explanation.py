"""A method's estimate for one pair, put into an answer."""

import msgspec

from ..state.settings import UNIT
from .answers import Explanation, Part, Prediction
from .estimates import estimate_one
from .method import Estimate, Method
from .names import FALLBACKS


def prediction_of(method: Method, user: str, item: str, time: float) -> tuple[Prediction, Estimate]:
    state = method.state
    user_code, item_code = state.users.find(user), state.items.find(item)
    hundredths, support, fallback = found = estimate_one(method, user_code, item_code, time)
    ratings, (low, high) = state.ratings, state.settings.scale
    prediction = Prediction(
        user,
        item,
        min(max(hundredths / UNIT, low), high),
        method.name,
        FALLBACKS[fallback],
        support,
        user_known=bool(ratings.by_left.size[user_code]),
        item_known=bool(ratings.by_right.size[item_code]),
    )
    return prediction, found


def explanation_of(method: Method, user: str, item: str, time: float, n: int | None) -> Explanation:
    prediction, found = prediction_of(method, user, item, time)
    codes = method.state.users.find(user), method.state.items.find(item)
    parts, producers, neighbours = method.reasons(*codes, found)
    if clipped := prediction.rating - found[0] / UNIT:
        parts.append(Part("clipped-to-scale", clipped))
    return Explanation(
        **msgspec.structs.asdict(prediction),
        parts=parts,
        producers=producers[:n],
        neighbours=neighbours[:n],
    )
