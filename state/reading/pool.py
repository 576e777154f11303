"""The workspaces of a state: one for each query that runs at the same time as others."""

import os
import time
from collections.abc import Callable
from itertools import product

from ..data import LOGS, Data
from ..settings import Settings
from ..writing.list_updates import ALONE, BESIDE_READERS
from .workspace import Workspace

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
# How long into a query the writer will wait for it, to save copying a list or a larger part.
_PATIENCE_SECONDS, _PART_PATIENCE_SECONDS = 0.005, 0.05
_NAP_SECONDS = 0.00002
_SWEEP_SECONDS = 1.0
# A workspace that a burst of queries made is given up, with its share of the cache, after this.
_IDLE_SECONDS = 300.0


class Readers:
    """Used under the state's lock, but for a query's marking its workspace as free."""

    def __init__(self) -> None:
        self.workspaces: list[Workspace] = []
        self._swept_at = 0.0
        self._has_even_shares = True
        """False from a change in the number of workspaces until each has its new share."""

    def free_workspace(self, data: Data, settings: Settings) -> Workspace:
        """The first that is free, so that a lone thread always has the same, warm one."""
        now = time.monotonic()
        if now > self._swept_at + _SWEEP_SECONDS:
            self._sweep(data, settings, now)
        for workspace in self.workspaces:
            if workspace.is_free:
                if _is_current(workspace, data, settings):
                    break
                self.drop_stale(data, settings)
                return self.free_workspace(data, settings)
        else:
            workspace = Workspace(data, settings)
            self._has_even_shares = False
            self.workspaces.append(workspace)
        if not self._has_even_shares:
            self._share_out_cache(settings)
        workspace.taken_at = now
        return workspace

    def _sweep(self, data: Data, settings: Settings, now: float) -> None:
        """See to the workspaces that were busy when they went stale, and to the idle ones."""
        self.drop_stale(data, settings)
        for workspace in self.workspaces[1:]:
            if workspace.is_free and now > workspace.taken_at + _IDLE_SECONDS:
                self._drop(workspace)
        self.follow_new_arrays(data)
        self._swept_at = now

    def _share_out_cache(self, settings: Settings) -> None:
        share = int(settings.cache_mb * 2**20) // len(self.workspaces)
        for workspace in self.workspaces:
            if workspace.cache_bytes != share:
                _change_if_free(workspace, workspace.set_cache, share)
        self._has_even_shares = all(one.cache_bytes == share for one in self.workspaces)

    def drop_stale(self, data: Data, settings: Settings) -> None:
        """Drop the free workspaces that cannot be used again."""
        for workspace in self.workspaces.copy():
            if workspace.is_free and not _is_current(workspace, data, settings):
                self._drop(workspace)

    def drop_free(self) -> None:
        for workspace in self.workspaces.copy():
            if workspace.is_free:
                self._drop(workspace)

    def _drop(self, workspace: Workspace) -> None:
        self._has_even_shares = False
        self.workspaces.remove(workspace)
        workspace.release()

    def let_go(self) -> None:
        """Before columns are replaced: a free workspace would keep the old ones in memory."""
        for workspace in self.workspaces:
            if workspace.layout >= 0:
                _change_if_free(workspace, workspace.let_go)

    def follow_new_arrays(self, data: Data) -> None:
        """It frees the old ones, and spares the next query a pass over the ids."""
        for workspace in self.workspaces:
            if workspace.data is data and workspace.layout != data.layout:
                _change_if_free(workspace, workspace.follow)

    def release(self) -> None:
        while self.workspaces:
            self.workspaces.pop().release()

    def presence(self, data: Data) -> int:
        """It also marks the lists whose present columns no query is reading."""
        busy = [workspace for workspace in self.workspaces if not workspace.is_free]
        if not busy:
            return ALONE
        # A long query keeps the columns that a repack replaced, and so needs no further list moved.
        if all(workspace.data is data and workspace.layout != data.layout for workspace in busy):
            for name, side in product(LOGS, ("by_user", "by_item")):
                lists = getattr(getattr(data, name), side)
                held = [getattr(getattr(workspace, name), side).packings for workspace in busy]
                lists.is_private = lists.packings not in held
        return BESIDE_READERS

    def outlast_a_wait(self, part: object = None) -> bool:
        patience = _PATIENCE_SECONDS if part is None else _PART_PATIENCE_SECONDS
        for workspace in self.workspaces:
            parts = None, workspace.catalogue, workspace.users.names, workspace.items.names
            if any(part is held for held in parts):
                while not workspace.is_free:
                    is_long = time.monotonic() > workspace.reading_since + patience
                    if is_long and not workspace.is_free:
                        return True
                    time.sleep(_NAP_SECONDS)
        return False


def _is_current(workspace: Workspace, data: Data, settings: Settings) -> bool:
    return workspace.is_sound and workspace.data is data and workspace.settings is settings


def _change_if_free(workspace: Workspace, change: Callable[..., None], *args: int) -> None:
    if workspace.is_free and workspace.is_sound:
        workspace.is_sound = False
        change(*args)
        workspace.is_sound = True
