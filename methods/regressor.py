"""Lets River's evaluation, which takes no Ranker, run a recommender."""

from typing import Any

from river import base
from river.reco.base import Ranker


class RatingRegressor(base.Regressor):
    """A Ranker as a Regressor, for `river.evaluate.progressive_val_score`.

    Parameters
    ----------
    ranker
        It gets the "user" and the "item" of each `x`, and `x` itself as context.
    """

    def __init__(self, ranker: Ranker) -> None:
        self.ranker = ranker

    def learn_one(self, x: dict[Any, Any], y: Any) -> None:
        self.ranker.learn_one(x["user"], x["item"], y, x)

    def predict_one(self, x: dict[Any, Any]) -> float:
        return self.ranker.predict_one(x["user"], x["item"], x)
