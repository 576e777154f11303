"""A service that has interactions and no ratings."""

from playwright.sync_api import expect


def test_a_shop_has_actions_and_no_stars(person, shop):
    user = f"shopper {person.is_phone}"
    person.open(shop, user=user)
    row = person.rows("recommended").nth(1)
    item = row.get_attribute("data-item")
    row.get_by_role("button", name="Cart").dblclick()
    person.expect_saved("cart of")
    assert [(past.item, past.action) for past in shop.model.history(user)] == [(item, "cart")]
    expect(person.find("#counts")).to_contain_text("interactions")
    expect(person.find("#hits")).to_be_visible()
    expect(person.find(".rating, .predicted, .verdict, #error, #comparison")).to_have_count(0)
    expect(person.find(".empty.bad")).to_have_count(0)

    past = person.rows("history")
    expect(past).to_contain_text("cart")
    person.press_button("Remove every cart of this item", past)
    person.expect_saved("removing every cart")
    assert shop.model.history(user) == []


def test_a_place_in_the_list_is_explained(person, shop):
    listed = [entry for user in "123" for entry in shop.model.recommend(user, explain=True)]
    entry = next(one for one in listed[:10] if one.because and one.parts)
    person.open(shop, user="1", item=entry.item)
    why, meanings = person.find("#why-listed"), person.glossary("FEATURES")
    expect(why).to_contain_text(entry.reason)
    expect(why.locator("td a")).to_have_text([one.title for one in entry.because[:5]])
    largest = max(entry.parts, key=lambda part: abs(part.value))
    expect(why.locator(".part").first).to_contain_text(meanings[largest.name])
    assert {part.name for one in listed for part in one.parts} <= meanings.keys()
