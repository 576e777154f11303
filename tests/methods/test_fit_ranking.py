"""The script that makes the built-in weights reads no test case."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from scripts import ranking_lessons
from trustream import generate_shop
from trustream.consumers.evaluation.dataset import Dataset
from trustream.consumers.evaluation.splits import last_fifth
from trustream.consumers.evaluation.trials import Trial
from trustream.methods.lists.pipeline.feature_table import FEATURES
from trustream.methods.lists.scoring.weights import BUILT_IN
from trustream.stream.sources import read_source


class Untouchable:
    def __getattr__(self, _):
        raise AssertionError("the fit read the test cases")


@pytest.mark.parametrize("name", ["amazon-beauty", "diginetica", "gowalla", "deskdrop", "tafeng"])
def test_lessons_of_interactions_come_from_the_training_part(name, monkeypatch):
    train = generate_shop(1_000).interactions
    train = replace(train, timestamps=np.round(train.timestamps, -2))
    trial = Trial(train, Untouchable(), True, later=Untouchable())
    monkeypatch.setattr(ranking_lessons, "trial_of", lambda *_: trial)
    for lesson in ranking_lessons.LESSONS[name]:
        assert len(lesson(Path(name)).sizes)


def test_lessons_of_ratings_hold_no_test_rating(data, monkeypatch):
    seen = set()

    def note_model(events, scale):
        seen.update(zip(events[-1].users, events[-1].items, strict=True))

    def note_asks(model, asks, most):
        seen.update((visitor.user, item) for visitor, _, wanted in asks for item in wanted)

    monkeypatch.setattr(ranking_lessons, "model_of", note_model)
    monkeypatch.setattr(ranking_lessons, "answered", note_asks)
    monkeypatch.setattr(ranking_lessons, "drawn", lambda *_: None)
    for lesson in ranking_lessons.LESSONS["ml-latest-small"]:
        lesson(data)
    test = last_fifth(Dataset.of(read_source(data / "ml-latest-small")).ratings).test
    assert seen
    assert seen.isdisjoint(zip(test.users, test.items, strict=True))
    assert "ml-100k" not in ranking_lessons.LESSONS


def test_the_built_in_weights_were_fitted_with_every_feature():
    text = BUILT_IN.read_text()
    assert [one.name for one in FEATURES if one.is_fitted and f'"{one.name}"' not in text] == []
