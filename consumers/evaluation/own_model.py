"""A caller's model among the methods. Every split gets a fresh copy of it."""

from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ...stream.table import Floats, RatingTable, Table
from ...stream.values import Scale, shown, to_id
from .dataset import counts_of, rows_by_user
from .metrics import Predictions
from .peers import best_codes

_LEARNS, _LISTS = ("fit", "learn_one"), ("recommend", "predict_one")
# Each protocol needs one call of each group.
_NEEDS = {
    "prequential": (("learn_one",), ("predict_one",)),
    "hold-out": (_LEARNS, ("predict_one",)),
    "sweep": (_LEARNS, ("predict_one",)),
    "shilling": (_LEARNS, ("predict_one",)),
    "session": (_LEARNS, ("recommend",)),
}


@dataclass(frozen=True)
class OwnModel:
    given: Any
    """An untrained model, or its class."""

    def lacks(self, protocol: str) -> str | None:
        """The calls of which the protocol needs one, if the model has none of them."""
        for calls in _NEEDS.get(protocol, (_LEARNS, _LISTS)):
            if not any(hasattr(self.given, call) for call in calls):
                return " or ".join(f"{call}()" for call in calls)
        return None

    def fresh(self) -> Any:
        if isinstance(self.given, type):
            return self.given()
        return self.given.clone() if hasattr(self.given, "clone") else deepcopy(self.given)

    def fitted(self, train: Table) -> "Fitted":
        fitted = Fitted(self.fresh(), dict.fromkeys(train.items))
        if hasattr(fitted.model, "fit"):
            fitted.model.fit(_frame_of(train))
        else:
            fitted.learn(train)
        return fitted

    def contender(self, train: RatingTable, scale: Scale) -> "_Rater":
        return _Rater(self.fitted(train), train, scale)

    def streamed(self, parts: Iterable[RatingTable], scale: Scale) -> Floats:
        model, predicted = self.fresh(), []
        for rating in (rating for part in parts for rating in part):
            predicted.append(model.predict_one(rating.user, rating.item))
            model.learn_one(rating.user, rating.item, rating.rating)
        return _checked(predicted).clip(*scale)


@dataclass(frozen=True)
class Fitted:
    model: Any
    items: dict[str, None]
    """Those that it has learned, in the order in which they came."""

    def learn(self, events: Table) -> None:
        values = events.ratings.tolist() if isinstance(events, RatingTable) else [1.0] * len(events)
        for row in zip(events.users, events.items, values, strict=True):
            self.model.learn_one(*row)
        self.items.update(dict.fromkeys(events.items))

    def listed(
        self, user: str | None, history: NDArray[Any], n: int, allows_seen: bool
    ) -> list[str]:
        """The model need not know which items are barred: it is asked for that many more."""
        barred = set() if allows_seen else set(history)
        if hasattr(self.model, "recommend"):
            ranked = self.model.recommend(user, history.tolist(), n + len(barred))
        else:
            known = list(self.items)
            scores = _checked([self.model.predict_one(user, item) for item in known])
            ranked = [known[place] for place in best_codes(scores, n + len(barred))]
        if isinstance(ranked, str | Mapping) or not isinstance(ranked, Iterable):
            raise ValueError(f"recommend() must give a list of item ids, not {shown(ranked)}")
        # An item that is listed twice must not score twice.
        items = dict.fromkeys(to_id(item, "a recommended item") for item in ranked)
        return [item for item in items if item not in barred][:n]


@dataclass(frozen=True)
class _Rater:
    fitted: Fitted
    train: RatingTable
    scale: Scale

    def predict(self, pairs: RatingTable) -> Predictions:
        rating = _checked(list(map(self.fitted.model.predict_one, pairs.users, pairs.items)))
        knows_user = counts_of(self.train.users)[pairs.users.codes] > 0
        knows_item = counts_of(self.train.items)[pairs.items.codes] > 0
        return Predictions(rating.clip(*self.scale), knows_user & knows_item)

    def top(self, user: int, n: int, at: float) -> list[str]:
        return self.fitted.listed(self.train.users.names[user], self._histories[user], n, False)

    @cached_property
    def _histories(self) -> list[NDArray[Any]]:
        items = np.array(list(self.train.items), object)
        return [items[rows] for rows in rows_by_user(self.train)]


def _frame_of(train: Table) -> pl.DataFrame:
    if isinstance(train, RatingTable):
        details: dict[str, Any] = {"rating": train.ratings}
    else:
        details = {"action": list(train.actions), "count": train.counts}
    ids = {"user": list(train.users), "item": list(train.items)}
    return pl.DataFrame(ids | details | {"timestamp": train.timestamps}, nan_to_null=True)


def _checked(predicted: Sequence[Any]) -> Floats:
    ratings = np.array(predicted, np.float64)
    if ratings.ndim != 1 or np.isnan(ratings).any():
        raise ValueError("predict_one() must give a number, also for an unknown user or item")
    return ratings
