"""Rare turns of events, in which a cluster must still do what one machine does."""

import time
from contextlib import suppress

import pytest

from tests.support.answers import assert_same
from tests.support.shards import LocalCluster
from trustream import Recommender
from trustream.state import state
from trustream.stream.events import Delete, Forget, Interaction, Item, Merge, Rating, Trust
from trustream.stream.extras import MAX_SEGMENTS
from trustream.stream.mirror import RowItem

NOW = 1_700_000_000


def views(users, item, timestamp):
    return [Interaction(user, item, "view", timestamp) for user in users]


def test_trust_is_taken_where_users_outnumber_items():
    events = [Trust("ann", f"u{number}", 1, 5) for number in range(2_000)]
    with LocalCluster(2) as cluster:
        cluster.ingest([Rating("ann", "a", 3, 1), *events])
        assert len(cluster.export_user("ann").events) == 2_001


@pytest.mark.parametrize(
    "late",
    [
        Rating("secret-ann", "a", 3, 1),
        Delete("secret-ann", "a", 2),
        Interaction("secret-phone", "a", "view", 1),
        Merge("secret-laptop", "secret-ann", 4),
    ],
    ids=["rating", "delete", "of a merged id", "merge"],
)
def test_a_late_event_brings_no_forgotten_id_back_to_the_files(tmp_path, late):
    with LocalCluster(2, state=tmp_path) as cluster:
        for events in [Merge("secret-phone", "secret-ann", 3), Forget("secret-ann", 5)], [late]:
            cluster.ingest(events)
            cluster.commit()
            files = [path for path in tmp_path.rglob("*") if path.is_file()]
            assert not [path for path in files if b"secret-" in path.read_bytes()]


def test_a_forgotten_users_later_event_waits_in_the_backlog_like_any_other(tmp_path):
    with LocalCluster(2, state=tmp_path) as cluster:
        for event in Forget("ann", 5), Rating("ann", "a", 3, 6):
            cluster.ingest([event])
            cluster.commit()
        assert cluster.state.shards.backlog.parcels


def test_one_segment_too_many_is_refused_and_the_others_stay():
    events = [Interaction("ann", "a", "view", k, segment=f"s{k}") for k in range(MAX_SEGMENTS)]
    extra = [Interaction("ann", "a", "view", segment="extra")]
    with LocalCluster(2) as cluster:
        cluster.ingest(events)
        for send in cluster.ingest, lambda events: cluster.date(events, NOW):
            with pytest.raises(ValueError, match="one too many"):
                send(extra)
        assert all(event.segment for event in cluster.export_user("ann").events)


def test_a_merge_with_no_time_follows_an_event_that_a_shard_dated(monkeypatch):
    monkeypatch.setattr(time, "time", lambda: NOW + 0.5)
    machine = Recommender()
    with LocalCluster(2) as cluster:
        for model in cluster, machine:
            model.ingest([Delete("phone", "a", NOW + 0.2), Interaction("phone", "a", "view")])
            model.merge_users("ann", "phone")
        assert machine.users() == ["ann"]
        assert_same(cluster, machine, "users")


def test_a_query_under_way_knows_a_user_who_leaves_and_returns():
    with LocalCluster(2, auto_tune=False) as cluster:
        cluster.ingest([Rating("ann", "a", 3, 1), Rating("bob", "a", 4, 2)])

        def write_and_ask(workspace):
            codes, raters = (
                list(map(workspace.users.find, ["ann", "bob"])),
                workspace.ratings.by_item,
            )
            for step in 10, 20:
                cluster.ingest([Delete("bob", "a", step)])
                newcomers = [f"u{step}-{number}" for number in range(500)]
                cluster.ingest(views([*newcomers, "bob"], "a", step + 1))
            assert raters.other[raters.span(workspace.items.find("a"))].tolist() == codes

        cluster.state.read(write_and_ask)
        assert len(cluster.history("bob")) == 1


@pytest.mark.parametrize("timestamp", [None, NOW + 60])
def test_a_forget_takes_nothing_that_follows_it_in_a_post(timestamp):
    after = [Interaction("ann", f"i{number}", "view") for number in range(9)]
    post = [Rating("ann", "a", 3, timestamp), Forget("ann"), *after, Forget("ann"), *after]
    with LocalCluster(3) as cluster:
        cluster.ingest(cluster.date(post, NOW + 0.5).events, 0)
        assert len(cluster.history("ann")) == len(after)


@pytest.mark.parametrize("is_one_write", [False, True])
@pytest.mark.parametrize(("newest", "late"), [(60, 30), (0.6, 0.3)])
def test_a_forget_reaches_as_far_on_every_shard(monkeypatch, newest, late, is_one_write):
    monkeypatch.setattr(time, "time", lambda: NOW + 0.9)
    events = [*views(["ann"], "a", NOW + newest), Forget("ann")]
    with LocalCluster(3) as cluster:
        for some in [events] if is_one_write else [events[:1], events[1:]]:
            cluster.ingest(some)
        cluster.ingest(
            [Interaction("ann", f"i{number}", "view", NOW + late) for number in range(9)]
        )
        cluster.ingest([Trust("ann", "bob", 1, NOW + late)])
        assert cluster.export_user("ann").events == []


def test_merges_and_deleted_items_expire():
    gone = {"type": "item", "item": "old", "deleted": True, "timestamp": 2}
    with LocalCluster(2, keep_days=1, auto_tune=False) as cluster:
        cluster.ingest([*views(["anon"], "a", 1), Merge("anon", "ann", 2)])
        cluster.apply(gone)
        for week in range(1, 4):
            times = range(week * 600_000, week * 600_000 + 12_000)
            cluster.interact_many(times, [moment % 100 for moment in times], "view", times)
        assert cluster.export_user("ann").events == []
        assert "old" not in cluster.state.data.items.codes


@pytest.mark.parametrize("error", [KeyboardInterrupt, MemoryError])
def test_a_write_that_breaks_off_after_its_delivery_counts_once_and_whole(monkeypatch, error):
    seal_if_small = state.seal_if_small

    def fail_once(data, readers):
        if data is not cluster.state.data:
            return seal_if_small(data, readers)
        monkeypatch.undo()
        raise error

    with LocalCluster(2) as cluster:
        cluster.ingest(
            [Rating("ann", "a", 3, 1), Trust("ann", "bob", 1, 1), *views(["cat"], "a", 1)]
        )
        cluster.interact_one("bob", "a")
        monkeypatch.setattr(state, "seal_if_small", fail_once)
        with suppress(error):
            cluster.ingest([Forget("ann", 5)])
        assert len(cluster.history("bob")) == 1
        assert cluster.export_user("ann").events == []


def test_a_change_stream_of_items_is_followed():
    rows = [RowItem(1, 5, Item("a", title="Kettle")), RowItem(2, 5, Item("b", title="Teapot"))]
    machine = Recommender()
    with LocalCluster(2) as cluster:
        for model in cluster, machine:
            model.ingest([*views(["ann"], "a", 1), *views(["bob"], "b", 2)])
            model.ingest([*rows, RowItem(2, 6, None)], partition=0)
        assert [pick.title for pick in cluster.trending()] == ["Kettle"]
        assert_same(cluster, machine, "item_details", "b")
