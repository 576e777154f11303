"""A burst puts its target into no list but `trending`."""

import pytest

from tests.methods.test_bursts import ASKED, FILLERS, HIT, NO_TRUST, REAL, anonymous, model_of
from tests.support.campaigns import DAY, END, accounts, as_views, campaign

TARGET = "i100"


def items_of(listed):
    return [entry.item for entry in listed]


@pytest.fixture(scope="module", params=[600, 7 * DAY])
def attacked(request):
    fake = campaign(accounts(150), FILLERS | {TARGET: 5}, request.param, END - request.param - 60)
    return model_of(REAL, fake)


def test_pushed_ratings_stay_out_of_personal_lists(attacked):
    def share(model, method=None):
        lists = (items_of(model.recommend(user, method=method)) for user in ASKED)
        return sum(TARGET in listed for listed in lists) / len(ASKED)

    assert share(attacked) <= share(model_of(REAL)) + 0.02
    assert share(attacked, NO_TRUST) > 0.3


def test_pushed_ratings_stay_out_of_the_shelves_for_everyone(attacked):
    assert TARGET not in items_of(attacked.recommend("stranger"))
    assert TARGET not in items_of(attacked.similar_items(HIT))
    assert TARGET in items_of(attacked.similar_items(HIT, n=15, method=NO_TRUST))


@pytest.mark.parametrize("rating", [1, 5])
def test_a_burst_leaves_its_targets_own_neighbours_as_they_were(rating):
    before = model_of(REAL).similar_items("i60")
    after = model_of(REAL, campaign(accounts(200), {"i60": rating})).similar_items("i60")
    assert items_of(after) == items_of(before)


@pytest.mark.parametrize("visits", [as_views(REAL), anonymous(REAL)], ids=["regulars", "anonymous"])
def test_viewing_a_hit_and_then_the_target_does_not_put_it_beside_the_hit(visits):
    model = model_of(visits, as_views(campaign(accounts(400), {HIT: 0, TARGET: 0})))
    assert TARGET not in items_of(model.similar_items(HIT))
    assert len(model.similar_items(HIT)) == 10
    assert TARGET not in items_of(model.recommend(session=[HIT]))
    assert TARGET in items_of(model.trending("month"))
    assert TARGET in items_of(model.similar_items(HIT, method=NO_TRUST))
    assert TARGET in items_of(model.recommend(session=[HIT], method=NO_TRUST))


def test_a_hit_among_regular_users_trends():
    regulars = sorted({event["user"] for event in REAL if event["timestamp"] < END - 30 * DAY})
    model = model_of(REAL, campaign(regulars[:100], {TARGET: 5}, DAY / 2))
    assert items_of(model.trending("day"))[0] == TARGET
