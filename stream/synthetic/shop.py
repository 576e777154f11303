"""A seeded stream of made-up views, carts and purchases.

Items come in ranges, and each customer cares for two of them. On a visit they look into one of
these and, more often, browse another range idly. They buy mostly from their own, so a purchase
says more about them than a view.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..events import Item
from ..source import Source
from ..table import IdColumn, InteractionTable, RatingTable
from ..values import DAY
from .generator import SCALE
from .goods import goods

START = datetime(2024, 1, 1, tzinfo=UTC).timestamp()
SPAN = 365 * DAY
ACTIONS = ("view", "cart", "purchase")
PIECE_EVENTS = 1_000_000
EVENTS_PER_USER = 40
ITEMS_PER_RANGE = 25
RANGES_PER_USER = 2
VIEWS_PER_VISIT = 5
SECONDS_BETWEEN_EVENTS = 30
EARNEST_SHARE = 0.3
"""Of the views, those in a range that the customer cares for."""
CART_SHARES = {"earnest": 0.5, "idle": 0.01}
PURCHASE_SHARE = 0.6
"""Of the carts."""
# An even draw from 0 to 1, raised to this power, favours the first users, ranges and items.
SKEW = 2.0


@dataclass(frozen=True)
class Shop:
    """`users` and `items` default to numbers that suit the events. Some may never appear."""

    events: int
    users: int | None = None
    items: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        if min(self.events, self._users, self._items) < 1:
            raise ValueError("a shop needs at least one event, one user and one item")

    @property
    def _users(self) -> int:
        return -(-self.events // EVENTS_PER_USER) if self.users is None else self.users

    @property
    def _items(self) -> int:
        return round(max(self.events, 1) ** 0.7 / 2) + 1 if self.items is None else self.items

    def goods(self) -> list[Item]:
        return goods(self._items, ITEMS_PER_RANGE, np.random.default_rng([self.seed, 0]))

    def pieces(self, size: int = PIECE_EVENTS) -> Iterator[InteractionTable]:
        """All the events in time order, `size` at once. Another size gives another stream."""
        rng = np.random.default_rng([self.seed, 1])
        ranges = -(-self._items // ITEMS_PER_RANGE)
        favourites = _skewed(rng, ranges, (self._users, RANGES_PER_USER))
        for done in range(0, self.events, size):
            count = min(size, self.events - done)
            start, end = (START + SPAN * events / self.events for events in (done, done + count))
            yield self._piece(count, start, end, favourites, rng)

    def _piece(
        self,
        count: int,
        start: float,
        end: float,
        favourites: NDArray[Any],
        rng: np.random.Generator,
    ) -> InteractionTable:
        # As many views as events are wanted; the carts and purchases push the last ones out.
        visit = (rng.random(count) < 1 / VIEWS_PER_VISIT).cumsum()
        visits, ranges = visit[-1] + 1, -(-self._items // ITEMS_PER_RANGE)
        users = _skewed(rng, self._users, visits)
        own = favourites[users, rng.integers(RANGES_PER_USER, size=visits)]
        is_earnest = rng.random(count) < EARNEST_SHARE
        viewed = np.where(is_earnest, own[visit], _skewed(rng, ranges, visits)[visit])
        items = (viewed * ITEMS_PER_RANGE + _skewed(rng, ITEMS_PER_RANGE, count)) % self._items
        cart_share = np.where(is_earnest, CART_SHARES["earnest"], CART_SHARES["idle"])
        is_carted = rng.random(count) < cart_share
        steps = 1 + is_carted + (is_carted & (rng.random(count) < PURCHASE_SHARE))

        view = np.repeat(np.arange(count), steps)[:count]
        actions = np.arange(count) - (steps.cumsum() - steps)[view]
        visit = visit[view]
        elapsed = (1 + rng.exponential(SECONDS_BETWEEN_EVENTS, count)).cumsum()
        elapsed -= elapsed[np.searchsorted(visit, visit)]
        began = rng.uniform(start, max(start, end - elapsed.max()), visits)
        times = np.minimum(began[visit] + elapsed, end).round(3)
        order = np.argsort(times, kind="stable")
        return InteractionTable(
            IdColumn.of(users[visit[order]] + 1),
            IdColumn.of(items[view[order]] + 1),
            IdColumn(actions[order].astype(np.int32), ACTIONS),
            times[order],
            np.ones(count, np.int32),
        )


def generate_shop(
    events: int, users: int | None = None, items: int | None = None, seed: int = 0
) -> Source:
    """Exactly `events` views, carts and purchases in time order, after the items' details."""
    shop = Shop(events, users, items, seed)
    details = [(0, item) for item in shop.goods()]
    no_ratings = RatingTable.of([], [], [], [], SCALE)
    return Source("generated shop", no_ratings, SCALE, list(details), next(shop.pieces(events)))


def _skewed(rng: np.random.Generator, choices: int, shape: Any) -> NDArray[np.int32]:
    drawn: NDArray[np.int32] = (choices * rng.random(shape) ** SKEW).astype(np.int32)
    return drawn
