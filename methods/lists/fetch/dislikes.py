"""The user's strongest recent dislikes, and what the candidates are compared with them by."""

from ....state.compile.jit import inner
from ....state.compile.struct import Codes, Floats, Struct
from ...content.tfidf import TfIdf, cosines, has_terms
from .item_users import ItemUsers, find_local_ids, prefetch_users, read_users, want_idle_users
from .local_ids import LocalIds, clear_ids, local_id
from .own_items import OwnItems
from .reader import Reader

MOST_DISLIKES = 8
USERS_COMPARED = 128
MOST_DISLIKED_USERS = MOST_DISLIKES * (USERS_COMPARED + 1)
_NEWEST_ITEMS = 32
_LEAST_STRENGTH = 0.02
_HALF_RANK = 7.0


class Dislikes(Struct):
    count: int
    item: Codes
    strength: Floats
    """From 0 to 1. Beside many likes, a dislike counts for less."""
    lists: ItemUsers
    """One for each dislike, and then one for each candidate."""
    users: LocalIds
    """Those of the dislikes' lists."""
    text_cosine: Floats
    """At `dislike * the number of candidates + row`."""

    def __init__(self, most_candidates: int) -> None:
        lists = MOST_DISLIKES + most_candidates
        self.lists = ItemUsers(lists, lists * USERS_COMPARED)
        self.users = LocalIds(MOST_DISLIKED_USERS)
        self.allocate(MOST_DISLIKES, "item", "strength")
        self.allocate(MOST_DISLIKES * most_candidates, "text_cosine")


@inner
def read_dislikes(
    dislikes: Dislikes,
    own: OwnItems,
    items: LocalIds,
    reader: Reader,
    tfidf: TfIdf,
    candidates: Codes,
) -> None:
    _choose(dislikes, own, items)
    if not dislikes.count:
        return
    lists, lists.count = dislikes.lists, 0
    for some in dislikes.item[: dislikes.count], candidates:
        for item in some:
            prefetch_users(reader, item, USERS_COMPARED)
    want_idle_users(reader, candidates, USERS_COMPARED)
    for nth, item in enumerate(dislikes.item[: dislikes.count]):
        read_users(lists, reader, item, USERS_COMPARED)
        by_text = dislikes.text_cosine[nth * len(candidates) : (nth + 1) * len(candidates)]
        by_text[:] = 0
        if has_terms(tfidf, item):
            cosines(tfidf, item, candidates, by_text)
    clear_ids(dislikes.users)
    for user in lists.user[: lists.start[lists.count]]:
        local_id(dislikes.users, user)
    for item in candidates:
        read_users(lists, reader, item, USERS_COMPARED)
    find_local_ids(lists, dislikes.users)


@inner
def _choose(dislikes: Dislikes, own: OwnItems, items: LocalIds) -> None:
    disliked, strengths, count = dislikes.item, dislikes.strength, 0
    for item in range(1, min(own.size, _NEWEST_ITEMS) + 1):
        recency = _HALF_RANK / (_HALF_RANK + own.rank[item])
        strength = min(max(-own.weight[item], 0.0), 1.0) ** 2 * recency / (recency + own.seed_total)
        is_among_strongest = count < MOST_DISLIKES or strength > strengths[count - 1]
        if strength > _LEAST_STRENGTH and is_among_strongest:
            count = min(count + 1, MOST_DISLIKES)
            place = count - 1
            while place and strengths[place - 1] < strength:
                disliked[place], strengths[place] = disliked[place - 1], strengths[place - 1]
                place -= 1
            disliked[place], strengths[place] = items.code[item], strength
    dislikes.count = count
