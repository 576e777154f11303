"""Under `keep_days`, space comes back beside the queries, and a commit writes what has changed."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.oracles.world import World
from tests.support.contents import held_by, held_in
from trustream import Recommender
from trustream.methods.durable import DurableRecommender
from trustream.methods.inspection import history
from trustream.state.storage.database import Database
from trustream.state.writing import sealing

DAY = 86_400
ITEMS = [f"i{number}" for number in range(40)]


def days(seed, count):
    """Regulars and passers-by, with late events, deletes, forgets and bursts of new accounts."""
    rng = random.Random(seed)
    for day in range(count):
        events = []
        for _ in range(500):
            user = rng.choice([f"u{rng.randrange(40)}", f"passer-{day}-{rng.randrange(60)}"])
            removal = {"type": "delete", "action": rng.choice([None, "cart"])}
            kinds = [{"action": "view"}, {"action": "cart"}, {"rating": rng.randint(1, 5)}, removal]
            event = rng.choices([*kinds, {"type": "forget"}], [400, 60, 10, 25, 1])[0]
            moment = (day + rng.uniform(-0.3, 1)) * DAY // 600 * 600
            events.append(event | {"user": user, "item": rng.choice(ITEMS), "timestamp": moment})
        pushed = rng.choice(ITEMS)
        for number in range(60 if day % 4 == 3 else 0):
            fake = {"user": f"fake-{day}-{number}", "item": pushed, "timestamp": day * DAY + number}
            events += [fake | {"action": "view"}, fake | {"rating": 5}]
        yield [{name: it for name, it in event.items() if it is not None} for event in events]


def answers(model):
    lists = [model.recommend("u1"), model.similar_items("i1"), model.trending("day")]
    scored = [[(one.item, round(one.score, 5)) for one in found] for found in lists]
    return scored, model.suspects(), model.counts().users, model.counts().items


@pytest.mark.parametrize("brief_changes", [0, 10**6], ids=["on copies", "in place"])
def test_a_long_stream_equals_its_current_events_all_along(tmp_path, monkeypatch, brief_changes):
    monkeypatch.setattr(sealing, "_BRIEF_CHANGES", brief_changes)
    world, cuts, had_suspects = World(), 0, False
    with (
        DurableRecommender(tmp_path, keep_days=8, auto_tune=False) as stored,
        ThreadPoolExecutor(1) as other,
    ):
        model = stored.model
        for day, events in enumerate(days(brief_changes, 30)):
            log = model.state.data.interactions.log
            model.apply(events)
            cuts += model.state.data.interactions.log.first_block > log.first_block
            for event in events:
                world.take(event)
            newest = max(time for _, time, _ in world.interactions.values())
            world.interactions = {
                key: it for key, it in world.interactions.items() if it[1] >= newest - 8 * DAY
            }
            found = other.submit(answers, model).result()
            if day % 4 == 1:
                stored.commit()
                fresh = Recommender(auto_tune=False)
                fresh.apply(world.events())
                for one in (model, Recommender.load(tmp_path)):
                    assert held_by(one) == held_in(world)
                    assert answers(one) == answers(fresh) == found
                had_suspects |= bool(found[1])
    assert cuts >= 2
    assert had_suspects


def test_a_query_keeps_its_view_while_the_log_is_cut_and_codes_are_given_out_again():
    model, stream = Recommender(keep_days=8), list(days(1, 30))
    for events in stream[:4]:
        model.apply(events)

    def everyone(workspace):
        return [history(workspace, user, None, 0) for user in users]

    def long_query(workspace):
        for events in stream[4:]:
            model.apply(events)
        return everyone(workspace)

    users = model.users()
    before = model.state.read(everyone)
    assert model.state.read(long_query) == before
    assert model.state.data.users.size < len({one["user"] for day in stream for one in day}) * 0.8


def test_a_long_query_puts_a_cut_off_so_that_two_logs_are_not_held():
    def write(model, start):
        numbers = list(range(start, start + 1_000))
        model.interact_many(numbers, ["x"] * 1_000, timestamps=[n * 10 for n in numbers])
        return model.state.data.interactions.log.first_block

    def until_a_cut(model):
        return next(start for start in range(0, 30_000, 1_000) if write(model, start))

    def beside_a_query(workspace):
        return [write(busy, start) for start in range(0, usual + 1, 1_000)]

    usual, busy = until_a_cut(Recommender(keep_days=1)), Recommender(keep_days=1)
    assert not any(busy.state.read(beside_a_query))
    assert write(busy, usual + 1_000)


def test_queries_go_on_while_a_long_write_changes_the_lists(monkeypatch):
    model, is_listing, may_go_on = Recommender(), threading.Event(), threading.Event()
    model.interact_many(["a"], ["x"])
    usual = sealing._update_all

    def held_up(*arguments):
        is_listing.set()
        may_go_on.wait()
        return usual(*arguments)

    monkeypatch.setattr(sealing, "_update_all", held_up)
    with ThreadPoolExecutor(2) as threads:
        writing = threads.submit(model.interact_many, ["a"] * 40_000, range(40_000))
        try:
            assert is_listing.wait(300)
            assert len(threads.submit(model.history, "a").result(300)) == 1
        finally:
            may_go_on.set()
        writing.result()
    assert len(model.history("a")) == 40_001


def test_the_commit_after_a_cut_writes_only_the_day_and_deletes_the_expired(tmp_path, monkeypatch):
    usual, written, sizes = Database.write, [], []

    def counted(database, blocks):
        blocks = list(blocks)
        written.append(sum(len(content or b"") for _, _, content in blocks))
        usual(database, blocks)

    monkeypatch.setattr(Database, "write", counted)
    with DurableRecommender(tmp_path, keep_days=20) as stored:
        for day in range(70):
            visitors = [f"{day}-{number // 8}" for number in range(4_000)]
            stored.model.interact_many(visitors, range(4_000), timestamps=[day * DAY] * 4_000)
            stored.commit()
            with closing(Database(tmp_path)) as database:
                sizes.append(sum(len(content) for _, _, content in database.blocks()))
    assert max(written[21:]) < 2.5 * written[10]
    assert sizes[-1] < 1.2 * max(sizes[:35])
    assert Recommender.load(tmp_path).counts().interactions == 21 * 4_000


def test_deletes_and_deleted_items_expire_and_the_item_stays_out_of_lists(tmp_path):
    with DurableRecommender(tmp_path, keep_days=2) as stored:
        model = stored.model
        for day in range(30):
            at, item = {"timestamp": day * DAY}, {"type": "item", "item": f"sold-{day}"}
            model.interact_many(range(1_000), ["x"] * 1_000, timestamps=[day * DAY] * 1_000)
            model.apply(
                {"type": "delete", "user": k, "item": day, "action": "cart"} | at
                for k in range(1_000)
            )
            model.apply(
                [item | at | {"title": "Sold", "adult": True}, item | at | {"deleted": True}]
            )
            stored.commit()
        assert model.state.data.expiring.length < 12_000
        assert len(model.state.data.catalogue.details) < 10
    for one in (model, Recommender.load(tmp_path)):
        one.interact_one("a", "sold-1", x=at)
        one.apply({"type": "item", "item": "sold-1", "stock": 0})
        assert [entry.item for entry in one.trending(where={"adult": {"$ne": True}})] == ["x"]
