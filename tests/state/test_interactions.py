"""Interactions accumulate, count once, and go when they are deleted, forgotten or too old."""

import pickle
import random

import pytest
from hypothesis import given

from tests.oracles.world import lot
from tests.support.contents import held_by, held_in
from tests.support.streams import examples, streams
from trustream import Recommender


def holders(workspace, item):
    lists, log = workspace.interactions.by_item, workspace.interactions.log
    entries = lists.entry[lists.span(workspace.items.find(item))]
    return [(log.time[entry], workspace.users.names[log.user[entry]]) for entry in entries]


@examples(80)
@given(streams(interactions=True))
def test_what_is_held_equals_the_oracle_all_along_a_stream(stream):
    for model, world in stream.checkpoints():
        for one in (model, pickle.loads(pickle.dumps(model))):
            assert held_by(one) == held_in(world)
            counts, held = one.counts(), held_in(world)
            assert counts.interactions == len(world.interactions)
            assert [counts.users, counts.items] == [len({row[k] for row in held}) for k in (0, 1)]
            for item in stream.items:
                newest = {}
                for (user, other, _), (_, time, _) in world.interactions.items():
                    if other == item:
                        newest[user] = max(time, newest.get(user, time))
                expected = sorted(zip(newest.values(), newest, strict=True), key=by_time_and_lot)
                assert one.state.read(holders, item) == expected


def by_time_and_lot(holder):
    return holder[0], lot(holder[1])


def test_a_view_does_not_replace_a_purchase_and_a_resend_counts_once():
    model = Recommender()
    bought = {"user": "u", "item": "x", "action": "Purchase", "timestamp": 100}
    named = {"user": "u", "item": "x", "action": "cart", "id": "order-1"}
    model.apply([bought, bought | {"action": "view", "timestamp": 200}, named, bought, named])
    model.apply(named | {"item": "y"})
    assert [(past.item, past.action) for past in model.history("u")] == [
        ("y", "cart"),
        ("x", "cart"),
        ("x", "view"),
        ("x", "purchase"),
    ]


def test_interactions_without_times_accumulate_in_their_order():
    model = Recommender()
    model.interact_many(["u"] * 3, ["b", "a", "b"])
    model.interact_one("u", "c", "cart", {"count": 2})
    assert [(past.item, past.count) for past in model.history("u")] == [
        ("c", 2),
        ("b", 1),
        ("a", 1),
        ("b", 1),
    ]
    assert [past.item for past in model.history("u", 2, offset=1)] == ["b", "a"]


def test_unlearning_a_rating_keeps_the_purchase():
    model = Recommender()
    model.interact_one("u", "x", "purchase")
    model.learn_one("u", "x", 4)
    model.unlearn_one("u", "x")
    assert [past.action for past in model.history("u")] == ["purchase"]
    model.apply({"type": "delete", "user": "u", "item": "x"})
    assert model.history("u") == []


def test_a_model_with_no_ratings_says_so_and_takes_any_scale():
    model = Recommender()
    model.interact_one("u", "x")
    with pytest.raises(ValueError, match="no ratings"):
        model.predict_one("u", "x")
    model.scale = (0, 10)
    model.learn_one("u", "x", 9)
    with pytest.raises(ValueError, match="has the scale 0 to 10"):
        model.scale = (1, 5)


def test_keep_days_bounds_memory_under_endless_visitors():
    model = Recommender(keep_days=1)
    for day in range(40):
        visitors = [f"{day}-{number}" for number in range(1_000)]
        model.interact_many(visitors, range(1_000), timestamps=[day * 86_400] * 1_000)
    assert (model.counts().interactions, model.counts().users) == (2_000, 2_000)
    assert len(model.state.data.users) < 6_000
    model.keep_days = 0.5
    assert model.counts().interactions == 1_000


@pytest.mark.parametrize("events_between_queries", [1, 7, 5_000])
def test_single_calls_leave_what_one_batch_does(events_between_queries):
    """Enough of them that the logs, the lists and the ids all outgrow their arrays."""
    rng, events, model = random.Random(0), [], Recommender()
    for number in range(3_000):
        user, item = f"u{rng.randrange(200)}", f"i{rng.randrange(100)}"
        x = rng.choice([{}, {"timestamp": rng.randrange(50)}])
        if rng.random() < 0.5:
            x["rating"] = rng.randint(1, 5)
            model.learn_one(user, item, x["rating"], x)
        else:
            x |= {
                "action": rng.choice(["view", "cart", f"new{number % 9}"]),
                "count": number % 3 + 1,
            }
            model.interact_one(user, item, x["action"], x)
        events.append({"user": user, "item": item} | x)
        if number % events_between_queries == 0:
            model.counts()
    at_once = Recommender()
    at_once.apply(events)
    assert held_by(model) == held_by(at_once)
