"""The form of a shelf's fields. Only a model can tell whether its options make a list."""

from collections.abc import Mapping
from typing import Any

from .values import shown, to_id, to_number

LISTS = ("recommend", "similar_items", "trending", "rerank")
METRICS = ("conversion", "revenue")
MAX_SHELVES = 1_000
MAX_SHELF_BYTES = 64_000
MAX_VARIANTS = 10
LEAST_SHARE = 0.01
_OF_A_VARIANT = ("share", "external", "list", "options")


def to_choice(value: Any, name: str, choices: tuple[str, ...]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}; not {shown(value)}")
    return value


def to_object(value: Any, name: str, known: tuple[str, ...] | None = None) -> dict[str, Any]:
    """A misspelt field would change a live shelf in silence, so only the `known` are taken."""
    if not isinstance(value, Mapping):
        raise ValueError(f"{name} must be an object, not {shown(value)}")
    for field, given in value.items() if known else ():
        if known and field not in known and given is not None:
            raise ValueError(f"{name} has no field {shown(field)}, only {', '.join(known)}")
    return dict(value)


def to_variants(value: Any) -> dict[str, dict[str, Any]]:
    """In the given order, each with its share. The first is the control."""
    given = to_object(value, "variants")
    if not 2 <= len(given) <= MAX_VARIANTS:
        raise ValueError(f"a shelf may have 2 to {MAX_VARIANTS} variants, not {len(given)}")
    variants = {}
    for name, fields in given.items():
        name = to_id(name, "a variant's name")
        try:
            variants[name] = _to_variant(fields, 1 / len(given))
        except ValueError as error:
            raise ValueError(f"variant {shown(name)}: {error}") from None
    if abs((total := sum(variant["share"] for variant in variants.values())) - 1) > 0.011:
        raise ValueError(f"the variants' shares must add up to 1, not {total:g}")
    return variants


def _to_variant(value: Any, even_share: float) -> dict[str, Any]:
    given = {k: it for k, it in to_object(value, "it", _OF_A_VARIANT).items() if it is not None}
    variant: dict[str, Any] = {"share": to_number(given.get("share", even_share), "share")}
    if not LEAST_SHARE <= variant["share"] < 1:
        raise ValueError(f"share must be from {LEAST_SHARE} to below 1, not {variant['share']:g}")
    if not isinstance(is_external := given.get("external", False), bool):
        raise ValueError(f"external must be true or false, not {shown(is_external)}")
    if is_external and (given.get("list") or given.get("options")):
        raise ValueError("your site makes an external variant's list, so it takes no options")
    if is_external:
        variant["external"] = True
    if "list" in given:
        variant["list"] = to_choice(given["list"], "list", LISTS)
    if options := to_object(given.get("options", {}), "options"):
        variant["options"] = options
    return variant
