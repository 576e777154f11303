"""The model in a notebook: frames in and out, readable printing, cloning, and settings."""

import pandas as pd
import polars as pl
import pytest
import sklearn.base

from trustream import Recommender, generate, read_source

MARKUP = "<b>Tea</b>\x1b[2J"


@pytest.fixture(scope="module")
def model():
    model = Recommender(seed=3)
    model.ingest(generate(3_000))
    model.interact_one("1", "2", "cart")
    model.apply({"type": "item", "item": "2", "title": MARKUP})
    return model


ANSWERS = {
    "recommend": (lambda model: model.recommend("1"), ["item", "score", "rating"]),
    "similar_items": (lambda model: model.similar_items("2"), ["item", "score", "rating"]),
    "trending": (lambda model: model.trending(), ["item", "score", "rating"]),
    "history": (lambda model: model.history("1"), ["item", "title", "rating"]),
    "search_items": (lambda model: model.search_items("the"), ["item", "title", "tags"]),
    "producers": (lambda model: model.explain("1", "2").producers, ["user", "rating"]),
    "parts": (lambda model: model.explain("1", "2").parts, ["name", "value"]),
    "estimate": (lambda model: [model.estimate("1", "2")], ["user", "item", "rating"]),
    "current_ratings": (lambda model: model.current_ratings(), ["user", "item", "rating"]),
    "current_interactions": (
        lambda model: model.current_interactions(),
        ["user", "item", "action"],
    ),
}


@pytest.mark.parametrize("library", [pd, pl])
@pytest.mark.parametrize("name", ANSWERS)
def test_an_answer_becomes_a_frame_in_one_step(model, name, library):
    ask, columns = ANSWERS[name]
    answer = ask(model)
    frame = library.DataFrame(answer)
    assert list(frame.columns)[: len(columns)] == columns
    assert list(frame[columns[0]]) == [getattr(row, columns[0]) for row in answer] != []


@pytest.mark.parametrize("library", [pd, pl])
def test_an_export_of_mixed_events_becomes_a_frame_and_a_copy(library):
    model, copy = Recommender(), Recommender()
    model.learn_many(["a"] * 200, range(200), [4] * 200)
    model.interact_one("a", "x", "cart", {"count": 2})
    model.apply({"type": "trust", "user": "b", "trustee": "a", "value": 0.5})
    export = model.export_user("a")
    frame = library.DataFrame(export)
    found = {name: [v for v in frame[name] if not pd.isna(v)] for name in frame.columns}
    assert (found["rating"], found["action"], found["count"]) == ([4] * 200, ["cart"], [2])
    assert (found["trustee"], found["value"], found["user"][-1]) == (["a"], [0.5], "b")
    assert len(library.DataFrame(model.export_user("nobody"))) == 0
    assert "(202 rows)" in repr(export)
    copy.ingest(export)
    assert copy.export_user("a") == export


def test_estimates_become_a_frame(model):
    frame = pd.DataFrame(model.estimate_many(["1", "nobody"], ["2", "2"])._asdict())
    assert list(frame["rating"]) == pytest.approx(
        [model.predict_one(u, "2") for u in ("1", "nobody")]
    )


def test_answers_print_as_tables_in_which_text_stays_text(model):
    history = model.history("1")
    header, first, *_, footer = repr(history).splitlines()
    assert header.split()[:2] == ["item", "title"]
    assert first.split()[:2] == ["2", "<b>Tea</b>"]
    assert footer == f"({len(history)} rows)"
    assert "&lt;b&gt;Tea" in history._repr_html_()
    assert "mathjax_ignore" in history._repr_html_()
    assert "<p>producers</p><table" in model.explain("1", "2")._repr_html_()
    assert repr(model.current_ratings()).endswith("(3,000 rows)")
    assert repr(model.history("nobody")) == "(0 rows)"


def test_an_explanation_prints_each_table_on_lines_of_its_own(model):
    why = model.explain("1", "2")
    plain, parts, *_ = repr(why).split("\n\n")
    assert plain.split()[:3] == ["user", "item", "rating"]
    assert parts == f"parts:\n{why.parts!r}"
    assert repr(model.estimate("1", "2")).startswith("Prediction(user='1', item='2', rating=")


@pytest.mark.parametrize("library", [pd, pl])
def test_learning_takes_a_whole_frame(library):
    ratings = library.DataFrame(
        {"userId": [1, 1, 2], "movieId": ["x", "y", "x"], "rating": [4, 2, 5]}
    )
    clicks = library.DataFrame({"customer": [2], "sku": ["y"], "action": ["cart"]})
    model, other = Recommender(), Recommender()
    model.learn_many(ratings)
    model.interact_many(clicks)
    assert [(past.rating, past.action) for past in model.history(2)] == [(None, "cart"), (5, None)]
    expected = model.predict_many([1, 1, 2], ["x", "y", "x"])
    assert list(model.predict_many(ratings)) == list(expected)
    assert other.predict_then_learn(ratings)[0] == 3
    other.ingest(read_source(clicks))
    assert other.history(2) == model.history(2)
    with pytest.raises(ValueError, match="more than ratings"):
        model.learn_many(clicks)
    with pytest.raises(ValueError, match="items are missing"):
        model.learn_many([1, 2])


def test_clones(model):
    blank, whole = sklearn.base.clone(model), model.clone({"epsilon": 0.3}, include_attributes=True)
    assert (blank.get_params(), blank.counts().ratings) == (model.get_params(), 0)
    assert (whole.epsilon, whole.seed, model.epsilon) == (0.3, 3, None)
    whole.forget_user("1")
    assert whole.history("2") == model.history("2")
    assert model.history("1") != whole.history("1")


@pytest.mark.parametrize(
    ("name", "value"), [("epsilon", 0.2), ("method", "user-cf"), ("min_overlap", 9)]
)
def test_an_assigned_setting_takes_effect_and_is_stored(name, value, tmp_path):
    table, settings = generate(3_000).ratings, {"method": "itbcf-cb"}
    assigned, built = Recommender(**settings), Recommender(**settings | {name: value})
    for one in (assigned, built):
        one.learn_many(table)
    pairs = table[:50].users, table[-50:].items
    before = list(assigned.predict_many(*pairs))
    setattr(assigned, name, value)
    assigned.save(tmp_path)
    for one in (assigned, Recommender.load(tmp_path)):
        assert list(one.predict_many(*pairs)) == list(built.predict_many(*pairs)) != before
    with pytest.raises(ValueError, match=name):
        setattr(assigned, name, -1)
    assert getattr(assigned, name) == value


def test_the_seed_can_be_set_like_any_setting():
    model = Recommender(seed=1)
    model.learn_many(range(50), ["x"] * 50, [3] * 50)
    first = model.sample_users()
    model.seed = 1
    assert model.sample_users() == first
    assert model.set_params(**model.get_params() | {"seed": 2}).seed == 2
