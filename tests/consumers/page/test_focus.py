"""The keyboard keeps its place."""

from playwright.sync_api import expect


def press_enter_on(person, target):
    target.focus()
    person.page.keyboard.press("Enter")


def test_it_stays_at_a_rating_that_is_removed_and_returns_from_undo(person, films, user):
    person.act(films, user=user)
    row = person.rows("history").nth(2)
    press_enter_on(person, row.get_by_label("Remove the rating"))
    person.expect_saved("removing")
    expect(row.locator(".rating")).to_be_focused()
    press_enter_on(person, person.page.get_by_role("button", name="Undo"))
    person.expect_saved(" for ")
    expect(person.find("#history:focus-within")).to_have_count(1)


def test_it_stays_on_the_pager_at_both_ends(person, blank):
    blank.send(*({"user": "a", "item": number, "rating": 3} for number in range(12)))
    person.open(blank, user="a")
    rows = person.rows("history")
    for name, count in (("Next page", 2), ("Previous page", 10)):
        turn = person.find("#history").get_by_label(name)
        press_enter_on(person, turn)
        expect(rows).to_have_count(count)
        expect(turn).to_be_focused()


def test_it_returns_to_the_row_after_back(person, films, user):
    person.open(films, user=user)
    name = person.rows("recommended").nth(3).locator(".name")
    press_enter_on(person, name)
    expect(person.find("#close") if person.is_phone else name).to_be_focused()
    expect(person.find("#why-listed h3")).to_contain_text("number 4")
    person.find("#similar .name").first.focus()
    person.page.evaluate("history.back()")
    expect(name).to_be_focused()


def test_it_stays_among_the_filters_when_one_is_removed(person, shop):
    person.open(shop, where='{"in_stock": true}')
    press_enter_on(person, person.find(".chip"))
    expect(person.find("#filters")).to_be_focused()
