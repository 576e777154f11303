"""The popular items and the items' statistics follow the log, and equal those of a fresh build."""

import os
import random

import pytest

from tests.oracles.lists.item_stats import RANKED, ItemStats, popular_items
from tests.oracles.lists.site import DAY, HOUR, Site
from tests.oracles.world import World
from tests.support.lists import built_from
from trustream import Recommender
from trustream.methods.lists.fetch import item_stats as fields
from trustream.methods.lists.fetch.popular_items import LEADERS
from trustream.methods.lists.fetch.sample import Sample

STEPS = 24 if os.environ.get("NUMBA_DISABLE_JIT") else 160
ITEMS, USERS = 500, 120
ACTIONS = ["view", "view", "view", "cart", "purchase", "impression", "return", "dislike"]


def batch_at(rng, step, world):
    """Fashions come and go. Now and then the leaders lose all their users, or a user leaves."""
    now, events = step * 5 * HOUR, []
    for _ in range(400 if step % 50 == 0 else rng.choice([1, 10, 40])):
        item = rng.choice([rng.randrange(ITEMS), int(3 * step + rng.expovariate(0.1)) % ITEMS])
        late = rng.choice([60, HOUR, 5 * HOUR, 9 * DAY])
        what = (
            {"rating": rng.randint(1, 5)} if rng.random() < 0.2 else {"action": rng.choice(ACTIONS)}
        )
        pair = {"user": f"u{rng.randrange(USERS)}", "item": f"i{item}"}
        events.append(pair | what | {"timestamp": now - rng.randrange(late)})
    pairs = [key[:2] for key in [*world.interactions, *world.ratings]]
    gone = rng.sample(pairs, min(len(pairs), 3))
    if step % 20 > 12:
        leaders = popular_items(Site(world))[RANKED[step // 20 % 3]][:15]
        gone += [pair for pair in pairs if pair[1] in leaders]
    events += [{"type": "delete", "user": u, "item": i, "timestamp": now} for u, i in gone]
    if step % 7 == 3:
        events.append({"type": "forget", "user": f"u{rng.randrange(USERS)}", "timestamp": now})
    return events


def caches_of(model):
    """After a list: their owner, the leaders by half-life, and the cached rows by item."""

    def read(workspace):
        popular, names = workspace.derived(Sample).popular, workspace.items.names
        rankings = zip(RANKED, popular.item.reshape(len(RANKED), -1), popular.size, strict=True)
        rows = popular.stats.rows.reshape(-1, fields.FIELDS)
        rows = rows[rows[:, fields.ITEM] > 0].tolist()
        return (
            popular,
            {
                name: [names[it] for it in items[: min(size, LEADERS)]]
                for name, items, size in rankings
            },
            {names[int(row[fields.ITEM])]: [0, *row[1:]] for row in rows},
        )

    model.recommend(session=[f"i{item}" for item in range(0, ITEMS, 5)])
    return model.state.read(read)


def assert_row(row, stats):
    expected = {
        fields.USERS: stats.users,
        fields.PASSED_OVER: stats.passed_over,
        fields.FIRST_TIME: stats.first,
        fields.LAST_TIME: stats.last,
        fields.RATINGS: len(stats.raters),
        fields.BUYERS: stats.buyers,
        fields.STRENGTH: sum(stats.strengths),
    } | dict(enumerate(stats.decayed.values(), fields.DECAYED))
    assert {field: row[field] for field in expected} == pytest.approx(expected)


def test_the_rankings_and_the_statistics_equal_a_fresh_builds_all_along_a_stream():
    rng, world, model = random.Random(0), World(10), Recommender(keep_days=10, auto_tune=False)
    owners = []
    for step in range(STEPS):
        batch = batch_at(rng, step, world)
        model.apply(batch)
        for event in batch:
            world.take(event)
        owner, rankings, rows = caches_of(model)
        site = Site(world)
        assert rankings == popular_items(site)
        assert all(len(leaders) == LEADERS for leaders in rankings.values())
        for item, row in rows.items():
            assert_row(row, ItemStats(site, item))
        if step % 8 == 7:
            _, fresh_rankings, fresh_rows = caches_of(built_from(world.events(), rng))
            assert rankings == fresh_rankings
            shared = rows.keys() & fresh_rows.keys()
            assert len(shared) > LEADERS / 2
            assert {it: rows[it] for it in shared} == {it: fresh_rows[it] for it in shared}
        owners.append(owner)
    assert len(set(map(id, owners))) < STEPS / 4  # Or they were not kept up, but made anew.
