"""A segment shapes popularity and trends, and a small one leans on the whole."""

import random
from collections import defaultdict

import pytest

from trustream import Recommender
from trustream.methods.lists import segments

SPANS = {"all": float("inf"), "hour": 3_600, "day": 86_400}


def ids(entries):
    return [entry.item for entry in entries]


def random_events(rng, count, first_user):
    return [
        {
            "type": "interaction",
            "user": f"u{rng.randrange(first_user, 60)}",
            "item": f"i{int(30 * rng.random() ** 2)}",
            "segment": rng.choice(["FR", "UK", "UK"]),
            "timestamp": 600 * rng.randrange(1, 400),
            "id": f"{rng.random()}",
        }
        for _ in range(count)
    ]


def expected_scores(events, span, most):
    start = max(event["timestamp"] for event in events) - span
    inside = [event for event in events if event["timestamp"] > start]
    own = [event for event in inside if event["segment"] == "FR"]
    cut = min(sorted(event["timestamp"] for event in own)[-most:], default=0)
    everybody, french = defaultdict(set), defaultdict(set)
    for event in inside:
        everybody[event["item"]].add(event["user"])
        if event["segment"] == "FR" and event["timestamp"] >= cut:
            french[event["item"]].add(event["user"])
    for_each = 3 / max(map(len, everybody.values())) if own else 1
    return {item: len(french[item]) + for_each * len(users) for item, users in everybody.items()}


@pytest.mark.parametrize("most", [20, 20_000])
def test_trending_is_exact_under_late_events_and_erasure(most, monkeypatch):
    monkeypatch.setattr(segments, "MOST_EVENTS", most)
    rng, model, events = random.Random(most), Recommender(auto_tune=False), []
    for turn in range(12):
        new = random_events(rng, 60, turn)
        model.apply(new)
        events += new
        if turn % 3 == 2:
            model.forget_user(user := f"u{turn}")
            events = [event for event in events if event["user"] != user]
        for window, span in SPANS.items():
            listed = model.trending(window, 100, segment="FR")
            scores = {entry.item: entry.score for entry in listed}
            assert scores == pytest.approx(expected_scores(events, span, most))
            assert model.trending(window, 3, segment="FR", offset=2) == listed[2:5]


@pytest.fixture(scope="module")
def model():
    """Everybody likes tea, the French wine too, and one Maltese chose a fig."""
    rng, model = random.Random(0), Recommender(auto_tune=False)
    for user in range(440):
        segment, favourites = ("FR", ["wine"]) if user % 11 == 0 else ("UK", ["tea", "ale"])
        items = [*favourites, *rng.sample(["tea", "jam", "ham", "egg", "pie", "bun"], 2)]
        times = [user * 1_000 + k for k in range(len(items))]
        model.interact_many(
            [user] * len(items), items, "purchase", times, segment=[segment] * len(items)
        )
    model.interact_one("m", "fig", "purchase", {"timestamp": 5, "segment": "MT"})
    return model


def test_a_segment_gets_its_own_favourite(model):
    assert "wine" not in ids(model.recommend(n=3)) + ids(model.trending(n=3))
    first = model.recommend(segment="FR", explain=True)[0]
    assert first.item == "wine"
    assert first.reason.endswith("a favourite in FR")
    assert first.parts[0].name == "segment"
    assert first.parts[0].value > 1
    assert model.trending(segment="FR")[0].reason == "40 visitors in FR"
    assert model.recommend(method="popular", segment="FR")[0].item == "wine"
    assert model.rerank(None, {"ale": 1, "wine": 1}, segment="FR")[0].item == "wine"
    assert model.recommend_many(["new"], segment="FR") == [model.recommend("new", segment="FR")]


def test_a_small_segment_leans_on_the_whole_and_an_unknown_one_is_the_whole(model):
    for ask in model.recommend, model.trending:
        assert ids(ask(n=2, segment="MT")) == ids(ask(n=2))
        assert ask(segment="Atlantis") == ask()
