"""All that one query reads and writes: a view of the data, caches and scratch."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from ...stream.actions import usual_name
from ..compile.jit import brief_kernel, inlined
from ..compile.struct import Flags, Struct
from ..data import MOST_ACTIONS, Data
from ..derived.counters import Counters
from ..derived.rows import RowCache
from ..settings import UNIT, Settings
from ..tables.adjacency import want_list
from ..tables.fetcher import Fetcher
from ..tables.log import ACTION_BITS
from ..tables.vocabulary import NOBODY, Vocabulary
from .profile import Profile, point_at
from .view import View

Derived = TypeVar("Derived")

SESSION_STEP = 30.0
"""The seconds between the events of a session that comes without times."""


class Scratch(Struct):
    """What is derived from a workspace and has arrays by user or item. The workspace sizes them."""

    def resize(self, users: int, items: int) -> None:
        """Make room for this many user and item codes."""


class Workspace(View):
    """One thread at a time uses it. It can be thrown away at any time.

    Values are hundredths, as are `low`, `high` and the means.
    """

    user_rows: RowCache
    item_rows: RowCache
    counters: Counters
    stored: Profile
    """The profile of a stored user: see `profile_of`."""
    second_stored: Profile
    """For a kernel that looks at one user on behalf of another."""

    low: float
    high: float
    min_overlap: int
    is_purchase: Flags
    """By action."""
    has_purchases: int
    """False only if no interaction is one."""
    is_remote: int
    """The ratings and interactions are on a cluster's shards, and come through the `fetcher`."""
    fetcher: Fetcher

    def __init__(self, generation: int, settings: Settings) -> None:
        super().__init__(generation)
        self.settings, self.min_overlap = settings, settings.min_overlap
        self.low, self.high = (round(bound * UNIT) for bound in settings.scale)
        self.stored, self.second_stored, self._visitor = Profile(), Profile(), Profile()
        self.user_rows = RowCache(self.ratings, is_by_user=True)
        self.item_rows = RowCache(self.ratings, is_by_user=False)
        self.counters = Counters(self.ratings, settings.tolerance)
        self.allocate(MOST_ACTIONS, "is_purchase")
        self._known_actions = 0
        self.followed = self.cache_bytes = -1
        """The version of the writer's view that it has caught up with; its share of the cache."""
        self.reading_since = 0.0
        """When the query under way began; 0 if there is none."""
        self.taken_at = 0.0
        """When the last query began."""
        self.is_lent = False
        """A helper thread of that query is at work in it."""
        self.is_sound = True
        self._derived: dict[Any, Any] = {}
        self.shared: dict[Any, Any] = {}
        """What workspaces of the same data and settings leave for a new one to start from."""

    @property
    def is_free(self) -> bool:
        return not (self.reading_since or self.is_lent)

    def derived(self, make: Callable[..., Derived], *args: Any) -> Derived:
        """`make(self, *args)`, made once: for the caches and scratch that methods keep."""
        key = (make, *args) if args else make
        made: Derived | None = self._derived.get(key)
        if made is None:
            made = make(self, *args)
            if isinstance(made, Scratch):
                made.resize(*self.room)
            self._derived[key] = made
        return made

    def release(self) -> None:
        """Drop what was derived. It refers back to the workspace, which keeps both in memory."""
        self._derived.clear()

    def set_cache(self, size: int) -> None:
        for rows in (self.user_rows, self.item_rows):
            rows.start_ring(size // 2)
        self.cache_bytes = size

    def trim(self) -> None:
        """Says that no place in a list is being held, so that fetched lists may be let go."""

    def discard(self) -> None:
        """Have it thrown away after the query under way, which may then change it at will."""
        self.generation = 0

    def follow(self, source: View | Data) -> None:
        if self._known_actions != source.actions.size:
            self._note_purchases(source.actions)
        if self.layout == source.layout:
            View.follow(self, source)
            return
        room, packings = self.room, self.ratings.by_item.packings
        View.follow(self, source)
        self.share_with_profiles()
        if self.room != room:
            for cache in (self.user_rows, self.item_rows, self.counters):
                cache.resize()
            for made in self._derived.values():
                if isinstance(made, Scratch):
                    made.resize(*self.room)
        if packings != self.ratings.by_item.packings:
            self.counters.reset()

    def _note_purchases(self, actions: Vocabulary) -> None:
        for code in range(self._known_actions, len(actions)):
            if usual_name(actions.names[code] or "") == "purchase":
                self.is_purchase[code] = self.has_purchases = True
        self._known_actions = len(actions)

    def let_go(self) -> None:
        self.followed = -1
        super().let_go()
        self.share_with_profiles()

    def share_with_profiles(self) -> None:
        for profile in (self.stored, self.second_stored):
            profile.ratings.share(self.ratings)
            profile.interactions.share(self.interactions)

    def profile(
        self,
        user: str | None,
        ratings: Mapping[str, int] | None = None,
        session: Sequence[tuple[str, int]] = (),
        time: float = np.nan,
    ) -> Profile:
        """What is stored of the user, and after it what counts for this query alone.

        `ratings` are hundredths by item, and give way to stored ones. `session` has items and
        action codes, oldest first. Unknown items are left out. Valid until the next call.
        """
        stored = self.stored
        self.trim()
        _choose_user(self, NOBODY if user is None else self.users.find(user))
        if not ratings and not session:
            return stored
        visitor, time = self._visitor, query_time(self, time)
        rated = set(stored.ratings.columns()[0].tolist()) if ratings else set()
        given = {self.items.find(item): value for item, value in (ratings or {}).items()}
        items = [item for item in given if is_known(self, item) and item not in rated]
        items.sort(key=self.item_hash.__getitem__)
        values = list(map(given.__getitem__, items))
        visitor.ratings.fill(stored.ratings, items, values, [time] * len(items))
        visitor.user, visitor.has_stored_ratings = stored.user, not items

        done = [(self.items.find(item), action) for item, action in session]
        done = [(item, action) for item, action in done if is_known(self, item)]
        visitor.interactions.fill(
            stored.interactions,
            [item for item, _ in done],
            [1 << ACTION_BITS | action for _, action in done],
            [time + SESSION_STEP * (place + 1) for place in range(len(done))],
        )
        return visitor


@inlined
def is_known(workspace: Workspace, item: int) -> bool:
    """An item whose events were all deleted may keep its code, but is as unknown as any other."""
    has_events = workspace.ratings.by_item.size[item] + workspace.interactions.by_item.size[item]
    return bool(has_events > 0 or workspace.catalogue.described[item] > 0)


@inlined
def query_time(workspace: Workspace, time: float) -> float:
    """The given time, or for NaN that of the newest current rating or interaction."""
    if time == time:
        return time
    newest = newest_time(workspace)
    return newest if newest > -np.inf else 0.0


@inlined
def newest_time(held: View | Data) -> float:
    """Minus infinity if there is no rating or interaction."""
    return max(held.ratings.log.newest, held.interactions.log.newest)


@inlined
def want_user(workspace: Workspace, user: int) -> None:
    """Say that the user's ratings and interactions will soon be read."""
    want_list(workspace.ratings.by_user, user)
    want_list(workspace.interactions.by_user, user)


@inlined
def profile_of(workspace: Workspace, user: int) -> Profile:
    """A stored user's profile, in O(1). Valid until the next call."""
    return load_profile(workspace, workspace.stored, user)


@inlined
def load_profile(workspace: Workspace, profile: Profile, user: int) -> Profile:
    profile.user, profile.has_stored_ratings = user, True
    want_list(workspace.interactions.by_user, user)
    point_at(profile.ratings, workspace.ratings.by_user, user)
    point_at(profile.interactions, workspace.interactions.by_user, user)
    return profile


@brief_kernel
def _choose_user(workspace: Workspace, user: int) -> None:
    """Writes the workspace's stored profile."""
    profile_of(workspace, user)
