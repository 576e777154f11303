"""A view that is turned back answers as a model that never had the events."""

import random

import numpy as np
import pytest

from tests.support.streams import ACTIONS
from trustream import Recommender
from trustream.methods.estimates import estimate_items
from trustream.methods.lists import recommendations
from trustream.methods.lists.fetch.past import Past
from trustream.methods.lists.options import ListOptions
from trustream.methods.lists.visitor import Visitor
from trustream.methods.method import method_named

USERS, ITEMS = [f"u{k}" for k in range(40)], [f"i{k}" for k in range(150)]
OPTIONS = ListOptions.of(20, 0, *[None] * 5)


def random_events(rng, count, moments):
    """With repeats and ties, and no edited rating: what an edit replaced is gone for good."""
    events = {}
    for _ in range(count):
        user, item = rng.choice(USERS), ITEMS[int(len(ITEMS) * rng.random() ** 2)]
        event = {"user": user, "item": item, "timestamp": 600 * rng.randrange(moments)}
        if rng.random() < 0.25:
            events[user, item] = event | {"rating": rng.randint(1, 5)}
        else:
            action = rng.choice([*ACTIONS, "return"])
            events[user, item, action, event["timestamp"]] = event | {"action": action}
    return list(events.values())


def model_of(events):
    model = Recommender(auto_tune=False)
    model.apply(events)
    return model


def answers(workspace):
    lists = [
        recommendations.recommend(
            workspace, Visitor(user, {}, [], None), OPTIONS, None, np.nan, False
        )
        for user in [*USERS[:4], None]
    ]
    lists.append(recommendations.similar_items(workspace, ITEMS[:2], None, OPTIONS, None))
    lists.append(recommendations.trending(workspace, "day", None, OPTIONS, np.nan))
    asked = np.array([workspace.items.find(ITEMS[0])], np.uint32)
    method, time = method_named(workspace, None), workspace.ratings.log.newest
    predicted = estimate_items(method, workspace.profile(USERS[0]), asked, time).rating[0]
    return [
        [(it.item, it.reason, it.score, it.rating or 0) for it in one] for one in lists
    ], predicted


def assert_same(found, expected):
    assert found[1] == pytest.approx(expected[1])
    for listed, wanted in zip(found[0], expected[0], strict=True):
        assert [one[:2] for one in listed] == [one[:2] for one in wanted]
        assert np.ravel([one[2:] for one in listed]) == pytest.approx(
            np.ravel([it[2:] for it in wanted])
        )


@pytest.mark.parametrize("moments", [6, 2_000])
def test_a_fetch_as_of_an_earlier_time_equals_a_model_of_the_earlier_events(moments):
    events = random_events(random.Random(moments), 2_500, moments)
    model, times = model_of(events), [600 * (moments * sixths // 6) for sixths in (5, 4, 2)]
    before = model.state.read(answers)

    def go_back(workspace):
        answers(workspace)  # Fills the caches, which must follow.
        past = Past(workspace, len(events), times[0])
        return [past.rewind(time) or answers(workspace) for time in times]

    for time, found in zip(times, model.state.read(go_back), strict=True):
        earlier = model_of([event for event in events if event["timestamp"] < time])
        assert_same(found, earlier.state.read(answers))
    assert_same(model.state.read(answers), before)


def test_a_fetch_without_some_events_equals_a_model_without_them():
    events = random_events(random.Random(1), 2_500, 50)
    model = model_of(events)

    def is_hidden(time):
        return time // 600 % 7 == 0

    def hide(workspace):
        past = Past(workspace, 0)
        for pairs in workspace.ratings, workspace.interactions:
            times = pairs.log.time[: pairs.log.length]
            past.hide(pairs, np.flatnonzero(is_hidden(times)).astype(np.uint32))
        return answers(workspace)

    without = model_of([event for event in events if not is_hidden(event["timestamp"])])
    assert_same(model.state.read(hide), without.state.read(answers))
    assert_same(model.state.read(answers), model_of(events).state.read(answers))
