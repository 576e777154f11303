"""The generated shop."""

import numpy as np
import pytest

from trustream import generate_shop
from trustream.stream.synthetic.shop import ACTIONS, ITEMS_PER_RANGE, Shop


@pytest.mark.parametrize("events", [1, 7, 5_000])
def test_it_has_exactly_the_events_asked_for_and_a_seed_decides_them(events):
    source = generate_shop(events)
    assert len({(e.user, e.item, e.action, e.timestamp) for e in source.interactions}) == events
    assert set(source.interactions.items) <= {item.item for item in source.items}
    assert list(source.interactions) == list(generate_shop(events).interactions)
    assert list(source.interactions) != list(generate_shop(events, seed=1).interactions)


def test_pieces_follow_one_another_in_time():
    pieces = list(Shop(25_000).pieces(10_000))
    assert list(map(len, pieces)) == [10_000, 10_000, 5_000]
    assert (np.diff(np.concatenate([piece.timestamps for piece in pieces])) >= 0).all()


def test_items_have_distinct_titles_and_attributes():
    items = Shop(100_000).goods()
    assert len({item.title for item in items}) == len(items)
    assert {tuple(item.attributes) for item in items} == {("price", "brand", "in_stock")}


def test_a_purchase_says_more_of_the_next_purchase_than_a_view_does():
    latest, foretold = {}, {action: [] for action in ACTIONS}
    for event in generate_shop(50_000).interactions:
        kind = (int(event.item) - 1) // ITEMS_PER_RANGE
        if event.action == "purchase":
            for action in ACTIONS:
                earlier = [
                    k
                    for k, time in latest.get((event.user, action), [])
                    if time < event.timestamp - 3600
                ]
                foretold[action] += [earlier[-1] == kind] if earlier else []
        latest.setdefault((event.user, event.action), []).append((kind, event.timestamp))
    assert np.mean(foretold["purchase"]) > 2 * np.mean(foretold["view"])
