"""Deleting one interaction among several, and putting it back."""

import itertools
import json

import pytest

from tests.state.test_time_rule import Direct, Intake
from trustream import Recommender, read_source
from trustream.stream.events import Delete, Interaction

PAIR = {"user": "a", "item": "x"}
VIEWS = [PAIR | {"action": "view", "timestamp": 1e9 + step} for step in range(3)]
OTHERS = [VIEWS[1] | {"action": "cart"}, VIEWS[1] | {"action": None, "rating": 3}]
DELETE = VIEWS[1] | {"type": "delete", "exact": True}


def viewed(model):
    return [past.timestamp - 1e9 for past in model.history("a") if past.action == "view"]


@pytest.mark.parametrize("way", [Direct, Intake])
def test_it_takes_one_which_a_resend_does_not_revive_and_a_new_id_does(way):
    target = way()
    target.send(*VIEWS, *OTHERS)
    target.send(DELETE)
    target.send(*VIEWS)
    assert (viewed(target.model), len(target.model.history("a"))) == ([2, 0], 4)
    target.send(VIEWS[1] | {"id": "back"})
    target.send(*VIEWS)
    assert viewed(target.model) == [2, 1, 0]
    target.send(DELETE)
    assert viewed(target.model) == [2, 0]


@pytest.mark.parametrize("partitions", list(itertools.permutations([0, 1])))
@pytest.mark.parametrize("is_put_back", [False, True])
def test_replicas_agree_in_whatever_order_partitions_are_read(partitions, is_put_back):
    views = [Interaction("a", "x", "view", 1e9 + step) for step in range(3)]
    posts = [Delete("a", "x", 1e9 + 1, action="view", exact=True)]
    posts += [Interaction("a", "x", "view", 1e9 + 1, "back")] * is_put_back
    for place in range(len(posts) + 1):
        model = Recommender()
        model.ingest(posts[:place], partitions[0])
        model.ingest(views, partitions[1])
        model.ingest(posts[place:], partitions[0])
        assert viewed(model) == ([2, 1, 0] if is_put_back else [2, 0])


def test_it_is_read_from_a_file_and_outlasts_saving(tmp_path):
    (tmp_path / "events.jsonl").write_text("\n".join(map(json.dumps, [*VIEWS, DELETE])))
    model = Recommender()
    model.ingest(read_source(tmp_path / "events.jsonl"))
    model.save(tmp_path / "state")
    loaded = Recommender.load(tmp_path / "state")
    loaded.apply(VIEWS)
    assert viewed(model) == viewed(loaded) == [2, 0]


@pytest.mark.parametrize(
    "fault", [{"action": None}, {"action": "rating"}, {"timestamp": None}, {"exact": "yes"}]
)
def test_one_that_names_no_interaction_is_refused(fault):
    with pytest.raises(ValueError, match="exact"):
        Recommender().apply([DELETE | fault])
