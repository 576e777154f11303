"""Records that could not be applied: all are counted, and the latest are kept."""

import json
import re
from typing import Self

import msgspec

MAX_KEPT = 1_000
MAX_RECORD_BYTES = 2_048
# A shorter id, such as 7, is part of too many other things to count unless it stands alone.
_DISTINCTIVE_LENGTH = 8
_ESCAPES = re.compile(r'(?:\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])+')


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
        self._texts: tuple[int, list[str]] = -1, []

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

    def drop_topic(self, topic: str, count: int) -> None:
        """Take back the `count` rejects of a topic that is to be read again."""
        self.total -= count
        self.kept = [reject for reject in self.kept if reject.topic != topic]
        self.version += 1

    def purge(self, user: str) -> None:
        """Drop the records that mention the id anywhere: a broken one has no fields to go by."""
        if self._texts[0] != self.version:
            self._texts = self.version, list(map(_text, self.kept))
        texts = self._texts[1]
        places = [place for place, text in enumerate(texts) if user in text]
        if places and len(user) < _DISTINCTIVE_LENGTH:
            alone = re.compile(rf"(?<![0-9A-Za-z]){re.escape(user)}(?![0-9A-Za-z])")
            places = [place for place in places if alone.search(texts[place])]
        for place in reversed(places):
            del self.kept[place], texts[place]
        self.version += bool(places)
        self._texts = self.version, texts


def _text(reject: Reject) -> str:
    """The record and its reason, as they are and with JSON's escapes undone."""
    text = f"{reject.record.decode(errors='replace')} {reject.reason}"
    plain = _ESCAPES.sub(lambda escapes: json.loads(f'"{escapes[0]}"'), text)
    return text if plain == text else f"{text} {plain}"
