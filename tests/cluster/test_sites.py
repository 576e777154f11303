"""Streams that are large enough for samples, fits and the defence to matter."""

import random
import threading

import numpy as np
import pytest

from tests.support.answers import assert_same, assert_same_answers
from tests.support.campaigns import DAY, END, accounts, as_views, campaign, ordinary_ratings
from tests.support.shards import LocalCluster
from trustream import Recommender, generate_shop
from trustream.cluster import remote_workspace
from trustream.methods import inspection
from trustream.stream.events import Forget, Interaction, Rating
from trustream.stream.mirror import RowEvent


def assert_alike(cluster, machine, times=6, items=None):
    rng = random.Random(0)
    for _ in range(times):
        assert_same_answers(cluster, machine, machine.users(), items or machine.items(), rng)


def both(cluster, machine, call, *args, **options):
    return [getattr(model, call)(*args, **options) for model in (cluster, machine)]


def attacked_ratings():
    events = ordinary_ratings()
    events += campaign(accounts(40), {"i30": 5, "i2": 1})
    events += [it | {"fingerprint": "one card"} for it in campaign(accounts(9, "kin"), {"i4": 5})]
    return [
        it | {"verified": True} if it["item"] == "i6" and it["rating"] < 4 else it for it in events
    ]


def attacked_views(prints):
    rng, events = random.Random(0), as_views(ordinary_ratings())
    for event in events:
        event["action"] = rng.choice(
            ["view", "view", "impression", "purchase", "return", "dislike"]
        )
        event |= {"segment": rng.choice(["FR", "DE"]), "fingerprint": rng.choice(prints)}
    return events + as_views(campaign(accounts(60), {"i0": 5, "i100": 5}))


@pytest.mark.parametrize(
    "events",
    [attacked_ratings(), attacked_views([None]), attacked_views(["proxy"] * 99 + accounts(200))],
    ids=["ratings", "views", "fingerprints"],
)
def test_the_same_accounts_are_withheld(events):
    machine = Recommender(auto_tune=False)
    with LocalCluster(3, auto_tune=False) as cluster:
        machine.state.data.secret = cluster.state.data.secret  # The key of fingerprints' hashes.
        both(cluster, machine, "apply", events)
        assert machine.suspects()
        assert_alike(cluster, machine, items=["i0", "i2", "i4", "i6", "i30", "i100"])


@pytest.mark.parametrize("has_times", [True, False])
def test_a_fit_gives_the_same_weights(has_times):
    table, machine = (
        generate_shop(6_000 if has_times else 20_000, 1_000, 200).interactions,
        Recommender(),
    )
    times = table.timestamps if has_times else None
    with LocalCluster(2) as cluster:
        both(cluster, machine, "interact_many", table.users, table.items, table.actions, times)
        assert_alike(cluster, machine, 1)
        assert machine.fit_report().fitted_on > 100
        assert_same(cluster, machine, "fit_report")
        assert cluster.ranking == machine.ranking


def test_a_segment_counts_its_newest_events_over_all_shards():
    table, machine = generate_shop(50_000).interactions, Recommender(auto_tune=False)
    with LocalCluster(2, auto_tune=False) as cluster:
        both(cluster, machine, "interact_many", *table.columns(), segment="FR")
        assert_same(cluster, machine, "trending", segment="FR")
        assert_same(cluster, machine, "recommend", "7", segment="FR", explain=True)


def test_expiry_and_reclaimed_space_change_no_answer():
    table = generate_shop(40_000, users=4_000, items=900).interactions
    settings = {"auto_tune": False, "keep_days": np.ptp(table.timestamps) / DAY / 8}
    machine = Recommender(**settings)
    with LocalCluster(2, **settings) as cluster:
        first_directory = cluster.state.shards.directory
        for start in range(0, len(table), 2_500):
            both(cluster, machine, "ingest", [table[start : start + 2_500]])
            both(cluster, machine, "ingest", list(map(Forget, machine.users(200))))
            assert_same(cluster, machine, "recommend_many", machine.users(3))
        assert cluster.state.shards.directory is not first_directory
        assert_alike(cluster, machine, 2)
        assert set(cluster.state.data.users.codes) == set(machine.users())


def test_a_query_that_outgrows_the_cache_is_answered_all_the_same(monkeypatch):
    monkeypatch.setattr(remote_workspace, "_LEAST_BUDGET", 500)
    machine = Recommender(auto_tune=False)
    with LocalCluster(2, auto_tune=False, cache_mb=0) as cluster:
        both(cluster, machine, "apply", attacked_ratings())
        assert_alike(cluster, machine, 2)
        assert cluster.state.shards.doublings


def test_a_query_under_way_sees_no_later_write():
    machine = Recommender(auto_tune=False)
    with LocalCluster(3, auto_tune=False) as cluster:
        both(cluster, machine, "apply", ordinary_ratings())

        def write_and_ask(workspace):
            cluster.apply([{"user": "u1", "item": f"i{n}", "rating": 1} for n in range(100)])
            cluster.forget_user("u2")
            return inspection.history(workspace, "u1", None, 0), inspection.current_ratings(
                workspace
            )

        history, ratings = cluster.state.read(write_and_ask)
        assert history == machine.history("u1")
        assert len(ratings) == machine.counts().ratings
        assert len(cluster.history("u1")) >= 100


def test_no_query_sees_one_shard_ahead_of_another():
    items, seen = [f"i{number}" for number in range(12)], set()
    with LocalCluster(3, auto_tune=False) as cluster:

        def write():
            for step in range(60):
                cluster.learn_many(["ann"] * len(items), items, [1 + step % 5] * len(items))

        (writer := threading.Thread(target=write)).start()
        while writer.is_alive():
            seen.add(len(set(cluster.ratings_of("ann", items))))
        assert seen == {1}


def test_a_post_is_dated_and_accounted_for_as_on_one_machine():
    now, machine = END + 50.5, Recommender()
    post = [
        Rating("ann", "a", 3),
        Rating("ann", "b", 4, END - 5),
        Interaction("ann", "c", "view", id="first"),
        Interaction("ann", "c", "view", id="first"),
        Interaction("bob", "d", "view"),
        Forget("bob"),
        Interaction("bob", "a", "view"),
    ]
    with LocalCluster(3) as cluster:
        earlier = [Rating("ann", "b", 2, END), Rating("bob", "e", 2, now + 99)]
        both(cluster, machine, "ingest", earlier)
        ours, theirs = both(cluster, machine, "date", post, now)
        assert ours == theirs
        assert ours.outcomes == [5, 1, 1, 0]
        assert_same(cluster, machine, "counts")


def test_what_a_cluster_cannot_do_is_refused_by_name(tmp_path):
    with LocalCluster(2) as cluster:
        cluster.learn_one("ann", "x", 3)
        with pytest.raises(ValueError, match=r"local-trust .* cluster"):
            cluster.predict_one("ann", "x", method="local-trust")
        with pytest.raises(ValueError, match=r"global-trust .* cluster"):
            cluster.method = "global-trust"
        with pytest.raises(ValueError, match="change stream"):
            cluster.ingest([Rating("bob", "x", 3), RowEvent(1, END, Rating("cat", "x", 3))], 0)
        with pytest.raises(ValueError, match="`state` folder"):
            cluster.save(tmp_path)
        assert cluster.users() == ["ann"]
    with pytest.raises(OSError, match="closed"):
        cluster.recommend("ann")
    with pytest.raises(ValueError, match="shards must be"):
        LocalCluster(0)
