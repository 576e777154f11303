"""Sparing Python's garbage collector the searches that find nothing."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_collecting:
            gc.enable()


@contextmanager
def kept_until_exit() -> Iterator[None]:
    """For a program's imports: all that exists at its end is never searched again.

    Searching it, then and at the exit, would take a third of a short command's time.
    """
    with collector_paused():
        yield
        gc.freeze()
