"""`content`, the trust methods and cosine, on examples small enough to work by hand."""

import math

import pytest

from tests.methods.test_exactness import close
from trustream import Recommender
from trustream.methods.social.circle import RELAYS
from trustream.state.items.catalogue import Details
from trustream.state.items.words import count_terms


def model_of(ratings, **settings):
    model = Recommender(**settings)
    for user, rated in ratings.items():
        model.learn_many([user] * len(rated), list(rated), list(rated.values()))
    return model


def state_trust(model, *statements):
    fields = ("user", "trustee", "value")
    model.apply([{"type": "trust", **dict(zip(fields, one, strict=True))} for one in statements])


def trust_behind(model, user, item):
    return {producer.user: producer.trust for producer in model.explain(user, item).producers}


@pytest.fixture
def films():
    model = model_of({"ann": {"alien": 5, "platoon": 2}}, method="content")
    tags = {"alien": ["space"], "solaris": ["space"], "platoon": ["war"], "new": ["Space", "war"]}
    model.apply([{"type": "item", "item": item, "tags": tags[item]} for item in tags])
    return model


def test_content_estimates_an_item_that_nobody_rated(films):
    # Three of the four items are about space and two about war.
    space, war = math.log(5 / 3), math.log(5 / 2)
    alien, platoon = space / math.hypot(space, war), war / math.hypot(space, war)
    why = films.explain("ann", "new")
    assert why.rating == close(3.5 + (1.5 * alien - 1.5 * platoon) / (1 + alien + platoon))
    assert (why.fallback, why.item_known) == (None, False)
    cited = [(one.item, one.similarity) for one in why.neighbours]
    assert cited == [("platoon", close(platoon)), ("alien", close(alien))]


def test_content_follows_an_edit(films):
    assert films.predict_one("ann", "solaris") == close(3.5 + 1.5 / 2)
    films.apply({"type": "item", "item": "solaris", "tags": ["war"]})
    assert films.predict_one("ann", "solaris") == close(3.5 - 1.5 / 2)
    films.apply({"type": "item", "item": "solaris", "tags": []})
    assert films.estimate("ann", "solaris").fallback == "user-mean"


def test_an_unrated_item_is_recommended_and_has_similar_items(films):
    assert films.recommend("ann", n=1)[0].item == "solaris"
    similar = films.similar_items("solaris", n=2, method="content")
    assert [one.item for one in similar] == ["alien", "new"]


@pytest.mark.parametrize(
    ("details", "terms"),
    [
        (Details("Red, RED_planet (1999)!"), {"red": 2, "planet": 1, "1999": 1}),
        (Details("E\u0301te\u0301", text="ÉTÉ \uff21"), {"été": 2, "a": 1}),
        (Details("war", ("War", "WAR", " space  opera", " ")), {"war": 4, "space opera": 3}),
        (Details("七人の侍4K"), {"七": 1, "人": 1, "の": 1, "侍": 1, "4k": 1}),
        (Details("हिन्दी फ़िल्म।"), {"हिन्दी": 1, "फ़िल्म": 1}),
        (Details(hidden=True), {}),
    ],
)
def test_terms(details, terms):
    as_tags = ((None, (term,), None) for term in terms)
    *alone, found, again = count_terms([*as_tags, details.description, details.description])
    expected = {counts[0]: times for counts, times in zip(alone, terms.values(), strict=True)}
    assert dict(found.reshape(-1, 2)) == dict(again.reshape(-1, 2)) == expected


@pytest.fixture
def web():
    ratings = {"ann": {"w": 3}, "bob": {"x": 5, "y": 3}, "dan": {"x": 2, "y": 4}}
    model = model_of(ratings, method="web-of-trust")
    state_trust(model, ("ann", "bob", 1), ("ann", "cat", 0.5), ("bob", "dan", 0.8))
    state_trust(model, ("cat", "dan", 1))
    return model


def test_web_of_trust(web):
    # The better path to dan is 1 x 0.8, and the second of two steps halves it.
    assert trust_behind(web, "ann", "x") == close({"bob": 1, "dan": 0.4})
    assert web.predict_one("ann", "x") == close(3 + (1 - 0.4) / 1.4)


def test_a_user_with_only_statements_gets_their_circles_ratings(web):
    why = web.explain("cat", "x")
    assert (why.rating, why.fallback, why.user_known) == (2, None, False)


def test_a_statement_can_be_changed_and_withdrawn(web):
    state_trust(web, ("ann", "bob", 0.25))
    assert trust_behind(web, "ann", "x") == close({"bob": 0.25, "dan": 0.25})
    state_trust(web, ("ann", "bob", 0), ("cat", "dan", 0))
    assert web.estimate("ann", "x").fallback == "user-mean"


def test_forgetting_removes_the_trust_from_and_to_a_user(web):
    assert "bob" in trust_behind(web, "ann", "x")
    web.forget_user("bob")
    web.learn_one("bob", "x", 5, {"timestamp": 1})
    assert trust_behind(web, "ann", "x") == close({"dan": 0.25})
    assert trust_behind(web, "bob", "x") == {}


@pytest.mark.parametrize("rated_by_b", [{"x": 5}, {"x": 5, "z": 3}])
def test_trust_moves_the_trusters_prediction_and_not_the_trustees(rated_by_b):
    model = model_of({"a": {"v": 1, "w": 5}, "b": rated_by_b}, method="web-of-trust")
    for_a, for_b = model.explain("a", "x"), model.explain("b", "v")
    state_trust(model, ("a", "b", 1))
    assert model.predict_one("a", "x") >= for_a.rating + 1
    assert trust_behind(model, "a", "x") == {"b": 1}
    assert model.explain("b", "v") == for_b


# Every mean is 3. Of x's raters, ann shares items with eve, and reaches dan through bob and cat.
CHAIN = {
    "ann": {"a": 4, "b": 5, "c": 2, "d": 1},
    "bob": {"a": 4, "c": 2, "e": 4, "f": 2},
    "cat": {"a": 5, "b": 4, "c": 1, "d": 2, "e": 5, "f": 1},
    "dan": {"e": 4, "f": 2, "x": 5, "y": 1},
    "eve": {"a": 4, "c": 2, "x": 2, "z": 4},
}


@pytest.mark.parametrize(
    ("settings", "dan", "eve"),
    [
        # Through bob: trust 1, confidence 2/4 x 2/4.
        # Through cat: trust (4 x 0.8 + 2 x 1) / 6 = 13/15, confidence 4/4 x 2/6.
        ({"method": "inferred-trust"}, (1 / 4 + 13 / 15 / 3) / (1 / 4 + 1 / 3), 1),
        ({"method": "inferred-trust", "paths": "most-confident"}, 13 / 15, 1),
        # bob is never off. cat is off by 1 in 4 on each item, for ann and for dan.
        ({"method": "local-trust"}, (1 + 0.75) / 2, 1),
        # dan is off by 5 in all over 5 co-ratings, and eve by 5 over 7.
        ({"method": "global-trust"}, 1 - 5 / 5 / 4, 1 - 5 / 7 / 4),
    ],
    ids=str,
)
def test_trust_from_ratings(settings, dan, eve):
    model = model_of(CHAIN, **settings)
    assert trust_behind(model, "ann", "x") == close({"dan": dan, "eve": eve})
    assert model.predict_one("ann", "x") == close(3 + (2 * dan - eve) / (dan + eve))


@pytest.mark.parametrize("method", ["inferred-trust", "local-trust"])
def test_trust_stops_at_the_horizon(method):
    assert trust_behind(model_of(CHAIN, method=method, horizon=1), "ann", "x") == close({"eve": 1})


@pytest.mark.parametrize(("equals", "reached"), [(RELAYS, {"dan"}), (RELAYS + 1, set())])
def test_relays_tied_at_the_cut_all_stay_out(equals, reached):
    ratings = {"ann": CHAIN["ann"], "dan": CHAIN["dan"]} | dict.fromkeys(
        range(equals), CHAIN["bob"]
    )
    assert trust_behind(model_of(ratings, method="local-trust"), "ann", "x").keys() == reached


def test_cosine_for_user_cf_and_item_cf():
    # (3, 4) has the cosine 24/25 with (4, 3), which deviates by +1, and 1 with (3, 4), by -1.
    rows = {"p": {"x": 3, "y": 4}, "q": {"x": 4, "y": 3, "z": 5}, "r": {"x": 3, "y": 4, "z": 2}}
    columns = {key: {row: rows[row][key] for row in rows if key in rows[row]} for key in "xyz"}
    expected = close(3.5 + (0.96 - 1) / 1.96)
    assert model_of(rows, method="user-cf", similarity="cosine").predict_one("p", "z") == expected
    assert (
        model_of(columns, method="item-cf", similarity="cosine").predict_one("z", "p") == expected
    )
