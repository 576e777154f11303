"""What every method provides, and the steps that they share."""

from collections.abc import Callable
from functools import singledispatch
from importlib import import_module
from typing import Any, ClassVar

import numpy as np

from ..state.compile.jit import by_class, inlined, inner
from ..state.compile.struct import Codes, Floats
from ..state.reading.profile import Profile
from ..state.reading.workspace import Scratch, Workspace
from ..state.settings import UNIT, require_choice
from .answers import Neighbour, Part, Producer, Suspect
from .names import (
    FALLBACKS,
    GLOBAL_MEAN,
    ITEM_MEAN,
    METHOD_CLASSES,
    METHODS,
    NO_FALLBACK,
    SCALE_MIDDLE,
    USER_MEAN,
)

Estimate = tuple[float, int, int]
"""A rating in hundredths, not yet clipped; its support; its place in `FALLBACKS`."""
WeightedSums = tuple[float, float, int]
"""Of weight times value, of weights, and of weights above 0. Those of two sets of users add up."""
Reasons = tuple[list[Part], list[Producer], list[Neighbour]]
_WHOLE_LIST = slice(None)


class Method(Scratch):
    """A way to predict, with its work space. A workspace has at most one instance for each name."""

    estimate: ClassVar[Callable[[Any, Profile, int, float], Estimate]]
    """An `inner` function of (method, profile, item, time). An unknown id is NOBODY."""

    first_slice: ClassVar[int] = 1
    """How many estimates are sure to be quick, so that a deadline can wait for them."""

    workspace: Workspace

    def __init__(self, workspace: Workspace, name: str) -> None:
        self.workspace, self.name = workspace, name

    def prepare(self) -> None:
        """Called before every query, with the view up to date."""

    def reasons(self, profile: Profile, item: int, found: Estimate) -> Reasons:
        """For the pair just estimated: parts that add up to its rating, and who had a say."""
        raise NotImplementedError

    def withheld(self, item: int) -> list[Suspect]:
        """The bursts among the item's ratings that this method leaves out."""
        return []


def method_named(workspace: Workspace, name: str | None) -> Method:
    """The workspace's instance of a method, by default the model's own, ready for a query."""
    name = workspace.settings.method if name is None else name
    if type(name) is not str or name not in METHOD_CLASSES:
        require_choice(name, "method", METHODS)
    method = workspace.derived(new_method, name)
    method.prepare()
    return method


@singledispatch
def new_method(workspace: Workspace, name: str) -> Method:
    module, _, class_name = METHOD_CLASSES[name].rpartition(".")
    method: Method = getattr(import_module(f".{module}", __package__), class_name)(workspace, name)
    return method


@by_class
def estimate(method: Method, profile: Profile, item: int, time: float) -> Estimate:
    """Calls the method's own `estimate`. A kernel that uses this is compiled for each class."""
    return type(method).estimate(method, profile, item, time)


@inlined
def to_rating(workspace: Workspace, hundredths: float) -> float:
    return min(max(hundredths, workspace.low), workspace.high) / UNIT


@inner
def mean_estimate(workspace: Workspace, profile: Profile, item: int) -> Estimate:
    """The user's mean, else the item's, else the mean of all ratings, else the scale's middle."""
    ratings = workspace.ratings
    if profile.ratings.size:
        return profile.ratings.mean, 0, USER_MEAN
    if ratings.by_item.size[item]:
        return ratings.by_item.mean[item], 0, ITEM_MEAN
    if ratings.count:
        return ratings.total / ratings.count, 0, GLOBAL_MEAN
    return (workspace.low + workspace.high) / 2, 0, SCALE_MIDDLE


@inlined
def weighted_estimate(
    workspace: Workspace, profile: Profile, item: int, base: float, sums: WeightedSums
) -> Estimate:
    """The last step of Resnick's formula: the base plus the weighted mean, if anyone had a say."""
    total, weights, support = sums
    if not support:
        return mean_estimate(workspace, profile, item)
    return base + total / weights, support, NO_FALLBACK


def fallback_reasons(found: Estimate) -> Reasons:
    """For an answer that is one of `mean_estimate`'s means and nothing more."""
    return [Part(str(FALLBACKS[found[2]]), found[0] / UNIT)], [], []


def producers_of(
    workspace: Workspace,
    item: int,
    similarity: Floats,
    trust: Floats | None,
    weight: Floats,
    read: Codes | slice = _WHOLE_LIST,
) -> list[Producer]:
    """The item's raters with a weight above 0, heaviest first. The arrays follow those `read`."""
    by_item = workspace.ratings.by_item
    raters, values = (column[by_item.span(item)][read] for column in (by_item.other, by_item.value))
    places = np.flatnonzero(weight[: len(raters)] > 0)
    shares = weight[places] / weight[places].sum()
    producers = map(
        Producer,
        map(workspace.users.names.__getitem__, raters[places].tolist()),
        (values[places] / UNIT).tolist(),
        similarity[places].tolist(),
        [None] * len(places) if trust is None else trust[places].tolist(),
        shares.tolist(),
    )
    return sorted(producers, key=lambda producer: (-round(producer.weight, 12), producer.user))


def rated_neighbours_of(
    workspace: Workspace,
    profile: Profile,
    similarity: Floats,
    weight: Floats,
    read: slice = _WHOLE_LIST,
) -> list[Neighbour]:
    """The user's items with a weight above 0, heaviest first. The arrays follow those `read`."""
    items, values, _ = (column[read] for column in profile.ratings.columns())
    places = np.flatnonzero(weight[: len(items)] > 0)
    shares = weight[places] / weight[places].sum()
    neighbours = (
        Neighbour(
            workspace.items.names[item], workspace.catalogue[item].title, sim, value / UNIT, share
        )
        for item, sim, value, share in zip(
            *(column.tolist() for column in (items[places], similarity[places], values[places])),
            shares.tolist(),
            strict=True,
        )
    )
    return sorted(neighbours, key=lambda one: (-round(one.weight or 0, 12), one.item))
