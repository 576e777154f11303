"""`max_per`: how many of a list's items may share a value of an attribute."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from ...state.items.catalogue import Catalogue
from ...stream.attributes import MAX_NAME_LENGTH, Scalar
from ...stream.values import shown, to_count, to_text
from .columns import attribute_of, elements_of, key_of
from .conditions import Among, Condition, Not, as_compared

MAX_CAPS = 16


def parse_caps(given: Any) -> dict[str, int]:
    if not isinstance(given, Mapping) or len(given) > MAX_CAPS:
        raise ValueError(
            f'max_per must give counts for up to {MAX_CAPS} attributes, as in {{"brand": 2}},'
            f" not {shown(given)}"
        )
    caps = {}
    for name, most in given.items():
        caps[to_text(name, "an attribute in max_per", MAX_NAME_LENGTH)] = to_count(most, "max_per")
        if not most:
            raise ValueError(f"max_per must allow at least 1 for {shown(name)}")
    return caps


class Caps:
    """One list's counts. An item counts for each element of a list, and for no missing value."""

    def __init__(self, catalogue: Catalogue, most: dict[str, int]) -> None:
        self._catalogue, self._most = catalogue, most
        self._counts: Counter[tuple[str, int]] = Counter()
        self._full: dict[str, list[Scalar]] = {name: [] for name in most}

    def admit(self, item: int) -> bool:
        """Count the item, unless one of its values is full."""
        details, values = self._catalogue[item], {}
        for name in self._most:
            for element in elements_of(attribute_of(details, name)):
                value = as_compared(name, element)
                values[name, key_of(value)] = value
        if any(self._counts[name, key] == self._most[name] for name, key in values):
            return False
        self._counts.update(values.keys())
        for (name, key), value in values.items():
            if self._counts[name, key] == self._most[name]:
                self._full[name].append(value)
        return True

    def conditions(self) -> list[Condition]:
        """What an item must meet to be admitted now."""
        return [Not(Among(name, values)) for name, values in self._full.items() if values]
