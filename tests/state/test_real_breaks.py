"""Real signals and a real lack of memory, each in a process of its own in case it crashes."""

import random
import resource
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from tests.state.test_interrupts import CALLS, answers, fresh
from tests.support.contents import held_by
from trustream import Recommender


def interrupted(call, model, seconds, error):
    """Whether a signal's handler raised the error before the call was over."""

    def handler(*_):
        raise error

    signal.signal(signal.SIGALRM, handler)
    try:
        signal.setitimer(signal.ITIMER_REAL, seconds)
        call(model)
        signal.signal(signal.SIGALRM, lambda *_: None)
    except error:
        return True
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
    return False


def signals(trials=6):
    rng, broken = random.Random(0), 0
    for name, call in CALLS.items():
        model = fresh()
        call(model)
        expected, seconds = (held_by(model), answers(model)), []
        for model in (fresh(), fresh()):
            start = time.perf_counter()
            call(model)
            seconds.append(time.perf_counter() - start)
        for trial in range(trials):
            model, error = fresh(), [KeyboardInterrupt, TimeoutError][trial % 2]
            broken += interrupted(call, model, rng.uniform(1e-6, min(seconds)), error)
            call(model)
            assert (held_by(model), answers(model)) == expected, name
    assert broken > trials


@contextmanager
def memory_to_spare(megabytes):
    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    limits = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (used + megabytes * 2**20, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, limits)


def scarce_memory(step=25):
    """Interactions without times, so that a call which failed but took effect would show."""
    rng, outcomes = np.random.default_rng(0), set()
    users, items = rng.integers(0, 5_000, (2, 400_000))

    def started():
        model = Recommender(cache_mb=1)
        model.interact_many(users[:5_000], items[:5_000])
        model.recommend("1")
        return model

    model = started()
    model.interact_many(users, items)
    expected = model.counts().interactions, model.history("1"), model.recommend("1")
    for megabytes in [*range(0, 150, step), 1_000]:
        model = started()
        try:
            with memory_to_spare(megabytes):
                model.interact_many(users, items)
            outcomes.add("taken")
        except MemoryError:
            outcomes.add("refused")
            assert model.counts().interactions == 5_000
            model.interact_many(users, items)
        assert (model.counts().interactions, model.history("1"), model.recommend("1")) == expected
    assert outcomes == {"taken", "refused"}


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
@pytest.mark.parametrize("trials", ["signals", "scarce_memory"])
def test_the_model_is_right_after(trials):
    program = f"from tests.state.test_real_breaks import {trials}; {trials}()"
    root = Path(__file__).parents[2]
    ended = subprocess.run(
        [sys.executable, "-c", program], cwd=root, capture_output=True, text=True
    )
    assert ended.returncode == 0, ended.stderr
