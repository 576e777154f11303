"""Fit the gate of `itbcf-plus` and write methods/blend/weights.json. It never reads MovieLens 100K.

python scripts/fit_blend.py DATA            # DATA holds the four folders named in RUNS
python scripts/fit_blend.py DATA --ablate   # compare forms of trust; writes nothing
"""

import argparse
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
from blend_examples import RUNS, DataSet, Examples, TrustForm, collect, read_data_sets
from numpy.typing import NDArray

from trustream.methods.blend.evidence import CIRCLE, EXPECTED, TRUSTEES, USER_SIGNALS
from trustream.methods.blend.method import CONSTANTS, GATE_CENTRES, HIDDEN, TRUST_LEVEL

Array = NDArray[np.float32]
Layers = list[Array]
"""Each has a row of weights for each input, and then a row of offsets."""

EPOCHS, BATCH, RATE, DECAY = 12, 512, 0.004, 0.1
ATTACK_WEIGHT = 5
HUBER = 2.0
"""The loss is squared for errors well below this many spreads, and absolute well above."""
FORMS_OF_TRUST = {
    "none": TrustForm(None),
    "the item alone": TrustForm("tbcf"),
    "the item alone, epsilon 0.15 of the scale": TrustForm("tbcf", 0.15),
    "pooled over N(i)": TrustForm("itbcf"),
    "pooled over N(i), epsilon 0.15 of the scale": TrustForm("itbcf", 0.15),
}
CENTRES = GATE_CENTRES.astype(np.float32)


def forward(layers: Layers, signals: Array, terms: Array) -> tuple[Array, Array, Array]:
    """The blend in standard units, the hidden units, and each gate's slope."""
    hidden = np.maximum(signals @ layers[0][:-1] + layers[0][-1], 0)
    opening = hidden @ layers[1][:-1] + layers[1][-1]
    damping = 1 / np.sqrt(1 + opening * opening)
    blended = np.einsum("ij,ij->i", CENTRES + opening * damping, terms)
    return blended, hidden, damping * damping * damping


def predict(layers: Layers, examples: Examples) -> Array:
    blended = forward(layers, examples["signals"], examples["terms"])[0]
    ratings: Array = examples["mean"] + examples["spread"] * blended
    return ratings


def train(examples: Examples, epochs: int = EPOCHS) -> Layers:
    """AdamW on the pseudo-Huber loss, with a falling rate."""
    rng, all_terms = np.random.default_rng(0), np.ascontiguousarray(examples["terms"])
    centre, width = examples["signals"].mean(0), examples["signals"].std(0) + 0.05
    all_signals = (examples["signals"] - centre) / width
    wanted = (examples["rating"] - examples["mean"]) / examples["spread"]
    layers = [
        rng.normal(0, 0.07, (len(centre) + 1, HIDDEN)).astype(np.float32),
        rng.normal(0, 0.02, (HIDDEN + 1, len(CENTRES))).astype(np.float32),
    ]
    layers[1][-1] = -CENTRES
    momenta, energies = [0 * layer for layer in layers], [0 * layer for layer in layers]
    order = np.concatenate([rng.permutation(len(examples)) for _ in range(epochs)])
    steps = len(order) // BATCH
    for step, rows in enumerate(order[: steps * BATCH].reshape(steps, BATCH), 1):
        signals, terms = all_signals[rows], all_terms[rows]
        blended, hidden, slopes = forward(layers, signals, terms)
        error = blended - wanted[rows]
        at_gates = (error / np.sqrt(1 + (error / HUBER) ** 2) / BATCH)[:, None] * terms * slopes
        at_hidden = (at_gates @ layers[1][:-1].T) * (hidden > 0)
        rate = RATE * min(step / 50, 1 - step / steps)
        for layer, given, blame, momentum, energy in zip(
            layers, (signals, hidden), (at_hidden, at_gates), momenta, energies, strict=True
        ):
            gradient = np.vstack([given.T @ blame, blame.sum(0)])
            momentum += 0.1 * (gradient - momentum)
            energy += 0.01 * (gradient * gradient - energy)
            layer[:-1] *= 1 - rate * DECAY
            layer -= rate * momentum / (np.sqrt(energy / (1 - 0.99**step)) + 1e-8)
        # So few users state trust that a gate would learn them by heart: it gets constant weights.
        layers[0][[CIRCLE, TRUSTEES]] = layers[1][:-1, [CIRCLE, EXPECTED + CIRCLE, TRUSTEES]] = 0
    # Fold the standardisation into the first layer.
    layers[0][:-1] /= width[:, None]
    layers[0][-1] -= centre @ layers[0][:-1]
    return layers


def fit(real: Examples, clean: Examples, attacked: Examples) -> Layers:
    """An attacked pair should get the answer that it had before the attack."""
    attacked["rating"] = predict(train(real, epochs=2), clean)
    # Attackers can be told apart only by their overlap with a user who has some ratings: 15 here.
    telling = attacked[attacked["signals"][:, USER_SIGNALS] >= 1 / 3]
    return train(np.concatenate([real, *[telling] * ATTACK_WEIGHT]))


def validate(data_sets: list[DataSet], trust: TrustForm) -> list[str]:
    """Each data set's MAE and RMSE, each half of its users predicted by a fit to the other half."""
    real = collect([replace(data, details=[]) for data in data_sets], trust)[0]
    errors = np.zeros(len(real))
    for held in (real["user"] % 2 == 0, real["user"] % 2 == 1):
        errors[held] = predict(train(real[~held]), real[held]) - real["rating"][held]
    by_data_set = (errors[real["data_set"] == data.number] for data in data_sets)
    return [f"{np.abs(some).mean():.4f} / {np.sqrt(np.mean(some**2)):.4f}" for some in by_data_set]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--ablate", action="store_true")
    arguments = parser.parse_args()
    data_sets = list(read_data_sets(arguments.data))
    if arguments.ablate:
        print("| Trust |", " | ".join(RUNS), "|")
        for name, trust in FORMS_OF_TRUST.items():
            print("|", " | ".join([name, *validate(data_sets, trust)]), "|", flush=True)
        return
    fitted = {
        name: [
            layer.astype(float).round(4).tolist()
            for layer in fit(*collect(data_sets, TrustForm(level)))
        ]
        for name, level in TRUST_LEVEL.items()
    }
    text = json.dumps(fitted, separators=(",", ":")).replace("],", "],\n")
    (Path(__file__).parent.parent / "methods" / "blend" / CONSTANTS).write_text(text + "\n")


if __name__ == "__main__":
    main()
