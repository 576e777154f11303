"""What all of a model's calls rest on: its state and its settings."""

import copy
import random
import threading
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, Self

import msgspec

from ...state.settings import Settings, require_choice
from ...state.state import State
from ...stream.values import Scale
from ..lists.scoring.weights import Weights
from ..names import DEFAULT_METHOD, METHODS

SETTINGS = Settings.__struct_fields__


class Configured:
    scale: Scale
    method: str
    actions: Mapping[str, float] | None
    auto_tune: bool
    goal: str | None
    seed: int | None

    def __init__(
        self,
        scale: tuple[float, float] = (1, 5),
        method: str = DEFAULT_METHOD,
        epsilon: float | None = None,
        item_threshold: float = 0.8,
        trust_threshold: float = 0.1,
        min_overlap: int = 2,
        cache_mb: float = 1024,
        similarity: str = "pearson",
        horizon: int = 2,
        paths: str = "compose",
        actions: Mapping[str, float] | None = None,
        keep_days: float | None = None,
        seed: int | None = None,
        ranking: Mapping[str, Any] | None = None,
        auto_tune: bool = True,
        goal: str | None = None,
    ) -> None:
        given = locals()
        self._adopt(State(_checked(Settings(**{name: given[name] for name in SETTINGS}))), seed)

    def _adopt(self, state: State, seed: int | None = None) -> None:
        _checked(state.settings)
        self.state, self.seed = state, seed
        self._hundredths: dict[Any, int] = {}
        """By rating. Checking each anew would add a third to `learn_one`."""

    @property
    def lock(self) -> "threading.RLock":
        """The writer's. Hold it to make events and their `origin` one step."""
        return self.state.lock

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "seed":
            self._rng = random.Random(value)
        super().__setattr__(name, value)

    def set_params(self, **settings: Any) -> Self:
        """Change settings. The next answer follows them."""
        seed = settings.pop("seed", self.seed)
        with self.lock:
            self._hundredths.clear()
            self.state.configure(_checked(self.state.settings.changed(settings)))
        if seed != self.seed:
            self.seed = seed
        return self

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return copy.deepcopy(msgspec.structs.asdict(self.state.settings)) | {"seed": self.seed}


def _setting(name: str) -> property:
    def read(model: Configured) -> Any:
        value = getattr(model.state.settings, name)
        # Changing a dict in place would have no effect.
        return MappingProxyType(value) if isinstance(value, dict) else value

    def change(model: Configured, value: Any) -> None:
        model.set_params(**{name: value})

    return property(read, change)


# With `__getattr__` in their place, Python would look up every attribute of a model the slow way.
for _name in SETTINGS:
    setattr(Configured, _name, _setting(_name))


def _checked(settings: Settings) -> Settings:
    require_choice(settings.method, "method", METHODS)
    if settings.ranking is not None:
        Weights.from_json(settings.ranking)
    return settings
