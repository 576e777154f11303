"""The calls that take events."""

import sys
from collections.abc import Hashable, Iterable, Mapping
from itertools import chain
from typing import Any

from ...state.rejects import Reject, Rejects
from ...state.settings import UNIT
from ...state.writing.recording import Dated
from ...stream.events import (
    DEFAULT_ACTION,
    RATING_ACTION,
    Delete,
    Event,
    Forget,
    Interaction,
    Item,
    Merge,
    Rating,
    Shelf,
    to_action,
    to_repeats,
)
from ...stream.extras import EXTRAS, RATING_EXTRAS, extras_in
from ...stream.mirror import Mirrored, plain_events
from ...stream.replay import batches
from ...stream.source import Source
from ...stream.table import (
    Table,
    parse_python_events,
    python_rating,
    require_within,
)
from ...stream.values import to_id
from .arguments import (
    Context,
    id_in,
    interaction_table,
    rating_table,
    time_in,
    time_or_none,
)
from .shelving import Shelving

_NOT_QUEUED = frozenset(("id", *EXTRAS))
"""The fields for which the queue of lone events has no place."""


class Learning(Shelving):
    def learn_one(self, user: Hashable, item: Hashable, y: float, x: Context | None = None) -> None:
        """Take a rating; `x` may hold its "timestamp", "id", "verified" and "fingerprint"."""
        state = self.state
        if type(user) is not str or user not in state.data.users.codes:
            user = to_id(user, "user")
        if type(item) is not str or item not in state.data.items.codes:
            item = to_id(item, "item")
        try:
            value = self._hundredths[y]
        except (KeyError, TypeError):
            value = round(python_rating(y, self.scale) * UNIT)
            if len(self._hundredths) < 1_000:
                self._hundredths[y] = value
        time = time_in(x)
        if x and not _NOT_QUEUED.isdisjoint(x):
            extras = extras_in(x, RATING_EXTRAS)
            self.ingest([Rating(user, item, value / UNIT, time_or_none(x), id_in(x), **extras)])
        else:
            state.enqueue((user, item, None, value, time))

    def learn_many(
        self,
        users: Any,
        items: Any = None,
        ratings: Any = None,
        timestamps: Any = None,
        **extras: Any,
    ) -> None:
        """Take ratings given as lists, arrays or dataframe columns, or as one whole frame."""
        self.ingest([rating_table(users, items, ratings, timestamps, self.scale, **extras)])

    def interact_one(
        self, user: Hashable, item: Hashable, action: str = DEFAULT_ACTION, x: Context | None = None
    ) -> None:
        """Take an interaction; `x` may hold its other fields, such as "timestamp" and "count"."""
        user, item, time = to_id(user, "user"), to_id(item, "item"), time_in(x)
        count, action = to_repeats(x["count"]) if x and "count" in x else 1, to_action(action)
        # A new action may be one too many, which the queue could not say.
        if (x and not _NOT_QUEUED.isdisjoint(x)) or action not in self.state.data.actions.codes:
            fields = user, item, action, time_or_none(x), id_in(x), count
            self.ingest([Interaction(*fields, **extras_in(x, EXTRAS))])
        else:
            self.state.enqueue((user, item, action, count, time))

    def interact_many(
        self,
        users: Any,
        items: Any = None,
        actions: Any = None,
        timestamps: Any = None,
        counts: Any = None,
        ids: Any = None,
        **extras: Any,
    ) -> None:
        """Take interactions as columns or as one whole frame; in order, if without times."""
        self.ingest([interaction_table(users, items, actions, timestamps, counts, ids, **extras)])

    def unlearn_one(self, user: Hashable, item: Hashable, x: Context | None = None) -> None:
        """Delete a rating."""
        pair = to_id(user, "user"), to_id(item, "item")
        self.ingest([Delete(*pair, time_or_none(x), id_in(x), RATING_ACTION)])

    def delete_item(self, item: Hashable) -> None:
        """Remove its details, and keep it out of lists until it is described again."""
        self.ingest([Item(to_id(item, "item"), deleted=True)])

    def delete_shelf(self, name: str) -> None:
        """Delete a named shelf."""
        self.ingest([Shelf(to_id(name, "name"), deleted=True)])

    def merge_users(self, user: Hashable, from_: Hashable, x: Context | None = None) -> None:
        """Give `user` all that `from_` has done so far, or up to the "timestamp" in `x`."""
        self.ingest([Merge(to_id(from_, "from"), to_id(user, "user"), time_or_none(x), id_in(x))])

    def forget_user(self, user: Hashable) -> None:
        """Erase a user's ratings and interactions, and the trust from and to them."""
        self.ingest([Forget(to_id(user, "user"))])

    def apply(self, events: Iterable[Mapping[str, Any]] | Mapping[str, Any]) -> None:
        """Apply events of any type, given as dicts: all of them, or none if one is bad."""
        self.ingest(parse_python_events(events, self.scale))

    def ingest(
        self,
        events: Iterable[Event | Table | Mirrored] | Source,
        partition: int | None = None,
    ) -> None:
        """Apply parsed events and tables, or a whole source. No query sees only some of them."""
        if isinstance(events, Source):
            events = chain.from_iterable(batches(events, size=sys.maxsize))
        events = list(events)
        with self.lock:
            require_within(self.scale, plain_events(events))
            if partition is None:
                self._check_shelves(events)
            self.state.apply(events, partition)

    def date(self, events: Iterable[Event | Table], now: float) -> Dated:
        """A service's intake: the events with their times, and their outcomes. None is applied."""
        events = list(events)
        self._check_shelves(events)
        return self.state.date(events, now)

    # For whatever feeds it from a topic

    @property
    def origin(self) -> dict[str, Any]:
        """Where the events came from and how far they were read; stored with them."""
        return self.state.origin

    @property
    def rejects(self) -> Rejects:
        return self.state.rejects

    def keep_reject(self, reject: Reject) -> None:
        self.state.keep_reject(reject)
