"""A caller's `boost`, `pin` and `quota`, checked."""

import pickle
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, Self

from ....stream.values import shown, to_count, to_id, to_number
from ...filters.conditions import Condition, parse_where

MAX_BOOSTS = 8
MAX_QUOTAS = 8
MAX_PINS = 100
MAX_FACTOR = 1_000_000
MAX_PLACES = 10_000
"""A list with rules is built from its first place, however late the page."""
_MOST_KEPT, _LONGEST_KEPT = 256, 8_192


class Boost(NamedTuple):
    where: Condition
    by: float


class Quota(NamedTuple):
    where: Condition
    share: float


class Rules(NamedTuple):
    boosts: list[Boost]
    pins: dict[str, int]
    """Places, from 1, by item."""
    quotas: list[Quota]

    @classmethod
    def of(cls, boost: Any, pin: Any, quota: Any, end: int) -> Self | None:
        """None if there is no rule. `end` is the list's last place."""
        if boost is None and pin is None and quota is None:
            return None
        boosts, quotas = _checked(boost, quota)
        rules = cls(boosts, _pins(pin), quotas)
        if not any(rules):
            return None
        if end > MAX_PLACES:
            raise ValueError(f"with boost, pin or quota, offset + n may be at most {MAX_PLACES:,}")
        return rules


_kept: dict[bytes, tuple[list[Boost], list[Quota]]] = {}


def _checked(boost: Any, quota: Any) -> tuple[list[Boost], list[Quota]]:
    """A site sends the same rules with every query. They get the same lists, checked once."""
    try:
        key = pickle.dumps((boost, quota))
    except (pickle.PicklingError, TypeError, AttributeError, RecursionError):
        return _boosts(boost), _quotas(quota)
    if (checked := _kept.get(key)) is None:
        checked = _boosts(boost), _quotas(quota)
        if len(_kept) >= _MOST_KEPT:
            _kept.clear()
        if len(key) <= _LONGEST_KEPT:
            _kept[key] = checked
    return checked


def _boosts(given: Any) -> list[Boost]:
    boosts = [Boost(*rule) for rule in _rules(given, "boost", "by", MAX_BOOSTS)]
    for _, by in boosts:
        if not 1 / MAX_FACTOR <= by <= MAX_FACTOR:
            raise ValueError(
                f"boost: by must be from {1 / MAX_FACTOR:f} to {MAX_FACTOR}, not {by:g}"
            )
    return [boost for boost in boosts if boost.by != 1]


def _quotas(given: Any) -> list[Quota]:
    quotas = [Quota(*rule) for rule in _rules(given, "quota", "share", MAX_QUOTAS)]
    for _, share in quotas:
        if not 0 < share <= 1:
            raise ValueError(f"quota: share must be above 0 and at most 1, not {share:g}")
    if round(sum(quota.share for quota in quotas), 9) > 1:
        raise ValueError("quota: the shares add up to more than 1")
    return quotas


def _rules(given: Any, name: str, number: str, most: int) -> Iterator[tuple[Condition, float]]:
    """One rule counts as a list of one."""
    rules = [] if given is None else [given] if isinstance(given, Mapping) else given
    if not isinstance(rules, list | tuple) or len(rules) > most:
        raise ValueError(f"{name} must be a list of up to {most} rules, not {shown(given)}")
    for rule in rules:
        if not isinstance(rule, Mapping) or rule.keys() != {"where", number}:
            raise ValueError(f'{name}: a rule has "where" and "{number}", not {shown(rule)}')
        try:
            yield parse_where(rule["where"]), to_number(rule[number], number)
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None


def _pins(given: Any) -> dict[str, int]:
    if given is None:
        return {}
    if not isinstance(given, Mapping) or len(given) > MAX_PINS:
        raise ValueError(
            f'pin must give places for up to {MAX_PINS} items, as in {{"sku7": 1}},'
            f" not {shown(given)}"
        )
    pins: dict[str, int] = {}
    for item, place in given.items():
        if not 1 <= (place := to_count(place, "a pin's place")) <= MAX_PLACES:
            raise ValueError(f"pin: places run from 1 to {MAX_PLACES:,}, not {place}")
        if place in pins.values():
            raise ValueError(f"pin: two items have place {place}")
        pins[to_id(item, "a pinned item")] = place
    return pins
