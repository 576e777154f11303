"""Merges from trackers' records and files, over HTTP, and through Kafka's compaction."""

import json

import pytest

from tests.state.test_extras import as_records
from tests.state.test_merges import merge, owned, view
from tests.support.broker import COMPACTED
from tests.support.following import following
from tests.support.serving import Rig
from trustream import Client, Recommender, read_source
from trustream.stream.records.mapping import RecordMapping
from trustream.stream.table import parse_python_events

NOW = 1_700_000_000
VIEWED = {"type": "track", "event": "Product Viewed"}
TRACKED = [
    VIEWED | {"anonymousId": "c1", "properties": {"sku": "x"}, "timestamp": NOW},
    {"type": "identify", "anonymousId": "c1", "userId": "ann", "timestamp": NOW + 1},
    {"type": "identify", "userId": "cat", "timestamp": NOW + 2},
    VIEWED | {"anonymousId": "c1", "properties": {"sku": "y"}, "timestamp": NOW + 3},
    VIEWED
    | {"anonymousId": "c1", "userId": "bob", "properties": {"sku": "z"}, "timestamp": NOW + 4},
]
BY_ANY_RECORD = [("ann", "x"), ("bob", "y"), ("bob", "z")]
EITHER_ID = "userId || anonymousId"


@pytest.mark.parametrize("source", ["topic", "file"])
@pytest.mark.parametrize(
    ("ids", "expected"),
    [
        ({"user": EITHER_ID, "from": "anonymousId"}, BY_ANY_RECORD),
        ({"user": "userId", "session": "anonymousId", "from": "anonymousId"}, BY_ANY_RECORD),
        (
            {"user": EITHER_ID, "from": "type == 'identify' && anonymousId || ''"},
            [("ann", "x"), ("bob", "z"), ("c1", "y")],
        ),
    ],
)
def test_a_record_with_both_ids_is_a_merge(tmp_path, source, ids, expected):
    fields = ids | {"item": "properties.sku", "action": "event"}
    model, mapping = Recommender(), RecordMapping(fields, actions={"Product Viewed": "view"})
    if source == "topic":
        assert not as_records(model, TRACKED, mapping).rejected
    else:
        (path := tmp_path / "tracked.jsonl").write_text("\n".join(map(json.dumps, TRACKED)))
        model.ingest(read_source(path, mapping=mapping))
    assert owned(model) == expected


def test_a_table_with_both_ids_and_a_file_of_our_events(tmp_path):
    (tmp_path / "visits.csv").write_text("customer,cookie,item\n,c1,x\nann,c1,y\n,c1,z\n")
    lines = [view("c2", "x", NOW), merge("bob", "c2", NOW + 1)]
    (tmp_path / "events.jsonl").write_text("\n".join(map(json.dumps, lines)))
    model = Recommender()
    model.ingest(read_source(tmp_path / "visits.csv", columns="session=cookie,from=cookie"))
    model.ingest(read_source(tmp_path / "events.jsonl"))
    assert owned(model) == [("ann", "x"), ("ann", "y"), ("bob", "x"), ("session:c1", "z")]


def test_by_client_and_on_the_command_line(tmp_path, run):
    with Rig(folder := tmp_path / "state") as rig, Client(rig.url) as client:
        rig.start()
        client.interact_many(["c1", "c2", "c3"], ["x", "y", "z"])
        assert client.merge_users("ann", "c1").stored == 1
        assert run("merge-users", "ann", "c2", "--url", rig.url).code == 0
        assert client.export_user("ann") == rig.service.model.export_user("ann")
    assert run("merge-users", "ann", "c3", "--state", folder).code == 0
    assert owned(Recommender.load(folder)) == [("ann", item) for item in "xyz"]


@pytest.mark.slow
def test_erasure_takes_a_browsers_records_as_far_as_they_were_the_users(broker, tmp_path):
    topic = broker.topic(2, **COMPACTED, delete_retention_ms=1_000)
    events = [view("c", "bobs", 1), merge("bob", "c", 2), view("older", "secret", 1)]
    events += [merge("c", "older", 3), view("c", "secret", 4), merge("ann", "c", 5)]
    events += [view("c", "cats", 6, fingerprint="10.0.0.7"), merge("cat", "c", 7)]
    with following(tmp_path / "running", broker.address, topic) as running:
        model = running.model
        running.publish(model.date(parse_python_events(events, model.scale), NOW).events)
        running.erase("ann")
        left = broker.compact(topic, lambda records: all(record.value for record in records))
        assert [json.loads(it.value)["type"] for it in left if b"ann" in it.value] == ["forget"]
        assert not any(b"secret" in it.value or b"10.0.0.7" in it.value for it in left)
        broker.write(topic, [view("c", "late", 4)], key=b"late")
        with following(tmp_path / "new", broker.address, topic) as new:
            for replica in running, new:
                replica.reach(*broker.ends(topic))
                assert owned(replica.model) == [("bob", "bobs"), ("cat", "cats")]
            # Each state hashes fingerprints under a secret of its own.
            (seen, link), (seen_anew, link_anew) = (
                it.export_user("cat") for it in (model, new.model)
            )
            seen_anew.fingerprint = seen.fingerprint
            assert (seen, link) == (seen_anew, link_anew)
