"""Random event streams for the exactness properties."""

import os
import random
from dataclasses import dataclass

import hypothesis
from hypothesis import strategies as st

from tests.oracles.merges import world_after
from tests.oracles.world import World, kind_of
from trustream import Recommender

SCALES = {
    (1, 5): [1, 2, 3, 4, 5],
    (0, 1): [0, 1],
    (0.5, 5): [0.5, 0.7, 2.5, 3.33, 4.5, 5],
    (-10, 10): [-10, -2.41, 0, 0.01, 7, 10],
    (0, 10_000): [0, 0.7, 1, 5_000, 9_999.99],
}
TAGS = ["drama", "Comedy", "space opera", "war"]
ACTIONS = ["view", "view", "cart", "purchase", "dislike", "impression"]
WORDS = ["red", "planet", "night", "of", "return", "été"]


def examples(count):
    """Hypothesis's settings. With the JIT off, kernels are slow, so it tries a tenth as many."""
    return hypothesis.settings(
        max_examples=count // 10 if os.environ.get("NUMBA_DISABLE_JIT") else count
    )


@dataclass
class Stream:
    settings: dict
    users: list
    items: list
    batches: list
    has_logins: bool = False

    def checkpoints(self):
        """After each batch: the model that has taken the stream so far, and what should be left."""
        model, taken = Recommender(**self.settings), []
        for number, batch in enumerate(self.batches):
            feed(model, batch, number)
            taken += batch
            if self.has_logins:
                yield model, world_after(taken)
            else:
                yield model, World.after(taken, self.settings.get("keep_days"))

    def pairs(self):
        return [(user, item) for user in [*self.users, "nobody"] for item in [*self.items, "none"]]


def feed(model, events, way):
    """Each way of taking ratings gets its turn."""
    for event in events if way % 4 else []:
        user, item, rating, time = map(event.get, ("user", "item", "rating", "timestamp"))
        if rating is None or "id" in event:
            model.apply([event])
        elif way % 4 == 1:
            model.learn_one(user, item, rating, {"timestamp": time})
        elif way % 4 == 2:
            model.learn_many([user], [item], [rating], [time])
        else:
            model.predict_then_learn([user], [item], [rating], [time])
    if way % 4 == 0:
        model.apply(events)


def random_event(rng, users, items, values, step):
    user, item = rng.choice(users), rng.choice(items)
    event = rng.choices(
        [
            {"user": user, "item": item, "rating": rng.choice(values)},
            {"type": "delete", "user": user, "item": item},
            {"type": "forget", "user": user},
            {
                "type": "trust",
                "user": user,
                "trustee": rng.choice(users),
                "value": rng.choice([0, 0.25, 0.6, 1, 1]),
            },
            {"type": "item", "item": item, "hidden": rng.random() < 0.3},
            {"type": "item", "item": item, "tags": rng.sample(TAGS, rng.randrange(3))},
            {"type": "item", "item": item, "title": " ".join(rng.choices(WORDS, k=3))},
        ],
        [70, 12, 2, 8, 2, 4, 2],
    )[0]
    if rng.random() < 0.85:
        # Few distinct times, so that ties and late events are common.
        event["timestamp"] = step * rng.randrange(12)
    return event


def random_interaction(rng, users, items, step, actions=ACTIONS):
    """An interaction, or now and then a delete of some."""
    event = {"user": rng.choice(users), "item": rng.choice(items), "action": rng.choice(actions)}
    if rng.random() < 0.12:
        event |= {"type": "delete", "action": rng.choice([*actions, "rating"])}
    elif rng.random() < 0.2:
        event["count"] = rng.randrange(1, 5)
    if rng.random() < 0.9:
        event["timestamp"] = step * rng.randrange(12)
    if "timestamp" in event and rng.random() < 0.2:
        event["id"] = str(rng.random())
    return event


def random_shelf(rng, items):
    rules = {
        "boost": {"where": {"tags": rng.choice(TAGS)}, "by": rng.choice([0.1, 5])},
        "pin": {rng.choice(items): 2},
        "quota": {"where": {"tags": rng.choice(TAGS)}, "share": 0.5},
    }
    variants = {"old": {"external": True}, "new": {}, "hot": {"list": "trending"}}
    fields = rng.choice([{"deleted": True}, *[{"options": rules, "variants": variants}] * 5])
    return {"type": "shelf", "name": "home", **fields}


def with_logins(rng, batches, users, items, step):
    """Adds merges, shelves, segments and revenue. No two events share a time, but for resends.

    Forgets wait for the last merge, which could not give what they have erased to someone else.
    """
    timed, forgets, last_login = {}, [], rng.randrange(len(batches))

    def dated(event, steps=12):
        time = step * rng.randrange(steps) + len(timed) / 1_024
        extras = {"segment": rng.choice(["FR", "DE"]), "revenue": rng.randrange(1, 50)}
        extras = extras if kind_of(event) == "interaction" else {}
        return timed.setdefault(id(event), (event, event | extras | {"timestamp": time}))[1]

    for number, batch in enumerate(batches):
        logins = [
            {"type": "merge", "user": rng.choice(users), "from": rng.choice(users)}
            for _ in range(rng.randrange(4) if number <= last_login else 0)
        ]
        batch = [dated(event) for event in batch + logins]
        batch += [dated(random_shelf(rng, items), 4) for _ in range(rng.random() < 0.5)]
        rng.shuffle(batch)
        forgets += [event for event in batch if kind_of(event) == "forget"]
        batch = [event for event in batch if kind_of(event) != "forget"]
        if number >= last_login:
            batch, forgets = batch + forgets, []
        yield batch


@st.composite
def streams(draw, interactions=False, actions=ACTIONS, logins=None):
    """Every kind of event, with repeats, late events, other settings and tiny caches."""
    scale = draw(st.sampled_from(list(SCALES)))
    span = scale[1] - scale[0]
    settings = {
        "scale": scale,
        "epsilon": draw(st.sampled_from([None, 0.1 * span, 0.25 * span])),
        "item_threshold": draw(st.sampled_from([0.8, 0.3, 1, 0, -0.5])),
        "trust_threshold": draw(st.sampled_from([0.1, 0.5, 0])),
        "min_overlap": draw(st.sampled_from([2, 1, 3])),
        "cache_mb": draw(st.sampled_from([0.005, 0.01, 0, 1])),
        "similarity": draw(st.sampled_from(["pearson", "cosine"])),
        "horizon": draw(st.sampled_from([2, 1, 3])),
        "paths": draw(st.sampled_from(["compose", "most-confident"])),
    }
    users = [f"u{number}" for number in range(draw(st.integers(2, 8)))]
    items = [f"i{number}" for number in range(draw(st.integers(2, 7)))]
    step = draw(st.sampled_from([1, 15, 40_000, 500_000]))
    rng = random.Random(draw(st.integers(0, 2**32)))
    if interactions:
        settings["keep_days"] = draw(st.sampled_from([None, None, max(6.5 * step / 86_400, 1e-4)]))
    batches, taken = [], []
    for _ in range(draw(st.integers(1, 8))):
        size = rng.choice([1, 2, 5, 15, 40])
        batch = [random_event(rng, users, items, SCALES[scale], step) for _ in range(size)]
        if interactions:
            batch += [random_interaction(rng, users, items, step, actions) for _ in range(size)]
            rng.shuffle(batch)
        batch += rng.sample(taken, min(len(taken), rng.randrange(3)))
        batches.append(batch)
        taken += batch
    if logins or (logins is None and draw(st.sampled_from([False, False, True]))):
        settings.pop("keep_days", None)
        batches = list(with_logins(rng, batches, users, items, step))
        return Stream(settings, users, items, batches, has_logins=True)
    return Stream(settings, users, items, batches)
