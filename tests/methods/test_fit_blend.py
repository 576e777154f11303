"""The fitting script and the product compute the same blend, and the script can learn one."""

from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

from trustream.methods.blend.gate import Fitted, stored_layers
from trustream.stream.synthetic.generator import generate


@pytest.fixture
def scripts(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent.parent.parent / "scripts")
    return import_module("blend_examples"), import_module("fit_blend")


def test_the_script_predicts_what_the_product_does_before_the_pull(scripts):
    examples, fit = scripts
    source = generate(400, users=20, items=40)
    data = examples.DataSet(source.ratings, source.scale, source.items)
    run = examples.Run(data, np.random.default_rng(0))
    held_out = run.hold_out()
    expected = [
        sum(
            part.value
            for part in run.model.explain(row.user, row.item, at=row.timestamp).parts
            if part.name not in ("taste", "usual-values", "clipped-to-scale")
        )
        for row in source.ratings[: len(held_out)]
    ]
    assert len(expected) == 80
    assert fit.predict(stored_layers(), held_out) == pytest.approx(expected, abs=1e-4)


def test_training_recovers_a_gate_from_its_own_predictions(scripts):
    examples, fit = scripts
    rng = np.random.default_rng(0)
    runs = [examples.Run(examples.made_up_world(rng), rng) for _ in range(30)]
    taught = np.concatenate([run.prequential() for run in runs])
    taught["rating"] = fit.predict(stored_layers(), taught)
    barely, fully = (
        np.std(fit.predict(fit.train(taught, epochs), taught) - taught["rating"])
        for epochs in (1, 40)
    )
    assert fully < barely / 4


def test_constants_are_stored_by_name_and_come_back_in_place():
    first, second = stored_layers()
    fitted = Fitted.of(first, second)
    fitted.signals = dict(reversed(fitted.signals.items()))
    fitted.terms = dict(reversed(fitted.terms.items()))
    assert all(map(np.array_equal, fitted.layers(), (first, second)))
