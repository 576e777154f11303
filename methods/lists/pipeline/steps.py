"""Running every source, or every family of features, in one piece of compiled code."""

import hashlib
import importlib
import pkgutil
from collections.abc import Callable
from functools import cache
from typing import ClassVar

from ....state.compile.jit import by_class, inner
from ....state.compile.struct import Struct
from .query import Query


@inner
def _do_nothing(step: "Step", query: Query) -> None:
    pass


class Step(Struct):
    """A source, or a family of features. Its fields are its scratch."""

    run: ClassVar[Callable[..., None]] = _do_nothing
    """An `inner` function of the step and the query."""


@by_class
def run(step: Step, query: Query) -> None:
    type(step).run(step, query)


def import_all(package: str, path: list[str]) -> None:
    """In a fixed order, since kernels are compiled for the columns that the files take."""
    for name in sorted(module.name for module in pkgutil.iter_modules(path)):
        importlib.import_module(f"{package}.{name}")


@cache
def steps_of(package: str) -> type[Step]:
    """One step that runs all those which the package's files define."""
    importlib.import_module(package)
    found = [step for step in Step.__subclasses__() if step.__module__.startswith(f"{package}.")]
    return _joined(sorted(found, key=lambda step: (step.__module__, step.__name__)))


@inner
def _run_both(pair: "_Pair", query: Query) -> None:
    run(pair.first, query)
    run(pair.second, query)


class _Pair(Step):
    first: Step
    second: Step
    run = _run_both

    def __init__(self) -> None:
        for name, step in type(self).__annotations__.items():
            setattr(self, name, step())


def _joined(steps: list[type[Step]]) -> type[Step]:
    """Its name has a hash of its members' source, and so a change to them compiles it anew."""
    if len(steps) == 1:
        return steps[0]
    halves = {
        "first": _joined(steps[: len(steps) // 2]),
        "second": _joined(steps[len(steps) // 2 :]),
    }
    members = " ".join(str(half._numba_type_) for half in halves.values())
    name = f"Pair{hashlib.sha256(members.encode()).hexdigest()[:16]}"
    return type(name, (_Pair,), {"__annotations__": halves, "__module__": __name__})
