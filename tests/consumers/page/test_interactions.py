"""A service that has interactions and no ratings."""

from playwright.sync_api import expect


def test_a_shop_has_actions_and_no_stars(person, shop):
    user = f"shopper {person.is_phone}"
    person.act(shop, user=user)
    row = person.rows("recommended").nth(1)
    item = row.get_attribute("data-item")
    row.get_by_role("button", name="Cart").dblclick()
    person.expect_saved("cart of")
    assert [(past.item, past.action) for past in shop.model.history(user)] == [(item, "cart")]
    expect(person.find("#counts")).to_contain_text("interactions")
    expect(person.find(".rating, .predicted, .verdict, #comparison")).to_have_count(0)
    expect(person.find(".empty.bad")).to_have_count(0)

    past = person.rows("history")
    expect(past).to_contain_text("cart")
    person.press_button("Remove this cart", past)
    person.expect_saved("removing one cart")
    assert shop.model.history(user) == []
    person.go_to("Stream")
    expect(person.find("#monitor h2")).to_have_text(["Events per second", "Lag", "Live hits"])


def test_one_rating_does_not_turn_a_shop_into_stars(person, shop, request):
    request.addfinalizer(lambda: shop.send({"type": "forget", "user": "critic"}))
    shop.send({"user": "critic", "item": shop.model.items(1)[0], "rating": 4})
    person.act(shop, user="1")
    expect(person.find("#counts")).to_contain_text("1 rating")
    expect(person.rows("recommended").locator(".actions")).to_have_count(10)
    expect(person.find(".rating, .predicted, .verdict")).to_have_count(0)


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
