"""What may happen to a topic, to the reader and to the store while a state follows."""

import os
import signal
import time

import pytest
from kafka import KafkaConsumer, OffsetAndMetadata, TopicPartition

from tests.support.following import following, held, rating, ratings, settings_for
from tests.support.serving import until
from trustream import Recommender
from trustream.consumers.kafka import reader, reader_process
from trustream.consumers.kafka.bookmark import Bookmark
from trustream.consumers.kafka.messages import Moved, Poll, ReadingJob
from trustream.consumers.kafka.positions import CannotFollowError, place
from trustream.consumers.kafka.survey import TopicView
from trustream.methods.durable import DurableRecommender
from trustream.stream.events import Delete, Fit, Interaction, Item, Rating
from trustream.stream.kafka.settings import Topic
from trustream.stream.values import Scale


@pytest.mark.slow
def test_a_missing_topic_is_awaited_and_not_created(broker, tmp_path):
    with following(tmp_path, broker.address, "made-later") as follower:
        assert "does not exist" in until(lambda: follower.status().waiting)
        assert not follower.caught_up
        assert "made-later" not in broker.admin.list_topics()
        broker.write(broker.topic(name="made-later"), ratings(2))
        assert len(follower.reach(2)) == 2
        assert follower.caught_up
        broker.admin.delete_topics(["made-later"])
        until(lambda: "does not exist" in (follower.status().waiting or ""))
        assert "made-later" not in broker.admin.list_topics()


def test_added_partitions_are_read_from_their_start(broker, tmp_path):
    topic = broker.topic()
    broker.write(topic, ratings(2))
    with following(tmp_path, broker.address, topic) as follower:
        follower.reach(2)
        broker.admin.create_partitions({topic: 2})
        broker.admin.wait_for_topics([topic])
        broker.write(topic, ratings(3, "y"), partition=1)
        assert len(follower.reach(2, 3)) == 5


def test_stored_positions_reach_the_group(broker, tmp_path):
    topic = broker.topic(2)
    broker.write(topic, ratings(3), partition=1)
    with following(tmp_path, broker.address, topic):
        until(lambda: broker.group_offsets(topic, topic) == {0: 0, 1: 3})


def test_offsets_that_we_did_not_commit_are_never_overwritten(broker, tmp_path, caplog):
    topic, group = broker.topic(), f"billing-{tmp_path.name}"
    broker.write(topic, ratings(3))
    with KafkaConsumer(bootstrap_servers=broker.address, group_id=group) as billing:
        billing.commit({TopicPartition(topic, 0): OffsetAndMetadata(1)}, timeout_ms=120_000)
    with following(tmp_path, broker.address, topic, group=group) as follower:
        follower.reach(3)
        until(lambda: "holds another application's offsets" in caplog.text)
    assert broker.group_offsets(group, topic) == {0: 1}


def test_a_format_1_bookmark_goes_on_from_its_positions(broker, tmp_path):
    topic = broker.topic(2)
    # A stray record, the first to be read now, does not make the topic someone else's.
    broker.write(topic, [*ratings(3), b"\0stray", *ratings(5)[3:]], partition=1)
    topic_id = broker.admin.describe_topics([topic])[0]["topic_id"]
    with DurableRecommender(tmp_path) as stored:
        stored.model.origin.update({"topic": topic, "topic_id": topic_id, "started_at": {}})
        stored.model.origin.update({"positions": {"0": 0, "1": 3}, "skipped": 7, "trial": None})
        stored.commit()
    for _restart in range(2):
        with following(tmp_path, broker.address, topic) as follower:
            assert set(follower.reach(0, 6)) == {("u3", "x"), ("u4", "x")}
            assert (follower.status().skipped, follower.status().post_topic) == (7, topic)


@pytest.mark.slow
def test_a_recreated_topic_stops_the_state_until_it_is_told_to_switch(broker, tmp_path):
    topic = broker.topic()
    broker.write(topic, ratings(5))
    with following(tmp_path, broker.address, topic) as follower:
        follower.reach(5)
        # Held still, the reader wakes to a topic in which its position is valid again.
        process = follower.process
        process.send_signal(signal.SIGSTOP)
        broker.recreate(topic)
        broker.write(topic, ratings(8, "y"))
        process.send_signal(signal.SIGCONT)
        assert "is a different one" in follower.stopped()
        assert len(held(follower.model)) == 5
        with pytest.raises(OSError, match="is a different one"):
            follower.publish([Rating("a", "x", 3)])
    with following(tmp_path, broker.address, topic) as follower:
        assert "--switch-topic" in follower.stopped()
    with following(tmp_path, broker.address, topic, switch_topic=True) as follower:
        assert len(follower.reach(8)) == 13
    with following(tmp_path, broker.address, broker.topic()) as follower:
        assert f"a different one from {topic}" in follower.stopped()


def test_a_state_that_has_read_nothing_may_change_its_topic(broker, tmp_path):
    for topic in (broker.topic(), broker.topic()):
        with following(tmp_path, broker.address, topic) as follower:
            until(lambda: follower.caught_up or follower.failure)
            assert follower.failure is None


def test_a_log_that_ends_before_our_position_is_a_different_topic():
    view = TopicView(None, first={0: 0}, committed_end={0: 3}, end={0: 3})
    with pytest.raises(CannotFollowError, match="read up to 5 but ends at 3"):
        place(Bookmark(None, {0: 5}), view, Topic("ratings"))


@pytest.mark.slow
def test_retention_passing_our_position_stops_until_the_gap_is_skipped(broker, tmp_path, caplog):
    topic, old, new = broker.topic(), tmp_path / "old", tmp_path / "new"
    broker.write(topic, ratings(3))
    with following(old, broker.address, topic) as follower:
        follower.reach(3)
    broker.write(topic, ratings(9, "y"))
    broker.admin.delete_records({TopicPartition(topic, 0): 10})
    with following(old, broker.address, topic) as follower:
        assert "gap of 7 unread records" in follower.stopped()
        assert "up to offset 3 and now starts at 10" in follower.failure
        assert "--skip-gap" in follower.failure
    with following(old, broker.address, topic, skip_gap=True) as follower:
        assert len(follower.reach(12)) == 5
        assert follower.status().skipped == 7
    with following(new, broker.address, topic) as follower:
        assert len(follower.reach(12)) == 2
        assert follower.status().started_at == {0: 10}
        assert "partition 0 starts at offset 10" in caplog.text


def test_retention_passing_a_running_follower_stops_it(broker, tmp_path):
    topic = broker.topic()
    with following(tmp_path, broker.address, topic) as follower:
        until(lambda: follower.caught_up)
        # Without the lock the follower applies nothing, and the reader soon blocks on its pipe.
        with follower.model.lock:
            broker.write(
                topic, [rating("a", f"{n:0250}") for n in range(15_000)], batch_size=500_000
            )
            broker.admin.delete_records({TopicPartition(topic, 0): 15_000})
        assert "now starts at 15000" in follower.stopped()


@pytest.mark.slow
@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP])
def test_a_dead_or_frozen_reader_is_replaced(broker, tmp_path, monkeypatch, caplog, blow):
    topic = broker.topic()
    broker.write(topic, ratings(2))
    with following(tmp_path, broker.address, topic) as follower:
        follower.reach(2)
        monkeypatch.setattr(reader_process, "SILENCE_SECONDS", 2)
        follower.process.send_signal(blow)
        until(lambda: "the reader process ended" in caplog.text)
        monkeypatch.undo()
        broker.write(topic, ratings(2, "y"))
        assert len(follower.reach(4)) == 4
        pid = follower.process.pid
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)


def test_a_partition_that_gives_nothing_although_it_is_behind_is_a_stall(broker, monkeypatch):
    topic = broker.topic(2)
    broker.write(topic, ratings(2), partition=1)
    monkeypatch.setattr(reader, "STALL_SECONDS", 0.5)

    def hear(message):
        assert isinstance(message, Moved) or not message.caught_up
        if isinstance(message, Poll):
            stalling._consumer.pause(TopicPartition(topic, 1))

    job = ReadingJob(settings_for(broker.address, topic), Topic(topic), Scale(1, 5), Bookmark())
    stalling = reader.Reader(job, hear)
    with (
        stalling._surveyor._admin,
        stalling._consumer,
        pytest.raises(OSError, match="1 has stalled at offset 0"),
    ):
        stalling.run()


def test_an_error_while_applying_is_a_failure_and_moves_no_position(broker, tmp_path):
    topic = broker.topic()
    with following(tmp_path, broker.address, topic) as follower:
        follower._feeds[topic]._before_ingest = lambda events: 1 / 0
        broker.write(topic, ratings(2))
        assert "ZeroDivisionError" in follower.stopped()
        assert not follower.caught_up
    with following(tmp_path, broker.address, topic) as follower:
        assert len(follower.reach(2)) == 2


@pytest.mark.parametrize("fields", [None, {"user": "userId", "timestamp": "ts"}])
def test_every_replica_reads_a_fit_from_the_topic_for_posts(broker, tmp_path, fields):
    def fit_of(follower):
        return follower.model.state.read(lambda workspace: workspace.fit)

    topic = broker.topic()
    options = {"fields": fields, "post_topic": topic}
    with following(tmp_path / "first", broker.address, topic, **options) as first:
        first.publish([Fit({"weights": [0.5]}, 20.0), Fit({"weights": [9]}, 10.0)])
        assert fit_of(first) == (10, {"weights": [9]})
    with following(tmp_path / "second", broker.address, topic, **options) as second:
        assert second.reach(2) == {}
        assert fit_of(second) == (10, {"weights": [9]})


def test_a_post_with_an_event_over_the_topics_limit_writes_none(broker, tmp_path):
    topic = broker.topic(max_message_bytes=2_000)
    small = [Rating(f"u{number}", "x", 3, 1.0) for number in range(300)]
    with following(tmp_path, broker.address, topic) as follower:
        with pytest.raises(ValueError, match="over 2,000 bytes"):
            follower.publish([*small, Item("x", text="long " * 400)])
        assert broker.read(topic) == []
        follower.publish([*small, Item("x", text="long " * 300)])
        assert len(held(follower.model)) == len(small)


@pytest.mark.parametrize("carts", [1, 30])
@pytest.mark.parametrize("fields", [{"user": "userId", "timestamp": "ts"}, {"id": "uuid"}])
def test_a_resend_with_no_time_is_a_repeat_in_a_mapped_topic(broker, tmp_path, fields, carts):
    """It reached two replicas before either had read the other's record."""
    topic, now = broker.topic(), time.time()
    events = [Interaction("a", "x", "cart", id=str(number)) for number in range(carts)]
    with following(tmp_path, broker.address, topic, fields=fields, post_topic=topic) as follower:
        follower.publish(Recommender().date(events, now - 30).events)
        assert len(follower.model.history("a")) == carts
        follower.publish([Delete("a", "x", now - 20)])
        follower.publish(Recommender().date(events, now - 10).events)
        assert follower.model.history("a") == []
