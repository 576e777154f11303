"""The service in this process, where a test can hold up its model and its disk."""

from concurrent.futures import as_completed

import pytest

from tests.support.serving import Rig, until
from trustream.consumers.http import routes
from trustream.consumers.http.limits import Limits
from trustream.state import state
from trustream.state.items import catalogue


@pytest.fixture
def rig(tmp_path):
    with Rig(tmp_path) as rig:
        yield rig


def test_it_is_healthy_but_not_ready_until_warm(rig):
    warming = rig.gate(rig.stored.model, "warm_up")
    starting = rig.pool.submit(rig.start)
    early = rig.post("a")
    assert rig.client.get("/healthz").status_code == 200
    assert rig.client.get("/readyz").json()["error"] == "warming up"
    warming.opened.set()
    starting.result()
    assert early.result().is_success
    assert rig.client.head("/readyz").status_code == 200


def test_posts_wait_for_a_commit_and_share_one_while_queries_go_on(rig):
    rig.start()
    committing = rig.gate(rig.stored, "commit")
    posts = [rig.post(user) for user in "abcdefgh"]
    until(lambda: rig.client.get("/v1/status").json()["ratings"] == 8)
    assert rig.client.get("/healthz").is_success
    assert not any(post.done() for post in posts)
    committing.opened.set()
    assert all(post.result().is_success for post in posts)
    assert committing.calls <= 2


def test_queries_go_on_while_the_text_of_a_post_is_read(rig, monkeypatch):
    rig.start()
    monkeypatch.setattr(catalogue, "count_terms", catalogue.count_terms)  # To have it put back.
    reading = rig.gate(catalogue, "count_terms")
    event = {"type": "item", "item": "x", "title": "Green tea"}
    post = rig.pool.submit(rig.client.post, "/v1/events", json=event)
    until(lambda: reading.calls)
    assert rig.client.get("/v1/item?item=x", timeout=30).json()["title"] is None
    reading.opened.set()
    assert post.result().is_success
    assert [found["item"] for found in rig.client.get("/v1/items?q=tea").json()["items"]] == ["x"]


def test_a_bulk_query_leaves_a_thread_to_the_others(tmp_path, monkeypatch):
    def read_together(count, query):
        counts.append(count)
        return usual(count, query)

    with Rig(tmp_path, Limits(threads=2)) as rig:
        rig.start()
        state, counts, ids = rig.stored.model.state, [], list(range(50_000))
        usual = state.read_together
        monkeypatch.setattr(state, "read_together", read_together)
        assert rig.client.post("/v1/predict-many", json={"users": ids, "items": ids}).is_success
        assert rig.client.post("/v1/recommend-many", json={"users": ids[:300]}).is_success
        assert set(counts) == {1}


def test_a_post_that_runs_out_of_memory_can_be_sent_again(rig, monkeypatch):
    def fail(events):
        raise MemoryError

    rig.start()
    with monkeypatch.context() as patched:
        patched.setattr(rig.stored.model, "ingest", fail)
        assert rig.post("a").result().status_code == 503
    assert rig.client.get("/healthz").is_success
    assert rig.post("a").result().is_success
    assert rig.client.get("/v1/status").json()["ratings"] == 1


def test_a_write_that_runs_out_of_memory_stops_no_list_and_fails_health_until_it_mends(
    rig, monkeypatch
):
    def fail(*arguments):
        raise MemoryError

    rig.start()
    assert rig.post("a").result().is_success
    with monkeypatch.context() as patched:
        for step in ("seal", "rebuilt"):
            patched.setattr(state, step, fail)
        assert rig.post("b").result().status_code == 503
        until(lambda: not rig.client.get("/healthz").is_success)
        assert rig.client.get("/readyz").status_code == 503
        assert "out of memory" in rig.client.get("/v1/status").json()["problem"]
        assert [one["item"] for one in rig.client.get("/v1/recommend").json()["items"]] == ["x"]
    until(lambda: rig.client.get("/healthz").is_success)
    assert rig.post("b").result().is_success
    assert rig.client.get("/v1/status").json()["ratings"] == 2


def test_a_full_queue_of_posts_answers_at_once(tmp_path, monkeypatch):
    monkeypatch.setattr(routes, "POSTING_THREADS", 1)
    with Rig(tmp_path, Limits(queue=1)) as rig:
        rig.start()
        committing = rig.gate(rig.stored, "commit")
        posts = [rig.post(user) for user in "abc"]
        assert next(as_completed(posts)).result().status_code == 503
        committing.opened.set()
        assert sorted(post.result().status_code for post in posts) == [200, 200, 503]


def test_a_long_write_holds_up_no_query_and_no_health_check(rig):
    rig.start()
    paths = ["/v1/predict?user=a&item=x", "/v1/recommend?user=a", "/v1/status", "/metrics"] * 3
    with rig.stored.model.lock:
        post = rig.post("a")
        for path in [*paths, "/healthz", "/readyz"]:
            assert rig.client.get(path).is_success
        assert not post.done()
    assert post.result().is_success
