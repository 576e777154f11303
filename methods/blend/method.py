"""`itbcf-plus`: the evidence's terms, weighted by the gate and added up."""

import numpy as np

from ...state.compile.jit import inner, kernel
from ...state.compile.struct import Floats
from ...state.reading.profile import Profile
from ...state.reading.workspace import Workspace
from ...state.settings import UNIT
from ..answers import Part, Suspect
from ..bursts.suspects import suspects_of, trust_at
from ..lists.fetch.ratings.rounds import PairReader, fetch_pair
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
    DEFAULT_METHOD,
    GLOBAL_MEAN,
    ITEM_MEAN,
    LIKE_ITEMS,
    NO_FALLBACK,
    SCALE_MIDDLE,
    TRUST_CIRCLE,
    USER_MEAN,
)
from . import features
from .evidence import VIEW_PRIOR, Evidence, gather
from .features import TERMS, View
from .gate import Gate, blend
from .habits import pull, steady_shift, taste_shift
from .side import Side, weights_of

_HEARD_RATERS = features.SIMILAR_USERS, features.CLOSE_USERS, features.CIRCLE
_HEARD_ITEMS = (
    features.SIMILAR_ITEMS,
    features.CO_RATED,
    features.CLOSE_ITEMS,
    features.RECENT_CO_RATED,
    features.LIKE_ITEMS,
)


@kernel
def find_evidence(
    reader: PairReader, evidence: Evidence, profile: Profile, item: int, time: float
) -> None:
    """There must be ratings."""
    fetch_pair(reader, profile, item)
    gather(evidence, time)


@inner
def _estimate(method: "Blend", profile: Profile, item: int, time: float) -> Estimate:
    workspace, evidence = method.workspace, method.evidence
    if not workspace.ratings.count:
        return mean_estimate(workspace, profile, item)
    find_evidence(method.reader, evidence, profile, item, time)
    fallback = _fallback(evidence)
    if fallback == GLOBAL_MEAN:
        return evidence.mean, 0, GLOBAL_MEAN
    method.taste = taste_shift(evidence)
    blended = blend(method.gate, evidence.signals, evidence.terms) + method.taste
    method.pull = pull(evidence.rated, blended)
    if not evidence.raters.size:
        method.pull += steady_shift(evidence.rated, blended + method.pull)
    rating = evidence.mean + evidence.spread * (blended + method.pull)
    return rating, _count_heard(evidence.raters), fallback


@inner
def _count_heard(raters: Side) -> int:
    similar = weights_of(raters, features.SIMILAR_USERS)
    close, circle = weights_of(raters, features.CLOSE_USERS), weights_of(raters, features.CIRCLE)
    count = 0
    for k in range(raters.size):
        count += similar[k] + close[k] + circle[k] > 0
    return count


@inner
def _fallback(evidence: Evidence) -> int:
    """What stands in for neighbours where there are none."""
    heard = evidence.signals
    users = heard[features.SIMILAR_USERS.weight] + heard[features.CLOSE_USERS.weight]
    if users + heard[features.SIMILAR_ITEMS.weight] + heard[features.CO_RATED.weight]:
        return NO_FALLBACK
    if heard[features.CIRCLE.weight] + heard[features.TRUSTEES.weight]:
        return TRUST_CIRCLE
    if heard[features.LIKE_ITEMS.weight] + heard[features.LOOKALIKES.weight]:
        return LIKE_ITEMS
    if evidence.rated.size:
        return BOTH_MEANS if evidence.raters.size else USER_MEAN
    return ITEM_MEAN if evidence.raters.size else GLOBAL_MEAN


class Blend(Method):
    estimate = _estimate
    first_slice = 16

    reader: PairReader
    evidence: Evidence
    gate: Gate
    taste: float
    pull: float

    def __init__(self, workspace: Workspace, name: str) -> None:
        super().__init__(workspace, name)
        self.reader = PairReader(workspace, is_guarded=name == DEFAULT_METHOD)
        self.evidence, self.gate = Evidence(self.reader.sample), Gate()

    def prepare(self) -> None:
        self.reader.prepare()

    def resize(self, users: int, items: int) -> None:
        self.reader.resize(users, items)

    def reasons(self, profile: Profile, item: int, found: Estimate) -> Reasons:
        workspace, evidence, fallback = self.workspace, self.evidence, found[2]
        if fallback in (GLOBAL_MEAN, SCALE_MIDDLE):
            return fallback_reasons(found)
        rated, raters, reader = evidence.rated, evidence.raters, self.reader
        places = reader.guard.places[: raters.size].copy()
        trust = trust_at(reader.guard, places) if reader.is_guarded else None
        say = self._say(raters, _HEARD_RATERS)
        producers = producers_of(workspace, item, raters.fetched.pearson, trust, say, places)
        likeness = reader.sample.cosine if fallback == LIKE_ITEMS else rated.fetched.pearson
        say, newest = self._say(rated, _HEARD_ITEMS), slice(profile.ratings.size - rated.size, None)
        return (
            self._parts(),
            producers,
            rated_neighbours_of(workspace, profile, likeness, say, newest),
        )

    def withheld(self, item: int) -> list[Suspect]:
        return suspects_of(self.reader.guard, item) if self.reader.is_guarded else []

    def _parts(self) -> list[Part]:
        evidence = self.evidence
        shifts = dict.fromkeys((term.part for term in TERMS), 0.0)
        for term, shift in zip(TERMS, (self.gate.weights * evidence.terms).tolist(), strict=True):
            shifts[term.part] += shift
        shifts |= {"taste": self.taste, "usual-values": self.pull}
        return [Part("global-mean", evidence.mean / UNIT)] + [
            Part(part, shift * evidence.spread / UNIT)
            for part, shift in shifts.items()
            if abs(shift) > 1e-12
        ]

    def _say(self, side: Side, views: tuple[View, ...]) -> Floats:
        """How much each residual of a side counts in these views of it."""
        weights = np.array([weights_of(side, view) for view in views])
        gates = self.gate.weights[[view.residual for view in views]]
        say: Floats = (gates / (weights.sum(1) + VIEW_PRIOR)) @ weights
        return say
