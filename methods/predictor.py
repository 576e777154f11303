"""A model that only predicts and explains, for a process that has no time to import the rest."""

from .calls.predicting import Predicting
from .calls.storing import Storing


class Predictor(Predicting, Storing):
    pass
