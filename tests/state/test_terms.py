import pickle
import random

import pytest

from tests.oracles.social import MOST_READ, ContentOracle
from tests.oracles.world import World
from trustream import Recommender
from trustream.methods.content.tfidf import TfIdf, like_items
from trustream.state.items import catalogue

ITEMS = 3_000


def near(workspace, item):
    tfidf = workspace.derived(TfIdf)
    tfidf.prepare()
    items, cosines = like_items(tfidf, workspace.items.find(item))
    return dict(zip(map(workspace.items.names.__getitem__, items), cosines, strict=True))


def test_a_bounded_search_reads_a_sample_that_only_the_current_details_decide():
    chance, model, events = random.Random(1), Recommender(), []
    for item in [*range(ITEMS), *chance.sample(range(ITEMS), ITEMS // 2)]:
        words = [f"w{k}" for k in range(40) if chance.random() < 8 / (k + 8)]
        events.append({"type": "item", "item": f"i{item}", "text": " ".join(words)})
    for start in range(0, len(events), 70):
        model.apply(events[start : start + 70])
    oracle = ContentOracle(World.after(events))
    for item in ("i0", "i1"):
        assert sum(oracle.having[term] for term in oracle.vectors[item]) > 1.5 * MOST_READ
        expected = oracle.near(oracle.vectors[item])
        for one in (model, pickle.loads(pickle.dumps(model))):
            assert one.state.read(near, item) == pytest.approx(expected)


def test_text_is_read_while_queries_go_on(monkeypatch):
    model, count_terms, was_locked = Recommender(), catalogue.count_terms, []

    def watched(descriptions):
        for counts in count_terms(descriptions):
            was_locked.append(model.state.readers.lock._is_owned())
            yield counts

    monkeypatch.setattr(catalogue, "count_terms", watched)
    model.apply({"type": "item", "item": "x", "title": "Tea", "text": "green tea"})
    assert was_locked == [False]


def test_a_long_query_keeps_its_catalogue_while_items_change():
    model = Recommender()
    model.apply({"type": "item", "item": item, "text": "tea", "price": 1} for item in "xy")

    def long_query(workspace):
        workspace.reading_since = 1e-9
        model.apply({"type": "item", "item": "x", "price": 2})
        assert model.state.data.catalogue.terms is workspace.catalogue.terms
        model.apply({"type": "item", "item": f"new{k}", "text": "tea"} for k in range(100))
        model.delete_item("y")
        return workspace.catalogue[workspace.items.find("x")].attributes, near(workspace, "x")

    attributes, alike = model.state.read(long_query)
    assert (attributes, alike.keys()) == ({"price": 1}, {"x", "y"})
    assert len(model.state.read(near, "x")) == 101
