"""Pieces of the reasons that stand beside recommended items."""

from functools import lru_cache

from ....state.reading.workspace import Workspace


@lru_cache(maxsize=1_024)
def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def title_of(workspace: Workspace, item: int) -> str:
    """A hidden item is named in no reason."""
    details = workspace.catalogue[item]
    if details.hidden:
        return "a hidden item"
    return details.title or f"item {workspace.items.names[item]}"
