"""What each action means: how much it counts in lists, and how a reason names it."""

from collections.abc import Mapping

from ..stream.events import DEFAULT_ACTION

# By past participle: the strength, and the names that streams use.
_USUAL = {
    "viewed": (1, ("view", "page_view", "pageview", "view_item", "detail", "open", "visit")),
    "clicked": (1, ("click", "select_item")),
    "played": (1, ("play", "listen")),
    "watched": (1, ("watch",)),
    "read": (1, ("read",)),
    "shared": (3, ("share",)),
    "liked": (3, ("like", "upvote", "favorite", "favourite", "star")),
    "saved": (3, ("save", "bookmark", "wishlist", "add_to_wishlist")),
    "added to a cart": (3, ("cart", "add_to_cart", "addtocart", "basket")),
    "bought": (5, ("purchase", "buy", "order", "transaction", "checkout")),
    "shown": (0, ("impression", "remove_from_cart")),
    "disliked": (-1, ("dislike", "downvote", "hide", "not_interested", "skip")),
}
DEFAULT_STRENGTHS = {name: float(it) for it, names in _USUAL.values() for name in names}
_PARTICIPLES = {name: word for word, (it, names) in _USUAL.items() for name in names if it > 0}


def strength_of(action: str, actions: Mapping[str, float] | None) -> float:
    """`actions` is the setting. An action that neither it nor the defaults name is a view."""
    strengths = DEFAULT_STRENGTHS | dict(actions or {})
    return strengths.get(action, strengths[DEFAULT_ACTION])


def participle_of(action: str) -> str:
    return _PARTICIPLES.get(action, "chosen")
