"""Pieces of the reasons that stand beside recommended items."""

from ...state.workspace import Workspace


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def title_of(workspace: Workspace, item: int) -> str:
    return workspace.catalogue[item].title or f"item {workspace.items.names[item]}"
