"""What a shard tells the front end of its events: the headers of the lists that have changed."""

from typing import NamedTuple

import numpy as np

from ..state.compile.struct import Codes, Ints
from ..state.data import Data
from ..state.reading.view import View
from ..state.tables.adjacency import Adjacency
from ..state.tables.log import EXTRA_ENTRIES
from ..state.tables.pairs import Pairs
from ..state.tables.vocabulary import Vocabulary

Position = list[tuple[int, int]]
"""For the ratings and the interactions: the lengths of the log and of its journal."""


class Headers(NamedTuple):
    owners: Codes
    sums: Ints
    """Three rows: the lists' sizes, and for ratings their totals and their squares."""


class Totals(NamedTuple):
    """Of all a shard's ratings, or of its interactions. The names are those of `Pairs`."""

    count: int  # type: ignore[assignment]
    total: int
    squares: float
    step: int
    lowest: int
    highest: int
    newest: float
    extras: list[str]


class Changed(NamedTuple):
    users: Headers
    """What is to be added, since a user has a part of their list on each shard."""
    items: Headers
    totals: Totals


class Names(NamedTuple):
    codes: Codes
    names: list[str]


class Report(NamedTuple):
    kinds: list[Changed | None]
    """For the ratings and the interactions."""
    users: Names
    items: Names
    """All that the front end may not know the shard's code of."""
    actions: list[str]
    action_uses: Ints
    segments: dict[int, str] | None


def position_of(held: Data | View) -> Position:
    return [(pairs.log.length, pairs.log.retired_length) for pairs in kinds_of(held)]


def kinds_of(held: Data | View) -> tuple[Pairs, Pairs]:
    return held.ratings, held.interactions


def changes_since(held: Data | View, position: Position | None) -> list[Changed | None]:
    """With no position, everything."""
    if position is None:
        return list(map(_all_of, kinds_of(held)))
    return [_since(pairs, *seen) for pairs, seen in zip(kinds_of(held), position, strict=True)]


def report_of(data: Data, position: Position | None, has_new_segments: bool) -> Report:
    kinds, users, items = changes_since(data, position), [], []
    for pairs, changed in zip(kinds_of(data), kinds, strict=True):
        if changed:
            owners, added = changed.users.owners, changed.users.sums[0]
            users.append(owners[(added > 0) & (added == pairs.by_user.size[owners])])
            items.append(changed.items.owners[changed.items.sums[0] > 0])
    return Report(
        kinds,
        _names(data.users, users),
        _names(data.items, items),
        data.actions.names.copy(),
        data.interaction_lister.action_uses[: len(data.actions)].copy(),
        data.segments if has_new_segments else None,
    )


def _names(ids: Vocabulary, parts: list[Codes]) -> Names:
    codes = np.unique(np.concatenate([np.empty(0, np.uint32), *parts]))
    return Names(codes, list(map(ids.names.__getitem__, codes.tolist())))


def _all_of(pairs: Pairs) -> Changed:
    users, items = (
        _headers(lists, np.flatnonzero(lists.size).astype(np.uint32))
        for lists in (pairs.by_user, pairs.by_item)
    )
    return Changed(users, items, _totals(pairs))


def _since(pairs: Pairs, length: int, retired_length: int) -> Changed | None:
    log = pairs.log
    retired = log.retired[retired_length : log.retired_length]
    if length == log.length and not len(retired):
        return None
    entries: Ints = np.append(np.arange(length, log.length), retired)
    signs = np.repeat([1, -1], [log.length - length, len(retired)])
    users, places = np.unique(log.user[entries], return_inverse=True)
    sums = np.zeros((3, len(users)), np.int64)
    for power in range(1 if log.accumulates else 3):
        np.add.at(sums[power], places, signs * log.value[entries].astype(np.int64) ** power)
    items = _headers(pairs.by_item, np.unique(log.item[entries]))
    return Changed(Headers(users, sums), items, _totals(pairs))


def _headers(lists: Adjacency, owners: Codes) -> Headers:
    return Headers(
        owners, np.array([it[owners] for it in (lists.size, lists.total, lists.squares)])
    )


def _totals(pairs: Pairs) -> Totals:
    sums = pairs.count, pairs.total, pairs.squares
    extras = list(filter(pairs.log.has, EXTRA_ENTRIES))
    return Totals(*sums, pairs.step, pairs.lowest, pairs.highest, pairs.log.newest, extras)
