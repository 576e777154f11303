"""A front end's workspace. The kernels of one machine run in it, and fetch what they read."""

import ctypes
import weakref
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..state.compile.callback import Callback
from ..state.compile.struct import Codes
from ..state.data import Data
from ..state.reading.view import View
from ..state.reading.workspace import Workspace
from ..state.settings import Settings
from ..state.tables import fetcher
from .directory import Directory, ShardFacts
from .list_cache import EVENT_BYTES, ListCache
from .reports import kinds_of
from .shard import Question
from .shards import Shards

_LEAST_BUDGET = 1 << 18
"""In events: what a workspace may keep between queries, however small its share of the cache."""


class Part(NamedTuple):
    """Of a round: a read, its arguments by shard, and what takes the answers."""

    read: Callable[..., Any]
    args: dict[int, tuple[Any, ...]]
    take: Callable[[dict[int, Any]], None]


class RemoteWorkspace(Workspace, like_parent=True):
    def __init__(
        self,
        generation: int,
        settings: Settings,
        shards: Shards,
        run_round: Callable[["RemoteWorkspace"], int],
    ) -> None:
        """`run_round` fetches what kernels have asked for."""
        super().__init__(generation, settings)
        self.shards, self._run_round = shards, run_round
        self.snapshots: list[int] = []
        """Those that the shards must keep while it is in use. It reads the last."""
        self.facts: list[ShardFacts] = []
        self.used_actions: list[int] = []
        self.failure: BaseException | None = None
        """The cause of a `FetchError`."""
        self.fetched: dict[Any, Any] = {}
        """Answers that hold until the events change."""
        self._directory: Directory | None = None
        self._reports = 0

        self.is_remote, self.fetcher = True, fetcher.Fetcher()
        self.fetcher.allocate(fetcher.MOST_WANTED, "what", "subject", "bound")
        answer = weakref.WeakMethod(self._answer_kernel)
        self._callback = Callback(lambda: answer()())  # type: ignore[misc]
        self.fetcher.callback = ctypes.cast(self._callback, ctypes.c_void_p).value or 0
        self.interactions.log.accumulates = True
        self._most_events = max(int(settings.cache_mb * 2**20) // EVENT_BYTES, _LEAST_BUDGET)
        room = 2 * self._most_events << shards.doublings
        self.caches = [
            ListCache(
                self.ratings, self.fetcher, (fetcher.RATINGS_OF_USER, fetcher.RATERS_OF_ITEM), room
            ),
            ListCache(
                self.interactions,
                self.fetcher,
                (fetcher.INTERACTIONS_OF_USER, fetcher.VISITORS_OF_ITEM),
                room,
            ),
        ]

    # Asking the shards

    def held_by_shard(self, side: str, codes: Codes) -> dict[int, tuple[NDArray[np.bool_], Codes]]:
        """For each that knows some of these "users" or "items": which, and its codes for them."""
        held = {}
        for shard, facts in enumerate(self.facts):
            theirs = getattr(facts, side).shard_codes(codes)
            if (is_held := theirs > 0).any():
                held[shard] = is_held, theirs[is_held]
        return held

    def ask_together(self, parts: list[Part]) -> None:
        """One round."""
        questions: list[list[Question]] = [[] for _ in self.facts]
        for part in parts:
            for shard, args in part.args.items():
                questions[shard].append(Question(part.read, args))
        answers = list(map(iter, self.shards.read(self.snapshots[-1], questions)))
        for part in parts:
            part.take({shard: next(answers[shard]) for shard in part.args})

    def ask(self, read: Callable[..., Any], args: dict[int, tuple[Any, ...]]) -> dict[int, Any]:
        found: dict[int, Any] = {}
        self.ask_together([Part(read, args, found.update)])
        return found

    def ask_all(self, read: Callable[..., Any], *args: Any) -> list[Any]:
        return list(self.ask(read, dict.fromkeys(range(len(self.facts)), args)).values())

    def _answer_kernel(self) -> int:
        try:
            return self._run_round(self)
        except BaseException as error:  # None can pass through a kernel.
            self.failure = error
            return -1

    # Following the front end

    def follow(self, source: View | Data) -> None:
        directory = self.shards.current_directory()
        lengths = [pairs.log.length for pairs in kinds_of(self)]
        for cache, pairs in zip(self.caches, kinds_of(directory.data), strict=True):
            cache.resize(pairs)
        super().follow(source)
        self.ratings.log.length, self.interactions.log.length = lengths
        self._follow_headers(directory)
        self.snapshots, self.facts = [self.shards.snapshot], directory.shards
        self.used_actions = directory.data.interaction_lister.action_uses.nonzero()[0].tolist()
        self.forget_fetched()

    def forget_fetched(self) -> None:
        self.fetcher.count = 0
        self.fetched.clear()

    def _follow_headers(self, directory: Directory) -> None:
        is_same, kinds = directory is self._directory, kinds_of(directory.data)
        touched = directory.touched_since(self._reports) if is_same else None
        changes = sum(len(it.users) + len(it.items) for it in touched or ())
        if touched is None or not all(cache.has_room_to_note(changes) for cache in self.caches):
            self.release()
            for cache, pairs in zip(self.caches, kinds, strict=True):
                cache.start_over(pairs)
        else:
            for kind, users, items in touched:
                self.caches[kind].copy_headers(kinds[kind], users, items)
                self.caches[kind].note_changed(users, items)
        self._directory, self._reports = directory, directory.reports

    def _share_pairs(self, source: View | Data) -> None:
        self.trust.share(source.trust)

    def let_go(self) -> None:
        self.followed = self.layout = -1
        self.trust.let_go()

    def trim(self) -> None:
        share = self.cache_bytes // EVENT_BYTES if self.generation else self._most_events // 8
        if sum(cache.events for cache in self.caches) > max(share, _LEAST_BUDGET):
            for cache in self.caches:
                cache.clear()

    @property
    def cached_bytes(self) -> int:
        return EVENT_BYTES * sum(cache.events for cache in self.caches)

    def set_cache(self, size: int) -> None:
        """It holds lists, and no rows of sums."""
        self.cache_bytes = size
