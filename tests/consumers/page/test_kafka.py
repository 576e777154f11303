"""Lag, catching up and rejected records, against a real broker."""

import signal
import threading

import pytest
from playwright.sync_api import expect

from tests.support.following import rating, ratings, settings_for
from tests.support.serving import PATIENCE, until
from trustream.consumers.kafka.messages import Poll
from trustream.consumers.kafka.reader_process import ReaderProcess
from trustream.stream.events import Rating
from trustream.stream.kafka.keys import partitions_of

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
        person.open(site, user="a", view="stream")
        expect(health).to_have_text("Catching up")
        behind = site.service.status().lag
        assert 0 < behind < BACKLOG
        expect(lag).to_have_text(f"{behind:,}")
        person.go_to("Lists")
        expect(person.find("#history")).to_contain_text("no events yet")

        may_go_on.set()
        expect(health).to_have_text("Live")
        person.expect_items("history", ["z"])
        person.go_to("Stream")
        expect(lag).to_have_text("0")
        person.go_to("Rejects")
        expect(person.find("#rejects h2")).to_contain_text("2 in all")
        rejects = person.find("#rejects li")
        expect(rejects).to_contain_text(["rating 9 is outside the scale", "<b>not JSON"])
        expect(rejects.last).to_contain_text(f"{topic} · partition 0 · offset {BACKLOG}")

        person.go_to("Lists")
        person.press_button("Act as this user")
        person.press_button("Rate 5", person.rows("history"))
        person.expect_saved()
        assert broker.ends(topic) == [BACKLOG + 4]


def test_a_frozen_broker_is_told_and_is_no_lag_of_zero(person, broker, tmp_path):
    health = person.find("#health")
    with Site(tmp_path, kafka=settings_for(broker.address, broker.topic())) as site:
        person.open(site, view="stream")
        expect(health).to_have_text("Live")
        until(lambda: [sample.lag for sample in site.service.activity.samples()[-1:]] == [0])
        outages, lines = person.find("#lag .outage"), person.find("#lag .series")
        broker.send_signal(signal.SIGSTOP)
        try:
            expect(health).to_have_text("Kafka stalled")
            expect(person.find(".notice.trouble")).to_contain_text("Nothing is being read")
            expect(person.find("#lag strong")).not_to_have_text("0")
            expect(outages.last).to_be_visible()
            until(lambda: site.service.activity.samples()[-1].lag is None)
        finally:
            broker.send_signal(signal.SIGCONT)
        expect(health).to_have_text("Live")
        expect(lines).to_have_count(2)


def test_what_came_from_another_partition_is_removed_and_put_back(person, broker, tmp_path):
    topic = broker.topic(2)
    # The page's events go to partition 0, which loses a tie in time.
    item = next(one for one in "abcdef" if partitions_of([Rating("u", one, 3)], 2) == [0])
    views = [{"user": "u", "item": item, "action": "view", "timestamp": at} for at in (2e8, 1e8)]
    broker.write(topic, [*views, rating("u", item) | {"timestamp": 1e9}], partition=1)
    with Site(tmp_path, kafka=settings_for(broker.address, topic)) as site:
        until(lambda: site.ratings("u"))
        person.act(site, user="u")
        person.press_button("Remove the rating", person.rows("history").first)
        person.expect_saved("removing")
        assert site.ratings("u") == {}
        person.press_button("Undo")
        person.expect_saved("3 for")
        rated, newer, older = site.events("u")
        assert rated == (item, 3, pytest.approx(1e9, abs=1e-5))
        person.press(person.page.get_by_label("Remove this view").first)
        person.expect_saved("removing one view")
        assert site.events("u") == [rated, older]
        person.press_button("Undo")
        person.expect_saved("putting back")
        assert site.events("u") == [rated, newer, older]
