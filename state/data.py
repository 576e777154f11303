"""All that events have left, owned by one writer: ids, logs, lists, markers and the catalogue."""

import itertools
import secrets
from collections.abc import Callable
from hashlib import blake2b
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..stream.actions import stage_of
from ..stream.events import DEFAULT_ACTION, Key
from .compile.jit import inlined
from .compile.struct import Codes, Flags, Ints, Struct
from .hashing import id_hashes
from .items.catalogue import Catalogue
from .items.details import Details
from .tables.log import ACTION_BITS, Log
from .tables.markers import Markers, find_links, order_at
from .tables.merges import Identity, Merges
from .tables.pairs import Pairs
from .tables.vocabulary import Vocabulary
from .writing.lister import Lister

MOST_ACTIONS = 2**ACTION_BITS
NAMES = ("users", "items", "actions")
LOGS = ("ratings", "interactions", "trust")
MARKERS = ("deleted", "expiring", "forgotten", "receipts")
GENERATIONS = itertools.count(1)
IS_MERGED, IS_MERGED_INTO = 1, 2
_LEAST_ROOM = 64


class KeptDocument(NamedTuple):
    time: float
    content: dict[str, Any]


class Data(Struct):
    """Ratings and trust values are in hundredths. Queries see it only through a `View`."""

    ratings: Pairs
    interactions: Pairs
    trust: Pairs
    rating_lister: Lister
    interaction_lister: Lister
    trust_lister: Lister

    deleted: Markers
    expiring: Markers
    """The deletes that concern only interactions, and so expire as those do."""
    forgotten: Markers
    receipts: Markers
    """The events that would be repeats, each with the time until which it is remembered."""
    forgotten_link: Codes
    """By user: their row of `forgotten` + 1, or 0."""
    merge_roles: Flags
    """By user: `IS_MERGED` and `IS_MERGED_INTO`. A bit may stay when its merges are gone."""

    user_hash: Ints
    item_hash: Ints
    action_hash: Ints
    action_stage: Ints

    clock: float
    """The newest time seen."""
    interaction_clock: float
    keep_seconds: float
    partition: int
    """The highest partition seen, which an event from elsewhere takes so that it wins a tie."""
    last_stamp: float
    last_late_stamp: float
    """The last times given to an interaction with none: up to now, and after a marker ahead."""
    sealed_clock: float
    sealed_interaction_clock: float
    seals: int
    """Whole writes so far."""
    has_ratings_elsewhere: int
    """Of a shard: another has some."""

    # Of the write under way
    queued_since: float
    """Its events may have waited since then; infinity if they have just come."""
    is_dry_run: int
    """Its events are only judged, and noted in `announced` in place of their effects."""
    announced: Markers
    gathered: int
    """How many entries it adds to the lists or removes."""
    has_leftovers: int
    """It may have left ids that nothing mentions."""

    def __init__(self, secret: bytes | None = None) -> None:
        self.generation = next(GENERATIONS)
        """A new one says that entries or codes may mean something else: workspaces start anew."""
        self.users, self.items = Vocabulary(), Vocabulary()
        self.actions = Vocabulary(["", DEFAULT_ACTION])
        self.catalogue = Catalogue()
        self.edited: dict[int, Details] = {}
        """What the write under way will put in the catalogue."""
        self.documents: dict[Key, KeptDocument] = {}
        """By subject. It is replaced, never changed."""
        self.segments: dict[int, str] = {}
        """Names by `segment_code`. It too is only replaced."""
        self.merges = Merges()
        self.secret = secret or secrets.token_bytes(32)
        """The key of the hashes of fingerprints and of forgotten users."""
        self.ratings, self.interactions = Pairs(Log()), Pairs(Log(accumulates=True))
        self.trust = Pairs(Log(is_between_users=True))
        self.listers = tuple(Lister(getattr(self, name)) for name in LOGS)
        self.rating_lister, self.interaction_lister, self.trust_lister = self.listers
        self.rating_lister.twin_with(self.interactions)
        self.interaction_lister.twin_with(self.ratings)
        for name in (*MARKERS, "announced"):
            setattr(self, name, Markers())
        self.interaction_clock = self.sealed_interaction_clock = -np.inf
        self.queued_since = self.keep_seconds = np.inf
        self.allocate(MOST_ACTIONS, "action_hash", "action_stage")
        self.room = (0, 0)
        """The length of the arrays indexed by user and by item."""
        self.layout = 0
        """Grows whenever an array that readers share is replaced."""
        self.before_growing: Callable[[], None] = lambda: None
        """Called before the columns of a log or of lists are replaced."""
        self.reserve()

    @property
    def horizon(self) -> float:
        """Interactions before it have expired."""
        return self.interaction_clock - self.keep_seconds

    def details_of(self, item: int) -> Details:
        """With the edits of the write under way."""
        return self.edited.get(item) or self.catalogue[item]

    def identity(self, user: str) -> Identity:
        return self.merges[self.forgotten_key(user)]

    def set_identity(self, user: str, identity: Identity) -> None:
        self.merges[self.forgotten_key(user)] = identity._replace(name=user)
        for name in {user, *(link.user for link in identity.links)}:
            if code := self.users.find(name):
                self.resize()
                self.merge_roles[code] = self.merge_role_of(name)

    def merge_role_of(self, user: str) -> int:
        is_merged, is_merged_into = bool(self.identity(user).links), user in self.merges.merged_into
        return IS_MERGED * is_merged | IS_MERGED_INTO * is_merged_into

    def note_extra(self, log: Log, extra: str) -> None:
        """Views learn of a log's first entry with this field only by sharing it anew."""
        self.layout += not log.has(extra)
        log.note_extra(extra)

    def keep_segments_of(self, is_kept: NDArray[np.bool_]) -> None:
        """Drop the segments that none of these interactions has. O(the interactions)."""
        codes = self.interactions.log.segment[: len(is_kept)][is_kept]
        used = np.compress(np.isin(list(self.segments), codes), list(self.segments))
        self.segments = {code: self.segments[code] for code in used.tolist()}

    def forgotten_key(self, user: str) -> int:
        return key_of_digest(blake2b(user.encode(), key=self.secret, digest_size=16).digest())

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

    def resize(self) -> None:
        """Make the arrays long enough for every code, and fill in those of the new ids."""
        if not (self.users.new or self.items.new or self.actions.new):
            return
        users, items = self.users.size, self.items.size
        if users > self.room[0] or items > self.room[1]:
            self._grow(_roomy(users, self.room[0]), _roomy(items, self.room[1]))
        hashes = self.user_hash, self.item_hash, self.action_hash
        for ids, hashed in zip((self.users, self.items, self.actions), hashes, strict=True):
            if codes := ids.new[ids.hashed :]:
                names = list(map(ids.names.__getitem__, codes))
                hashed[codes], ids.hashed = id_hashes(names), len(ids.new)
                if ids is self.actions:
                    self.action_stage[codes] = list(map(stage_of, names))
                if ids is self.users and self.forgotten.length:
                    self.forgotten_link[codes] = self.forgotten_links(names)
                if ids is self.users and self.merges.count:
                    self.merge_roles[codes] = list(map(self.merge_role_of, names))
                if ids is self.items and self.deleted.length:
                    self._recall_deletes(np.array(codes))

    def _recall_deletes(self, items: Codes) -> None:
        """An item that comes back stays deleted, although its details have expired."""
        links = np.zeros(len(items), np.uint32)
        find_links(self.deleted, self.item_hash[items], links)
        for item, link in zip(items[links > 0].tolist(), links[links > 0].tolist(), strict=True):
            if self.details_of(item).is_empty:
                order, has_lost = order_at(self.deleted, link), bool(self.deleted.owner[link - 1])
                self.edited[item] = Details(deleted=order, lost_own_fields=has_lost)
                self.has_leftovers = True

    def forgotten_links(self, users: list[str]) -> Codes:
        keys = np.fromiter(map(self.forgotten_key, users), np.int64, len(users))
        links = np.zeros(len(users), np.uint32)
        find_links(self.forgotten, keys, links)
        return links

    def _grow(self, users: int, items: int) -> None:
        self.layout += 1
        self.grow(users, "user_hash", "forgotten_link", "merge_roles")
        self.grow(items, "item_hash")
        for lister in self.listers:
            others = self.user_hash if lister.pairs.log.is_between_users else self.item_hash
            lister.resize(self.user_hash, others, self.action_hash, self.action_stage)
        if items > self.room[1]:
            self.catalogue = self.catalogue.copy()  # Queries may be reading the old one.
            self.catalogue.resize(items)
        self.room = users, items


@inlined
def has_ratings(data: Data) -> bool:
    """Or has had some lately. A cluster's front end only counts them."""
    return bool(data.ratings.log.length or data.ratings.count or data.has_ratings_elsewhere)


def key_of_digest(digest: bytes) -> int:
    return int.from_bytes(digest[:8]) >> 1


def _roomy(used: int, room: int) -> int:
    return room if used <= room else max(used + used // 8, room + room // 2, _LEAST_ROOM)
