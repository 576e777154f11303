"""Compiling kernels with numba, and keeping the result between runs."""

import hashlib
import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba import types
from numba.core import event
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import register_pass
from numba.core.registry import CPUDispatcher
from numba.core.typed_passes import NopythonTypeInference
from numba.core.typing.templates import infer_global
from platformdirs import user_cache_path

Function = TypeVar("Function", bound=Callable[..., Any])


@register_pass(mutates_CFG=True, analysis_only=False)
class _InferenceAllowingViews(NopythonTypeInference):  # type: ignore[misc]
    """Without reference counts numba refuses to return a view. Ours are of arrays Python holds."""

    _name = "trustream_type_inference"

    def run_pass(self, state: Any) -> Any:
        context, state.targetctx = state.targetctx, state.targetctx.subtarget(enable_nrt=True)
        changed = super().run_pass(state)
        state.targetctx = context
        return changed


class _Pipeline(CompilerBase):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        pipeline = DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.passes = [
            (_InferenceAllowingViews if step is NopythonTypeInference else step, description)
            for step, description in pipeline.passes
        ]
        pipeline.finalize()
        return [pipeline]


OPTIONS = {
    # Kernels allocate nothing, so they need no reference counts, which would slow their loops.
    "_nrt": False,
    # None divides by zero, and without the check their loops can be vectorised.
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    # Unless they are given, a function takes these from its first caller.
    "fastmath": False,
    "forceinline": False,
}
# numba's types refer to dispatchers only weakly.
_DISPATCHERS: list[Any] = []


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and kernels may. It runs without the GIL.

    No compiled function can allocate an array: it works in those of its arguments and structs.
    """
    if numba.config.DISABLE_JIT:
        return function
    compiled = _compiled(function, nogil=True)
    chosen = numba.config.CACHE_DIR
    folder = Path(chosen) if chosen else user_cache_path("trustream") / "kernels"
    numba.config.CACHE_DIR = str(folder / _fingerprint(Path(function.__code__.co_filename)))
    with suppress(RuntimeError):  # With nowhere to write, every run compiles.
        compiled.enable_caching()
    numba.config.CACHE_DIR = chosen
    return cast(Function, compiled)


def inner(function: Function, **options: Any) -> Function:
    """Compile a function for kernels alone, which takes less time. Python runs it as written."""
    infer_global(
        function, types.Dispatcher(_compiled(function, no_cpython_wrapper=True, **options))
    )
    return function


def inlined(function: Function) -> Function:
    """An `inner` function that is small and sits in a hot loop."""
    return inner(function, forceinline=True)


def summing(function: Function) -> Function:
    """An `inner` function whose float sums may be reordered, so that they vectorise."""
    return inner(function, fastmath={"reassoc", "contract", "nsz"})


class _Dispatcher(CPUDispatcher):  # type: ignore[misc]
    def get_call_template(self, args: Any, keywords: Any) -> Any:
        """Pass every integer as int64, so that a function is compiled once whoever calls it."""
        widened = (types.int64 if isinstance(arg, types.Integer) else arg for arg in args)
        return super().get_call_template(tuple(map(types.unliteral, widened)), keywords)


def _compiled(function: Function, **options: Any) -> _Dispatcher:
    options = {"nopython": True, **OPTIONS, **options}
    compiled = _Dispatcher(function, targetoptions=options, pipeline_class=_Pipeline)
    _DISPATCHERS.append(compiled)
    return compiled


@cache
def _fingerprint(source: Path) -> str:
    """Names the code a kernel can be built from: numba itself notices only the kernel's file."""
    digest = hashlib.sha256()
    for folder in sorted({Path(__file__).parent, source.parent}):
        digest.update(_kernel_sources(folder))
    return digest.hexdigest()[:16]


@cache
def _kernel_sources(folder: Path) -> bytes:
    sources = (path.read_bytes() for path in sorted(folder.glob("*.py")))
    return hashlib.sha256(b"".join(sources)).digest()


class _CompilationNotice(event.Listener):  # type: ignore[misc]
    given = False

    def on_start(self, started: Any) -> None:
        if not self.given and isinstance(started.data["dispatcher"], _Dispatcher):
            self.given = True
            logging.getLogger("trustream").warning(
                "Compiling trustream's kernels for this machine; later runs reuse them."
            )

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompilationNotice())
