"""What users expect of `recommend`, `similar_items` and `trending`, on small cases."""

import pytest

from trustream import Recommender
from trustream.methods.names import METHODS, PAPER_METHODS

DAY = 86_400
SPACE, LOVE = ["s1", "s2", "s3", "s4", "s5"], ["l1", "l2", "l3", "l4", "l5"]


def ids(listed):
    return [one.item for one in listed]


def rate(model, user, ratings, time=None):
    for item, rating in ratings.items():
        model.learn_one(user, item, rating, {"timestamp": time})


@pytest.fixture
def model():
    """Six who love space films and eight who love romances; each tried two of the other kind."""
    model = Recommender()
    for name, fans, liked, others in (("space", 6, SPACE, LOVE), ("love", 8, LOVE, SPACE)):
        model.apply({"type": "item", "item": i, "title": i.upper(), "tags": [name]} for i in liked)
        for fan in range(fans):
            tried = {others[fan % 5]: 1, others[(fan + 1) % 5]: 2}
            rate(model, f"{name}{fan}", dict.fromkeys(liked, 5 - fan % 2) | tried)
    return model


def test_twenty_good_ratings_lead_one_top_rating():
    model, shared = Recommender(), {"a": 5, "b": 4, "c": 2}
    rate(model, "me", shared)
    rate(model, "twin", shared | {"x": 5})
    for number in range(20):
        rate(model, number, shared | {"y": 5 if number < 12 else 4})
    assert ids(model.recommend("me")) == ["y", "x"]


def test_what_many_neighbours_disliked_trails_what_a_few_liked():
    model = Recommender()
    rate(model, "me", {"a": 5})
    for number in range(30):
        rate(model, number, {"a": 5, "flop": 2} | ({"gem": 5} if number < 2 else {}))
    listed = model.recommend("me")
    assert [(one.item, one.fallback) for one in listed] == [("gem", None), ("flop", "popular")]


def test_three_ratings_give_a_personal_list_whether_stored_or_inline(model):
    ratings, before = {"s1": 5, "s2": 5, "s3": 4}, model.counts()
    stored_ids = set(model.state.data.users.codes), set(model.state.data.items.codes)
    inline = model.recommend(None, 2, ratings=ratings | {"unheard of": 5})
    assert sorted(ids(inline)) == ["s4", "s5"]
    assert model.recommend("new", 2, ratings=ratings) == inline
    assert (model.counts().ratings, model.counts().users) == (before.ratings, before.users)
    assert (set(model.state.data.users.codes), set(model.state.data.items.codes)) == stored_ids
    assert model.recommend(None, 1)[0].fallback == "popular"

    rate(model, "new", ratings)
    stored = model.recommend("new", 2)
    assert [(one.item, one.reason) for one in stored] == [(one.item, one.reason) for one in inline]
    # Inline ratings describe the visitor, but do not enter the items' own means.
    assert [one.rating for one in stored] == pytest.approx([one.rating for one in inline], abs=0.05)


def test_an_item_comes_with_its_predicted_rating_and_a_true_reason(model):
    rate(model, "me", {"s1": 5, "s2": 3})
    first = model.recommend("me")[0]
    assert (first.title, first.tags, first.fallback) == (first.item.upper(), ("space",), None)
    assert first.rating == pytest.approx(model.predict_one("me", first.item))
    assert first.reason == "Liked by 6 similar users who also liked S1"


@pytest.mark.parametrize("method", [None, "content"])
def test_low_ratings_are_not_praise(model, method):
    mixed = model.recommend(None, 4, method=method, ratings={"l1": 1, "l2": 2, "l3": 1, "s1": 4})
    assert sorted(ids(mixed)) == SPACE[1:]
    only_low = model.recommend(None, method=method, ratings={"s1": 1, "s2": 2})
    assert {one.fallback for one in only_low} == {"popular"}


@pytest.mark.parametrize("method", [None, *METHODS])
def test_rated_and_hidden_items_leave_every_list(model, method):
    rate(model, "me", {"s1": 5, "l1": 1})
    first, second = ids(model.recommend("me", 2, method=method))
    rate(model, "me", {first: 5})
    model.apply({"type": "item", "item": second, "hidden": True})
    assert set(ids(model.recommend("me", method=method))) == {*SPACE, *LOVE} - {
        *("s1", "l1", first, second)
    }
    others = model.recommend(None), model.similar_items(first, method=method), model.trending("day")
    assert not any(second in ids(listed) for listed in others)
    model.apply({"type": "item", "item": second, "hidden": False})
    assert second in ids(model.recommend("me", method=method))


@pytest.mark.parametrize("method", [None, *METHODS])
def test_filters_apply_before_the_cut(model, method):
    rate(model, "me", {"s1": 5, "l1": 1})

    def listed(n=10, **filters):
        return ids(model.recommend("me", n, method=method, **filters))

    scores = [one.score for one in model.recommend("me", method=method)]
    assert scores == sorted(scores, reverse=True)
    everything = listed()
    assert len(everything) == 8
    assert listed(2, exclude=everything[:1]) == everything[1:3]
    assert listed(candidates=[*everything[-2:], "s1", "unheard of"]) == everything[-2:]
    assert listed(candidates=[]) == listed(0) == listed(tags=["western"]) == []
    assert listed(2, tags="LOVE") == [item for item in everything if item in LOVE][:2]
    assert listed(10**30, tags=["love", "space"]) == listed(tags=[]) == everything


def test_numbers_and_text_are_one_id():
    model = Recommender()
    model.learn_many([1, 1, 1, 2], [7, 8, 9, 7], [5, 5, 5, 5])
    assert ids(model.recommend("2", candidates=range(20), exclude=[8])) == ["9"]
    assert ids(model.recommend(ratings={7: 5}, exclude="9")) == ["8"]


@pytest.mark.parametrize("method", PAPER_METHODS)
def test_a_named_method_of_the_paper_ranks_by_its_prediction(model, method):
    rate(model, "me", {"s1": 5, "s2": 4, "l1": 1})
    listed = model.recommend("me", method=method)
    assert ids(listed) == sorted(
        ids(listed), key=lambda item: (-round(model.predict_one("me", item, None, method), 9), item)
    )
    assert model.recommend("nobody", 1, method=method)[0].fallback == "item-mean"


def test_thin_data_falls_back_and_says_on_what(model):
    model.apply({"type": "trust", "user": "friend", "trustee": "space0"})
    model.apply({"type": "item", "item": "s6", "tags": ["space"]})
    model.apply({"type": "item", "item": "documentary", "tags": ["nature"]})
    rate(model, "me", {"s1": 5})

    anonymous, friendly = model.recommend(None, 1)[0], model.recommend("friend", 1)[0]
    assert (anonymous.item in LOVE, anonymous.fallback) == (True, "popular")
    assert (friendly.item in SPACE, friendly.fallback) == (True, "trust")
    assert friendly.reason == "Liked by 1 trusted user"
    listed = model.recommend("me", 20)
    assert (listed[4].item, listed[4].fallback) == ("s6", "content")
    assert listed[4].reason == "Described like S1"
    assert (listed[-1].item, listed[-1].reason) == ("documentary", "Not rated yet")
    assert [(r.item, r.fallback) for r in model.similar_items("s6")] == [
        (item, "content") for item in SPACE
    ]


def test_a_visitor_gets_what_is_liked_now():
    model = Recommender()
    for number in range(300):
        rate(model, number, {"classic": 5} | {f"old{n}": 4 for n in range(9)}, time=0)
    for number in range(60):
        rate(model, number, {"flop": 1} | ({"hit": 5} if number < 40 else {}), time=100 * DAY)
    assert ids(model.recommend(None, 2)) == ["hit", "classic"]


def test_similar_items_were_rated_alike(model):
    similar = model.similar_items("s1", 4)
    assert sorted(ids(similar)) == SPACE[1:]
    assert (similar[0].item, similar[0].reason) == ("s2", "Shares 8 raters with S1")
    assert set(ids(model.similar_items("s1", 2, tags=["love"]))) <= set(LOVE)
    for one in model.similar_items("s1", method="item-cf"):
        assert one.score == pytest.approx(model.item_similarity("s1", one.item))
    assert model.similar_items("unheard of") == []


def test_popular_worked_by_hand():
    model = Recommender()
    model.apply({"type": "item", "item": "y", "tags": ["new"], "timestamp": 0})
    for user, item, rating, day in [
        ("a", "x", 5, 0),
        ("b", "x", 5, 1),
        ("c", "x", 5, 20),
        ("a", "y", 2, 36),
        ("b", "y", 3, 40),
        ("c", "z", 4, 39),
    ]:
        rate(model, user, {item: rating}, day * DAY)

    def counts(window, **query):
        return [(one.item, one.score) for one in model.trending(window, **query)]

    assert counts("all") == [("x", 3), ("y", 2), ("z", 1)]
    assert counts("month") == [("y", 2), ("x", 1), ("z", 1)]
    assert counts("week") == [("y", 2), ("z", 1)]
    assert counts("day") == [("y", 1)]
    assert counts("week", at=2 * DAY) == [("x", 2)]
    assert counts("all", tags=["new"]) == [("y", 2)]
    assert model.trending("week")[0].reason == "2 ratings in the last week"
    assert ids(model.recommend("b", method="popular")) == ["z"]

    # The mean of all ratings is 4, so x gets (15 + 5 * 4) / (3 + 5).
    explained = model.explain("anyone", "x", "popular")
    assert (explained.rating, explained.support, explained.fallback) == (4.375, 3, None)
    assert [(p.name, p.value) for p in explained.parts] == [
        ("global-mean", 4),
        ("item-bias", 0.375),
    ]
    assert model.estimate("a", "unheard of", "popular").fallback == "global-mean"

    rate(model, "d", {"z": 4}, 35 * DAY)
    rate(model, "a", {"x": 4}, 40 * DAY)
    model.unlearn_one("b", "y")
    model.forget_user("c")
    assert counts("week") == [("x", 1), ("y", 1), ("z", 1)]


@pytest.mark.parametrize("method", [None, *METHODS])
def test_an_empty_model_gives_empty_lists(method):
    model = Recommender()
    assert model.recommend("a", method=method, ratings={"x": 5}) == []
    assert model.similar_items("x", method=method) == model.trending("week") == []


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ({"n": -1}, "n must be a whole number"),
        ({"candidates": 7}, "candidates must be a list"),
        ({"exclude": [None]}, "an excluded item must be text"),
        ({"tags": [3]}, "a tag must be text"),
        ({"ratings": {"s1": 6}}, "outside the scale"),
        ({"ratings": ["s1"]}, "ratings must map items to ratings"),
        ({"method": "best"}, "method must be one of"),
        ({"at": "yesterday"}, "ISO 8601"),
    ],
)
def test_a_bad_query_names_its_fault(model, query, message):
    with pytest.raises(ValueError, match=message):
        model.recommend("me", **query)


def test_an_unknown_window_names_the_choices(model):
    with pytest.raises(ValueError, match="all, hour, day, week, month"):
        model.trending("year")


@pytest.mark.parametrize("undecided", range(1, 13))
def test_a_rating_in_the_middle_of_the_scale_is_no_liking(undecided):
    """Each number of raters rounds the weights in another way."""
    model = Recommender()
    for user, rating in enumerate([5, 4, *[3] * undecided]):
        model.learn_many([user, user], ["seen", "next"], [4 + user % 2, rating])
    [entry] = model.recommend(ratings={"seen": 5})
    assert entry.reason == "Liked by 2 similar users who also liked item seen"
