"""Propagating one user's trust along edges, a step at a time, up to the horizon."""

import numpy as np

from ...state.compile.jit import inlined, inner, kernel
from ...state.compile.struct import Codes, Floats, Ints, Struct
from ...state.settings import TIE
from ...state.state import State
from .edges import SIMILARITY, STATED, Edges, find_edges

RELAYS = 10
"""How many users pass trust on at each step, where edges come from ratings and so are dense."""


class Circle(Struct):
    """The users whom one user's trust reaches, each along their shortest paths.

    It is kept until another user is asked about or the edges change. Where edges come from ratings,
    the last step is taken only towards the users who are asked about.
    """

    state: State
    edges: Edges
    horizon: int
    most_confident: int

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

    def __init__(self, state: State, kind: int = STATED) -> None:
        self.state, self.edges, self.horizon = state, Edges(state, kind), state.settings.horizon
        self.most_confident = kind == SIMILARITY and state.settings.paths == "most-confident"
        self.allocate(RELAYS + 1, "best")

    def fit(self, users: int) -> None:
        self.edges.fit(users)
        self.allocate(users, "members", "relays", "met", "trust", "confidence", "shared")
        self.allocate(users, "votes", "weight")
        self.centre = -1

    def of(self, user: int) -> tuple[Codes, Floats]:
        """Everyone with a weight above 0, and their weights."""
        if not has_edges(self, user):
            return np.empty(0, np.uint32), np.empty(0)
        everyone = np.arange(len(self.state.users), dtype=np.uint32)
        weights = np.empty(len(everyone))
        weigh(self, user, everyone, weights)
        return everyone[weights > 0], weights[weights > 0]


@inlined
def has_edges(circle: Circle, user: int) -> bool:
    """False if the user has no statements, or no ratings, to start from. O(1)."""
    state = circle.state
    return bool((state.trust if circle.edges.kind == STATED else state.ratings).by_left.size[user])


@kernel
def weigh(circle: Circle, user: int, others: Codes, weights: Floats) -> None:
    """Fill `weights` with the user's trust in each of the others: 0 to 1, and 0 in themselves."""
    state, is_stated = circle.state, circle.edges.kind == STATED
    log = state.trust.log
    version = (log.epoch << 40) + log.length + log.retired_length if is_stated else state.version
    if circle.centre != user or circle.version != version:
        circle.version = version
        _centre_on(circle, user)
        full_steps = circle.horizon if is_stated else circle.horizon - 1
        for step in range(1, full_steps + 1):
            start = circle.size
            circle.round += 1
            _take_step(circle, step, start)
            _choose_relays(circle, start)
    if circle.relay_count and not is_stated:
        start = circle.size
        circle.round += 1
        for other in others:
            if circle.met[other] < circle.first_round:
                _meet(circle, other)
        if circle.size > start:
            _take_step(circle, circle.horizon, start)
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
def _take_step(circle: Circle, step: int, start: int) -> None:
    """Follow the relays' edges to the members from `start` on or, with none, to anyone new."""
    edges, met, wanted = circle.edges, circle.met, circle.members[start : circle.size]
    for relay in circle.relays[: circle.relay_count]:
        find_edges(edges, relay, wanted)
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
