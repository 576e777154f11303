"""What a shopkeeper or an editor expects of lists."""

import copy
import random
import re
from collections import defaultdict
from datetime import datetime

import polars as pl
import pytest

from benchmarks.interaction_trials import invoice_rows
from trustream import Recommender, generate_shop

DAY = 86_400
NEW_TEACUP = {"type": "item", "item": "new", "title": "BLUE REGENCY TEACUP AND SAUCER"}
GOODS = ["kettle", "teapot", "cups", "leaves", "drill", "bits"]


def ids(listed):
    return [one.item for one in listed]


def does(model, user, *steps):
    """Each step is an action and an item. They follow the model's newest event."""
    for action, item in steps:
        model.interact_one(user, item, action, {"timestamp": (model.counts().newest or 0) + 60})


@pytest.fixture
def shop():
    """Its customers come back for what they bought."""
    model, rng = Recommender(), random.Random(0)
    for user in range(60):
        goods = rng.sample(GOODS, 3)
        for item in goods * 2:
            does(model, user, ("view", item), ("cart", item), ("like", item), ("purchase", item))
    return model


def test_a_story_that_everyone_reads_now_leads_a_returning_readers_list():
    model, rng = Recommender(), random.Random(0)
    stories = [f"old{number}" for number in range(12)]
    for user in range(30):
        for k, story in enumerate(rng.sample(stories, 12)):
            model.interact_one(user, story, "view", {"timestamp": 3_600 * user + 60 * k})
    model.interact_one("ann", "old0", "view", {"timestamp": 2 * DAY})
    for user in range(200):
        model.interact_one(f"new{user}", "fresh", "view", {"timestamp": 62 * DAY + 18 * user})
    assert "fresh" in ids(model.recommend("ann", 3))


@pytest.mark.parametrize(
    ("action", "undo"),
    [
        ("purchase", "refund"),
        ("purchase", "return"),
        ("cart", "remove_from_cart"),
        ("like", "unlike"),
    ],
)
def test_taking_an_action_back_cancels_it(shop, action, undo):
    does(shop, "me", ("view", "drill"))
    never = copy.deepcopy(shop)
    does(shop, "me", (action, "kettle"), (undo, "kettle"))
    does(never, "me", ("impression", "kettle"), ("impression", "kettle"))
    listed = {one.item: one.reason for one in shop.recommend("me", repeats=True)}
    assert ("kettle" in listed) == (action != "purchase")
    assert not listed.get("kettle", "").startswith("You")
    assert not any("kettle" in reason for reason in listed.values())
    assert shop.trending()[0].score == never.trending()[0].score
    assert ids(shop.similar_items("kettle")) == ids(never.similar_items("kettle"))


def test_what_was_returned_and_bought_again_is_offered(shop):
    does(shop, "me", ("purchase", "kettle"), ("return", "kettle"), ("purchase", "kettle"))
    assert "kettle" in ids(shop.recommend("me", repeats=True))


@pytest.mark.parametrize(
    ("bought", "returned", "is_kept"),
    [([12], [1], True), ([1, 1], [1], True), ([12], [12], False), ([2, 1], [1, 2], False)],
)
def test_a_return_cancels_only_as_many_as_it_counts(shop, bought, returned, is_kept):
    steps = [("purchase", count) for count in bought] + [("return", count) for count in returned]
    for action, count in steps:
        fields = {"timestamp": shop.counts().newest + 60, "count": count}
        shop.interact_one("me", "vase", action, fields)
    for listed in shop.recommend("me", repeats="only"), shop.trending("hour"):
        assert ("vase" in ids(listed)) == is_kept


def test_impressions_make_no_trend(shop):
    for user in range(200):
        does(shop, f"shown{user}", ("impression", "advert"))
    assert not {"advert"} & {
        *ids(shop.trending("day")),
        *ids(shop.trending()),
        *ids(shop.recommend(n=6)),
    }
    does(shop, "shown0", ("click", "advert"), ("impression", "advert"))
    assert shop.trending("day", candidates=["advert"])[0].reason == "1 visitor in the last day"


def test_being_shown_an_item_bars_nothing_but_ignoring_it_lowers_it(shop):
    does(shop, "me", ("view", "drill"))
    first = shop.recommend("me", repeats=False)[0].item
    does(shop, "me", ("impression", first))
    assert shop.recommend("me", repeats=False)[0].item == first
    does(shop, "me", *[("impression", first)] * 15)
    assert ids(shop.recommend("me", repeats=False))[-1] == first


def test_a_cart_gets_other_items(shop):
    cart = [{"item": item, "action": "cart"} for item in GOODS[:2]]
    assert sorted(ids(shop.recommend(session=cart))) == sorted(GOODS[2:])
    assert set(GOODS[:2]) < set(ids(shop.recommend(session=GOODS[:2])))


@pytest.mark.parametrize(
    ("actions", "reason"),
    [
        (["purchase"], "You bought this before"),
        (["cart"], "You added this to a cart before"),
        (["poke"], "You chose this before"),
        (["view", "view"], "You came back to this before"),
    ],
)
def test_the_reason_for_an_own_item_says_what_the_user_did(shop, actions, reason):
    does(shop, "me", *((action, "kettle") for action in actions))
    [listed] = shop.recommend("me", repeats=True, candidates=["kettle"])
    assert listed.reason == reason


def test_a_reason_says_what_people_did_with_both_items():
    model = Recommender()
    for user in range(10):
        does(model, user, ("view", "x"), ("purchase", "y"))
    reason = "Often bought by people who viewed item x"
    assert model.recommend(session=["x"])[0].reason == model.similar_items("x")[0].reason == reason
    assert model.similar_items("y")[0].reason == "Often viewed by people who bought item y"


def test_on_the_generated_shop_what_is_said_to_be_bought_together_was():
    shop, model, buyers = generate_shop(20_000), Recommender(auto_tune=False), defaultdict(set)
    model.ingest(shop)
    titles = {item.item: item.title for item in shop.items}
    for event in shop.interactions:
        if event.action == "purchase":
            buyers[titles[event.item]].add(event.user)
    lists = [model.similar_items(item) for item in titles] + model.recommend_many(model.users(300))
    pattern, claims = re.compile("(Often|Sometimes) bought (?:with|after) (.*)"), 0
    for entry in (entry for listed in lists for entry in listed):
        if claim := pattern.fullmatch(entry.reason):
            claims += 1
            assert len(buyers[entry.title] & buyers[claim[2]]) >= (3 if claim[1] == "Often" else 1)
    assert claims > 50


@pytest.fixture(scope="module")
def rows(data):
    return invoice_rows(data / "online-retail")


def retailer(rows, since=datetime.min, catalogue_first=False):
    """It has all the titles, and the purchases since that time."""
    model, recent = Recommender(), rows.filter(pl.col("time") >= since)
    titles = dict(rows.select("StockCode", "Description").drop_nulls().rows())
    catalogue = [{"type": "item", "item": item, "title": it.strip()} for item, it in titles.items()]
    model.apply(catalogue * catalogue_first)
    model.interact_many(recent["CustomerID"], recent["StockCode"], "purchase", recent["time"])
    model.apply(catalogue * (not catalogue_first))
    return model


@pytest.fixture(scope="module")
def retail(rows):
    model = retailer(rows)
    model.recommend()
    return model


def test_a_new_item_keeps_its_chance_until_people_have_passed_it_over(retail, rows):
    model = copy.deepcopy(retail)
    buyers = rows.filter(StockCode="22699")["CustomerID"].unique().to_list()

    def reach():
        shelf = ids(model.similar_items("22699"))
        return sum("new" in ids(one) for one in model.recommend_many(buyers)), "new" in shelf

    model.apply(NEW_TEACUP)
    at_first, is_similar = reach()
    assert at_first > len(buyers) / 3
    assert is_similar
    for action in "impression", "view":
        does(model, action, (action, "new"))
        assert reach() == (pytest.approx(at_first, rel=0.1), True)
    now = model.counts().newest
    model.interact_many([f"shown{k}" for k in range(500)], ["new"] * 500, "impression", [now] * 500)
    reached, is_similar = reach()
    assert (reached < at_first / 10, is_similar) == (True, False)


@pytest.mark.parametrize("catalogue_first", [False, True])
def test_dead_stock_gets_no_chance_and_no_title_is_listed_twice(rows, catalogue_first):
    model = retailer(rows, datetime(2011, 9, 1), catalogue_first)
    lists = model.recommend_many(model.users(1_000))
    dead = {item for item in model.items() if not model.item_details(item).visitors}
    assert len(dead) > 400
    assert sum(bool(dead & set(ids(listed))) for listed in lists) < 10
    assert all(len({one.title for one in listed}) == 10 for listed in lists)


def test_a_regular_customer_who_looks_at_alarm_clocks_is_shown_another(retail, rows):
    clocks = rows.filter(pl.col("Description").str.starts_with("ALARM CLOCK BAKELIKE"))
    clocks = clocks["StockCode"].value_counts(sort=True)["StockCode"].to_list()
    orders = rows.group_by("CustomerID").agg(orders=pl.col("InvoiceNo").n_unique())
    regulars = orders.filter(pl.col("orders") >= 5)["CustomerID"].sort()[:200]
    lists = [ids(retail.recommend(user, session=clocks[:3])) for user in regulars]
    assert sum(bool(set(listed) & set(clocks[3:])) for listed in lists) > 150
