"""The fit is one document for the whole state: the newest wins, or the last of a topic."""

import itertools
import math
import pickle

import pytest

from trustream import Recommender, read_source
from trustream.methods.durable import DurableRecommender
from trustream.state.storage.database import backup
from trustream.stream.events import Fit
from trustream.stream.kafka.keys import RecordKeys
from trustream.stream.records.body import decode_body


def fit(timestamp=None, **content):
    return {"type": "fit", "fit": content, "timestamp": timestamp}


def fit_of(model):
    return model.state.read(lambda workspace: workspace.fit)


def test_the_newest_wins_whatever_the_order_and_the_streams_time_stays():
    found = []
    for events in itertools.permutations([fit(50, w=1), fit(90, w=2), fit(90, w=3)]):
        model = Recommender()
        assert fit_of(model) is None
        for event in events:
            model.apply(event)
        model.learn_one("a", "x", 3)
        assert model.history("a")[0].timestamp == 0
        found.append(fit_of(model))
    assert found[0].time == 90
    assert found == found[:1] * 6


def test_it_is_a_new_object_only_after_a_change():
    model = Recommender()
    model.apply(fit(5, w=[1.5]))
    first = fit_of(model)
    model.apply([fit(5, w=[1.5]), fit(4, w=[2])])
    assert fit_of(model) is first
    model.apply(fit(w=[2]))
    assert fit_of(model).content == {"w": [2]}


def test_it_outlasts_expiry_rebuilding_a_restart_and_a_backup(tmp_path):
    with DurableRecommender(tmp_path / "state", keep_days=1) as stored:
        model, first_data = stored.model, stored.model.state.data
        stored.commit()
        model.apply(fit(1, w={"a": 2**70}))
        stored.commit()
        assert fit_of(Recommender.load(tmp_path / "state")) == (1, {"w": {"a": 2**70}})
        model.interact_one("a", "x", x={"timestamp": 1e9})
        model.learn_many(["a"] * 3_000, ["x"] * 3_000, [2] * 3_000, range(3_000))
        assert model.state.data is not first_data
        stored.commit()
    backup(tmp_path / "state", tmp_path / "copy")
    for one in (model, pickle.loads(pickle.dumps(model)), Recommender.load(tmp_path / "copy")):
        assert fit_of(one) == (1, {"w": {"a": 2**70}})


def test_its_key_is_constant():
    keys = RecordKeys()
    assert keys.key(Fit({"w": 1}, 5.0), 9.0) == keys.key(Fit({}, 8.5, "id"), 9.0) == b'["fit"]'


def test_a_replica_that_reads_a_compacted_topic_has_the_fit_of_the_others():
    records, replica, new_replica = (
        [Fit({"w": 1}, 9.0), Fit({"w": 2}, 8.0)],
        Recommender(),
        Recommender(),
    )
    replica.ingest(records, partition=0)
    new_replica.ingest(records[-1:], partition=0)
    assert fit_of(replica) == fit_of(new_replica) == (8, {"w": 2})


def test_posts_and_files_refuse_it(tmp_path):
    text = '{"type": "fit", "fit": {}}'
    with pytest.raises(ValueError, match="type must be"):
        decode_body(text.encode(), Recommender().scale)
    (tmp_path / "events.jsonl").write_text('{"user": "a", "item": "x", "rating": 3}\n' + text)
    with pytest.raises(ValueError, match="type must be"):
        read_source(tmp_path / "events.jsonl")


@pytest.mark.parametrize("content", [[1], {"w": object()}, {"w": "x" * 600_000}])
def test_it_must_be_a_json_object_of_bounded_size(content):
    with pytest.raises(ValueError, match="fit m"):
        Recommender().apply({"type": "fit", "fit": content})


def test_an_item_was_added_when_its_oldest_current_field_was():
    def added_at(item):
        return model.state.read(lambda view: view.catalogue.added_at[view.items.find(item)])

    model, item = Recommender(), {"type": "item", "item": "x"}
    model.apply({"type": "item", "item": name, "title": name} for name in "ab")
    model.apply({"type": "item", "item": "c", "title": "c"})
    assert added_at("a") == added_at("b") < added_at("c")
    model.interact_one("u", "x")
    assert added_at("x") == -math.inf
    model.apply([item | {"price": 1, "timestamp": 30}, item | {"title": "T", "timestamp": 20}])
    assert added_at("x") == 20
    model.apply(item | {"title": "U", "timestamp": 40})
    assert added_at("x") == 30
    model.delete_item("x")
    assert added_at("x") == -math.inf
