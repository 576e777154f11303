"""What must leave a list as it is: filters, earlier queries, and events of no weight."""

import random

from tests.support.lists import EVERY, FIXED, assert_same, last_features
from trustream import Recommender

DAY = 86_400


def model_of(*events):
    model = Recommender(**FIXED)
    for some in events:
        model.apply(some)
    return model


def did(user, action, item, time):
    return {"user": user, "item": item, "action": action, "timestamp": time}


def traffic(users=400, items=80, days=20):
    """Each item has its own days, so that the hour, the day and the week have other leaders."""
    rng, events = random.Random(1), []
    for user in range(users):
        time = rng.uniform(0, days * DAY)
        for step in range(6):
            item = int(time / days / DAY * items + rng.gauss(0, 8)) % items
            action = rng.choice(["view", "view", "cart", "purchase"])
            events.append(did(f"u{user}", action, f"i{item}", time + 60 * step))
    return events


def items_of(listed):
    return [entry.item for entry in listed]


def test_a_filter_moves_no_score_among_popular_items():
    model = model_of(traffic())
    scores = {entry.item: entry.score for entry in model.recommend("stranger", 16)}
    for first in range(0, 80, 8):
        excluded = [f"i{item}" for item in range(first, first + 16)]
        found = {it.item: it.score for it in model.recommend("stranger", EVERY, exclude=excluded)}
        kept = scores.keys() - set(excluded)
        assert {item: found[item] for item in kept} == {item: scores[item] for item in kept}


def test_an_impression_in_a_session_or_a_deleted_one_leaves_no_trace():
    events = traffic(users=900, items=12)
    expected = model_of(events).recommend("stranger")
    asked = model_of(events)
    asked.recommend(session=[{"item": "i1", "action": "impression"}])
    assert_same(asked.recommend("stranger"), expected)
    gone = [did("gone", "impression", "i1", 0), {"type": "forget", "user": "gone"}]
    assert_same(model_of(events, gone).recommend("stranger"), expected)


def test_impressions_do_not_push_an_items_buyers_out_of_the_sample():
    bought = [
        did(f"buyer{user}", "purchase", item, user * DAY + 60 * step)
        for user in range(20)
        for step, item in enumerate(["kettle", "teapot"])
    ]
    shown = [did(f"shown{k}", "impression", "kettle", 21 * DAY + 90 * k) for k in range(20_000)]
    model = model_of(traffic(), bought, shown)
    for listed in model.similar_items("kettle"), model.recommend(session=["kettle"], repeats=False):
        assert (listed[0].item, listed[0].fallback) == ("teapot", None)


def test_impressions_do_not_push_the_users_own_items_out_of_the_reasons():
    now = 21 * DAY
    shown = [did("ann", "impression", f"advert{k}", now + k) for k in range(1, 41)]
    listed = model_of(traffic(), [did("ann", "view", "i40", now)], shown).recommend("ann", EVERY)
    assert sum("item i40" in entry.reason for entry in listed) >= 5


def test_being_shown_an_old_item_does_not_make_it_the_latest():
    own = [did("ann", "view", "i10", DAY), did("ann", "view", "i50", 2 * DAY)]

    def next_steps(*more):
        model = model_of(traffic(), own, list(more))
        model.recommend("ann")
        features = model.state.read(last_features)
        return {item: values["next"] for item, values in features.items() if values["next"]}

    assert next_steps(did("ann", "impression", "i10", 3 * DAY)) == next_steps() != {}


def test_unknown_items_in_a_session_change_nothing():
    model = model_of(traffic(), [did("ann", "purchase", "i40", 21 * DAY + k) for k in range(5)])
    expected = model.recommend("ann", EVERY)
    assert "i40" in items_of(expected)
    assert_same(model.recommend("ann", EVERY, session=["unheard of"]), expected)


def test_what_is_in_the_cart_again_is_not_offered():
    earlier = [did("ann", "view", "i40", DAY + k) for k in range(4)]
    model = model_of(traffic(), earlier, [did("ann", "remove_from_cart", "i40", 2 * DAY)])
    cart, removal = ({"item": "i40", "action": it} for it in ("cart", "remove_from_cart"))
    assert "i40" not in items_of(model.recommend("ann", EVERY, session=[cart]))
    assert "i40" in items_of(model.recommend("ann", EVERY, session=[cart, removal]))


def test_hidden_new_items_take_no_other_ones_chance():
    def described(item, **more):
        return {"type": "item", "item": item, "tags": ["kettle"], "timestamp": 20 * DAY, **more}

    events = [*traffic(), described("i40", timestamp=-99 * DAY), described("new", text="red")]
    drafts = [described(f"draft{k}", hidden=True) for k in range(8)]
    others = [described(f"i{k}", tags=[f"tag{k}"], timestamp=-99 * DAY) for k in range(40)]
    assert "new" in items_of(model_of(events, drafts, others).similar_items("i40"))


def test_similar_items_copes_with_as_many_ties_as_it_can_meet():
    events = [
        did(f"u{user}", "view", f"i{user}-{k}" if k else "hub", user * 30 * DAY + k)
        for user in range(125)
        for k in range(100)
    ]
    listed = model_of(events).similar_items("hub", 20_000)
    assert len(listed) == 120 * 99
    assert len({entry.score for entry in listed}) == 1
