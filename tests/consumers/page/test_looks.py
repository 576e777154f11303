"""Layout, contrast and charts."""

import time

import pytest
from playwright.sync_api import expect

from tests.support.following import rating
from trustream.consumers.service.activity import Sample

# WCAG's ratio of each element's colour to the first opaque background behind it.
CONTRASTS = """(elements, property) => {
  const luminance = (colour) => colour.match(/[\\d.]+/g).slice(0, 3)
    .map((value) => value / 255)
    .map((value) => (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4))
    .reduce((sum, value, place) => sum + value * [0.2126, 0.7152, 0.0722][place], 0.05);
  const behind = (element) => {
    const colour = getComputedStyle(element).backgroundColor;
    return colour.startsWith("rgba") ? behind(element.parentElement) : colour;
  };
  return elements.map((element) => {
    const pair = [getComputedStyle(element)[property], behind(element)].map(luminance);
    return Math.max(...pair) / Math.min(...pair);
  });
}"""
CUT_OFF = """elements => elements.filter((one) => one.getBoundingClientRect().right > innerWidth
  || (one.scrollHeight > one.clientHeight + 1 && getComputedStyle(one).overflowY !== "auto")
  || one.scrollWidth > one.clientWidth + 1
).map((one) => one.textContent)"""


def test_search_is_on_the_first_screen_and_no_text_is_cut_off(person, blank):
    title = "A title that goes on and on, " * 6 + "W" * 80
    blank.send(*({"type": "item", "item": item, "title": title} for item in "xy"))
    blank.send(rating("a", "x", 5), rating("b", "x", 5), rating("b", "y", 5))
    person.open(blank, user="a")
    expect(person.find("#recommended .item").first).to_be_in_viewport()
    expect(person.page.get_by_label("Find an item")).to_be_in_viewport(ratio=1)
    assert person.page.get_by_label("User", exact=True).bounding_box()["width"] > 110
    texts = person.find(".card:visible, .name > :visible")
    assert texts.evaluate_all(CUT_OFF) == []
    person.press(person.find("#recommended .name").first)
    expect(person.find(".verdict")).to_be_in_viewport()
    assert texts.evaluate_all(CUT_OFF) == []
    assert person.page.evaluate("innerWidth") == person.page.viewport_size["width"]


def test_looking_at_an_item_keeps_the_place_in_the_list(person, films, user):
    person.open(films, user=user)
    name = person.rows("recommended").nth(8).locator(".name")
    name.scroll_into_view_if_needed()
    place = name.bounding_box()
    person.press(name)
    expect(person.find(".verdict")).to_be_in_viewport()
    person.page.go_back()
    expect(name).to_be_visible()
    assert name.bounding_box() == place


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_and_stars_stand_out(person, films, scheme):
    person.page.emulate_media(color_scheme=scheme)
    person.act(films, user="1")
    expect(person.find(".verdict")).to_be_attached()
    expect(person.find(".stars .lit").first).to_be_attached()
    buttons = "button:enabled:not([aria-disabled=true])"
    texts = person.find(f"p, a, b, h2, .muted, .pill, summary, input, {buttons}")
    assert min(texts.evaluate_all(CONTRASTS, "color")) >= 4.5
    assert min(person.find(".stars svg").evaluate_all(CONTRASTS, "stroke")) >= 3


@pytest.mark.parametrize("burst", [50, 20_000])
def test_an_opening_burst_does_not_flatten_the_rate(person, blank, monkeypatch, burst):
    rates, now = [burst] * 5 + [50] * 20, time.time()
    samples = [Sample(now + k, rate, 0, 0.7, 0.8, None, None) for k, rate in enumerate(rates)]
    monkeypatch.setattr(blank.service.activity, "samples", lambda: samples)
    person.open(blank, view="stream")
    points = person.find("#rate .series").get_attribute("points").split()
    heights = [100 - float(point.split(",")[1]) for point in points]
    assert 30 < heights[-1] <= heights[0] <= 100
    assert ("log scale" in person.find("#rate").text_content()) == (burst > 50)
    assert len(person.find("#error .baseline").get_attribute("points").split()) == len(rates)
