"""Pieces of the reasons that stand beside recommended items."""

from ...state.state import State


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def title_of(state: State, item: int) -> str:
    return state.catalogue[item].title or f"item {state.items.names[item]}"
