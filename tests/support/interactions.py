"""Small streams of interactions, and what `evaluate` makes of them."""

import numpy as np

import trustream
from trustream.consumers.evaluation.plan import INTERACTION_PEERS
from trustream.stream.source import Source
from trustream.stream.table import InteractionTable, RatingTable
from trustream.stream.values import Scale

STARS = Scale(1, 5)
START, HOUR = 1_700_000_000, 3_600
METHODS = ["itbcf-plus", *INTERACTION_PEERS]


def source(rows, *others, **columns):
    """From rows of user, item and, if they have one, time."""
    users, items, *times = zip(*rows, strict=True)
    events = InteractionTable.of(users, items, timestamps=times[0] if times else None, **columns)
    later = [(len(rows), event) for event in others]
    return Source("shop", RatingTable.of([], [], [], None, STARS), STARS, later, events)


def rows(text):
    """From words such as `ax@10`: user, item and, if it has one, the minute."""
    return [
        (word[0], word[1], *([START + 60 * int(word[3:])] if word[3:] else []))
        for word in text.split()
    ]


def observed(data, protocol, **options):
    """What a model is taught, what it is asked, and the result if it always lists x and then y."""
    taught, asked = [], []

    class Spy:
        def fit(self, events):
            taught.extend(map("".join, events.select("user", "item").rows()))

        def recommend(self, user, history, n):
            asked.append(f"{user or ''}:{''.join(history)}")
            return ["x", "y"]

    [row] = trustream.evaluate(data, [Spy], protocol, **options)
    return " ".join(taught), " ".join(asked), row


def visits(items):
    """Each user comes five times, a day apart, for two items. `items` is (user, visit, step)."""
    return [
        (f"u{user}", f"i{item}", START + 24 * HOUR * visit + 10 * user + step)
        for (user, visit, step), item in np.ndenumerate(items)
    ]
