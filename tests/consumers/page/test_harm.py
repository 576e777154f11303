"""No click changes data in a way that nobody meant."""

import pytest
from playwright.sync_api import expect

from tests.support.following import rating

from .site import Site

IN_2015, IN_2024 = 1_430_000_000, 1_720_000_000
CONTROLS = ".rating, .actions, .remove"


def view(user, item, timestamp):
    return {"user": user, "item": item, "action": "view", "timestamp": timestamp}


def test_it_opens_as_a_visitor_who_can_change_nothing(person, films):
    person.open(films, item="18")
    expect(person.find(".subject strong")).to_be_visible()
    expect(person.find(".acting:visible")).to_contain_text("Looking as a visitor")
    expect(person.find(CONTROLS)).to_have_count(0)
    assert "user" not in person.page.url


def test_acting_is_a_choice_that_names_the_user_and_does_not_last(person, films, user):
    bar = person.find(".acting:visible")
    person.open(films, user=user, item="18")
    expect(person.find(".verdict")).to_be_visible()
    expect(person.find(CONTROLS)).to_have_count(0)
    person.press_button("Act as this user")
    expect(person.find(".subject .stars")).to_be_visible()
    person.find("#similar .item").last.scroll_into_view_if_needed()
    expect(bar).to_contain_text(f"Acting as user {user}")
    expect(bar).to_be_in_viewport()
    person.page.reload()
    expect(bar).to_contain_text(f"Looking at user {user}")
    person.press_button("Act as this user")
    person.open(films, user="someone else", item="18")
    expect(bar).to_contain_text("Looking at user someone else")
    expect(person.find(CONTROLS)).to_have_count(0)


@pytest.mark.parametrize("change", ["Remove the rating", "Rate 1.5"])
def test_undo_brings_back_the_rating_with_its_date(person, films, user, change):
    events, listed = films.events(user), films.model.recommend(user)
    place = next(place for place, (_, given, _) in enumerate(events) if place and given != 1.5)
    person.act(films, user=user)
    person.press_button(change, person.rows("history").nth(place))
    person.expect_saved()
    assert films.events(user) != events
    person.press_button("Undo")
    person.expect_saved(f"{events[place][1]:g} for")
    assert films.events(user) == events
    assert [one.item for one in films.model.recommend(user)] == [one.item for one in listed]


@pytest.mark.parametrize("elsewhere", [2, 5])
def test_undo_in_a_stale_tab_leaves_a_rating_given_elsewhere(person, blank, elsewhere):
    blank.send({"type": "item", "item": "x", "title": "X"}, rating("b", "x"))
    person.act(blank, user="a")
    person.press_button("Rate 5", person.rows("recommended"))
    person.expect_saved("5 for")
    blank.send(rating("a", "x", elsewhere))
    events = blank.events("a")
    person.press_button("Undo")
    expect(person.find(".notice.failed")).to_contain_text("Not saved")
    assert blank.events("a") == events


def test_a_stale_tab_removes_no_newer_rating_and_saves_the_value_that_it_shows(person, blank):
    blank.send(rating("a", "x", 3))
    person.act(blank, user="a")
    row = person.rows("history")
    expect(row.locator("input")).to_have_value("3")
    blank.send(rating("a", "x", 1))
    person.press_button("Rate 3", row)
    person.expect_saved("3 for")
    assert blank.ratings("a") == {"x": 3}
    expect(person.find("#refresh")).to_have_text("Refresh")
    blank.send(rating("a", "x", 4))
    person.press_button("Remove the rating", row)
    expect(person.find(".notice.failed")).to_contain_text("changed elsewhere")
    assert blank.ratings("a") == {"x": 4}


@pytest.mark.parametrize("place", [0, 1])
def test_one_of_two_views_is_removed_alone_and_put_back(person, tmp_path, place):
    with Site(tmp_path) as site:
        site.send(view("a", "x", IN_2015), view("a", "x", IN_2024))
        events = site.events("a")
        person.act(site, user="a")
        person.press_button("Remove this view", person.rows("history").nth(place))
        person.expect_saved("removing one view")
        assert site.events("a") == [events[1 - place]]
        person.press_button("Undo")
        person.expect_saved("putting back")
        assert site.events("a") == events


def test_what_is_put_back_keeps_its_further_fields(person, tmp_path):
    line = view("a", "x", IN_2024) | {"action": "purchase", "segment": "FR", "fingerprint": "card"}
    review = rating("a", "y", 4) | {"timestamp": IN_2015, "verified": True, "fingerprint": "card"}
    with Site(tmp_path) as site:
        site.send(line | {"revenue": 5}, line | {"revenue": 9, "count": 2}, review)
        site.send(*(rating(f"u{k}", "z") for k in range(3)))
        events = site.model.export_user("a").events
        person.act(site, user="a")
        for place, change, undone in (
            (0, "Remove this purchase", "putting back"),
            (2, "Rate 1", "4 for"),
            (2, "Remove the rating", "4 for"),
        ):
            person.press_button(change, person.rows("history").nth(place))
            person.expect_saved("1 for" if change == "Rate 1" else "removing")
            assert site.model.export_user("a").events != events
            person.press_button("Undo")
            person.expect_saved(undone)
            assert site.model.export_user("a").events == events


def test_an_arrow_or_escape_in_the_box_saves_nothing(person, films, user):
    before = films.ratings(user)
    person.act(films, user=user)
    box = person.rows("recommended").first.locator("input")
    box.focus()
    for key in ("ArrowDown", "ArrowUp", "4", "Escape"):
        person.page.keyboard.press(key)
    expect(box).to_have_value("")
    box.blur()
    # Writes keep their order, so any from the keys above would be there before this one.
    second = person.rows("recommended").nth(1)
    item = second.get_attribute("data-item")
    second.locator("input").press_sequentially("2,5\n")
    person.expect_saved("2.5 for")
    assert films.ratings(user) == before | {item: 2.5}


def test_a_view_in_a_shop_of_the_past_leaves_trending_and_can_be_undone(person, shop):
    events, trending = shop.events("2"), shop.model.trending("week", 100)
    person.act(shop, user="2")
    expect(person.find(".acting:visible")).to_contain_text("2024 like the newest event")
    person.press_button("View", person.rows("recommended").first)
    person.expect_saved("view of")
    assert shop.events("2")[1:] == events
    assert {one.item for one in shop.model.trending("week", 100)} >= {one.item for one in trending}
    assert len(trending) > 10
    person.press_button("Undo")
    person.expect_saved("removing one view")
    assert shop.events("2") == events
