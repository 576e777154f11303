"""Records that could not be applied: all are counted, and the latest are kept."""

import json
import re
from collections.abc import Callable, Collection
from typing import Self

import msgspec

MAX_KEPT = 1_000
MAX_RECORD_BYTES = 2_048
# More than the kept bytes can name.
MAX_USERS = 200
# A shorter id, such as 7, is part of too many other things to count unless it stands alone.
_DISTINCTIVE_LENGTH = 8
_FEW_USERS = 500
_SHARED = "left out, since it names other ids too; `trustream rejects` shows it"
_WORD, _TOKEN = re.compile(r"[0-9A-Za-z]+"), re.compile(r"[\w.@+-]+")
_SEPARATORS = re.compile(r"[\"'\x00-\x1f]")
_ESCAPES = re.compile(r'(?:\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])+')


class Reject(msgspec.Struct):
    topic: str
    partition: int
    offset: int
    reason: str
    record: bytes
    time: float
    users: list[str] = []
    """Those that it names where its topic has users."""


class Rejects:
    def __init__(self) -> None:
        self.total = 0
        self.kept: list[Reject] = []
        self.version = 0
        self.purges = 0
        """Grows with every write that forgets someone."""

    def encode(self) -> bytes:
        return msgspec.msgpack.encode((self.total, self.kept))

    @classmethod
    def decode(cls, content: bytes) -> Self:
        rejects = cls()
        rejects.total, rejects.kept = msgspec.msgpack.decode(content, type=tuple[int, list[Reject]])
        return rejects

    def add(self, reject: Reject, last_forget: Callable[[Collection[str]], float]) -> None:
        """Only the place and time are kept of a record that an earlier forget would have purged."""
        reject = msgspec.structs.replace(
            reject, record=reject.record[:MAX_RECORD_BYTES], users=reject.users[:MAX_USERS]
        )
        # Only a hash is left of a forgotten id, so try everything that could be one.
        if reject.time <= last_forget({*reject.users, *_possible_ids(_text(reject))}):
            reject.reason, reject.record, reject.users = "a bad record of a forgotten user", b"", []
        self.kept = [*self.kept[1 - MAX_KEPT :], reject]
        self.total += 1
        self.version += 1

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
        self.kept = [reject for reject in self.kept if reject.topic != topic]
        self.version += 1

    def purge(self, users: list[str]) -> None:
        """Drop the records that mention any of the ids: a broken one has no fields to go by."""
        self.purges += 1
        if not self.kept:
            return
        texts = list(map(_text, self.kept))
        whole = " ".join(texts)
        if len(users) > _FEW_USERS:
            users = _worth_a_search(users, whole)
        patterns = [_mention_of(user) for user in users if user in whole]
        kept = [
            reject
            for reject, text in zip(self.kept, texts, strict=True)
            if not any(pattern.search(text) for pattern in patterns)
        ]
        self.kept, self.version = kept, self.version + (len(kept) < len(texts))


def _mention_of(user: str) -> re.Pattern[str]:
    if len(user) >= _DISTINCTIVE_LENGTH:
        return re.compile(re.escape(user))
    return re.compile(rf"(?<![0-9A-Za-z]){re.escape(user)}(?![0-9A-Za-z])")


def _worth_a_search(users: list[str], text: str) -> list[str]:
    """Rules out most ids in one pass over the text, where a search for each would take long."""
    length, words = _DISTINCTIVE_LENGTH, set(_WORD.findall(text))
    stretches = {text[start : start + length] for start in range(len(text))}
    return [
        user
        for user in users
        if (
            user[:length] in stretches and user[-length:] in stretches
            if len(user) >= length
            else words.issuperset(_WORD.findall(user))
        )
    ]


def _possible_ids(text: str) -> set[str]:
    """Whatever stands between quotes or control characters, and each word."""
    return {*_SEPARATORS.split(text), *_WORD.findall(text), *_TOKEN.findall(text)} - {""}


def _text(reject: Reject) -> str:
    """The record, its reason and its users, as they are and with JSON's escapes undone."""
    text = " ".join([reject.record.decode(errors="replace"), reject.reason, *reject.users])
    plain = _ESCAPES.sub(lambda escapes: json.loads(f'"{escapes[0]}"'), text)
    both = text if plain == text else f"{text} {plain}"
    return both.encode(errors="replace").decode()  # Half a surrogate pair cannot be hashed.
