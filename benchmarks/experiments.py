"""How often experiments find a winner, and how soon, when someone looks all the time.

python -m benchmarks.experiments [RUNS [LOOKS]]
"""

import sys
from typing import NamedTuple

import numpy as np

from trustream.methods.shelves import statistics
from trustream.methods.shelves.answers import NamedShelf
from trustream.methods.shelves.definitions import assigned
from trustream.methods.shelves.experiment import result_of
from trustream.methods.shelves.outcomes import Outcomes


class Shop(NamedTuple):
    """Each user may order twice. The last variant lifts the chance of an order by `lift`."""

    users: int = 20_000
    conversion: float = 0.05
    shares: tuple[float, ...] = (0.5, 0.5)
    metric: str = "conversion"
    lift: float = 0.0
    come_back: bool = False
    """All users are there from the start, and order at any time. Otherwise they arrive in turn."""


def first_winner(shop: Shop, seed: int, looks: int) -> tuple[str, int] | None:
    """The first winner that any look declares, and how many users there were then."""
    rng = np.random.default_rng(seed)
    variants = {str(place): {"share": share} for place, share in enumerate(shop.shares)}
    shelf = NamedShelf("home", "recommend", {}, variants, "purchase", shop.metric, seed)
    hashes = rng.integers(2**63, size=shop.users).astype(np.uint64)
    places = assigned(shelf, hashes)
    chance = shop.conversion * (1 + shop.lift * (places == len(variants) - 1))
    orders = (rng.random(shop.users) < chance) & (rng.random((2, shop.users)) < [[1], [0.3]])
    values = orders * rng.lognormal(3, 1.2, orders.shape)
    values *= np.where(rng.random(orders.shape) < 0.002, 1_000, 1)  # A wholesaler's order.
    ordered_at = rng.random(orders.shape) * shop.come_back
    for elapsed in np.geomspace(0.01, 1, looks):
        seen = shop.users if shop.come_back else round(elapsed * shop.users)
        revenue = (values[:, :seen] * (ordered_at[:, :seen] <= elapsed)).sum(axis=0)
        result = result_of(shelf, places[:seen], Outcomes(hashes[:seen], revenue > 0, revenue))
        if result.winner is not None:
            return result.winner, seen
    return None


def users_needed(shop: Shop) -> int:
    """Where the interval of an even split's conversion first leaves out 0 without any noise."""
    old, new = shop.conversion, shop.conversion * (1 + shop.lift)
    mean, users = (old + new) / 2, np.arange(200, 10**6, 10)
    variance = 4 * mean * (1 - mean) / users
    mixture = (statistics.LIKELY_LIFT * mean) ** 2
    exponent = mixture * (new - old) ** 2 / (2 * variance * (variance + mixture))
    log_ratio = np.log(variance / (variance + mixture)) / 2 + exponent
    return int(users[np.argmax(log_ratio >= -np.log(statistics.ERROR_RATE))])


NO_EFFECT = {
    "Conversion": Shop(),
    "Revenue": Shop(metric="revenue"),
    "Conversion, 5% against 95%": Shop(shares=(0.05, 0.95)),
    "Revenue, 5% against 95%": Shop(shares=(0.05, 0.95), metric="revenue"),
    "Four variants": Shop(shares=(0.25,) * 4),
    "Half of the users convert": Shop(conversion=0.5),
    "The same users come back": Shop(5_000, 0.5, come_back=True),
    "The same, by revenue": Shop(5_000, 0.5, metric="revenue", come_back=True),
}
EFFECTS = Shop(60_000, lift=0.2), Shop(20_000, lift=0.4)


def main(runs: int = 200, looks: int = 60) -> None:
    for name, shop in NO_EFFECT.items():
        wrong = sum(first_winner(shop, seed, looks) is not None for seed in range(runs))
        print(f"{name}: a winner in {wrong / runs:.1%} of {runs} runs", flush=True)
    for shop in EFFECTS:
        found = [first_winner(shop, seed, looks) or ("none", np.inf) for seed in range(runs // 4)]
        right = sum(winner == "1" for winner, _ in found) / len(found)
        print(
            f"A lift of {shop.lift:.0%}: found in {right:.0%} of {len(found)} runs, at a median of "
            f"{np.median([users for _, users in found]):,.0f} users; without noise the method "
            f"needs {users_needed(shop):,}"
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
