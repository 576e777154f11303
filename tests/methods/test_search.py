import pytest

from trustream import Recommender, read_source

TITLES = {
    "1": "Godfather, The (1972)",
    "2": "Hercules (1997)",
    "3": "Talk to Her (Hable con Ella) (2002)",
    "4": "Her (2013)",
    "5": "WALL·E (2008)",
    "6": "Léon: The Professional (a.k.a. The Professional) (Léon) (1994)",
    "7": "Ocean's Eleven (2001)",
    "8": "Spider-Man (2002)",
    "9": "七人の侍",
    "10": "Godfather: Part II, The (1974)",
    "11": "Søren\u2019s 7",
}


@pytest.fixture
def films():
    """The lower a film's id, the more ratings it has."""
    model = Recommender()
    model.apply({"type": "item", "item": item, "title": title} for item, title in TITLES.items())
    for place, item in enumerate(reversed(TITLES)):
        model.learn_many(range(place), [item] * place, [4] * place)
    return model


def found(model, *args, **options):
    return [details.item for details in model.search_items(*args, **options)]


@pytest.mark.parametrize(
    ("text", "items"),
    [
        ("Her", ["4", "3", "2", "1", "10"]),
        ("wall-e", ["5"]),
        ("walle", ["5"]),
        ("Leon the professional", ["6"]),
        ("ocean\u2019s eleven", ["7"]),
        ("oceans", ["7"]),
        ("spiderman 2002", ["8"]),
        ("の侍", ["9"]),
        ("the godfather", ["1", "10"]),
        ("soren's", ["11"]),
        ("7", ["7", "11", "1", "2", "10"]),
        ("%", []),
    ],
)
def test_the_closest_match_comes_first_and_then_the_most_popular(films, text, items):
    assert found(films, text) == items


def test_pages_join_up(films):
    pages = [found(films, "", n=4, offset=offset) for offset in (0, 4, 8, 12)]
    assert [item for page in pages for item in page] == list(TITLES)


def test_a_search_follows_edits_deletes_and_new_items(films):
    assert found(films, "hercules") == ["2"]
    films.apply({"type": "item", "item": "2", "title": "Heracles"})
    films.learn_many(["ann"] * 100, [f"sku-{k}" for k in range(100)], [3] * 100)
    films.delete_item("4")
    assert found(films, "hercules") == []
    assert found(films, "her", n=2) == ["3", "2"]
    assert found(films, "SKU 99") == ["sku-99"]


def test_short_and_punctuated_titles_are_found_first_on_movielens(data):
    model = Recommender(scale=(0.5, 5))
    films = read_source(data / "ml-latest-small")
    model.ingest([*films.items, films.ratings])
    for text, title in {
        "Her": "Her (2013)",
        "Pi": "Pi (1998)",
        "Go": "Go (1999)",
        "wall-e": "WALL·E (2008)",
        "Leon the professional": "Léon: The Professional",
        "Schindler\u2019s List": "Schindler's List (1993)",
    }.items():
        assert model.search_items(text)[0].title.startswith(title)
