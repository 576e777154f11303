"""Several topics at once, other people's topics, and ranges that are skipped."""

import shutil
import time

import pytest

from tests.support.broker import COMPACTED, free_ports
from tests.support.following import following, held, rating, ratings
from tests.support.serving import until
from trustream.stream.events import Rating
from trustream.stream.kafka.settings import Topic
from trustream.stream.kafka.skips import OffsetRange, TimeRange
from trustream.stream.records.mapping import RecordMapping
from trustream.stream.records.registry import RegistrySettings

STARS = RecordMapping({"user": "who.id", "rating": "stars"}, skip_if="is_bot")


def change(row):
    return {"op": "c", "before": None, "after": row, "source": {"table": "reviews"}}


def test_each_topic_has_its_mapping_and_replicas_agree_in_any_order(broker, tmp_path):
    plain, nested = Topic(broker.topic(2)), Topic(broker.topic(), STARS)
    broker.write(plain.name, [rating("tie", "x", 1, 100), rating("a", "x", 2)], partition=1)
    theirs = {"who": {"id": "tie"}, "item": "x", "stars": 5, "timestamp": 100}
    broker.write(nested.name, [theirs, theirs | {"is_bot": True}, b"?"])
    with (
        following(tmp_path / "one", broker.address, [plain, nested]) as one,
        following(tmp_path / "other", broker.address, [nested, plain]) as other,
    ):
        one.publish([Rating("posted", "x", 3)])
        status = one.status()
        for replica in (one, other):
            replica.reach(0, 2, topic=plain.name)
            replica.reach(3, topic=nested.name)
            assert len(replica.reach(1, topic=status.post_topic)) == 3
        assert held(one.model) == held(other.model)
        counted = one.status().topics[nested.name]
        assert (counted.passed_over, counted.rejected) == (1, 1)
    assert (broker.ends(plain.name), broker.ends(nested.name)) == ([0, 2], [3])
    with following(tmp_path / "one", broker.address, [plain, nested]) as one:
        until(lambda: one.caught_up)
        assert (one.status().passed_over, one.status().rejected) == (1, 1)
    with following(tmp_path / "one", broker.address, [nested], post_topic=status.post_topic) as one:
        assert f"a different one from {plain.name}" in one.stopped()


def test_replay_and_forget_write_where_the_files_service_reads_posts(broker, run, tmp_path):
    theirs, config = broker.topic(), tmp_path / "site.toml"
    config.write_text(
        f'state = "model"\nkafka = "{broker.address}"\nkafka-setting = {{ linger_ms = 1 }}\n'
        f'[topics.{theirs}]\nfields = {{ user = "who.id" }}\n'
    )
    (tmp_path / "old.csv").write_text("user,item,rating\na,x,5\nb,x,1\n")
    assert run("replay", "old.csv", "--config", config).code == 0
    erasure = run("forget", "a", "--config", config, "--json").json()
    assert (erasure["tombstones"], erasure["not_compacted"]) == (
        {f"trustream.{theirs}": 1},
        [theirs],
    )
    assert broker.ends(theirs) == [0]
    assert "no topic misspelt" in run("forget", "a", "--config", config, "--topic", "misspelt").err
    assert not any("misspelt" in name for name in broker.admin.list_topics())
    with following(
        tmp_path / "state", broker.address, theirs, fields={"user": "who.id"}
    ) as replica:
        assert replica.reach(4, topic=f"trustream.{theirs}") == {("b", "x"): 1}


@pytest.mark.slow
def test_nothing_is_written_to_debeziums_topic_even_if_it_needs_no_mapping(broker, tmp_path):
    topic = broker.topic(**COMPACTED)
    broker.write(topic, [change(rating("a", "x"))], key={"id": 1})
    broker.write(topic, [change(rating("b", "x"))], key={"id": 2})
    with following(tmp_path / "first", broker.address, topic) as follower:
        follower.publish([Rating("a", "y", 4), Rating("c", "y", 4)])
        erasure = follower.erase("a")
        assert (erasure.left, erasure.tombstones) == ({topic: 1}, {f"trustream.{topic}": 1})
    with following(tmp_path / "new", broker.address, topic) as follower:
        until(lambda: follower.why_not_ready() is None)
        assert set(held(follower.model)) == {("b", "x"), ("c", "y")}
    with (
        following(tmp_path / "told", broker.address, topic, post_topic=topic) as follower,
        pytest.raises(PermissionError, match="another system's records"),
    ):
        follower.publish([Rating("c", "y", 4)])
    assert broker.ends(topic) == [2]


def test_a_registry_that_is_down_stalls_its_topic_alone_and_rejects_nothing(broker, tmp_path):
    framed, plain = Topic(broker.topic()), Topic(broker.topic())
    broker.write(framed.name, [b"\0\0\0\0\7\2a\2x\6"])
    registry = RegistrySettings(f"http://127.0.0.1:{free_ports(1)}")
    with following(tmp_path, broker.address, [framed, plain], registry=registry) as follower:
        assert "registry" in until(lambda: follower.status().topics[framed.name].waiting)
        broker.write(plain.name, ratings(2))
        assert len(follower.reach(2, topic=plain.name)) == 2
        stalled = follower.status().topics[framed.name]
        assert (stalled.positions, stalled.rejected, stalled.caught_up) == ({0: 0}, 0, False)
        assert follower.why_not_ready()


@pytest.mark.slow
def test_a_restored_backup_skips_stored_ranges_of_offsets_and_times(broker, tmp_path):
    topic, hour_ago = broker.topic(), int(time.time() - 3_600) * 1000
    broker.write(topic, ratings(2), timestamp_ms=hour_ago)
    with following(tmp_path / "state", broker.address, topic) as follower:
        follower.reach(2)
    shutil.copytree(tmp_path / "state", tmp_path / "backup")
    broker.write(topic, [*ratings(3, "junk"), rating("a", "good")], timestamp_ms=hour_ago + 1)
    skips = OffsetRange.parse("0:2..4"), TimeRange(hour_ago + 1_000, hour_ago + 2_000)
    with following(tmp_path / "backup", broker.address, topic, skips=skips) as follower:
        assert len(follower.reach(6)) == 3
    forget = {"type": "forget", "user": "u0"}
    broker.write(topic, [*ratings(4, "more junk"), forget], timestamp_ms=hour_ago + 1_000)
    broker.write(topic, [rating("b", "good")], timestamp_ms=hour_ago + 2_000)
    with following(tmp_path / "backup", broker.address, topic) as follower:
        assert set(follower.reach(12)) == {("u1", "x"), ("a", "good"), ("b", "good")}
        assert (follower.status().passed_over, len(follower.status().skips)) == (7, 2)
    for skip, refusal in [
        (OffsetRange(0, 1, 4), "has already read offset 1"),
        (TimeRange(hour_ago, hour_ago + 1), "has already read offset 0"),
        (OffsetRange(0, 2, 400), "no such offset"),
    ]:
        with following(tmp_path / "state", broker.address, topic, skips=(skip,)) as follower:
            assert refusal in follower.stopped()


def test_forget_finds_records_that_give_no_event_and_leaves_other_peoples(broker, run, tmp_path):
    topic, config = broker.topic(cleanup_policy="compact"), tmp_path / "site.toml"
    config.write_text(
        f'kafka = "{broker.address}"\n[topics.{topic}]\n'
        'fields = { user = "who.id" }\nskip-if = "is_bot"\n'
    )
    values = {
        b"passed over": {"who": {"id": 7}, "is_bot": True},
        b"cut short": b'{"who": {"id": 7}, "it',
        b"another user's, passed over": {"id": 7, "who": {"id": 8}, "is_bot": True},
        b"another user's, rejected": {"id": 7, "who": {"id": 8}},
    }
    for key, value in values.items():
        broker.write(topic, [value], key=key)
    assert run("forget", "7", "--config", config).code == 0
    assert [record.key for record in broker.read(topic) if not record.value] == list(values)[:2]
