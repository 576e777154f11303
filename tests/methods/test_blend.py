"""What `itbcf-plus` answers on small cases, and how accurate it is on real ratings."""

from pathlib import Path

import numpy as np
import pytest

from trustream import Recommender
from trustream.consumers.evaluation.attacks import Attacker
from trustream.consumers.evaluation.dataset import untimed
from trustream.methods.blend.features import TERMS
from trustream.stream.replay import in_time_order
from trustream.stream.sources import read_source


def model_of(ratings, scale=(1, 5)):
    """From {user: {item: rating}}."""
    model = Recommender(scale)
    for user, rated in ratings.items():
        model.learn_many([user] * len(rated), rated.keys(), rated.values())
    return model


def parts_of(explanation):
    return {part.name: part.value for part in explanation.parts}


def errors_of(predictions, ratings):
    return np.abs(predictions - ratings).mean(), np.sqrt(np.mean((predictions - ratings) ** 2))


def test_close_agreement_on_twenty_items_outweighs_perfect_agreement_on_two():
    own = {f"i{k}": 1 + k % 5 for k in range(20)}
    close = own | {"i0": 2, "i4": 4, "i7": 4}

    def explained(b_gives, c_gives):
        b = {"i0": 1, "i4": 5, "x": b_gives}
        return model_of({"a": own, "b": b, "c": close | {"x": c_gives}}).explain("a", "x")

    c, b = explained(3, 3).producers
    assert (c.user, b.user) == ("c", "b")
    assert c.similarity < b.similarity
    assert c.weight > 3 * b.weight
    assert explained(1, 5).rating > 3.3 > 2.7 > explained(5, 1).rating


@pytest.mark.parametrize(("count", "within"), [(3, 0.3), (5, 0.1), (30, 0.01)])
def test_a_user_who_always_rates_2_gets_near_2_on_an_unseen_item(count, within):
    crowd = {f"u{n}": {f"i{k}": 3 + (n + k) % 3 for k in range(30)} for n in range(40)}
    answer = model_of(crowd | {"a": {f"i{k}": 2 for k in range(count)}}).estimate("a", "unseen")
    assert answer.rating == pytest.approx(2, abs=within)
    assert (answer.method, answer.fallback, answer.support) == ("itbcf-plus", "user-mean", 0)


def test_every_answer_without_neighbours_names_its_fallback():
    empty = Recommender().estimate("a", "x")
    assert (empty.rating, empty.fallback) == (3, "scale-middle")
    model = model_of({"a": {"x": 5, "y": 4}, "b": {"z": 1, "w": 2}})
    assert model.estimate("a", "z").fallback == "user-and-item-means"
    assert model.estimate("a", "new").fallback == "user-mean"
    assert model.estimate("new", "z").fallback == "item-mean"
    stranger = model.estimate("new", "new")
    assert (stranger.rating, stranger.fallback) == (3, "global-mean")
    assert model.predict_one("new", "z") < 3 < model.predict_one("a", "new")


def test_a_rated_pair_reflects_its_rating_but_is_not_its_own_neighbour():
    model = model_of({"a": {"x": 5, "y": 2}, "b": {"x": 4, "y": 1}})
    before = model.explain("a", "x")
    assert [one.user for one in before.producers] == ["b"]
    assert [one.item for one in before.neighbours] == ["y"]
    assert "recent-ratings" not in parts_of(before)
    model.learn_one("a", "x", 1)
    assert model.predict_one("a", "x") < before.rating - 1


@pytest.mark.parametrize("rating", [0, 0.7, 5])
def test_ratings_that_are_all_the_same_predict_that_rating(rating):
    model = model_of(
        {user: dict.fromkeys(items, rating) for user, items in [("a", "xy"), ("b", "xyz")]}, (0, 5)
    )
    assert model.predict_many(["a", "a", "new"], ["z", "new", "x"]) == pytest.approx([rating] * 3)


@pytest.mark.parametrize("own", [{}, {"p": 3, "q": 4}])
@pytest.mark.parametrize(("rating", "direction"), [(5, 1), (1, -1)])
def test_trust_moves_the_truster_toward_the_trustee_and_not_the_reverse(own, rating, direction):
    model = model_of({"a": own, "b": {"x": rating, "y": 3}, "c": {"z": 3}})
    before, of_b = model.predict_one("a", "x"), model.predict_many(["b"] * 3, ["p", "q", "z"])
    model.apply({"type": "trust", "user": "a", "trustee": "b"})
    after = model.explain("a", "x")
    assert direction * (after.rating - before) > 0.05
    assert direction * parts_of(after)["trust-circle"] > 0
    assert (after.fallback, [one.user for one in after.producers]) == ("trust-circle", ["b"])
    assert model.predict_many(["b"] * 3, ["p", "q", "z"]).tolist() == of_b.tolist()


def test_an_item_with_only_tags_is_estimated_from_like_items():
    model = model_of({"a": {"alien": 5, "dune": 5, "emma": 1, "carol": 2}})
    tags = dict.fromkeys(["alien", "dune", "solaris"], "space")
    tags |= dict.fromkeys(["emma", "carol", "amelie"], "romance")
    model.apply({"type": "item", "item": item, "tags": [tag]} for item, tag in tags.items())
    answer = model.explain("a", "solaris")
    assert answer.fallback == "like-items"
    assert [one.item for one in answer.neighbours] == ["alien", "dune"]
    assert answer.rating > 4 > 2.5 > model.predict_one("a", "amelie")
    assert model.predict_one("new", "solaris") > model.predict_one("new", "amelie") + 1


@pytest.mark.parametrize("size", [4, 8, 60])
def test_a_user_follows_the_clan_that_shares_their_taste(size):
    ratings = {u: {i: 5 if u % 2 == i % 2 else 1 for i in range(size)} for u in range(size)}
    del ratings[0][0], ratings[0][1]
    model = model_of(ratings)
    assert model.predict_one(0, 0) > 4
    assert model.predict_one(0, 1) < 2


def test_ratings_given_around_the_query_time_count_for_more():
    model, morning, evening = Recommender(), 1_000_000, 1_040_000
    model.learn_many(["a"] * 8, range(8), [1, 2] * 2 + [4, 5] * 2, [morning] * 4 + [evening] * 4)
    early, late = (model.explain("a", "x", at=time + 5) for time in (morning, evening))
    assert early.rating < 2.8 < 3.2 < late.rating
    assert parts_of(early)["recent-ratings"] < 0 < parts_of(late)["recent-ratings"]


@pytest.mark.parametrize(("factor", "offset"), [(25, -25), (0.25, 0), (-1, 6)])
def test_predictions_follow_a_change_of_scale(factor, offset):
    rng = np.random.default_rng(0)
    users, items, ratings = (
        rng.integers(0, 20, 300),
        rng.integers(0, 30, 300),
        rng.integers(1, 6, 300),
    )
    scale = sorted((factor + offset, 5 * factor + offset))
    changed = Recommender(scale).predict_then_learn(users, items, factor * ratings + offset)
    assert changed == pytest.approx(
        factor * Recommender().predict_then_learn(users, items, ratings) + offset
    )


def test_hold_out_error_on_movielens_100k(data):
    errors = []
    for fold in range(1, 6):
        base, test = (
            read_source(data / "ml-100k" / f"u{fold}.{part}").ratings for part in ("base", "test")
        )
        model = Recommender()
        model.learn_many(*base.columns())
        errors.append(
            errors_of(model.predict_many(test.users, test.items, test.timestamps), test.ratings)
        )
    assert np.mean(errors, axis=0) == pytest.approx((0.6694, 0.8719), abs=0.001)


@pytest.mark.parametrize(
    ("file", "expected"),
    [("ml-100k/u.data", (0.6989, 0.9056)), ("ml-latest-small/ratings.csv", (0.6346, 0.8447))],
)
def test_prequential_error(data, file, expected):
    source = read_source(data / file)
    table = in_time_order(source.ratings)
    predictions = Recommender(source.scale).predict_then_learn(*table.columns())
    assert errors_of(predictions, table.ratings) == pytest.approx(expected, abs=0.001)


@pytest.mark.parametrize("fillers", ["random", "average", "bandwagon"])
def test_without_times_random_fillers_shift_it_at_most_half_as_far_as_user_cf(data, fillers):
    real = untimed(read_source(data / "ml-100k" / "u.data").ratings)
    model, rng, users = Recommender(), np.random.default_rng(0), real.users.names[::10]
    model.ingest([real])
    attacker = Attacker(real, model.scale, rng)

    def standing(item):
        pairs = users, [real.items.names[item]] * len(users)
        return np.array([model.predict_many(*pairs, method=m).mean() for m in (None, "user-cf")])

    shifts = []
    for target in rng.choice(np.flatnonzero(attacker.counts >= 5), 10):
        before, fake = standing(target), attacker.attack(fillers, target, 5, 47, 0)
        model.ingest([fake])
        shifts.append(standing(target) - before)
        for user in fake.users.names:
            model.forget_user(user)
    shift, user_cf_shift = np.mean(shifts, axis=0)
    assert abs(shift) < user_cf_shift / 2


@pytest.mark.parametrize("slasher", ["1407", "1974", "1982"])
def test_a_few_top_ratings_show_a_taste(data, slasher):
    source = read_source(data / "ml-latest-small")
    model = Recommender(source.scale)
    model.ingest([*source.items, source.ratings])
    visitors = {"pixar": ["1", "6377", "4886"], "horror": ["103688", "8957", "85788"]}
    pixar, horror = (
        model.recommend(ratings=dict.fromkeys(items, 5), candidates=[slasher])[0].rating
        for items in visitors.values()
    )
    assert pixar < horror - 0.4
    for user, items in visitors.items():
        model.learn_many([user] * 3, items, [5] * 3)
    assert model.predict_one("pixar", slasher) < model.predict_one("horror", slasher) - 0.4
    assert parts_of(model.explain("pixar", slasher))["taste"] < 0


def test_the_manual_names_every_part():
    page = (Path(__file__).parents[2] / "docs/concepts/predictions.md").read_text()
    assert all(f"`{term.part}`" in page for term in TERMS)
