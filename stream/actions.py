"""The usual names of actions, and the ways in which shops and trackers spell them.

An event keeps the action that it was sent with. Whatever gives it a meaning asks `usual_name`.
"""

import re
from functools import lru_cache

SPELLINGS = {
    "view": "page view, pv, detail, detail view, view detail, open, visit, view content",
    "click": "select",
    "play": "listen",
    "watch": "",
    "read": "",
    "share": "",
    "like": "upvote, favorite, favourite, fav, star, thumbs up",
    "save": "bookmark, wishlist, add to wishlist, added to wishlist",
    "cart": "add to cart, added to cart, add cart, cart add, basket, add to basket, add to bag, "
    "product added",
    "purchase": "buy, bought, order, transaction, checkout, order completed, completed order, "
    "order placed, placed order, checkout completed",
    "impression": "view item list, product list viewed",
    "dislike": "downvote, hide, not interested, skip, thumbs down",
    "return": "order cancelled, order canceled",
    "refund": "order refunded",
    "remove_from_cart": "removed from cart, cart remove, remove from basket, product removed",
    "unlike": "unfavorite, unfavourite, unstar",
}
"""By usual name, its others. Case, punctuation, plurals and past tenses need no entry."""

_STAGES = {
    name: stage
    for stage, names in enumerate(
        ["impression", "view", "like save share", "cart", "remove_from_cart unlike", "purchase"]
    )
    for name in names.split()
} | dict.fromkeys(["return", "refund", "dislike"], 6)
_WORD = re.compile(r"[^\W_]+")
_ENDING = re.compile(r"(?<=\w{2})(ed|es|e|s)$")
_OBJECTS = ("item", "product", "article", "video")


def _keys(words: list[str]) -> tuple[str, str]:
    """As it is written, which finds `addtocart`, and without endings, which finds `carts`."""
    return "".join(words), "".join(_ENDING.sub("", word) for word in words)


_USUAL_NAMES = {
    key: usual
    for usual, others in SPELLINGS.items()
    for spelling in filter(None, (usual, *others.split(", ")))
    for key in _keys(_WORD.findall(spelling))
}


@lru_cache(maxsize=4_096)
def usual_name(action: str) -> str | None:
    """`cart` for `Add To Cart`, and `view` for `Product Viewed`. None if it is not known."""
    words = _WORD.findall(action.casefold())
    verb = re.sub(rf"^({'|'.join(_OBJECTS)})s?|({'|'.join(_OBJECTS)})s?$", "", " ".join(words))
    keys = (*_keys(words), *_keys(verb.split()))
    return next((_USUAL_NAMES[key] for key in keys if key in _USUAL_NAMES), None)


def stage_of(action: str) -> int:
    """Its place, from 0 to 7, in the way to a purchase. It orders actions that share a time."""
    return _STAGES.get(usual_name(action) or "", _STAGES["view"])
