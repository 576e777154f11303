"""Queries run beside each other and beside a writer, each on the data as of one whole write."""

import random
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.oracles.paper import Oracle
from tests.oracles.world import World
from tests.support.streams import random_event, random_interaction
from trustream import Recommender, generate
from trustream.methods.deadline import QueryStoppedError, limited
from trustream.methods.explanation import rating_of
from trustream.methods.inspection import history, item_details
from trustream.state.reading import pool

USERS, ITEMS = [f"u{n}" for n in range(25)], [f"i{n}" for n in range(20)]
PAIRS = [(user, item) for user in USERS[::5] for item in ITEMS[::4]]
METHODS = ["itbcf-plus", "itbcf-cb", "item-cf", "content", "local-trust", "global-trust"]


def batches(seed, count, size):
    rng = random.Random(seed)
    for step in range(count):
        known = 5 + step // 2
        batch = [
            random_event(rng, USERS[:known], ITEMS[:known], [1, 2, 3, 4, 5], 1) for _ in range(size)
        ]
        batch += [
            random_interaction(rng, USERS[:known], ITEMS[:known], 1) for _ in range(size // 4)
        ]
        yield [event | {"timestamp": step + rng.randrange(9)} for event in batch]


def answers(workspace):
    """Many steps on one view, between which the writer has its turns."""
    found = [rating_of(workspace, method, *pair, 0.0) for method in METHODS for pair in PAIRS]
    return found, [history(workspace, user, None, 0) for user in USERS[:6]]


def test_readers_beside_a_writer_see_only_whole_writes():
    quiet, expected = Recommender(), {}
    stream = list(batches(0, 80, 120))
    for number, batch in enumerate(stream):
        batch.append({"type": "item", "item": "mark", "title": str(number), "timestamp": number})
        quiet.apply(batch)
        expected[str(number)] = quiet.state.read(answers)
    model, is_over, was_read = Recommender(cache_mb=0.05), threading.Event(), threading.Semaphore(0)
    model.apply(stream[0])
    first_data = model.state.data

    def marked_answers(workspace):
        was_read.release()
        return item_details(workspace, "mark").title, answers(workspace)

    def read():
        seen = []
        while not is_over.is_set():
            seen.append(model.state.read(marked_answers))
        return seen

    with ThreadPoolExecutor(3) as pool:
        readers = [pool.submit(read) for _ in range(3)]
        for batch in stream[1:]:
            was_read.acquire(timeout=10)
            model.apply(batch)
        is_over.set()
        seen = [one for reader in readers for one in reader.result()]
    for mark, (ratings, histories) in seen:
        assert ratings == pytest.approx(expected[mark][0], abs=1e-8)
        assert histories == expected[mark][1]
    assert len(dict(seen)) > 10
    assert model.state.data is not first_data
    oracle = Oracle(World.after([event for batch in stream for event in batch]).ratings)
    for pair in PAIRS:
        expected_rating = oracle.predict(*pair, "itbcf-cb")
        assert model.predict_one(*pair, method="itbcf-cb") == pytest.approx(expected_rating)


def test_a_query_that_goes_on_holds_up_no_write_and_keeps_its_view():
    model, stream = Recommender(), list(batches(1, 60, 100))
    for batch in stream[:30]:
        model.apply(batch)
    before = model.state.read(answers)

    def write_and_ask():
        for batch in stream[30:]:
            model.apply(batch)
            model.predict_then_learn(USERS[:3], ITEMS[:3], [1, 5, 3])
        for user in USERS[:6]:
            model.forget_user(user)
        return model.history(USERS[0])

    def long_query(workspace):
        with ThreadPoolExecutor(1) as pool:
            assert pool.submit(write_and_ask).result(timeout=300) == []
        return answers(workspace)

    assert model.state.read(long_query) == before


def test_a_long_query_costs_one_repack_and_a_later_one_still_keeps_its_view():
    """The item's list is too long to be copied for each edit."""
    model, users = Recommender(), [str(user) for user in range(20_000)]
    model.learn_many(users * 2, ["x"] * len(users) + ["y"] * len(users), [1, 3, 5, 2] * 10_000)
    lists, users = model.state.data.ratings.by_item, users[::100]

    def edit_all(value):
        for user in users:
            model.learn_one(user, "x", value)
            model.has_rated(user, "x")

    def predictions(workspace):
        return [rating_of(workspace, "popular", "new", item, 0.0) for item in "xy"]

    def later_query(workspace):
        before = predictions(workspace), [history(workspace, user, None, 0) for user in users]
        edit_all(2)
        assert (predictions(workspace), [history(workspace, u, None, 0) for u in users]) == before

    def long_query(workspace):
        before, packings = predictions(workspace), lists.packings
        edit_all(4)
        assert lists.packings == packings + 1
        model.state.read(later_query)
        assert predictions(workspace) == before

    model.state.read(long_query)


def test_a_long_batch_on_several_threads_equals_single_predictions():
    model, table = Recommender(method="itbcf-cb"), generate(12_000).ratings
    model.ingest([table[:6_000]])
    users, items = list(table[6_000:].users), list(table[6_000:].items)
    singly = list(map(model.predict_one, users, items))
    assert model.predict_many(users, items) == pytest.approx(singly)


@pytest.mark.parametrize("limit", [limited(0), limited(None, lambda: True)], ids=["late", "gone"])
def test_long_queries_stop_between_slices(limit):
    model, table = Recommender(), generate(6_000).ratings
    model.ingest([table])
    with limit:
        with pytest.raises(QueryStoppedError):
            model.recommend("1", method="profile-cb")
        with pytest.raises(QueryStoppedError):
            model.predict_many(table.users, table.items)
    assert len(model.recommend("1", method="profile-cb")) == 10


def test_the_cache_is_shared_out_among_workspaces():
    model, table = Recommender(cache_mb=0.25, method="itbcf-cb"), generate(9_000).ratings
    model.ingest([table])
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(model.predict_many, [table.users] * 4, [table.items] * 4))
    model.predict_one("1", "1")
    assert 0 < model.counts().cache_bytes <= 0.25 * 2**20


def test_what_a_burst_of_queries_took_is_given_back(monkeypatch):
    monkeypatch.setattr(pool, "_SWEEP_SECONDS", 0)
    model = Recommender(cache_mb=8)
    model.learn_one("a", "x", 3)
    model.state.read_together(8, len)
    assert model.state.read(lambda workspace: workspace.cache_bytes) == 2**20
    monkeypatch.setattr(pool, "_IDLE_SECONDS", 0)
    assert model.state.read(lambda workspace: workspace.cache_bytes) == 8 * 2**20


def test_a_query_that_outlasted_a_compaction_does_not_keep_the_old_data(monkeypatch):
    monkeypatch.setattr(pool, "_SWEEP_SECONDS", 0)
    model = Recommender()
    model.learn_one("a", "x", 3)
    old_ratings = weakref.ref(model.state.data.ratings)

    def compact(workspace):
        model.learn_many(["a"] * 3_000, ["x"] * 3_000, [2] * 3_000, range(3_000))

    model.state.read_together(3, compact)
    model.counts()
    assert old_ratings() is None


def test_a_workspace_that_was_busy_gives_up_its_larger_share_of_the_cache():
    model = Recommender(cache_mb=6)
    with ThreadPoolExecutor(1) as pool:
        is_reading, is_over = threading.Event(), threading.Event()

        def go_on(workspace):
            is_reading.set()
            is_over.wait()

        def start_a_second(workspace):
            second = pool.submit(model.state.read, go_on)
            is_reading.wait()
            return second

        second = model.state.read(start_a_second)
        model.state.read_together(2, len)
        model.counts()
        is_over.set()
        second.result()
    model.counts()
    assert [one.cache_bytes for one in model.state.readers.workspaces] == [2 * 2**20] * 3
