"""What the neighbours say of each listed item: who liked it, beside which of the user's items."""

import numpy as np

from ....state.compile.jit import brief_kernel, inlined, inner
from ....state.compile.struct import Codes, Flags, Floats, Ints, Struct, Values
from ....state.reading.workspace import Workspace
from ...actions import PARTICIPLES
from ..bits import MEMBERS, count_bits
from ..fetch.events import LEAST_LIKED_RATING_WEIGHT
from ..fetch.histories import MOST_EVENTS, MOST_HISTORIES
from ..fetch.local_ids import MOST_ITEMS
from ..fetch.neighbours import MOSTLY
from ..fetch.sample import Sample
from .wording import counted, did, title_of

LINKABLE = MEMBERS
"""Only the first so many local ids, which are the user's newest items, are named in reasons."""
_RATED = len(PARTICIPLES)
"""Beside the participles of actions, for a rating."""
_VERBS = _RATED + 1
_OFTEN = 3
# A link: the user's item that tells most, or 0; how many like both, or without such an item the
# listed one; how many of them had it later; and what they did with it and with the user's item.
_OWN_ITEM, _USERS, _LATER, _VERB, _OWN_VERB = range(5)
_FIELDS = 5


class Links(Struct):
    """A row is a place in the list + 1. A liking is one history's of one listed item."""

    sample: Sample
    weight: Floats
    """By bit: how much the user's item matters; 0 if it must not be named."""
    row_of: Values
    matters: Flags
    """By local id: its row or 0, and whether it has a row or a bit."""
    places: Codes
    """Scratch: those of one history whose items matter."""

    own_bits: Codes
    own_place: Codes
    """By history: the user's items that it likes, and at `history * LINKABLE + bit` where."""
    likings: int
    liking_place: Codes
    liking_history: Codes
    next_liking: Ints
    first_liking: Ints
    """A chain for each row, which ends with -1."""

    both: Values
    telling: Floats
    """At `row * LINKABLE + bit`. Row 0 of `both` counts all histories."""
    users: Values
    later: Values
    """Scratch, at `verb * _VERBS + own verb`."""
    verb_strength: Floats
    found: Ints
    """At `row * _FIELDS`."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.sample = workspace, workspace.derived(Sample)
        self.allocate(LINKABLE, "weight")
        self.allocate(MOST_ITEMS, "row_of", "matters")
        self.allocate(MOST_EVENTS, "places", "liking_place", "liking_history", "next_liking")
        self.allocate(MOST_HISTORIES, "own_bits")
        self.allocate(MOST_HISTORIES * LINKABLE, "own_place")
        self.allocate(_VERBS * _VERBS, "users", "later")
        self.allocate(_VERBS, "verb_strength")

    def find(self, items: Codes, weights: Floats, unit: float) -> None:
        """`weights` is by local id, for the user's items. The histories' are in this `unit`."""
        rows = len(items) + 1
        if len(self.first_liking) < rows:
            self.allocate(rows * LINKABLE, "both", "telling")
            self.allocate(rows * _FIELDS, "found")
            self.allocate(rows, "first_liking")
        _find(self, items, weights, unit)
        self._found = self.found[_FIELDS : rows * _FIELDS].reshape(-1, _FIELDS).tolist()

    def has_users(self, place: int) -> bool:
        return bool(self._found[place][_USERS])

    def reason(self, place: int, is_ordered: bool) -> str:
        """It says only what the counted users did, with both items."""
        own_item, users, later, verb, own_verb = self._found[place]
        done = "liked" if verb == _RATED else PARTICIPLES[verb]
        if not own_item:
            return f"{done.capitalize()} by {counted(users, 'similar user')}"
        title = title_of(self.workspace, own_item)
        if verb == _RATED:
            return f"Liked by {counted(users, 'similar user')} who also liked {title}"
        often = "Often" if users >= _OFTEN else "Sometimes"
        if verb != own_verb:
            return f"{often} {done} by people who {did(own_verb, title)}"
        is_later = is_ordered and later >= MOSTLY * users
        return f"{often} {done} {'after' if is_later else 'with'} {title}"

    def shares(self, place: int) -> list[tuple[int, float, float]]:
        """For a listed item, the user's items that bear on it, most telling first.

        With each: the share of its likers who like the listed item, and its share of the telling.
        """
        row = slice((place + 1) * LINKABLE, (place + 2) * LINKABLE)
        telling, both, items = self.telling[row], self.both[row], self.sample.items.code[1:]
        bits = np.argsort(-telling, kind="stable")[: np.count_nonzero(telling)].tolist()
        return [
            (
                int(items[bit]),
                float(both[bit] / self.both[bit]),
                float(telling[bit] / telling.sum()),
            )
            for bit in bits
        ]


@brief_kernel
def _find(links: Links, listed: Codes, weights: Floats, unit: float) -> None:
    items, hidden = links.sample.items, links.sample.reader.workspace.catalogue.hidden
    rows, links.likings = len(listed) + 1, 0
    links.both[: rows * LINKABLE], links.first_liking[:rows] = 0, -1
    for item in range(1, LINKABLE + 1):
        may_be_named = item < len(weights) and weights[item] > 0 and not hidden[items.code[item]]
        links.weight[item - 1] = weights[item] if may_be_named else 0.0
        links.matters[item] = may_be_named
    for place, code in enumerate(listed):
        links.row_of[items.local[code]], links.matters[items.local[code]] = place + 1, True
    for nth in range(links.sample.neighbours.histories.count):
        _count_history(links, nth, unit)
    for place, code in enumerate(listed):
        links.row_of[items.local[code]] = links.matters[items.local[code]] = 0
        _choose_verbs(links, place + 1, _most_telling(links, place + 1, items.local[code]))


@inner
def _count_history(links: Links, nth: int, unit: float) -> None:
    histories, count, liked = links.sample.neighbours.histories, 0, 0
    least = LEAST_LIKED_RATING_WEIGHT / unit if histories.are_ratings[nth] else 0.0
    items, first_liking = histories.item, links.likings
    for place in range(histories.start[nth], histories.start[nth + 1]):
        links.places[np.uint64(count)] = place
        count += int(links.matters[items[np.uint64(place)]])
    for place in links.places[:count]:
        item = int(items[place])
        if histories.weight[place] <= least:
            continue
        if item <= LINKABLE and links.weight[item - 1]:
            liked, links.own_place[nth * LINKABLE + item - 1] = liked | 1 << (item - 1), place
        row = links.row_of[item]
        if row:
            new, links.likings = links.likings, links.likings + 1
            links.liking_place[new], links.liking_history[new] = place, nth
            links.next_liking[new], links.first_liking[row] = links.first_liking[row], new
    links.own_bits[nth] = liked
    count_bits(liked, links.both, 0)
    for liking in range(first_liking, links.likings):
        count_bits(liked, links.both, links.row_of[items[links.liking_place[liking]]])


@inner
def _most_telling(links: Links, row: int, item: int) -> int:
    """The bit of one of the user's items, or -1."""
    best, most = -1, 0.0
    for bit in range(LINKABLE):
        cell = row * LINKABLE + bit
        count = links.both[cell] if bit + 1 != item else 0
        links.telling[cell] = links.weight[bit] * count * count / max(links.both[bit], 1)
        if links.telling[cell] > most:
            best, most = bit, links.telling[cell]
    return best


@inner
def _choose_verbs(links: Links, row: int, bit: int) -> None:
    """The strongest action that several took, and what most of these did with the user's item."""
    links.users[:], links.later[:], links.verb_strength[:] = 0, 0, 0
    liking, first, last = links.first_liking[row], _VERBS * _VERBS, 0
    while liking >= 0:
        nth, place = links.liking_history[liking], links.liking_place[liking]
        if bit < 0 or links.own_bits[nth] >> bit & 1:
            verb, own_place = (
                _verb_at(links, nth, place),
                links.own_place[nth * LINKABLE + max(bit, 0)],
            )
            cell = verb * _VERBS + (verb if bit < 0 else _verb_at(links, nth, own_place))
            links.users[cell] += 1
            links.later[cell] += place > own_place
            first, last = min(first, cell), max(last, cell)
        liking = links.next_liking[liking]
    best, most = 0, (False, 0.0, 0)
    for cell in range(first, last + 1):
        users = int(links.users[cell])
        merit = users > 1, links.verb_strength[cell // _VERBS], users
        if users and merit > most:
            best, most = cell, merit
    found = links.found[row * _FIELDS :]
    found[_OWN_ITEM] = links.sample.items.code[bit + 1] if bit >= 0 else 0
    found[_USERS], found[_LATER] = links.users[best], links.later[best]
    found[_VERB], found[_OWN_VERB] = best // _VERBS, best % _VERBS


@inlined
def _verb_at(links: Links, nth: int, place: int) -> int:
    """It also notes the verb's strength."""
    histories, events = links.sample.neighbours.histories, links.sample.reader.interactions
    if histories.are_ratings[nth]:
        links.verb_strength[_RATED] = LEAST_LIKED_RATING_WEIGHT
        return _RATED
    verb = int(events.participle[histories.action[place]])
    links.verb_strength[verb] = max(
        links.verb_strength[verb], events.weights[histories.action[place]]
    )
    return verb
