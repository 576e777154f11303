"""What a shard reads for the front end. Each runs the code of one machine on its own items.

Codes are the shard's. One that is newer than the snapshot reads as NOBODY.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..methods.bursts import fingerprints
from ..methods.bursts.guard import Guard, guard_of, has_unusual_stretch
from ..methods.lists.fetch.events import users_up_to
from ..methods.lists.fetch.item_stats import FIELDS, current_stats
from ..methods.lists.fetch.past import Past, newest_entries
from ..methods.lists.fetch.popular_items import RANKED_HALF_LIVES, PopularItems, update_popular
from ..methods.lists.fetch.reader import Reader, reader_for
from ..methods.lists.fetch.sample import MOST_POPULAR_READ, Sample
from ..methods.lists.fetch.windows import new_window
from ..methods.lists.segments import Counts, Segment, new_segment
from ..methods.shelves.outcomes import Outcomes, entries_between, outcomes_between
from ..methods.warm_up import exercise
from ..state.compile.jit import kernel
from ..state.compile.struct import Codes, Flags, Floats, Ints, Values
from ..state.derived.counters import pool_trust
from ..state.derived.sums import WIDE, accumulate
from ..state.reading.workspace import Workspace
from ..state.tables.adjacency import Adjacency, copy, others_of, values_of
from ..state.tables.log import EXTRA_ENTRIES
from ..state.tables.pairs import Pairs
from .reports import Changed, changes_since, kinds_of, position_of

Columns = dict[str, NDArray[Any]]
"""Events, by the names of a log's columns. "entry" has their places in the shard's log."""


def _known(codes: Codes, room: int) -> Codes:
    known: Codes = codes * (codes < room)
    return known


def warm_up(workspace: Workspace, params: dict[str, Any]) -> None:
    """Compile or load the kernels that writes and the usual queries need here."""
    exercise(params, False, False, lambda step: None)
    nothing = np.empty(0, np.uint32)
    users_by_then(workspace, 0, nothing, np.empty(0))
    are_quiet(workspace, nothing)
    popular_items(workspace)


# Lists


def lists(
    workspace: Workspace, kind: int, is_by_user: bool, owners: Codes, firsts: Values
) -> tuple[Values, Columns]:
    """Each list from its first place on, end to end; and how long each then is."""
    pairs = kinds_of(workspace)[kind]
    side = pairs.by_user if is_by_user else pairs.by_item
    owners = _known(owners, len(side.size))
    sizes = np.maximum(side.size[owners] - firsts, 0)
    places = np.repeat(side.start[owners] + firsts - (sizes.cumsum() - sizes), sizes)
    places += np.arange(len(places))
    columns = _log_columns(workspace, pairs, side.entry[places])
    other = "item" if is_by_user else "user"
    return sizes, columns | {other: side.other[places], "value": side.value[places]}


def _log_columns(workspace: Workspace, pairs: Pairs, entries: Codes, *more: str) -> Columns:
    names = "time", *more, *filter(pairs.log.has, EXTRA_ENTRIES)
    columns = {name: getattr(pairs.log, name)[entries] for name in names}
    # Only a fit, whose workspace is its own, names entries again.
    return columns if workspace.generation else columns | {"entry": entries}


def users_by_then(workspace: Workspace, kind: int, items: Codes, times: Floats) -> Values:
    counts = np.empty(len(items), np.int32)
    _count_up_to(kinds_of(workspace)[kind], _known(items, workspace.room[1]), times, counts)
    return counts


@kernel
def _count_up_to(pairs: Pairs, items: Codes, times: Floats, counts: Values) -> None:
    for k in range(len(items)):
        counts[k] = users_up_to(pairs, items[k], times[k])


def are_quiet(workspace: Workspace, items: Codes) -> Flags:
    flags, guard = np.empty(len(items), np.uint8), guard_of(workspace, workspace.ratings)
    _flag_quiet(guard, _known(items, workspace.room[1]), flags)
    return flags


@kernel
def _flag_quiet(guard: Guard, items: Codes, flags: Flags) -> None:
    for k in range(len(items)):
        flags[k] = not has_unusual_stretch(guard.burst_test.sample, guard.pairs, items[k])


# Popularity


def item_stats(workspace: Workspace, items: Codes) -> Floats:
    """A row for each."""
    rows, popular = np.empty((len(items), FIELDS)), workspace.derived(Sample).popular
    reader = reader_for(workspace, np.inf)
    _read_stats(popular, reader, _known(items, workspace.room[1]), rows.ravel())
    return rows


@kernel
def _read_stats(popular: PopularItems, reader: Reader, items: Codes, rows: Floats) -> None:
    update_popular(popular, reader)
    for k in range(len(items)):
        copy(current_stats(popular.stats, reader, items[k]), rows[k * FIELDS :])


def popular_items(workspace: Workspace) -> tuple[list[tuple[Codes, Floats]], Codes, Floats]:
    """Each ranking's leaders with their keys; and the very first, with their `item_stats`."""
    item_stats(workspace, np.empty(0, np.uint32))
    popular = workspace.derived(Sample).popular
    rankings = list(map(popular.ranked, range(len(RANKED_HALF_LIVES))))
    items = np.unique(np.concatenate([leaders[:MOST_POPULAR_READ] for leaders, _ in rankings]))
    copies = [(leaders.copy(), keys.copy()) for leaders, keys in rankings]
    return copies, items, item_stats(workspace, items)


def window_counts(workspace: Workspace, span: float, end: float) -> tuple[Codes, Values]:
    reader_for(workspace, np.inf)
    window = workspace.derived(new_window, span)
    window.move_to(end)
    items = np.flatnonzero(window.counts).astype(np.uint32)
    return items, window.counts[items]


def _segment(workspace: Workspace, name: str) -> Segment:
    reader_for(workspace, np.inf)
    return workspace.derived(new_segment, name)


def segment_times(
    workspace: Workspace, name: str, start: float, end: float
) -> tuple[Floats, float, int]:
    segment = _segment(workspace, name)
    return *segment.counted_times(start, end), segment.events()


def segment_counts(workspace: Workspace, name: str, start: float, end: float) -> Counts:
    return _segment(workspace, name).counts(start, end)


# The paper's sums and counters


def row_of_sums(
    workspace: Workspace, is_by_user: bool, links: Codes, values: Values
) -> tuple[Codes, Ints]:
    """Of a user with these ratings of items, or of an item with these raters: partners and sums."""
    ratings, room = workspace.ratings, workspace.room
    across, (partners, others) = (
        (ratings.by_item, room) if is_by_user else (ratings.by_user, room[::-1])
    )
    words = np.zeros((partners, WIDE), np.int64)
    _add_co_ratings(across, _known(links, others), values, words.ravel())
    met = np.flatnonzero(words[:, 0]).astype(np.uint32)
    return met, words[met]


@kernel
def _add_co_ratings(across: Adjacency, links: Codes, values: Values, words: Ints) -> None:
    for k in range(len(links)):
        partners, theirs = others_of(across, links[k]), values_of(across, links[k])
        for at in range(len(partners)):
            accumulate(words, 0, partners[at], 1, int(values[k]), int(theirs[at]))


def pooled_counters(
    workspace: Workspace, producers: Codes, items: Codes, overlaps: Values, means: Floats | None
) -> Ints:
    """`Counters.pooled` over these items. A counter rests on users' `means` over all shards."""
    counters, own_means = workspace.counters, workspace.ratings.by_user.mean
    if means is not None:
        own_means[: len(means)] = means[: len(own_means)]
        counters.mark_all_stale()
    producers, items = map(_known, (producers, items), workspace.room)
    pool_trust(counters, producers, items, overlaps, np.empty(len(producers)))
    return counters.pooled[producers]


# Fingerprints and experiments


def busy_buckets(workspace: Workspace, least: float) -> set[int]:
    return fingerprints.busy_buckets(workspace.derived(fingerprints.Fingerprints), least)


def events_with(workspace: Workspace, fingerprint: int) -> int:
    return fingerprints.events_with(workspace.derived(fingerprints.Fingerprints), fingerprint)


class UserOutcomes(NamedTuple):
    users: Codes
    first_times: Floats
    outcomes: Outcomes


def outcomes(workspace: Workspace, start: float, end: float, goal: str) -> UserOutcomes:
    log = workspace.interactions.log
    entries = entries_between(log, start, end)
    users, places = np.unique(log.user[entries], return_inverse=True)
    np.minimum.at(first_times := np.full(len(users), np.inf), places, log.time[entries])
    return UserOutcomes(users, first_times, outcomes_between(workspace, start, end, goal))


# Fitting


def newest_times(workspace: Workspace, count: int) -> list[Floats]:
    return [newest_entries(pairs, count).time for pairs in kinds_of(workspace)]


def start_past(workspace: Workspace, reach: int, until: float) -> list[Changed | None]:
    position = position_of(workspace)
    workspace.shared[Past] = Past(workspace, reach, until)
    return changes_since(workspace, position)


def rewind(workspace: Workspace, time: float) -> list[Changed | None]:
    position = position_of(workspace)
    workspace.shared[Past].rewind(time)
    return changes_since(workspace, position)


def hide(workspace: Workspace, kind: int, entries: Codes) -> list[Changed | None]:
    position = position_of(workspace)
    workspace.shared[Past].hide(kinds_of(workspace)[kind], entries)
    return changes_since(workspace, position)


def within_reach(workspace: Workspace, kind: int) -> Columns:
    entries = workspace.shared[Past].newest[kind].entry
    return _log_columns(workspace, kinds_of(workspace)[kind], entries, "user", "item", "value")
