"""Everything a model knows, and how events change it."""

import copy
from collections.abc import Callable, Iterable
from typing import Any, Self, TypeVar

import numpy as np

from ..stream.events import Delete, Event, Forget, Item, Rating
from ..stream.table import RatingTable
from .catalogue import Catalogue
from .compile.jit import inner, kernel
from .compile.struct import Codes, Floats, Struct, Values
from .derived.counters import Counters
from .derived.rows import RowCache
from .forgotten import Forgotten
from .log import (
    DELETED,
    LOOK_AHEAD,
    PairLog,
    expect,
    is_earlier,
    write,
)
from .pairs import Pairs, update_lists
from .rejects import Rejects
from .settings import UNIT, Settings
from .vocabulary import NOBODY, Vocabulary

Derived = TypeVar("Derived")
Columns = tuple[Codes, Codes, Values, Floats]
"""Users, items, hundredths and times (NaN for none)."""

# Converting a table a piece at a time keeps its temporary arrays small.
_PIECE = 1 << 20
# Below this many queued ratings, a call for each beats building arrays.
_FEW = 6


class State(Struct):
    """Not thread-safe, except that `queue` may be extended at any time. Call `settle` to read.

    In `ratings` left is the user and right the item; in `trust` they are the user and the trustee.
    Values are hundredths, as are `low`, `high` and the means.
    """

    ratings: Pairs
    trust: Pairs
    catalogue: Catalogue
    user_rows: RowCache
    item_rows: RowCache
    counters: Counters

    low: float
    high: float
    min_overlap: int
    version: int
    """Grows whenever the ratings or the trust statements may have changed."""
    clock: float
    """The newest time seen, which an event without a time takes."""
    partition: int
    """The highest partition seen, which an event from elsewhere takes so that it wins a tie."""
    forgotten_time: Floats
    forgotten_partition: Values

    def __init__(self, settings: Settings) -> None:
        self.users, self.items = Vocabulary(), Vocabulary()
        self.ratings, self.trust, self.catalogue = Pairs(), Pairs(), Catalogue()
        self.forgotten, self.rejects = Forgotten(), Rejects()
        self.source: dict[str, Any] = {}
        """Where the events came from and how far they were read; stored with them."""
        self.queue: list[Any] = []
        """Ratings not yet in the log, four elements each: user, item, hundredths, time."""
        self.room = (0, 0)
        """The length of the arrays indexed by user and by item."""
        self._users_checked = 1
        self._start_caches(settings, settings.cache_mb)

    def _start_caches(self, settings: Settings, cache_mb: float) -> None:
        self.settings, self.min_overlap = settings, settings.min_overlap
        self.low, self.high = (round(bound * UNIT) for bound in settings.scale)
        budget = int(cache_mb * 2**20) // 2
        self.user_rows = RowCache(self.ratings, True, budget)
        self.item_rows = RowCache(self.ratings, False, budget)
        self.counters = Counters(self.ratings, settings.tolerance)
        self._derived: dict[Any, Any] = {}
        self._is_settled, self._lists = False, self.ratings.by_right.other[:]
        self._resize(*self.room)
        self.fit()

    def derived(self, make: Callable[..., Derived], *args: Any) -> Derived:
        """`make(self, *args)`, made once: for indexes and work space that methods keep."""
        key = (make, *args)
        if key not in self._derived:
            self._derived[key] = make(self, *args)
        made: Derived = self._derived[key]
        return made

    def release(self) -> None:
        """Drop what was derived. It refers back to the state, which keeps both in memory."""
        self._derived.clear()

    def twin(self) -> Self:
        """A copy for another thread to query and to add ratings to; it takes no other event."""
        twin = type(self).__new__(type(self))
        for name in ("users", "items", "catalogue", "forgotten", "room", "_users_checked"):
            setattr(twin, name, getattr(self, name))
        for name in ("ratings", "trust", "forgotten_time", "forgotten_partition"):
            setattr(twin, name, copy.deepcopy(getattr(self, name)))
        twin.clock, twin.partition, twin.queue = self.clock, self.partition, []
        twin._start_caches(self.settings, self.settings.cache_mb / 2)
        return twin

    def apply(self, events: Iterable[Event | RatingTable], partition: int | None = None) -> None:
        """Apply checked events in order. Each partition's must come in the order of its offsets."""
        self.flush()
        partition = self.partition if partition is None else partition
        self.partition = max(self.partition, partition)
        run: list[Any] = []
        for event in events:
            if isinstance(event, Rating | Delete):
                value = round(event.rating * UNIT) if isinstance(event, Rating) else DELETED
                time = np.nan if event.timestamp is None else event.timestamp
                run += event.user, event.item, value, time
                continue
            if run:
                self._record_run(run, partition)
                run = []
            if isinstance(event, RatingTable):
                self.ratings.log.reserve(len(event))
                for start in range(0, len(event), _PIECE):
                    self.record(self.encode(event[start : start + _PIECE]), partition)
                continue
            time = self.clock if event.timestamp is None else float(event.timestamp)
            self.clock = max(self.clock, time)
            if isinstance(event, Forget):
                self._forget(event.user, time, partition)
            elif isinstance(event, Item):
                item = self.items.add(event.item)
                self.fit()
                self.catalogue.update(item, event, time, partition)
            else:
                pair = self.users.add(event.user), self.users.add(event.trustee)
                value = round(event.value * UNIT) or DELETED
                self._record_one(self.trust, *pair, value, time, partition)
        self._record_run(run, partition)
        self._tidy()

    def flush(self) -> None:
        if self.queue:
            run = self.queue[:]
            self._record_run(run, self.partition)
            # Only now, so that an interrupt loses none of them.
            del self.queue[: len(run)]
            self._tidy()

    def settle(self) -> None:
        """Bring the lists up to date with every event."""
        self.flush()
        if not self._is_settled:
            self.ratings.settle()
            self.trust.settle()
            self._follow_lists()
            self.version += 1
            self._is_settled = True

    def encode(self, table: RatingTable) -> Columns:
        """The table in codes, giving new ids theirs."""
        users, items = self.users.add_column(table.users), self.items.add_column(table.items)
        self.fit()
        hundredths = np.rint(table.ratings * UNIT).astype(np.int32)
        return users, items, hundredths, np.array(table.timestamps, np.float64)

    def record(self, columns: Columns, partition: int) -> None:
        self.ratings.log.reserve(len(columns[0]))
        _record_ratings(self, *columns, partition)
        self._is_settled = False

    def reserve(self, users: Codes, items: Codes) -> None:
        """Make room for a kernel to `learn` these pairs."""
        self._tidy()
        self.settle()
        self.ratings.log.reserve(len(users))
        self.ratings.reserve(users, items)
        self._follow_lists()

    def fit(self) -> None:
        """Make the arrays long enough for every code, and bar new users' forgotten past."""
        users, items = len(self.users.names), len(self.items.names)
        if users > self.room[0] or items > self.room[1]:
            self._resize(
                *(
                    room if used <= room else max(used + used // 8, room + room // 2, 64)
                    for used, room in zip((users, items), self.room, strict=True)
                )
            )
        if users > self._users_checked and self.forgotten:
            for user in range(self._users_checked, users):
                self._bar(user)
        self._users_checked = users

    def _resize(self, users: int, items: int) -> None:
        self.room = users, items
        self.ratings.fit(users, items)
        self.trust.fit(users, users)
        if items > len(self.catalogue.hidden):
            self.catalogue.grow(items, "hidden", "described")
        self.grow(users, "forgotten_time", fill=-np.inf)
        self.grow(users, "forgotten_partition")
        for cache in (self.user_rows, self.item_rows, self.counters):
            cache.fit()

    def _follow_lists(self) -> None:
        if self._lists is not self.ratings.by_right.other:
            self._lists = self.ratings.by_right.other
            self.counters.reset()

    def _tidy(self) -> None:
        if self.ratings.compact_if_wasteful():
            self.user_rows.reset()
            self.item_rows.reset()
            self._is_settled = False
        if self.trust.compact_if_wasteful():
            self._is_settled = False

    def _record_run(self, run: list[Any], partition: int) -> None:
        if len(run) < 4 * _FEW:
            for at in range(0, len(run), 4):
                pair = self.users.add(run[at]), self.items.add(run[at + 1])
                self._record_one(self.ratings, *pair, run[at + 2], float(run[at + 3]), partition)
            return
        users, items = self.users.add_list(run[0::4]), self.items.add_list(run[1::4])
        self.fit()
        values, times = np.array(run[2::4], np.int32), np.array(run[3::4], np.float64)
        self.record((users, items, values, times), partition)

    def _record_one(
        self, pairs: Pairs, left: int, right: int, value: int, time: float, partition: int
    ) -> None:
        self.fit()
        pairs.log.reserve(1)
        trustee = right if pairs is self.trust else NOBODY
        _record(self, pairs.log, left, right, value, time, partition, trustee)
        self._is_settled = False

    def _bar(self, user: int) -> None:
        if order := self.forgotten.when(self.users.names[user]):
            self.forgotten_time[user], self.forgotten_partition[user] = order

    def _forget(self, name: str, time: float, partition: int) -> None:
        self.forgotten.add(name, (time, partition))
        self.rejects.purge(name)
        user = self.users.find(name)
        if user == NOBODY:
            return
        self._bar(user)
        ratings, trust = self.ratings.log, self.trust.log
        for log, column in ((ratings, ratings.left), (trust, trust.left), (trust, trust.right)):
            log.erase(column, user, time, partition)
        if not self.user_mentions(user):
            self.users.drop(name)
        self._is_settled = False

    def user_mentions(self, users: int | slice) -> Any:
        ratings, trust = self.ratings.log, self.trust.log
        return (
            ratings.left_mentions[users] + trust.left_mentions[users] + trust.right_mentions[users]
        )


@inner
def _is_barred(state: State, user: int, time: float, partition: int) -> bool:
    return is_earlier(time, partition, state.forgotten_time[user], state.forgotten_partition[user])


@kernel
def _record(
    state: State,
    log: PairLog,
    left: int,
    right: int,
    value: int,
    time: float,
    partition: int,
    trustee: int,
) -> None:
    if np.isnan(time):
        time = state.clock
    state.clock = max(state.clock, time)
    if not (
        _is_barred(state, left, time, partition) or _is_barred(state, trustee, time, partition)
    ):
        write(log, left, right, value, time, partition)


@inner
def _record_rating(
    state: State, user: int, item: int, value: int, time: float, partition: int
) -> None:
    log = state.ratings.log
    _record(state, log, user, item, value, time, partition, NOBODY)


@kernel
def _record_ratings(
    state: State, users: Codes, items: Codes, values: Values, times: Floats, partition: int
) -> None:
    for k in range(len(users)):
        if k + LOOK_AHEAD < len(users):
            expect(state.ratings.log, users[k + LOOK_AHEAD], items[k + LOOK_AHEAD])
        _record_rating(state, users[k], items[k], values[k], times[k], partition)


@inner
def learn(state: State, user: int, item: int, value: int, time: float) -> None:
    """Take one rating inside a kernel, after `State.reserve`."""
    _record_rating(state, user, item, value, time, state.partition)
    update_lists(state.ratings)
    state.version += 1
