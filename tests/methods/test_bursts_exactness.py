"""What is withheld, and the predictions without it, equal plain oracles on streams with bursts."""

import random
from collections import Counter
from itertools import product

import pytest

from tests.oracles.blend import BlendOracle
from tests.oracles.bursts import BurstOracle
from tests.oracles.crowds import CrowdOracle
from tests.oracles.world import World
from tests.support.campaigns import DAY, END, accounts, as_views, campaign, ordinary_ratings
from tests.support.streams import feed
from trustream import Recommender

ITEMS = accounts(12, "i")


def random_campaign(rng, number, real):
    """By new accounts, by a cohort that has aged, or by regular users."""
    count, start = rng.choice([4, 9, 25, 60]), END - rng.uniform(-20, 200) * DAY
    users, made = accounts(count, f"c{number}-"), []
    if (who := rng.random()) < 0.2:
        made = campaign(users, {"i0": 3}, rng.choice([60, DAY]), start - 50 * DAY)
    elif who < 0.4:
        users = rng.sample(sorted({event["user"] for event in real}), count)
    items = rng.sample([*ITEMS, "new"], rng.choice([1, 2, 5]))
    ratings = {item: rng.choice([1, 5, [1, 2], [4, 5], [1, 3, 5]]) for item in items}
    seconds = rng.choice([0, 600, DAY, 7 * DAY, 30 * DAY, 70 * DAY])
    return made + campaign(users, ratings, seconds, start, number)


def batches_with_bursts(seed):
    """Late and repeated events, edits, deletes and forgets come with them."""
    rng = random.Random(seed)
    real = ordinary_ratings(seed, users=rng.choice([70, 110]), items=len(ITEMS))
    batches = [real, as_views(rng.sample(real, len(real) // 2))]
    if seed % 3 == 1:
        batches = [with_proof(batch, rng) for batch in batches]
    elif seed % 3 == 2:  # Nobody comes back.
        batches[1] = [it | {"user": f"{it['user']}-{it['timestamp'] // DAY}"} for it in batches[1]]
    for number in range(5):
        events = random_campaign(rng, number, real)
        events = as_views(events) if rng.random() < 0.5 else events
        if rng.random() < 0.2:
            events = [event | {"fingerprint": f"card{rng.randrange(2)}"} for event in events]
        if seed % 4 == 0:
            events = [event | {"timestamp": event["timestamp"] // DAY * DAY} for event in events]
        rng.shuffle(events)
        old = rng.sample(rng.choice(batches), 4)
        old = [event for event in old if "item" in event]
        deletes = [{"type": "delete", "user": e["user"], "item": e["item"]} for e in old[1:]]
        batches.append([*events, *old[:1], *deletes, {"type": "forget", "user": events[0]["user"]}])
    return batches


def expected_suspects(world, items):
    found, crowds = [], CrowdOracle(world)
    for kind, item in product(("ratings", "interactions"), items):
        oracle = BurstOracle(world, kind)
        least = max(2, min(len(oracle.holders[item]), 4_096) / 8)
        groups = [("burst", group, burst.trust) for burst, group in oracle.withheld(item) if group]
        groups += [(*it, 0) for it in oracle.others_withheld(item).items() if len(it[1]) >= least]
        for cause, group, trust in groups:
            found.append((item, kind, cause, [one.user for one in group], pytest.approx(trust)))
        if kind == "interactions" and crowds.users(item) and (verdict := crowds.listed(item)):
            found.append((item, kind, verdict.cause, verdict.users, verdict.cause == "crowd"))
    return sorted(found)


def suspects_in(model):
    return sorted((it.item, it.kind, it.cause, it.users, it.trust) for it in model.suspects())


def with_proof(events, rng):
    """Some ratings are verified, some views are purchases, and some users share a fingerprint."""
    proofs = {"verified": True}, {"fingerprint": "proxy"}, {"fingerprint": "home"}, {}
    odds = rng.choice([(8, 0, 0, 1), (1, 8, 1, 0), (0, 0, 1, 9), (1, 0, 0, 6)])
    proven = [event | rng.choices(proofs, odds)[0] for event in events]
    return [
        it | {"action": "purchase"} if "action" in it and rng.random() < 0.1 else it
        for it in proven
    ]


def test_suspects_and_predictions_equal_the_oracles_all_along_streams(tmp_path):
    causes = Counter()
    for seed in range(18):
        model, world, rng = Recommender(cache_mb=seed % 2), World(), random.Random(seed)
        for number, batch in enumerate(batches_with_bursts(seed)):
            has_proof = any(event.keys() & {"verified", "fingerprint"} for event in batch)
            feed(model, batch, number * (number > 1) * (not has_proof))
            for event in batch:
                world.take(event)
            if number == 4:
                model.save(tmp_path / str(seed))
                model = Recommender.load(tmp_path / str(seed))
            found = suspects_in(model)
            if number in (3, 6):
                assert found == expected_suspects(world, [*ITEMS, "new"])
        causes.update(cause for _, _, cause, _, _ in found)
        oracle = BlendOracle(world)
        for item in {item for item, kind, *_ in found[:3] if kind == "ratings"}:
            user = rng.choice(sorted(oracle.of_user))
            assert model.predict_one(user, item) == pytest.approx(
                oracle.blend(user, item), abs=1e-7
            )
            assert model.item_details(item).mean == pytest.approx(oracle.bursts.kept_mean(item))
    assert len(causes) == 7, causes


@pytest.mark.parametrize("count", [150, 4_500])
def test_long_lists_and_floods_equal_the_oracle(count):
    events = ordinary_ratings(users=700, items=3)
    events += campaign(accounts(count), {"i1": [1, 1, 2]}, 5 * DAY, END - 100 * DAY)
    events += campaign(accounts(12, "late"), {"i1": 1})
    model, world = Recommender(), World.after(events)
    model.apply(events)
    assert len(model.suspects()) >= 2
    assert suspects_in(model) == expected_suspects(world, ["i0", "i1", "i2"])
    assert model.item_details("i1").mean == pytest.approx(BurstOracle(world).kept_mean("i1"))
