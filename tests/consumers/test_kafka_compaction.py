"""A replica that reads a topic after compaction agrees with one that read all of it."""

import json
import time
import zlib

import msgspec
import pytest

from tests.support.broker import COMPACTED
from tests.support.following import following, held, producing, rating, settings_for
from tests.support.serving import Served, until
from trustream import Client
from trustream.consumers.kafka.erasure import erase
from trustream.stream.events import Delete, Forget, Interaction, Item, Merge, Rating, Shelf, Trust
from trustream.stream.kafka.keys import partitions_of
from trustream.stream.kafka.producer import EventProducer
from trustream.stream.values import Scale

pytestmark = pytest.mark.slow

NOW = float(int(time.time()))


def compact_json(value):
    return msgspec.json.encode(value)


def test_tombstones_that_compaction_does_not_honour_still_delete_on_a_new_replica(broker, tmp_path):
    topic = broker.topic(2, **COMPACTED, delete_retention_ms=1_000)
    users = [f"u{number}" for number in range(9)]
    items = ("by-crc32", "by-json-dumps", "after-adding-partitions", "matching")
    with (
        following(tmp_path / "running", broker.address, topic) as running,
        broker.producer() as producer,
    ):
        running.publish([Rating(user, item, 4) for user in users for item in (*items, "kept")])
        time.sleep(0.01)

        def tombstones(item, key_of, partition_for):
            for user in users:
                key = key_of(["rating", user, item])
                producer.send(topic, None, key, None, partition_for(key, Rating(user, item, 4)))
            producer.flush()

        tombstones(items[0], compact_json, lambda key, _: zlib.crc32(key) % 2)
        tombstones(
            items[1], lambda key: json.dumps(key).encode(), lambda _, r: partitions_of([r], 2)[0]
        )
        tombstones(items[3], compact_json, lambda _, event: partitions_of([event], 2)[0])
        broker.admin.create_partitions({topic: 3})
        broker.admin.wait_for_topics([topic])
        with broker.producer() as producer:
            tombstones(items[2], compact_json, lambda _, event: partitions_of([event], 3)[0])
        until(lambda: len(held(running.model)) == len(users))
        left = broker.compact(topic, lambda records: all(record.value for record in records))
        missed = {json.loads(record.value)["item"] for record in left if b'["rating"' in record.key}
        assert missed == {*items[:3], "kept"}
        with following(tmp_path / "new", broker.address, topic) as new:
            ends = broker.ends(topic)
            assert new.reach(*ends) == running.reach(*ends) == {(u, "kept"): 4 for u in users}


def test_a_tombstone_deletes_a_rating_dated_ahead_as_compaction_does(broker, tmp_path):
    topic, ahead = broker.topic(cleanup_policy="compact"), time.time() + 200
    broker.write(topic, [rating("a", "x", 4, ahead), None], key=["rating", "a", "x"])
    broker.write(topic, [rating("b", "x", 4, ahead)], key=["rating", "b", "x"])
    with following(tmp_path, broker.address, topic) as follower:
        assert follower.reach(4) == {("b", "x"): 4}
        broker.write(topic, [None], key=["rating", "b", "x"])
        assert follower.reach(6) == {}


def test_edits_repeats_and_late_events_survive_compaction_as_they_counted(broker, tmp_path):
    topic = broker.topic(3, **COMPACTED)
    sends = [
        [Rating("edited", "x", value) for value in (1, 2, 5)],
        [Rating("late", "x", 5, NOW - 10), Rating("late", "x", 1, NOW - 20)],
        [Delete("deleted", "x", NOW - 10), Rating("deleted", "x", 1, NOW - 20)],
        [Forget("gone", NOW - 10), Rating("gone", "x", 1, NOW - 20), Forget("gone", NOW - 30)],
        [Item("x", title="Old"), Item("x", title="New"), Item("x", tags=("Drama",))],
        [Item("x", title="Older", timestamp=NOW - 99), Trust("edited", "late")],
    ]
    with following(tmp_path / "running", broker.address, topic) as running:
        with producing(broker.address, topic) as producer:
            for events in sends:
                producer.send(events)
        running.reach(*broker.ends(topic))
        broker.compact(topic, lambda records: len(records) == sum(map(len, sends)) - 3)
        with following(tmp_path / "new", broker.address, topic) as new:
            for replica in (running, new):
                assert replica.reach(*broker.ends(topic)) == {("edited", "x"): 5, ("late", "x"): 5}
                details = replica.model.item_details("x")
                assert (details.title, list(details.tags)) == ("New", ["Drama"])


def test_a_clients_changes_of_stock_do_not_pile_up(broker, tmp_path):
    topic = broker.topic(**COMPACTED)
    with (
        Served(tmp_path / "running", "--kafka", broker.address, "--topic", topic) as service,
        Client(service.url) as client,
    ):
        for stock in range(1, 6):
            client.ingest([Item("x", attributes={"stock": stock})])
            service.post(rating("a", "x", stock))
    broker.compact(topic, lambda records: len(records) == 2)
    with following(tmp_path / "new", broker.address, topic) as new:
        assert new.reach(*broker.ends(topic)) == {("a", "x"): 5}
        assert new.model.item_details("x").attributes == {"stock": 5}


def test_interactions_and_events_with_ids_count_once_before_and_after_compaction(broker, tmp_path):
    topic, first = broker.topic(3, **COMPACTED), Rating("a", "edited", 1, id="first")
    view, untimed = Interaction("a", "x", "view", NOW - 50), Interaction("a", "x", "cart")
    purchase = Interaction("a", "x", "purchase", id="order-1")
    sends = [
        [view, view, Interaction("a", "x", "view", NOW - 40), untimed, purchase],
        [view, untimed, purchase, first],
        [Interaction("b", "x", action, NOW - 9) for action in ("view", "cart")],
        [Delete("b", "x", action="cart"), Interaction("c", "x", "view", NOW - 9), Delete("c", "x")],
        [Rating("a", "edited", 5), Rating("b", "x", 2), Rating("c", "x", 2)],
        [first],
    ]

    def interactions(replica):
        held_ratings = replica.reach(*broker.ends(topic))
        assert held_ratings == {("a", "edited"): 5, ("b", "x"): 2, ("c", "x"): 2}
        return sorted((e.user, e.action, e.timestamp) for e in replica.model.current_interactions())

    with following(tmp_path / "running", broker.address, topic) as running:
        with producing(broker.address, topic) as producer:
            for events in sends:
                producer.send(events)
                time.sleep(0.005)
        before = interactions(running)
        actions = ["cart", "cart", "purchase", "view", "view"]
        assert [each[:2] for each in before] == [*(("a", name) for name in actions), ("b", "view")]
        broker.compact(topic, lambda records: len(records) == sum(map(len, sends)) - 2)
        with following(tmp_path / "new", broker.address, topic) as new:
            assert interactions(new) == before


def test_forget_leaves_nothing_of_the_user_in_a_compacted_topic(broker, run, tmp_path):
    topic, secret = broker.topic(2, **COMPACTED, delete_retention_ms=0), "zoë-to-forget"
    with following(tmp_path / "running", broker.address, topic) as running:
        running.publish([Rating(secret, f"i{n}", 4) for n in range(8)])
        running.publish([Rating(secret, "ahead", 4, time.time() + 200), Delete(secret, "i0")])
        running.publish([Trust(secret, "a"), Trust("a", secret), Rating("a", "x", 2)])
        running.publish([Interaction(secret, "x", "view"), Interaction(secret, "x", "buy", id="1")])
        # Other producers' keys, a record shared with another user, and one that is rejected.
        broker.write(topic, [rating(secret, "y")], 1, key=["rating", secret, "y"])
        broker.write(topic, [[rating(secret, "z"), rating("b", "z", 1)]], key=b"order-7")
        broker.write(topic, [rating(secret, "w"), rating("c", "w", 5)], key=b"w")
        broker.write(topic, [{"user": secret, "item": "v", "rating": "?"}], key=b"bad")
        broker.admin.create_partitions({topic: 3})
        until(lambda: len(running.status().positions) == 3)

        report = run("forget", secret, "--kafka", broker.address, "--topic", topic, "--json").json()
        assert report["tombstones"] == {topic: 17}

        def mentions(records):
            texts = [(record.key + (record.value or b"")) for record in records]
            return [text for text in texts if b"to-forget" in text and b'"forget"' not in text]

        broker.compact(topic, lambda records: not mentions(records))
        with following(tmp_path / "new", broker.address, topic) as new:
            for replica in (running, new):
                others = {("a", "x"): 2, ("b", "z"): 1, ("c", "w"): 5}
                assert replica.reach(*broker.ends(topic)) == others
                counts = replica.model.counts()
                assert (counts.users, counts.interactions, counts.trust_statements) == (3, 0, 0)
    files = [file for folder in ("running", "new") for file in (tmp_path / folder).iterdir()]
    assert not any(b"to-forget" in file.read_bytes() for file in files)


def test_what_is_written_under_a_key_during_its_erasure_survives(broker, tmp_path, monkeypatch):
    topic, send_tombstones = broker.topic(**COMPACTED), EventProducer.erase
    broker.write(topic, [rating("a", "x", 1)], key=b"again")
    broker.write(topic, [rating("a", "y", 1)], key=b"shared")
    broker.write(topic, [rating("a", "z", 1)], key=b"late")

    def overtaken(producer, keys):
        broker.write(topic, [rating("a", "x", 5)], key=b"again")
        broker.write(topic, [rating("b", "y", 4)], key=b"shared")
        broker.write(topic, [rating("a", "z", 2, NOW - 60)], key=b"late")
        send_tombstones(producer, keys)

    monkeypatch.setattr(EventProducer, "erase", overtaken)
    erase(settings_for(broker.address, topic), Scale(1, 5), "a")
    left = broker.compact(
        topic, lambda records: all(r.offset > 6 or r.offset == 3 for r in records)
    )
    assert not any(b'"z"' in (record.value or b"") for record in left)
    with following(tmp_path, broker.address, topic) as new:
        assert new.reach(*broker.ends(topic)) == {("a", "x"): 5, ("b", "y"): 4}


def test_a_service_erases_and_says_what_stays_in_a_topic_that_is_not_compacted(broker, tmp_path):
    topic = broker.topic()
    with following(tmp_path, broker.address, topic) as follower:
        follower.publish([Rating("a", "x", 4, time.time() + 200), Rating("b", "x", 2)])
        erasure = follower.erase("a")
        assert (erasure.not_compacted, erasure.tombstones) == ([topic], {})
        assert held(follower.model) == {("b", "x"): 2}


def test_merges_a_shelf_and_its_experiment_survive_compaction(broker, tmp_path):
    topic, variants = broker.topic(3, **COMPACTED), {"old": {"external": True}, "new": {}}
    events = [Shelf("home", variants=variants, timestamp=NOW - age) for age in (90, 99)]
    for k in range(12):
        events += [
            Merge("browser", f"user{k}", NOW - 79 + 2 * k),
            Interaction("browser", "x", "purchase", NOW - 80 + 2 * k, revenue=k + 1),
            Merge(f"cookie{k}", f"user{k}", NOW - 9),
            Interaction(f"cookie{k}", "y", "view", NOW - 85),
        ]
    with following(tmp_path / "running", broker.address, topic) as running:
        with producing(broker.address, topic) as producer:
            producer.send(events)
            producer.send(events)
        running.reach(*broker.ends(topic))
        broker.compact(topic, lambda records: len(records) <= len(events))
        with following(tmp_path / "new", broker.address, topic) as new:
            new.reach(*broker.ends(topic))
            result = new.model.experiment("home")
            assert result == running.model.experiment("home")
            assert result.since == NOW - 90
            assert sum(variant.converted for variant in result.variants) == 12
            assert sum(variant.revenue for variant in result.variants) == 78
