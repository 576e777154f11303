import numpy as np
import pytest

from trustream.stream.synthetic.films import GENRES
from trustream.stream.synthetic.generator import generate


@pytest.fixture(scope="module")
def films():
    return generate(200_000)


@pytest.mark.parametrize(
    "shape",
    [
        (1,),
        (7,),
        (5_000,),
        (12, 3, 4),
        (599, 20, 30),
        (30, 100, 5),
        (9_000, 3_000, 50),
        (800, 1, 900),
    ],
)
def test_exactly_the_ratings_asked_for_in_time_order_with_no_pair_twice(shape):
    table = generate(*shape).ratings
    assert len(set(zip(table.users, table.items, strict=True))) == len(table) == shape[0]
    assert (np.diff(table.timestamps) >= 0).all()
    assert set(table.ratings) <= {1, 2, 3, 4, 5}
    if len(shape) > 1 and shape[0] >= shape[1]:
        assert len(set(table.users)) == shape[1]


def test_the_seed_decides_everything():
    first, again, other = (generate(2_000, seed=seed) for seed in (1, 1, 2))
    assert (list(first.ratings), first.items) == (list(again.ratings), again.items)
    assert list(first.ratings) != list(other.ratings)


def test_more_ratings_than_pairs_are_refused():
    with pytest.raises(ValueError, match="3 users and 4 items cannot make 13 ratings"):
        generate(13, 3, 4)


def test_every_film_has_a_title_of_its_own_and_a_genre(films):
    assert len({item.title for item in films.items}) == len(films.ratings.items.names)
    assert all(item.tags for item in films.items)


def test_activity_and_popularity_are_skewed(films):
    for ids in (films.ratings.users, films.ratings.items):
        counts = np.sort(np.bincount(ids.codes))
        assert counts[-len(counts) // 10 :].sum() > 0.4 * counts.sum()


def test_users_rate_in_bursts(films):
    table = films.ratings[np.argsort(films.ratings.users.codes, kind="stable")]
    gaps = np.diff(table.timestamps)[np.diff(table.users.codes) == 0]
    assert np.median(gaps) < 60
    assert 0.005 < (gaps > 86_400).mean() < 0.1


def learned(groups, values):
    """The odd rows' correlation with their group's mean over the even rows, and what is left."""
    size = groups.max() + 1
    means = np.bincount(groups[::2], values[::2], size) / (np.bincount(groups[::2], None, size) + 3)
    return np.corrcoef(means[groups[1::2]], values[1::2])[0, 1], values - means[groups]


def test_quality_generosity_and_taste_for_genres_can_be_learned(films):
    table = films.ratings
    genres = np.array([GENRES.index(item.tags[0]) for item in films.items])[table.items.codes]
    rest = table.ratings - table.ratings.mean()
    for groups in (table.items.codes, table.users.codes, table.users.codes * len(GENRES) + genres):
        correlation, rest = learned(groups, rest)
        assert correlation > 0.2
