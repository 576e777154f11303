"""The form that builds a filter from each attribute's type and values."""

from playwright.sync_api import expect

GOODS = {
    "tea": {"price": 19.99, "sale": True, "added": "2024-01-05", "code": "20"},
    "pot": {"price": 25, "sale": False, "added": "2024-03-01", "code": "A7"},
    "urn": {"price": 1300, "sale": False, "added": "2023-06-01", "code": "B2"},
}
NARROWEST_CONTROL = 120


def test_a_filter_is_built_linked_paged_and_removed(person, shop):
    page, filters = person.page, person.find("#filters")
    unfiltered = shop.model.recommend("1")
    tag = unfiltered[0].tags[0]
    person.open(shop, user="1")
    person.expect_list("recommended", unfiltered)
    person.filter_by("price", "is below", "60")
    person.filter_by("tags", "is not", tag)
    page.reload()
    where = {"price": {"$lt": 60}, "tags": {"$ne": tag}}
    passing = shop.model.recommend("1", 20, where=where)
    assert all(one.attributes["price"] < 60 and tag not in one.tags for one in passing)
    person.expect_list("recommended", passing[:10])
    person.expect_list("similar", shop.model.similar_items(passing[0].item, where=where))
    person.press_button("Next page", person.find("#recommended"))
    person.expect_list("recommended", passing[10:])
    for left in (1, 0):
        person.press(filters.locator(".chip").first)
        expect(filters.locator(".chip")).to_have_count(left)
    person.expect_list("recommended", unfiltered)


def test_a_value_is_read_as_its_attributes_type(person, blank):
    blank.send(*({"type": "item", "item": item, **about} for item, about in GOODS.items()))
    person.open(blank)
    for field, test, typed, shown, item in (
        ("price", "is below", "$20", "price: 19.99", "tea"),
        ("price", "is", "19,99", "price: 19.99", "tea"),
        ("price", "is above", "1,200.50", "price: 1300", "urn"),
        ("price", "is above", "1.200,50 €", "price: 1300", "urn"),
        ("sale", "is", "yes", "sale: yes", "tea"),
        ("added", "is on or after", "2024-02-01", "added: 2024-03-01", "pot"),
        ("code", "is", "20", "code: 20", "tea"),
    ):
        person.filter_by(field, test, typed)
        expect(person.find(".chip")).to_contain_text(f"{field} {test}")
        person.expect_items("recommended", [item])
        expect(person.find("#recommended .attributes")).to_contain_text(shown)
        person.press(person.find(".chip"))
        expect(person.find("#recommended .item")).to_have_count(3)


def test_what_is_not_one_number_is_refused_in_a_form_that_can_be_read(person, shop):
    person.open(shop, user="1")
    for typed in ("cheap", "1,200"):
        person.filter_by("price", "is below", typed)
        expect(person.find("#filters input:invalid")).to_have_value(typed)
        assert "where" not in person.page.url
    for control in person.find("#filters :is(select, input)").all():
        box = control.bounding_box()
        assert NARROWEST_CONTROL < box["width"] <= person.page.viewport_size["width"] - box["x"]
