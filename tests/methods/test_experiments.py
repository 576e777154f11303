"""Experiments: what counts, and that the verdict can be trusted."""

import math
import random

import numpy as np
import pytest

from benchmarks.experiments import NO_EFFECT, Shop, first_winner, users_needed
from trustream import Recommender
from trustream.methods.shelves import statistics

START = 1_000
VARIANTS = {"old": {"external": True}, "new": {"external": True}}
SHELF = {"type": "shelf", "name": "home", "variants": VARIANTS, "timestamp": START}


def model_with(**fields):
    model = Recommender(auto_tune=False)
    model.apply(SHELF | fields)
    return model


def did(user, action, time, item="x", **fields):
    return {"user": user, "item": item, "action": action, "timestamp": START + time, **fields}


def totals(result):
    return tuple(
        sum(getattr(it, name) for it in result.variants)
        for name in ("users", "converted", "revenue")
    )


def visited(model, users, rates):
    """Every user views, and those of each variant buy at its rate. Returns the users by variant."""
    groups = {name: [] for name in rates}
    for user in range(users):
        groups[model.shelf("home", user).variant].append(user)
    for name, group in groups.items():
        buyers = group[: round(rates[name] * len(group))]
        model.interact_many(group, ["x"] * len(group), "view")
        model.interact_many(buyers, ["x"] * len(buyers), "purchase", revenue=20)
    return groups


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ([("purchase", 0, 1, 30)], (0, 0, 0)),
        ([("cart", 1, 1, 30)], (1, 0, 0)),
        ([("Order Completed", 1, 2, 30), ("purchase", 2, 1, 5)], (1, 1, 35)),
        ([("purchase", 1, 3, 30), ("return", 2, 1, None)], (1, 1, 20)),
        ([("purchase", 1, 3, 0.3), *(("return", k, 1, 0.1) for k in (2, 3, 4))], (1, 0, 0)),
        ([("purchase", 1, 1, 30), ("refund", 2, 1, -4)], (1, 1, 26)),
        ([("purchase", 1, 1, 30), ("refund", 2, 1, 99)], (1, 0, 0)),
        ([("purchase", 1, 2, None), ("return", 2, 1, None)], (1, 1, 0)),
        ([("purchase", 1, 1, None), ("return", 2, 1, None)], (1, 0, 0)),
        ([("purchase", -5, 1, 30), ("return", 1, 1, 30), ("purchase", 2, 1, 25)], (1, 1, 25)),
    ],
)
def test_purchases_since_the_start_count_less_their_returns(events, expected):
    model = model_with()
    model.apply(did("a", act, time, count=n, revenue=paid) for act, time, n, paid in events)
    assert totals(model.experiment("home")) == pytest.approx(expected)


def test_the_goal_may_be_another_action_and_the_end_earlier():
    model = model_with(goal="Click")
    model.apply([did("a", "click", 1), did("b", "purchase", 2, revenue=5), did("c", "click", 3)])
    assert totals(model.experiment("home")) == (3, 2, 5)
    assert totals(model.experiment("home", at=START + 2)) == (2, 1, 5)


def test_the_result_is_that_of_the_current_events_in_any_order():
    rng = random.Random(0)
    actions = ["view", "purchase", "purchase", "return"]
    kept = [
        did(rng.randrange(300), rng.choice(actions), k - 50, k % 3, revenue=rng.randrange(40))
        for k in range(1_500)
    ]
    gone = [did(user, "purchase", 5, "y", revenue=7) for user in ("ann", "bob")]
    gone += [
        {"type": "forget", "user": "ann", "timestamp": START + 9},
        {"type": "delete", "user": "bob", "item": "y", "timestamp": START + 9},
    ]
    clean, model, events = model_with(), Recommender(), [*kept, *kept[:99], *gone, SHELF]
    clean.apply(kept)
    rng.shuffle(events)
    for start in range(0, len(events), 100):
        model.apply(events[start : start + 100])
    for one, other in zip(*(it.experiment("home").variants for it in (model, clean)), strict=True):
        assert (one.users, one.converted, one.revenue) == (
            other.users,
            other.converted,
            other.revenue,
        )
        assert one.revenue_per_user == pytest.approx(other.revenue_per_user)


@pytest.mark.parametrize(
    ("users", "rates", "status", "winner"),
    [
        (0, (0, 0), "too-little-data", None),
        (150, (0, 1), "too-little-data", None),
        (2_000, (0, 0.01), "too-little-data", None),
        (2_000, (0.1, 0.11), "undecided", None),
        (2_000, (0.1, 0.2), "decided", "new"),
        (2_000, (0.2, 0.1), "decided", "old"),
        (2_000, (1, 1), "undecided", None),
    ],
)
def test_the_verdict(users, rates, status, winner):
    model = model_with()
    visited(model, users, dict(zip(VARIANTS, rates, strict=True)))
    result = model.experiment("home")
    assert (result.status, result.winner) == (status, winner)
    assert (result.variants[1].conversion_difference is None) == (status == "too-little-data")


def test_one_huge_order_neither_makes_nor_hides_a_winner():
    model = model_with(metric="revenue")
    groups = visited(model, 2_000, {"old": 0.1, "new": 0.2})
    model.interact_one(groups["old"][0], "yacht", "purchase", {"revenue": 1e6})
    result = model.experiment("home")
    assert (result.winner, result.revenue_cap) == ("new", 20)
    assert result.variants[0].revenue > 1e6


def test_events_lost_in_one_variant_withhold_the_winner():
    model = model_with()
    groups = visited(model, 2_000, {"old": 0.1, "new": 0.2})
    model.apply({"type": "forget", "user": user} for user in groups["new"][-300:])
    result = model.experiment("home")
    assert (result.status, result.winner) == ("uneven-split", None)


def test_an_interval_ends_where_the_mixtures_likelihood_ratio_reaches_twenty():
    old, new = np.arange(1_000) < 100, np.arange(1_000) < 130
    found = statistics.differences([old * 1.0, new * 1.0])[1, 0]
    variance, spread = 0.115 * 0.885 * 2 / 1_000, statistics.LIKELY_LIFT * 0.115
    distance, effects = found.high - 0.03, np.linspace(-8 * spread, 8 * spread, 20_001)
    ratios = np.exp((distance**2 - (distance - effects) ** 2) / (2 * variance))
    weights = np.exp(-((effects / spread) ** 2) / 2)
    assert np.average(ratios, weights=weights) == pytest.approx(20, rel=0.01)


@pytest.mark.parametrize("name", ["Half of the users convert", "The same, by revenue"])
def test_constant_looking_seldom_finds_a_winner_where_there_is_none(name):
    shop = NO_EFFECT[name]._replace(users=3_000)
    assert sum(first_winner(shop, seed, looks=40) is not None for seed in range(100)) <= 5


def test_a_real_effect_is_found_about_as_soon_as_the_method_allows():
    shop = Shop(12_000, conversion=0.2, lift=0.25)
    found = [first_winner(shop, seed, looks=60) or ("none", math.inf) for seed in range(30)]
    assert sum(winner == "1" for winner, _ in found) >= 29
    assert np.median([users for _, users in found]) < 1.2 * users_needed(shop)
