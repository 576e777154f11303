"""What a caller may say of a visitor or a cart, checked."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Self

from ...state.settings import UNIT
from ...stream.events import DEFAULT_ACTION, to_action
from ...stream.extras import to_segment
from ...stream.table import python_rating
from ...stream.values import Scale, shown, to_id


class Visitor(NamedTuple):
    """Whom a list is for. The ratings and the session count for this answer alone."""

    user: str | None
    ratings: dict[str, int]
    """Hundredths by item."""
    session: list[tuple[str, str]]
    """Items and actions, oldest first."""
    repeats: bool | None
    only_repeats: bool = False
    segment: str | None = None

    @classmethod
    def of(
        cls, user: Any, ratings: Any, session: Any, repeats: Any, scale: Scale, segment: Any = None
    ) -> Self:
        if repeats not in (None, True, False, "only"):
            raise ValueError(
                f'repeats must be true, false, "only" or left out, not {shown(repeats)}'
            )
        return cls(
            None if user is None else to_id(user, "user"),
            {} if ratings is None else _inline_ratings(ratings, scale),
            [] if session is None else list(map(_step, _several(session, "session"))),
            None if repeats is None else bool(repeats),
            repeats == "only",
            None if segment is None else to_segment(segment),
        )


def cart_of(item: Any) -> list[str]:
    """One item or several."""
    is_one = isinstance(item, str | bytes) or not isinstance(item, Iterable)
    return [to_id(one, "item") for one in ([item] if is_one else _several(item, "item"))]


def _inline_ratings(ratings: Any, scale: Scale) -> dict[str, int]:
    if not isinstance(ratings, Mapping):
        raise ValueError(f"ratings must map items to ratings, not {shown(ratings)}")
    return {
        to_id(item, "item"): round(python_rating(rating, scale) * UNIT)
        for item, rating in ratings.items()
    }


def _several(values: Any, name: str) -> Iterable[Any]:
    if isinstance(values, str):
        return [values]
    if not isinstance(values, Iterable) or isinstance(values, bytes | Mapping | set | frozenset):
        raise ValueError(f"{name} must be a list, not {shown(values)}")
    return values


def _step(given: Any) -> tuple[str, str]:
    if type(given) is str or not isinstance(given, Mapping):
        return to_id(given, "a session's item"), DEFAULT_ACTION
    if unknown := given.keys() - {"item", "action"}:
        raise ValueError(f"a session's step has an item and an action, not {shown(unknown.pop())}")
    action = given.get("action")
    item = to_id(given.get("item"), "a session's item")
    return item, DEFAULT_ACTION if action is None else to_action(action)
