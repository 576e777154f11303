"""Checking the best items of a list, and marking the accounts whose word on them does not count."""

from ....state.compile.jit import inlined, inner, kernel
from ....state.compile.prefetch import prefetch
from ....state.compile.struct import Codes, Floats, Ints, Struct, Values
from ....state.reading.workspace import want_user
from ....state.tables.adjacency import newest_others, others_of, start_of, want_newest
from ...bursts.accounts import is_new, is_unjudged, update_accounts
from ...bursts.burst import FLOOD
from ...bursts.crowds import (
    JUDGED_NEWEST,
    LEAST_LINK,
    NEWEST,
    NO_SOURCE,
    PEERS,
    Crowds,
    flood_times,
    is_member,
    judge_link,
    judge_uptake,
    usual_new_share,
)
from ...bursts.guard import clear_suspects, is_notable, is_suspect, mark_suspect, mark_withheld
from ...bursts.stretches import prefetch_sample
from ..bits import MEMBERS, count_bits
from ..top_k import find_best
from .events import Events, last_place_of
from .histories import prefetch_header
from .local_ids import MOST_ITEMS, LocalIds
from .overlap import Overlap
from .own_items import OwnItems
from .reader import Reader, has_withheld, want_guards

MOST_FETCHES = 3
"""A suspect item among the best has the list fetched again without the accounts behind it."""
_SCREENED = PEERS


class Screening(Struct):
    reader: Reader
    count: int
    item: Codes
    """The items that this query has found suspect."""

    best: Codes
    keys: Ints
    by_seed: Values
    """Scratch."""

    def __init__(self, reader: Reader) -> None:
        self.reader = reader
        self.allocate(MEMBERS + MOST_FETCHES * _SCREENED, "item")
        self.allocate(_SCREENED, "best")
        self.allocate(MOST_ITEMS, "keys")
        self.allocate(MEMBERS, "by_seed")


@inlined
def is_suspect_item(screening: Screening, item: int) -> bool:
    found = False
    for known in screening.item[: screening.count]:
        found |= known == item
    return found


@inner
def best_items(screening: Screening, items: Codes, scores: Floats) -> Codes:
    """Those to screen, by their scores between 0 and 1."""
    reader, best = screening.reader, screening.best
    best = best[: find_best(scores, 1.0, screening.keys, best) if reader.is_guarded else 0]
    for k in range(len(best)):
        best[k] = items[best[k]]
        if reader.ratings.pairs.count and not reader.ratings.guard.is_quiet[best[k]]:
            prefetch_sample(reader.ratings.pairs, best[k])
        want_newest(reader.interactions.pairs.by_item, best[k], JUDGED_NEWEST)
        want_newest(reader.ratings.pairs.by_item, best[k], FLOOD)  # For its predicted rating.
    want_guards(reader, best)
    return best


@inner
def finds_suspect_item(
    screening: Screening, best: Codes, own: OwnItems, overlap: Overlap, items: LocalIds
) -> bool:
    """For a personal list: whether one of its best items is newly found suspect."""
    known, crowds = screening.count, screening.reader.crowds
    has_sources = crowds.pairs.count > 0 and own.seeds > 0
    if crowds.pairs.count:
        _prefetch_accounts(crowds, best)
    usual_share = usual_new_share(crowds, best) if crowds.pairs.count else 1.0
    for item in best:
        source = _main_source(screening, item, own, overlap, items) if has_sources else NO_SOURCE
        screen(screening, int(item), source, usual_share)
    return screening.count > known


@inner
def _prefetch_accounts(crowds: Crowds, items: Codes) -> None:
    """Ask for the histories by which `is_new` is about to judge these items' newest visitors."""
    accounts, by_item, by_user = crowds.accounts, crowds.pairs.by_item, crowds.pairs.by_user
    update_accounts(accounts)
    for item in items:
        for user in newest_others(by_item, item, NEWEST):
            prefetch_header(crowds.pairs, user * is_unjudged(accounts, user))
            want_user(accounts.workspace, user * is_unjudged(accounts, user))
    for item in items:
        for user in newest_others(by_item, item, NEWEST):
            first = by_user.start[user * is_unjudged(accounts, user)]
            prefetch(by_user.value, first)
            prefetch(by_user.entry, first)


@inner
def _main_source(
    screening: Screening, item: int, own: OwnItems, overlap: Overlap, items: LocalIds
) -> int:
    """The seed that most of the new accounts among the item's newest visitors like."""
    crowds, counts = screening.reader.crowds, screening.by_seed
    counts[:] = 0
    for user in newest_others(crowds.pairs.by_item, item, NEWEST):
        local = overlap.users.local[user]
        if local and is_new(crowds.accounts, user):
            count_bits(overlap.seed_bits[local], counts, 0)
    source, most = NO_SOURCE, LEAST_LINK - 1
    for seed in range(min(own.seeds, MEMBERS)):
        if counts[seed] > most and items.code[own.seed[seed]] != item:
            source, most = int(items.code[own.seed[seed]]), int(counts[seed])
    return source


@kernel
def screen(screening: Screening, item: int, source: int, usual_share: float) -> None:
    """Leave the accounts that are withheld from the item out of what this query goes on to read.

    `source` and `usual_share` are for `judge_link` and `judge_uptake`; 0 and 1 skip them.
    """
    reader, is_found = screening.reader, False
    if not reader.is_guarded or is_suspect_item(screening, item):
        return
    for events in reader.ratings, reader.interactions:
        if has_withheld(reader, events, item) and is_notable(events.guard):
            _start_marking(events)
            mark_withheld(events.guard)
            is_found = True
    if source != NO_SOURCE and judge_link(reader.crowds, source, item):
        _mark_crowd(reader, item)
        is_found = True
    if judge_uptake(reader.crowds, usual_share, item):
        _mark_crowd(reader, item)
        is_found = True
    if is_found:
        screening.item[screening.count] = item
        screening.count += 1


@inner
def _start_marking(events: Events) -> None:
    if not events.has_suspects:
        clear_suspects(events.guard)
        events.has_suspects = True


@inner
def _mark_crowd(reader: Reader, item: int) -> None:
    crowds, events = reader.crowds, reader.interactions
    _start_marking(events)
    for user in others_of(events.pairs.by_item, item)[crowds.start : crowds.end][-FLOOD:]:
        if is_member(crowds, user, crowds.source):
            mark_suspect(events.guard, user)
    start, end = flood_times(crowds, item)
    if start <= end:
        events.flood_start, events.flood_end = start, end


@kernel
def is_withheld(screening: Screening, usual_share: float, events: Events, entry: int) -> bool:
    """Whether the event is withheld from its item, or from a link to the user's next or last."""
    reader, pairs = screening.reader, events.pairs
    user, item = int(pairs.log.user[entry]), int(pairs.log.item[entry])
    reader.is_guarded, events.has_suspects, screening.count = True, False, 0
    _start_marking(events)
    if has_withheld(reader, events, item):
        mark_withheld(events.guard)
    update_accounts(reader.crowds.accounts)
    if not events.are_ratings and is_new(reader.crowds.accounts, user):
        screen(screening, item, NO_SOURCE, usual_share)
        start, others = start_of(pairs.by_user, user), pairs.by_user.other
        end = start + pairs.by_user.size[user]
        place = last_place_of(pairs, item, start, end)
        for other in others[max(place - 1, start) : min(place + 2, end)]:
            if other != item:
                screening.count = 0
                screen(screening, item, int(other), 1.0)
                screen(screening, int(other), item, 1.0)
    return is_suspect(events.guard, user)
