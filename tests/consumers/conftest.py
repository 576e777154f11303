"""Fixtures of the tests of the consumers."""

import pytest

from trustream.consumers.evaluation.lists import Scoreboard


@pytest.fixture
def lists(monkeypatch):
    """By method, the lists of the newest evaluation."""
    made, add = {}, Scoreboard.add

    def recording(board, name, listed):
        made[name] = list(listed)
        return add(board, name, made[name])

    monkeypatch.setattr(Scoreboard, "add", recording)
    return made
