"""Records that could not be applied: all are counted, and the latest are kept whole."""

import json
import re
from collections.abc import Callable, Collection
from functools import cached_property
from typing import Self

import msgspec

MAX_RECORD_BYTES = 2**20
"""As much as a good record may have. A larger one is cut here."""
# The oldest give way to either limit. A commit writes all that are kept, and a forget reads them.
MAX_KEPT, MAX_KEPT_BYTES = 1_000, 8 * 2**20
# A shorter id, such as 7, is part of too many other things to count unless it stands alone.
_DISTINCTIVE_LENGTH = 8
_FEW_USERS = 200
_FORGOTTEN = "a bad record of a forgotten user"
_SHARED = "left out, since it names other ids too; `trustream rejects` shows it"
_WORD, _TOKEN = re.compile(r"[0-9A-Za-z]+"), re.compile(r"[\w.@+-]+")
_SEPARATORS = re.compile(r"[\"'\x00-\x1f]")
_ESCAPES = re.compile(r'(?:\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])+')


class Reject(msgspec.Struct, dict=True):
    topic: str
    partition: int
    offset: int
    reason: str
    record: bytes
    time: float
    users: list[str] = []
    """Those that it names where its topic has users."""

    @property
    def size(self) -> int:
        return len(self.record) + len(self.reason) + sum(map(len, self.users))

    @cached_property
    def text(self) -> str:
        """The record, its reason and its users, as they are and with JSON's escapes undone."""
        text = " ".join([self.record.decode(errors="replace"), self.reason, *self.users])
        if "\\" in text:
            text += " " + _ESCAPES.sub(lambda escapes: json.loads(f'"{escapes[0]}"'), text)
        return text.encode(errors="replace").decode()  # Half a surrogate pair cannot be hashed.


class Rejects:
    def __init__(self) -> None:
        self.total = 0
        self.kept: list[Reject] = []
        self._bytes = self.version = 0
        self.purges = 0
        """Grows with every write that forgets someone."""

    def encode(self) -> bytes:
        return msgspec.msgpack.encode((self.total, self.kept))

    @classmethod
    def decode(cls, content: bytes) -> Self:
        rejects = cls()
        rejects.total, kept = msgspec.msgpack.decode(content, type=tuple[int, list[Reject]])
        rejects._keep(kept)
        return rejects

    def _keep(self, kept: list[Reject], size: int | None = None) -> None:
        """The list is replaced and never changed, since queries read it without a lock."""
        size = sum(reject.size for reject in kept) if size is None else size
        while len(kept) > MAX_KEPT or size > MAX_KEPT_BYTES:
            size -= kept.pop(0).size
        self.kept, self._bytes, self.version = kept, size, self.version + 1

    def add(self, reject: Reject, last_forget: Callable[[Collection[str]], float]) -> None:
        """Only the place and time are kept of a record that an earlier forget would have purged."""
        reject = msgspec.structs.replace(reject, record=reject.record[:MAX_RECORD_BYTES])
        # Only a hash is left of a forgotten id, so try everything that could be one.
        if reject.time <= last_forget({*reject.users, *_possible_ids(reject.text)}):
            reject = msgspec.structs.replace(reject, reason=_FORGOTTEN, record=b"", users=[])
        self._keep([*self.kept, reject], self._bytes + reject.size)
        self.total += 1

    def of(self, user: str) -> list[Reject]:
        """Unlike a purge, which may take too many, this must not give away another's record."""
        return [
            reject
            if reject.users == [user]
            else msgspec.structs.replace(reject, reason=_SHARED, record=b"", users=[user])
            for reject in self.kept
            if user in reject.users
        ]

    def drop_topic(self, topic: str, count: int) -> None:
        """Take back the `count` rejects of a topic that is to be read again."""
        self.total -= count
        self._keep([reject for reject in self.kept if reject.topic != topic])

    def purge(self, users: list[str]) -> None:
        """Drop the records that mention any of the ids: a broken one has no fields to go by."""
        self.purges += 1
        if not self.kept:
            return
        if len(users) > _FEW_USERS:
            users = _worth_a_search(users, [reject.text for reject in self.kept])
        kept = [one for one in self.kept if not any(_mentions(one.text, user) for user in users)]
        if len(kept) < len(self.kept):
            self._keep(kept)


def _mentions(text: str, user: str) -> bool:
    if user not in text:
        return False
    if len(user) >= _DISTINCTIVE_LENGTH:
        return True
    # The pattern starts with the id itself, since a search for that is quick.
    name = re.escape(user)
    return bool(re.search(rf"{name}(?<![0-9A-Za-z]{name})(?![0-9A-Za-z])", text))


def _worth_a_search(users: list[str], texts: list[str]) -> list[str]:
    """Rules out most ids in one pass over the texts, where a search for each would take long."""
    length, words, found = _DISTINCTIVE_LENGTH, set[str](), set[str]()
    ends = {end for user in users for end in (user[:length], user[-length:])}
    for text in texts:
        words.update(_WORD.findall(text))
        found |= ends.intersection(text[start : start + length] for start in range(len(text)))
    return [
        user
        for user in users
        if (
            user[:length] in found and user[-length:] in found
            if len(user) >= length
            else words.issuperset(_WORD.findall(user))
        )
    ]


def _possible_ids(text: str) -> set[str]:
    """Whatever stands between quotes or control characters, and each word."""
    return {*_SEPARATORS.split(text), *_WORD.findall(text), *_TOKEN.findall(text)} - {""}
