"""The writes that the shards have not stored yet. A shard that comes back takes them again.

A commit adds to it and then stores the front end, whose folder says how many writes count. So no
write is ever stored on some shards alone.
"""

from pathlib import Path

from msgspec import msgpack

from ..state.storage.database import CLEAR, Database
from .parcels import Parcel

_KIND = "parcels"


class Backlog:
    def __init__(self, folder: Path | None, writes: int) -> None:
        self.writes = writes
        """How many there have been."""
        self.parcels: list[Parcel] = []
        self.size = 0
        """In bytes, roughly."""
        self.has_forget = False
        self._database = Database(folder, write=True) if folder else None
        self._stored: int | None = None
        """How many of the parcels are. None if the folder may have others."""
        if self._database:
            with self._database.transaction("read"):
                self._keep(
                    [] if self._database.is_empty else stored_parcels(self._database, writes)
                )
            # A crash may have come between a forget and its purge.
            self.has_forget = True

    @property
    def is_stored(self) -> bool:
        return self._database is not None

    @property
    def covered(self) -> range:
        return covered_by(self.parcels, self.writes)

    def add(self, parcels: list[Parcel]) -> None:
        """Those of the next write."""
        self._keep(parcels)
        self.writes += 1

    def after(self, write: int, shard: int) -> list[Parcel]:
        first = len(self.parcels)
        while first and self.parcels[first - 1].write > write:
            first -= 1
        return [parcel for parcel in self.parcels[first:] if parcel.shard == shard]

    def store(self) -> None:
        if self._database and self._stored != len(self.parcels):
            new = enumerate(self.parcels[self._stored :], self._stored or 0)
            blocks = [(_KIND, number, msgpack.encode(parcel)) for number, parcel in new]
            self._database.write([CLEAR, *blocks] if self._stored is None else blocks)
            self._stored = len(self.parcels)

    def clear(self) -> None:
        """Once every shard has stored all of it."""
        self.parcels, self.size, self._stored = [], 0, None
        self.store()
        if self._database and self.has_forget:
            self.has_forget = not self._database.empty_log()

    def close(self) -> None:
        if self._database:
            self._database.close()

    def _keep(self, parcels: list[Parcel]) -> None:
        self.parcels += parcels
        self.size += sum(map(_size_of, parcels))
        self.has_forget |= any(parcel.forgotten for parcel in parcels)


def stored_parcels(database: Database, writes: int) -> list[Parcel]:
    """Those of the first `writes`. A later one was never committed."""
    parcels = (msgpack.decode(content, type=Parcel) for content in database.read(_KIND))
    return [parcel for parcel in parcels if parcel.write <= writes]


def covered_by(parcels: list[Parcel], writes: int) -> range:
    """The last writes from which these parcels can bring a shard up to date."""
    return range(parcels[0].write - 1 if parcels else writes, writes + 1)


def _size_of(parcel: Parcel) -> int:
    return 1_000 + len(parcel.changes) + len(parcel.clocks) + 200 * len(parcel.merges)
