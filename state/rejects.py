"""Records that could not be applied: all are counted, and the latest are kept."""

import json
import re
from typing import Self

import msgspec

MAX_KEPT = 1_000
MAX_RECORD_BYTES = 2_048


class Reject(msgspec.Struct):
    topic: str
    partition: int
    offset: int
    reason: str
    record: bytes
    time: float


class Rejects:
    def __init__(self) -> None:
        self.total = 0
        self.kept: list[Reject] = []
        self.version = 0

    def encode(self) -> bytes:
        return msgspec.msgpack.encode((self.total, self.kept))

    @classmethod
    def decode(cls, content: bytes) -> Self:
        rejects = cls()
        rejects.total, rejects.kept = msgspec.msgpack.decode(content, type=tuple[int, list[Reject]])
        return rejects

    def add(self, reject: Reject) -> None:
        self.kept.append(msgspec.structs.replace(reject, record=reject.record[:MAX_RECORD_BYTES]))
        del self.kept[:-MAX_KEPT]
        self.total += 1
        self.version += 1

    def clear(self) -> None:
        self.total, self.kept = 0, []
        self.version += 1

    def purge(self, user: str) -> None:
        """Drop the records that mention the id anywhere: a broken one has no fields to go by."""
        if not self.kept:
            return
        escaped = {json.dumps(user, ensure_ascii=ascii_only)[1:-1] for ascii_only in (True, False)}
        spellings = {user, *escaped, *(text.replace("/", r"\/") for text in escaped)}
        choices = b"|".join(re.escape(spelling.encode()) for spelling in spellings)
        mention = re.compile(rb"(?<![0-9a-z])(?:%b)(?![0-9a-z])" % choices, re.IGNORECASE)
        self.kept = [
            reject
            for reject in self.kept
            if not mention.search(b"%b %b" % (reject.record, reject.reason.encode()))
        ]
        self.version += 1
