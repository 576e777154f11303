"""The queries' side of a state: the current view, and a workspace for each running query."""

import ctypes
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from operator import attrgetter

from ..data import Data
from ..settings import Settings
from .view import View
from .workspace import Workspace

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
# How long into a query the writer will wait for it, to save copying what it is reading.
_PATIENCE_SECONDS = 0.01
_NAP_SECONDS = 0.00002
_SWEEP_SECONDS = 1.0
# A workspace that a burst of queries made is given up, with its share of the cache, after this.
_IDLE_SECONDS = 300.0
_LEAST_EVENTS_TO_TRIM = 4_000_000
_is_free = attrgetter("is_free")


class Readers:
    """Used under its own lock, but for a query's marking its workspace as free."""

    def __init__(self, new_workspace: Callable[[int, Settings], Workspace] = Workspace) -> None:
        self._new_workspace = new_workspace
        self.lock = threading.RLock()
        """Held only for a moment: to take a workspace, or to show a write."""
        self.view = View(generation=0)
        self.is_torn = False
        """The view's arrays are being changed, or a write was broken off while they were."""
        self.is_shared = False
        """Several threads use the state. Until then no write need spend memory on sparing one."""
        self.workspaces: list[Workspace] = []
        self._first_thread = threading.get_ident()
        self._swept_at = 0.0
        self._has_even_shares = True
        """False from a change in the number of workspaces until each has its new share."""

    def note_thread(self) -> None:
        if threading.get_ident() != self._first_thread:
            self.is_shared = True

    def take(self, settings: Settings, taken: list[Workspace], data: Data | None = None) -> None:
        """Add a workspace with the current view. A lone thread always gets the same, warm one.

        The writer, who gives its `data`, has the workspace follow that itself.
        """
        now = time.monotonic()
        if now > self._swept_at + _SWEEP_SECONDS:
            self._sweep(settings, now)
        for workspace in self.workspaces:
            if workspace.is_free:
                if self._is_current(workspace, settings):
                    break
                self.drop_stale(settings)
                self.take(settings, taken, data)
                return
        else:
            workspace = self._new_workspace(self.view.generation, settings)
            for other in self.workspaces:
                if other.generation == workspace.generation and other.settings is settings:
                    workspace.shared = other.shared
            self._has_even_shares = False
            self.workspaces.append(workspace)
        if not self._has_even_shares:
            self._share_out_cache(settings)
        taken.append(workspace)
        workspace.is_sound, workspace.reading_since, workspace.taken_at = False, now, now
        if data is None and workspace.followed != self.view.version:
            workspace.follow(self.view)
            workspace.followed = self.view.version

    def take_apart(
        self, settings: Settings, taken: list[Workspace], view: View | None = None
    ) -> None:
        """Add a new workspace for one query alone. It takes no cache from the others."""
        workspace = self._new_workspace(self.view.generation, settings)
        workspace.discard()
        workspace.set_cache(0)
        workspace.reading_since = time.monotonic()
        taken.append(workspace)
        self.workspaces.append(workspace)
        workspace.follow(view or self.view)

    def _is_current(self, workspace: Workspace, settings: Settings) -> bool:
        is_of_this_data = workspace.generation == self.view.generation
        return workspace.is_sound and is_of_this_data and workspace.settings is settings

    def _sweep(self, settings: Settings, now: float) -> None:
        """See to the workspaces that were busy when they went stale, and to the idle ones."""
        self.drop_stale(settings)
        self._drop(lambda one: one is not self.workspaces[0] and now > one.taken_at + _IDLE_SECONDS)
        self._let_go_of_replaced()
        self._swept_at = now

    def _share_out_cache(self, settings: Settings) -> None:
        share = int(settings.cache_mb * 2**20) // len(self.workspaces)
        for workspace in self.workspaces:
            if workspace.cache_bytes != share:
                _change_if_free(workspace, workspace.set_cache, share)
        self._has_even_shares = all(one.cache_bytes == share for one in self.workspaces)

    def drop_stale(self, settings: Settings) -> None:
        self._drop(lambda workspace: not self._is_current(workspace, settings))

    def drop_free(self) -> None:
        with self.lock:
            self._drop(lambda workspace: True)

    def _drop(self, is_needless: Callable[[Workspace], bool]) -> None:
        for workspace in self.workspaces.copy():
            if workspace.is_free and is_needless(workspace):
                self._has_even_shares = False
                self.workspaces.remove(workspace)
                workspace.release()

    def release(self) -> None:
        while self.workspaces:
            self.workspaces.pop().release()

    # For the writer

    def show(self, data: Data) -> None:
        """Make the sealed data what new queries see."""
        view = self.view
        if view.generation != data.generation:
            view = View(data.generation)
        has_new_arrays = view.layout != data.layout
        view.follow(data)
        self.view, self.is_torn = view, False
        if has_new_arrays:
            self._drop(lambda workspace: workspace.generation != data.generation)
            self._let_go_of_replaced()

    def _let_go_of_replaced(self) -> None:
        """A free workspace would keep old columns in memory."""
        for workspace in self.workspaces:
            if workspace.layout not in (-1, self.view.layout):
                _change_if_free(workspace, workspace.let_go)

    def before_growing(self) -> None:
        """With no other thread to serve, each old column can be freed as soon as it is copied."""
        if self.view.ratings.count + self.view.interactions.count >= _LEAST_EVENTS_TO_TRIM:
            # glibc, which alone has this, keeps what threads have freed: 250 MB after a fit.
            with suppress(AttributeError, TypeError):
                ctypes.CDLL(None).malloc_trim(0)
        with self.lock:
            if not self.is_shared:
                self.is_torn = True
                self.view.let_go()
                self._let_go_of_replaced()

    def are_idle(self) -> bool:
        return all(map(_is_free, self.workspaces))

    def wait_for(self, is_in_the_way: Callable[[Workspace], bool]) -> bool:
        """Wait a little for such queries to end. False if one goes on."""
        for workspace in self.workspaces:
            while not workspace.is_free and is_in_the_way(workspace):
                is_long = time.monotonic() > workspace.reading_since + _PATIENCE_SECONDS
                if is_long and not workspace.is_free:
                    return False
                time.sleep(_NAP_SECONDS)
        return True


def _change_if_free(workspace: Workspace, change: Callable[..., None], *args: int) -> None:
    if workspace.is_free and workspace.is_sound:
        workspace.is_sound = False
        change(*args)
        workspace.is_sound = True
