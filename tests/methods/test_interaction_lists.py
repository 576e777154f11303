"""What users expect of lists over interactions and sessions, on small cases."""

import random

import pytest

from tests.support.campaigns import DAY, END, accounts, as_views, campaign, ordinary_ratings
from trustream import Recommender
from trustream.methods.actions import strength_of

TEA, TOOLS = ["kettle", "teapot", "cups", "leaves"], ["drill", "bits", "plugs", "screws"]


def ids(listed):
    return [one.item for one in listed]


def visit(model, user, items, action="view"):
    """A minute apart, some days after all that the model has."""
    start = (model.counts().newest or 0) + 3 * DAY
    times = range(int(start), int(start) + 60 * len(items), 60)
    model.interact_many([user] * len(items), items, action, times)


@pytest.fixture
def shop():
    """Nobody comes back to an item."""
    model = Recommender()
    model.apply({"type": "item", "item": item, "title": item.title()} for item in TEA + TOOLS)
    for number in range(30):
        visit(model, number, TEA if number % 3 else TOOLS, "purchase")
    return model


def test_a_session_gets_what_comes_next_and_is_not_stored(shop):
    before = shop.counts().interactions, shop.users()
    first = shop.recommend(session=["unheard of", "drill"])[0]
    assert (first.item, first.rating, first.fallback) == ("bits", None, None)
    assert first.reason == "Often bought after Drill"
    assert shop.recommend(session=["drill", "kettle", "teapot"])[0].item == "cups"
    assert (shop.counts().interactions, shop.users()) == before


def test_a_session_follows_what_is_stored_of_its_user(shop):
    visit(shop, "me", ["drill", "bits"])
    assert ids(shop.recommend("me", 1, session=["plugs"])) == ["screws"]


def test_repeats_follow_the_stream_unless_the_query_says(shop):
    visit(shop, "me", ["kettle"], "purchase")
    assert "kettle" not in ids(shop.recommend("me"))
    assert "kettle" in ids(shop.recommend("me", repeats=True))
    for number in range(30):
        visit(shop, number, ["kettle", "leaves", "kettle"], "purchase")
    assert "kettle" in ids(shop.recommend("me", 3))
    assert "kettle" not in ids(shop.recommend("me", repeats=False))
    shop.learn_one("me", "kettle", 5)
    assert "kettle" not in ids(shop.recommend("me", repeats=True))


def test_what_is_bought_once_is_not_offered_again_though_what_is_viewed_is():
    model, rng = Recommender(), random.Random(0)
    goods = [f"sofa{number}" for number in range(20)]
    for number in range(300):
        first, second, third = rng.sample(goods, 3)
        visit(model, number, [first, second, third, second, first])
        visit(model, number, [first], "purchase")

    def listed(action):
        return ids(model.recommend(n=5, session=[{"item": "sofa0", "action": action}]))

    assert "sofa0" in listed("view")
    assert "sofa0" not in listed("purchase")


def test_a_history_of_any_length_stays_out_of_the_list(shop):
    visit(shop, "me", ["teapot", *map(str, range(2_000)), "kettle"])
    assert "teapot" not in ids(shop.recommend("me", 100))


def test_a_purchase_outweighs_views_and_strengths_change_at_once(shop):
    shop.interact_many(["me"] * 2, ["drill", "kettle"], ["purchase", "view"], [10**8] * 2)
    assert shop.recommend("me")[0].item in TOOLS
    shop.actions = {"purchase": 0.1}
    assert shop.recommend("me")[0].item in TEA


def test_a_later_view_does_not_replace_a_purchase(shop):
    shop.interact_many(
        ["me"] * 3, ["drill", "drill", "kettle"], ["purchase", "view", "view"], [1, 2, 2]
    )
    assert shop.recommend("me", repeats=False)[0].item in TOOLS


def test_a_count_adds_weight(shop):
    for favourite, others in (TEA, TOOLS), (TOOLS, TEA):
        user = favourite[0]
        shop.interact_many([user] * 2, [favourite[0], others[0]], "play", [10**8] * 2, [10**5, 1])
        assert shop.recommend(user)[0].item in favourite


def test_an_unknown_action_counts_as_a_view(shop):
    def listed(action):
        return shop.recommend(session=[{"item": "drill", "action": action}, "kettle"])

    assert listed("hover") == listed("view") != listed("cart")
    assert strength_of("hover", {"view": 2}) == 2


def test_a_dislike_pushes_away_the_item_and_its_like(shop):
    for number in range(10):
        visit(shop, f"both{number}", ["lamp", *(TEA if number % 2 else TOOLS)])
    for disliked, other in (TEA, TOOLS), (TOOLS, TEA):
        dislike = {"item": disliked[1], "action": "dislike"}
        assert shop.recommend(session=[dislike])[0].item in other
        listed = ids(shop.recommend(session=["lamp", dislike], repeats=True))
        assert disliked[1] not in listed
        assert listed.index(other[2]) < listed.index(disliked[2])


def test_one_user_repeating_an_action_has_a_bounded_effect(shop):
    def lists():
        return shop.recommend(session=["kettle"]), shop.similar_items("kettle"), shop.trending()

    visit(shop, "bot", ["kettle", "spam"] * 10)
    before = lists()
    visit(shop, "bot", ["kettle", "spam"] * 5_000)
    for listed, earlier in zip(lists(), before, strict=True):
        assert ids(listed)[:3] == ids(earlier)[:3]
        assert "spam" not in ids(listed)[:3]
    assert shop.trending()[0].score == 21


def test_one_event_with_a_huge_count_has_a_bounded_effect():
    model = Recommender()
    for number in range(100):
        visit(model, number, ["kettle", "teapot"])
    now = model.counts().newest
    model.interact_many(["bot"] * 2, ["kettle", "spam"], "purchase", [now, now + 1], [10_000] * 2)
    assert ids(model.recommend(session=["kettle"], repeats=False)) == ["teapot", "spam"]


def test_an_impression_is_no_choice_and_replaces_none(shop):
    for number in range(30):
        visit(shop, number, ["advert", "drill"], "impression")
    first = shop.recommend(session=["drill"])[0]
    assert (first.item in TOOLS, first.fallback) == (True, None)
    last = shop.recommend("nobody")[-1]
    assert (last.item, last.reason) == ("advert", "Seen by 30 visitors")
    session = [{"item": "cups", "action": "impression"}, "kettle"]
    reasons = {one.item: one.reason for one in shop.recommend(session=session, repeats=True)}
    assert reasons["cups"] == "Often bought after Kettle"


def test_ratings_and_interactions_feed_one_list():
    model = Recommender()
    for number in range(10):
        model.learn_one(number, "novel", 5)
        visit(model, number, ["sequel"], "purchase")
        visit(model, f"other{number}", ["kettle", "cups"])
    assert model.recommend(ratings={"novel": 5})[0].item == "sequel"
    assert model.recommend(session=["sequel"])[0].item == "novel"


def test_similar_items_take_a_cart(shop):
    similar = shop.similar_items("drill")
    assert sorted(ids(similar)) == sorted(TOOLS[1:])
    assert similar[0].reason == "Often bought with Drill"
    assert set(ids(shop.similar_items(["drill", "cups", "unheard of"]))) == {*TEA, *TOOLS} - {
        "drill",
        "cups",
    }
    assert shop.similar_items([]) == []


def test_trending_and_the_fallback_count_visitors(shop):
    first = shop.trending("week")[0]
    assert (first.item, first.score, first.reason) == ("cups", 2, "2 visitors in the last week")
    assert (
        ids(shop.recommend("nobody", 4))
        == ids(shop.recommend(method="popular", n=4))
        == sorted(TEA)
    )


def test_a_list_is_explained(shop):
    assert shop.recommend(session=["drill"])[0].parts is None
    listed = shop.recommend(session=["kettle", "drill", "bits"], explain=True)
    assert {one.item for one in listed[0].because} == {"drill", "bits"}
    assert sum(one.weight for one in listed[0].because) == pytest.approx(1)
    ranked = [one for one in listed if one.fallback is None]
    lifts = [sum(part.value for part in one.parts) for one in ranked]
    assert lifts[0] == max(lifts) > 0 > lifts[-1]


def test_a_hidden_item_is_in_no_reason(shop):
    shop.apply({"type": "item", "item": "drill", "hidden": True})
    shop.apply({"type": "item", "item": "press", "title": "Drill"})
    lists = shop.recommend(session=["drill"], explain=True), shop.similar_items("drill")
    assert not any("Drill" in one.reason or one.because for listed in lists for one in listed)


@pytest.mark.parametrize("count", [400, 6_000])
@pytest.mark.parametrize("form", [list, as_views])
def test_a_burst_of_new_accounts_only_trends(form, count):
    model, hit, target = Recommender(), "i1", "i100"
    model.apply(form(ordinary_ratings()))
    before = ids(model.similar_items(hit, 5))
    model.apply(form(campaign(accounts(count), {hit: 5, target: 5}, start=END - 600)))
    lists = model.recommend(session=[hit]), model.recommend()
    assert target in ids(model.trending("week"))
    assert not any(target in ids(listed) for listed in lists)
    assert len({*before, *ids(model.similar_items(hit, 5))}) <= 7
    unguarded = (
        model.recommend(session=[hit], method="itbcf-plus-no-trust") if form is list else None
    )
    assert unguarded is None or unguarded[0].item == target


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ({"session": 7}, "session must be a list"),
        ({"session": {"kettle", "cups"}}, "session must be a list"),
        ({"session": [None]}, "a session's item must be text"),
        ({"session": [{"item": "cups", "when": 3}]}, "has an item and an action, not 'when'"),
        ({"repeats": "yes"}, 'repeats must be true, false, "only" or left out'),
    ],
)
def test_a_bad_query_names_its_fault(shop, query, message):
    with pytest.raises(ValueError, match=message):
        shop.recommend(**query)
