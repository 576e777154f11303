"""Giving, changing and removing ratings."""

import pytest
from playwright.sync_api import expect

from tests.support.serving import until


def star(row, value):
    return row.get_by_role("button", name=f"Rate {value}", exact=True)


def test_a_rating_is_stored_and_the_list_follows(person, films, user):
    first = films.model.recommend(user)[0].item
    person.act(films, user=user)
    person.press(star(person.rows("recommended").first, 4.5))
    person.expect_saved("4.5 for")
    assert films.ratings(user)[first] == 4.5
    person.leave_list()
    person.expect_list("recommended", films.model.recommend(user))
    assert first not in person.items("recommended")
    latest = person.rows("history").first
    expect(latest).to_have_attribute("data-item", first)
    expect(latest.locator(".stars .lit")).to_have_count(9)
    expect(latest.locator("input")).to_have_value("4.5")


@pytest.mark.parametrize("name", ["recommended", "history"])
def test_a_second_click_finds_the_same_row_at_the_same_place(person, films, user, name):
    person.act(films, user=user)
    row = person.rows(name).nth(2)
    before, listed, target = films.ratings(user), person.items(name), star(row, 1.5)
    target.scroll_into_view_if_needed()
    place = target.bounding_box()
    # A changed rating keeps its place, so this is what moves the history.
    films.send({"user": user, "item": "elsewhere", "rating": 3})
    before["elsewhere"] = 3
    outdated = person.find(f"#{name} .outdated")
    person.press_twice(target, between=expect(outdated).to_be_visible)
    person.expect_saved()
    assert films.ratings(user) == before | {listed[2]: 1.5}
    assert person.items(name) == listed
    assert target.bounding_box() == place
    notice = outdated.bounding_box()
    assert notice["y"] + notice["height"] <= person.rows(name).first.bounding_box()["y"]


def test_a_double_click_does_one_thing(person, films, user):
    person.act(films, user=user)
    row, before = person.rows("history").nth(2), films.ratings(user)
    item = row.get_attribute("data-item")
    star(row, 1.5).dblclick()
    person.expect_saved("1.5 for")
    # Its second click would undo the undoing.
    person.page.get_by_role("button", name="Undo").dblclick(delay=150)
    until(lambda: films.ratings(user) == before)
    person.expect_saved(f"{before[item]:g} for")
    assert films.ratings(user) == before


def test_a_typed_user_is_the_one_shown_and_rated_for(person, films, user):
    before, typed = films.ratings(user), f"typed after {user}"
    person.act(films, user=user)
    person.rows("recommended")
    person.page.get_by_label("User", exact=True).fill(typed)
    expect(person.find("#recommended h2")).to_contain_text(typed)
    expect(person.find(".stars")).to_have_count(0)
    person.press_button("Act as this user")
    person.press(star(person.rows("recommended").first, 2))
    person.expect_saved(typed)
    assert list(films.ratings(typed).values()) == [2]
    assert films.ratings(user) == before


def test_removing_a_rating_leaves_the_interactions(person, blank):
    blank.send({"user": "a", "item": "x", "action": "view"})
    blank.send({"user": "a", "item": "x", "rating": 4})
    person.act(blank, user="a")
    row = person.rows("history").first
    person.press_button("Remove the rating", row)
    person.expect_saved("removing the rating")
    expect(row.locator(".lit")).to_have_count(0)
    assert [past.action for past in blank.model.history("a")] == ["view"]
    person.press_button("Undo")
    person.expect_saved("4 for")
    assert blank.ratings("a") == {"x": 4}


@pytest.mark.parametrize(
    ("scale", "offered", "typed"),
    [
        ((1, 5), range(1, 6), 3.5),
        ((1, 10), range(1, 11), 7.25),
        ((0, 5), range(1, 6), 0),
        ((-1, 1), range(-1, 2), -0.5),
        ((0, 100), [], 73),
    ],
)
def test_any_value_of_any_scale_can_be_given(person, blank, scale, offered, typed):
    blank.model.scale = scale
    blank.send({"user": "a", "item": "x", "rating": scale[1]})
    person.act(blank, user="a")
    row = person.rows("history").first
    buttons = row.locator("[aria-pressed]")
    labels = buttons.evaluate_all("all => all.map(one => one.ariaLabel)")
    assert labels == [f"Rate {value}" for value in offered]
    if offered:
        person.press(buttons.nth(1))
        until(lambda: blank.ratings("a") == {"x": offered[1]})
    for value in (typed, scale[1] + 1):
        row.locator("input").fill(str(value))
        row.locator("input").blur()
    person.expect_saved(f"{typed} for")
    expect(row.locator("input")).to_have_value(str(typed))
    assert blank.ratings("a") == {"x": typed}
    assert person.page.evaluate("document.body.scrollWidth <= visualViewport.width")


def test_the_keyboard_is_enough(person, films, user):
    first = films.model.recommend(user)[0].item
    person.act(films, user=user)
    row = person.rows("recommended").first
    row.locator(".name").focus()
    for key in ("Tab", "ArrowRight", "ArrowRight", "Enter"):
        person.page.keyboard.press(key)
    expect(person.find("#recommended .outdated")).to_be_visible()
    assert films.ratings(user)[first] == 1.5
    expect(star(row, 1.5)).to_be_focused()
    for _ in range(4):
        person.page.keyboard.press("Shift+Tab")
    person.expect_list("recommended", films.model.recommend(user))
