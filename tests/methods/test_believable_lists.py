"""Lists that people would believe, on MovieLens latest-small."""

import copy

import pytest

from trustream import Recommender
from trustream.stream.sources import read_source

STAR_WARS, THE_SHINING, TOY_STORY, FINDING_NEMO = "260", "1258", "1", "6377"
LITTLE_KNOWN_HORROR = {"103688": 5, "8957": 5, "85788": 5}


@pytest.fixture(scope="module")
def films(data):
    source = read_source(data / "ml-latest-small")
    model = Recommender(source.scale)
    model.ingest([*source.items, source.ratings])
    return model


def test_descriptions_count_where_ratings_are_thin(films):
    listed = films.recommend(ratings=LITTLE_KNOWN_HORROR)
    assert sum(bool({"Horror", "Thriller"} & set(one.tags)) for one in listed) >= 7


@pytest.mark.parametrize("others", [{}, {"1": 1}, {"356": 2, "296": 1, "1721": 1.5, "2571": 1}])
def test_a_dislike_keeps_its_sequels_away(films, others):
    assert any("Star Wars" in one.title for one in films.recommend(exclude=STAR_WARS))
    listed = films.recommend(ratings={STAR_WARS: 0.5, **others})
    assert not any("Star Wars" in one.title for one in listed)


@pytest.mark.parametrize("user", [None, "15", "547"])
def test_a_new_item_can_reach_the_first_page(films, user):
    model = copy.deepcopy(films)
    tags = ["Adventure", "Animation", "Children", "Comedy"]
    model.apply({"type": "item", "item": "new", "title": "Finding Nemo Again", "tags": tags})
    for item in TOY_STORY, FINDING_NEMO:
        model.learn_one(user or "visitor", item, 5)
    [entry] = [one for one in model.recommend(user or "visitor") if one.item == "new"]
    assert (entry.fallback, entry.reason) == ("content", "Described like Finding Nemo (2003)")


def test_a_hidden_title_is_in_no_reason(films):
    model = copy.deepcopy(films)
    assert "Shining" in model.recommend(ratings={THE_SHINING: 5})[0].reason
    model.apply({"type": "item", "item": THE_SHINING, "hidden": True})
    for method in None, "content":
        listed = model.recommend(n=500, ratings={THE_SHINING: 5}, method=method)
        assert not any("Shining" in one.reason for one in listed)
