"""A caller's `where`, checked and reduced to a few kinds of condition."""

from collections.abc import Iterable, Iterator, Mapping
from difflib import get_close_matches
from typing import Any, NamedTuple

from ...stream.attributes import MAX_NAME_LENGTH, Scalar, comparable, to_scalar
from ...stream.values import shown, to_text

MAX_DEPTH = 16
MAX_PARTS = 256
"""Objects, keys and the values of `$all`, together."""
MAX_VALUES = 10_000
TAGS = "tags"

_COMPARISONS = ("$lt", "$lte", "$gt", "$gte")
_ON_A_VALUE = ("$eq", "$ne", *_COMPARISONS, "$in", "$nin", "$all", "$exists", "$not")
_ON_FILTERS = ("$and", "$or", "$not")


class Among(NamedTuple):
    """The attribute, or an element of it, is one of the values."""

    name: str
    values: list[Scalar]


class Compared(NamedTuple):
    name: str
    operator: str
    bound: float | str


class Exists(NamedTuple):
    name: str


class Not(NamedTuple):
    part: "Condition"


class All(NamedTuple):
    parts: list["Condition"]


class Either(NamedTuple):
    parts: list["Condition"]


Condition = Among | Compared | Exists | Not | All | Either


def parse_where(where: Any) -> Condition:
    """The `ValueError` names what is wrong. No more is read than the limits allow."""
    try:
        return _Parser().filter(where, 1)
    except ValueError as error:
        raise ValueError(f"where: {error}") from None


def as_compared(name: str, value: Scalar) -> Scalar:
    """The form in which a filter sees a value: a tag has no case, and a time is a number."""
    if not isinstance(value, str):
        return value
    return value.casefold() if name == TAGS else comparable(value)


def attributes_in(condition: Condition, is_needed: bool = True) -> Iterator[tuple[str, bool]]:
    """Each with whether the condition lets items in by it, and does not only keep them out."""
    if isinstance(condition, Not):
        yield from attributes_in(condition.part, not is_needed)
    elif isinstance(condition, All | Either):
        for part in condition.parts:
            yield from attributes_in(part, is_needed)
    else:
        yield condition.name, is_needed


def suggestion(name: str, known: Iterable[str]) -> str:
    closest = get_close_matches(name, list(known), 1)
    return f"; did you mean {shown(closest[0])}?" if closest else ""


class _Parser:
    def __init__(self) -> None:
        self._parts = self._values = 0

    def filter(self, given: Any, depth: int) -> Condition:
        if not isinstance(given, Mapping):
            raise ValueError(f"a filter must be an object, not {shown(given)}")
        return All([self._entry(*entry, depth) for entry in self._entries(given, depth)])

    def _entries(self, given: Mapping[Any, Any], depth: int) -> Iterator[tuple[str, Any]]:
        if depth > MAX_DEPTH:
            raise ValueError(f"it is nested more than {MAX_DEPTH} deep")
        self._count_parts(1 + len(given))
        return ((to_text(key, "a key", MAX_NAME_LENGTH), value) for key, value in given.items())

    def _count_parts(self, parts: int) -> None:
        self._parts += parts
        if self._parts > MAX_PARTS:
            raise ValueError(f"it has more than {MAX_PARTS} parts; $in takes many values as one")

    def _entry(self, key: str, value: Any, depth: int) -> Condition:
        if key == "$not":
            return Not(self.filter(value, depth + 1))
        if key in _ON_FILTERS:
            parts = [self.filter(part, depth + 1) for part in _listed(key, value)]
            return All(parts) if key == "$and" else Either(parts)
        if key.startswith("$"):
            raise _no_operator(key, "beside attributes", _ON_FILTERS)
        return self._tests(key, value, depth + 1)

    def _tests(self, name: str, given: Any, depth: int) -> Condition:
        if not isinstance(given, Mapping):
            return Among(name, [_operand(name, given)])
        if not given:
            raise ValueError(f"{shown(name)} has no test")
        return All([self._test(name, *entry, depth) for entry in self._entries(given, depth)])

    def _test(self, name: str, operator: str, given: Any, depth: int) -> Condition:
        match operator:
            case "$eq" | "$ne":
                among = Among(name, [_operand(name, given)])
                return among if operator == "$eq" else Not(among)
            case "$in" | "$nin":
                among = Among(name, self._operands(name, operator, given))
                return among if operator == "$in" else Not(among)
            case "$all":
                values = self._operands(name, operator, given)
                self._count_parts(len(values))
                return All([Among(name, [value]) for value in values] or [Among(name, [])])
            case "$exists":
                if not isinstance(given, bool):
                    raise ValueError(f"$exists takes true or false, not {shown(given)}")
                return Exists(name) if given else Not(Exists(name))
            case "$not":
                return Not(self._tests(name, given, depth + 1))
        if operator not in _COMPARISONS:
            raise _no_operator(operator, f"for {shown(name)}", _ON_A_VALUE)
        if isinstance(bound := _operand(name, given), bool):
            raise ValueError(f"{operator} takes a number, a time or text, not {shown(given)}")
        return Compared(name, operator, bound)

    def _operands(self, name: str, operator: str, given: Any) -> list[Scalar]:
        values = _listed(operator, given)
        self._values += len(values)
        if self._values > MAX_VALUES:
            raise ValueError(f"it has more than {MAX_VALUES:,} values")
        return [_operand(name, value) for value in values]


def _listed(operator: str, given: Any) -> Any:
    if not isinstance(given, list | tuple | set | frozenset) and getattr(given, "ndim", 0) != 1:
        raise ValueError(f"{operator} takes a list, not {shown(given)}")
    return given


def _operand(name: str, given: Any) -> Scalar:
    try:
        value = to_scalar(given)
    except TypeError:
        hint = "; for several, use $in or $all" if isinstance(given, list | tuple) else ""
        raise ValueError(
            f"{shown(name)} takes a number, text, boolean or time, not {shown(given)}{hint}"
        ) from None
    if value is None:
        raise ValueError(f"{shown(name)} cannot be compared with {shown(given)}; use $exists")
    return as_compared(name, value)


def _no_operator(operator: str, place: str, known: tuple[str, ...]) -> ValueError:
    return ValueError(f"{shown(operator)} is no operator {place}; there are {', '.join(known)}")
