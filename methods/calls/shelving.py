"""The calls about named shelves and their experiments."""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

from ...stream.events import Item, Shelf
from ...stream.shelves import MAX_SHELVES
from ...stream.table import python_time
from ...stream.values import shown, to_id
from ..shelves.answers import Experiment, NamedShelf, Shown
from ..shelves.definitions import all_shelves, variant_for
from ..shelves.experiment import experiment
from ..shelves.options import arguments_of, check_shelf
from .arguments import id_or_none
from .recommending import Recommending


class Shelving(Recommending):
    def shelf(
        self,
        name: str,
        user: Hashable | None = None,
        *,
        item: Hashable | Iterable[Hashable] | None = None,
        hits: Iterable[Hashable] | Mapping[Any, float] | None = None,
        session: Iterable[Any] | None = None,
        segment: str | None = None,
        where: Mapping[str, Any] | None = None,
        exclude: Iterable[Hashable] | None = None,
        n: int | None = None,
        offset: int | None = None,
        explain: bool | None = None,
        at: Any = None,
    ) -> Shown:
        """The list of a named shelf, with the user's `.variant`.

        The list takes those of the arguments that it knows. `where` and `exclude` hold beside
        the shelf's own.
        """
        asked = {"user": user, "item": item, "hits": hits, "session": session}
        asked |= {"segment": segment, "where": where, "exclude": exclude}
        asked |= {"n": n, "offset": offset, "explain": explain, "at": at}
        variant = self.state.read(variant_for, to_id(name, "name"), id_or_none(user, "user"))
        if variant.external:
            return Shown([], variant.name, external=True)
        return Shown(getattr(self, variant.list)(**arguments_of(variant, asked)), variant.name)

    def shelves(self) -> list[NamedShelf]:
        """The shelves that are set, by name."""
        return self.state.read(all_shelves)

    def experiment(self, name: str, at: Any = None) -> Experiment:
        """How a shelf's variants have done since it was set, or up to `at`."""
        end = python_time(at, math.inf)
        return self.state.read(experiment, to_id(name, "name"), math.inf if end != end else end)

    def _check_shelves(self, events: Sequence[object]) -> None:
        shelves = [event for event in events if type(event) is Shelf]
        if not shelves:
            return
        # Items that come with a shelf may bring the attributes that it names.
        model = None if Item in map(type, events) else self
        names = {shelf.name for shelf in self.shelves()}
        for shelf in shelves:
            check_shelf(shelf, model)
            if shelf.deleted:
                names.discard(shelf.name)
            elif shelf.name not in names and len(names) >= MAX_SHELVES:
                raise ValueError(
                    f"shelf {shown(shelf.name)} is one too many: a model holds {MAX_SHELVES:,}"
                )
            else:
                names.add(shelf.name)
