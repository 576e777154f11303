"""Running one query on several cores, with a workspace for each."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from typing import TypeVar

from ..state.reading.pool import CORES
from ..state.reading.workspace import Workspace
from .deadline import check_deadline, limited

Part = TypeVar("Part")
Result = TypeVar("Result")

_MOST_THREADS = ContextVar("most_threads", default=CORES)


@contextmanager
def on_threads(most: int) -> Iterator[None]:
    """Within it, none of this thread's queries is shared out among more threads than this."""
    token = _MOST_THREADS.set(min(most, CORES))
    try:
        yield
    finally:
        _MOST_THREADS.reset(token)


def threads_allowed(wanted: int) -> int:
    return max(min(_MOST_THREADS.get(), wanted), 1)


def side_by_side(
    workspaces: Sequence[Workspace],
    parts: Sequence[Part],
    work: Callable[[Workspace, Part], Result],
) -> list[Result]:
    """`work` on each part, the first on this thread. It should check its deadline often."""
    if len(parts) == 1:
        return [work(workspaces[0], parts[0])]
    has_failed = False

    def help_with(workspace: Workspace, part: Part) -> Result:
        # An interrupted caller may give the workspace back before this thread has let go of it.
        workspace.is_lent = True
        try:
            with limited(None, lambda: has_failed or not workspace.reading_since):
                check_deadline()
                return work(workspace, part)
        finally:
            workspace.is_lent = False

    with ThreadPoolExecutor(len(parts) - 1) as pool:
        try:
            others = [
                pool.submit(copy_context().run, help_with, workspace, part)
                for workspace, part in zip(workspaces[1:], parts[1:], strict=True)
            ]
            return [work(workspaces[0], parts[0]), *(other.result() for other in others)]
        except BaseException:
            has_failed = True
            raise
