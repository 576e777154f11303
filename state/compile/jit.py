"""The decorators that compile kernels, and keep the result between runs.

No compiled function can allocate an array: it works in those of its arguments and structs.
"""

import logging
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache, wraps
from typing import Any, TypeVar, cast

import numba
from numba import types
from numba.core import event
from numba.core.typing.templates import infer_global
from numba.extending import overload

from .compiler import OPTIONS, Dispatcher, InnerPipeline, KernelDispatcher

Function = TypeVar("Function", bound=Callable[..., Any])

_COMPILING = "numba:compile"
# numba's types refer to dispatchers only weakly.
_INNER_DISPATCHERS: list[Dispatcher] = []
_UNDECLARED: list[tuple[Callable[..., Any], dict[str, Any]]] = []


def kernel(function: Function) -> Function:
    """Compile a function to machine code of its own, for Python or other kernels to call.

    It runs without the GIL. A kernel is never inlined, so its callers compile sooner.
    """
    return _entry_point(function, nogil=True)


def brief_kernel(function: Function) -> Function:
    """A `kernel` that keeps the GIL: getting it back from another thread would take longer."""
    return _entry_point(function, nogil=False)


def _entry_point(function: Function, nogil: bool) -> Function:
    if numba.config.DISABLE_JIT:
        return function
    return cast(Function, KernelDispatcher(function, nogil))


def inner(function: Function, **options: Any) -> Function:
    """Compile a function into each kernel that calls it. Python runs it as written."""
    _UNDECLARED.append((function, options))
    return function


def inlined(function: Function) -> Function:
    """An `inner` function that is small and sits in a hot loop."""
    return inner(function, forceinline=True)


def summing(function: Function) -> Function:
    """An `inner` function whose float sums may be reordered, so that they vectorise."""
    return inner(function, fastmath={"reassoc", "contract", "nsz"})


def by_class(function: Function) -> Function:
    """In a kernel, call the `inner` function of this name in the class of the first argument."""

    @wraps(function)
    def implementation(struct_type: Any, *others: Any) -> Any:
        return getattr(struct_type.python_class, function.__name__)

    options = OPTIONS | {"pipeline_class": InnerPipeline}
    overload(function, strict=False, jit_options=options)(implementation)
    return function


def _declare_inner_functions() -> None:
    """numba is told of them only when it compiles, which most runs never do."""
    while _UNDECLARED:
        function, options = _UNDECLARED.pop()
        dispatcher = Dispatcher(function, InnerPipeline, no_cpython_wrapper=True, **options)
        _INNER_DISPATCHERS.append(dispatcher)
        infer_global(function, types.Dispatcher(dispatcher))


class _Listener(event.Listener):  # type: ignore[misc]
    def __init__(self, call: Callable[[], None]) -> None:
        self._call = call

    def on_start(self, started: Any) -> None:
        if isinstance(started.data["dispatcher"], Dispatcher):
            self._call()

    def on_end(self, ended: Any) -> None:
        pass


def when_compiling(call: Callable[[], None]) -> AbstractContextManager[object]:
    """Within it, `call` runs before each function that has to be compiled."""
    return cast(AbstractContextManager[object], event.install_listener(_COMPILING, _Listener(call)))


@cache
def _give_notice() -> None:
    logging.getLogger("trustream").warning(
        "Compiling trustream's kernels for this machine; later runs reuse them."
    )


event.register(_COMPILING, _Listener(_give_notice))
event.register(_COMPILING, _Listener(_declare_inner_functions))
