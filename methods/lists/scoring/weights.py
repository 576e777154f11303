"""The network's weights: as arrays, and as the JSON object that is stored and exchanged."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self

import msgspec
import numpy as np

from ....state.compile.struct import Singles
from ....state.reading.workspace import Workspace
from .. import features  # noqa: F401  (They fill the table.)
from ..pipeline.feature_table import FEATURES

BUILT_IN = Path(__file__).with_name("weights.json")
MOST_UNITS = 256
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
    sample_share: Annotated[float, msgspec.Meta(ge=0.25, le=1)] = 1.0
    """The share of the fetch's budgets with which these weights were fitted, and are used."""


class Weights(NamedTuple):
    """score(x) = relu(relu(x @ first + first_bias) @ second + second_bias) @ last + x @ direct

    The features' priors count beside `direct`.
    """

    first: Singles
    first_bias: Singles
    second: Singles
    second_bias: Singles
    last: Singles
    direct: Singles

    @classmethod
    def from_json(cls, given: Any) -> Self:
        """A feature that it lacks gets no weight, and one that is no more is passed over."""
        try:
            stored = msgspec.convert(given, _Stored)
        except msgspec.ValidationError as error:
            raise ValueError(f"these are not the ranking's weights: {error}") from None
        first_units, second_units = len(stored.first_bias), len(stored.second_bias)
        if not (0 < first_units <= MOST_UNITS and 0 < second_units <= MOST_UNITS):
            raise ValueError(f"each layer of the ranking must have 1 to {MOST_UNITS} units")
        names = [feature.name for feature in FEATURES]
        first = [stored.first.get(name, [0.0] * first_units) for name in names]
        return cls(
            _checked("first", first, len(names), first_units),
            _checked("first_bias", stored.first_bias, first_units),
            _checked("second", stored.second, first_units, second_units),
            _checked("second_bias", stored.second_bias, second_units),
            _checked("last", stored.last, second_units),
            _checked("direct", [stored.direct.get(name, 0.0) for name in names], len(names)),
        )

    def to_json(self) -> dict[str, Any]:
        rounded = np.vectorize(lambda weight: float(f"{weight:.{_DIGITS}g}"))
        stored = {name: rounded(weights).tolist() for name, weights in self._asdict().items()}
        for name in "first", "direct":
            by_feature = zip(FEATURES, stored[name], strict=True)
            stored[name] = {feature.name: row for feature, row in by_feature if feature.is_fitted}
        return stored


def layers(weights: Weights, rows: Singles) -> tuple[Singles, Singles, Singles]:
    """The outputs of both layers, and the score without the priors, for each row of features."""
    first = rows @ weights.first
    first += weights.first_bias
    second = np.maximum(first, 0, out=first) @ weights.second
    second += weights.second_bias
    return (
        first,
        second,
        np.maximum(second, 0, out=second) @ weights.last + rows @ weights.direct,
    )


def priors() -> Singles:
    return np.array([feature.prior for feature in FEATURES], np.float32)


def as_text(stored: Mapping[str, Any]) -> str:
    """JSON with a line for each feature or unit."""
    text = msgspec.json.encode(stored).decode()
    return text.replace("],", "],\n").replace("},", "},\n") + "\n"


@cache
def built_in_weights() -> Weights:
    return Weights.from_json(msgspec.json.decode(BUILT_IN.read_bytes()))


@cache
def popular_weights() -> Weights:
    """For what is popular and well liked, less what the features' priors push away."""
    direct = {"popularity": 0.5, "recent-users-6-weeks": 0.5, "mean-rating": 12}
    layers = {"first_bias": [0], "second": [[0]], "second_bias": [0], "last": [0]}
    return Weights.from_json({"first": {}, "direct": direct} | layers)


def stored_weights(workspace: Workspace) -> Mapping[str, Any] | None:
    """Those that the user set, or else those of the last fit, if it was kept."""
    if workspace.settings.ranking is not None:
        return workspace.settings.ranking
    return workspace.fit.content.get("weights") if workspace.fit else None


class _InUse:
    """Reads the stored weights once."""

    def __init__(self, workspace: Workspace) -> None:
        self.stored: Mapping[str, Any] | None = None
        self.weights = built_in_weights()


def weights_in_use(workspace: Workspace) -> tuple[Weights, float]:
    """With their sample share. That of the built-in weights is in the last fit."""
    in_use, stored = workspace.derived(_InUse), stored_weights(workspace)
    if stored is not in_use.stored:
        in_use.weights = built_in_weights() if stored is None else Weights.from_json(stored)
        in_use.stored = stored
    found = stored or (workspace.fit.content if workspace.fit else {})
    return in_use.weights, found.get("sample_share", 1.0)


def _checked(name: str, weights: list[Any], *shape: int) -> Singles:
    if np.array(weights, object).shape != shape:
        raise ValueError(f"the ranking's {name!r} must hold {' x '.join(map(str, shape))} numbers")
    if not (np.abs(weights) < _LARGEST_WEIGHT).all():
        raise ValueError(f"the ranking's {name!r} must hold numbers below {_LARGEST_WEIGHT:g}")
    return np.array(weights, np.float32)
