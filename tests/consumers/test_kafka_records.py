"""What a topic may hold: bad records, other field names, codecs, transactions, compaction."""

import json
import time

import pytest
from kafka import KafkaConsumer, TopicPartition

from tests.support.broker import COMPACTED, as_bytes
from tests.support.following import following, held, rating, ratings
from tests.support.serving import until
from trustream.stream.events import Forget, Rating


def test_bad_records_are_kept_and_the_good_ones_apply(broker, tmp_path):
    bad = {
        as_bytes(rating("a", "y", "abc")): "rating must be a finite number",
        b'{"user": "a", "item": "y", "rating": NaN}': "not valid JSON",
        b'{"user": "\xff", "item": "y", "rating": 3}': "UTF-8",
        as_bytes(rating("a", "y", 9)): "outside the scale 1 to 5",
        as_bytes([rating("a", "y"), {"user": "a"}]): "event 1: item is missing",
        b"[" * 100_000: "nested more than 32 deep",
        b"": "not valid JSON",
    }
    topic = broker.topic()
    broker.write(topic, [rating("a", "x", 4), *bad, [rating("b", "x", 2), rating("c", "x", 1)]])
    for _restart in range(2):
        with following(tmp_path, broker.address, topic) as follower:
            assert follower.reach(9) == {("a", "x"): 4, ("b", "x"): 2, ("c", "x"): 1}
            until(lambda: follower.caught_up)
            rejects = follower.model.rejects
            assert rejects.total == len(bad)
            for offset, (kept, record) in enumerate(zip(rejects.kept, bad, strict=True), 1):
                assert (kept.topic, kept.partition, kept.offset) == (topic, 0, offset)
                assert kept.record == record
                assert bad[record] in kept.reason


def test_a_rejected_record_is_kept_without_its_fingerprint(broker, tmp_path):
    topic = broker.topic()
    bad = [rating("a", "y", 9) | {"fingerprint": "10.0.0.7"}]
    bad += [rating("a", "y") | {"fingerprint": ["10.0.0.7"]}]
    broker.write(topic, [rating("a", "x"), *bad, rating("b", "x")])
    with following(tmp_path, broker.address, topic) as follower:
        follower.reach(4)
        assert [b'"item"' in reject.record for reject in follower.model.rejects.kept] == [True] * 2
    assert not any(b"10.0.0.7" in path.read_bytes() for path in tmp_path.iterdir())


def test_a_tombstone_deletes_the_rating_that_its_key_names(broker, tmp_path):
    topic = broker.topic()
    broker.write(topic, [rating("7", "x"), rating("7", "y")])
    broker.write(topic, [None], key=["rating", 7, "x"])
    broker.write(topic, [None], key=b"7")
    broker.write(topic, [rating("7", "z")])
    with following(tmp_path, broker.address, topic) as follower:
        assert set(follower.reach(5)) == {("7", "y"), ("7", "z")}
        [reject] = follower.model.rejects.kept
        assert reject.offset == 3
        assert "tombstone" in reject.reason


def test_a_new_state_stops_on_a_wrong_scale_and_keeps_nothing(broker, tmp_path):
    topic = broker.topic()
    broker.write(topic, [rating(f"u{n}", "x", 3 + n % 8) for n in range(1_200)])
    with following(tmp_path, broker.address, topic) as follower:
        assert "outside the scale 1 to 5" in follower.stopped()
        assert "--scale" in follower.failure
    assert not broker.group_offsets(topic, topic)
    with following(tmp_path, broker.address, topic, scale=(1, 10)) as follower:
        assert len(follower.reach(1_200)) == 1_200
        assert follower.model.rejects.total == 0


def test_other_field_names_stop_a_new_state_until_they_are_mapped(broker, tmp_path):
    topic = broker.topic()
    theirs = [{"userId": n, "movieId": 1, "rating": 4, "type": "click"} for n in range(600)]
    broker.write(topic, theirs[:300])
    with following(tmp_path, broker.address, topic) as follower:
        follower.reach(300)
        broker.write(topic, theirs[300:])
        assert "--field" in follower.stopped()
    names = {"user": "userId", "item": "movieId", "type": "kind"}
    with following(tmp_path, broker.address, topic, fields=names, post_topic=topic) as follower:
        assert len(follower.reach(600)) == 600
        assert follower.model.rejects.total == 0
        follower.publish([Forget("5")])
        assert ("5", "1") not in held(follower.model)
    assert json.loads(broker.read(topic)[-1].value) == {"kind": "forget", "userId": "5"}


@pytest.mark.parametrize(
    ("user", "value", "mended"),
    [("userId", 4, {"fields": {"user": "userId"}}), ("user", 9, {"scale": (1, 10)})],
)
def test_a_topic_of_rejects_is_not_ready_and_is_read_again_once_mended(
    broker, tmp_path, user, value, mended
):
    topic = broker.topic()
    broker.write(topic, [{user: n, "item": 1, "rating": value} for n in range(300)])
    with following(tmp_path, broker.address, topic) as follower:
        follower.reach(300)
        until(lambda: follower.caught_up)
        assert "all 300 records of a topic were rejected" in follower.why_not_ready()
    with following(tmp_path, broker.address, topic, **mended) as follower:
        until(lambda: follower.why_not_ready() is None)
        assert (len(held(follower.model)), follower.model.rejects.total) == (300, 0)


def test_an_established_state_never_stops_for_rejects(broker, tmp_path):
    topic = broker.topic()
    broker.write(topic, [*ratings(500), *[b"?"] * 3_000, rating("last", "x")])
    with following(tmp_path, broker.address, topic) as follower:
        assert len(follower.reach(3_501)) == 501
        assert follower.model.rejects.total == 3_000
        assert len(follower.model.rejects.kept) == 1_000


def test_every_codec_and_any_header_is_read(broker, tmp_path):
    topic, codecs = broker.topic(), ["gzip", "snappy", "lz4", "zstd"]
    for codec in codecs:
        broker.write(topic, ratings(200, codec), key=b"k" * 200, compression_type=codec)
    with broker.producer() as producer:
        producer.send(topic, as_bytes(rating("h", "x")), headers=[("trace", b"\xff" * 300)]).get()
    with following(tmp_path, broker.address, topic) as follower:
        expected = {(f"u{n}", codec): 1 + n % 5 for codec in codecs for n in range(200)}
        assert follower.reach(801) == expected | {("h", "x"): 3}


def test_the_present_is_the_records_own_time(broker, tmp_path):
    then = time.time() // 1 - 3 * 86_400
    events = [rating("a", "x"), rating("b", "x", 3, then + 60), rating("c", "x", 3, time.time())]
    topic = broker.topic()
    broker.write(topic, events, timestamp_ms=int(then * 1000))
    with following(tmp_path / "producer", broker.address, topic) as follower:
        follower.reach(3)
        times = {each.user: each.timestamp for each in follower.model.current_ratings()}
        assert times == {"a": then, "b": then + 60}
    topic = broker.topic(message_timestamp_type="LogAppendTime")
    broker.write(topic, events[:1], timestamp_ms=int(then * 1000))
    with following(tmp_path / "broker", broker.address, topic) as follower:
        follower.reach(1)
        [stamped] = follower.model.current_ratings()
        assert stamped.timestamp == broker.read(topic)[0].timestamp / 1000


def test_ties_go_to_the_later_position_whatever_arrives_first(broker, tmp_path):
    topic = broker.topic(2)
    broker.write(topic, [rating("a", "x", 1, 100), rating("a", "x", 2, 100)], partition=1)
    with following(tmp_path, broker.address, topic) as follower:
        follower.reach(0, 2)
    broker.write(topic, [rating("a", "x", 3, 100), [rating("b", "x", v, 100) for v in (4, 5)]])
    with following(tmp_path, broker.address, topic) as follower:
        assert follower.reach(2, 2) == {("a", "x"): 2, ("b", "x"): 5}


def transact(producer, topic, event, outcome):
    producer.begin_transaction()
    producer.send(topic, as_bytes(event), key=as_bytes(event["user"])).get()
    if outcome:
        getattr(producer, f"{outcome}_transaction")()


def test_only_committed_transactions_apply(broker, tmp_path):
    topic = broker.topic()
    with broker.producer(transactional_id=topic) as producer:
        producer.init_transactions()
        for user, outcome in [("a", "commit"), ("b", "abort"), ("c", "commit"), ("d", None)]:
            transact(producer, topic, rating(user, "x"), outcome)
        with following(tmp_path, broker.address, topic) as follower:
            assert set(follower.reach(6)) == {("a", "x"), ("c", "x")}
            assert follower.caught_up
            assert follower.status().lag == 1
            producer.abort_transaction()
            assert set(follower.reach(8)) == {("a", "x"), ("c", "x")}
            assert follower.status().lag == 0


@pytest.mark.slow
def test_markers_that_compaction_has_emptied_do_not_stop_the_stream(broker, tmp_path):
    topic = broker.topic(**COMPACTED, delete_retention_ms=0)
    with broker.producer(transactional_id=topic) as producer:
        producer.init_transactions()
        transact(producer, topic, rating("a", "x"), "commit")
        transact(producer, topic, rating("b", "x"), None)
        # A successor aborts the open transaction. Its marker stays, but is emptied.
        with broker.producer(transactional_id=topic) as successor:
            successor.init_transactions()

    def breaks_kafka_python(_records):
        options = {"bootstrap_servers": broker.address, "isolation_level": "read_committed"}
        with KafkaConsumer(**options) as consumer:
            consumer.assign([TopicPartition(topic, 0)])
            consumer.seek(TopicPartition(topic, 0), 2)
            try:
                consumer.poll(500)
            except RuntimeError:
                return True

    broker.compact(topic, breaks_kafka_python)
    with following(tmp_path, broker.address, topic) as follower:
        assert set(follower.reach(*broker.ends(topic))) == {("a", "x")}


def test_events_published_together_apply_in_order_across_partitions(broker, tmp_path):
    with following(tmp_path, broker.address, broker.topic(5)) as follower:
        now = time.time()
        before = [Rating("a", f"old{n}", 3, now) for n in range(20)]
        after = [Rating("a", f"new{n}", 3, now + 1e-6) for n in range(20)]
        follower.publish([*before, Forget("a", now), *after])
        assert set(held(follower.model)) == {("a", each.item) for each in after}


def test_a_forget_erases_earlier_ratings_of_the_same_second_in_every_partition(broker, tmp_path):
    with following(tmp_path, broker.address, broker.topic(5)) as follower:
        follower.publish([Rating(user, str(n), 3, 1e9) for user in "abcd" for n in range(20)])
        follower.publish([Forget(user, 1e9) for user in "abc"])
        assert {user for user, _ in held(follower.model)} == {"d"}


def test_an_older_bad_record_read_after_a_forget_is_kept_without_its_text(broker, tmp_path):
    topic = broker.topic()
    with following(tmp_path, broker.address, topic) as follower:
        broker.write(topic, [{"type": "forget", "user": user} for user in ("zo\u00eb", 4711)])
        follower.reach(2)
        late = [rating("zo\u00eb", "x", 9), b'{"user": 4711, "item', rating("other", "x", 9)]
        broker.write(topic, late, timestamp_ms=int(time.time() - 60) * 1000)
        follower.reach(5)
        broker.write(topic, [rating(4711, "after-returning", 9)])
        follower.reach(6)
        kept = [(reject.offset, bool(reject.record)) for reject in follower.model.rejects.kept]
        assert kept == [(2, False), (3, False), (4, True), (5, True)]


def test_an_export_has_the_users_rejected_records_and_nobody_elses(broker, run, tmp_path):
    topic = broker.topic()
    broker.write(
        topic,
        [
            {"by": {"id": 7}, "item": "x", "rating": 4},
            {"by": {"id": 7}, "item": "y", "rating": 99},
            {"by": {"id": 8}, "item": 7, "rating": 7, "id": 7},
            {"op": "c", "after": {"by": {"id": "7"}, "item": "z", "rating": 99}},
            b'{"by": {"id": 7}, "item": ',
            b'{"by": {"id": 77}, "item": ',
            {"padding": "x" * 3_000, "by": {"id": 7}},
            [{"by": {"id": 7}, "item": "x", "rating": 99}, {"by": {"id": 8}, "item": "private"}],
        ],
    )
    with following(tmp_path, broker.address, topic, fields={"user": "by.id"}) as follower:
        follower.reach(8)
    exported = run("export-user", "7", "--state", tmp_path).json()
    assert [event["item"] for event in exported["events"]] == ["x"]
    assert [record["offset"] for record in exported["rejected"]] == [1, 3, 4, 6, 7]
    assert [bool(record["record"]) for record in exported["rejected"]] == [True] * 4 + [False]
    assert "private" not in str(exported)
    with following(tmp_path, broker.address, topic, fields={"user": "by.id"}) as follower:
        follower.model.forget_user("7")
        assert [reject.users for reject in follower.model.rejects.kept] == [["77"]]
