"""What an evaluation is to measure, checked before any work starts. A light import."""

from dataclasses import dataclass, field
from typing import Any

from ...methods.names import DEFAULT_METHOD, METHODS
from ...state.settings import require_choice
from ...stream.values import shown

RIVER_PEERS = ("river-baseline", "river-biased-mf")
PEERS = ("biases", *RIVER_PEERS)

USUAL_PROTOCOLS = ("prequential", "hold-out", "top-n")
PROTOCOLS = (*USUAL_PROTOCOLS, "sweep", "shilling", "paper")
SWEPT_SETTINGS = ("epsilon", "item-threshold", "trust-threshold")

_USUAL_METHODS = {
    "prequential": (DEFAULT_METHOD, "itbcf-cb", "user-cf", "popular", *PEERS),
    "hold-out": (DEFAULT_METHOD, "itbcf-cb", "user-cf", "popular", "biases", "river-biased-mf"),
    # The paper's methods rank by predicting the whole catalogue, which is slow.
    "top-n": (DEFAULT_METHOD, "popular", "biases", "river-biased-mf"),
    "sweep": ("itbcf-cb", "tbcf-cb"),
    "shilling": (DEFAULT_METHOD, "itbcf-cb", "user-cf"),
}


@dataclass(frozen=True)
class Plan:
    protocols: tuple[str, ...] = USUAL_PROTOCOLS
    methods: tuple[str, ...] = ()
    """Empty for each protocol's usual ones."""
    settings: dict[str, Any] = field(default_factory=dict)
    """Arguments of `Recommender`."""
    sweeps: dict[str, tuple[float, ...]] = field(default_factory=dict)
    """Values by setting; no values stand for the usual ones, and no settings for all three."""
    seed: int = 0
    repeats: int | None = None
    test_share: float = 0.2
    n: int = 10
    relevant: float | None = None

    def __post_init__(self) -> None:
        for protocol in self.protocols:
            require_choice(protocol, "a protocol", PROTOCOLS)
        for method in self.methods:
            require_choice(method, "a method", (*METHODS, *PEERS))
        for setting in self.sweeps:
            require_choice(setting, "the setting to sweep", SWEPT_SETTINGS)
        if not 0 < self.test_share < 1:
            raise ValueError(f"the test share must be between 0 and 1, not {self.test_share:g}")
        if "paper" in self.protocols and self.repeats == 1:
            raise ValueError("the paper's experiments need two repeats or more for an interval")

    @property
    def holds_out(self) -> bool:
        return "hold-out" in self.protocols or "sweep" in self.protocols

    def methods_for(self, protocol: str) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.methods or _USUAL_METHODS.get(protocol, ())))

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
