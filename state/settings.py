"""The settings of a model, checked."""

import copy
import math
from collections.abc import Mapping
from typing import Any

import msgspec

from ..stream.events import to_action
from ..stream.values import DAY, Scale, shown, to_number

TIE = 1e-9
"""Keeps exact ties from depending on rounding."""
UNIT = 100
"""Ratings are held as whole hundredths, so that sums of them are exact."""

SIMILARITIES = ("pearson", "cosine")
PATHS = ("compose", "most-confident")
MAX_HORIZON = 6
MAX_STRENGTH = 1_000


class Settings(msgspec.Struct):
    """Only the scale constrains what is stored, so the rest can change at any time.

    A change makes a new object: workspaces tell by its identity whether they are current.
    """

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
    actions: dict[str, float] | None = None
    keep_days: float | None = None
    ranking: dict[str, Any] | None = None
    auto_tune: bool = True
    goal: str | None = None

    def __post_init__(self) -> None:
        self.scale = Scale.of(self.scale)
        if self.actions is not None:
            self.actions = _strengths(self.actions)
        if isinstance(self.ranking, Mapping):
            self.ranking = copy.deepcopy(dict(self.ranking))
        if self.auto_tune not in (True, False):
            raise ValueError(f"auto_tune must be true or false, not {shown(self.auto_tune)}")
        self.auto_tune = bool(self.auto_tune)
        if self.goal is not None:
            self.goal = to_action(self.goal)
        if self.keep_days is not None:
            self.keep_days = _in_range(self.keep_days, "keep_days", 0.0001, 10**6)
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
        fields = msgspec.structs.asdict(self)
        for name in changes:
            require_choice(name, "a setting", tuple(fields))
        return Settings(**fields | changes)

    def require_fit(self, old: "Settings", has_ratings: bool) -> None:
        if has_ratings and self.scale != old.scale:
            raise ValueError(
                f"the state has the scale {old.scale}, not {self.scale}; leave the scale out,"
                " or start a new state"
            )

    @property
    def keep_seconds(self) -> float:
        return math.inf if self.keep_days is None else self.keep_days * DAY

    @property
    def tolerance(self) -> float:
        """Epsilon, which by default is the paper's 1.8 on a scale of 1 to 5."""
        return 0.45 * (self.scale.high - self.scale.low) if self.epsilon is None else self.epsilon


def require_choice(value: Any, name: str, choices: tuple[str, ...]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}; not {shown(value)}")


def _strengths(actions: Any) -> dict[str, float]:
    if not isinstance(actions, Mapping):
        raise ValueError(f"actions must map names to strengths, not {shown(actions)}")
    return {
        to_action(name): _in_range(strength, f"the strength of {name}", -MAX_STRENGTH, MAX_STRENGTH)
        for name, strength in actions.items()
    }


def _in_range(value: Any, name: str, low: float, high: float) -> float:
    number = to_number(value, name)
    if not low <= number <= high:
        raise ValueError(f"{name} must be from {low:,} to {high:,}, not {number:g}")
    return number


def _whole(value: Any, name: str, low: int, high: int) -> int:
    if (number := _in_range(value, name, low, high)) % 1:
        raise ValueError(f"{name} must be a whole number, not {number:g}")
    return int(number)
