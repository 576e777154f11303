"""Looking at named shelves, drafting and saving them, and reading their experiments."""

import pytest
from playwright.sync_api import expect

from tests.methods.test_experiments import visited
from trustream.consumers.http.access import Keys

from .site import Site, middle_of

NAME = "<img src=x> Été & co/?#"
OPTIONS = {"n": 5, "where": {"in_stock": True}, "max_per": {"brand": 2}}
EXTERNAL = {"old": {"external": True}, "<b>new</b>": {"external": True}}


def set_shelf(site, **fields):
    site.send({"type": "shelf", "name": NAME, **fields})
    return site.model.shelves()


@pytest.fixture
def store(shop):
    yield shop
    for shelf in shop.model.shelves():
        shop.send({"type": "shelf", "name": shelf.name, "deleted": True})


def edit(person, site, **address):
    person.open(site, view="shelves", shelf=NAME, **address)
    person.press_button("Edit a draft")


def fill(person, label, text):
    """By keys, since in Firefox Playwright's `fill` adds to what a number's box holds."""
    person.page.get_by_label(label, exact=True).press("ControlOrMeta+a")
    person.page.keyboard.type(text)


def choose(person, label, text):
    person.page.get_by_label(label, exact=True).select_option(label=text)


def save(person, warning="Your site will show this at once."):
    person.press_button("Save…")
    expect(person.find("#shelf [role=alert]")).to_contain_text(warning)
    person.press_button("Save and go live")


def fits_the_screen(person):
    return person.page.evaluate("document.body.scrollWidth <= visualViewport.width")


def test_a_shelf_is_only_looked_at_until_it_is_drafted(person, store):
    set_shelf(store, options=OPTIONS)
    person.open(store)
    person.go_to("Shelves")
    person.press(person.page.get_by_role("link", name=NAME))
    expect(person.find("#shelf h2")).to_have_text(NAME)
    rules = ["Only items where in_stock is yes", "At most 2 items with the same brand"]
    expect(person.find("#rules li")).to_have_text(rules)
    expect(person.find("#shelf button")).to_have_text(["Edit a draft", "Delete this shelf…"])
    person.expect_list("preview", listed := store.model.shelf(NAME))
    expect(person.find("#preview .item").first).to_contain_text(f"Item {listed[0].item} ·")
    fill(person, "User", "7")
    person.expect_list("preview", store.model.shelf(NAME, "7"))


def test_a_draft_s_rules_are_previewed_and_stored_only_once_confirmed(person, store):
    before, events = set_shelf(store, options=OPTIONS), store.service.status().events
    trending = store.model.trending("day")
    pinned = store.model.recommend("7", 40, where=OPTIONS["where"])[-1]
    brand = pinned.attributes["brand"]
    edit(person, store, user="7")
    fill(person, "Items", "8")
    person.add_condition("price", "is below", "$900")
    person.press_button("Boost")
    fill(person, "Times the odds", "50")
    person.add_condition("price", "is below", "19,99")
    person.press_button("Quota")
    person.add_condition("brand", "is", brand)
    person.press_button("Pin")
    for place, item in enumerate([pinned.item, "no-such-item"], 1):
        fill(person, "Item to pin", item)
        fill(person, "Place", str(place))
        person.press_button("Add")
    expect(person.find("#preview .note")).to_contain_text("no-such-item is pinned but not shown")
    person.press_button("Remove: Item no-such-item in place 2")
    drafted = OPTIONS | {
        "n": 8,
        "where": {"$and": [OPTIONS["where"], {"price": {"$lt": 900}}]},
        "boost": [{"where": {"price": {"$lt": 19.99}}, "by": 50}],
        "quota": [{"where": {"brand": {"$eq": brand}}, "share": 0.2}],
        "pin": {pinned.item: 1},
    }
    previewed = store.model.recommend("7", **drafted)
    person.expect_list("preview", previewed)
    assert previewed[0].item == pinned.item
    assert fits_the_screen(person)

    person.go_to("Shelves")
    expect(person.find("#shelves li")).to_contain_text("has an unsaved draft")
    person.press(person.page.get_by_role("link", name=NAME))
    person.press_button("Save…")
    person.press_button("Cancel")
    assert (store.model.shelves(), store.service.status().events) == (before, events)
    save(person)
    person.expect_saved(NAME)
    expect(person.find("#shelf .acting")).to_contain_text("Live since")
    assert store.model.shelves()[0].options == drafted
    assert store.model.shelf(NAME, "7") == previewed
    assert store.model.trending("day") == trending


def test_a_new_shelf_is_made_and_deleted(person, store):
    person.open(store, view="shelves")
    fill(person, "Name of a new shelf", NAME)
    person.press_button("Draft a new shelf")
    choose(person, "Shows", "Trending")
    choose(person, "Window", "Month")
    person.expect_list("preview", store.model.trending("month"))
    choose(person, "Shows", "Similar items")
    fill(person, "Beside item", "3")
    person.expect_list("preview", store.model.similar_items("3"))
    assert store.model.shelves() == []
    save(person)
    deleting = person.page.get_by_role("button", name="Delete this shelf…")
    place = middle_of(deleting)
    person.press(deleting)
    assert middle_of(person.page.get_by_role("button", name="Cancel")) == place
    [shelf] = store.model.shelves()
    assert (shelf.name, shelf.list, shelf.options) == (NAME, "similar_items", {})
    person.press_button("Delete it for good")
    expect(person.find("#shelf")).to_contain_text("There is no shelf of this name.")
    assert store.model.shelves() == []


def test_an_experiment_is_started_restarted_and_ended_with_a_warning(person, store):
    set_shelf(store, options=OPTIONS)
    edit(person, store)
    person.press_button("Remove: Only items where in_stock is yes")
    person.press_button("Make it an experiment")
    save(person, "It starts an experiment.")
    expect(person.find("#experiment .summary")).to_contain_text("Too little data")
    [shelf] = store.model.shelves()
    assert shelf.options == OPTIONS
    assert list(shelf.variants.items()) == [
        ("control", {"share": 0.5}),
        ("challenger", {"share": 0.5, "options": {"where": None}}),
    ]
    person.press_button("Edit a draft")
    person.press_button("control · 50%")
    choose(person, "Shows", "Your site's own shelf")
    save(person, "It restarts the experiment")
    expect(person.find("p#settings")).to_have_text("Your site's own shelf")
    assert store.model.shelves()[0].variants["control"] == {"share": 0.5, "external": True}
    person.press_button("Edit a draft")
    person.press_button("challenger · 50%")
    person.press_button("Keep only this variant")
    save(person, "It ends the experiment")
    expect(person.find("#experiment")).to_have_count(0)
    [shelf] = store.model.shelves()
    assert (shelf.variants, shelf.options) == (None, {"n": 5, "max_per": {"brand": 2}})


def test_a_shelf_that_was_changed_elsewhere_is_not_overwritten(person, store):
    set_shelf(store, options=OPTIONS)
    edit(person, store)
    fill(person, "Items", "8")
    newer = set_shelf(store, options={"n": 3})
    save(person)
    expect(person.find(".notice.failed")).to_contain_text("changed elsewhere")
    expect(person.find("#shelf .draft")).to_contain_text("cannot be saved")
    assert store.model.shelves() == newer
    person.press_button("Dismiss")
    person.press_button("Discard…")
    person.press_button("Discard the draft")
    expect(person.find("#settings")).to_have_text("Recommended · 3 items")


@pytest.mark.parametrize(
    "fields", [{"variants": {"old": {}, "2": {}}}, {"options": {"exclude": [2**53 + 1]}}]
)
def test_a_shelf_that_a_browser_would_alter_cannot_be_drafted(person, store, fields):
    set_shelf(store, **fields)
    person.open(store, view="shelves", shelf=NAME)
    expect(person.find("#shelf .acting")).to_contain_text("set-shelf")
    expect(person.page.get_by_role("button", name="Edit a draft")).to_have_count(0)


@pytest.mark.parametrize(
    ("rate", "told"),
    [(0.3, "does better than"), (0.16, "cannot yet be told from"), (0.04, "does worse than")],
)
def test_an_experiment_s_result_is_told_and_its_interval_drawn(person, tmp_path, rate, told):
    with Site(tmp_path) as site:
        site.send({"type": "shelf", "name": "home", "variants": EXTERNAL, "timestamp": 1_000})
        visited(site.model, 1_500, dict(zip(EXTERNAL, [0.15, rate], strict=True)))
        result = site.model.experiment("home")
        found = result.variants[1].conversion_difference
        person.open(site, view="shelves", shelf="home")
        expect(person.find("#experiment .summary")).to_have_text(result.verdict)
        shelf, card = (person.find(name).bounding_box() for name in ("#shelf", "#experiment"))
        assert 0 < card["y"] - shelf["y"] - shelf["height"] < 20
        conversion = person.find(".difference").first
        expect(conversion).to_contain_text(f"<b>new</b> {told} old.")
        between = f"between {100 * found.low:+.2f} and {100 * found.high:+.2f}"
        expect(conversion).to_contain_text(between.replace("-", "\N{MINUS SIGN}"))
        bar, zero = conversion.locator("rect").bounding_box(), middle_of_x(conversion, "svg")
        per_pixel = (found.high - found.low) / bar["width"]
        drawn = [(x - zero) * per_pixel for x in (bar["x"], middle_of_x(conversion, "circle"))]
        assert drawn == pytest.approx([found.low, found.estimate], abs=2 * per_pixel)
        assert fits_the_screen(person)


def middle_of_x(within, selector):
    return middle_of(within.locator(selector))[0]


def test_a_read_key_previews_and_is_told_what_it_cannot_do(person, tmp_path):
    with Site(tmp_path, keys=Keys(["owner"], ["reader"])) as site:
        site.client.headers["Authorization"] = "Bearer owner"
        site.send({"user": "a", "item": "x", "action": "view"})
        before = set_shelf(site, list="trending", variants={"a": {}, "b": {}})
        person.open(site, view="shelves", shelf=NAME)
        fill(person, "API key", "reader")
        person.press_button("Open")
        person.expect_items("preview", ["x"])
        expect(person.find("#experiment")).to_contain_text("A read-only key cannot see")
        person.press_button("Edit a draft")
        fill(person, "Items", "8")
        save(person)
        expect(person.find(".notice.failed")).to_contain_text("A read-only key may not write")
        expect(person.page.get_by_label("Items", exact=True)).to_have_value("8")
        assert site.model.shelves() == before


def test_a_shelf_can_rerank_hits(person, store):
    set_shelf(store, options=OPTIONS | {"pin": {"3": 1}})
    edit(person, store, item="1, 2, 3")
    choose(person, "Shows", "Search results")
    expect(person.find("#preview")).to_contain_text("pinned to place 1")
    save(person)
    expect(person.find("#settings")).to_have_text("Search results")
    assert [(it.list, it.options) for it in store.model.shelves()] == [
        ("rerank", {"pin": {"3": 1}})
    ]
