"""Compiled kernels on disk: one checksummed file for each kernel and signature.

numba's own cache ends in a traceback on a file that a power loss emptied, is not read where it
cannot be written, and lets two processes that compile at once overwrite each other's kernels.
"""

import hashlib
import os
import pickle
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import NullCache
from numba.core.compiler import compile_result
from numba.core.serialize import dumps
from platformdirs import user_cache_path

from .fingerprint import fingerprint
from .libraries import KernelLibrary, full_name

_DIGEST_BYTES = 32
_MOST_WAIT_SECONDS = 60
_KERNELS: dict[str, Any] = {}


def cache_folder() -> Path:
    chosen = numba.config.CACHE_DIR
    return Path(chosen) if chosen else user_cache_path("trustream") / "kernels"


class KernelCache(NullCache):  # type: ignore[misc]
    def __init__(self, dispatcher: Any) -> None:
        self._function = dispatcher.py_func
        # Now, since an upgrade may replace the files before the kernel is first called.
        self._source = self._function.__module__, fingerprint(self._function.__code__.co_filename)
        _KERNELS[full_name(self._function)] = dispatcher

    def _path(self, signature: Any, codegen: Any) -> Path:
        compiler = sys.version, numba.__version__, numba.config.BOUNDSCHECK, codegen.magic_tuple()
        key = hashlib.sha256(repr((self._source, compiler, list(map(str, signature)))).encode())
        return cache_folder() / f"{self._function.__name__}-{key.hexdigest()[:32]}"

    @contextmanager
    def claimed(self, signature: Any, codegen: Any) -> Iterator[None]:
        """Wait for a process that is compiling the kernel, or else make the others wait."""
        path = self._path(signature, codegen)
        with ExitStack() as stack:
            if not path.exists():
                from filelock import FileLock

                # After the wait, or where it cannot write or lock, it compiles all the same.
                with suppress(OSError, NotImplementedError):
                    claim = path.parent / "claims" / path.name
                    stack.enter_context(FileLock(claim, timeout=_MOST_WAIT_SECONDS))
            yield

    def load_overload(self, signature: Any, context: Any) -> Any:
        """None, so that the kernel is compiled, unless a whole file holds it."""
        try:
            stored = self._path(signature, context.codegen()).read_bytes()
        except OSError:
            return None
        digest, content = stored[:_DIGEST_BYTES], stored[_DIGEST_BYTES:]
        if hashlib.sha256(content).digest() != digest:
            return None
        return _rebuild(context, *pickle.loads(content))

    def save_overload(self, signature: Any, result: Any) -> None:
        path, content = self._path(signature, result.codegen), dumps(_parts(result))
        partial = path.with_suffix(f".{os.getpid()}")
        with suppress(OSError):  # With nowhere to write, every run compiles.
            path.parent.mkdir(parents=True, exist_ok=True)
            partial.write_bytes(hashlib.sha256(content).digest() + content)
            partial.replace(path)


def _parts(result: Any) -> tuple[Any, ...]:
    library, description = result.library, result.fndesc
    description.typemap = description.calltypes = None
    machine_code = library.key, library._get_compiled_object(), library.symbols
    return library.callees, machine_code, description, result.environment, result.signature


def _rebuild(
    context: Any,
    callees: Any,
    machine_code: Any,
    description: Any,
    environment: Any,
    signature: Any,
) -> Any:
    """numba would first load all that it needs to compile, which adds a third to a start."""
    for name, argument_types in callees:
        _KERNELS[name].compile(argument_types)
    library = KernelLibrary.of_machine_code(context.codegen(), *machine_code)
    return compile_result(
        typing_context=context.typing_context,
        target_context=context,
        entry_point=context.get_executable(library, description, environment),
        library=library,
        fndesc=description,
        environment=environment,
        signature=signature,
        objectmode=False,
        lifted=(),
    )
