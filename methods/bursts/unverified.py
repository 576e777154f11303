"""Where an item has enough verified ratings, the others count as far as those confirm them."""

from ...state.compile.jit import inner
from ...state.compile.struct import Codes, Flags
from ...state.reading.workspace import Workspace
from .accounts import is_verified
from .burst import KEPT, UNVERIFIED

LEAST_VERIFIED = 5
_MOST_SHIFT = 1 / 80
"""Of the scale: how far doubted ratings may move the item's mean. It is 0.05 stars on 1 to 5."""


@inner
def mark_unverified(workspace: Workspace, entries: Codes, marks: Flags, is_judge: Flags) -> None:
    """Of an item's kept ratings, mark the newest of those that pull away from the judges' mean."""
    if not _choose_judges(workspace, entries, marks, is_judge):
        return
    values, kept, judges, judged_total, total = workspace.ratings.log.value, 0, 0, 0, 0
    for k in range(len(entries)):
        if marks[k] == KEPT:
            value = int(values[entries[k]])
            kept, total = kept + 1, total + value
            if is_judge[k]:
                judges, judged_total = judges + 1, judged_total + value
    mean, most = judged_total / judges, _MOST_SHIFT * (workspace.high - workspace.low)
    side = 1 if total > mean * kept else -1
    for k in range(len(entries) - 1, -1, -1):
        if side * (total / kept - mean) <= most:
            return
        value = int(values[entries[k]])
        if marks[k] == KEPT and not is_judge[k] and side * (value - mean) > most:
            marks[k], kept, total = UNVERIFIED, kept - 1, total - value


@inner
def _choose_judges(workspace: Workspace, entries: Codes, marks: Flags, is_judge: Flags) -> bool:
    """The verified ratings, if they are enough, and those that the item would have had anyway.

    These are the ratings from before its first verified one. And where few ratings are ever
    verified, as its first verified ones show, they are the oldest of the others in that proportion.
    """
    verified = between = 0
    for k in range(len(entries)):
        is_kept = marks[k] == KEPT
        is_judge[k] = is_kept and is_verified(workspace, entries[k])
        verified += int(is_judge[k])
        if is_kept and not is_judge[k]:
            between += 0 < verified < LEAST_VERIFIED
            is_judge[k] = verified == 0
    if verified < LEAST_VERIFIED:
        return False
    gaps = LEAST_VERIFIED - 1
    usual = verified * (between - gaps) // gaps
    for k in range(len(entries)):
        if usual > 0 and marks[k] == KEPT and not is_judge[k]:
            is_judge[k], usual = True, usual - 1
    return True
