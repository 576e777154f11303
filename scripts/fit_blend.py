"""Fit the gate of `itbcf-plus` and write methods/blend/weights.json. It never reads MovieLens 100K.

python scripts/fit_blend.py DATA    # DATA holds the four folders named in RUNS
"""

import argparse
from pathlib import Path

import msgspec
import numpy as np
from blend_examples import Examples, collect, read_data_sets
from numpy.typing import NDArray

from trustream.methods.blend import gate
from trustream.methods.blend.features import CIRCLE, RATED_SUMMARY, TRUSTEES

Array = NDArray[np.float32]
Layers = list[Array]
"""Each has a row of weights for each input, and then a row of offsets."""

EPOCHS, BATCH, RATE, DECAY = 12, 512, 0.004, 0.1
ATTACK_WEIGHT = 5
HUBER = 2.0
"""The loss is squared for errors well below this many spreads, and absolute well above."""
CENTRES = gate.CENTRES.astype(np.float32)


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
        rng.normal(0, 0.07, (len(centre) + 1, gate.HIDDEN)).astype(np.float32),
        rng.normal(0, 0.02, (gate.HIDDEN + 1, len(CENTRES))).astype(np.float32),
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
        layers[0][[CIRCLE.weight, TRUSTEES.weight]] = 0
        layers[1][:-1, [CIRCLE.residual, CIRCLE.expectation, TRUSTEES.mean]] = 0
    # Fold the standardisation into the first layer.
    layers[0][:-1] /= width[:, None]
    layers[0][-1] -= centre @ layers[0][:-1]
    return layers


def fit(real: Examples, clean: Examples, attacked: Examples) -> Layers:
    """An attacked pair should get the answer that it had before the attack."""
    attacked["rating"] = predict(train(real, epochs=2), clean)
    # Attackers can be told apart only by their overlap with a user who has some ratings: 15 here.
    telling = attacked[attacked["signals"][:, RATED_SUMMARY.has_some] >= 1 / 3]
    return train(np.concatenate([real, *[telling] * ATTACK_WEIGHT]))


def write(layers: Layers) -> None:
    """A line for each feature."""
    fitted = gate.Fitted.of(*(layer.astype(float).round(4) for layer in layers))
    text = msgspec.json.encode(fitted).replace(b',"', b',\n"')
    (Path(__file__).parent.parent / "methods" / "blend" / gate.CONSTANTS).write_bytes(text + b"\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    write(fit(*collect(list(read_data_sets(parser.parse_args().data)))))


if __name__ == "__main__":
    main()
