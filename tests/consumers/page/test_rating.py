"""Giving, changing and removing ratings."""

import pytest
from playwright.sync_api import expect

from tests.support.serving import until


def star(row, value):
    return row.get_by_role("button", name=f"Rate {value}", exact=True)


def test_a_rating_is_stored_and_the_list_follows(visitor, films, user):
    first = films.model.recommend(user)[0].item
    visitor.open(films, user=user)
    visitor.press(star(visitor.rows("recommended").first, 4.5))
    visitor.expect_saved("4.5 for")
    assert films.ratings(user)[first] == 4.5
    visitor.leave_list()
    visitor.expect_list("recommended", films.model.recommend(user))
    assert first not in visitor.items("recommended")
    latest = visitor.rows("history").first
    expect(latest).to_have_attribute("data-item", first)
    expect(latest.locator(".stars .lit")).to_have_count(9)
    expect(latest.locator("input")).to_have_value("4.5")


@pytest.mark.parametrize("name", ["recommended", "history"])
def test_a_second_click_finds_the_same_row_at_the_same_place(visitor, films, user, name):
    visitor.open(films, user=user)
    row = visitor.rows(name).nth(2)
    before, listed, target = films.ratings(user), visitor.items(name), star(row, 1.5)
    target.scroll_into_view_if_needed()
    place = target.bounding_box()
    new_order_is_in = expect(visitor.find(f"#{name} .outdated")).to_be_visible
    visitor.press_twice(target, between=new_order_is_in)
    visitor.expect_saved()
    assert films.ratings(user) == before | {listed[2]: 1.5}
    assert visitor.items(name) == listed
    assert target.bounding_box() == place


def test_a_double_click_does_one_thing(visitor, films, user):
    visitor.open(films, user=user)
    row, before = visitor.rows("history").nth(2), films.ratings(user)
    item = row.get_attribute("data-item")
    star(row, 1.5).dblclick()
    visitor.expect_saved("1.5 for")
    # Its second click would undo the undoing.
    visitor.page.get_by_role("button", name="Undo").dblclick(delay=150)
    until(lambda: films.ratings(user) == before)
    visitor.expect_saved(f"{before[item]:g} for")
    assert films.ratings(user) == before


def test_a_typed_user_is_the_one_shown_and_rated_for(visitor, films, user):
    before, typed = films.ratings(user), f"typed after {user}"
    visitor.open(films, user=user)
    visitor.rows("recommended")
    visitor.page.get_by_label("User", exact=True).fill(typed)
    expect(visitor.find("#recommended h2")).to_contain_text(typed)
    visitor.press(star(visitor.rows("recommended").first, 2))
    visitor.expect_saved(typed)
    assert list(films.ratings(typed).values()) == [2]
    assert films.ratings(user) == before


def test_removing_a_rating_leaves_the_interactions(visitor, blank):
    blank.send({"user": "a", "item": "x", "action": "view"})
    blank.send({"user": "a", "item": "x", "rating": 4})
    visitor.open(blank, user="a")
    row = visitor.rows("history").first
    visitor.press_button("Remove the rating", row)
    visitor.expect_saved("removing the rating")
    expect(row.locator(".lit")).to_have_count(0)
    assert [past.action for past in blank.model.history("a")] == ["view"]
    visitor.press_button("Undo")
    visitor.expect_saved("4 for")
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
def test_any_value_of_any_scale_can_be_given(visitor, blank, scale, offered, typed):
    blank.model.scale = scale
    blank.send({"user": "a", "item": "x", "rating": scale[1]})
    visitor.open(blank, user="a")
    row = visitor.rows("history").first
    buttons = row.locator("[aria-pressed]")
    labels = buttons.evaluate_all("all => all.map(one => one.ariaLabel)")
    assert labels == [f"Rate {value}" for value in offered]
    if offered:
        visitor.press(buttons.nth(1))
        until(lambda: blank.ratings("a") == {"x": offered[1]})
    for value in (typed, scale[1] + 1):
        row.locator("input").fill(str(value))
        row.locator("input").blur()
    visitor.expect_saved(f"{typed} for")
    expect(row.locator("input")).to_have_value(str(typed))
    assert blank.ratings("a") == {"x": typed}
    assert visitor.page.evaluate("document.body.scrollWidth <= visualViewport.width")


def test_the_keyboard_is_enough(visitor, films, user):
    first = films.model.recommend(user)[0].item
    visitor.open(films, user=user)
    row = visitor.rows("recommended").first
    row.locator(".name").focus()
    for key in ("Tab", "ArrowRight", "ArrowRight", "Enter"):
        visitor.page.keyboard.press(key)
    expect(visitor.find("#recommended .outdated")).to_be_visible()
    assert films.ratings(user)[first] == 1.5
    expect(star(row, 1.5)).to_be_focused()
    for _ in range(3):
        visitor.page.keyboard.press("Shift+Tab")
    visitor.expect_list("recommended", films.model.recommend(user))
