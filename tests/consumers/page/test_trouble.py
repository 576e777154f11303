"""A service that stops, restarts, freezes, refuses or wants a key."""

import json

import pytest
from playwright.sync_api import expect

from tests.support.following import rating
from tests.support.serving import Gate, until
from trustream.consumers.http.access import Keys

from .site import Site

KEYS = Keys(["key-of-the-owner"], ["key-of-a-reader"])


def test_across_a_restart_no_user_is_shown_or_rated_for_another(person, tmp_path):
    health, failed = person.find("#health"), person.find(".notice.failed")
    with Site(tmp_path) as site:
        site.send(rating("a", "of a"), rating("b", "of b"))
        person.act(site, user="b")
        row = person.rows("history")
    person.press_button("Rate 5", row)
    expect(failed).to_contain_text("Not saved: 5 for Item of b, as user b")
    expect(row.locator("input")).to_have_value("3")
    person.page.get_by_label("User", exact=True).fill("a")
    person.wait_a_poll()
    expect(health).to_have_text("No answer")
    assert person.items("history") == []

    with Site(tmp_path, port=site.port) as site:
        person.wait_a_poll()
        expect(health).to_have_text("Live")
        person.expect_items("history", ["of a"])
        person.press_button("Try again", failed)
        person.expect_saved("as user b")
        expect(failed).to_have_count(0)
        assert (site.ratings("a"), site.ratings("b")) == ({"of a": 3}, {"of b": 5})


def test_a_restart_between_two_checks_renews_the_lists(person, tmp_path):
    def hide(is_hidden):
        person.page.evaluate(
            "value => Object.defineProperty(document, 'hidden', {value, configurable: true})",
            is_hidden,
        )

    with Site(tmp_path / "first") as site:
        site.send(rating("a", "old"))
        person.open(site, user="a")
        person.expect_items("history", ["old"])
        # A list that was touched stands still, but not across a restart.
        person.press(person.rows("history").locator(".rated"))
        hide(True)
    with Site(tmp_path / "second", port=site.port) as site:
        site.send(rating("a", "new"))
        person.page.clock.fast_forward(60_000)
        hide(False)
        person.wait_a_poll()
        person.expect_items("history", ["new"])


def test_events_of_others_are_offered_and_move_nothing(person, blank):
    blank.send(rating("a", "x"))
    person.open(blank, user="a")
    person.expect_items("history", ["x"])
    blank.send(rating("a", "y"))
    person.wait_a_poll()
    expect(person.find("#refresh")).to_have_text("Refresh: 1 new event")
    assert person.items("history") == ["x"]
    person.press(person.find("#refresh"))
    person.expect_items("history", ["y", "x"])
    expect(person.find("#refresh")).to_have_text("Refresh")


@pytest.fixture
def freeze(blank):
    """Holds up the service's reports and writes. What it returns lets them go on."""
    gates = []

    def thaw():
        for gate in gates:
            gate.opened.set()

    def freeze():
        gates.extend(Gate(blank.service, name) for name in ("status", "publish"))
        return thaw

    yield freeze
    thaw()


def test_a_frozen_service_is_not_live_and_saves_nothing(person, blank, freeze):
    blank.send(rating("a", "x"))
    person.act(blank, user="a")
    row, thaw = person.rows("history"), freeze()
    person.press_button("Rate 5", row)
    person.wait_a_poll()
    until(lambda: blank.service.status.calls and blank.service.publish.calls)
    person.page.clock.fast_forward(10_000)
    expect(person.find("#health")).to_have_text("No answer")
    expect(person.find(".notice.trouble")).to_contain_text("not answering")
    expect(person.find(".notice.failed")).to_contain_text("Not saved: 5 for Item x")
    expect(person.find(".notice.failed")).to_contain_text("may yet arrive")
    thaw()
    person.wait_a_poll()
    expect(person.find("#health")).to_have_text("Live")


def test_trying_again_after_a_lost_answer_counts_once(person, shop):
    def lose_answer(route):
        route.fetch()
        route.abort()

    user = f"unlucky {person.is_phone}"
    person.act(shop, user=user)
    person.page.route("**/v1/events", lose_answer, times=1)
    person.press_button("Buy", person.rows("recommended").first)
    person.press_button("Try again", person.find(".notice.failed"))
    person.expect_saved("purchase of")
    assert [(past.action, past.count) for past in shop.model.history(user)] == [("purchase", 1)]


@pytest.mark.parametrize(("newer", "expected"), [("Rate 1", {"x": 1}), ("Remove the rating", {})])
def test_a_rating_that_arrives_late_does_not_undo_a_newer_change(person, blank, newer, expected):
    delayed = []

    def delay(route):
        delayed.append(route.request.post_data_json)
        route.abort()

    blank.send(rating("a", "x"))
    person.act(blank, user="a")
    person.page.route("**/v1/events", delay, times=1)
    person.press_button("Rate 5", person.rows("history"))
    expect(person.find(".notice.failed")).to_contain_text("may yet arrive")
    person.press_button(newer, person.rows("history"))
    person.expect_saved("as user a")
    blank.client.post("/v1/events", json=delayed[0]).raise_for_status()
    assert blank.ratings("a") == expected


def test_it_asks_for_the_key_and_tells_a_reader_what_was_not_saved(person, tmp_path):
    with Site(tmp_path, keys=KEYS) as site:
        site.client.headers["Authorization"] = "Bearer key-of-the-owner"
        person.open(site, user="a")
        for key, told in (("wrong", "That is not the key."), ("key-of-a-reader", "Nothing to")):
            person.page.get_by_label("API key").fill(key)
            person.page.keyboard.press("Enter")
            expect(person.page.get_by_text(told)).to_be_visible()
            expect(person.find("input[name=key]:focus, main:focus")).to_have_count(1)
        site.send(rating("a", "x"))
        person.wait_a_poll()
        person.press_button("Act as this user")
        person.press_button("Rate 5", person.rows("history"))
        failed = person.find(".notice.failed span")
        expect(failed).to_contain_text("Not saved: 5 for Item x, as user a. A read-only key may")
        expect(failed).not_to_contain_text("may yet arrive")
        person.page.reload()
        expect(person.rows("history")).to_contain_text("rated 3")
        assert "key-of" not in person.page.url


@pytest.mark.parametrize(("host", "arrives"), [("localhost", False), ("127.0.0.1", True)])
def test_a_script_can_post_only_from_the_same_origin(browser, blank, host, arrives):
    # To a browser the two names are two sites, and this route has no policy to stop the script.
    with browser.new_page() as page:
        page.goto(blank.url.replace("127.0.0.1", host) + "/healthz")
        page.evaluate(
            "([url, body]) => fetch(url, {method: 'POST', mode: 'no-cors', body})",
            [f"{blank.url}/v1/events", json.dumps(rating("a", "x"))],
        )
    assert bool(blank.ratings("a")) == arrives
