"""From LLVM code to machine code, which is made once for each kernel and for nothing else.

numba would optimise every function and make machine code of it, and do so again in each caller.
With its own way, a first run compiles for 2.7 times as long.
"""

from collections.abc import Callable
from typing import Any, Self

from llvmlite import binding as llvm
from numba.core.codegen import JITCodeLibrary

KernelKey = tuple[str, tuple[Any, ...]]
"""A kernel's full name and the types of its arguments."""


def full_name(function: Callable[..., Any]) -> str:
    return f"{function.__module__}.{function.__qualname__}"


class InnerLibrary(JITCodeLibrary):  # type: ignore[misc]
    """A function's LLVM code as it was written, for kernels to link in."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self.codegen._data_layout

    def finalize(self) -> None:
        self._finalized = True


class KernelLibrary(InnerLibrary):
    """A kernel with its inner functions. Other kernels are not linked in, but called."""

    def __init__(self, codegen: Any, key: KernelKey) -> None:
        super().__init__(codegen, key[0])
        self.key = key
        self.callees: list[KernelKey] = []
        self.symbols: set[str] = set()
        self.enable_object_caching()

    @classmethod
    def of_machine_code(cls, codegen: Any, key: KernelKey, code: bytes, symbols: set[str]) -> Self:
        """The kernels that it calls must have been loaded."""
        library = cls(codegen, key)
        library._set_compiled_object(code)
        library._finalize_final_module()
        codegen._engine._defined_symbols |= symbols
        return library

    def finalize(self) -> None:
        module = self._final_module
        self.symbols = {one.name for one in module.functions if not one.is_declaration}
        self._link()
        for function in module.functions:
            if not function.is_declaration and function.name not in self.symbols:
                function.linkage = llvm.Linkage.internal
        self.symbols |= {one.name for one in module.global_variables if not one.is_declaration}
        self._optimize_final_module()
        self._finalize_final_module()

    def _link(self) -> None:
        needed, numbas_own = list(dict.fromkeys(self._linking_libraries)), []
        for library in needed:
            if isinstance(library, KernelLibrary):
                self.callees.append(library.key)
            elif isinstance(library, InnerLibrary):
                self._final_module.link_in(library._final_module, preserve=True)
                further = dict.fromkeys(library._linking_libraries)
                needed += [one for one in further if one not in needed]
            else:
                numbas_own.append(library)
        # Of these, LLVM takes only the functions that are already asked for.
        for library in numbas_own:
            self._final_module.link_in(library._get_module_for_linking(), preserve=True)

    def _optimize_final_module(self) -> None:
        passes, builder = self.codegen._module_pass_manager()
        passes.run(self._final_module, builder)

    def _verify_declare_only_symbols(self) -> None:
        """Those of other kernels are found when the machine code is loaded."""
