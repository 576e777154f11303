"""The default method reads a bounded part of the web of trust; `web-of-trust` reads it all."""

import random

import pytest

from tests.oracles.blend import BlendOracle
from tests.oracles.lists.site import Site
from tests.oracles.world import World
from tests.support.lists import UNGUARDED, assert_default_list, built_from

USERS, ITEMS = [f"u{n}" for n in range(500)], [f"i{n}" for n in range(130)]
HUB, BUSY = "hub", "busy"
ASKERS = HUB, "friend of the hub"


def crowded_web(rng):
    """With few distinct times and values, so that ties are common at every cut."""

    def trusting(user, trustees):
        return [
            {"type": "trust", "user": user, "trustee": other, "value": rng.choice([0.3, 0.7, 1])}
            for other in trustees
            if other != user
        ]

    def rating(user, count):
        items = rng.sample(ITEMS, count)
        return [{"user": user, "item": item, "rating": rng.randint(1, 5)} for item in items]

    events = trusting(HUB, rng.sample(USERS, 200)) + trusting(ASKERS[1], [HUB, BUSY])
    events += rating(BUSY, 125)
    for user in USERS:
        events += trusting(user, rng.sample(USERS, 3)) + rating(user, 2)
    return [event | {"timestamp": rng.randrange(4)} for event in events]


@pytest.mark.parametrize("horizon", [2, 3])
def test_answers_equal_the_oracles_where_every_bound_bites(horizon):
    rng = random.Random(horizon)
    events = crowded_web(rng)
    world, model = World.after(events), built_from(events, rng, horizon=horizon)
    blend, site = BlendOracle(world, horizon=horizon), Site(world, horizon=horizon)
    for user in ASKERS:
        near, whole = blend.social.near(user), blend.social.stated(user)
        assert 128 < len(near) < len(whole)
        assert_default_list(model, site, user)
        for item in ITEMS[:4]:
            found = model.predict_one(user, item, method=UNGUARDED)
            assert found == pytest.approx(blend.blend(user, item, UNGUARDED, None), abs=1e-7)
            found = model.predict_one(user, item, method="web-of-trust")
            assert found == pytest.approx(blend.social.trusted(user, item, whole))
