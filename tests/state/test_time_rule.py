"""No acknowledged event is ignored or revived, whatever the senders' clocks say."""

import math
import random
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.contents import held_by
from trustream import Recommender
from trustream.stream.events import parse_events
from trustream.stream.replay import each_event


class Direct:
    """Python calls."""

    def __init__(self):
        self.model = Recommender()

    def send(self, *events):
        self.model.apply(events)

    def rating(self, user="a", item="x"):
        return {past.item: past.rating for past in self.model.history(user) if past.rating}.get(
            item
        )


class Intake(Direct):
    """A service. What it dates goes to partitions by key, and a forget to the last."""

    def __init__(self):
        super().__init__()
        self.partitions, self.now = [[], [], []], None

    def send(self, *events):
        parsed = parse_events(events, self.model.scale)
        dated, self.outcomes = self.model.date(parsed, self.now or time.time())
        for event in each_event(dated):
            partition = sum(map(ord, event.item)) % 3 if hasattr(event, "item") else 2
            self.partitions[partition].append(event)
            self.model.ingest([event], partition)
        return self.outcomes[1]


@pytest.fixture(params=[Direct, Intake])
def target(request):
    return request.param()


@pytest.fixture
def second():
    """This one, once no compiling is left that would make it the past."""
    for warm in (Direct(), Intake()):
        warm.send(rate(1), {"type": "item", "item": "x", "timestamp": math.floor(time.time())})
        warm.send(
            remove("forget"),
            rate(2),
            remove("delete"),
            {"user": "a", "item": "x", "action": "view"},
        )
        warm.rating()
    return math.floor(time.time())


def rate(rating, timestamp=None, **more):
    return {"user": "a", "item": "x", "rating": rating, "timestamp": timestamp} | more


def remove(kind, timestamp=None):
    return {"type": kind, "user": "a", "item": "x", "timestamp": timestamp}


CHANGES = {
    "edit": (lambda at: rate(5, at), 5),
    "delete": (lambda at: remove("delete", at), None),
    "forget": (lambda at: remove("forget", at), None),
}


def test_a_time_hours_ahead_is_refused_and_the_zone_is_named(target):
    with pytest.raises(ValueError, match="time zone"):
        target.send(rate(3, time.time() + 9 * 3_600))


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize(
    "clock", [time.time, lambda: math.floor(time.time())], ids=["exact", "whole"]
)
def test_a_fast_clock_elsewhere_does_not_mute_a_change_dated_now(target, change, clock):
    event, expected = CHANGES[change]
    target.send(rate(3, time.time() + 200, item="y"))
    target.send(rate(1))
    target.send(event(clock()))
    assert target.rating() == expected


@pytest.mark.parametrize(
    "clock", [time.time, lambda: math.floor(time.time())], ids=["exact", "whole"]
)
def test_a_rating_dated_now_is_stored_after_a_forget(target, clock):
    target.send(rate(3, time.time() + 200, user="b"), rate(2, 1_000))
    target.send(remove("forget"))
    target.send(rate(4, clock()))
    assert target.rating() == 4


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("lead", [2, 0, -1_000])
@pytest.mark.parametrize("whole", [False, True])
def test_a_resent_rating_does_not_undo_a_change_with_no_time(target, change, lead, whole):
    (event, expected), moment = CHANGES[change], time.time() + lead
    first = rate(1, math.floor(moment) if whole else moment)
    for sent in (first, event(None), first):
        target.send(sent)
    assert target.rating() == expected


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("first", [None, 0, 0.5])
def test_a_whole_second_follows_the_untimed_changes_of_that_second(target, change, first, second):
    event, expected = CHANGES[change]
    target.send(rate(3, second, user="b"))
    opening = rate(1, None if first is None else second + first)
    for sent in (opening, rate(2), event(second)):
        target.send(sent)
    assert target.rating() == expected
    target.send(rate(4))
    target.send(event(second))
    assert target.rating() == 4


@pytest.mark.parametrize("removal", ["delete", "forget"])
@pytest.mark.parametrize("more", [{}, {"id": "e1"}])
def test_interactions_and_removals_of_one_second_keep_their_order(removal, more, second):
    model = Recommender()
    view = {"user": "a", "item": "x", "action": "view"}
    cart = view | {"action": "cart", "timestamp": second} | more
    model.apply([rate(3, second, user="b"), view, remove(removal), cart, cart])
    assert [past.action for past in model.history("a")] == ["cart"]
    model.apply([view, remove(removal, second), cart])
    assert model.history("a") == []


def test_a_whole_second_follows_them_however_late_the_next_query(second, monkeypatch):
    model = Recommender()
    model.learn_one("b", "x", 3, {"timestamp": second})
    model.learn_one("a", "x", 1)
    model.learn_one("a", "x", 2)
    model.learn_one("a", "x", 5, {"timestamp": second})
    monkeypatch.setattr(time, "time", lambda: second + 60)
    assert model.ratings_of("a", ["x"]) == [5]


def test_a_past_second_is_not_the_present_however_long_the_model_was_idle(monkeypatch):
    model, past = Recommender(), math.floor(time.time()) + 600
    monkeypatch.setattr(time, "time", lambda: past + 600)
    model.learn_one("a", "x", 2, {"timestamp": past + 0.5})
    model.learn_one("a", "x", 5, {"timestamp": past})
    assert model.ratings_of("a", ["x"]) == [2]


def test_many_events_of_this_second_all_count():
    model, count = Recommender(), 5_000
    model.learn_many(range(count), ["x"] * count, [3] * count, [math.floor(time.time())] * count)
    model.predict_then_learn(range(count), ["y"] * count, [3] * count, [int(time.time())] * count)
    assert model.counts().ratings == 2 * count


def test_a_whole_second_follows_the_untimed_details_of_that_second(target, second):
    item = {"type": "item", "item": "x"}
    target.send(rate(3, second, user="b"))
    for title, moment in (("first", None), ("second", None), ("third", second)):
        target.send(item | {"title": title, "timestamp": moment})
    assert target.model.item_details("x").title == "third"


def test_a_forget_dated_now_reaches_a_rating_from_a_fast_clock_but_only_once(target):
    ahead, forget = rate(1, time.time() + 2), remove("forget", time.time())
    for sent in (ahead, forget, ahead):
        target.send(sent)
    assert target.rating() is None
    target.send(rate(4, time.time() + 3))
    target.send(forget)
    assert target.rating() == 4


@pytest.mark.parametrize("together", [False, True])
def test_the_newer_of_two_times_ahead_wins(target, together):
    now = time.time()
    newer, older = rate(5, now + 3), rate(1, now + 2)
    counts = [target.send(newer, older)] if together else [target.send(newer), target.send(older)]
    assert target.rating() == 5
    assert counts[-1] in (None, 1)


def test_an_id_makes_an_event_with_no_time_safe_to_resend(target):
    first = rate(1, id="e1")
    for sent in (first, rate(5), first):
        target.send(sent)
    assert target.rating() == 5
    for sent in (remove("forget"), first):
        target.send(sent)
    assert target.rating() is None


def test_a_fast_clock_elsewhere_does_not_carry_views_with_no_time_ahead(target):
    view = {"user": "a", "item": "x", "action": "view"}
    target.send(view | {"user": "b", "timestamp": time.time() + 200})
    target.send(view, view)
    target.send(view)
    assert len(target.model.history("a")) == 3
    target.send(remove("delete", time.time()))
    assert target.model.history("a") == []
    target.send(view, remove("forget"))
    target.send(rate(4, time.time()))
    assert target.rating() == 4


def test_an_id_holds_when_the_newest_time_leaps_to_the_present(target):
    first = rate(1, id="e1")
    target.send(first)
    target.send(rate(5, time.time()))
    target.send(first)
    assert target.rating() == 5


def test_an_edit_that_keeps_its_reviews_id_takes_effect(target):
    first = rate(1, id="review-7")
    for sent in (first, rate(5, id="review-7"), first):
        target.send(sent)
    assert target.rating() == 5


def test_a_query_may_ask_about_tomorrow():
    model, tomorrow = Recommender(), time.time() + 86_400
    model.learn_many(["a", "b"], ["x", "y"], [2, 5])
    single = model.predict_one("a", "y", {"timestamp": tomorrow})
    assert model.predict_many(["a"], ["y"], [tomorrow]) == pytest.approx([single])
    assert model.rank("a", ["y"], {"timestamp": tomorrow}) == ["y"]


def test_the_events_of_one_request_take_effect_in_their_order(target):
    view = {"user": "a", "item": "y", "action": "view"}
    title = {"type": "item", "item": "x", "title": "old", "timestamp": time.time() + 9}
    target.send(rate(1, time.time() + 9), view, remove("forget"), rate(2), rate(3), view, view)
    target.send(title, title | {"title": "new", "timestamp": None}, title)
    assert (target.rating(), target.model.item_details("x").title) == (3, "new")
    assert target.model.counts().interactions == 2


@settings(max_examples=150)
@given(st.integers(0, 2**32))
def test_skewed_clocks_whole_seconds_and_retries(seed):
    """A retry changes nothing, an event not reported as superseded shows, and replicas agree."""
    rng, service, sent = random.Random(seed), Intake(), []
    service.now = time.time() - 1_000
    for number in range(30):
        service.now += rng.choice([0.001, 0.2, 0.9, 3])
        before = held_by(service.model)
        if sent and rng.random() < 0.3:
            service.send(rng.choice(sent))
            assert held_by(service.model) == before
            continue
        moment = service.now + rng.choice([0, 0, -2, 2, 40])
        event = rng.choice(
            [rate(1 + number / 10)] * 3
            + [remove("delete"), remove("forget"), {"user": "a", "action": f"act{number}"}]
        )
        event = event | {"item": rng.choice("xy"), "id": str(number)}
        event["timestamp"] = rng.choice([None, moment, math.floor(moment)])
        if event["timestamp"] is not None and "type" not in event and rng.random() < 0.5:
            del event["id"]
        superseded = service.send(event)
        sent.append(event)
        held = [past for past in service.model.history("a") if past.item == event["item"]]
        assert not (superseded and event["timestamp"] is None)
        if "rating" in event:
            assert (
                service.rating(item=event["item"]) == pytest.approx(event["rating"])
            ) != superseded
        elif "action" in event:
            assert (event["action"] in [past.action for past in held]) != superseded
        else:
            assert superseded or not held
    replica, unread = Recommender(), [list(events) for events in service.partitions]
    while waiting := [number for number in range(3) if unread[number]]:
        partition = rng.choice(waiting)
        replica.ingest([unread[partition].pop(0)], partition)
    assert held_by(replica) == held_by(service.model)
