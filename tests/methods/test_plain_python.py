"""With the JIT off, numpy keeps the narrow types that numba widens. Answers must be the same."""

import json
import os
import random
import subprocess
import sys

import msgspec
import pytest

from trustream import Recommender

PROGRAM = """
import json
from tests.methods.test_plain_python import answers
print(json.dumps(answers()))
"""


def events():
    """More than 255 raters of an item, and more than 4,096 items in the histories of a few."""
    rng = random.Random(0)
    for user in range(60):
        for place in range(120):
            item = f"shared{place // 10}" if place % 10 == 0 else f"own{user}-{place}"
            done = {"rating": rng.randint(1, 5)} if user % 2 else {"action": "purchase"}
            yield {"user": f"u{user}", "item": item, **done}
    for user in range(300):
        for item in "hit", "shared1", *(f"loved{n}" for n in range(9)):
            yield {"user": f"fan{user}", "item": item, "rating": rng.randint(4, 5)}
    for n in range(8):
        yield {"user": "critic", "item": f"loved{n}", "rating": 1}
    yield {"user": "critic", "item": "hit", "rating": 5}
    yield {"type": "trust", "user": "newcomer", "trustee": "u1"}


def answers():
    model = Recommender(auto_tune=False)
    model.apply([{**event, "timestamp": 3_600 * n} for n, event in enumerate(events())])
    lists = [
        model.recommend("u0", 30),
        model.recommend("critic"),
        model.recommend("newcomer", method="web-of-trust"),
        model.similar_items(["shared3", "shared9"], 30),
        model.recommend("u0", pin={"hit": 2}, boost={"where": {"tags": "none"}, "by": 0.5}),
        model.similar_items("shared3", kind="together", pin={"hit": 2}),
    ]
    # The service could not send numpy's numbers.
    msgspec.json.encode([*lists, model.explain("u1", "hit"), model.predict_one("u1", "hit")])
    scores = [float(entry.score) for listed in lists for entry in listed]
    # Training magnifies rounding, so a fit is compared by its cases and not by its weights.
    report = model.tune()
    fitted = report.fitted_on, report.tested_on, report.before, report.kept, *report.rules.values()
    return [float(model.predict_one("u1", "hit")), *scores, *map(float, fitted)]


@pytest.mark.slow
def test_kernels_run_as_plain_python_give_the_same_answers(pytestconfig):
    ran = subprocess.run(
        [sys.executable, "-W", "error::RuntimeWarning", "-c", PROGRAM],
        env=os.environ | {"NUMBA_DISABLE_JIT": "1"},
        cwd=pytestconfig.rootpath,
        capture_output=True,
        text=True,
    )
    assert ran.returncode == 0, ran.stderr
    assert json.loads(ran.stdout) == pytest.approx(answers(), abs=1e-6)
