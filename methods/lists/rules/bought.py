"""What `repeats="only"` chooses from."""

import numpy as np

from ....state.compile.struct import Codes
from ....state.reading.profile import Profile
from ....state.reading.workspace import Workspace
from ....state.tables.log import ACTION_BITS
from ...actions import PURCHASES
from ..fetch.reader import Reader
from .filters import Filter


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
    if (events.group[: len(workspace.actions)] == PURCHASES).any():
        is_kept &= events.group[actions] == PURCHASES
    return np.fromiter(dict.fromkeys(items[is_kept][::-1].tolist()), np.uint32)
