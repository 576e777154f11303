import random

from hypothesis import given
from hypothesis import strategies as st

from tests.support.answers import assert_same, assert_same_answers
from tests.support.shards import LocalCluster
from tests.support.streams import examples, feed, streams
from trustream import Recommender


@examples(60)
@given(
    st.one_of(streams(), streams(interactions=True), streams(True, logins=True)), st.integers(1, 3)
)
def test_any_stream_gives_one_machines_answers(stream, shards):
    machine, rng = Recommender(**stream.settings), random.Random(0)
    with LocalCluster(shards, **stream.settings) as cluster:
        for number, batch in enumerate(stream.batches):
            for model in machine, cluster:
                feed(model, batch, number)
            for call in "current_ratings", "current_interactions":
                assert_same(cluster, machine, call)
            assert_same_answers(cluster, machine, stream.users, stream.items, rng)
