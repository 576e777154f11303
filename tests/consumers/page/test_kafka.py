"""Lag, catching up and rejected records, against a real broker."""

import threading

import pytest
from playwright.sync_api import expect

from tests.support.following import rating, ratings, settings_for
from tests.support.serving import PATIENCE
from trustream.consumers.kafka.messages import Poll
from trustream.consumers.kafka.reader_process import ReaderProcess

from .site import Site

pytestmark = pytest.mark.slow

BACKLOG = 60_000


def test_it_shows_a_backlog_being_read_and_what_was_rejected(person, broker, tmp_path, monkeypatch):
    is_stalled, may_go_on, messages = threading.Event(), threading.Event(), ReaderProcess.messages

    def stalling_after_first_records(reader):
        for message in messages(reader):
            yield message
            if isinstance(message, Poll) and message.runs:
                is_stalled.set()
                may_go_on.wait(PATIENCE)

    monkeypatch.setattr(ReaderProcess, "messages", stalling_after_first_records)
    topic = broker.topic()
    broker.write(topic, [*ratings(BACKLOG), b"<b>not JSON", rating("a", "y", 9), rating("a", "z")])
    health, lag = person.find("#health"), person.find("#lag strong")
    with Site(tmp_path, kafka=settings_for(broker.address, topic)) as site:
        site.callback(may_go_on.set)
        assert is_stalled.wait(PATIENCE)
        person.open(site, user="a")
        expect(health).to_have_text("Catching up")
        behind = site.service.status().lag
        assert 0 < behind < BACKLOG
        expect(lag).to_have_text(f"{behind:,}")
        expect(person.find("#history")).to_contain_text("no events yet")

        may_go_on.set()
        expect(health).to_have_text("Live")
        expect(lag).to_have_text("0")
        person.expect_items("history", ["z"])
        expect(person.find("#rejects h2")).to_contain_text("2 in all")
        rejects = person.find("#rejects li")
        expect(rejects).to_contain_text(["rating 9 is outside the scale", "<b>not JSON"])
        expect(rejects.last).to_contain_text(f"{topic} · partition 0 · offset {BACKLOG}")

        person.press_button("Rate 5", person.rows("history"))
        person.expect_saved()
        assert broker.ends(topic) == [BACKLOG + 4]
