"""A merge gives a user what another id did up to its time, whatever the order of arrival."""

import itertools
import pickle
import random
import time

import msgspec
import pytest

from tests.oracles.merges import world_after
from tests.support.streams import feed
from trustream import Recommender
from trustream.methods.durable import DurableRecommender
from trustream.state import state as state_module
from trustream.state.hashing import id_hash
from trustream.state.rejects import Reject
from trustream.stream.events import Interaction
from trustream.stream.mirror import RowDelete, RowEvent
from trustream.stream.table import parse_python_events


def view(user, item, time=None, **fields):
    return {"user": user, "item": item, "action": "view", "timestamp": time, **fields}


def merge(user, source, time=None, **fields):
    return {"type": "merge", "user": user, "from": source, "timestamp": time, **fields}


def forget(user, time=None):
    return {"type": "forget", "user": user, "timestamp": time}


def owned(model):
    return sorted((it.user, it.item) for it in model.current_interactions())


def held(model):
    done = [(it.user, it.item, it.action, it.timestamp) for it in model.current_interactions()]
    return {(it.user, it.item): it.rating for it in model.current_ratings()}, sorted(done)


def random_stream(rng, forgets):
    """Times differ, but for events that two ids share and merges of one moment."""
    ids, events = ["ann", "bob", "c1", "c2"], []
    for moment in range(1, 40):
        user, other = rng.sample(ids, 2)
        pair = {"user": user, "item": rng.choice("xyz"), "timestamp": moment}
        rated, done = pair | {"rating": rng.randint(1, 5)}, pair | {"action": rng.choice("ab")}
        choices = [
            [rated],
            [done],
            [done | {"id": "order", "action": "c"}],
            [rated, done, rated | {"user": other, "rating": 3}, done | {"user": other}],
            [pair | {"type": "delete", "action": rng.choice([None, "rating", "a"])}],
            [merge(user, other, moment)],
            [merge(*rng.sample(ids, 2), moment) for _ in range(3)],
            [forget(user, moment)],
        ]
        events += rng.choices(choices, [8, 8, 2, 2, 3, 4, 1, forgets])[0]
    return events


@pytest.mark.parametrize("seed", range(60))
def test_any_order_batching_and_restart_leave_what_the_oracle_does(seed, tmp_path):
    rng = random.Random(seed)
    events = random_stream(rng, forgets=seed % 2)
    events += rng.sample(events, 8)
    rng.shuffle(events)
    # What a forget has erased, no merge that comes after it can give to someone else.
    last_merge = max((k for k, it in enumerate(events) if it.get("type") == "merge"), default=0)
    early = [it for it in events[:last_merge] if it.get("type") == "forget"]
    events = [it for it in events if it not in early] + early
    stored, taken = DurableRecommender(tmp_path), 0
    while taken < len(events):
        batch = events[taken : (taken := taken + rng.choice([1, 1, 3, 12]))]
        feed(stored.model, batch, rng.randrange(3))
        if not any(it.get("type") == "forget" for it in events[:taken]) or taken >= len(events):
            world = world_after(events[:taken])
            done = [(*key[:2], *it[:2]) for key, it in world.interactions.items()]
            assert held(stored.model) == (world.ratings, sorted(done))
        if rng.random() < 0.1:
            stored.commit()
            stored.close()
            stored = DurableRecommender(tmp_path)
    stored.close()


def test_one_browser_can_merge_into_two_users_in_any_order():
    events = [view("c", "x", 1), merge("ann", "c", 2), view("c", "y", 3), merge("bob", "c", 4)]
    for order in itertools.permutations([*events, view("c", "z", 5)]):
        model = Recommender()
        for event in order:
            model.apply(event)
        assert owned(model) == [("ann", "x"), ("bob", "y"), ("c", "z")]


@pytest.mark.parametrize("cut", range(4))
def test_a_forget_spares_what_a_merge_of_its_batch_gave_to_someone_else(cut):
    events = [view("c", "x", 1), merge("bob", "c", 8), merge("ann", "c", 2), forget("bob", 9)]
    model = Recommender()
    model.apply(events[:cut])
    model.apply(events[cut:])
    assert owned(model) == [("ann", "x")]


@pytest.mark.parametrize("cookie", ["a-cookie", "the-cookie"])
def test_a_late_rating_counts_if_its_batch_deletes_the_one_that_overruled_it(cookie):
    model, rating = Recommender(), {"item": "x", "rating": 4, "timestamp": 5}
    model.apply([rating | {"user": cookie}, merge("bob", cookie, 9)])
    deleted = {"type": "delete", "user": cookie, "item": "x", "timestamp": 6}
    model.apply([rating | {"user": "bob", "rating": 2, "timestamp": 3}, deleted])
    assert held(model)[0] == {("bob", "x"): 2}


def test_answers_are_those_of_a_model_that_knew_the_user_all_along():
    rng = random.Random(1)
    events = [view(f"u{rng.randrange(8)}", f"i{rng.randrange(12)}", 60 * k) for k in range(60)]
    events += [{"user": f"u{k % 8}", "item": f"i{k % 11}", "rating": k % 5 + 1} for k in range(40)]
    merged, plain = Recommender(auto_tune=False), Recommender(auto_tune=False)
    plain.apply(events)
    merged.apply(
        it | {"user": "c"} if it["user"] == "u1" and k % 2 else it for k, it in enumerate(events)
    )
    merged.recommend("u1")
    merged.merge_users("u1", "c")
    assert merged.users() == plain.users()
    for user in ("u1", "u2", "c"):
        assert merged.recommend(user, repeats=True) == plain.recommend(user, repeats=True)
        assert merged.predict_one(user, "i3") == pytest.approx(plain.predict_one(user, "i3"))


@pytest.mark.parametrize("way", ["calls", "batch", "service"])
@pytest.mark.parametrize("is_live", [False, True])
def test_with_no_times_it_takes_what_came_before_it(way, is_live):
    model = Recommender()
    model.apply(view("other", "w", time.time() if is_live else 5))

    def send(*events):
        if way == "service":
            model.ingest(model.date(parse_python_events(events, model.scale), time.time()).events)
        else:
            for some in [events] if way == "batch" else events:
                model.apply(some)

    first = view("c", "x", segment="FR", revenue=2)
    send(first, merge("ann", "c", id=1), view("c", "y"), merge("bob", "c"), view("c", "z"))
    send(merge("ann", "c", id=1), merge("c", "c"))
    assert owned(model) == [("ann", "x"), ("bob", "y"), ("c", "z"), ("other", "w")]
    (moved, link) = msgspec.to_builtins(model.export_user("ann").events)
    assert (moved["segment"], moved["revenue"], link["from"]) == ("FR", 2, "c")
    send(forget("bob"), {"type": "delete", "user": "ann", "item": "x"})
    assert owned(model) == [("c", "z"), ("other", "w")]
    assert model.export_user("bob").events == []


def test_lone_events_and_predict_then_learn_follow_it():
    model = Recommender()
    model.apply([view("other", "w", 1), merge("ann", "c", 9)])
    model.interact_one("c", "x", x={"timestamp": 2})
    assert [it.item for it in model.history("ann")] == ["x"]
    model.predict_then_learn(["c", "c"], ["y", "z"], [4, 2], [3, 10])
    assert held(model)[0] == {("ann", "y"): 4, ("c", "z"): 2}


def test_it_is_erased_with_the_user_and_still_bars_late_events(tmp_path):
    names = "ann-the-user", "her-cookie", "older-cookie"
    user, cookie, older = names
    events = [view(older, "w", 1), merge(cookie, older, 2), view(cookie, "x", 3)]
    events += [{"user": it, "item": "x", "rating": 2, "timestamp": 4} for it in (cookie, user)]
    events += [
        view(cookie, "y", 4),
        {"type": "delete", "user": cookie, "item": "y", "timestamp": 5},
    ]
    with DurableRecommender(tmp_path) as stored:
        for event in [*events, merge(user, cookie, 6), view("bob", "x", 7)]:
            stored.model.apply(event)
            stored.commit()
        stored.model.keep_reject(Reject("topic", 0, 0, "bad", cookie.encode(), 3))
        stored.model.apply(forget(user, 8))
        stored.commit()
        content = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    assert not any(name.encode() in content for name in names)
    assert id_hash(older).to_bytes(8, "little") not in content
    model = Recommender.load(tmp_path)
    model.apply([*events, view(cookie, "new", 9), merge("bob", cookie, 10)])
    assert owned(model) == [("bob", "new"), ("bob", "x")]
    assert held(model)[0] == {}


def test_it_is_all_or_nothing(monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    model = Recommender()
    model.apply([view("c", "x", 1), view("d", "y", 1), merge("bob", "d", 5)])
    monkeypatch.setattr(state_module, "seal", interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.apply([merge("ann", "c", 5), merge("ann", "d", 2)])
    monkeypatch.undo()
    assert owned(model) == [("bob", "y"), ("c", "x")]
    model.apply([view("c", "z", 2), view("d", "z", 2)])
    assert owned(model) == [("bob", "y"), ("bob", "z"), ("c", "x"), ("c", "z")]


def test_it_outlasts_rebuilding_and_expires_with_the_interactions():
    model = Recommender(keep_days=1)
    model.apply([view("c", "x", 1), merge("bob", "c", 9)])
    data = model.state.data
    model.interact_many(["many"] * 3_000, range(3_000), "view", range(3_000))
    model.forget_user("many")
    assert model.state.data is not data
    model = pickle.loads(pickle.dumps(model))
    model.apply(merge("ann", "c", 2))
    assert owned(model) == [("ann", "x")]
    model.interact_many(["more"] * 4_000, ["x"] * 4_000, "view", range(4_000, 8_000))
    model.apply(view("late", "x", 10**6))
    assert model.state.data.merges.count == 0


def test_a_visitor_who_logs_in_keeps_their_variant():
    model, variants = Recommender(), {"a": {"external": True}, "b": {"external": True}}
    model.interact_many(range(40), ["before"] * 40)
    model.apply({"type": "shelf", "name": "home", "variants": variants})
    model.interact_many(range(10), ["x"] * 10)
    seen = [model.shelf("home", user if user < 10 else f"c{user}").variant for user in range(40)]
    for user in range(40):
        model.interact_one(f"c{user}", "x")
        model.merge_users(user, f"c{user}")
        model.interact_one(user, "x", "purchase")
    assert [model.shelf("home", user).variant for user in range(40)] == seen
    found = {it.name: (it.users, it.converted) for it in model.experiment("home").variants}
    assert found == {name: (seen.count(name),) * 2 for name in variants}


@pytest.mark.parametrize("fields", [{"user": "a"}, {"from": "c"}, {"user": None, "from": "c"}])
def test_it_needs_both_ids(fields):
    with pytest.raises(ValueError, match=r"user|from"):
        Recommender().apply({"type": "merge", **fields})


def test_a_tables_row_can_be_changed_and_deleted_after_its_merge():
    def row(number, item, revised):
        return RowEvent(number, revised, Interaction("c", item, "view", 1.0), replaces=True)

    model = Recommender()
    model.ingest([row(1, "x", 2.0), row(2, "y", 2.0)], 0)
    model.apply(merge("ann", "c", 5))
    assert owned(model) == [("ann", "x"), ("ann", "y")]
    model.ingest([row(1, "z", 8.0), RowDelete(2, 8.0)], 0)
    assert owned(model) == [("ann", "z")]


@pytest.mark.parametrize("cut", range(4))
def test_a_late_event_follows_all_the_merges_before_it_however_they_are_batched(cut):
    merges = [merge("ann", "cookie", 40), merge("bob", "cookie", 30)]
    events, model = [forget("ann", 20), *merges, view("cookie", "x", 10)], Recommender()
    model.apply(events[:cut])
    model.apply(events[cut:])
    assert owned(model) == [("bob", "x")]
