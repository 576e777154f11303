"""The methods and their peers behind one interface, trained on the same ratings."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from typing import Any, Protocol

import numpy as np

from ...methods.actions import strength_of
from ...methods.estimates import Estimates
from ...methods.names import FALLBACKS
from ...methods.recommender import Recommender
from ...stream.events import Item, Trust
from ...stream.table import InteractionTable, RatingTable, Table
from . import peers
from .dataset import Dataset, Mask, count_before, counts_of
from .metrics import Predictions
from .own_model import OwnModel
from .plan import PEERS, RIVER_PEERS

Advance = Callable[[int], None]
Progress = Callable[[str, int], AbstractContextManager[Advance]]
"""Takes a description and a number of steps."""

# Short enough to show progress, and to let Ctrl-C through.
_CHUNK = 20_000
_MEANS = ("user-mean", "item-mean", "user-and-item-means", "global-mean", "scale-middle")
_IS_COVERED = np.array([fallback not in _MEANS for fallback in FALLBACKS])


class Contender(Protocol):
    def predict(self, pairs: RatingTable) -> Predictions:
        """Each pair at its own time; where that is NaN, at the newest training rating's."""

    def top(self, user: int, n: int, at: float) -> list[str]:
        """The best `n` items in training that the user, given by code, has not rated there."""


@dataclass(frozen=True)
class _Method:
    model: Recommender
    name: str
    users: Sequence[str]

    def predict(self, pairs: RatingTable) -> Predictions:
        return _predictions(
            self.model.estimate_many(part.users, part.items, part.timestamps, self.name)
            for part in _chunks(pairs)
        )

    def top(self, user: int, n: int, at: float) -> list[str]:
        listed = self.model.recommend(self.users[user], n, method=self.name, at=at)
        return [entry.item for entry in listed]


def silent(text: str, steps: int) -> AbstractContextManager[Advance]:
    return nullcontext(lambda steps: None)


@dataclass(frozen=True)
class Arena:
    """What every contender of an evaluation shares."""

    data: Dataset
    settings: dict[str, Any] = field(default_factory=dict)
    seed: int = 0
    progress: Progress = silent
    own_models: Mapping[str, Recommender | OwnModel] = field(default_factory=dict)

    def new_model(self, name: str = "") -> Recommender:
        """An empty model, with the settings of the caller's if one has this name."""
        own = self.own_models.get(name)
        if isinstance(own, Recommender):
            return own.clone({"scale": self.data.scale})
        return Recommender(self.data.scale, **self.settings)

    def taught(self, model: Recommender, train: Table, items: Sequence[Item] = ()) -> Recommender:
        """Of the data's items, one with details alone is hidden, since no peer could list it."""
        hidden = [Item(item, hidden=True) for item in self.unlearned(train)]
        model.ingest([*self.data.side_events, *hidden, *items, train])
        return model

    def unlearned(self, train: Table) -> list[str]:
        """The items that have details, and no event in `train`."""
        known = set(compress(train.items.names, counts_of(train.items)))
        return [item.item for item in self.data.items if item.item not in known]

    def is_liked(self, events: InteractionTable) -> Mask:
        """The rows whose action does not push its item away."""
        strengths = [strength_of(action, self._actions) for action in events.actions.names]
        return np.array(strengths)[events.actions.codes] > 0

    @cached_property
    def _actions(self) -> Any:
        return self.new_model().actions

    def trained(self, names: Sequence[str], train: RatingTable) -> Iterator[tuple[str, Contender]]:
        """Each contender after learning `train`. The product's methods share one model."""
        model, scale = self.new_model(), self.data.scale
        if set(names) - {*PEERS, *self.own_models}:
            self.taught(model, train)
        for name in names:
            own = self.own_models.get(name)
            if isinstance(own, OwnModel):
                yield name, own.contender(train, scale)
            elif own is not None:
                own = self.taught(self.new_model(name), train)
                yield name, _Method(own, own.method, train.users.names)
            elif name in RIVER_PEERS:
                yield name, peers.fit_river(name, train, scale, self.seed)
            elif name in PEERS:
                yield name, peers.fit_biases(train, scale)
            else:
                yield name, self.contender_of(model, name, train)

    def contender_of(self, model: Recommender, name: str, train: RatingTable) -> Contender:
        """One of the product's methods, on a model that has learned `train`."""
        return _Method(model, name, train.users.names)

    def stream(self, name: str) -> Predictions:
        """Every rating of the data, predicted from those before it."""
        ratings, scale = self.data.ratings, self.data.scale
        with self.progress(f"Prequential: {name}", len(ratings)) as advance:
            parts = _chunks(ratings, advance)
            own = self.own_models.get(name)
            if isinstance(own, OwnModel):
                rating = own.streamed(parts, scale)
            elif name not in PEERS:
                return _predictions(self._stream_method(name, parts))
            elif name in RIVER_PEERS:
                model = peers.river_model(name, self.seed)
                rating = np.concatenate([peers.stream_river(model, part, scale) for part in parts])
            else:
                rating = peers.stream_biases(ratings, scale)
        known = (count_before(ratings.users.codes) > 0) & (count_before(ratings.items.codes) > 0)
        return Predictions(rating, known)

    def _stream_method(self, name: str, parts: Iterable[RatingTable]) -> Iterator[Estimates]:
        """Dated details and trust statements wait for their time; the rest are known at once."""
        model, method = self.new_model(name), None if name in self.own_models else name
        waiting = deque(sorted(self.data.side_events, key=_known_from))
        for part in parts:
            while len(part):
                due = []
                while waiting and not _known_from(waiting[0]) > part.timestamps[0]:
                    due.append(waiting.popleft())
                model.ingest(due)
                until = _known_from(waiting[0]) if waiting else np.inf
                size = len(part) - np.count_nonzero(part.timestamps >= until)
                users, items, ratings, times = part[:size].columns()
                yield model.estimate_many(users, items, times, method, ratings)
                part = part[size:]


def _known_from(event: Item | Trust) -> float:
    return -np.inf if event.timestamp is None else event.timestamp


def _chunks(table: RatingTable, advance: Advance = lambda steps: None) -> Iterator[RatingTable]:
    for start in range(0, len(table), _CHUNK):
        part = table[start : start + _CHUNK]
        yield part
        advance(len(part))


def _predictions(parts: Iterable[Estimates]) -> Predictions:
    rating, _, fallback = map(np.concatenate, zip(*parts, strict=True))
    return Predictions(rating, _IS_COVERED[fallback])
