"""What each action means: how much it counts in lists, and how a reason names it."""

from collections.abc import Mapping

from ..stream.actions import usual_name
from ..stream.events import DEFAULT_ACTION

# By usual name: the strength, and the past participle.
_MEANINGS = {
    "view": (1, "viewed"),
    "click": (1, "clicked"),
    "play": (1, "played"),
    "watch": (1, "watched"),
    "read": (1, "read"),
    "share": (3, "shared"),
    "like": (3, "liked"),
    "save": (3, "saved"),
    "cart": (3, "added to a cart"),
    "purchase": (5, "bought"),
    "impression": (0, "shown"),
    "dislike": (-1, "disliked"),
    "return": (0, "returned"),
    "refund": (0, "returned"),
    "remove_from_cart": (0, "removed from a cart"),
    "unlike": (0, "no longer liked"),
}
DEFAULT_STRENGTHS = {name: float(it) for name, (it, _) in _MEANINGS.items()}
_PARTICIPLES = {name: word for name, (it, word) in _MEANINGS.items() if it > 0}


def strength_of(action: str, actions: Mapping[str, float] | None) -> float:
    """`actions` is the setting. An action that neither it nor the defaults name is a view."""
    strengths = DEFAULT_STRENGTHS | dict(actions or {})
    return strengths.get(action, strengths[usual_name(action) or DEFAULT_ACTION])


def participle_of(action: str) -> str:
    return _PARTICIPLES.get(usual_name(action) or "", "chosen")
