"""What `explain=True` adds: the parts of an item's score, and the user's items behind it."""

import numpy as np

from ....state.compile.struct import Floats, Singles
from ....state.reading.profile import Profile
from ....state.reading.workspace import Workspace
from ....state.settings import UNIT
from ...answers import Neighbour, Part
from ..pipeline.feature_table import FEATURES
from ..pipeline.ranking import Ranking
from ..scoring.weights import Weights, layers, priors

_MOST_BECAUSE = 5
_PATH_STEPS = 32


def parts_by_item(ranking: Ranking) -> dict[int, list[Part]]:
    """For each candidate, what each feature adds to its score over that of the average leader."""
    chosen, features = ranking.query.candidates, ranking.query.features.by_row()
    if not chosen.rows:
        return {}
    usual = features[: chosen.leaders or chosen.rows].mean(axis=0, dtype=float)
    assert ranking.network.weights
    gains = _contributions(ranking.network.weights, features, usual).tolist()
    return {
        item: sorted(
            (Part(one.name, gain) for one, gain in zip(FEATURES, row, strict=True) if gain),
            key=lambda part: -part.value,
        )
        for item, row in zip(chosen.code[: chosen.rows].tolist(), gains, strict=True)
    }


def _contributions(weights: Weights, features: Singles, usual: Floats) -> Floats:
    """By integrated gradients."""
    change, slopes = features - usual, np.zeros(features.shape)
    for share in (np.arange(_PATH_STEPS) + 0.5) / _PATH_STEPS:
        first, second, _ = layers(weights, (usual + share * change).astype(np.float32))
        at_first = (second > 0) * weights.last @ weights.second.T * (first > 0)
        slopes += at_first @ weights.first.T / _PATH_STEPS
    gains: Floats = change * (slopes + weights.direct + priors())
    return gains


def because(
    workspace: Workspace, profile: Profile, shares: list[tuple[int, float, float]]
) -> list[Neighbour]:
    """`shares` has the user's items, each with its similarity and its weight."""
    rated, values, _ = profile.ratings.columns()
    rating_of = dict(zip(rated.tolist(), (values / UNIT).tolist(), strict=True))
    names, details = workspace.items.names, workspace.catalogue
    return [
        Neighbour(names[own], details[own].title, similarity, rating_of.get(own), weight)
        for own, similarity, weight in shares[:_MOST_BECAUSE]
        if not details[own].hidden
    ]
