"""What goes with an item, and what could replace it."""

import pytest

from trustream import Recommender

COLOURS = ["red", "blue", "green", "pink", "black", "white"]
TITLES = {colour: f"{colour} stoneware teapot" for colour in COLOURS}
TITLES |= {"cups": "Set of cups", "tea": "Assam leaves", "tent": "Tent", "pegs": "Pegs"}


def ids(entries):
    return [entry.item for entry in entries]


def shop(*baskets):
    """Each of 8 customers gets every basket, on a day of its own."""
    model = Recommender(auto_tune=False)
    model.apply({"type": "item", "item": item, "title": title} for item, title in TITLES.items())
    for user in range(8):
        for day, (action, items) in enumerate(baskets):
            times = [(user * 10 + day) * 86_400 + 60 * k for k in range(len(items))]
            model.interact_many([user] * len(items), items, action, times)
    return model


def test_it_is_the_basket_that_counts_and_not_the_customer_or_a_look():
    model = shop(
        ("purchase", ["red", "cups"]), ("purchase", ["tent", "pegs"]), ("view", ["red", "tea"])
    )
    first, *others = model.similar_items("red", kind="together")
    assert (first.item, first.fallback) == ("cups", None)
    assert first.reason == "In a basket with red stoneware teapot for 8 visitors"
    assert {entry.fallback for entry in others} == {"shared-users"}
    assert {*ids(model.similar_items(["red", "tent"], 2, kind="together"))} == {"cups", "pegs"}


@pytest.mark.parametrize("action", ["view", "impression"])
@pytest.mark.parametrize("visitors", [396, 5_000])
def test_visitors_who_buy_nothing_crowd_out_no_basket(action, visitors):
    model = shop(("purchase", ["red", "cups"]))
    users = [f"visitor-{number}" for number in range(visitors)]
    model.interact_many(users, ["red"] * visitors, action, [99 * 86_400] * visitors)
    [entry] = model.similar_items("red", kind="together")
    assert entry.reason == "In a basket with red stoneware teapot for 8 visitors"


def test_a_site_without_orders_has_visits():
    model = shop(("view", ["red", "cups"]), ("view", ["tent", "pegs"]))
    assert ids(model.similar_items("tent", 1, kind="together")) == ["pegs"]


def test_orders_that_were_erased_leave_a_site_without_orders():
    model = shop(("view", ["tent", "pegs"]))
    before = model.similar_items("tent", kind="together"), model.recommend(0, repeats="only")
    model.interact_one("ann", "tea", "purchase", {"timestamp": 5})
    assert model.recommend(0, repeats="only") == [] != before[1]
    model.forget_user("ann")
    assert (
        model.similar_items("tent", kind="together"),
        model.recommend(0, repeats="only"),
    ) == before


def test_it_is_not_the_item_in_other_colours():
    model = shop(("purchase", [*COLOURS, "cups", "tea"]))
    listed = model.similar_items("red", kind="together")
    assert len(listed) == 5
    assert {"cups", "tea"} < {*ids(listed)}
    assert [model.similar_items("red", 1, kind="together", offset=k)[0] for k in range(5)] == listed


def test_a_forgotten_customer_leaves_no_basket():
    model = shop(("purchase", ["red", "cups"]))
    model.interact_many(["ann"] * 2, ["red", "tent"], "purchase", [5, 5])
    assert ids(model.similar_items("red", kind="together")) == ["cups", "tent"]
    model.forget_user("ann")
    assert ids(model.similar_items("red", kind="together")) == ["cups"]


def test_alternatives_are_described_alike_and_first_those_that_people_compared():
    model = shop(("view", ["red", "pink"]), ("purchase", ["red", "cups"]))
    listed = ids(model.similar_items("red", kind="alternatives"))
    assert listed[0] == "pink"
    assert {*listed[:5]} == {*COLOURS[1:]}
    assert listed[5:] == ["cups"]


@pytest.mark.parametrize("options", [{"kind": "both"}, {"kind": "together", "method": "content"}])
def test_a_bad_kind_is_refused(options):
    with pytest.raises(ValueError, match="kind"):
        Recommender().similar_items("red", **options)
