"""A service that has interactions and no ratings."""

from playwright.sync_api import expect


def test_a_shop_has_actions_and_no_stars(visitor, shop):
    user = f"shopper {visitor.is_phone}"
    visitor.open(shop, user=user)
    row = visitor.rows("recommended").nth(1)
    item = row.get_attribute("data-item")
    row.get_by_role("button", name="Cart").dblclick()
    visitor.expect_saved("cart of")
    assert [(past.item, past.action) for past in shop.model.history(user)] == [(item, "cart")]
    expect(visitor.find("#counts")).to_contain_text("interactions")
    expect(visitor.find("#hits")).to_be_visible()
    expect(visitor.find(".rating, .predicted, .verdict, #error, #comparison")).to_have_count(0)
    expect(visitor.find(".empty.bad")).to_have_count(0)

    past = visitor.rows("history")
    expect(past).to_contain_text("cart")
    visitor.press_button("Remove every cart of this item", past)
    visitor.expect_saved("removing every cart")
    assert shop.model.history(user) == []


def test_a_place_in_the_list_is_explained(visitor, shop):
    listed = [entry for user in "123" for entry in shop.model.recommend(user, explain=True)]
    entry = next(one for one in listed[:10] if one.because and one.parts)
    visitor.open(shop, user="1", item=entry.item)
    why, meanings = visitor.find("#why-listed"), visitor.glossary("FEATURES")
    expect(why).to_contain_text(entry.reason)
    expect(why.locator("td a")).to_have_text([one.title for one in entry.because[:5]])
    largest = max(entry.parts, key=lambda part: abs(part.value))
    expect(why.locator(".part").first).to_contain_text(meanings[largest.name])
    assert {part.name for one in listed for part in one.parts} <= meanings.keys()
