"""Finding one's way: the address, history, search, filters and similar items."""

from playwright.sync_api import expect

from tests.support.following import rating
from trustream.state.rejects import Reject

MARKUP = "<img src=x onerror=\"document.title='run'\"><b>bold</b>"


def test_the_address_holds_the_view_and_back_returns_through_it(person, films, user):
    page, method = person.page, person.page.get_by_label("Method", exact=True)
    person.open(films, user=user)
    page.get_by_label("User", exact=True).press_sequentially("xy")
    page.go_back()
    expect(page.get_by_label("User", exact=True)).to_have_value(user)
    method.select_option("popular")
    popular = films.model.recommend(user, method="popular")
    person.expect_list("recommended", popular)
    person.press(person.find("#recommended .name").nth(3))
    assert page.url.endswith(f"#user={user}&item={popular[3].item}&method=popular")
    page.reload()
    expect(person.find(".subject strong")).to_be_visible()
    expect(person.find(".subject strong")).to_have_text(popular[3].title)
    expect(person.find(".method.chosen a")).to_have_text("popular")
    page.go_back()
    expect(method).to_be_visible()
    expect(person.find(".subject strong")).to_have_text(popular[0].title)
    page.go_back()
    expect(method).to_have_value("")
    person.expect_list("recommended", films.model.recommend(user))


def test_an_empty_list_says_why(person, blank):
    emptiness = person.find("#recommended .empty")
    person.open(blank, user="a")
    expect(emptiness).to_contain_text("Nothing to recommend yet")
    blank.send(rating("a", "x"), rating("a", "y"), {"type": "item", "item": "x", "price": 5})
    person.wait_a_poll()
    expect(emptiness).to_contain_text("already had every item")
    person.open(blank, user="b", item="y", where='{"price": {"$gt": 9}}')
    expect(emptiness).to_contain_text("passes the filter")
    expect(person.find("#similar .empty")).to_have_text("No other item passes the filter.")


def test_a_wrong_address_says_what_is_wrong(person, films):
    person.open(films, user="1", method="no-such")
    expect(person.find("#recommended .bad")).to_contain_text("no-such")
    person.open(films, user="1", where="{price")
    expect(person.find("#recommended .bad")).to_contain_text("JSON")
    person.press(person.find("#filters .chip"))
    person.rows("recommended")


def test_the_whole_history_can_be_paged_through(person, blank):
    blank.send(*(rating("a", f"i{number}") for number in range(23)))
    person.open(blank, user="a")
    person.rows("history")
    history, panel = blank.model.history("a"), person.find("#history")
    for start in (0, 10):
        person.expect_list("history", history[start : start + 10])
        person.press_button("Next page", panel)
    person.expect_list("history", history[20:])
    expect(panel.get_by_label("Next page")).to_be_disabled()
    person.press_button("Previous page", panel)
    person.expect_list("history", history[10:20])


def test_search_shows_the_users_own_ratings(person, films, user):
    own = films.ratings(user)
    person.act(films, user=user)
    person.page.get_by_label("Find an item").fill("the")
    found = films.model.search_items("the", 6)
    person.expect_list("found", found)
    assert own.keys() & {entry.item for entry in found}
    for box, entry in zip(person.find("#found .item input").all(), found, strict=True):
        expect(box).to_have_value(f"{own[entry.item]:g}" if entry.item in own else "")


def test_search_goes_on_past_its_first_page(person, films):
    found = films.model.search_items("the", 12)
    person.open(films, user="1", q="the")
    person.expect_list("found", found[:6])
    person.press_button("Next page", person.find("#found"))
    person.expect_list("found", found[6:])
    person.page.get_by_label("Find an item").fill(found[0].title.lower())
    expect(person.find("#found strong").first).to_have_text(found[0].title)


def test_similar_items_lead_on(person, films):
    person.open(films, user="1", item="1")
    similar = films.model.similar_items("1")
    person.expect_list("similar", similar)
    person.press(person.find("#similar .name").last)
    expect(person.find(".subject strong")).to_have_text(similar[-1].title)
    expect(person.find(".subject strong")).to_be_in_viewport()


def test_markup_in_titles_ids_and_rejects_shows_as_text(person, blank, request):
    request.addfinalizer(lambda: blank.model.rejects.drop_topic(MARKUP, 1))
    blank.model.keep_reject(Reject(MARKUP, 2, 41, "<em>reason</em>", b"<em>record</em>", 0))
    item = {"type": "item", "item": MARKUP, "title": MARKUP, "tags": [MARKUP], "brand": MARKUP}
    blank.send(item, rating(MARKUP, MARKUP), rating("other", MARKUP))
    person.open(blank, user=MARKUP, q="bold")
    person.press(person.find("#found .name"))
    for place in ("#found strong", "#history strong", ".subject strong"):
        expect(person.find(place).first).to_have_text(MARKUP)
    expect(person.find("#recommended h2")).to_contain_text(MARKUP)
    assert person.find("main img").count() == 0
    person.open(blank, view="rejects")
    expect(person.find("#rejects code")).to_have_text("<em>record</em>")
    assert person.find("main img").count() == 0
