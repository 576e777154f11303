"""What an account has cost decides how far it counts: purchases, days, proof and fingerprints."""

import logging
import random

import numpy as np
import pytest

from tests.methods.test_bursts import (
    FILLERS,
    GOOD,
    HIT,
    NO_TRUST,
    POOR,
    REAL,
    anonymous,
    model_of,
    shifts,
)
from tests.methods.test_bursts_in_lists import TARGET, items_of
from tests.support.campaigns import DAY, END, accounts, as_views, campaign
from trustream.methods.estimates import estimate_items
from trustream.methods.lists.fetch.past import Past
from trustream.methods.lists.fetch.reader import reader_for
from trustream.methods.lists.fetch.screening import Screening, is_withheld
from trustream.methods.lists.scoring.cases import MOST_RECENT, CaseDrawer
from trustream.methods.method import method_named
from trustream.state.hashing import id_hash

REGULARS, ANONYMOUS = as_views(REAL), anonymous(REAL)
VERIFIED = [event | {"verified": True} for event in REAL]


def visits(count, items, seconds, **fields):
    """They end with the real traffic."""
    made = campaign(accounts(count), dict.fromkeys(items, 0), seconds, END - seconds)
    return [event | fields for event in as_views(made)]


def is_planted(model, method=None):
    shelves = model.recommend(session=[HIT], method=method), model.similar_items(HIT, method=method)
    return any(TARGET in items_of(shelf) for shelf in shelves)


@pytest.mark.parametrize("real", [REGULARS, ANONYMOUS], ids=["regulars", "anonymous"])
@pytest.mark.parametrize("action", ["view", "purchase"])
@pytest.mark.parametrize(("count", "seconds"), [(50, 3_600), (2_000, DAY / 2)])
def test_a_crowd_counts_in_trending_and_for_its_item(real, action, count, seconds):
    crowd = visits(count, [TARGET], seconds, action=action, timestamp=END + DAY)
    before, model = model_of(real).item_details(TARGET), model_of(real, crowd)
    top = model.trending("day")[0]
    assert (top.item, top.score) == (TARGET, count)
    assert top.reason == f"{count:,} visitors in the last day"
    assert model.item_details(TARGET).visitors == before.visitors + count
    told = [(one.item, one.cause, one.withheld_from) for one in model.suspects()]
    unusual = ("not-taken-up", ("lists",)) if real is REGULARS else ("crowd", ())
    assert told == ([] if action == "purchase" else [(TARGET, *unusual)])


def test_a_crowd_lifts_its_item_in_personal_lists_once_regulars_take_it_up():
    crowd = visits(60, [TARGET], 3_600)
    joining = [crowd[9 * k] | {"user": f"u{k}"} for k in range(6)]
    unheeded, heeded = model_of(REGULARS, crowd), model_of(REGULARS, crowd, joining)
    assert TARGET in items_of(unheeded.recommend(method=NO_TRUST))
    assert TARGET not in items_of(unheeded.recommend())
    assert TARGET in items_of(heeded.recommend())


@pytest.mark.parametrize(("count", "days"), [(20, 0.01), (60, 70), (200, 90)])
def test_new_accounts_plant_nothing_among_regulars_at_any_pace(count, days):
    model = model_of(REGULARS, visits(count, [HIT, TARGET], days * DAY))
    assert is_planted(model, NO_TRUST)
    assert not is_planted(model)
    [suspect] = [one for one in model.suspects() if one.item == TARGET]
    assert (suspect.cause, suspect.source) == ("unconfirmed-link", HIT)
    assert set(suspect.users) >= set(accounts(count))
    assert HIT in suspect.reason


@pytest.mark.parametrize("proof", [{"action": "purchase"}, {"verified": True}])
def test_the_same_link_counts_from_established_accounts(proof):
    model = model_of(REGULARS, visits(60, [HIT, TARGET], 70 * DAY, **proof))
    assert is_planted(model)
    assert model.suspects() == []


def test_an_account_is_established_on_its_third_day_and_no_longer_once_that_is_deleted():
    model = model_of(REGULARS, visits(60, [HIT, TARGET], 3_600))
    for days, item in (9, "first"), (5, "second"):
        assert not is_planted(model)
        model.interact_many(accounts(60), [item] * 60, "view", [END - days * DAY] * 60)
    assert is_planted(model)
    model.apply([{"type": "delete", "user": user, "item": "first"} for user in accounts(60)])
    assert not is_planted(model)


@pytest.mark.parametrize("count", [20, 200, 6_000])
def test_a_sudden_link_is_withheld_where_all_are_anonymous(count):
    model = model_of(ANONYMOUS, visits(count, [HIT, TARGET], 900))
    assert is_planted(model, NO_TRUST)
    assert not is_planted(model)
    assert {one.cause for one in model.suspects() if one.item == TARGET} == {"sudden-link"}


def test_accounts_with_one_fingerprint_count_as_one_until_they_are_forgotten():
    slow = visits(300, [HIT, TARGET], 90 * DAY)
    assert TARGET in items_of(model_of(ANONYMOUS, slow).similar_items(HIT))
    shared = [event | {"fingerprint": f"card{int(event['user'][4:]) % 2}"} for event in slow]
    before, model = model_of(ANONYMOUS).item_details(TARGET), model_of(ANONYMOUS, shared)
    assert TARGET not in items_of(model.similar_items(HIT))
    # On a site this small two recent accounts count for something, and these count for no more.
    places = [
        items_of(one.recommend(session=[HIT], n=120)).index(TARGET)
        for one in (model, model_of(ANONYMOUS, shared[-4:]))
    ]
    assert places[0] >= places[1] > 0
    details = model.item_details(TARGET)
    assert (details.visitors, details.withheld_visitors) == (before.visitors + 2, 298)
    assert model.trending("all", candidates=[TARGET])[0].score == details.visitors
    [suspect] = [one for one in model.suspects() if one.item == TARGET]
    assert (suspect.cause, suspect.users) == ("fingerprint", accounts(298))
    assert suspect.withheld_from == ("lists", "trending")
    for user in accounts(300)[2:]:
        model.forget_user(user)
    assert model.item_details(TARGET).withheld_visitors == 0


def test_ratings_with_one_fingerprint_count_as_one():
    slow = campaign(accounts(80), FILLERS | {POOR: 5}, 100 * DAY, END - 100 * DAY)
    guarded, unguarded = shifts([event | {"fingerprint": "card"} for event in slow], POOR)
    assert abs(guarded) < 0.1 < 0.8 < unguarded


def test_a_proxys_fingerprint_is_ignored_and_that_is_logged_once(caplog):
    model = model_of([event | {"fingerprint": "10.0.0.1"} for event in REGULARS])
    with caplog.at_level(logging.WARNING, "trustream"):
        assert model.suspects() == model.suspects() == []
    assert caplog.text.count("Ignoring 1 fingerprint(s) with 100% of all events") == 1
    assert model.item_details(HIT) == model_of(REGULARS).item_details(HIT)


def test_a_fingerprint_whose_hash_ends_as_a_proxys_does_is_no_proxy():
    proxied = [event | {"fingerprint": "hash:1000000000000abc"} for event in REGULARS]
    model = model_of(proxied, visits(30, [TARGET], 3_600, fingerprint="hash:2000000000000abc"))
    assert model.item_details(TARGET).withheld_visitors == 29
    assert model.item_details(HIT).withheld_visitors == 0


def test_raters_who_bought_the_item_with_one_card_count_as_one():
    praise = campaign(accounts(80), {POOR: 5}, 100 * DAY, END - 100 * DAY)
    model = model_of(VERIFIED, [event | {"verified": True} for event in praise])
    model.interact_one("u0", HIT, "view", {"fingerprint": "home", "timestamp": END})
    assert model.item_details(POOR).withheld_ratings == 0
    model.apply([event | {"fingerprint": "card"} for event in bought(praise)])
    assert model.item_details(POOR).withheld_ratings == 79


def bought(ratings):
    return [event | {"action": "purchase"} for event in as_views(ratings)]


@pytest.mark.parametrize("real", [VERIFIED, REAL + bought(REAL)], ids=["flag", "purchase"])
@pytest.mark.parametrize(("item", "rating"), [(POOR, 5), (POOR, 4), (GOOD, 1)])
def test_a_slow_campaign_of_unverified_ratings_hardly_moves_a_prediction(real, item, rating):
    slow = campaign(accounts(80), FILLERS | {item: rating}, 100 * DAY, END - 100 * DAY)
    guarded, unguarded = shifts(slow, item, real)
    assert abs(guarded) < 0.2 < 0.4 < abs(unguarded)
    [left_out] = model_of(real, slow).explain("u0", item).withheld
    assert (left_out.cause, left_out.rating) == ("unverified", rating)


@pytest.mark.parametrize("days", [0.1, 100])
def test_a_change_that_verified_raters_report_comes_through_at_once(days):
    fall = campaign(accounts(80), FILLERS | {GOOD: [1, 1, 2]}, days * DAY)
    guarded, unguarded = shifts([event | {"verified": True} for event in fall], GOOD, VERIFIED)
    assert guarded == pytest.approx(unguarded)
    assert guarded < -0.8


@pytest.mark.parametrize("share", [0.1, 0.5])
def test_honest_ratings_nearly_keep_their_mean_where_only_some_are_verified(share):
    rng = random.Random(0)
    model = model_of([event | {"verified": rng.random() < share} for event in REAL])
    plain, items = model_of(REAL), accounts(120, "i")
    gaps = [model.item_details(item).mean - plain.item_details(item).mean for item in items]
    # The means' own standard errors are about 0.15.
    assert np.abs(gaps).mean() < 0.075


def test_ratings_from_before_the_first_verified_one_all_count():
    late = campaign(accounts(6), {GOOD: 1}, 50 * DAY)
    model = model_of(REAL, [event | {"verified": True} for event in late])
    assert model.item_details(GOOD).withheld_ratings == 0


@pytest.mark.parametrize("form", [list, as_views])
def test_the_fit_is_told_which_events_are_withheld(form):
    model = model_of(form(REAL), form(campaign(accounts(60), {HIT: 5, TARGET: 5})))

    def withheld_users(workspace):
        reader = reader_for(workspace, np.inf)
        events, screening = (
            reader.ratings if form is list else reader.interactions,
            Screening(reader),
        )
        log, names = events.pairs.log, workspace.users.names
        entries = np.flatnonzero(log.item[: log.length] == workspace.items.find(TARGET)).tolist()
        return {names[log.user[it]] for it in entries if is_withheld(screening, 1.0, events, it)}

    assert model.state.read(withheld_users) == set(accounts(60))


@pytest.mark.parametrize("real", [VERIFIED, REGULARS], ids=["ratings", "baskets"])
def test_no_case_of_a_fit_asks_for_a_withheld_event_behind_a_filler(real):
    slow = campaign(accounts(80), FILLERS | {POOR: 5}, 100 * DAY, END - 100 * DAY)
    if real is REGULARS:
        times = {event["user"]: event["timestamp"] for event in slow}
        slow = [it | {"timestamp": times[it["user"]]} for it in as_views(slow)]
        slow = [it | {"fingerprint": "card"} if it["item"] == POOR else it for it in slow]
    model = model_of(real, slow)
    withheld = {user for one in model.suspects() if one.item == POOR for user in one.users}

    def asking_for_it(workspace):
        drawer = CaseDrawer(workspace, Past(workspace, MOST_RECENT), 2_000)
        names, poor = workspace.users.names, workspace.items.find(POOR)
        return {names[drawer.users[-1]] for case in drawer.cases() if poor in case.wanted}

    taught = model.state.read(asking_for_it)
    assert len(withheld) > 70
    assert taught
    # Verdicts are those of the fit's view. With fewer ratings in it, one more of these may count.
    assert taught & withheld <= {"fake1"}


def test_ids_with_low_hashes_are_drawn_no_more_often_than_others():
    crafted = [name for name in accounts(6_000) if id_hash(name) < 2**63 / 20][:200]
    users = [*accounts(3_800, "real"), *crafted]
    random.Random(0).shuffle(users)
    model = model_of(campaign(users, {"film": [2, 3, 4]}, 900 * DAY))
    for item in accounts(5, "own"):
        model.learn_one(item, item, 3, {"timestamp": END})

    def crafted_share(workspace, user):
        method, film = method_named(workspace, None), workspace.items.find("film")
        estimate_items(method, workspace.profile(user), np.array([film], np.uint32), END)
        raters = method.reader.sample.raters
        return np.mean(
            [workspace.users.names[it] in crafted for it in raters.partner[: raters.size]]
        )

    # A draw by the bare hash would take all 200, and they would be 28% of those drawn.
    shares = [model.state.read(crafted_share, user) for user in accounts(5, "own")]
    assert np.mean(shares) == pytest.approx(200 / 4_000, abs=0.015)
