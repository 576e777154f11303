"""Propagating one user's trust along edges, a step at a time, up to the horizon.

A path's confidence is the product of its edges'. Along statements, a user's weight is the best
path's confidence x (horizon - steps + 1) / horizon. Along edges from ratings, a path's trust is the
mean of their absolute values, by shared items, with the sign of the last; the weight is that of the
joined paths, if above 0. Only shortest paths count, so a direct edge always stands.
"""

from typing import Self

import numpy as np

from ...state.compile.jit import inlined, inner, kernel
from ...state.compile.struct import Codes, Floats, Ints, Struct
from ...state.reading.profile import Profile
from ...state.reading.workspace import Workspace, load_profile
from ...state.settings import TIE
from .edges import SIMILARITY, STATED, Edges, find_edges

RELAYS = 10
"""How many users pass trust on at each step, where edges come from ratings and so are dense."""
NEAR_STATEMENTS, NEAR_RELAYS = 128, 32
"""The near circle follows each user's newest statements, from each step's most trusted users."""
_NO_VERSION = -1


class Circle(Struct):
    """The users whom one user's trust reaches, each along their shortest paths.

    It is kept until another user is asked about or the edges change. Where edges come from ratings,
    the last step is taken only towards the users who are asked about.
    """

    workspace: Workspace
    edges: Edges
    relay: Profile
    """That of the relay whose edges are being followed."""
    horizon: int
    most_confident: int
    is_near: int

    centre: int
    version: int
    size: int
    members: Codes
    """In the order in which they were reached, the centre first."""
    relay_count: int
    relays: Codes
    best: Floats
    """The highest scores among those who could be relays, falling; the last is the cut."""

    round: int
    first_round: int
    met: Ints
    """By user: the round that reached them. The arrays below hold only from `first_round` on."""
    trust: Floats
    confidence: Floats
    shared: Floats
    """The co-ratings along the path."""
    votes: Floats
    """What `trust` and `shared`, which are sums during a step, are divided by at its end."""
    weight: Floats

    def __init__(self, workspace: Workspace, kind: int = STATED) -> None:
        self.workspace, self.edges, self.horizon = (
            workspace,
            Edges(workspace, kind),
            workspace.settings.horizon,
        )
        self.most_confident = kind == SIMILARITY and workspace.settings.paths == "most-confident"
        self.relay = workspace.second_stored
        self.allocate(RELAYS + 1, "best")

    @classmethod
    def near(cls, workspace: Workspace) -> Self:
        """What the default method reads of the web of trust: a part of bounded size."""
        circle = cls(workspace)
        circle.is_near, circle.edges.most_statements = True, NEAR_STATEMENTS
        return circle

    def resize(self, users: int) -> None:
        self.edges.resize(users)
        self.allocate(users, "members", "relays", "met", "trust", "confidence", "shared")
        self.allocate(users, "votes", "weight")
        self.centre = -1

    def of(self, profile: Profile) -> tuple[Codes, Floats]:
        """Everyone with a weight above 0, and their weights."""
        if not has_edges(self, profile):
            return np.empty(0, np.uint32), np.empty(0)
        everyone = np.arange(len(self.workspace.users), dtype=np.uint32)
        weights = np.empty(len(everyone))
        weigh(self, profile, everyone, weights)
        return everyone[weights > 0], weights[weights > 0]

    def most_trusted(self, profile: Profile, count: int) -> tuple[Codes, Floats]:
        """`of`, for stated trust, cut to this many users. It passes over the circle alone."""
        weigh(self, profile, self.members[:0], self.weight[:0])
        users = self.members[1 : self.size]
        users = users[self.weight[users] > 0]
        users = users[np.lexsort((self.workspace.user_hash[users], -self.weight[users]))[:count]]
        return users, self.weight[users]


@inlined
def has_edges(circle: Circle, profile: Profile) -> bool:
    """False if the user has no statements, or no ratings, to start from. O(1)."""
    if circle.edges.kind == STATED:
        return bool(circle.workspace.trust.by_user.size[profile.user])
    return bool(profile.ratings.size)


@kernel
def weigh(circle: Circle, profile: Profile, others: Codes, weights: Floats) -> None:
    """Fill `weights` with the user's trust in each of the others: 0 to 1, and 0 in themselves."""
    workspace, is_stated = circle.workspace, circle.edges.kind == STATED
    log, user = workspace.trust.log, profile.user
    version = log.length + log.retired_length if is_stated else workspace.version
    is_visit = not (is_stated or profile.has_stored_ratings)
    if circle.centre != user or circle.version != version or is_visit:
        circle.version = _NO_VERSION if is_visit else version
        _centre_on(circle, user)
        full_steps = circle.horizon if is_stated else circle.horizon - 1
        for step in range(1, full_steps + 1):
            start = circle.size
            circle.round += 1
            _take_step(circle, profile, step, start)
            if not circle.is_near:
                _choose_relays(circle, start)
            elif step < full_steps:
                _choose_near_relays(circle, start)
    if circle.relay_count and not is_stated:
        start = circle.size
        circle.round += 1
        for other in others:
            if circle.met[other] < circle.first_round:
                _meet(circle, other)
        if circle.size > start:
            _take_step(circle, profile, circle.horizon, start)
    met, first_round, weight = circle.met, circle.first_round, circle.weight
    for k in range(len(others)):
        weights[k] = weight[others[k]] if met[others[k]] >= first_round else 0.0


@inlined
def _meet(circle: Circle, user: int) -> None:
    circle.members[circle.size], circle.met[user] = user, circle.round
    circle.size += 1
    circle.trust[user] = circle.confidence[user] = circle.shared[user] = circle.votes[user] = 0.0


@inner
def _centre_on(circle: Circle, user: int) -> None:
    circle.round += 1
    circle.centre, circle.first_round, circle.size = user, circle.round, 0
    _meet(circle, user)
    circle.confidence[user], circle.weight[user] = 1.0, 0.0
    circle.relays[0], circle.relay_count = user, 1


@inner
def _take_step(circle: Circle, centre: Profile, step: int, start: int) -> None:
    """Follow the relays' edges to the members from `start` on or, with none, to anyone new."""
    edges, met, wanted = circle.edges, circle.met, circle.members[start : circle.size]
    for relay in circle.relays[: circle.relay_count]:
        truster = centre if step == 1 else load_profile(circle.workspace, circle.relay, relay)
        find_edges(edges, truster, wanted)
        for k in range(edges.count):
            user = edges.trustee[k]
            if met[user] < circle.first_round and not len(wanted):
                _meet(circle, user)
            if met[user] == circle.round:
                _add_path(circle, relay, k)
    fading = (circle.horizon - step + 1) / circle.horizon
    for user in circle.members[start : circle.size]:
        if circle.votes[user]:
            circle.trust[user] /= circle.votes[user]
            circle.shared[user] /= circle.votes[user]
        trust = circle.trust[user] if circle.trust[user] > TIE else 0.0
        circle.weight[user] = fading * circle.confidence[user] if edges.kind == STATED else trust


@inlined
def _add_path(circle: Circle, relay: int, k: int) -> None:
    """Join the path through the relay and its edge k with the others that end at the same user."""
    edges = circle.edges
    user, before, last = edges.trustee[k], circle.shared[relay], edges.shared[k]
    confidence, best = circle.confidence[relay] * edges.confidence[k], circle.confidence[user]
    circle.confidence[user] = max(confidence, best)
    if edges.kind == STATED or (circle.most_confident and confidence < best * (1 - TIE)):
        return
    if circle.most_confident and best < confidence * (1 - TIE):
        circle.trust[user] = circle.shared[user] = circle.votes[user] = 0.0
    trust = (before * circle.trust[relay] + last * abs(edges.trust[k])) / (before + last)
    vote = confidence if edges.kind == SIMILARITY else 1.0
    circle.trust[user] += vote * (trust if edges.trust[k] > 0 else -trust)
    circle.shared[user] += vote * (before + last)
    circle.votes[user] += vote


@inner
def _choose_relays(circle: Circle, start: int) -> None:
    """The newest members with the most weight times confidence. Those tied at the cut stay out."""
    newest, best = circle.members[start : circle.size], circle.best
    for place in range(len(best)):
        best[place] = 0.0
    is_cut = circle.edges.kind != STATED
    for user in newest:
        score, place = circle.weight[user] * circle.confidence[user], RELAYS
        if is_cut and score > best[place]:
            while place and score > best[place - 1]:
                best[place] = best[place - 1]
                place -= 1
            best[place] = score
    cut, count = best[RELAYS] * (1 + TIE), 0
    for user in newest:
        circle.relays[count] = user
        count += circle.weight[user] * circle.confidence[user] > cut
    circle.relay_count = count


@inner
def _choose_near_relays(circle: Circle, start: int) -> None:
    """The newest members with the most weight, kept in order by insertion. Lots settle ties."""
    relays, count = circle.relays, 0
    for user in circle.members[start : circle.size]:
        place = count
        while place and _is_more_trusted(circle, user, relays[place - 1]):
            relays[place] = relays[place - 1]
            place -= 1
        relays[place], count = user, min(count + 1, NEAR_RELAYS)
    circle.relay_count = count


@inlined
def _is_more_trusted(circle: Circle, user: int, other: int) -> bool:
    weight, lot = circle.weight, circle.workspace.user_hash
    return bool(
        weight[user] > weight[other] or (weight[user] == weight[other] and lot[user] < lot[other])
    )
