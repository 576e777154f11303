"""What the closest neighbours did soon after the three newest items that they share."""

import numpy as np

from ....state.compile.jit import inlined, inner
from ....state.compile.prefetch import prefetch_each, prefetch_span
from ....state.compile.struct import Codes, Floats, Ints, Singles, Struct
from ..histories import COLUMNS, Runs, Tally, events_of_run
from ..holders import Holders
from ..taste import Taste
from .features import Feature

_ANCHORS, _ANCHOR_SLOTS = 3, 32
_STEPS_BEFORE, _STEPS_AFTER = 8, 40
# People rate dozens of items in a sitting, so a run of ratings is read whole.
_RUNS, _RATED_RUNS = 32, 64
_SECONDS, _PAUSES = 111.0, 0.43
_EARLIER = 0.064
_REGRESSION_VOICE = 0.43


class Sittings(Struct):
    """Scratch for one run. A step is a place counted from its start."""

    first_step: Ints
    """By slot, up to `_ANCHOR_SLOTS`: where the run first has the item, or -1."""
    anchor: Ints
    anchor_weight: Floats
    time: Floats
    closeness: Singles
    """By step."""

    def __init__(self, span: int) -> None:
        self.allocate(_ANCHOR_SLOTS + 2, "first_step")
        self.allocate(_ANCHORS + 1, "anchor", "anchor_weight")
        self.allocate(span, "time", "closeness")


@inner
def add_sittings(
    sittings: Sittings,
    runs: Runs,
    coefficient: Floats,
    similarity: Floats,
    tally: Tally,
    taste: Taste,
    holders: Holders,
) -> None:
    """`coefficient` and `similarity` are by run."""
    coefficients = squares = 1e-9
    for run in range(runs.count):
        coefficients, squares = coefficients + abs(coefficient[run]), squares + similarity[run] ** 2
    count = min(runs.count, _RATED_RUNS if taste.ratings else _RUNS)
    for run in range(count):
        entries = _entries_of(holders, runs, run)
        prefetch_span(entries, 0, len(entries))
    for run in range(count):
        ahead = min(run + 1, count - 1)
        times = events_of_run(holders, runs, ahead).pairs.log.time
        prefetch_each(times, _entries_of(holders, runs, ahead))
        voice = _REGRESSION_VOICE * max(coefficient[run], 0.0) / coefficients
        voice += (1 - _REGRESSION_VOICE) * similarity[run] ** 2 / squares
        anchors = _find_anchors(sittings, runs, taste, run)
        _add_run(sittings, runs, tally, holders, run, anchors, voice)


@inlined
def _entries_of(holders: Holders, runs: Runs, run: int) -> Codes:
    entries, source = events_of_run(holders, runs, run).pairs.by_user.entry, runs.source[run]
    return entries[source + runs.start[run] : source + runs.start[run + 1]]


@inner
def _find_anchors(sittings: Sittings, runs: Runs, taste: Taste, run: int) -> int:
    """Returns how many there are."""
    slots = runs.slot[runs.start[run] : runs.start[run + 1]]
    first_step, count = sittings.first_step, 0
    first_step[:] = -1
    for step in range(len(slots) - 1, -1, -1):
        first_step[np.uint64(min(slots[np.uint64(step)], _ANCHOR_SLOTS + 1))] = step
    for slot in range(1, min(taste.size, _ANCHOR_SLOTS) + 1):
        sittings.anchor[count], sittings.anchor_weight[count] = first_step[slot], taste.recent[slot]
        count += (first_step[slot] >= 0) & (taste.weight[slot] > 0)
        if count == _ANCHORS:
            break
    return count


@inner
def _add_run(
    sittings: Sittings,
    runs: Runs,
    tally: Tally,
    holders: Holders,
    run: int,
    anchors: int,
    voice: float,
) -> None:
    pairs, start = events_of_run(holders, runs, run).pairs, runs.start[run]
    entries = _entries_of(holders, runs, run)
    size = len(entries)
    before, after = (size, size) if runs.are_ratings[run] else (_STEPS_BEFORE, _STEPS_AFTER)
    first, end = size, 0
    for anchor in sittings.anchor[:anchors]:
        first, end = min(first, max(anchor - before, 0)), max(end, min(anchor + after, size))
    for step in range(first, end):
        at = np.uint64(step)
        sittings.time[at], sittings.closeness[at] = pairs.log.time[entries[at]], 0
    for k, anchor in enumerate(sittings.anchor[:anchors]):
        near = slice(max(anchor - before, 0), min(anchor + after, size))
        weight = voice * sittings.anchor_weight[k]
        _add_closeness(sittings.time[near], anchor - near.start, weight, sittings.closeness[near])
    for step in range(first, end):
        place, closeness = np.uint64(start + step), sittings.closeness[np.uint64(step)]
        row = int(runs.slot[place]) * COLUMNS
        tally.sums[row + Feature.SAME_SITTING] += runs.weight[place] * closeness


@inner
def _add_closeness(times: Floats, anchor: int, weight: float, closeness: Singles) -> None:
    anchor_time, pause = times[anchor], 0.0
    if times[0] == times[-1]:
        return  # As in data without times.
    for time in times[anchor:]:
        if time > anchor_time:
            pause = time - anchor_time
            break
    seconds = np.float32(_SECONDS + _PAUSES * pause)
    later, earlier = np.float32(weight * seconds), np.float32(weight * seconds * _EARLIER)
    for step in range(len(times)):
        gap = np.float32(times[step] - anchor_time)
        gain = later if gap > 0 else earlier if gap < 0 else (later + earlier) / np.float32(2)
        closeness[step] += gain / (seconds + abs(gap))
