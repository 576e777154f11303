"""Trending, the ranking's report, suspects and rejects, and the header's news of them."""

import msgspec
import pytest
from playwright.sync_api import expect

from tests.methods.test_tuning import odd_visits
from tests.support.campaigns import accounts, campaign, ordinary_ratings
from tests.support.serving import until
from trustream.methods.answers import Tuning
from trustream.state.rejects import Reject

from .site import Site, middle_of

REAL, FAKE = ordinary_ratings(), campaign(accounts(40), {"i40": 5})


def badge_of(person, title):
    return person.find("nav a", has_text=title).locator(".badge")


def test_trending_has_windows_and_shows_what_is_filtered_by(person, shop):
    person.open(shop)
    expect(person.find("#recommended")).to_be_visible()
    expect(person.find("#monitor, #trending, #suspects, #rejects")).to_have_count(0)
    person.go_to("Trending")
    person.expect_list("trending", shop.model.trending("week", 20))
    person.press_button("Month")
    best = shop.model.trending("month", 20)
    person.expect_list("trending", best)
    brand = best[0].attributes["brand"]
    person.filter_by("brand", "is", brand)
    person.page.reload()
    passing = shop.model.trending("month", 20, where={"brand": brand})
    person.expect_list("trending", passing)
    about = passing[0].attributes
    shown = person.find("#trending .attributes").first
    for text in (f"price: {about['price']:g}", "in_stock: ", f"brand: {brand}"):
        expect(shown).to_contain_text(text)
    person.press(person.find("#trending .name").last)
    expect(person.find(".subject strong")).to_have_text(passing[-1].title)


def test_trending_has_the_last_hour_and_segments(person, tmp_path):
    def views(item, users, hours_ago, segment):
        fields = {"item": item, "action": "view", "timestamp": 1e9 - 3_600 * hours_ago}
        return [fields | {"user": f"{item}{k}", "segment": segment} for k in range(users)]

    segment = "<i>Côte & d'Ivoire</i>"
    with Site(tmp_path) as site:
        site.send(*views("early", 30, 5, "DE"), *views("big", 20, 0, "DE"))
        site.send(*views("local", 9, 0, segment))
        person.open(site, view="trending")
        person.expect_items("trending", ["early", "big", "local"])
        person.press_button("Hour")
        person.expect_items("trending", ["big", "local"])
        person.page.get_by_label("Segment").fill(segment)
        person.page.reload()
        person.expect_items("trending", ["local", "big"])
        expect(person.find("#trending .note").last).to_contain_text(segment)
        assert person.find("#trending").evaluate("card => card.scrollWidth <= card.clientWidth")


@pytest.fixture
def attacked(tmp_path):
    with Site(tmp_path) as site:
        site.send(*REAL, *FAKE)
        yield site


def test_a_burst_is_told_counted_apart_inspected_and_removed_whole(person, attacked):
    [burst], details = attacked.model.suspects(), attacked.model.item_details("i40")
    honest = sum(event["item"] == "i40" for event in REAL)
    person.open(attacked, user="u1")
    expect(badge_of(person, "Suspects")).to_have_text("1")
    person.go_to("Suspects")
    listed = person.find("#suspects li")
    expect(listed).to_contain_text("Item i40: 40 accounts rated it 5.0")
    why = f"{burst.reason}. Withheld from {' and '.join(burst.withheld_from)}."
    expect(listed.locator(".note")).to_have_text(why)

    person.press(listed.get_by_role("link", name="Item i40"))
    told = f"averages {details.mean:.1f} from {honest} ratings, with 40 more withheld"
    expect(person.find(".subject")).to_contain_text(told)
    expect(person.find(".withheld")).to_contain_text(f"by {burst.shift:+.2f}")
    person.page.evaluate("history.back()")

    person.press_button("Inspect")
    expect(listed.locator("td a")).to_have_text(burst.users[:10])
    person.press_button("Next page", listed)
    expect(listed.locator("td a")).to_have_text(burst.users[10:20])
    expect(listed.locator("tbody tr").first).to_contain_text("rated 5")
    removal = listed.get_by_role("button", name="Remove this burst")
    place = middle_of(removal)
    person.press(removal)
    expect(listed.get_by_role("alert")).to_contain_text("all 40 accounts")
    assert middle_of(listed.get_by_role("button", name="Cancel")) == place
    assert attacked.model.suspects() == [burst]
    person.press_button("Delete them for good")
    expect(person.find("#suspects .empty")).to_have_text("None is being discounted.")
    assert attacked.model.counts().ratings == len(REAL)
    expect(badge_of(person, "Suspects")).to_have_count(0)


def test_new_rejects_are_told_and_all_can_be_read_whole(person, tmp_path):
    def reject(offset):
        site.model.keep_reject(Reject("topic", 0, offset, "bad", records[offset].encode(), 0))

    records = [f"{'x' * 9_000} {offset}" for offset in range(26)]
    with Site(tmp_path) as site:
        for offset in range(25):
            reject(offset)
        person.open(site)
        expect(badge_of(person, "Rejects")).to_have_text("25")
        person.go_to("Rejects")
        expect(person.find("#rejects code")).to_have_text(records[24:4:-1])
        person.press_button("Next page")
        expect(person.find("#rejects code")).to_have_text(records[4::-1])
        assert person.page.evaluate("document.body.scrollWidth <= visualViewport.width")
        person.go_to("Lists")
        expect(badge_of(person, "Rejects")).to_have_count(0)
        reject(25)
        expect(badge_of(person, "Rejects")).to_have_accessible_name("1 new")


def test_before_any_fit_the_ranking_says_so(person, blank):
    person.open(blank, view="ranking")
    expect(person.find("#ranking")).to_contain_text("has not been fitted")


@pytest.mark.parametrize(
    ("kept", "best_rule", "verdict", "in_use"),
    [
        (True, 0.2, "50% higher than", "0.300"),
        (False, 0.2, "25% lower than", "0.150"),
        (False, 0.151, "about the same as", "0.150"),
    ],
)
def test_the_weights_in_use_are_compared_with_the_best_rule(
    person, blank, monkeypatch, kept, best_rule, verdict, in_use
):
    rules = {"recent-popularity": 0.1, "own-frequency": best_rule, "item-knn": 0.05}
    fit = Tuning(900, 300, 0.15, 0.3, kept, rules, as_of=1e9, events=5_000, goal=None)
    status = blank.service.status
    monkeypatch.setattr(
        blank.service, "status", lambda: msgspec.to_builtins(status()) | {"fit": fit}
    )
    person.open(blank, view="ranking")
    told = f"{verdict} the best simple rule, “What the user has chosen most often”"
    expect(person.find("#ranking .summary")).to_contain_text(told)
    expect(person.find(".score.in-use b")).to_have_text(in_use)
    expect(person.find(".score")).to_have_count(5)


def test_a_fit_is_shown_beside_the_simple_rules(person, tmp_path):
    with Site(tmp_path, auto_tune=True) as site:
        site.send(*odd_visits())
        report = until(site.model.fit_report, "the fit")
        person.open(site, view="ranking")
        expect(person.find("#ranking")).to_contain_text("weights that were fitted to this site")
        expect(person.find("#ranking .in-use b")).to_have_text(f"{report.after:.3f}")
        expect(person.find("#ranking li")).to_have_count(2 + len(report.rules))
        site.model.ranking = site.model.ranking
        expect(person.find("#ranking")).to_contain_text("uses imported weights")
