"""All that events have left, owned by one writer: ids, logs, lists, markers and the catalogue."""

import secrets
from collections.abc import Callable
from hashlib import blake2b
from typing import Protocol

import numpy as np

from ..stream.events import DEFAULT_ACTION
from .compile.jit import brief_kernel, inner, kernel
from .compile.struct import Codes, Ints, Struct, Values
from .hashing import id_hashes
from .items.catalogue import Catalogue
from .tables.log import ACTION_BITS, BLOCK, Log, retire_before
from .tables.markers import SERIALS, Markers, find_links
from .tables.pairs import NEEDS_SPACE, Lister, Pairs, list_changes
from .tables.vocabulary import Vocabulary
from .writing.list_updates import ALONE, BESIDE_LONG_READERS, NEEDS_QUIET, NEEDS_ROOM

MOST_ACTIONS = 2**ACTION_BITS
LOGS = ("ratings", "interactions", "trust")
MARKERS = ("deleted", "forgotten", "receipts")
# A gone id wastes as much memory as this many retired entries, or more.
_ENTRIES_AN_ID = 4
_LEAST_ROOM = 64


class Company(Protocol):
    """The queries that are reading the data just now."""

    def presence(self, data: "Data") -> int:
        """ALONE if there are none, and otherwise BESIDE_READERS."""

    def outlast_a_wait(self, part: object = None) -> bool:
        """Wait a little for them to end; True if one is left, or one that holds this part."""


class _NoCompany:
    def presence(self, data: "Data") -> int:
        return ALONE

    def outlast_a_wait(self, part: object = None) -> bool:
        return False


NO_COMPANY: Company = _NoCompany()


class Data(Struct):
    """Ratings and trust values are in hundredths."""

    ratings: Pairs
    interactions: Pairs
    trust: Pairs
    rating_lister: Lister
    interaction_lister: Lister
    trust_lister: Lister

    deleted: Markers
    forgotten: Markers
    receipts: Markers
    """The events that would be repeats, each with the time until which it is remembered."""
    forgotten_link: Codes
    """By user: their row of `forgotten` + 1, or 0."""

    user_hash: Ints
    item_hash: Ints
    action_hash: Ints

    clock: float
    """The newest time seen."""
    interaction_clock: float
    partition: int
    """The highest partition seen, which an event from elsewhere takes so that it wins a tie."""
    last_stamp: float
    last_late_stamp: float
    """The last times that the intake gave an interaction: now, and after a marker ahead of now."""
    queued_since: float
    """The events being written may have waited since then; infinity if they have just come."""
    sealed_clock: float
    sealed_interaction_clock: float
    seals: int
    """Whole writes so far."""
    has_leftovers: int
    """The write under way may have left ids that nothing mentions."""

    def __init__(self, secret: bytes | None = None) -> None:
        self.serial = next(SERIALS)
        self.users, self.items = Vocabulary(), Vocabulary()
        self.actions = Vocabulary(["", DEFAULT_ACTION])
        self.catalogue = Catalogue()
        self.secret = secret or secrets.token_bytes(32)
        """The key of the forgotten users' hashes."""
        self.ratings, self.interactions = Pairs(Log()), Pairs(Log(accumulates=True))
        self.trust = Pairs(Log(is_between_users=True))
        self.listers = tuple(Lister(getattr(self, name)) for name in LOGS)
        self.rating_lister, self.interaction_lister, self.trust_lister = self.listers
        self.rating_lister.twin_with(self.interactions)
        self.interaction_lister.twin_with(self.ratings)
        self.deleted, self.forgotten, self.receipts = Markers(), Markers(), Markers()
        self.interaction_clock = self.sealed_interaction_clock = -np.inf
        self.queued_since = np.inf
        self.allocate(MOST_ACTIONS, "action_hash")
        self.room = (0, 0)
        """The length of the arrays indexed by user and by item."""
        self.layout = 0
        """Grows whenever an array that readers share is replaced."""
        self.before_growing: Callable[[], None] = lambda: None
        """Called before the columns of a log or of lists are replaced."""
        self._sized_for = (1, 1, 0)
        self.reserve()

    def reserve(self, **more: int) -> None:
        """Make room in each log and table of markers: for this many by its name, or for one."""
        self.layout += 1
        for name in LOGS:
            log, entries = getattr(self, name).log, more.get(name, 1)
            if log.length + entries > len(log.user):
                self.before_growing()
            log.reserve(entries)
        for name in MARKERS:
            getattr(self, name).reserve(more.get(name, 1))

    def action_code(self, action: str) -> int:
        """Past the limit, a new action is what an unknown one counts as anyway: a view."""
        if self.actions.size < MOST_ACTIONS:
            return self.actions.add(action)
        return self.actions.find(action) or self.actions.find(DEFAULT_ACTION)

    def forgotten_key(self, user: str) -> int:
        return key_of_digest(blake2b(user.encode(), key=self.secret, digest_size=16).digest())

    def resize(self, company: Company) -> None:
        """Make the arrays long enough for every code, and fill in those of the new ids."""
        sizes = self.users.size, self.items.size, self.actions.size
        if sizes == self._sized_for:
            return
        if sizes[0] > self.room[0] or sizes[1] > self.room[1]:
            self._resize(_roomy(sizes[0], self.room[0]), _roomy(sizes[1], self.room[1]), company)
        vocabularies = self.users, self.items, self.actions
        hashes = self.user_hash, self.item_hash, self.action_hash
        for ids, hashed, first in zip(vocabularies, hashes, self._sized_for, strict=True):
            if ids.size > first:
                hashed[first : ids.size] = id_hashes(ids.names[first:])
        if self.forgotten.length and (new := self.users.names[self._sized_for[0] :]):
            keys = np.fromiter(map(self.forgotten_key, new), np.int64, len(new))
            find_links(self.forgotten, keys, self.forgotten_link[self._sized_for[0] :])
        self._sized_for = sizes

    def take_back_codes(self, ids: Vocabulary, first: int) -> None:
        """Free the dropped codes at the vocabulary's end, from `first` on: they were never used."""
        size = ids.size
        ids.trim(first)
        if ids is self.users:
            self.forgotten_link[ids.size : size] = 0
        self._sized_for = self.users.size, self.items.size, self._sized_for[2]

    def _resize(self, users: int, items: int, company: Company) -> None:
        self.layout += 1
        self.grow(users, "user_hash", "forgotten_link")
        self.grow(items, "item_hash")
        for lister in self.listers:
            between_users = lister.pairs.log.is_between_users
            lister.resize(
                self.user_hash,
                self.user_hash if between_users else self.item_hash,
                self.action_hash,
            )
        if items > self.room[1]:
            self.own_catalogue(company).resize(items)
        self.room = users, items

    def own_catalogue(self, company: Company) -> Catalogue:
        """The catalogue, ready to be changed: a copy, if a long query is reading the old one."""
        if company.outlast_a_wait(self.catalogue):
            self.catalogue = self.catalogue.copy()
        return self.catalogue

    def seal(self, company: Company, keep_seconds: float) -> None:
        """Bring the lists up to the logs, and then make the write whole in one step."""
        who = company.presence(self)
        if try_to_seal(self, who, keep_seconds):
            return
        while not try_to_seal(self, who, keep_seconds):
            for lister in self.listers:
                if lister.need == NEEDS_SPACE:
                    lister.make_space()
                elif lister.need == NEEDS_ROOM:
                    self.layout += 1
                    self.before_growing()
                    lister.make_room()
                elif lister.need == NEEDS_QUIET:
                    who = BESIDE_LONG_READERS if company.outlast_a_wait() else ALONE
        for lister in self.listers:
            lister.shrink()

    def seal_first(self) -> None:
        """For new data, whose logs were filled and indexed. Slots come last, for a lower peak."""
        self.seal(NO_COMPANY, np.inf)
        for name in LOGS:
            getattr(self, name).log.fill_slots()

    def abandon(self) -> None:
        """Free all that is derived from the logs. Queries keep what they are reading."""
        for lister in self.listers:
            lister.abandon()

    def user_mentions(self, users: Codes) -> Values:
        mentions = self.trust.log.item_mentions[users]
        for lister in self.listers:
            mentions += lister.pairs.log.user_mentions[users]
        return mentions

    def item_mentions(self, items: Codes) -> Values:
        mentions = self.ratings.log.item_mentions[items]
        mentions += self.interactions.log.item_mentions[items]
        mentions += [item in self.catalogue.details for item in items.tolist()]
        return mentions

    @property
    def is_wasteful(self) -> bool:
        """Whether more is gone than is left, so that rebuilding costs O(1) an event over time."""
        dropped = len(self.users.dropped) + len(self.items.dropped)
        return _is_wasteful(self, self.users.size + self.items.size, dropped)


def key_of_digest(digest: bytes) -> int:
    return int.from_bytes(digest[:8]) >> 1


def _roomy(used: int, room: int) -> int:
    return room if used <= room else max(used + used // 8, room + room // 2, _LEAST_ROOM)


@kernel
def try_to_seal(data: Data, company: int, keep_seconds: float) -> bool:
    retire_before(data.interactions.log, data.interaction_clock - keep_seconds)
    is_listed = True
    for lister in (data.rating_lister, data.interaction_lister, data.trust_lister):
        is_listed &= list_changes(lister, company)
    if is_listed:
        _mark_sealed(data)
    return is_listed


@inner
def _mark_sealed(data: Data) -> None:
    for log in (data.ratings.log, data.interactions.log, data.trust.log):
        log.sealed_length, log.sealed_retired = log.length, log.retired_length
    for markers in (data.deleted, data.forgotten, data.receipts):
        markers.sealed_length = markers.length
    data.sealed_clock, data.sealed_interaction_clock = data.clock, data.interaction_clock
    data.seals += 1


@brief_kernel
def _is_wasteful(data: Data, ids: int, dropped: int) -> bool:
    left, gone = ids, _ENTRIES_AN_ID * dropped
    for pairs in (data.ratings, data.interactions, data.trust):
        left += pairs.count
        gone += pairs.log.retired_length
        gone += _ENTRIES_AN_ID * (pairs.by_user.emptied + pairs.by_item.emptied)
    return gone > max(left, 2 * BLOCK)
