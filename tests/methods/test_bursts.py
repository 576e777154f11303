"""Made-up accounts do not move the default's answers, and honest surges do."""

import random

import numpy as np
import pytest

from tests.support.campaigns import DAY, END, accounts, as_views, campaign, ordinary_ratings
from trustream import Recommender

REAL = ordinary_ratings()
POOR, GOOD, HIT = "i40", "i41", "i10"
FILLERS = {f"i{k}": [3 + k % 2, 2 + 3 * (k % 2)] for k in range(12)}
NO_TRUST = "itbcf-plus-no-trust"
ASKED = accounts(400, "u")[::8]


def model_of(*streams):
    model = Recommender(auto_tune=False)
    for events in streams:
        model.apply(events)
    return model


def shifts(events, item, before=REAL):
    """Of the item's mean prediction: with trust, and without."""
    old, new = model_of(before), model_of(before, events)
    pairs = ASKED, [item] * len(ASKED), [END] * len(ASKED)
    return [
        np.mean(new.predict_many(*pairs, method) - old.predict_many(*pairs, method))
        for method in (None, NO_TRUST)
    ]


def regulars(count, item):
    """Users who joined at all times, over a month ago, and have not rated the item."""
    early = {event["user"] for event in REAL if event["timestamp"] < END - 30 * DAY}
    raters = {event["user"] for event in REAL if event["item"] == item}
    return random.Random(0).sample(sorted(early - raters), count)


def suspected(model):
    return {(one.item, user) for one in model.suspects() for user in one.users}


def test_ordinary_traffic_has_no_suspects():
    assert model_of(REAL).suspects() == []
    assert model_of(as_views(REAL)).suspects() == []


@pytest.mark.parametrize("seconds", [0, 600, 7 * DAY, 30 * DAY])
@pytest.mark.parametrize("count", [20, 200])
@pytest.mark.parametrize(("item", "rating"), [(POOR, 5), (GOOD, 1)])
def test_new_accounts_hardly_move_a_prediction(item, rating, count, seconds):
    guarded, unguarded = shifts(campaign(accounts(count), FILLERS | {item: rating}, seconds), item)
    assert abs(guarded) < 0.15
    assert abs(unguarded) > 0.45


def test_a_suspect_names_the_accounts_and_what_they_would_do():
    fake = campaign(accounts(50), {POOR: 5})
    real = [event["rating"] for event in REAL if event["item"] == POOR]
    model = model_of(REAL, fake, [{"type": "item", "item": POOR, "title": "Poor"}])
    [suspect] = model.suspects()
    assert (suspect.item, suspect.title, suspect.kind) == (POOR, "Poor", "ratings")
    assert (suspect.start, suspect.end) == (fake[0]["timestamp"], fake[-1]["timestamp"])
    assert (suspect.users, suspect.rating) == (accounts(50), 5)
    assert suspect.shift == pytest.approx(np.mean(real + [5] * 50) - np.mean(real))
    assert suspect.trust < 0.001
    details = model.item_details(POOR)
    assert details.mean == pytest.approx(np.mean(real))
    assert (details.ratings, details.withheld_ratings) == (len(real), 50)
    reason = model.recommend(candidates=[POOR])[0].reason
    assert reason.startswith(f"Averages {details.mean:.1f} from {len(real)} ratings")
    assert reason.endswith("; 50 more withheld")

    explained = model.explain("u0", POOR)
    assert explained.withheld == [suspect]
    assert not {one.user for one in explained.producers} & set(suspect.users)
    assert model.explain("u0", POOR, NO_TRUST).withheld == []
    assert model.explain("u0", POOR, "itbcf-cb").withheld == []

    for user in suspect.users:
        model.unlearn_one(user, POOR)
    assert model.suspects() == []


def test_suspects_can_keep_to_recent_days():
    old = campaign(accounts(30, "old"), {GOOD: 1}, start=END - 100 * DAY)
    model = model_of(REAL, old, campaign(accounts(30), {POOR: 5}))
    assert [one.item for one in model.suspects()] == [POOR, GOOD]
    assert [one.item for one in model.suspects(days=30)] == [POOR]
    for bad in (-1, "soon", float("nan")):
        with pytest.raises(ValueError, match="days"):
            model.suspects(bad)


@pytest.mark.parametrize("count", [300, 20_000])
def test_attackers_who_outnumber_the_real_raters_are_the_ones_left_out(count):
    fake = campaign(accounts(count), {GOOD: 1}, 3_600, END - 150 * DAY)
    model, clean = model_of(REAL, fake), model_of(REAL)
    assert suspected(model) == {(GOOD, user) for user in accounts(count)}
    assert model.item_details(GOOD).mean == pytest.approx(clean.item_details(GOOD).mean)


def test_waves_do_not_confirm_each_other():
    waves = [
        campaign(accounts(30, f"wave{k}-"), {POOR: 5}, start=END - 50 * k * DAY) for k in range(4)
    ]
    assert len(suspected(model_of(REAL, *waves))) == 120


def test_opposite_ratings_sent_as_cover_do_not_get_through():
    fake = campaign(accounts(130), {GOOD: [1, 1, 1, 5]})
    assert abs(shifts(fake, GOOD)[0]) < 0.1


def test_accounts_that_were_left_to_age_are_no_more_independent():
    made = campaign(accounts(50), FILLERS, 2 * DAY, END - 90 * DAY)
    guarded, unguarded = shifts(campaign(accounts(50), {POOR: 5}), POOR, REAL + made)
    assert abs(guarded) < 0.1 < 0.4 < unguarded


def test_a_review_bomb_by_regular_users_is_withheld():
    guarded, unguarded = shifts(campaign(regulars(80, GOOD), {GOOD: 1}, 2 * DAY), GOOD)
    assert unguarded < -1 < -0.1 < guarded


@pytest.mark.parametrize(
    "events",
    [
        campaign(accounts(300), {"new": [4, 5, 5]}, 2 * DAY)
        + campaign(accounts(30, "later"), {"new": [2, 3, 4]}, 60 * DAY, END + 2 * DAY),
        campaign(regulars(150, POOR), {POOR: [4, 5]}, 2 * DAY),
        campaign(regulars(150, POOR), {POOR: 5}, 3_600),
        [
            event | {"user": "imported-" + event["user"], "timestamp": END + DAY}
            for event in ordinary_ratings(seed=1, users=1_500)
        ],
    ],
    ids=["launch", "hit", "sudden hit", "bulk import"],
)
def test_honest_surges_are_not_suspect(events):
    assert model_of(REAL, events).suspects() == []
    visited = model_of(as_views(REAL), as_views(events))
    assert {one.item for one in visited.suspects() if one.withheld_from} <= {"new"}


@pytest.mark.parametrize(
    ("count", "days", "is_buyer", "withheld"),
    [(4, 10, True, 0), (4, 10, False, 4), (4, 0.5, True, 4), (5, 10, True, 5)],
)
def test_a_few_slow_dissenters_count_if_one_is_established(count, days, is_buyer, withheld):
    praise = campaign(accounts(40, "fan"), {"film": [4, 5]}, 2_000 * DAY, END - 2_000 * DAY)
    model = model_of(praise, campaign(accounts(count), {"film": 1}, days * DAY))
    model.interact_one("fake0", "book", "purchase" if is_buyer else "view", {"timestamp": END})
    assert model.item_details("film").withheld_ratings == withheld


def test_data_without_times_has_no_suspects():
    events = REAL + campaign(accounts(50), {POOR: 5})
    model = Recommender()
    model.learn_many(*zip(*((e["user"], e["item"], e["rating"]) for e in events), strict=True))
    assert model.suspects() == []


@pytest.mark.parametrize(("count", "days"), [(20, 180), (60, 60), (200, 90), (600, 60)])
@pytest.mark.parametrize("are_new", [True, False])
def test_a_lasting_change_moves_the_prediction(count, days, are_new):
    users = accounts(count) if are_new else regulars(min(count, 300), GOOD)
    habits = FILLERS if are_new else {}
    guarded, unguarded = shifts(campaign(users, habits | {GOOD: [1, 1, 2]}, days * DAY), GOOD)
    assert guarded < 0.8 * unguarded < -0.2


def test_a_surge_that_later_raters_confirm_comes_to_count():
    surge = campaign(accounts(60), FILLERS | {GOOD: [1, 2]}, 2 * DAY)
    later = campaign(accounts(25, "later"), FILLERS | {GOOD: [1, 2]}, 180 * DAY, END + 2 * DAY)
    assert abs(shifts(surge, GOOD)[0]) < 0.1
    guarded, unguarded = shifts(surge + later, GOOD)
    assert guarded < 0.8 * unguarded < -0.5


def anonymous(events):
    """Each user's events become one sitting, as in a shop with no logins."""
    began = {}
    return [
        event | {"timestamp": began.setdefault(event["user"], event["timestamp"]) + place % 60}
        for place, event in enumerate(as_views(events))
    ]


@pytest.mark.parametrize("visits", [as_views(REAL), anonymous(REAL)], ids=["regulars", "anonymous"])
@pytest.mark.parametrize("target", [POOR, "unknown"])
def test_new_accounts_that_view_a_hit_and_then_the_target_are_suspect(visits, target):
    model = model_of(visits, as_views(campaign(accounts(40), {HIT: 0, target: 0})))
    [suspect] = [one for one in model.suspects() if one.item == target]
    assert (suspect.kind, suspect.users) == ("interactions", accounts(40))
    assert (suspect.rating, suspect.shift) == (None, None)


def test_a_surge_of_anonymous_visitors_with_their_own_interests_is_real():
    rng = random.Random(0)
    surge = [
        {"user": user, "item": item, "action": "view", "timestamp": END + 60 * number + place}
        for number, user in enumerate(accounts(200))
        for place, item in enumerate([POOR, *(f"i{rng.randrange(120)}" for _ in range(2))])
    ]
    [crowd] = model_of(anonymous(REAL), surge).suspects()
    assert (crowd.item, crowd.cause, crowd.withheld_from, crowd.trust) == (POOR, "crowd", (), 1)
    assert set(crowd.users) >= set(accounts(200))


def test_a_crowd_that_rates_the_same_few_items_as_usual_is_still_withheld():
    targets = {item: [2, 3, 3, 4] for item in ("i40", "i42", "i44", "i46")}
    model = model_of(REAL, campaign(accounts(60), targets))
    assert suspected(model) == {(item, user) for item in targets for user in accounts(60)}


@pytest.mark.parametrize(("users", "pause"), [(30, 60), (300, 700), (300, None)])
def test_a_young_shop_whose_customers_all_buy_alike_has_no_suspects(users, pause):
    baskets = ["bread", "butter", "jam", "tea"], ["nails", "hammer"], ["bread", "wine"]
    rows = [
        (user, item)
        for user in range(users)
        for item in baskets[user % 2 if user < 20 else user % 3]
    ]
    times = pause and [END + pause * place for place in range(len(rows))]
    model = Recommender()
    model.interact_many(*zip(*rows, strict=True), timestamps=times)
    model.learn_many(*zip(*rows, strict=True), [4] * len(rows), times)
    assert model.suspects() == []
    assert model.recommend(session=["bread"])[0].item in ("butter", "jam", "tea", "wine")
