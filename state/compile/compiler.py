"""numba's compiler, adjusted for kernels that call many small functions and allocate nothing."""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import register_pass
from numba.core.registry import CPUDispatcher
from numba.core.typed_passes import NopythonTypeInference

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

    @property
    def _numba_type_(self) -> Any:
        """What other kernels call in its place."""
        return getattr(self, "inner_type", None) or types.Dispatcher(self)

    def get_call_template(self, args: Any, keywords: Any) -> Any:
        """Pass every integer as int64, so that a function is compiled once whoever calls it.

        Kernels rely on it: numba would make a float of a uint64 and an int64 that meet.
        """
        widened = (types.int64 if isinstance(arg, types.Integer) else arg for arg in args)
        return super().get_call_template(tuple(map(types.unliteral, widened)), keywords)


@register_pass(mutates_CFG=True, analysis_only=False)
class _InferenceAllowingViews(NopythonTypeInference):  # type: ignore[misc]
    """Without reference counts numba refuses to return a view. Ours are of arrays Python holds."""

    _name = "trustream_type_inference"

    def run_pass(self, state: Any) -> Any:
        context, state.targetctx = state.targetctx, state.targetctx.subtarget(enable_nrt=True)
        changed = super().run_pass(state)
        state.targetctx = context
        return changed


class KernelPipeline(CompilerBase):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        pipeline = DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.passes = [
            (_InferenceAllowingViews if step is NopythonTypeInference else step, description)
            for step, description in pipeline.passes
        ]
        pipeline.finalize()
        return [pipeline]


class _LinkOnlyLibrary(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class InnerPipeline(KernelPipeline):
    """Stops at LLVM code, for a kernel to link in.

    numba would optimise a function and make machine code of it, and do so again in every caller.
    That way, a first `predict_then_learn` compiles for 21 s instead of 8 s.
    """

    def define_pipelines(self) -> list[Any]:
        state = self.state
        state.library = _LinkOnlyLibrary(state.targetctx.codegen(), state.func_id.func_qualname)
        # numba files compiled code under its entry point, which any distinct builtin can stand for.
        state.targetctx = state.targetctx.subtarget(get_executable=lambda *_: [].clear)
        return super().define_pipelines()
