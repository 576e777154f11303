"""numba's compiler, adjusted for kernels that call many small functions and allocate nothing."""

import hashlib
from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import typed_passes as typed
from numba.core import untyped_passes as untyped
from numba.core.compiler import CompilerBase
from numba.core.compiler_lock import global_compiler_lock
from numba.core.compiler_machinery import PassManager, register_pass
from numba.core.funcdesc import default_mangler
from numba.core.registry import CPUDispatcher

from .cache import KernelCache
from .garbage import collector_paused
from .libraries import InnerLibrary, KernelLibrary, full_name

OPTIONS = {
    # With nothing allocated there is no need for reference counts. With them, learning and
    # predicting take about a fifth longer.
    "_nrt": False,
    # No kernel divides by zero, and without the check its loops can be vectorised.
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    # Unless they are given, a function takes these from its first caller.
    "fastmath": False,
    "forceinline": False,
}


class Dispatcher(CPUDispatcher):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any], pipeline: type, **options: Any) -> None:
        options = {"nopython": True, **OPTIONS, **options}
        super().__init__(function, targetoptions=options, pipeline_class=pipeline)

    def _compilation_chain_init_hook(self) -> None:
        """numba would search all installed packages for extensions, even to load a kernel."""

    def get_call_template(self, args: Any, keywords: Any) -> Any:
        """Pass every integer as int64, so that a function is compiled once whoever calls it.

        Kernels rely on it: numba would make a float of a uint64 and an int64 that meet.
        """
        widened = (types.int64 if isinstance(arg, types.Integer) else arg for arg in args)
        return super().get_call_template(tuple(map(types.unliteral, widened)), keywords)


class KernelDispatcher(Dispatcher):
    def __init__(self, function: Callable[..., Any], nogil: bool) -> None:
        super().__init__(function, _KernelPipeline, nogil=nogil)
        self._cache = KernelCache(self)

    def compile(self, signature: Any) -> Any:
        """Without the garbage collector, whose searches would take a seventh of the time."""
        claim = self._cache.claimed(signature, self.targetctx.codegen())
        with global_compiler_lock, claim, collector_paused():
            return super().compile(signature)


@register_pass(mutates_CFG=True, analysis_only=False)
class _InferenceAllowingViews(typed.NopythonTypeInference):  # type: ignore[misc]
    """Without reference counts numba refuses to return a view. Ours are of arrays Python holds."""

    _name = "trustream_type_inference"

    def run_pass(self, state: Any) -> Any:
        context, state.targetctx = state.targetctx, state.targetctx.subtarget(enable_nrt=True)
        changed = super().run_pass(state)
        state.targetctx = context
        return changed


# numba's other passes serve closures, generators, whole-array arithmetic and reference counts.
_PASSES = (
    untyped.TranslateByteCode,
    untyped.FixupArgs,
    untyped.DeadBranchPrune,
    untyped.GenericRewrites,
    untyped.ReconstructSSA,
    _InferenceAllowingViews,
    typed.PreLowerStripPhis,
    typed.InlineOverloads,
    typed.NativeLowering,
    typed.NoPythonBackend,
)


class _Pipeline(CompilerBase):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        pipeline = PassManager("trustream")
        for step in _PASSES:
            pipeline.add_pass(step)
        pipeline.finalize()
        return [pipeline]


def _lasting_symbol(name: str, argument_types: Any, abi_tags: Any = (), uid: Any = None) -> Any:
    """The same in every process, unlike numba's, since cached kernels call each other by it."""
    digest = hashlib.sha256(str(list(map(str, argument_types))).encode()).hexdigest()[:16]
    return default_mangler(name, (), abi_tags=[digest], uid=uid)


class _KernelPipeline(_Pipeline):
    def define_pipelines(self) -> list[Any]:
        state = self.state
        key = full_name(state.func_id.func), tuple(state.args)
        state.library = KernelLibrary(state.targetctx.codegen(), key)
        state.targetctx = state.targetctx.subtarget(mangler=_lasting_symbol)
        state.func_id.unique_id = 0
        return super().define_pipelines()


class InnerPipeline(_Pipeline):
    def define_pipelines(self) -> list[Any]:
        state = self.state
        state.library = InnerLibrary(state.targetctx.codegen(), state.func_id.func_qualname)
        # numba files compiled code under its entry point, which any distinct builtin can stand for.
        state.targetctx = state.targetctx.subtarget(get_executable=lambda *_: [].clear)
        return super().define_pipelines()
