"""Edits that look like resends, ties and floods: none is dropped, and a post accounts for all."""

import itertools
import pickle
import time

import msgspec
import pytest

from tests.state.test_time_rule import Direct, Intake
from trustream import Recommender, read_source
from trustream.state.writing.changes import MOST_ACTION_NAMES
from trustream.stream.events import Interaction, parse_events
from trustream.stream.records.decode import RecordDecoder, Records

PAIR, DAY = {"user": "a", "item": "x"}, 86_400
DELETE, ITEM = PAIR | {"type": "delete"}, {"type": "item", "item": "x"}


@pytest.fixture(params=[Direct, Intake])
def target(request):
    return request.param()


@pytest.fixture(params=["together", "singly"])
def send(request, target):
    if request.param == "together":
        return target.send
    return lambda *events: list(map(target.send, events))


def did(action, timestamp=None, **more):
    return PAIR | {"action": action, "timestamp": timestamp} | more


def actions(model):
    return sorted((past.action, past.count) for past in model.history("a"))


def test_one_id_with_rising_times_is_a_series_of_edits(target, send):
    times = enumerate([5, 1, 5], int(time.time()) - 60)
    edits = [PAIR | {"rating": rating, "timestamp": at, "id": "r"} for at, rating in times]
    send(*edits)
    assert target.rating() == 5
    send(edits[1], edits[1] | {"timestamp": None})
    assert target.rating() == 5


def test_one_id_can_be_wished_for_deleted_and_wished_for_again(target, send):
    at = int(time.time()) - 60
    wish, delete = did("wishlist", at - 2, id="w"), DELETE | {"timestamp": at - 1, "id": "w"}
    send(wish, delete, wish | {"timestamp": at}, wish, delete, wish | {"timestamp": None})
    assert [(one.action, one.timestamp) for one in target.model.history("a")] == [("wishlist", at)]


@pytest.mark.parametrize("records", [1, 30])
@pytest.mark.parametrize("is_posted", [False, True])
def test_a_resend_with_no_time_is_a_repeat_although_a_topic_dates_it(records, is_posted):
    """Posted, it reached two replicas before either had read the other's record."""
    model, now = Recommender(), time.time()

    def through_a_topic(events, moment):
        if is_posted:
            events = Recommender().date(parse_events(events, model.scale), moment).events
        values = [msgspec.json.encode(event) for event in events]
        times = [int(moment * 1000) + 1] * len(values)
        decoded = RecordDecoder(model.scale).decode(Records(times, times, values[:], values))
        model.ingest(decoded.events, 0)

    carts = [{"user": "a", "item": "x", "action": "cart", "id": n} for n in range(records)]
    through_a_topic(carts, now - 30)
    assert len(model.history("a")) == records
    through_a_topic([DELETE], now - 20)
    through_a_topic(carts, now - 10)
    assert model.history("a") == []


@pytest.mark.parametrize("action", [None, "cart"])
def test_a_cart_after_a_delete_of_the_same_time_stays(target, send, action):
    events = DELETE | {"timestamp": 100, "action": action}, did("cart", 100)
    send(*events)
    assert actions(target.model) == [("cart", 1)]
    send(*events, events[0])
    assert actions(target.model) == [("cart", 1)]


def test_a_delete_of_the_same_time_takes_what_came_before_it_for_good(target, send):
    events = did("view", 100), DELETE | {"timestamp": 100}, did("cart", 100)
    send(*events)
    target.model = pickle.loads(pickle.dumps(target.model))
    send(*events, events[0])
    assert actions(target.model) == [("cart", 1)]


def test_two_purchases_of_one_time_both_count_as_in_a_file(target, send, tmp_path):
    purchases = [did("purchase", 100, count=count) for count in (2, 3)]
    send(*purchases, *purchases)
    rows = "user,item,action,count,timestamp\na,x,purchase,2,100\na,x,purchase,3,100\n"
    (tmp_path / "orders.csv").write_text(rows)
    from_file = Recommender()
    from_file.ingest(read_source(tmp_path / "orders.csv"))
    assert [sum(count for _, count in actions(one)) for one in (target.model, from_file)] == [5, 5]


@pytest.mark.parametrize("size", [1, 30])
def test_a_post_accounts_for_every_event(size):
    service = Intake()
    service.model.keep_days = 1
    service.send(PAIR | {"rating": 4, "timestamp": 5 * DAY}, did("view", 5 * DAY))
    for event, outcome in [
        (PAIR | {"rating": 4, "timestamp": 5 * DAY}, [0, 0, size, 0]),
        (PAIR | {"rating": 1, "timestamp": 4 * DAY}, [0, size, 0, 0]),
        (PAIR | {"rating": 2, "timestamp": 5 * DAY}, [1, 0, size - 1, 0]),
        (did("view", 5 * DAY), [0, 0, size, 0]),
        (did("cart", 5 * DAY), [1, 0, size - 1, 0]),
        (did("cart", DAY), [0, 0, size - 1, 1]),
        (did("like", id="once"), [1, 0, size - 1, 0]),
        (did("like", id="once"), [0, 0, size, 0]),
        (DELETE | {"action": "cart", "timestamp": 6 * DAY}, [1, 0, size - 1, 0]),
        (DELETE | {"action": "cart", "timestamp": 6 * DAY}, [0, 0, size, 0]),
        (ITEM | {"title": "new", "timestamp": 9}, [1, 0, size - 1, 0]),
        (ITEM | {"title": "old", "timestamp": 8}, [0, size, 0, 0]),
    ]:
        service.send(*[event] * size)
        assert service.outcomes == outcome, event


def test_what_has_expired_stays_so_after_a_forget_of_the_newest_and_is_counted():
    service, now = Intake(), time.time()
    service.model.keep_days = 365
    old = [did("view", now - 400 * DAY + k, user=f"u{k}") for k in range(1_000)]
    service.send(*old, did("view", now))
    assert service.outcomes == [1, 0, 0, 1_000]
    service.send({"type": "forget", "user": "a"})
    service.send(*old)
    assert (service.outcomes, service.model.counts().interactions) == ([0, 0, 0, 1_000], 0)


@pytest.mark.parametrize("first", [{"hidden": True}, {"title": "Tea"}])
def test_a_change_of_stock_does_not_bring_a_deleted_item_back(first):
    changes = first, {"deleted": True}, {"stock": 0}
    events = [ITEM | change | {"timestamp": time} for time, change in enumerate(changes)]
    for order in itertools.permutations(events):
        model = Recommender()
        model.apply([did("view", 5), *order])
        assert model.trending() == []
        model.apply(ITEM | {"title": "Tea"})
        assert [one.item for one in model.trending()] == ["x"]


def test_an_item_that_only_ever_had_attributes_comes_back_with_them():
    model = Recommender()
    model.apply([did("view"), ITEM | {"stock": 1}, ITEM | {"deleted": True}, ITEM | {"stock": 2}])
    assert [one.item for one in model.trending()] == ["x"]


def test_a_value_that_cannot_be_kept_ends_the_one_before_it(target):
    target.send(ITEM | {"price": 4}, ITEM | {"price": {"amount": 500}})
    assert target.model.item_details("x").attributes == {}


def test_a_flood_of_actions_is_refused_and_leaves_room_for_a_purchase(target):
    flood = [did(f"clicked-{k}", user="bot") for k in range(MOST_ACTION_NAMES - 1)]
    target.send(*flood)
    with pytest.raises(ValueError, match="2,000 names"):
        target.send(did("view"), did("one-more"))
    with pytest.raises(ValueError, match="2,000 names"):
        target.model.interact_one("a", "x", "one-more")
    target.send(did("purchase"))
    assert actions(target.model) == [("purchase", 1)]

    target.send({"type": "forget", "user": "bot"})
    assert b"clicked-" not in pickle.dumps(target.model)
    target.send(*(did(f"later-{k}", user="b") for k in range(1_000)), did("one-more"))
    assert actions(target.model) == [("one-more", 1), ("purchase", 1)]


def test_from_a_topic_actions_past_the_limit_keep_their_meaning():
    model = Recommender()
    model.ingest([Interaction("bot", "x", f"clicked-{k}", k) for k in range(3_000)], 0)
    model.ingest([Interaction("a", "x", name, 1) for name in ("order completed", "unheard of")], 0)
    assert actions(model) == [("other", 1), ("purchase", 1)]
    assert model.counts().interactions == 3_002


def test_an_action_that_takes_a_freed_code_has_its_own_strength():
    model, fresh = Recommender(), Recommender()
    others = [did("view", 1, user=user, item=item) for user in "bc" for item in "xy"]
    model.apply([*others, did("dislike", 1)])
    disliking = model.recommend("a")
    model.apply(DELETE | {"timestamp": 2})
    model.apply(did("purchase", 3))
    fresh.apply([*others, did("purchase", 3)])
    assert model.recommend("a") == fresh.recommend("a") != disliking


def test_an_item_whose_last_view_was_deleted_is_as_unknown_as_in_a_fresh_model():
    kept = [{"type": "item", "item": "p", "price": 1}, did("view", 2, user="v", item="p")]
    model, fresh, where = Recommender(), Recommender(), {"price": {"$lt": 5}}
    model.apply([*kept, did("view", 1)])
    model.similar_items("x", where=where)
    model.apply(DELETE)
    fresh.apply(kept)
    assert model.similar_items("x", where=where) == fresh.similar_items("x", where=where)
