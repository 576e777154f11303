"""Whose an event is, once its id has been merged into others."""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import NamedTuple

ERASED = ""
"""In place of a user who has been forgotten since they were merged into."""


class Link(NamedTuple):
    """One merge of an id: what it did up to `time` goes to `user`."""

    time: float
    user: str
    key: int = 0
    """A hash of the event's id, if the event has no time of its own."""


def next_link(links: Sequence[Link], time: float) -> Link | None:
    """Of an id's sorted links, the one that takes what the id has at this time."""
    place = bisect_left(links, time, key=attrgetter("time"))
    return links[place] if place < len(links) else None


def path_of(sender: str, time: float, links_of: Callable[[str], Sequence[Link]]) -> list[str]:
    """The ids that an event passes, from its sender to its owner, as merges follow in time."""
    path, taken = [sender], set()
    while path[-1] != ERASED and (link := next_link(links_of(path[-1]), time)):
        time = link.time
        if (path[-1], time) in taken:  # Merges of one moment have gone round in a circle.
            time = math.nextafter(time, math.inf)
        else:
            taken.add((path[-1], time))
            path.append(link.user)
    return path
