"""A streaming recommender with exact, incremental trust-based collaborative filtering."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from trustream.cluster.model import Cluster as Cluster
    from trustream.consumers.client.client import Client as Client
    from trustream.consumers.evaluation.results import evaluate as evaluate
    from trustream.methods.recommender import Recommender as Recommender
    from trustream.methods.regressor import RatingRegressor as RatingRegressor
    from trustream.state.storage.database import StoreError as StoreError
    from trustream.stream.sources import read_source as read_source
    from trustream.stream.synthetic.generator import generate as generate
    from trustream.stream.synthetic.shop import generate_shop as generate_shop

# Imported on first use, so that the command line starts without numba or River.
_HOMES = {
    "Client": "consumers.client.client",
    "Cluster": "cluster.model",
    "RatingRegressor": "methods.regressor",
    "Recommender": "methods.recommender",
    "StoreError": "state.storage.database",
    "evaluate": "consumers.evaluation.results",
    "generate": "stream.synthetic.generator",
    "generate_shop": "stream.synthetic.shop",
    "read_source": "stream.sources",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'trustream' has no attribute {name!r}")
    return getattr(import_module(f"trustream.{_HOMES[name]}"), name)
