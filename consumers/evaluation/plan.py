"""What an evaluation is to measure, checked before any work starts. A light import."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.util import find_spec
from numbers import Integral
from typing import Any

from ...methods.names import DEFAULT_METHOD, METHODS
from ...state.settings import require_choice
from ...stream.values import shown

RIVER_PEERS = ("river-baseline", "river-biased-mf")
PEERS = ("biases", *RIVER_PEERS)
INTERACTION_PEERS = ("popular", "recent-popular", "own-frequent", "own-decayed", "item-knn", "als")

RATING_PROTOCOLS = ("prequential", "hold-out", "top-n", "sweep", "shilling", "paper")
INTERACTION_PROTOCOLS = ("next-item", "session", "next-basket", "time-split", "unordered", "replay")
PROTOCOLS = (*RATING_PROTOCOLS, *INTERACTION_PROTOCOLS)
SWEPT_SETTINGS = ("epsilon", "item-threshold", "trust-threshold")
USUAL_TEST_SHARE = 0.2
QUICK_CASES = 5_000

_RATING_METHODS = (*METHODS, *PEERS)
_INTERACTION_METHODS = (DEFAULT_METHOD, *INTERACTION_PEERS)
_ALL_METHODS = tuple(dict.fromkeys(_RATING_METHODS + _INTERACTION_METHODS))
_ABLE_METHODS = {
    "top-n": (*_RATING_METHODS, "als"),
    **dict.fromkeys(INTERACTION_PROTOCOLS, _INTERACTION_METHODS),
}
_USUAL_METHODS = {
    "prequential": (DEFAULT_METHOD, "itbcf-cb", "user-cf", "popular", *PEERS),
    "hold-out": (DEFAULT_METHOD, "itbcf-cb", "user-cf", "popular", "biases", "river-biased-mf"),
    # The paper's methods rank by predicting the whole catalogue, which is slow.
    "top-n": (DEFAULT_METHOD, "popular", "als", "biases", "river-biased-mf"),
    "sweep": ("itbcf-cb", "tbcf-cb"),
    "shilling": (DEFAULT_METHOD, "itbcf-plus-no-trust", "itbcf-cb"),
    **dict.fromkeys(INTERACTION_PROTOCOLS, _INTERACTION_METHODS),
}


class UnsuitedDataError(ValueError):
    """The data cannot support a protocol."""


@dataclass(frozen=True)
class Plan:
    protocols: tuple[str, ...] = ()
    """Empty for those that suit the data."""
    methods: tuple[str, ...] = ()
    """Empty for each protocol's usual ones."""
    settings: dict[str, Any] = field(default_factory=dict)
    """Arguments of `Recommender`."""
    sweeps: dict[str, tuple[float, ...]] = field(default_factory=dict)
    """Values by setting; no values stand for the usual ones, and no settings for all three."""
    own_models: Mapping[str, Any] = field(default_factory=dict)
    """The caller's, by their names among the methods."""
    seed: int = 0
    repeats: int | None = None
    test_share: float | None = None
    n: int = 10
    relevant: float | None = None
    seen: bool | None = None
    """Whether lists may hold what the user has interacted with; None leaves it to the data."""
    sample: int | None = None
    cases: int | None = None
    """Like `sample`, 0 keeps all, and None takes a quick look unless a protocol is named."""
    trust: bool = True
    content: bool = True
    shuffle: bool = True

    def __post_init__(self) -> None:
        for protocol in self.protocols:
            require_choice(protocol, "a protocol", PROTOCOLS)
        for method in self.methods:
            require_choice(method, "a method", (*_ALL_METHODS, *self.own_models))
        for name in self.own_models.keys() & set(_ALL_METHODS):
            raise ValueError(f"{name} is a built-in method; give your model another name")
        for setting in self.sweeps:
            require_choice(setting, "the setting to sweep", SWEPT_SETTINGS)
        for name, least in ("n", 1), ("repeats", 1), ("seed", 0), ("sample", 0), ("cases", 0):
            _require_whole(getattr(self, name), name, least)
        if not 0 < self.share_tested < 1:
            raise ValueError(f"the test share must be between 0 and 1, not {self.share_tested:g}")
        if "paper" in self.protocols and self.repeats == 1:
            raise ValueError("the paper's experiments need two repeats or more for an interval")
        if "als" in self.methods and not _has_als():
            raise ValueError("als needs the package implicit: pip install implicit")

    @property
    def named_protocols(self) -> tuple[str, ...]:
        return self.protocols + ("sweep",) * bool(self.sweeps)

    @property
    def share_tested(self) -> float:
        return USUAL_TEST_SHARE if self.test_share is None else self.test_share

    def cases_for(self, protocol: str) -> int | None:
        """A replay has a case for every event, so it is sampled even when it is named."""
        return QUICK_CASES if protocol == "replay" and self.cases is None else self.cases

    def methods_for(self, protocol: str) -> tuple[str, ...]:
        """Those that learn from the protocol's kind of event."""
        able = _ABLE_METHODS.get(protocol, _RATING_METHODS)
        return tuple(
            name
            for name in dict.fromkeys(self.methods or _USUAL_METHODS.get(protocol, ()))
            if name in (*able, *self.own_models) and (name != "als" or _has_als())
        )

    def seeds(self, usual_count: int) -> range:
        return range(self.seed, self.seed + (self.repeats or usual_count))


def parse_sweep(text: str) -> tuple[str, tuple[float, ...]]:
    """`epsilon`, or `epsilon=0.5,1,1.8`."""
    name, _, values = text.partition("=")
    try:
        numbers = {float(value) for value in values.split(",")} if values else set()
    except ValueError:
        raise ValueError(f"a sweep reads like epsilon=0.5,1,1.8, not {shown(text)}") from None
    return name.strip().replace("_", "-"), tuple(sorted(numbers))


def _require_whole(value: Any, name: str, least: int) -> None:
    if value is not None and not (isinstance(value, Integral) and int(value) >= least):
        raise ValueError(f"{name} must be a whole number from {least}, not {shown(value)}")


def _has_als() -> bool:
    return find_spec("implicit") is not None
