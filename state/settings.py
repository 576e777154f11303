"""The settings of a model, checked."""

from typing import Any

import msgspec

from ..stream.values import Scale, shown, to_number

TIE = 1e-9
"""Keeps exact ties from depending on rounding."""
UNIT = 100
"""Ratings are held as whole hundredths, so that sums of them are exact."""

SIMILARITIES = ("pearson", "cosine")
PATHS = ("compose", "most-confident")
MAX_HORIZON = 6


class Settings(msgspec.Struct):
    """Only the scale constrains what is stored, so the rest can change at any start."""

    scale: Scale
    method: str
    epsilon: float | None
    item_threshold: float
    trust_threshold: float
    min_overlap: int
    cache_mb: float
    similarity: str
    horizon: int
    paths: str

    def __post_init__(self) -> None:
        if self.epsilon is not None:
            self.epsilon = _in_range(self.epsilon, "epsilon", 0.001, 10**6)
        self.item_threshold = _in_range(self.item_threshold, "item_threshold", -1, 1)
        self.trust_threshold = _in_range(self.trust_threshold, "trust_threshold", 0, 1)
        self.min_overlap = _whole(self.min_overlap, "min_overlap", 1, 10**9)
        self.cache_mb = _in_range(self.cache_mb, "cache_mb", 0, 2**20)
        self.horizon = _whole(self.horizon, "horizon", 1, MAX_HORIZON)
        require_choice(self.similarity, "similarity", SIMILARITIES)
        require_choice(self.paths, "paths", PATHS)

    def changed(self, changes: dict[str, Any]) -> "Settings":
        """These settings with the changes that are not None. The scale cannot change."""
        fields = msgspec.structs.asdict(self)
        for name in changes:
            require_choice(name, "a setting", tuple(fields))
        fields |= {name: value for name, value in changes.items() if value is not None}
        if (scale := Scale.of(fields.pop("scale"))) != self.scale:
            raise ValueError(
                f"the state has the scale {self.scale}, not {scale}; leave the scale out,"
                " or start a new state"
            )
        return Settings(self.scale, **fields)

    @property
    def tolerance(self) -> float:
        """Epsilon, which by default is the paper's 1.8 on a scale of 1 to 5."""
        return 0.45 * (self.scale.high - self.scale.low) if self.epsilon is None else self.epsilon


def require_choice(value: Any, name: str, choices: tuple[str, ...]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}; not {shown(value)}")


def _in_range(value: Any, name: str, low: float, high: float) -> float:
    number = to_number(value, name)
    if not low <= number <= high:
        raise ValueError(f"{name} must be from {low:,} to {high:,}, not {number:g}")
    return number


def _whole(value: Any, name: str, low: int, high: int) -> int:
    if (number := _in_range(value, name, low, high)) % 1:
        raise ValueError(f"{name} must be a whole number, not {number:g}")
    return int(number)
