"""Shelves over HTTP, by `Client`, on the command line and through Kafka."""

import json

import pytest

from tests.support.broker import COMPACTED
from tests.support.following import following, producing
from tests.support.serving import Rig, as_json
from trustream import Client, Recommender
from trustream.consumers.http.access import Keys
from trustream.stream.events import Shelf

NAME = "<b>Été & co/?</b>"
VARIANTS = {"old": {"external": True}, "new": {}}
FIELDS = {"list": "trending", "options": {"n": 2}, "variants": VARIANTS}


@pytest.fixture
def rig(tmp_path):
    with Rig(tmp_path / "state", keys=Keys(["full"], ["read"])) as rig:
        rig.start()
        yield rig


def test_every_interface_gives_the_same(rig, run, tmp_path):
    service, folder = ("--url", rig.url, "--api-key", "full"), ("--state", tmp_path / "state")
    model = rig.service.model
    assert run("set-shelf", NAME, json.dumps(FIELDS), *service).code == 0
    with Client(rig.url, "full") as client:
        client.interact_many(range(40), [k % 5 for k in range(40)], "purchase", revenue=range(40))
        client.apply({"type": "shelf", "name": NAME, **FIELDS})
        assert client.shelves() == model.shelves()
        assert client.experiment(NAME) == model.experiment(NAME)
        assert sum(variant.revenue for variant in client.experiment(NAME).variants) == 780
        users = {model.shelf(NAME, user).variant: user for user in range(40)}
        for variant, user in users.items():
            shown, own = client.shelf(NAME, user, exclude=[0]), model.shelf(NAME, user, exclude=[0])
            assert (shown, shown.variant, shown.external) == (own, variant, variant == "old")
            for source in service, folder:
                answer = run("shelf", NAME, user, "--exclude", 0, "--json", *source).json()
                assert (answer["items"], answer["variant"]) == (as_json(list(own)), variant)
        assert "your site shows its own" in run("shelf", NAME, users["old"], *service).out
        assert "Too little data" in run("experiment", NAME, *folder).out
        assert "old, new" in run("shelves", *service).out
        with pytest.raises(ValueError, match="no option 'size'"):
            client.apply({"type": "shelf", "name": NAME, "options": {"size": 1}})
        client.delete_shelf(NAME)
        with pytest.raises(ValueError, match="there is no shelf"):
            client.shelf(NAME)


def test_a_read_key_can_ask_for_a_shelf_and_do_no_more(rig):
    event = {"type": "shelf", "name": NAME, **FIELDS}
    with Client(rig.url, "full") as owner, Client(rig.url, "read") as reader:
        owner.apply(event)
        asked = rig.client.get(
            "/v1/shelf", params={"name": NAME}, headers={"Authorization": "Bearer read"}
        )
        assert asked.json() == {"name": NAME, "variant": "old", "external": True, "items": []}
        for call, argument in (reader.apply, event), (reader.experiment, NAME):
            with pytest.raises(PermissionError):
                call(argument)


def test_the_command_line_changes_a_folder(run, tmp_path):
    Recommender().save(folder := tmp_path / "shop")
    for name in "ab":
        assert run("set-shelf", name, "--state", folder).code == 0
    assert run("delete-shelf", "a", "--state", folder).code == 0
    assert "give JSON" in run("set-shelf", "b", "{", "--state", folder).err
    assert [it.name for it in Recommender.load(folder).shelves()] == ["b"]


@pytest.mark.slow
def test_replicas_agree_after_compaction_and_reject_a_bad_shelf(broker, tmp_path):
    topic, fields = broker.topic(**COMPACTED), {"user": "name"}
    with following(tmp_path / "running", broker.address, topic, fields=fields) as running:
        running.publish([Shelf("home", "trending", timestamp=20.0), Shelf("gone", timestamp=5.0)])
        with producing(broker.address, topic) as producer:
            producer.send([Shelf("home", timestamp=10.0), Shelf("gone", deleted=True)])
        for name, options in ("own", {"n": 1}), ("home", {"size": 1}):
            broker.write(topic, [{"type": "shelf", "name": name, "options": options}], key=name)
        broker.write(topic, [{"name": "ann", "item": "x", "rating": 3}] * 2, key="twice")
        broker.compact(topic, lambda records: [it.key for it in records].count(b'"twice"') < 2)
        with following(tmp_path / "new", broker.address, topic, fields=fields) as new:
            for replica in running, new:
                replica.reach(*broker.ends(topic))
                found = [(it.name, it.list) for it in replica.model.shelves()]
                assert found == [("home", "trending"), ("own", "recommend")]
                assert "no option 'size'" in replica.model.rejects.kept[0].reason
            assert running.model.shelves() == new.model.shelves()


def test_a_shelf_reranks_hits_from_every_interface(rig, run):
    service, hits = ("--url", rig.url, "--api-key", "full"), {"a": 1.0, "b": 9.0, "c": 2.0}
    with Client(rig.url, "full") as client:
        client.apply({"type": "shelf", "name": "s", "list": "rerank", "options": {"pin": {"a": 2}}})
        assert [it.item for it in client.shelf("s", hits=hits)] == ["b", "a", "c"]
    flags = [part for hit, score in hits.items() for part in ("--hit", f"{hit}={score}")]
    answer = run("shelf", "s", *flags, "--scored", "--explain", "--json", *service).json()
    assert [(it["item"], it["parts"][0]["name"]) for it in answer["items"]][1] == ("a", "pin")
