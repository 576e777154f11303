"""The shelves that are set, their variants, and which variant a user gets."""

from itertools import accumulate
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from ...state.hashing import id_hash
from ...state.reading.view import View
from ...stream.events import Shelf
from ...stream.tabular import Rows
from ...stream.values import shown
from .answers import NamedShelf
from .outcomes import first_id

_BITS_64 = 2**64 - 1
# SplitMix64's finaliser (Steele, Lea and Flood 2014).
_ROUNDS = (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)


class Variant(NamedTuple):
    name: str | None
    """None for a shelf that has no variants."""
    share: float
    external: bool
    list: str
    options: dict[str, Any]


def all_shelves(view: View) -> list[NamedShelf]:
    names = sorted(str(key[1]) for key in view.documents if key[0] == "shelf")
    # Copies, so that a caller can edit one and set it again.
    found = msgspec.to_builtins([shelf for name in names if (shelf := _find(view, name))])
    return Rows(NamedShelf(**fields) for fields in found)


def shelf_named(view: View, name: str) -> NamedShelf:
    if (shelf := _find(view, name)) is None:
        raise ValueError(f"there is no shelf {shown(name)}")
    return shelf


def _find(view: View, name: str) -> NamedShelf | None:
    kept = view.documents.get(("shelf", name))
    if kept is None or not kept.content:
        return None
    fields: dict[str, Any] = kept.content | {"variants": dict(kept.content["variants"]) or None}
    return NamedShelf(name, **fields, since=kept.time)


def variants_of(shelf: NamedShelf | Shelf) -> list[Variant]:
    """A variant's options replace the shelf's one by one, and null takes one away."""
    if not shelf.variants:
        return [Variant(None, 1.0, False, shelf.list, shelf.options)]
    total = sum(given["share"] for given in shelf.variants.values())
    return [
        Variant(
            name,
            given["share"] / total,
            given.get("external", False),
            given.get("list", shelf.list),
            shelf.options | given.get("options", {}),
        )
        for name, given in shelf.variants.items()
    ]


def assigned(shelf: NamedShelf, hashes: int | NDArray[np.uint64]) -> Any:
    """The variant's place for an id's hash, or for each. Each experiment draws anew."""
    bits: Any = hashes ^ id_hash(f"{shelf.name} {shelf.since:.6f}")
    for shift, factor in _ROUNDS:
        bits = (bits ^ bits >> shift) * factor & _BITS_64
    bounds = list(accumulate(variant.share for variant in variants_of(shelf)))[:-1]
    return sum((bits >> 32) >= bound * 2**32 for bound in bounds)


def variant_for(view: View, name: str, user: str | None) -> Variant:
    """A visitor with no id gets the control."""
    shelf = shelf_named(view, name)
    variants = variants_of(shelf)
    if user is None or len(variants) == 1:
        return variants[0]
    return variants[int(assigned(shelf, first_id(view, user, shelf.since)))]
