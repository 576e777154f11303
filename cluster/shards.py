"""All the shards, as the front end sees them: it keeps them at one write, and shares out rounds."""

import itertools
import threading
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import structs

from ..state.data import Data
from ..state.settings import Settings
from ..state.writing.changes import Changes
from ..state.writing.erasure import expire_deleted_items
from ..state.writing.merging import expire_merges
from .actors import Actors
from .backlog import Backlog
from .directory import Directory
from .errors import ShardError
from .forgets import Orders
from .layout import shard_folder
from .parcels import Parcel
from .shard import Question


@dataclass
class _Request:
    snapshot: int
    questions: list[list[Question]]
    """By shard."""
    answers: list[Any] | None = None


class Shards:
    """But for `read`, `copy_snapshot`, `check` and `load`, its calls are the writer's."""

    def __init__(self, actors: Actors, folder: Path | None, backlog: Backlog) -> None:
        self.actors, self.count, self.backlog, self._folder = actors, actors.count, backlog, folder
        self.problem: ShardError | None = ShardError("the shards are loading")
        """Set from a failed call until all shards have caught up. No query runs meanwhile."""
        self.directory: Directory | None = None
        self.snapshot = 0
        """The one that a query gets now."""
        self.doublings = 0
        """Of a workspace's room for lists, for each time that a query ran out of it."""
        self._numbers = itertools.count(1)
        self._delivered = [0] * self.count
        """By shard, its last write."""
        self._settings: Settings | None = None
        self._waiting: list[_Request] = []
        self._turn = threading.Lock()

    # Reading

    def current_directory(self) -> Directory:
        if self.problem:
            raise type(self.problem)(*self.problem.args)
        assert self.directory
        return self.directory

    def read(self, snapshot: int, questions: list[list[Question]]) -> list[list[Any]]:
        """Queries that wait for the round under way all share the next."""
        if not any(questions):
            return [[] for _ in questions]
        self._waiting.append(request := _Request(snapshot, questions))
        with self._turn:
            if request.answers is None:
                count = len(self._waiting)
                requests, self._waiting[:count] = self._waiting[:count], []
                self._run_round(requests)
        assert request.answers is not None
        for answer in request.answers:
            if isinstance(answer, BaseException):
                raise answer
        return request.answers

    def _run_round(self, requests: list[_Request]) -> None:
        args = {
            shard: ([(it.snapshot, it.questions[shard]) for it in requests],)
            for shard in range(self.count)
            if any(it.questions[shard] for it in requests)
        }
        try:
            found = self._call("read", args)
        except BaseException as error:
            shared = (
                error if isinstance(error, ShardError) else ShardError("a round was broken off")
            )
            for request in requests:
                request.answers = [shared]
            raise
        for nth, request in enumerate(requests):
            request.answers = [
                found[shard][nth] if shard in found else [] for shard in range(self.count)
            ]

    def copy_snapshot(self, snapshots: list[int]) -> None:
        """Add a copy of the last to these, which are being kept."""
        snapshots.append(next(self._numbers))
        self._call_all("copy_snapshot", *snapshots[-2:])

    def check(self) -> None:
        """Notice a shard that has gone or was restarted, although nobody asks it anything."""
        self._call_all("read", [])

    def join(self, data: Data, snapshot: int) -> None:
        """Read beside the front end that writes, which must not write meanwhile."""
        self.directory = Directory(data, self.count)
        self.directory.follow(self._call_all("report_all"))
        self.snapshot, self.problem = snapshot, None

    # Writing

    def judge(self, parcels: list[Parcel]) -> list[Changes]:
        """What the shards would make of each."""
        self.current_directory()
        args = {it.shard: ([one for one in parcels if one.shard == it.shard],) for it in parcels}
        judged = {shard: iter(some) for shard, some in self._call("judge", args).items()}
        return [next(judged[parcel.shard]) for parcel in parcels]

    def latest_orders(self, users: list[str]) -> list[Orders]:
        """By shard."""
        self.current_directory()
        return self._call_all("latest_orders", users)

    def deliver(
        self, data: Data, settings: Settings, kept: Collection[int]
    ) -> dict[str, list[int]]:
        """Bring every shard up to the backlog's last write, and `data` up to the shards.

        `kept` are the snapshots that queries are reading. Returns the ids that are gone.
        """
        theirs = structs.replace(settings, ranking=None)  # No shard ranks.
        directory = self.directory if self.directory and self.directory.data is data else None
        if self.problem:
            directory = self._settings = None
            self._delivered = self.load(theirs, data.secret)
        self.snapshot = next(self._numbers)
        new_settings = theirs if theirs != self._settings else None
        try:
            args = {
                shard: (self.backlog.after(write, shard), new_settings, self.snapshot, kept)
                for shard, write in enumerate(self._delivered)
            }
            reports = list(self._call("advance", args).values())
            if is_anew := directory is None or None in reports:
                directory, reports = Directory(data, self.count), self._call_all("report_all")
            assert directory
            directory.follow(reports)
        except BaseException:
            self.problem = self.problem or ShardError("a write was broken off")
            raise
        self._delivered, self._settings = [self.backlog.writes] * self.count, theirs
        self.directory, self.problem = directory, None
        if not self._folder:
            self.backlog.clear()
        if is_anew and settings.keep_days:  # As it is when a shard has cut off expired events.
            expire_merges(data)
            expire_deleted_items(data, np.arange(len(data.items), dtype=np.uint32))
        return directory.without_events(None if is_anew else directory.last_touched)

    def commit(self) -> bool:
        """As `Shard.commit`. The front end must have stored the same write."""
        are_purged = self._call_all("commit")
        self.backlog.clear()
        return all(are_purged)

    def load(self, settings: Settings, secret: bytes) -> list[int]:
        """Have those that are new read their folders. Returns each shard's last write."""
        args = {
            shard: (
                self._folder and str(shard_folder(self._folder, shard)),
                structs.replace(settings, ranking=None),
                secret,
                self.backlog.covered,
            )
            for shard in range(self.count)
        }
        return list(self._call("open", args).values())

    def _call_all(self, method: str, *args: Any) -> list[Any]:
        return list(self._call(method, dict.fromkeys(range(self.count), args)).values())

    def _call(self, method: str, args: dict[int, tuple[Any, ...]]) -> dict[int, Any]:
        try:
            return self.actors.call(method, args)
        except ShardError as error:
            self.problem = error
            raise
