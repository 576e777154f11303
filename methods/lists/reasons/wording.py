"""Pieces of the reasons that stand beside recommended items."""

from functools import cache, lru_cache

from ....state.reading.workspace import Workspace
from ...actions import PARTICIPLES


@lru_cache(maxsize=1_024)
def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def did(verb: int, title: str) -> str:
    """Such as "added Kettle to a cart". `verb` is a place in `PARTICIPLES`."""
    word, _, rest = PARTICIPLES[verb].replace("chosen", "chose").partition(" ")
    return f"{word} {title} {rest}".rstrip()


@cache
def did_before(verb: int) -> str:
    return f"You {did(verb, 'this')} before"


def title_of(workspace: Workspace, item: int) -> str:
    """A hidden item is named in no reason."""
    details = workspace.catalogue[item]
    if details.hidden:
        return "a hidden item"
    return details.title or f"item {workspace.items.names[item]}"
