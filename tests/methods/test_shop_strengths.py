"""On the generated shop, strengths matter: a purchase says more than a view."""

import numpy as np

from trustream import Recommender, generate_shop
from trustream.stream.synthetic.shop import ACTIONS


def test_default_strengths_foretell_purchases_better_than_equal_ones():
    events = generate_shop(60_000).interactions
    earlier, later = events[:50_000], events[50_000:]
    model = Recommender()
    model.ingest([earlier])
    bought = {event.user: event.item for event in later if event.action == "purchase"}

    def hit_rate():
        lists = {user: [each.item for each in model.recommend(user)] for user in bought}
        return np.mean([item in lists[user] for user, item in bought.items()])

    by_default = hit_rate()
    model.actions = dict.fromkeys(ACTIONS, 1)
    assert by_default > 1.1 * hit_rate()
