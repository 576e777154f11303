"""Predicted ratings, their parts, and the words for them."""

from decimal import Decimal

from playwright.sync_api import expect

from trustream.methods.names import FALLBACKS, METHODS


def numbers(texts):
    return [Decimal(text.replace("\N{MINUS SIGN}", "-")) for text in texts]


def test_an_item_has_one_number_while_the_stream_moves(person, films, user):
    person.open(films, user=user)
    row = person.rows("recommended").nth(1)
    item, listed = row.get_attribute("data-item"), row.locator(".predicted").inner_text()
    films.send(*({"user": user, "item": other, "rating": 0.5} for other in films.ratings(user)))
    predicted = f"{films.model.predict_one(user, item):.2f}"
    assert predicted != listed
    person.press(row.locator(".name"))
    for place in (".verdict b", ".total .value", ".item.chosen .predicted", ".method.chosen b"):
        expect(person.find(place)).to_have_text(predicted)


def test_the_parts_add_up_as_shown_and_each_is_explained(person, films, user):
    person.open(films, user=user)
    meanings = person.glossary("PARTS")
    for entry in films.model.recommend(user, 6):
        person.open(films, user=user, item=entry.item)
        expect(person.find(".subject strong")).to_have_text(entry.title)
        why = films.model.explain(user, entry.item, n=40)
        expect(person.find(".sum .part:not(.total)")).to_contain_text(
            [meanings[part.name] for part in why.parts]
        )
        *shown, total = numbers(person.find(".sum .value").all_inner_texts())
        assert sum(shown) == total == Decimal(f"{why.rating:.2f}")
        assert all(abs(float(a) - b.value) < 0.01 for a, b in zip(shown, why.parts, strict=True))
        expect(person.find(".scatter circle")).to_have_count(len(why.producers))


def test_every_method_is_compared_and_explained(person, films, user):
    item = films.model.recommend(user)[0].item
    person.open(films, user=user, item=item)
    person.find("#comparison").scroll_into_view_if_needed()
    answers = [films.model.explain(user, item, method) for method in METHODS]
    expect(person.find(".method b")).to_have_text([f"{one.rating:.2f}" for one in answers])
    meanings = person.glossary("METHODS")
    expect(person.find(".method .muted")).to_contain_text([meanings[name] for name in METHODS])
    terms = {part.name for one in answers for part in one.parts} | set(FALLBACKS[1:])
    assert terms <= person.glossary("PARTS").keys()
    expect(person.find("#recommended .note")).to_contain_text("can differ from")


def test_an_item_beyond_the_first_page_is_explained_after_a_reload(person, films, user):
    entry = films.model.recommend(user, 15)[13]
    person.open(films, user=user, item=entry.item)
    expect(person.find("#why-listed h3")).to_have_text("Why it is number 14 in the list")
    expect(person.find("#why-listed > p")).to_have_text(entry.reason)
    expect(person.find("#why-listed summary")).to_have_text("What put it there")


def test_a_rated_item_is_named_by_its_id_and_said_to_be_left_out(person, films, user):
    item = next(iter(films.ratings(user)))
    person.open(films, user=user, item=item)
    expect(person.find(".subject")).to_contain_text(f"Item {item} ·")
    expect(person.find("#why > .empty")).to_contain_text("since this user has rated it")


def test_why_opens_in_sight_for_a_low_row(person, films, user, request):
    size = person.page.viewport_size
    request.addfinalizer(lambda: person.page.set_viewport_size(size))
    person.page.set_viewport_size(size | {"height": 450})
    person.open(films, user=user)
    last = person.rows("recommended").nth(9)
    last.evaluate("row => row.scrollIntoView()")
    person.press(last.locator(".name"))
    expect(person.find("#why-listed h3")).to_contain_text("number 10")
    expect(person.find("#why .scatter")).to_be_attached()
    for part in (".subject strong", "#why-listed h3"):
        expect(person.find(part)).to_be_in_viewport(ratio=1)
