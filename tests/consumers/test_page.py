"""The page, in headless Chromium."""

import json

import msgspec
import pytest
from playwright.sync_api import expect

from tests.support.serving import Served, rating_events
from trustream.methods.durable import DurableRecommender
from trustream.methods.names import METHODS
from trustream.state.rejects import Reject
from trustream.stream.synthetic.generator import generate

KEY = "key-of-the-page"
MARKUP = "<img src=x onerror=\"document.title='run'\"><b>bold</b>"
SOURCE = generate(3_000, users=60, items=150)

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("state")
    with DurableRecommender(folder) as stored:
        stored.model.keep_reject(Reject("ratings", 2, 41, MARKUP, MARKUP.encode(), 0))
        stored.commit()
    with Served(folder) as served:
        served.post([*msgspec.to_builtins(SOURCE.items), *rating_events(SOURCE.ratings)])
        yield served


@pytest.fixture
def page(browser):
    """Fails the test on a script error, a breach of the content policy or a foreign request."""
    page, faults = browser.new_page(), []

    def on_console(message):
        if message.type == "error" and "401" not in message.text:
            faults.append(message.text)

    page.on("console", on_console)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda asked: "//127.0.0.1:" in asked.url or faults.append(asked.url))
    yield page
    page.close()
    assert faults == []


def titles(served, user):
    return [entry["title"] for entry in served.get("/v1/recommend", user=user)["items"]]


def test_rating_an_item_changes_the_list(page, served):
    before, listed = titles(served, "1"), page.locator("#recommended strong")
    page.goto(f"{served.url}/#user=1")
    expect(listed).to_have_text(before)
    page.locator("#recommended").get_by_role("button", name="Rate 5").first.click()
    expect(page.locator("#history strong").first).to_have_text(before[0])
    after = titles(served, "1")
    assert before[0] not in after
    expect(listed).to_have_text(after)
    assert served.get("/v1/history", user="1")["items"][0]["rating"] == 5


def test_it_explains_compares_and_charts(page, served):
    page.goto(f"{served.url}/#user=2")
    page.locator("#recommended .name").nth(1).click()
    item = served.get("/v1/recommend", user="2")["items"][1]
    why = served.get("/v1/explain", user="2", item=item["item"], n=40)
    expect(page.locator(".subject strong")).to_have_text(item["title"])
    expect(page.locator(".subject b")).to_have_text(f"{why['rating']:.2f}")
    assert why["producers"]
    expect(page.locator(".scatter circle")).to_have_count(len(why["producers"]))
    expect(page.locator(".method")).to_have_count(len(METHODS))
    expect(page.locator("#error-chart .baseline")).not_to_have_attribute("points", "")
    for method in METHODS:
        with page.expect_response(f"**/v1/explain?*method={method}*"):
            page.get_by_label("Method").select_option(method)
        expect(page.locator(".method.chosen")).to_contain_text(method)


def test_markup_in_titles_ids_and_rejects_shows_as_text(page, served):
    item = {"type": "item", "item": "odd", "title": MARKUP, "tags": [MARKUP]}
    served.post([item, {"user": MARKUP, "item": "odd", "rating": 4}])
    page.goto(served.url)
    expect(page.locator("#recommended .item")).not_to_have_count(0)
    page.get_by_label("User", exact=True).fill(MARKUP)
    page.keyboard.press("Enter")
    page.get_by_label("Find an item").fill("bold")
    page.locator("#found .name").click()
    for place in ("#found strong", "#history strong", ".subject strong", "#rejects code"):
        expect(page.locator(place)).to_have_text(MARKUP)
    expect(page.locator("#recommended-heading")).to_contain_text(MARKUP)
    assert page.locator("main img").count() == 0
    assert page.title() == "trustream"


def test_the_keyboard_is_enough_on_a_narrow_screen(page, served):
    page.set_viewport_size({"width": 340, "height": 700})
    page.goto(f"{served.url}/#user=3")
    expect(page.locator(".method")).to_have_count(len(METHODS))
    first, place = titles(served, "3")[0], page.locator("#recommended .name").first
    for _ in range(10):
        if not place.evaluate("button => button === document.activeElement"):
            page.keyboard.press("Tab")
    for key in ("Tab", "ArrowRight", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#history .item").first).to_contain_text(f"{first}Rated 3")
    expect(place).not_to_contain_text(first)
    expect(place).to_be_focused()
    assert page.evaluate("document.documentElement.scrollWidth") == 340


@pytest.mark.parametrize(("host", "arrives"), [("localhost", False), ("127.0.0.1", True)])
def test_a_script_can_post_only_from_the_same_origin(browser, served, host, arrives):
    # To a browser the two names are two sites, and this route has no policy to stop the script.
    with browser.new_page() as page:
        page.goto(served.url.replace("127.0.0.1", host) + "/healthz")
        body = json.dumps({"user": f"from {host}", "item": "1", "rating": 1})
        page.evaluate(
            "([url, body]) => fetch(url, {method: 'POST', mode: 'no-cors', body})",
            [f"{served.url}/v1/events", body],
        )
    assert bool(served.get("/v1/history", user=f"from {host}")["items"]) == arrives


def test_it_asks_for_the_key_and_fills_up_as_events_come(page, tmp_path):
    with Served(tmp_path, "--scale", 0, 10, key=KEY) as served:
        page.goto(served.url)
        for key, message in (("wrong", "That is not the key."), (KEY, "Nothing to recommend yet")):
            page.get_by_label("API key").fill(key)
            page.keyboard.press("Enter")
            expect(page.get_by_text(message)).to_be_visible()
        served.post({"user": "a", "item": "x", "rating": 10})
        page.locator("#history").get_by_role("button", name="Rate 0").click()
        expect(page.locator("#history")).to_contain_text("Rated 0")
        page.reload()
        expect(page.locator("#history")).to_contain_text("Rated 0")
        assert KEY not in page.url
        page.goto("about:blank")
