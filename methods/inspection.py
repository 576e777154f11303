"""Plain questions about a state: what is in it, and single similarities, counters and trust."""

import heapq

import numpy as np

from ..state.compile.struct import Codes
from ..state.derived.similarity import similarities
from ..state.log import CURRENT, DELETED
from ..state.settings import UNIT
from ..state.state import State
from ..stream.events import MAX_TITLE_LENGTH
from ..stream.table import IdColumn, RatingTable
from ..stream.values import to_text
from .answers import Counts, ItemDetails, PastRating
from .method import method_named
from .paper.neighbourhood import Neighbourhood


def similarity(state: State, first: str, second: str, of_users: bool) -> float:
    state.settle()
    rows, ids = (state.user_rows, state.users) if of_users else (state.item_rows, state.items)
    partner, found = np.array([ids.find(second)], np.uint32), np.zeros(1)
    cosine, overlap = int(state.settings.similarity == "cosine"), np.zeros(1, np.int32)
    similarities(rows, ids.find(first), partner, state.min_overlap, cosine, found, overlap)
    return float(found[0])


def counters(state: State, producer: str, item: str) -> tuple[int, int]:
    state.settle()
    code, by_item = state.items.find(item), state.ratings.by_right
    raters = by_item.other[by_item.span(code)]
    for place in np.flatnonzero(raters == state.users.find(producer)):
        return int(state.counters.correct_of(code)[place]), len(raters) - 1
    return 0, 0


def trust(state: State, producer: str, item: str) -> float:
    method = method_named(state, "itbcf-cb")
    assert isinstance(method, Neighbourhood)
    return method.trust.of_producer(state.users.find(producer), state.items.find(item))


def history(state: State, user: str) -> list[PastRating]:
    state.settle()
    by_user = state.ratings.by_left
    span = by_user.span(state.users.find(user))
    columns = by_user.other[span], by_user.value[span], state.ratings.log.time[by_user.entry[span]]
    past = (
        PastRating(state.items.names[item], state.catalogue[item].title, value / UNIT, time)
        for item, value, time in zip(*(column.tolist() for column in columns), strict=True)
    )
    return sorted(past, key=lambda rating: (-rating.timestamp, rating.item))


def item_details(state: State, item: str) -> ItemDetails:
    state.settle()
    code, by_item = state.items.find(item), state.ratings.by_right
    details, count = state.catalogue[code], int(by_item.size[code])
    mean = float(by_item.mean[code]) / UNIT if count else None
    return ItemDetails(item, details.title, details.tags, details.hidden, count, mean)


def search_items(state: State, text: str, n: int) -> list[ItemDetails]:
    state.settle()
    words = to_text(text, "text", MAX_TITLE_LENGTH).casefold().split()
    catalogue, names, size = state.catalogue, state.items.names, state.ratings.by_right.size
    shown = np.flatnonzero(((size > 0) | (catalogue.described > 0)) & (catalogue.hidden == 0))
    found = shown.tolist()
    for word in set(words):
        found = [
            item
            for item in found
            if word in (catalogue[item].title or names[item]).casefold() or names[item] == text
        ]
    best = heapq.nsmallest(
        n, found, key=lambda item: (names[item] != text, -size[item], names[item])
    )
    return [item_details(state, names[item]) for item in best]


def counts(state: State) -> Counts:
    state.settle()
    ratings, caches = state.ratings, (state.user_rows, state.item_rows)
    return Counts(
        ratings.count,
        ratings.by_left.owners,
        ratings.by_right.owners,
        state.trust.count,
        cache_bytes=sum(cache.bytes_used for cache in caches),
        cache_hits=sum(cache.hits for cache in caches),
        cache_misses=sum(cache.misses for cache in caches),
    )


def current_ratings(state: State) -> RatingTable:
    state.flush()
    log = state.ratings.log
    live = np.flatnonzero(
        (log.status[: log.length] == CURRENT) & (log.value[: log.length] != DELETED)
    )
    users, items = _ids(log.left[live], state.users.names), _ids(log.right[live], state.items.names)
    return RatingTable(users, items, log.value[live] / UNIT, log.time[live])


def _ids(codes: Codes, names: list[str]) -> IdColumn:
    """Keeps only the names in use: the others may be deleted or forgotten."""
    column = IdColumn.of(codes)
    return IdColumn(column.codes, [names[int(code)] for code in column.names])
