"""`itbcf-plus`: the evidence's terms, weighted by a small fixed network and added up."""

import math
from functools import cache
from importlib.resources import files

import msgspec
import numpy as np

from ...state.compile.jit import inner, summing
from ...state.compile.struct import Floats
from ...state.profile import Profile
from ...state.settings import UNIT
from ...state.workspace import Workspace
from ..answers import Part
from ..method import (
    Estimate,
    Method,
    Reasons,
    fallback_reasons,
    mean_estimate,
    producers_of,
    rated_neighbours_of,
)
from ..names import (
    BOTH_MEANS,
    GLOBAL_MEAN,
    ITEM_MEAN,
    LIKE_ITEMS,
    NO_FALLBACK,
    SCALE_MIDDLE,
    TRUST_CIRCLE,
    USER_MEAN,
)
from . import evidence as views
from .evidence import SIGNALS, TERMS, Evidence, gather, view_weights
from .side import Side, squash

TRUST_LEVEL = {"itbcf-plus": "tbcf", "itbcf-plus-no-trust": None}
CONSTANTS = "weights.json"
HIDDEN = 32
GATE_CENTRES = np.array([0.0 if is_signed else 1.0 for _, is_signed in TERMS])
"""A term's weight lies within 1 of its centre."""
_TERM_COUNT = len(TERMS)

# The pull toward the user's usual values gives up a little squared error for much absolute error.
PULL, PULL_REACH = 0.25, 0.3


@summing
def _apply_layer(layer: Floats, inputs: Floats, outputs: Floats, width: int, height: int) -> None:
    """`layer` has a row of weights for each input, and then a row of offsets."""
    for out in range(height):
        outputs[out] = layer[width * height + out]
    for k in range(width):
        row, given = layer[k * height :], inputs[k]
        for out in range(height):
            outputs[out] += given * row[out]


@summing
def _blend(method: "Blend") -> float:
    evidence, hidden, gates = method.evidence, method.hidden, method.gates
    _apply_layer(method.first_layer, evidence.signals, hidden, SIGNALS, HIDDEN)
    for k in range(HIDDEN):
        hidden[k] = max(hidden[k], 0.0)
    _apply_layer(method.second_layer, hidden, gates, HIDDEN, _TERM_COUNT)
    terms, total = evidence.terms, 0.0
    for k in range(_TERM_COUNT):
        gates[k] = GATE_CENTRES[k] + gates[k] / math.sqrt(1 + gates[k] ** 2)
        total += gates[k] * terms[k]
    return total


@summing
def _pull(rated: Side, blended: float) -> float:
    """A part of one mean-shift step, from the blend toward the user's nearest ratings."""
    value, weights, shift = rated.value, 1.0, 0.0
    for k in range(rated.size):
        gap = value[k] - blended
        weight = 1 / (1 + (gap * (1 / PULL_REACH)) ** 2) ** 3
        weights, shift = weights + weight, shift + weight * gap
    return PULL * shift / weights


@inner
def _take_at_word(rated: Side, estimate: float) -> float:
    """Move the estimate toward the one rating that the user gives everything, if there is one."""
    for k in range(1, rated.size):
        if rated.value[k] != rated.value[0]:
            return estimate
    if rated.size < 2:
        return estimate
    return float(estimate + squash((rated.size - 1.0) ** 3, 3) * (rated.value[0] - estimate))


@inner
def _count_heard(first: Floats, second: Floats, third: Floats) -> int:
    count = 0
    for k in range(len(first)):
        count += first[k] + second[k] + third[k] > 0
    return count


@inner
def _estimate(method: "Blend", profile: Profile, item: int, time: float) -> Estimate:
    workspace, evidence = method.workspace, method.evidence
    if not workspace.ratings.count:
        return mean_estimate(workspace, profile, item)
    gather(evidence, profile, item, time)
    fallback = _fallback(evidence)
    if fallback == GLOBAL_MEAN:
        return mean_estimate(workspace, profile, item)
    blended = _blend(method)
    method.pull = _pull(evidence.rated, blended)
    if not evidence.raters.size:
        method.pull = _take_at_word(evidence.rated, blended + method.pull) - blended
    support = _count_heard(
        view_weights(evidence, views.SIMILAR_USERS),
        view_weights(evidence, views.CLOSE_USERS),
        view_weights(evidence, views.CIRCLE),
    )
    return evidence.mean + evidence.spread * (blended + method.pull), support, fallback


@inner
def _fallback(evidence: Evidence) -> int:
    """What stands in for neighbours where there are none."""
    heard = evidence.signals
    users = heard[views.SIMILAR_USERS] + heard[views.CLOSE_USERS]
    if users + heard[views.SIMILAR] + heard[views.CO_RATED]:
        return NO_FALLBACK
    if heard[views.CIRCLE] + heard[views.TRUSTEES]:
        return TRUST_CIRCLE
    if heard[views.LIKE] + heard[views.LOOKALIKES]:
        return LIKE_ITEMS
    if evidence.rated.size:
        return BOTH_MEANS if evidence.raters.size else USER_MEAN
    return ITEM_MEAN if evidence.raters.size else GLOBAL_MEAN


@cache
def _layers(name: str) -> list[Floats]:
    content = (files(__package__) / CONSTANTS).read_bytes()
    fitted = msgspec.json.decode(content, type=dict[str, list[list[list[float]]]])
    return [np.array(layer).ravel() for layer in fitted[name]]


class Blend(Method):
    estimate = _estimate
    first_slice = 16

    evidence: Evidence
    first_layer: Floats
    second_layer: Floats
    hidden: Floats
    gates: Floats
    pull: float

    def __init__(self, workspace: Workspace, name: str) -> None:
        super().__init__(workspace, name)
        self.evidence = Evidence(workspace, TRUST_LEVEL[name])
        self.first_layer, self.second_layer = _layers(name)
        self.allocate(HIDDEN, "hidden")
        self.allocate(len(TERMS), "gates")

    def prepare(self) -> None:
        super().prepare()
        self.evidence.tfidf.prepare()

    def fit(self, users: int, items: int) -> None:
        self.evidence.fit(users, items)

    def reasons(self, profile: Profile, item: int, found: Estimate) -> Reasons:
        workspace, evidence, fallback = self.workspace, self.evidence, found[2]
        if fallback in (GLOBAL_MEAN, SCALE_MIDDLE):
            return fallback_reasons(found)
        shifts = dict.fromkeys((part for part, _ in TERMS), 0.0) | {"usual-values": self.pull}
        for (part, _), shift in zip(TERMS, (self.gates * evidence.terms).tolist(), strict=True):
            shifts[part] += shift
        parts = [Part("global-mean", evidence.mean / UNIT)] + [
            Part(part, shift * evidence.spread / UNIT)
            for part, shift in shifts.items()
            if abs(shift) > 1e-12
        ]
        trust = evidence.trust.of_raters(item) if evidence.uses_trust else None
        say = self._say(views.SIMILAR_USERS, views.CLOSE_USERS, views.CIRCLE)
        producers = producers_of(workspace, item, evidence.raters.pearson, trust, say)
        say = self._say(
            views.SIMILAR, views.CO_RATED, views.CLOSE, views.RECENT_CO_RATED, views.LIKE
        )
        likeness = evidence.cosine if fallback == LIKE_ITEMS else evidence.rated.pearson
        return parts, producers, rated_neighbours_of(workspace, profile, likeness, say)

    def _say(self, *chosen: int) -> Floats:
        """How much each residual of a side counts in these views of it."""
        weights = np.array([view_weights(self.evidence, view) for view in chosen])
        say: Floats = (self.gates[list(chosen)] / (weights.sum(1) + views.VIEW_PRIOR)) @ weights
        return say
