"""A batch of dated changes can be cut by the owner of a user or of an item."""

import random

import pytest
from msgspec.structs import astuple

from tests.support.streams import random_event, random_interaction
from trustream import Recommender
from trustream.state.writing.changes import FORGET, pieces_of
from trustream.state.writing.recording import record_changes
from trustream.state.writing.time_rule import FROM_A_TOPIC
from trustream.stream.events import parse_events

OWNERS = 3


def held(model):
    return [*map(astuple, model.current_ratings()), *map(astuple, model.current_interactions())]


def part_of(events, side, owner):
    """Every owner takes the forgets, since they reach a user's events with any item."""

    def work(write):
        data = write.data
        for changes, *_ in pieces_of(data, events, 0):
            data.resize()
            is_own = getattr(data, f"{side}_hash")[changes[side]] % OWNERS == owner
            record_changes(data, changes[is_own | (changes["kind"] == FORGET)], FROM_A_TOPIC)

    model = Recommender()
    model.state._transact(work)
    return held(model)


@pytest.mark.parametrize("side", ["user", "item"])
@pytest.mark.parametrize("seed", range(5))
def test_the_owners_parts_add_up_to_the_whole(side, seed):
    rng, users, items = random.Random(seed), list("abcdefghijkl"), list("mnopqrstuvwx")
    given = [random_event(rng, users, items, [1, 3, 5], 1) for _ in range(300)]
    given += [random_interaction(rng, users, items, 1) for _ in range(300)]
    rng.shuffle(given)
    whole = Recommender()
    events = parse_events([event for event in given if "timestamp" in event], whole.scale)
    whole.ingest(events, partition=0)
    parts = [part_of(events, side, owner) for owner in range(OWNERS)]
    assert sum(map(bool, parts)) > 1
    assert sorted(repr(event) for part in parts for event in part) == sorted(map(repr, held(whole)))
