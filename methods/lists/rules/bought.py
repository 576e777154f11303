"""Whether a site has orders, and what `repeats="only"` chooses from."""

from functools import singledispatch

import numpy as np

from ....state.compile.jit import kernel
from ....state.compile.struct import Codes
from ....state.reading.profile import Profile
from ....state.reading.workspace import Workspace
from ....state.tables.log import ACTION_BITS, action_of, is_live
from ...actions import PURCHASES
from ..fetch.events import Events
from ..fetch.reader import Reader
from .filters import Filter


@singledispatch
def has_events(workspace: Workspace, groups: int) -> bool:
    """Whether a current event's action is in one of these groups. The reader is started."""
    firsts, events = workspace.derived(_first_entries), workspace.derived(Reader).interactions
    firsts[groups] = _first_entry(events, groups, firsts.get(groups, 0))
    return firsts[groups] < events.pairs.log.length


def _first_entries(workspace: Workspace) -> dict[int, int]:
    """By groups. An entry that has retired stays so, and each is passed only once."""
    return {}


@kernel
def _first_entry(events: Events, groups: int, start: int) -> int:
    log = events.pairs.log
    for entry in range(start, log.length):
        if events.group[action_of(log.value[entry])] & groups and is_live(log, entry):
            return entry
    return log.length


def keep_only_bought(allowed: Filter, profile: Profile) -> None:
    bought = _bought(allowed.workspace, profile)
    if allowed.is_restricted:
        allowed.bar(np.setdiff1d(allowed.choices, bought))
    allowed.restrict(bought[allowed.marks(bought)])


def _bought(workspace: Workspace, profile: Profile) -> Codes:
    """Newest first. On a site without purchases, all that the user has chosen."""
    events = workspace.derived(Reader).interactions
    items, values, _ = profile.interactions.columns()
    actions = values & (1 << ACTION_BITS) - 1
    is_kept = events.weights[actions] > 0
    if has_events(workspace, PURCHASES):
        is_kept &= events.group[actions] == PURCHASES
    return np.fromiter(dict.fromkeys(items[is_kept][::-1].tolist()), np.uint32)
