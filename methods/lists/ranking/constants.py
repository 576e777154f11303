"""The network's constants, as arrays and as the JSON object that is stored and exchanged."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, Self

import msgspec
import numpy as np

from ....state.compile.struct import Singles
from .features import Feature

FIRST_UNITS, SECOND_UNITS = 48, 24
DEFAULTS = Path(__file__).with_name("constants.json")
_DIGITS = 4
# No fit comes near this, and sums of such weights cannot overflow.
_LARGEST_WEIGHT = 1e6


class _Stored(msgspec.Struct, forbid_unknown_fields=True):
    first: dict[str, list[float]]
    first_bias: list[float]
    second: list[list[float]]
    second_bias: list[float]
    last: list[float]
    direct: dict[str, float]


class Constants(NamedTuple):
    """score(x) = relu(relu(x @ first + first_bias) @ second + second_bias) @ last + x @ direct"""

    first: Singles
    first_bias: Singles
    second: Singles
    second_bias: Singles
    last: Singles
    direct: Singles

    @classmethod
    def from_json(cls, given: Any) -> Self:
        try:
            stored = msgspec.convert(given, _Stored)
        except msgspec.ValidationError as error:
            raise ValueError(f"these are not the ranking's constants: {error}") from None
        return cls(
            _checked("first", _in_order(stored.first), len(Feature), FIRST_UNITS),
            _checked("first_bias", stored.first_bias, FIRST_UNITS),
            _checked("second", stored.second, FIRST_UNITS, SECOND_UNITS),
            _checked("second_bias", stored.second_bias, SECOND_UNITS),
            _checked("last", stored.last, SECOND_UNITS),
            _checked("direct", _in_order(stored.direct), len(Feature)),
        )

    def to_json(self) -> dict[str, Any]:
        rounded = np.vectorize(lambda weight: float(f"{weight:.{_DIGITS}g}"))
        stored = {name: rounded(weights).tolist() for name, weights in self._asdict().items()}
        for name in "first", "direct":
            stored[name] = {feature.label: stored[name][feature] for feature in Feature}
        return stored


def as_text(stored: Mapping[str, Any]) -> str:
    """JSON with a line for each feature or unit."""
    text = msgspec.json.encode(stored).decode()
    return text.replace("],", "],\n").replace("},", "},\n") + "\n"


@cache
def default_constants() -> Constants:
    return Constants.from_json(msgspec.json.decode(DEFAULTS.read_bytes()))


def _in_order(by_label: Mapping[str, Any]) -> list[Any]:
    labels = [feature.label for feature in Feature]
    if odd := sorted(by_label.keys() ^ labels):
        raise ValueError(
            f"the ranking's constants were fitted for other features ({odd[0]!r} is not in both); "
            "tune again"
        )
    return [by_label[label] for label in labels]


def _checked(name: str, weights: list[Any], *shape: int) -> Singles:
    if np.array(weights, object).shape != shape:
        raise ValueError(f"the ranking's {name!r} must hold {' x '.join(map(str, shape))} numbers")
    if not (np.abs(weights) < _LARGEST_WEIGHT).all():
        raise ValueError(f"the ranking's {name!r} must hold numbers below {_LARGEST_WEIGHT:g}")
    return np.array(weights, np.float32)
