"""A shelf's options as the arguments of its list. The lists' own code checks them."""

import inspect
from collections.abc import Iterable, Sized
from contextlib import suppress
from functools import cache
from typing import Any, NoReturn

from ...state.settings import require_choice
from ...state.state import State
from ...stream.events import Shelf
from ...stream.values import shown
from ..calls.recommending import Recommending
from ..names import METHODS
from .definitions import Variant, variants_of

MAX_SHELF_LENGTH = 1_000
OF_THE_VISIT = ("user", "item", "hits", "session", "ratings", "at")
"""The arguments that only whoever asks can give."""
_ANY_VISIT = {"item": "any", "hits": ["any"]}
_CUTS = ("where", "exclude", "n", "offset")
"""To pass over one of these would show what the site meant to keep out."""


class _CheckedError(Exception):
    """A list has accepted its arguments, and wants to read the events."""


class _NoEvents(State):
    def read(self, query: Any, *args: Any) -> NoReturn:
        raise _CheckedError


class _Rehearsal(Recommending):
    """Makes lists as the model would, but never fits. With no model it only checks arguments."""

    fits_in_background = True

    def __init__(self, model: Recommending | None) -> None:
        self.state = _NoEvents(Recommending().state.settings) if model is None else model.state


@cache
def parameters_of(list_name: str) -> tuple[str, ...]:
    return tuple(inspect.signature(getattr(Recommending, list_name)).parameters)[1:]


def check_shelf(shelf: Shelf, model: Recommending | None = None) -> None:
    """With a model it also finds what only the data shows, such as a misspelt attribute."""
    if shelf.deleted:
        return
    for variant in variants_of(shelf):
        try:
            if not variant.external:
                _check_options(variant, model)
        except ValueError as error:
            which = "" if variant.name is None else f", variant {shown(variant.name)}"
            raise ValueError(f"shelf {shown(shelf.name)}{which}: {error}") from None


def _check_options(variant: Variant, model: Recommending | None) -> None:
    allowed = [name for name in parameters_of(variant.list) if name not in OF_THE_VISIT]
    options = {name: value for name, value in variant.options.items() if value is not None}
    for name in options:
        if name not in allowed:
            raise ValueError(
                f"{variant.list} has no option {shown(name)}, only {', '.join(allowed)}"
            )
    if "method" in options:
        require_choice(options["method"], "method", tuple(METHODS))
    if isinstance(n := options.get("n"), int) and n > MAX_SHELF_LENGTH:
        raise ValueError(f"n may be at most {MAX_SHELF_LENGTH:,}")
    with suppress(_CheckedError):
        getattr(_Rehearsal(model), variant.list)(**arguments_of(variant, _ANY_VISIT))


def arguments_of(variant: Variant, asked: dict[str, Any]) -> dict[str, Any]:
    """The shelf's options, and of what was asked all that its list takes.

    So a site sends the same whichever list a variant has. Its filters only narrow the shelf's.
    """
    taken = parameters_of(variant.list)
    options = {name: value for name, value in variant.options.items() if value is not None}
    given = {name: value for name, value in asked.items() if value is not None and name in taken}
    for name in _ANY_VISIT.keys() & taken - given.keys():
        raise ValueError(f"this shelf lists {variant.list}, so give it the {name}")
    for name in _CUTS:
        if name not in taken and _is_a_cut(asked.get(name)):
            raise ValueError(f"this shelf lists every hit, so it takes no {name}")
    if options.get("where") and "where" in given:
        given["where"] = {"$and": [options["where"], *filter(None, [given["where"]])]}
    if "exclude" in options and "exclude" in given:
        given["exclude"] = [*_as_list(options["exclude"]), *_as_list(given["exclude"])]
    return {"user": None} | options | given


def _is_a_cut(value: Any) -> bool:
    return bool(len(value) if isinstance(value, Sized) else value)


def _as_list(ids: Any) -> Iterable[Any]:
    return ids if isinstance(ids, Iterable) and not isinstance(ids, str) else [ids]
