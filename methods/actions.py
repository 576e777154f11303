"""What each action means: how much it counts in lists, and how a reason names it."""

from collections.abc import Mapping
from typing import NamedTuple

from ..stream.actions import usual_name
from ..stream.events import DEFAULT_ACTION

PURCHASES, CARTS, LIKES = 1, 2, 4
"""The groups of actions that can be taken back, as bits."""


class Meaning(NamedTuple):
    strength: float
    participle: str = "chosen"
    group: int = 0
    undoes: int = 0
    """The group whose earlier actions on the same item this one cancels."""


_MEANINGS = {
    "view": Meaning(1, "viewed"),
    "click": Meaning(1, "clicked"),
    "play": Meaning(1, "played"),
    "watch": Meaning(1, "watched"),
    "read": Meaning(1, "read"),
    "share": Meaning(3, "shared"),
    "like": Meaning(3, "liked", LIKES),
    "save": Meaning(3, "saved"),
    "cart": Meaning(3, "added to a cart", CARTS),
    "purchase": Meaning(5, "bought", PURCHASES),
    "impression": Meaning(0),
    "dislike": Meaning(-1),
    "return": Meaning(0, undoes=PURCHASES),
    "refund": Meaning(0, undoes=PURCHASES),
    "remove_from_cart": Meaning(0, undoes=CARTS),
    "unlike": Meaning(0, undoes=LIKES),
}
DEFAULT_STRENGTHS = {name: float(meaning.strength) for name, meaning in _MEANINGS.items()}
PARTICIPLES = sorted({meaning.participle for meaning in _MEANINGS.values()})


def strength_of(action: str, actions: Mapping[str, float] | None) -> float:
    """`actions` is the setting. An action that neither it nor the defaults name is a view."""
    strengths = DEFAULT_STRENGTHS | dict(actions or {})
    return strengths.get(action, strengths[usual_name(action) or DEFAULT_ACTION])


def meaning_of(action: str, actions: Mapping[str, float] | None) -> Meaning:
    usual = _MEANINGS.get(usual_name(action) or "", Meaning(0))
    return usual._replace(strength=strength_of(action, actions))
