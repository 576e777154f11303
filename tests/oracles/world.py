"""What a list of past events leaves, one at a time. It imports nothing of the product."""

import math
from collections import defaultdict
from hashlib import blake2b

NEVER = (-math.inf, 0)
TICK = 1e-6


def lot(name):
    return int.from_bytes(blake2b(name.encode(), digest_size=8).digest()) >> 1


def kind_of(event):
    return event.get("type", "rating" if "rating" in event else "interaction")


class World:
    """An order is a time and a rank. An event with no time outranks what it replaces."""

    def __init__(self, keep_days=None):
        self.ratings, self.trust = {}, {}  # (user, item or trustee) -> value
        self.items = {}  # item -> {field: value}
        self.interactions = {}  # (user, item, id or content) -> (action, time, count)
        self.sent = {}  # A kind, and a key of the three above -> the event that set it
        self._orders = {}  # ("rating" or "trust", user, other) -> order, of the live ones
        self._marks = defaultdict(lambda: NEVER)  # The order of each delete, forget and field.
        self._ids = {}  # What names an event -> the latest time that it was sent with.
        self._deleted_on_a_tie = set()
        self._clock, self._interaction_clock = 0, -math.inf
        self._keep = math.inf if keep_days is None else keep_days * 86_400

    @classmethod
    def after(cls, events, keep_days=None):
        world = cls(keep_days)
        for event in events:
            world.take(event)
        return world

    @property
    def times(self):
        return {pair: self._orders["rating", *pair][0] for pair in self.ratings}

    def take(self, event):
        kind = kind_of(event)
        if "id" in event:
            receipt = kind, *map(event.get, ("id", "user", "item", "trustee", "action", "rating"))
            if receipt in self._ids and event.get("timestamp", -math.inf) <= self._ids[receipt]:
                return
            self._ids[receipt] = event.get("timestamp", math.inf)
        self._clock = max(self._clock, event.get("timestamp", self._clock))
        getattr(self, f"_{kind}")(event)
        if (horizon := self._interaction_clock - self._keep) > -math.inf:
            self.interactions = {k: it for k, it in self.interactions.items() if it[1] >= horizon}

    def _order(self, event, rivals):
        if "timestamp" in event:
            return event["timestamp"], 0
        return max([(self._clock, 0), *((time, rank + 1) for time, rank in rivals)])

    def _bars(self, user, item, action):
        marks = self._marks
        return [
            marks["forget", user],
            marks["delete", user, item, None],
            marks["delete", user, item, action],
        ]

    def _set(self, event, kind, pair, value, bars):
        values = self.ratings if kind == "rating" else self.trust
        rivals = [*bars, self._orders.get((kind, *pair), NEVER)]
        if (order := self._order(event, rivals)) >= max(rivals):
            values[pair], self._orders[kind, *pair] = value, order
            self.sent[kind, *pair] = event

    def _unset(self, kind, pair, order):
        if order >= self._orders.get((kind, *pair), (math.inf, 0)):
            del (self.ratings if kind == "rating" else self.trust)[pair], self._orders[kind, *pair]

    def _mark(self, key, order):
        self._marks[key] = max(self._marks[key], order)

    def _rating(self, event):
        pair = event["user"], event["item"]
        self._set(event, "rating", pair, event["rating"], self._bars(*pair, "rating"))

    def time_of_trust(self, user, trustee):
        return self._orders["trust", user, trustee][0]

    def _trust(self, event):
        pair = event["user"], event["trustee"]
        bars = [*(self._marks["forget", user] for user in pair), self._marks["withdraw", *pair]]
        if event["value"]:
            self._set(event, "trust", pair, event["value"], bars)
        else:
            order = self._order(event, [*bars, self._orders.get(("trust", *pair), NEVER)])
            self._mark(("withdraw", *pair), order)
            self._unset("trust", pair, order)

    def _interaction(self, event):
        pair, action = (event["user"], event["item"]), event["action"]
        forgotten, *deleted = self._bars(*pair, action)
        time = event.get("timestamp", max(self._clock, max(forgotten, *deleted)[0]) + TICK)
        self._clock = max(self._clock, time)
        self._interaction_clock = max(self._interaction_clock, time)
        new = action, time, event.get("count", 1)
        key = *pair, event.get("id", new)
        is_resent = (key, time) in self._deleted_on_a_tie
        if time > forgotten[0] and (time, 0) >= max(deleted) and not is_resent:
            self.interactions[key], self.sent["interaction", *key] = new, event

    def _delete(self, event):
        pair, action = (event["user"], event["item"]), event.get("action")
        covered = [
            k for k, it in self.interactions.items() if k[:2] == pair and action in (None, it[0])
        ]
        rivals = self._bars(*pair, action or "rating")
        if action in (None, "rating"):
            rivals.append(self._orders.get(("rating", *pair), NEVER))
        order = self._order(event, rivals + [(self.interactions[key][1], 0) for key in covered])
        tied = [key for key in covered if self.interactions[key][1] == order[0]]
        if order > self._marks["delete", *pair, action]:
            self._deleted_on_a_tie.update((key, order[0]) for key in tied)
        else:  # A resend spares what has come since the original.
            covered = [key for key in covered if key not in tied]
        self._mark(("delete", *pair, action), order)
        self._drop_interactions(covered, order)
        if action in (None, "rating"):
            self._unset("rating", pair, order)

    def _forget(self, event):
        user = event["user"]
        held = [key for key in self._orders if key[1] == user or key[::2] == ("trust", user)]
        covered = [key for key in self.interactions if key[0] == user]
        rivals = [self._marks["forget", user], *map(self._orders.get, held)]
        order = self._order(event, rivals + [(self.interactions[key][1], 0) for key in covered])
        self._mark(("forget", user), order)
        self._drop_interactions(covered, order)
        for kind, *pair in held:
            self._unset(kind, tuple(pair), order)
        for key, mark in list(self._marks.items()):
            if (
                key[0] in ("delete", "withdraw")
                and key[1] == user
                and mark <= self._marks["forget", user]
            ):
                del self._marks[key]

    def _drop_interactions(self, keys, order):
        for key in keys:
            if self.interactions[key][1] <= order[0]:
                del self.interactions[key]

    def _item(self, event):
        fields = self.items.setdefault(event["item"], {})
        for name in event.keys() - {"type", "item", "timestamp", "id"}:
            key = "field", event["item"], name
            if (order := self._order(event, [self._marks[key]])) >= self._marks[key]:
                fields[name], self._marks[key] = event[name], order

    def added_at(self, item):
        """The time of the item's oldest current field."""
        times = (self._marks["field", item, name][0] for name in self.items.get(item, {}))
        return min(times, default=-math.inf)

    def events(self):
        """The shortest list of events that leaves the same."""
        times = self.times
        return [
            *(
                {"user": user, "item": item, "rating": rating, "timestamp": times[user, item]}
                for (user, item), rating in sorted(self.ratings.items())
            ),
            *(
                {"user": user, "item": item, "action": action, "timestamp": time, "count": count}
                | ({"id": name} if isinstance(name, str) else {})
                for (user, item, name), (action, time, count) in self.interactions.items()
            ),
            *({"type": "item", "item": item, **fields} for item, fields in self.items.items()),
            *(
                {"type": "trust", "user": user, "trustee": trustee, "value": value}
                for (user, trustee), value in self.trust.items()
            ),
        ]
