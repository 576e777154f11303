"""What every method provides, and the steps that they share."""

from collections.abc import Callable
from importlib import import_module
from typing import Any, ClassVar

import numpy as np
from numba.extending import overload

from ..state.compile.compiler import OPTIONS, InnerPipeline
from ..state.compile.jit import inlined, inner
from ..state.compile.struct import Floats, Struct
from ..state.settings import UNIT, require_choice
from ..state.state import State
from .answers import Neighbour, Part, Producer
from .names import (
    FALLBACKS,
    GLOBAL_MEAN,
    ITEM_MEAN,
    METHOD_CLASSES,
    METHODS,
    SCALE_MIDDLE,
    USER_MEAN,
)

Estimate = tuple[float, int, int]
"""A rating in hundredths, not yet clipped; its support; its place in `FALLBACKS`."""
Reasons = tuple[list[Part], list[Producer], list[Neighbour]]


class Method(Struct):
    """A way to predict, with its work space. A state has at most one instance for each name."""

    estimate: ClassVar[Callable[[Any, int, int, float], Estimate]]
    """An `inner` function of (method, user, item, time). An unknown id is NOBODY."""

    state: State

    def __init__(self, state: State, name: str) -> None:
        self.state, self.name = state, name
        self._room = (0, 0)

    def prepare(self) -> None:
        """Called before every query, with the state settled."""
        if self._room != self.state.room:
            self._room = self.state.room
            self.fit(*self._room)

    def fit(self, users: int, items: int) -> None:
        """Size the work space for this many user and item codes."""

    def reasons(self, user: int, item: int, found: Estimate) -> Reasons:
        """For the pair just estimated: parts that add up to its rating, and who had a say."""
        raise NotImplementedError


def method_named(state: State, name: str) -> Method:
    """The state's instance of a method, ready for a query."""
    if type(name) is not str or name not in METHOD_CLASSES:
        require_choice(name, "method", METHODS)
    state.settle()
    method = state.derived(_create, name)
    method.prepare()
    return method


def _create(state: State, name: str) -> Method:
    module, _, class_name = METHOD_CLASSES[name].rpartition(".")
    method: Method = getattr(import_module(f".{module}", __package__), class_name)(state, name)
    return method


def estimate(method: Method, user: int, item: int, time: float) -> Estimate:
    """Calls the method's own `estimate`. A kernel that uses this is compiled for each class."""
    return type(method).estimate(method, user, item, time)


overload(estimate, strict=False, jit_options=OPTIONS | {"pipeline_class": InnerPipeline})(
    lambda method, user, item, time: method.python_class.estimate
)


@inlined
def to_rating(state: State, hundredths: float) -> float:
    return min(max(hundredths, state.low), state.high) / UNIT


@inner
def mean_estimate(state: State, user: int, item: int) -> Estimate:
    """The user's mean, else the item's, else the mean of all ratings, else the scale's middle."""
    ratings = state.ratings
    if ratings.by_left.size[user]:
        return ratings.by_left.mean[user], 0, USER_MEAN
    if ratings.by_right.size[item]:
        return ratings.by_right.mean[item], 0, ITEM_MEAN
    if ratings.count:
        return ratings.total / ratings.count, 0, GLOBAL_MEAN
    return (state.low + state.high) / 2, 0, SCALE_MIDDLE


def fallback_reasons(found: Estimate) -> Reasons:
    """For an answer that is one of `mean_estimate`'s means and nothing more."""
    return [Part(str(FALLBACKS[found[2]]), found[0] / UNIT)], [], []


def producers_of(
    state: State, item: int, similarity: Floats, trust: Floats | None, weight: Floats
) -> list[Producer]:
    """The item's raters with a weight above 0, heaviest first. The arrays follow its list."""
    by_item = state.ratings.by_right
    raters, values = by_item.other[by_item.span(item)], by_item.value[by_item.span(item)]
    places = np.flatnonzero(weight[: len(raters)] > 0)
    shares = weight[places] / weight[places].sum()
    producers = map(
        Producer,
        map(state.users.names.__getitem__, raters[places].tolist()),
        (values[places] / UNIT).tolist(),
        similarity[places].tolist(),
        [None] * len(places) if trust is None else trust[places].tolist(),
        shares.tolist(),
    )
    return sorted(producers, key=lambda producer: (-round(producer.weight, 12), producer.user))


def rated_neighbours_of(
    state: State, user: int, similarity: Floats, weight: Floats
) -> list[Neighbour]:
    """The user's items with a weight above 0, heaviest first. The arrays follow their list."""
    by_user = state.ratings.by_left
    items, values = by_user.other[by_user.span(user)], by_user.value[by_user.span(user)]
    places = np.flatnonzero(weight[: len(items)] > 0)
    shares = weight[places] / weight[places].sum()
    neighbours = (
        Neighbour(state.items.names[item], state.catalogue[item].title, sim, value / UNIT, share)
        for item, sim, value, share in zip(
            *(column.tolist() for column in (items[places], similarity[places], values[places])),
            shares.tolist(),
            strict=True,
        )
    )
    return sorted(neighbours, key=lambda one: (-round(one.weight or 0, 12), one.item))
