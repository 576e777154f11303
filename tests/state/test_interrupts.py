"""After Ctrl-C or a failed allocation anywhere, a call has taken all of its events or none."""

import pickle
import random
import sys

import numpy as np
import pytest

from tests.support.contents import held_by
from tests.support.streams import random_event, random_interaction
from trustream import Recommender

USERS, ITEMS = [f"u{n}" for n in range(150)], [f"i{n}" for n in range(100)]
TRIALS = 25
RNG = random.Random(0)
START = [random_event(RNG, USERS[:30], ITEMS[:30], [1, 2, 3, 4, 5], 1) for _ in range(500)]
# Enough new ids and entries that every array must grow.
EVENTS = [random_event(RNG, USERS, ITEMS, [1, 2, 3, 4, 5], 2) for _ in range(200)]
EVENTS += [random_interaction(RNG, USERS, ITEMS, 2) for _ in range(60)]
EVENTS = [{"timestamp": 30} | event for event in EVENTS]
COLUMNS = [
    RNG.choices(values, k=4_200) for values in (USERS, ITEMS, [1, 2, 3, 4, 5], range(20, 99))
]
FORGET = {"type": "forget", "user": "u1"}
FEW = [column[:300] for column in COLUMNS]


def learn_singly(model):
    for user, item, rating, time in list(zip(*FEW, strict=True))[:8]:
        model.learn_one(user, item, rating, {"timestamp": time})
    model.counts()


def learn_between_queries(model):
    """A known pair, then new ids, and then an interaction: each is written alone."""
    for user, item in ("u2", "i3"), ("u140", "i90"):
        model.learn_one(user, item, 2, {"timestamp": 40})
        model.counts()
    model.interact_one("u141", "i3", "cart", {"timestamp": 41})
    model.counts()


def re_rate_until_compacted(model):
    model.learn_many(["u1"] * 3_000, ["i1"] * 3_000, [2] * 3_000, np.arange(100, 3_100))


def expire_many(model):
    """Enough that the log's start is cut off, and the visitors' codes are freed."""
    visitors = [f"v{number // 10}" for number in range(3_300)]
    model.interact_many(visitors, ITEMS * 33, timestamps=[*range(100, 3_390), *[1e6] * 10])


CALLS = {
    "learn_one": learn_singly,
    "learn_one between queries": learn_between_queries,
    "learn_many": lambda model: model.learn_many(*COLUMNS),
    "interact_many": lambda model: model.interact_many(*FEW[:2], timestamps=FEW[3]),
    "apply": lambda model: model.apply(EVENTS),
    "forget_user": lambda model: model.forget_user("u1"),
    "merge_users": lambda model: model.merge_users("u2", "u1", {"timestamp": 15}),
    "compaction": re_rate_until_compacted,
    "expiry": expire_many,
    "predict_then_learn": lambda model: model.predict_then_learn(*FEW),
    "setting": lambda model: model.set_params(epsilon=0.5),
    "predict_one": lambda model: model.predict_one("u2", "i3", method="itbcf-cb"),
    "predict_many": lambda model: model.predict_many(*COLUMNS[:2]),
    "explain": lambda model: model.explain("u2", "i3"),
    "recommend": lambda model: model.recommend("u2", ratings={"i4": 5}),
    "similar_items": lambda model: model.similar_items("i4"),
    "trending": lambda model: model.trending("day"),
    "pickle": pickle.dumps,
}


def fresh():
    """With an event that its workspace has yet to catch up with."""
    model = Recommender(cache_mb=1, keep_days=1)
    model.apply(START)
    model.predict_one("u1", "i1", method="itbcf-cb")
    model.learn_one("u2", "i9", 4, {"timestamp": 15})
    return model


def answers(model):
    pairs = [column[:40] for column in FEW[:2]]
    ratings = [model.predict_many(*pairs, method=name) for name in (None, "itbcf-cb", "content")]
    lists = model.recommend("u2"), model.similar_items("i4"), model.trending("day")
    details = list(map(model.item_details, ITEMS[:30]))
    return np.round(ratings, 8).tolist(), [[one.item for one in found] for found in lists], details


class Interrupter:
    """Raises where Python can: on entering a function, and on returning from one written in C."""

    error = KeyboardInterrupt

    def __init__(self, point=None):
        self.point, self.passed = point, 0

    def is_point(self, event, called):
        return event in ("call", "c_return")

    def __call__(self, frame, event, called):
        # Python ignores errors in clean-ups, and a second interrupt is another trial's business.
        is_ours = "trustream" in frame.f_globals.get("__name__", "")
        is_ours &= frame.f_code.co_name != "release" and not frame.f_code.co_flags & 0x20
        if is_ours and self.is_point(event, called):
            self.passed += 1
            if self.passed == self.point:
                raise self.error

    def run(self, call, model):
        sys.setprofile(self)
        try:
            call(model)
        finally:
            sys.setprofile(None)


class FailingAllocator(Interrupter):
    """Raises in place of a call to numpy, any of which may allocate."""

    error = MemoryError

    def is_point(self, event, called):
        home = (
            getattr(called, "__module__", None) or type(getattr(called, "__self__", 0)).__module__
        )
        return event == "c_call" and home.startswith("numpy")


@pytest.mark.parametrize("breaker", [Interrupter, FailingAllocator])
@pytest.mark.parametrize("name", CALLS)
def test_a_broken_off_call_leaves_the_model_right(name, breaker):
    call, model = CALLS[name], fresh()
    before = held_by(model)
    call(model)
    after, expected = held_by(model), answers(model)
    counter = breaker()
    counter.run(call, fresh())
    points = range(1, counter.passed + 1)
    # The last steps are few among the many that check the input, so half of the trials go there.
    rng, broken = random.Random(name), 0
    for part in (points, points[-150:]):
        for point in rng.sample(part, min(TRIALS // 2, len(part))):
            model = fresh()
            try:
                breaker(point).run(call, model)
            except breaker.error:
                broken += 1
            if not name.startswith("learn_one"):
                assert held_by(model) in (before, after), point
            call(model)
            assert (held_by(model), answers(model)) == (after, expected), point
    assert broken or not points


def test_a_lack_of_memory_after_the_events_were_taken_does_not_have_them_sent_twice():
    def call(model):
        model.apply([{"user": "u2", "item": "i3", "action": "view"}, FORGET])

    counter = FailingAllocator()
    counter.run(call, fresh())
    for point in range(1, counter.passed + 1):
        model = fresh()
        try:
            FailingAllocator(point).run(call, model)
        except MemoryError:
            call(model)
        assert (model.counts().interactions, model.history("u1")) == (1, []), point


def test_a_timeout_from_a_signal_handler_is_not_taken_for_a_clean_stop():
    def broken_off(workspace):
        workspace.ratings.by_user.size[:] = 0
        raise TimeoutError

    model = fresh()
    before = held_by(model)
    with pytest.raises(TimeoutError):
        model.state.read(broken_off)
    assert held_by(model) == before
