"""Whatever led to the current events, lists are those of the formulas and of a fresh build."""

import dataclasses
import json
import pickle
import random
from collections import Counter

import pytest
from hypothesis import given

from tests.oracles.lists.default_list import list_by_method
from tests.oracles.lists.popular import SPANS, trending
from tests.oracles.lists.similar import similar_items
from tests.oracles.lists.site import DAY, KINDS, Site
from tests.oracles.world import World
from tests.support import streams
from tests.support.campaigns import END, accounts, as_views, campaign, ordinary_ratings
from tests.support.lists import (
    EVERY,
    FIXED,
    UNGUARDED,
    assert_default_list,
    assert_listed,
    assert_same,
    built_from,
)
from trustream import Recommender, generate_shop
from trustream.methods.lists.fetch.popular_items import PopularItems
from trustream.methods.lists.scoring.weights import BUILT_IN
from trustream.methods.names import METHODS, SOCIAL_METHODS

ACTIONS = [
    *streams.ACTIONS,
    "purchase",
    "like",
    "impression",
    "return",
    "remove_from_cart",
    "unlike",
]


def for_lists(stream):
    """When an item with no time was added depends on its batch, so these all get one."""
    batches = [
        [{"timestamp": 0} | event if event.get("type") == "item" else event for event in batch]
        for batch in stream.batches
    ]
    return dataclasses.replace(stream, settings=stream.settings | FIXED, batches=batches)


def events_of(world):
    return [
        event | {"timestamp": world.added_at(event["item"])}
        if event.get("type") == "item"
        else event
        for event in world.events()
    ]


STREAMS = streams.streams(interactions=True, actions=ACTIONS).map(for_lists)


@streams.examples(60)
@given(STREAMS)
def test_lists_equal_the_oracle_all_along_a_stream(stream):
    rng = random.Random(0)
    for model, world in stream.checkpoints():
        if rng.random() < 0.3:
            model = pickle.loads(pickle.dumps(model))
        site = Site(world, **stream.settings)
        for user, item in rng.sample(stream.pairs(), 4):
            at, repeats = rng.choice([None, 0, 100_000, 3_000_000]), rng.choice([None, True, False])
            # A session follows the stored events, so it needs a time after theirs.
            session = [
                (rng.choice([*stream.items, "none"]), rng.choice(ACTIONS))
                for _ in range(rng.randrange(4) if at is None else 0)
            ]
            query = {"at": at, "repeats": repeats, "exclude": rng.choice([[], [item]])}
            assert_default_list(model, site, user, session=session, **query)
            cart = [item, rng.choice(stream.items)][: rng.choice([1, 2])]
            assert_listed(model.similar_items(cart, EVERY), similar_items(site, cart))
            for window in SPANS:
                assert_listed(model.trending(window, EVERY, at=at), trending(site, window, at))
            method = rng.choice(["content", *SOCIAL_METHODS])
            expected = list_by_method(site, user, method, at)
            assert_listed(model.recommend(user, EVERY, method=method, at=at), expected)


@streams.examples(40)
@given(STREAMS)
def test_lists_equal_those_of_a_fresh_build_in_another_order(stream):
    rng = random.Random(0)
    for model, world in stream.checkpoints():
        fresh = built_from(events_of(world), rng, **stream.settings)
        for user, item in rng.sample(stream.pairs(), 4):
            for method in (None, rng.choice(METHODS)):
                query = {"n": rng.choice([1, 2, 10]), "method": method}
                inline = rng.choice([None, {item: stream.settings["scale"][1]}])
                assert_same(
                    model.recommend(user, ratings=inline, **query),
                    fresh.recommend(user, ratings=inline, **query),
                )
                assert_same(model.similar_items(item, **query), fresh.similar_items(item, **query))


def crowded_stream(rng, moments, rated_share):
    """More users, neighbours, events, words and items than any step of a search reads."""
    items, events = [f"i{number}" for number in range(300)], {}
    odds = [1 / (number + 2) for number in range(len(items))]
    for user in range(700):
        size = 1_100 if user == 0 else 260 if user < 12 else rng.randrange(3, 30)
        for item in ["i0", *rng.choices(items, odds, k=size)]:
            is_rated = user % 2 and rng.random() < rated_share
            what = (
                {"rating": rng.choice([1, 4, 5])} if is_rated else {"action": rng.choice(ACTIONS)}
            )
            time = 100 * rng.randrange(moments)
            events[user, item, time] = {"user": f"u{user}", "item": item, "timestamp": time, **what}
    words = [f"word{number}" for number in range(60)]
    return list(events.values()) + [
        {
            "type": "item",
            "item": f"i{number}",
            "title": " ".join(rng.choices(words, k=rng.randint(1, 4))),
            "timestamp": 100 * (moments - 1) * (number >= len(items)),
        }
        for number in range(len(items) + 30)
    ]


@pytest.mark.parametrize(("moments", "rated_share"), [(1, 0), (5, 0.5), (100_000, 0)])
def test_where_the_bounds_bite_lists_do_not_depend_on_arrival(moments, rated_share, tmp_path):
    rng, keep_days = random.Random(moments), 100
    events = crowded_stream(rng, moments, rated_share)
    model = built_from(events, rng, keep_days=keep_days, **FIXED)
    forgets = [{"type": "forget", "user": f"u{user}"} for user in range(20, 700, 30)]
    model.apply(forgets)
    model.save(tmp_path)
    horizon = max(event["timestamp"] for event in events if "action" in event) - keep_days * DAY
    kept = [event for event in events if "action" not in event or event["timestamp"] >= horizon]
    world = World.after(kept + forgets)
    site = Site(world)
    others = Recommender.load(tmp_path), built_from(events_of(world), rng, **FIXED)
    for user, at in ("u1", None), ("u2", None), ("u500", None), ("u502", 50 * moments):
        assert_default_list(model, site, user, 20, at=at)
        for other in others:
            assert_same(other.recommend(user, 20, at=at), model.recommend(user, 20, at=at))
    # So narrow a filter that the candidates must be looked for again.
    assert_default_list(model, site, "u4", exclude=[f"i{number}" for number in range(150)])
    for cart in ["i0"], ["i1", "i40"], [f"i{number}" for number in range(20)]:
        assert_listed(model.similar_items(cart, 20), similar_items(site, cart), 20)
        assert_same(others[1].similar_items(cart, 20), model.similar_items(cart, 20))
    assert_listed(model.trending("month", 20), trending(site, "month"), 20)
    model.ranking = json.loads(BUILT_IN.read_text()) | {"sample_share": 0.35}
    for user in "u1", "u500":
        assert_default_list(model, site, user, 20)
    assert_default_list(model, site, "u1", repeats=False)
    assert_default_list(model, site, "u1", exclude=["i0"])


def attacked_site(kinds):
    """Two crowds of new accounts, each of which takes a hit and pushes an item beside it."""
    events = ordinary_ratings(users=250, items=110)
    events += campaign(accounts(90), {"i0": 5, "i100": 5}, start=END - 3 * DAY)
    events += campaign(accounts(60, "other"), {"i3": 4, "i80": 5}, start=END - 3_600)
    return (events if "ratings" in kinds else []) + as_views(events) * ("interactions" in kinds)


@pytest.mark.parametrize("kinds", [KINDS[:1], KINDS[1:], KINDS], ids="+".join)
def test_lists_equal_the_oracle_where_bursts_are_withheld(kinds):
    events = attacked_site(kinds)
    model, site = built_from(events, random.Random(0), **FIXED), Site(World.after(events))
    assert {one.kind for one in model.suspects() if one.item == "i100"} == set(kinds)
    found = []
    for user, session in ("u3", []), ("u7", ["i0"]), (None, ["i3"]), (None, []), ("fake1", []):
        steps = [(item, "view") for item in session]
        found.append(assert_default_list(model, site, user, session=steps).reader.suspect_items)
        assert_default_list(model, site, user, session=steps, method=UNGUARDED)
    assert_default_list(model, site, "u9", at=END - 2 * DAY)
    assert "i100" in set().union(*found)  # Nobody asked from it, so a list was fetched again.
    for cart in ["i0"], ["i100"], ["i3", "i5"]:
        guarded, unguarded = similar_items(site, cart), similar_items(site, cart, False)
        # The few regulars who viewed i100 also viewed the hit, which confirms that way of the link.
        is_confirmed = cart == ["i100"] and "ratings" not in kinds
        assert (guarded == unguarded) == is_confirmed
        assert_listed(model.similar_items(cart, EVERY), guarded)
        assert_listed(model.similar_items(cart, EVERY, method=UNGUARDED), unguarded)
    for window in SPANS:
        assert_listed(model.trending(window, EVERY), trending(site, window))


def test_windows_follow_a_long_stream_with_late_events_edits_and_compaction():
    rng, model = random.Random(3), Recommender(auto_tune=False)
    first_data = model.state.data
    for step in range(120):
        events = []
        for _ in range(150):
            pair = str(rng.randrange(150)), str(rng.randrange(30))
            late = rng.choice([0, 3_600, 2_000_000 if step % 40 > 25 else 0])
            time = 40_000 * step - rng.randrange(late + 1)
            change = {"rating": rng.randint(1, 5)} if rng.random() < 0.85 else {"type": "delete"}
            events.append({"user": pair[0], "item": pair[1], "timestamp": time} | change)
        model.apply(events)
        if step % 9 == 0:
            model.forget_user(rng.randrange(150))
        times = {(r.user, r.item): r.timestamp for r in model.current_ratings()}
        for window, span in rng.sample(sorted(SPANS.items())[1:], 2):
            at = model.counts().newest - rng.choice([0, 0, 20_000, 1_000_000])
            counts = Counter(item for (_, item), time in times.items() if at - span < time <= at)
            assert {r.item: r.score for r in model.trending(window, EVERY, at=at)} == counts
    assert model.state.data is not first_data


@pytest.mark.parametrize("writes", [0, 5, 400])
def test_a_further_workspace_starts_from_the_first_ones_popular_items(writes):
    model, alone = Recommender(auto_tune=False), Recommender(auto_tune=False)
    shop = generate_shop(6_000, users=300, items=900)
    for one in model, alone:
        one.ingest(shop)
    leader = model.recommend("nobody")[0].item
    for one in model, alone:
        one.delete_item(leader)
        one.forget_user("7")
        for user in range(writes):
            one.interact_one(f"late {user}", str(user % 3 + 800))

    def beside(busy):
        assert PopularItems in busy.shared
        return [model.recommend(user, 60) for user in ("nobody", "8")]

    assert model.state.read(beside) == [alone.recommend(user, 60) for user in ("nobody", "8")]
