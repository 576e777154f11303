"""The merges of ids into users, and the entries that they keep out of the logs."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from ...stream.merges import ERASED, Link
from ..hashing import id_hash

_BUCKETS = 4_096


class Sent(NamedTuple):
    """A rating or an interaction as it was sent, by names in place of codes."""

    sender: str
    item: str
    action: str | None
    """None for a rating."""
    number: int
    """The count, or the rating in hundredths."""
    time: float
    partition: int
    key: int
    revised: float
    extras: dict[str, int | float]


class Identity(NamedTuple):
    """What merges have left of one id."""

    name: str = ERASED
    """It is erased too once only links to forgotten users are left."""
    links: tuple[Link, ...] = ()
    hidden: tuple[Sent, ...] = ()
    """Events of theirs that an event of another id overrules. A later change may bring one back."""


NO_IDENTITY = Identity()


class Merges:
    """Identities by the keyed hash of their id. A store writes a bucket of them at a time."""

    def __init__(self, identities: Iterable[tuple[int, Identity]] = ()) -> None:
        self.buckets: dict[int, dict[int, Identity]] = {}
        self.count = 0
        self.rewritten: set[int] = set()
        self.name_by_hash: dict[int, str] = {}
        self.merged_into: dict[str, set[str]] = defaultdict(set)
        """By user, the ids that have a link to them."""
        self.replaced: dict[int, Identity] = {}
        """What the write under way has changed."""
        for key, identity in identities:
            self[key] = identity
        self.replaced = {}

    def __getitem__(self, key: int) -> Identity:
        bucket = self.buckets.get(key % _BUCKETS)
        return bucket.get(key, NO_IDENTITY) if bucket else NO_IDENTITY

    def __setitem__(self, key: int, new: Identity) -> None:
        is_named = bool(new.hidden) or any(link.user != ERASED for link in new.links)
        old, new = self[key], new if is_named else new._replace(name=ERASED)
        if old == new:
            return
        self.replaced.setdefault(key, old)
        self.rewritten.add(key % _BUCKETS)
        bucket = self.buckets.setdefault(key % _BUCKETS, {})
        if new == NO_IDENTITY:
            del bucket[key]
        else:
            bucket[key] = new
        self.count += (new != NO_IDENTITY) - (old != NO_IDENTITY)
        self._index(old, new)

    def _index(self, old: Identity, new: Identity) -> None:
        if old.name != new.name:
            self.name_by_hash.pop(id_hash(old.name), None)
            self.name_by_hash |= {id_hash(new.name): new.name} if new.name else {}
        before, after = ({link.user for link in it.links} - {ERASED} for it in (old, new))
        for user in after - before:
            self.merged_into[user].add(new.name)
        for user in before - after:
            self.merged_into[user].discard(old.name)
            if not self.merged_into[user]:
                del self.merged_into[user]

    def identities(self) -> dict[int, Identity]:
        return {key: it for bucket in self.buckets.values() for key, it in bucket.items()}

    def before_the_write(self) -> "Merges":
        """It reads only the identities, so a write that was broken off may have left the rest."""
        return Merges((self.identities() | self.replaced).items())

    def erased_names(self) -> list[str]:
        """Of the ids whose links the write under way has all erased."""
        return [old.name for key, old in self.replaced.items() if old.name and not self[key].name]
