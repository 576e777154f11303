import random
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.answers import assert_same, assert_same_answers
from tests.support.campaigns import END, ordinary_ratings
from tests.support.shards import LocalCluster
from tests.support.streams import examples, streams
from trustream import Recommender, StoreError
from trustream.cluster.reshard import reshard
from trustream.stream.events import Forget

STREAMS = st.one_of(streams(interactions=True), streams(True, logins=True))


@examples(15)
@given(STREAMS, st.randoms(use_true_random=False))
def test_restarts_lose_nothing_that_was_committed(tmp_path_factory, stream, chance):
    folder, machine = tmp_path_factory.mktemp("cluster"), Recommender(**stream.settings)
    cluster = LocalCluster(2, state=folder, **stream.settings)
    for batch in stream.batches:
        would_wait = any(event.get("type") in ("shelf", "forget") for event in batch)
        if is_down := chance.random() < 0.6 and not would_wait:
            cluster.actors.down.add(1)
        for model in cluster, machine:
            model.apply(batch)
        if chance.random() < 0.5:
            cluster.commit()
            cluster.close(commit=not is_down and chance.random() < 0.3)
            cluster = LocalCluster(state=folder)
        elif chance.random() < 0.5:
            cluster.actors.restart(0)
        cluster.actors.down.clear()
        assert_same_answers(cluster, machine, stream.users, stream.items, random.Random(0))
    cluster.close()


@examples(15)
@given(STREAMS)
def test_a_state_is_resharded_at_any_point_of_its_stream(tmp_path_factory, stream):
    home, machine = tmp_path_factory.mktemp("states"), Recommender(**stream.settings)
    machine.save(home / "0")
    for number, batch in enumerate(stream.batches):
        shards, folder = [3, 2, 1][number % 3], home / str(number + 1)
        reshard(home / str(number), folder, shards)
        model = LocalCluster(state=folder) if shards > 1 else Recommender.load(folder)
        for one in model, machine:
            one.apply(batch)
        assert_same_answers(model, machine, stream.users, stream.items, random.Random(0))
        if shards > 1:
            model.commit()
            model.close(commit=False)  # The last batch stays in the backlog.
        else:
            model.save(folder)


@pytest.fixture
def stored(tmp_path):
    """A running cluster whose last rating is only in its backlog."""
    with LocalCluster(2, state=tmp_path / "model", auto_tune=False) as cluster:
        cluster.apply(ordinary_ratings())
        cluster.commit()
        cluster.learn_one("latecomer", "i1", 5)
        cluster.commit()
        yield cluster


def test_a_backup_and_the_status_cover_all_shards(stored, run):
    assert run("backup", "--state", "model", "copy").code == 0
    assert run("reshard", "--state", "copy", "--shards", 3, "three").code == 0
    assert run("reshard", "--state", "three", "whole").code == 0
    for folder in "model", "copy", "three", "whole":
        status = run("status", "--state", folder, "--json").json()
        assert (status["ratings"], status["users"]) == (stored.counts().ratings, 401)
    assert_same(stored, Recommender.load("whole"), "current_ratings")
    assert "already holds a state" in run("reshard", "--state", "copy", "three").err


def test_no_part_of_a_cluster_is_taken_for_a_whole_model(stored, run, tmp_path):
    assert "serve it with --ray" in run("recommend", "u1", "--state", "model").err
    assert "only one shard" in run("recommend", "u1", "--state", "model/shard-0").err
    Recommender().save("single")
    with pytest.raises(StoreError, match="trustream reshard"):
        LocalCluster(state="single")
    stored.close()
    with pytest.raises(ValueError, match="has 2 shards, not 3"):
        LocalCluster(3, state="model")
    shutil.rmtree(tmp_path / "model" / "shard-1")
    with pytest.raises(OSError, match="shard 1 lacks its events"):
        LocalCluster(state="model")
    assert "shard-1 lacks some of its events" in run("backup", "--state", "model", "copy").err


@pytest.mark.parametrize("is_down", [False, True])
def test_a_forgotten_user_is_in_no_file(stored, tmp_path, is_down):
    def files_with_the_name():
        files = (it for it in (tmp_path / "model").rglob("*") if it.is_file())
        return [it for it in files if b"latecomer" in it.read_bytes()]

    assert files_with_the_name()
    stored.actors.down |= {0} if is_down else set()
    stored.ingest([Forget("latecomer", END)], partition=0)
    stored.commit()
    stored.actors.down.clear()
    assert stored.history("latecomer") == []
    stored.finish_purge()
    assert files_with_the_name() == []


def test_no_answer_leaves_out_a_missing_shard(stored):
    stored.state.patience, before = 0, stored.counts().ratings
    stored.actors.down.add(1)
    stored.learn_many(["new"] * 9, [f"i{number}" for number in range(9)], [4] * 9)
    with pytest.raises(OSError, match="shard 1 is missing"):
        stored.history("u1")
    assert stored.counts().ratings == before
    stored.actors.down.clear()
    stored.state.patience = 60
    assert len(stored.history("new")) == 9
