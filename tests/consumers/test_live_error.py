import io
import json
import logging
import random

import numpy as np
import pytest

from trustream import Recommender
from trustream.consumers.service import live_scoring, logs
from trustream.consumers.service.live_error import WINDOW
from trustream.consumers.service.live_scoring import LiveScoring
from trustream.stream.events import Forget, Interaction, Rating
from trustream.stream.synthetic.generator import generate


@pytest.fixture
def unhurried(monkeypatch):
    """A model and a scorer that has all the time it wants."""
    monkeypatch.setattr(live_scoring, "MOST_SAVED_SECONDS", 1e6)
    model = Recommender()
    return model, LiveScoring(model)


def feed(model, live, events):
    for event in events:
        live.observe([event])
        model.ingest([event])


def test_it_is_the_prequential_error_of_the_last_ratings(unhurried):
    model, live = unhurried
    assert (live.error.report().mae, live.error.report().baseline.rmse) == (None, None)
    table = generate(WINDOW + 500).ratings
    feed(model, live, table)

    errors = (Recommender().predict_then_learn(*table.columns()) - table.ratings)[-WINDOW:]
    report = live.error.report()
    assert (report.scored, report.window) == (len(table), WINDOW)
    assert report.mae == pytest.approx(np.abs(errors).mean())
    assert report.rmse == pytest.approx(np.sqrt((errors**2).mean()))


def test_the_baseline_is_the_items_mean_so_far(unhurried):
    model, live = unhurried
    ratings = [("a", "x", 5), ("b", "x", 4), ("c", "x", 2), ("a", "y", 1)]
    feed(model, live, [Rating(*rating) for rating in ratings])
    # Predicted: the scale's middle, 5, 4.5, and for the new item the mean of all.
    assert live.error.report().baseline.mae == pytest.approx((2 + 1 + 2.5 + 11 / 3 - 1) / 4)


def test_a_repeat_is_not_scored(unhurried):
    model, live = unhurried
    feed(model, live, [Rating("a", "x", 5)] * 3 + [Forget("b")])
    assert live.error.report().scored == 1


def test_a_rating_from_a_clock_far_ahead_is_scored(unhurried):
    _, live = unhurried
    live.observe([Rating("a", "x", 5, 9e9)])
    assert live.error.report().scored == 1


def test_the_first_rating_among_interactions_is_learned_and_not_scored(unhurried):
    model, live = unhurried
    feed(model, live, [Interaction("a", "x", "view"), Rating("a", "x", 5), Rating("b", "x", 4)])
    assert (model.counts().ratings, live.error.report().scored) == (2, 1)


def test_a_batch_is_drawn_from_evenly_and_each_rating_once():
    table = generate(50).ratings
    batch = [Rating("a", "x", 1), table[:20], Forget("b"), table[20:], Rating("b", "x", 2)]
    chance = random.Random(0)
    orders = [list(live_scoring.in_random_order(batch, chance)) for _ in range(500)]
    expected = sorted(map(repr, [batch[0], *table, batch[-1]]))
    assert all(sorted(map(repr, order)) == expected for order in orders)
    assert len({repr(order[0]) for order in orders}) == 52


def test_with_no_time_to_spare_it_scores_a_sample_and_then_nothing():
    table = generate(200_000).ratings
    live = LiveScoring(Recommender(), time_share=0)
    live.observe([table])
    sampled = live.error.report().scored
    live.observe([table])
    assert 0 < sampled == live.error.report().scored < len(table)


def test_drift_is_flagged_when_tastes_turn_and_not_before(unhurried):
    model, live = unhurried

    def ratings(users, flipped):
        for user in users:
            for item in range(4):
                liked = item % 2 != flipped
                yield Rating(f"u{user}", f"i{item}", 5 if liked else 1)

    model.ingest(list(ratings(range(500), flipped=False)))
    feed(model, live, ratings(range(500, 700), flipped=False))
    assert (live.error.report().drifts, live.error.report().last_drift) == (0, None)
    feed(model, live, ratings(range(700, 750), flipped=True))
    drift = live.error.report().last_drift
    assert drift.mae_after > drift.mae_before


@pytest.mark.parametrize("formatter", [logs.JsonFormatter, logs.TextFormatter])
def test_text_cannot_forge_a_log_line(formatter):
    text, output = "a\nERROR \x1b[2J\udcff", io.StringIO()
    handler = logging.StreamHandler(output)
    handler.setFormatter(formatter())
    handler.handle(logging.makeLogRecord({"msg": text, "levelname": "INFO", "topic": text}))
    line = output.getvalue().removesuffix("\n")
    assert line.isprintable()
    assert "topic" in line
    if formatter is logs.JsonFormatter:
        assert json.loads(line)["topic"] == json.loads(line)["message"] == text
