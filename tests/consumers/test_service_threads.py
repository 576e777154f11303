"""The service in this process, where a test can hold up its model and its disk."""

import pytest

from tests.support.serving import Rig, until
from trustream.methods.durable import DurableRecommender

PREDICT = "/v1/predict?user=a&item=x"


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


def test_a_slow_query_does_not_hold_up_health(rig):
    rig.start()
    estimating = rig.gate(rig.stored.model, "estimate")
    query = rig.pool.submit(rig.client.get, PREDICT)
    until(lambda: estimating.calls)
    assert rig.client.get("/healthz").is_success
    assert not query.done()
    estimating.opened.set()
    assert query.result().is_success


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


def test_a_model_that_fails_midway_is_not_stored(rig, tmp_path):
    def ingest_and_fail(events):
        ingest(events)
        raise MemoryError

    rig.start()
    ingest, rig.stored.model.ingest = rig.stored.model.ingest, ingest_and_fail
    assert rig.post("a").result().status_code == 503
    assert rig.client.get("/healthz").status_code == 503
    with pytest.raises(OSError, match="MemoryError"):
        rig.close()
    with DurableRecommender(tmp_path) as stored:
        assert stored.model.counts().ratings == 0
